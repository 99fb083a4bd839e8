//! `java.lang.Runtime` and `java.lang.Shutdown`.

use peaberry_runtime::collection::Cause;
use peaberry_runtime::{Handle, Mutator, Obj};
use peaberry_vm::compiled::during_a_break;
use peaberry_vm::{ending, vm};

builtins! {
    "java/lang/Runtime" {
        "availableProcessors" => |_: &Mutator, _: Obj| vm().processors() as i32,
        "freeMemory" => free_memory,
        "totalMemory" => |_: &Mutator, _: Obj| vm().heap.usage().committed() as i64,
        "maxMemory" => |_: &Mutator, _: Obj| vm().heap.usage().max as i64,
        "gc" => collect,
    }
    "java/lang/Shutdown" {
        // For the flight recorder only.
        "beforeHalt" => |_: &Mutator| (),
        "halt0" => halt,
    }
}

fn free_memory(_: &Mutator, _: Obj) -> i64 {
    let usage = vm().heap.usage();
    usage.committed().saturating_sub(usage.used()) as i64
}

fn collect(thread: &mut Mutator, _: Handle) {
    match (vm().options.disable_explicit_gc, vm().options.explicit_gc_is_concurrent) {
        (true, _) => {}
        (_, true) => during_a_break(thread, |thread| vm().heap.collect_concurrently(thread, Cause::Requested)),
        _ => during_a_break(thread, |thread| vm().heap.collect(thread, Cause::Requested)),
    }
}

fn halt(_: &Mutator, code: i32) {
    ending::halt(code)
}
