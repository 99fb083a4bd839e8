//! The card table: which memory outside the nursery may point to young objects.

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
        let table = Reservation::within(3 << 28, 1 << 31, crate::space::LIMIT >> SHIFT)?;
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

/// Finds the first run of dirty cards in `from..to`, cleans it and returns its addresses. `from` starts a card.
pub(crate) fn take_dirty_run(mut from: usize, to: usize) -> Option<(usize, usize)> {
    const STRIDE: usize = size_of::<u128>() * BYTES;
    // SAFETY: the cards of `from..from + STRIDE` exist.
    while from + STRIDE <= to && unsafe { card(from).cast::<u128>().read_unaligned() } == 0 {
        from += STRIDE;
    }
    let start = (from..to).step_by(BYTES).find(|&address| is_dirty(address))?;
    let end = (start..to).step_by(BYTES).find(|&address| !is_dirty(address)).unwrap_or(to);
    clear_range(start, end - start);
    Some((start, end))
}

/// Says where the large arrays and the nursery of a new heap start. False if there is a heap already: the barrier
/// serves one at a time.
pub(crate) fn serve_heap(large_start: usize, young_start: usize) -> bool {
    let claimed = YOUNG_START.compare_exchange(usize::MAX, young_start, Ordering::AcqRel, Ordering::Acquire);
    claimed.inspect(|_| LARGE_START.store(large_start, Ordering::Release)).is_ok()
}

pub(crate) fn forget_heap() {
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
