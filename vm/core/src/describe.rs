//! Classes, modules and loaders as HotSpot's error messages name them.

use std::fmt;

use peaberry_classfile::access;
use peaberry_runtime::class::Reference;
use peaberry_runtime::loader::LoaderKind;
use peaberry_runtime::module::Module;
use peaberry_runtime::{ClassRef, JavaFrame, Loader, Mutator};

use crate::known::{CLASS_LOADER, KnownField};
use crate::{loaders, text};

static NAME_AND_ID: KnownField<Reference> = CLASS_LOADER.field("nameAndId");

/// `'app'`, or `p.Loader @1b6d3586`.
pub fn loader(thread: &Mutator, loader: &Loader) -> String {
    match loader.object.get(thread) {
        None => "'bootstrap'".into(),
        Some(object) => NAME_AND_ID.get(object).map_or_else(|| object.class().to_string(), text::to_rust),
    }
}

pub fn kind(class: ClassRef) -> &'static str {
    match () {
        () if class.is_interface() => "interface",
        () if class.is(access::ABSTRACT) => "abstract class",
        () => "class",
    }
}

/// The module's version, unless the module is one of the JDK's own.
pub fn shown_version(module: &Module, loader: &Loader) -> Option<String> {
    let location = module.location.lock();
    let location = location.as_deref().unwrap_or_default();
    let of_jdk =
        location.starts_with("jrt:/java.") || (location.starts_with("jrt:/jdk.") && loader.kind != LoaderKind::Custom);
    module.version.lock().clone().filter(|_| !of_jdk)
}

/// `module java.base of loader 'bootstrap'`
fn home(thread: &Mutator, class: ClassRef) -> String {
    let (module, defining) = (class.module(), class.loader());
    let module = match (&module.name, shown_version(module, defining)) {
        (None, _) => "unnamed module".into(),
        (Some(name), None) => format!("module {name}"),
        (Some(name), Some(version)) => format!("module {name}@{version}"),
    };
    format!("{module} of loader {}", loader(thread, defining))
}

/// `p.A is in unnamed module of loader 'app'`
pub fn place(thread: &Mutator, class: ClassRef) -> String {
    format!("{class} is in {}", home(thread, class))
}

/// As [`place`], with the parent of a loader that is not built in.
pub fn place_with_parent(thread: &Mutator, class: ClassRef) -> String {
    match class.loader().object.get(thread).filter(|_| class.loader().kind == LoaderKind::Custom) {
        Some(object) => {
            format!(
                "{}, parent loader {}",
                place(thread, class),
                loader(thread, loaders::of(loaders::PARENT.get(object)))
            )
        }
        None => place(thread, class),
    }
}

pub fn places(thread: &Mutator, first: ClassRef, second: ClassRef) -> String {
    if first.module() == second.module() {
        format!("{first} and {second} are in {}", home(thread, first))
    } else {
        format!("{}; {}", place(thread, first), place(thread, second))
    }
}

/// `java.lang.Thread.run(java.base@21/Thread.java:1583)`
pub fn frame(frame: JavaFrame) -> impl fmt::Display {
    let method = frame.method;
    fmt::from_fn(move |f| {
        let (class, module) = (method.holder(), method.holder().module());
        write!(f, "{class}.{}(", method.name())?;
        match (&module.name, &*module.version.lock()) {
            (Some(name), Some(version)) => write!(f, "{name}@{version}/")?,
            (Some(name), None) => write!(f, "{name}/")?,
            (None, _) => {}
        }
        match (frame.at.map(|_| frame.line_number()), frame.source_file()) {
            (None, _) => write!(f, "Native Method)"),
            (Some(Some(line)), Some(file)) => write!(f, "{file}:{line})"),
            (_, Some(file)) => write!(f, "{file})"),
            (_, None) => write!(f, "Unknown Source)"),
        }
    })
}
