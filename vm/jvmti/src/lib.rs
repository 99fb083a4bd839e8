//! The JVM Tool Interface, on which the JDK's `libinstrument` and `libjdwp` and other native agents run.
//!
//! Nothing here is touched until an agent asks for an environment. To add a function, give its module's [`functions!`]
//! table a row.

#![deny(clippy::print_stdout, clippy::print_stderr)]

#[macro_use(complain)]
extern crate peaberry_platform;
#[macro_use(raise, throw)]
extern crate peaberry_vm;

// A module imports only from the groups above its own.
mod capability;
mod error;
mod phase;

mod event;

mod environment;
mod memory;

mod ids;
mod subject;

#[macro_use]
mod function;
mod post;

mod classes;
mod groups;
mod members;
mod monitors;
mod profilers;
mod raw_monitors;
mod system;
mod tags;
mod threads;

mod modules;
mod stacks;
mod watches;

mod redefinition;

mod events;
mod locals;
mod references;

mod heap;
mod listener;

mod table;

mod agents;

pub use agents::{announce_initialised, announce_start, attach, load_agents, start_debugging};
