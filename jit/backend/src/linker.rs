//! What lowering asks of the VM, beyond what the graph says.

use peaberry_ir::{Callee, ClassId, MethodId, Site};

/// What a call takes from [`Linker::countdown`].
pub const CALL_COST: u32 = 8;
/// How far below zero a loop takes it before its frame deoptimises.
pub const LONG_LOOP: u32 = 500_000;

/// Where a class is to be found among the supertypes of its subclasses.
#[derive(Clone, Copy, Debug)]
pub enum Supertype {
    /// In the display, at this depth.
    Primary { depth: u32 },
    /// In the hashed table, starting from this key. No class is in its own table.
    Secondary { key: u32, is_interface: bool },
    /// In neither: it is an array, and the elements' classes decide.
    Covariant,
}

/// The table that a megamorphic call selects from.
#[derive(Clone, Copy, Debug)]
pub enum Table {
    Vtable { index: u32 },
    Itable { interface: ClassId, key: u32, index: u32 },
}

/// How to make a virtual or interface call.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    /// The address of the site's inline cache, which lives as long as the code.
    pub cache: u64,
    /// Present if the cache starts out megamorphic. That state is final, so its stub may be expanded in line.
    pub megamorphic: Option<Table>,
}

/// Keys and addresses, but for that of the last method, are [`Symbol::Narrow`](crate::Symbol::Narrow) in the code.
pub trait Linker {
    /// How many arguments a method takes, counting the receiver.
    fn arity(&self, method: MethodId) -> usize;
    /// In bytes, with the header.
    fn instance_size(&self, class: ClassId) -> u32;
    fn supertype(&self, class: ClassId) -> Supertype;
    /// Makes the inline cache for one call.
    fn dispatch(&self, callee: Callee, site: Site) -> Dispatch;
    /// The address of the byte that is set when this code is invalidated.
    fn invalidation_flag(&self) -> u64;
    /// For code that is compiled quickly, and again if it stays hot: the address of an `i32`. Each call takes
    /// [`CALL_COST`] from it, and goes to the VM if it is negative then. Each loop iteration takes 1.
    fn countdown(&self) -> Option<u64>;
    /// The address of the card for address 0.
    fn card_base(&self) -> i32;
    /// To test deoptimisation: the address of an `i32` that each frame state counts down, and is used when that is
    /// negative.
    fn deoptimisation_countdown(&self) -> Option<u64>;
}
