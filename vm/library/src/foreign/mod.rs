//! The foreign function API: calls from Java to C and back.
//!
//! The class library applies the platform's calling convention itself, and tells the VM which register or stack slot
//! each primitive value goes in. So one trampoline for each direction, which moves all argument registers to or from
//! a [`ArgumentRegisters`], serves every signature, and linking a function generates no code. Compiled code passes
//! the arguments of most functions itself.

pub(crate) mod downcall;

pub(crate) mod upcall;

use peaberry_classfile::BasicType;
use peaberry_platform::arch;
use peaberry_platform::arch::{ArgumentRegisters, INTEGER_REGISTERS, VECTOR_REGISTERS};
use peaberry_runtime::Obj;
use peaberry_vm::Exception;
use peaberry_vm::exception::Failure;
use peaberry_vm::known::{KnownClass, KnownField};

static STORAGE: KnownClass = KnownClass::new("jdk/internal/foreign/abi/VMStorage");
static STORAGE_TYPE: KnownField<i8> = STORAGE.field("type");
static STORAGE_INDEX: KnownField<i32> = STORAGE.field("indexOrOffset");

/// A `VMStorage`.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Integer(usize),
    Vector(usize),
    /// Counted in words from the first argument on the stack.
    Stack(usize),
    Function,
    /// For a result that takes several registers.
    ReturnBuffer,
    /// Where `errno` is kept.
    CapturedState,
}

impl Place {
    fn of(storage: Option<Obj>) -> Result<Self, Failure> {
        match storage.map(|storage| (STORAGE_TYPE.get(storage), STORAGE_INDEX.get(storage) as usize)) {
            Some((0, number @ ..INTEGER_REGISTERS)) => Ok(Self::Integer(number)),
            Some((1, number @ ..VECTOR_REGISTERS)) => Ok(Self::Vector(number)),
            Some((arch::STACK_STORAGE, offset)) if offset.is_multiple_of(8) => Ok(Self::Stack(offset / 8)),
            Some((arch::PLACEHOLDER_STORAGE, index @ ..3)) => {
                Ok([Self::Function, Self::ReturnBuffer, Self::CapturedState][index])
            }
            other => Err(Failure(
                Exception::UnsupportedOperationException,
                format!("Peaberry cannot pass a value in storage {other:?}"),
            )),
        }
    }

    fn all(storages: Obj) -> Result<Vec<Self>, Failure> {
        (0..storages.length()).map(|index| Self::of(storages.element(index))).collect()
    }
}

fn at(registers: &mut ArgumentRegisters, place: Place) -> &mut u64 {
    match place {
        Place::Integer(number) => &mut registers.integers[number],
        Place::Vector(number) => &mut registers.vectors[number],
        _ => unreachable!("results are in registers"),
    }
}

/// Each register of a result with its word in the return buffer, where a vector register takes two.
fn buffer_layout(results: &[Place]) -> impl Iterator<Item = (Place, usize)> {
    results.iter().scan(0, |next, &place| {
        let words = if matches!(place, Place::Vector(_)) { 2 } else { 1 };
        Some((place, std::mem::replace(next, *next + words)))
    })
}

/// Gives meaning to the bits above a small value, which both C and a slot leave undefined.
fn extend(basic_type: BasicType, bits: u64) -> u64 {
    match basic_type {
        BasicType::Boolean => u64::from(bits as u8 != 0),
        BasicType::Byte => bits as i8 as u64,
        BasicType::Char => u64::from(bits as u16),
        BasicType::Short => bits as i16 as u64,
        BasicType::Int => bits as i32 as u64,
        _ => bits,
    }
}
