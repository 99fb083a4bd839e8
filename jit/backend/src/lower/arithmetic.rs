//! Java's arithmetic and comparisons.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I8, I16, I32};
use cranelift_codegen::ir::{
    InstBuilder, {self as clif},
};
use peaberry_ir::{Binary, Condition, Node, Unary};

use super::{Lowering, machine_type};
use crate::Helper;

impl Lowering<'_> {
    pub(super) fn unary(&mut self, op: Unary, node: &Node) -> clif::Value {
        let ([a], ty) = (self.inputs(node), machine_type(node.ty));
        let from = self.cursor.func.dfg.value_type(a);
        let is_float = ty.lane_type().is_float();
        let ins = self.cursor.ins();
        match op {
            Unary::Neg if is_float => ins.fneg(a),
            Unary::Neg => ins.ineg(a),
            Unary::Abs if is_float => ins.fabs(a),
            Unary::Abs => ins.iabs(a),
            Unary::Sqrt => ins.sqrt(a),
            Unary::Floor => ins.floor(a),
            Unary::Ceil => ins.ceil(a),
            Unary::Rint => ins.nearest(a),
            Unary::BitCount => ins.popcnt(a),
            Unary::LeadingZeros => ins.clz(a),
            Unary::TrailingZeros => ins.ctz(a),
            Unary::ReverseBytes => ins.bswap(a),
            Unary::ReverseBits if self.memory.can_reverse_bits() => ins.bitrev(a),
            Unary::ReverseBits => self.reverse_bits_by_table(ty, a),
            Unary::Reinterpret => self.bitcast(ty, a),
            Unary::ZeroExtend => ins.uextend(ty, a),
            Unary::Splat if from == ty.lane_type() => ins.splat(ty, a),
            Unary::Splat => {
                let low = ins.ireduce(ty.lane_type(), a);
                self.cursor.ins().splat(ty, low)
            }
            Unary::Lane(lane) if from.lane_type() == ty => ins.extractlane(a, lane),
            Unary::Lane(lane) => {
                let narrow = ins.extractlane(a, lane);
                self.cursor.ins().uextend(ty, narrow)
            }
            Unary::ExtendByte | Unary::ExtendShort => {
                let low = ins.ireduce(if op == Unary::ExtendByte { I8 } else { I16 }, a);
                self.cursor.ins().sextend(I32, low)
            }
            Unary::Convert => match (from.lane_type().is_float(), is_float, from.bits() < ty.bits()) {
                (false, false, true) => ins.sextend(ty, a),
                (false, false, false) => ins.ireduce(ty, a),
                (false, true, _) => ins.fcvt_from_sint(ty, a),
                (true, false, _) => ins.fcvt_to_sint_sat(ty, a),
                (true, true, true) => ins.fpromote(ty, a),
                (true, true, false) => ins.fdemote(ty, a),
            },
        }
    }

    pub(super) fn binary(&mut self, op: Binary, node: &Node) -> clif::Value {
        let ([a, b], ty) = (self.inputs(node), machine_type(node.ty));
        if ty.lane_type().is_float() {
            return self.float_binary(op, ty, a, b);
        }
        let constant = self.graph.as_integer(node.inputs[1]);
        // A shift and an addition are a cycle sooner than a multiplication, which counts in a hash.
        if let (Binary::Mul, Some(factor @ 3..=0xffff)) = (op, constant) {
            let near = [factor - 1, factor + 1].into_iter().find(|power| power.count_ones() == 1);
            if let Some(power) = near {
                let shifted = self.cursor.ins().ishl_imm_u(a, i64::from(power.ilog2()));
                return if power < factor {
                    self.cursor.ins().iadd(shifted, a)
                } else {
                    self.cursor.ins().isub(shifted, a)
                };
            }
        }
        let ins = self.cursor.ins();
        match op {
            Binary::Add => ins.iadd(a, b),
            Binary::Sub => ins.isub(a, b),
            Binary::Mul => ins.imul(a, b),
            Binary::Div if constant.is_some_and(|divisor| divisor != -1) => ins.sdiv(a, b),
            Binary::Div => {
                // `sdiv` traps on MIN / -1, where Java wraps.
                let negates = ins.icmp_imm_s(IntCC::Equal, b, -1);
                let (negated, one) = (self.cursor.ins().ineg(a), self.cursor.ins().iconst(ty, 1));
                let (a, b) = (self.cursor.ins().select(negates, negated, a), self.cursor.ins().select(negates, one, b));
                self.cursor.ins().sdiv(a, b)
            }
            Binary::Rem => ins.srem(a, b),
            Binary::UnsignedDiv => ins.udiv(a, b),
            Binary::UnsignedRem => ins.urem(a, b),
            Binary::And => ins.band(a, b),
            Binary::Or => ins.bor(a, b),
            Binary::Xor => ins.bxor(a, b),
            Binary::Shl => ins.ishl(a, b),
            Binary::Shr => ins.sshr(a, b),
            Binary::UnsignedShr => ins.ushr(a, b),
            Binary::RotateLeft => ins.rotl(a, b),
            Binary::Min => ins.smin(a, b),
            Binary::Max => ins.smax(a, b),
            Binary::MulHigh => ins.smulhi(a, b),
            Binary::UnsignedMulHigh => ins.umulhi(a, b),
        }
    }

    fn float_binary(&mut self, op: Binary, ty: clif::Type, a: clif::Value, b: clif::Value) -> clif::Value {
        let ins = self.cursor.ins();
        match op {
            Binary::Add => ins.fadd(a, b),
            Binary::Sub => ins.fsub(a, b),
            Binary::Mul => ins.fmul(a, b),
            Binary::Div => ins.fdiv(a, b),
            Binary::Min => ins.fmin(a, b),
            Binary::Max => ins.fmax(a, b),
            Binary::Rem => {
                let helper = if ty == F32 { Helper::FloatRemainder } else { Helper::DoubleRemainder };
                self.leaf(helper, &[a, b]).expect("a remainder has a result")
            }
            _ => unreachable!("{op:?} takes integers"),
        }
    }

    /// Whether a condition holds of a node's first two inputs.
    pub(super) fn test(&mut self, condition: Condition, node: &Node) -> clif::Value {
        use Condition::*;
        if matches!(condition, Subtype | NotSubtype) {
            return self.subtype_test(node.inputs[0], node.inputs[1], condition == Subtype);
        }
        let [a, b] = self.inputs(node);
        if self.cursor.func.dfg.value_type(a).lane_type().is_float() {
            let code = match condition {
                Eq => FloatCC::Equal,
                Ne => FloatCC::NotEqual,
                FloatLt => FloatCC::LessThan,
                FloatLe => FloatCC::LessThanOrEqual,
                FloatGt => FloatCC::GreaterThan,
                FloatGe => FloatCC::GreaterThanOrEqual,
                // aarch64 has no lowering for the unordered comparisons.
                NotLt | NotLe | NotGt | NotGe => {
                    let holds = self.test(condition.negated(), node);
                    return self.cursor.ins().icmp_imm_u(IntCC::Equal, holds, 0);
                }
                _ => unreachable!("{condition:?} compares integers"),
            };
            return self.cursor.ins().fcmp(code, a, b);
        }
        let code = match condition {
            Eq => IntCC::Equal,
            Ne => IntCC::NotEqual,
            Lt => IntCC::SignedLessThan,
            Le => IntCC::SignedLessThanOrEqual,
            Gt => IntCC::SignedGreaterThan,
            Ge => IntCC::SignedGreaterThanOrEqual,
            Below => IntCC::UnsignedLessThan,
            BelowEq => IntCC::UnsignedLessThanOrEqual,
            Above => IntCC::UnsignedGreaterThan,
            AboveEq => IntCC::UnsignedGreaterThanOrEqual,
            _ => unreachable!("{condition:?} compares floating-point values"),
        };
        self.cursor.ins().icmp(code, a, b)
    }
}
