//! Monitors and identity hashes, which share the [mark word](peaberry_layout::mark).

//!
//! Every change is a compare-and-swap, so any thread can inflate a lock that another one holds. Each collection
//! deflates the monitors that nobody owns or awaits, so those that remain are roots.

mod listed;
mod unmounted;

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::lock_api::RawMutex as _;
use parking_lot::{Mutex, RawMutex};
use peaberry_layout::mark::{
    INFLATED, LISTED, ONE_REENTRY, OWNER_SHIFT, REENTRIES, TAG_BITS, TAG_MASK, THIN, UNLOCKED,
};

pub(crate) use self::listed::ListedLocks;
use self::unmounted::{Entrants, Unmounted};
pub use self::unmounted::{VirtualThreads, allow_unmounting, await_unblocked, wait_unmounted};
use crate::handle::{Handle, Slot};
use crate::object::Obj;
use crate::safepoint::{World, stop_the_world};
use crate::thread::Thread;

/// The owner of a monitor that was inflated from a listed lock, until that thread comes to claim it.
const UNCLAIMED: u32 = LISTED;
/// So many monitors may be inflated without a collection, or twice as many as were in use at the last.
const IDLE_MONITORS: usize = 1 << 16;
/// How often a contender looks at a thin lock before it inflates it.
const SPINS: u32 = 40;

/// The identities that Java threads lock with; see [`Thread::lock_word`].
pub struct LockWord;

static LOCK_WORDS: Mutex<(u32, Vec<u32>)> = Mutex::new((0, Vec::new()));

impl LockWord {
    pub fn allocate() -> Option<u32> {
        let (issued, free) = &mut *LOCK_WORDS.lock();
        free.pop().or_else(|| {
            let word = (*issued + 1).checked_mul(1 << OWNER_SHIFT)?;
            *issued += 1;
            Some(word | THIN)
        })
    }

    pub fn release(word: u32) {
        LOCK_WORDS.lock().1.push(word);
    }
}

static CONTENTION_HOOK: OnceLock<fn(&Thread, bool)> = OnceLock::new();

/// Names the function that hears when a thread blocks on a monitor, and when it has got it. Not a safepoint.
pub fn set_contention_hook(hook: fn(&Thread, bool)) {
    CONTENTION_HOOK.get_or_init(|| hook);
}

/// How identity hashes are chosen, by the numbers of `-XX:hashCode`.
static HASHING: AtomicU8 = AtomicU8::new(5);

pub fn choose_hashing(kind: u8) {
    HASHING.store(kind, Relaxed);
}

/// The thread does not own the monitor.
#[derive(Debug)]
pub struct NotOwner;

enum Waiter {
    /// The platform thread that it occupies.
    Mounted(&'static Thread),
    Unmounted(Arc<Unmounted>),
}

struct Monitor {
    lock: RawMutex,
    owner: AtomicU32,
    reentries: Cell<u32>,
    hash: AtomicU32,
    /// Threads that are entering or waiting, and so rely on this monitor across a safepoint.
    users: AtomicU32,
    wait_set: Mutex<VecDeque<Waiter>>,
    entrants: Entrants,
    object: Slot,
}

// SAFETY: `reentries` belongs to the owner, and `object` is written before publication or by the collector.
unsafe impl Sync for Monitor {}
// SAFETY: as above.
unsafe impl Send for Monitor {}

/// Chunk `n` holds `64 << n` monitors.
static CHUNKS: [OnceLock<Box<[Monitor]>>; 24] = [const { OnceLock::new() }; 24];
static TABLE: Mutex<Table> = Mutex::new(Table { issued: 0, free: Vec::new(), inflated: Vec::new(), busy: 0 });

struct Table {
    issued: u32,
    free: Vec<u32>,
    inflated: Vec<u32>,
    /// How many could not be deflated last time.
    busy: usize,
}

impl Monitor {
    fn at(index: u32) -> &'static Self {
        let chunk = (index / 64 + 1).ilog2();
        let blank = || Self {
            lock: RawMutex::INIT,
            owner: AtomicU32::new(0),
            reentries: Cell::new(0),
            hash: AtomicU32::new(0),
            users: AtomicU32::new(0),
            wait_set: Mutex::default(),
            entrants: Entrants::default(),
            object: Cell::new(None),
        };
        let monitors = CHUNKS[chunk as usize].get_or_init(|| std::iter::repeat_with(blank).take(64 << chunk).collect());
        &monitors[(index + 64 - (64 << chunk)) as usize]
    }

