//! Accesses that may meet `SIGBUS`, which is what touching a mapped file past its end gives.

use std::cell::Cell;

use crate::arch::{self, Context};

thread_local! {
    /// The stack pointer of the [`attempt`] under way, or zero.
    static RECOVERY: Cell<usize> = const { Cell::new(0) };
}

/// Sends the interrupted thread back from its [`attempt`], if it is in one.
pub(super) fn abandon(context: &mut Context) -> bool {
    let stack_pointer = RECOVERY.replace(0);
    if stack_pointer != 0 {
        arch::abandon(context, stack_pointer);
    }
    stack_pointer != 0
}

/// Runs `access`, and gives `None` if it met a bus error.
///
/// # Safety
/// It must be sound to abandon `access` at any point: it holds no lock, and has nothing to drop.
#[inline]
pub unsafe fn attempt<R>(mut access: impl FnMut() -> R) -> Option<R> {
    extern "C" fn run(body: &mut &mut dyn FnMut()) {
        body();
    }
    let mut result = None;
    let mut body: &mut dyn FnMut() = &mut || result = Some(access());
    // SAFETY: the cell outlives the call.
    unsafe { arch::call_recoverably(&mut body, run, RECOVERY.with(Cell::as_ptr)) };
    // An abandoned access may have written a part of its result.
    if RECOVERY.replace(0) == 0 { None } else { result }
}
