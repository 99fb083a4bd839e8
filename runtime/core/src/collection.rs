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
            Self::Metadata => "Metadata GC Threshold",
            Self::MetadataLastResort => "Metadata GC Clear Soft References",
        }
    }
}

/// What one collection did.
#[derive(Clone, Copy, Debug)]
pub struct Collection {
    pub is_full: bool,
    /// How many of either kind came before it.
    pub ordinal: u64,
    /// Counts those of its kind, from 1.
    pub number: u64,
    pub cause: Cause,
    pub start: Instant,
    pub end: Instant,
    pub before: Usage,
    pub after: Usage,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Tally {
    pub count: u64,
    pub time: Duration,
    pub last: Option<Collection>,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Statistics {
    pub minor: Tally,
    pub full: Tally,
    /// The most bytes that were in use when a collection began, in the nursery and in the old generation.
    pub peaks: [usize; 2],
}

impl Statistics {
    pub(crate) fn collections(&self) -> u64 {
        self.minor.count + self.full.count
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
