//! `jdk.internal.perf.Perf`. No other process can attach to the counters, so they live in the heap.

use peaberry_classfile::BasicType;
use peaberry_runtime::{Handle, Mutator, Obj, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::{objects, vm};

static BYTE_BUFFER: KnownClass = KnownClass::new("java/nio/ByteBuffer");
static WRAP: KnownMethod = BYTE_BUFFER.method("wrap", "([B)Ljava/nio/ByteBuffer;");

builtins! {
    "jdk/internal/perf/Perf" {
        "registerNatives" => |_: &Mutator| (),
        "createLong" => |thread: &mut Mutator<'s>, _this: Handle, _name: Handle, _variability: i32, _units: i32, value: i64| {
            counter(thread, &value.to_ne_bytes())
        },
        "createByteArray" => |thread: &mut Mutator<'s>, _this: Handle, _name: Handle, _: i32, _: i32, value: Handle, length: i32| {
            let mut bytes = value.obj(thread).to_vec::<u8>();
            bytes.resize(length.max(0) as usize, 0);
            counter(thread, &bytes)
        },
        "highResCounter" => |_: &Mutator, _this: Obj| vm().started.elapsed().as_nanos() as i64,
        "highResFrequency" => |_: &Mutator, _this: Obj| 1_000_000_000_i64,
        "attach" => |thread: &mut Mutator<'s>, _this: Handle, _user: Option<Handle>, _process: i32, _mode: i32| attach(thread),
        "attach0" => |thread: &mut Mutator<'s>, _this: Handle, _process: i32| attach(thread),
    }
}

fn counter<'s>(thread: &mut Mutator<'s>, bytes: &[u8]) -> Throws<Option<Handle<'s>>> {
    let array = objects::primitive_array(thread, BasicType::Byte, bytes)?;
    WRAP.call(thread, &[array.into()])
}

/// The class library takes this exception to mean that a VM runs without counters.
fn attach<'s>(thread: &mut Mutator<'s>) -> Throws<Handle<'s>> {
    throw!(thread, IllegalArgumentException, "Peaberry cannot attach to performance counters")
}
