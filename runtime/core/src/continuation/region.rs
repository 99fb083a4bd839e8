//! The addresses of continuations.
//!
//! ```text
//! | reserve | native stack, growing down | Thread | interpreter stack, growing up |
//! ```
//!
//! A shallow continuation thus touches two pages. Regions have no guard pages, because the kernel allows a process only
//! about 65,000 mappings: both stacks are checked against their limits, and C code runs on the carrier's.
//!
//! They are cut from large mappings, unless the system counts memory that is only mapped. Then they are *rationed*: a
//! region is mapped only while its contents are in place, at addresses far from those that the kernel hands out.

use std::io;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use peaberry_platform::memory;
use peaberry_platform::memory::Placement;

use crate::thread::Thread;

/// What one page table covers. Regions are aligned to it, so that discarding one frees its page tables too.
const GRANULE: usize = 2 << 20;
const PAGE: usize = 4096;
/// Stacks that all began at one offset of their regions would compete for one set of the processor's address cache.
const STAGGERED_PAGES: usize = 251;
const REGIONS_PER_MAPPING: usize = 64;
/// How many free regions keep their pages. Where threads come in bursts the limit rises, until the next marking.
const WARM_REGIONS: usize = 256;
/// The most threads of a burst for which pages are kept.
pub(super) const LARGEST_BURST: usize = 4096;
/// Pages that are needed again so soon should not have been given back.
pub(super) const SOON: Duration = Duration::from_millis(50);

/// In bytes, and the same for every continuation. Each stack includes its reserve.
#[derive(Clone, Copy)]
pub struct StackSizes {
    pub native: usize,
    pub native_reserve: usize,
    pub interpreter: usize,
    pub interpreter_reserve: usize,
    /// What all regions together may keep mapped, if that is limited.
    pub ration: Option<usize>,
}

static SIZES: OnceLock<StackSizes> = OnceLock::new();
static FREE: Mutex<Free> =
    Mutex::new(Free { warm: Vec::new(), cold: Vec::new(), lowest: 0, most_warm: WARM_REGIONS, last_discard: None });

struct Free {
    warm: Vec<Region>,
    cold: Vec<Region>,
    /// Where rationed regions start so far; zero before the first.
    lowest: usize,
    most_warm: usize,
    last_discard: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Region(usize);

fn sizes() -> &'static StackSizes {
    SIZES.get().expect("a region has been allocated")
}

fn region_size() -> usize {
    (sizes().native + (2 + STAGGERED_PAGES) * PAGE + size_of::<Thread>() + sizes().interpreter)
        .next_multiple_of(GRANULE)
}

/// How many suspended continuations may stay in place, and also how many free regions may stay mapped.
pub(super) fn most_in_place() -> usize {
    sizes().ration.map_or(usize::MAX, |bytes| (bytes / region_size() / 2).max(2))
}

impl Free {
    fn add_cold(&mut self) -> io::Result<()> {
        let bytes = REGIONS_PER_MAPPING * region_size();
        let start = if sizes().ration.is_none() {
            // SAFETY: nothing is replaced.
            unsafe { memory::map_stacks(Placement::Anywhere, bytes + GRANULE) }?.next_multiple_of(GRANULE)
        } else {
            if self.lowest == 0 {
                // The kernel places mappings next to its earlier ones, and cannot get half way to zero within a limit.
                self.lowest = memory::address_of_libraries() / 2 / GRANULE * GRANULE;
            }
            let start = self.lowest.checked_sub(bytes).filter(|&start| start >= crate::space::limit());
            self.lowest = start.ok_or(io::ErrorKind::OutOfMemory)?;
            self.lowest
        };
        self.cold.extend((0..REGIONS_PER_MAPPING).rev().map(|nth| Region(start + nth * region_size())));
        Ok(())
    }
}

impl Region {
    pub fn allocate(sizes: StackSizes) -> io::Result<Self> {
        SIZES.get_or_init(|| sizes);
        let mut free = FREE.lock();
        if let Some(region) = free.warm.pop() {
            return Ok(region);
        }
        if free.last_discard.is_some_and(|time| time.elapsed() < SOON) {
            free.most_warm = LARGEST_BURST.min(free.most_warm + 1);
        }
        loop {
            let Some(region) = free.cold.pop() else {
                free.add_cold()?;
                continue;
            };
            match region.restore() {
                Ok(()) => return Ok(region),
                // Something else lives there.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => {
                    free.cold.push(region);
                    return Err(error);
                }
            }
        }
    }

    /// Makes a region usable again after [`Region::discard`].
    pub fn restore(self) -> io::Result<()> {
        // SAFETY: nothing is replaced.
        sizes().ration.map_or(Ok(()), |_| unsafe { memory::map_stacks(Placement::At(self.0), region_size()) }.map(drop))
    }

    pub fn discard_warm() {
        let Free { warm, cold, .. } = &mut *FREE.lock();
        Self::discard(warm);
        cold.append(warm);
    }

    /// Gives back what was kept for bursts.
    pub fn forget_bursts() {
        if std::mem::replace(&mut FREE.lock().most_warm, WARM_REGIONS) > WARM_REGIONS {
            Self::discard_warm();
        }
    }

    pub fn free(self) {
        let mut free = FREE.lock();
        let most = free.most_warm.min(most_in_place());
        free.warm.push(self);
        if free.warm.len() > most {
            let mut oldest: Vec<_> = free.warm.drain(..most.min(WARM_REGIONS) / 2).collect();
            free.last_discard = Some(Instant::now());
            drop(free);
            Self::discard(&mut oldest);
            FREE.lock().cold.extend(oldest.iter().rev());
        }
    }

    /// Gives back the pages of regions whose contents are not needed.
    pub fn discard(regions: &mut [Self]) {
        regions.sort_unstable();
        for run in regions.chunk_by(|low, high| low.0 + region_size() == high.0) {
            let (start, bytes) = (run[0].0, run.len() * region_size());
            if sizes().ration.is_some() {
                // SAFETY: the regions hold nothing.
                unsafe { memory::unmap(start, bytes) };
            } else {
                // SAFETY: as above. Failing only keeps the pages.
                let _ = unsafe { memory::map_stacks(Placement::Over(start), bytes) };
            }
        }
    }

    /// The top of the native stack, which shares its page with the thread's own fields and first arguments.
    pub fn thread_address(self) -> usize {
        let used = (offset_of!(Thread, args) + 64).next_multiple_of(16);
        self.start() + sizes().native.next_multiple_of(PAGE) + PAGE - used
    }

    pub fn start(self) -> usize {
        self.0 + self.0 / GRANULE % STAGGERED_PAGES * PAGE
    }

    /// Only while the region's contents are in place.
    pub fn thread(self) -> &'static Thread {
        // SAFETY: a continuation makes its thread there first.
        unsafe { &*(self.thread_address() as *const Thread) }
    }

    pub fn native_limit(self) -> usize {
        self.start() + sizes().native_reserve
    }

    pub fn frames(self) -> Range<usize> {
        let start = self.thread_address() + size_of::<Thread>();
        start..start + sizes().interpreter - sizes().interpreter_reserve
    }
}
