//! The process and its threads.

use std::mem::MaybeUninit;
use std::ops::Range;

use rustix::process::{self, Resource, Rlimit};

/// The kernel's id of the calling thread.
pub fn thread_id() -> u32 {
    rustix::thread::gettid().as_raw_nonzero().get() as u32
}

/// Whether a thread of this process has a processor or is waiting for one.
pub fn is_runnable(os_id: u32) -> bool {
    let status = std::fs::read(format!("/proc/self/task/{os_id}/stat")).unwrap_or_default();
    // The thread's name comes first, and may have any character.
    status.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" R"))
}

/// Asks that the calling thread, which works in short bursts, be run as soon as its timers are due.
pub fn wake_punctually() {
    /// `struct sched_attr`
    #[repr(C)]
    #[derive(Default)]
    struct Attributes {
        size: u32,
        policy: u32,
        flags: u64,
        priorities: [u32; 2],
        slice_nanoseconds: u64,
        deadline_and_period: [u64; 2],
    }
    let (mut attributes, size) = (Attributes::default(), size_of::<Attributes>());
    // SAFETY: the calls touch only the structure. From Linux 6.12 on, a thread with a shorter slice preempts others.
    unsafe {
        libc::prctl(libc::PR_SET_TIMERSLACK, 1000);
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0 && attributes.policy == 0 {
            attributes.slice_nanoseconds = 100_000;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}

/// The ids of the process's threads.
pub fn threads() -> impl Iterator<Item = u32> {
    let tasks = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    tasks.filter_map(|task| task.file_name().to_str()?.parse().ok())
}

/// As much of it as the kernel keeps. Empty if the thread has ended.
pub fn thread_name(os_id: u32) -> String {
    let name = std::fs::read(format!("/proc/self/task/{os_id}/comm")).unwrap_or_default();
    String::from_utf8_lossy(&name).trim_end().into()
}

/// A word for each thread. Unlike a thread-local of a shared library, it can be read in a signal handler.
pub struct ThreadKey(libc::pthread_key_t);

impl ThreadKey {
    pub fn create() -> Option<Self> {
        let mut key = 0;
        // SAFETY: the call writes only to `key`.
        (unsafe { libc::pthread_key_create(&mut key, None) } == 0).then_some(Self(key))
    }

    pub fn get(&self) -> usize {
        // SAFETY: the key is never deleted.
        unsafe { libc::pthread_getspecific(self.0) }.expose_provenance()
    }

    pub fn set(&self, word: usize) {
        // SAFETY: as above.
        unsafe { libc::pthread_setspecific(self.0, std::ptr::with_exposed_provenance(word)) };
    }
}

/// The calling thread's stack. It is empty if the C library cannot tell.
pub fn stack() -> Range<usize> {
    let (mut attributes, mut low, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been made.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    low as usize..low as usize + size
}

/// Raises the limit on open files as far as the process may.
pub fn raise_file_limit() {
    let maximum = process::getrlimit(Resource::Nofile).maximum;
    let _ = process::setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

/// Each of `malloc`'s arenas reserves 64 MB, and there would be one for each of the first threads.
pub fn spare_address_space() {
    // SAFETY: `mallopt` has no preconditions.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
}

/// Gives the memory that has been freed back to the system.
pub fn trim_memory() {
    // SAFETY: `malloc_trim` has no preconditions.
    unsafe { libc::malloc_trim(0) };
}

/// Skips the exit handlers, which other threads may be racing with.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

pub fn with_process_id(text: &str) -> String {
    text.replace("%p", &std::process::id().to_string())
}

/// C code calls JNI functions between a system call and its look at `errno`, and a contended lock sets that.
pub fn keeping_errno<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: the location is this OS thread's own.
    unsafe {
        let (saved, result) = (*libc::__errno_location(), body());
        *libc::__errno_location() = saved;
        result
    }
}

/// The hash that the linker has made of the executable or library that has this code.
pub fn build_id() -> Option<Vec<u8>> {
    const BUILD_ID: u32 = 3;
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, found: *mut libc::c_void) -> libc::c_int {
        // SAFETY: glibc describes a loaded object, and passes on the pointer from below.
        let (object, found) = unsafe { (&*object, &mut *found.cast::<Option<Vec<u8>>>()) };
        // SAFETY: so many headers are there.
        let headers = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
        let segments = |kind| {
            let start = |header: &libc::Elf64_Phdr| (object.dlpi_addr + header.p_vaddr) as usize;
            headers.iter().filter(move |it| it.p_type == kind).map(move |it| start(it)..start(it) + it.p_memsz as usize)
        };
        let is_own = segments(libc::PT_LOAD).any(|segment| segment.contains(&(visit as *const () as usize)));
        for segment in segments(libc::PT_NOTE).filter(|_| is_own) {
            // SAFETY: notes are mapped.
            let mut notes = unsafe { std::slice::from_raw_parts(segment.start as *const u8, segment.len()) };
            while let ([name, content, kind, ..], _) = notes.as_chunks() {
                let [name, content, kind] = [name, content, kind].map(|&word| u32::from_ne_bytes(word));
                let rest = notes.get(12 + name.next_multiple_of(4) as usize..).unwrap_or_default();
                if kind == BUILD_ID && notes[12..].starts_with(b"GNU\0") {
                    *found = rest.get(..content as usize).map(Vec::from);
                }
                notes = rest.get(content.next_multiple_of(4) as usize..).unwrap_or_default();
            }
        }
        is_own.into()
    }
    let mut found = None::<Vec<u8>>;
    // SAFETY: `visit` expects that type.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}
