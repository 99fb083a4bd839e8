//! The state of one thread, shared by the interpreter, compiled code and the collector.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::c_void;
use std::io;
use std::mem::offset_of;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize, Ordering};

use memmap2::{MmapMut, MmapOptions};
use peaberry_classfile::Mutf8Buf;
use peaberry_platform::float;
use peaberry_platform::parker::Parker;

use crate::Mutator;
use crate::counters::Copies;
use crate::frame::{Frame, Stack};
use crate::handle::{Handle, HandleStack, Slot};
use crate::loader::Loader;
use crate::object::Obj;
use crate::protocol::gate::{Gate, STOP};
use crate::root::Global;
use crate::thread::listed::ListedLocks;
use crate::thread::nesting::Nesting;
use crate::thread::stall::StallMeter;

mod asynchronous;
pub(crate) mod listed;
mod mutator;
mod nesting;
pub mod safepoint;
pub mod stall;
mod suspension;

pub use self::safepoint::{Threads, World};
pub use self::suspension::Unsuspendable;

/// The thread has a pending exception.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Thrown;

pub type Throws<T> = Result<T, Thrown>;

impl Thrown {
    /// Catches the pending exception.
    pub fn catch<'s>(self, thread: &Mutator<'s>) -> Handle<'s> {
        thread.handle(thread.pending_exception.take(thread).expect("an exception is pending"))
    }
}

/// A method has at most 255 argument slots; a linked call site adds its appendix.
pub const MAX_ARGUMENTS: usize = 256;

/// One OS thread that the VM knows. Its memory is reused but never freed, so a stale `&'static Thread` can at worst
/// wake another thread early. A [continuation](crate::continuation) has one too, which lasts only as long as it does:
/// what belongs to the OS thread, such as the parkers, is in [`Thread::platform`].
#[repr(C)]
pub struct Thread {
    pub(crate) gate: Gate,
    /// The thread-local allocation buffer, already zeroed.
    pub tlab_top: Cell<usize>,
    pub tlab_end: Cell<usize>,
    /// The frame pointer of the stub through which compiled code has called the VM. Zero while the innermost run of
    /// compiled frames has not, so that a sample never follows a stale one.
    pub exit_fp: Cell<usize>,
    pub pending_exception: Slot,
    /// `Thread.currentThread()`.
    pub current: Slot,
    /// The platform `Thread`; differs from `current` while a virtual thread is mounted.
    pub carrier: Slot,
    /// The virtual thread that lets its carrier be current for a moment, as in JDK 21. Kept only for agents.
    pub displaced: Slot,
    pub scoped_value_cache: Slot,
    /// The mark word of an object that the current Java thread has locked once.
    pub lock_word: Cell<u32>,
    pub hash_seed: Cell<u32>,
    /// The result of a helper whose calling convention returns nothing. Not a root.
    pub result: Cell<u64>,
    /// The innermost interpreter frame or marker; never null while attached.
    pub top_frame: Cell<*mut Frame>,
    /// The end of the interpreter's stack.
    pub frame_limit: Cell<usize>,
    /// What the gate's limit is while no stop is requested.
    pub(crate) native_limit: AtomicUsize,
    /// The lowest address of the native stack, and its end.
    pub native_stack: Cell<(usize, usize)>,
    /// The OS thread's, if calls are being counted.
    pub counters: Cell<Option<Copies>>,
    /// The real `native_limit` while a fault is deferred.
    limit_before_fault: Cell<Option<usize>>,
    /// Whether both limits have been moved to let a critical section finish.
    pub is_in_reserve: Cell<bool>,
    /// Bits that the engine defines: what a debugger wants of the thread.
    pub attention: AtomicU8,
    suspension: suspension::Suspension,
    asynchronous: asynchronous::Asynchronous,
    pub(crate) set: &'static Threads,
    /// Changes only while the set's list is locked.
    is_attached: AtomicBool,
    /// JNI's function table; the address of this field is the thread's `JNIEnv*`.
    pub jni_functions: Cell<*const c_void>,
    /// The depth of `handles` at which the innermost frame of JNI local references starts.
    pub local_frame: Cell<usize>,
    /// How many JNI critical regions are open. A thread inside one stays running.
    pub critical_regions: Cell<u32>,
    /// How many calls from the VM into Java or from C into the VM are under way, and how many sections that forbid suspension.
    pub calls_from_vm: Cell<u32>,
    pub critical_sections: Cell<u32>,
    /// The floating-point mode that C code has chosen for this OS thread.
    pub(crate) c_float_mode: Cell<float::Mode>,
    pub(crate) listed_locks: ListedLocks,
    /// Whether its lock word may stay in an object's header when it ends, so that no other thread may have that word.
    pub(crate) may_end_locking: Cell<bool>,
    pub(crate) nesting: Nesting,
    pub handles: HandleStack,
    unfinished: OnceCell<Box<Unfinished>>,
    pub(crate) tlab_size: Cell<usize>,
    /// What the thread has taken from the heap, its whole buffer included.
    pub(crate) claimed_bytes: Cell<usize>,
    /// For `LockSupport.park`.
    pub parker: Parker,
    /// For `Thread.sleep` and `Object.wait`, which must not take `parker`'s permit.
    pub sleeper: Parker,
    /// The object whose monitor the thread is entering or waiting on.
    pub awaited: Slot,
    /// Entering contended monitors.
    pub blockings: StallMeter,
    /// Waiting, parking and sleeping.
    pub waits: StallMeter,
    /// The kernel's id of the thread.
    pub os_id: AtomicU32,
    frames: Cell<Option<MmapMut>>,
    /// Arguments on their way between tiers. Not roots: no safepoint falls between writing and reading them.
    pub args: [Cell<u64>; MAX_ARGUMENTS],
}

