//! Loading a class's direct supertypes, and checking that it may have them (JVMS 5.3.5, steps 3 and 4).

use parking_lot::Mutex;
use peaberry_classfile::{ClassFile, Mutf8, Mutf8Buf, access as flags, descriptor};
use peaberry_runtime::{ClassRef, Loader, Mutator, Throws};

use super::resolve_class;
use crate::exception::Failure;
use crate::linking::access;
use crate::{Exception, describe, exception, vm};

pub(super) fn load(
    thread: &mut Mutator,
    loader: &'static Loader,
    file: &ClassFile,
    is_hidden: bool,
) -> Throws<(Option<ClassRef>, Vec<ClassRef>)> {
    let name = file.name();
    if thread.native_stack_exhausted() {
        return Err(exception::stack_overflow(thread));
    } else if is_hidden {
        return load_each(thread, loader, file, None);
    }
    thread.unfinished().classes.borrow_mut().push((loader, name.to_owned()));
    let outcome = load_each(thread, loader, file, Some(name));
    thread.unfinished().classes.borrow_mut().pop();
    outcome
}

/// A class that some thread is deriving, and the supertype that it is loading for it.
#[derive(Clone, PartialEq)]
struct Need {
    loader: &'static Loader,
    class: Mutf8Buf,
    supertype: Mutf8Buf,
}

/// It has no cycle. Threads that entered a circular hierarchy at different classes would wait for each other's locks.
static NEEDS: Mutex<Vec<Need>> = Mutex::new(Vec::new());

fn leads_to(needs: &[Need], loader: &Loader, from: &Mutf8, to: &Mutf8) -> bool {
    let mut steps = needs.iter().filter(|need| need.loader == loader && *need.class == *from);
    from == to || steps.any(|need| leads_to(needs, loader, &need.supertype, to))
}

fn load_supertype(
    thread: &mut Mutator,
    loader: &'static Loader,
    class: Option<&Mutf8>,
    name: &Mutf8,
) -> Throws<ClassRef> {
    if let Some(supertype) = loader.find(name) {
        return Ok(supertype);
    } else if thread.unfinished().classes.borrow().iter().any(|other| other.0 == loader && *other.1 == *name) {
        throw!(thread, ClassCircularityError, "{name}");
    }
    let Some(class) = class.filter(|_| !loader.is_boot()) else { return resolve_class(thread, loader, name) };
    let need = Need { loader, class: class.to_owned(), supertype: name.to_owned() };
    let mut needs = NEEDS.lock();
    if leads_to(&needs, loader, name, class) {
        drop(needs);
        throw!(thread, ClassCircularityError, "{name}");
    }
    needs.push(need.clone());
    drop(needs);
    let outcome = resolve_class(thread, loader, name);
    let mut needs = NEEDS.lock();
    let index = needs.iter().rposition(|other| *other == need).expect("each thread removes only what it has added");
    needs.remove(index);
    outcome
}

/// `findable` is the name by which the loader will know the class, unless that is hidden.
fn load_each(
    thread: &mut Mutator,
    loader: &'static Loader,
    file: &ClassFile,
    findable: Option<&Mutf8>,
) -> Throws<(Option<ClassRef>, Vec<ClassRef>)> {
    let name = descriptor::external_name(file.name());
    let load_interface = |interface_name: &Mutf8| match load_supertype(thread, loader, findable, interface_name)? {
        interface if interface.is_interface() => Ok(interface),
        class => throw!(
            thread,
            IncompatibleClassChangeError,
            "class {name} can not implement {class}, because it is not an interface ({})",
            describe::place(thread, class)
        ),
    };
    let interfaces = file.interface_names().map(load_interface).collect::<Throws<_>>()?;
    match file.super_name().map(|super_name| load_supertype(thread, loader, findable, super_name)).transpose()? {
        Some(class) if class.is_interface() => {
            throw!(thread, IncompatibleClassChangeError, "class {name} has interface {class} as super class")
        }
        Some(class) if class.is(flags::FINAL) => {
            throw!(thread, IncompatibleClassChangeError, "class {name} cannot inherit from final class {class}")
        }
        superclass => Ok((superclass, interfaces)),
    }
}

