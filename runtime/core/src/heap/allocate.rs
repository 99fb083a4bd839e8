//! Making objects. Every function here that can collect is a safepoint.

use std::sync::atomic::{Ordering, fence};

use peaberry_layout::{CLASS_OFFSET, LENGTH_OFFSET, MIRROR_SIZE_OFFSET, MIRRORED_CLASS_OFFSET};

use crate::class::{Class, ClassRef};
use crate::heap::{Cause, Heap};
use crate::object::Obj;
use crate::space::Low;
use crate::thread::Thread;

/// Buffers start small after each collection, so that many threads can share a small eden.
const SMALLEST_TLAB: usize = 2 << 10;
const LARGEST_TLAB: usize = 64 << 10;

impl Thread {
    /// Allocates from the thread's buffer, if it has room. Not a safepoint.
    #[inline(always)]
    fn bump(&self, bytes: usize) -> Option<Obj> {
        let top = self.tlab_top.get();
        (top + bytes <= self.tlab_end.get()).then(|| {
            self.tlab_top.set(top + bytes);
            Obj::at(top)
        })
    }

    #[inline(always)]
    pub fn try_allocate_instance(&self, class: &Class) -> Option<Obj> {
        self.bump(class.instance_size as usize).map(|object| with_header(object, class))
    }

    #[inline(always)]
    pub fn try_allocate_array(&self, class: &Class, length: usize) -> Option<Obj> {
        self.bump(class.array_size(length)).map(|object| with_length(object, class, length))
    }
}

impl Heap {
    /// `None` if the heap is full. The caller keeps `class` reachable.
    #[inline]
    pub fn allocate_instance(&self, thread: &Thread, class: &Class) -> Option<Obj> {
        self.allocate(thread, class.instance_size as usize).map(|object| with_header(object, class))
    }

    #[inline]
    pub fn allocate_array(&self, thread: &Thread, class: &Class, length: usize) -> Option<Obj> {
        self.allocate(thread, class.array_size(length)).map(|object| with_length(object, class, length))
    }

    /// An instance of `java.lang.Class` with room for the static fields of `mirrored`.
    pub fn allocate_mirror(&self, thread: &Thread, class_class: &Class, mirrored: ClassRef) -> Option<Obj> {
        let object = self.allocate(thread, mirrored.mirror_size())?;
        object.set(MIRRORED_CLASS_OFFSET, mirrored.address());
        object.set(MIRROR_SIZE_OFFSET, mirrored.mirror_size() as u32);
        Some(with_header(object, class_class))
    }

    #[inline(always)]
    fn allocate(&self, thread: &Thread, bytes: usize) -> Option<Obj> {
        thread.bump(bytes).or_else(|| self.allocate_outside_tlab(thread, bytes))
    }

    #[inline(never)]
    fn allocate_outside_tlab(&self, thread: &Thread, bytes: usize) -> Option<Obj> {
        loop {
            let mut guard = self.state.lock();
            let (collections, cause) = match thread.claim(&mut guard, bytes) {
                Ok((object, dirty)) => {
                    drop(guard);
                    // SAFETY: the memory was just claimed, and no collection can start while this thread runs.
                    unsafe { (object.address() as *mut u8).write_bytes(0, dirty) };
                    return Some(object);
                }
                Err(cause) => (guard.statistics.collections(), cause),
            };
            drop(guard);
            if !self.collect_unless_done(thread, collections, cause) {
                return None;
            }
        }
    }
}

impl Thread {
    /// Finds room for an object, and says how many bytes from its start need zeroing.
    fn claim(&self, heap: &mut super::State, bytes: usize) -> Result<(Obj, usize), Cause> {
        if heap.stress_interval.is_some_and(|interval| heap.since_collection >= interval) {
            return Err(Cause::Stress);
        }
        if bytes > (heap.nursery.eden_size() / 4).min(super::LARGE_OBJECT) {
            if heap.old.used() + bytes > heap.policy.old_limit || !heap.make_room(bytes) {
                return Err(Cause::Large(bytes));
            }
            heap.since_collection += bytes;
            self.claimed_bytes.update(|claimed| claimed + bytes);
            return Ok(heap.old.allocate_fresh(bytes));
        }
        let largest = LARGEST_TLAB.min(heap.stress_interval.unwrap_or(usize::MAX));
        let tlab_size = (self.tlab_size.get() * 2).max(SMALLEST_TLAB).min(largest);
        // An object that is large for a buffer gets its own memory, and the buffer's rest is not wasted.
        let new_tlab = bytes <= tlab_size / 4;
        let range = heap.nursery.allocate(bytes, if new_tlab { tlab_size } else { bytes }).ok_or(Cause::Eden)?;
        heap.since_collection += range.len();
        self.tlab_size.set(tlab_size);
        self.claimed_bytes.update(|claimed| claimed + range.len());
        if new_tlab {
            self.drop_tlab();
            self.tlab_top.set(range.start + bytes);
            self.tlab_end.set(range.end);
        }
        Ok((Obj::at(range.start), range.len()))
    }
}

#[inline(always)]
fn with_header(object: Obj, class: &Class) -> Obj {
    object.set(CLASS_OFFSET, class.address());
    // A thread that finds the object through a race must see its header.
    fence(Ordering::Release);
    object
}

#[inline(always)]
fn with_length(object: Obj, class: &Class, length: usize) -> Obj {
    object.set(LENGTH_OFFSET, length as u32);
    with_header(object, class)
}
