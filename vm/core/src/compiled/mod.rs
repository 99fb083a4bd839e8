//! Where the interpreter meets compiled code. `docs/compiled-code.md` describes the whole.
//!
//! Nothing of the compiler runs, and none of its memory is touched, until the first method is hot.

mod assumptions;
mod breaks;
pub mod cache;
pub mod call_sites;
mod commands;
mod deoptimise;
mod environment;
mod faults;
mod helpers;

mod inline_caches;
mod linker;
mod log;

mod policy;
mod probes;
mod queue;
mod reasons;
mod symbolic;
mod task;
mod transitions;
mod traps;
mod tuning;

use peaberry_platform::arch;
use peaberry_runtime::Method;
use peaberry_runtime::code::{self};

pub(crate) use self::assumptions::{forget as forget_code, on_class_loaded};
pub use self::breaks::during_a_break;
pub(crate) use self::deoptimise::{Removed, local_of, set_local_of};
pub use self::helpers::stubs_if_made;
pub use self::policy::enable;
pub(crate) use self::policy::{invalidate, invalidate_users, on_call, on_loop};
pub(crate) use self::probes::wake_probes;
pub(crate) use self::queue::{forget_superseded, forget_unloading};
pub use self::reasons::{RemainingCall, refusal};
pub use self::task::{id_of, local_objects, monitor_operands, remaining_call, total_time};
pub(crate) use self::transitions::call;
pub use self::traps::recover;
use crate::vm;

/// Runs once the heap exists, before the first class is loaded.
pub(crate) fn initialise() {
    Method::set_interpreter_entry(arch::interpreter_entry as *const () as usize);

    code::limit_to(vm().options.code_cache_size);
    if vm().options.avoided_features.contains(&"avx2") {
        peaberry_platform::copy::avoid_wide_vectors();
    }
    if vm().options.perf_map {
        code::make_visible_to_perf();
    }
}
