//! Structured locking (JVMS 2.11.10) for the rare methods whose code does not show that they keep to it. Their frames
//! record what they enter: they may leave nothing else, and must leave all of it.

use peaberry_runtime::root::{Global, Strength};
use peaberry_runtime::{Mutator, Obj, Throws};

use super::Activation;
use crate::{exception, vm};

/// # Safety
/// `bits` must be the current address of an object.
pub(super) unsafe fn enter(thread: &mut Mutator, frame: Activation, bits: u64) {
    // SAFETY: by the caller's promise.
    unsafe {
        let root = Global::new(Strength::Strong, Obj::from_bits(thread, bits));
        thread.unfinished().frame_monitors.borrow_mut().push((frame.address(), root));
        vm().monitors.enter_at(thread, bits);
    }
}

/// The error is the message of the `IllegalMonitorStateException`.
pub(super) fn exit(thread: &Mutator, frame: Activation, object: Obj) -> Result<(), Option<&'static str>> {
    let mut entered = thread.unfinished().frame_monitors.borrow_mut();
    let position = entered.iter().rposition(|entry| entry.0 == frame.address() && entry.1.get(thread) == Some(object));
    entered.remove(position.ok_or(None)?);
    vm().monitors.exit(thread, object).map_err(|_| Some(exception::NOT_OWNER))
}

/// Comes before the frame returns.
#[inline(never)]
pub(super) fn check(thread: &mut Mutator, frame: Activation) -> Throws<()> {
    if thread.unfinished().frame_monitors.borrow().last().is_some_and(|entry| entry.0 == frame.address()) {
        throw!(thread, IllegalMonitorStateException);
    }
    Ok(())
}

/// Leaves the monitors of a frame that an exception ends, and says whether there were any. Not a safepoint.
pub(super) fn abandon(thread: &Mutator, frame: Activation) -> bool {
    let (mut entered, mut were_any) = (thread.unfinished().frame_monitors.borrow_mut(), false);
    while let Some((_, root)) = entered.pop_if(|entry| entry.0 == frame.address()) {
        root.get(thread).into_iter().for_each(|object| _ = vm().monitors.exit(thread, object));

        were_any = true;
    }
    were_any
}
