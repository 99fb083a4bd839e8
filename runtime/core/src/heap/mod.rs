//! A precise, generational, moving heap in one reservation: the old generation, the large arrays, then the nursery.
//! `docs/memory.md` explains the design.
//!
//! Minor collections stop the world and copy. The old generation is marked, swept and prepared for evacuation in
//! short steps while the program runs; no step is under way in a pause. A full collection is the last resort. There is
//! always room in the old generation for all of the nursery, which is why a promotion cannot fail.
//!
//! Locks are taken in this order: the state, the large arrays, the old generation's free space.

// The spaces.
mod bitmap;
mod free;
mod holes;
mod large;
mod nursery;
mod old;

// What the tracers share.
mod gang;
mod place;
pub mod references;
mod roots;
mod soft;

// The tracers.
mod compact;
mod copier;
mod evacuation;
mod marker;
mod marking;
mod minor;
mod promote;
mod verify;

// When they run.
mod allocate;
mod background;
mod cycle;
mod pacer;
mod pause;
mod policy;
mod tenuring;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use peaberry_platform::memory;
use peaberry_platform::memory::{HUGE_PAGE, Reservation};

use self::background::Background;
use self::cycle::{Cycle, Progress};
use self::evacuation::Evacuation;
use self::gang::Gang;
use self::large::Large;
use self::marking::Marking;
use self::nursery::{Eden, Nursery};
use self::old::{Old, REGION};
use self::pacer::{Level, Pacer};
use self::pause::Wish;
use self::policy::{GRAIN, Policy, RESERVE};
pub use self::references::Pending;
use self::soft::SoftPolicy;
use crate::class::ClassRef;
use crate::collection::{Cause, Statistics, Usage};
use crate::monitor::Monitors;
use crate::object::Obj;
use crate::root::Strength;
use crate::thread::safepoint::World;
use crate::{Mutator, cards, root, space};

/// Leaves room for a program's own executable and its `brk` area.
const LOWEST_START: usize = 1 << 30;

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub initial: usize,
    pub max: usize,
    /// The heap stays below this while live data lets it.
    pub soft_max: Option<usize>,
    pub nursery: Option<usize>,
    pub pause_goal: Option<Duration>,
    /// The threads that work in a pause, with the one that begins it.
    pub workers: usize,
    /// Those that work while the program runs. With none, threads do that work as they allocate.
    pub concurrent_workers: usize,
    /// Collect after this many bytes.
    pub stress_interval: Option<usize>,
    /// Begin each cycle when the last has ended, evacuate in all of them, and share all work.
    pub is_continuous: bool,
    pub verify: bool,
    /// Back the initial heap with memory at once.
    pub pretouch: bool,
    /// Mappings are limited, so large arrays get no addresses of their own.
    pub spares_addresses: bool,
    /// How long an unused soft reference is kept for each free megabyte.
    pub soft_milliseconds: u64,
}

/// A process has one at a time, because references, cards and roots are plain addresses.
pub struct Heap(Arc<Collector>);

/// All that a full collection has left.
pub struct Objects<'w> {
    old: &'w Old,
    large: Vec<Obj<'w>>,
}

impl<'w> Objects<'w> {
    pub fn iter(&self) -> impl Iterator<Item = Obj<'w>> {
        #[expect(clippy::map_identity, reason = "it shortens the lifetime")]
        self.old.objects().map(|object| -> Obj<'w> { object }).chain(self.large.iter().copied())
    }
}

/// What the program's threads share with the collector's own.
struct Collector {
    config: Config,
    space: Reservation,
    state: Mutex<State>,
    eden: Eden,
    old: Old,
    large: Mutex<Large>,
    marking: Marking,
    evacuation: Evacuation,
    progress: Progress,
    gang: Gang,
    background: Background,
    monitors: &'static Monitors,
    pending: Pending,
    pauses: AtomicU64,
    /// Larger objects are not made in eden.
    largest_in_eden: AtomicUsize,
    /// What has been allocated since the last pause. Only counted under `-XX:GCStress`.
    stress_bytes: AtomicUsize,
}

