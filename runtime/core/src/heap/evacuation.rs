//! Emptying sparse regions, so that their memory can serve larger objects or go back to the system.
//!
//! After a sweep, a concurrent walk remembers the cards that refer to each candidate, and minor collections add to
//! those. To evacuate a region is then to dirty its cards, and let a minor collection treat it as part of the nursery.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::gang::Packets;
use super::large::Large;
use super::old::{CardWalk, Old, REGION, Role};
use super::place::{self, Place};
use crate::cards;
use crate::continuation::{self, Continuation};
use crate::handle::Slot;
use crate::object::{Obj, Raw};

/// So much of the heap is walked in one step.
const PIECE: usize = 256 << 10;
/// A region that more cards refer to would take too long to evacuate, and stays.
const MOST_CARDS: usize = 32 << 10;
const TIME_FOR_OBJECT: Duration = Duration::from_nanos(40);
const TIME_FOR_CARD: Duration = Duration::from_nanos(300);

#[derive(Default)]
pub(super) struct Evacuation {
    candidates: Mutex<Candidates>,
    pieces: Packets<Piece>,
    walking: AtomicUsize,
}

#[derive(Default)]
struct Candidates {
    /// The sparsest last.
    order: Vec<usize>,
    by_region: FxHashMap<usize, Candidate>,
}

#[derive(Default)]
struct Candidate {
    live: usize,
    cards: Vec<u32>,
    continuations: Vec<Arc<Continuation>>,
}

enum Piece {
    /// Addresses in the large array at this address, or in a region if that is zero.
    Heap(usize, Range<usize>),
    Continuations(Vec<Arc<Continuation>>),
}

/// The references to candidates that one worker has seen, each with its region.
#[derive(Default)]
pub(super) struct Notes {
    cards: Vec<(usize, u32)>,
    continuations: Vec<(usize, Arc<Continuation>)>,
}

impl Notes {
    #[inline(always)]
    pub fn note(&mut self, old: &Old, place: Place, target: usize) {
        if old.role(target) == Role::Candidate && place.0 / REGION != target / REGION {
            let note = (target / REGION * REGION, (place.0 >> cards::SHIFT) as u32);
            if self.cards.last() != Some(&note) {
                self.cards.push(note);
            }
        }
    }

    pub fn note_continuation(&mut self, old: &Old, continuation: &Arc<Continuation>, slot: &Slot) {
        let target = Obj::to_bits(slot.raw()) as usize;
        if old.role(target) == Role::Candidate {
            self.continuations.push((target / REGION * REGION, continuation.clone()));
        }
    }
}

impl Evacuation {
    /// Chooses the sparsest regions with at most `densest` live bytes, enough to free `wanted`. False if there are none.
    pub fn begin(
        &self,
        old: &Old,
        large: &Large,
        mut occupancy: Vec<(usize, usize)>,
        wanted: usize,
        densest: usize,
    ) -> bool {
        // An object that reaches in from below would not move, and one that reaches far out is too large to.
        let is_whole =
            |region| old.covering(region).is_none() && old.covering(region + REGION).is_none_or(|it| it.size() < PIECE);
        occupancy.retain(|&(region, live)| live <= densest && is_whole(region));
        occupancy.sort_unstable_by_key(|&(_, live)| live);
        let (mut candidates, mut freed) = (self.candidates.lock(), 0);
        for (region, live) in occupancy {
            if freed < wanted {
                freed += REGION - live;
                old.set_role(region, Role::Candidate);
                candidates.order.push(region);
                candidates.by_region.insert(region, Candidate { live, ..Candidate::default() });
            }
        }
        if candidates.order.is_empty() {
            return false;
        }
        candidates.order.reverse();
        old.close_candidates();
        // The walk must not meet an array that a minor collection has freed.
        let arrays = large.holders().inspect(|array| array.standing().set_youth(0));
        let spans = old.regions().map(|region| (0, region..region + REGION));
        for (array, Range { start, end }) in spans.chain(arrays.map(|array| (array.address(), Large::pages_of(array))))
        {
            (start..end)
                .step_by(PIECE)
                .for_each(|at| self.pieces.give(vec![Piece::Heap(array, at..end.min(at + PIECE))]));
        }
        continuation::all().chunks(64).for_each(|some| self.pieces.give(vec![Piece::Continuations(some.to_vec())]));
        true
    }

