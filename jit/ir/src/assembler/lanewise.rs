//! Arithmetic in each lane of vectors. What neither machine has an instruction for is made from what both have.

use super::{Assembler, Wide};
use crate::*;

impl Assembler<'_> {
    fn in_parts(&mut self, op: Op, kind: BasicType, operands: &[&Wide]) -> Wide {
        let ty = Type::Vector(kind);
        let part = |nth: usize| {
            let inputs: Inputs = operands.iter().map(|operand| operand.parts[nth]).collect();
            self.pure(op, ty, &inputs, Stamp::any(ty))
        };
        Wide { kind, lanes: operands[0].lanes, parts: (0..operands[0].parts.len()).map(part).collect() }
    }

    pub fn lanewise_unary(&mut self, op: Unary, a: &Wide) -> Wide {
        use Binary::*;
        let width = a.kind.size() as i64 * 8;
        match op {
            Unary::BitCount => {
                let bytes = self.view(BasicType::Byte, a);
                let counts = self.in_parts(Op::Unary(op), BasicType::Byte, &[&bytes]);
                let sums =
                    steps(8, width).fold(self.view(a.kind, &counts), |sums, by| self.with_shifted(Add, &sums, by));
                self.lanewise_by(And, &sums, 0xff)
            }
            Unary::LeadingZeros => {
                let smeared = steps(1, width).fold(a.clone(), |bits, by| self.with_shifted(Or, &bits, by));
                let zeros = self.lanewise_by(Xor, &smeared, -1);
                self.lanewise_unary(Unary::BitCount, &zeros)
            }
            Unary::TrailingZeros => {
                let (less, inverse) = (self.lanewise_by(Add, a, -1), self.lanewise_by(Xor, a, -1));
                let zeros = self.lanewise(And, &less, &inverse);
                self.lanewise_unary(Unary::BitCount, &zeros)
            }
            Unary::ReverseBytes => {
                let parts = a.parts.iter().map(|&part| self.shuffle(a.kind, part, part, |at| at ^ (a.kind.size() - 1)));
                Wide { parts: parts.collect(), ..*a }
            }
            _ => self.in_parts(Op::Unary(op), a.kind, &[a]),
        }
    }

    pub fn reverse_bits(&mut self, a: &Wide) -> Wide {
        let patterns = [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333), (4, 0x0f0f_0f0f_0f0f_0f0f)];
        patterns.into_iter().fold(self.lanewise_unary(Unary::ReverseBytes, a), |bits, (by, low)| {
            let (down, up) = (self.shift_by(Binary::UnsignedShr, &bits, by), self.shift_by(Binary::Shl, &bits, by));
            let low = self.all(a, low);
            self.blend(&low, &down, &up)
        })
    }

    /// `a` combined with itself shifted right.
    fn with_shifted(&mut self, op: Binary, a: &Wide, count: i64) -> Wide {
        let shifted = self.shift_by(Binary::UnsignedShr, a, count);
        self.lanewise(op, a, &shifted)
    }

    pub fn lanewise_by(&mut self, op: Binary, a: &Wide, n: i64) -> Wide {
        let b = self.all(a, n);
        self.lanewise(op, a, &b)
    }

    /// A shift takes a count from each lane of `b`.
    pub fn lanewise(&mut self, op: Binary, a: &Wide, b: &Wide) -> Wide {
        use Binary::*;
        match op {
            Div if !a.is_real() => self.lane_by_lane(a.kind, a.lanes, |asm, nth| {
                let (a, b) = (asm.lane(a, nth), asm.lane(b, nth));
                asm.binary(Div, a, b)
            }),
            Mul if a.kind == BasicType::Byte => {
                let [a, b] = [a, b].map(|bytes| self.view(BasicType::Short, bytes));
                let (high_a, high_b) = (self.shift_by(UnsignedShr, &a, 8), self.lanewise_by(And, &b, 0xff00));
                let (even, odd, low) =
                    (self.lanewise(Mul, &a, &b), self.lanewise(Mul, &high_a, &high_b), self.all(&a, 0xff));
                let products = self.blend(&low, &even, &odd);
                self.view(BasicType::Byte, &products)
            }
            _ if op.is_shift() => steps(1, a.kind.size() as i64 * 8).fold(a.clone(), |bits, by| {
                let (bit, shifted) = (self.all(b, by), self.shift_by(op, &bits, by));
                let kept = self.lanewise(And, b, &bit);
                let is_set = self.compare_lanes(Condition::Eq, &kept, &bit);
                self.blend(&is_set, &shifted, &bits)
            }),
            _ => self.in_parts(Op::Binary(op), a.kind, &[a, b]),
        }
    }

    pub fn shift_by(&mut self, op: Binary, a: &Wide, count: i64) -> Wide {
        let by = self.integer(Type::Int, count);
        if count == 0 { a.clone() } else { self.shift(op, a, by) }
    }

    /// By one count, modulo the width of a lane.
    pub fn shift(&mut self, op: Binary, a: &Wide, count: Value) -> Wide {
        if op == Binary::RotateLeft {
            let back = self.unary(Unary::Neg, Type::Int, count);
            let (up, down) = (self.shift(Binary::Shl, a, count), self.shift(Binary::UnsignedShr, a, back));
            return self.lanewise(Binary::Or, &up, &down);
        }
        let counts = Wide { parts: Inputs::from_elem(count, a.parts.len()), ..*a };
        self.in_parts(Op::Binary(op), a.kind, &[a, &counts])
    }

    pub fn unsigned_extreme(&mut self, op: Lanes, a: &Wide, b: &Wide) -> Wide {
        self.in_parts(Op::Lanes(op), a.kind, &[a, b])
    }

    /// `op` is `Add` or `Sub`.
    pub fn saturating(&mut self, op: Binary, signed: bool, a: &Wide, b: &Wide) -> Wide {
        use Binary::*;
        if !signed {
            let (extreme, bound) = if op == Add {
                (Lanes::UnsignedMin, self.lanewise_by(Xor, b, -1))
            } else {
                (Lanes::UnsignedMax, b.clone())
            };
            let clamped = self.unsigned_extreme(extreme, a, &bound);
            return self.lanewise(op, &clamped, b);
        }
        let (sign, wrapped) = (a.kind.size() as i64 * 8 - 1, self.lanewise(op, a, b));
        let (flipped, other) =
            (self.lanewise(Xor, a, &wrapped), self.lanewise(Xor, b, if op == Add { &wrapped } else { a }));
        let overflow = self.lanewise(And, &flipped, &other);
        let (overflows, is_negative) = (self.shift_by(Shr, &overflow, sign), self.shift_by(Shr, a, sign));
        let extreme = self.lanewise_by(Xor, &is_negative, !(-1 << sign));
        self.blend(&overflows, &extreme, &wrapped)
    }

    pub fn fused_lanes(&mut self, [a, b, c]: [&Wide; 3]) -> Wide {
        self.in_parts(Op::FusedMultiplyAdd, a.kind, &[a, b, c])
    }

    pub fn compare_lanes(&mut self, condition: Condition, a: &Wide, b: &Wide) -> Wide {
        self.in_parts(Op::Lanes(Lanes::Compare(condition)), a.integer(), &[a, b])
    }

    pub fn blend(&mut self, mask: &Wide, if_true: &Wide, if_false: &Wide) -> Wide {
        let mask = self.view(if_true.kind, mask);
        self.in_parts(Op::Lanes(Lanes::Blend), if_true.kind, &[&mask, if_true, if_false])
    }

    /// Combines all lanes, in any order.
    pub fn reduce_lanes(&mut self, a: &Wide, combine: impl Fn(&mut Self, &Wide, &Wide) -> Wide) -> Value {
        let lanes = a.lanes.min(VECTOR_BYTES / a.kind.size());
        let mut parts = a.parts.iter().map(|&part| Wide { kind: a.kind, lanes, parts: Inputs::from_elem(part, 1) });
        let first = parts.next().expect("a vector has a part");
        let mut all = parts.fold(first, |all, part| combine(self, &all, &part));
        for by in steps(a.kind.size() as i64, all.bytes() as i64) {
            let words = self.shuffle(a.kind, all.parts[0], all.parts[0], |at| at ^ by as usize);
            all = combine(self, &all, &Wide { parts: Inputs::from_elem(words, 1), ..all });
        }
        self.lane(&all, 0)
    }
}

/// The powers of two from `first` to below `end`.
fn steps(first: i64, end: i64) -> impl Iterator<Item = i64> {
    std::iter::successors(Some(first), |step| Some(step * 2)).take_while(move |&step| step < end)
}
