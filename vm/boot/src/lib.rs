//! Creates a VM: gives the engine the library and the tools, and starts the class library.

#![deny(clippy::print_stdout, clippy::print_stderr)]

#[macro_use(say, complain)]
extern crate peaberry_platform;

// A module imports only from the groups above its own.
mod class_library;
mod output;

mod create;

mod invocation;

pub use create::create_vm;
