//! Making objects. What can collect is a safepoint, and so gives a handle.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{Ordering, fence};

use peaberry_layout::{CLASS_OFFSET, LENGTH_OFFSET, MIRROR_SIZE_OFFSET, MIRRORED_CLASS_OFFSET};

use super::large::Large;
use super::pause::Wish;
use super::{Collector, Heap, State};
use crate::collection::Cause;
use crate::object::Raw;
use crate::space::Low;
use crate::{Class, ClassRef, Handle, Mutator, Obj, cards, events};

/// Buffers start small after each collection, so that many threads can share a small eden.
const SMALLEST_TLAB: usize = 2 << 10;
const LARGEST_TLAB: usize = 64 << 10;
/// Larger objects are not worth copying.
const LARGE_OBJECT: usize = 512 << 10;
/// Under `-XX:GCStress`, one collection in so many is a full one.
const STRESS_FULL_PERIOD: u64 = 16;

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
        self.allocate(thread, class.instance_size as usize, false, |object| with_header(object, class))
    }

    pub fn allocate_array<'s>(&self, thread: &mut Mutator<'s>, class: &Class, length: usize) -> Option<Handle<'s>> {
        assert!(class.is_array() && length <= i32::MAX as usize);
        self.allocate(thread, class.array_size(length), true, |object| with_length(object, class, length))
    }

    /// An instance of `java.lang.Class` with room for the static fields of `mirrored`.
    pub fn allocate_mirror<'s>(
        &self,
        thread: &mut Mutator<'s>,
        class_class: &Class,
        mirrored: ClassRef,
    ) -> Option<Handle<'s>> {
        self.allocate(thread, mirrored.mirror_size(), false, |object| {
            object.set(MIRRORED_CLASS_OFFSET, mirrored.address());
            object.set(MIRROR_SIZE_OFFSET, mirrored.mirror_size() as u32);
            with_header(object, class_class)
        })
    }

    #[inline]
    fn allocate<'s>(
        &self,
        thread: &mut Mutator<'s>,
        bytes: usize,
        is_array: bool,
        initialise: impl FnOnce(Raw) -> Raw,
    ) -> Option<Handle<'s>> {
        if let Some(object) = thread.bump(bytes) {
            return Some(thread.handle(initialise(object)));
        }
        let object = initialise(self.0.allocate_outside_tlab(thread, bytes, is_array)?);
        if !cards::is_in_nursery(object.address()) {
            self.0.adopt(object);
        }
        let has_new_buffer = thread.tlab_top.get() == object.address() + bytes;
        let claimed = if has_new_buffer { thread.tlab_end.get() - object.address() } else { bytes };
        events::announce(|listener| listener.buffer_exhausted(thread, object, claimed));
        Some(thread.handle(object))
    }
}

pub(super) fn largest_in_eden(eden: usize) -> usize {
    (eden / 4).min(LARGE_OBJECT)
}

/// What is tried, in this order, for an object that would take the heap past its ceiling.
#[derive(Clone, Copy, PartialEq)]
enum Remedy {
    Minor,
    EndOfMarking,
    Cycle,
    Full,
}

impl Collector {
    /// Zeroed memory. No safepoint may follow before it has a header.
    #[cold]
    fn allocate_outside_tlab(self: &Arc<Self>, thread: &mut Mutator, bytes: usize, is_array: bool) -> Option<Raw> {
        let largest = LARGEST_TLAB.min(self.config.stress_interval.unwrap_or(usize::MAX));
        let tlab_size = (thread.tlab_size.get() * 2).max(SMALLEST_TLAB).min(largest);
        // An object that is large for a buffer gets its own memory, and the buffer's rest is not wasted.
        let wanted = if bytes <= tlab_size / 4 { tlab_size } else { bytes };
        self.keep_pace(thread, wanted);
        if let Some(interval) = self.config.stress_interval
            && self.stress_bytes.fetch_add(wanted, Relaxed) >= interval
        {
            let pauses = self.pauses.load(Relaxed);
            let is_full = pauses.is_multiple_of(STRESS_FULL_PERIOD) && !self.config.is_continuous;
            self.pause(thread, Cause::Stress, if is_full { Wish::Full } else { Wish::Young }, Some(pauses))
                .then_some(())?;
        }
        while bytes <= self.largest_in_eden.load(Relaxed) {
            if let Some(range) = self.eden.allocate(bytes, wanted) {
                thread.tlab_size.set(tlab_size);
                thread.claimed_bytes.update(|claimed| claimed + range.len());
                if wanted > bytes {
                    thread.drop_tlab();
                    thread.tlab_top.set(range.start + bytes);
                    thread.tlab_end.set(range.end);
                }
                return Some(zeroed(Raw::at(range.start), range.len()));
            }
            let pauses = self.pauses.load(Relaxed);
            thread.blocked(|| while self.prepare_one(1) {});
            self.pause(thread, Cause::Eden, Wish::Young, Some(pauses)).then_some(())?;
        }
        let object = self.allocate_large(thread, bytes, is_array)?;
        thread.claimed_bytes.update(|claimed| claimed + bytes);
        Some(object)
    }

