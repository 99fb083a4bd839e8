//! Wait sets.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use peaberry_layout::mark::{INFLATED, TAG_MASK};

use super::unmounted::Unmounted;
use super::{Monitors, NotOwner};
use crate::{Handle, Mutator, Obj, Thread, events};

pub(super) enum Waiter {
    /// The platform thread that it occupies.
    Mounted(&'static Thread),
    Unmounted(Arc<Unmounted>),
}

impl Monitors {
    /// `Object.wait`: returns whether the thread was notified, rather than `interrupted` or timed out.
    pub fn wait(
        &self,
        thread: &mut Mutator,
        object: Handle,
        deadline: Option<Instant>,
        interrupted: impl Fn(&Mutator) -> bool,
    ) -> Result<bool, NotOwner> {
        let (monitor, platform) = (self.owned_by(thread, object.obj(thread))?, thread.platform());
        let is_me = |waiter: &Waiter| matches!(waiter, Waiter::Mounted(other) if std::ptr::eq(*other, platform));
        monitor.users.fetch_add(1, Relaxed);
        monitor.wait_set.lock().push_back(Waiter::Mounted(platform));
        thread.awaited.set(Some(object.obj(thread)));
        let reentries = self.release(monitor);
        self.deflate_others_if_many(thread, monitor);
        let notified = loop {
            let give_up = interrupted(thread) || deadline.is_some_and(|deadline| Instant::now() >= deadline);
            let mut wait_set = monitor.wait_set.lock();
            match wait_set.iter().position(is_me) {
                None => break true,
                Some(index) if give_up => break wait_set.remove(index).is_none(),
                Some(_) => drop(wait_set),
            }
            thread.blocked(|| platform.sleeper.park(deadline));
        };
        thread.awaited.set(None);
        self.acquire(thread, monitor, false);
        monitor.state.reentries.store(reentries, Relaxed);
        monitor.users.fetch_sub(1, Relaxed);
        Ok(notified)
    }

    /// `Object.notify` and `Object.notifyAll`.
    pub fn notify(&self, thread: &Mutator, object: Obj, all: bool) -> Result<(), NotOwner> {
        // Waiting inflates, so a thin or listed lock has no waiters.
        if object.mark().load(Relaxed) & TAG_MASK == INFLATED || !self.holds(thread, object) {
            let monitor = self.owned_by(thread, object)?;
            let mut wait_set = monitor.wait_set.lock();
            let count = if all { wait_set.len() } else { wait_set.len().min(1) };
            wait_set.drain(..count).for_each(|waiter| match waiter {
                Waiter::Mounted(waiter) => {
                    events::announce(|listener| listener.monitor_contended(thread, waiter, true));
                    waiter.sleeper.unpark();
                }
                Waiter::Unmounted(waiter) => self.notify_unmounted(monitor, &waiter),
            });
        }
        Ok(())
    }
}
