//! The exceptions for failed checks in compiled code.

use std::sync::OnceLock;

use peaberry_ir::{ClassId, Fault};
use peaberry_runtime::root::Strength;
use peaberry_runtime::{ClassRef, Mutator, Obj, Root, Thrown};

use super::environment::class_of;
use crate::known::KnownClass;
use crate::{exception, objects};

/// In the order of [`Fault::ALL`].
static CLASSES: [KnownClass; 6] = [
    KnownClass::new("java/lang/NullPointerException"),
    KnownClass::new("java/lang/ArrayIndexOutOfBoundsException"),
    KnownClass::new("java/lang/ArithmeticException"),
    KnownClass::new("java/lang/NegativeArraySizeException"),
    KnownClass::new("java/lang/ClassCastException"),
    KnownClass::new("java/lang/ArrayStoreException"),
];
/// For when there is no heap or stack left to make one, so that code can rely on the class that it gets.
static SPARES: [OnceLock<Root>; 6] = [const { OnceLock::new() }; 6];

/// Makes a spare for each class that has been used. A safepoint.
pub(super) fn make_spares(thread: &mut Mutator) {
    for (class, spare) in CLASSES.iter().zip(&SPARES).filter(|(_, spare)| spare.get().is_none()) {
        match class.loaded().filter(|class| class.is_initialised()).map(|class| objects::allocate(thread, class)) {
            Some(Ok(object)) => _ = spare.get_or_init(|| Root::new(Strength::Strong, Some(object.obj(thread)))),
            _ => thread.pending_exception.set(None),
        }
    }
}

pub(super) fn class(fault: Fault) -> Option<ClassRef> {
    SPARES[fault as usize].get().map(|_| CLASSES[fault as usize].get())
}

/// The operands are as [`Fault`] lists them.
pub(super) fn raise(thread: &mut Mutator, fault: Fault, a: u32, b: u32) -> Thrown {
    match fault {
        Fault::NullPointer => exception::null_pointer(thread),
        Fault::IndexOutOfBounds => exception::index_out_of_bounds(thread, a as i32, b as usize),
        Fault::DivisionByZero => exception::division_by_zero(thread),
        Fault::NegativeArraySize => raise!(thread, NegativeArraySizeException, "{}", a as i32),
        Fault::ClassCast => exception::class_cast(thread, class_of(ClassId(a)), class_of(ClassId(b))),
        Fault::ArrayStore => exception::array_store(thread, class_of(ClassId(a))),
    }
}

pub(super) extern "C" fn new_exception(thread: &mut Mutator, fault: u32, a: u32, b: u32) -> u64 {
    let fault = Fault::ALL[fault as usize];
    let _ = thread.deferring_asynchronous(|thread| raise(thread, fault, a, b));
    let made = thread.pending_exception.take(thread);
    let spare = SPARES[fault as usize].get().filter(|_| made.map(Obj::class) != class(fault));
    Obj::to_bits(spare.map_or(made, |spare| spare.get(thread)))
}
