//! Sums of integers that do not wrap, for reasoning about the range of an index.

use std::ops::{Add, Mul, Sub};

use smallvec::{SmallVec, smallvec};

use crate::assembler::{Assembler, Test};
use crate::*;

/// A constant plus multiples of values.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Linear {
    terms: SmallVec<[(Value, i128); 3]>,
    constant: i128,
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Linear {
        Linear { terms: SmallVec::new(), constant: constant.into() }
    }
}

impl<T: Into<Linear>> Add<T> for Linear {
    type Output = Linear;
    fn add(mut self, other: T) -> Linear {
        let other = other.into();
        self.constant += other.constant;
        for (value, factor) in other.terms {
            match self.terms.iter_mut().find(|term| term.0 == value) {
                Some(term) => term.1 += factor,
                None => self.terms.push((value, factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

impl<T: Into<Linear>> Sub<T> for Linear {
    type Output = Linear;
    fn sub(self, other: T) -> Linear {
        self + other.into() * -1
    }
}

impl Mul<i64> for Linear {
    type Output = Linear;
    fn mul(mut self, factor: i64) -> Linear {
        self.constant *= i128::from(factor);
        self.terms.iter_mut().for_each(|term| term.1 *= i128::from(factor));
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

impl Linear {
    pub fn of(asm: &Assembler<'_>, value: Value) -> Linear {
        if let Some(n) = asm.graph.as_integer(value) {
            return n.into();
        }
        let ((base, constant), any) = (asm.graph.split_offset(value), Stamp::any(asm.ty(value)));
        let fits = |end: i64| end.checked_add(constant).is_some_and(|end| (any.min..=any.max).contains(&end));
        if fits(asm.stamp(base).min) && fits(asm.stamp(base).max) {
            Linear { terms: smallvec![(base, 1)], constant: constant.into() }
        } else {
            Linear { terms: smallvec![(value, 1)], constant: 0 }
        }
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.terms.iter().map(|term| term.0)
    }

    /// The greatest value that it can have here.
    pub fn most(&self, asm: &Assembler<'_>) -> i128 {
        let most = |&(value, factor): &(Value, i128)| {
            let range = asm.stamp(value);
            (i128::from(range.min) * factor).max(i128::from(range.max) * factor)
        };
        self.constant + self.terms.iter().map(most).sum::<i128>()
    }

    /// A test that the sum is at most zero. `None` if that would take more than 64 bits.
    pub fn is_not_positive(&self, asm: &mut Assembler<'_>) -> Option<Test> {
        let zero = asm.int(0);
        if self.most(asm) <= 0 {
            return Some(Test(Condition::Eq, zero, zero));
        }
        match (&*self.terms, self.constant) {
            (&[(a, factor @ (1 | -1))], constant) => {
                let any = Stamp::any(asm.ty(a));
                let bound =
                    i64::try_from(-factor * constant).ok().filter(|bound| (any.min..=any.max).contains(bound))?;
                let bound = asm.integer(asm.ty(a), bound);
                return Some(Test(if factor == 1 { Condition::Le } else { Condition::Ge }, a, bound));
            }
            (&([(a, 1), (b, -1)] | [(b, -1), (a, 1)]), constant @ ..=1) if asm.ty(a) == asm.ty(b) => {
                let test = Test(if constant == 1 { Condition::Lt } else { Condition::Le }, a, b);
                if constant >= 0 || asm.decide(test) == Some(true) {
                    return Some(test);
                }
            }
            _ => {}
        }
        let variable = Linear { terms: self.terms.clone(), constant: 0 };
        i64::try_from(variable.most(asm).max((variable.clone() * -1).most(asm))).ok()?;
        Some(Test(Condition::Le, variable.wrapped(asm), asm.integer(Type::Long, i64::try_from(-self.constant).ok()?)))
    }

    /// As a `Long`, modulo 2^64.
    pub fn wrapped(&self, asm: &mut Assembler<'_>) -> Value {
        let mut sum = asm.integer(Type::Long, 0);
        for &(value, factor) in &self.terms {
            let wide = asm.resize(Type::Long, value);
            let scaled = asm.binary_by(Binary::Mul, wide, factor.abs() as i64);
            sum = asm.binary(if factor < 0 { Binary::Sub } else { Binary::Add }, sum, scaled);
        }
        asm.binary_by(Binary::Add, sum, self.constant as i64)
    }
}
