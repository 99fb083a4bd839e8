//! Virtual threads that give up their carrier while they enter or wait on a monitor, as they do from JDK 24 on.
//!
//! Such a thread queues itself and unmounts. Whoever releases the monitor hands the first in the queue to the class
//! library's unblocker thread, which schedules it to try again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, fence};

use parking_lot::{Condvar, Mutex};
use peaberry_platform::arch::IS_WEAKLY_ORDERED;

use super::{Monitor, NotOwner, Waiter};
use crate::monitor::Monitors;
use crate::object::Obj;
use crate::root::{Global, Strength};
use crate::{Handle, Mutator};

/// What monitors need of `java.lang.VirtualThread`.
pub trait VirtualThreads: Sync {
    fn can_unmount(&self, thread: &Mutator) -> bool;
    /// Unmounts until the thread is unblocked, or for no reason.
    fn block(&self, thread: &mut Mutator);
    /// Tells a waiting thread that it now waits only for the monitor. Not a safepoint.
    fn notify(&self, virtual_thread: Obj);
}

/// The threads that the unblocker has yet to take.
#[derive(Default)]
pub(super) struct Unblocked {
    threads: Mutex<Vec<Arc<Unmounted>>>,
    added: Condvar,
}

pub(super) struct Unmounted {
    thread: Global,
    /// Whether it is in the monitor's wait set, and in its queue of entrants. Each is guarded by that list's lock.
    is_waiting: AtomicBool,
    is_entering: AtomicBool,
}

impl Unmounted {
    fn new(thread: &Mutator) -> Arc<Self> {
        let thread = Global::new(Strength::Strong, thread.current.raw());
        Arc::new(Self { thread, is_waiting: AtomicBool::new(false), is_entering: AtomicBool::new(false) })
    }
}

#[derive(Default)]
pub(super) struct Entrants {
    is_occupied: AtomicBool,
    queue: Mutex<VecDeque<Arc<Unmounted>>>,
}

impl Entrants {
    fn join(&self, entrant: &Arc<Unmounted>, goes_first: bool) {
        let mut queue = self.queue.lock();
        if !entrant.is_entering.swap(true, Relaxed) {
            if goes_first {
                queue.push_front(entrant.clone())
            } else {
                queue.push_back(entrant.clone())
            }
            self.is_occupied.store(true, Relaxed);
        }
    }

    fn leave(&self, entrant: &Arc<Unmounted>) {
        let mut queue = self.queue.lock();
        if entrant.is_entering.swap(false, Relaxed) {
            let is_it = |other: &Arc<Unmounted>| Arc::ptr_eq(other, entrant);
            // It has nearly always just joined, at one end.
            let position =
                if queue.back().is_some_and(is_it) { Some(queue.len() - 1) } else { queue.iter().position(is_it) };
            position.and_then(|position| queue.remove(position));
        }
    }

    /// Follows each release. An entrant joins and then tries the lock, so one of the two sees the other.
    #[inline]
    pub fn unblock_first(&self, unblocked: &Unblocked) {
        // On x86-64 unlocking is a fence already.
        if IS_WEAKLY_ORDERED {
            fence(SeqCst);
        }
        if self.is_occupied.load(SeqCst) {
            let mut queue = self.queue.lock();
            if let Some(first) = queue.pop_front() {
                first.is_entering.store(false, Relaxed);
                unblocked.threads.lock().push(first);
                unblocked.added.notify_one();
            }
            self.is_occupied.store(!queue.is_empty(), Relaxed);
        }
    }
}

impl Monitor {
    pub(super) fn lock_unmounted(
        &self,
        thread: &mut Mutator,
        threads: &dyn VirtualThreads,
        me: Option<Arc<Unmounted>>,
    ) {
        let mut has_waited = me.is_some();
        let me = me.unwrap_or_else(|| Unmounted::new(thread));
        while !self.state.lock.try_lock() {
            self.entrants.join(&me, has_waited);
            fence(SeqCst);
            if self.state.lock.try_lock() {
                break;
            }
            threads.block(thread);
            has_waited = true;
        }
        self.entrants.leave(&me);
    }
}

impl Monitors {
    pub fn allow_unmounting(&self, virtual_threads: &'static dyn VirtualThreads) {
        self.virtual_threads.get_or_init(|| virtual_threads);
    }

    /// The scheduler, if `thread` is a virtual thread that can leave its carrier now.
    pub(super) fn scheduler_of(&self, thread: &Mutator) -> Option<&'static dyn VirtualThreads> {
        thread.parent().and(self.virtual_threads.get().copied()).filter(|threads| threads.can_unmount(thread))
    }

    /// The caller owns the monitor and has taken `waiter` out of the wait set.
    pub(super) fn notify_unmounted(&self, monitor: &Monitor, waiter: &Arc<Unmounted>) {
        waiter.is_waiting.store(false, Relaxed);
        if let (Some(threads), Some(object)) = (self.virtual_threads.get(), waiter.thread.raw()) {
            threads.notify(object);
        }
        monitor.entrants.join(waiter, false);
    }

    /// `Object.wait` for a virtual thread that can unmount. `unmount` returns on a notification, an interrupt or the end
    /// of the time. Returns whether the thread was notified.
    pub fn wait_unmounted(
        &self,
        thread: &mut Mutator,
        object: Handle,
        unmount: impl FnOnce(&mut Mutator),
    ) -> Result<bool, NotOwner> {
        let (monitor, me) = (self.owned_by(thread, object.obj(thread))?, Unmounted::new(thread));
        monitor.users.fetch_add(1, Relaxed);
        me.is_waiting.store(true, Relaxed);
        monitor.wait_set.lock().push_back(Waiter::Unmounted(me.clone()));
        thread.awaited.set(Some(object.obj(thread)));
        let reentries = self.release(monitor);
        unmount(thread);
        let mut wait_set = monitor.wait_set.lock();
        let was_notified = !me.is_waiting.swap(false, Relaxed);
        if !was_notified {
            let is_me = |waiter: &Waiter| matches!(waiter, Waiter::Unmounted(other) if Arc::ptr_eq(other, &me));
            wait_set.iter().position(is_me).and_then(|position| wait_set.remove(position));
        }
        drop(wait_set);
        monitor.lock_unmounted(thread, *self.virtual_threads.get().expect("the thread could unmount"), Some(me));
        monitor.state.owner.store(thread.lock_word.get(), Relaxed);
        monitor.state.reentries.store(reentries, Relaxed);
        thread.awaited.set(None);
        monitor.users.fetch_sub(1, Relaxed);
        Ok(was_notified)
    }

    /// Waits until there are virtual threads to unblock, and gives them.
    pub fn await_unblocked<'s>(&self, thread: &mut Mutator<'s>) -> Vec<Handle<'s>> {
        let Unblocked { threads, added } = &self.unblocked;
        thread.blocked(|| added.wait_while(&mut threads.lock(), |threads| threads.is_empty()));
        let threads = std::mem::take(&mut *threads.lock());
        threads.iter().rev().filter_map(|unmounted| unmounted.thread.handle(thread)).collect()
    }
}
