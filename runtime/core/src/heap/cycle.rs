//! The concurrent cycle: its phases, the steps that advance them, and the share of those that allocating threads do.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU8};
use std::time::{Duration, Instant};

use super::marker::CARD_WORK;
use super::old::REGION;
use super::pacer::Level;
use super::pause::Wish;
use super::{Collector, State};
use crate::collection::{Cause, ConcurrentPhase};
use crate::{Mutator, events, loader};

/// How long a thread waits when all the work that is left is in other hands.
pub(super) const WAIT: Duration = Duration::from_micros(100);
/// A rate at which no allocation goes ahead.
const HALT: isize = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Idle,
    Marking,
    Sweeping,
    /// Finding the references to the candidates for evacuation.
    Remembering,
    Evacuating,
}

impl Phase {
    /// As the tools that read HotSpot's logs spell it.
    fn name(self) -> Option<&'static str> {
        match self {
            Self::Idle => None,
            Self::Marking => Some("Mark"),
            Self::Sweeping => Some("Sweep"),
            Self::Remembering | Self::Evacuating => Some("Relocate"),
        }
    }
}

pub(super) enum Step {
    Worked,
    /// Others are doing the last of this phase.
    Waiting,
    NeedsPause,
    Idle,
}

/// What threads read and write without the heap's lock.
#[derive(Default)]
pub(super) struct Progress {
    phase: AtomicU8,
    /// Whether the markers have run out of work since the last attempt to end the marking.
    was_exhausted: AtomicBool,
    /// The marking work that each kilobyte allocated adds to what is due. In other phases, the steps for each allocation.
    rate: AtomicIsize,
    due: AtomicIsize,
}

impl Progress {
    pub fn take_exhaustion(&self) -> bool {
        self.was_exhausted.swap(false, Relaxed)
    }
}

pub(super) struct Cycle {
    /// That of the pause that began it.
    ordinal: u64,
    phase_began: Instant,
    pub attempts: u32,
    /// How much of the time that is to spare a pause spends on evacuation. Its cost is hard to foresee.
    pub evacuation_share: f64,
    pub unused_holes: usize,
    /// The program is idle, so all the memory that can go back to the system should.
    pub is_thrifty: bool,
    pub allocated_since_rest: usize,
}

impl Default for Cycle {
    fn default() -> Self {
        Self {
            ordinal: 0,
            phase_began: Instant::now(),
            attempts: 0,
            evacuation_share: 0.125,
            unused_holes: 0,
            is_thrifty: false,
            allocated_since_rest: 0,
        }
    }
}

impl Cycle {
    pub fn begin(&mut self, ordinal: u64, is_thrifty: bool) {
        let allocated_since_rest = if is_thrifty { 0 } else { self.allocated_since_rest };
        *self = Self { ordinal, is_thrifty, allocated_since_rest, ..Self::default() };
    }
}

impl Collector {
    pub(super) fn phase(&self) -> Phase {
        use Phase::*;
        [Idle, Marking, Sweeping, Remembering, Evacuating][usize::from(self.progress.phase.load(Acquire))]
    }

    pub(super) fn enter(&self, State { cycle, .. }: &mut State, phase: Phase) {
        let (ended, began, ordinal) = (self.phase().name(), phase.name(), cycle.ordinal);
        self.progress.take_exhaustion();
        self.progress.phase.store(phase as u8, Release);
        if ended != began {
            let time = std::mem::replace(&mut cycle.phase_began, Instant::now()).elapsed();
            for (name, time) in ended.map(|name| (name, Some(time))).into_iter().chain(began.map(|name| (name, None))) {
                events::announce(|listener| listener.cycle_advanced(&ConcurrentPhase { ordinal, name, time }));
            }
        }
    }

    /// For a thread that holds pauses off: one that is running, or in [`crate::thread::Threads::between_pauses`].
    pub(super) fn step(&self) -> Step {
        match self.phase() {
            Phase::Idle if self.config.is_continuous => Step::NeedsPause,
            Phase::Idle => Step::Idle,
            Phase::Marking if self.marking.step(&self.old) => Step::Worked,
            Phase::Marking if self.marking.is_exhausted() => {
                self.progress.was_exhausted.store(true, Relaxed);
                Step::NeedsPause
            }
            Phase::Sweeping if self.old.sweep_one() || loader::free_some_unloaded() || self.end_sweep() => Step::Worked,
            Phase::Remembering if self.evacuation.step(&self.old) => Step::Worked,
            Phase::Remembering if self.evacuation.has_walked() => {
                let mut state = self.state.lock();
                if self.phase() == Phase::Remembering {
                    self.enter(&mut state, Phase::Evacuating);
                }
                Step::Worked
            }
            Phase::Evacuating => Step::NeedsPause,
            _ => Step::Waiting,
        }
    }

