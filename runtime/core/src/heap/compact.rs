//! The full collection: mark the old generation, then slide its live objects down.
//!
//! The nursery is empty when it starts. Marking sets a bit for every word of a live object, so an object's new
//! address is a running total for its block of 64 words plus a population count, and objects need no forwarding
//! word. Marking also finds the reachable [`Domain`]s.

use peaberry_layout::{ALIGNMENT, ELEMENTS_OFFSET, REFERENT_OFFSET};

use super::large::Large;
use super::old::Old;
use super::references::{
    Tracer, {self},
};
use super::soft::Clearing;
use crate::class::{ReferenceKind, Shape};
use crate::continuation::{
    Continuation, {self},
};
use crate::events;
use crate::frame::{Keeper, Stack};
use crate::handle::Slot;
use crate::heap::roots::Roots;
use crate::loader::{
    Domain, Loader, {self},
};
use crate::object::{Narrow, Raw};
use crate::root::{
    Strength, {self},
};

const BLOCK_WORDS: usize = u64::BITS as usize;
/// So many elements of an array are marked at a time, which keeps the mark stack small.
const SLICE: usize = 1024;

pub(super) fn collect(roots: &Roots, old: &mut Old, large: &mut Large, soft: Clearing) {
    let blocks = old.used() / ALIGNMENT / BLOCK_WORDS + 1;
    let live = LiveWords { start: old.space.start(), end: old.top, bits: vec![0; blocks] };
    let mut marker =
        Marker { live, soft, pending: Vec::new(), slices: Vec::new(), domains: Vec::new(), discovered: Vec::new() };
    marker.mark_roots(roots);
    references::process(&mut marker, roots.pending);
    root::pool(Strength::Weak).lock().for_each(|slot| slot.set(slot.raw().and_then(|object| marker.survivor(object))));
    continuation::sweep();
    crate::code::sweep(
        |object| marker.live.contains(object),
        |dead| events::announce(|listener| listener.code_freeing(dead)),
    );
    crate::class::sweep_versions(|object| marker.live.contains(object));
    large.sweep_all();
    loader::unload_unmarked(|classes| events::announce(|listener| listener.classes_unloading(classes)));
    slide(roots, old, large, &marker.live);
}

struct LiveWords {
    start: usize,
    /// The large arrays lie beyond, and have marks of their own.
    end: usize,
    bits: Vec<u64>,
}

impl LiveWords {
    #[inline(always)]
    fn word(&self, address: usize) -> usize {
        (address - self.start) / ALIGNMENT
    }

    #[inline(always)]
    fn contains(&self, object: Raw) -> bool {
        if object.address() >= self.end {
            return object.standing().is_reached;
        }
        let word = self.word(object.address());
        self.bits[word / BLOCK_WORDS] >> (word % BLOCK_WORDS) & 1 != 0
    }

    #[inline(always)]
    fn insert(&mut self, object: Raw, bytes: usize) {
        if object.address() >= self.end {
            object.reach();
            return;
        }
        let (mut word, mut words) = (self.word(object.address()), bytes / ALIGNMENT);
        while words > 0 {
            let count = words.min(BLOCK_WORDS - word % BLOCK_WORDS);
            self.bits[word / BLOCK_WORDS] |= (u64::MAX >> (BLOCK_WORDS - count)) << (word % BLOCK_WORDS);
            (word, words) = (word + count, words - count);
        }
    }

    /// The first live object at or after `address`, which is not inside an object.
    #[inline(always)]
    fn next(&self, address: usize) -> Option<Raw> {
        let word = self.word(address);
        let mut block = word / BLOCK_WORDS;
        let mut bits = self.bits[block] & (u64::MAX << (word % BLOCK_WORDS));
        while bits == 0 {
            block += 1;
            bits = *self.bits.get(block)?;
        }
        Some(Raw::at(self.start + (block * BLOCK_WORDS + bits.trailing_zeros() as usize) * ALIGNMENT))
    }
}

struct Marker {
    live: LiveWords,
    soft: Clearing,
    pending: Vec<Raw>,
    /// Long arrays, and how many of their elements have been marked.
    slices: Vec<(Raw, usize)>,
    domains: Vec<&'static Domain>,
    discovered: Vec<Raw>,
}

impl Marker {
    fn mark_roots(&mut self, roots: &Roots) {
        loader::unmark_domains(|permanent| self.domains.push(permanent));
        for thread in roots.threads.iter().flat_map(|thread| thread.with_mounted()) {
            Stack::of(thread).keepers().for_each(|keeper| self.mark_keeper(keeper));
        }
        let mut visit = |slot: &Slot| self.mark(slot.raw());
        roots.for_each_transient(&mut visit);
        root::pool(Strength::Strong).lock().for_each(visit);
        self.drain();
    }

