//! The class library's classes and members that the VM uses by name. Each is a `static`, found on first use.
//!
//! ```text
//! static THREAD: KnownClass = KnownClass::new("java/lang/Thread");
//! static NAME: KnownField<Reference> = THREAD.field("name");
//! static EXIT: KnownMethod = THREAD.method("exit", "()V");
//! ```

use std::sync::OnceLock;

use peaberry_classfile::Mutf8;
use peaberry_platform::fatal;
use peaberry_runtime::class::{FieldOf, FieldType};
use peaberry_runtime::{ClassRef, Loader, MethodRef};

pub static OBJECT: KnownClass = KnownClass::new("java/lang/Object");
pub static CLASS: KnownClass = KnownClass::new("java/lang/Class");
pub static STRING: KnownClass = KnownClass::new("java/lang/String");
pub static SYSTEM: KnownClass = KnownClass::new("java/lang/System");
pub static THREAD: KnownClass = KnownClass::new("java/lang/Thread");
pub static CLASS_LOADER: KnownClass = KnownClass::new("java/lang/ClassLoader");
pub static CLONEABLE: KnownClass = KnownClass::new("java/lang/Cloneable");
pub static METHOD_HANDLE: KnownClass = KnownClass::new("java/lang/invoke/MethodHandle");
pub static VAR_HANDLE: KnownClass = KnownClass::new("java/lang/invoke/VarHandle");

/// A class of the boot loader.
pub struct KnownClass {
    pub(crate) name: &'static str,
    class: OnceLock<ClassRef>,
}

impl KnownClass {
    pub const fn new(name: &'static str) -> Self {
        Self { name, class: OnceLock::new() }
    }

    pub const fn field<T>(&'static self, name: &'static str) -> KnownField<T> {
        KnownField { holder: self, name, field: OnceLock::new() }
    }

    pub const fn method(&'static self, name: &'static str, descriptor: &'static str) -> KnownMethod {
        KnownMethod { holder: self, name, descriptor, method: OnceLock::new() }
    }

    /// The class, if it has been loaded. Not a safepoint.
    #[inline]
    pub fn loaded(&self) -> Option<ClassRef> {
        self.class.get().copied().or_else(|| {
            let class = Loader::boot().find(Mutf8::new(self.name.as_bytes()))?;
            Some(*self.class.get_or_init(|| class))
        })
    }

    /// For a class that the boot loads, or of which there is an instance. Not a safepoint.
    #[inline]
    pub fn get(&self) -> ClassRef {
        self.loaded().unwrap_or_else(|| panic!("{} is not loaded", self.name))
    }

    #[inline]
    pub fn is(&self, class: ClassRef) -> bool {
        let learn =
            || class.name == self.name && class.loader().is_boot() && *self.class.get_or_init(|| class) == class;
        self.class.get().map_or_else(learn, |&known| known == class)
    }

    pub fn is_supertype_of(&self, class: ClassRef) -> bool {
        self.loaded().is_some_and(|known| class.is_subtype_of(known))
    }
}

/// A field, inherited and injected ones included; a boolean is a `u8`. The object of a static field is the mirror.
/// It is a [`FieldOf`] once its class has been loaded.
pub struct KnownField<T> {
    holder: &'static KnownClass,
    name: &'static str,
    field: OnceLock<Option<FieldOf<T>>>,
}

impl<T: FieldType> KnownField<T> {
    #[inline]
    fn find(&self) -> Option<&FieldOf<T>> {
        self.field.get_or_init(|| self.holder.get().field_named(self.name)?.of_type()).as_ref()
    }

    /// False if this version of the class library has no such field. The class must be loaded.
    pub fn exists(&self) -> bool {
        self.find().is_some()
    }
}

impl<T: FieldType> std::ops::Deref for KnownField<T> {
    type Target = FieldOf<T>;

    #[inline]
    fn deref(&self) -> &FieldOf<T> {
        self.find().unwrap_or_else(|| missing(self.holder, self.name))
    }
}

pub struct KnownMethod {
    pub(crate) holder: &'static KnownClass,
    pub(crate) name: &'static str,
    pub(crate) descriptor: &'static str,
    pub(crate) method: OnceLock<MethodRef>,
}

#[cold]
pub(crate) fn missing(holder: &KnownClass, member: &str) -> ! {
    fatal(format_args!("this JDK's {} has no member {member} of the kind that the VM needs", holder.name))
}

pub static THROWABLE: KnownClass = KnownClass::new("java/lang/Throwable");
