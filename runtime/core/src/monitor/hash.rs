//! Identity hashes.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use peaberry_layout::mark::{LISTED, REENTRIES, TAG_BITS, TAG_MASK, UNLOCKED};

use super::Monitors;
use crate::thread::listed;
use crate::{Mutator, Obj};

/// How they are chosen.
#[derive(Default)]
pub enum Hashing {
    #[default]
    Random,
    Constant,
    /// With the number issued so far.
    Sequential(AtomicU32),
}

impl Hashing {
    fn fresh(&self, thread: &Mutator) -> u32 {
        match self {
            Self::Constant => 1,
            Self::Sequential(issued) => issued.fetch_add(1, Relaxed) % (u32::MAX >> TAG_BITS) + 1,
            Self::Random => {
                let mut seed = thread.hash_seed.get();
                seed ^= seed << 13;
                seed ^= seed >> 17;
                seed ^= seed << 5;
                thread.hash_seed.set(seed);
                (seed >> TAG_BITS).max(1)
            }
        }
    }
}

impl Monitors {
    /// For an object that is not locked.
    pub fn assigned_hash(&self, object: Obj) -> Option<u32> {
        let mark = object.mark().load(Acquire);
        (mark != UNLOCKED && mark & TAG_MASK == UNLOCKED).then_some(mark >> TAG_BITS)
    }

    /// False if it has another, or is locked.
    pub fn assign_hash(&self, object: Obj, hash: u32) -> bool {
        let _ = object.mark().compare_exchange(UNLOCKED, hash << TAG_BITS | UNLOCKED, AcqRel, Relaxed);
        self.assigned_hash(object) == Some(hash)
    }

    /// Keeps as many low bits of `hash` as fit. With zero, the object gets a fresh one when next asked.
    pub fn replace_hash(&self, thread: &Mutator, object: Obj, hash: u32) {
        let bits = hash << TAG_BITS;
        // A thin lock has no room for a hash, and gives way when one is asked for.
        self.identity_hash(thread, object);
        let replaced = object.mark().fetch_update(AcqRel, Acquire, |mark| match mark & TAG_MASK {
            UNLOCKED => Some(bits | UNLOCKED),
            LISTED => Some(bits.max(1 << TAG_BITS) | LISTED),
            _ => None,
        });
        if replaced.is_err() {
            self.of(object).state.hash.store(bits >> TAG_BITS, Relaxed);
        }
    }

    /// Positive, and changes only if it is replaced. Not a safepoint.
    pub fn identity_hash(&self, thread: &Mutator, object: Obj) -> i32 {
        let fresh = || self.hashing.fresh(thread);
        loop {
            let mark = object.mark().load(Acquire);
            let exchange = |tag| object.mark().compare_exchange(mark, fresh() << TAG_BITS | tag, AcqRel, Relaxed);
            // Whoever wins an exchange, the next round reads the result.
            if mark == UNLOCKED {
                let _ = exchange(UNLOCKED);
            } else if matches!(mark & TAG_MASK, UNLOCKED | LISTED) {
                return (mark >> TAG_BITS) as i32;
            } else if mark & !REENTRIES == thread.lock_word.get() && listed::suits(thread) {
                if exchange(LISTED).is_ok() {
                    listed::add(thread, object, ((mark & REENTRIES) >> TAG_BITS) + 1);
                }
            } else {
                let hash = &self.of(object).state.hash;
                let _ = hash.fetch_update(Relaxed, Relaxed, |hash| (hash == 0).then(fresh));
                return hash.load(Relaxed) as i32;
            }
        }
    }
}
