//! How much of a thread's processor time each of its samples stands for.

use std::time::Duration;

/// A sample weighs no more than so many of its thread's average ones,
const HEAVIEST: f64 = 4.0;
/// unless more samples than this would be needed to catch up.
const WIDEST_SHARING: u32 = 128;

/// A sample weighs the time since the last one, so that threads compare rightly however often each is sampled. But a
/// busy machine can hold the sampler up for hundreds of ticks, and one stack says little about all that time. It is
/// shared among the samples that follow.
#[derive(Default)]
pub struct Scales {
    samples: u64,
    total: Duration,
    unweighed: Duration,
}

impl Scales {
    /// The weight of a sample that comes `gap` after the last one.
    pub fn weigh(&mut self, gap: Duration) -> Duration {
        self.samples += 1;
        self.total += gap;
        self.unweighed += gap;
        let limit = self.total.mul_f64(HEAVIEST / self.samples as f64).max(self.unweighed / WIDEST_SHARING);
        let weight = self.unweighed.min(limit);
        self.unweighed -= weight;
        weight
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn weights(gaps: &[u64]) -> Vec<f64> {
        let mut scales = Scales::default();
        gaps.iter().map(|&gap| scales.weigh(Duration::from_secs(gap)).as_secs_f64()).collect()
    }

    #[test]
    fn ordinary_gaps_and_those_of_a_brief_thread_are_their_own_weights() {
        assert_eq!(weights(&[1, 3, 1, 2, 1, 1, 5]), [1.0, 3.0, 1.0, 2.0, 1.0, 1.0, 5.0]);
        assert_eq!(weights(&[1, 1, 200]), [1.0, 1.0, 200.0]);
    }

    #[test]
    fn a_run_of_long_gaps_is_shared_and_none_of_it_is_lost() {
        let weights = weights(&[&[1; 1000][..], &[100; 5], &[1; 200]].concat());
        assert!(weights.iter().all(|&weight| weight < 6.0), "{weights:?}");
        assert_eq!((weights.iter().sum::<f64>().round(), weights.last()), (1700.0, Some(&1.0)));
    }

    #[test]
    fn a_sampler_that_stays_late_falls_only_so_far_behind() {
        let weighed: f64 = weights(&[vec![1; 100_000], vec![100; 1000]].concat()).iter().sum();
        assert!(200_000.0 - weighed < 100.0 * f64::from(WIDEST_SHARING), "{weighed}");
    }
}
