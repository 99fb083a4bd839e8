//! One worker of a marking. It also finds the reachable [`Domain`]s, code and continuations.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use peaberry_layout::REFERENT_OFFSET;
use peaberry_platform::arch::prefetch;

use super::bitmap::{Bitmap, Words};
use super::marking::{DirtyCard, Marking};
use super::old::{CardWalk, Old};
use super::place::{self, Place, Task};
use super::references::{self, Tracer};
use crate::cards;
use crate::class::{Class, ReferenceKind, Shape};
use crate::continuation::Continuation;
use crate::frame::Keeper;
use crate::handle::Slot;
use crate::loader::{Domain, Loader};
use crate::object::{Obj, Raw};

/// So many objects are on their way to the cache.
const AHEAD: usize = 16;
const NEAR: usize = 512;
/// A card takes about as long as so many objects.
pub(super) const CARD_WORK: usize = 32;
/// So many cards or references are handed on together.
const PACKET: usize = 128;

/// What holds references outside the heap.
pub(super) enum Owner {
    Domain(&'static Domain),
    Continuation(Arc<Continuation>),
}

/// Dropping it leaves what it has not done to the others.
pub(super) struct Marker<'h> {
    old: &'h Old,
    marking: &'h Marking,
    old_end: usize,
    /// Objects are marked when they are scanned, so one may be here several times.
    pub stack: Vec<Task>,
    /// An address on the card of the last object, and the marks for it that are not in the bitmap yet.
    card: (usize, u64),
    owners: Vec<Owner>,
    discovered: Vec<usize>,
    traced: usize,
    work: usize,
}

impl Drop for Marker<'_> {
    fn drop(&mut self) {
        self.marking.tasks.give(std::mem::take(&mut self.stack));
        self.owners.drain(..).for_each(|owner| self.marking.owners.give(vec![owner]));
        self.discovered.chunks(8 * PACKET).for_each(|some| self.marking.discovered.give(some.to_vec()));
        self.marking.traced.fetch_add(self.traced, Relaxed);
        self.marking.work.fetch_add(self.work, Relaxed);
    }
}

impl<'h> Marker<'h> {
    pub fn new(old: &'h Old, marking: &'h Marking) -> Self {
        let (stack, owners, discovered) = Default::default();
        Self { old, marking, old_end: old.space.end(), stack, card: (0, 0), owners, discovered, traced: 0, work: 0 }
    }

    /// Sees to it that the object at this address, if any, will be marked. The nursery is the minor collection's.
    #[inline(always)]
    pub fn shade(&mut self, address: usize) {
        if address.wrapping_sub(1) < self.old_end - 1 {
            if !self.old.marks.contains(address) {
                self.stack.push(Task::new(Raw::at(address)));
            }
        } else if cards::is_large(address) {
            self.shade_large(Raw::at(address));
        }
    }

    /// Its mark keeps a young array of references from being freed while it is on a stack.
    #[inline(never)]
    fn shade_large(&mut self, array: Raw) {
        if array.standing().mark() && array.class().shape == Shape::ReferenceArray {
            self.stack.push(Task::new(array));
        }
    }

    pub fn shade_slot(&mut self, slot: &Slot) {
        self.shade(Obj::to_bits(slot.raw()) as usize);
    }

    fn shade_object(&mut self, object: Option<Raw>) {
        self.shade(Obj::to_bits(object) as usize);
    }

    #[inline(always)]
    pub fn mark_domain(&mut self, domain: &'static Domain) {
        if domain.mark() {
            self.owners.push(Owner::Domain(domain));
        }
    }

    pub fn mark_keeper(&mut self, keeper: Keeper) {
        match keeper {
            Keeper::Domain(domain) => self.mark_domain(domain),
            Keeper::Version(pool) => {
                self.mark_domain(pool.holder().domain);
                self.shade_object(pool.token().and_then(|token| token.raw()));
            }
            Keeper::Code(code) if code.mark() => {
                code.attachments.bodies.iter().for_each(|body| self.mark_keeper(Keeper::Version(body.pool)));
                code.attachments.domains.iter().for_each(|domain| self.mark_domain(domain));
                code.attachments.constants.iter().for_each(|root| self.shade_object(root.raw()));
            }
            Keeper::Code(_) => {}
        }
    }

