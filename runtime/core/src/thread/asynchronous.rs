//! Asynchronous exceptions (JVMS 2.10), which `Thread.stop` sends.
//!
//! The gate of a thread that has one stays closed, so every stack check and poll enters the VM, which throws it.

use std::cell::Cell;

use crate::handle::Slot;
use crate::{Mutator, Obj, Thread, Thrown, Throws};

pub(crate) struct Asynchronous {
    pub(super) exception: Slot,
    pub(super) is_refused: Cell<bool>,
    is_deferred: Cell<bool>,
}

impl Default for Asynchronous {
    fn default() -> Self {
        Self { exception: Slot::null(), is_refused: Cell::new(false), is_deferred: Cell::new(false) }
    }
}

impl Thread {
    /// For a thread that is stopped. False if it is ending, and takes no more.
    pub fn send_asynchronous(&self, exception: Obj) -> bool {
        let is_taken = !self.asynchronous.is_refused.get();
        if is_taken {
            self.asynchronous.exception.set(Some(exception));
        }
        is_taken
    }

    /// Whether one is due.
    #[inline(always)]
    pub fn has_asynchronous(&self) -> bool {
        self.asynchronous.exception.is_set() && !self.asynchronous.is_deferred.get()
    }
}

impl Mutator<'_> {
    /// Throws the exception that has been sent, if any, in place of a pending one.
    #[inline(always)]
    pub fn throw_asynchronous(&self) -> Throws<()> {
        if !self.has_asynchronous() {
            return Ok(());
        }
        std::hint::cold_path();
        self.pending_exception.set(self.asynchronous.exception.take(self));
        Err(Thrown)
    }

    /// Runs `body`, whose exceptions the VM may drop, and keeps an asynchronous one for later.
    pub fn deferring_asynchronous<R>(&mut self, body: impl FnOnce(&mut Self) -> R) -> R {
        let was_deferred = self.asynchronous.is_deferred.replace(true);
        let result = body(self);
        self.asynchronous.is_deferred.set(was_deferred);
        if self.has_asynchronous() {
            self.gate.close();
        }
        result
    }

    /// Drops what has been sent and all that will be, so that the thread can clean up after itself.
    pub fn refuse_asynchronous(&self) {
        self.asynchronous.exception.set(None);
        self.asynchronous.is_refused.set(true);
    }
}
