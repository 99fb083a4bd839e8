//! Where things lie in an object. The runtime, the optimiser and the code generator all take it from here.
//!
//! ```text
//! instance   | class u32 | mark u32 | fields ...
//! array      | class u32 | mark u32 | length i32 | padding | elements ...
//! ```

#![no_std]
#![forbid(unsafe_code)]

pub const CLASS_OFFSET: usize = 0;
pub const MARK_OFFSET: usize = 4;
/// Where HotSpot 17 and 21 keep the identity hash. Programs set it there with `sun.misc.Unsafe.putInt`.
pub const HOTSPOT_HASH_OFFSET: i64 = 1;
pub const HEADER_BYTES: usize = 8;
pub const LENGTH_OFFSET: usize = 8;
/// The same for every element type: `VarHandle` views of a `byte[]` expect it to be a multiple of 8.
pub const ELEMENTS_OFFSET: usize = 16;
/// A heap of more than 30 GB has a wider one.
pub const LEAST_ALIGNMENT: usize = 8;
/// HotSpot's limit, which programs see in `OutOfMemoryError`.
pub const MAX_ARRAY_LENGTH: usize = i32::MAX as usize - 2;

/// So many elements are copied without a safepoint, which takes well under a millisecond.
pub const BRIEF_COPY: usize = 1 << 18;

/// In a `java.lang.Class`: the `Class` it mirrors, and its own size, which includes that class's statics.
pub const MIRRORED_CLASS_OFFSET: usize = 8;
pub const MIRROR_SIZE_OFFSET: usize = 12;
/// In a `java.lang.ClassLoader`: its `Loader`, or zero.
pub const LOADER_OFFSET: usize = 8;
/// In a `jdk.internal.vm.StackChunk`: its `Continuation`, or zero.
pub const CONTINUATION_OFFSET: usize = 8;
/// In a `java.lang.ref.Reference`.
pub const REFERENT_OFFSET: usize = 8;
pub const NEXT_OFFSET: usize = 16;
pub const DISCOVERED_OFFSET: usize = 20;

/// How many slots an interpreter frame's own record takes between the locals and the operand stack.
pub const FRAME_SLOTS: usize = 4;

/// The mark word, which monitors and identity hashes share.
///
/// ```text
/// hash (30 bits, 0 = none)        00   unlocked
/// owner (22)  re-entries (8)      01   thin lock; the object has no hash
/// monitor index (30)              10   inflated; the monitor holds the hash
/// hash (30)                       11   listed lock: its owner has the object in a list
/// ```
pub mod mark {
    pub const TAG_BITS: u32 = 2;
    pub const TAG_MASK: u32 = (1 << TAG_BITS) - 1;
    pub const UNLOCKED: u32 = 0;
    pub const THIN: u32 = 1;
    pub const INFLATED: u32 = 2;
    pub const LISTED: u32 = 3;
    pub const ONE_REENTRY: u32 = 1 << TAG_BITS;
    pub const REENTRIES: u32 = 0xFF << TAG_BITS;
    pub const OWNER_SHIFT: u32 = 10;
}
