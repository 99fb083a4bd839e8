//! Looking into a VM and managing it: diagnostics, JMX, the flight recorder and the lab's observers.

#![deny(clippy::print_stdout, clippy::print_stderr)]

#[macro_use(builtins)]
extern crate peaberry_library;
#[macro_use(say, complain)]
extern crate peaberry_platform;
#[macro_use(raise, throw)]
extern crate peaberry_vm;

// A module imports only from the groups above its own.

mod gc_log;
mod jmx_agent;
mod sampler;

mod observe;

pub mod diagnostics;

mod management;

mod counters;
mod recorder;

pub use observe::probes;
use peaberry_runtime::{Mutator, events};
use peaberry_vm::tables::ClassBuiltins;

pub const TABLES: [&[ClassBuiltins]; 9] = [
    recorder::natives::BUILTINS,
    recorder::writers::BUILTINS,
    diagnostics::java_snapshot::BUILTINS,
    management::BUILTINS,
    management::commands::BUILTINS,
    management::flags::BUILTINS,
    management::memory::BUILTINS,
    management::notifications::BUILTINS,
    management::threads::BUILTINS,
];

/// Runs once the engine exists, before any class does. The error names a file that cannot be written.
pub fn initialise() -> Result<(), String> {
    diagnostics::attach::remove_socket();

    events::listen(&diagnostics::Diagnostics);
    events::listen(&gc_log::GcLog);
    events::listen(&recorder::event_classes::EventClasses);
    counters::initialise();
    observe::initialise()
}

/// Runs once the class library has started.
pub fn start(thread: &mut Mutator) -> Result<(), String> {
    diagnostics::attach::start_if_wanted();

    jmx_agent::start(thread)?;
    diagnostics::recordings::start(thread)
}
