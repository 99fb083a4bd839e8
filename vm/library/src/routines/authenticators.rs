//! GHASH through RustCrypto's POLYVAL (RFC 8452, appendix A), and Poly1305 over Fiat's verified arithmetic. RustCrypto's
//! Poly1305 cannot go on from the sum that the class library keeps.

use fiat_crypto::poly1305_64 as field;
use peaberry_platform::copy::with_wide_vectors;
use peaberry_runtime::Obj;
use polyval::hazmat::FieldElement;
use polyval::universal_hash::UniversalHash;
use polyval::{Block, Polyval};

use crate::routine::Array;

builtins! {
    "com/sun/crypto/provider/GHASH" {
        writes "processBlocks([BII[J[J)V" => ghash,
    }
    "com/sun/crypto/provider/Poly1305" {
        writes "processMultipleBlocks([BII[J[J)V" => poly1305,
    }
}

const BLOCK: usize = 16;

/// The library keeps the state and the key as two big-endian halves each.
fn ghash(data: Array<u8>, start: i32, blocks: i32, state: Array<u64>, key: Array<u64>) -> Option<()> {
    let whole = |halves: &[u64]| halves.first_chunk().map(|&[high, low]| u128::from(high) << 64 | u128::from(low));
    let (blocks, _) =
        data.range(start, blocks.checked_mul(BLOCK as i32).filter(|&bytes| bytes > 0)?)?.as_chunks::<BLOCK>();
    let key = FieldElement::from(Block::from(whole(key.all())?.to_le_bytes())).mulx();
    let (mut hash, mut earlier, mut buffer) = (Polyval::new(&key.into()), whole(state.all())?, [[0; BLOCK]; 64]);
    for piece in blocks.chunks(buffer.len()) {
        let reversed = &mut buffer[..piece.len()];
        with_wide_vectors(
            #[inline(always)]
            || {
                reversed
                    .iter_mut()
                    .zip(piece)
                    .for_each(|(to, from)| *to = std::array::from_fn(|at| from[BLOCK - 1 - at]))
            },
        );
        // Each step begins by adding the block to the state, so this goes on from the library's state.
        reversed[0] = (u128::from_le_bytes(reversed[0]) ^ std::mem::take(&mut earlier)).to_le_bytes();
        hash.update(Block::cast_slice_from_core(reversed));
    }
    let result = u128::from_le_bytes(hash.finalize().into());
    state.0.write_elements(0, &[(result >> 64) as u64, result as u64]);
    Some(())
}

/// A number modulo 2^130 - 5.
#[derive(Clone, Copy)]
struct Residue(field::fiat_poly1305_tight_field_element);

impl Residue {
    /// `high` is below 4. The limbs have 44, 43 and 43 bits.
    #[inline(always)]
    fn new(low: u128, high: u64) -> Self {
        let bits = |from: u32, count: u32| (low >> from) as u64 & ((1 << count) - 1);
        Self(field::fiat_poly1305_tight_field_element([bits(0, 44), bits(44, 43), bits(87, 41) | high << 41]))
    }

    #[inline(always)]
    fn of_block(block: [u8; BLOCK]) -> Self {
        Self::new(u128::from_le_bytes(block), 1)
    }

    /// `(self + addend) * factor`
    #[inline(always)]
    fn step(self, addend: Self, factor: Self) -> Self {
        let ([mut sum, mut loose], mut product) = ([field::fiat_poly1305_loose_field_element([0; 3]); 2], self.0);
        field::fiat_poly1305_add(&mut sum, &self.0, &addend.0);
        field::fiat_poly1305_relax(&mut loose, &factor.0);
        field::fiat_poly1305_carry_mul(&mut product, &sum, &loose);
        Self(product)
    }

    /// The library has five limbs of 26 bits, each of which may be negative or a little too large.
    fn of_limbs(limbs: &[u64]) -> Option<Self> {
        let (&top, rest) = limbs.as_array::<5>()?.split_last()?;
        let low = rest.iter().rev().fold(0, |higher: i128, &limb| (higher << 26) + i128::from(limb as i64));
        // Adding 2^10 times the modulus makes the whole positive.
        let (low, top) = (low - (5 << 10), i128::from(top as i64) + (1 << 36));
        let high = Self::new((top + (low >> 104)) as u128, 0).step(Self::new(0, 0), Self::new(1 << 104, 0));
        Some(high.step(Self::new(low as u128 & ((1 << 104) - 1), 0), Self::new(1, 0)))
    }

    fn limbs(self) -> [u64; 5] {
        let mut bytes = [0; BLOCK + 1];
        field::fiat_poly1305_to_bytes(&mut bytes, &self.0);
        std::array::from_fn(|nth| {
            u64::from(u32::from_le_bytes(std::array::from_fn(|at| bytes[nth * 26 / 8 + at])) >> (nth * 26 % 8))
                & 0x3ff_ffff
        })
    }
}

fn poly1305(_: Obj, data: Array<u8>, start: i32, count: i32, state: Array<u64>, key: Array<u64>) -> Option<()> {
    let (blocks, _) = data.range(start, count)?.as_chunks::<BLOCK>();
    let (zero, one) = (Residue::new(0, 0), Residue::new(1, 0));
    let (mut sum, r, (pairs, last)) =
        (Residue::of_limbs(state.all())?, Residue::of_limbs(key.all())?, blocks.as_chunks::<2>());
    if let Some((&[a, b], pairs)) = pairs.split_last() {
        // The even and the odd blocks have a sum each, so that one multiplication need not wait for the other.
        let (square, mut odd) = (r.step(zero, r), zero);
        for &[a, b] in pairs {
            (sum, odd) = (sum.step(Residue::of_block(a), square), odd.step(Residue::of_block(b), square));
        }
        sum = sum.step(Residue::of_block(a), square).step(odd.step(Residue::of_block(b), r), one);
    }
    sum = last.iter().fold(sum, |sum, &block| sum.step(Residue::of_block(block), r));
    state.0.write_elements(0, &sum.limbs());
    Some(())
}
