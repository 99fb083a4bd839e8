//! All of the process's dealings with signals.
//!
//! *Faults* are raised by the kernel for what a thread has done, and are handled on that thread. *Requests* come from
//! outside; a handler only counts them, and one thread waits for them. *Samples* are what the VM sends to its own threads
//! to see where they are.

mod samples;

mod faults;
mod recovery;
mod requests;

pub use self::faults::{Fault, Faults, catch_faults};
pub use self::recovery::attempt;
pub use self::requests::*;
pub use self::samples::{catch_samples, request_sample};
