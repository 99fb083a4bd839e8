//! The signals that ask the process to do something.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::mem::{self, MaybeUninit};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

pub use libc::{SIG_IGN as IGNORED, SIGQUIT as QUIT};

/// The handler that passes a signal to [`next_signal`].
pub fn counting_handler() -> usize {
    notify as *const () as usize
}

pub fn raise(signal: c_int) {
    // SAFETY: `raise` has no preconditions.
    unsafe { libc::raise(signal) };
}

pub const SHUTDOWN_SIGNALS: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

/// The VM's own: faults in compiled code, and the request for a thread dump.
pub const RESERVED: [c_int; 6] =
    [libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGBUS, libc::SIGTRAP, libc::SIGQUIT];

static PENDING: [AtomicU32; 65] = [const { AtomicU32::new(0) }; 65];

/// The one way of waking a thread that is safe in a signal handler.
struct Semaphore(UnsafeCell<MaybeUninit<libc::sem_t>>);

// SAFETY: a semaphore is made for sharing.
unsafe impl Sync for Semaphore {}

/// Forced before any handler is installed.
static ARRIVALS: LazyLock<Box<Semaphore>> = LazyLock::new(|| {
    let semaphore = Box::new(Semaphore(UnsafeCell::new(MaybeUninit::uninit())));
    // SAFETY: the box keeps the semaphore in place.
    unsafe { libc::sem_init(semaphore.0.get().cast(), 0, 0) };
    semaphore
});

extern "C" fn notify(signal: c_int) {
    PENDING[signal as usize].fetch_add(1, Ordering::Release);
    // SAFETY: the semaphore is initialised.
    unsafe { libc::sem_post(ARRIVALS.0.get().cast()) };
}

/// The number of a signal, named without `SIG`, or -1.
pub fn find(name: &str) -> i32 {
    macro_rules! signals {
        ($($name:ident)*) => { [$((stringify!($name), libc::$name)),*] };
    }
    let known = signals!(
        SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGIOT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
        SIGTERM SIGSTKFLT SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF
        SIGWINCH SIGIO SIGPOLL SIGPWR SIGSYS
    );
    let name = if name == "CLD" { "CHLD" } else { name };
    known.iter().find(|signal| &signal.0[3..] == name).map_or(-1, |signal| signal.1)
}

/// Gives the signal's handler, and replaces it if there is a new one.
///
/// # Safety
/// The handler must be `SIG_DFL`, `SIG_IGN` or a function that is safe in any context.
pub unsafe fn exchange(signal: c_int, handler: Option<usize>) -> Option<usize> {
    LazyLock::force(&ARRIVALS);
    // SAFETY: a zeroed `sigaction` is valid, and the caller vouches for the handler.
    unsafe {
        let mut old: libc::sigaction = mem::zeroed();
        let new = handler.map(|handler| libc::sigaction { sa_sigaction: handler, sa_flags: libc::SA_RESTART, ..old });
        (libc::sigaction(signal, new.as_ref().map_or(std::ptr::null(), |new| new), &mut old) == 0)
            .then_some(old.sa_sigaction)
    }
}

/// Lets the VM's signals reach the calling thread. C libraries often start their threads with every signal blocked,
/// and a trap of compiled code would then kill the process.
pub fn unblock(with_requests: bool) {
    let requests = SHUTDOWN_SIGNALS.into_iter().chain([libc::SIGQUIT]).filter(|_| with_requests);
    // SAFETY: a zeroed set is empty.
    unsafe {
        let mut set: libc::sigset_t = mem::zeroed();
        for signal in [libc::SIGSEGV, libc::SIGILL, libc::SIGBUS, libc::SIGFPE, super::samples::signal()]
            .into_iter()
            .chain(requests)
        {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
    }
}

pub fn handler_of(signal: c_int) -> Option<usize> {
    // SAFETY: nothing is replaced.
    unsafe { exchange(signal, None) }
}

/// Waits for a signal that has the [`counting_handler`].
pub fn next_signal() -> c_int {
    let take =
        |count: &AtomicU32| count.fetch_update(Ordering::Acquire, Ordering::Relaxed, |n| n.checked_sub(1)).is_ok();
    loop {
        // SAFETY: the semaphore is initialised.
        unsafe { libc::sem_wait(ARRIVALS.0.get().cast()) };
        if let Some(signal) = PENDING.iter().position(take) {
            return signal as c_int;
        }
    }
}