    /// Marks what a live object keeps that is not in the heap.
    #[inline(always)]
    pub fn mark_metadata(&mut self, object: Raw, class: &Class) {
        self.mark_domain(class.domain);
        if matches!(class.shape, Shape::Mirror | Shape::ClassLoader | Shape::StackChunk) {
            self.mark_represented(object);
        }
    }

    #[inline(never)]
    fn mark_represented(&mut self, object: Raw) {
        match object.class().shape {
            Shape::Mirror => self.mark_domain(object.mirrored_class().domain),
            Shape::ClassLoader => Loader::of(object).into_iter().for_each(|loader| self.mark_domain(loader.domain())),
            _ => self.owners.extend(Continuation::unmarked_of(object).map(Owner::Continuation)),
        }
    }

    /// For a continuation that has run, whether or not it has been scanned.
    pub fn revisit(&mut self, continuation: Arc<Continuation>) {
        self.owners.push(Owner::Continuation(continuation));
    }

    /// Leaves cards that a minor collection has cleaned to be scanned later.
    pub fn defer_cards(&self, dirty: &[usize], large: Option<Raw>) {
        // An array that has no mark will be scanned whole, or may be freed.
        if large.is_some_and(|array| !array.standing().is_marked()) {
            return;
        }
        let is_new = |&card: &usize| {
            let bit = Bitmap::<{ cards::SHIFT }>::bit(card);
            !self.marking.is_deferred.contains(card)
                && self.marking.is_deferred.word(card).fetch_or(bit, Relaxed) & bit == 0
        };
        let new: Vec<DirtyCard> =
            dirty.iter().copied().filter(is_new).map(|card| (card, Obj::to_bits(large) as usize)).collect();
        new.chunks(PACKET).for_each(|some| self.marking.cards.give(some.to_vec()));
    }

    /// Does about so much work. False if it found none.
    pub fn work(&mut self, amount: usize) -> bool {
        let (marking, before) = (self.marking, self.work);
        while self.work < before + amount {
            if !self.stack.is_empty() {
                self.trace(before + amount);
            } else if let Some(owner) = self.owners.pop().or_else(|| marking.owners.take()?.pop()) {
                self.scan_owner(owner);
            } else if let Some(tasks) = marking.tasks.take() {
                self.stack = tasks;
            } else if let Some(dirty) = marking.cards.take() {
                self.scan_cards(&dirty);
            } else {
                break;
            }
        }
        self.work > before
    }

    /// Forgets some references whose referents have been reached since, so that the last pause need not look at them.
    pub fn sift(&mut self) -> bool {
        let Some(mut references) = self.marking.discovered.take() else { return false };
        references.retain(|&reference| references::is_undecided(self, Raw::at(reference)));
        self.marking.sifted.give(references);
        true
    }

    /// An object near the last one is scanned at once. Any other waits in a queue until it has been fetched.
    fn trace(&mut self, until: usize) {
        let (mut queue, mut added, mut taken, mut last) = ([Task::default(); AHEAD], 0, 0, 0);
        while self.work < until {
            let task = match self.stack.pop() {
                Some(task) if task.object().address().wrapping_sub(last).wrapping_add(NEAR / 4) < NEAR => task,
                Some(task) => {
                    prefetch(task.object().address());
                    prefetch(task.object().address() + 64);
                    let oldest = std::mem::replace(&mut queue[added % AHEAD], task);
                    added += 1;
                    if added - taken <= AHEAD {
                        continue;
                    }
                    taken += 1;
                    oldest
                }
                None if added > taken => (queue[taken % AHEAD], taken += 1).0,
                None => break,
            };
            last = task.object().address();
            prefetch(last + NEAR);
            self.scan(task);
        }
        self.stack.extend((taken..added).map(|nth| queue[nth % AHEAD]));
        self.publish_marks(0);
    }

    /// False if it was marked. Two markers may both get true, and then do the same.
    #[inline(always)]
    fn mark(&mut self, object: Raw, class: &Class) -> bool {
        let address = object.address();
        if address / cards::BYTES != self.card.0 / cards::BYTES {
            self.publish_marks(address);
        }
        if (self.old.marks.word(address).load(Relaxed) | self.card.1) & Words::bit(address) != 0 {
            return false;
        }
        let size = object.size_as(class);
        if address % cards::BYTES + size < cards::BYTES {
            self.card.1 |= Words::bit(address + size) - Words::bit(address);
        } else {
            self.old.marks.insert(address..address + size);
        }
        self.traced += size;
        true
    }

