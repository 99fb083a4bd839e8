//! Copying elements that other threads may be reading or writing.
//!
//! `memmove` may move single bytes, so a racing thread could see half of an old element and half of a new one. Here
//! every move covers whole elements, and a processor splits a move only between cache lines.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::uint8x16_t as Vector;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m128i as Vector, __m256i as WideVector};
#[cfg(target_arch = "x86_64")]
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[cfg(target_arch = "x86_64")]
static AVOIDS_AVX2: AtomicBool = AtomicBool::new(false);

/// Keeps the VM's own loops to the instructions that every processor has.
pub fn avoid_wide_vectors() {
    #[cfg(target_arch = "x86_64")]
    AVOIDS_AVX2.store(true, Relaxed);
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn has_wide_vectors() -> bool {
    is_x86_feature_detected!("avx2") && !AVOIDS_AVX2.load(Relaxed)
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned<T>(T);

/// As `Unsafe.copyMemory`, which takes whatever the addresses and the size are all multiples of for the element's size.
///
/// # Safety
/// Both ranges must be valid.
#[inline]
pub unsafe fn memory(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: by the caller's promise.
    unsafe {
        if (to.addr() | from.addr() | bytes).is_multiple_of(2) {
            elements(to, from, bytes)
        } else {
            to.copy_from(from, bytes)
        }
    }
}

/// As `memmove`, for elements of 2, 4 or 8 bytes.
///
/// # Safety
/// Both ranges must be valid, and both addresses and the size must be multiples of the element's size.
#[inline]
pub unsafe extern "C" fn elements(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: by the caller's promise. Each arm has between one and two of its units, or more for a loop.
    unsafe {
        match bytes {
            0..2 => {}
            2..4 => ends::<u16, 1>(to, from, bytes),
            4..8 => ends::<u32, 1>(to, from, bytes),
            8..16 => ends::<u64, 1>(to, from, bytes),
            16..=32 => ends::<Vector, 1>(to, from, bytes),
            33..=64 => ends::<Vector, 2>(to, from, bytes),
            65..=128 => ends::<Vector, 4>(to, from, bytes),
            #[cfg(target_arch = "x86_64")]
            _ if has_wide_vectors() => wide_blocks(to, from, bytes),
            _ => blocks::<Vector>(to, from, bytes),
        }
    }
}

/// Volatile, so that the compiler does not make a `memmove` of it.
#[inline(always)]
unsafe fn load<T: Copy, const N: usize>(from: *const u8) -> [T; N] {
    // SAFETY: the caller's range holds them.
    std::array::from_fn(|nth| unsafe { from.cast::<Unaligned<T>>().add(nth).read_volatile().0 })
}

#[inline(always)]
unsafe fn store<T: Copy, const N: usize>(to: *mut u8, units: [T; N]) {
    for (nth, unit) in units.into_iter().enumerate() {
        // SAFETY: the caller's range holds them.
        unsafe { to.cast::<Unaligned<T>>().add(nth).write_volatile(Unaligned(unit)) };
    }
}

/// Copies the first `N` units and the last `N`, which together cover the range.
#[inline(always)]
unsafe fn ends<T: Copy, const N: usize>(to: *mut u8, from: *const u8, bytes: usize) {
    let last = bytes - size_of::<[T; N]>();
    // SAFETY: both parts lie in the ranges.
    unsafe {
        let (head, tail) = (load::<T, N>(from), load::<T, N>(from.add(last)));
        store(to, head);
        store(to.add(last), tail);
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn wide_blocks(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: by the caller's promise.
    unsafe { blocks::<WideVector>(to, from, bytes) }
}

/// For more than one block of four units. The loop stores at aligned addresses, and leaves the ends for last.
#[inline(always)]
unsafe fn blocks<T: Copy>(to: *mut u8, from: *const u8, bytes: usize) {
    let (unit, block) = (size_of::<T>(), size_of::<[T; 4]>());
    // SAFETY: every offset lies in the ranges, and the direction lets no store reach what is still to be loaded.
    unsafe {
        if to.addr().wrapping_sub(from.addr()) >= bytes {
            let (head, tail) = (load::<T, 1>(from), load::<T, 4>(from.add(bytes - block)));
            let mut at = unit - to.addr() % unit;
            while at < bytes - block {
                store(to.add(at), load::<T, 4>(from.add(at)));
                at += block;
            }
            store(to.add(bytes - block), tail);
            store(to, head);
        } else {
            let (head, tail) = (load::<T, 4>(from), load::<T, 1>(from.add(bytes - unit)));
            let mut end = bytes - (to.addr() + bytes) % unit;
            while end > block {
                end -= block;
                store(to.add(end), load::<T, 4>(from.add(end)));
            }
            store(to, head);
            store(to.add(bytes - unit), tail);
        }
    }
}

/// Runs a loop with the widest vectors that the processor has.
#[inline(always)]
pub fn with_wide_vectors<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_wide_vectors() {
        #[target_feature(enable = "avx2")]
        fn widened<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: the processor has the feature.
        return unsafe { widened(body) };
    }
    body()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_size_and_overlap_copies_as_memmove_does() {
        let original: Vec<u16> = (0..700).collect();
        for count in (0..300).chain([511, 512]) {
            for (from, to) in [0, 1, 7, 16, 65, 180].into_iter().flat_map(|to| [0, 3, 16, 64].map(|from| (from, to))) {
                let (mut expected, mut actual) = (original.clone(), original.clone());
                expected.copy_within(from..from + count, to);
                let start = actual.as_mut_ptr();
                // SAFETY: both ranges lie in the vector.
                unsafe { super::elements(start.add(to).cast(), start.add(from).cast(), 2 * count) };
                assert!(actual == expected, "{count} elements from {from} to {to}");
            }
        }
    }
}
