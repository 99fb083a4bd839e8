//! What an object's class says about it.

use std::sync::atomic::{Ordering, fence};

use peaberry_layout::{CLASS_OFFSET, ELEMENTS_OFFSET, HEADER_BYTES, MIRROR_SIZE_OFFSET, MIRRORED_CLASS_OFFSET};
use peaberry_platform::copy;

use crate::class::Shape;
use crate::object::{Narrow, Primitive};
use crate::space::Low;
use crate::{Class, ClassRef, Handle, Obj, cards};

impl Handle {
    #[inline]
    pub fn class(self) -> ClassRef {
        self.obj().class()
    }
}

impl Obj {
    #[inline(always)]
    pub fn class(self) -> ClassRef {
        // SAFETY: an object keeps its class loaded.
        unsafe { Class::from_address(self.get(CLASS_OFFSET)) }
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
