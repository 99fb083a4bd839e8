//! Stopping the world.
//!
//! A thread is *running* while it may touch the heap, and *safe* while it is blocked or in native code. The
//! requester sets every thread's stack limit to [`STOP`] and waits until none is running. A thread that starts to
//! run publishes that first and reads the limit second; the requester does the opposite, so one sees the other.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, RwLock};
use peaberry_platform::process;
use peaberry_platform::process::keeping_errno;

use crate::thread::Thread;

/// A stack limit that every stack check fails.
pub const STOP: usize = usize::MAX;

/// The attached threads. Held for writing while the world is stopped, and only ever awaited by safe threads.
static THREADS: RwLock<Vec<&'static Thread>> = RwLock::new(Vec::new());
static ARRIVAL: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());

static HAS_ENDED: AtomicBool = AtomicBool::new(false);

/// How long the end of the process waits for a thread that does not stop, such as one in a JNI critical region.
const PATIENCE_AT_END: Duration = Duration::from_secs(1);

/// Proof that no other thread is running.
pub struct World<'a> {
    /// The platform threads; see [`Thread::with_mounted`].
    pub threads: &'a [&'static Thread],
}

impl Thread {
    /// Joins the world as the calling OS thread, and starts running.
    pub fn attach(&'static self, native_limit: usize) {
        self.native_limit.store(native_limit, Ordering::Relaxed);
        self.stack_limit.store(native_limit, Ordering::Relaxed);
        self.os_id.store(process::thread_id(), Ordering::Relaxed);
        THREADS.write().push(self);
        self.enter_running();
    }

    /// Leaves the world for good.
    pub fn detach(&'static self) {
        self.enter_safe();
        THREADS.write().retain(|&other| !std::ptr::eq(other, self));
        self.retire();
    }

    #[inline(always)]
    pub fn stop_requested(&self) -> bool {
        self.stack_limit.load(Ordering::Relaxed) == STOP
    }

    /// A safepoint.
    #[inline(always)]
    pub fn poll(&self) {
        if self.stop_requested() {
            self.wait_for_world();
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

    /// The first half of [`Thread::blocked`], for transitions that cannot be a closure.
    #[inline]
    pub fn enter_safe(&self) {
        self.running.store(false, Ordering::Release);
        if self.stop_requested() {
            announce_arrival();
        }
    }

    /// The second half of [`Thread::blocked`].
    #[inline]
    pub fn enter_running(&self) {
        if !self.try_running() {
            self.wait_for_world();
        }
    }

    #[inline]
    fn try_running(&self) -> bool {
        self.running.store(true, Ordering::SeqCst);
        self.stack_limit.load(Ordering::SeqCst) != STOP
    }

    pub fn is_running(&self) -> bool {
        self.running.load(Ordering::Relaxed)
    }

    #[cold]
    #[inline(never)]
    fn wait_for_world(&self) {
        self.enter_safe();
        // No stop can begin while the list is held for reading.
        let _resumed = keeping_errno(|| THREADS.read());
        self.running.store(true, Ordering::SeqCst);
    }
}

#[cold]
fn announce_arrival() {
    keeping_errno(|| {
        drop(ARRIVAL.0.lock());
        ARRIVAL.1.notify_one();
    });
}

/// Runs `body` while every other thread is safe. A safepoint for `thread`; not reentrant.
pub fn stop_the_world<R>(thread: &Thread, body: impl FnOnce(&World) -> R) -> R {
    let threads = thread.blocked(|| THREADS.write());
    let others = || threads.iter().filter(|&&other| !std::ptr::eq(other, thread.platform()));
    others().for_each(|other| other.with_innermost(|other| other.stack_limit.store(STOP, Ordering::SeqCst)));
    others().for_each(|other| await_safe(other, None));
    let result = body(&World { threads: &threads });
    while has_ended() {
        std::thread::park();
    }
    others()
        .map(|other| other.innermost())
        .for_each(|other| other.stack_limit.store(other.native_limit(), Ordering::SeqCst));
    result
}

/// Stops every thread for good: none runs Java code again, or returns to it from C. The caller must not be running.
pub fn end_the_world(own: Option<&Thread>) {
    let deadline = Instant::now() + PATIENCE_AT_END;
    if HAS_ENDED.swap(true, Ordering::SeqCst) {
        return;
    }
    // A thread that holds the list for longer has stopped the world, and will see that it must not resume it.
    let Some(threads) = THREADS.try_write_until(deadline) else { return };
    let others = || threads.iter().filter(|&&other| own.is_none_or(|own| !std::ptr::eq(other, own.platform())));
    others().for_each(|other| other.with_innermost(|other| other.stack_limit.store(STOP, Ordering::SeqCst)));
    others().for_each(|other| await_safe(other, Some(deadline)));
    std::mem::forget(threads);
}

pub fn has_ended() -> bool {
    HAS_ENDED.load(Ordering::SeqCst)
}

fn await_safe(thread: &Thread, deadline: Option<Instant>) {
    let running = || thread.with_innermost(|thread| thread.running.load(Ordering::SeqCst));
    for _ in 0..200 {
        if !running() {
            return;
        }
        std::hint::spin_loop();
    }
    let mut guard = ARRIVAL.0.lock();
    while running() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
        // `enter_safe` has no fence, so it can miss the request and not announce itself.
        ARRIVAL.1.wait_for(&mut guard, Duration::from_micros(200));
    }
}

/// Lends the list of attached threads to `body`, which must not reach a safepoint. A safepoint itself.
pub fn with_threads<R>(thread: &Thread, body: impl FnOnce(&[&'static Thread]) -> R) -> R {
    body(&thread.blocked(|| THREADS.read()))
}
