//! How large eden is. It grows with the cost of collecting, as far as the pause goal lets it.

use std::time::Duration;

use super::Config;

pub(super) const MB: usize = 1 << 20;
const FIRST_EDEN: usize = 8 * MB;
/// The pause goal does not make it smaller than this.
const SMALLEST_EDEN: usize = MB;
/// For each two workers.
const LARGEST_EDEN: usize = 256 * MB;
/// Eden's sizes are multiples of this.
pub(super) const GRAIN: usize = 256 << 10;
/// Live data may pass the maximum by this much, so that a program can handle its `OutOfMemoryError`.
pub(super) const RESERVE: usize = 2 * GRAIN;
const DEFAULT_GOAL: Duration = Duration::from_millis(10);
/// Eden doubles while minor collections take more than this share of the time, and halves below the second.
const GROW_ABOVE: f64 = 0.06;
const SHRINK_BELOW: f64 = 0.005;
/// It doubles only once they have taken this long for each megabyte that it would gain, so a burst costs no memory.
const PRICE_OF_MEGABYTE: Duration = Duration::from_millis(8);

/// A minor collection that a full eden has caused.
pub(super) struct Sample {
    /// In processor time, which a busy machine does not inflate.
    pub pause: Duration,
    /// The part of it that does not depend on eden's size.
    pub fixed: Duration,
    pub since_last: Duration,
    pub old_used: usize,
    /// How much the program allocates while it replaces all that it keeps, if it is known to.
    pub turnover: Option<usize>,
    /// Whether what survives eden would survive one that is several times as large.
    pub are_long_lived: bool,
}

pub(super) struct Policy {
    max: usize,
    initial: usize,
    workers: usize,
    pub goal: Duration,
    /// The default goal yields to a program whose objects would nearly all die young in a larger eden.
    is_strict: bool,
    first_eden: usize,
    least_eden: usize,
    pub eden_capacity: usize,
    eden: usize,
    /// Decaying averages: of the share of time spent in minor collections, and of their length.
    minor_share: f64,
    pub usual_pause: Duration,
    /// The time spent in them since that share was last low, or eden grew.
    costly_time: Duration,
}

fn round(bytes: usize) -> usize {
    (bytes / GRAIN).max(1) * GRAIN
}

impl Policy {
    /// `room` is the largest eden for which there are addresses.
    pub fn new(&Config { initial, max, nursery, workers, pause_goal, .. }: &Config, room: usize) -> Self {
        let largest = (max / 4).min(LARGEST_EDEN * (workers / 2).max(1));
        let eden_capacity = round(nursery.map_or(largest, |bytes| bytes.min(max / 2)).min(room));
        let eden = round(nursery.unwrap_or((initial / 16).clamp(FIRST_EDEN, 32 * MB))).min(eden_capacity);
        Self {
            max,
            initial,
            workers: workers.max(2),
            goal: pause_goal.unwrap_or(DEFAULT_GOAL),
            is_strict: pause_goal.is_some(),
            first_eden: eden,
            least_eden: if nursery.is_some() { eden } else { eden.min(SMALLEST_EDEN) },
            eden_capacity,
            eden,
            minor_share: 0.0,
            usual_pause: Duration::ZERO,
            costly_time: Duration::ZERO,
        }
    }

    pub fn eden_size(&self, old_used: usize) -> usize {
        if old_used > self.max + RESERVE {
            return 0;
        }
        // While it is collected, what survives takes memory twice.
        round(self.eden.min(self.max.saturating_sub(old_used) / 2))
    }

    pub fn after_minor(&mut self, Sample { pause, fixed, since_last, old_used, turnover, are_long_lived }: Sample) {
        let share = pause.as_secs_f64() / (pause + since_last).as_secs_f64().max(1e-9);
        self.minor_share += (share - self.minor_share) / 4.0;
        self.usual_pause = (3 * self.usual_pause + pause) / 4;
        self.costly_time = if self.minor_share > GROW_ABOVE { self.costly_time + pause } else { Duration::ZERO };
        // Pauses vary, and those that end a cycle have more to do.
        let allowed = (self.goal * 3 / 4).saturating_sub(fixed).max(fixed).max(self.goal / 4);
        let turns_over = turnover.is_some_and(|bytes| bytes <= 2 * self.eden_capacity);
        let is_bound = self.is_strict || !turns_over;
        let load = if is_bound { self.usual_pause.saturating_sub(fixed).div_duration_f64(allowed) } else { 0.0 };
        // A nursery much larger than the data that outlives it only costs memory.
        let worthwhile = (2 * old_used.max(self.workers * self.first_eden)).max(self.initial / 2);
        let would_gain = turns_over || !are_long_lived || fixed > pause / 4 || self.is_strict;
        let is_costly = would_gain && self.costly_time > PRICE_OF_MEGABYTE * self.eden.div_ceil(MB) as u32;
        if load > 1.0 {
            self.scale((0.9 / load).max(0.25), self.least_eden);
        } else if load < 0.7 && (self.eden < self.first_eden || (is_costly && self.eden < worthwhile)) {
            self.costly_time = Duration::ZERO;
            self.minor_share /= 2.0;
            self.scale((0.9 / load).min(2.0), self.eden + GRAIN);
        } else if self.minor_share < SHRINK_BELOW && self.eden > self.first_eden {
            self.minor_share *= 2.0;
            self.scale(0.5, self.first_eden);
        }
    }

    fn scale(&mut self, factor: f64, least: usize) {
        let eden = round((self.eden as f64 * factor) as usize).max(least).min(self.eden_capacity);
        self.usual_pause = self.usual_pause.mul_f64(eden as f64 / self.eden as f64);
        self.eden = eden;
    }

    /// The program has gone idle.
    pub fn rest(&mut self) {
        self.eden = self.eden.min(self.first_eden);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Eden's size for a program whose pauses take so many microseconds for each megabyte of it.
    fn settled(goal: Option<u64>, microseconds: u32, turnover: Option<usize>) -> usize {
        let config = Config { max: 4096 * MB, pause_goal: goal.map(Duration::from_millis), ..Config::default() };
        let mut policy = Policy::new(&config, usize::MAX);
        for _ in 0..5000 {
            let pause = Duration::from_micros(microseconds.into()) * (policy.eden / GRAIN) as u32 / 4;
            policy.after_minor(Sample {
                pause,
                fixed: Duration::ZERO,
                since_last: pause,
                old_used: 1024 * MB,
                turnover,
                are_long_lived: false,
            });
        }
        policy.eden / MB
    }

    #[test]
    fn eden_is_as_large_as_the_pause_goal_allows() {
        assert!((50..=75).contains(&settled(None, 100, None)));
        assert!((2..=3).contains(&settled(None, 2000, None)));
        assert!((26..=37).contains(&settled(Some(100), 2000, None)));
    }

    #[test]
    fn only_the_default_goal_yields_to_data_that_turns_over() {
        assert_eq!(settled(None, 100, Some(200 * MB)), 256);
        assert!(settled(Some(10), 100, Some(200 * MB)) <= 75);
    }
}
