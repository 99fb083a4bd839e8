//! Continuations: stacks that can be suspended on one OS thread and resumed on another.
//!
//! Each has a [`Thread`] of its own between a native and an interpreter stack, at addresses that never change. So
//! frames of every kind, the VM's own included, stay valid as they are, and a switch only exchanges a few registers
//! and what belongs to the OS thread. Moving frames, as HotSpot does, would need every Rust frame between the tiers
//! to be rebuilt.
//!
//! The price would be whole pages for each stack. So those that have been suspended longest are *packed*: the words
//! in use are copied out and the pages are given back, until the next resumption copies the words to where they were.

mod mount;
mod packed;
mod region;
mod registry;

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use peaberry_layout::CONTINUATION_OFFSET;
use peaberry_platform::fatal;

use self::packed::Packed;
use self::region::Region;
pub use self::region::StackSizes;
pub(crate) use self::registry::{all, sweep, take_listed};
use crate::Mutator;
use crate::frame::{Keeper, Stack};
use crate::handle::Slot;
use crate::monitor::Monitors;
use crate::object::Obj;
use crate::thread::Thread;

/// Counts the markings.
static MARKING: AtomicU32 = AtomicU32::new(0);

pub(crate) fn unmark_all() {
    MARKING.fetch_add(1, Relaxed);
}

pub struct Continuation {
    monitors: &'static Monitors,
    region: Region,
    /// A virtual thread owns monitors itself; any other continuation locks as the thread that runs it.
    lock_word: Option<u32>,
    /// The last marking that has reached it.
    marked_in: AtomicU32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    stack: Whereabouts,
    /// Whether the registry lists it for the next minor collection.
    is_listed: bool,
    /// Whether it is in the registry's queue for packing, and whether it has run since it joined.
    is_queued: bool,
    has_run: bool,
    was_packed: bool,
}

#[derive(Default)]
enum Whereabouts {
    #[default]
    Mounted,
    InPlace,
    Packed(Packed),
    Gone,
}

impl Continuation {
    /// Makes a continuation that will run `body`, and that lives as long as the `StackChunk` object `owner` is reachable.
    /// It must run before the next safepoint.
    pub fn new(
        parent: &Thread,
        monitors: &'static Monitors,
        owner: Obj,
        sizes: StackSizes,
        is_virtual_thread: bool,
        body: fn(&mut Mutator),
    ) -> io::Result<Arc<Self>> {
        let set = parent.set;
        let lock_word = is_virtual_thread.then(|| set.allocate_lock_word()).transpose()?;
        let region = registry::with_room(|| Region::allocate(sizes));
        let region = region.inspect_err(|_| lock_word.into_iter().for_each(|word| set.release_lock_word(word)))?;
        mount::prepare(set, region, body);
        let continuation = Arc::new(Self { monitors, region, lock_word, marked_in: 0.into(), state: Mutex::default() });
        registry::add(&continuation);
        owner.set(CONTINUATION_OFFSET, Arc::as_ptr(&continuation) as usize);
        Ok(continuation)
    }

    /// The unfinished continuation of a `StackChunk`.
    pub fn of(owner: Obj) -> Option<Arc<Self>> {
        assert!(owner.class().shape == crate::class::Shape::StackChunk);
        let pointer = std::ptr::NonNull::new(owner.get::<usize>(CONTINUATION_OFFSET) as *mut Self)?.as_ptr();
        // SAFETY: the registry holds a continuation until its owner is dead or has forgotten it.
        unsafe {
            Arc::increment_strong_count(pointer);
            Some(Arc::from_raw(pointer))
        }
    }

