//! Comparing, hashing, sorting and copying arrays.

use peaberry_layout::BRIEF_COPY;
use peaberry_platform::copy;
use peaberry_platform::copy::with_wide_vectors;
use peaberry_runtime::Obj;
use peaberry_runtime::object::Primitive;
use smallvec::SmallVec;

use crate::routine::{Array, range};

builtins! {
    "jdk/internal/util/ArraysSupport" {
        reads "vectorizedMismatch(Ljava/lang/Object;JLjava/lang/Object;JII)I" => mismatch_in_memory,
        reads "vectorizedHashCode(Ljava/lang/Object;IIII)I" => hash_by_type,
    }
    "java/util/Arrays" {
        reads "equals([B[B)Z" => |a: Array<u8>, b: Array<u8>| Some(a.all() == b.all()),
        reads "equals([C[C)Z" => |a: Array<u16>, b: Array<u16>| Some(a.all() == b.all()),
        writes "fill([BB)V" => |array: Obj, value: i32| fill(array, 0, array.length() as i32, value as u8),
        writes "fill([BIIB)V" => |array: Obj, start: i32, end: i32, value: i32| fill(array, start, end, value as u8),
        reads "hashCode([B)I" => |array: Obj| hash_all::<i8>(array),
        reads "hashCode([C)I" => |array: Obj| hash_all::<u16>(array),
        reads "hashCode([I)I" => |array: Obj| hash_all::<i32>(array),
    }
    "java/util/DualPivotQuicksort" {
        writes "sort([IIII)V" => sort::<i32>,
        writes "sort([JIII)V" => sort::<i64>,
        writes "sort([FIII)V" => sort_floats,
        writes "sort([DIII)V" => sort_doubles,
    }
    "jdk/internal/misc/Unsafe" {
        writes "copyMemory0(Ljava/lang/Object;JLjava/lang/Object;JJ)V" => copy_memory,
    }
    "java/lang/System" {
        writes "arraycopy(Ljava/lang/Object;ILjava/lang/Object;II)V" => copy,
    }
}

/// Where two runs of bytes first differ, within the shorter.
#[inline(always)]
pub fn mismatch(a: &[u8], b: &[u8]) -> Option<usize> {
    let length = a.len().min(b.len());
    let (a, b) = (&a[..length], &b[..length]);
    let blocks = a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0);
    let mut at = 32 * blocks.take_while(|(a, b)| a == b).count();
    for (a, b) in a[at..].as_chunks::<8>().0.iter().zip(b[at..].as_chunks::<8>().0) {
        match u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b) {
            0 => at += 8,
            difference => return Some(at + difference.trailing_zeros() as usize / 8),
        }
    }
    (at..length).find(|&at| a[at] != b[at])
}

/// The addresses are as `Unsafe` takes them. Gives the complement of how many elements were left out, which is none.
fn mismatch_in_memory(a: Option<Obj>, at: i64, b: Option<Obj>, to: i64, length: i32, shift: i32) -> Option<i32> {
    let bytes = usize::try_from(length).ok().filter(|&length| length > 0)? << shift;
    let is_in_heap = a.and(b).is_some();
    // SAFETY: the method is as unchecked as `Unsafe` is, and its callers have checked both ranges.
    let [a, b] = [(a, at), (b, to)].map(|(base, offset)| unsafe {
        std::slice::from_raw_parts(Obj::to_bits(base).wrapping_add_signed(offset) as *const u8, bytes)
    });
    let found = if is_in_heap {
        mismatch(a, b)
    } else {
        // SAFETY: comparing only reads. After a bus error the library's own code runs, and throws.
        unsafe { peaberry_platform::signals::attempt(|| mismatch(a, b)) }?
    };
    Some(found.map_or(!0, |at| (at >> shift) as i32))
}

/// `31 * hash + element` over all of them.
#[inline(always)]
pub fn hash<T: Copy + Into<i32>>(initial: i32, elements: &[T]) -> i32 {
    const SHORT: usize = 8;
    const BLOCK: usize = 256;
    /// The powers of 31, down to 1.
    static WEIGHTS: [i32; BLOCK + 1] = {
        let (mut weights, mut at) = ([1i32; BLOCK + 1], BLOCK);
        while at > 0 {
            weights[at - 1] = weights[at].wrapping_mul(31);
            at -= 1;
        }
        weights
    };
    let add = |sum: i32, (value, weight): (i32, i32)| sum.wrapping_add(value.wrapping_mul(weight));
    if elements.len() < SHORT {
        return elements.iter().fold(initial, |hash, &element| add(element.into(), (hash, 31)));
    }
    // As a sum of products, no step waits for the one before, and the loop is vectorised.
    with_wide_vectors(
        #[inline(always)]
        move || {
            let mut hash = initial;
            for block in elements.chunks(BLOCK) {
                let weights = &WEIGHTS[BLOCK - block.len()..];
                let terms = block.iter().zip(&weights[1..]).map(|(&element, &weight)| (element.into(), weight));
                hash = add(terms.fold(0, add), (hash, weights[0]));
            }
            hash
        },
    )
}

