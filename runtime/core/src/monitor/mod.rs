//! Monitors and identity hashes, which share the [mark word](peaberry_layout::mark).
//!
//! Each collection deflates the monitors that nobody owns or awaits, so those that remain are roots.

mod hash;
mod unmounted;
mod wait;

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use parking_lot::Mutex;
use peaberry_layout::mark::{INFLATED, LISTED, REENTRIES, TAG_BITS, TAG_MASK, THIN};

pub use self::hash::Hashing;
pub use self::unmounted::VirtualThreads;
use self::unmounted::{Entrants, Unblocked};
use self::wait::Waiter;
use crate::code::Attachments;
use crate::frame::{Keeper, Stack};
use crate::handle::Slot;
use crate::object::Raw;
use crate::protocol::lock::{
    Entry, Inflated, UNCLAIMED, {self},
};
use crate::thread::{World, listed};
use crate::{Handle, Mutator, Obj, Thread, events};

/// So many monitors may be inflated without a collection, or twice as many as were in use at the last.
const IDLE_MONITORS: usize = 1 << 16;
/// How often a contender looks at a thin lock before it inflates it.
const SPINS: u32 = 40;

/// The thread does not own the monitor.
#[derive(Debug)]
pub struct NotOwner;

/// The monitors of one heap's objects.
#[derive(Default)]
pub struct Monitors {
    /// Chunk `n` holds `64 << n` monitors.
    chunks: [OnceLock<Box<[Monitor]>>; 24],
    table: Mutex<Table>,
    hashing: Hashing,
    virtual_threads: OnceLock<&'static dyn VirtualThreads>,
    unblocked: Unblocked,
}

#[derive(Default)]
struct Table {
    issued: u32,
    free: Vec<u32>,
    inflated: Vec<u32>,
    /// How many could not be deflated last time.
    busy: usize,
}

struct Monitor {
    state: Inflated,
    /// Threads that are entering or waiting, and so rely on this monitor across a safepoint.
    users: AtomicU32,
    wait_set: Mutex<VecDeque<Waiter>>,
    entrants: Entrants,
    object: Slot,
}

// SAFETY: `object` is written before publication or by the collector.
unsafe impl Sync for Monitor {}
// SAFETY: as above.
unsafe impl Send for Monitor {}

impl Monitor {
    fn blank() -> Self {
        let (state, users, wait_set, entrants) = Default::default();
        Self { state, users, wait_set, entrants, object: Slot::null() }
    }

    /// Takes the monitor over if it was inflated from a lock that the thread has listed.
    fn claim_if_listed(&self, thread: &Mutator, object: Obj) -> &Self {
        if self.state.owner.load(Relaxed) == UNCLAIMED
            && let Some(entries) = listed::take(thread, object)
        {
            self.state.reentries.store(entries - 1, Relaxed);
            self.state.owner.store(thread.lock_word.get(), Relaxed);
        }
        self
    }
}

impl Monitors {
    pub fn new(hashing: Hashing) -> Self {
        Self { hashing, ..Self::default() }
    }

    /// How many objects have a monitor of their own.
    pub fn inflated(&self) -> usize {
        self.table.lock().inflated.len()
    }

    fn at(&self, index: u32) -> &Monitor {
        let chunk = (index / 64 + 1).ilog2();
        let fill = || std::iter::repeat_with(Monitor::blank).take(64 << chunk).collect();
        &self.chunks[chunk as usize].get_or_init(fill)[(index + 64 - (64 << chunk)) as usize]
    }

    /// The object's monitor, inflating its lock if need be.
    fn of(&self, object: Obj) -> &Monitor {
        loop {
            let mark = object.mark().load(Acquire);
            if mark & TAG_MASK == INFLATED {
                return self.at(mark >> TAG_BITS);
            }
            self.try_inflate(object, mark);
        }
    }

    #[cold]
    fn try_inflate(&self, object: Obj, mark: u32) {
        let mut table = self.table.lock();
        let index = table.free.pop().unwrap_or_else(|| {
            table.issued += 1;
            table.issued - 1
        });
        let monitor = self.at(index);
        monitor.object.set(Some(object));
        if monitor.state.replace(object.mark(), mark, index) { &mut table.inflated } else { &mut table.free }
            .push(index);
    }

    fn owned_by(&self, thread: &Mutator, object: Obj) -> Result<&Monitor, NotOwner> {
        if self.holds(thread, object) { Ok(self.of(object).claim_if_listed(thread, object)) } else { Err(NotOwner) }
    }

