//! The one list of things that happen in a VM, and of those who listen. A layer tells the layers above it this way.
//!
//! To add an event, give [`Listener`] a method that does nothing, and [`announce`] it where it happens.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use peaberry_classfile::{ClassFile, Mutf8};

use crate::call_site::{CacheState, CallSite, Origin};
use crate::class::PoolRef;
use crate::code::CodeRef;
use crate::collection::{Collection, ConcurrentPhase};
use crate::{BodyRef, ClassRef, Handle, JavaFrame, Loader, MethodRef, Mutator, Obj, Thread, Throws};

/// A class file on its way to being parsed.
pub struct Loading<'a> {
    pub loader: &'static Loader,
    /// In internal form, if the loader has said which class it expects.
    pub name: Option<&'a Mutf8>,
    pub protection_domain: Option<Handle<'a>>,
    pub bytes: &'a [u8],
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Definition,
    Redefinition(ClassRef),
    Retransformation(ClassRef),
}

/// What agents have made of a class file.
#[derive(Default)]
pub struct Transformed {
    /// By those that cannot retransform it, and then by those that can.
    pub once: Option<Vec<u8>>,
    pub repeatably: Option<Vec<u8>>,
}

/// A step in the life of a virtual thread, on its own stack.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mounting {
    Started,
    Mounted,

    Ending,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CompilerStep {
    Compiled,
    Refused,
    /// A running loop has moved into the code.
    Entered,
    Deoptimised,
    Discarded,
}

pub struct CompilerEvent<'a> {
    pub step: CompilerStep,
    /// Numbers the compilations.
    pub compilation: u32,
    /// The one compiled, then those inlined into it.
    pub bodies: &'a [BodyRef],
    pub osr_bci: Option<u16>,
    /// `None` if it was refused.
    pub code: Option<CodeRef>,
    /// What compiling has taken.
    pub time: Duration,
    /// Where a frame has deoptimised, and why.
    pub trap: Option<(JavaFrame, &'a dyn fmt::Debug)>,
    pub detail: fmt::Arguments<'a>,
}

/// Why a thread has not gone on. Times are as the program has given them.
#[derive(Clone, Copy)]
pub enum Stall<'a> {
    /// With the lock word of the thread that had it at first.
    Monitor {
        object: Obj<'a>,
        owner: u32,
    },
    Wait {
        object: Obj<'a>,
        milliseconds: i64,
        has_timed_out: bool,
    },
    Park {
        is_absolute: bool,
        time: i64,
    },
    Sleep(Duration),
    /// A virtual thread has kept its carrier while it parked.
    Pinned {
        operation: &'a str,
        reason: &'a str,
    },
}

/// Listeners hear of an event in the order in which they joined, on the thread where it happens.
#[expect(unused_variables, reason = "the names are the documentation")]
pub trait Listener: Sync {
    /// May put other bytes in its place. Hidden classes are not announced.
    fn class_loading(&self, thread: &mut Mutator, file: &Loading, transformed: &mut Transformed) {}

    /// May give other bytes for a class whose superclass is known. They count as its own, for agents too.
    fn class_extending(&self, file: &ClassFile, bytes: &[u8], superclass: ClassRef) -> Option<Vec<u8>> {
        None
    }

    /// Its loader knows it now. Its definition began at that time.
    fn class_defined(&self, thread: &mut Mutator, class: ClassRef, since: Instant) {}

    /// It has been linked, and none of its code has run.
    fn class_prepared(&self, thread: &mut Mutator, class: ClassRef) {}

    /// Comes while the world is stopped.
    fn class_redefined(&self, thread: &Mutator, class: ClassRef) {}

    /// May put another C function in the place of the one that a native method is about to get.
    fn native_binding(&self, thread: &mut Mutator, method: MethodRef, function: &mut usize) {}

    /// The class has joined the hierarchy, and no loader knows it yet.
    fn class_derived(&self, thread: &mut Mutator, class: ClassRef) {}

    /// Its supertypes are initialised, and its `<clinit>` is next if it has one.
    fn class_initialising(&self, thread: &mut Mutator, class: ClassRef) -> Throws<()> {
        Ok(())
    }

    /// Its `<clinit>` has returned, and other threads are still waiting for it.
    fn initialiser_run(&self, thread: &mut Mutator, class: ClassRef) -> Throws<()> {
        Ok(())
    }

