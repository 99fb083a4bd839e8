//! What the VM needs of Linux and of the processor. Nothing here knows about Java's classes or objects.

#![deny(clippy::print_stdout, clippy::print_stderr)]

#[macro_use]
pub mod console;
pub mod arch;
pub mod bits;
pub mod clock;
pub mod copy;
pub mod counter_file;
pub mod executable;
pub mod float;
pub mod folders;
pub mod memory;
pub mod parker;
pub mod process;
pub mod record_file;

pub mod signals;
pub mod thunk;

/// Ends the process after a failure that no Java exception can report.
#[cold]
pub fn fatal(message: std::fmt::Arguments) -> ! {
    complain!("peaberry: {message}");
    process::exit_at_once(1)
}
