//! The low address space: metadata and cards below 2 GB, the heap below 2^32 times the alignment of objects.
//!
//! Fixed low addresses let a class, a method or the card table be an immediate operand, and let a reference be
//! widened by one shift.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use peaberry_layout::LEAST_ALIGNMENT;
use peaberry_platform::fatal;
use peaberry_platform::memory::{HUGE_PAGE, Reservation, STEP};
use rustc_hash::FxHashMap;

static SHIFT: AtomicU32 = AtomicU32::new(LEAST_ALIGNMENT.ilog2());

/// Comes before the first heap or class is made.
pub fn align_objects(alignment: usize) {
    assert!(alignment.is_power_of_two() && (LEAST_ALIGNMENT..=64).contains(&alignment));
    SHIFT.store(alignment.ilog2(), Ordering::Relaxed);
}

/// The base-2 logarithm of [`alignment`].
#[inline(always)]
pub fn shift() -> u32 {
    // SAFETY: it is written before there is a second thread. An atomic load would be repeated at each use.
    unsafe { SHIFT.as_ptr().read() }
}

/// Of the addresses and sizes of objects.
#[inline(always)]
pub fn alignment() -> usize {
    1 << shift()
}

/// The first address that a narrow reference cannot reach.
pub fn limit() -> usize {
    alignment() << u32::BITS
}

const METADATA_BYTES: usize = 512 << 20;
const SMALLEST_HOLE: usize = 64 << 10;

/// A bump allocator with a free list per size class.
struct Metadata {
    space: Reservation,
    top: usize,
    committed: usize,
    used: usize,
    free: FxHashMap<usize, Vec<u32>>,
    /// Free ranges below the top, the lowest last.
    holes: Vec<Range<usize>>,
}

fn metadata() -> &'static Mutex<Metadata> {
    static METADATA: OnceLock<Mutex<Metadata>> = OnceLock::new();
    METADATA.get_or_init(|| {
        let space = Reservation::within(4 * STEP, 1 << 31, METADATA_BYTES)
            .unwrap_or_else(|error| fatal(format_args!("cannot reserve the class space: {error}")));
        space.prefer_huge_pages();
        let (free, holes) = Default::default();
        Mutex::new(Metadata { space, top: space.start(), committed: space.start(), used: 0, free, holes })
    })
}

impl Metadata {
    /// Class definition stops with an `OutOfMemoryError` well before the space is full.
    fn bump(&mut self, bytes: usize) -> usize {
        if let Some(index) = self.holes.iter().rposition(|hole| hole.len() >= bytes) {
            let start = self.holes[index].start;
            self.holes[index].start += bytes;
            if self.holes[index].is_empty() {
                self.holes.remove(index);
            }
            return start;
        }
        self.top += bytes;
        if self.top > self.space.end() {
            fatal(format_args!("the class space of {} MB is full", METADATA_BYTES >> 20));
        } else if self.top > self.committed {
            self.committed = self.top.next_multiple_of(HUGE_PAGE);
            if let Err(error) = self.space.commit(self.space.start(), self.committed) {
                fatal(format_args!("the system has no more memory for classes: {error}"));
            }
        }
        self.top - bytes
    }
}

/// Rounds up to one of eight sizes per power of two, so that freed blocks find a second use.
fn size_class(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 16).max(16))
}

/// Bytes of class space in use, and its capacity.
pub(crate) fn metadata_usage() -> (usize, usize) {
    (metadata().lock().used, METADATA_BYTES)
}

/// Joins long runs of freed blocks, so that they serve requests of any size, and gives their pages back.
pub(crate) fn join_freed_blocks() {
    let Metadata { space, free, holes, .. } = &mut *metadata().lock();
    let freed = free.drain().flat_map(|(bytes, starts)| starts.into_iter().map(move |at| (at as usize, bytes, true)));
    let mut blocks: Vec<_> = freed.chain(holes.drain(..).map(|hole| (hole.start, hole.len(), false))).collect();
    blocks.sort_unstable();
    for run in blocks.chunk_by(|low, high| low.0 + low.1 == high.0).rev() {
        let hole = run[0].0..run[0].0 + run.iter().map(|block| block.1).sum::<usize>();
        if hole.len() < SMALLEST_HOLE && run.iter().all(|block| block.2) {
            run.iter().for_each(|&(start, bytes, _)| free.entry(bytes).or_default().push(start as u32));
        } else {
            // SAFETY: the blocks are free.
            unsafe { space.release(hole.start.next_multiple_of(HUGE_PAGE), hole.end / HUGE_PAGE * HUGE_PAGE) };
            holes.push(hole);
        }
    }
}

