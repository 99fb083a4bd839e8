//! One worker of a minor collection.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use peaberry_layout::{HEADER_BYTES, REFERENT_OFFSET};
use peaberry_platform::arch::prefetch;

use super::bitmap::WORD;
use super::evacuation::Notes;
use super::gang::{Crew, Gang};
use super::marker::Marker;
use super::minor::{Minor, Outcome};
use super::nursery::AGE_GRAIN;
use super::old::{CardWalk, Old, Role};
use super::place::{self, Place, Task};
use super::promote::Promoter;
use super::references::{self, Tracer};
use super::tenuring::AGES;
use crate::cards;
use crate::class::{Class, ReferenceKind, Shape};
use crate::continuation::Continuation;
use crate::handle::Slot;
use crate::object::{Narrow, Obj, Raw};
use crate::space::Low;

/// In place of the class of an object that has been copied; the mark word then refers to the copy.
const FORWARDED: u32 = 1;
/// So many objects are scanned between two looks at the other workers.
const ROUND: u32 = 128;
/// So many cards are fetched ahead, and so many of the references found on them.
const CARDS_AHEAD: usize = 4;
const PLACES_AHEAD: usize = 16;

/// Where objects of one age go in the survivor space.
#[derive(Clone, Copy, Default)]
struct Buffer {
    top: usize,
    end: usize,
    /// No more will be granted.
    is_last: bool,
}

pub(super) struct Copier<'m> {
    minor: &'m Minor<'m>,
    /// The range being collected.
    start: usize,
    bytes: usize,
    young_start: usize,
    /// The lowest address outside that range whose object needs a look: for a copy's references, and for a card's.
    watched: usize,
    watched_on_cards: usize,
    /// Whether other workers may be copying the same objects.
    pub is_shared: bool,
    buffers: [Buffer; AGES],
    promoter: Promoter<'m>,
    /// Copies whose references are still to be updated. Last in, first out keeps related objects together.
    pub stack: Vec<Task>,
    countdown: u32,
    /// Places whose cards are to be dirty afterwards. Now, the worker that scans such a card might clean it.
    remembered: Vec<Place>,
    marker: Option<Marker<'m>>,
    notes: Notes,
    pub outcome: Outcome,
}

impl<'m> Copier<'m> {
    pub fn new(minor: &'m Minor<'m>, is_shared: bool) -> Self {
        let (old, marking, has_candidates) = (minor.old, minor.duties.marking, minor.duties.evacuation.is_some());
        let from = |watches_old| if watches_old { old.space.start() } else { old.space.end() };
        Self {
            minor,
            start: minor.collected.start,
            bytes: minor.collected.len(),
            young_start: minor.nursery.space.start(),
            watched: from(has_candidates || marking.is_some()),
            watched_on_cards: from(has_candidates),
            is_shared,
            buffers: Default::default(),
            promoter: Promoter::new(old, marking.is_some()),
            stack: Vec::with_capacity(1024),
            countdown: ROUND,
            remembered: Vec::new(),
            marker: marking.map(|marking| Marker::new(old, marking)),
            notes: Notes::default(),
            outcome: Outcome::default(),
        }
    }

    /// Comes once no worker scans cards any more.
    pub fn finish(mut self) {
        let mut all = self.minor.outcome.lock();
        (0..AGES).for_each(|age| all.survived[age] += self.outcome.survived[age]);
        (0..AGES).for_each(|age| all.stayed[age] += self.outcome.stayed[age]);
        all.promoted += self.promoter.bytes;
        all.dirty_cards += self.outcome.dirty_cards;
        all.time_on_stacks += self.outcome.time_on_stacks;
        all.discovered.append(&mut self.outcome.discovered);
        drop(all);
        self.promoter.finish();
        self.remembered.iter().for_each(|place| cards::mark(place.0));
        self.minor
            .duties
            .evacuation
            .into_iter()
            .for_each(|evacuation| evacuation.record(self.minor.old, &mut self.notes));
    }

