//! Which continuations are mounted on a thread.
//!
//! Only platform threads are attached. Each knows the innermost continuation that it is running, to which requests
//! to stop go.

use std::cell::Cell;

use parking_lot::Mutex;
use peaberry_platform::arch;

use crate::Thread;

#[derive(Default)]
pub(crate) struct Nesting {
    /// In a mounted continuation: the thread that mounted it, and the outermost of those.
    pub parent: Cell<Option<&'static Thread>>,
    pub platform: Cell<Option<&'static Thread>>,
    /// In a platform thread: the continuation that is running on it.
    pub innermost: Cell<Option<&'static Thread>>,
    /// Held to change `innermost`, and by other threads to read it.
    pub switching: Mutex<()>,
    /// Where the registers are while another thread has the processor.
    pub stack_pointer: Cell<usize>,
    /// In a continuation: whether it is running on the OS thread's own stack.
    has_left_region: Cell<bool>,
    pub has_finished: Cell<bool>,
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
}
