//! Reading and writing a field at its own type.

use std::marker::PhantomData;
use std::sync::atomic::AtomicI32;

use peaberry_classfile::BasicType;

use super::{ClassRef, Field};
use crate::Obj;
use crate::handle::Object;
use crate::object::Primitive;

/// The type of a field that holds a reference.
pub enum Reference {}

/// What a field can hold. A primitive field goes by its size, so a boolean is a `u8`.
pub trait FieldType {
    fn fits(basic_type: BasicType) -> bool;
}

impl<T: Primitive> FieldType for T {
    fn fits(basic_type: BasicType) -> bool {
        basic_type != BasicType::Reference && basic_type.size() == size_of::<T>()
    }
}

impl FieldType for Reference {
    fn fits(basic_type: BasicType) -> bool {
        basic_type == BasicType::Reference
    }
}

/// A field that is known to hold a `T`. The object of a static field is its class's mirror. No access is a safepoint,
/// and each panics if the object has no such field.
///
/// ```
/// # use peaberry_runtime::{Obj, class::FieldOf};
/// fn count(field: FieldOf<i32>, object: Obj) -> i32 {
///     field.get(object)
/// }
/// ```
///
/// It cannot be read at another type:
///
/// ```compile_fail,E0308
/// # use peaberry_runtime::{Obj, class::FieldOf};
/// fn count(field: FieldOf<i32>, object: Obj) -> i64 {
///     field.get(object)
/// }
/// ```
///
/// and a bare offset is no way round that:
///
/// ```compile_fail,E0133
/// # use peaberry_runtime::Obj;
/// fn count(object: Obj) -> i64 {
///     object.read(12)
/// }
/// ```
pub struct FieldOf<T> {
    holder: ClassRef,
    offset: u32,
    is_static: bool,
    value: PhantomData<fn() -> T>,
}

impl Field {
    /// `None` if it holds something else.
    pub fn of_type<T: FieldType>(&self) -> Option<FieldOf<T>> {
        let (holder, offset, is_static) = (self.holder(), self.offset() as u32, self.is_static());
        T::fits(self.basic_type).then_some(FieldOf { holder, offset, is_static, value: PhantomData })
    }
}

impl<T> FieldOf<T> {
    #[inline]
    fn offset_in(&self, object: Obj) -> usize {
        let has_it = match self.is_static {
            true => self.holder.mirror.raw() == Some(object.raw()),
            false => object.class().is_subtype_of(self.holder),
        };
        if has_it { self.offset as usize } else { lacks_field(object.class(), self.holder) }
    }
}

#[cold]
fn lacks_field(class: ClassRef, holder: ClassRef) -> ! {
    panic!("a field of {holder} was looked for in a {class}")
}

impl<T: Primitive> FieldOf<T> {
    #[inline]
    pub fn get(&self, object: impl Object) -> T {
        object.now().get(self.offset_in(object.now()))
    }

    #[inline]
    pub fn set(&self, object: impl Object, value: T) {
        object.now().set(self.offset_in(object.now()), value);
    }
}

impl FieldOf<i32> {
    pub fn atomic<'a>(&self, object: Obj<'a>) -> &'a AtomicI32 {
        // SAFETY: the field is an aligned `int`, and the object stays in place.
        unsafe { AtomicI32::from_ptr((object.address() + self.offset_in(object)) as *mut i32) }
    }
}

impl FieldOf<Reference> {
    #[inline]
    pub fn get<'a>(&self, object: Obj<'a>) -> Option<Obj<'a>> {
        object.get_ref(self.offset_in(object))
    }

    #[inline]
    pub fn set(&self, object: impl Object, value: Option<impl Object>) {
        object.now().set_ref(self.offset_in(object.now()), value.map(|value| value.now()));
    }

    /// Sequentially consistent.
    pub fn set_if_null(&self, object: impl Object, value: impl Object) {
        // SAFETY: the object has the field.
        unsafe { object.now().compare_and_exchange_ref(self.offset_in(object.now()), None, Some(value.now())) };
    }
}
