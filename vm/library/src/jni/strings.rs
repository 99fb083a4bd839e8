//! Strings. C code always gets a copy.

use std::ops::Range;

use peaberry_classfile::Mutf8Buf;
use peaberry_runtime::{Handle, Mutator, Obj, Throws};
use peaberry_vm::{strings, text};

use super::arrays::no_room_for_copy;
use super::{Env, Reference, Text, copies};

pub(super) unsafe extern "C" fn new(env: Env, units: *const u16, length: i32) -> Reference {
    // SAFETY: C code lends that many units, though it may pass null for none.
    let units = if length > 0 { unsafe { std::slice::from_raw_parts(units, length as usize) } } else { &[] };
    env.produce(|thread| strings::from_utf16(thread, units.iter().copied()).map(Some))
}

pub(super) extern "C" fn new_utf(env: Env, text: Text) -> Reference {
    env.produce(|thread| text.get().map(|_| strings::from_mutf8(thread, text.mutf8())).transpose())
}

pub(super) extern "C" fn length(env: Env, string: Reference) -> u64 {
    env.attempt(|thread| Ok(text::length(string.non_null(thread)?.obj(thread)) as u64))
}

pub(super) extern "C" fn utf_length_as_long(env: Env, string: Reference) -> u64 {
    env.attempt(|thread| Ok(text::to_mutf8(string.non_null(thread)?.obj(thread)).len() as u64))
}

pub(super) extern "C" fn utf_length(env: Env, string: Reference) -> i32 {
    utf_length_as_long(env, string).try_into().unwrap_or(i32::MAX - 1)
}

/// The characters with a zero after them, on which some C code relies.
fn terminated<T: Copy + Default>(
    env: Env,
    string: Reference,
    is_copy: Option<&mut bool>,
    encode: fn(Obj) -> Vec<T>,
) -> *mut T {
    env.run(|thread| string.get(thread).map(encode)).map_or(std::ptr::null_mut(), |mut text| {
        text.push(T::default());
        let copy = copies::lend(&text, is_copy);
        if copy.is_null() {
            env.attempt::<()>(|thread| Err(no_room_for_copy(thread)));
        }
        copy
    })
}

pub(super) extern "C" fn chars(env: Env, string: Reference, is_copy: Option<&mut bool>) -> *mut u16 {
    terminated(env, string, is_copy, text::to_utf16)
}

pub(super) extern "C" fn utf_chars(env: Env, string: Reference, is_copy: Option<&mut bool>) -> *mut u8 {
    terminated(env, string, is_copy, |string| text::to_mutf8(string).0)
}

pub(super) unsafe extern "C" fn release(_: Env, _string: Reference, copy: *mut u8) {
    // SAFETY: C code hands back what it was lent.
    unsafe { copies::free(copy) }
}

fn checked<'s>(
    thread: &mut Mutator<'s>,
    string: Reference,
    start: i32,
    count: i32,
) -> Throws<(Handle<'s>, Range<usize>)> {
    let string = string.non_null(thread)?;
    let range = super::region(start, count, text::length(string.obj(thread)));
    Ok((string, range.ok_or_else(|| raise!(thread, StringIndexOutOfBoundsException))?))
}

pub(super) unsafe extern "C" fn region(env: Env, string: Reference, start: i32, count: i32, buffer: *mut u16) {
    env.attempt(|thread| {
        let units =
            checked(thread, string, start, count).map(|(string, range)| text::region(string.obj(thread), range))?;
        if !units.is_empty() {
            // SAFETY: C code lends a buffer for the region.
            unsafe { buffer.copy_from(units.as_ptr(), units.len()) };
        }
        Ok(())
    });
}

pub(super) unsafe extern "C" fn utf_region(env: Env, string: Reference, start: i32, count: i32, buffer: *mut u8) {
    env.attempt(|thread| {
        let (string, range) = checked(thread, string, start, count)?;
        let mut bytes = Mutf8Buf::from_utf16(text::region(string.obj(thread), range)).0;
        // The specification does not promise the zero, but the JDK's own C code needs it.
        bytes.push(0);
        if !buffer.is_null() {
            // SAFETY: C code lends a buffer for the region.
            unsafe { buffer.copy_from(bytes.as_ptr(), bytes.len()) };
        }
        Ok(())
    });
}
