//! `java.lang.String`: making and interning.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use parking_lot::Mutex;
use peaberry_classfile::{BasicType, Mutf8};
use peaberry_runtime::root::Strength;
use peaberry_runtime::{Handle, Obj, Root, Thread, Throws};
use rustc_hash::FxBuildHasher;

use crate::known::STRING;
use crate::text::{CODER, LATIN1, UTF16, VALUE, with_bytes};
use crate::{exception, objects, primitives, vm};

fn allocate(thread: &Thread, coder: u8, bytes: &[u8]) -> Option<Handle> {
    let value = thread.handle(vm().heap.allocate_array(thread, primitives::array_of(BasicType::Byte), bytes.len())?);
    value.obj().with_elements(|elements| elements.copy_from_slice(bytes));
    let string = vm().heap.allocate_instance(thread, STRING.get())?;
    VALUE.set(string, Some(value));
    CODER.set(string, coder);
    objects::freeze();
    Some(thread.handle(string))
}

fn encoded(thread: &Thread, coder: u8, bytes: &[u8]) -> Throws<Handle> {
    allocate(thread, coder, bytes).ok_or_else(|| exception::out_of_memory(thread, exception::HEAP_SPACE))
}

/// `None` if the heap is full.
pub(crate) fn try_from_latin1(thread: &Thread, text: &[u8]) -> Option<Handle> {
    allocate(thread, LATIN1, text)
}

pub fn from_utf16(thread: &Thread, units: impl Iterator<Item = u16> + Clone) -> Throws<Handle> {
    match units.clone().map(u8::try_from).collect::<Result<Vec<u8>, _>>() {
        Ok(latin1) => encoded(thread, LATIN1, &latin1),
        Err(_) => encoded(thread, UTF16, &units.flat_map(u16::to_ne_bytes).collect::<Vec<u8>>()),
    }
}

pub fn new(thread: &Thread, text: &str) -> Throws<Handle> {
    if text.is_ascii() { encoded(thread, LATIN1, text.as_bytes()) } else { from_utf16(thread, text.encode_utf16()) }
}

pub fn from_mutf8(thread: &Thread, text: &Mutf8) -> Throws<Handle> {
    if text.is_ascii() { encoded(thread, LATIN1, text) } else { from_utf16(thread, text.utf16()) }
}

/// The interned strings with their hashes, held weakly.
static INTERNED: Mutex<HashTable<(u64, Root)>> = Mutex::new(HashTable::new());

fn find_interned(table: &HashTable<(u64, Root)>, bytes: &[u8], is_latin1: bool) -> Option<Obj> {
    let hash = FxBuildHasher.hash_one(bytes);
    let equal = |&other: &Obj| with_bytes(other, |theirs, latin1| theirs == bytes && latin1 == is_latin1);
    table.iter_hash(hash).filter(|entry| entry.0 == hash).filter_map(|entry| entry.1.get()).find(equal)
}

/// `String.intern`. Not a safepoint.
pub fn intern(string: Obj) -> Obj {
    let mut table = INTERNED.lock();
    with_bytes(string, |bytes, is_latin1| {
        find_interned(&table, bytes, is_latin1).unwrap_or_else(|| {
            if table.len() == table.capacity() {
                table.extract_if(|entry| entry.1.get().is_none()).for_each(|entry| entry.1.release());
                // Room for as many again, so that sweeping costs a constant per string.
                let live = table.len();
                table.reserve(live, |entry| entry.0);
            }
            let hash = FxBuildHasher.hash_one(bytes);
            table.insert_unique(hash, (hash, Root::new(Strength::Weak, Some(string))), |entry| entry.0);
            string
        })
    })
}

/// The interned string with that text.
pub fn interned(thread: &Thread, text: &Mutf8) -> Throws<Handle> {
    let known = text.is_ascii().then(|| find_interned(&INTERNED.lock(), text, true)).flatten();
    let string = match known {
        Some(string) => string,
        None => intern(from_mutf8(thread, text)?.obj()),
    };
    Ok(thread.handle(string))
}
