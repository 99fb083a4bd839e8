//! Virtual threads that give up their carrier while they enter or wait on a monitor, as they do from JDK 24 on.
//!
//! Such a thread queues itself and unmounts. Whoever releases the monitor hands the first in the queue to the class
//! library's unblocker thread, which schedules it to try again.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, fence};
use std::sync::{Arc, OnceLock};

use parking_lot::lock_api::RawMutex as _;
use parking_lot::{Condvar, Mutex};
use peaberry_platform::arch::IS_WEAKLY_ORDERED;

use super::{Monitor, NotOwner, Waiter};
use crate::object::Obj;
use crate::root::{Root, Strength};
use crate::thread::Thread;

/// What monitors need of `java.lang.VirtualThread`.
pub trait VirtualThreads: Sync {
    fn can_unmount(&self, thread: &Thread) -> bool;
    /// Unmounts until the thread is unblocked, or for no reason.
    fn block(&self, thread: &Thread);
    /// Tells a waiting thread that it now waits only for the monitor. Not a safepoint.
    fn notify(&self, virtual_thread: Obj);
}

static VIRTUAL_THREADS: OnceLock<&dyn VirtualThreads> = OnceLock::new();
static TO_UNBLOCK: (Mutex<Vec<Arc<Unmounted>>>, Condvar) = (Mutex::new(Vec::new()), Condvar::new());

pub fn allow_unmounting(virtual_threads: &'static dyn VirtualThreads) {
    VIRTUAL_THREADS.get_or_init(|| virtual_threads);
}

pub(super) struct Unmounted {
    thread: Root,
    /// Whether it is in the monitor's wait set, and in its queue of entrants. Each is guarded by that list's lock.
    is_waiting: AtomicBool,
    is_entering: AtomicBool,
}

impl Unmounted {
    fn new(thread: &Thread) -> Arc<Self> {
        let thread = Root::new(Strength::Strong, thread.current.get());
        Arc::new(Self { thread, is_waiting: AtomicBool::new(false), is_entering: AtomicBool::new(false) })
    }
}

impl Drop for Unmounted {
    fn drop(&mut self) {
        self.thread.release();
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
    pub fn unblock_first(&self) {
        // On x86-64 unlocking is a fence already.
        if IS_WEAKLY_ORDERED {
            fence(SeqCst);
        }
        if self.is_occupied.load(SeqCst) {
            let mut queue = self.queue.lock();
            if let Some(first) = queue.pop_front() {
                first.is_entering.store(false, Relaxed);
                TO_UNBLOCK.0.lock().push(first);
                TO_UNBLOCK.1.notify_one();
            }
            self.is_occupied.store(!queue.is_empty(), Relaxed);
        }
    }
}

/// The scheduler, if `thread` is a virtual thread that can leave its carrier now.
pub(super) fn unmountable(thread: &Thread) -> Option<&'static dyn VirtualThreads> {
    thread.parent().and(VIRTUAL_THREADS.get().copied()).filter(|threads| threads.can_unmount(thread))
}

impl Monitor {
    pub(super) fn lock_unmounted(&self, thread: &Thread, threads: &dyn VirtualThreads, me: Option<Arc<Unmounted>>) {
        let mut has_waited = me.is_some();
        let me = me.unwrap_or_else(|| Unmounted::new(thread));
        while !self.lock.try_lock() {
            self.entrants.join(&me, has_waited);
            fence(SeqCst);
            if self.lock.try_lock() {
                break;
            }
            threads.block(thread);
            has_waited = true;
        }
        self.entrants.leave(&me);
    }

    /// The caller owns the monitor and has taken `waiter` out of the wait set.
    pub(super) fn notify_unmounted(&self, waiter: &Arc<Unmounted>) {
        waiter.is_waiting.store(false, Relaxed);
        if let (Some(threads), Some(object)) = (VIRTUAL_THREADS.get(), waiter.thread.get()) {
            threads.notify(object);
        }
        self.entrants.join(waiter, false);
    }
}

/// `Object.wait` for a virtual thread that can unmount. `unmount` returns on a notification, an interrupt or the end of
/// the time. Returns whether the thread was notified.
pub fn wait_unmounted(thread: &Thread, object: Obj, unmount: impl FnOnce()) -> Result<bool, NotOwner> {
    let (monitor, me) = (Monitor::owned_by(object, thread)?, Unmounted::new(thread));
    monitor.users.fetch_add(1, Relaxed);
    me.is_waiting.store(true, Relaxed);
    monitor.wait_set.lock().push_back(Waiter::Unmounted(me.clone()));
    thread.awaited.set(Some(object));
    let reentries = monitor.release();
    unmount();
    let mut wait_set = monitor.wait_set.lock();
    let was_notified = !me.is_waiting.swap(false, Relaxed);
    if !was_notified {
        let is_me = |waiter: &Waiter| matches!(waiter, Waiter::Unmounted(other) if Arc::ptr_eq(other, &me));
        wait_set.iter().position(is_me).and_then(|position| wait_set.remove(position));
    }
    drop(wait_set);
    monitor.lock_unmounted(thread, *VIRTUAL_THREADS.get().expect("the thread could unmount"), Some(me));
    monitor.owner.store(thread.lock_word.get(), Relaxed);
    monitor.reentries.set(reentries);
    thread.awaited.set(None);
    monitor.users.fetch_sub(1, Relaxed);
    Ok(was_notified)
}

/// Waits until there are virtual threads to unblock, and gives each to `visit`, which must not reach a safepoint.
pub fn await_unblocked(thread: &Thread, visit: impl FnMut(Obj)) {
    thread.blocked(|| TO_UNBLOCK.1.wait_while(&mut TO_UNBLOCK.0.lock(), |threads| threads.is_empty()));
    let threads = std::mem::take(&mut *TO_UNBLOCK.0.lock());
    threads.iter().rev().filter_map(|unmounted| unmounted.thread.get()).for_each(visit);
}