    /// Evacuation follows if the holes take much more memory than the heap should, or have been of no use.
    fn end_sweep(&self) -> bool {
        let (state, large) = (&mut *self.state.lock(), self.large.lock());
        let Some(occupancy) = (self.phase() == Phase::Sweeping).then(|| self.old.take_occupancy()).flatten() else {
            return false;
        };
        let (State { pacer, cycle, .. }, level) = (&*state, self.level(&large));
        let in_holes = level.footprint - level.used;
        let (wanted, densest) = if self.config.is_continuous {
            (4 * REGION, REGION - 1)
        } else if cycle.is_thrifty {
            (level.footprint.saturating_sub(pacer.initial), REGION / 4 * 3)
        } else if pacer.spread() > 0.25 && cycle.unused_holes > level.footprint / 8 {
            (cycle.unused_holes, REGION / 4 * 3)
        } else if level.footprint > pacer.ceiling / 4 * 5 {
            (level.footprint - pacer.wanted, REGION / 2)
        } else {
            (0, 0)
        };
        let is_worthwhile = self.config.is_continuous || wanted.min(in_holes) > (4 * REGION).max(level.footprint / 16);
        let evacuates = is_worthwhile && self.evacuation.begin(&self.old, &large, occupancy, wanted, densest);
        self.enter(state, if evacuates { Phase::Remembering } else { Phase::Idle });
        true
    }

    /// Ends each pause.
    pub(super) fn set_pace(&self, State { nursery, pacer, .. }: &State, level: Level) {
        let (done, is_alone) = (self.marking.work.load(Relaxed), !self.background.is_at_work(&self.config));
        let rate = match self.phase() {
            Phase::Idle => 0,
            Phase::Marking => {
                // Once only cards are left, they must be scanned much faster than they are dirtied.
                let for_cards = if self.marking.is_at_cards() {
                    4.0 * CARD_WORK as f64 * pacer.cards_per_allocation()
                } else {
                    0.0
                };
                ((pacer.work_per_allocation(level, done).max(for_cards) * 1024.0) as isize).clamp(1, HALT)
            }
            _ if pacer.wants_cycle(level) || pacer.runway(level) < pacer.live / 2 => 4,
            _ => is_alone.into(),
        };
        // The collector's own threads work in bursts, so they may fall a little behind.
        let grace = if is_alone || rate == HALT || self.marking.is_at_cards() {
            0
        } else {
            rate * (nursery.eden_size() / 2 / 1024) as isize
        };
        self.progress.due.store(done as isize - grace, Relaxed);
        self.progress.rate.store(rate, Relaxed);
        self.background.to_prepare.store(pacer.to_prepare(level), Relaxed);
    }

    /// Comes before a thread takes memory: if the cycle is behind, the thread works or waits. A safepoint.
    #[inline]
    pub(super) fn keep_pace(self: &Arc<Self>, thread: &mut Mutator, bytes: usize) {
        let Progress { rate, due, .. } = &self.progress;
        match rate.load(Relaxed) {
            0 => {}
            rate if self.phase() == Phase::Marking => {
                due.fetch_add(rate * bytes.div_ceil(1024) as isize, Relaxed);
                while self.phase() == Phase::Marking && (self.marking.work.load(Relaxed) as isize) < due.load(Relaxed) {
                    self.help(thread);
                }
            }
            steps => (0..steps.min(4)).for_each(|_| _ = self.step()),
        }
    }

    /// False if there is no cycle. A safepoint.
    pub(super) fn help(self: &Arc<Self>, thread: &mut Mutator) -> bool {
        let pauses = self.pauses.load(Relaxed);
        match self.step() {
            Step::Worked => thread.poll(),
            Step::Waiting => thread.blocked(|| std::thread::sleep(WAIT)),
            Step::NeedsPause => _ = self.pause(thread, Cause::Cycle, Wish::Young, Some(pauses)),
            Step::Idle => return false,
        }
        true
    }

    /// False if there was no marking. A safepoint.
    pub(super) fn finish_marking(self: &Arc<Self>, thread: &mut Mutator) -> bool {
        let marking = || (self.phase() == Phase::Marking).then(|| self.state.lock().cycle.ordinal);
        let this = marking();
        while this.is_some() && marking() == this {
            self.help(thread);
        }
        this.is_some()
    }

    pub(super) fn begin_cycle(self: &Arc<Self>, thread: &mut Mutator, cause: Cause) {
        while self.phase() == Phase::Sweeping {
            self.help(thread);
        }
        self.pause(thread, cause, Wish::Cycle, None);
    }

    pub(super) fn collect_concurrently(self: &Arc<Self>, thread: &mut Mutator, cause: Cause) {
        // A marking that has begun may have reached what has died since.
        self.finish_marking(thread);
        self.begin_cycle(thread, cause);
        self.finish_marking(thread);
        while loader::free_some_unloaded() {
            thread.poll();
        }
    }
}
