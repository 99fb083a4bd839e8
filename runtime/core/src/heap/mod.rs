//! A precise, generational, moving heap in one reservation: the old generation, the large arrays, then the nursery.
//!
//! Collections run on the thread that needs one, with the world stopped. A full collection first empties the
//! nursery, so the compactor deals with one space. The old generation is reserved with room for that, which is
//! why a promotion cannot fail.

mod allocate;

mod compact;
mod large;
mod nursery;
mod old;
mod policy;
pub mod references;
mod roots;
mod soft;
mod verify;

use std::io;
use std::time::Instant;

use parking_lot::Mutex;
use peaberry_layout::ALIGNMENT;
use peaberry_platform::clock::processor_time;
use peaberry_platform::memory;
use peaberry_platform::memory::{HUGE_PAGE, Reservation};

use self::large::Large;
use self::nursery::Nursery;
use self::old::Old;
use self::policy::{GRAIN, Policy, RESERVE};
pub use self::references::Pending;
use self::soft::{Clearing, SoftPolicy};
use crate::class::ClassRef;
use crate::collection::{Cause, Collection, Statistics, Tally, Usage};
use crate::heap::roots::Roots;
use crate::monitor::Monitors;
use crate::object::Obj;
use crate::root::Strength;
use crate::thread::safepoint::World;
use crate::{Mutator, cards, events, metaspace, root};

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
    /// Mappings are limited, so large arrays get no addresses of their own.
    pub spares_addresses: bool,
    /// How long an unused soft reference is kept for each free megabyte.
    pub soft_milliseconds: u64,
}

/// A process has one at a time, because references, cards and roots are plain addresses.
pub struct Heap {
    state: Mutex<State>,
    pub pending_references: Pending,
}

struct State {
    monitors: &'static Monitors,
    old: Old,
    large: Large,
    nursery: Nursery,
    policy: Policy,
    soft: SoftPolicy,
    statistics: Statistics,
    last_collection: Instant,
    since_collection: usize,
    stress_interval: Option<usize>,
    verify: bool,
}

impl Heap {
    pub fn new(config: &Config, monitors: &'static Monitors) -> io::Result<Self> {
        let lowest = cards::reserve()?.end().max(LOWEST_START);
        // The nursery takes addresses twice: its own, and room for all of it in the old generation.
        let fixed = config.max + RESERVE + GRAIN + 2 * HUGE_PAGE;
        let room = Nursery::largest_eden_in((crate::space::LIMIT - lowest).saturating_sub(fixed) / 2);
        let policy = Policy::new(config.initial, config.max, config.nursery, room);
        let young_bytes = Nursery::reservation_for(policy.eden_capacity);
        let old_bytes = (config.max + RESERVE + GRAIN + young_bytes).next_multiple_of(HUGE_PAGE);
        // Half of the addresses that are left, because something else may be mapped among them.
        let spare = (crate::space::LIMIT - lowest).saturating_sub(old_bytes + young_bytes) / 2;
        let wanted = if config.spares_addresses || config.pretouch { 0 } else { config.max + HUGE_PAGE };
        let large_bytes = wanted.min(spare) / HUGE_PAGE * HUGE_PAGE;
        let space = Reservation::within(lowest, crate::space::LIMIT, old_bytes + large_bytes + young_bytes)?;
        space.prefer_huge_pages();
        let (old, rest) = space.split_at(space.start() + old_bytes);
        let (large, young) = rest.split_at(rest.start() + large_bytes);
        let mut heap = State {
            monitors,
            old: Old::new(old)?,
            large: Large::new(large),
            nursery: Nursery::new(young, policy.eden_capacity, config.pretouch),
            policy,
            soft: SoftPolicy::new(config.soft_milliseconds),
            statistics: Statistics::default(),
            last_collection: Instant::now(),
            since_collection: 0,
            stress_interval: config.stress_interval,
            verify: config.verify,
        };
        heap.resize_eden();
        if heap.nursery.eden_size() == 0 {
            return Err(io::ErrorKind::OutOfMemory.into());
        } else if config.pretouch {
            heap.old.touch(config.initial.saturating_sub(heap.nursery.eden_size()));
        }
        if !cards::serve_heap(large.start(), young.start()) {
            return Err(io::Error::other("this process already has a heap"));
        }
        Ok(Self { state: Mutex::new(heap), pending_references: Pending::default() })
    }

    /// Names `java.lang.ref.SoftReference`, whose clock the collector keeps.
    pub fn use_soft_references(&self, class: ClassRef) {
        self.state.lock().soft.use_class(class);
    }

    pub fn usage(&self) -> Usage {
        self.state.lock().usage()
    }

    pub fn statistics(&self) -> Statistics {
        self.state.lock().statistics
    }

    /// Forgets one of [`Statistics::peaks`].
    pub fn reset_peak(&self, generation: usize) {
        self.state.lock().statistics.peaks[generation] = 0;
    }

    /// Collects now. A safepoint.
    pub fn collect(&self, thread: &mut Mutator, cause: Cause) {
        thread.stop_the_world(|world| self.state.lock().collect(world, &self.pending_references, cause));
    }

    /// Collects, unless another thread has since there had been `collections`. False if the heap is full.
    fn collect_unless_done(&self, thread: &mut Mutator, collections: u64, cause: Cause) -> bool {
        thread.stop_the_world(|world| {
            let mut state = self.state.lock();
            state.statistics.collections() != collections || state.collect(world, &self.pending_references, cause)
        })
    }

