//! Structured locking (JVMS 2.11.10) for the rare methods whose code does not show that they keep to it. Their frames
//! record what they enter: they may leave nothing else, and must leave all of it.

use peaberry_runtime::root::Strength;
use peaberry_runtime::{Obj, Root, Thread, Throws};

use super::Activation;
use crate::{exception, vm};

#[inline(never)]
pub(super) fn enter(thread: &Thread, frame: Activation, object: Obj) {
    thread.unfinished().frame_monitors.borrow_mut().push((frame.address(), Root::new(Strength::Strong, Some(object))));
    vm().monitors.enter(thread, object);
}

#[inline(never)]
pub(super) fn exit(thread: &Thread, frame: Activation, object: Obj) -> Throws<()> {
    let mut entered = thread.unfinished().frame_monitors.borrow_mut();
    let position = entered.iter().rposition(|entry| entry.0 == frame.address() && entry.1.get() == Some(object));
    position.into_iter().for_each(|position| entered.remove(position).1.release());
    drop(entered);
    match position {
        Some(_) => vm().monitors.exit(thread, object).map_err(|_| exception::not_owner(thread)),
        None => throw!(thread, IllegalMonitorStateException),
    }
}

/// Comes before the frame returns.
#[inline(never)]
pub(super) fn check(thread: &Thread, frame: Activation) -> Throws<()> {
    if thread.unfinished().frame_monitors.borrow().last().is_some_and(|entry| entry.0 == frame.address()) {
        throw!(thread, IllegalMonitorStateException);
    }
    Ok(())
}

/// Leaves the monitors of a frame that an exception ends, and says whether there were any. Not a safepoint.
pub(super) fn abandon(thread: &Thread, frame: Activation) -> bool {
    let (mut entered, mut were_any) = (thread.unfinished().frame_monitors.borrow_mut(), false);
    while let Some((_, root)) = entered.pop_if(|entry| entry.0 == frame.address()) {
        root.get().into_iter().for_each(|object| _ = vm().monitors.exit(thread, object));
        root.release();
        were_any = true;
    }
    were_any
}
