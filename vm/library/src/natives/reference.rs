//! `java.lang.ref`.

use peaberry_layout::REFERENT_OFFSET;
use peaberry_runtime::{Obj, Thread};
use peaberry_vm::vm;

builtins! {
    "java/lang/ref/Reference" {
        "getAndClearReferencePendingList" => |_: &Thread| vm().heap.pending_references.take(),
        "hasReferencePendingList" => |_: &Thread| vm().heap.pending_references.exist(),
        "waitForReferencePendingList" => |thread: &Thread| vm().heap.pending_references.await_some(thread),
        "refersTo0" => refers_to,
        "clear0" => clear,
    }
    "java/lang/ref/PhantomReference" {
        "refersTo0" => refers_to,
        "clear0" => clear,
    }
    "java/lang/ref/Finalizer" {
        "isFinalizationEnabled" => |_: &Thread| vm().options.finalization,
        // For the flight recorder's statistics only.
        "reportComplete" => |_: &Thread, _finalized: Option<Obj>| (),
    }
}

fn refers_to(_: &Thread, this: Obj, object: Option<Obj>) -> bool {
    this.get_ref(REFERENT_OFFSET) == object
}

fn clear(_: &Thread, this: Obj) {
    this.set_ref(REFERENT_OFFSET, None);
}
