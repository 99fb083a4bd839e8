//! The operators of the Vector API, by the numbers that `VectorSupport` gives them.

use super::shape::{Form, Shape};
use super::{Builder, Expansion, Stop};
use crate::assembler::{Assembler, Wide};
use crate::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Unary(Unary),
    Binary(Binary),
    ReverseBits,
    RotateRight,
    Fused,
    Saturating {
        op: Binary,
        signed: bool,
    },
    Unsigned(Lanes),
    Cast,
    UnsignedCast,
    Reinterpret,
    TrueCount,
    FirstTrue,
    LastTrue,
    ToLong,
    CompressMask,
    /// Left to the class library.
    Other,
}

impl Operator {
    fn numbered(number: i64, api: VectorApi) -> Operator {
        use {Binary::*, Operator as O, Unary::*};
        match if (18..100).contains(&number) && !api.has_unsigned_cast { number + 1 } else { number } {
            n @ 0..=3 => O::Unary([Abs, Neg, Sqrt, BitCount][n as usize]),
            n @ 4..=12 => O::Binary([Add, Sub, Mul, Div, Min, Max, And, Or, Xor][n as usize - 4]),
            13 => O::Fused,
            n @ 14..=16 => O::Binary([Shl, Shr, UnsignedShr][n as usize - 14]),
            n @ 17..=19 => [O::Cast, O::UnsignedCast, O::Reinterpret][n as usize - 17],
            n @ 20..=23 => [O::TrueCount, O::FirstTrue, O::LastTrue, O::ToLong][n as usize - 20],
            24 => O::Binary(RotateLeft),
            25 => O::RotateRight,
            28 => O::CompressMask,
            29 => O::Unary(TrailingZeros),
            30 => O::Unary(LeadingZeros),
            31 => O::ReverseBits,
            32 => O::Unary(ReverseBytes),
            n @ 119..=122 => O::Saturating { op: if n % 2 == 1 { Add } else { Sub }, signed: n <= 120 },
            123 => O::Unsigned(Lanes::UnsignedMin),
            124 => O::Unsigned(Lanes::UnsignedMax),
            _ => O::Other,
        }
    }

    /// The class library lets some through that do not, and only then throws.
    pub fn suits(self, kind: BasicType) -> bool {
        use {Binary::*, Operator as O, Unary::*};
        let is_real = matches!(kind, BasicType::Float | BasicType::Double);
        match self {
            O::Unary(Abs | Neg) | O::Binary(Add | Sub | Mul | Div | Min | Max) | O::Cast | O::Reinterpret => true,
            O::Unary(Sqrt) | O::Fused => is_real,
            _ => !is_real,
        }
    }

    /// `None` unless it takes two vectors.
    pub fn apply(self, asm: &mut Assembler<'_>, a: &Wide, b: &Wide) -> Option<Wide> {
        Some(match self {
            Operator::Binary(op) => asm.lanewise(op, a, b),
            Operator::RotateRight => {
                let counts = asm.lanewise_unary(Unary::Neg, b);
                asm.lanewise(Binary::RotateLeft, a, &counts)
            }
            Operator::Saturating { op, signed } => asm.saturating(op, signed, a, b),
            Operator::Unsigned(op) => asm.unsigned_extreme(op, a, b),
            _ => return None,
        })
    }

    /// The bits of the lane that changes nothing in a reduction.
    fn identity(self, kind: BasicType) -> Option<i64> {
        use Binary::*;
        let real = |x: f64| match kind {
            BasicType::Float => Some((x as f32).to_bits().into()),
            BasicType::Double => Some(x.to_bits() as i64),
            _ => None,
        };
        let least = -1 << (kind.size() * 8 - 1);
        Some(match self {
            Operator::Binary(Add | Or | Xor) => 0,
            Operator::Binary(And) => -1,
            Operator::Binary(Mul) => real(1.0).unwrap_or(1),
            Operator::Binary(Min) => real(f64::INFINITY).unwrap_or(!least),
            Operator::Binary(Max) => real(f64::NEG_INFINITY).unwrap_or(least),
            // JDK 25 starts its unsigned reductions from the signed extremes, and compiling must change no result.
            _ => return None,
        })
    }
}

