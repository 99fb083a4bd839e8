//! Which soft references a marking clears: those unused for a time that grows with the free memory.

use std::time::Instant;

use crate::class::{ClassRef, Field};
use crate::object::Raw;

pub(super) struct SoftPolicy {
    /// `SoftReference.clock`, which `get` copies to `timestamp`. Neither exists before the class has been loaded.
    fields: Option<(&'static Field, &'static Field)>,
    started: Instant,
    milliseconds_per_megabyte: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Clearing {
    None,
    /// Those whose time stamp, at that offset, is lower.
    Before(usize, i64),
    All,
}

impl SoftPolicy {
    pub fn new(milliseconds_per_megabyte: u64) -> Self {
        Self { fields: None, started: Instant::now(), milliseconds_per_megabyte }
    }

    pub fn use_class(&mut self, soft_reference: ClassRef) {
        self.fields = soft_reference.field_named("clock").zip(soft_reference.field_named("timestamp"));
    }

    /// Follows each collection.
    pub fn advance_clock(&self) {
        if let Some((clock, _)) = self.fields {
            let (statics, now) = (clock.holder().raw_mirror(), self.started.elapsed().as_millis() as i64);
            // It always moves, so that a reference counts as unused after any collection.
            statics.set(clock.offset(), now.max(statics.get::<i64>(clock.offset()) + 1));
        }
    }

    pub fn clearing(&self, free_bytes: usize) -> Clearing {
        self.fields.map_or(Clearing::None, |(clock, timestamp)| {
            let patience = self.milliseconds_per_megabyte.saturating_mul(free_bytes as u64 >> 20);
            let now: i64 = clock.holder().raw_mirror().get(clock.offset());
            Clearing::Before(timestamp.offset(), now.saturating_sub_unsigned(patience))
        })
    }
}

impl Clearing {
    #[inline]
    pub fn includes(self, soft_reference: Raw) -> bool {
        match self {
            Self::None => false,
            Self::Before(offset, time) => soft_reference.get::<i64>(offset) < time,
            Self::All => true,
        }
    }
}