    /// Keeps a program that never collects from piling up monitors. A safepoint; `used` must have a user.
    fn deflate_others_if_many(&self, thread: &mut Mutator, used: &Monitor) {
        let are_many =
            || matches!(&*self.table.lock(), table if table.inflated.len() > IDLE_MONITORS.max(2 * table.busy));
        if (std::ptr::from_ref(used).addr() / size_of::<Monitor>()).is_multiple_of(256) && are_many() {
            thread.stop_the_world(|_| self.deflate_idle());
        }
    }

    /// Blocks until the thread owns the monitor: for an entry, or else at the end of a wait.
    fn acquire(&self, thread: &mut Mutator, monitor: &Monitor, is_entry: bool) {
        if !monitor.state.lock.try_lock() {
            monitor.users.fetch_add(1, Relaxed);
            thread.awaited.set(monitor.object.raw());
            let (since, owner) = (std::time::Instant::now(), monitor.state.owner.load(Relaxed));
            self.deflate_others_if_many(thread, monitor);
            if is_entry {
                events::announce(|listener| listener.monitor_awaited(thread, false));
                thread.awaited.set(monitor.object.raw());
            }
            if let Some(virtual_threads) = self.scheduler_of(thread) {
                monitor.lock_unmounted(thread, virtual_threads, None);
            } else {
                events::announce(|listener| listener.monitor_contended(thread, thread, true));
                let own = thread.as_static();
                thread.blocked(|| {
                    monitor.state.lock.lock();
                    // Others must not wait for what it has got while it was suspended.
                    while own.is_suspended() {
                        self.release(monitor);
                        own.await_resumption();
                        monitor.state.lock.lock();
                    }
                });
                events::announce(|listener| listener.monitor_contended(thread, thread, false));
            }
            monitor.state.owner.store(thread.lock_word.get(), Relaxed);
            if is_entry {
                thread.awaited.set(monitor.object.raw());
                if let Some(object) = thread.awaited.get(thread) {
                    events::announce(|it| it.stall_ended(thread, events::Stall::Monitor { object, owner }, since));
                }
                events::announce(|listener| listener.monitor_awaited(thread, true));
            }
            thread.awaited.set(None);
            monitor.users.fetch_sub(1, Relaxed);
        }
        monitor.state.owner.store(thread.lock_word.get(), Relaxed);
    }

    /// Gives up all of the owner's entries, and returns the re-entries.
    fn release(&self, monitor: &Monitor) -> u32 {
        let reentries = monitor.state.release();
        monitor.entrants.unblock_first(&self.unblocked);
        reentries
    }

    /// Enters the monitor if that takes no waiting. Not a safepoint.
    #[inline]
    pub fn try_enter(&self, thread: &Mutator, object: Obj) -> bool {
        lock::enter_unmarked(object.mark(), thread.lock_word.get()) || self.try_enter_marked(thread, object)
    }

    fn try_enter_marked(&self, thread: &Mutator, object: Obj) -> bool {
        let me = thread.lock_word.get();
        match lock::enter(object.mark(), me, SPINS, || listed::reenter(thread, object)) {
            Entry::Done => {}
            Entry::ToBeListed => listed::add(thread, object, 1),
            Entry::NeedsMonitor => return self.of(object).claim_if_listed(thread, object).state.try_enter(me),
        }
        true
    }

    /// Enters the monitor. A safepoint if another thread owns it.
    #[inline]
    pub fn enter(&self, thread: &mut Mutator, object: Handle) {
        // SAFETY: that is where the object is.
        unsafe { self.enter_at(thread, object.raw().address() as u64) }
    }

    /// The same without a handle: a monitor keeps its object for as long as a thread awaits it.
    ///
    /// # Safety
    /// `bits` must be the current address of an object.
    #[inline]
    pub unsafe fn enter_at(&self, thread: &mut Mutator, bits: u64) {
        let object = Raw::at(bits as usize);
        if !self.try_enter(thread, object) {
            self.acquire(thread, self.of(object), true);
        }
    }

    /// Not a safepoint.
    pub fn exit(&self, thread: &Mutator, object: Obj) -> Result<(), NotOwner> {
        let Err(mark) = lock::exit_thin(object.mark(), thread.lock_word.get()) else { return Ok(()) };
        if mark & TAG_MASK == LISTED && listed::leave(thread, object, || lock::exit_listed(object.mark(), mark)) {
            return Ok(());
        }
        // Its entries and exits no longer pair up, so it may end with a monitor that it has not left.
        let monitor = self.owned_by(thread, object).inspect_err(|_| thread.may_end_locking.set(true))?;
        if !monitor.state.exit_reentry() {
            self.release(monitor);
        }
        Ok(())
    }

