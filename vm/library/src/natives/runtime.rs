//! `java.lang.Runtime` and `java.lang.Shutdown`.

use peaberry_runtime::collection::Cause;
use peaberry_runtime::{Obj, Thread};
use peaberry_vm::{ending, vm};

builtins! {
    "java/lang/Runtime" {
        "availableProcessors" => |_: &Thread, _: Obj| vm().processors() as i32,
        "freeMemory" => free_memory,
        "totalMemory" => |_: &Thread, _: Obj| vm().heap.usage().committed() as i64,
        "maxMemory" => |_: &Thread, _: Obj| vm().heap.usage().max as i64,
        "gc" => collect,
    }
    "java/lang/Shutdown" {
        // For the flight recorder only.
        "beforeHalt" => |_: &Thread| (),
        "halt0" => halt,
    }
}

fn free_memory(_: &Thread, _: Obj) -> i64 {
    let usage = vm().heap.usage();
    usage.committed().saturating_sub(usage.used()) as i64
}

fn collect(thread: &Thread, _: Obj) {
    if !vm().options.disable_explicit_gc {
        vm().heap.collect(thread, Cause::Requested);
    }
}

fn halt(_: &Thread, code: i32) {
    ending::halt(code)
}
