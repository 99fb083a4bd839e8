//! When the old generation is marked, and how fast. It grows with what is alive, never past `-Xmx`.

use super::Config;
use super::old::REGION;
use super::policy::MB;

const LEAST_HEADROOM: usize = 16 * MB;
/// Up to this much, live data may grow by two thirds between cycles. Beyond, it may grow by half.
const SMALL_HEAP: usize = 64 * MB;

/// The old generation and the large arrays together.
#[derive(Clone, Copy, Default)]
pub(super) struct Level {
    pub used: usize,
    /// With the holes.
    pub footprint: usize,
}

impl Level {
    pub fn plus(self, bytes: usize) -> Self {
        Self { used: self.used + bytes, footprint: self.footprint + bytes }
    }
}

#[derive(Default)]
pub(super) struct Pacer {
    pub max: usize,
    pub initial: usize,
    soft_max: usize,
    /// What the last marking found alive, and what it left.
    pub live: usize,
    settled: usize,
    /// Marking begins here at the latest, and is to end before the ceiling. At the limit only compaction helps.
    pub wanted: usize,
    pub ceiling: usize,
    pub limit: usize,
    /// What was in use when this marking began, and how much that grew during the last.
    began_at: usize,
    growth: usize,
    /// The last marking's work for each byte that was in use when it began.
    work_per_byte: f64,
    /// Whether that marking freed about as much as had been promoted.
    was_productive: bool,
    last: Level,
    allocated_since_marking: usize,
    /// Decaying sums over minor collections: what was allocated, the cards dirtied meanwhile, and what the level gained.
    allocated: f64,
    cards: f64,
    gained: f64,
    spread: f64,
    /// What the last two minor collections took in new regions.
    last_spreads: [usize; 2],
}

impl Pacer {
    pub fn new(&Config { max, initial, soft_max, .. }: &Config) -> Self {
        Self { max, initial, soft_max: soft_max.unwrap_or(max), work_per_byte: 1.0 / 32.0, ..Self::default() }
    }

    /// Whether so much live data leaves enough room to go on without collecting all the time.
    pub fn admits(&self, live: usize) -> bool {
        live <= self.max - self.max / 50
    }

    /// What was free after the last marking.
    pub fn free(&self) -> usize {
        self.max.saturating_sub(self.live)
    }

    /// All soft references are cleared once live data fills most of the heap.
    pub fn under_pressure(&self) -> bool {
        self.live > self.max / 4 * 3
    }

    /// `young` is the most memory that the nursery takes with an eden of that size.
    pub fn resize(&mut self, eden: usize, young: usize) {
        let (live, free) = (self.live, self.free());
        let headroom = (live / 2).max(live.min(SMALL_HEAP) / 3 * 2).max(LEAST_HEADROOM);
        let wanted = (live + headroom).max(self.initial / 4 * 3);
        let soft_ceiling = self.soft_max.saturating_sub(young).max(live + headroom / 2);
        self.limit = self.max - eden.min(free / 4);
        let least = self.settled + (self.limit.saturating_sub(self.settled) / 2).min(headroom / 2);
        self.ceiling = (wanted + headroom).min(soft_ceiling).min(self.limit - young.min(free / 4)).max(least);
        self.wanted = wanted.min(self.ceiling);
    }

    pub fn after_minor(&mut self, allocated: usize, cards: usize, promoted: usize, level: Level) {
        self.last_spreads = [level.footprint.saturating_sub(self.last.footprint).min(promoted), self.last_spreads[0]];
        let decay = |sum: &mut f64, new: usize| *sum = *sum * 0.9 + new as f64;
        self.allocated_since_marking += allocated;
        decay(&mut self.allocated, allocated);
        decay(&mut self.cards, cards);
        decay(&mut self.gained, level.used.saturating_sub(self.last.used));
        decay(&mut self.spread, level.footprint.saturating_sub(self.last.footprint));
        self.last = level;
    }

    /// How much of what is promoted lately has found no hole.
    pub fn spread(&self) -> f64 {
        (self.spread / self.gained.max(1.0)).min(1.0)
    }

    fn promoted_share(&self) -> f64 {
        (self.gained / self.allocated.max(1.0)).clamp(1e-4, 1.0)
    }

    pub fn cards_per_allocation(&self) -> f64 {
        self.cards / self.allocated.max(1.0)
    }

