//! A bit for each word, or each card, of a part of the heap.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use peaberry_platform::memory::{self, HUGE_PAGE, Reservation};

/// With a bit for each of these, a card is one word of a bitmap.
pub(super) const WORD: usize = 8;
pub(super) type Words = Bitmap<3>;

pub(super) struct Bitmap<const SHIFT: u32> {
    mapping: Reservation,
    /// The part of it that starts a huge page.
    memory: Reservation,
    /// Where the bit of address zero would be.
    origin: usize,
}

impl<const SHIFT: u32> Bitmap<SHIFT> {
    /// The bytes of the heap that one word of the bitmap stands for.
    const SPAN: usize = 64 << SHIFT;

    pub fn new(covered: Range<usize>) -> io::Result<Self> {
        let mapping = Reservation::anywhere((covered.len() / Self::SPAN * 8).next_multiple_of(HUGE_PAGE) + HUGE_PAGE)?;
        let memory = mapping.split_at(mapping.start().next_multiple_of(HUGE_PAGE)).1;
        // A small heap must not pay for a whole huge page.
        memory.split_at((memory.start() + HUGE_PAGE).min(memory.end())).1.prefer_huge_pages();
        Ok(Self { mapping, memory, origin: memory.start().wrapping_sub(covered.start / Self::SPAN * 8) })
    }

    #[inline(always)]
    fn place(&self, address: usize) -> usize {
        self.origin.wrapping_add(address / Self::SPAN * 8)
    }

    /// Makes the bits below `end` usable. No others may be asked for.
    pub fn commit(&self, end: usize) -> io::Result<()> {
        let end = self.place(end);
        let is_small = end <= self.memory.start() + HUGE_PAGE;
        self.memory.commit(self.memory.start(), if is_small { end } else { end.next_multiple_of(HUGE_PAGE) })
    }

    /// The word that has the bit of `address`.
    #[inline(always)]
    pub fn word(&self, address: usize) -> &AtomicU64 {
        debug_assert!((self.memory.start()..self.memory.end()).contains(&self.place(address)));
        // SAFETY: the bits of all memory that the heap has committed are committed too.
        unsafe { AtomicU64::from_ptr(self.place(address) as *mut u64) }
    }

    pub fn words(&self, range: Range<usize>) -> &[AtomicU64] {
        assert!(self.memory.start() <= self.place(range.start) && self.place(range.end) <= self.memory.end());
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts(self.place(range.start) as *const AtomicU64, range.len() / Self::SPAN) }
    }

    #[inline(always)]
    pub fn bit(address: usize) -> u64 {
        1 << ((address >> SHIFT) % 64)
    }

    #[inline(always)]
    pub fn contains(&self, address: usize) -> bool {
        self.word(address).load(Relaxed) & Self::bit(address) != 0
    }

    #[inline(always)]
    pub fn insert(&self, Range { mut start, end }: Range<usize>) {
        while start < end {
            let (first, count) = ((start >> SHIFT) % 64, (end - start) >> SHIFT);
            let count = count.min(64 - first);
            match count {
                64 => self.word(start).store(u64::MAX, Relaxed),
                _ => _ = self.word(start).fetch_or(!(u64::MAX << count) << first, Relaxed),
            }
            start += count << SHIFT;
        }
    }

    /// The range must be of whole words. Those that are clear are not written, and so take no memory.
    pub fn clear(&self, range: Range<usize>) {
        self.words(range).iter().filter(|word| word.load(Relaxed) != 0).for_each(|word| word.store(0, Relaxed));
    }

    pub fn populate(&self, range: Range<usize>) {
        self.memory.populate(self.place(range.start), self.place(range.end));
    }

    /// Gives back the memory of bits that are clear.
    pub fn release(&self, range: Range<usize>) {
        // SAFETY: the pages read as zero before and after.
        unsafe { self.memory.release(self.place(range.start), self.place(range.end)) };
    }

    /// The longest runs of bits that are all `value`, in a range of whole words.
    pub fn runs(&self, range: Range<usize>, value: bool) -> impl Iterator<Item = Range<usize>> {
        let (words, flip, mut at) = (self.words(range.clone()), if value { 0 } else { u64::MAX }, 0);
        let mut next = move |flip: u64| {
            let mut index = at / 64;
            let mut bits = words.get(index).map_or(0, |word| (word.load(Relaxed) ^ flip) & (u64::MAX << (at % 64)));
            while bits == 0 && index + 1 < words.len() {
                index += 1;
                bits = words[index].load(Relaxed) ^ flip;
            }
            at = if bits == 0 { words.len() * 64 } else { index * 64 + bits.trailing_zeros() as usize };
            range.start + (at << SHIFT)
        };
        std::iter::from_fn(move || Some(next(flip)..next(!flip)).filter(|run| !run.is_empty()))
    }
}

impl<const SHIFT: u32> Drop for Bitmap<SHIFT> {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the bits any more.
        unsafe { memory::unmap(self.mapping.start(), self.mapping.end() - self.mapping.start()) };
    }
}

/// The addresses of the words of a card whose bits are set, in order.
#[inline(always)]
pub(super) fn addresses(card: usize, mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let address = (bits != 0).then(|| card + bits.trailing_zeros() as usize * WORD)?;
        bits &= bits - 1;
        Some(address)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_what_was_inserted() {
        let (covered, mut random) = ((1 << 30)..(1 << 30) + (64 << 10), fastrand::Rng::with_seed(1));
        for _ in 0..50 {
            let (bitmap, mut expected) = (Words::new(covered.clone()).unwrap(), [Vec::new(), Vec::new()]);
            bitmap.commit(covered.end).unwrap();
            let (mut at, mut value) = (covered.start, random.bool());
            while at < covered.end {
                let run = at..covered.end.min(at + WORD * random.usize(1..=1 << random.clone().u32(..9)));
                if value {
                    bitmap.insert(run.clone());
                }
                expected[usize::from(value)].push(run.clone());
                (at, value) = (run.end, !value);
            }
            assert_eq!([false, true].map(|value| Vec::from_iter(bitmap.runs(covered.clone(), value))), expected);
        }
    }
}
