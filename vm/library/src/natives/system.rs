//! `java.lang.System`, and the small natives of strings and numbers.

use peaberry_platform::clock::{current_time_millis, nano_time};
use peaberry_runtime::class::Reference;
use peaberry_runtime::{Mutator, Obj};
use peaberry_vm::known::{KnownField, SYSTEM};
use peaberry_vm::{strings, vm};

use crate::natives::arraycopy;

static IN: KnownField<Reference> = SYSTEM.field("in");
static OUT: KnownField<Reference> = SYSTEM.field("out");
static ERR: KnownField<Reference> = SYSTEM.field("err");

builtins! {
    "java/lang/System" {
        "registerNatives" => |_: &Mutator| (),
        "setIn0" => |thread: &Mutator, stream: Option<Obj>| IN.set(SYSTEM.get().mirror(thread), stream),
        "setOut0" => |thread: &Mutator, stream: Option<Obj>| OUT.set(SYSTEM.get().mirror(thread), stream),
        "setErr0" => |thread: &Mutator, stream: Option<Obj>| ERR.set(SYSTEM.get().mirror(thread), stream),
        "currentTimeMillis" => |_: &Mutator| current_time_millis(),
        "nanoTime" => |_: &Mutator| nano_time(),
        "arraycopy" => arraycopy::arraycopy,
        "identityHashCode" => |thread: &Mutator, object: Option<Obj>| {
            object.map_or(0, |object| vm().monitors.identity_hash(thread, object))
        },
    }
    "java/lang/String" {
        "intern" => strings::intern,
    }
    "java/lang/StringUTF16" {
        "isBigEndian" => |_: &Mutator| cfg!(target_endian = "big"),
    }
    "java/lang/Float" {
        "floatToRawIntBits" => |_: &Mutator, value: f32| value.to_bits() as i32,
        "intBitsToFloat" => |_: &Mutator, bits: i32| f32::from_bits(bits as u32),
    }
    "java/lang/Double" {
        "doubleToRawLongBits" => |_: &Mutator, value: f64| value.to_bits() as i64,
        "longBitsToDouble" => |_: &Mutator, bits: i64| f64::from_bits(bits as u64),
    }
    "java/lang/StrictMath" {
        "sqrt" => |_: &Mutator, value: f64| value.sqrt(),
    }
    "java/util/concurrent/atomic/AtomicLong" {
        "VMSupportsCS8" => |_: &Mutator| cfg!(target_has_atomic = "64"),
    }
}
