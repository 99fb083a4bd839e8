//! Arithmetic: constant folding, identities, and division by constants.

use super::ranges::{self, bits};
use super::{Assembler, Test};
use crate::*;

fn fold_integers(op: Binary, ty: Type, a: i64, b: i64) -> Option<i64> {
    let width = bits(ty);
    let count = b as u32 & (width - 1);
    let unsigned = |n: i64| n as u64 & (u64::MAX >> (64 - width));
    Some(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div | Binary::Rem | Binary::UnsignedDiv | Binary::UnsignedRem if b == 0 => return None,
        Binary::Div => a.wrapping_div(b),
        Binary::Rem => a.wrapping_rem(b),
        Binary::UnsignedDiv => (unsigned(a) / unsigned(b)) as i64,
        Binary::UnsignedRem => (unsigned(a) % unsigned(b)) as i64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::Shr => a >> count,
        Binary::UnsignedShr => (unsigned(a) >> count) as i64,
        Binary::RotateLeft if ty == Type::Int => (a as i32).rotate_left(count).into(),
        Binary::RotateLeft => a.rotate_left(count),
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::MulHigh => ((i128::from(a) * i128::from(b)) >> width) as i64,
        Binary::UnsignedMulHigh => ((u128::from(unsigned(a)) * u128::from(unsigned(b))) >> width) as i64,
    })
}