    /// The new regions that the next minor collection may need. A small heap had better save the memory.
    pub fn to_prepare(&self, level: Level) -> usize {
        let [last, before] = self.last_spreads;
        let wanted = match level.footprint {
            ..SMALL_HEAP if last.min(before) <= 2 * REGION => 0,
            ..SMALL_HEAP => last.min(before),
            _ => last.max(before) + level.footprint / 256,
        };
        wanted.min(self.limit.saturating_sub(level.footprint) / 4)
    }

    /// How much a program with little data allocates while it replaces all of that, if it does.
    pub fn turnover(&self) -> Option<usize> {
        (self.was_productive && self.live < 2 * SMALL_HEAP).then(|| (self.live as f64 / self.promoted_share()) as usize)
    }

    /// The footprint counts whole regions, which must not exhaust a small heap.
    pub fn is_exhausted(&self, level: Level) -> bool {
        level.used > self.limit || level.footprint > self.max + 3 * REGION
    }

    /// How much more may be promoted before marking has to end.
    pub fn runway(&self, level: Level) -> usize {
        let regions = (self.limit + 2 * REGION).saturating_sub(level.footprint) as f64 / self.spread().max(1e-3);
        self.ceiling.saturating_sub(level.used).min(regions as usize)
    }

    pub fn wants_cycle(&self, level: Level) -> bool {
        let room = self.ceiling.saturating_sub(self.settled);
        let is_worthwhile = level.used > self.settled + room / if self.was_productive { 8 } else { 3 };
        // What a program that promotes nothing has dropped must be noticed too, at a cost that nobody notices.
        let is_long_ago = self.allocated_since_marking / 256 > level.used.max(LEAST_HEADROOM);
        is_long_ago
            || is_worthwhile && (level.used > self.wanted || self.runway(level) < (self.growth / 2 * 3).max(room / 4))
    }

    /// An object that passes the ceiling is taken to stay.
    pub fn expect(&mut self, bytes: usize) {
        self.live += bytes;
        self.settled += bytes;
    }

    fn expected_work(&self) -> usize {
        (self.began_at as f64 * self.work_per_byte) as usize
    }

    /// Whether the program dirties cards faster than the markers can scan them.
    pub fn is_overdue(&self, done: usize) -> bool {
        done > 2 * self.expected_work().max(self.began_at / 16)
    }

    /// Whether that is more urgent than what is left of an evacuation.
    pub fn needs_cycle(&self, level: Level) -> bool {
        self.wants_cycle(level)
            && self.ceiling.saturating_sub(level.used) <= self.ceiling.saturating_sub(self.settled) / 3
    }

    pub fn begin_marking(&mut self, level: Level) {
        (self.began_at, self.allocated_since_marking) = (level.used, 0);
    }

    /// The work that has to be done for each byte allocated, if marking is to end in time.
    pub fn work_per_allocation(&self, level: Level, done: usize) -> f64 {
        let left = self.expected_work().saturating_sub(done).max(done / 8).max(1 << 10);
        // A little more than that share, because it may rise.
        left as f64 * (1.25 * self.promoted_share()).min(1.0) / self.runway(level) as f64
    }

    /// Marking has `reached` so much of what was there when it began. All that came later counts as reached.
    pub fn after_marking(&mut self, before: Level, after: Level, reached: usize, work: usize) {
        let began_at = self.began_at.max(1) as f64;
        let (promoted, freed) = (before.used.saturating_sub(self.settled), before.used.saturating_sub(after.used));
        let newcomers = after.used.saturating_sub(reached) as f64;
        self.growth = before.used.saturating_sub(self.began_at);
        self.was_productive = freed > promoted / 2;
        self.work_per_byte = work as f64 / began_at;
        // While the program's data grows they are alive; otherwise as much has died since it was reached.
        self.live = reached + (newcomers * (1.0 - 2.0 * freed as f64 / promoted.max(1) as f64).max(0.0)) as usize;
        (self.settled, self.last) = (after.used, after);
    }

    /// `live` includes what is about to be allocated.
    pub fn after_full(&mut self, before: Level, after: Level, live: usize) {
        self.was_productive = before.used.saturating_sub(after.used) > before.used.saturating_sub(self.settled) / 2;
        (self.live, self.settled, self.last) = (live, live, after);
    }
}
