//! `java.lang.System`, and the small natives of strings and numbers.

use peaberry_platform::clock::{current_time_millis, nano_time};
use peaberry_runtime::{Obj, Thread};
use peaberry_vm::known::{KnownField, Reference, SYSTEM};
use peaberry_vm::{strings, vm};

use crate::natives::arraycopy;

static IN: KnownField<Reference> = SYSTEM.field("in");
static OUT: KnownField<Reference> = SYSTEM.field("out");
static ERR: KnownField<Reference> = SYSTEM.field("err");

builtins! {
    "java/lang/System" {
        "registerNatives" => |_: &Thread| (),
        "setIn0" => |_: &Thread, stream: Option<Obj>| IN.set(SYSTEM.get().mirror(), stream),
        "setOut0" => |_: &Thread, stream: Option<Obj>| OUT.set(SYSTEM.get().mirror(), stream),
        "setErr0" => |_: &Thread, stream: Option<Obj>| ERR.set(SYSTEM.get().mirror(), stream),
        "currentTimeMillis" => |_: &Thread| current_time_millis(),
        "nanoTime" => |_: &Thread| nano_time(),
        "arraycopy" => arraycopy::arraycopy,
        "identityHashCode" => |thread: &Thread, object: Option<Obj>| {
            object.map_or(0, |object| vm().monitors.identity_hash(thread, object))
        },
    }
    "java/lang/String" {
        "intern" => |_: &Thread, this: Obj| strings::intern(this),
    }
    "java/lang/StringUTF16" {
        "isBigEndian" => |_: &Thread| cfg!(target_endian = "big"),
    }
    "java/lang/Float" {
        "floatToRawIntBits" => |_: &Thread, value: f32| value.to_bits() as i32,
        "intBitsToFloat" => |_: &Thread, bits: i32| f32::from_bits(bits as u32),
    }
    "java/lang/Double" {
        "doubleToRawLongBits" => |_: &Thread, value: f64| value.to_bits() as i64,
        "longBitsToDouble" => |_: &Thread, bits: i64| f64::from_bits(bits as u64),
    }
    "java/lang/StrictMath" {
        "sqrt" => |_: &Thread, value: f64| value.sqrt(),
    }
    "java/util/concurrent/atomic/AtomicLong" {
        "VMSupportsCS8" => |_: &Thread| cfg!(target_has_atomic = "64"),
    }
}
