//! Comparing, searching and coding strings, which hold Latin-1 or UTF-16 in an array of bytes.

use peaberry_runtime::Obj;

use super::arrays::{hash, mismatch};
use crate::routine::{Array, range};

type Bytes<'s> = Array<'s, u8>;

builtins! {
    "java/lang/StringLatin1" {
        reads "equals([B[B)Z" => |a: Bytes, b: Bytes| Some(a.all() == b.all()),
        reads "compareTo([B[B)I" => |a: Bytes, b: Bytes| Some(compare(a.all(), b.all(), mismatch(a.all(), b.all()))),
        reads "compareToUTF16([B[B)I" => |a: Bytes, b: Obj| Some(compare_mixed(a.all(), units(b)?)),
        reads "hashCode([B)I" => |bytes: Bytes| Some(hash(0, bytes.all())),
        reads "indexOfChar([BIII)I" => |bytes: Bytes, wanted: i32, start: i32, end: i32| {
            Some(position(start, memchr::memchr(wanted as u8, bytes.range(start, end.checked_sub(start)?)?)))
        },
        reads "indexOf([B[B)I" => |text: Bytes, word: Bytes| Some(position(0, search(text.all(), word.all()))),
        reads "indexOf([BI[BII)I" => |text: Bytes, end: i32, word: Bytes, length: i32, start: i32| {
            let word = word.range(0, length).filter(|word| !word.is_empty())?;
            Some(position(start, search(text.range(start, end.checked_sub(start)?)?, word)))
        },
        writes "inflate([BI[CII)V" => |from: Bytes, at: i32, to: Array<u16>, start: i32, count: i32| {
            to.cells(start, count)?.iter().zip(from.range(at, count)?).for_each(|(to, &byte)| to.set(byte.into()));
            Some(())
        },
        writes "inflate([BI[BII)V" => |from: Bytes, at: i32, to: Bytes, start: i32, count: i32| {
            let from = from.range(at, count).filter(|_| from.0 != to.0)?;
            for ([low, high], &byte) in to.cells(start.checked_mul(2)?, count.checked_mul(2)?)?.as_chunks().0.iter().zip(from) {
                low.set(byte);
                high.set(0);
            }
            Some(())
        },
    }
    "java/lang/StringUTF16" {
        reads "equals([B[B)Z" => |a: Bytes, b: Bytes| Some(a.all() == b.all()),
        reads "compareTo([B[B)I" => |a: Bytes, b: Bytes| {
            Some(compare(units(a.0)?, units(b.0)?, mismatch(a.all(), b.all()).map(|at| at / 2)))
        },
        reads "compareToLatin1([B[B)I" => |a: Obj, b: Bytes| Some(-compare_mixed(b.all(), units(a)?)),
        reads "hashCode([B)I" => |bytes: Obj| Some(hash(0, units(bytes)?)),
        reads "indexOfChar([BIII)I" => |bytes: Obj, wanted: i32, start: i32, end: i32| {
            let units = range(units(bytes)?, start, end.checked_sub(start)?)?;
            Some(position(start, Some(span(units, |unit| i32::from(unit) != wanted)).filter(|&at| at < units.len())))
        },
        reads "indexOf([B[B)I" => |text: Obj, word: Obj| Some(position(0, search_units(units(text)?, non_empty(units(word)?)?))),
        reads "indexOf([BI[BII)I" => |text: Obj, end: i32, word: Obj, length: i32, start: i32| {
            search_part(units(text)?, start, end, range(units(word)?, 0, length)?)
        },
        reads "indexOfLatin1([B[B)I" => |text: Obj, word: Bytes| {
            Some(position(0, search_units(units(text)?, non_empty(word.all())?)))
        },
        reads "indexOfLatin1([BI[BII)I" => |text: Obj, end: i32, word: Bytes, length: i32, start: i32| {
            search_part(units(text)?, start, end, word.range(0, length)?)
        },
        writes "compress([CI[BII)I" => compress,
        writes "compress([BI[BII)I" => compress,
        writes "getChars([BII[CI)V" => |bytes: Obj, start: i32, end: i32, to: Array<u16>, at: i32| {
            let count = end.checked_sub(start)?;
            to.cells(at, count)?;
            range(units(bytes)?, start, count).map(|units| to.0.write_elements(at as usize, units))
        },
    }
    "java/lang/StringCoding" {
        reads "countPositives([BII)I" => |bytes: Bytes, start: i32, count: i32| {
            Some(span(bytes.range(start, count)?, |byte| byte.is_ascii()))
        },
        reads "hasNegatives([BII)Z" => |bytes: Bytes, start: i32, count: i32| Some(!bytes.range(start, count)?.is_ascii()),
        writes "implEncodeISOArray([BI[BII)I" => narrow::<0xff>,
        writes "implEncodeAsciiArray([CI[BII)I" => narrow::<0x7f>,
    }
    "sun/nio/cs/ISO_8859_1$Encoder" {
        writes "implEncodeISOArray([CI[BII)I" => narrow::<0xff>,
    }
}

/// An array of bytes or of `char`s.
fn units(array: Obj<'_>) -> Option<&[u16]> {
    Array::view(array)
}

fn position(start: i32, found: Option<usize>) -> i32 {
    found.map_or(-1, |at| start + at as i32)
}