    /// Collects fully, then lends every object to `body` while the world is still stopped and the heap locked.
    pub fn inspect<'s, R>(
        &self,
        thread: &mut Mutator<'s>,
        body: impl for<'w> FnOnce(&'w World<'_, 's>, &mut dyn Iterator<Item = Obj<'w>>) -> R,
    ) -> R {
        thread.stop_the_world(|world| {
            let mut state = self.state.lock();
            state.collect(world, &self.pending_references, Cause::Requested);
            #[expect(clippy::map_identity, reason = "it shortens the lifetime")]
            body(world, &mut state.old.objects().chain(state.large.arrays()).map(|object| -> Obj { object }))
        })
    }
}

impl Drop for Heap {
    /// Its threads must have detached.
    fn drop(&mut self) {
        let State { monitors, old, large, nursery, .. } = self.state.get_mut();
        monitors.deflate_idle();
        for strength in [Strength::Strong, Strength::Owned, Strength::Weak] {
            root::pool(strength).lock().for_each(|slot| slot.set(None));
        }
        old.restart();
        large.sweep_all();
        // SAFETY: no reference to an object is left.
        unsafe { memory::unmap(old.space.start(), nursery.space.end() - old.space.start()) };
        cards::forget_heap();
    }
}

impl State {
    /// The large arrays count as old, whatever their age.
    fn old_used(&self) -> usize {
        self.old.used() + self.large.used
    }

    fn usage(&self) -> Usage {
        let young = self.nursery.eden_size() + self.nursery.survivors.len();
        Usage {
            young_used: self.nursery.used(),
            young_committed: young,
            old_used: self.old_used(),
            old_committed: self.policy.old_limit.max(self.old_used()).max(self.policy.initial.saturating_sub(young)),
            max: self.policy.max,
        }
    }

    /// Whether the system grants the old generation `bytes` more, besides room for all that the nursery can hold.
    fn make_room(&mut self, bytes: usize) -> bool {
        self.old.make_room(bytes + self.nursery.eden_size() + self.nursery.survivors.len())
    }

    /// Gives the empty eden the size that the policy wants, or as much of it as the system grants.
    fn resize_eden(&mut self) {
        let mut size = self.policy.eden_size(self.old_used());
        while !((size == 0 || self.old.make_room(size + self.nursery.survivors.len())) && self.nursery.resize(size)) {
            size = size / 2 / GRAIN * GRAIN;
        }
    }

    /// Returns whether the allocation that caused the collection may go ahead.
    fn collect(&mut self, world: &World, pending: &Pending, cause: Cause) -> bool {
        let roots = &Roots { threads: world.threads, monitors: self.monitors, pending };
        let (start, before) = (Instant::now(), self.usage());
        events::announce(|listener| listener.collecting());
        self.monitors.deflate_idle();
        for thread in world.threads.iter().map(|thread| thread.innermost()) {
            thread.drop_tlab();
            thread.tlab_size.set(thread.tlab_size.get() / 4);
        }
        if self.verify {
            verify::check(roots, self);
        }
        let mut full = match cause {
            Cause::Eden => false,
            Cause::Stress => self.statistics.collections().is_multiple_of(STRESS_FULL_PERIOD),
            Cause::Large(_) => !self.large.arrays().any(Obj::is_young),
            Cause::Requested | Cause::Metadata | Cause::MetadataLastResort => true,
        };
        let request = if let Cause::Large(bytes) = cause { bytes } else { 0 };
        if !full {
            let began = processor_time();
            self.nursery.collect(roots, &mut self.old, &mut self.large, false);
            if cause == Cause::Eden {
                self.policy.after_minor(processor_time() - began, start - self.last_collection, self.old_used());
            }
            full = self.old_used() + self.nursery.used() + request > self.policy.old_limit
                || (request > 0 && !self.make_room(request));
        }
        let mut fits = !full || self.collect_fully(roots, request, cause == Cause::MetadataLastResort);
        self.resize_eden();
        // Memory that is kept for later must not take the heap past its maximum.
        let limit = self.policy.old_limit.min(self.policy.max.saturating_sub(self.nursery.footprint()));
        let spare = self.large.settle(limit.saturating_sub(self.old_used()), full);
        self.old.trim(limit.saturating_sub(self.large.used + spare));
        fits &= self.make_room(request);
        self.soft.advance_clock();
        if self.verify {
            verify::check(roots, self);
        }
        self.record(full, cause, start, before);
        fits
    }

    fn collect_fully(&mut self, roots: &Roots, request: usize, is_last_resort: bool) -> bool {
        self.nursery.collect(roots, &mut self.old, &mut self.large, true);
        self.nursery.release_survivor_spaces();
        let clears_all = is_last_resort || self.policy.under_pressure();
        let clearing = if clears_all { Clearing::All } else { self.soft.clearing(self.policy.free()) };
        compact::collect(roots, &mut self.old, &mut self.large, clearing);
        let admits = |heap: &mut Self| heap.policy.admits(heap.old_used() + request) && heap.make_room(request + GRAIN);
        if !clears_all && !admits(self) {
            compact::collect(roots, &mut self.old, &mut self.large, Clearing::All);
        }
        let fits = admits(self);
        self.policy.after_full(self.old_used() + if fits { request } else { 0 });

        metaspace::reset_threshold();
        fits
    }

    fn record(&mut self, is_full: bool, cause: Cause, start: Instant, before: Usage) {
        let (ordinal, pause, after) = (self.statistics.collections(), start.elapsed(), self.usage());
        self.last_collection = start + pause;
        self.since_collection = 0;
        let Statistics { minor, full, peaks } = &mut self.statistics;
        *peaks = [peaks[0].max(before.young_used), peaks[1].max(before.old_used)];
        let tally = if is_full { full } else { minor };
        let collection =
            Collection { is_full, ordinal, number: tally.count + 1, cause, start, end: start + pause, before, after };
        *tally = Tally { count: collection.number, time: tally.time + pause, last: Some(collection) };
        events::announce(|listener| listener.collected(&collection));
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
