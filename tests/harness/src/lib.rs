//! Compiles Java programs and runs them on Peaberry and on HotSpot, for the tests and the benchmarks.
//!
//! Class files, downloaded libraries and HotSpot's output are cached under `target/java`, keyed by all that went into
//! them. A failure of the set-up itself (no JDK, a program that does not compile) panics with what to do about it.

mod cache;
mod libraries;
mod made_home;
mod process;
mod vm;

// The knot of programs and their classes.
mod compile;
mod program;

pub use cache::copy_tree;
pub use compile::compile_all;
pub use libraries::class_path_of;
pub use made_home::MadeHome;
pub use process::{Cost, Process, Run};
pub use program::Program;
pub use vm::{Vm, jdk, lab, libjvm, repository};

/// A number from the environment, with which a test can be made longer or start from another seed.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}
