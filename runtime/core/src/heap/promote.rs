//! Where one worker puts the objects that it moves to the old generation.
//!
//! They get their bits only when all copying has ended, so that a worker that scans cards never meets half of one.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::bitmap::Words;
use super::holes::{Hole, SMALLEST_HOLE};
use super::old::Old;
use crate::cards;
use crate::object::Raw;

/// Objects up to this size fill any hole, and those up to the next share the longer ones.
const SMALL: usize = 256;
const MEDIUM: usize = 8 << 10;
/// So much of the longer holes is taken at a time.
pub(super) const HANDFUL: usize = 64 << 10;

#[derive(Default)]
struct Lane {
    /// Where the present hole began.
    start: usize,
    top: usize,
    end: usize,
    holes: Vec<Hole>,
}

pub(super) struct Promoter<'h> {
    old: &'h Old,
    /// For small objects and for medium ones.
    lanes: [Lane; 2],
    unused: Vec<Hole>,
    /// The card on which the last object starts, with the starts on it, and the same for the earlier ones.
    card: (usize, u64),
    cards: Vec<(usize, u64)>,
    /// While marking is on, all that is promoted counts as reached.
    filled: Option<Vec<Range<usize>>>,
    pub bytes: usize,
}

impl<'h> Promoter<'h> {
    pub fn new(old: &'h Old, is_marking: bool) -> Self {
        let (lanes, unused, card, cards) = Default::default();
        Self { old, lanes, unused, card, cards, filled: is_marking.then(Vec::new), bytes: 0 }
    }

    #[inline(always)]
    pub fn allocate(&mut self, bytes: usize) -> Raw {
        let lane = &mut self.lanes[0];
        if lane.top + bytes > lane.end {
            return self.allocate_elsewhere(bytes);
        }
        lane.top += bytes;
        Raw::at(lane.top - bytes)
    }

    #[inline(never)]
    fn allocate_elsewhere(&mut self, bytes: usize) -> Raw {
        if bytes > MEDIUM {
            let start = self.old.take_exactly(bytes);
            self.filled.iter_mut().for_each(|filled| filled.push(start..start + bytes));
            return Raw::at(start);
        }
        let which = usize::from(bytes > SMALL);
        while self.lanes[which].top + bytes > self.lanes[which].end {
            self.leave_hole(which);
            let lane = &mut self.lanes[which];
            if lane.holes.is_empty() {
                lane.holes = self.old.take_holes(bytes, HANDFUL, which == 0);
            }
            let hole = lane.holes.pop().expect("there is always a hole").range();
            (lane.start, lane.top, lane.end) = (hole.start, hole.start, hole.end);
            if let Some(next) = lane.holes.len().checked_sub(2).map(|ahead| lane.holes[ahead].range().start) {
                (0..4).for_each(|line| peaberry_platform::arch::prefetch(next + 64 * line));
            }
        }
        self.lanes[which].top += bytes;
        Raw::at(self.lanes[which].top - bytes)
    }

    #[inline]
    fn leave_hole(&mut self, which: usize) {
        let Lane { start, top, end, .. } = self.lanes[which];
        self.filled.iter_mut().filter(|_| start < top).for_each(|filled| filled.push(start..top));
        // The rest of a hole that small objects have passed over would be passed over again.
        if end - top >= SMALL.max(SMALLEST_HOLE) {
            self.unused.push(Hole::new(top..end));
        }
    }

    /// Takes back the last allocation, because another worker has copied the object.
    #[cold]
    pub fn undo(&mut self, copy: Raw, bytes: usize) {
        let range = copy.address()..copy.address() + bytes;
        if let Some(lane) = self.lanes.iter_mut().find(|lane| lane.top == range.end && lane.start <= range.start) {
            lane.top = range.start;
        } else {
            self.filled.iter_mut().for_each(|filled| _ = filled.pop());
            self.old.give_back(vec![Hole::new(range)]);
        }
    }

    #[inline(always)]
    pub fn confirm(&mut self, copy: Raw, bytes: usize) {
        let card = copy.address() / cards::BYTES * cards::BYTES;
        if card != self.card.0 {
            self.cards.push(std::mem::replace(&mut self.card, (card, 0)));
        }
        self.card.1 |= Words::bit(copy.address());
        self.bytes += bytes;
    }

    pub fn finish(mut self) {
        for which in 0..self.lanes.len() {
            self.leave_hole(which);
            self.old.give_back(std::mem::take(&mut self.lanes[which].holes));
        }
        self.old.give_back(self.unused);
        for (card, starts) in self.cards.into_iter().chain([self.card]).filter(|card| card.1 != 0) {
            self.old.starts.word(card).fetch_or(starts, Relaxed);
        }
        self.filled.into_iter().flatten().for_each(|range| self.old.marks.insert(range));
    }
}
