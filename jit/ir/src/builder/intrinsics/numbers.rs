//! Arithmetic of the class library that takes more than one node.

use super::{Builder, Expansion, Slow, Stop};
use crate::assembler::Test;
use crate::*;

impl Builder<'_> {
    /// With a constant operand this only limits the other, which is a check that can leave a loop.
    pub(super) fn exact(&mut self, op: Binary, a: Value, b: Value, slow: &mut Slow) -> Expansion {
        let ty = self.asm.ty(a);
        let (mut a, mut b) = (a, self.asm.resize(ty, b));
        if op != Binary::Sub && self.asm.graph.as_integer(a).is_some() {
            (a, b) = (b, a);
        }
        let [min, max] = [Stamp::any(ty).min, Stamp::any(ty).max].map(i128::from);
        let (least, most) = match (op, self.asm.graph.as_integer(b).map(i128::from)) {
            (Binary::Add, Some(n)) => (min - n, max - n),
            (Binary::Sub, Some(n)) => (min + n, max + n),
            (Binary::Mul, Some(n @ 1..)) => (min / n, max / n),
            (Binary::Mul, _) if ty == Type::Long => {
                let (low, high) = (self.asm.binary(op, a, b), self.asm.binary(Binary::MulHigh, a, b));
                let sign = self.asm.binary_by(Binary::Shr, low, 63);
                return self.require(Test(Condition::Eq, high, sign), slow).map(|()| low);
            }
            // The class library's own test is as good.
            _ => return Err(Stop::Declined),
        };
        self.require_against(Condition::Ge, a, least.max(min) as i64, slow)?;
        self.require_against(Condition::Le, a, most.min(max) as i64, slow)?;
        Ok(self.asm.binary(op, a, b))
    }

    /// Adding a half first would round twice.
    pub(super) fn round(&mut self, ty: Type, a: Value) -> Value {
        let a = if self.asm.ty(a) == Type::Float { self.asm.unary(Unary::Convert, Type::Double, a) } else { a };
        let floor = self.asm.unary(Unary::Floor, Type::Double, a);
        let (fraction, half) =
            (self.asm.binary(Binary::Sub, a, floor), self.asm.constant(Constant::Double(0.5f64.to_bits())));
        let (whole, carry) =
            (self.asm.unary(Unary::Convert, ty, floor), self.asm.truth(Test(Condition::FloatGe, fraction, half)));
        let carry = self.asm.resize(ty, carry);
        self.asm.binary(Binary::Add, whole, carry)
    }

    pub(super) fn compare_unsigned(&mut self, a: Value, b: Value) -> Value {
        let (differs, minus_one) = (self.asm.truth(Test(Condition::Ne, a, b)), self.asm.int(-1));
        self.asm.select(Test(Condition::Below, a, b), minus_one, differs)
    }
}
