//! How large the generations are. The heap grows with need and with the cost of collecting, never past `-Xmx`.

use std::time::Duration;

const MB: usize = 1 << 20;
const FIRST_EDEN: usize = 8 * MB;
const LARGEST_EDEN: usize = 256 * MB;
/// Eden's sizes are multiples of this.
pub(super) const GRAIN: usize = 256 << 10;
/// Live data may pass the maximum by this much, so that a program can handle its `OutOfMemoryError`.
pub(super) const RESERVE: usize = 2 * GRAIN;
const FIRST_OLD_LIMIT: usize = 24 * MB;
/// Eden doubles while minor collections take more than this share of the time, and halves below the second.
const GROW_ABOVE: f64 = 0.06;
const SHRINK_BELOW: f64 = 0.005;
/// It doubles only once they have taken this long for each megabyte that it would gain, so a burst costs no memory.
const PRICE_OF_MEGABYTE: Duration = Duration::from_millis(8);

pub(super) struct Policy {
    pub max: usize,
    pub initial: usize,
    least_eden: usize,
    pub eden_capacity: usize,
    eden: usize,
    /// A decaying average of the share of time spent in minor collections.
    minor_share: f64,
    /// The time spent in them since that share was last low, or eden grew.
    costly_time: Duration,
    /// A full collection is due when the old generation holds more.
    pub old_limit: usize,
    /// What the last full collection left.
    live: usize,
}

impl Policy {
    /// `room` is the largest eden for which there are addresses.
    pub fn new(initial: usize, max: usize, nursery: Option<usize>, room: usize) -> Self {
        let round = |bytes: usize| (bytes / GRAIN).max(1) * GRAIN;
        let eden_capacity = round(nursery.map_or((max / 4).min(LARGEST_EDEN), |bytes| bytes.min(max / 2)).min(room));
        let eden = round(nursery.unwrap_or((initial / 16).clamp(FIRST_EDEN, 32 * MB))).min(eden_capacity);
        let mut policy = Self {
            max,
            initial,
            least_eden: eden,
            eden_capacity,
            eden,
            minor_share: 0.0,
            costly_time: Duration::ZERO,
            old_limit: 0,
            live: 0,
        };
        policy.after_full(0);
        policy
    }

    /// Whether so much live data leaves enough room to go on without collecting all the time.
    pub fn admits(&self, live: usize) -> bool {
        live <= self.max - self.max / 50
    }

    /// What was free after the last full collection.
    pub fn free(&self) -> usize {
        self.max.saturating_sub(self.live)
    }

    /// All soft references are cleared once live data fills most of the heap.
    pub fn under_pressure(&self) -> bool {
        self.live > self.max / 4 * 3
    }

    pub fn eden_size(&self, old_used: usize) -> usize {
        if old_used > self.max + RESERVE {
            return 0;
        }
        // While it is collected, what survives takes memory twice.
        self.eden.min(self.max.saturating_sub(old_used) / 2 / GRAIN * GRAIN).max(GRAIN)
    }

    /// `pause` is processor time, which a busy machine does not inflate.
    pub fn after_minor(&mut self, pause: Duration, since_last: Duration, old_used: usize) {
        let share = pause.as_secs_f64() / (pause + since_last).as_secs_f64().max(1e-9);
        self.minor_share += (share - self.minor_share) / 4.0;
        // A nursery much larger than the data that outlives it only costs memory.
        let worthwhile = (2 * old_used.max(2 * self.least_eden)).max(self.initial / 2).min(self.eden_capacity);
        self.costly_time = if self.minor_share > GROW_ABOVE { self.costly_time + pause } else { Duration::ZERO };
        if self.costly_time > PRICE_OF_MEGABYTE * self.eden.div_ceil(MB) as u32 && self.eden < worthwhile {
            self.costly_time = Duration::ZERO;
            self.eden = (self.eden * 2).min(self.eden_capacity);
            self.minor_share /= 2.0;
        } else if self.minor_share < SHRINK_BELOW && self.eden > self.least_eden {
            self.eden = (self.eden / 2).next_multiple_of(GRAIN).max(self.least_eden);
            self.minor_share *= 2.0;
        }
    }

    pub fn after_full(&mut self, live: usize) {
        self.live = live;
        let wanted = (2 * live).max(live + FIRST_OLD_LIMIT).max(self.initial / 4 * 3);
        let free = self.max.saturating_sub(live);
        self.old_limit = wanted.min(self.max - self.eden.min(free / 4));
    }
}
