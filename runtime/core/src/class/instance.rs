//! What an object's class says about it.

use std::cell::Cell;
use std::sync::atomic::{Ordering, fence};

use peaberry_layout::{CLASS_OFFSET, ELEMENTS_OFFSET, HEADER_BYTES, MIRROR_SIZE_OFFSET, MIRRORED_CLASS_OFFSET};
use peaberry_platform::copy;

use crate::class::Shape;
use crate::object::{Narrow, Primitive};
use crate::space::Low;
use crate::{Class, ClassRef, Handle, Obj, cards};

impl Handle<'_> {
    #[inline]
    pub fn class(self) -> ClassRef {
        self.raw().class()
    }

    /// See [`Obj::mirrored_class`].
    #[inline]
    pub fn mirrored_class(self) -> ClassRef {
        self.raw().mirrored_class()
    }

    /// See [`Obj::set_element`].
    pub fn set_element<'v>(self, index: usize, value: impl Into<Option<Handle<'v>>>) {
        self.raw().set_element(index, value.into().map(Handle::raw));
    }
}

impl<'a> Obj<'a> {
    #[inline(always)]
    pub fn class(self) -> ClassRef {
        // SAFETY: an object keeps its class loaded.
        unsafe { Class::from_address(self.get(CLASS_OFFSET)) }
    }

    #[inline]
    fn element_offset(self, index: usize) -> usize {
        assert!(self.class().shape == Shape::ReferenceArray && index < self.length());
        ELEMENTS_OFFSET + index * Narrow::BYTES
    }

    /// An element of an array of references.
    #[inline]
    pub fn element(self, index: usize) -> Option<Self> {
        self.get_ref(self.element_offset(index))
    }

    /// Stores into an array of references, without the array store check.
    #[inline]
    pub fn set_element(self, index: usize, value: Option<Obj>) {
        self.set_ref(self.element_offset(index), value);
    }

    /// The elements of a primitive array. They are cells, because other threads may have the array too.
    #[inline]
    pub fn elements<T: Primitive>(self) -> &'a [Cell<T>] {
        let class = self.class();
        assert!(class.shape == Shape::PrimitiveArray && size_of::<T>() == 1 << class.element_shift);
        // SAFETY: the array has that many elements of that size.
        unsafe { std::slice::from_raw_parts((self.address() + ELEMENTS_OFFSET) as *const Cell<T>, self.length()) }
    }

    /// The same as a plain slice, for functions that take no other.
    ///
    /// # Safety
    /// This thread must not write to the array meanwhile, and nothing but the result may depend on it if another does.
    #[inline]
    pub unsafe fn lend_elements<T: Primitive>(self) -> &'a [T] {
        let cells = self.elements::<T>();
        // SAFETY: a cell has the layout of its contents.
        unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len()) }
    }

    pub fn to_vec<T: Primitive>(self) -> Vec<T> {
        self.elements().iter().map(Cell::get).collect()
    }

    /// Overwrites the elements of a primitive array from `start` on.
    #[inline]
    pub fn write_elements<T: Primitive>(self, start: usize, values: &[T]) {
        let target = &self.elements::<T>()[start..][..values.len()];
        // SAFETY: the cells have room for the values.
        unsafe { std::ptr::copy(values.as_ptr(), target.as_ptr().cast::<T>().cast_mut(), values.len()) }
    }

    /// Copies between arrays with the same element size, as if through a temporary, without store checks.
    #[inline]
    pub fn copy_elements(self, from: usize, target: Obj, to: usize, count: usize) {
        let (class, shift) = (target.class(), self.class().element_shift);
        assert!(class.is_array() && class.shape == self.class().shape);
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

    /// Copies references to another array until one fails the store check, and says how many it copied.
    pub fn copy_checked_elements(self, from: usize, target: Obj, to: usize, count: usize) -> usize {
        assert!([self, target].iter().all(|array| array.class().shape == Shape::ReferenceArray));
        assert!(from + count <= self.length() && to + count <= target.length());
        let wanted = target.class().component.expect("an array has a component");
        let offset = |index: usize| ELEMENTS_OFFSET + index * size_of::<Narrow>();
        let (mut copied, mut last_fitting) = (0, wanted);
        while copied < count {
            // It is read once, since another thread may store to the source.
            let element = Narrow(self.get(offset(from + copied)));
            if let Some(class) = element.widen().map(Obj::class).filter(|&class| class != last_fitting) {
                if !class.is_subtype_of(wanted) {
                    break;
                }
                last_fitting = class;
            }
            target.set(offset(to + copied), element.0);
            copied += 1;
        }
        cards::mark_range(target.address() + offset(to), copied * size_of::<Narrow>());
        copied
    }

    /// Lets references be stored anywhere in the object, until the next safepoint, without the write barrier.
    pub fn remember_all(self) {
        cards::mark_range(self.address(), self.size());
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
        assert!(self.class().shape == Shape::Mirror);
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
