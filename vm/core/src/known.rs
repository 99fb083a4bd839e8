//! The class library's classes and members that the VM uses by name. Each is a `static`, found on first use.
//!
//! ```text
//! static THREAD: KnownClass = KnownClass::new("java/lang/Thread");
//! static NAME: KnownField<Reference> = THREAD.field("name");
//! static EXIT: KnownMethod = THREAD.method("exit", "()V");
//! ```

use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use peaberry_classfile::Mutf8;
use peaberry_platform::fatal;
use peaberry_runtime::object::Primitive;
use peaberry_runtime::{ClassRef, Field, Handle, Loader, MethodRef, Obj, Thread};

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
        KnownField { holder: self, name, offset: AtomicU32::new(0), value: PhantomData }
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
        self.class.get().map_or_else(|| class.name == self.name && class.loader().is_boot(), |&known| known == class)
    }

    pub fn is_supertype_of(&self, class: ClassRef) -> bool {
        self.loaded().is_some_and(|known| class.is_subtype_of(known))
    }
}

/// Where a field lies: an [`Obj`], or a [`Handle`] that is read at the last moment.
pub trait Object: Copy {
    fn obj(self) -> Obj;
}

impl Object for Obj {
    #[inline]
    fn obj(self) -> Obj {
        self
    }
}

impl Object for Handle {
    #[inline]
    fn obj(self) -> Obj {
        Handle::obj(self)
    }
}

/// The type of a [`KnownField`] that holds a reference.
pub enum Reference {}

/// A field, inherited and injected ones included; a boolean is a `u8`. The object of a static field is the mirror.
/// No access is a safepoint.
pub struct KnownField<T> {
    holder: &'static KnownClass,
    name: &'static str,
    offset: AtomicU32,
    value: PhantomData<fn() -> T>,
}

impl<T> KnownField<T> {
    /// `None` if this version of the class library has no such field. The class must be loaded.
    pub fn find(&self) -> Option<&'static Field> {
        self.holder.get().field_named(self.name)
    }

    pub fn exists(&self) -> bool {
        self.try_offset().is_some()
    }

    #[inline]
    fn try_offset(&self) -> Option<usize> {
        let mut offset = self.offset.load(Ordering::Relaxed);
        if offset == 0 {
            offset = self.find().map_or(u32::MAX, |field| field.offset() as u32);
            self.offset.store(offset, Ordering::Relaxed);
        }
        (offset != u32::MAX).then_some(offset as usize)
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.try_offset().unwrap_or_else(|| missing(self.holder, self.name))
    }
}

impl<T: Primitive> KnownField<T> {
    #[inline]
    pub fn get(&self, object: impl Object) -> T {
        object.obj().get(self.offset())
    }

    #[inline]
    pub fn set(&self, object: impl Object, value: T) {
        object.obj().set(self.offset(), value);
    }
}

impl KnownField<Reference> {
    #[inline]
    pub fn get(&self, object: impl Object) -> Option<Obj> {
        object.obj().get_ref(self.offset())
    }

    #[inline]
    pub fn handle(&self, thread: &Thread, object: impl Object) -> Option<Handle> {
        self.get(object).map(|value| thread.handle(value))
    }

    #[inline]
    pub fn set(&self, object: impl Object, value: Option<impl Object>) {
        object.obj().set_ref(self.offset(), value.map(Object::obj));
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
