//! The old generation: objects back to back, with a table to find the one that covers a card.

use std::io;

use peaberry_platform::memory;
use peaberry_platform::memory::{HUGE_PAGE, Reservation};

use crate::cards;
use crate::object::{Narrow, Raw};

pub(super) struct Old {
    pub space: Reservation,
    pub top: usize,
    /// Memory from here on has not been written since the system last zeroed it.
    untouched: usize,
    committed: usize,
    /// The memory below this is never given back.
    kept: usize,
    /// For each card, a narrow reference to the object that covers its first byte.
    covering: Reservation,
}

impl Old {
    pub fn new(space: Reservation) -> io::Result<Self> {
        let covering = Reservation::anywhere(((space.end() - space.start()) >> cards::SHIFT) * Narrow::BYTES)?;
        let start = space.start();
        Ok(Self { space, top: start, untouched: start, committed: start, kept: start, covering })
    }

    /// Makes sure that `bytes` more can be allocated. False if the system refuses the memory.
    pub fn make_room(&mut self, bytes: usize) -> bool {
        let end = (self.top + bytes).next_multiple_of(HUGE_PAGE).min(self.space.end());
        if end > self.committed {
            let covering = self.covering.commit(self.covering.start(), self.covering_entry(end) as usize);
            if covering.and_then(|()| cards::commit(&self.space, self.committed, end)).is_ok() {
                self.committed = end;
            }
        }
        self.top + bytes <= self.committed
    }

    /// Has the system back the first `bytes` now, and for good.
    pub fn touch(&mut self, bytes: usize) {
        if self.make_room(bytes) {
            self.kept = self.top + bytes;
            // SAFETY: there are no objects above the top.
            unsafe { self.space.touch(self.top, self.kept) };
        }
    }

    pub fn used(&self) -> usize {
        self.top - self.space.start()
    }

    fn covering_entry(&self, card_address: usize) -> *mut Narrow {
        (self.covering.start() as *mut Narrow).wrapping_add((card_address - self.space.start()) >> cards::SHIFT)
    }

    pub fn object_covering(&self, card_address: usize) -> Raw {
        assert!(card_address < self.top);
        // SAFETY: the entries of all cards below the top are committed.
        unsafe { self.covering_entry(card_address).read() }.widen().expect("an object covers the card")
    }

    /// Takes `bytes` from the top, for which [`Self::make_room`] has made room. There always is for all of the nursery.
    #[inline(always)]
    pub fn allocate(&mut self, bytes: usize) -> Raw {
        let object = Raw::at(self.top);
        let mut card = self.top.next_multiple_of(cards::BYTES);
        self.top += bytes;
        while card < self.top {
            assert!(self.top <= self.committed);
            // SAFETY: the card is committed, and so is its entry.
            unsafe { self.covering_entry(card).write(Narrow::new(Some(object))) };
            card += cards::BYTES;
        }
        object
    }

    /// As `allocate`, and also says how many of the bytes need zeroing. Large arrays often need none, and then take
    /// no memory until they are written.
    pub fn allocate_fresh(&mut self, bytes: usize) -> (Raw, usize) {
        let object = self.allocate(bytes);
        (object, self.untouched.saturating_sub(object.address()).min(bytes))
    }

    /// Empties the generation so that compaction can fill it again.
    pub fn restart(&mut self) {
        cards::clear_range(self.space.start(), self.used());
        self.untouched = self.untouched.max(self.top);
        self.top = self.space.start();
    }

    /// Returns the memory beyond the first `keep` bytes to the system.
    pub fn trim(&mut self, keep: usize) {
        let keep = (self.space.start() + keep).max(self.top).max(self.kept).next_multiple_of(memory::page_size());
        if keep < self.untouched {
            // SAFETY: there are no objects above the top.
            unsafe { self.space.release(keep, self.untouched.next_multiple_of(memory::page_size())) };
            self.untouched = keep;
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = Raw> + use<> {
        let (start, top) = (self.space.start(), self.top);
        let at = move |address| (address < top).then(|| Raw::at(address));
        std::iter::successors(at(start), move |object| at(object.address() + object.size()))
    }
}
