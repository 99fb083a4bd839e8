//! The layout of objects, and raw access to them.
//!
//! ```text
//! instance   | class u32 | mark u32 | fields ...
//! array      | class u32 | mark u32 | length i32 | padding | elements ...
//! ```
//!
//! The accessors trust the offset and type that they are given: callers take both from a [`crate::Field`] of the
//! object's class, or from verified bytecode.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU32, Ordering, fence};

use peaberry_layout::{
    ALIGNMENT, CLASS_OFFSET, ELEMENTS_OFFSET, HEADER_BYTES, LENGTH_OFFSET, MARK_OFFSET, MIRROR_SIZE_OFFSET,
    MIRRORED_CLASS_OFFSET,
};
use peaberry_platform::copy;

use crate::class::{Class, ClassRef, Shape};
use crate::heap::cards;
use crate::space::Low;

/// A reference as the heap stores it: the address divided by [`ALIGNMENT`], or zero for null.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Narrow(pub u32);

impl Narrow {
    pub const SHIFT: u32 = ALIGNMENT.trailing_zeros();
    pub const BYTES: usize = size_of::<Self>();
    /// The first address that a narrow reference cannot reach.
    pub const LIMIT: usize = 1 << (u32::BITS + Self::SHIFT);

    #[inline(always)]
    pub fn new(object: Option<Obj>) -> Self {
        Self((Obj::to_bits(object) >> Self::SHIFT) as u32)
    }

    #[inline(always)]
    pub fn widen(self) -> Option<Obj> {
        NonZeroUsize::new((self.0 as usize) << Self::SHIFT).map(Obj)
    }
}

/// A type for which any bits are a value, so that it can be read from a field or an array.
///
/// # Safety
/// The type must have no invalid bit patterns.
pub unsafe trait Primitive: Copy + 'static {}

macro_rules! primitives {
    ($($type:ty),*) => {$(
        // SAFETY: numbers have no invalid bit patterns.
        unsafe impl Primitive for $type {}
    )*};
}
primitives!(u8, i8, u16, i16, u32, i32, u64, i64, usize, f32, f64);

/// The address of an object, valid until the next safepoint.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Obj(NonZeroUsize);

impl Obj {
    /// # Safety
    /// `bits` must be zero or the current address of an object.
    #[inline(always)]
    pub unsafe fn from_bits(bits: u64) -> Option<Self> {
        NonZeroUsize::new(bits as usize).map(Self)
    }

    #[inline(always)]
    pub(crate) fn at(address: usize) -> Self {
        debug_assert!(address != 0 && address.is_multiple_of(ALIGNMENT));
        // SAFETY: the heap does not contain address zero.
        Self(unsafe { NonZeroUsize::new_unchecked(address) })
    }

    #[inline(always)]
    pub fn to_bits(object: Option<Self>) -> u64 {
        object.map_or(0, |object| object.address() as u64)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.get()
    }

    #[inline(always)]
    pub fn class(self) -> ClassRef {
        // SAFETY: an object keeps its class loaded.
        unsafe { Class::from_address(self.get(CLASS_OFFSET)) }
    }