    /// Leaves the monitors that C code has entered on a thread that is ending.
    pub fn exit_recorded(&self, thread: &Mutator) {
        if !thread.has_recorded_monitors() {
            return;
        }
        for root in thread.unfinished().monitors.take() {
            root.raw().into_iter().for_each(|object| _ = self.exit(thread, object));
        }
    }

    /// The lock word of the thread that owns the monitor, or [`UNCLAIMED`] if only that thread's list says so.
    fn recorded_owner(&self, object: Obj) -> Option<u32> {
        let mark = object.mark().load(Acquire);
        match mark & TAG_MASK {
            THIN => Some(mark & !REENTRIES),
            INFLATED => Some(self.at(mark >> TAG_BITS).state.owner.load(Relaxed)).filter(|&owner| owner != 0),
            LISTED => Some(UNCLAIMED),
            _ => None,
        }
    }

    pub fn is_owned(&self, object: Obj) -> bool {
        self.recorded_owner(object).is_some()
    }

    /// The lock word of the thread that owns the monitor. That of a virtual thread may be missed unless it is mounted.
    pub fn owner(&self, world: &World, object: Obj) -> Option<u32> {
        let mut threads = world.threads.iter().flat_map(|thread| thread.with_mounted());
        match self.recorded_owner(object)? {
            UNCLAIMED => threads.find(|thread| listed::has(thread, object)).map(|thread| thread.lock_word.get()),
            owner => Some(owner),
        }
    }

    /// How many times its owner has entered the monitor, and the platform threads that wait to be notified.
    pub fn usage(&self, world: &World, object: Obj) -> (u32, Vec<&'static Thread>) {
        let monitor = self.of(object);
        let mut threads = world.threads.iter().flat_map(|thread| thread.with_mounted());
        let entries = match self.recorded_owner(object) {
            None => 0,
            Some(UNCLAIMED) => threads.find_map(|thread| listed::entries(thread, object)).unwrap_or(1),
            Some(_) => monitor.state.reentries.load(Relaxed) + 1,
        };
        let mounted = |waiter: &Waiter| if let Waiter::Mounted(thread) = waiter { Some(*thread) } else { None };
        (entries, monitor.wait_set.lock().iter().filter_map(mounted).collect())
    }

    pub fn holds(&self, thread: &Thread, object: Obj) -> bool {
        match self.recorded_owner(object) {
            Some(UNCLAIMED) => listed::has(thread, object),
            owner => owner == Some(thread.lock_word.get()),
        }
    }

    /// Whether the thread has entered a monitor in one of its own frames. That frame refers to the object or, if the
    /// object is a constant, its compiled code does. C code and unusual bytecode leave a record instead.
    pub fn are_held_in_frames(&self, thread: &Thread) -> bool {
        let (stack, mut found) = (Stack::of(thread), thread.has_recorded_monitors());
        let is_owned = |object: Option<Obj>| object.is_some_and(|object| self.holds(thread, object));
        stack.for_each_root(&mut |slot| found |= is_owned(slot.raw()));
        found
            || stack.keepers().any(|keeper| match keeper {
                Keeper::Code(code) => {
                    let Attachments { constants, mirrors, .. } = &code.attachments;
                    constants.iter().any(|root| is_owned(root.raw())) || mirrors.iter().any(|root| is_owned(root.raw()))
                }
                Keeper::Domain(_) | Keeper::Version(_) => false,
            })
    }

    /// Only while the world is stopped.
    pub(crate) fn deflate_idle(&self) {
        let Table { free, inflated, busy: still_busy, .. } = &mut *self.table.lock();
        inflated.retain(|&index| {
            let monitor = self.at(index);
            let busy = monitor.state.lock.is_locked() || monitor.users.load(Relaxed) != 0;
            if let (false, Some(object)) = (busy, monitor.object.raw()) {
                object.mark().store(monitor.state.hash.load(Relaxed) << TAG_BITS, Relaxed);
                free.push(index);
            }
            busy
        });
        *still_busy = inflated.len();
    }

    pub(crate) fn for_each_root(&self, visit: &mut dyn FnMut(&Slot)) {
        self.table.lock().inflated.iter().for_each(|&index| visit(&self.at(index).object));
    }
}
