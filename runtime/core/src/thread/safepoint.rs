//! The set of threads, and stopping all of them or one.

use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, RwLock, RwLockWriteGuard};
use peaberry_layout::mark::{OWNER_SHIFT, THIN};
use peaberry_platform::process;
use peaberry_platform::process::keeping_errno;

use crate::class::Version;
use crate::thread::{AtomicBool, AtomicUsize};
use crate::{ClassRef, Mutator, Obj, Thread};

/// How long the end of the process waits for a thread that does not stop, such as one in a JNI critical region.
const PATIENCE_AT_END: Duration = Duration::from_secs(1);

/// The threads that share a heap.
#[derive(Default)]
pub struct Threads {
    /// Held for writing while any thread is stopped, and only ever awaited by safe threads.
    attached: RwLock<Vec<&'static Thread>>,
    /// Held for reading by threads that are not attached while they touch the heap, and for writing while all are stopped.
    outsiders: RwLock<()>,
    arrival: (Mutex<()>, Condvar),
    /// How long it last took until all had stopped.
    time_to_stop: Mutex<Duration>,
    has_ended: AtomicBool,
    /// A thread that had stopped others has seen that, and keeps them stopped.
    is_held_for_good: AtomicBool,
    pub(super) retired: Mutex<Vec<&'static Thread>>,
    pub(super) allocated_by_retired: AtomicUsize,
    /// How many have been issued, and those that are free again.
    lock_words: Mutex<(u32, Vec<u32>)>,
}

/// Proof that no other thread is running.
pub struct World<'a, 's> {
    mutator: &'a Mutator<'s>,
    /// The platform threads; see [`Thread::with_mounted`].
    pub threads: &'a [&'static Thread],
}

impl World<'_, '_> {
    /// From now on calls run the methods of `version`; frames that have begun go on in their old bodies. The caller
    /// retires compiled code. `token` is any new object.
    pub fn redefine(&self, class: ClassRef, version: Version, token: Obj) {
        class.redefine(version, token);
    }
}

