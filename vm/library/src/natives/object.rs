//! `java.lang.Object`.

use std::time::{Duration, Instant};

use peaberry_runtime::events::Stall;
use peaberry_runtime::{Handle, Mutator, Obj, Throws, events};
use peaberry_vm::java_thread::Status;
use peaberry_vm::threads::{self};
use peaberry_vm::{exception, java_thread, objects, vm};

builtins! {
    "java/lang/Object" {
        "getClass" => |_: &Mutator, this: Obj| this.class(),
        "hashCode" => |thread: &Mutator, this: Obj| vm().monitors.identity_hash(thread, this),
        "clone" => objects::clone,
        "notify" => |thread: &mut Mutator, this: Handle| notify(thread, this, false),
        "notifyAll" => |thread: &mut Mutator, this: Handle| notify(thread, this, true),
        "wait" => wait,
        "wait0" => wait,
    }
}

fn notify(thread: &mut Mutator, this: Handle, all: bool) -> Throws<()> {
    vm().monitors.notify(thread, this.obj(thread), all).map_err(|_| exception::not_owner(thread))
}

fn wait(thread: &mut Mutator, this: Handle, milliseconds: i64) -> Throws<()> {
    let Ok(milliseconds) = u64::try_from(milliseconds) else {
        throw!(thread, IllegalArgumentException, "timeout value is negative");
    };
    if !vm().monitors.holds(thread, this.obj(thread)) {
        return Err(exception::not_owner(thread));
    }
    events::announce(|listener| listener.wait_beginning(thread, this, milliseconds as i64));
    let (was_interrupted, since) = (java_thread::is_interrupted(thread), Instant::now());
    let (status, deadline) = match milliseconds {
        0 => (Status::Waiting, None),
        _ => (Status::TimedWaiting, since.checked_add(Duration::from_millis(milliseconds))),
    };
    let wait = |thread: &mut Mutator| vm().monitors.wait(thread, this, deadline, java_thread::is_interrupted);
    let unmounted =
        if was_interrupted { Some(Ok(false)) } else { super::continuation::wait(thread, this, milliseconds as i64) };
    let outcome = unmounted.unwrap_or_else(|| java_thread::with_status(thread, status, wait));
    let has_timed_out = matches!(outcome, Ok(false)) && !java_thread::is_interrupted(thread);
    let stall = Stall::Wait { object: this.obj(thread), milliseconds: milliseconds as i64, has_timed_out };
    events::announce(|listener| listener.stall_ended(thread, stall, since));
    events::announce(|listener| listener.wait_ended(thread, this, has_timed_out));
    match outcome {
        Ok(true) => Ok(()),
        Ok(false) => threads::take_interrupt(thread, None),
        Err(_) => Err(exception::not_owner(thread)),
    }
}
