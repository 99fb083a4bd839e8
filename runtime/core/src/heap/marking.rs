//! Marking the old generation: in short steps while the program runs, or by the gang in a pause.
//!
//! It works by incremental update. An object that has been scanned may be given a reference to one that has not been
//! reached, but that dirties a card. The next minor collection hands the card on, and shades what the roots and the
//! young objects refer to. Marking is complete when nothing is left to do right after a minor collection.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::time::Instant;

use parking_lot::Mutex;

use super::bitmap::Bitmap;
use super::gang::{Crew, Gang, Packets};
use super::large::Large;
use super::marker::{Marker, Owner};
use super::old::{Old, REGION};
use super::place::Task;
use super::references::{self, Tracer};
use super::roots::Roots;
use super::soft::Clearing;
use crate::frame::Stack;
use crate::root::{self, Strength};
use crate::{cards, class, code, continuation, events, loader};

/// A card that has been written to, and the large array that it is in, or zero.
pub(super) type DirtyCard = (usize, usize);

/// The work that no marker holds. In a pause that is all of it.
pub(super) struct Marking {
    pub tasks: Packets<Task>,
    pub owners: Packets<Owner>,
    /// They are scanned last, so that one scan serves for many writes.
    pub cards: Packets<DirtyCard>,
    pub is_deferred: Bitmap<{ cards::SHIFT }>,
    /// References whose referents had not been reached when they were scanned, and not when all else was done either.
    pub discovered: Packets<usize>,
    pub sifted: Packets<usize>,
    pub soft: Mutex<Clearing>,
    /// The size of the old objects that have been scanned.
    pub traced: AtomicUsize,
    /// That of those which were promoted meanwhile, and so count as reached.
    pub promoted: AtomicUsize,
    /// About how many objects and references have been looked at.
    pub work: AtomicUsize,
    pub scanned_cards: AtomicUsize,
    stepping: AtomicUsize,
}

impl Marking {
    /// `covered` is all of the heap outside the nursery.
    pub fn new(covered: Range<usize>) -> io::Result<Self> {
        let is_deferred = Bitmap::new(covered.clone())?;
        is_deferred.commit(covered.end)?;
        let (tasks, owners, cards, discovered, sifted, traced, promoted, work, scanned_cards, stepping) =
            Default::default();
        let soft = Mutex::new(Clearing::None);
        Ok(Self {
            tasks,
            owners,
            cards,
            is_deferred,
            discovered,
            sifted,
            soft,
            traced,
            promoted,
            work,
            scanned_cards,
            stepping,
        })
    }

    /// In a pause. No object may be marked.
    pub fn begin(&self, old: &Old, roots: &Roots, soft: Clearing) {
        *self.soft.lock() = soft;
        [&self.traced, &self.promoted, &self.work, &self.scanned_cards]
            .into_iter()
            .for_each(|count| count.store(0, Relaxed));
        continuation::unmark_all();
        loader::unmark_domains();
        root::list_all_writes(true);
        let mut marker = Marker::new(old, self);
        root::pool(Strength::Strong).lock().for_each(|slot| marker.shade_slot(slot));
        roots.for_each_transient(&mut |slot| marker.shade_slot(slot));
        loader::for_each_needed_domain(|domain| marker.mark_domain(domain));
    }

    /// Forgets all that has been marked.
    pub fn abandon(&self, old: &Old, large: &Large) {
        self.cards.take_all().for_each(|(card, _)| self.is_deferred.word(card).store(0, Relaxed));
        self.tasks.take_all().for_each(drop);
        self.owners.take_all().for_each(drop);
        self.discovered.take_all().chain(self.sifted.take_all()).for_each(drop);
        old.regions().for_each(|region| old.marks.clear(region..region + REGION));
        large.arrays().for_each(|array| _ = array.standing().unmark());
        code::for_each(|code| code.unmark());
        root::list_all_writes(false);
    }

    /// Whether the markers have traced all else that they know of, at some time.
    pub fn is_at_cards(&self) -> bool {
        self.scanned_cards.load(Relaxed) > 0
    }

    fn has_work(&self) -> bool {
        !(self.tasks.is_empty() && self.owners.is_empty() && self.cards.is_empty())
    }

    /// Works for a tenth of a millisecond or so. False if it found nothing to do.
    pub fn step(&self, old: &Old) -> bool {
        self.stepping.fetch_add(1, AcqRel);
        let mut marker = Marker::new(old, self);
        let has_worked = marker.work(8192) || marker.sift();
        self.tasks.share(&mut marker.stack);
        drop(marker);
        self.stepping.fetch_sub(1, AcqRel);
        has_worked
    }

    /// Whether only a pause can find more to do.
    pub fn is_exhausted(&self) -> bool {
        self.stepping.load(Acquire) == 0 && !self.has_work() && self.discovered.is_empty()
    }

    /// In a pause, after a minor collection. False if work is left at the deadline.
    pub fn complete(&self, old: &Old, gang: &Gang, roots: &Roots, deadline: Option<Instant>) -> bool {
        gang.for_each(roots.threads.chunks(8), |threads| {
            let mut marker = Marker::new(old, self);
            for thread in threads.iter().flat_map(|thread| thread.with_mounted()) {
                Stack::of(thread).keepers().for_each(|keeper| marker.mark_keeper(keeper));
            }
        });
        let mut marker = Marker::new(old, self);
        loader::for_each_needed_domain(|domain| marker.mark_domain(domain));
        drop(marker);
        let is_in_time = || deadline.is_none_or(|deadline| Instant::now() < deadline);
        let work = |crew: &Crew| loop {
            let mut marker = Marker::new(old, self);
            while is_in_time() && marker.work(512) {
                if crew.recruit_if_late() && crew.has_idle() {
                    self.tasks.share(&mut marker.stack);
                }
            }
            drop(marker);
            if !crew.await_work(|| self.has_work() && is_in_time()) {
                return;
            }
        };
        gang.run(work, work);
        !self.has_work()
    }

    /// Follows [`Self::complete`]. Clears the references to what has not been reached, and frees all of that but the
    /// old generation's objects.
    pub fn conclude(&self, old: &Old, large: &mut Large, gang: &Gang, roots: &Roots) {
        root::list_all_writes(false);
        let mut marker = Marker::new(old, self);
        marker.discovered().extend(self.sifted.take_all().chain(self.discovered.take_all()));
        references::process(&mut marker, roots.pending);
        gang.for_each(root::pool(Strength::Weak).lock().chunks(), |chunk| {
            let marker = Marker::new(old, self);
            chunk.for_each(|slot| slot.set(slot.raw().and_then(|object| marker.survivor(object))));
        });
        let is_live = |object| marker.survivor(object).is_some();
        continuation::sweep();
        code::sweep(is_live, |dead| events::announce(|listener| listener.code_freeing(dead)));
        class::sweep_versions(is_live);
        large.sweep_unmarked();
        loader::unload_unmarked(|classes| events::announce(|listener| listener.classes_unloading(classes)));
    }
}
