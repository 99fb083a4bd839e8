//! Large arrays. Each has pages of its own and never moves, so C code can use it while the collector runs.
//!
//! One is young for its first few minor collections, and any of those frees it if it does not reach it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use peaberry_layout::ELEMENTS_OFFSET;
use peaberry_platform::memory::{Reservation, page_size};

use crate::cards;
use crate::object::{Raw, Standing};

/// Holds the array's [`Standing`], and lets its elements start a cache line.
const PREFIX: usize = 64 - ELEMENTS_OFFSET;
/// How many minor collections an array is young for. The cards that point to it stay dirty as long.
const YOUTH: u8 = 4;
/// Free memory goes back to the system after so many collections without a new array.
const PATIENCE: u32 = 8;

pub(super) struct Large {
    pub space: Reservation,
    arrays: BTreeSet<usize>,
    /// Free pages that still have their memory.
    resident: Runs,
    /// Free pages that read as zero.
    released: Runs,
    committed: usize,
    pub used: usize,
    /// What has been allocated since the last collection.
    pub fresh: usize,
    quiet_collections: u32,
}

impl Large {
    pub fn new(space: Reservation) -> Self {
        let (arrays, resident, mut released) = (BTreeSet::new(), Runs::default(), Runs::default());
        released.insert(space.start()..space.end());
        Self { space, arrays, resident, released, committed: space.start(), used: 0, fresh: 0, quiet_collections: 0 }
    }

    /// The memory that an array of `bytes` takes.
    pub fn footprint(bytes: usize) -> usize {
        (PREFIX + bytes).next_multiple_of(page_size())
    }

    pub fn pages_of(array: Raw) -> Range<usize> {
        let start = array.address() - PREFIX;
        start..start + Self::footprint(array.size())
    }

    /// Also says how many of the bytes need zeroing. `None` if no run of pages is long enough.
    pub fn allocate(&mut self, bytes: usize) -> Option<(Raw, usize)> {
        let footprint = Self::footprint(bytes);
        let (start, dirty) = match self.resident.take(footprint) {
            Some(start) => (start, bytes),
            None => (self.take_released(footprint)?, 0),
        };
        let array = Raw::at(start + PREFIX);
        array.set_standing(Standing { youth: YOUTH, is_reached: false });
        self.arrays.insert(array.address());
        self.used += footprint;
        self.fresh += footprint;
        Some((array, dirty))
    }

    fn take_released(&mut self, bytes: usize) -> Option<usize> {
        // The runs that are too short pay for the new pages, so that holes do not make the process grow.
        self.trim(self.resident.bytes.saturating_sub(bytes));
        let start = self.released.take(bytes).or_else(|| {
            self.trim(0);
            self.released.take(bytes)
        })?;
        if start + bytes > self.committed {
            if cards::commit(&self.space, self.committed, start + bytes).is_err() {
                self.released.insert(start..start + bytes);
                return None;
            }
            self.committed = start + bytes;
        }
        Some(start)
    }

    /// In the order of their addresses.
    pub fn arrays(&self) -> impl Iterator<Item = Raw> {
        self.arrays.iter().map(|&address| Raw::at(address))
    }

    /// Ends a minor collection: frees the young arrays that it has not reached, and ages the others.
    pub fn sweep_young(&mut self, promote_all: bool) {
        self.sweep(|Standing { youth, is_reached }| {
            (youth == 0 || is_reached).then_some(if promote_all { 0 } else { youth.saturating_sub(1) })
        });
    }

    /// Ends the marking of a full collection.
    pub fn sweep_all(&mut self) {
        self.sweep(|standing| standing.is_reached.then_some(0));
    }

    /// `youth_left` is `None` for an array that is dead. Its class must still be loaded.
    fn sweep(&mut self, youth_left: impl Fn(Standing) -> Option<u8>) {
        self.arrays.retain(|&address| {
            let array = Raw::at(address);
            if let Some(youth) = youth_left(array.standing()) {
                array.set_standing(Standing { youth, is_reached: false });
                return true;
            }
            let pages = Self::pages_of(array);
            cards::clear_range(pages.start, pages.len());
            self.used -= pages.len();
            self.resident.insert(pages);
            false
        });
    }

    /// Follows each collection. Keeps at most `room` bytes of free memory for the next arrays, and says how many.
    pub fn settle(&mut self, room: usize, is_full: bool) -> usize {
        self.quiet_collections = if self.fresh > 0 { 0 } else { self.quiet_collections.saturating_add(1) };
        let is_wanted = self.quiet_collections < if is_full { 1 } else { PATIENCE };
        self.trim(if is_wanted { room } else { 0 });
        self.fresh = 0;
        self.resident.bytes
    }

    fn trim(&mut self, keep: usize) {
        while let Some(run) = self.resident.take_last(self.resident.bytes.saturating_sub(keep)) {
            // SAFETY: the pages are free.
            unsafe { self.space.release(run.start, run.end) };
            self.released.insert(run);
        }
    }
}

/// Runs of pages, of which no two touch.
#[derive(Default)]
struct Runs {
    ends_by_start: BTreeMap<usize, usize>,
    bytes: usize,
}

impl Runs {
    fn insert(&mut self, run: Range<usize>) {
        self.bytes += run.len();
        let end = self.ends_by_start.remove(&run.end).unwrap_or(run.end);
        match self.ends_by_start.range_mut(..run.start).next_back() {
            Some((_, before)) if *before == run.start => *before = end,
            _ if run.start < end => _ = self.ends_by_start.insert(run.start, end),
            _ => {}
        }
    }

    /// Takes the lowest pages that will do.
    fn take(&mut self, bytes: usize) -> Option<usize> {
        let (&start, &end) = self.ends_by_start.iter().find(|&(start, end)| end - start >= bytes)?;
        self.ends_by_start.remove(&start);
        self.bytes -= end - start;
        self.insert(start + bytes..end);
        Some(start)
    }

    /// Takes the pages that hold the last `bytes` of the last run, or all of it.
    fn take_last(&mut self, bytes: usize) -> Option<Range<usize>> {
        let (start, end) = (bytes > 0).then(|| self.ends_by_start.pop_last())??;
        let cut = end - bytes.next_multiple_of(page_size()).min(end - start);
        self.bytes -= end - start;
        self.insert(start..cut);
        Some(cut..end)
    }
}
