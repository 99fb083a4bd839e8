//! Signals that reach Java code (`jdk.internal.misc.Signal`), and the thread dump on SIGQUIT.
//!
//! A handler only counts its signal and wakes the dispatcher. That thread becomes a Java thread when a signal first
//! has to reach Java code. A thread dump does not, so it needs no room in the heap.

use std::ffi::c_int;

use peaberry_platform::signals::{
    IGNORED, QUIT, RESERVED, SHUTDOWN_SIGNALS, counting_handler, exchange, find, handler_of, next_signal,
};
use peaberry_runtime::{Mutator, Obj, events};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::{ending, exception, text, threads, vm};

static SIGNAL: KnownClass = KnownClass::new("jdk/internal/misc/Signal");
static DISPATCH: KnownMethod = SIGNAL.method("dispatch", "(I)V");

builtins! {
    "jdk/internal/misc/Signal" {
        "findSignal0" => |_: &Mutator, name: Obj| find(&text::to_rust(name)),
        "handle0" => |_: &Mutator, signal: i32, handler: i64| register(signal, handler as usize),
        "raise0" => |_: &Mutator, signal: i32| raise(signal),
    }
}

/// What `handle0` takes and gives, besides `SIG_DFL`, `SIG_IGN` and the address of a C function.
const JAVA_HANDLER: usize = 2;
const REFUSED: i64 = -1;

fn register(signal: c_int, handler: usize) -> i64 {
    let (is_shutdown, ours) = (SHUTDOWN_SIGNALS.contains(&signal), counting_handler());
    if RESERVED.contains(&signal) || (is_shutdown && vm().options.reduce_signal_usage) {
        return REFUSED;
    }
    // A process started by `nohup`, or in the background of a script, keeps ignoring what it was told to.
    let stays_ignored = is_shutdown && handler_of(signal) == Some(IGNORED);
    let handler = (!stays_ignored).then_some(if handler == JAVA_HANDLER { ours } else { handler });
    // SAFETY: the class library passes the VM's handler, or one that this function has given it.
    unsafe { exchange(signal, handler) }.map_or(REFUSED, |old| if old == ours { JAVA_HANDLER } else { old } as i64)
}

fn raise(signal: c_int) {
    let is_left_alone = signal == QUIT || SHUTDOWN_SIGNALS.contains(&signal);
    if !(is_left_alone && vm().options.reduce_signal_usage) {
        peaberry_platform::signals::raise(signal);
    }
}

/// Starts the dispatcher. It finds the signals that came during the boot waiting.
pub fn start() -> Result<(), String> {
    if !vm().options.reduce_signal_usage {
        // SAFETY: that handler suits any signal.
        unsafe { exchange(QUIT, Some(counting_handler())) };
    }
    let spawned = threads::spawn("Signal Dispatch", vm().options.stack_size, dispatch);
    spawned.map_err(|error| format!("cannot start the signal dispatcher: {error}"))
}

fn dispatch() {
    let (mut attached, mut signal) = loop {
        let signal = next_signal();
        match threads::attach_bare() {
            Ok(thread) => break (thread, signal),
            Err(error) => fail(signal, &error.to_string()),
        }
    };
    attached.scope(|thread| {
        loop {
            let handled = thread.scope(|thread| match signal {
                QUIT => {
                    events::announce(|listener| listener.dump_requested(thread));
                    Ok(())
                }
                _ => threads::adopt_service(thread, "Signal Dispatcher")
                    .and_then(|()| DISPATCH.call(thread, &[signal.into()])),
            });
            if let (Err(_), Some(thrown)) = (handled, thread.pending_exception.take(thread)) {
                fail(signal, &exception::summary(thrown));
            }
            signal = thread.blocked(next_signal);
        }
    })
}

/// A process that is too short of memory to run its shutdown hooks must still end when it is asked to.
fn fail(signal: c_int, reason: &str) {
    complain!("peaberry: cannot handle signal {signal}: {reason}");
    if SHUTDOWN_SIGNALS.contains(&signal) {
        ending::halt(128 + signal);
    }
}
