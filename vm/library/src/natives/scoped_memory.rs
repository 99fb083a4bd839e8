//! `ScopedMemoryAccess`: closing memory that other threads may be using.
//!
//! The class library marks the scope as closed first, and each `@Scoped` method checks that mark before it touches
//! the memory. So once a thread has been seen outside all such methods, it can touch the memory no more. They are
//! short, so the closing thread waits for that instead of failing or throwing into the others.

use peaberry_runtime::class::Annotations;
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{Handle, Mutator, Thread};

/// How far down a stack a `@Scoped` method can be, below those that it calls.
const SEARCH_DEPTH: usize = 10;

builtins! {
    "jdk/internal/misc/ScopedMemoryAccess" {
        "registerNatives" => |_: &Mutator| (),
        "closeScope0" => |thread: &mut Mutator, _: Handle, _scope: Handle, _error: Handle| await_accesses(thread),
        "closeScope0" => |thread: &mut Mutator, _: Handle, _scope: Handle, _error: Handle| (await_accesses(thread), true).1,
        "closeScope0" => |thread: &mut Mutator, _: Handle, _scope: Handle| (await_accesses(thread), true).1,
    }
}

fn await_accesses(thread: &mut Mutator) {
    let is_accessing = |other: &&Thread| {
        Stack::of(other.innermost()).java_frames().take(SEARCH_DEPTH).any(|frame| frame.method.has(Annotations::SCOPED))
    };
    let accessing: Vec<_> = thread.stop_the_world(|world| world.threads.iter().copied().filter(is_accessing).collect());
    for other in accessing {
        while thread.handshake(|_| Some(other), |_, other| is_accessing(&other)) == Some(true) {
            thread.blocked(std::thread::yield_now);
        }
    }
}
