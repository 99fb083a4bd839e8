//! Interrupting a thread of this process to see where it is.

use std::ffi::c_int;
use std::mem;
use std::sync::OnceLock;

use crate::arch::Context;
use crate::process::keeping_errno;

static HANDLER: OnceLock<unsafe fn(&Context, usize)> = OnceLock::new();

/// Other profilers use `SIGPROF` and `SIGVTALRM`, and the JDK wakes threads with the one above this.
pub(super) fn signal() -> c_int {
    libc::SIGRTMAX() - 3
}

/// `handler` runs in a signal handler, on the thread of a [`request_sample`] and with its value.
pub fn catch_samples(handler: unsafe fn(&Context, usize)) {
    unsafe extern "C" fn handle(_: c_int, info: &libc::siginfo_t, context: &mut libc::ucontext_t) {
        // SAFETY: the arguments are the kernel's, and a queued signal has these fields.
        keeping_errno(|| unsafe {
            if info.si_code == libc::SI_QUEUE && info.si_pid() == libc::getpid() {
                HANDLER
                    .get()
                    .into_iter()
                    .for_each(|handler| handler(&Context(context), info.si_value().sival_ptr.addr()));
            }
        });
    }
    if HANDLER.set(handler).is_ok() {
        // SAFETY: a zeroed `sigaction` is valid, and the handler has the type that `SA_SIGINFO` asks for.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
            action.sa_sigaction = handle as *const () as usize;
            libc::sigaction(signal(), &action, std::ptr::null_mut());
        }
    }
}

/// Does nothing if the thread has ended.
pub fn request_sample(os_id: u32, value: usize) {
    /// A `siginfo_t` as `sigqueue` fills it in.
    #[repr(C)]
    struct Queued {
        head: [c_int; 4],
        sender: [u32; 2],
        value: usize,
        rest: [usize; 12],
    }
    static PROCESS: OnceLock<u32> = OnceLock::new();
    let process = *PROCESS.get_or_init(std::process::id);
    let info = Queued { head: [signal(), 0, libc::SI_QUEUE, 0], sender: [process, 0], value, rest: [0; 12] };
    // SAFETY: the kernel only reads the structure.
    unsafe { libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, os_id, signal(), &raw const info) };
}
