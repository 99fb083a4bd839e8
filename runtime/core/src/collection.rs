//! What the heap tells of its collections.

use std::time::{Duration, Instant};

/// Why a collection runs.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Cause {
    Eden,
    /// An object of so many bytes needs room outside the nursery.
    Large(usize),
    Stress,
    /// `System.gc()`.
    Requested,
    /// A concurrent cycle cannot go on without a pause.
    Cycle,
    /// The program has been idle for a while.
    Idle,
    /// Classes or code need memory that unloading may free.
    Metadata,
    /// As `Metadata`, when that was not enough. Soft references may be all that holds a loader.
    MetadataLastResort,
}

impl Cause {
    /// In HotSpot's words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Eden | Self::Large(_) => "Allocation Failure",
            Self::Stress => "GCStress",
            Self::Requested => "System.gc()",
            Self::Cycle => "Concurrent Cycle",
            Self::Idle => "Periodic Collection",
            Self::Metadata => "Metadata GC Threshold",
            Self::MetadataLastResort => "Metadata GC Clear Soft References",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Young,
    /// A minor collection that also ends a concurrent marking.
    Remark,
    Full,
}

/// The details of a pause.
#[derive(Clone, Copy, Default, Debug)]
pub struct Work {
    /// How long the parts of it took that the workers can share.
    pub shared: Duration,
    pub workers: usize,
    pub promoted: usize,
    pub dirty_cards: usize,
    pub evacuated_regions: usize,
    pub tenuring_threshold: usize,
}

/// A part of a concurrent cycle that begins or has ended.
#[derive(Clone, Copy, Debug)]
pub struct ConcurrentPhase {
    /// That of the pause that began the cycle.
    pub ordinal: u64,
    pub name: &'static str,
    /// How long it took, once it has ended.
    pub time: Option<Duration>,
}

/// What one pause did.
#[derive(Clone, Copy, Debug)]
pub struct Collection {
    pub kind: Kind,
    /// How many of any kind came before it.
    pub ordinal: u64,
    /// Counts those of its kind, from 1.
    pub number: u64,
    pub cause: Cause,
    pub start: Instant,
    pub end: Instant,
    pub before: Usage,
    pub after: Usage,
    pub work: Work,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Tally {
    pub count: u64,
    pub time: Duration,
    pub last: Option<Collection>,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Statistics {
    pub(crate) tallies: [Tally; 3],
    /// The most bytes that were in use when a collection began, in the nursery and in the old generation.
    pub peaks: [usize; 2],
}

impl Statistics {
    pub fn of(&self, kind: Kind) -> Tally {
        self.tallies[kind as usize]
    }

    pub(crate) fn collections(&self) -> u64 {
        self.tallies.iter().map(|tally| tally.count).sum()
    }
}

/// Sizes in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub young_used: usize,
    pub young_committed: usize,
    pub old_used: usize,
    pub old_committed: usize,
    pub max: usize,
}

impl Usage {
    pub fn used(&self) -> usize {
        (self.young_used + self.old_used).min(self.max)
    }

    pub fn committed(&self) -> usize {
        (self.young_committed + self.old_committed).min(self.max)
    }
}
