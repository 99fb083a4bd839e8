//! Reading a `java.lang.String`.

use peaberry_classfile::Mutf8Buf;
use peaberry_runtime::Obj;
use peaberry_runtime::class::Reference;

use crate::known::{KnownField, STRING};

pub(crate) static VALUE: KnownField<Reference> = STRING.field("value");

pub(crate) static CODER: KnownField<u8> = STRING.field("coder");

pub(crate) const LATIN1: u8 = 0;

pub(crate) const UTF16: u8 = 1;

/// Lends the string's bytes to `read`, with whether they are Latin-1 rather than UTF-16.
pub fn with_bytes<R>(string: Obj, read: impl FnOnce(&[u8], bool) -> R) -> R {
    let is_latin1 = CODER.get(string) == LATIN1;
    // JNI and `Unsafe` can make a string without running its constructor.
    match VALUE.get(string) {
        // SAFETY: a string's bytes never change.
        Some(value) => read(unsafe { value.lend_elements() }, is_latin1),
        None => read(&[], true),
    }
}

/// In UTF-16 units.
pub fn length(string: Obj) -> usize {
    with_bytes(string, |bytes, is_latin1| if is_latin1 { bytes.len() } else { bytes.len() / 2 })
}

/// The UTF-16 units in `range`, which lies within the string.
pub fn region(string: Obj, range: std::ops::Range<usize>) -> Vec<u16> {
    with_bytes(string, |bytes, is_latin1| match is_latin1 {
        true => bytes[range].iter().map(|&byte| byte.into()).collect(),
        false => bytes.as_chunks().0[range].iter().map(|&pair| u16::from_ne_bytes(pair)).collect(),
    })
}

pub fn to_utf16(string: Obj) -> Vec<u16> {
    region(string, 0..length(string))
}

pub fn to_mutf8(string: Obj) -> Mutf8Buf {
    let is_plain = |bytes: &[u8]| bytes.is_ascii() && !bytes.contains(&0);
    let plain = with_bytes(string, |bytes, is_latin1| (is_latin1 && is_plain(bytes)).then(|| bytes.to_vec()));
    plain.map_or_else(|| Mutf8Buf::from_utf16(to_utf16(string)), Mutf8Buf)
}

/// With U+FFFD for a lone surrogate.
pub fn to_rust(string: Obj) -> String {
    String::from_utf16_lossy(&to_utf16(string))
}

/// A binary name such as `java.lang.Object` in internal form.
pub fn to_internal_name(string: Obj) -> Mutf8Buf {
    let mut name = to_mutf8(string);
    name.0.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = b'/');
    name
}