    #[inline(always)]
    fn collects(&self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.bytes
    }

    #[inline(always)]
    fn copy_young(&mut self, address: usize) -> Raw {
        let age = self.minor.nursery.ages[(address - self.young_start) / AGE_GRAIN].load(Relaxed);
        self.copy(Raw::at(address), usize::from(age).min(AGES - 1))
    }

    #[inline(always)]
    fn copy(&mut self, object: Raw, age: usize) -> Raw {
        let header = object.header().load(Relaxed);
        if let Some(copy) = forwardee(header) {
            return copy;
        }
        prefetch(object.address() + 512);
        // SAFETY: the header of an object that is not forwarded holds its class.
        let class = unsafe { Class::from_address(header as u32) };
        let (size, buffer) = (object.size_as(class), &mut self.buffers[age]);
        let copy = if buffer.top + size <= buffer.end {
            buffer.top += size;
            Raw::at(buffer.top - size)
        } else if buffer.is_last {
            self.promoter.allocate(size)
        } else {
            self.refill(age, size)
        };
        let forwarding = u64::from(FORWARDED) | u64::from(Narrow::new(Some(copy)).0) << u32::BITS;
        if !self.is_shared {
            object.header().store(forwarding, Relaxed);
        } else if let Err(theirs) = crate::protocol::crew::forward(object.header(), header, forwarding) {
            return self.give_way(copy, age, size, theirs);
        }
        prefetch(copy.address() + 512);
        copy.header().store(header, Relaxed);
        copy_body(object, copy, size);
        self.outcome.survived[age] += size;
        if copy.address() >= self.young_start {
            self.outcome.stayed[age] += size;
        } else {
            self.promoter.confirm(copy, size);
        }
        if class.shape != Shape::PrimitiveArray {
            self.stack.push(Task::new(copy));
        }
        copy
    }

    #[cold]
    fn refill(&mut self, age: usize, size: usize) -> Raw {
        let Some(Range { start, end }) = self.minor.take_survivor_space(age, size) else {
            self.buffers[age].is_last = size <= AGE_GRAIN;
            return self.promoter.allocate(size);
        };
        self.buffers[age] = Buffer { top: start + size, end, is_last: false };
        Raw::at(start)
    }

    #[cold]
    fn give_way(&mut self, copy: Raw, age: usize, size: usize, theirs: u64) -> Raw {
        if copy.address() >= self.young_start {
            self.buffers[age].top -= size;
        } else {
            self.promoter.undo(copy, size);
        }
        forwardee(theirs).expect("only forwarding changes a header in a pause")
    }

    /// For an object outside the range being collected. Returns where it is now.
    #[inline(never)]
    fn watch(&mut self, address: usize) -> Raw {
        let object = Raw::at(address);
        if self.minor.old.role(address) == Role::Evacuating {
            // It must not count as a survivor of the nursery's.
            let (survived, copy) = (self.outcome.survived, self.copy(object, AGES - 1));
            self.outcome.survived = survived;
            return copy;
        } else if object.is_large() && object.is_young() && object.standing().reach() && is_holder(object) {
            self.minor.add_large(object);
        }
        self.marker.iter_mut().for_each(|marker| marker.shade(address));
        object
    }

    pub fn update_root(&mut self, slot: &Slot) {
        let address = Obj::to_bits(slot.raw()) as usize;
        if self.collects(address) {
            slot.set(Some(self.copy_young(address)));
        } else if address >= self.watched {
            slot.set(Some(self.watch(address)));
        }
    }

    pub fn update_weak_root(&mut self, slot: &Slot) {
        slot.set(slot.raw().and_then(|object| self.survivor(object)));
    }

    pub fn update_continuation(&mut self, continuation: Arc<Continuation>) {
        continuation.update_listed(&mut |slot| {
            self.update_root(slot);
            self.notes.note_continuation(self.minor.old, &continuation, slot);
        });
        self.marker.iter_mut().for_each(|marker| marker.revisit(continuation.clone()));
    }

