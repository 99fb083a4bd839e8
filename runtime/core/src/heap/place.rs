//! The places in objects that hold references, and the units in which tracing visits them.

use std::ops::Range;

use peaberry_layout::ELEMENTS_OFFSET;

use crate::class::Shape;
use crate::object::{Narrow, Obj, Raw};

/// So many elements of an array are scanned at a time, which keeps stacks of tasks small and lets workers share it.
const SLICE: usize = 512;
const ADDRESS_BITS: u32 = 40;

/// The address of a field or element.
#[derive(Clone, Copy)]
pub(super) struct Place(pub usize);

impl Place {
    #[inline(always)]
    pub fn of(holder: Raw, offset: usize) -> Self {
        Self(holder.address() + offset)
    }

    /// The address that it refers to, or zero.
    #[inline(always)]
    pub fn target(self) -> usize {
        // SAFETY: places are made from the layout of an object. Java threads may be writing to it.
        Obj::to_bits(unsafe { (self.0 as *const Narrow).read_volatile() }.widen()) as usize
    }

    /// Without the barrier.
    #[inline(always)]
    pub fn set(self, object: Option<Raw>) {
        // SAFETY: as above.
        unsafe { (self.0 as *mut Narrow).write_volatile(Narrow::new(object)) }
    }

    /// All those between two addresses in an array of references.
    #[inline(always)]
    pub fn all_in(elements: Range<usize>) -> impl Iterator<Item = Self> {
        (0..elements.len() / Narrow::BYTES).map(move |index| Self(elements.start + index * Narrow::BYTES))
    }
}

/// The addresses of those elements of an array of references that lie in `within`.
#[inline(always)]
pub(super) fn elements_in(array: Raw, within: Range<usize>) -> Range<usize> {
    let first = array.address() + ELEMENTS_OFFSET;
    first.max(within.start)..(first + array.length() * Narrow::BYTES).min(within.end)
}

/// Visits the places of an object that lie in `within`.
#[inline(always)]
pub(super) fn for_each_in(object: Raw, within: Range<usize>, mut visit: impl FnMut(Place)) {
    if object.class().shape == Shape::ReferenceArray {
        Place::all_in(elements_in(object, within)).for_each(visit);
    } else {
        object.for_each_reference(|offset| {
            if within.contains(&(object.address() + offset)) {
                visit(Place::of(object, offset));
            }
        });
    }
}

/// An object that is yet to be scanned, or the rest of an array.
#[derive(Clone, Copy, Default)]
pub(super) struct Task(usize);

impl Task {
    #[inline(always)]
    pub fn new(object: Raw) -> Self {
        Self(object.address())
    }

    #[inline(always)]
    pub fn object(self) -> Raw {
        Raw::at(self.0 & !(usize::MAX << ADDRESS_BITS))
    }

    #[inline(always)]
    pub fn is_rest(self) -> bool {
        self.0 >> ADDRESS_BITS != 0
    }

    /// For an array of references: the addresses of the elements to scan now, and what is then left.
    #[inline(always)]
    pub fn slice(self) -> (Range<usize>, Option<Self>) {
        let (array, done) = (self.object(), (self.0 >> ADDRESS_BITS) * SLICE);
        let start = array.address() + ELEMENTS_OFFSET + done * Narrow::BYTES;
        let rest = (done + SLICE < array.length()).then_some(Self(self.0 + (1 << ADDRESS_BITS)));
        (start..start + (array.length() - done).min(SLICE) * Narrow::BYTES, rest)
    }
}
