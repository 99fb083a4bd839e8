//! x86-64.

mod calls;
mod recovery;
mod registers;
mod stacks;

pub use self::calls::*;
pub use self::recovery::*;
pub use self::registers::*;
pub use self::stacks::*;
