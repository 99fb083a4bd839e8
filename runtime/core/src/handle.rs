//! References that survive a safepoint.

use std::cell::{Cell, RefCell, UnsafeCell};

use crate::Mutator;
use crate::object::{Obj, Raw};

/// A place outside the heap that holds a reference, and that the collector updates.
#[derive(Default)]
#[repr(transparent)]
pub struct Slot(Cell<Option<Raw>>);

impl Slot {
    /// Whoever makes one sees to it that the collector visits it.
    pub(crate) const fn null() -> Self {
        Self(Cell::new(None))
    }

    #[inline(always)]
    pub fn get<'a>(&self, _: &'a Mutator) -> Option<Obj<'a>> {
        self.0.get()
    }

    #[inline(always)]
    pub fn take<'a>(&self, _: &'a Mutator) -> Option<Obj<'a>> {
        self.0.take()
    }

    #[inline(always)]
    pub fn set(&self, object: Option<Obj>) {
        self.0.set(object.map(Obj::raw));
    }

    #[inline(always)]
    pub fn is_null(&self) -> bool {
        self.0.get().is_none()
    }

    #[inline(always)]
    pub fn is_set(&self) -> bool {
        !self.is_null()
    }

    #[inline(always)]
    pub(crate) fn raw(&self) -> Option<Raw> {
        self.0.get()
    }

    pub(crate) fn take_raw(&self) -> Option<Raw> {
        self.0.take()
    }

    pub(crate) fn address(&self) -> usize {
        self.0.as_ptr() as usize
    }
}

/// A non-null reference that follows its object, for as long as the [scope](Mutator::scope) `'s` lasts.
///
/// ```
/// # use peaberry_runtime::{Handle, Mutator, Root};
/// fn length(thread: &mut Mutator, root: Root) -> Option<usize> {
///     thread.scope(|thread| root.handle(thread).map(Handle::length))
/// }
/// ```
///
/// It cannot leave that scope:
///
/// ```compile_fail
/// # use peaberry_runtime::{Handle, Mutator, Root};
/// fn length(thread: &mut Mutator, root: Root) -> Option<usize> {
///     thread.scope(|thread| root.handle(thread)).map(Handle::length)
/// }
/// ```
///
/// Nor can it be used while its thread is safe:
///
/// ```compile_fail,E0277
/// # use peaberry_runtime::{Handle, Mutator};
/// fn length(thread: &mut Mutator, array: Handle) -> usize {
///     thread.blocked(|| array.length())
/// }
/// ```
///
/// It is the address of a [`Slot`], so `Option<Handle>` is JNI's `jobject`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Handle<'s>(&'s Slot);

impl<'s> Handle<'s> {
    /// A handle that borrows a slot of a frame, or `None` if the slot holds null.
    ///
    /// # Safety
    /// The collector must know the slot, and it must keep its object throughout `'s`.
    #[inline]
    pub unsafe fn from_slot(slot: *const Slot) -> Option<Self> {
        // SAFETY: by the caller's promise.
        unsafe { slot.as_ref() }.filter(|slot| slot.is_set()).map(Self)
    }

    #[inline]
    pub fn as_slot(self) -> *const Slot {
        self.0
    }

    #[inline]
    pub fn obj<'a>(self, _: &'a Mutator) -> Obj<'a> {
        self.raw()
    }

    #[inline]
    pub(crate) fn raw(self) -> Raw {
        self.0.raw().expect("C code has deleted a reference that the VM was using")
    }

    #[inline]
    pub fn length(self) -> usize {
        self.raw().length()
    }
}

impl PartialEq for Handle<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw() == other.raw()
    }
}

/// Gives `Option<Handle>` the method that a [`Handle`] has.
pub trait Nullable {
    fn obj<'a>(self, thread: &'a Mutator) -> Option<Obj<'a>>;
}

impl Nullable for Option<Handle<'_>> {
    #[inline]
    fn obj<'a>(self, thread: &'a Mutator) -> Option<Obj<'a>> {
        self.map(|handle| handle.obj(thread))
    }
}

