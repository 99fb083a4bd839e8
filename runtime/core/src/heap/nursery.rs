//! The nursery's spaces.
//!
//! ```text
//! | survivor 0 | eden | survivor 1 |
//! ```
//!
//! Eden lies between the survivor spaces, so the objects being collected are always one range of addresses. Each grain
//! of a survivor space holds objects of one age, so they need no bits for it.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicUsize};

use peaberry_platform::memory::Reservation;

use super::tenuring::Tenuring;
use crate::cards;

/// A survivor space holds this fraction of eden; what does not fit is promoted early.
const SURVIVOR_RATIO: usize = 4;
pub(super) const AGE_GRAIN: usize = 16 << 10;

/// The part of eden that is still free. Threads take from it without a lock.
#[derive(Default)]
pub(super) struct Eden {
    top: AtomicUsize,
    end: AtomicUsize,
}

impl Eden {
    /// Takes between `least` and `most` bytes, not zeroed.
    pub fn allocate(&self, least: usize, most: usize) -> Option<Range<usize>> {
        let end = self.end.load(Relaxed);
        let start = self.top.fetch_update(Relaxed, Relaxed, |top| (end - top >= least).then(|| end.min(top + most)));
        start.ok().map(|start| start..end.min(start + most))
    }

    /// Only while the world is stopped.
    pub fn reset(&self, nursery: &Nursery) {
        self.top.store(nursery.eden_start, Relaxed);
        self.end.store(nursery.end, Relaxed);
    }

    /// The part that has been handed out.
    pub fn used(&self, nursery: &Nursery) -> Range<usize> {
        nursery.eden_start..self.top.load(Relaxed)
    }
}

pub(super) struct Nursery {
    pub space: Reservation,
    eden_start: usize,
    eden_capacity: usize,
    end: usize,
    /// The largest eden for which there is memory.
    committed: usize,
    /// Whether all memory is backed as it is committed, and never given back.
    is_pretouched: bool,
    /// Where the objects are that survived the last collection, and their size without the gaps.
    pub survivors: Range<usize>,
    pub survivor_bytes: usize,
    /// For each grain of the whole nursery.
    pub ages: Box<[AtomicU8]>,
    pub tenuring: Tenuring,
}

impl Nursery {
    pub const fn reservation_for(eden_capacity: usize) -> usize {
        eden_capacity + 2 * (eden_capacity / SURVIVOR_RATIO)
    }

    /// The largest eden whose nursery takes no more than `bytes`.
    pub const fn largest_eden_in(bytes: usize) -> usize {
        bytes / (SURVIVOR_RATIO + 2) * SURVIVOR_RATIO
    }

    pub fn new(space: Reservation, eden_capacity: usize, is_pretouched: bool) -> Self {
        let eden_start = space.start() + eden_capacity / SURVIVOR_RATIO;
        let survivors = space.start()..space.start();
        Self {
            space,
            eden_start,
            eden_capacity,
            end: eden_start,
            committed: 0,
            is_pretouched,
            survivors,
            survivor_bytes: 0,
            ages: (space.start()..space.end()).step_by(AGE_GRAIN).map(|_| AtomicU8::new(0)).collect(),
            tenuring: Tenuring::default(),
        }
    }

    pub fn eden_size(&self) -> usize {
        self.end - self.eden_start
    }

    /// The most memory that it uses at this size.
    pub fn footprint(&self) -> usize {
        Self::reservation_for(self.eden_size())
    }

    /// Only while eden is empty. False, with nothing changed, if the system refuses the memory.
    pub fn resize(&mut self, eden_size: usize) -> bool {
        let size = eden_size.min(self.eden_capacity);
        if size > self.committed {
            let survivors = self.survivor_starts().map(|at| (at, SURVIVOR_RATIO));
            for (start, ratio) in survivors.into_iter().chain([(self.eden_start, 1)]) {
                let (from, to) = (start + self.committed / ratio, start + size / ratio);
                if cards::commit(&self.space, from, to).is_err() {
                    return false;
                } else if self.is_pretouched {
                    // SAFETY: that part is new.
                    unsafe { self.space.touch(from, to) };
                }
            }
            self.committed = size;
        }
        for start in self.survivor_starts().into_iter().filter(|_| size < self.eden_size()) {
            let used = if start == self.survivors.start { self.survivors.len() } else { 0 };
            self.release(start + used.max(size / SURVIVOR_RATIO), start + self.eden_capacity / SURVIVOR_RATIO);
        }
        self.release(self.eden_start + size, self.end);
        self.end = self.eden_start + size;
        true
    }

    fn survivor_starts(&self) -> [usize; 2] {
        [self.space.start(), self.eden_start + self.eden_capacity]
    }

    /// Only while they are empty.
    pub fn release_survivor_spaces(&self) {
        self.release(self.space.start(), self.eden_start);
        self.release(self.eden_start + self.eden_capacity, self.space.end());
    }

    /// Only while all of it is empty.
    pub fn release_all(&self) {
        self.release(self.space.start(), self.space.end());
    }

    fn release(&self, from: usize, to: usize) {
        if !self.is_pretouched {
            // SAFETY: the callers name spaces that are empty.
            unsafe { self.space.release(from, to) };
        }
    }

    /// The addresses that the next collection empties, and those that its survivors may have.
    pub fn flip(&self) -> (Range<usize>, Range<usize>) {
        let (eden_end, room) = (self.eden_start + self.eden_capacity, self.eden_size() / SURVIVOR_RATIO);
        if self.survivors.start == self.space.start() {
            (self.space.start()..eden_end, eden_end..eden_end + room)
        } else {
            (self.eden_start..self.space.end(), self.space.start()..self.space.start() + room)
        }
    }
}