/// What a thread has begun and not ended. Thread-locals would not do: a virtual thread changes carriers, and C code
/// often detaches a thread after they have been destroyed.
#[derive(Default)]
pub struct Unfinished {
    /// The classes whose supertypes it is loading.
    pub classes: RefCell<Vec<(&'static Loader, Mutf8Buf)>>,
    /// For each `PushLocalFrame` in force, where the frame around it starts and where it starts itself. A native
    /// method need not pop its frames, so entries that start beyond the current frame are stale.
    pub local_frames: RefCell<Vec<(usize, usize)>>,
    /// The object of each `MonitorEnter` that has had no `MonitorExit`.
    pub monitors: RefCell<Vec<Global>>,
    /// The monitors entered by frames whose code may not leave them, each with the address of its frame.
    pub frame_monitors: RefCell<Vec<(usize, Global)>>,
    /// Whether the security manager is deciding on access to a package.
    pub is_checking_access: Cell<bool>,
    /// For `-Xcheck:jni`: the function whose exception C code has yet to look for.
    pub unchecked_call: Cell<Option<&'static str>>,
    /// What the engine is doing for a debugger. It is dropped before the thread detaches.
    pub debugging: RefCell<Option<Box<dyn Any>>>,
}

// SAFETY: the cells are used by the thread itself, or by another thread while the world is stopped.
unsafe impl Sync for Thread {}

impl Thread {
    /// Makes a thread with `frame_bytes` of interpreter stack. It takes part in safepoints once attached.
    pub fn new(set: &'static Threads, frame_bytes: usize) -> io::Result<&'static Self> {
        static SEED: AtomicU32 = AtomicU32::new(0x2545_F491);
        let mut frames = MmapOptions::new().len(frame_bytes).no_reserve_swap().map_anon()?;
        let thread = set.retired.lock().pop().unwrap_or_else(|| Box::leak(Box::new(Self::blank(set))));
        thread.lock_word.set(set.allocate_lock_word()?);
        thread.hash_seed.set(SEED.fetch_add(0x9E37_79B9, Ordering::Relaxed) | 1);
        // Zeroed memory is a marker frame without a caller.
        thread.top_frame.set(frames.as_mut_ptr().cast());
        thread.frame_limit.set(frames.as_ptr() as usize + frame_bytes);
        thread.frames.set(Some(frames));
        Ok(thread)
    }

    pub(crate) fn blank(set: &'static Threads) -> Self {
        Self {
            gate: Gate::default(),
            tlab_top: Cell::new(0),
            tlab_end: Cell::new(0),
            exit_fp: Cell::new(0),
            pending_exception: Slot::null(),
            current: Slot::null(),
            carrier: Slot::null(),
            displaced: Slot::null(),
            scoped_value_cache: Slot::null(),
            lock_word: Cell::new(0),
            hash_seed: Cell::new(0),
            result: Cell::new(0),
            top_frame: Cell::new(std::ptr::null_mut()),
            frame_limit: Cell::new(0),
            native_limit: AtomicUsize::new(0),
            native_stack: Cell::new((0, 0)),
            counters: Cell::new(None),
            limit_before_fault: Cell::new(None),
            is_in_reserve: Cell::new(false),
            attention: AtomicU8::new(0),
            suspension: Default::default(),
            asynchronous: Default::default(),
            set,
            is_attached: AtomicBool::new(false),
            jni_functions: Cell::new(std::ptr::null()),
            local_frame: Cell::new(0),
            critical_regions: Cell::new(0),
            calls_from_vm: Cell::new(0),
            critical_sections: Cell::new(0),
            c_float_mode: Cell::new(float::Mode::JAVA),
            listed_locks: ListedLocks::default(),
            may_end_locking: Cell::new(false),
            nesting: Nesting::default(),
            handles: HandleStack::default(),
            unfinished: OnceCell::new(),
            tlab_size: Cell::new(0),
            claimed_bytes: Cell::new(0),
            parker: Parker::default(),
            sleeper: Parker::default(),
            awaited: Slot::null(),
            blockings: StallMeter::default(),
            waits: StallMeter::default(),
            os_id: AtomicU32::new(0),
            frames: Cell::new(None),
            args: [const { Cell::new(0) }; MAX_ARGUMENTS],
        }
    }

    /// Frees the stack of a thread that is not attached, and offers its memory for reuse.
    ///
    /// # Safety
    /// It must not be attached afterwards, and nothing that it has made may be used.
    pub unsafe fn retire(&'static self) {
        self.own_slots().into_iter().for_each(|slot| slot.set(None));
        // SAFETY: by the caller's promise.
        unsafe { self.handles.truncate(0) };
        self.local_frame.set(0);
        self.attention.store(0, Ordering::Relaxed);
        self.set_suspended(false);
        self.asynchronous.is_refused.set(false);
        self.unfinished.get().into_iter().for_each(|unfinished| unfinished.local_frames.borrow_mut().clear());
        self.drop_tlab();
        self.tlab_size.set(0);
        self.set.allocated_by_retired.fetch_add(self.claimed_bytes.take(), Ordering::Relaxed);
        self.blockings.reset();
        self.waits.reset();
        self.frames.set(None);
        self.parker.try_park();
        self.c_float_mode.set(float::Mode::JAVA);
        self.critical_regions.set(0);
        self.listed_locks.clear();
        if !self.may_end_locking.take() {
            self.set.release_lock_word(self.lock_word.get());
        }
        self.set.retired.lock().push(self);
    }

    /// The thread that is running on the OS thread that owns a `JNIEnv*`.
    ///
    /// # Safety
    /// `env` must come from [`Thread::jni_env`].
    #[inline]
    pub unsafe fn from_jni_env<T>(env: *mut T) -> &'static Self {
        // SAFETY: by the caller's promise.
        unsafe { &*env.byte_sub(offset_of!(Self, jni_functions)).cast::<Self>() }.innermost()
    }

