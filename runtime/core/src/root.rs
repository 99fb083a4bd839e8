//! References from outside the heap that belong to no thread.
//!
//! Each lives in a slot with a fixed address, so compiled code can load it. A pool remembers which of its slots
//! may point into the nursery, or have been written during a marking; a minor collection looks at no others.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering, fence};

use parking_lot::Mutex;

use crate::handle::Slot;
use crate::object::{Obj, Raw};
use crate::{Mutator, space};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Strength {
    /// Keeps its object alive.
    Strong,
    /// Keeps its object alive while a [`crate::Domain`] or compiled code that owns it is reachable. Its slot is in the
    /// class space, so that its address is a short operand. Programs can make any number of the other kinds.
    Owned,
    /// Is cleared when its object is only phantom reachable.
    Weak,
}

#[repr(C, align(16))]
struct Entry {
    slot: Slot,
    strength: Strength,
    /// Whether the pool's list has this entry.
    listed: Cell<bool>,
}

/// A reference that is freed when it is dropped, which only a running thread may do.
pub struct Global(Root);

impl Global {
    pub fn new(strength: Strength, object: Option<Obj>) -> Self {
        Self(Root::new(strength, object))
    }

    #[inline]
    pub fn get<'a>(&self, thread: &'a Mutator) -> Option<Obj<'a>> {
        self.0.get(thread)
    }

    pub(crate) fn raw(&self) -> Option<Raw> {
        self.0.raw()
    }

    /// See [`Root::address`].
    pub fn address(&self) -> usize {
        self.0.address()
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        // SAFETY: it has no copies.
        unsafe { self.0.release() }
    }
}

/// A reference that lasts for good, or as long as the metadata that it belongs to. Copies share one slot.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Root(&'static Entry);

// SAFETY: the slot is one aligned word, written by running threads or by the collector but never by both at once.
// `listed` is guarded by the pool's lock.
unsafe impl Send for Root {}
// SAFETY: as above.
unsafe impl Sync for Root {}

impl Root {
    pub fn new(strength: Strength, object: Option<Obj>) -> Self {
        let root = pool(strength).lock().take(strength);
        root.set(object);
        root
    }

    #[inline(always)]
    pub fn get<'a>(self, thread: &'a Mutator) -> Option<Obj<'a>> {
        self.0.slot.get(thread)
    }

    #[inline]
    pub(crate) fn raw(self) -> Option<Raw> {
        self.0.slot.raw()
    }

    pub fn is_null(self) -> bool {
        self.0.slot.is_null()
    }

    pub fn is_set(self) -> bool {
        self.0.slot.is_set()
    }

    pub fn set(self, object: Option<Obj>) {
        fence(Ordering::Release);
        self.0.slot.set(object);
        if object.is_some_and(|object| object.is_young() || LISTS_ALL_WRITES.load(Ordering::Relaxed)) {
            let mut pool = pool(self.0.strength).lock();
            if !self.0.listed.replace(true) {
                pool.listed.push(self);
            }
        }
    }

    pub fn strength(self) -> Strength {
        self.0.strength
    }

    /// Returns the slot to its pool.
    ///
    /// # Safety
    /// No copy of the root may be used afterwards.
    pub unsafe fn release(self) {
        self.0.slot.set(None);
        pool(self.0.strength).lock().free.push(self);
    }

    /// The address of the slot, which holds a full-width reference.
    #[inline(always)]
    pub fn address(self) -> usize {
        std::ptr::from_ref(self.0) as usize
    }

    /// # Safety
    /// `address` must be the [`Root::address`] of a root that has not been released.
    #[inline(always)]
    pub unsafe fn from_address(address: usize) -> Self {
        // SAFETY: by the caller's promise.
        Self(unsafe { &*(address as *const Entry) })
    }
}

/// Whether `address` is that of a root of this strength. Takes time in proportion to their number.
pub fn exists_at(address: usize, strength: Strength) -> bool {
    let has_it = |chunk: &Chunk| chunk.0.as_ptr_range().contains(&(address as *const Entry));
    address.is_multiple_of(size_of::<Entry>()) && pool(strength).lock().chunks.iter().rev().any(has_it)
}

/// The objects of all [`Strength::Strong`] roots.
pub fn strongly_held<'a>(thread: &'a Mutator) -> Vec<Obj<'a>> {
    let mut objects = Vec::new();
    pool(Strength::Strong).lock().for_each(|slot| objects.extend(slot.get(thread)));
    objects
}

pub(crate) struct Pool {
    chunks: Vec<Chunk>,
    free: Vec<Root>,
    listed: Vec<Root>,
}

#[derive(Clone, Copy)]
pub(crate) struct Chunk(&'static [Entry]);

impl Chunk {
    pub fn for_each(self, visit: impl FnMut(&Slot)) {
        self.0.iter().map(|entry| &entry.slot).for_each(visit);
    }
}

// SAFETY: as for `Root`.
unsafe impl Send for Chunk {}

// SAFETY: as above.
unsafe impl Sync for Chunk {}

static LISTS_ALL_WRITES: AtomicBool = AtomicBool::new(false);

/// Only in a pause.
pub(crate) fn list_all_writes(is_on: bool) {
    LISTS_ALL_WRITES.store(is_on, Ordering::Relaxed);
}

pub(crate) fn pool(strength: Strength) -> &'static Mutex<Pool> {
    static POOLS: [Mutex<Pool>; 3] =
        [const { Mutex::new(Pool { chunks: Vec::new(), free: Vec::new(), listed: Vec::new() }) }; 3];
    &POOLS[strength as usize]
}

impl Pool {
    fn take(&mut self, strength: Strength) -> Root {
        if self.free.is_empty() {
            let entries = (0..256).map(|_| Entry { slot: Slot::null(), strength, listed: Cell::new(false) });
            let entries: Vec<_> = entries.collect();
            let chunk = if strength == Strength::Owned { space::allocate_slice(entries) } else { entries.leak() };
            self.free.extend(chunk.iter().rev().map(Root));
            self.chunks.push(Chunk(chunk));
        }
        self.free.pop().expect("the pool was just refilled")
    }

    pub(crate) fn for_each(&self, mut visit: impl FnMut(&Slot)) {
        self.chunks().for_each(|chunk| chunk.for_each(&mut visit));
    }

    pub(crate) fn chunks(&self) -> impl Iterator<Item = Chunk> + Send {
        self.chunks.iter().copied()
    }

    /// Visits the slots in the list, and forgets those that no longer refer to young objects.
    pub(crate) fn for_each_listed(&mut self, mut visit: impl FnMut(&Slot)) {
        self.listed.retain(|root| {
            visit(&root.0.slot);
            root.0.listed.set(root.raw().is_some_and(Obj::is_young));
            root.0.listed.get()
        });
    }
}
