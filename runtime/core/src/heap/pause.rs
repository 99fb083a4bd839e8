//! What happens while the world is stopped for the collector.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use peaberry_platform::clock::processor_time;

use super::cycle::Phase;
use super::large::Large;
use super::minor::{self, Duties};
use super::old::REGION;
use super::pacer::Level;
use super::policy::{GRAIN, Sample};
use super::roots::Roots;
use super::soft::Clearing;
use super::{Collector, State, compact, room_to_promote, verify};
use crate::collection::{Cause, Collection, Kind, Statistics, Tally, Usage, Work};
use crate::{Mutator, Thread, events, loader, metaspace};

/// If minor collections usually take this long, each calls for help at once.
const LONG_MINOR: Duration = Duration::from_millis(1);
/// A minor collection sweeps for at most this long, to find holes for what it promotes.
const SWEEPING: Duration = Duration::from_micros(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wish {
    /// A minor collection, and whatever else is due.
    Young,
    /// One that promotes all, and then begins a cycle unless one is marking.
    Cycle,
    Full,
}

struct Pause<'a> {
    heap: &'a Collector,
    state: &'a mut State,
    large: &'a mut Large,
    roots: Roots<'a>,
    cause: Cause,
    start: Instant,
    work: Work,
}

impl Collector {
    /// Collects, unless another thread has since there had been so many `pauses`. False if the heap is full.
    pub(super) fn pause(self: &Arc<Self>, thread: &mut Mutator, cause: Cause, wish: Wish, pauses: Option<u64>) -> bool {
        let is_done = || pauses.is_some_and(|pauses| pauses != self.pauses.load(Relaxed));
        let Some(fits) = thread.stop_the_world_unless(is_done, |world| self.collect(world.threads, cause, wish)) else {
            return true;
        };
        let threads = thread.set;
        thread.blocked(|| self.after_pause(threads));
        fits
    }

    /// Returns whether the allocation that caused the collection may go ahead.
    pub(super) fn collect(&self, threads: &[&'static Thread], cause: Cause, wish: Wish) -> bool {
        let (start, state, large) = (Instant::now(), &mut *self.state.lock(), &mut *self.large.lock());
        let (before, roots) =
            (self.usage(state, large), Roots { threads, monitors: self.monitors, pending: &self.pending });
        events::announce(|listener| listener.collecting());
        self.monitors.deflate_idle();
        for thread in threads.iter().map(|thread| thread.innermost()) {
            thread.drop_tlab();
            thread.tlab_size.set(thread.tlab_size.get() / 4);
        }
        let mut pause = Pause { heap: self, state, large, roots, cause, start, work: Work::default() };
        pause.verify();
        let kind = if wish == Wish::Full { Kind::Full } else { pause.collect_young(wish) };
        let mut fits = kind != Kind::Full || pause.collect_fully();
        let level = pause.level();
        let eden = self.resize(pause.state, level);
        if let (Kind::Full, Cause::Large(bytes)) = (kind, cause) {
            fits &= self.old.make_room(bytes + REGION + self.reserve_for(&pause.state.nursery, eden));
        }
        self.set_pace(pause.state, level);
        pause.large.end_period(kind == Kind::Full || cause == Cause::Idle);
        pause.state.soft.advance_clock();
        pause.verify();
        pause.record(kind, before);
        fits
    }
}

impl Pause<'_> {
    fn level(&self) -> Level {
        self.heap.level(self.large)
    }

    fn verify(&self) {
        if self.heap.config.verify {
            verify::check_references(self.heap, &self.state.nursery, self.large, &self.roots);
        }
    }