pub(super) fn condition(number: i64, is_real: bool) -> Option<Condition> {
    use Condition::*;
    Some(match (number, is_real) {
        (0, _) => Eq,
        (4, _) => Ne,
        (1 | 3 | 5 | 7, false) => [Gt, Lt, Le, Ge][number as usize / 2],
        (1 | 3 | 5 | 7, true) => [FloatGt, FloatLt, FloatLe, FloatGe][number as usize / 2],
        (17 | 19 | 21 | 23, false) => [Above, Below, BelowEq, AboveEq][number as usize / 2 - 8],
        _ => return None,
    })
}

impl Builder<'_> {
    pub(super) fn operator(&self, number: Value) -> Expansion<Operator> {
        Ok(Operator::numbered(self.constant_operand(number)?, self.env.vector_api().ok_or(Stop::Declined)?))
    }

    pub(super) fn unary_lanes(&mut self, operator: Operator, a: &Wide) -> Expansion<Wide> {
        match operator {
            Operator::Unary(op) => Ok(self.asm.lanewise_unary(op, a)),
            Operator::ReverseBits => Ok(self.asm.reverse_bits(a)),
            _ => Err(Stop::Declined),
        }
    }

    pub(super) fn shifted_lanes(&mut self, operator: Operator, a: &Wide, count: Value) -> Expansion<Wide> {
        match operator {
            Operator::Binary(op) if op.is_shift() => Ok(self.asm.shift(op, a, count)),
            Operator::RotateRight => {
                let count = self.asm.unary(Unary::Neg, Type::Int, count);
                Ok(self.asm.shift(Binary::RotateLeft, a, count))
            }
            _ => Err(Stop::Declined),
        }
    }

    pub(super) fn conversion(&mut self, operator: Operator, a: &Wide, to: Shape) -> Expansion<Wide> {
        let shared = self.asm.with_lanes(a.lanes.min(to.lanes()), a);
        let converted = match operator {
            Operator::Reinterpret if to.form != Form::Mask => {
                let bytes = self.asm.view(BasicType::Byte, a);
                let bytes = self.asm.with_lanes(to.lanes() * to.kind.size(), &bytes);
                self.asm.view(to.kind, &bytes)
            }
            Operator::Cast | Operator::Reinterpret => self.asm.cast_lanes(to.kind, &shared),
            Operator::UnsignedCast => self.asm.resize_lanes(to.kind, false, &shared),
            _ => return Err(Stop::Declined),
        };
        Ok(self.asm.with_lanes(to.lanes(), &converted))
    }

    pub(super) fn reduction(&mut self, operator: Operator, mut a: Wide, mask: Option<Wide>) -> Expansion {
        let identity = operator.identity(a.kind).ok_or(Stop::Declined)?;
        let identities = self.asm.all(&a, identity);
        if let Some(mask) = mask {
            a = self.asm.blend(&mask, &a, &identities);
        }
        if let (Operator::Binary(op @ (Binary::Add | Binary::Mul)), true) = (operator, a.is_real()) {
            // In the class library's order, so that compiling changes no result.
            let identity = self.asm.integer(Type::Long, identity);
            return Ok((0..a.lanes).fold(self.scalar_of_bits(a.kind, identity), |all, nth| {
                let lane = self.asm.lane(&a, nth);
                self.asm.binary(op, all, lane)
            }));
        }
        Ok(self.asm.reduce_lanes(&a, |asm, a, b| operator.apply(asm, a, b).expect("it has an identity")))
    }

    pub(super) fn mask_reduction(&mut self, operator: Operator, shape: Shape, mask: &Wide) -> Expansion {
        let bits = self.asm.mask_bits(mask);
        Ok(match operator {
            Operator::ToLong => bits,
            Operator::TrueCount => self.asm.unary(Unary::BitCount, Type::Long, bits),
            Operator::FirstTrue => {
                let stopped = self.asm.binary_by(Binary::Or, bits, !shape.all_bits());
                self.asm.unary(Unary::TrailingZeros, Type::Long, stopped)
            }
            Operator::LastTrue => {
                let (last, zeros) =
                    (self.asm.integer(Type::Long, 63), self.asm.unary(Unary::LeadingZeros, Type::Long, bits));
                self.asm.binary(Binary::Sub, last, zeros)
            }
            _ => return Err(Stop::Declined),
        })
    }
}
