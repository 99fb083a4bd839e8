//! The old generation's free memory: handing it out, finding it by sweeping, and giving it back to the system.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::bitmap::WORD;
use super::holes::{Hole, Holes, SMALLEST_HOLE};
use super::old::{Old, REGION, Role};
use crate::cards;
use crate::object::Raw;

pub(super) struct FreeSpace {
    /// The end of the regions for which the system has granted memory.
    pub committed: usize,
    /// The memory below this is never given back.
    kept: usize,
    holes: Holes,
    /// Free regions that still have their memory, and those that read as zero.
    resident: BTreeSet<usize>,
    released: BTreeSet<usize>,
    /// What the last object that took whole regions left of them, and whether that reads as zero.
    tail: (Range<usize>, bool),
    /// The size of the regions in use.
    footprint: usize,
    /// The lowest last.
    unswept: Vec<usize>,
    being_swept: usize,
    /// About how much of those is dead.
    garbage: usize,
    /// What the sweep has found alive in each region that is not empty.
    occupancy: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub(super) struct Sizes {
    /// Objects, and gaps that are too small to use.
    pub used: usize,
    pub footprint: usize,
    /// Free regions that take memory.
    pub spare: usize,
}

impl FreeSpace {
    pub fn new(start: usize) -> Self {
        let (holes, resident, released, tail, unswept, occupancy) = Default::default();
        let (committed, kept) = (start, start);
        Self {
            committed,
            kept,
            holes,
            resident,
            released,
            tail,
            footprint: 0,
            unswept,
            being_swept: 0,
            garbage: 0,
            occupancy,
        }
    }

    /// Returns whether it reads as zero.
    fn occupy(&mut self, old: &Old, region: usize) -> bool {
        old.set_role(region, Role::InUse);
        self.footprint += REGION;
        !self.resident.remove(&region) && self.released.remove(&region)
    }

    fn vacate(&mut self, old: &Old, region: usize) {
        old.set_role(region, Role::Free);
        self.footprint -= REGION;
        self.resident.insert(region);
    }

    fn commit(&mut self, old: &Old, end: usize) -> bool {
        if end > self.committed
            && end <= old.space.end()
            && old.starts.commit(end).and_then(|()| old.marks.commit(end)).is_ok()
            && cards::commit(&old.space, self.committed, end).is_ok()
        {
            self.released.extend((self.committed..end).step_by(REGION));
            self.committed = end;
        }
        end <= self.committed
    }

    fn take_run(&mut self, old: &Old, least: usize, most: usize) -> Range<usize> {
        if let Some(run) = self.holes.take_run(least, most) {
            return run;
        }
        self.holes.add_run(std::mem::take(&mut self.tail).0);
        self.holes.take_run(least, most).unwrap_or_else(|| {
            let region = self.resident.first().or(self.released.first()).copied().unwrap_or(self.committed);
            assert!(self.commit(old, region + REGION), "there is always room for all of the nursery");
            self.occupy(old, region);
            self.holes.add_run(region + most..region + REGION);
            region..region + most
        })
    }

    /// The start of the first free regions in a row that can hold `bytes`.
    fn find_regions(&self, old: &Old, bytes: usize) -> usize {
        let mut start = old.space.start();
        while let Some(used) = (start..start + bytes).step_by(REGION).rfind(|&at| old.role(at) != Role::Free) {
            start = used + REGION;
        }
        start
    }
}

impl Old {
    pub fn sizes(&self) -> Sizes {
        let free = self.free.lock();
        let used = free.footprint.saturating_sub(free.holes.bytes + free.tail.0.len() + free.garbage);
        Sizes { used, footprint: free.footprint, spare: free.resident.len() * REGION }
    }

    /// Makes sure of free regions for `bytes`. False if the system refuses the memory, or the addresses run out.
    pub fn make_room(&self, bytes: usize) -> bool {
        let mut free = self.free.lock();
        let end = self.space.start() + free.footprint + bytes.next_multiple_of(REGION);
        free.commit(self, end)
    }

