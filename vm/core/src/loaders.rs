//! The loaders and the module that exist before any class does.

use std::sync::LazyLock;

use peaberry_runtime::class::Reference;
use peaberry_runtime::loader::LoaderKind;
use peaberry_runtime::module::Module;
use peaberry_runtime::{Loader, Obj};

use crate::known::{CLASS_LOADER, KnownClass, KnownField};

static UNNAMED_MODULE: KnownField<Reference> = CLASS_LOADER.field("unnamedModule");
pub(crate) static PARENT: KnownField<Reference> = CLASS_LOADER.field("parent");
/// On JDK 17 and 21, each accessor that reflection generates has a loader of this class.
pub(crate) static ACCESSOR_LOADER: KnownClass = KnownClass::new("jdk/internal/reflect/DelegatingClassLoader");

/// It exists from the start, and gets its `java.lang.Module` when the class library defines it.
pub fn java_base() -> &'static Module {
    static JAVA_BASE: LazyLock<&Module> =
        LazyLock::new(|| Loader::boot().define_module("java.base".into(), false, None));
    &JAVA_BASE
}

/// The loader behind a `java.lang.ClassLoader`, where null is the boot loader. Not a safepoint.
pub fn of(object: Option<Obj>) -> &'static Loader {
    let Some(object) = object else { return Loader::boot() };
    Loader::of(object).unwrap_or_else(|| {
        let kind = match object.class().loader().is_boot().then(|| object.class().name.as_bytes()) {
            Some(b"jdk/internal/loader/ClassLoaders$PlatformClassLoader") => LoaderKind::Platform,
            Some(b"jdk/internal/loader/ClassLoaders$AppClassLoader") => LoaderKind::Application,
            _ => LoaderKind::Custom,
        };
        Loader::register(object, kind, UNNAMED_MODULE.get(object))
    })
}
