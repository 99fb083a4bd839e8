//! Loading, linking and running Java code.
//!
//! Functions that take a [`Thread`](peaberry_runtime::Thread) expect it to be running, and any that returns
//! [`Throws`] may reach a safepoint. The handles that they make last until the caller's scope ends.

#![deny(clippy::print_stdout, clippy::print_stderr)]

#[macro_use(say, complain, trampoline)]
extern crate peaberry_platform;

#[macro_use]
pub mod exception;
#[macro_use]
pub mod known;
#[macro_use]
pub mod natives;

mod agents;
pub mod arraycopy;
pub mod backtrace;
pub mod boot;

pub mod call;
pub mod compiled;
pub mod describe;
mod diagnostics;
pub mod dispatch;

mod foreign;
pub mod interpreter;
pub mod invoke;
mod java_home;
pub mod jni;
pub mod linking;
pub mod loading;
mod management;
pub mod objects;
pub mod observe;
mod routines;
mod signals;
pub mod strings;
pub mod threads;
pub mod value;
mod vm;

pub use exception::{Exception, Thrown, Throws};
pub use vm::{Vm, vm};
