//! The nursery, and the minor collection that copies its live objects out.
//!
//! ```text
//! | survivor 0 | eden | survivor 1 |
//! ```
//!
//! Eden lies between the survivor spaces, so the objects being collected are always one range of addresses. An
//! object is copied from eden to a survivor space, and from there to the old generation: it needs no age bits.

use std::ops::Range;

use peaberry_layout::{CLASS_OFFSET, ELEMENTS_OFFSET, MARK_OFFSET, REFERENT_OFFSET};
use peaberry_platform::memory::Reservation;

use super::large::Large;
use super::old::Old;
use super::references::{
    Tracer, {self},
};
use crate::cards;
use crate::class::{Class, ReferenceKind, Shape};
use crate::handle::Slot;
use crate::heap::roots::Roots;
use crate::object::{Narrow, Obj, Raw};
use crate::root::{
    Strength, {self},
};
use crate::space::Low;

/// In place of the class of an object that has been copied; the mark word then refers to the copy.
const FORWARDED: u32 = 1;
/// A survivor space holds this fraction of eden; what does not fit is promoted early.
const SURVIVOR_RATIO: usize = 4;

pub(super) struct Nursery {
    pub space: Reservation,
    eden_start: usize,
    eden_capacity: usize,
    pub top: usize,
    end: usize,
    /// The largest eden for which there is memory.
    committed: usize,
    /// Whether all memory is backed as it is committed, and never given back.
    is_pretouched: bool,
    /// The objects that survived the last collection.
    pub survivors: Range<usize>,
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
            top: eden_start,
            end: eden_start,
            committed: 0,
            is_pretouched,
            survivors,
        }
    }

    pub fn eden_size(&self) -> usize {
        self.end - self.eden_start
    }

    /// The most memory that it uses at this size.
    pub fn footprint(&self) -> usize {
        Self::reservation_for(self.eden_size())
    }

    /// The part of eden that has been handed out.
    pub fn eden(&self) -> Range<usize> {
        self.eden_start..self.top
    }

    pub fn used(&self) -> usize {
        self.eden().len() + self.survivors.len()
    }

    /// Takes between `least` and `most` bytes of eden, not zeroed.
    pub fn allocate(&mut self, least: usize, most: usize) -> Option<Range<usize>> {
        let start = self.top;
        (self.end - start >= least).then(|| {
            self.top = self.end.min(start + most);
            start..self.top
        })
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

    fn release(&self, from: usize, to: usize) {
        if !self.is_pretouched {
            // SAFETY: the callers name spaces that are empty.
            unsafe { self.space.release(from, to) };
        }
    }

    /// Copies the live objects out of eden; with `promote_all`, out of the whole nursery.
    pub fn collect(&mut self, roots: &Roots, old: &mut Old, large: &mut Large, promote_all: bool) {
        let eden_end = self.eden_start + self.eden_capacity;
        let (collected, to) = if self.survivors.start == self.space.start() {
            (self.space.start()..eden_end, eden_end)
        } else {
            (self.eden_start..self.space.end(), self.space.start())
        };
        let room = if promote_all { 0 } else { self.eden_size() / SURVIVOR_RATIO };
        let old_top = old.top;
        let mut copier = Copier {
            start: collected.start,
            bytes: collected.len(),
            eden: self.eden_start..eden_end,
            young_start: self.space.start(),
            large_start: large.space.start(),
            large_bytes: large.space.end() - large.space.start(),
            top: to,
            end: to + room,
            old,
            pending: Vec::with_capacity(1024),
            reached: Vec::new(),
            discovered: Vec::new(),
        };
        copier.scan_cards(old_top);
        large.arrays().filter(|array| !array.is_young()).for_each(|array| copier.scan_large(array));
        roots.for_each_transient(&mut |slot| copier.update_root(slot));
        crate::continuation::for_each_young_root(&mut |slot| copier.update_root(slot));
        for strength in [Strength::Strong, Strength::Owned] {
            root::pool(strength).lock().for_each_young(|slot| copier.update_root(slot));
        }
        copier.drain();
        references::process(&mut copier, roots.pending);
        root::pool(Strength::Weak).lock().for_each_young(|slot| slot.set(slot.raw().and_then(|o| copier.survivor(o))));
        self.survivors = to..copier.top;
        large.sweep_young(promote_all);
        self.top = self.eden_start;
    }
}

struct Copier<'a> {
    /// The range being collected.
    start: usize,
    bytes: usize,
    eden: Range<usize>,
    young_start: usize,
    large_start: usize,
    large_bytes: usize,
    /// The free part of the survivor space.
    top: usize,
    end: usize,
    old: &'a mut Old,
    /// Copies whose references are still to be updated. Last in, first out keeps related objects together.
    pending: Vec<Raw>,
    /// Young large arrays whose cards are still to be scanned.
    reached: Vec<Raw>,
    discovered: Vec<Raw>,
}

