//! `java.lang.String`: making and interning.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use parking_lot::Mutex;
use peaberry_classfile::{BasicType, Mutf8};
use peaberry_runtime::root::{Global, Strength};
use peaberry_runtime::{Handle, Mutator, Obj, Throws};
use rustc_hash::FxBuildHasher;

use crate::known::STRING;
use crate::text::{CODER, LATIN1, UTF16, VALUE, with_bytes};
use crate::{exception, objects, primitives, vm};

fn allocate<'s>(thread: &mut Mutator<'s>, coder: u8, bytes: &[u8]) -> Option<Handle<'s>> {
    let value = vm().heap.allocate_array(thread, primitives::array_of(BasicType::Byte), bytes.len())?;
    value.obj(thread).write_elements(0, bytes);
    let string = vm().heap.allocate_instance(thread, STRING.get())?;
    VALUE.set(string, Some(value));
    CODER.set(string, coder);
    objects::freeze();
    Some(string)
}

fn encoded<'s>(thread: &mut Mutator<'s>, coder: u8, bytes: &[u8]) -> Throws<Handle<'s>> {
    allocate(thread, coder, bytes).ok_or_else(|| exception::out_of_memory(thread, exception::HEAP_SPACE))
}

/// `None` if the heap is full.
pub(crate) fn try_from_latin1<'s>(thread: &mut Mutator<'s>, text: &[u8]) -> Option<Handle<'s>> {
    allocate(thread, LATIN1, text)
}

pub fn from_utf16<'s>(thread: &mut Mutator<'s>, units: impl Iterator<Item = u16> + Clone) -> Throws<Handle<'s>> {
    match units.clone().map(u8::try_from).collect::<Result<Vec<u8>, _>>() {
        Ok(latin1) => encoded(thread, LATIN1, &latin1),
        Err(_) => encoded(thread, UTF16, &units.flat_map(u16::to_ne_bytes).collect::<Vec<u8>>()),
    }
}

pub fn new<'s>(thread: &mut Mutator<'s>, text: &str) -> Throws<Handle<'s>> {
    if text.is_ascii() { encoded(thread, LATIN1, text.as_bytes()) } else { from_utf16(thread, text.encode_utf16()) }
}

pub fn from_mutf8<'s>(thread: &mut Mutator<'s>, text: &Mutf8) -> Throws<Handle<'s>> {
    if text.is_ascii() { encoded(thread, LATIN1, text) } else { from_utf16(thread, text.utf16()) }
}

/// The interned strings with their hashes, held weakly.
static INTERNED: Mutex<HashTable<(u64, Global)>> = Mutex::new(HashTable::new());

pub fn is_interned(thread: &Mutator, string: Obj) -> bool {
    let known = with_bytes(string, |bytes, is_latin1| find_interned(thread, &INTERNED.lock(), bytes, is_latin1));
    known == Some(string)
}

fn find_interned<'t>(
    thread: &'t Mutator,
    table: &HashTable<(u64, Global)>,
    bytes: &[u8],
    is_latin1: bool,
) -> Option<Obj<'t>> {
    let hash = FxBuildHasher.hash_one(bytes);
    let equal = |&other: &Obj| with_bytes(other, |theirs, latin1| theirs == bytes && latin1 == is_latin1);
    table.iter_hash(hash).filter(|entry| entry.0 == hash).filter_map(|entry| entry.1.get(thread)).find(equal)
}

/// `String.intern`. Not a safepoint.
pub fn intern<'t>(thread: &'t Mutator, string: Obj<'t>) -> Obj<'t> {
    let mut table = INTERNED.lock();
    with_bytes(string, |bytes, is_latin1| {
        find_interned(thread, &table, bytes, is_latin1).unwrap_or_else(|| {
            if table.len() == table.capacity() {
                table.retain(|entry| entry.1.get(thread).is_some());
                // Room for as many again, so that sweeping costs a constant per string.
                let live = table.len();
                table.reserve(live, |entry| entry.0);
            }
            let hash = FxBuildHasher.hash_one(bytes);
            table.insert_unique(hash, (hash, Global::new(Strength::Weak, Some(string))), |entry| entry.0);
            string
        })
    })
}

/// The interned string with that text.
pub fn interned<'s>(thread: &mut Mutator<'s>, text: &Mutf8) -> Throws<Handle<'s>> {
    if let Some(known) = text.is_ascii().then(|| find_interned(thread, &INTERNED.lock(), text, true)).flatten() {
        return Ok(thread.handle(known));
    }
    let fresh = from_mutf8(thread, text)?;
    Ok(thread.handle(intern(thread, fresh.obj(thread))))
}
