//! The free memory between the objects of the old generation.

use std::ops::Range;

/// Less is not worth remembering. It is free again when a neighbour dies.
pub(super) const SMALLEST_HOLE: usize = 48;
/// Holes of at least this size are sorted by it. The others serve small objects, in the order of their addresses.
const SMALLEST_RUN: usize = 512;
const START_BITS: u32 = 40;
/// Eight for each power of two, up to a region.
const BINS: usize = 8 * 13;
/// So many holes of a bin are tried that may be too short.
const TRIES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Hole(usize);

impl Hole {
    pub fn new(range: Range<usize>) -> Self {
        Self(range.start | range.len() << START_BITS)
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        let start = self.0 & !(usize::MAX << START_BITS);
        start..start + self.len()
    }

    #[inline]
    fn len(self) -> usize {
        self.0 >> START_BITS
    }
}

pub(super) struct Holes {
    /// Each has the lowest address last.
    batches: Vec<Vec<Hole>>,
    bins: [Vec<Hole>; BINS],
    /// A bit for each bin that is not empty.
    filled: u128,
    pub bytes: usize,
}

impl Default for Holes {
    fn default() -> Self {
        Self { batches: Vec::new(), bins: std::array::from_fn(|_| Vec::new()), filled: 0, bytes: 0 }
    }
}

fn bin_of(bytes: usize) -> usize {
    let (bytes, power) = (bytes.max(SMALLEST_RUN), bytes.max(SMALLEST_RUN).ilog2());
    (power - SMALLEST_RUN.ilog2()) as usize * 8 + (bytes >> (power - 3)) % 8
}

impl Holes {
    /// None may cross the end of a region.
    pub fn add(&mut self, mut holes: Vec<Hole>) {
        holes.retain(|&hole| {
            let is_small = (SMALLEST_HOLE..SMALLEST_RUN).contains(&hole.len());
            if is_small {
                self.bytes += hole.len();
            } else {
                self.add_run(hole.range());
            }
            is_small
        });
        if !holes.is_empty() {
            holes.shrink_to_fit();
            self.batches.push(holes);
        }
    }

    /// Forgets one that is short.
    pub fn add_run(&mut self, run: Range<usize>) {
        if run.len() >= SMALLEST_RUN {
            let bin = bin_of(run.len());
            self.bytes += run.len();
            self.filled |= 1 << bin;
            self.bins[bin].push(Hole::new(run));
        }
    }

    pub fn take_batch(&mut self) -> Option<Vec<Hole>> {
        self.batches.pop().inspect(|batch| self.bytes -= batch.iter().map(|hole| hole.len()).sum::<usize>())
    }

    /// Takes between `least` and `most` bytes from about the shortest run that has them.
    pub fn take_run(&mut self, least: usize, most: usize) -> Option<Range<usize>> {
        let own = bin_of(least);
        let near = self.bins.get(own)?.iter().enumerate().rev().take(TRIES).find(|(_, hole)| hole.len() >= least);
        let (bin, index) = near.map(|(index, _)| (own, index)).or_else(|| {
            let bin = own + 1 + (self.filled >> (own + 1)).trailing_zeros() as usize;
            Some((bin, self.bins.get(bin)?.len() - 1))
        })?;
        let Range { start, end } = self.bins[bin].swap_remove(index).range();
        self.filled &= !(u128::from(self.bins[bin].is_empty()) << bin);
        self.bytes -= end - start;
        self.add_run(end.min(start + most)..end);
        Some(start..end.min(start + most))
    }

    pub fn retain(&mut self, is_kept: impl Fn(usize) -> bool) {
        let Self { batches, bins, .. } = std::mem::take(self);
        for mut holes in batches.into_iter().chain(bins) {
            holes.retain(|hole| is_kept(hole.range().start));
            self.add(holes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_memory_is_handed_out_twice_and_a_long_run_is_found() {
        let (mut holes, mut random, mut end) = (Holes::default(), fastrand::Rng::with_seed(1), 1 << 30);
        let mut hole = |bytes: usize| {
            end += bytes + 8;
            Hole::new(end - bytes..end)
        };
        holes.add((0..500).map(|_| hole(8 * random.usize(1..4000))).collect());
        holes.add(vec![hole(2 << 20)]);
        let mut taken = vec![holes.take_run(2 << 20, 2 << 20).unwrap()];
        assert!(holes.take_run(40_000, 40_000).is_none() && holes.take_run(1 << 30, 1 << 30).is_none());
        while let (least, Some(run)) = (256, holes.take_run(256, 8 * random.usize(32..1000))) {
            assert!(run.len() >= least);
            taken.push(run);
        }
        taken.extend(holes.take_batch().unwrap().into_iter().map(Hole::range));
        taken.sort_by_key(|run| run.start);
        assert!(holes.bytes == 0 && taken.windows(2).all(|pair| pair[0].end <= pair[1].start));
    }
}
