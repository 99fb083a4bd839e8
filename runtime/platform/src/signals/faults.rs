//! The signals that the kernel raises for what a thread has done, and the handlers that they are passed on to.
//!
//! One handler takes them all. What is not the VM's own goes to the handler that was there before, or that a library
//! has asked for since with the JDK's `libjsig` preloaded. What nobody wants is a crash.

use std::ffi::{CStr, c_int, c_void};
use std::mem;
use std::sync::OnceLock;

use crate::arch::Context;

const SIGNALS: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGPIPE, "SIGPIPE"),
    (libc::SIGXFSZ, "SIGXFSZ"),
];

#[derive(Clone, Copy)]
pub enum Fault {
    /// An access through null, or an instruction that is there to fail.
    Trap,
    BusError,
}

/// What the VM does about faults.
#[derive(Clone, Copy)]
pub struct Faults {
    /// Says whether the fault was expected, and if so has changed the context.
    pub recover: unsafe fn(Fault, &mut Context) -> bool,
    /// Takes the signal's name and address.
    pub crash: fn(&str, *mut c_void, &Context) -> !,
    /// Whether other handlers get what is not the VM's.
    pub chains: bool,
    /// Whether handlers that are there already stay in place.
    pub leaves_handlers: bool,
}

static FAULTS: OnceLock<Faults> = OnceLock::new();
/// Absent unless [`Faults::chains`].
static CHAIN: OnceLock<Chain> = OnceLock::new();

struct Chain {
    /// What was done with each of the [`SIGNALS`] before.
    displaced: [libc::sigaction; SIGNALS.len()],
    /// `libjsig`'s record of what libraries have asked for.
    recorded: Option<extern "C" fn(c_int) -> Option<&'static libc::sigaction>>,
}

/// # Safety
/// `F` must be the type of that function.
unsafe fn in_libjsig<F>(name: &CStr) -> Option<F> {
    // SAFETY: by the caller's promise, and an optional function is a nullable pointer.
    unsafe { mem::transmute_copy(&libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr())) }
}

pub fn catch_faults(faults: Faults) {
    FAULTS.get_or_init(|| faults);
    // SAFETY: these are the functions' types in `libjsig`.
    let (brackets, recorded) = unsafe {
        let brackets = [c"JVM_begin_signal_setting", c"JVM_end_signal_setting"];
        (brackets.map(|name| in_libjsig::<extern "C" fn()>(name)), in_libjsig(c"JVM_get_signal_action"))
    };
    // It takes the handlers that are installed in between for the VM's, and keeps all later ones from replacing them.
    brackets[0].into_iter().for_each(|begin| begin());
    // SAFETY: a zeroed `sigaction` is valid, and the handler has the type that `SA_SIGINFO` asks for.
    let displaced = SIGNALS.map(|(signal, _)| unsafe {
        let [mut action, mut before]: [libc::sigaction; 2] = mem::zeroed();
        // A host's handler for an overflowed stack, or Go's for any fault, can only run on the alternate stack.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_ONSTACK | libc::SA_RESTART;
        action.sa_sigaction = handle as *const () as usize;
        // A sample waits until the thread is back on its own stack.
        libc::sigaddset(&mut action.sa_mask, super::samples::signal());
        libc::sigaction(signal, std::ptr::null(), &mut before);
        if faults.leaves_handlers && is_function(&before) {
            return mem::zeroed();
        }
        libc::sigaction(signal, &action, std::ptr::null_mut());
        before
    });
    brackets[1].into_iter().for_each(|end| end());
    if faults.chains {
        CHAIN.get_or_init(|| Chain { displaced, recorded });
    }
}

fn is_function(action: &libc::sigaction) -> bool {
    !matches!(action.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN)
}

unsafe extern "C" fn handle(signal: c_int, info: &mut libc::siginfo_t, context: &mut libc::ucontext_t) {
    // SAFETY: the arguments are the kernel's.
    unsafe { JVM_handle_linux_signal(signal, info, context, 1) };
}

/// Says whether the signal has been dealt with. A program with handlers of its own calls this from them.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_handle_linux_signal(
    signal: c_int,
    info: &mut libc::siginfo_t,
    context: &mut libc::ucontext_t,
    crashes_if_not: c_int,
) -> c_int {
    let Some(Faults { recover, crash, .. }) = FAULTS.get() else { return 0 };
    // A signal that was sent with `kill` has no positive code.
    let is_from_kernel = info.si_code > 0;
    // SAFETY: the registers are those of the thread that has met the fault.
    let is_handled = unsafe {
        match signal {
            libc::SIGSEGV | libc::SIGILL if is_from_kernel && recover(Fault::Trap, &mut Context(context)) => true,
            libc::SIGBUS
                if is_from_kernel
                    && (recover(Fault::BusError, &mut Context(context))
                        || super::recovery::abandon(&mut Context(context))) =>
            {
                true
            }
            // A failed write is an `IOException`. Unlike `SIG_IGN`, a handler is not passed on to child processes.
            _ => pass_on(signal, info, context) || matches!(signal, libc::SIGPIPE | libc::SIGXFSZ),
        }
    };
    if !is_handled && crashes_if_not != 0 {
        let name = SIGNALS.iter().find(|known| known.0 == signal).map_or("A signal", |known| known.1);
        // SAFETY: the field is there whatever it means.
        crash(name, unsafe { info.si_addr() }, &Context(context));
    }
    is_handled.into()
}

/// False if there is no handler to call.
///
/// # Safety
/// The arguments must be those of a signal handler.
unsafe fn pass_on(signal: c_int, info: &mut libc::siginfo_t, context: &mut libc::ucontext_t) -> bool {
    type WithInfo = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    let Some((chain, index)) = CHAIN.get().zip(SIGNALS.iter().position(|known| known.0 == signal)) else {
        return false;
    };
    let action = chain.recorded.and_then(|recorded| recorded(signal)).unwrap_or(&chain.displaced[index]);
    if !is_function(action) {
        return false;
    }
    // SAFETY: the flags say which signature the handler has. The kernel restores the mask when this handler returns.
    unsafe {
        let mut mask = action.sa_mask;
        if action.sa_flags & libc::SA_NODEFER == 0 {
            libc::sigaddset(&mut mask, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &mask, std::ptr::null_mut());
        match action.sa_flags & libc::SA_SIGINFO {
            0 => mem::transmute::<usize, extern "C" fn(c_int)>(action.sa_sigaction)(signal),
            _ => {
                mem::transmute::<usize, WithInfo>(action.sa_sigaction)(signal, info, std::ptr::from_mut(context).cast())
            }
        }
    }
    true
}
