//! A precise, generational, moving heap in one reservation: the old generation below, the nursery above.
//!
//! Collections run on the thread that needs one, with the world stopped. A full collection first empties the
//! nursery, so the compactor deals with one space. The old generation is reserved with room for that, which is
//! why a promotion cannot fail.

mod allocate;
pub mod cards;
mod compact;
mod nursery;
mod old;
mod policy;
pub mod references;
mod roots;
mod soft;
mod verify;

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use peaberry_layout::ALIGNMENT;
use peaberry_platform::clock::processor_time;
use peaberry_platform::memory::{HUGE_PAGE, Reservation};

use self::nursery::Nursery;
use self::old::Old;
use self::policy::{GRAIN, Policy, RESERVE};
use self::soft::{Clearing, SoftPolicy};
use crate::class::ClassRef;
use crate::object::{Narrow, Obj};
use crate::safepoint::{World, stop_the_world};
use crate::thread::Thread;
use crate::{metaspace, monitor};

/// Larger objects go straight to the old generation.
const LARGE_OBJECT: usize = 4 << 20;
/// Leaves room for a program's own executable and its `brk` area.
const LOWEST_START: usize = 1 << 30;
/// Under `-XX:GCStress`, one collection in so many is a full one.
const STRESS_FULL_PERIOD: u64 = 16;

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub initial: usize,
    pub max: usize,
    pub nursery: Option<usize>,
    /// Collect after this many bytes.
    pub stress_interval: Option<usize>,
    pub verify: bool,
    /// Back the initial heap with memory at once.
    pub pretouch: bool,
    /// How long an unused soft reference is kept for each free megabyte.
    pub soft_milliseconds: u64,
    pub log: Option<fn(&str)>,
}

/// Why a collection runs.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Cause {
    Eden,
    /// An object of so many bytes needs room in the old generation.
    Large(usize),
    Stress,
    /// `System.gc()`.
    Requested,
    /// Classes or code need memory that unloading may free.
    Metadata,
    /// As `Metadata`, when that was not enough. Soft references may be all that holds a loader.
    MetadataLastResort,
}

impl Cause {
    /// In HotSpot's words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Eden | Self::Large(_) => "Allocation Failure",
            Self::Stress => "GCStress",
            Self::Requested => "System.gc()",
            Self::Metadata => "Metadata GC Threshold",
            Self::MetadataLastResort => "Metadata GC Clear Soft References",
        }
    }
}

/// What one collection did.
#[derive(Clone, Copy, Debug)]
pub struct Collection {
    pub is_full: bool,
    /// Counts those of its kind, from 1.
    pub number: u64,
    pub cause: Cause,
    pub start: Instant,
    pub end: Instant,
    pub before: Usage,
    pub after: Usage,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Tally {
    pub count: u64,
    pub time: Duration,
    pub last: Option<Collection>,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Statistics {
    pub minor: Tally,
    pub full: Tally,
    /// The most bytes that were in use when a collection began, in the nursery and in the old generation.
    pub peaks: [usize; 2],
}

impl Statistics {
    fn collections(&self) -> u64 {
        self.minor.count + self.full.count
    }
}

/// Sizes in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub young_used: usize,
    pub young_committed: usize,
    pub old_used: usize,
    pub old_committed: usize,
    pub max: usize,
}

impl Usage {
    pub fn used(&self) -> usize {
        (self.young_used + self.old_used).min(self.max)
    }

    pub fn committed(&self) -> usize {
        (self.young_committed + self.old_committed).min(self.max)
    }
}

struct Heap {
    old: Old,
    nursery: Nursery,
    policy: Policy,
    soft: SoftPolicy,
    statistics: Statistics,
    last_collection: Instant,
    since_collection: usize,
    stress_interval: Option<usize>,
    verify: bool,
    log: Option<fn(&str)>,
}

static HEAP: OnceLock<Mutex<Heap>> = OnceLock::new();
static OBSERVER: OnceLock<fn(Collection)> = OnceLock::new();
static YOUNG_START: AtomicUsize = AtomicUsize::new(usize::MAX);

fn heap() -> MutexGuard<'static, Heap> {
    HEAP.get().expect("the heap is made first").lock()
}