    /// Runs the continuation in place of `parent`, and returns whether it has finished rather than been suspended. An
    /// exception that ends it is left pending in `parent`. `on_mount` is told the continuation's thread first.
    pub fn run(
        self: &Arc<Self>,
        parent: &mut Mutator,
        owner: crate::Handle,
        on_mount: impl FnOnce(&'static Thread),
    ) -> bool {
        let thread = self.bring_back(&mut self.state.lock(), Whereabouts::Mounted);
        thread.lock_word.set(self.lock_word.unwrap_or(parent.lock_word.get()));
        on_mount(thread);
        let has_finished = mount::run(parent, thread);
        if has_finished {
            owner.raw().set(CONTINUATION_OFFSET, 0usize);
            self.dispose(&mut self.state.lock());
            registry::remove(self);
        } else {
            registry::note_suspended(self);
        }
        has_finished
    }

    /// Lends the thread of a suspended continuation to `walk`, which must not reach a safepoint.
    pub fn with_thread<R>(self: &Arc<Self>, walk: impl FnOnce(&Thread) -> R) -> Option<R> {
        let mut state = self.state.lock();
        let is_suspended = matches!(state.stack, Whereabouts::InPlace | Whereabouts::Packed(_));
        let result = is_suspended.then(|| walk(self.bring_back(&mut state, Whereabouts::InPlace)))?;
        registry::enqueue(self, state);
        Some(result)
    }

    fn bring_back(&self, state: &mut State, to: Whereabouts) -> &'static Thread {
        if let Whereabouts::Packed(packed) = std::mem::replace(&mut state.stack, to) {
            if let Err(error) = registry::with_room(|| self.region.restore()) {
                fatal(format_args!("the system has no memory for the stack of a virtual thread: {error}"));
            }
            if packed.since.elapsed() < region::SOON {
                registry::note_packed_in_vain();
            }
            packed.unpack(self.region);
        }
        self.region.thread()
    }

    fn dispose(&self, state: &mut State) {
        let thread = self.bring_back(state, Whereabouts::Gone);
        // A lock word that is still in an object's header must not go to another thread.
        let is_free = |_: &u32| !thread.may_end_locking.get() && !self.monitors.are_held_in_frames(thread);
        self.lock_word.filter(is_free).into_iter().for_each(|word| thread.set.release_lock_word(word));
        // SAFETY: the thread is never used again.
        unsafe { std::ptr::from_ref(thread).cast_mut().drop_in_place() };
        self.region.free();
    }

    /// The references of a suspended continuation. Those of a mounted one are visited with its carrier's.
    fn for_each_slot(&self, state: &State, visit: &mut dyn FnMut(&Slot)) {
        match &state.stack {
            Whereabouts::InPlace => self.region.thread().for_each_root(visit),
            Whereabouts::Packed(packed) => packed.for_each_slot(visit),
            Whereabouts::Mounted | Whereabouts::Gone => {}
        }
    }

    pub(crate) fn for_each_root(&self, visit: &mut dyn FnMut(&Slot)) {
        self.for_each_slot(&self.state.lock(), visit);
    }

    /// Has the next minor collection look at it.
    pub(crate) fn list(self: &Arc<Self>) {
        registry::list(self, &mut self.state.lock());
    }

    /// For one of [`take_listed`]. It is listed again if it still refers to young objects.
    pub(crate) fn update_listed(self: &Arc<Self>, update: &mut dyn FnMut(&Slot)) {
        let (mut state, mut holds_young) = (self.state.lock(), false);
        self.for_each_slot(&state, &mut |slot| {
            update(slot);
            holds_young |= slot.raw().is_some_and(Obj::is_young);
        });
        state.is_listed = false;
        if holds_young {
            registry::list(self, &mut state);
        }
    }

    /// As [`Self::of`], unless this marking has reached it. While the program runs, it may be finishing.
    pub(crate) fn unmarked_of(owner: Obj) -> Option<Arc<Self>> {
        registry::find(owner.get(CONTINUATION_OFFSET)).filter(|continuation| !continuation.is_marked())
    }

    fn is_marked(&self) -> bool {
        self.marked_in.load(Relaxed) == MARKING.load(Relaxed)
    }

    /// Notes that a marking has reached the continuation, and returns what its frames keep alive.
    pub(crate) fn mark(&self, visit: &mut dyn FnMut(&Slot)) -> Vec<Keeper> {
        let state = self.state.lock();
        self.marked_in.store(MARKING.load(Relaxed), Relaxed);
        self.for_each_slot(&state, visit);
        match &state.stack {
            Whereabouts::InPlace => Stack::of(self.region.thread()).keepers().collect(),
            Whereabouts::Packed(packed) => packed.keepers.to_vec(),
            Whereabouts::Mounted | Whereabouts::Gone => Vec::new(),
        }
    }

    /// Frees a continuation that the marking has not reached, if it is suspended. Returns whether it did.
    fn sweep(&self) -> bool {
        let mut state = self.state.lock();
        let is_dead = !matches!(state.stack, Whereabouts::Mounted);
        if is_dead {
            self.dispose(&mut state);
        }
        is_dead
    }
}
