//! Memory for compiled code.
//!
//! No mapping of it is writable. Code is written through a file descriptor, which also spares the process the resident
//! pages of a second view.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::mm::{self, MapFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};

const EXECUTABLE: ProtFlags = ProtFlags::READ.union(ProtFlags::EXEC);

/// It is never unmapped.
pub struct Executable {
    start: usize,
    file: File,
    is_anonymous: bool,
}

impl Executable {
    /// `perf` reads a map of symbols only for memory that is anonymous.
    pub fn new(bytes: usize, is_anonymous: bool) -> io::Result<Self> {
        // `ulimit -f` applies to files in memory too.
        let is_anonymous = is_anonymous || getrlimit(Resource::Fsize).current.is_some_and(|most| most < bytes as u64);
        let file = match is_anonymous {
            true => File::options().write(true).open("/proc/self/mem")?,
            false => memfd_create(c"peaberry-code", MemfdFlags::CLOEXEC)?.into(),
        };
        let anywhere = std::ptr::null_mut();
        // SAFETY: the mapping is new. It is only executed, and only where it has been written.
        let start = unsafe {
            match is_anonymous {
                true => mm::mmap_anonymous(anywhere, bytes, EXECUTABLE, MapFlags::PRIVATE | MapFlags::NORESERVE),
                false => mm::mmap(anywhere, bytes, EXECUTABLE, MapFlags::SHARED | MapFlags::NORESERVE, &file, 0),
            }
        }?;
        Ok(Self { start: start as usize, file, is_anonymous })
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.start
    }

    /// # Safety
    /// The range must lie in the mapping, and no thread may be running it.
    pub unsafe fn write(&self, offset: usize, code: &[u8]) -> io::Result<()> {
        self.file.write_all_at(code, (offset + if self.is_anonymous { self.start } else { 0 }) as u64)
    }

    /// Makes every core fetch the instructions of a range, and see all that this thread has written about them.
    #[cfg(target_arch = "x86_64")]
    pub fn publish(&self, _offset: usize, _size: usize) -> io::Result<()> {
        Ok(())
    }

    /// Callers load a method's entry without a barrier, and aarch64 keeps neither in order by itself.
    #[cfg(target_arch = "aarch64")]
    pub fn publish(&self, offset: usize, size: usize) -> io::Result<()> {
        use rustix::thread::{MembarrierCommand, membarrier};
        unsafe extern "C" {
            fn __clear_cache(start: usize, end: usize);
        }
        let page = offset & !(rustix::param::page_size() - 1);
        // SAFETY: the new mapping is the same as the old, and cleaning the caches changes no memory.
        unsafe {
            if !self.is_anonymous {
                // qemu before 8.1 ignores cache maintenance, and would go on running the code that was freed from here.
                let flags = MapFlags::SHARED | MapFlags::FIXED | MapFlags::NORESERVE;
                mm::mmap((self.start + page) as _, offset + size - page, EXECUTABLE, flags, &self.file, page as u64)?;
            }
            __clear_cache(self.start + offset, self.start + offset + size);
        }
        let synchronise = || membarrier(MembarrierCommand::PrivateExpeditedSyncCore);
        let register = || membarrier(MembarrierCommand::RegisterPrivateExpeditedSyncCore);
        let outcome = synchronise().or_else(|_| register().and_then(|()| synchronise()));
        outcome.map_err(|error| io::Error::other(format!("membarrier failed: {error}")))
    }
}