    fn mark_keeper(&mut self, keeper: Keeper) {
        match keeper {
            Keeper::Domain(domain) => self.mark_domain(domain),
            Keeper::Version(pool) => {
                self.mark_domain(pool.holder().domain);
                self.mark(pool.token().and_then(|token| token.raw()));
            }
            Keeper::Code(code) if code.mark() => {
                code.attachments.bodies.iter().for_each(|body| self.mark_keeper(Keeper::Version(body.pool)));
                code.attachments.domains.iter().for_each(|domain| self.mark_domain(domain));
                code.attachments.constants.iter().for_each(|root| self.mark(root.raw()));
            }
            Keeper::Code(_) => {}
        }
    }

    #[inline(never)]
    fn mark_continuation(&mut self, chunk: Raw) {
        let keepers = Continuation::of(chunk).map(|continuation| continuation.mark(&mut |slot| self.mark(slot.raw())));
        keepers.into_iter().flatten().for_each(|keeper| self.mark_keeper(keeper));
    }

    #[inline(always)]
    fn mark(&mut self, object: Option<Raw>) {
        if let Some(object) = object.filter(|&object| !self.live.contains(object)) {
            self.pending.push(object);
        }
    }

    #[inline(always)]
    fn mark_domain(&mut self, domain: &'static Domain) {
        if domain.mark() {
            self.domains.push(domain);
        }
    }

    #[inline(always)]
    fn scan(&mut self, object: Raw) {
        let class = object.class();
        self.live.insert(object, object.size_as(class));
        self.mark_domain(class.domain);
        let mut skipped = 0;
        match class.shape {
            Shape::Mirror => self.mark_domain(object.mirrored_class().domain),
            Shape::ClassLoader => Loader::of(object).into_iter().for_each(|loader| self.mark_domain(loader.domain())),
            Shape::StackChunk => self.mark_continuation(object),
            Shape::ReferenceArray if object.length() > SLICE => return self.slices.push((object, 0)),
            Shape::Reference
                if (class.reference_kind != Some(ReferenceKind::Soft) || self.soft.includes(object))
                    && references::is_undecided(self, object) =>
            {
                self.discovered.push(object);
                skipped = REFERENT_OFFSET;
            }
            _ => {}
        }
        object.for_each_reference(|offset| {
            if offset != skipped {
                self.mark(object.get_ref(offset));
            }
        });
    }
}

impl Tracer for Marker {
    fn survivor(&self, object: Raw) -> Option<Raw> {
        self.live.contains(object).then_some(object)
    }

    fn keep(&mut self, object: Raw) -> Raw {
        self.mark(Some(object));
        object
    }

    fn drain(&mut self) {
        loop {
            while let Some(object) = self.pending.pop() {
                if !self.live.contains(object) {
                    self.scan(object);
                }
            }
            if let Some((array, done)) = self.slices.pop() {
                let end = array.length().min(done + SLICE);
                self.slices.extend((end < array.length()).then_some((array, end)));
                (done..end).for_each(|index| self.mark(array.get_ref(ELEMENTS_OFFSET + index * Narrow::BYTES)));
                continue;
            }
            let Some(domain) = self.domains.pop() else { return };
            domain.for_each_root(|root| self.mark(root.raw()));
            domain.for_each_dependency(|other| self.mark_domain(other));
        }
    }

    fn discovered(&mut self) -> &mut Vec<Raw> {
        &mut self.discovered
    }
}

fn slide(roots: &Roots, old: &mut Old, large: &Large, live: &LiveWords) {
    let total = |sum: &mut u32, bits: &u64| Some(std::mem::replace(sum, *sum + bits.count_ones()));
    let words_before: Vec<u32> = live.bits.iter().scan(0, total).collect();
    let dense_blocks = live.bits.iter().take_while(|&&bits| bits == u64::MAX).count();
    let dense_end = live.start + dense_blocks * BLOCK_WORDS * ALIGNMENT;
    let moves = |object: &Raw| (dense_end..live.end).contains(&object.address());
    let forward = |object: Raw| {
        let word = live.word(object.address());
        let in_block = (live.bits[word / BLOCK_WORDS] & !(u64::MAX << (word % BLOCK_WORDS))).count_ones();
        Raw::at(live.start + (words_before[word / BLOCK_WORDS] + in_block) as usize * ALIGNMENT)
    };

    let mut update = |slot: &Slot| {
        if let Some(object) = slot.raw().filter(moves) {
            slot.set(Some(forward(object)));
        }
    };
    roots.for_each_transient(&mut update);
    continuation::for_each_root(&mut update);
    for strength in [Strength::Strong, Strength::Owned, Strength::Weak] {
        root::pool(strength).lock().for_each(&mut update);
    }

    let update_fields = |object: Raw| {
        object.for_each_reference(|offset| {
            if let Some(target) = object.get_ref(offset).filter(moves) {
                object.set(offset, Narrow::new(Some(forward(target))).0);
            }
        });
    };
    large.arrays().for_each(update_fields);

    old.restart();
    let mut address = live.start;
    while let Some(object) = live.next(address) {
        update_fields(object);
        let size = object.size();
        let destination = old.allocate(size);
        if destination != object {
            super::copy_words(object, destination, size);
        }
        address = object.address() + size;
    }
}
