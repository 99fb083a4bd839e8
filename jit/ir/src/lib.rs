//! The optimiser: bytecode and profile in, a [`Graph`] in SSA form out.
//!
//! It knows the running VM only through [`Environment`], and the machine not at all.
#![forbid(unsafe_code)]
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod assembler;
mod builder;
mod compile;
mod dominators;
mod edit;
mod environment;
mod graph;
mod lanes;
mod loops;
mod op;
mod passes;
mod print;
mod rename;
mod stamp;
mod state;

pub use compile::*;
pub use environment::*;
pub use graph::*;
pub use lanes::{Lanes, Payload, VECTOR_BYTES, VectorApi};
pub use op::*;
pub use peaberry_classfile::BasicType;
pub use print::Listing;
pub use stamp::Stamp;
pub use state::*;
