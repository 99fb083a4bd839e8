//! How many minor collections an object must survive to be promoted.
//!
//! Copying it again pays only if it is likely to die young. Now and then a sample is kept young for as long as
//! possible, to see how likely that is at each age.

/// The number of ages, of which the first is eden's. Objects of the last are always promoted.
pub(super) const AGES: usize = 7;
const SAMPLE: usize = 128 << 10;
/// One collection in so many starts a sample.
const SAMPLE_PERIOD: usize = 16;
/// What a promoted byte costs in marking and memory, in copies.
const COST_OF_PROMOTION: f64 = 4.0;

pub(super) struct Tenuring {
    /// Objects of this age and above are promoted.
    pub threshold: usize,
    /// How much of each lower age may stay. It grows back slowly after all were promoted, so that a try costs little.
    allowance: usize,
    collections: usize,
    /// The bytes of each age in the survivor space.
    held: [usize; AGES],
    /// Decaying sums of those, and of how many of them survived.
    seen: [(f64, f64); AGES],
}

impl Default for Tenuring {
    fn default() -> Self {
        let seen = std::array::from_fn(|age| (SAMPLE as f64, SAMPLE as f64 / if age == 1 { 2.0 } else { 1.0 }));
        Self { threshold: 1, allowance: usize::MAX, collections: 0, held: [0; AGES], seen }
    }
}

impl Tenuring {
    /// How many bytes of each age may stay young in the next collection.
    pub fn quotas(&self) -> [usize; AGES] {
        // What the stacks hold is copied first, and mostly dies, so eden always has a sample.
        let is_sampled = |age| age == 0 || age + AGES == self.collections % SAMPLE_PERIOD;
        std::array::from_fn(|age| match age {
            _ if age < self.threshold => self.allowance,
            _ if age + 1 < AGES && is_sampled(age) => SAMPLE,
            _ => 0,
        })
    }

    /// So many bytes of each age have survived, and so many of those have stayed young.
    pub fn observe(&mut self, survived: [usize; AGES], stayed: [usize; AGES]) {
        self.collections += 1;
        for age in (1..AGES).filter(|&age| self.held[age] > 0) {
            let (held, lived) = self.seen[age];
            self.seen[age] = (held * 0.875 + self.held[age] as f64, lived * 0.875 + survived[age] as f64);
        }
        self.held = std::array::from_fn(|age| age.checked_sub(1).map_or(0, |younger| stayed[younger]));
        let (mut alive, mut copies, mut least) = (1.0, 1.0, 1.0 + COST_OF_PROMOTION);
        self.threshold = 0;
        for (age, (held, lived)) in self.seen.into_iter().enumerate().skip(1) {
            alive *= lived / held;
            copies += alive;
            if copies + alive * COST_OF_PROMOTION < least {
                (self.threshold, least) = (age, copies + alive * COST_OF_PROMOTION);
            }
        }
        self.allowance = if self.threshold == 0 { SAMPLE } else { self.allowance.saturating_mul(2) };
    }

    /// Whether what survives eden has lately survived several more collections.
    pub fn are_long_lived(&self) -> bool {
        self.allowance < 64 * SAMPLE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The threshold for a program of whose objects those that survive eden all die at one age.
    fn settled(lifetime: usize) -> usize {
        let mut tenuring = Tenuring::default();
        for _ in 0..300 {
            let survived = std::array::from_fn(|age| match age {
                0 => 1 << 20,
                _ if age < lifetime => tenuring.held[age],
                _ => 0,
            });
            let quotas = tenuring.quotas();
            tenuring.observe(survived, std::array::from_fn(|age| survived[age].min(quotas[age])));
        }
        tenuring.threshold
    }

    #[test]
    fn objects_stay_young_only_if_they_die_soon() {
        assert_eq!([1, 2, 3, 100].map(settled), [1, 2, 3, 0]);
    }
}