fn compare<T: Copy + Into<i32>>(a: &[T], b: &[T], mismatch: Option<usize>) -> i32 {
    mismatch.map_or(a.len() as i32 - b.len() as i32, |at| a[at].into() - b[at].into())
}

fn compare_mixed(a: &[u8], b: &[u16]) -> i32 {
    let is_same =
        |(a, b): &(&[u8; 32], &[u16; 32])| a.iter().zip(*b).fold(true, |all, (&a, &b)| all & (u16::from(a) == b));
    let whole = 32 * a.as_chunks().0.iter().zip(b.as_chunks().0).take_while(is_same).count();
    let mut differences = a[whole..].iter().zip(&b[whole..]).map(|(&a, &b)| i32::from(a) - i32::from(b));
    differences.find(|&difference| difference != 0).unwrap_or(a.len() as i32 - b.len() as i32)
}

fn search(text: &[u8], word: &[u8]) -> Option<usize> {
    // Below this, preparing a search that is certain to take linear time costs more than it can save.
    const LONG: usize = 256;
    if word.is_empty() {
        return Some(0);
    }
    let Some(far) = text.get(LONG..).filter(|far| far.len() >= word.len()) else { return search_near(text, word) };
    search_near(&text[..LONG + word.len() - 1], word).or_else(|| Some(LONG + memchr::memmem::find(far, word)?))
}

/// Looks at eight places at a time for the word's first and last byte.
fn search_near(text: &[u8], word: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xff;
    let (first, last, tails) = (word[0], word[word.len() - 1], text.get(word.len() - 1..)?);
    let is_at = |&at: &usize| text[at..].iter().zip(word).all(|(byte, wanted)| byte == wanted);
    let Some(last_start) = tails.len().checked_sub(8) else { return (0..tails.len()).find(is_at) };
    let mut start = 0;
    loop {
        let eight = |bytes: &[u8]| bytes[start..].first_chunk().map(|&bytes| u64::from_le_bytes(bytes));
        let differences = (eight(text)? ^ (ONES * u64::from(first))) | (eight(tails)? ^ (ONES * u64::from(last)));
        // The top bit of each byte that is zero, and of a few above those.
        let mut candidates = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        while candidates != 0 {
            let at = start + candidates.trailing_zeros() as usize / 8;
            if is_at(&at) {
                return Some(at);
            }
            candidates &= candidates - 1;
        }
        if start == last_start {
            return None;
        }
        start = last_start.min(start + 8);
    }
}

fn non_empty<T>(word: &[T]) -> Option<&[T]> {
    (!word.is_empty()).then_some(word)
}

fn search_part<T: Copy + Into<u16>>(text: &[u16], start: i32, end: i32, word: &[T]) -> Option<i32> {
    Some(position(start, search_units(range(text, start, end.checked_sub(start)?)?, non_empty(word)?)))
}

/// Passes over whole blocks of places at which the word's first or last unit is wrong, in vectors.
fn search_units<T: Copy + Into<u16>>(text: &[u16], word: &[T]) -> Option<usize> {
    const BLOCK: usize = 16;
    let (first, last) = (word[0].into(), word[word.len() - 1].into());
    let tails = text.get(word.len() - 1..)?;
    let is_at = |&at: &usize| text[at..].iter().zip(word).all(|(&unit, &wanted)| unit == wanted.into());
    let Some(last_block) = tails.len().checked_sub(BLOCK) else { return (0..tails.len()).find(is_at) };
    // The last block may overlap the one before it.
    (0..tails.len()).step_by(BLOCK).map(|start| start.min(last_block)).find_map(|start| {
        let (heads, tails) = (text[start..].first_chunk::<BLOCK>()?, tails[start..].first_chunk::<BLOCK>()?);
        let fits = |nth: usize| (heads[nth] == first) & (tails[nth] == last);
        (0..BLOCK).fold(false, |any, nth| any | fits(nth)).then_some(())?;
        (0..BLOCK).filter(|&nth| fits(nth)).map(|nth| start + nth).find(is_at)
    })
}

/// How many elements from the first pass the test. Whole blocks are tested without a branch, in vectors.
#[inline(always)]
fn span<T: Copy>(elements: &[T], test: impl Fn(T) -> bool) -> usize {
    let passes = |block: &&[T; 32]| block.iter().fold(true, |all, &element| all & test(element));
    let whole = 32 * elements.as_chunks().0.iter().take_while(passes).count();
    whole + elements[whole..].iter().take_while(|&&element| test(element)).count()
}

/// Copies units to bytes until one is above `MOST`, and says how many it copied.
fn narrow<const MOST: u16>(from: Obj, at: i32, to: Bytes, start: i32, count: i32) -> Option<usize> {
    let units = range(units(from)?, at, count).filter(|_| from != to.0)?;
    let units = &units[..span(units, |unit| unit <= MOST)];
    to.cells(start, count)?.iter().zip(units).for_each(|(byte, &unit)| byte.set(unit as u8));
    Some(units.len())
}

/// What it gives for text that is not Latin-1 differs between releases of one JDK.
fn compress(from: Obj, at: i32, to: Bytes, start: i32, count: i32) -> Option<usize> {
    narrow::<0xff>(from, at, to, start, count).filter(|&copied| copied == count as usize)
}
