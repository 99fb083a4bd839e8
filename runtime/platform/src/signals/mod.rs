//! All of the process's dealings with signals.
//!
//! *Faults* are raised by the kernel for what a thread has done, and are handled on that thread. *Requests* come from
//! outside; a handler only counts them, and one thread waits for them.

mod faults;
mod recovery;
mod requests;

pub use self::faults::{Fault, Faults, catch_faults};
pub use self::recovery::attempt;
pub use self::requests::*;
