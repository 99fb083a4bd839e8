//! Tests that need more than a program's output: command lines, signals and the VM's logs.

mod agents;
mod beside_c;
mod cache;
mod compiled;
mod exhaustion;
mod java_home;
mod launcher;
mod options;
mod platform;
mod recorder;
