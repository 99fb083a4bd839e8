//! Where compiled code finds things. Every offset is derived from the type that it describes.

use std::mem::offset_of;

pub use crate::call_site::{POLYMORPHIC, POLYMORPHIC_CLASSES};
pub use crate::cards::{DIRTY as CARD_DIRTY, SHIFT as CARD_SHIFT};
pub use crate::class::DISPLAY_SIZE;
use crate::class::{Class, Method, Supertype, VTABLE_OFFSET};
use crate::code::InlineCache;
pub use crate::counters::{HASH_FACTOR as COUNTER_HASH_FACTOR, MASK_SHIFT as COUNTER_MASK_SHIFT};
pub use crate::space::{alignment as object_alignment, shift as reference_shift};
use crate::thread::Thread;

/// How many arguments follow the method in registers. The nth of the others is in `Thread::args[n]`.
pub const REGISTER_ARGUMENTS: usize = 5;
/// How many integers and reals compiled code can pass to a foreign function.
pub const FOREIGN_INTEGERS: usize = 6;
pub const FOREIGN_REALS: usize = 8;
pub const JAVA_FLOAT_MODE: u32 = peaberry_platform::float::Mode::JAVA.bits();

pub const SUPERTYPE_SIZE: usize = size_of::<Supertype>();

pub const PUBLIC: u16 = peaberry_classfile::access::PUBLIC;

pub const OBJECT_CLASS: i32 = peaberry_layout::CLASS_OFFSET as i32;
pub const OBJECT_MARK: i32 = peaberry_layout::MARK_OFFSET as i32;
pub const ARRAY_LENGTH: i32 = peaberry_layout::LENGTH_OFFSET as i32;
pub const CLASS_VTABLE: i32 = VTABLE_OFFSET as i32;

macro_rules! offsets {
    ($($name:ident = $type:ident $(. $field:ident)+;)*) => {
        $(pub const $name: i32 = offset_of!($type, $($field).+) as i32;)*
    };
}

offsets! {
    THREAD_STACK_LIMIT = Thread.gate.limit;
    THREAD_TLAB_TOP = Thread.tlab_top;
    THREAD_TLAB_END = Thread.tlab_end;
    THREAD_EXIT_FP = Thread.exit_fp;
    THREAD_PENDING_EXCEPTION = Thread.pending_exception;
    THREAD_OBJECT = Thread.current;
    THREAD_CARRIER = Thread.carrier;
    THREAD_SCOPED_VALUE_CACHE = Thread.scoped_value_cache;
    THREAD_LOCK_WORD = Thread.lock_word;
    THREAD_NEWEST_LISTED_LOCK = Thread.listed_locks.newest;
    THREAD_RUNNING = Thread.gate.running;
    THREAD_PARENT = Thread.nesting.parent;
    THREAD_C_FLOAT_MODE = Thread.c_float_mode;
    THREAD_RESULT = Thread.result;
    THREAD_COUNTERS = Thread.counters;
    THREAD_ARGS = Thread.args;

    CLASS_DISPLAY = Class.display;
    CLASS_SUPERTYPES = Class.itable.entries;
    CLASS_SUPERTYPES_MASK = Class.itable.mask;
    CLASS_SUPERTYPES_SHIFT = Class.itable.shift;
    CLASS_DEPTH = Class.depth;
    CLASS_ELEMENT = Class.component;
    CLASS_ARRAY = Class.array_class;
    CLASS_HAS_FINALIZER = Class.has_finalizer;
    CLASS_KEY = Class.key;
    CLASS_MIRROR_ROOT = Class.mirror;
    SUPERTYPE_CLASS = Supertype.class;
    SUPERTYPE_METHODS = Supertype.block;
    METHOD_ENTRY = Method.entry;
    METHOD_ACCESS = Method.member.access;

    CACHE_ENTRY = InlineCache.entry;
    CACHE_STATE = InlineCache.site.cache;
    CACHE_INDEX = InlineCache.index;
    CACHE_DECLARER = InlineCache.declarer.class;
    CACHE_DECLARER_KEY = InlineCache.declarer.key;
    CACHE_NAMED = InlineCache.named.class;
    CACHE_NAMED_KEY = InlineCache.named.key;
}