    /// Walks a piece. False if none is left.
    pub fn step(&self, old: &Old) -> bool {
        self.walking.fetch_add(1, AcqRel);
        let (piece, mut notes) = (self.pieces.take().and_then(|mut one| one.pop()), Notes::default());
        let mut scan =
            |object, within| place::for_each_in(object, within, |place| notes.note(old, place, place.target()));
        match &piece {
            Some(Piece::Heap(0, range)) => {
                let (mut walk, mut last) = (CardWalk::new(old, false), None);
                for card in range.clone().step_by(cards::BYTES) {
                    walk.for_each_on(card, |object| {
                        if last.replace(object) != Some(object) {
                            scan(object, range.clone());
                        }
                    });
                }
            }
            Some(Piece::Heap(array, range)) => scan(Raw::at(*array), range.clone()),
            Some(Piece::Continuations(some)) => {
                some.iter().for_each(|it| it.for_each_root(&mut |slot| notes.note_continuation(old, it, slot)));
            }
            None => {}
        }
        self.record(old, &mut notes);
        self.walking.fetch_sub(1, AcqRel);
        piece.is_some()
    }

    pub fn has_walked(&self) -> bool {
        self.pieces.is_empty() && self.walking.load(Acquire) == 0
    }

    pub fn record(&self, old: &Old, notes: &mut Notes) {
        let by_region = &mut self.candidates.lock().by_region;
        for (region, continuation) in notes.continuations.drain(..) {
            let Some(Candidate { continuations, .. }) = by_region.get_mut(&region) else { continue };
            if continuations.last().is_none_or(|last| !Arc::ptr_eq(last, &continuation)) {
                continuations.push(continuation);
            }
        }
        for (region, card) in notes.cards.drain(..) {
            let Some(Candidate { cards, .. }) = by_region.get_mut(&region) else { continue };
            cards.push(card);
            if cards.len() == 2 * MOST_CARDS {
                cards.sort_unstable();
                cards.dedup();
                if cards.len() > MOST_CARDS {
                    by_region.remove(&region);
                    old.set_role(region, Role::InUse);
                }
            }
        }
    }

    /// Prepares the next regions for this minor collection: one, or as many as a worker can move in `time`, as long as
    /// `has_room` for their objects. Returns each with the size of those.
    pub fn choose(&self, old: &Old, time: Duration, has_room: impl Fn(usize) -> bool) -> Vec<(usize, usize)> {
        let (Candidates { order, by_region }, mut chosen, mut cost) =
            (&mut *self.candidates.lock(), Vec::new(), Duration::ZERO);
        while let Some(&region) = order.last() {
            if let Some(Candidate { live, cards, continuations }) = by_region.get(&region) {
                let starts =
                    old.starts.words(region..region + REGION).iter().map(|word| word.load(Relaxed).count_ones());
                cost += TIME_FOR_OBJECT * (starts.sum::<u32>() + *live as u32 / 256);
                cost += TIME_FOR_CARD * (cards.len() + 4 * continuations.len()) as u32;
                if (cost > time && !chosen.is_empty()) || !has_room((chosen.len() + 1) * (REGION + PIECE)) {
                    break;
                }
                cards.iter().for_each(|&card| cards::mark((card as usize) << cards::SHIFT));
                continuations.iter().for_each(Continuation::list);
                old.set_role(region, Role::Evacuating);
                chosen.push((region, *live));
                by_region.remove(&region);
            }
            order.pop();
        }
        chosen
    }

    pub fn is_done(&self) -> bool {
        self.candidates.lock().by_region.is_empty()
    }

    /// Leaves the remaining candidates where they are. Only in a pause.
    pub fn abandon(&self, old: &Old) {
        self.pieces.take_all().for_each(drop);
        let candidates = std::mem::take(&mut *self.candidates.lock());
        candidates.by_region.into_keys().for_each(|region| old.set_role(region, Role::InUse));
    }
}
