//! The engine: loading, linking and running Java code.
//!
//! It reaches the crates above it only through [`tables`] and [`peaberry_runtime::events`].

#![deny(clippy::print_stdout, clippy::print_stderr)]

#[macro_use(say, complain)]
extern crate peaberry_platform;

// A module imports only from the groups above its own. Those of one group import each other only in a knot.
mod blocks;
pub mod known;
pub mod primitives;
pub mod slots;
pub mod value;

pub mod conventions;
pub mod loaders;
pub mod tables;
pub mod text;

pub mod describe;
pub mod java_thread;
mod vm;

pub mod backtrace;
pub mod cache;

// The knot that the specification ties: to load a class calls Java, which may throw, which needs an object of a class.
#[macro_use]
mod macros;
pub mod call;
pub mod exception;
pub mod invoke;
pub mod linking;
pub mod loading;
pub mod objects;
pub mod strings;

mod dispatch;
pub mod natives;
pub mod threads;

// The knot of the tiers, each of which calls the other, and of what a debugger does to both.
pub mod compiled;
pub mod debug;
pub mod interpreter;

pub mod ending;
pub mod locks;
pub mod redefinition;
pub mod sample;
pub mod start;

pub use exception::Exception;
pub use vm::{Vm, vm};
