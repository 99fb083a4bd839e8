//! The code cache: executable memory, and the way from an address back to its method.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use memmap2::{MmapMut, MmapOptions};
use parking_lot::Mutex;
use peaberry_platform::executable::Executable;

use super::{CodeRef, CompiledMethod};
use crate::space::LowPtr;

const CAPACITY: usize = 240 << 20;
/// Methods start at multiples of this, a cache line.
const GRANULE: usize = 64;

static MEMORY: OnceLock<Memory> = OnceLock::new();
static BLOCKS: Mutex<Blocks> = Mutex::new(Blocks::new());
static LIMIT: AtomicUsize = AtomicUsize::new(CAPACITY);
static IS_ANONYMOUS: AtomicBool = AtomicBool::new(false);

struct Memory {
    code: Executable,
    /// A [`LowPtr`] to the method of each granule.
    owners: MmapMut,
}

impl Memory {
    fn new() -> io::Result<Self> {
        let bytes = CAPACITY / GRANULE * size_of::<LowPtr<CompiledMethod>>();
        let owners = MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?;
        Ok(Self { code: Executable::new(CAPACITY, IS_ANONYMOUS.load(Ordering::Relaxed))?, owners })
    }

    #[inline]
    fn owners(&self) -> &[LowPtr<CompiledMethod>] {
        // SAFETY: the mapping has this size, and zero is a null pointer.
        unsafe { std::slice::from_raw_parts(self.owners.as_ptr().cast(), CAPACITY / GRANULE) }
    }

    #[inline]
    fn offset(&self, address: usize) -> usize {
        address.wrapping_sub(self.code.start())
    }
}

/// Puts code in anonymous memory, the only kind for which `perf` reads a map of symbols. Comes before any is stored.
pub fn make_visible_to_perf() {
    IS_ANONYMOUS.store(true, Ordering::Relaxed);
}

/// The method whose code has this address. Takes no lock, so a signal handler may ask.
#[inline]
pub fn find(address: usize) -> Option<CodeRef> {
    let memory = MEMORY.get()?;
    memory.owners().get(memory.offset(address) / GRANULE)?.get()
}

/// Lowers the capacity. Comes before any code is stored.
pub fn limit_to(bytes: usize) {
    LIMIT.fetch_min(bytes, Ordering::Relaxed);
}

pub fn capacity() -> usize {
    LIMIT.load(Ordering::Relaxed)
}

pub fn used_bytes() -> usize {
    BLOCKS.lock().used
}

/// One byte more, so that a return address at the very end still lies inside.
fn block_size(bytes: usize) -> usize {
    (bytes + 1).next_multiple_of(GRANULE)
}

/// Returns the address of the copy.
pub(super) fn store(bytes: &[u8]) -> io::Result<usize> {
    let mut blocks = BLOCKS.lock();
    let memory = match MEMORY.get() {
        Some(memory) => memory,
        None => Memory::new().map(|memory| MEMORY.get_or_init(|| memory))?,
    };
    let size = block_size(bytes.len());
    let offset = blocks.take(size).ok_or_else(|| io::Error::other("the code cache is full"))?;
    // SAFETY: the block is free.
    unsafe { memory.code.write(offset, bytes) }.inspect_err(|_| blocks.give(offset, size))?;
    Ok(memory.code.start() + offset)
}

pub(super) fn publish(start: usize, size: usize) -> io::Result<()> {
    memory().code.publish(memory().offset(start), size)
}

fn memory() -> &'static Memory {
    MEMORY.get().expect("code has been stored")
}

pub(super) fn set_owner(start: usize, size: usize, owner: Option<CodeRef>) {
    let granules = &memory().owners()[memory().offset(start) / GRANULE..][..block_size(size) / GRANULE];
    granules.iter().for_each(|granule| granule.set(owner));
}

pub(super) fn release(start: usize, size: usize) {
    BLOCKS.lock().give(memory().offset(start), block_size(size));
}

/// A best-fit allocator of offsets, which joins neighbouring holes.
struct Blocks {
    top: usize,
    used: usize,
    size_by_start: BTreeMap<usize, usize>,
    by_size: BTreeSet<(usize, usize)>,
}

impl Blocks {
    const fn new() -> Self {
        Self { top: 0, used: 0, size_by_start: BTreeMap::new(), by_size: BTreeSet::new() }
    }

    fn take(&mut self, size: usize) -> Option<usize> {
        let start = if let Some(&(found, start)) = self.by_size.range((size, 0)..).next() {
            self.remove_hole(start);
            if found > size {
                self.add_hole(start + size, found - size);
            }
            start
        } else {
            self.top = Some(self.top + size).filter(|&top| top <= capacity())?;
            self.top - size
        };
        self.used += size;
        Some(start)
    }

    fn give(&mut self, mut start: usize, mut size: usize) {
        self.used -= size;
        size += self.remove_hole(start + size);
        if let Some((&before, &length)) = self.size_by_start.range(..start).next_back()
            && before + length == start
        {
            (start, size) = (before, size + self.remove_hole(before));
        }
        if start + size == self.top { self.top = start } else { self.add_hole(start, size) }
    }

    fn add_hole(&mut self, start: usize, size: usize) {
        self.size_by_start.insert(start, size);
        self.by_size.insert((size, start));
    }

    /// Returns its size, or 0 if no hole starts there.
    fn remove_hole(&mut self, start: usize) -> usize {
        let size = self.size_by_start.remove(&start).unwrap_or(0);
        self.by_size.remove(&(size, start));
        size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_never_overlap_and_all_space_comes_back() {
        let (mut blocks, mut live, mut seed) = (Blocks::new(), Vec::<(usize, usize)>::new(), 1usize);
        for _ in 0..3000 {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let random = seed >> 40;
            if random % 5 < 2 && !live.is_empty() {
                let (start, size) = live.swap_remove(random % live.len());
                blocks.give(start, size);
            } else {
                let size = block_size(random % 2000);
                let start = blocks.take(size).unwrap();
                assert!(live.iter().all(|&(other, length)| start + size <= other || other + length <= start));
                live.push((start, size));
            }
        }
        live.into_iter().for_each(|(start, size)| blocks.give(start, size));
        assert_eq!((blocks.top, blocks.used, blocks.by_size.len()), (0, 0, 0));
        assert_eq!((blocks.take(CAPACITY), blocks.take(GRANULE)), (Some(0), None));
    }

    #[test]
    fn stored_code_can_be_read_back() {
        let bytes: Vec<u8> = (0..=255).cycle().take(5000).collect();
        let start = store(&bytes).unwrap();
        assert!(start.is_multiple_of(GRANULE));
        // SAFETY: that much has been stored there.
        assert_eq!(unsafe { std::slice::from_raw_parts(start as *const u8, bytes.len()) }, bytes);
        assert!(find(start).is_none() && find(0).is_none());
    }
}
