//! The copies of arrays and strings that C code is lent. Under `-Xcheck:jni` each lies between two guards.

use parking_lot::Mutex;
use peaberry_vm::vm;
use rustc_hash::{FxBuildHasher, FxHashMap};

const GUARD: [u8; 32] = [0xAB; 32];

/// The size of each guarded copy, by its address.
static GUARDED: Mutex<FxHashMap<usize, usize>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

fn guard() -> &'static [u8] {
    if vm().options.check_jni { &GUARD } else { &[] }
}

/// Null if there is no memory.
pub(super) fn lend<T: Copy>(values: &[T], is_copy: Option<&mut bool>) -> *mut T {
    let (guard, size) = (guard(), size_of_val(values));
    // SAFETY: the block has room for the values and both guards.
    unsafe {
        let block = libc::malloc((size + 2 * guard.len()).max(1)).cast::<u8>();
        if block.is_null() {
            return block.cast();
        }
        let copy = block.add(guard.len());
        copy.copy_from_nonoverlapping(values.as_ptr().cast(), size);
        if !guard.is_empty() {
            [block, copy.add(size)].into_iter().for_each(|at| at.copy_from_nonoverlapping(guard.as_ptr(), guard.len()));
            GUARDED.lock().insert(copy.addr(), size);
        }
        is_copy.into_iter().for_each(|is_copy| *is_copy = true);
        copy.cast()
    }
}

/// # Safety
/// `copy` must be null, or come from [`lend`] and never be used again.
pub(super) unsafe fn free(copy: *mut u8) {
    if !copy.is_null() {
        if !guard().is_empty() {
            GUARDED.lock().remove(&copy.addr());
        }
        // SAFETY: by the caller's promise.
        unsafe { libc::free(copy.sub(guard().len()).cast()) }
    }
}

/// The size of a guarded copy, if there is one at that address and both its guards are whole.
pub(super) fn intact_size(copy: *const u8) -> Option<usize> {
    let size = *GUARDED.lock().get(&copy.addr())?;
    // SAFETY: `lend` has put guards there.
    let guards = unsafe { [copy.sub(GUARD.len()), copy.add(size)].map(|at| at.cast::<[u8; GUARD.len()]>().read()) };
    (guards == [GUARD; 2]).then_some(size)
}
