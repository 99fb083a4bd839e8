//! `java.lang.ref`.

use peaberry_runtime::class::Reference;
use peaberry_runtime::{Mutator, Obj};
use peaberry_vm::known::{KnownClass, KnownField};
use peaberry_vm::vm;

static REFERENCE: KnownClass = KnownClass::new("java/lang/ref/Reference");
static REFERENT: KnownField<Reference> = REFERENCE.field("referent");

builtins! {
    "java/lang/ref/Reference" {
        "getAndClearReferencePendingList" => |thread: &'s Mutator| vm().heap.pending_references().take(thread),
        // Updates of 21 and 25 have it.
        "get0" => |_: &Mutator, this: Obj<'s>| REFERENT.get(this),
        "hasReferencePendingList" => |_: &Mutator| vm().heap.pending_references().exist(),
        "waitForReferencePendingList" => |thread: &mut Mutator| vm().heap.pending_references().await_some(thread),
        "refersTo0" => refers_to,
        "clear0" => |_: &Mutator, this: Obj| clear(this),
        writes_fields "clear0" => |this: Obj| (clear(this), Some(())).1,
    }
    "java/lang/ref/PhantomReference" {
        "refersTo0" => refers_to,
        "clear0" => |_: &Mutator, this: Obj| clear(this),
        writes_fields "clear0" => |this: Obj| (clear(this), Some(())).1,
    }
    "java/lang/ref/Finalizer" {
        "isFinalizationEnabled" => |_: &Mutator| vm().options.finalization,
        // For the flight recorder's statistics only.
        "reportComplete" => |_: &Mutator, _finalized: Option<Obj>| (),
    }
}

fn refers_to(_: &Mutator, this: Obj, object: Option<Obj>) -> bool {
    REFERENT.get(this) == object
}

fn clear(this: Obj) {
    REFERENT.set(this, None::<Obj>);
}
