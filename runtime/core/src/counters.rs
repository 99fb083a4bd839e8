//! Exact counts of calls that cost no atomic instruction: each OS thread has a copy of every counter, and a count is the
//! sum of the copies.

use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use memmap2::MmapOptions;
use parking_lot::RwLock;

use crate::call_site::Tier;

/// Only the pages that a thread counts in take memory.
const CAPACITY: usize = 1 << 22;
/// Spreads the addresses of classes. Bits 16 and up of the product choose the entry.
pub const HASH_FACTOR: u32 = 0x9E37_79B1;
/// Where the word of a [`ReceiverCounters`] has the table's length less one.
pub const MASK_SHIFT: u32 = 48;

static USED: AtomicU32 = AtomicU32::new(0);
static COPIES: RwLock<Vec<Copies>> = RwLock::new(Vec::new());

/// One thread's copy of all counters. It is never freed, so what the thread has counted outlasts it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Copies(&'static [AtomicU64; CAPACITY]);

impl Copies {
    pub fn new() -> io::Result<Self> {
        let mapping = MmapOptions::new().len(CAPACITY * size_of::<AtomicU64>()).no_reserve_swap().map_anon()?;
        // SAFETY: the mapping has that size, is zeroed, and stays.
        let copies = Self(unsafe { &*std::mem::ManuallyDrop::new(mapping).as_ptr().cast() });
        COPIES.write().push(copies);
        Ok(copies)
    }

    /// Only for the thread that owns them.
    #[inline]
    pub fn count(self, counter: Counter, tier: Tier) {
        let count = &self.0[(counter.0 as usize + tier as usize) % CAPACITY];
        count.store(count.load(Relaxed) + 1, Relaxed);
    }
}

/// A pair of counts: the interpreter's, and then compiled code's.
#[derive(Clone, Copy)]
pub struct Counter(u32);

impl Counter {
    /// What is left when there are no more. Nobody reads it.
    pub const DISCARDED: Self = Self(CAPACITY as u32 - 2);

    pub fn allocate() -> Option<Self> {
        USED.fetch_update(Relaxed, Relaxed, |used| (used < Self::DISCARDED.0).then_some(used + 2)).ok().map(Self)
    }

    /// What a probe of the interpreter keeps: a counter, and the [id](crate::Class::id) of its class or else zero.
    pub fn with_class(self, id: u32) -> u64 {
        u64::from(self.0 + 1) << 32 | u64::from(id)
    }

    /// The inverse. `None` for zero.
    #[inline]
    pub fn of_probe(word: u64) -> Option<(Self, u32)> {
        Some((Self(((word >> 32) as u32).checked_sub(1)?), word as u32))
    }

    /// Counters are numbered from 0.
    pub fn number(self) -> usize {
        self.0 as usize / 2
    }

    /// Where compiled code counts, in bytes from the start of a thread's copies.
    pub fn compiled_offset(self) -> u32 {
        (self.0 + 1) * size_of::<AtomicU64>() as u32
    }

    pub fn read(self) -> [u64; 2] {
        let copies = COPIES.read();
        [0, 1].map(|tier| copies.iter().map(|copies| copies.0[self.0 as usize + tier].load(Relaxed)).sum())
    }
}

/// A site's counter for each class: an open hash table, at most a quarter full, that is read without a lock. An entry is a
/// counter above a class's address, or zero.
#[repr(transparent)]
pub struct ReceiverCounters(AtomicU64);

impl Default for ReceiverCounters {
    fn default() -> Self {
        static EMPTY: AtomicU64 = AtomicU64::new(0);
        Self(AtomicU64::new(EMPTY.as_ptr().expose_provenance() as u64))
    }
}

impl ReceiverCounters {
    /// Stands for the class where a call has no receiver that matters.
    pub const NO_CLASS: u32 = 1;
    /// As many classes as the mask has room for.
    pub const MOST: usize = 1 << (u64::BITS - MASK_SHIFT - 2);

    #[inline]
    fn table(&self) -> &'static [AtomicU64] {
        let word = self.0.load(Acquire) as usize;
        let start = std::ptr::with_exposed_provenance(word & ((1 << MASK_SHIFT) - 1));
        // SAFETY: the word has been made from a table, and none is ever freed.
        unsafe { std::slice::from_raw_parts(start, (word >> MASK_SHIFT) + 1) }
    }

    /// The class's entry, or the empty one that it would get.
    #[inline]
    fn entry(table: &[AtomicU64], class: u32) -> (&AtomicU64, u64) {
        let mut nth = class.wrapping_mul(HASH_FACTOR) as usize >> 16;
        loop {
            let entry = &table[nth & (table.len() - 1)];
            match entry.load(Relaxed) {
                word if word == 0 || word as u32 == class => return (entry, word),
                _ => nth += 1,
            }
        }
    }

    #[inline]
    pub fn get(&self, class: u32) -> Option<Counter> {
        let (_, word) = Self::entry(self.table(), class);
        (word != 0).then_some(Counter((word >> 32) as u32))
    }

    /// `held` is how many it has. That is less than [`Self::MOST`], and one thread at a time changes it.
    pub fn insert(&self, class: u32, counter: Counter, held: usize) {
        if (held + 1) * 4 > self.table().len() {
            let larger =
                Box::leak((0..(held + 1).next_power_of_two() * 4).map(|_| AtomicU64::new(0)).collect::<Box<_>>());
            Self::fill(larger, self.words());
            self.0.store(larger.as_ptr().expose_provenance() as u64 | (larger.len() as u64 - 1) << MASK_SHIFT, Release);
        }
        Self::fill(self.table(), [u64::from(counter.0) << 32 | u64::from(class)]);
    }

    /// Gives how many are left. Only while the world is stopped.
    pub fn retain(&self, keep: impl Fn(u32) -> bool) -> usize {
        let kept: Vec<u64> = self.words().filter(|&word| keep(word as u32)).collect();
        self.table().iter().for_each(|entry| entry.store(0, Relaxed));
        Self::fill(self.table(), kept.iter().copied());
        kept.len()
    }

    fn words(&self) -> impl Iterator<Item = u64> {
        self.table().iter().map(|entry| entry.load(Relaxed)).filter(|&word| word != 0)
    }

    fn fill(table: &[AtomicU64], words: impl IntoIterator<Item = u64>) {
        words.into_iter().for_each(|word| Self::entry(table, word as u32).0.store(word, Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_of_threads_add_up_and_classes_keep_their_counters() {
        let (site, classes) = (ReceiverCounters::default(), Vec::from_iter((1..300).map(|nth| nth * 464)));
        classes.iter().enumerate().for_each(|(held, &class)| site.insert(class, Counter::allocate().unwrap(), held));
        assert_eq!(site.retain(|class| class % 3 != 0), 200);
        for copies in [Copies::new().unwrap(), Copies::new().unwrap()] {
            let counters = classes.iter().filter_map(|&class| Some((class, site.get(class)?)));
            counters.for_each(|(class, counter)| (0..class % 7).for_each(|_| copies.count(counter, Tier::Interpreter)));
        }
        for class in classes {
            let expected = (class % 3 != 0).then_some([u64::from(class % 7) * 2, 0]);
            assert_eq!(site.get(class).map(Counter::read), expected);
        }
    }
}