    #[inline(always)]
    fn update(&mut self, place: Place) {
        let address = place.target();
        if self.collects(address) {
            let copy = self.copy_young(address);
            place.set(Some(copy));
            if place.0 < self.young_start && copy.address() >= self.young_start {
                self.remember(place);
            }
        } else if address >= self.watched {
            self.update_watched(place, address);
        }
    }

    #[inline]
    fn remember(&mut self, place: Place) {
        if self.remembered.last().is_none_or(|last| last.0 / cards::BYTES != place.0 / cards::BYTES) {
            self.remembered.push(place);
        }
    }

    #[inline(never)]
    fn update_watched(&mut self, place: Place, address: usize) {
        let object = self.watch(address);
        if object.address() != address {
            place.set(Some(object));
        } else if place.0 < self.young_start && object.is_young() {
            self.remember(place);
        } else if place.0 < self.young_start {
            self.notes.note(self.minor.old, place, address);
        }
    }

    /// Updates the references on the dirty cards of a region, or of a piece of a large array. An old `Reference` holds
    /// its referent strongly here, because whether it is itself reachable is not known.
    pub fn scan_cards(&mut self, range: Range<usize>, large: Option<Raw>, crew: &Crew) {
        let dirty = cards::take_dirty(range);
        if dirty.is_empty() {
            return;
        }
        self.outcome.dirty_cards += dirty.len();
        self.marker.iter_mut().for_each(|marker| marker.defer_cards(&dirty, large));
        let (old, watched) = (self.minor.old, self.watched_on_cards);
        let (mut walk, mut found) = (CardWalk::new(old, false), Vec::with_capacity(256));
        for (nth, &card) in dirty.iter().enumerate() {
            if let Some(&ahead) = dirty.get(nth + CARDS_AHEAD) {
                (0..cards::BYTES).step_by(64).for_each(|line| prefetch(ahead + line));
            }
            let scan = |object| find_on_card(old, object, card, watched, &mut found);
            match large {
                Some(array) => Some(array).into_iter().for_each(scan),
                None => walk.for_each_on(card, scan),
            }
            if found.len() >= 2 * PLACES_AHEAD || nth + 1 == dirty.len() {
                let ready = found.len() - if nth + 1 == dirty.len() { 0 } else { PLACES_AHEAD };
                for place in found.drain(..ready) {
                    self.update(place);
                    self.drain_with(crew);
                }
            }
        }
    }

    #[inline(always)]
    pub fn drain_with(&mut self, crew: &Crew) {
        if !self.stack.is_empty() {
            self.drain_stack(crew);
        }
    }

    fn drain_stack(&mut self, crew: &Crew) {
        while let Some(task) = self.stack.pop() {
            self.scan(task);
            self.countdown -= 1;
            if self.countdown == 0 {
                (self.countdown, self.is_shared) = (ROUND, crew.recruit_if_late());
                if crew.has_idle() {
                    self.minor.tasks.share(&mut self.stack);
                }
            }
        }
    }

    #[inline(always)]
    fn scan(&mut self, task: Task) {
        let (object, class) = (task.object(), task.object().class());
        if let Some(marker) = &mut self.marker {
            marker.mark_metadata(object, class);
        }
        if class.shape == Shape::Instance {
            // The first field's object is then scanned first, as it was probably made first.
            for &offset in class.reference_offsets.iter().rev() {
                self.update(Place::of(object, offset as usize));
            }
        } else {
            self.scan_other(task, class);
        }
    }

    fn scan_other(&mut self, task: Task, class: &Class) {
        let object = task.object();
        if class.shape == Shape::ReferenceArray {
            let (elements, rest) = task.slice();
            self.stack.extend(rest);
            for place in Place::all_in(elements) {
                self.update(place);
            }
            return;
        }
        let is_weak = class.reference_kind.is_some_and(|kind| kind != ReferenceKind::Soft);
        let is_discovered = is_weak && references::is_undecided(self, object);
        if is_discovered {
            self.outcome.discovered.push(object.address());
        }
        object.for_each_reference(|offset| {
            if offset != REFERENT_OFFSET || !is_discovered {
                self.update_rarely(Place::of(object, offset));
            }
        });
    }

