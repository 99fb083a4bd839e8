//! Address space, and the memory behind it.

use std::ffi::c_void;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::mm::{self, Advice, MapFlags, MprotectFlags, ProtFlags};
pub use rustix::param::page_size;

/// Reservations are tried at multiples of this, which is also a multiple of every page size.
pub const STEP: usize = 64 << 20;
pub const HUGE_PAGE: usize = 2 << 20;

static USES_HUGE_PAGES: AtomicBool = AtomicBool::new(true);

/// Comes before anything is reserved.
pub fn use_huge_pages(are_wanted: bool) {
    USES_HUGE_PAGES.store(are_wanted, Ordering::Relaxed);
}

/// Addresses that are never unmapped. Only the parts that have been committed are memory: they start as zeroes, and
/// count against `ulimit -d` and the system's commit limit.
#[derive(Clone, Copy, Debug)]
pub struct Reservation {
    start: usize,
    end: usize,
}

impl Reservation {
    /// Reserves `bytes` somewhere in `lowest..limit`.
    pub fn within(lowest: usize, limit: usize, bytes: usize) -> io::Result<Self> {
        for start in (lowest..=limit.saturating_sub(bytes)).step_by(STEP) {
            let got = Self::near(start, bytes)?;
            if got.start == start {
                return Ok(got);
            }
            // SAFETY: this mapping was just made and is not used.
            unsafe { unmap(got.start, bytes) };
        }
        Err(io::Error::other(format!("no free address range of {} MB below {} GB", bytes >> 20, limit >> 30)))
    }

    pub fn anywhere(bytes: usize) -> io::Result<Self> {
        Self::near(0, bytes)
    }

    fn near(hint: usize, bytes: usize) -> io::Result<Self> {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: without `MAP_FIXED` the address is a hint, so nothing mapped is replaced.
        let start = unsafe { mm::mmap_anonymous(hint as *mut c_void, bytes, ProtFlags::empty(), flags) }? as usize;
        Ok(Self { start, end: start + bytes })
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.start
    }

    #[inline]
    pub fn end(&self) -> usize {
        self.end
    }

    pub fn split_at(self, address: usize) -> (Self, Self) {
        assert!((self.start..=self.end).contains(&address));
        (Self { end: address, ..self }, Self { start: address, ..self })
    }

    /// Makes memory of every page that `from..to` has a part of. What is committed already stays as it is.
    pub fn commit(&self, from: usize, to: usize) -> io::Result<()> {
        let from = from & !(page_size() - 1);
        assert!(self.start <= from && from <= to && to <= self.end);
        // SAFETY: the range lies in this reservation, and no contents change.
        Ok(unsafe { mm::mprotect(from as *mut c_void, to - from, MprotectFlags::READ | MprotectFlags::WRITE) }?)
    }

    /// Has the system back `from..to` now, instead of at its first use.
    ///
    /// # Safety
    /// The range must be committed, and hold no data.
    pub unsafe fn touch(&self, from: usize, to: usize) {
        assert!(self.start <= from && to <= self.end);
        // SAFETY: by the caller's promise.
        (from..to).step_by(page_size()).for_each(|page| unsafe { (page as *mut u8).write_volatile(0) });
    }

    /// The same as a hint, for committed memory that others may be using. Kernels before 5.14 do not take it.
    pub fn populate(&self, from: usize, to: usize) {
        let from = from & !(page_size() - 1);
        assert!(self.start <= from && to <= self.end);
        // SAFETY: the advice changes no contents.
        let _ = unsafe { mm::madvise(from as *mut c_void, to - from, Advice::LinuxPopulateWrite) };
    }

    /// Asks for huge pages. Objects and metadata are reached in no order, so they miss the TLB more than any cache.
    pub fn prefer_huge_pages(&self) {
        let advice =
            if USES_HUGE_PAGES.load(Ordering::Relaxed) { Advice::LinuxHugepage } else { Advice::LinuxNoHugepage };
        // SAFETY: the advice changes no contents. A kernel that has no huge pages refuses it, which does no harm.
        let _ = unsafe { mm::madvise(self.start as *mut c_void, self.end - self.start, advice) };
    }

    /// Gives the whole pages of `from..to` back to the system; they read as zero afterwards.
    ///
    /// # Safety
    /// The range must hold no data.
    pub unsafe fn release(&self, from: usize, to: usize) {
        let (from, to) = (from.next_multiple_of(page_size()), to & !(page_size() - 1));
        if from < to {
            assert!(self.start <= from && to <= self.end);
            // SAFETY: by the caller's promise.
            let _ = unsafe { mm::madvise(from as *mut c_void, to - from, Advice::LinuxDontNeed) };
        }
    }
}

#[derive(Clone, Copy)]
pub enum Placement {
    Anywhere,
    /// Fails if something is mapped there.
    At(usize),
    Over(usize),
}

/// Fresh memory for stacks, in small pages.
///
/// # Safety
/// What it is placed over must hold no data.
pub unsafe fn map_stacks(placement: Placement, bytes: usize) -> io::Result<usize> {
    let (address, placement) = match placement {
        Placement::Anywhere => (0, MapFlags::empty()),
        Placement::At(address) => (address, MapFlags::FIXED_NOREPLACE),
        Placement::Over(address) => (address, MapFlags::FIXED),
    };
    let flags = MapFlags::PRIVATE | MapFlags::NORESERVE | MapFlags::STACK | placement;
    // SAFETY: by the caller's promise.
    unsafe {
        let start = mm::mmap_anonymous(address as *mut c_void, bytes, ProtFlags::READ | ProtFlags::WRITE, flags)?;
        let _ = mm::madvise(start, bytes, Advice::LinuxNoHugepage);
        Ok(start as usize)
    }
}

/// # Safety
/// The range must never be used again.
pub unsafe fn unmap(start: usize, bytes: usize) {
    // SAFETY: by the caller's promise.
    let _ = unsafe { mm::munmap(start as *mut c_void, bytes) };
}

/// An address among those that the kernel has chosen for mappings.
pub fn address_of_libraries() -> usize {
    libc::mmap as *const () as usize
}
