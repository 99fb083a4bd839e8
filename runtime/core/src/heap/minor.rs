//! The minor collection, which copies the live objects out of the nursery and out of the regions being evacuated.
//!
//! It sees every root, every dirty card and every live young object. So it is also what tells a concurrent cycle of the
//! references that the program has made meanwhile.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::copier::Copier;
use super::evacuation::Evacuation;
use super::gang::{Crew, Gang, Packets};
use super::large::Large;
use super::marking::Marking;
use super::nursery::{AGE_GRAIN, Nursery};
use super::old::{Old, REGION, Role};
use super::place::Task;
use super::references::{self, Tracer};
use super::roots::Roots;
use super::tenuring::AGES;
use crate::Thread;
use crate::continuation::{self, Continuation};
use crate::handle::Slot;
use crate::object::Raw;
use crate::root::{self, Strength};

/// So many suspended continuations are one job.
const CONTINUATIONS: usize = 64;

/// What a minor collection does besides its own work.
#[derive(Clone, Copy, Default)]
pub(super) struct Duties<'h> {
    pub promotes_all: bool,
    /// The last one was long, so help is called at once.
    pub is_long: bool,
    pub marking: Option<&'h Marking>,
    /// If there are candidates, and whether some regions are being evacuated now.
    pub evacuation: Option<&'h Evacuation>,
    pub evacuates: bool,
}

#[derive(Default)]
pub(super) struct Outcome {
    /// The bytes of each age that were copied, and those of them that stayed young.
    pub survived: [usize; AGES],
    pub stayed: [usize; AGES],
    pub promoted: usize,
    pub dirty_cards: usize,
    /// What the workers spent on stacks, which a smaller eden would not save.
    pub time_on_stacks: Duration,
    pub discovered: Vec<usize>,
}

enum Job {
    Thread(&'static Thread),
    Monitors,
    Pool(Strength),
    Continuations(Vec<Arc<Continuation>>),
    /// Some cards of the large array at this address.
    Large(usize, Range<usize>),
}

/// What the workers share.
pub(super) struct Minor<'h> {
    pub old: &'h Old,
    pub nursery: &'h Nursery,
    roots: &'h Roots<'h>,
    pub duties: Duties<'h>,
    pub collected: Range<usize>,
    /// The free part of the survivor space, and how much more of each age may go there.
    survivor_space: Mutex<(Range<usize>, [usize; AGES])>,
    /// The last is taken first.
    jobs: Packets<Job>,
    regions: (AtomicUsize, usize),
    pub tasks: Packets<Task>,
    pub outcome: Mutex<Outcome>,
}

pub(super) fn collect(
    (old, large, nursery): (&Old, &mut Large, &mut Nursery),
    gang: &Gang,
    roots: &Roots,
    duties: Duties,
) -> Outcome {
    let (collected, to) = nursery.flip();
    let quotas = if duties.promotes_all { [0; AGES] } else { nursery.tenuring.quotas() };
    let minor = Minor {
        old,
        nursery,
        roots,
        duties,
        collected,
        survivor_space: Mutex::new((to.clone(), quotas)),
        jobs: Packets::default(),
        regions: (old.space.start().into(), old.extent()),
        tasks: Packets::default(),
        outcome: Mutex::default(),
    };
    large.age_marked();
    large.holders().filter(|array| !array.is_young()).for_each(|array| minor.add_large(array));
    minor.add_roots();

    let mut copier = Copier::new(&minor, false);
    let help = |crew: &Crew| {
        let mut copier = Copier::new(&minor, true);
        minor.work(&mut copier, crew);
        copier.finish();
    };
    gang.run(help, |crew| {
        if duties.is_long {
            crew.recruit();
        }
        minor.work(&mut copier, crew);
    });
    copier.discovered().append(&mut minor.outcome.lock().discovered);
    references::process(&mut copier, roots.pending);
    minor.for_each_in_pool(Strength::Weak, |slot| copier.update_weak_root(slot));
    copier.finish();

    let (outcome, top) = (minor.outcome.into_inner(), minor.survivor_space.into_inner().0.start);
    (nursery.survivors, nursery.survivor_bytes) = (to.start..top, outcome.stayed.iter().sum());
    nursery.tenuring.observe(outcome.survived, outcome.stayed);
    duties.marking.into_iter().for_each(|marking| _ = marking.promoted.fetch_add(outcome.promoted, Relaxed));
    large.sweep_young(duties.promotes_all);
    outcome
}

