//! Machine code holds no address until it is linked, so it can outlive the process that made it.

use peaberry_ir::{ClassId, MethodId, ObjectId};
use serde::{Deserialize, Serialize};

use crate::Helper;

/// What stands for a number that differs from one run to the next.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Symbol {
    /// Its address, or that of its stub.
    Helper(Helper),
    Class(ClassId),
    Method(MethodId),
    /// The address of its root.
    Object(ObjectId),
    /// A key or an address that the VM has given out, and that has 32 bits.
    Narrow(u32),
    /// Any other address that it has given out.
    Wide(u64),
}

impl Symbol {
    pub(crate) fn is_narrow(self) -> bool {
        matches!(self, Symbol::Class(_) | Symbol::Method(_) | Symbol::Narrow(_))
    }
}

/// Which bits of a value go where.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Form {
    EightBytes,
    FourBytes,
    /// Sixteen bits from this one, in the immediate of aarch64's `movz` or `movk`.
    Half(u8),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u32,
    pub symbol: Symbol,
    pub form: Form,
}

impl Relocation {
    pub(crate) fn apply(self, code: &mut [u8], value: u64) {
        let place = &mut code[self.offset as usize..];
        match self.form {
            Form::EightBytes => place[..8].copy_from_slice(&value.to_le_bytes()),
            Form::FourBytes => place[..4].copy_from_slice(&(value as u32).to_le_bytes()),
            Form::Half(shift) => {
                let immediate = u32::from((value >> shift) as u16) << 5;
                place.iter_mut().zip(immediate.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
            }
        }
    }
}
