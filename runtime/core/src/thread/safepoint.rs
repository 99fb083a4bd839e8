//! The set of threads, and stopping all of them or one.

use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, RwLock};
use peaberry_layout::mark::{OWNER_SHIFT, THIN};
use peaberry_platform::process;
use peaberry_platform::process::keeping_errno;

use crate::Thread;
use crate::thread::{AtomicBool, AtomicUsize};

/// How long the end of the process waits for a thread that does not stop, such as one in a JNI critical region.
const PATIENCE_AT_END: Duration = Duration::from_secs(1);

/// The threads that share a heap.
#[derive(Default)]
pub struct Threads {
    /// Held for writing while any thread is stopped, and only ever awaited by safe threads.
    attached: RwLock<Vec<&'static Thread>>,
    arrival: (Mutex<()>, Condvar),
    has_ended: AtomicBool,
    pub(super) retired: Mutex<Vec<&'static Thread>>,
    pub(super) allocated_by_retired: AtomicUsize,
    /// How many have been issued, and those that are free again.
    lock_words: Mutex<(u32, Vec<u32>)>,
}

/// Proof that no other thread is running.
pub struct World<'a> {
    /// The platform threads; see [`Thread::with_mounted`].
    pub threads: &'a [&'static Thread],
}

impl Threads {
    /// An identity for a Java thread to lock with; see [`Thread::lock_word`].
    pub(crate) fn allocate_lock_word(&self) -> io::Result<u32> {
        let (issued, free) = &mut *self.lock_words.lock();
        let fresh = || {
            let word = (*issued + 1).checked_mul(1 << OWNER_SHIFT)?;
            *issued += 1;
            Some(word | THIN)
        };
        free.pop().or_else(fresh).ok_or_else(|| io::Error::other("too many threads"))
    }

    pub(crate) fn release_lock_word(&self, word: u32) {
        self.lock_words.lock().1.push(word);
    }

    /// The sum of [`Thread::allocated_bytes`] over the threads that have ended.
    pub fn allocated_by_retired(&self) -> usize {
        self.allocated_by_retired.load(Relaxed)
    }

    /// Stops every thread for good: none runs Java code again, or returns to it from C. The caller must not be running.
    pub fn end(&self, own: Option<&Thread>) {
        let deadline = Instant::now() + PATIENCE_AT_END;
        if self.has_ended.swap(true, SeqCst) {
            return;
        }
        // A thread that holds the list for longer has stopped others, and will see that it must not resume them.
        let Some(threads) = self.attached.try_write_until(deadline) else { return };
        let others =
            threads.iter().copied().filter(|&other| own.is_none_or(|own| !std::ptr::eq(other, own.platform())));
        self.stop(others, Some(deadline));
        std::mem::forget(threads);
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(SeqCst)
    }

    fn stop(&self, threads: impl Iterator<Item = &'static Thread> + Clone, deadline: Option<Instant>) {
        threads.clone().for_each(|thread| thread.with_innermost(|thread| thread.gate.close()));
        threads.for_each(|thread| self.await_safe(thread, deadline));
    }

    fn resume(&self, threads: impl Iterator<Item = &'static Thread>) {
        while self.has_ended() {
            std::thread::park();
        }
        threads.map(Thread::innermost).for_each(|thread| thread.gate.open(thread.native_limit()));
    }

    fn await_safe(&self, thread: &Thread, deadline: Option<Instant>) {
        let has_stopped = || thread.with_innermost(|thread| thread.gate.has_stopped());
        for _ in 0..200 {
            if has_stopped() {
                return;
            }
            std::hint::spin_loop();
        }
        let mut guard = self.arrival.0.lock();
        while !has_stopped() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            // The thread may have missed the request, and so not announce itself.
            self.arrival.1.wait_for(&mut guard, Duration::from_micros(200));
        }
    }

    #[cold]
    fn announce_arrival(&self) {
        keeping_errno(|| {
            drop(self.arrival.0.lock());
            self.arrival.1.notify_one();
        });
    }
}

impl Thread {
    /// Joins its set as the calling OS thread, and starts running.
    pub fn attach(&'static self, native_limit: usize) {
        self.native_limit.store(native_limit, Relaxed);
        self.gate.open(native_limit);
        self.os_id.store(process::thread_id(), Relaxed);
        let mut attached = self.set.attached.write();
        attached.push(self);
        self.is_attached.store(true, Relaxed);
        drop(attached);
        self.enter_running();
    }

    /// Leaves its set for good.
    pub fn detach(&'static self) {
        self.enter_safe();
        let mut attached = self.set.attached.write();
        attached.retain(|&other| !std::ptr::eq(other, self));
        self.is_attached.store(false, Relaxed);
        drop(attached);
        self.retire();
    }

    #[inline(always)]
    pub fn stop_requested(&self) -> bool {
        self.gate.is_closed()
    }

    pub fn is_running(&self) -> bool {
        self.gate.running.load(Relaxed)
    }

    /// The first half of [`Thread::blocked`], for transitions that cannot be a closure.
    #[inline]
    pub fn enter_safe(&self) {
        if self.gate.enter_safe() {
            self.set.announce_arrival();
        }
    }

    /// The second half of [`Thread::blocked`].
    #[inline]
    pub fn enter_running(&self) {
        if !self.gate.try_running() {
            self.wait_for_requester();
        }
    }

    #[cold]
    fn wait_for_requester(&self) {
        self.gate.wait(|| self.set.announce_arrival(), || keeping_errno(|| self.set.attached.read()));
    }

    /// A safepoint.
    #[inline]
    pub fn poll(&self) {
        if self.stop_requested() {
            self.wait_for_requester();
        }
    }

    /// Runs `body`, which must not touch the heap, and lets the world stop meanwhile. A safepoint.
    #[inline]
    pub fn blocked<R>(&self, body: impl FnOnce() -> R) -> R {
        self.enter_safe();
        let result = body();
        self.enter_running();
        result
    }

    /// Runs `body` while every other thread is safe. A safepoint; not reentrant.
    pub fn stop_the_world<R>(&self, body: impl FnOnce(&World) -> R) -> R {
        let (set, own) = (self.set, self.platform());
        let threads = self.blocked(|| set.attached.write());
        let others = threads.iter().copied().filter(|&other| !std::ptr::eq(other, own));
        set.stop(others.clone(), None);
        let result = body(&World { threads: &threads });
        set.resume(others);
        result
    }

    /// Runs `body` while the platform thread that `choose` names is safe and the others run on. `None` if it names none
    /// that is attached. No thread joins or leaves meanwhile. A safepoint; not reentrant.
    pub fn handshake<R>(
        &self,
        choose: impl FnOnce() -> Option<&'static Thread>,
        body: impl FnOnce(&'static Thread) -> R,
    ) -> Option<R> {
        let (set, own) = (self.set, self.platform());
        let _threads = self.blocked(|| set.attached.write());
        let chosen = choose().filter(|chosen| chosen.is_attached.load(Relaxed))?;
        let other = Some(chosen).filter(|&chosen| !std::ptr::eq(chosen, own)).into_iter();
        set.stop(other.clone(), None);
        let result = body(chosen);
        set.resume(other);
        Some(result)
    }
}