fn hash_all<T: Primitive + Into<i32>>(array: Obj) -> Option<i32> {
    Some(hash(1, Array::<T>::view(array)?))
}

/// The type is numbered as for `newarray`, with `boolean` standing for bytes without sign.
fn hash_by_type(array: Obj, start: i32, count: i32, initial: i32, element_type: i32) -> Option<i32> {
    Some(match element_type {
        4 => hash(initial, range(Array::<u8>::view(array)?, start, count)?),
        5 => hash(initial, range(Array::<u16>::view(array)?, start, count)?),
        8 => hash(initial, range(Array::<i8>::view(array)?, start, count)?),
        9 => hash(initial, range(Array::<i16>::view(array)?, start, count)?),
        10 => hash(initial, range(Array::<i32>::view(array)?, start, count)?),
        _ => return None,
    })
}

/// Wider elements are filled as fast by the compiled loop.
fn fill(array: Obj, start: i32, end: i32, value: u8) -> Option<()> {
    range(array.elements::<u8>(), start, end.checked_sub(start)?)?.iter().for_each(|cell| cell.set(value));
    Some(())
}

/// What is sorted is a copy, which no other thread can disturb.
fn copy_to_sort<T: Primitive>(array: Obj, parallelism: i32, start: i32, end: i32) -> Option<SmallVec<[T; 64]>> {
    // More would keep a safepoint waiting for over ten milliseconds.
    const MOST: i32 = 1 << 20;
    let count = end.checked_sub(start).filter(|&count| count <= MOST && parallelism <= 1)?;
    Some(SmallVec::from_slice(range(Array::view(array)?, start, count)?))
}

macro_rules! sort_by_bits {
    ($name:ident, $float:ty, $bits:ty) => {
        /// With the magnitudes of negative numbers inverted, the bits are in the library's order, but for NaNs.
        fn $name(array: Obj, parallelism: i32, start: i32, end: i32) -> Option<()> {
            let invert = |bits: $bits| if bits < 0 { bits ^ <$bits>::MAX } else { bits };
            let copy = copy_to_sort::<$float>(array, parallelism, start, end)?;
            copy.iter().all(|number| !number.is_nan()).then_some(())?;
            let mut keys: SmallVec<[_; 64]> = copy.iter().map(|number| invert(number.to_bits() as $bits)).collect();
            keys.sort_unstable();
            let cells = range(array.elements::<$float>(), start, end - start)?;
            cells.iter().zip(keys).for_each(|(cell, key)| cell.set(<$float>::from_bits(invert(key) as _)));
            Some(())
        }
    };
}

sort_by_bits!(sort_floats, f32, i32);
sort_by_bits!(sort_doubles, f64, i64);

fn sort<T: Primitive + Ord>(array: Obj, parallelism: i32, start: i32, end: i32) -> Option<()> {
    let mut copy = copy_to_sort::<T>(array, parallelism, start, end)?;
    copy.sort_unstable();
    array.write_elements(start as usize, &copy);
    Some(())
}

/// As `Unsafe` copies, between arrays of primitives and native memory.
fn copy_memory(_: Obj, source: Option<Obj>, from: i64, target: Option<Obj>, to: i64, bytes: i64) -> Option<()> {
    let [from, to] =
        [(source, from), (target, to)].map(|(base, offset)| Obj::to_bits(base).wrapping_add_signed(offset));
    // SAFETY: the callers have checked both ranges. After a bus error the native method runs, and throws.
    unsafe { peaberry_platform::signals::attempt(|| copy::memory(to as *mut u8, from as *const u8, bytes as usize)) }
}

fn copy(source: Obj, from: i32, target: Obj, to: i32, count: i32) -> Option<()> {
    let (given, wanted) = (source.class().component?, target.class().component?);
    let [from, to, count] = [from, to, count].map(|n| n as u32 as usize);
    if count > BRIEF_COPY || from + count > source.length() || to + count > target.length() {
        return None;
    }
    let are_references = !given.is_primitive() && !wanted.is_primitive();
    if given == wanted || are_references && given.is_subtype_of(wanted) {
        source.copy_elements(from, target, to, count);
        return Some(());
    }
    // The arrays differ, so if this declines half way the method stores the same elements again.
    (are_references && source.copy_checked_elements(from, target, to, count) == count).then_some(())
}
