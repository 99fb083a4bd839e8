//! aarch64.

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
    unsafe { std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) }
}