    #[inline(always)]
    fn publish_marks(&mut self, next_card: usize) {
        let (card, marks) = std::mem::replace(&mut self.card, (next_card, 0));
        if marks != 0 {
            self.old.marks.word(card).fetch_or(marks, Relaxed);
        }
    }

    #[inline(always)]
    fn scan(&mut self, task: Task) {
        let (object, class) = (task.object(), task.object().class());
        self.work += 1;
        if object.address() < self.old_end && !task.is_rest() && !self.mark(object, class) {
            return;
        }
        self.mark_metadata(object, class);
        match class.shape {
            Shape::PrimitiveArray => {}
            Shape::Instance => {
                for &offset in class.reference_offsets.iter().rev() {
                    self.shade(Place::of(object, offset as usize).target());
                }
            }
            Shape::ReferenceArray => {
                let (elements, rest) = task.slice();
                self.stack.extend(rest);
                self.work += elements.len() / 16;
                Place::all_in(elements).for_each(|place| self.shade(place.target()));
            }
            _ => self.scan_within(object, 0..usize::MAX),
        }
    }

    #[inline(never)]
    fn scan_within(&mut self, object: Raw, within: std::ops::Range<usize>) {
        let referent = object.address() + REFERENT_OFFSET;
        let is_weak = |kind| kind != ReferenceKind::Soft || self.marking.soft.lock().includes(object);
        let is_discovered = within.contains(&referent)
            && object.class().reference_kind.is_some_and(is_weak)
            && references::is_undecided(self, object);
        if is_discovered {
            self.discovered.push(object.address());
        }
        place::for_each_in(object, within, |place| {
            if place.0 != referent || !is_discovered {
                self.shade(place.target());
            }
        });
    }

    fn scan_owner(&mut self, owner: Owner) {
        let mut roots = 1;
        match owner {
            Owner::Domain(domain) => {
                domain.for_each_root(|root| (self.shade_object(root.raw()), roots += 1).0);
                domain.for_each_dependency(|other| self.mark_domain(other));
            }
            Owner::Continuation(continuation) => {
                let keepers = continuation.mark(&mut |slot| (self.shade_slot(slot), roots += 4).0);
                keepers.into_iter().for_each(|keeper| self.mark_keeper(keeper));
            }
        }
        self.work += roots;
    }

    fn scan_cards(&mut self, dirty: &[DirtyCard]) {
        let mut walk = CardWalk::new(self.old, true);
        for (nth, &(card, large)) in dirty.iter().enumerate() {
            if let Some(&(ahead, _)) = dirty.get(nth + 2) {
                (0..cards::BYTES).step_by(64).for_each(|line| prefetch(ahead + line));
            }
            self.marking.is_deferred.word(card).fetch_and(!Bitmap::<{ cards::SHIFT }>::bit(card), Relaxed);
            match large {
                0 => walk.for_each_on(card, |object| self.scan_within(object, card..card + cards::BYTES)),
                _ => self.scan_within(Raw::at(large), card..card + cards::BYTES),
            }
        }
        self.work += CARD_WORK * dirty.len();
        self.marking.scanned_cards.fetch_add(dirty.len(), Relaxed);
    }
}

impl Tracer for Marker<'_> {
    #[inline]
    fn survivor(&self, object: Raw) -> Option<Raw> {
        let is_live = match object.address() {
            address if address < self.old_end => self.old.marks.contains(address),
            _ => !object.is_large() || object.standing().is_marked(),
        };
        is_live.then_some(object)
    }

    fn keep(&mut self, object: Raw) -> Raw {
        self.shade(object.address());
        object
    }

    fn drain(&mut self) {
        while self.work(1 << 20) {}
    }

    fn discovered(&mut self) -> &mut Vec<usize> {
        &mut self.discovered
    }

    fn link(&mut self, holder: Raw, offset: usize, target: Option<Raw>) {
        Place::of(holder, offset).set(target);
        if target.is_some_and(Obj::is_young) {
            cards::mark(holder.address() + offset);
        }
    }
}
