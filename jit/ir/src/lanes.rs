//! The operations that only vectors have, and the objects in which the Vector API keeps them.

use crate::{BasicType, ClassId, Condition};

pub const VECTOR_BYTES: usize = 16;

/// An operation on 128 bits. A *mask* is a vector of integers in which each lane is all ones or all zeros.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Lanes {
    /// `[]`
    Literal([u8; VECTOR_BYTES]),
    /// `[long]` Two longs, of which the second is zero.
    FromLong,
    /// `[vector, scalar]` With this lane replaced.
    Insert(u8),
    /// `[a, b]` Gives a mask.
    Compare(Condition),
    /// `[mask, if true, if false]` All three have the node's type.
    Blend,
    /// `[a]` Half of the lanes, each twice as wide.
    Widen {
        high: bool,
        signed: bool,
    },
    /// `[a, b]` These of their 32 bytes. All three are vectors of bytes.
    Shuffle([u8; VECTOR_BYTES]),
    /// `[bytes, indices]` An index that is out of range gives zero.
    Swizzle,
    /// `[a]` An `Int` with the sign of each lane, the first lowest.
    Signs,
    /// `[a, b]`
    UnsignedMin,
    UnsignedMax,
}

/// A class of the Vector API, and the array that is all that an instance holds. Instances have no identity that a
/// program may rely on, so the compiler makes them when and as often as it likes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Payload {
    pub class: ClassId,
    /// Of the field that holds the array.
    pub offset: u16,
    pub array: ClassId,
    pub kind: BasicType,
    pub length: u8,
}

impl Payload {
    pub fn bytes(self) -> usize {
        usize::from(self.length) * self.kind.size()
    }

    /// How many vectors the array fills.
    pub fn parts(self) -> usize {
        self.bytes().div_ceil(VECTOR_BYTES)
    }

    /// The kind of their lanes.
    pub fn lane(self) -> BasicType {
        if self.kind == BasicType::Boolean { BasicType::Byte } else { self.kind }
    }
}

/// How the class library's Vector API differs between releases and machines.
#[derive(Clone, Copy, Debug)]
pub struct VectorApi {
    /// The size of the preferred species.
    pub preferred_bytes: usize,
    /// Whether there is an operation for unsigned casts, which moves the numbers of those after it up by one.
    pub has_unsigned_cast: bool,
    /// Whether a shuffle's indices are as wide as its lanes, and not bytes.
    pub has_wide_shuffles: bool,
}

/// The kind of integer that has this many bytes.
pub(crate) fn integer_of_size(bytes: usize) -> BasicType {
    [BasicType::Byte, BasicType::Short, BasicType::Int, BasicType::Long][bytes.ilog2() as usize]
}
