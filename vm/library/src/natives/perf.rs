//! `jdk.internal.perf.Perf`. The class library's own counters are not shared with other processes, so they live in the heap.

use peaberry_classfile::BasicType;
use peaberry_platform::{counter_file, memory};
use peaberry_runtime::{Handle, Mutator, Obj, Throws};
use peaberry_vm::known::{KnownClass, KnownField, KnownMethod};
use peaberry_vm::{objects, vm};

static BUFFER: KnownClass = KnownClass::new("java/nio/Buffer");
static ADDRESS: KnownField<i64> = BUFFER.field("address");
static CAPACITY: KnownField<i32> = BUFFER.field("capacity");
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
        "attach" => |thread: &mut Mutator<'s>, _this: Handle, _user: Option<Handle>, process: i32, _mode: i32| attach(thread, process),
        "attach0" => |thread: &mut Mutator<'s>, _this: Handle, process: i32| attach(thread, process),
        "detach" => detach,
    }
}

fn counter<'s>(thread: &mut Mutator<'s>, bytes: &[u8]) -> Throws<Option<Handle<'s>>> {
    let array = objects::primitive_array(thread, BasicType::Byte, bytes)?;
    WRAP.call(thread, &[array.into()])
}

/// Zero stands for this process. The class library takes the exception to mean that a VM runs without counters.
fn attach<'s>(thread: &mut Mutator<'s>, process: i32) -> Throws<Handle<'s>> {
    match thread.blocked(|| counter_file::map(if process == 0 { std::process::id() as i32 } else { process })) {
        Ok((address, size)) => objects::direct_buffer(thread, address as i64, size as i64),
        Err(_) => throw!(thread, IllegalArgumentException, "Process not found"),
    }
}

fn detach(_: &Mutator, _this: Obj, buffer: Obj) {
    // SAFETY: the class library passes what `attach` made, once nothing can reach a view of it.
    unsafe { memory::unmap(ADDRESS.get(buffer) as usize, CAPACITY.get(buffer) as usize) }
}