impl Copier<'_> {
    #[inline(always)]
    fn collects(&self, address: u64) -> bool {
        (address as usize).wrapping_sub(self.start) < self.bytes
    }

    #[inline(always)]
    fn is_young_large(&self, address: u64) -> bool {
        (address as usize).wrapping_sub(self.large_start) < self.large_bytes && Raw::at(address as usize).is_young()
    }

    #[cold]
    fn reach(&mut self, array: Raw) {
        if array.reach() {
            self.reached.push(array);
        }
    }

    #[inline(always)]
    fn evacuate(&mut self, object: Raw) -> Raw {
        let class_word: u32 = object.get(CLASS_OFFSET);
        if class_word == FORWARDED {
            return Raw::at((object.get::<u32>(MARK_OFFSET) as usize) << Narrow::SHIFT);
        }
        // SAFETY: the header of an object that is not forwarded holds its class.
        let class = unsafe { Class::from_address(class_word) };
        let size = object.size_as(class);
        let copy = if self.eden.contains(&object.address()) && self.top + size <= self.end {
            self.top += size;
            Raw::at(self.top - size)
        } else {
            self.old.allocate(size)
        };
        super::copy_words(object, copy, size);
        object.set(CLASS_OFFSET, FORWARDED);
        object.set(MARK_OFFSET, Narrow::new(Some(copy)).0);
        if class.shape != Shape::PrimitiveArray {
            self.pending.push(copy);
        }
        copy
    }

    fn update_root(&mut self, slot: &Slot) {
        let address = Obj::to_bits(slot.raw());
        if self.collects(address) {
            slot.set(Some(self.evacuate(Raw::at(address as usize))));
        } else if self.is_young_large(address) {
            self.reach(Raw::at(address as usize));
        }
    }

    #[inline(always)]
    fn update_field(&mut self, holder: Raw, offset: usize) {
        let address = Obj::to_bits(holder.get_ref(offset));
        if self.collects(address) {
            let copy = self.evacuate(Raw::at(address as usize));
            holder.set(offset, Narrow::new(Some(copy)).0);
            if holder.address() < self.young_start && copy.address() >= self.young_start {
                cards::mark(holder.address() + offset);
            }
        } else if self.is_young_large(address) {
            self.reach(Raw::at(address as usize));
            cards::mark(holder.address() + offset);
        }
    }

    /// Updates the references on dirty cards. An old `Reference` holds its referent strongly here, because
    /// whether it is itself reachable is not known.
    fn scan_cards(&mut self, old_top: usize) {
        let mut next = self.old.space.start();
        while let Some((from, to)) = cards::take_dirty_run(next, old_top) {
            let mut address = self.old.object_covering(from).address();
            while address < to {
                let object = Raw::at(address);
                self.update_fields(object, from..to);
                address += object.size();
            }
            next = to.next_multiple_of(cards::BYTES);
        }
    }

    /// Young or old, a large array has dirty cards wherever it refers to young objects.
    fn scan_large(&mut self, array: Raw) {
        if array.class().shape == Shape::ReferenceArray {
            let mut pages = Large::pages_of(array);
            while let Some((from, to)) = cards::take_dirty_run(pages.start, pages.end) {
                self.update_fields(array, from..to);
                pages.start = to;
            }
        }
    }

    #[inline(always)]
    fn update_fields(&mut self, object: Raw, addresses: Range<usize>) {
        let (first, last) = (addresses.start.saturating_sub(object.address()), addresses.end - object.address());
        if object.class().shape == Shape::ReferenceArray {
            let end = ELEMENTS_OFFSET + object.length() * Narrow::BYTES;
            for offset in (first.max(ELEMENTS_OFFSET)..last.min(end)).step_by(Narrow::BYTES) {
                self.update_field(object, offset);
            }
        } else {
            object.for_each_reference(|offset| {
                if (first..last).contains(&offset) {
                    self.update_field(object, offset);
                }
            });
        }
    }

    fn next_pending(&mut self) -> Option<Raw> {
        while self.pending.is_empty() {
            let array = self.reached.pop()?;
            self.scan_large(array);
        }
        self.pending.pop()
    }
}

impl Tracer for Copier<'_> {
    fn survivor(&self, object: Raw) -> Option<Raw> {
        let address = Obj::to_bits(Some(object));
        if !self.collects(address) {
            return (!self.is_young_large(address) || object.standing().is_reached).then_some(object);
        }
        if object.get::<u32>(CLASS_OFFSET) == FORWARDED { object.get_ref(MARK_OFFSET) } else { None }
    }

    fn keep(&mut self, object: Raw) -> Raw {
        if object.is_large() {
            self.reach(object);
            return object;
        }
        self.evacuate(object)
    }

    fn drain(&mut self) {
        while let Some(object) = self.pending.pop().or_else(|| self.next_pending()) {
            match object.class().shape {
                Shape::Instance => {
                    for &offset in &object.class().reference_offsets {
                        self.update_field(object, offset as usize);
                    }
                }
                Shape::Reference => {
                    let discover = object.class().reference_kind != Some(ReferenceKind::Soft)
                        && references::is_undecided(self, object);
                    if discover {
                        self.discovered.push(object);
                    }
                    object.for_each_reference(|offset| {
                        if offset != REFERENT_OFFSET || !discover {
                            self.update_field(object, offset);
                        }
                    });
                }
                _ => object.for_each_reference(|offset| self.update_field(object, offset)),
            }
        }
    }

    fn discovered(&mut self) -> &mut Vec<Raw> {
        &mut self.discovered
    }
}
