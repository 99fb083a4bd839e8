//! The steps by which threads stop and lock, apart from all that they wait with.
//!
//! `tests/protocols.rs` builds these files on a model checker's atomics, and tries every interleaving.

pub mod gate;
pub mod lock;

mod sync {
    pub use std::hint::spin_loop;
    pub use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

    pub use parking_lot::RawMutex;
}
