//! The phases of a VM's life, in each of which other functions and events are allowed.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;

/// A set of phases.
pub type Phases = u8;

pub const ON_LOAD: Phases = 1;
pub const PRIMORDIAL: Phases = 2;
/// The start phase of the environments that have asked for it early, and the primordial phase of the others.
pub const EARLY_START: Phases = 4;
pub const START: Phases = 8;
pub const LIVE: Phases = 16;
pub const DEAD: Phases = 32;

pub const ANY: Phases = !0;
pub const STARTED: Phases = START | LIVE;
pub const LOADING_OR_LIVE: Phases = ON_LOAD | LIVE;

static CURRENT: AtomicU8 = AtomicU8::new(ON_LOAD);

pub fn current() -> Phases {
    CURRENT.load(SeqCst)
}

pub fn enter(phase: Phases) {
    CURRENT.store(phase, SeqCst);
}