impl<'s> std::ops::Deref for World<'_, 's> {
    type Target = Mutator<'s>;

    fn deref(&self) -> &Mutator<'s> {
        self.mutator
    }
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
        let may_come_free = |_: &_| !self.is_held_for_good.load(SeqCst) && Instant::now() < deadline;
        let attempts = std::iter::repeat(Duration::from_millis(1)).take_while(may_come_free);
        let Some(threads) = attempts.filter_map(|time| self.attached.try_write_for(time)).next() else { return };
        let others =
            threads.iter().copied().filter(|&other| own.is_none_or(|own| !std::ptr::eq(other, own.platform())));
        self.stop(others, Some(deadline));
        std::mem::forget(threads);
    }

    /// Lets a thread that is not attached touch the heap for a moment. The world does not stop meanwhile.
    pub(crate) fn between_pauses<R>(&self, body: impl FnOnce() -> R) -> R {
        let _no_pause = self.outsiders.read();
        body()
    }

    /// [`Mutator::stop_the_world_unless`], for a thread that is not attached.
    pub(crate) fn stop_all_unless<R>(
        &self,
        is_done: impl Fn() -> bool,
        body: impl FnOnce(&[&'static Thread]) -> R,
    ) -> Option<R> {
        let (_alone, threads) = (self.outsiders.write(), self.attached.write());
        (!is_done()).then(|| {
            self.stop(threads.iter().copied(), None);
            let result = body(&threads);
            self.resume(threads.iter().copied());
            result
        })
    }

    /// Copies the list of platform threads, unless some are stopped.
    pub fn try_list(&self, into: &mut Vec<&'static Thread>) {
        self.attached.try_read().into_iter().for_each(|attached| into.clone_from(&attached));
    }

    /// How long the threads that are stopped now took to reach their safepoints.
    pub fn time_to_stop(&self) -> Duration {
        *self.time_to_stop.lock()
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(SeqCst)
    }

    fn stop(&self, threads: impl Iterator<Item = &'static Thread> + Clone, deadline: Option<Instant>) {
        let began = Instant::now();
        threads.clone().for_each(|thread| thread.with_innermost(|thread| thread.gate.close()));
        threads.for_each(|thread| self.await_safe(thread, deadline));
        *self.time_to_stop.lock() = began.elapsed();
    }

    fn resume(&self, threads: impl Iterator<Item = &'static Thread>) {
        while self.has_ended() {
            self.is_held_for_good.store(true, SeqCst);
            std::thread::park();
        }
        let resumed = threads.map(Thread::innermost).filter(|thread| !thread.is_suspended());
        resumed.for_each(Thread::open_gate);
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
    #[expect(clippy::mut_from_ref, reason = "a second call panics")]
    pub fn attach(&'static self, native_limit: usize) -> &'static mut Mutator<'static> {
        self.native_limit.store(native_limit, Relaxed);
        self.gate.open(native_limit);
        self.os_id.store(process::thread_id(), Relaxed);
        let mut attached = self.set.attached.write();
        assert!(!self.is_attached.swap(true, Relaxed), "a thread has one token");
        attached.push(self);
        drop(attached);
        // SAFETY: this is its first token, and its outermost scope lasts until it detaches.
        unsafe { self.enter_running() }
    }

    /// Leaves its set for good.
    ///
    /// # Safety
    /// It must be the caller's own thread. Neither its token nor any of its handles may be used afterwards.
    pub unsafe fn detach(&'static self) {
        self.leave_running();
        let mut attached = self.set.attached.write();
        attached.retain(|&other| !std::ptr::eq(other, self));
        self.is_attached.store(false, Relaxed);
        drop(attached);
        // SAFETY: by the caller's promise.
        unsafe { self.retire() };
    }

    #[inline(always)]
    pub fn stop_requested(&self) -> bool {
        self.gate.is_closed()
    }

    pub fn is_running(&self) -> bool {
        self.gate.running.load(Relaxed)
    }

    /// Whether a platform thread, or the continuation on it, was running a moment ago. Any thread may ask.
    pub fn has_running_part(&self) -> bool {
        self.with_innermost(Self::is_running)
    }

    /// The first half of [`Mutator::blocked`], for transitions that cannot be a closure.
    ///
    /// # Safety
    /// It must be the caller's own thread, which must not touch the heap until it runs again.
    #[inline]
    pub unsafe fn enter_safe(&self) {
        self.leave_running();
    }

    #[inline]
    fn leave_running(&self) {
        if self.gate.enter_safe() {
            self.set.announce_arrival();
        }
    }

    /// The second half. A safepoint.
    ///
    /// # Safety
    /// As for [`Mutator::of`].
    #[inline]
    pub unsafe fn enter_running<'t, 's>(&self) -> &'t mut Mutator<'s> {
        if !self.gate.try_running() {
            self.wait_for_requester();
        }
        // SAFETY: by the caller's promise.
        unsafe { Mutator::of(self) }
    }

    /// For whoever keeps other requesters out.
    fn open_gate(&self) {
        if !self.has_asynchronous() {
            self.gate.open(self.native_limit());
        }
    }

    #[cold]
    fn wait_for_requester(&self) {
        let wait = || loop {
            self.await_resumption();
            let no_request = self.set.attached.read();
            if !self.is_suspended() {
                // It may have closed its own gate, or been handed a closed one.
                self.open_gate();
            } else if self.is_suspendable() {
                continue;
            }
            break no_request;
        };
        self.gate.wait(|| self.set.announce_arrival(), || keeping_errno(wait));
    }
}

impl<'s> Mutator<'s> {
    /// A safepoint.
    #[inline]
    pub fn poll(&mut self) {
        if self.stop_requested() {
            self.wait_for_requester();
        }
    }

    /// Runs `body` and lets the world stop meanwhile. A safepoint. What can be sent holds no reference or handle.
    #[inline]
    pub fn blocked<R>(&mut self, body: impl FnOnce() -> R + Send) -> R {
        // SAFETY: `body` has no way to the heap.
        unsafe { self.blocked_unchecked(body) }
    }

    /// # Safety
    /// `body` must not touch the heap, unless it makes the thread run again for that.
    #[inline]
    pub unsafe fn blocked_unchecked<R>(&mut self, body: impl FnOnce() -> R) -> R {
        self.leave_running();
        let result = body();
        // SAFETY: this thread's token is borrowed, so no raw reference is left.
        unsafe { self.enter_running() };
        result
    }

    /// Takes what every requester holds. A thread that has been suspended meanwhile stops at its next safepoint.
    fn become_requester(&mut self) -> RwLockWriteGuard<'static, Vec<&'static Thread>> {
        self.leave_running();
        let threads = self.set.attached.write();
        self.gate.running.store(true, SeqCst);
        threads
    }

    /// Runs `body` while every other thread is safe. A safepoint; not reentrant.
    pub fn stop_the_world<R>(&mut self, body: impl FnOnce(&World<'_, 's>) -> R) -> R {
        self.stop_the_world_unless(|| false, body).expect("it is never done")
    }

    /// The same, unless a requester that came first has done the job.
    pub fn stop_the_world_unless<R>(
        &mut self,
        is_done: impl Fn() -> bool,
        body: impl FnOnce(&World<'_, 's>) -> R,
    ) -> Option<R> {
        let (set, own) = (self.set, self.platform());
        // The program's other threads run on while this waits for the collector's.
        self.leave_running();
        let (_alone, threads) = (set.outsiders.write(), self.become_requester());
        let others = threads.iter().copied().filter(|&other| !std::ptr::eq(other, own));
        (!is_done()).then(|| {
            set.stop(others.clone(), None);
            let result = body(&World { mutator: self, threads: &threads });
            set.resume(others);
            result
        })
    }

    /// Runs `body` while the platform thread that `choose` names is safe and the others run on. `None` if it names none
    /// that is attached. No thread joins or leaves meanwhile. A safepoint; not reentrant.
    pub fn handshake<R>(
        &mut self,
        choose: impl FnOnce(&Self) -> Option<&'static Thread>,
        body: impl FnOnce(&Self, &'static Thread) -> R,
    ) -> Option<R> {
        let (set, own) = (self.set, self.platform());
        let _threads = self.become_requester();
        let chosen = choose(self).filter(|chosen| chosen.is_attached.load(Relaxed))?;
        let other = Some(chosen).filter(|&chosen| !std::ptr::eq(chosen, own)).into_iter();
        set.stop(other.clone(), None);
        let result = body(self, chosen);
        set.resume(other);
        Some(result)
    }
}