    /// The object's monitor, inflating its lock if need be.
    #[inline]
    fn of(object: Obj) -> &'static Self {
        loop {
            let mark = object.mark().load(Acquire);
            if mark & TAG_MASK == INFLATED {
                return Self::at(mark >> TAG_BITS);
            }
            Self::try_inflate(object, mark);
        }
    }

    #[cold]
    fn try_inflate(object: Obj, mark: u32) {
        let mut table = TABLE.lock();
        let index = table.free.pop().unwrap_or_else(|| {
            table.issued += 1;
            table.issued - 1
        });
        let (monitor, thin) = (Self::at(index), mark & TAG_MASK == THIN);
        monitor.object.set(Some(object));
        monitor.hash.store(if thin { 0 } else { mark >> TAG_BITS }, Relaxed);
        let is_locked = mark & TAG_MASK != UNLOCKED;
        if is_locked {
            monitor.lock.lock();
            monitor.owner.store(if thin { mark & !REENTRIES } else { UNCLAIMED }, Relaxed);
            monitor.reentries.set(if thin { (mark & REENTRIES) >> TAG_BITS } else { 0 });
        }
        if object.mark().compare_exchange(mark, index << TAG_BITS | INFLATED, AcqRel, Relaxed).is_ok() {
            table.inflated.push(index);
        } else {
            if is_locked {
                monitor.release();
            }
            table.free.push(index);
        }
    }

    fn owned_by(object: Obj, thread: &Thread) -> Result<&'static Self, NotOwner> {
        if holds(thread, object) { Ok(Self::of(object).claim_if_listed(thread, object)) } else { Err(NotOwner) }
    }

    /// Takes the monitor over if it was inflated from a lock that the thread has listed.
    fn claim_if_listed(&self, thread: &Thread, object: Obj) -> &Self {
        if self.owner.load(Relaxed) == UNCLAIMED
            && let Some(entries) = listed::take(thread, object)
        {
            self.reentries.set(entries - 1);
            self.owner.store(thread.lock_word.get(), Relaxed);
        }
        self
    }

    /// Keeps a program that never collects from piling up monitors. A safepoint; this monitor must have a user.
    fn deflate_others_if_many(&self, thread: &Thread) {
        let are_many = || matches!(&*TABLE.lock(), table if table.inflated.len() > IDLE_MONITORS.max(2 * table.busy));
        if (std::ptr::from_ref(self).addr() / size_of::<Self>()).is_multiple_of(256) && are_many() {
            stop_the_world(thread, |_| deflate_idle());
        }
    }

    /// Blocks until the thread owns the monitor.
    fn acquire(&self, thread: &Thread) {
        if !self.lock.try_lock() {
            self.users.fetch_add(1, Relaxed);
            thread.awaited.set(self.object.get());
            self.deflate_others_if_many(thread);
            let announce = |is_blocked| CONTENTION_HOOK.get().into_iter().for_each(|hook| hook(thread, is_blocked));
            if let Some(virtual_threads) = unmounted::unmountable(thread) {
                self.lock_unmounted(thread, virtual_threads, None);
            } else {
                announce(true);
                thread.blocked(|| self.lock.lock());
                announce(false);
            }
            thread.awaited.set(None);
            self.users.fetch_sub(1, Relaxed);
        }
        self.owner.store(thread.lock_word.get(), Relaxed);
    }

    /// Gives up all of the owner's entries, and returns the re-entries.
    fn release(&self) -> u32 {
        let reentries = self.reentries.take();
        self.owner.store(0, Relaxed);
        // SAFETY: the lock is held for the owner. `parking_lot` lets any thread release it.
        unsafe { self.lock.unlock() };
        self.entrants.unblock_first();
        reentries
    }
}

/// Enters the monitor if that takes no waiting. Not a safepoint.
#[inline]
pub fn try_enter(thread: &Thread, object: Obj) -> bool {
    let take = || object.mark().compare_exchange(UNLOCKED, thread.lock_word.get(), Acquire, Relaxed).is_ok();
    (object.mark().load(Relaxed) == UNLOCKED && take()) || try_enter_marked(thread, object)
}