impl Minor<'_> {
    fn add_roots(&self) {
        let mut continuations = continuation::take_listed();
        while !continuations.is_empty() {
            let some = continuations.split_off(continuations.len().saturating_sub(CONTINUATIONS));
            self.jobs.give(vec![Job::Continuations(some)]);
        }
        self.jobs.give(vec![Job::Pool(Strength::Owned)]);
        self.jobs.give(vec![Job::Monitors, Job::Pool(Strength::Strong)]);
        self.roots.threads.chunks(4).for_each(|some| self.jobs.give(some.iter().copied().map(Job::Thread).collect()));
    }

    /// Young or old, a large array has dirty cards wherever it refers to young objects.
    pub fn add_large(&self, array: Raw) {
        let Range { start, end } = Large::pages_of(array);
        for piece in (start..end).step_by(REGION) {
            self.jobs.give(vec![Job::Large(array.address(), piece..end.min(piece + REGION))]);
        }
    }

    /// Room in the survivor space for objects that had this age, unless they are to be promoted.
    pub fn take_survivor_space(&self, age: usize, bytes: usize) -> Option<Range<usize>> {
        let (bytes, (free, quotas)) = (bytes.next_multiple_of(AGE_GRAIN), &mut *self.survivor_space.lock());
        quotas[age] = quotas[age].checked_sub(bytes).filter(|_| bytes <= free.len())?;
        free.start += bytes;
        let ages = &self.nursery.ages[(free.start - bytes - self.nursery.space.start()) / AGE_GRAIN..];
        ages[..bytes / AGE_GRAIN].iter().for_each(|grain| grain.store(age as u8 + 1, Relaxed));
        Some(free.start - bytes..free.start)
    }

    /// A pool lists the roots that refer to young objects, but not those that refer to a region.
    fn for_each_in_pool(&self, strength: Strength, mut visit: impl FnMut(&Slot)) {
        let mut pool = root::pool(strength).lock();
        pool.for_each_listed(&mut visit);
        if self.duties.evacuates {
            pool.for_each(|slot| {
                if self.old.role(Raw::to_bits(slot.raw()) as usize) == Role::Evacuating {
                    visit(slot);
                }
            });
        }
    }

    fn work(&self, copier: &mut Copier, crew: &Crew) {
        loop {
            copier.is_shared = crew.recruit_if_late();
            copier.drain_with(crew);
            if self.run_job(copier, crew) {
                continue;
            } else if let Some(region) = self.next_region() {
                copier.scan_cards(region..region + REGION, None, crew);
            } else if let Some(tasks) = self.tasks.take() {
                copier.stack = tasks;
            } else if !crew.await_work(|| !self.tasks.is_empty() || !self.jobs.is_empty()) {
                return;
            }
        }
    }

    fn next_region(&self) -> Option<usize> {
        let claim = || Some(self.regions.0.fetch_add(REGION, Relaxed)).filter(|&region| region < self.regions.1);
        std::iter::from_fn(claim).find(|&region| !matches!(self.old.role(region), Role::Free | Role::Evacuating))
    }

    /// False if there was none.
    pub fn run_job(&self, copier: &mut Copier, crew: &Crew) -> bool {
        let Some(jobs) = self.jobs.take() else { return false };
        for job in jobs {
            let mut update = |slot: &Slot| copier.update_root(slot);
            match job {
                Job::Thread(thread) => {
                    let began = Instant::now();
                    thread.with_mounted().for_each(|thread| thread.for_each_root(&mut update));
                    copier.outcome.time_on_stacks += began.elapsed();
                }
                Job::Monitors => self.roots.monitors.for_each_root(&mut update),
                Job::Pool(strength) => self.for_each_in_pool(strength, update),
                Job::Continuations(some) => some.into_iter().for_each(|it| copier.update_continuation(it)),
                Job::Large(array, pages) => copier.scan_cards(pages, Some(Raw::at(array)), crew),
            }
        }
        true
    }
}
