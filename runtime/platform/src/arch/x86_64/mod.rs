//! x86-64.

mod calls;
mod recovery;
mod registers;
mod stacks;

pub use self::calls::*;
pub use self::recovery::*;
pub use self::registers::*;
pub use self::stacks::*;

/// Starts to fetch a cache line. Any address will do.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: it is a hint, which never faults.
    unsafe { std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8) }
}
