//! The multiplications of `BigInteger`, in limbs of 64 bits. Its arrays hold 32 bits each, the most significant first.

use peaberry_runtime::Obj;
use smallvec::{SmallVec, smallvec};

use crate::routine::Array;

type Digits<'s> = Array<'s, u32>;
/// The least significant first.
type Limbs = SmallVec<[u64; 66]>;

builtins! {
    "java/math/BigInteger" {
        writes "implMultiplyToLen([II[II[I)[I" => multiply,
        writes "implSquareToLen([II[II)[I" => |x: Digits, length: i32, product: Digits<'s>, total: i32| {
            (length.checked_mul(2)? == total).then(|| multiply(x, length, x, length, product))?
        },
        writes "implMontgomeryMultiply([I[I[IIJ[I)[I" => montgomery_multiply,
        writes "implMontgomerySquare([I[IIJ[I)[I" => |a: Digits, modulus: Digits, length: i32, inverse: i64, product: Digits<'s>| {
            montgomery_multiply(a, a, modulus, length, inverse, product)
        },
    }
}

fn limbs(digits: Digits, length: i32) -> Option<Limbs> {
    let join = |pair: &[u32]| pair.iter().fold(0, |limb, &digit| limb << 32 | u64::from(digit));
    Some(digits.range(0, length)?.rchunks(2).map(join).collect())
}

fn store<'s>(limbs: &[u64], digits: Digits<'s>, length: i32) -> Option<Obj<'s>> {
    for (pair, &limb) in digits.cells(0, length)?.rchunks(2).zip(limbs) {
        pair[0].set((limb >> 32) as u32);
        pair[pair.len() - 1].set(limb as u32);
    }
    Some(digits.0)
}

/// Adds `x * factor` to as many limbs of `sum`, and gives the carry.
#[inline(always)]
fn add_product(sum: &mut [u64], x: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(x).fold(0, |carry, (sum, &limb)| {
        let total = u128::from(limb) * u128::from(factor) + u128::from(*sum) + u128::from(carry);
        *sum = total as u64;
        (total >> 64) as u64
    })
}

fn product(x: &[u64], y: &[u64]) -> Limbs {
    let mut product: Limbs = smallvec![0; x.len() + y.len()];
    for (at, &factor) in y.iter().enumerate() {
        product[at + x.len()] = add_product(&mut product[at..], x, factor);
    }
    product
}

fn multiply<'s>(x: Digits, x_length: i32, y: Digits, y_length: i32, result: Digits<'s>) -> Option<Obj<'s>> {
    store(&product(&limbs(x, x_length)?, &limbs(y, y_length)?), result, x_length.checked_add(y_length)?)
}

/// `a * b / 2^(32 * length)` modulo `modulus`, whose inverse modulo 2^64 is `-inverse`.
fn montgomery_multiply<'s>(
    a: Digits,
    b: Digits,
    modulus: Digits,
    length: i32,
    inverse: i64,
    result: Digits<'s>,
) -> Option<Obj<'s>> {
    let modulus = limbs(modulus, length).filter(|_| length % 2 == 0)?;
    let (mut sum, count, mut overflow) = (product(&limbs(a, length)?, &limbs(b, length)?), modulus.len(), false);
    for at in 0..count {
        let factor = sum[at].wrapping_mul(inverse as u64);
        let carry = add_product(&mut sum[at..], &modulus, factor);
        (sum[at + count], overflow) = sum[at + count].carrying_add(carry, overflow);
    }
    let upper = &mut sum[count..];
    // The operands are below the modulus, so the sum is below twice that.
    if overflow || upper.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        upper.iter_mut().zip(&modulus).for_each(|(limb, &less)| (*limb, borrow) = limb.borrowing_sub(less, borrow));
    }
    store(upper, result, length)
}