struct State {
    nursery: Nursery,
    policy: Policy,
    pacer: Pacer,
    cycle: Cycle,
    soft: SoftPolicy,
    statistics: Statistics,
    /// When the last pause ended, and how long it was.
    last_pause: (Instant, Duration),
}

/// The room in free regions that promoting so many bytes may need. The ends of regions and of buffers are wasted.
fn room_to_promote(bytes: usize, workers: usize) -> usize {
    bytes + bytes / 2 + workers * 4 * promote::HANDFUL
}

impl Heap {
    pub fn new(config: &Config, monitors: &'static Monitors) -> io::Result<Self> {
        let lowest = cards::reserve()?.end().max(LOWEST_START);
        // The nursery takes its own addresses, and room for all of it in the old generation.
        let fixed = config.max + RESERVE + GRAIN + 8 * REGION + room_to_promote(0, config.workers);
        let policy = Policy::new(config, Nursery::largest_eden_in((space::limit() - lowest).saturating_sub(fixed) / 3));
        let young_bytes = Nursery::reservation_for(policy.eden_capacity);
        let old_bytes = (fixed + room_to_promote(young_bytes, 0)) / REGION * REGION;
        // Half of the addresses that are left, because something else may be mapped among them.
        let spare = (space::limit() - lowest).saturating_sub(old_bytes + young_bytes) / 2;
        let wanted = if config.spares_addresses || config.pretouch { 0 } else { config.max + HUGE_PAGE };
        let large_bytes = wanted.min(spare) / HUGE_PAGE * HUGE_PAGE;
        let space = Reservation::within(lowest, space::limit(), old_bytes + large_bytes + young_bytes)?;
        space.prefer_huge_pages();
        let (old, rest) = space.split_at(space.start() + old_bytes);
        let (large, young) = rest.split_at(rest.start() + large_bytes);
        let state = State {
            nursery: Nursery::new(young, policy.eden_capacity, config.pretouch),
            policy,
            pacer: Pacer::new(config),
            cycle: Cycle::default(),
            soft: SoftPolicy::new(config.soft_milliseconds),
            statistics: Statistics::default(),
            last_pause: (Instant::now(), Duration::ZERO),
        };
        let heap = Collector {
            config: config.clone(),
            space,
            state: Mutex::new(state),
            eden: Eden::default(),
            old: Old::new(old)?,
            large: Mutex::new(Large::new(large)),
            marking: Marking::new(old.start()..large.end())?,
            evacuation: Evacuation::default(),
            progress: Progress::default(),
            gang: Gang::new(config.workers, config.is_continuous),
            background: Background::default(),
            monitors,
            pending: Pending::default(),
            pauses: 0.into(),
            largest_in_eden: 0.into(),
            stress_bytes: 0.into(),
        };
        let eden = heap.resize(&mut heap.state.lock(), Level::default());
        if eden == 0 {
            return Err(io::ErrorKind::OutOfMemory.into());
        } else if config.pretouch {
            heap.old.touch(config.initial.saturating_sub(eden));
        }
        if !cards::serve_heap(large.start(), young.start()) {
            return Err(io::Error::other("this process already has a heap"));
        }
        Ok(Self(Arc::new(heap)))
    }

    /// Names `java.lang.ref.SoftReference`, whose clock the collector keeps.
    pub fn use_soft_references(&self, class: ClassRef) {
        self.0.state.lock().soft.use_class(class);
    }

    pub fn pending_references(&self) -> &Pending {
        &self.0.pending
    }

    pub fn usage(&self) -> Usage {
        self.0.usage(&self.0.state.lock(), &self.0.large.lock())
    }

    pub fn statistics(&self) -> Statistics {
        self.0.state.lock().statistics
    }

