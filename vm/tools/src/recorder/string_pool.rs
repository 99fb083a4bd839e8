//! The strings that events of Java classes refer to by a key.
//!
//! The class library has such a pool, but it hands out keys whose constants are in another chunk: it is emptied only
//! some time after a chunk has ended, and shows a key to other threads before the VM has the constant. This one stands
//! in for it. No safepoint divides its steps, and it is emptied while the world is stopped.

use std::hash::BuildHasher;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::RwLock;
use peaberry_runtime::Obj;
use peaberry_vm::text;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::encoding;
use super::store::STORE;

/// Above those of the class library's pool, which a debugger or `-XX:DisableIntrinsic` brings back.
const FIRST_KEY: i64 = 1 << 32;
/// The bytes of the strings that one chunk pools.
const CAPACITY: usize = 4 << 20;

static POOL: LazyLock<RwLock<Pool>> = LazyLock::new(RwLock::default);
/// Hashes of strings that have been written in full. One that never comes again is not worth a constant.
static RECENT: [AtomicU32; 256] = [const { AtomicU32::new(0) }; 256];

#[derive(Default)]
struct Pool {
    /// For UTF-16 and for Latin-1.
    keys: [FxHashMap<Box<[u8]>, i64>; 2],
    size: usize,
    issued: i64,
}

/// `None` if the event is to hold the string itself.
pub fn key(string: Obj) -> Option<i64> {
    text::with_bytes(string, |bytes, is_latin1| {
        let known = |pool: &Pool| pool.keys[usize::from(is_latin1)].get(bytes).copied();
        if let Some(key) = known(&POOL.read()) {
            return Some(key);
        }
        let hash = FxBuildHasher.hash_one(bytes) as u32;
        if RECENT[hash as usize % RECENT.len()].swap(hash, Relaxed) != hash {
            return None;
        }
        let mut pool = POOL.write();
        known(&pool).or_else(|| {
            pool.size = Some(pool.size + bytes.len()).filter(|&size| size <= CAPACITY)?;
            pool.issued += 1;
            let key = FIRST_KEY + pool.issued;
            add_constant(key, string);
            pool.keys[usize::from(is_latin1)].insert(bytes.into(), key);
            Some(key)
        })
    })
}

pub fn add_constant(key: i64, string: Obj) {
    STORE.lock().constants.add("java.lang.String", key as u64, |_, out| encoding::units(out, &text::to_utf16(string)));
}

pub fn begin_chunk() {
    let mut pool = POOL.write();
    (pool.keys, pool.size) = Default::default();
}
