//! Handing an OS thread from one [`Thread`] to another.

use std::mem::{ManuallyDrop, offset_of};
use std::sync::atomic::Ordering::Relaxed;

use peaberry_platform::arch;

use super::region::Region;
use crate::Mutator;
use crate::frame::Frame;
use crate::protocol::gate::STOP;
use crate::thread::{Thread, Threads};

impl Mutator<'_> {
    /// Suspends this continuation, and returns when it is resumed, perhaps on another OS thread. A safepoint.
    pub fn suspend(&mut self) {
        let parent = self.parent().expect("only a continuation can be suspended");
        self.switch_to(parent);
    }
}

impl Thread {
    fn switch_to(&self, next: &'static Self) {
        let allocated = self.allocated_bytes();
        next.claimed_bytes.set(self.claimed_bytes.replace(allocated));
        next.tlab_top.set(self.tlab_top.take());
        next.tlab_end.set(self.tlab_end.take());
        next.tlab_size.set(self.tlab_size.get());
        next.hash_seed.set(self.hash_seed.get());
        next.counters.set(self.counters.get());
        next.pending_exception.set(self.pending_exception.take_raw());
        next.scoped_value_cache.set(self.scoped_value_cache.take_raw());
        next.current.set(self.current.raw());
        next.carrier.set(self.carrier.raw());
        let platform = &self.platform().nesting;
        let guard = platform.switching.lock();
        let must_stop = self.stop_requested() || next.is_suspended();
        next.gate.limit.store(if must_stop { STOP } else { next.native_limit() }, Relaxed);
        next.gate.running.store(true, Relaxed);
        platform.innermost.set(next.parent().and(Some(next)));
        drop(guard);
        // SAFETY: `next` is not running anywhere, and its stack is as it left it.
        unsafe { arch::switch(self.nesting.stack_pointer.as_ptr(), next.nesting.stack_pointer.get()) }
    }
}

/// Makes a thread in the region that will run `body` when it is first switched to.
pub(super) fn prepare(set: &'static Threads, region: Region, body: fn(&mut Mutator)) {
    extern "C" fn start(thread: &mut Mutator, body: *const ()) -> ! {
        // SAFETY: `prepare` passes such a function.
        let body = unsafe { std::mem::transmute::<*const (), fn(&mut Mutator)>(body) };
        body(thread);
        thread.nesting.has_finished.set(true);
        thread.suspend();
        unreachable!("a finished continuation is not resumed")
    }

    let (place, frames) = (region.thread_address() as *mut Thread, region.frames());
    let registers = arch::first_frame(start as *const () as usize, place as usize, body as usize);
    let stack_pointer = place as usize - size_of_val(&registers);
    // SAFETY: the region is unused, and these are its places for them. Any bytes will do for the thread's
    // arguments, and zeroes are a marker frame without a caller.
    unsafe {
        let blank = ManuallyDrop::new(Thread::blank(set));
        std::ptr::copy_nonoverlapping((&raw const blank).cast::<u8>(), place.cast(), offset_of!(Thread, args));
        (frames.start as *mut Frame).write_bytes(0, 1);
        std::ptr::copy_nonoverlapping(registers.as_ptr(), stack_pointer as *mut usize, registers.len());
    }
    let thread = region.thread();
    thread.nesting.stack_pointer.set(stack_pointer);
    thread.native_limit.store(region.native_limit(), Relaxed);
    thread.native_stack.set((region.start(), place as usize));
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
    thread.displaced.set(None);
    thread.nesting.has_finished.get()
}
