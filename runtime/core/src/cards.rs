//! The card table: which memory outside the nursery has been given a reference, or points to young objects.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use peaberry_platform::memory::Reservation;

pub const SHIFT: u32 = 9;
pub const BYTES: usize = 1 << SHIFT;
pub const DIRTY: u8 = 1;
const CLEAN: u8 = 0;

static BASE: AtomicUsize = AtomicUsize::new(0);

static LARGE_START: AtomicUsize = AtomicUsize::new(usize::MAX);
static YOUNG_START: AtomicUsize = AtomicUsize::new(usize::MAX);
static TABLE: OnceLock<Reservation> = OnceLock::new();

/// Reserves cards for every address that a reference can have, so that the table needs no bias.
pub(crate) fn reserve() -> io::Result<Reservation> {
    if TABLE.get().is_none() {
        let table = Reservation::within(3 << 28, 1 << 31, crate::space::limit() >> SHIFT)?;
        BASE.store(TABLE.get_or_init(|| table).start(), Ordering::Relaxed);
    }
    Ok(*TABLE.wait())
}

/// Commits the heap's memory in `from..to`, and its cards.
pub(crate) fn commit(space: &Reservation, from: usize, to: usize) -> io::Result<()> {
    reserve()?.commit(card(from) as usize, card(to.next_multiple_of(BYTES)) as usize)?;
    space.commit(from, to)
}

/// The card of `address` is the byte at `base() + (address >> SHIFT)`.
#[inline(always)]
pub fn base() -> usize {
    BASE.load(Ordering::Relaxed)
}

#[inline(always)]
fn card(address: usize) -> *mut u8 {
    (base() + (address >> SHIFT)) as *mut u8
}

/// The write barrier, for a reference just stored at `address` in the heap.
#[inline(always)]
pub(crate) fn mark(address: usize) {
    // SAFETY: every heap address has a card.
    unsafe { card(address).write_volatile(DIRTY) }
}

/// The write barrier for references that have been copied.
///
/// # Safety
/// The range must lie in the heap.
#[inline]
pub unsafe fn copied(address: usize, bytes: usize) {
    mark_range(address, bytes);
}

#[inline]
pub(crate) fn mark_range(address: usize, bytes: usize) {
    if address < YOUNG_START.load(Ordering::Relaxed) {
        fill(address, bytes, DIRTY);
    }
}

pub(crate) fn clear_range(address: usize, bytes: usize) {
    fill(address, bytes, CLEAN);
}

fn fill(address: usize, bytes: usize, value: u8) {
    if bytes > 0 {
        let cards = ((address + bytes - 1) >> SHIFT) - (address >> SHIFT) + 1;
        // SAFETY: every heap address has a card.
        unsafe { card(address).write_bytes(value, cards) }
    }
}

pub(crate) fn is_dirty(address: usize) -> bool {
    // SAFETY: every heap address has a card.
    unsafe { card(address).read() != CLEAN }
}

/// Cleans the dirty cards of a range of whole groups of eight, and returns their addresses. Only in a pause.
pub(crate) fn take_dirty(range: std::ops::Range<usize>) -> Vec<usize> {
    const GROUP: usize = size_of::<u64>() * BYTES;
    assert!(range.start.is_multiple_of(GROUP) && range.end.is_multiple_of(GROUP));
    // SAFETY: every heap address has a card, and one worker has these.
    let groups = unsafe { std::slice::from_raw_parts_mut(card(range.start).cast::<u64>(), range.len() / GROUP) };
    let mut dirty = Vec::new();
    for (line, start) in groups.chunks_mut(8).zip(range.step_by(8 * GROUP)) {
        if line.iter().fold(0, |any, group| any | group) != 0 {
            for (group, start) in line.iter_mut().zip((start..).step_by(GROUP)) {
                let mut cards = std::mem::take(group);
                while cards != 0 {
                    dirty.push(start + cards.trailing_zeros() as usize / 8 * BYTES);
                    cards &= cards - 1;
                }
            }
        }
    }
    dirty
}

/// Says where the large arrays and the nursery of a new heap start. False if there is a heap already: the barrier
/// serves one at a time.
pub(crate) fn serve_heap(large_start: usize, young_start: usize) -> bool {
    let claimed = YOUNG_START.compare_exchange(usize::MAX, young_start, Ordering::AcqRel, Ordering::Acquire);
    claimed.inspect(|_| LARGE_START.store(large_start, Ordering::Release)).is_ok()
}

pub(crate) fn forget_heap() {
    // SAFETY: clean cards are zero.
    TABLE.get().into_iter().for_each(|table| unsafe { table.release(table.start(), table.end()) });
    YOUNG_START.store(usize::MAX, Ordering::Release);
}

#[inline]
pub(crate) fn is_large(address: usize) -> bool {
    address >= LARGE_START.load(Ordering::Relaxed) && !is_in_nursery(address)
}

#[inline]
pub(crate) fn is_in_nursery(address: usize) -> bool {
    address >= YOUNG_START.load(Ordering::Relaxed)
}