    /// Also begins or ends a marking, if that is due. Says what kind of pause this is.
    fn collect_young(&mut self, wish: Wish) -> Kind {
        let (heap, began) = (self.heap, processor_time());
        let allocated = heap.eden.used(&self.state.nursery).len() + self.large.fresh;
        let time_on_stacks = self.copy(wish == Wish::Cycle);
        let (level, State { nursery, policy, pacer, cycle, last_pause, .. }) = (self.level(), &mut *self.state);
        pacer.after_minor(allocated, self.work.dirty_cards, self.work.promoted, level);
        cycle.allocated_since_rest += allocated;
        if self.cause == Cause::Eden {
            policy.after_minor(Sample {
                pause: processor_time() - began,
                fixed: time_on_stacks / heap.gang.size as u32,
                since_last: self.start - last_pause.0,
                old_used: level.used,
                turnover: pacer.turnover(),
                are_long_lived: nursery.tenuring.are_long_lived(),
            });
        }
        let has_marked = heap.phase() == Phase::Marking && self.try_to_end_marking();
        if self.is_exhausted() {
            return Kind::Full;
        }
        let is_due = match heap.phase() {
            Phase::Marking => false,
            _ if wish == Wish::Cycle => true,
            Phase::Sweeping => false,
            Phase::Idle if heap.config.is_continuous => true,
            Phase::Idle => self.state.pacer.wants_cycle(self.level()),
            Phase::Remembering | Phase::Evacuating => self.state.pacer.needs_cycle(self.level()),
        };
        if is_due && !has_marked {
            self.begin_marking();
        }
        if has_marked { Kind::Remark } else { Kind::Young }
    }

    /// While marking goes on, its pace holds allocation back instead.
    fn is_exhausted(&self) -> bool {
        let (heap, State { nursery, policy, pacer, .. }) = (self.heap, &*self.state);
        (heap.phase() != Phase::Marking && pacer.is_exhausted(self.level()))
            || policy.eden_size(self.level().used) == 0
            || !heap.old.make_room(heap.reserve_for(nursery, GRAIN))
    }

    /// The minor collection itself. Returns the time that it spent on stacks.
    fn copy(&mut self, promotes_all: bool) -> Duration {
        let (heap, State { nursery, policy, cycle, .. }) = (self.heap, &mut *self.state);
        let (phase, young) = (heap.phase(), heap.eden.used(nursery).len());
        while phase == Phase::Sweeping && heap.old.available() < young / 2 && self.start.elapsed() < SWEEPING {
            if !heap.old.sweep_one() {
                break;
            }
        }
        let has_room = |bytes| heap.old.make_room(heap.reserve_for(nursery, young) + room_to_promote(bytes, 0));
        let time = policy.goal.saturating_sub(policy.usual_pause * u32::from(self.cause == Cause::Eden));
        let regions = match phase {
            Phase::Evacuating => heap.evacuation.choose(
                &heap.old,
                time.mul_f64(cycle.evacuation_share * heap.gang.size as f64),
                has_room,
            ),
            _ => Vec::new(),
        };
        let duties = Duties {
            promotes_all,
            is_long: policy.usual_pause > LONG_MINOR || !regions.is_empty(),
            marking: Some(&heap.marking).filter(|_| phase == Phase::Marking),
            evacuation: Some(&heap.evacuation).filter(|_| matches!(phase, Phase::Remembering | Phase::Evacuating)),
            evacuates: !regions.is_empty(),
        };
        let outcome = minor::collect((&heap.old, self.large, nursery), &heap.gang, &self.roots, duties);
        heap.eden.reset(nursery);
        regions.iter().for_each(|&(region, live)| heap.old.vacate(region, live));
        self.work = Work {
            promoted: outcome.promoted,
            dirty_cards: outcome.dirty_cards,
            evacuated_regions: regions.len(),
            tenuring_threshold: nursery.tenuring.threshold,
            ..self.work
        };
        if !regions.is_empty() {
            let factor = policy.goal.div_duration_f64(self.start.elapsed()) * 0.75;
            cycle.evacuation_share = (cycle.evacuation_share * factor.clamp(0.5, 1.5)).clamp(0.01, 1.0);
        }
        if phase == Phase::Evacuating && (regions.is_empty() || heap.evacuation.is_done()) {
            heap.evacuation.abandon(&heap.old);
            heap.enter(self.state, Phase::Idle);
        }
        outcome.time_on_stacks
    }

    /// Leaves no marks and no candidates.
    fn end_cycle(&mut self) {
        let heap = self.heap;
        match heap.phase() {
            Phase::Idle => return,
            Phase::Marking => heap.marking.abandon(&heap.old, self.large),
            Phase::Sweeping => while heap.old.sweep_one() || loader::free_some_unloaded() {},
            Phase::Remembering | Phase::Evacuating => heap.evacuation.abandon(&heap.old),
        }
        heap.enter(self.state, Phase::Idle);
    }

