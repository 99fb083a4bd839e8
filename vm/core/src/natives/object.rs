//! `java.lang.Object`.

use std::time::{Duration, Instant};

use peaberry_runtime::{Handle, Obj, Thread, monitor};

use crate::threads::{
    Status, {self},
};
use crate::{Throws, exception, objects};

builtins! {
    "java/lang/Object" {
        "getClass" => |_: &Thread, this: Obj| this.class(),
        "hashCode" => monitor::identity_hash,
        "clone" => objects::clone,
        "notify" => |thread: &Thread, this: Obj| notify(thread, this, false),
        "notifyAll" => |thread: &Thread, this: Obj| notify(thread, this, true),
        "wait" => wait,
        "wait0" => wait,
    }
}

fn notify(thread: &Thread, this: Obj, all: bool) -> Throws<()> {
    monitor::notify(thread, this, all).map_err(|_| exception::not_owner(thread))
}

fn wait(thread: &Thread, this: Handle, milliseconds: i64) -> Throws<()> {
    let Ok(milliseconds) = u64::try_from(milliseconds) else {
        throw!(thread, IllegalArgumentException, "timeout value is negative");
    };
    if !monitor::holds(thread, this.obj()) {
        return Err(exception::not_owner(thread));
    }
    threads::take_interrupt(thread, None)?;
    let (status, deadline) = match milliseconds {
        0 => (Status::Waiting, None),
        _ => (Status::TimedWaiting, Instant::now().checked_add(Duration::from_millis(milliseconds))),
    };
    let wait = || monitor::wait(thread, this, deadline, || threads::is_interrupted(thread), || ());
    let unmounted = super::continuation::wait(thread, this.obj(), milliseconds as i64);
    match unmounted.unwrap_or_else(|| threads::with_status(thread, status, wait)) {
        Ok(true) => Ok(()),
        Ok(false) => threads::take_interrupt(thread, None),
        Err(_) => Err(exception::not_owner(thread)),
    }
}
