//! The changes of a [mark word](peaberry_layout::mark) that lock and unlock its object.
//!
//! Each is a compare-and-swap, so any thread can inflate a lock that another one holds.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use peaberry_layout::mark::{INFLATED, LISTED, ONE_REENTRY, REENTRIES, TAG_BITS, TAG_MASK, THIN, UNLOCKED};

use super::sync::{AtomicU32, RawMutex, spin_loop};

/// The owner of a monitor that was inflated from a listed lock, until that thread comes to claim it.
pub const UNCLAIMED: u32 = LISTED;

#[derive(PartialEq, Debug)]
pub enum Entry {
    Done,
    /// The object has a hash, so the thread has to list it.
    ToBeListed,
    NeedsMonitor,
}

#[inline(always)]
pub fn enter_unmarked(word: &AtomicU32, me: u32) -> bool {
    word.load(Relaxed) == UNLOCKED && word.compare_exchange(UNLOCKED, me, Acquire, Relaxed).is_ok()
}

/// Looks at a lock that another thread holds so many times. `reenter` counts an entry if the thread has it listed.
pub fn enter(word: &AtomicU32, me: u32, spins: u32, reenter: impl Fn() -> bool) -> Entry {
    for _ in 0..spins {
        let mark = word.load(Relaxed);
        let entered = match mark {
            UNLOCKED => me,
            _ if mark & !REENTRIES == me && mark & REENTRIES != REENTRIES => mark + ONE_REENTRY,
            _ if mark & TAG_MASK == UNLOCKED => mark | LISTED,
            _ if mark & TAG_MASK == LISTED && reenter() => return Entry::Done,
            _ if mark & TAG_MASK != INFLATED && mark & !REENTRIES != me => {
                spin_loop();
                continue;
            }
            _ => break,
        };
        if word.compare_exchange(mark, entered, Acquire, Relaxed).is_ok() {
            return if entered & TAG_MASK == LISTED { Entry::ToBeListed } else { Entry::Done };
        }
    }
    Entry::NeedsMonitor
}

/// The error is the mark, if that is not a thin lock of this thread.
#[inline]
pub fn exit_thin(word: &AtomicU32, me: u32) -> Result<(), u32> {
    let mut mark = word.load(Acquire);
    while mark & !REENTRIES == me {
        let left = if mark == me { UNLOCKED } else { mark - ONE_REENTRY };
        match word.compare_exchange(mark, left, AcqRel, Acquire) {
            Ok(_) => return Ok(()),
            Err(found) => mark = found,
        }
    }
    Err(mark)
}

/// False if the lock has been inflated since `mark` was read.
pub fn exit_listed(word: &AtomicU32, mark: u32) -> bool {
    word.compare_exchange(mark, mark & !TAG_MASK, AcqRel, Acquire).is_ok()
}

/// What the mark word has no room for once it is inflated.
#[derive(Default)]
pub struct Inflated {
    pub lock: RawMutex,
    pub owner: AtomicU32,
    /// The owner's to change.
    pub reentries: AtomicU32,
    pub hash: AtomicU32,
}

impl Inflated {
    /// Takes over what `mark` says, and puts `index` in its place. False, and free again, if the word has changed.
    pub fn replace(&self, word: &AtomicU32, mark: u32, index: u32) -> bool {
        let (is_thin, is_locked) = (mark & TAG_MASK == THIN, mark & TAG_MASK != UNLOCKED);
        self.hash.store(if is_thin { 0 } else { mark >> TAG_BITS }, Relaxed);
        if is_locked {
            self.lock.lock();
            self.owner.store(if is_thin { mark & !REENTRIES } else { UNCLAIMED }, Relaxed);
            self.reentries.store(if is_thin { (mark & REENTRIES) >> TAG_BITS } else { 0 }, Relaxed);
        }
        let is_replaced = word.compare_exchange(mark, index << TAG_BITS | INFLATED, AcqRel, Relaxed).is_ok();
        if is_locked && !is_replaced {
            self.release();
        }
        is_replaced
    }

    pub fn try_enter(&self, me: u32) -> bool {
        if self.owner.load(Relaxed) == me {
            self.reentries.store(self.reentries.load(Relaxed) + 1, Relaxed);
        } else if self.lock.try_lock() {
            self.owner.store(me, Relaxed);
        } else {
            return false;
        }
        true
    }

    /// For the owner. Undoes a re-entry, if there is one.
    pub fn exit_reentry(&self) -> bool {
        self.reentries.load(Relaxed).checked_sub(1).map(|left| self.reentries.store(left, Relaxed)).is_some()
    }

    /// Gives up all of the owner's entries, and returns the re-entries.
    pub fn release(&self) -> u32 {
        let reentries = self.reentries.load(Relaxed);
        self.reentries.store(0, Relaxed);
        self.owner.store(0, Relaxed);
        // SAFETY: the lock is held for the owner. `parking_lot` lets any thread release it.
        unsafe { self.lock.unlock() };
        reentries
    }
}