    #[inline(never)]
    fn update_rarely(&mut self, place: Place) {
        self.update(place);
    }
}

impl Tracer for Copier<'_> {
    fn survivor(&self, object: Raw) -> Option<Raw> {
        if self.collects(object.address()) || self.minor.old.role(object.address()) == Role::Evacuating {
            return forwardee(object.header().load(Relaxed));
        }
        (!object.is_large() || !object.is_young() || object.standing().is_reached()).then_some(object)
    }

    fn keep(&mut self, object: Raw) -> Raw {
        let address = object.address();
        if self.collects(address) { self.copy_young(address) } else { self.watch(address) }
    }

    fn drain(&mut self) {
        let (minor, alone) = (self.minor, Gang::new(1, false));
        let drain = |crew: &Crew| {
            self.drain_with(crew);
            while minor.run_job(self, crew) {
                self.drain_with(crew);
            }
        };
        alone.run(|_| {}, drain);
    }

    fn discovered(&mut self) -> &mut Vec<usize> {
        &mut self.outcome.discovered
    }

    fn link(&mut self, holder: Raw, offset: usize, target: Option<Raw>) {
        let place = Place::of(holder, offset);
        place.set(target);
        if target.is_some_and(|target| target.is_young() || self.minor.duties.evacuation.is_some()) {
            self.remember(place);
        }
        self.marker.iter_mut().for_each(|marker| marker.shade(place.target()));
    }
}

fn is_holder(array: Raw) -> bool {
    array.class().shape == Shape::ReferenceArray
}

#[inline(always)]
fn forwardee(header: u64) -> Option<Raw> {
    if header as u32 == FORWARDED { Narrow((header >> u32::BITS) as u32).widen() } else { None }
}

#[inline(always)]
fn copy_body(from: Raw, to: Raw, size: usize) {
    if size <= 64 {
        (1..size / WORD).for_each(|word| to.set(word * WORD, from.get::<u64>(word * WORD)));
    } else {
        let [from, to] = [from, to].map(|object| (object.address() + HEADER_BYTES) as *mut u8);
        // SAFETY: the collector has set aside as many bytes at `to`.
        unsafe { std::ptr::copy_nonoverlapping(from, to, size - HEADER_BYTES) }
    }
}

/// Adds the places of an object on a card that may refer to what moves or is remembered, and starts to fetch that.
#[inline(always)]
fn find_on_card(old: &Old, object: Raw, card: usize, watched: usize, found: &mut Vec<Place>) {
    const GROUP: usize = 16;
    let mut fetched = 0;
    let mut visit = |place: Place| {
        let target = place.target();
        if target >= watched && matches!(old.role(target), Role::Free | Role::Candidate | Role::Evacuating) {
            // What it refers to was probably made just before or after it.
            if target.abs_diff(std::mem::replace(&mut fetched, target)) > 128 {
                (0..8).for_each(|line| prefetch(target + 64 * line - 256));
            }
            found.push(place);
        }
    };
    if !is_holder(object) {
        return place::for_each_in(object, card..card + cards::BYTES, visit);
    }
    let (elements, least) =
        (place::elements_in(object, card..card + cards::BYTES), Narrow::new(Some(Raw::at(watched))).0);
    for group in (card..card + cards::BYTES).step_by(GROUP * Narrow::BYTES) {
        // Most have nothing, and this finds that out with a few vector instructions.
        // SAFETY: the card is in the heap. What is not this array's, and may be being written, is only a hint.
        let narrow = unsafe { (group as *const [u32; GROUP]).read() };
        if narrow.iter().fold(false, |any, &narrow| any | (narrow >= least)) {
            let end = elements.end.min(group + GROUP * Narrow::BYTES);
            Place::all_in(elements.start.max(group)..end).for_each(&mut visit);
        }
    }
}
