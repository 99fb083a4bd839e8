//! The threads that advance a cycle while the program runs, and give memory back to the system.
//!
//! They are not attached: they touch the heap only between pauses, and hold no reference across one.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::cycle::{Phase, Step, WAIT};
use super::old::REGION;
use super::pause::Wish;
use super::policy::MB;
use super::{Collector, Config, State};
use crate::collection::Cause;
use crate::metaspace;
use crate::thread::Threads;

/// A program counts as idle after so long without a pause.
const QUIET: Duration = Duration::from_secs(5);
/// One that has allocated little since it was last idle is looked at again after so long.
const LONG_QUIET: Duration = Duration::from_secs(300);
/// A heap that takes less than this, beyond its initial size, is left alone.
const NEGLIGIBLE: usize = 32 * MB;

#[derive(Default)]
pub(super) struct Background {
    /// `None` until they are first needed.
    threads: Mutex<Option<Vec<JoinHandle<()>>>>,
    was_refused: AtomicBool,
    is_closed: AtomicBool,
    /// What a minor collection is expected to take in new regions.
    pub to_prepare: AtomicUsize,
}

impl Background {
    pub fn is_at_work(&self, config: &Config) -> bool {
        config.concurrent_workers > 0 && !self.was_refused.load(Relaxed)
    }

    fn wake(&self) {
        self.threads.lock().iter().flatten().for_each(|thread| thread.thread().unpark());
    }

    pub fn close(&self) {
        self.is_closed.store(true, Relaxed);
        self.wake();
        let threads = self.threads.lock().replace(Vec::new());
        threads.into_iter().flatten().for_each(|thread| _ = thread.join());
    }
}

impl Collector {
    /// What a pause leaves until the program runs again. The caller must not be running.
    pub(super) fn after_pause(self: &Arc<Self>, threads: &'static Threads) {
        self.gang.grow();
        if self.phase() != Phase::Idle || self.is_worth_trimming() {
            self.background.threads.lock().get_or_insert_with(|| self.spawn(threads));
        }
        if self.phase() != Phase::Idle || self.old.sizes().spare < 2 * self.background.to_prepare.load(Relaxed) {
            self.background.wake();
        }
        // After a sweep there may be much, and that is not the program's job.
        if self.phase() == Phase::Idle || !self.background.is_at_work(&self.config) {
            self.give_back();
        }
    }

    /// Gets some of the memory that so many minor collections will need from the system. False if all is there.
    pub(super) fn prepare_one(&self, collections: usize) -> bool {
        self.old.prepare_one(collections * self.background.to_prepare.load(Relaxed))
    }

    fn spawn(self: &Arc<Self>, threads: &'static Threads) -> Vec<JoinHandle<()>> {
        let spawn = |nth| {
            let (heap, builder) = (self.clone(), std::thread::Builder::new().name(format!("GC Conc#{nth}")));
            builder.spawn(move || heap.serve(threads, nth == 0)).ok()
        };
        let spawned: Vec<_> = (0..self.config.concurrent_workers).map_while(spawn).collect();
        self.background.was_refused.store(spawned.is_empty(), Relaxed);
        spawned
    }

    /// The one that leads also asks for the pauses that the program does not cause.
    fn serve(self: Arc<Self>, threads: &'static Threads, leads: bool) {
        let (mut last_rest, mut prepared_after) = (Instant::now(), 0);
        while !self.background.is_closed.load(Relaxed) {
            let pauses = self.pauses.load(Relaxed);
            let pause = |cause, wish| {
                let is_done = || pauses != self.pauses.load(Relaxed);
                if threads.stop_all_unless(is_done, |all| self.collect(all, cause, wish)).is_some() {
                    self.after_pause(threads);
                }
            };
            if leads && std::mem::replace(&mut prepared_after, pauses) != pauses && !self.is_resting() {
                // The system may be slow at this, and should not be while a pause needs the processor.
                while threads.between_pauses(|| self.prepare_one(2)) {}
            }
            match threads.between_pauses(|| self.step()) {
                Step::Worked => {}
                Step::Waiting => std::thread::park_timeout(WAIT),
                Step::NeedsPause | Step::Idle if !leads => std::thread::park(),
                Step::NeedsPause => match self.time_to_next_pause() {
                    Some(time) => std::thread::park_timeout(time),
                    None => pause(Cause::Cycle, Wish::Young),
                },
                Step::Idle => {
                    self.give_back();
                    metaspace::give_back();
                    std::thread::park_timeout(QUIET / 4);
                    if self.phase() == Phase::Idle && self.is_due_to_rest(last_rest) {
                        last_rest = Instant::now();
                        pause(Cause::Idle, Wish::Cycle);
                    }
                }
            }
        }
    }

    /// The program gets most of the time, and the chance to cause the pause itself.
    fn time_to_next_pause(&self) -> Option<Duration> {
        let (end, length) = self.state.lock().last_pause;
        (length * if self.phase() == Phase::Marking { 2 } else { 4 } + Duration::from_millis(1))
            .checked_sub(end.elapsed())
    }

    fn is_worth_trimming(&self) -> bool {
        let (state, large, old) = (self.state.lock(), self.large.lock(), self.old.sizes());
        old.footprint + old.spare + large.used + large.spare() + state.nursery.footprint()
            > self.config.initial + NEGLIGIBLE
    }

    fn is_due_to_rest(&self, last_rest: Instant) -> bool {
        let (quiet, was_busy) = {
            let State { last_pause, cycle, pacer, .. } = &*self.state.lock();
            (last_pause.0.elapsed(), cycle.allocated_since_rest > NEGLIGIBLE.max(pacer.live / 4))
        };
        quiet > QUIET && (was_busy || last_rest.elapsed() > LONG_QUIET) && self.is_worth_trimming()
    }

    fn is_resting(&self) -> bool {
        let cycle = &self.state.lock().cycle;
        cycle.is_thrifty && cycle.allocated_since_rest < NEGLIGIBLE
    }

    /// Memory that is kept for later must not take the heap past its ceiling. No lock is held for long.
    pub(super) fn give_back(&self) {
        let is_resting = self.is_resting();
        let (for_large, for_old) = {
            let (State { nursery, pacer, .. }, large) = (&*self.state.lock(), self.large.lock());

            let ceiling = if is_resting { pacer.initial } else { pacer.ceiling };
            let room =
                ceiling.min(pacer.max.saturating_sub(nursery.footprint())).saturating_sub(self.level(&large).footprint);
            let for_large = if large.is_in_demand() { room.min(large.spare()) } else { 0 };
            let prepared = if is_resting { 0 } else { 2 * self.background.to_prepare.load(Relaxed) };
            (for_large, (room - for_large).max(prepared.next_multiple_of(REGION)))
        };
        while self.large.lock().release_some(for_large) {}
        while self.old.release_one(for_old) {}
    }
}
