//! Handing an OS thread from one [`Thread`] to another.
//!
//! Only platform threads are attached. Each knows the innermost continuation that it is running, to which requests
//! to stop go.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use peaberry_platform::arch;

use super::region::Region;
use crate::frame::Frame;
use crate::safepoint::STOP;
use crate::thread::Thread;

#[derive(Default)]
pub(crate) struct Nesting {
    /// In a mounted continuation: the thread that mounted it, and the outermost of those.
    parent: Cell<Option<&'static Thread>>,
    platform: Cell<Option<&'static Thread>>,
    /// In a platform thread: the continuation that is running on it.
    innermost: Cell<Option<&'static Thread>>,
    /// Held to change `innermost`, and by other threads to read it.
    switching: Mutex<()>,
    /// Where the registers are while another thread has the processor.
    pub(super) stack_pointer: Cell<usize>,
    /// In a continuation: whether it is running on the OS thread's own stack.
    has_left_region: Cell<bool>,
    has_finished: Cell<bool>,
}

impl Thread {
    /// The thread that stands for the OS thread on which this one runs.
    #[inline]
    pub fn platform(&self) -> &'static Self {
        self.nesting.platform.get().unwrap_or(self.as_static())
    }

    /// The thread whose frames a platform thread is running. For that OS thread, or while the world is stopped.
    #[inline]
    pub fn innermost(&self) -> &'static Self {
        self.nesting.innermost.get().unwrap_or(self.as_static())
    }

    /// The thread on which this continuation is mounted.
    pub fn parent(&self) -> Option<&'static Self> {
        self.nesting.parent.get()
    }

    /// The continuations that are mounted on a platform thread, innermost first, then that thread.
    pub fn with_mounted(&self) -> impl Iterator<Item = &'static Self> + use<> {
        std::iter::successors(Some(self.innermost()), |thread| thread.parent())
    }

    /// [`Thread::innermost`] for another OS thread, which cannot switch meanwhile.
    pub(crate) fn with_innermost<R>(&self, body: impl FnOnce(&Self) -> R) -> R {
        let _guard = self.nesting.switching.lock();
        body(self.innermost())
    }

    /// Runs `body`, which calls C code, on the OS thread's own stack. Only that has a guard page, and some libraries ask
    /// for its bounds. The continuation cannot be suspended meanwhile. Only while running.
    #[inline(always)]
    pub(crate) fn on_os_stack(&self, mut body: impl FnMut()) {
        if self.is_on_os_stack() { body() } else { self.leave_region(&mut body) }
    }

    #[inline(always)]
    fn is_on_os_stack(&self) -> bool {
        self.parent().is_none() || self.nesting.has_left_region.get()
    }

    #[inline(never)]
    fn leave_region(&self, mut body: &mut dyn FnMut()) {
        unsafe extern "C" fn run(body: *mut ()) {
            // SAFETY: this is what `leave_region` passes.
            unsafe { (*body.cast::<&mut dyn FnMut()>())() }
        }
        let mut outer = std::iter::successors(self.parent(), |thread| thread.parent());
        let last_user = outer.find(|thread| thread.is_on_os_stack()).expect("the outermost is a platform thread");
        let own_limit = self.native_limit();
        self.set_native_limit(last_user.native_limit());
        self.nesting.has_left_region.set(true);
        // SAFETY: that thread stopped there when it mounted a continuation, and stays stopped until this one leaves.
        unsafe { arch::call_on((&raw mut body).cast(), run, last_user.nesting.stack_pointer.get() & !15) };
        self.nesting.has_left_region.set(false);
        self.set_native_limit(own_limit);
    }

    /// Suspends this continuation, and returns when it is resumed, perhaps on another OS thread. A safepoint.
    pub fn suspend(&self) {
        let parent = self.parent().expect("only a continuation can be suspended");
        self.switch_to(parent);
    }

    fn switch_to(&self, next: &'static Self) {
        let allocated = self.allocated_bytes();
        next.claimed_bytes.set(self.claimed_bytes.replace(allocated));
        next.tlab_top.set(self.tlab_top.take());
        next.tlab_end.set(self.tlab_end.take());
        next.tlab_size.set(self.tlab_size.get());
        next.hash_seed.set(self.hash_seed.get());
        next.pending_exception.set(self.pending_exception.take());
        next.scoped_value_cache.set(self.scoped_value_cache.take());
        next.current.set(self.current.get());
        next.carrier.set(self.carrier.get());
        let platform = &self.platform().nesting;
        let guard = platform.switching.lock();
        next.stack_limit.store(if self.stop_requested() { STOP } else { next.native_limit() }, Relaxed);
        next.running.store(true, Relaxed);
        platform.innermost.set(next.parent().and(Some(next)));
        drop(guard);
        // SAFETY: `next` is not running anywhere, and its stack is as it left it.
        unsafe { arch::switch(self.nesting.stack_pointer.as_ptr(), next.nesting.stack_pointer.get()) }
    }
}

/// Makes a thread in the region that will run `body` when it is first switched to.
pub(super) fn prepare(region: Region, body: fn(&Thread)) {
    extern "C" fn start(thread: &Thread, body: *const ()) -> ! {
        // SAFETY: `prepare` passes such a function.
        let body = unsafe { std::mem::transmute::<*const (), fn(&Thread)>(body) };
        body(thread);
        thread.nesting.has_finished.set(true);
        thread.suspend();
        unreachable!("a finished continuation is not resumed")
    }

    let (place, frames) = (region.thread_address() as *mut Thread, region.frames());
    let registers = arch::first_frame(start as *const () as usize, place as usize, body as usize);
    let stack_pointer = place as usize - size_of_val(&registers);
    // SAFETY: the region is unused, and these are its places for them. Zeroes are a marker frame without a caller.
    unsafe {
        place.write(Thread::blank());
        (frames.start as *mut Frame).write_bytes(0, 1);
        std::ptr::copy_nonoverlapping(registers.as_ptr(), stack_pointer as *mut usize, registers.len());
    }
    let thread = region.thread();
    thread.nesting.stack_pointer.set(stack_pointer);
    thread.native_limit.store(region.native_limit(), Relaxed);
    thread.top_frame.set(frames.start as *mut Frame);
    thread.frame_limit.set(frames.end);
}

/// Runs `thread` until it is suspended, and returns whether that is for good.
pub(super) fn run(parent: &Thread, thread: &'static Thread) -> bool {
    thread.nesting.parent.set(Some(parent.as_static()));
    thread.nesting.platform.set(Some(parent.platform()));
    parent.switch_to(thread);
    thread.nesting.parent.set(None);
    thread.current.set(None);
    thread.carrier.set(None);
    thread.nesting.has_finished.get()
}
