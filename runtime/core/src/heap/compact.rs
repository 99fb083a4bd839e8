//! The second half of a full collection: sliding the old generation's marked objects down.
//!
//! The nursery is empty. Every word of a live object is marked, so the new address of any of them is a running total
//! for its card plus a population count, and objects need no forwarding word.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::bitmap::{self, WORD, Words};
use super::gang::{self, Gang};
use super::large::Large;
use super::old::{Old, REGION};
use super::place::{self, Place};
use super::roots::Roots;
use crate::handle::Slot;
use crate::object::{Obj, Raw};
use crate::root::{self, Strength};
use crate::{cards, continuation};

const CARDS_IN_REGION: usize = REGION / cards::BYTES;

pub(super) fn slide(old: &Old, large: &Large, gang: &Gang, roots: &Roots) {
    old.occupy_all();
    let plan = Plan::new(old, gang);
    if plan.dense_end < plan.top {
        plan.update_roots(large, gang, roots);
        gang.for_each(plan.regions(), |region| {
            for card in (region..region + REGION).step_by(cards::BYTES) {
                for object in bitmap::addresses(card, plan.live_starts(card)).map(Raw::at) {
                    object.for_each_reference(|offset| plan.update(Place::of(object, offset)));
                }
            }
        });
    }
    let is_moved: Vec<AtomicBool> = plan.regions().map(|_| false.into()).collect();
    gang.for_each(plan.regions(), |region| plan.move_region(region, &is_moved));

    let mut last = None;
    for region in plan.regions() {
        old.set_covering(region, last.filter(|last: &Raw| last.address() + last.size() > region));
        last = (region < plan.top).then(|| old.last_object_in(region..region + REGION, false).or(last)).flatten();
    }
    old.restart(plan.top);
}

struct Plan<'h> {
    old: &'h Old,
    extent: usize,
    /// Where the first live word of each region goes, and last, where all end.
    destinations: Vec<usize>,
    /// For each card, the live words before it in its region.
    words_before: Vec<u32>,
    /// Nothing below this moves.
    dense_end: usize,
    top: usize,
}

impl<'h> Plan<'h> {
    fn new(old: &'h Old, gang: &Gang) -> Self {
        let (start, extent) = (old.space.start(), old.extent());
        let (mut words_before, mut live) = (vec![0; (extent - start) / cards::BYTES], vec![0; old.index(extent)]);
        let regions = (start..).step_by(REGION).zip(words_before.chunks_mut(CARDS_IN_REGION)).zip(&mut live);
        gang.for_each(regions, |((region, words_before), live)| {
            for (marks, before) in old.marks.words(region..region + REGION).iter().zip(words_before) {
                *before = std::mem::replace(live, *live + marks.load(Relaxed).count_ones());
            }
        });
        let add = |top: &mut usize, words: u32| Some(std::mem::replace(top, *top + words as usize * WORD));
        let destinations: Vec<usize> = live.iter().copied().chain([0]).scan(start, add).collect();
        let full_regions = live.iter().take_while(|&&words| words as usize * WORD == REGION).count();
        let dense_end =
            old.marks.runs(start + full_regions * REGION..extent, false).next().map_or(extent, |gap| gap.start);
        Self { old, extent, top: destinations[live.len()], destinations, words_before, dense_end }
    }

    fn regions(&self) -> impl Iterator<Item = usize> + Send + use<> {
        (self.old.space.start()..self.extent).step_by(REGION)
    }

    #[inline(always)]
    fn live_starts(&self, card: usize) -> u64 {
        self.old.starts.word(card).load(Relaxed) & self.old.marks.word(card).load(Relaxed)
    }

    #[inline(always)]
    fn forward(&self, address: usize) -> usize {
        let on_card = (self.old.marks.word(address).load(Relaxed) & (Words::bit(address) - 1)).count_ones();
        let words = self.words_before[(address - self.old.space.start()) / cards::BYTES] + on_card;
        self.destinations[self.old.index(address)] + words as usize * WORD
    }

    #[inline(always)]
    fn moved(&self, address: usize) -> Option<Raw> {
        (self.dense_end..self.extent).contains(&address).then(|| Raw::at(self.forward(address)))
    }

    #[inline(always)]
    fn update(&self, place: Place) {
        if let Some(object) = self.moved(place.target()) {
            place.set(Some(object));
        }
    }

    fn update_roots(&self, large: &Large, gang: &Gang, roots: &Roots) {
        let update = |slot: &Slot| {
            if let Some(object) = self.moved(Obj::to_bits(slot.raw()) as usize) {
                slot.set(Some(object));
            }
        };
        roots.for_each_transient(&mut &update);
        gang.for_each(continuation::all().chunks(64), |some| some.iter().for_each(|it| it.for_each_root(&mut &update)));
        for strength in [Strength::Strong, Strength::Owned, Strength::Weak] {
            gang.for_each(root::pool(strength).lock().chunks(), |chunk| chunk.for_each(update));
        }
        let pieces = |array: Raw| Large::pages_of(array).step_by(REGION).map(move |start| (array.address(), start));
        gang.for_each(Vec::from_iter(large.holders().flat_map(pieces)).into_iter(), |(array, start)| {
            place::for_each_in(Raw::at(array), start..start + REGION, |place| self.update(place));
        });
    }

    /// Moves the live words of a region, whatever objects they are of, and their bits.
    fn move_region(&self, region: usize, is_moved: &[AtomicBool]) {
        let (old, range, index) = (self.old, region..region + REGION, self.old.index(region));
        let starts: Vec<u64> = range.clone().step_by(cards::BYTES).map(|card| self.live_starts(card)).collect();
        old.starts.clear(range.clone());
        let (mut to, end) = (self.destinations[index], self.destinations[index + 1]);
        // Those regions were begun earlier, so they are not waiting for this one.
        let in_the_way = if to < end { &is_moved[old.index(to)..index.min(old.index(end - 1) + 1)] } else { &[] };
        gang::wait_until(|| in_the_way.iter().all(|region| region.load(Acquire)));
        for run in old.marks.runs(range.clone(), true) {
            if run.start != to {
                // SAFETY: the destination is dead memory, or memory whose live words have been moved.
                unsafe { std::ptr::copy(run.start as *const u8, to as *mut u8, run.len()) };
            }
            to += run.len();
        }
        let (mut card, mut bits) = (region, 0);
        let objects =
            range.clone().step_by(cards::BYTES).zip(starts).flat_map(|(at, bits)| bitmap::addresses(at, bits));
        for address in objects.map(|address| self.forward(address)) {
            if address / cards::BYTES != card / cards::BYTES {
                old.starts.word(std::mem::replace(&mut card, address)).fetch_or(std::mem::take(&mut bits), Relaxed);
            }
            bits |= Words::bit(address);
        }
        old.starts.word(card).fetch_or(bits, Relaxed);
        old.marks.clear(range);
        cards::clear_range(region, REGION);
        is_moved[index].store(true, Release);
    }
}