    #[inline(always)]
    pub(crate) fn mark(self) -> &'static AtomicU32 {
        // SAFETY: every object has an aligned mark word.
        unsafe { AtomicU32::from_ptr((self.address() + MARK_OFFSET) as *mut u32) }
    }

    #[inline(always)]
    pub fn get<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: see the module's contract. The read is volatile because Java threads may race on fields.
        unsafe { ((self.address() + offset) as *const T).read_volatile() }
    }

    #[inline(always)]
    pub fn set<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: as for `get`.
        unsafe { ((self.address() + offset) as *mut T).write_volatile(value) }
    }

    #[inline(always)]
    pub fn get_ref(self, offset: usize) -> Option<Obj> {
        Narrow(self.get(offset)).widen()
    }

    #[inline(always)]
    pub fn set_ref(self, offset: usize, value: Option<Obj>) {
        self.set(offset, Narrow::new(value).0);
        cards::mark(self.address() + offset);
    }

    /// Sequentially consistent. Returns the value found.
    pub fn compare_and_exchange_ref(self, offset: usize, expected: Option<Obj>, new: Option<Obj>) -> Option<Obj> {
        // SAFETY: see the module's contract.
        let slot = unsafe { AtomicU32::from_ptr((self.address() + offset) as *mut u32) };
        let (Ok(found) | Err(found)) =
            slot.compare_exchange(Narrow::new(expected).0, Narrow::new(new).0, Ordering::SeqCst, Ordering::SeqCst);
        cards::mark(self.address() + offset);
        Narrow(found).widen()
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        self.get::<u32>(LENGTH_OFFSET) as usize
    }

    /// An element of an array of references.
    #[inline]
    pub fn element(self, index: usize) -> Option<Obj> {
        assert!(index < self.length());
        self.get_ref(ELEMENTS_OFFSET + index * Narrow::BYTES)
    }

    /// Stores into an array of references, without the array store check.
    #[inline]
    pub fn set_element(self, index: usize, value: Option<Obj>) {
        assert!(index < self.length());
        self.set_ref(ELEMENTS_OFFSET + index * Narrow::BYTES, value);
    }

    /// Lends the elements of a primitive array to `access`, which must not reach a safepoint.
    #[inline]
    pub fn with_elements<T: Primitive, R>(self, access: impl FnOnce(&mut [T]) -> R) -> R {
        let class = self.class();
        assert!(class.shape == Shape::PrimitiveArray && size_of::<T>() == 1 << class.element_shift);
        // SAFETY: the array has that many elements of that size.
        access(unsafe { std::slice::from_raw_parts_mut((self.address() + ELEMENTS_OFFSET) as *mut T, self.length()) })
    }

    /// Copies between arrays with the same element size, as if through a temporary, without store checks.
    #[inline]
    pub fn copy_elements(self, from: usize, target: Obj, to: usize, count: usize) {
        let (class, shift) = (target.class(), self.class().element_shift);
        assert!(from + count <= self.length() && to + count <= target.length() && shift == class.element_shift);
        let destination = target.address() + ELEMENTS_OFFSET + (to << shift);
        let source = self.address() + ELEMENTS_OFFSET + (from << shift);
        // SAFETY: both ranges were checked.
        unsafe {
            match shift {
                0 => std::ptr::copy(source as *const u8, destination as *mut u8, count),
                _ => copy::elements(destination as *mut u8, source as *const u8, count << shift),
            }
        }
        if class.shape == Shape::ReferenceArray {
            cards::mark_range(destination, count << shift);
        }
    }

    /// Copies all fields or elements into a new object of the same class and size.
    pub fn copy_body_to(self, clone: Obj) {
        assert!(self.class() == clone.class() && self.size() == clone.size());
        let (body, bytes) = (clone.address() + HEADER_BYTES, self.size() - HEADER_BYTES);
        // SAFETY: the objects have equal sizes.
        unsafe { copy::elements(body as *mut u8, (self.address() + HEADER_BYTES) as *const u8, bytes) };
        cards::mark_range(body, bytes);
        fence(Ordering::Release);
    }

    /// The class that this `java.lang.Class` stands for.
    #[inline(always)]
    pub fn mirrored_class(self) -> ClassRef {
        debug_assert!(self.class().shape == Shape::Mirror);
        // SAFETY: a mirror keeps its class loaded.
        unsafe { Class::from_address(self.get(MIRRORED_CLASS_OFFSET)) }
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        self.size_as(self.class())
    }

    #[inline(always)]
    pub(crate) fn size_as(self, class: &Class) -> usize {
        match class.shape {
            Shape::PrimitiveArray | Shape::ReferenceArray => class.array_size(self.length()),
            Shape::Mirror => self.get::<u32>(MIRROR_SIZE_OFFSET) as usize,
            _ => class.instance_size as usize,
        }
    }

    /// Calls `visit` with the offset of each reference in the object, the referent of a `Reference` included.
    #[inline(always)]
    pub(crate) fn for_each_reference(self, mut visit: impl FnMut(usize)) {
        let class = self.class();
        if class.shape == Shape::ReferenceArray {
            (0..self.length()).for_each(|index| visit(ELEMENTS_OFFSET + index * Narrow::BYTES));
            return;
        }
        class.reference_offsets.iter().for_each(|&offset| visit(offset as usize));
        if class.shape == Shape::Mirror {
            self.mirrored_class().static_reference_offsets().for_each(visit);
        }
    }
}