    /// Comes in the pause that ends a marking, before anything is freed. Like [`Self::code_freeing`] and [`Self::collected`], it
    /// must not ask the heap for its figures.
    fn classes_unloading(&self, classes: &[ClassRef]) {}

    fn entry_resolved(&self, thread: &Mutator, pool: PoolRef, index: u16) {}

    /// An `invokedynamic` instruction with that entry now calls `adapter`.
    fn call_site_linked(&self, thread: &Mutator, pool: PoolRef, index: u16, adapter: MethodRef) {}

    /// A cache has reached `state` because of `receiver`.
    fn cache_advanced(&self, site: &CallSite, state: CacheState, receiver: ClassRef, origin: Origin) {}

    fn compiler_stepped(&self, event: &CompilerEvent) {}

    /// Comes at the end of every marking, before any class goes.
    fn code_freeing(&self, code: &[CodeRef]) {}

    /// The world has been stopped for a collection, perhaps by a thread that is not attached.
    fn collecting(&self) {}

    fn collected(&self, collection: &Collection) {}

    /// Comes on any thread, which need not be attached.
    fn cycle_advanced(&self, phase: &ConcurrentPhase) {}

    /// An `OutOfMemoryError` with this message is about to be thrown.
    fn memory_exhausted(&self, thread: &mut Mutator, message: &str) {}

    /// `subject` has to wait for a monitor from now on, or has got it.
    fn monitor_contended(&self, thread: &Mutator, subject: &Thread, is_blocked: bool) {}

    /// The thread is about to wait to enter the monitor of its `awaited` object, or has entered it.
    fn monitor_awaited(&self, thread: &mut Mutator, has_entered: bool) {}

    /// `Object.wait` begins with so many milliseconds.
    fn wait_beginning(&self, thread: &mut Mutator, object: Handle, timeout: i64) {}

    fn wait_ended(&self, thread: &mut Mutator, object: Handle, has_timed_out: bool) {}

    /// The thread goes on.
    fn stall_ended(&self, thread: &Mutator, stall: Stall, since: Instant) {}

    /// Its buffer had no room for the object, and it has taken so many bytes from the heap.
    fn buffer_exhausted(&self, thread: &Mutator, object: Obj, claimed: usize) {}

    /// The thread has started another.
    fn thread_starting(&self, parent: &Mutator, child: Obj) {}

    /// A platform thread is about to run its first method, or has been attached.
    fn thread_started(&self, thread: &mut Mutator) {}

    fn thread_ending(&self, thread: &mut Mutator) {}

    /// Only once [`follow_virtual_threads`] has been called.
    fn virtual_thread_stepped(&self, thread: &mut Mutator, step: Mounting) {}

    /// A platform thread has been made, and is not attached yet.
    fn thread_made(&self, made: &Thread) {}

    /// The process has got SIGQUIT. The thread may have no `java.lang.Thread`.
    fn dump_requested(&self, thread: &mut Mutator) {}

    /// Java code can still run, if there is a thread. It may come more than once.
    fn vm_ending(&self, thread: Option<&mut Mutator>) {}

    /// Every thread has stopped for good.
    fn process_exiting(&self, code: i32) {}
}

/// Listeners never leave, so announcing takes no lock.
struct Link {
    listener: &'static dyn Listener,
    next: OnceLock<&'static Link>,
}

static FIRST: OnceLock<&Link> = OnceLock::new();

pub fn listen(listener: &'static dyn Listener) {
    let (link, mut end) = (&*Box::leak(Box::new(Link { listener, next: OnceLock::new() })), &FIRST);
    while end.set(link).is_err() {
        end = &end.wait().next;
    }
}

static FOLLOWS_VIRTUAL_THREADS: AtomicBool = AtomicBool::new(false);

/// Switches are too frequent to be announced unless someone asks.
pub fn follow_virtual_threads() {
    FOLLOWS_VIRTUAL_THREADS.store(true, Ordering::Relaxed);
}

#[inline]
pub fn follows_virtual_threads() -> bool {
    FOLLOWS_VIRTUAL_THREADS.load(Ordering::Relaxed)
}

pub fn listeners() -> impl Iterator<Item = &'static dyn Listener> {
    std::iter::successors(FIRST.get(), |link| link.next.get()).map(|link| link.listener)
}

pub fn announce(event: impl FnMut(&'static dyn Listener)) {
    listeners().for_each(event);
}
