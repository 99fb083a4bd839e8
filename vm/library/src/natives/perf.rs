//! `jdk.internal.perf.Perf`. No other process can attach to the counters, so they live in the heap.

use peaberry_classfile::BasicType;
use peaberry_runtime::{Handle, Obj, Thread, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::{objects, vm};

static BYTE_BUFFER: KnownClass = KnownClass::new("java/nio/ByteBuffer");
static WRAP: KnownMethod = BYTE_BUFFER.method("wrap", "([B)Ljava/nio/ByteBuffer;");

builtins! {
    "jdk/internal/perf/Perf" {
        "registerNatives" => |_: &Thread| (),
        "createLong" => |thread: &Thread, _this: Obj, _name: Obj, _variability: i32, _units: i32, value: i64| {
            counter(thread, &value.to_ne_bytes())
        },
        "createByteArray" => |thread: &Thread, _this: Obj, _name: Obj, _: i32, _: i32, value: Obj, length: i32| {
            let mut bytes = value.with_elements(|bytes: &mut [u8]| bytes.to_vec());
            bytes.resize(length.max(0) as usize, 0);
            counter(thread, &bytes)
        },
        "highResCounter" => |_: &Thread, _this: Obj| vm().started.elapsed().as_nanos() as i64,
        "highResFrequency" => |_: &Thread, _this: Obj| 1_000_000_000_i64,
        "attach" => |thread: &Thread, _this: Obj, _user: Option<Obj>, _process: i32, _mode: i32| attach(thread),
        "attach0" => |thread: &Thread, _this: Obj, _process: i32| attach(thread),
    }
}

fn counter(thread: &Thread, bytes: &[u8]) -> Throws<Option<Obj>> {
    WRAP.call(thread, &[objects::primitive_array(thread, BasicType::Byte, bytes)?.into()])
}

/// The class library takes this exception to mean that a VM runs without counters.
fn attach(thread: &Thread) -> Throws<Handle> {
    throw!(thread, IllegalArgumentException, "Peaberry cannot attach to performance counters")
}