fn try_enter_marked(thread: &Thread, object: Obj) -> bool {
    let me = thread.lock_word.get();
    for _ in 0..SPINS {
        let mark = object.mark().load(Relaxed);
        let entered = match mark {
            UNLOCKED => me,
            _ if mark & !REENTRIES == me && mark & REENTRIES != REENTRIES => mark + ONE_REENTRY,
            _ if mark & TAG_MASK == UNLOCKED => mark | LISTED,
            _ if mark & TAG_MASK == LISTED && listed::reenter(thread, object) => return true,
            _ if mark & TAG_MASK != INFLATED && mark & !REENTRIES != me => {
                std::hint::spin_loop();
                continue;
            }
            _ => break,
        };
        if object.mark().compare_exchange(mark, entered, Acquire, Relaxed).is_ok() {
            if entered & TAG_MASK == LISTED {
                listed::add(thread, object, 1);
            }
            return true;
        }
    }
    let monitor = Monitor::of(object).claim_if_listed(thread, object);
    if monitor.owner.load(Relaxed) == me {
        monitor.reentries.set(monitor.reentries.get() + 1);
    } else if monitor.lock.try_lock() {
        monitor.owner.store(me, Relaxed);
    } else {
        return false;
    }
    true
}

/// Enters the monitor. A safepoint if another thread owns it.
pub fn enter(thread: &Thread, object: Obj) {
    if !try_enter(thread, object) {
        Monitor::of(object).acquire(thread);
    }
}

/// Not a safepoint.
#[inline]
pub fn exit(thread: &Thread, object: Obj) -> Result<(), NotOwner> {
    let me = thread.lock_word.get();
    let mut mark = object.mark().load(Acquire);
    while mark & !REENTRIES == me {
        let left = if mark == me { UNLOCKED } else { mark - ONE_REENTRY };
        match object.mark().compare_exchange(mark, left, AcqRel, Acquire) {
            Ok(_) => return Ok(()),
            Err(found) => mark = found,
        }
    }
    if mark & TAG_MASK == LISTED {
        let unlock = || object.mark().compare_exchange(mark, mark & !TAG_MASK, AcqRel, Acquire).is_ok();
        if listed::leave(thread, object, unlock) {
            return Ok(());
        }
    }
    // Its entries and exits no longer pair up, so it may end with a monitor that it has not left.
    let monitor = Monitor::owned_by(object, thread).inspect_err(|_| thread.may_end_locking.set(true))?;
    match monitor.reentries.get() {
        0 => drop(monitor.release()),
        reentries => monitor.reentries.set(reentries - 1),
    }
    Ok(())
}

/// The lock word of the thread that owns the monitor, or [`UNCLAIMED`] if only that thread's list says so.
fn recorded_owner(object: Obj) -> Option<u32> {
    let mark = object.mark().load(Acquire);
    match mark & TAG_MASK {
        THIN => Some(mark & !REENTRIES),
        INFLATED => Some(Monitor::at(mark >> TAG_BITS).owner.load(Relaxed)).filter(|&owner| owner != 0),
        LISTED => Some(UNCLAIMED),
        _ => None,
    }
}

/// The lock word of the thread that owns the monitor. That of a virtual thread may be missed unless it is mounted.
pub fn owner(world: &World, object: Obj) -> Option<u32> {
    let mut threads = world.threads.iter().flat_map(|thread| thread.with_mounted());
    match recorded_owner(object)? {
        UNCLAIMED => threads.find(|thread| listed::has(thread, object)).map(|thread| thread.lock_word.get()),
        owner => Some(owner),
    }
}

pub fn holds(thread: &Thread, object: Obj) -> bool {
    match recorded_owner(object) {
        Some(UNCLAIMED) => listed::has(thread, object),
        owner => owner == Some(thread.lock_word.get()),
    }
}

