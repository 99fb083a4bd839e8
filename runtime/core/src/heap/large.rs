//! Large arrays. Each has pages of its own and never moves, so C code can use it while the collector runs.
//!
//! One is young for its first few minor collections, and any of those frees it if it does not reach it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use peaberry_layout::ELEMENTS_OFFSET;
use peaberry_platform::memory::{Reservation, page_size};

use crate::cards;
use crate::class::Shape;
use crate::object::Raw;

/// How many minor collections an array is young for. The cards that point to it stay dirty as long.
const YOUTH: u8 = 4;
/// Free memory goes back to the system after so many collections without a new array.
const PATIENCE: u32 = 8;
/// So much is given back at a time.
const RELEASE: usize = 4 << 20;

pub(super) struct Large {
    pub space: Reservation,
    arrays: BTreeSet<usize>,
    /// Those of references, and those that may be young.
    holders: BTreeSet<usize>,
    young: Vec<usize>,
    /// Free pages that still have their memory.
    resident: Runs,
    /// Free pages that read as zero.
    released: Runs,
    committed: usize,
    pub used: usize,
    /// What has been allocated outside the nursery since the last collection.
    pub fresh: usize,
    quiet_collections: u32,
}

impl Large {
    pub fn new(space: Reservation) -> Self {
        let (arrays, holders, young, resident, mut released): (_, _, _, _, Runs) = Default::default();
        released.insert(space.start()..space.end());
        let committed = space.start();
        Self { space, arrays, holders, young, resident, released, committed, used: 0, fresh: 0, quiet_collections: 0 }
    }

    /// The memory that an array of `bytes` takes.
    pub fn footprint(bytes: usize) -> usize {
        (prefix() + bytes).next_multiple_of(page_size())
    }

    pub fn pages_of(array: Raw) -> Range<usize> {
        let start = array.address() - prefix();
        start..start + Self::footprint(array.size())
    }

    /// Also says how many of the bytes need zeroing. `None` if no run of pages is long enough.
    pub fn allocate(&mut self, bytes: usize) -> Option<(Raw, usize)> {
        let footprint = Self::footprint(bytes);
        let (start, dirty) = match self.resident.take(footprint) {
            Some(start) => (start, bytes),
            None => (self.take_released(footprint)?, 0),
        };
        self.used += footprint;
        Some((Raw::at(start + prefix()), dirty))
    }

    /// Lets collections know of an array, which must have its header.
    pub fn adopt(&mut self, array: Raw) {
        array.standing().reset(YOUTH);
        self.arrays.insert(array.address());
        self.young.push(array.address());
        if array.class().shape == Shape::ReferenceArray {
            self.holders.insert(array.address());
        }
    }

    fn take_released(&mut self, bytes: usize) -> Option<usize> {
        // Runs that are too short pay for the new pages, so that holes do not make the process grow by much.
        self.trim(self.resident.bytes.saturating_sub(bytes).max(self.used / 16));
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

    pub fn contains(&self, array: Raw) -> bool {
        self.arrays.contains(&array.address())
    }

    /// The arrays of references.
    pub fn holders(&self) -> impl Iterator<Item = Raw> {
        self.holders.iter().map(|&address| Raw::at(address))
    }

    pub fn has_young(&self) -> bool {
        !self.young.is_empty()
    }

    /// Begins a minor collection: what a marker may be scanning must not be freed.
    pub fn age_marked(&mut self) {
        let marked = self.young.iter().map(|&address| Raw::at(address)).filter(|array| array.standing().is_marked());
        marked.filter(|array| array.class().shape == Shape::ReferenceArray).for_each(|it| it.standing().set_youth(0));
    }

    /// Ends a minor collection: frees the young arrays that it has not reached, and ages the others.
    pub fn sweep_young(&mut self, promotes_all: bool) {
        for array in std::mem::take(&mut self.young).into_iter().map(Raw::at) {
            let (standing, youth) = (array.standing(), array.standing().youth());
            if standing.take_reached() || youth == 0 {
                standing.set_youth(if promotes_all { 0 } else { youth.saturating_sub(1) });
                self.young.extend(array.is_young().then_some(array.address()));
            } else {
                self.free(array);
            }
        }
    }

    /// Ends a marking. The classes of the dead must still be loaded.
    pub fn sweep_unmarked(&mut self) {
        self.young.retain(|&array| Raw::at(array).standing().is_marked());
        let dead: Vec<Raw> = self.arrays().filter(|array| !array.standing().unmark()).collect();
        dead.into_iter().for_each(|array| self.free(array));
    }

    fn free(&mut self, array: Raw) {
        let pages = Self::pages_of(array);
        self.arrays.remove(&array.address());
        if self.holders.remove(&array.address()) {
            cards::clear_range(pages.start, pages.len());
        }
        self.used -= pages.len();
        self.resident.insert(pages);
    }

    /// Ends each pause. After one that is thorough, free memory is kept only if arrays are being made right now.
    pub fn end_period(&mut self, is_thorough: bool) {
        let quiet = if is_thorough { PATIENCE } else { self.quiet_collections.saturating_add(1) };
        self.quiet_collections = if std::mem::take(&mut self.fresh) > 0 { 0 } else { quiet };
    }

    pub fn is_in_demand(&self) -> bool {
        self.fresh > 0 || self.quiet_collections < PATIENCE
    }

    /// Free pages that take memory.
    pub fn spare(&self) -> usize {
        self.resident.bytes
    }

    /// Gives some of those back to the system. False if there are no more than `keep`.
    pub fn release_some(&mut self, keep: usize) -> bool {
        let has_excess = self.resident.bytes > keep;
        self.trim(keep.max(self.resident.bytes.saturating_sub(RELEASE)));
        has_excess
    }

    fn trim(&mut self, keep: usize) {
        while let Some(run) = self.resident.take_last(self.resident.bytes.saturating_sub(keep)) {
            // SAFETY: the pages are free.
            unsafe { self.space.release(run.start, run.end) };
            self.released.insert(run);
        }
    }
}

/// Holds the array's [`Standing`](crate::object::Standing), and if it can, lets its elements start a cache line.
fn prefix() -> usize {
    (64 - ELEMENTS_OFFSET).next_multiple_of(crate::space::alignment())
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
