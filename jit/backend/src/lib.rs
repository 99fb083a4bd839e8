//! From the optimiser's graph to machine code, through Cranelift; and the stubs that join that code to the VM.
//!
//! `docs/compiled-code.md` describes the conventions. The VM is known only through [`Linker`] and [`Helper`], and
//! nothing here runs the code it makes, so either host can compile for either architecture.
#![forbid(unsafe_code)]

mod arch;
mod compiler;
mod helper;
mod linker;
mod liveness;
mod loops;
mod lower;
mod names;
mod stubs;
mod symbols;
mod traps;

pub use arch::Target;
pub use compiler::{Compiler, MachineCode};
pub use helper::{Convention, Helper};
pub use linker::{CALL_COST, Dispatch, LONG_LOOP, Linker, Supertype, Table};
pub use names::Names;
pub use stubs::Stubs;
pub use symbols::{Form, Relocation, Symbol};
pub use traps::{Action, FrameRecord, ObjectRecord, Source, Trap, Traps};