/// Reserves the process's one heap.
pub fn initialise(config: &Config) -> io::Result<()> {
    let lowest = cards::reserve()?.end().max(LOWEST_START);
    // The nursery takes addresses twice: its own, and room for all of it in the old generation.
    let fixed = config.max + RESERVE + GRAIN + 2 * HUGE_PAGE;
    let room = Nursery::largest_eden_in((Narrow::LIMIT - lowest).saturating_sub(fixed) / 2);
    let policy = Policy::new(config.initial, config.max, config.nursery, room);
    let young_bytes = Nursery::reservation_for(policy.eden_capacity);
    let old_bytes = (config.max + RESERVE + GRAIN + young_bytes).next_multiple_of(HUGE_PAGE);
    let space = Reservation::within(lowest, Narrow::LIMIT, old_bytes + young_bytes)?;
    space.prefer_huge_pages();
    let boundary = space.start() + old_bytes;
    let (old, young) = space.split_at(boundary);
    YOUNG_START.store(boundary, Ordering::Relaxed);
    let mut heap = Heap {
        old: Old::new(old)?,
        nursery: Nursery::new(young, policy.eden_capacity, config.pretouch),
        policy,
        soft: SoftPolicy::new(config.soft_milliseconds),
        statistics: Statistics::default(),
        last_collection: Instant::now(),
        since_collection: 0,
        stress_interval: config.stress_interval,
        verify: config.verify,
        log: config.log,
    };
    heap.resize_eden();
    if heap.nursery.eden_size() == 0 {
        return Err(io::ErrorKind::OutOfMemory.into());
    } else if config.pretouch {
        heap.old.touch(config.initial.saturating_sub(heap.nursery.eden_size()));
    }
    HEAP.set(Mutex::new(heap)).map_err(|_| io::Error::other("this process already has a heap"))
}

/// Names `java.lang.ref.SoftReference`, whose clock the collector keeps.
pub fn use_soft_references(class: ClassRef) {
    heap().soft.use_class(class);
}

/// Addresses from here on are in the nursery.
#[inline(always)]
pub fn young_start() -> usize {
    YOUNG_START.load(Ordering::Relaxed)
}

#[inline(always)]
pub fn is_young(object: Obj) -> bool {
    object.address() >= young_start()
}

pub fn usage() -> Usage {
    heap().usage()
}

pub fn statistics() -> Statistics {
    heap().statistics
}

/// Forgets one of [`Statistics::peaks`].
pub fn reset_peak(generation: usize) {
    heap().statistics.peaks[generation] = 0;
}

/// Names the function that hears of each collection. It runs inside it, so it must not use the heap.
pub fn set_observer(observer: fn(Collection)) {
    OBSERVER.get_or_init(|| observer);
}

/// Collects now. A safepoint.
pub fn collect(thread: &Thread, cause: Cause) {
    stop_the_world(thread, |world| heap().collect(world, cause));
}

/// Collects, unless another thread has since there had been `collections`. False if the heap is full.
fn collect_unless_done(thread: &Thread, collections: u64, cause: Cause) -> bool {
    stop_the_world(thread, |world| {
        let mut heap = heap();
        heap.statistics.collections() != collections || heap.collect(world, cause)
    })
}

/// Collects fully, then lends every object to `body` while the world is still stopped and the heap locked.
pub fn inspect<R>(thread: &Thread, body: impl FnOnce(&World, &mut dyn Iterator<Item = Obj>) -> R) -> R {
    stop_the_world(thread, |world| {
        let mut heap = heap();
        heap.collect(world, Cause::Requested);
        body(world, &mut heap.old.objects())
    })
}

pub fn for_each_object(thread: &Thread, visit: impl FnMut(Obj)) {
    inspect(thread, |_, objects| objects.for_each(visit));
}

impl Heap {
    fn usage(&self) -> Usage {
        let young = self.nursery.eden_size() + self.nursery.survivors.len();
        Usage {
            young_used: self.nursery.used(),
            young_committed: young,
            old_used: self.old.used(),
            old_committed: self.policy.old_limit.max(self.old.used()).max(self.policy.initial.saturating_sub(young)),
            max: self.policy.max,
        }
    }

    /// Whether the system grants the old generation `bytes` more, besides room for all that the nursery can hold.
    fn make_room(&mut self, bytes: usize) -> bool {
        self.old.make_room(bytes + self.nursery.eden_size() + self.nursery.survivors.len())
    }

