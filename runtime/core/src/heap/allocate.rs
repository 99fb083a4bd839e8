//! Making objects. What can collect is a safepoint, and so gives a handle.

use std::sync::atomic::{Ordering, fence};

use peaberry_layout::{CLASS_OFFSET, LENGTH_OFFSET, MIRROR_SIZE_OFFSET, MIRRORED_CLASS_OFFSET};

use super::large::Large;
use super::{Heap, State};
use crate::collection::Cause;
use crate::object::Raw;
use crate::space::Low;
use crate::{Class, ClassRef, Handle, Mutator, Obj, Thread};

/// Buffers start small after each collection, so that many threads can share a small eden.
const SMALLEST_TLAB: usize = 2 << 10;
const LARGEST_TLAB: usize = 64 << 10;
/// Larger objects are not worth copying.
const LARGE_OBJECT: usize = 512 << 10;

impl Mutator<'_> {
    /// Allocates from the thread's buffer, if it has room. Not a safepoint.
    #[inline(always)]
    fn bump(&self, bytes: usize) -> Option<Raw> {
        let top = self.tlab_top.get();
        (top + bytes <= self.tlab_end.get()).then(|| {
            self.tlab_top.set(top + bytes);
            Raw::at(top)
        })
    }

    #[inline(always)]
    pub fn try_allocate_instance(&self, class: &Class) -> Option<Obj<'_>> {
        self.bump(class.instance_size as usize).map(|object| with_header(object, class))
    }

    #[inline(always)]
    pub fn try_allocate_array(&self, class: &Class, length: usize) -> Option<Obj<'_>> {
        self.bump(class.array_size(length)).map(|object| with_length(object, class, length))
    }
}

impl Heap {
    /// `None` if the heap is full. The caller keeps `class` reachable.
    pub fn allocate_instance<'s>(&self, thread: &mut Mutator<'s>, class: &Class) -> Option<Handle<'s>> {
        assert!(!class.is_array() && !class.is_primitive());
        let object = self.allocate(thread, class.instance_size as usize, false)?;
        Some(thread.handle(with_header(object, class)))
    }

    pub fn allocate_array<'s>(&self, thread: &mut Mutator<'s>, class: &Class, length: usize) -> Option<Handle<'s>> {
        assert!(class.is_array() && length <= i32::MAX as usize);
        let object = self.allocate(thread, class.array_size(length), true)?;
        Some(thread.handle(with_length(object, class, length)))
    }

    /// An instance of `java.lang.Class` with room for the static fields of `mirrored`.
    pub fn allocate_mirror<'s>(
        &self,
        thread: &mut Mutator<'s>,
        class_class: &Class,
        mirrored: ClassRef,
    ) -> Option<Handle<'s>> {
        let object = self.allocate(thread, mirrored.mirror_size(), false)?;
        object.set(MIRRORED_CLASS_OFFSET, mirrored.address());
        object.set(MIRROR_SIZE_OFFSET, mirrored.mirror_size() as u32);
        Some(thread.handle(with_header(object, class_class)))
    }

    #[inline]
    fn allocate(&self, thread: &mut Mutator, bytes: usize, is_array: bool) -> Option<Raw> {
        thread.bump(bytes).or_else(|| self.allocate_outside_tlab(thread, bytes, is_array))
    }

    #[cold]
    fn allocate_outside_tlab(&self, thread: &mut Mutator, bytes: usize, is_array: bool) -> Option<Raw> {
        loop {
            let mut state = self.state.lock();
            let (collections, cause) = match state.claim(thread, bytes, is_array) {
                Ok((object, dirty)) => {
                    drop(state);
                    // SAFETY: the memory was just claimed, and no collection can start while this thread runs.
                    unsafe { (object.address() as *mut u8).write_bytes(0, dirty) };
                    return Some(object);
                }
                Err(cause) => (state.statistics.collections(), cause),
            };
            drop(state);
            if !self.collect_unless_done(thread, collections, cause) {
                return None;
            }
        }
    }
}

impl State {
    /// Finds room for an object, and says how many bytes from its start need zeroing.
    fn claim(&mut self, thread: &Thread, bytes: usize, is_array: bool) -> Result<(Raw, usize), Cause> {
        if self.stress_interval.is_some_and(|interval| self.since_collection >= interval) {
            return Err(Cause::Stress);
        }
        if bytes > (self.nursery.eden_size() / 4).min(LARGE_OBJECT) {
            let claimed = self.claim_large(bytes, is_array)?;
            self.since_collection += bytes;
            thread.claimed_bytes.update(|claimed| claimed + bytes);
            return Ok(claimed);
        }
        let largest = LARGEST_TLAB.min(self.stress_interval.unwrap_or(usize::MAX));
        let tlab_size = (thread.tlab_size.get() * 2).max(SMALLEST_TLAB).min(largest);
        // An object that is large for a buffer gets its own memory, and the buffer's rest is not wasted.
        let new_tlab = bytes <= tlab_size / 4;
        let range = self.nursery.allocate(bytes, if new_tlab { tlab_size } else { bytes }).ok_or(Cause::Eden)?;
        self.since_collection += range.len();
        thread.tlab_size.set(tlab_size);
        thread.claimed_bytes.update(|claimed| claimed + range.len());
        if new_tlab {
            thread.drop_tlab();
            thread.tlab_top.set(range.start + bytes);
            thread.tlab_end.set(range.end);
        }
        Ok((Raw::at(range.start), range.len()))
    }

    /// What finds no place among the large arrays goes to the old generation.
    fn claim_large(&mut self, bytes: usize, is_array: bool) -> Result<(Raw, usize), Cause> {
        let footprint = Large::footprint(bytes);
        if self.large.fresh > 0 && self.large.fresh + footprint > self.nursery.eden_size() {
            return Err(Cause::Eden);
        } else if self.old_used() + footprint > self.policy.old_limit {
            return Err(Cause::Large(footprint));
        }
        (is_array.then(|| self.large.allocate(bytes)).flatten())
            .or_else(|| self.make_room(bytes).then(|| self.old.allocate_fresh(bytes)))
            .ok_or(Cause::Large(footprint))
    }
}

#[inline(always)]
fn with_header(object: Raw, class: &Class) -> Raw {
    object.set(CLASS_OFFSET, class.address());
    // A thread that finds the object through a race must see its header.
    fence(Ordering::Release);
    object
}

#[inline(always)]
fn with_length(object: Raw, class: &Class, length: usize) -> Raw {
    object.set(LENGTH_OFFSET, length as u32);
    with_header(object, class)
}