fn as_real(constant: Constant) -> Option<f64> {
    match constant {
        Constant::Float(bits) => Some(f32::from_bits(bits).into()),
        Constant::Double(bits) => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// A `double` has enough precision that rounding twice gives the right `float` for the operations folded here.
/// NaN is left to the machine, which decides its bits.
fn real(ty: Type, x: f64) -> Option<Constant> {
    let constant =
        if ty == Type::Float { Constant::Float((x as f32).to_bits()) } else { Constant::Double(x.to_bits()) };
    (!x.is_nan()).then_some(constant)
}

fn fold_unary(op: Unary, ty: Type, a: Constant) -> Option<Constant> {
    use Constant::{Double, Float, Int, Long};
    Some(match (op, a, ty) {
        (Unary::Neg, Int(n), _) => Int(n.wrapping_neg()),
        (Unary::Neg, Long(n), _) => Long(n.wrapping_neg()),
        (Unary::Abs, Int(n), _) => Int(n.wrapping_abs()),
        (Unary::Abs, Long(n), _) => Long(n.wrapping_abs()),
        (Unary::BitCount, Int(n), _) => Int(n.count_ones() as i32),
        (Unary::BitCount, Long(n), _) => Long(n.count_ones().into()),
        (Unary::LeadingZeros, Int(n), _) => Int(n.leading_zeros() as i32),
        (Unary::LeadingZeros, Long(n), _) => Long(n.leading_zeros().into()),
        (Unary::TrailingZeros, Int(n), _) => Int(n.trailing_zeros() as i32),
        (Unary::TrailingZeros, Long(n), _) => Long(n.trailing_zeros().into()),
        (Unary::ExtendByte, Int(n), _) => Int((n as i8).into()),
        (Unary::ExtendShort, Int(n), _) => Int((n as i16).into()),
        (Unary::ZeroExtend, Int(n), _) => Long((n as u32).into()),
        (Unary::Reinterpret, Int(n), _) => Float(n as u32),
        (Unary::Reinterpret, Long(n), _) => Double(n as u64),
        (Unary::Reinterpret, Float(bits), _) => Int(bits as i32),
        (Unary::Reinterpret, Double(bits), _) => Long(bits as i64),
        (Unary::Convert, Int(n), Type::Long) => Long(n.into()),
        (Unary::Convert, Int(n), _) => real(ty, n.into())?,
        (Unary::Convert, Long(n), Type::Int) => Int(n as i32),
        (Unary::Convert, Long(n), Type::Float) => Float((n as f32).to_bits()),
        (Unary::Convert, Long(n), _) => real(ty, n as f64)?,
        (Unary::Convert, _, Type::Int) => Int(as_real(a)? as i32),
        (Unary::Convert, _, Type::Long) => Long(as_real(a)? as i64),
        (Unary::Convert, ..) => real(ty, as_real(a)?)?,
        (Unary::Neg, ..) => real(ty, -as_real(a)?)?,
        (Unary::Sqrt, ..) => real(ty, as_real(a)?.sqrt())?,
        _ => return None,
    })
}

impl Assembler<'_> {
    pub fn unary(&mut self, op: Unary, ty: Type, a: Value) -> Value {
        if op == Unary::Reinterpret && ty == self.ty(a) {
            return a;
        }
        if let Some(folded) = self.graph.as_constant(a).and_then(|a| fold_unary(op, ty, a)) {
            return self.constant(folded);
        }
        let (node, range) = (&self.graph[a], self.stamp(a));
        let stamp = ranges::unary(op, ty, node.ty, range);
        match (op, node.op) {
            (Unary::ExtendByte | Unary::ExtendShort, _) if ty == Type::Int && range.is_within(stamp) => a,
            (Unary::Abs, _) if range.min >= 0 => a,
            (Unary::Reinterpret, Op::Unary(Unary::Reinterpret)) => self.unary(op, ty, node.inputs[0]),
            (Unary::Reinterpret, Op::Lanes(literal @ Lanes::Literal(_))) => self.lanes(literal, ty, &[]),
            (Unary::Convert, Op::Unary(Unary::Convert | Unary::ZeroExtend))
                if (ty, node.ty, self.ty(node.inputs[0])) == (Type::Int, Type::Long, Type::Int) =>
            {
                node.inputs[0]
            }
            // A double has so many more bits that rounding a root twice gives the same float.
            (Unary::Convert, Op::Unary(Unary::Sqrt))
                if ty == Type::Float
                    && let widened = &self.graph[node.inputs[0]]
                    && widened.op == Op::Unary(Unary::Convert)
                    && self.ty(widened.inputs[0]) == Type::Float =>
            {
                self.unary(Unary::Sqrt, ty, widened.inputs[0])
            }
            _ => self.pure(Op::Unary(op), ty, &[a], stamp),
        }
    }

    /// Converts between `Int` and `Long`, if the value is not of that type already.
    pub fn resize(&mut self, ty: Type, a: Value) -> Value {
        if self.ty(a) == ty { a } else { self.unary(Unary::Convert, ty, a) }
    }

    /// An `Int` cut down to what a location of this kind holds.
    pub fn truncate(&mut self, kind: BasicType, a: Value) -> Value {
        match kind {
            BasicType::Boolean => self.binary_by(Binary::And, a, 1),
            BasicType::Byte => self.unary(Unary::ExtendByte, Type::Int, a),
            BasicType::Char => self.binary_by(Binary::And, a, 0xffff),
            BasicType::Short => self.unary(Unary::ExtendShort, Type::Int, a),
            _ => a,
        }
    }

    /// An operation with a constant as its second operand.
    pub fn binary_by(&mut self, op: Binary, a: Value, n: i64) -> Value {
        let b = self.integer(if op.is_shift() { Type::Int } else { self.ty(a) }, n);
        self.binary(op, a, b)
    }

    pub fn binary(&mut self, op: Binary, mut a: Value, mut b: Value) -> Value {
        let ty = self.ty(a);
        let simpler = match ty {
            Type::Int | Type::Long => {
                let rank = |value: Value| (self.graph.as_constant(value).is_some(), value);
                if op.is_commutative() && rank(a) > rank(b) {
                    (a, b) = (b, a);
                }
                self.simplify_integers(op, ty, a, b)
            }
            _ => self.simplify_reals(op, ty, a, b),
        };
        simpler.unwrap_or_else(|| {
            let stamp = ranges::binary(op, ty, self.stamp(a), self.stamp(b));
            self.pure(Op::Binary(op), ty, &[a, b], stamp)
        })
    }

    fn simplify_reals(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        let y = as_real(self.graph.as_constant(b)?)?;
        let folded = match (op, self.graph.as_constant(a).and_then(as_real)) {
            (Binary::Add, Some(x)) => x + y,
            (Binary::Sub, Some(x)) => x - y,
            (Binary::Mul, Some(x)) => x * y,
            (Binary::Div, Some(x)) => x / y,
            // The reciprocal of a power of two is exact.
            (Binary::Div, None) if y.to_bits() << 12 == 0 && (1e-30..1e30).contains(&y.abs()) => {
                let reciprocal = self.constant(real(ty, 1.0 / y)?);
                return Some(self.binary(Binary::Mul, a, reciprocal));
            }
            _ => return None,
        };
        Some(self.constant(real(ty, folded)?))
    }

    fn simplify_integers(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let Some(n) = self.graph.as_integer(b) else { return self.simplify_variables(op, ty, a, b) };
        if let Some(m) = self.graph.as_integer(a) {
            return Some(self.integer(ty, fold_integers(op, ty, m, n)?));
        }
        let range = self.stamp(a);
        let is_power = n > 0 && n.count_ones() == 1;
        let inner = (self.graph[a].op == Op::Binary(op)).then(|| &self.graph[a].inputs);
        let nested = inner.and_then(|inputs| Some((inputs[0], self.graph.as_integer(inputs[1])?)));
        Some(match (op, n, nested) {
            (Add | Or | Xor, 0, _) | (Mul | Div, 1, _) | (And, -1, _) => a,
            _ if op.is_shift() && n as u32 & (bits(ty) - 1) == 0 => a,
            (Sub, ..) => self.binary_by(Add, a, n.wrapping_neg()),
            (Add | And | Or | Xor | Mul, _, Some((x, m))) => self.binary_by(op, x, fold_integers(op, ty, m, n)?),
            (And, 1.., _) if n & n.wrapping_add(1) == 0 && range.is_within(Stamp::range(0, n)) => a,
            (Mul | Div, -1, _) => self.unary(Unary::Neg, ty, a),
            (Mul, ..) if is_power => self.binary_by(Shl, a, n.trailing_zeros().into()),
            (Rem, ..) if is_power && range.min >= 0 => self.binary_by(And, a, n - 1),
            (Div, 2.., _) => self.divide(ty, a, n),
            (Div, ..-1, _) if n > Stamp::any(ty).min => {
                let quotient = self.divide(ty, a, -n);
                self.unary(Unary::Neg, ty, quotient)
            }
            (Rem, ..-1, _) if n > Stamp::any(ty).min => self.binary_by(Rem, a, -n),
            (UnsignedDiv, ..) if is_power => self.binary_by(UnsignedShr, a, n.trailing_zeros().into()),
            (UnsignedRem, ..) if is_power => self.binary_by(And, a, n - 1),
            (Rem, 2.., _) => {
                let quotient = self.divide(ty, a, n);
                let product = self.binary_by(Mul, quotient, n);
                let remainder = self.binary(Sub, a, product);
                self.refine(remainder, ranges::binary(Rem, ty, range, Stamp::range(n, n)));
                self.remainders.insert(remainder, (a, n));
                remainder
            }
            (Min | Max, ..) => self.simplify_variables(op, ty, a, b)?,
            _ => return None,
        })
    }

    fn simplify_variables(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        let ((x, m), (y, n)) = (self.graph.split_offset(a), self.graph.split_offset(b));
        match op {
            Binary::Sub if x == y => Some(self.integer(ty, m.wrapping_sub(n))),
            Binary::Sub if self.graph[a].op == Op::Binary(Binary::Add) => match *self.graph[a].inputs {
                [kept, removed] | [removed, kept] if removed == b => Some(kept),
                _ => None,
            },
            Binary::Xor if a == b => Some(self.integer(ty, 0)),
            Binary::And | Binary::Or if a == b => Some(a),
            Binary::Or | Binary::Xor | Binary::Add => {
                let (x, count) = self.rotation(op, a, b).or_else(|| self.rotation(op, b, a))?;
                Some(self.binary(Binary::RotateLeft, x, count))
            }
            Binary::Min | Binary::Max => {
                let in_order = |a, b| self.decide(Test(Condition::Le, a, b)) == Some(true);
                let (less, greater) = [(a, b), (b, a)].into_iter().find(|&(a, b)| in_order(a, b))?;
                Some(if op == Binary::Min { less } else { greater })
            }
            _ => None,
        }
    }

    /// The value and count of `x << n` and `x >>> -n`, if joining the two rotates it.
    fn rotation(&self, op: Binary, left: Value, right: Value) -> Option<(Value, Value)> {
        let graph = &self.graph;
        let operands = |value: Value, op| {
            (graph[value].op == Op::Binary(op)).then(|| (graph[value].inputs[0], graph[value].inputs[1]))
        };
        let ((x, m), (y, n)) = (operands(left, Binary::Shl)?, operands(right, Binary::UnsignedShr)?);
        let is_whole = |count: i64| count % i64::from(bits(self.ty(x))) == 0;
        let negates = |a: Value, b: Value| match operands(a, Binary::Sub) {
            Some((width, count)) => count == b && graph.as_integer(width).is_some_and(is_whole),
            None => graph[a].op == Op::Unary(Unary::Neg) && graph[a].inputs[0] == b,
        };
        let is_rotation = match (graph.as_integer(m), graph.as_integer(n)) {
            (Some(m), Some(n)) => is_whole(m + n),
            // By a count of zero the two overlap.
            _ => op == Binary::Or && (negates(m, n) || negates(n, m)),
        };
        (x == y && is_rotation).then_some((x, m))
    }

    /// Divides by a constant above 1 with shifts and multiplication (Granlund and Montgomery, 1994).
    fn divide(&mut self, ty: Type, a: Value, divisor: i64) -> Value {
        let width = i64::from(bits(ty));
        let log = i64::from((divisor - 1).ilog2()) + 1;
        // -1 for a negative dividend, else 0.
        let sign = self.binary_by(Binary::Shr, a, width - 1);
        if divisor.count_ones() == 1 {
            let bias = self.binary_by(Binary::UnsignedShr, sign, width - log);
            let biased = self.binary(Binary::Add, a, bias);
            return self.binary_by(Binary::Shr, biased, log);
        }
        let magic = ((1u128 << (width + log - 1)) / divisor as u128 + 1) as i64;
        let floor = if ty == Type::Int {
            let wide = self.resize(Type::Long, a);
            let product = self.binary_by(Binary::Mul, wide, magic);
            let shifted = self.binary_by(Binary::Shr, product, width + log - 1);
            self.resize(Type::Int, shifted)
        } else {
            // The multiplier is at least 2^63, so as a signed number it is 2^64 too small.
            let high = self.binary_by(Binary::MulHigh, a, magic);
            let corrected = self.binary(Binary::Add, high, a);
            self.binary_by(Binary::Shr, corrected, log - 1)
        };
        self.binary(Binary::Sub, floor, sign)
    }

    /// `test` is not a subtype test.
    pub fn select(&mut self, test: Test, if_true: Value, if_false: Value) -> Value {
        let test = self.simplest(test);
        match self.decide(test) {
            Some(holds) => return if holds { if_true } else { if_false },
            None if if_true == if_false => return if_true,
            None => {}
        }
        let Test(condition, a, b) = test;
        let ty = self.ty(if_true);
        if let Condition::Lt | Condition::Le | Condition::Gt | Condition::Ge = condition
            && ((a, b) == (if_true, if_false) || (b, a) == (if_true, if_false))
        {
            let takes_less = matches!(condition, Condition::Lt | Condition::Le) == (a == if_true);
            return self.binary(if takes_less { Binary::Min } else { Binary::Max }, a, b);
        }
        // A sum that only sometimes grows always adds something, so that its next step need not wait for the choice.
        for (sum, kept, test) in [(if_true, if_false, test), (if_false, if_true, test.negated())] {
            if let (Op::Binary(Binary::Add), &[x, step], Type::Int | Type::Long) =
                (self.graph[sum].op, &*self.graph[sum].inputs, ty)
                && let Some(step) = [(x, step), (step, x)].into_iter().find_map(|(x, step)| (x == kept).then_some(step))
                && self.graph[kept].op == Op::Phi
                && ![a, b].contains(&kept)
            {
                let zero = self.integer(ty, 0);
                let step = self.select(test, step, zero);
                return self.binary(Binary::Add, kept, step);
            }
        }
        let stamp = self.stamp(if_true).or(self.stamp(if_false), self.env);
        self.pure(Op::Select(condition), ty, &[a, b, if_true, if_false], stamp)
    }

    /// 1 if the test holds, else 0.
    pub fn truth(&mut self, test: Test) -> Value {
        let (one, zero) = (self.int(1), self.int(0));
        self.select(test, one, zero)
    }
}
