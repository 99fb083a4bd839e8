//! Java values on their way between Rust and the slots of a frame.
//!
//! A slot has 64 bits. A reference is a full address; a smaller value is in the low half, and the high half means
//! nothing. A long or double takes two slots and is in the first.

use peaberry_classfile::BasicType;
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj};

/// An argument for a call into Java.
#[derive(Clone, Copy)]
pub enum Value<'s> {
    /// An int or anything smaller, or the bits of a float.
    Narrow(u32),
    /// A long, or the bits of a double.
    Wide(u64),
    Reference(Option<Handle<'s>>),
    Mirror(ClassRef),
}

impl<'s> Value<'s> {
    /// # Safety
    /// `bits` must be a slot of that type, with no safepoint since it was read.
    pub unsafe fn of_slot(thread: &Mutator<'s>, basic_type: BasicType, bits: u64) -> Self {
        match basic_type {
            // SAFETY: by the caller's promise.
            BasicType::Reference => unsafe { thread.handle_of_bits(bits) }.into(),
            _ => Self::primitive(basic_type, bits),
        }
    }

    pub const NULL: Self = Self::Reference(None);

    /// The value of a slot that holds a primitive type.
    pub fn primitive(basic_type: BasicType, bits: u64) -> Self {
        if basic_type.slots() == 2 { Self::Wide(bits) } else { Self::Narrow(bits as u32) }
    }

    #[inline]
    pub fn bits(self, thread: &Mutator) -> u64 {
        match self {
            Self::Narrow(bits) => bits.into(),
            Self::Wide(bits) => bits,
            Self::Reference(handle) => Obj::to_bits(handle.obj(thread)),
            Self::Mirror(class) => Obj::to_bits(Some(class.mirror(thread))),
        }
    }

    #[inline]
    pub fn slots(self) -> usize {
        1 + usize::from(matches!(self, Self::Wide(_)))
    }
}

macro_rules! values {
    ($($type:ty => |$value:ident| $make:expr;)*) => {$(
        impl<'s> From<$type> for Value<'s> {
            #[inline]
            fn from($value: $type) -> Self {
                $make
            }
        }
    )*};
}

values! {
    bool => |value| Self::Narrow(value.into());
    i32 => |value| Self::Narrow(value as u32);
    f32 => |value| Self::Narrow(value.to_bits());
    i64 => |value| Self::Wide(value as u64);
    f64 => |value| Self::Wide(value.to_bits());
    Handle<'s> => |value| Self::Reference(Some(value));
    Option<Handle<'s>> => |value| Self::Reference(value);
    ClassRef => |value| Self::Mirror(value);
}

/// The result of a call into Java. `()` drops any result, and `u64` is the slot as it is.
pub trait FromSlot<'s> {
    /// Whether a method with that return type gives such a value.
    fn fits(basic_type: BasicType) -> bool;

    /// # Safety
    /// `bits` must be of a type that [`FromSlot::fits`], with no safepoint since it was produced.
    unsafe fn from_slot(thread: &Mutator<'s>, bits: u64) -> Self;
}

macro_rules! results {
    ($($type:ty: $pattern:pat => |$bits:ident| $make:expr;)*) => {$(
        impl FromSlot<'_> for $type {
            fn fits(basic_type: BasicType) -> bool {
                matches!([basic_type], [$pattern])
            }

            #[inline]
            unsafe fn from_slot(_: &Mutator, $bits: u64) -> Self {
                $make
            }
        }
    )*};
}

results! {
    (): _ => |_bits| ();
    u64: _ => |bits| bits;
    bool: BasicType::Boolean => |bits| bits as u8 != 0;
    i8: BasicType::Byte => |bits| bits as i8;
    u16: BasicType::Char => |bits| bits as u16;
    i16: BasicType::Short => |bits| bits as i16;
    i32: BasicType::Int => |bits| bits as i32;
    i64: BasicType::Long => |bits| bits as i64;
    f32: BasicType::Float => |bits| f32::from_bits(bits as u32);
    f64: BasicType::Double => |bits| f64::from_bits(bits);
}

impl<'s> FromSlot<'s> for Option<Handle<'s>> {
    fn fits(basic_type: BasicType) -> bool {
        basic_type == BasicType::Reference
    }

    #[inline]
    unsafe fn from_slot(thread: &Mutator<'s>, bits: u64) -> Self {
        // SAFETY: by the caller's promise.
        unsafe { thread.handle_of_bits(bits) }
    }
}
