//! Where the interpreter meets compiled code. `docs/compiled-code.md` describes the whole.
//!
//! Nothing of the compiler runs, and none of its memory is touched, until the first method is hot.

mod assumptions;
mod commands;
mod deoptimise;
mod environment;
mod helpers;
mod history;
mod inline_caches;
mod linker;
mod log;
mod observed;
mod policy;
mod queue;
mod task;
mod transitions;
mod traps;
mod tuning;

use peaberry_platform::arch;
use peaberry_runtime::code::{
    CodeRef, {self},
};
use peaberry_runtime::safepoint::World;
use peaberry_runtime::{ClassRef, Method, Thread};

pub use self::assumptions::on_class_loaded;
pub use self::policy::{on_call, on_loop};
pub use self::task::{local_objects, monitor_operands, total_time};
pub use self::transitions::call;
pub use self::traps::recover;
use crate::vm;

/// Runs once the heap exists, before the first class is loaded.
pub fn initialise() {
    Method::set_interpreter_entry(arch::interpreter_entry as *const () as usize);
    code::set_sweep_hook(on_freeing);
    code::limit_to(vm().options.code_cache_size);
    if vm().options.avoided_features.contains(&"avx2") {
        peaberry_platform::copy::avoid_wide_vectors();
    }
    if vm().options.perf_map {
        code::make_visible_to_perf();
    }
}

/// Runs when the class library has booted.
pub fn start(_thread: &Thread) {
    policy::enable();
}

/// The classes are about to be freed.
pub fn on_unloading(_world: &World, _classes: &[ClassRef]) {
    queue::forget_unloading();
    history::forget_unloading();
}

fn on_freeing(dead: &[CodeRef]) {
    assumptions::forget(dead);
    dead.iter().for_each(|code| history::forget_code(code));
}