/// Uninitialised class space, aligned to 16 bytes.
pub(crate) fn allocate(bytes: usize) -> NonNull<u8> {
    let bytes = size_class(bytes);
    let mut space = metadata().lock();
    space.used += bytes;
    let address = match space.free.get_mut(&bytes).and_then(Vec::pop) {
        Some(address) => address as usize,
        None => space.bump(bytes),
    };
    NonNull::new(address as *mut u8).expect("the class space does not start at zero")
}

/// # Safety
/// The block must come from [`allocate`] with the same size, and never be used again.
pub(crate) unsafe fn free(address: usize, bytes: usize) {
    let bytes = size_class(bytes);
    let mut space = metadata().lock();
    space.used -= bytes;
    space.free.entry(bytes).or_default().push(address as u32);
}

/// Moves `items` into the class space.
pub(crate) fn allocate_slice<T: 'static>(items: Vec<T>) -> &'static [T] {
    if items.is_empty() {
        return &[];
    }
    let (length, start) = (items.len(), allocate(size_of_val(&*items)).cast::<T>());
    // SAFETY: the block has room for every item and is aligned for all metadata types.
    unsafe {
        items.into_iter().enumerate().for_each(|(index, item)| start.add(index).write(item));
        std::slice::from_raw_parts(start.as_ptr(), length)
    }
}

/// # Safety
/// `items` must come from [`allocate_slice`] and never be used again.
pub(crate) unsafe fn free_slice<T>(items: *const [T]) {
    if items.is_empty() {
        return;
    }
    // SAFETY: by the caller's promise.
    unsafe {
        items.cast_mut().drop_in_place();
        free(items.cast::<T>() as usize, items.len() * size_of::<T>());
    }
}

/// A box in the class space, so that its address is a short operand, and it lies near other metadata.
pub struct LowBox<T: 'static>(&'static T);

impl<T> LowBox<T> {
    pub fn new(value: T) -> Self {
        Self(&allocate_slice(vec![value])[0])
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self.0) as usize
    }
}

impl<T> std::ops::Deref for LowBox<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> Drop for LowBox<T> {
    fn drop(&mut self) {
        // SAFETY: `new` allocated this one item, and no borrow of it outlives the box.
        unsafe { free_slice(std::ptr::slice_from_raw_parts(self.0, 1)) }
    }
}

/// A type whose values all live in the class space.
///
/// # Safety
/// Every reference to the type must have an address below 2 GB.
pub unsafe trait Low: Sized + 'static {
    #[inline(always)]
    fn address(&self) -> u32 {
        std::ptr::from_ref(self) as usize as u32
    }

    /// # Safety
    /// `address` must be the [`Low::address`] of a value that has not been unloaded.
    #[inline(always)]
    unsafe fn from_address(address: u32) -> &'static Self {
        // SAFETY: by the caller's promise.
        unsafe { &*(address as usize as *const Self) }
    }
}

/// A nullable, atomic 32-bit pointer into the class space.
#[repr(transparent)]
pub struct LowPtr<T>(AtomicU32, PhantomData<T>);

impl<T: Low> LowPtr<T> {
    pub const fn null() -> Self {
        Self(AtomicU32::new(0), PhantomData)
    }

    pub fn new(value: Option<&'static T>) -> Self {
        Self(AtomicU32::new(value.map_or(0, T::address)), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        let address = self.0.load(Ordering::Acquire);
        // SAFETY: only addresses of `T` are stored, and holders of weak pointers clear them at unloading.
        (address != 0).then(|| unsafe { T::from_address(address) })
    }

    #[inline(always)]
    pub fn is(&self, value: &T) -> bool {
        self.0.load(Ordering::Relaxed) == value.address()
    }

    #[inline(always)]
    /// False if it was not null.
    pub fn set_if_null(&self, value: &'static T) -> bool {
        self.0.compare_exchange(0, value.address(), Ordering::AcqRel, Ordering::Acquire).is_ok()
    }

    #[inline]
    pub fn set(&self, value: Option<&'static T>) {
        self.0.store(value.map_or(0, T::address), Ordering::Release);
    }
}

impl<T: Low> Default for LowPtr<T> {
    fn default() -> Self {
        Self::new(None)
    }
}