    /// Forgets one of [`Statistics::peaks`].
    pub fn reset_peak(&self, generation: usize) {
        self.0.state.lock().statistics.peaks[generation] = 0;
    }

    /// Collects now, in one pause: the nursery for [`Cause::Eden`], otherwise all. A safepoint.
    pub fn collect(&self, thread: &mut Mutator, cause: Cause) {
        self.0.pause(thread, cause, if cause == Cause::Eden { Wish::Young } else { Wish::Full }, None);
    }

    /// Frees what is dead now, by a concurrent cycle in which this thread takes part. A safepoint.
    pub fn collect_concurrently(&self, thread: &mut Mutator, cause: Cause) {
        self.0.collect_concurrently(thread, cause);
    }

    /// Begins a concurrent cycle. If one is marking already, helps that to its end instead. A safepoint.
    pub fn begin_cycle(&self, thread: &mut Mutator, cause: Cause) {
        if !self.0.finish_marking(thread) {
            self.0.begin_cycle(thread, cause);
        }
    }

    /// Does a little of the cycle's work, or the pause that it is waiting for. False if there is no cycle. A safepoint.
    pub fn advance_cycle(&self, thread: &mut Mutator) -> bool {
        self.0.help(thread)
    }

    /// Collects fully, then lends every object to `body` while the world is still stopped.
    pub fn inspect<'s, R>(
        &self,
        thread: &mut Mutator<'s>,
        body: impl for<'w> FnOnce(&'w World<'_, 's>, &Objects<'w>) -> R,
    ) -> R {
        thread.stop_the_world(|world| {
            self.0.collect(world.threads, Cause::Requested, Wish::Full);
            let large = self.0.large.lock().arrays().collect();
            body(world, &Objects { old: &self.0.old, large })
        })
    }
}

impl Drop for Heap {
    /// Its threads must have detached.
    fn drop(&mut self) {
        let heap = &self.0;
        heap.background.close();
        heap.marking.abandon(&heap.old, &heap.large.lock());
        heap.monitors.deflate_idle();
        for strength in [Strength::Strong, Strength::Owned, Strength::Weak] {
            root::pool(strength).lock().for_each(|slot| slot.set(None));
        }

        // SAFETY: no reference to an object is left.
        unsafe { memory::unmap(heap.space.start(), heap.space.end() - heap.space.start()) };
        cards::forget_heap();
    }
}

impl Collector {
    /// The large arrays count as old, whatever their age.
    fn level(&self, large: &Large) -> Level {
        let sizes = self.old.sizes();
        Level { used: sizes.used + large.used, footprint: sizes.footprint + large.used }
    }

    fn usage(&self, State { nursery, pacer, .. }: &State, large: &Large) -> Usage {
        let (young, level) = (nursery.eden_size() + nursery.survivor_bytes, self.level(large));
        Usage {
            young_used: self.eden.used(nursery).len() + nursery.survivor_bytes,
            young_committed: young,
            old_used: level.used,
            old_committed: pacer.wanted.max(level.footprint).max(pacer.initial.saturating_sub(young)),
            max: pacer.max,
        }
    }

    /// What the old generation must keep in free regions, for an eden of this size.
    fn reserve_for(&self, nursery: &Nursery, eden: usize) -> usize {
        room_to_promote(eden + nursery.survivor_bytes, self.gang.size)
    }

    /// Gives the empty eden the size that the policy wants, or as much of it as the system grants, and returns that.
    fn resize(&self, State { nursery, policy, pacer, .. }: &mut State, level: Level) -> usize {
        let mut size = policy.eden_size(level.used);
        while !((size == 0 || self.old.make_room(self.reserve_for(nursery, size))) && nursery.resize(size)) {
            size = size / 2 / GRAIN * GRAIN;
        }
        self.eden.reset(nursery);
        self.largest_in_eden.store(allocate::largest_in_eden(size), std::sync::atomic::Ordering::Relaxed);
        pacer.resize(size, nursery.footprint());
        size
    }
}