pub(super) fn check(thread: &Mutator, class: ClassRef) -> Result<(), Failure> {
    for &parent in class.superclass.iter().chain(class.interfaces.iter().rev()) {
        check_permitted(thread, class, parent)
            .map_err(|message| Failure(Exception::IncompatibleClassChangeError, message))?;
        check_accessible(thread, class, parent).map_err(|message| Failure(Exception::IllegalAccessError, message))?;
    }
    check_final_methods(class)
}

fn check_permitted(thread: &Mutator, class: ClassRef, parent: ClassRef) -> Result<(), String> {
    let Some(permitted) = parent.file().and_then(|file| file.attributes.permitted_subclasses(&file.pool)) else {
        return Ok(());
    };
    let module = |class: ClassRef| class.module().name.as_deref().unwrap_or("unnamed module");
    let (loader, parent_loader) = (describe::loader(thread, class.loader()), describe::loader(thread, parent.loader()));
    let reason = if class.module() != parent.module() {
        let (own, theirs) = (module(class), module(parent));
        format!(
            "Failed same module check: subclass {class} is in module '{own}' with loader {loader}, \
             and sealed class {parent} is in module '{theirs}' with loader {parent_loader}"
        )
    } else if !class.is(flags::PUBLIC) && !class.shares_package_with(parent) {
        let (own, theirs) = (&class.package.name, &parent.package.name);
        format!(
            "Failed same package check: non-public subclass {class} is in package '{own}' with classloader {loader}, \
             and sealed class {parent} is in package '{theirs}' with classloader {parent_loader}"
        )
    } else if !permitted.iter().any(|index| parent.constants().class_name(index) == Some(class.name)) {
        format!("Failed listed permitted subclass check: class {class} is not a permitted subclass of {parent}")
    } else {
        return Ok(());
    };
    Err(match (parent.is_interface(), class.is_interface()) {
        _ if vm().jdk.release.explains_sealed_refusals => reason,
        (false, _) => format!("class {class} cannot inherit from sealed class {parent}"),
        (true, false) => format!("class {class} cannot implement sealed interface {parent}"),
        (true, true) => format!("class {class} cannot extend sealed interface {parent}"),
    })
}

fn check_accessible(thread: &Mutator, class: ClassRef, parent: ClassRef) -> Result<(), String> {
    if access::class_is_accessible(thread, class, parent) {
        return Ok(());
    }
    let places = describe::places(thread, class, parent);
    Err(match (access::module_refusal(thread, class, parent), parent.is_interface()) {
        (Some(reason), true) => format!("superinterface check failed: {reason}"),
        (Some(reason), false) => format!("superclass access check failed: {reason}"),
        (None, true) => format!("class {class} cannot access its superinterface {parent} ({places})"),
        (None, false) => {
            let modifier = if parent.is(flags::ABSTRACT) { "abstract " } else { "" };
            format!("class {class} cannot access its {modifier}superclass {parent} ({places})")
        }
    })
}

fn check_final_methods(class: ClassRef) -> Result<(), Failure> {
    for method in class.methods.iter().filter(|method| method.is_virtual()) {
        let mut inherited = class.ancestry().skip(1).filter_map(|parent| parent.declared_method(method.signature()));
        let overridden = inherited.find(|other| {
            let is_visible = other.is(flags::PUBLIC | flags::PROTECTED) || other.holder().shares_package_with(class);
            other.is(flags::FINAL) && !other.is(flags::PRIVATE | flags::STATIC) && is_visible
        });
        if let Some(other) = overridden {
            let message = format!("class {class} overrides final method {}", other.qualified_name());
            return Err(Failure(Exception::IncompatibleClassChangeError, message));
        }
    }
    Ok(())
}
