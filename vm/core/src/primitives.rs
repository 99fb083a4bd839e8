//! The classes of primitive types, and of their arrays.

use std::sync::OnceLock;

use peaberry_classfile::BasicType;
use peaberry_runtime::space::LowPtr;
use peaberry_runtime::{Class, ClassRef};

/// By `BasicType`.
pub(crate) static PRIMITIVES: [OnceLock<ClassRef>; 10] = [const { OnceLock::new() }; 10];

pub(crate) static PRIMITIVE_ARRAYS: [LowPtr<Class>; 8] = [const { LowPtr::null() }; 8];

#[inline]
pub fn class_of(basic_type: BasicType) -> ClassRef {
    PRIMITIVES[basic_type as usize].get().expect("the type is primitive")
}

#[inline(always)]
pub fn array_of(element: BasicType) -> ClassRef {
    PRIMITIVE_ARRAYS[element as usize].get().expect("the boot makes the arrays of primitive types")
}