    fn allocate_large(self: &Arc<Self>, thread: &mut Mutator, bytes: usize, is_array: bool) -> Option<Raw> {
        let mut remedy = Remedy::Minor;
        loop {
            let pauses = Some(self.pauses.load(Relaxed));
            match self.claim_large(bytes, is_array, remedy == Remedy::Full) {
                Ok((array, dirty)) if array.is_large() => {
                    // No collection knows of it yet, so the others need not wait for this.
                    let address = array.address();
                    thread.blocked(|| {
                        if dirty == 0 {
                            self.give_back();
                        }
                        zeroed(Raw::at(address), dirty);
                    });
                    return Some(array);
                }
                Ok((object, dirty)) => return Some(zeroed(object, dirty)),
                Err(Cause::Eden) => self.pause(thread, Cause::Eden, Wish::Young, pauses).then_some(())?,
                Err(cause) => match remedy {
                    Remedy::Minor => {
                        if self.large.lock().has_young() {
                            self.pause(thread, cause, Wish::Young, pauses).then_some(())?;
                        }
                        remedy = Remedy::EndOfMarking;
                    }
                    Remedy::EndOfMarking => remedy = (self.finish_marking(thread), Remedy::Cycle).1,
                    Remedy::Cycle => {
                        if bytes < self.config.max {
                            self.collect_concurrently(thread, cause);
                        }
                        remedy = Remedy::Full;
                    }
                    Remedy::Full => self.pause(thread, cause, Wish::Full, pauses).then_some(())?,
                },
            }
        }
    }

    /// Also says how many bytes from its start need zeroing. What finds no place among the large arrays goes to the old
    /// generation.
    fn claim_large(&self, bytes: usize, is_array: bool, is_last_try: bool) -> Result<(Raw, usize), Cause> {
        let (State { nursery, pacer, .. }, mut large) = (&mut *self.state.lock(), self.large.lock());
        let (footprint, eden) = (Large::footprint(bytes), nursery.eden_size());
        let level = self.level(&large).plus(footprint);
        if large.fresh > 0 && large.fresh + footprint > eden {
            return Err(Cause::Eden);
        } else if pacer.is_exhausted(level) || (level.used > pacer.ceiling && !is_last_try) {
            return Err(Cause::Large(footprint));
        }
        let claimed = (is_array.then(|| large.allocate(bytes)).flatten())
            .or_else(|| self.old.allocate(bytes, self.reserve_for(nursery, eden)))
            .ok_or(Cause::Large(footprint))?;
        large.fresh += footprint;
        if level.used > pacer.ceiling {
            pacer.expect(footprint);
            pacer.resize(eden, nursery.footprint());
        }
        Ok(claimed)
    }

    #[cold]
    fn adopt(&self, object: Raw) {
        if object.is_large() {
            self.large.lock().adopt(object)
        } else {
            self.old.adopt(object)
        }
        // A marker that finds the object must see that too.
        fence(Ordering::Release);
    }
}

fn zeroed(object: Raw, bytes: usize) -> Raw {
    // SAFETY: the memory has just been claimed.
    unsafe { (object.address() as *mut u8).write_bytes(0, bytes) };
    object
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
