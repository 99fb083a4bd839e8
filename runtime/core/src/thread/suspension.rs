//! Keeping one thread from running until another lets it, as a debugger does.
//!
//! The gate of a suspended thread stays closed, so it stops at its next safepoint or when it would leave the safe state.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crate::Thread;

#[derive(Default)]
pub(crate) struct Suspension {
    is_requested: AtomicBool,
    /// How many reasons it has to run on for now: it holds what the others need.
    deferrals: Cell<u32>,
}

/// While this lasts, its thread is not suspended.
pub struct Unsuspendable(&'static Thread);

impl Drop for Unsuspendable {
    fn drop(&mut self) {
        self.0.defer_suspension(false);
    }
}

impl Thread {
    #[inline]
    pub fn is_suspended(&self) -> bool {
        self.suspension.is_requested.load(SeqCst)
    }

    /// For a thread that is stopped, or for the running thread itself, which stops at its next safepoint.
    pub fn set_suspended(&self, is_suspended: bool) {
        self.suspension.is_requested.store(is_suspended, SeqCst);
        if is_suspended { self.gate.close() } else { self.platform().sleeper.unpark() }
    }

    /// For the thread itself, or while it is stopped.
    pub fn is_suspendable(&self) -> bool {
        self.suspension.deferrals.get() == 0
    }

    /// Begins or ends a section in which it is not suspended. Only while running.
    pub fn defer_suspension(&self, begins: bool) {
        self.suspension.deferrals.update(|count| if begins { count + 1 } else { count.saturating_sub(1) });
    }

    pub fn unsuspendable(&self) -> Unsuspendable {
        self.defer_suspension(true);
        Unsuspendable(self.as_static())
    }

    /// For the thread itself, while it is safe.
    pub fn await_resumption(&self) {
        while self.is_suspended() && self.is_suspendable() {
            self.platform().sleeper.park(None);
        }
    }
}
