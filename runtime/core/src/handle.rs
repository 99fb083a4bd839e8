//! References that survive a safepoint.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::ptr::NonNull;

use crate::object::{Obj, Primitive};

/// A place outside the heap that holds a reference, and that the collector updates.
pub type Slot = Cell<Option<Obj>>;

/// A non-null reference that follows its object, valid until the enclosing [`Thread::scope`] ends.
///
/// It is the address of a [`Slot`], so `Option<Handle>` is JNI's `jobject`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Handle(NonNull<Slot>);

impl Handle {
    /// A handle that borrows a slot of a frame or a global root, or `None` if the slot holds null.
    ///
    /// # Safety
    /// The collector must know the slot, and it must keep its object for as long as the handle is used.
    #[inline]
    pub unsafe fn from_slot(slot: *const Slot) -> Option<Self> {
        let slot = NonNull::new(slot.cast_mut())?;
        // SAFETY: by the caller's promise.
        unsafe { slot.as_ref() }.get().map(|_| Self(slot))
    }

    pub fn as_slot(self) -> *const Slot {
        self.0.as_ptr()
    }

    #[inline]
    pub fn obj(self) -> Obj {
        // SAFETY: the storage of slots outlives their scopes.
        unsafe { self.0.as_ref() }.get().expect("a handle was used after its scope ended")
    }

    #[inline]
    pub fn get<T: Primitive>(self, offset: usize) -> T {
        self.obj().get(offset)
    }

    #[inline]
    pub fn set<T: Primitive>(self, offset: usize, value: T) {
        self.obj().set(offset, value);
    }

    #[inline]
    pub fn set_ref(self, offset: usize, value: impl Into<Option<Handle>>) {
        self.obj().set_ref(offset, value.into().map(Handle::obj));
    }

    #[inline]
    pub fn length(self) -> usize {
        self.obj().length()
    }

    #[inline]
    pub fn set_element(self, index: usize, value: impl Into<Option<Handle>>) {
        self.obj().set_element(index, value.into().map(Handle::obj));
    }
}

impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        self.obj() == other.obj()
    }
}

const CHUNK: usize = 64;

/// One thread's handles. Chunks never move, because handles point into them.
#[derive(Default)]
pub struct HandleStack {
    #[expect(clippy::vec_box, reason = "slots must keep their addresses")]
    chunks: UnsafeCell<Vec<Box<[Slot; CHUNK]>>>,
    depth: Cell<usize>,
    /// The indices, ascending, of handles that were null when last searched for. Any may be out of date.
    holes: RefCell<Vec<usize>>,
    /// The deletions below the top that have not paid for a search yet.
    deletions: Cell<usize>,
}

impl HandleStack {
    #[inline]
    fn slot(&self, index: usize) -> Option<&Slot> {
        // SAFETY: the list is changed only in `grow`, by the owning thread, which leaves the chunks in place.
        unsafe { &*self.chunks.get() }.get(index / CHUNK).map(|chunk| &chunk[index % CHUNK])
    }

    #[cold]
    fn grow(&self) -> &Slot {
        // SAFETY: no reference to the list itself outlives `slot`.
        let chunks = unsafe { &mut *self.chunks.get() };
        chunks.push(Box::new([const { Cell::new(None) }; CHUNK]));
        &chunks[chunks.len() - 1][0]
    }

    #[inline]
    pub fn push(&self, object: Obj) -> Handle {
        let slot = self.slot(self.depth.get()).unwrap_or_else(|| self.grow());
        slot.set(Some(object));
        self.depth.set(self.depth.get() + 1);
        Handle(slot.into())
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.depth.get()
    }

    /// Ends the handles made since the stack had that depth.
    #[inline]
    pub fn truncate(&self, depth: usize) {
        self.depth.set(depth.min(self.depth.get()));
    }

    fn hole(&self, index: usize) -> Option<&Slot> {
        self.slot(index).filter(|slot| index < self.depth() && slot.get().is_none())
    }

    /// Ends one handle ahead of its scope. Only those from `floor` up are used again.
    pub fn delete(&self, slot: &Slot, floor: usize) {
        slot.set(None);
        let before = self.depth();
        while self.depth() > floor && self.hole(self.depth() - 1).is_some() {
            self.depth.set(self.depth() - 1);
        }
        let size = self.depth().saturating_sub(floor);
        if self.depth() == before && size >= CHUNK {
            // A slot does not know its index. One search for so many deletions takes constant time for each.
            self.deletions.update(|count| count + 1);
            if self.deletions.get() >= size / 2 {
                self.deletions.update(|count| count - size / 2);
                let mut holes = self.holes.borrow_mut();
                let outer = holes.partition_point(|&index| index < floor);
                holes.truncate(outer);
                holes.extend((floor..self.depth()).filter(|&index| self.hole(index).is_some()));
            }
        }
    }

    /// As [`Self::push`], but takes the place of a deleted handle from `floor` up if it knows of one.
    #[inline]
    pub fn insert(&self, object: Obj, floor: usize) -> Handle {
        let mut holes = self.holes.borrow_mut();
        while let Some(index) = holes.pop_if(|index| *index >= floor) {
            if let Some(slot) = self.hole(index) {
                slot.set(Some(object));
                return Handle(slot.into());
            }
        }
        self.push(object)
    }

    /// Whether `address` is that of a handle which has not ended.
    pub fn has_at(&self, address: usize) -> bool {
        (0..self.depth()).step_by(CHUNK).rev().any(|first| {
            let offset = address.wrapping_sub(self.slot(first).map_or(0, |slot| slot.as_ptr() as usize));
            let index = offset / size_of::<Slot>();
            offset.is_multiple_of(size_of::<Slot>())
                && index < CHUNK.min(self.depth() - first)
                && self.hole(first + index).is_none()
        })
    }

    /// Frees the chunks that hold no handle.
    pub(crate) fn shrink(&self) {
        // SAFETY: as in `grow`.
        unsafe { &mut *self.chunks.get() }.truncate(self.depth().div_ceil(CHUNK));
    }

    pub(crate) fn for_each(&self, visit: impl FnMut(&Slot)) {
        (0..self.depth()).filter_map(|index| self.slot(index)).for_each(visit);
    }
}
