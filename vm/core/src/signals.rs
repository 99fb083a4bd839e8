//! Signals that reach Java code (`jdk.internal.misc.Signal`), and the thread dump on SIGQUIT.
//!
//! A handler only counts its signal and wakes the dispatcher. That thread becomes a Java thread when a signal first
//! has to reach Java code. A thread dump does not, so it needs no room in the heap.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::mem::{self, MaybeUninit};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use peaberry_runtime::{Obj, Thread};

use crate::diagnostics::{self, attach};
use crate::known::{KnownClass, KnownMethod};
use crate::{boot, exception, strings, threads, vm};

static SIGNAL: KnownClass = KnownClass::new("jdk/internal/misc/Signal");
static DISPATCH: KnownMethod = SIGNAL.method("dispatch", "(I)V");

builtins! {
    "jdk/internal/misc/Signal" {
        "findSignal0" => |_: &Thread, name: Obj| find(&strings::to_rust(name)),
        "handle0" => |_: &Thread, signal: i32, handler: i64| register(signal, handler as usize),
        "raise0" => |_: &Thread, signal: i32| raise(signal),
    }
}

/// What `handle0` takes and gives, besides `SIG_DFL`, `SIG_IGN` and the address of a C function.
const JAVA_HANDLER: usize = 2;
const REFUSED: i64 = -1;
const SHUTDOWN_SIGNALS: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];
/// The VM's own: faults in compiled code, and the request for a thread dump.
const RESERVED: [c_int; 6] = [libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGBUS, libc::SIGTRAP, libc::SIGQUIT];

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

fn find(name: &str) -> i32 {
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
fn exchange(signal: c_int, handler: Option<usize>) -> Option<usize> {
    LazyLock::force(&ARRIVALS);
    // SAFETY: a zeroed `sigaction` is valid, and the handlers of this module are safe in any context.
    unsafe {
        let mut old: libc::sigaction = mem::zeroed();
        let new = handler.map(|handler| libc::sigaction { sa_sigaction: handler, sa_flags: libc::SA_RESTART, ..old });
        (libc::sigaction(signal, new.as_ref().map_or(std::ptr::null(), |new| new), &mut old) == 0)
            .then_some(old.sa_sigaction)
    }
}

/// Lets the VM's signals reach the calling thread. C libraries often start their threads with every signal blocked,
/// and a trap of compiled code would then kill the process.
pub(crate) fn unblock() {
    let requests = SHUTDOWN_SIGNALS.into_iter().chain([libc::SIGQUIT]).filter(|_| !vm().options.reduce_signal_usage);
    // SAFETY: a zeroed set is empty.
    unsafe {
        let mut set: libc::sigset_t = mem::zeroed();
        for signal in [libc::SIGSEGV, libc::SIGILL, libc::SIGBUS, libc::SIGFPE].into_iter().chain(requests) {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
    }
}

fn register(signal: c_int, handler: usize) -> i64 {
    let (is_shutdown, ours) = (SHUTDOWN_SIGNALS.contains(&signal), notify as *const () as usize);
    if RESERVED.contains(&signal) || (is_shutdown && vm().options.reduce_signal_usage) {
        return REFUSED;
    }
    // A process started by `nohup`, or in the background of a script, keeps ignoring what it was told to.
    let stays_ignored = is_shutdown && exchange(signal, None) == Some(libc::SIG_IGN);
    let handler = (!stays_ignored).then_some(if handler == JAVA_HANDLER { ours } else { handler });
    exchange(signal, handler).map_or(REFUSED, |old| if old == ours { JAVA_HANDLER } else { old } as i64)
}

fn raise(signal: c_int) {
    let is_left_alone = signal == libc::SIGQUIT || SHUTDOWN_SIGNALS.contains(&signal);
    if !(is_left_alone && vm().options.reduce_signal_usage) {
        // SAFETY: `raise` has no preconditions.
        unsafe { libc::raise(signal) };
    }
}

/// Starts the dispatcher. It finds the signals that came during the boot waiting.
pub(crate) fn start() -> Result<(), String> {
    attach::remove_socket();
    if !vm().options.reduce_signal_usage {
        exchange(libc::SIGQUIT, Some(notify as *const () as usize));
    }
    let spawned = threads::spawn("Signal Dispatch", vm().options.stack_size, dispatch);
    spawned.map_err(|error| format!("cannot start the signal dispatcher: {error}"))
}

fn next_signal() -> c_int {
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

fn dispatch() {
    let (thread, mut signal) = loop {
        let signal = next_signal();
        match threads::attach_bare() {
            Ok(thread) => break (thread, signal),
            Err(error) => fail(signal, &error.to_string()),
        }
    };
    loop {
        let handled = thread.scope(|| match signal {
            libc::SIGQUIT => {
                if !attach::start_if_asked() {
                    diagnostics::on_quit(thread);
                }
                Ok(())
            }
            _ => threads::adopt_service(thread, "Signal Dispatcher")
                .and_then(|()| DISPATCH.call(thread, &[signal.into()])),
        });
        if let (Err(_), Some(thrown)) = (handled, thread.pending_exception.take()) {
            fail(signal, &exception::summary(thrown));
        }
        signal = thread.blocked(next_signal);
    }
}

/// A process that is too short of memory to run its shutdown hooks must still end when it is asked to.
fn fail(signal: c_int, reason: &str) {
    complain!("peaberry: cannot handle signal {signal}: {reason}");
    if SHUTDOWN_SIGNALS.contains(&signal) {
        boot::halt(128 + signal);
    }
}