    /// Gives the empty eden the size that the policy wants, or as much of it as the system grants.
    fn resize_eden(&mut self) {
        let mut size = self.policy.eden_size(self.old.used());
        while !((size == 0 || self.old.make_room(size + self.nursery.survivors.len())) && self.nursery.resize(size)) {
            size = size / 2 / GRAIN * GRAIN;
        }
    }

    /// Returns whether the allocation that caused the collection may go ahead.
    fn collect(&mut self, world: &World, cause: Cause) -> bool {
        let (start, before) = (Instant::now(), self.usage());
        monitor::deflate_idle();
        for thread in world.threads.iter().map(|thread| thread.innermost()) {
            thread.drop_tlab();
            thread.tlab_size.set(thread.tlab_size.get() / 4);
        }
        if self.verify {
            verify::check(world, self);
        }
        let mut full = match cause {
            Cause::Eden => false,
            Cause::Stress => self.statistics.collections().is_multiple_of(STRESS_FULL_PERIOD),
            Cause::Large(_) | Cause::Requested | Cause::Metadata | Cause::MetadataLastResort => true,
        };
        if !full {
            let began = processor_time();
            self.nursery.collect(world, &mut self.old, false);
            if cause == Cause::Eden {
                self.policy.after_minor(processor_time() - began, start - self.last_collection, self.old.used());
            }
            full = self.old.used() + self.nursery.used() > self.policy.old_limit;
        }
        let request = if let Cause::Large(bytes) = cause { bytes } else { 0 };
        let mut fits = !full || self.collect_fully(world, request, cause == Cause::MetadataLastResort);
        self.resize_eden();
        fits &= self.make_room(request);
        self.soft.advance_clock();
        if self.verify {
            verify::check(world, self);
        }
        self.record(full, cause, start, before);
        fits
    }

    fn collect_fully(&mut self, world: &World, request: usize, is_last_resort: bool) -> bool {
        self.nursery.collect(world, &mut self.old, true);
        self.nursery.release_survivor_spaces();
        let clears_all = is_last_resort || self.policy.under_pressure();
        let clearing = if clears_all { Clearing::All } else { self.soft.clearing(self.policy.free()) };
        compact::collect(world, &mut self.old, clearing);
        let admits = |heap: &mut Self| heap.policy.admits(heap.old.used() + request) && heap.make_room(request + GRAIN);
        if !clears_all && !admits(self) {
            compact::collect(world, &mut self.old, Clearing::All);
        }
        let fits = admits(self);
        self.policy.after_full(self.old.used() + if fits { request } else { 0 });
        self.old.trim(self.policy.old_limit);
        metaspace::reset_threshold();
        fits
    }

    fn record(&mut self, is_full: bool, cause: Cause, start: Instant, before: Usage) {
        let (number, pause, after) = (self.statistics.collections(), start.elapsed(), self.usage());
        self.last_collection = start + pause;
        self.since_collection = 0;
        let Statistics { minor, full, peaks } = &mut self.statistics;
        *peaks = [peaks[0].max(before.young_used), peaks[1].max(before.old_used)];
        let tally = if is_full { full } else { minor };
        let collection =
            Collection { is_full, number: tally.count + 1, cause, start, end: start + pause, before, after };
        *tally = Tally { count: collection.number, time: tally.time + pause, last: Some(collection) };
        if let Some(observer) = OBSERVER.get() {
            observer(collection);
        }
        if let Some(log) = self.log {
            let (kind, cause) = (if is_full { "Full" } else { "Young" }, cause.name());
            let sizes = format!("{}M->{}M({}M)", before.used() >> 20, after.used() >> 20, after.committed() >> 20);
            log(&format!("GC({number}) Pause {kind} ({cause}) {sizes} {:.3}ms", pause.as_secs_f64() * 1e3));
        }
    }
}

/// Moves an object to a lower address, or to one that does not overlap it.
#[inline(always)]
fn copy_words(from: Obj, to: Obj, bytes: usize) {
    if bytes <= 64 {
        (0..bytes).step_by(ALIGNMENT).for_each(|offset| to.set(offset, from.get::<u64>(offset)));
    } else {
        // SAFETY: the collector has set aside `bytes` at `to`.
        unsafe { std::ptr::copy(from.address() as *const u8, to.address() as *mut u8, bytes) }
    }
}