    #[inline]
    pub fn jni_env<T>(&self) -> *mut T {
        self.platform().jni_functions.as_ptr().cast()
    }

    pub fn unfinished(&self) -> &Unfinished {
        self.unfinished.get_or_init(Box::default)
    }

    pub(crate) fn has_recorded_monitors(&self) -> bool {
        let is_empty = |all: &Unfinished| all.monitors.borrow().is_empty() && all.frame_monitors.borrow().is_empty();
        self.unfinished.get().is_some_and(|unfinished| !is_empty(unfinished))
    }

    /// The objects whose monitors are listed in [`Unfinished`].
    pub fn recorded_monitors<'a>(&self, asking: &'a Mutator) -> Vec<Obj<'a>> {
        let Some(unfinished) = self.unfinished.get() else { return Vec::new() };
        let (by_c, by_frames) = (unfinished.monitors.borrow(), unfinished.frame_monitors.borrow());
        by_c.iter().chain(by_frames.iter().map(|entry| &entry.1)).filter_map(|root| root.get(asking)).collect()
    }

    /// This thread, with the lifetime that all threads have.
    #[inline]
    pub fn as_static(&self) -> &'static Self {
        // SAFETY: `new` leaks threads, and that of a continuation outlives its frames.
        unsafe { &*std::ptr::from_ref(self) }
    }

    /// Whether the native stack has reached the reserve that is kept for the VM and for native libraries.
    #[inline(always)]
    pub fn native_stack_exhausted(&self) -> bool {
        let here = 0u8;
        (std::ptr::from_ref(&here) as usize) < self.native_limit()
    }

    #[inline(always)]
    pub fn native_limit(&self) -> usize {
        self.native_limit.load(Ordering::Relaxed)
    }

    /// Moves the native stack limit, keeping a pending request to stop. Only while running.
    pub fn set_native_limit(&self, limit: usize) {
        let old = self.native_limit.swap(limit, Ordering::Relaxed);
        let swapped = self.gate.limit.compare_exchange(old, limit, Ordering::Relaxed, Ordering::Relaxed);
        debug_assert!(swapped.is_ok() || swapped == Err(STOP));
    }

    /// Makes the next stack check fail, for a fault that cannot be thrown where it happened. Only while running.
    pub fn defer_fault(&self) {
        if self.limit_before_fault.get().is_none() {
            self.limit_before_fault.set(Some(self.native_limit()));
            self.set_native_limit(isize::MAX as usize);
        }
    }

    /// Whether a fault was deferred. The stack checks pass again afterwards.
    #[inline]
    pub fn take_fault(&self) -> bool {
        let Some(limit) = self.limit_before_fault.get() else { return false };
        self.limit_before_fault.set(None);
        self.set_native_limit(limit);
        true
    }

    /// C code has returned that was not the JDK's own. It may have changed the floating-point mode.
    #[inline]
    pub fn note_float_mode_of_c(&self) {
        self.platform().c_float_mode.set(float::Mode::JAVA.enter());
    }

    /// The size of all objects that the thread has made. For the thread itself, or while the world is stopped.
    pub fn allocated_bytes(&self) -> usize {
        self.claimed_bytes.get() - (self.tlab_end.get() - self.tlab_top.get())
    }

    pub(crate) fn drop_tlab(&self) {
        self.claimed_bytes.set(self.allocated_bytes());
        self.tlab_top.set(0);
        self.tlab_end.set(0);
    }

    fn own_slots(&self) -> [&Slot; 7] {
        [
            &self.pending_exception,
            &self.current,
            &self.carrier,
            &self.displaced,
            &self.scoped_value_cache,
            &self.awaited,
            &self.asynchronous.exception,
        ]
    }

    /// Visits each reference that the thread holds, once.
    pub(crate) fn for_each_root(&self, visit: &mut dyn FnMut(&Slot)) {
        self.own_slots().into_iter().for_each(&mut *visit);
        self.handles.for_each(&mut *visit);
        self.listed_locks.for_each_root(visit);
        Stack::of(self).for_each_root(visit);
    }
}

impl<'a> Stack<'a> {
    pub fn of(thread: &'a Thread) -> Self {
        // SAFETY: a thread's top frame and `exit_fp` describe its stack whenever it is in the VM.
        unsafe { Self::from_parts(thread.top_frame.get(), thread.exit_fp.get()) }
    }
}
