//! The ways in which a VM ends.

use peaberry_runtime::{Mutator, Thrown, events};

use crate::known::{KnownClass, KnownMethod};
use crate::threads::Attached;
use crate::{Vm, threads, vm};

static SHUTDOWN: KnownClass = KnownClass::new("java/lang/Shutdown");

static RUN_SHUTDOWN_HOOKS: KnownMethod = SHUTDOWN.method("shutdown", "()V");

/// `DestroyJavaVM`: waits for the last thread that is not a daemon, runs the shutdown hooks and ends the VM.
pub fn destroy(mut attached: Attached) {
    attached.scope(|thread| {
        thread.pending_exception.set(None);
        threads::await_last(thread);
        if let Err(Thrown) = RUN_SHUTDOWN_HOOKS.call::<()>(thread, &[]) {
            thread.pending_exception.set(None);
        }
        events::announce(|listener| listener.vm_ending(Some(thread)));
    });
    attached.detach();
    vm().threads.end(None);
}

/// Ends the process. No Java code runs during C's exit handlers, which take apart what it would use.
pub fn halt(code: i32) -> ! {
    let running = threads::current().filter(|thread| thread.is_running());
    // SAFETY: this never returns, so the callers have no further use for their tokens.
    unsafe {
        events::announce(|listener| listener.vm_ending(running.map(|thread| Mutator::of(thread))));
        running.into_iter().for_each(|thread| thread.enter_safe());
    }
    vm().threads.end(threads::current());
    events::announce(|listener| listener.process_exiting(code));
    std::process::exit(code)
}

/// Ends the process after a fatal error.
pub fn abort() -> ! {
    if Vm::exists() && !vm().options.create_coredump {
        peaberry_platform::process::exit_at_once(1)
    }
    std::process::abort()
}
