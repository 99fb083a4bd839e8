//! How one thread is stopped.
//!
//! A thread is *running* while it may touch the heap, and *safe* while it is blocked or in native code. The requester
//! sets its stack limit to [`STOP`] and waits until it is not running. A thread that starts to run publishes that first
//! and reads the limit second; the requester does the opposite, so one sees the other.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use super::sync::{AtomicBool, AtomicUsize};

/// A stack limit that every stack check fails.
pub const STOP: usize = usize::MAX;

#[derive(Default)]
#[repr(C)]
pub struct Gate {
    /// The lowest stack pointer allowed, or [`STOP`].
    pub limit: AtomicUsize,
    pub running: AtomicBool,
}

impl Gate {
    #[inline(always)]
    pub fn is_closed(&self) -> bool {
        self.limit.load(Relaxed) == STOP
    }

    /// For the thread itself. True if a requester is waiting for this; without a fence, it can miss one.
    #[inline(always)]
    pub fn enter_safe(&self) -> bool {
        self.running.store(false, Release);
        self.is_closed()
    }

    /// For the thread itself. If this fails, it must [`Self::wait`].
    #[inline(always)]
    pub fn try_running(&self) -> bool {
        self.running.store(true, SeqCst);
        self.limit.load(SeqCst) != STOP
    }

    /// Stays safe until `lock` has given what every requester holds from closing a gate to opening it.
    pub fn wait<Guard>(&self, announce: impl FnOnce(), lock: impl FnOnce() -> Guard) {
        if self.enter_safe() {
            announce();
        }
        let _no_request = lock();
        self.running.store(true, SeqCst);
    }

    /// For the requester, like the next two.
    pub fn close(&self) {
        self.limit.store(STOP, SeqCst);
    }

    pub fn has_stopped(&self) -> bool {
        !self.running.load(SeqCst)
    }

    pub fn open(&self, limit: usize) {
        self.limit.store(limit, SeqCst);
    }
}