    fn soft_clearing(&self) -> Clearing {
        let State { pacer, soft, .. } = &*self.state;
        if self.cause == Cause::MetadataLastResort || pacer.under_pressure() {
            Clearing::All
        } else {
            soft.clearing(pacer.free())
        }
    }

    fn begin_marking(&mut self) {
        self.end_cycle();
        let (heap, level, soft) = (self.heap, self.level(), self.soft_clearing());
        heap.marking.begin(&heap.old, &self.roots, soft);
        self.state.pacer.begin_marking(level);
        self.state.cycle.begin(self.state.statistics.collections(), self.cause == Cause::Idle);
        if self.cause == Cause::Idle {
            self.state.policy.rest();
            self.state.nursery.release_all();
        }
        metaspace::reset_threshold();
        heap.enter(self.state, Phase::Marking);
    }

    /// Does what is left, if the markers have run out of work and it is little. Each attempt that fails may take longer.
    fn try_to_end_marking(&mut self) -> bool {
        let (heap, before, State { policy, pacer, cycle, .. }) = (self.heap, self.level(), &mut *self.state);
        if !heap.progress.take_exhaustion() && !pacer.is_overdue(heap.marking.work.load(Relaxed)) {
            return false;
        }
        cycle.attempts += 1;
        let deadline = Instant::now().checked_add(policy.goal.saturating_mul(1 << (cycle.attempts / 4).min(20)) / 3);
        if !heap.marking.complete(&heap.old, &heap.gang, &self.roots, deadline) {
            return false;
        }

        self.conclude_marking();
        let (traced, work) = (heap.marking.traced.load(Relaxed), heap.marking.work.load(Relaxed));
        self.state.cycle.unused_holes = heap.old.begin_sweep(traced + heap.marking.promoted.load(Relaxed));
        let (after, reached) = (self.level(), traced + self.large.used);
        self.state.pacer.after_marking(before, after, reached, work);
        heap.enter(self.state, Phase::Sweeping);
        true
    }

    fn conclude_marking(&mut self) {
        let heap = self.heap;
        if heap.config.verify {
            verify::check_marks(heap, &self.roots);
        }
        heap.marking.conclude(&heap.old, self.large, &heap.gang, &self.roots);
        metaspace::reset_threshold();
    }

    fn collect_fully(&mut self) -> bool {
        self.end_cycle();
        let (before, request) = (self.level(), if let Cause::Large(bytes) = self.cause { bytes } else { 0 });
        self.copy(true);
        self.state.nursery.release_survivor_spaces();
        let soft = self.soft_clearing();
        let mut fits = self.compact(soft, request);
        if !fits && !matches!(soft, Clearing::All) {
            fits = self.compact(Clearing::All, request);
        }
        let after = self.level();
        self.state.pacer.after_full(before, after, after.used + if fits { request } else { 0 });
        fits
    }

    /// Returns whether there is then room for the request.
    fn compact(&mut self, soft: Clearing, request: usize) -> bool {
        let heap = self.heap;
        heap.marking.begin(&heap.old, &self.roots, soft);
        heap.marking.complete(&heap.old, &heap.gang, &self.roots, None);
        self.conclude_marking();
        while loader::free_some_unloaded() {}
        compact::slide(&heap.old, self.large, &heap.gang, &self.roots);
        self.state.pacer.admits(self.level().used + request)
            && heap.old.make_room(request + heap.reserve_for(&self.state.nursery, GRAIN))
    }

    fn record(self, kind: Kind, before: Usage) {
        let Self { heap, state, large, cause, start, work, .. } = self;
        let (ordinal, after, end) = (state.statistics.collections(), heap.usage(state, large), Instant::now());
        state.last_pause = (end, end - start);
        heap.pauses.fetch_add(1, Relaxed);
        heap.stress_bytes.store(0, Relaxed);
        let Statistics { tallies, peaks } = &mut state.statistics;
        *peaks = [peaks[0].max(before.young_used), peaks[1].max(before.old_used)];
        let (tally, work) =
            (&mut tallies[kind as usize], Work { shared: heap.gang.take_time(), workers: heap.gang.size, ..work });
        let collection = Collection { kind, ordinal, number: tally.count + 1, cause, start, end, before, after, work };
        *tally = Tally { count: collection.number, time: tally.time + (end - start), last: Some(collection) };
        events::announce(|listener| listener.collected(&collection));
    }
}