/// An [`Obj`] or a [`Handle`], for a function that is done with it before any safepoint.
#[expect(private_bounds, reason = "no other crate may have the address without a token")]
pub trait Object: Address {}

pub(crate) trait Address: Copy {
    fn now(self) -> Raw;
}

impl Object for Obj<'_> {}
impl Object for Handle<'_> {}

impl Address for Obj<'_> {
    #[inline(always)]
    fn now(self) -> Raw {
        self.raw()
    }
}

impl Address for Handle<'_> {
    #[inline(always)]
    fn now(self) -> Raw {
        self.raw()
    }
}

const CHUNK: usize = 64;
/// So many need no chunk, which spares most virtual threads an allocation.
const FIRST: usize = 4;

/// One thread's handles. Neither it nor its chunks move while it has any, because handles point into them.
#[derive(Default)]
pub struct HandleStack {
    first: [Slot; FIRST],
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
        let Some(index) = index.checked_sub(FIRST) else { return Some(&self.first[index]) };
        // SAFETY: the list is changed only in `grow`, by the owning thread, which leaves the chunks in place.
        unsafe { &*self.chunks.get() }.get(index / CHUNK).map(|chunk| &chunk[index % CHUNK])
    }

    #[cold]
    fn grow(&self) -> &Slot {
        // SAFETY: no reference to the list itself outlives `slot`.
        let chunks = unsafe { &mut *self.chunks.get() };
        chunks.push(Box::new([const { Slot::null() }; CHUNK]));
        &chunks[chunks.len() - 1][0]
    }

    #[inline]
    pub(crate) fn push(&self, object: Obj) -> Handle<'_> {
        let slot = self.slot(self.depth.get()).unwrap_or_else(|| self.grow());
        slot.set(Some(object));
        self.depth.set(self.depth.get() + 1);
        Handle(slot)
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.depth.get()
    }

    /// Ends the handles made since the stack had that depth.
    ///
    /// # Safety
    /// None of them may be used again.
    #[inline]
    pub unsafe fn truncate(&self, depth: usize) {
        self.depth.set(depth.min(self.depth.get()));
    }

    fn hole(&self, index: usize) -> Option<&Slot> {
        self.slot(index).filter(|slot| index < self.depth() && slot.is_null())
    }

    /// Ends one handle ahead of its scope. Only those from `floor` up are used again.
    ///
    /// # Safety
    /// That handle may not be used again.
    pub unsafe fn delete(&self, slot: &Slot, floor: usize) {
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

    /// Makes a handle for C code, in the place of a deleted one from `floor` up if it knows of one.
    #[inline]
    pub fn insert(&self, object: Obj, floor: usize) -> *const Slot {
        let mut holes = self.holes.borrow_mut();
        while let Some(index) = holes.pop_if(|index| *index >= floor) {
            if let Some(slot) = self.hole(index) {
                slot.set(Some(object));
                return slot;
            }
        }
        self.push(object).as_slot()
    }

    /// Whether `address` is that of a handle which has not ended.
    pub fn has_at(&self, address: usize) -> bool {
        let chunks = (FIRST..self.depth()).step_by(CHUNK).rev().map(|first| (first, CHUNK));
        chunks.chain([(0, FIRST)]).any(|(first, size)| {
            let offset = address.wrapping_sub(self.slot(first).map_or(0, Slot::address));
            let index = offset / size_of::<Slot>();
            offset.is_multiple_of(size_of::<Slot>())
                && index < size.min(self.depth() - first)
                && self.hole(first + index).is_none()
        })
    }

    /// Frees the chunks that hold no handle.
    pub(crate) fn shrink(&self) {
        // SAFETY: as in `grow`.
        unsafe { &mut *self.chunks.get() }.truncate(self.depth().saturating_sub(FIRST).div_ceil(CHUNK));
    }

    pub(crate) fn for_each(&self, visit: impl FnMut(&Slot)) {
        (0..self.depth()).filter_map(|index| self.slot(index)).for_each(visit);
    }
}
