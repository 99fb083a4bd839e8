//! The code cache: executable memory, and the way from an address back to its method.
//!
//! No mapping of it is writable. Code is written through a file descriptor, which also spares the process the resident
//! pages of a second view.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::os::fd::FromRawFd;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use memmap2::{Mmap, MmapMut, MmapOptions};
use parking_lot::Mutex;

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
    code: Mmap,
    file: File,
    /// Where in the file the code starts.
    origin: u64,
    /// A [`LowPtr`] to the method of each granule.
    owners: MmapMut,
}

impl Memory {
    fn new() -> io::Result<Self> {
        let mut options = MmapOptions::new();
        options.len(CAPACITY).no_reserve_swap();
        if are_files_limited() {
            IS_ANONYMOUS.store(true, Ordering::Relaxed);
        }
        let (code, file, origin) = if IS_ANONYMOUS.load(Ordering::Relaxed) {
            let code = options.map_anon()?.make_exec()?;
            let origin = code.as_ptr() as u64;
            (code, File::options().write(true).open("/proc/self/mem")?, origin)
        } else {
            // SAFETY: the name is a C string.
            let descriptor = unsafe { libc::memfd_create(c"peaberry-code".as_ptr(), libc::MFD_CLOEXEC) };
            if descriptor < 0 {
                return Err(io::Error::last_os_error());
            }
            // SAFETY: the descriptor is new and has no other owner.
            let file = unsafe { File::from_raw_fd(descriptor) };
            // SAFETY: the mapping is only executed, and only where it has been written.
            (unsafe { options.map_exec(&file)? }, file, 0)
        };
        let owners = options.len(CAPACITY / GRANULE * size_of::<LowPtr<CompiledMethod>>()).map_anon()?;
        Ok(Self { code, file, origin, owners })
    }

    #[inline]
    fn owners(&self) -> &[LowPtr<CompiledMethod>] {
        // SAFETY: the mapping has this size, and zero is a null pointer.
        unsafe { std::slice::from_raw_parts(self.owners.as_ptr().cast(), CAPACITY / GRANULE) }
    }

    #[inline]
    fn offset(&self, address: usize) -> usize {
        address.wrapping_sub(self.code.as_ptr() as usize)
    }
}

/// `ulimit -f` applies to files in memory too.
fn are_files_limited() -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call writes only to `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur < CAPACITY as libc::rlim_t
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
    memory.file.write_all_at(bytes, memory.origin + offset as u64).inspect_err(|_| blocks.give(offset, size))?;
    Ok(memory.code.as_ptr() as usize + offset)
}

/// Makes every core fetch the stored instructions, and see all that this thread has written about them. Callers load a
/// method's entry without a barrier, and aarch64 keeps neither in order by itself.
#[cfg(target_arch = "aarch64")]
pub(super) fn synchronise(start: usize, size: usize) -> io::Result<()> {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    let (memory, page) = (memory(), start & !(crate::space::page_size() - 1));
    // SAFETY: the range is mapped, the new mapping is the same as the old, and the other calls change no memory.
    unsafe {
        if !IS_ANONYMOUS.load(Ordering::Relaxed) {
            // qemu before 8.1 ignores cache maintenance, and would go on running the code that was freed from here.
            let (protection, flags) = (libc::PROT_READ | libc::PROT_EXEC, libc::MAP_SHARED | libc::MAP_FIXED);
            let (file, offset) = (std::os::fd::AsRawFd::as_raw_fd(&memory.file), memory.offset(page) as i64);
            if libc::mmap(page as _, start + size - page, protection, flags | libc::MAP_NORESERVE, file, offset)
                == libc::MAP_FAILED
            {
                return Err(io::Error::last_os_error());
            }
        }
        __clear_cache(start, start + size);
        let barrier = |command: i32| libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0;
        let synchronise_cores = || barrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
        let register = || barrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
        if synchronise_cores() || (register() && synchronise_cores()) {
            Ok(())
        } else {
            Err(io::Error::other(format!("membarrier failed: {}", io::Error::last_os_error())))
        }
    }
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
        assert_eq!(&memory().code[memory().offset(start)..][..bytes.len()], bytes);
        assert!(find(start).is_none() && find(0).is_none());
    }
}
