//! All code that depends on the processor, apart from what the compiler generates.

mod entries;
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
mod machine;
mod native_call;
mod variadic;

use std::sync::atomic::AtomicUsize;

pub use self::entries::{Inspector, inspected_entry};
pub use self::machine::*;
pub use self::native_call::NativeCall;
pub use self::variadic::VaList;

/// Whether loads may pass loads, stores pass stores, and a load pass an atomic update.
pub const IS_WEAKLY_ORDERED: bool = cfg!(target_arch = "aarch64");

/// Where [`interpreter_entry`] jumps. Methods need that address long before any stub is worth making.
pub static INTERPRET_STUB: AtomicUsize = AtomicUsize::new(0);

/// The registers of a thread that a signal has interrupted.
pub struct Context<'a>(pub &'a mut libc::ucontext_t);

pub const INTEGER_REGISTERS: usize = 10;
pub const VECTOR_REGISTERS: usize = 8;

/// The registers that carry arguments or results, by their numbers. Of a vector register only the low half does.
#[derive(Default)]
#[repr(C)]
pub struct ArgumentRegisters {
    pub integers: [u64; INTEGER_REGISTERS],
    pub vectors: [u64; VECTOR_REGISTERS],
}

/// A multiple of every page size.
pub(crate) const THUNK_BLOCK: usize = 64 << 10;
pub(crate) const THUNK_SIZE: usize = 16;

/// What C reaches through a [thunk](crate::thunk).
pub trait Upcalls {
    /// Takes the caller's registers and the address of its arguments on the stack.
    ///
    /// # Safety
    /// `upcall` must be null or what a thunk was made with, and the arguments must be those that it takes.
    unsafe extern "C" fn receive(upcall: *const Self, registers: &mut ArgumentRegisters, stack: *const u64);
}