    /// Has the system back the first `bytes` now, and for good.
    pub fn touch(&self, bytes: usize) {
        if self.make_room(bytes) {
            let free = &mut *self.free.lock();
            free.kept = self.space.start() + bytes;
            // SAFETY: there are no objects yet.
            unsafe { self.space.touch(self.space.start(), free.kept) };
        }
    }

    /// Some holes, for promoted objects of at least `least` bytes. The next to use is the last.
    pub fn take_holes(&self, least: usize, most: usize, takes_small: bool) -> Vec<Hole> {
        let mut free = self.free.lock();
        takes_small.then(|| free.holes.take_batch()).flatten().unwrap_or_else(|| {
            let mut holes = vec![Hole::new(free.take_run(self, least, most))];
            let mut wanted = most - holes[0].range().len();
            while let Some(run) = (wanted >= most / 2).then(|| free.holes.take_run(least, wanted)).flatten() {
                wanted -= run.len();
                holes.push(Hole::new(run));
            }
            holes
        })
    }

    pub fn take_exactly(&self, bytes: usize) -> usize {
        self.free.lock().take_run(self, bytes, bytes).start
    }

    pub fn give_back(&self, holes: Vec<Hole>) {
        if !holes.is_empty() {
            self.free.lock().holes.add(holes);
        }
    }

    /// Room for an object of any size, which leaves `reserve` in free regions. Also says how many of the bytes need
    /// zeroing: often none, and then they take no memory until they are written.
    pub fn allocate(&self, bytes: usize, reserve: usize) -> Option<(Raw, usize)> {
        let free = &mut *self.free.lock();
        if let Some(run) = free.holes.take_run(bytes, bytes) {
            return Some((Raw::at(run.start), bytes));
        }
        let (tail, is_zero) = free.tail.clone();
        let is_free = |at| self.role(at) == Role::Free;
        let extends = !tail.is_empty() && (tail.end..tail.start + bytes).step_by(REGION).all(is_free);
        let start = if extends { tail.start } else { free.find_regions(self, bytes) };
        let regions = start.next_multiple_of(REGION)..(start + bytes).next_multiple_of(REGION);
        let needed = self.space.start() + free.footprint + regions.len() + reserve.next_multiple_of(REGION);
        if !free.commit(self, needed.max(regions.end)) {
            return None;
        } else if !extends {
            free.holes.add_run(tail);
        }
        let mut dirty_end = if is_zero { start } else { regions.start };
        for region in regions.clone().step_by(REGION) {
            if !free.occupy(self, region) {
                dirty_end = region + REGION;
            }
        }
        free.tail = (start + bytes..regions.end, dirty_end <= start + bytes);
        Some((Raw::at(start), bytes.min(dirty_end - start)))
    }

    /// Follows marking, which has found `live` bytes. Returns how much of the last sweep's holes was never used.
    pub fn begin_sweep(&self, live: usize) -> usize {
        let mut regions: Vec<usize> = self.regions().collect();
        regions.reverse();
        regions.iter().for_each(|&region| self.set_role(region, Role::Unswept));
        let free = &mut *self.free.lock();
        (free.unswept, free.tail, free.garbage) = (regions, Default::default(), free.footprint.saturating_sub(live));
        free.occupancy.clear();
        std::mem::take(&mut free.holes).bytes
    }

    /// Sweeps a region. False if none is left.
    pub fn sweep_one(&self) -> bool {
        let mut free = self.free.lock();
        let Some(region) = free.unswept.pop() else { return false };
        free.being_swept += 1;
        drop(free);
        let range = region..region + REGION;
        let mut holes = Vec::from_iter(
            self.marks.runs(range.clone(), false).filter(|run| run.len() >= SMALLEST_HOLE).map(Hole::new),
        );
        holes.reverse();
        if !self.marks.contains(region) {
            self.set_covering(region, None);
        }
        let mut live = 0;
        for (starts, marks) in self.starts.words(range.clone()).iter().zip(self.marks.words(range)) {
            let marked = marks.load(Relaxed);
            live += marked.count_ones() as usize * WORD;
            starts.store(starts.load(Relaxed) & marked, Relaxed);
            marks.store(0, Relaxed);
        }
        let mut free = self.free.lock();
        if live == 0 {
            free.vacate(self, region);
        } else {
            self.set_role(region, Role::InUse);
            free.holes.add(holes);
            free.occupancy.push((region, live));
        }
        free.being_swept -= 1;
        let is_last = free.unswept.is_empty() && free.being_swept == 0;
        free.garbage = if is_last { 0 } else { free.garbage.saturating_sub(REGION - live) };
        true
    }