/// `Object.wait`: returns whether the thread was notified, rather than `interrupted` or timed out.
/// `woken` runs before the monitor is entered again.
pub fn wait(
    thread: &Thread,
    object: Handle,
    deadline: Option<Instant>,
    interrupted: impl Fn() -> bool,
    woken: impl FnOnce(),
) -> Result<bool, NotOwner> {
    let monitor = Monitor::owned_by(object.obj(), thread)?;
    let platform = thread.platform();
    let is_me = |waiter: &Waiter| matches!(waiter, Waiter::Mounted(other) if std::ptr::eq(*other, platform));
    monitor.users.fetch_add(1, Relaxed);
    monitor.wait_set.lock().push_back(Waiter::Mounted(platform));
    thread.awaited.set(Some(object.obj()));
    let reentries = monitor.release();
    monitor.deflate_others_if_many(thread);
    let notified = loop {
        let give_up = interrupted() || deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let mut wait_set = monitor.wait_set.lock();
        match wait_set.iter().position(is_me) {
            None => break true,
            Some(index) if give_up => break wait_set.remove(index).is_none(),
            Some(_) => drop(wait_set),
        }
        thread.blocked(|| platform.sleeper.park(deadline));
    };
    thread.awaited.set(None);
    woken();
    monitor.acquire(thread);
    monitor.reentries.set(reentries);
    monitor.users.fetch_sub(1, Relaxed);
    Ok(notified)
}

/// `Object.notify` and `Object.notifyAll`.
pub fn notify(thread: &Thread, object: Obj, all: bool) -> Result<(), NotOwner> {
    // Waiting inflates, so a thin or listed lock has no waiters.
    if object.mark().load(Relaxed) & TAG_MASK == INFLATED || !holds(thread, object) {
        let monitor = Monitor::owned_by(object, thread)?;
        let mut wait_set = monitor.wait_set.lock();
        let count = if all { wait_set.len() } else { wait_set.len().min(1) };
        wait_set.drain(..count).for_each(|waiter| match waiter {
            Waiter::Mounted(waiter) => {
                CONTENTION_HOOK.get().into_iter().for_each(|hook| hook(waiter, true));
                waiter.sleeper.unpark();
            }
            Waiter::Unmounted(waiter) => monitor.notify_unmounted(&waiter),
        });
    }
    Ok(())
}

/// Positive, and never changes. Not a safepoint.
pub fn identity_hash(thread: &Thread, object: Obj) -> i32 {
    loop {
        let mark = object.mark().load(Acquire);
        let exchange =
            |tag| object.mark().compare_exchange(mark, fresh_hash(thread) << TAG_BITS | tag, AcqRel, Relaxed);
        // Whoever wins an exchange, the next round reads the result.
        if mark == UNLOCKED {
            let _ = exchange(UNLOCKED);
        } else if matches!(mark & TAG_MASK, UNLOCKED | LISTED) {
            return (mark >> TAG_BITS) as i32;
        } else if mark & !REENTRIES == thread.lock_word.get() && listed::suits(thread) {
            if exchange(LISTED).is_ok() {
                listed::add(thread, object, ((mark & REENTRIES) >> TAG_BITS) + 1);
            }
        } else {
            let hash = &Monitor::of(object).hash;
            let _ = hash.fetch_update(Relaxed, Relaxed, |hash| (hash == 0).then(|| fresh_hash(thread)));
            return hash.load(Relaxed) as i32;
        }
    }
}

fn fresh_hash(thread: &Thread) -> u32 {
    static ISSUED: AtomicU32 = AtomicU32::new(0);
    match HASHING.load(Relaxed) {
        2 => 1,
        3 => ISSUED.fetch_add(1, Relaxed) % (u32::MAX >> TAG_BITS) + 1,
        _ => {
            let mut seed = thread.hash_seed.get();
            seed ^= seed << 13;
            seed ^= seed >> 17;
            seed ^= seed << 5;
            thread.hash_seed.set(seed);
            (seed >> TAG_BITS).max(1)
        }
    }
}

/// Only while the world is stopped.
pub(crate) fn deflate_idle() {
    let Table { free, inflated, busy: still_busy, .. } = &mut *TABLE.lock();
    inflated.retain(|&index| {
        let monitor = Monitor::at(index);
        let busy = monitor.lock.is_locked() || monitor.users.load(Relaxed) != 0;
        if let (false, Some(object)) = (busy, monitor.object.get()) {
            object.mark().store(monitor.hash.load(Relaxed) << TAG_BITS, Relaxed);
            free.push(index);
        }
        busy
    });
    *still_busy = inflated.len();
}

pub(crate) fn for_each_root(visit: &mut dyn FnMut(&Slot)) {
    TABLE.lock().inflated.iter().for_each(|&index| visit(&Monitor::at(index).object));
}