    /// What can be handed out without more memory from the system.
    pub fn available(&self) -> usize {
        let free = self.free.lock();
        free.holes.bytes + free.resident.len() * REGION
    }

    /// Once the sweep has ended: each region in use, with the bytes that were alive in it.
    pub fn take_occupancy(&self) -> Option<Vec<(usize, usize)>> {
        let mut free = self.free.lock();
        (free.unswept.is_empty() && free.being_swept == 0).then(|| std::mem::take(&mut free.occupancy))
    }

    /// Keeps new objects out of the candidates. Their holes count as garbage until they are free.
    pub fn close_candidates(&self) {
        let free = &mut *self.free.lock();
        free.holes.add_run(std::mem::take(&mut free.tail).0);
        let before = free.holes.bytes;
        free.holes.retain(|address| self.role(address) != Role::Candidate);
        free.garbage += before - free.holes.bytes;
    }

    /// Frees a region from which `moved` bytes have been evacuated.
    pub fn vacate(&self, region: usize, moved: usize) {
        self.starts.clear(region..region + REGION);
        cards::clear_range(region, REGION);
        self.set_covering(region + REGION, None);
        let mut free = self.free.lock();
        free.garbage = free.garbage.saturating_sub(REGION.saturating_sub(moved));
        free.vacate(self, region);
    }

    /// Lets a compaction write anywhere below the extent.
    pub fn occupy_all(&self) {
        let (extent, free) = (self.extent(), &mut *self.free.lock());
        for region in (self.space.start()..extent).step_by(REGION).filter(|&at| self.role(at) == Role::Free) {
            free.occupy(self, region);
        }
    }

    /// Follows a compaction, which has left objects back to back up to `top`.
    pub fn restart(&self, top: usize) {
        let (extent, free) = (self.extent(), &mut *self.free.lock());
        (top.next_multiple_of(REGION)..extent).step_by(REGION).for_each(|region| free.vacate(self, region));
        (free.holes, free.garbage) = Default::default();
        // The next object of any size may follow at once, so a heap that has room for it has a place for it.
        free.tail = (top..top.next_multiple_of(REGION), false);
    }

    /// Gets the memory for a free region before a pause needs it, unless `wanted` bytes are ready. No lock is held
    /// while the system clears the pages.
    pub fn prepare_one(&self, wanted: usize) -> bool {
        let mut free = self.free.lock();
        let end = free.committed + if free.released.is_empty() { REGION } else { 0 };
        if free.resident.len() * REGION >= wanted || !free.commit(self, end) {
            return false;
        }
        let region = *free.released.first().expect("there is a free region");
        drop(free);
        self.space.populate(region, region + REGION);
        [&self.starts, &self.marks].into_iter().for_each(|bits| bits.populate(region..region + REGION));
        let mut free = self.free.lock();
        if free.released.remove(&region) {
            free.resident.insert(region);
        }
        true
    }

    /// Gives the memory of a free region back to the system, unless no more than `keep` bytes are in such regions.
    pub fn release_one(&self, keep: usize) -> bool {
        let free = &mut *self.free.lock();
        let is_spare = |region: &usize| free.resident.len() * REGION > keep && *region >= free.kept;
        let Some(region) = free.resident.last().copied().filter(is_spare) else { return false };
        // SAFETY: the region is free, and stays so while the lock is held.
        unsafe { self.space.release(region, region + REGION) };
        if keep == 0 {
            [&self.starts, &self.marks].into_iter().for_each(|bits| bits.release(region..region + REGION));
        }
        free.resident.remove(&region);
        free.released.insert(region)
    }
}
