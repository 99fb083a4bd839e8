//! Inline caches and receiver profiles, for both tiers.
//!
//! A cache is one word of data, never patched code: the class in its low half and the method in its high half, so
//! racing threads always read a pair that belongs together. It moves only forwards, from unlinked to monomorphic to
//! megamorphic, except that it forgets a class that is being unloaded.
//!
//! Where caches may be polymorphic, a second class moves the pairs to a table. The word's low half then gives the state,
//! and its high half owns the table for good, because another thread may still be reading it.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use crate::BodyRef;
use crate::class::{Class, ClassRef, Dispatch, Method, MethodRef};
use crate::space::{
    Low, LowPtr, {self},
};

// What the low half of a cache holds in place of a class.
const UNLINKED: u32 = 0;
const MEGAMORPHIC: u32 = 1;
pub const POLYMORPHIC: u32 = 2;

pub const POLYMORPHIC_CLASSES: usize = 4;
type Pairs = [AtomicU64; POLYMORPHIC_CLASSES];

static CAPACITY: AtomicUsize = AtomicUsize::new(1);

/// How many classes a cache holds before it turns megamorphic: 0, 1 or [`POLYMORPHIC_CLASSES`].
pub fn set_cache_capacity(classes: usize) {
    assert!(matches!(classes, 0 | 1 | POLYMORPHIC_CLASSES));
    CAPACITY.store(classes, Relaxed);
}

pub fn cache_capacity() -> usize {
    CAPACITY.load(Relaxed)
}

fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum CacheState {
    Unlinked,
    Monomorphic(ClassRef, MethodRef),
    /// With so many classes.
    Polymorphic(usize),
    Megamorphic,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Tier {
    Interpreter,
    Compiled,
}

/// The instruction that a cache belongs to.
#[derive(Clone, Copy)]
pub struct Origin {
    pub body: BodyRef,
    pub bci: u16,
    pub tier: Tier,
}

/// An `invokevirtual` or `invokeinterface` instruction that needs the receiver's class.
#[repr(C)]
pub struct CallSite {
    pub cache: AtomicU64,
    pub profile: TypeProfile,
    pub resolved: MethodRef,
    /// The interface that `invokeinterface` names.
    pub interface: Option<ClassRef>,
    pub dispatch: Dispatch,
}

impl CallSite {
    pub fn new(resolved: MethodRef, dispatch: Dispatch, interface: Option<ClassRef>) -> Self {
        let state = if CAPACITY.load(Relaxed) == 0 { MEGAMORPHIC } else { UNLINKED };
        Self { cache: AtomicU64::new(state.into()), profile: TypeProfile::default(), resolved, interface, dispatch }
    }

    pub fn state(&self) -> CacheState {
        let word = self.cache.load(Acquire);
        match word as u32 {
            UNLINKED => CacheState::Unlinked,
            MEGAMORPHIC => CacheState::Megamorphic,
            POLYMORPHIC => CacheState::Polymorphic(self.pairs().iter().filter(|pair| pair.load(Relaxed) != 0).count()),
            // SAFETY: the word holds a class and a method, and unloading clears it.
            _ => unsafe {
                CacheState::Monomorphic(Class::from_address(word as u32), Method::from_address((word >> 32) as u32))
            },
        }
    }

    /// The cached target, if the cache is monomorphic for this class.
    #[inline(always)]
    pub fn hit(&self, receiver: &Class) -> Option<MethodRef> {
        target_in(&self.cache, receiver)
    }

    #[inline]
    pub fn polymorphic_hit(&self, receiver: &Class) -> Option<MethodRef> {
        self.pairs().iter().find_map(|pair| target_in(pair, receiver))
    }

    /// Empty unless the cache has been polymorphic.
    #[inline]
    fn pairs(&self) -> &[AtomicU64] {
        let word = self.cache.load(Acquire);
        let table = if word as u32 <= POLYMORPHIC { (word >> 32) as usize } else { 0 };
        // SAFETY: the site owns the table.
        unsafe { (table as *const Pairs).as_ref() }.map_or(&[], |pairs| pairs)
    }

    #[inline(always)]
    pub fn is_megamorphic(&self) -> bool {
        self.cache.load(Relaxed) as u32 == MEGAMORPHIC
    }

    /// Looks in the receiver's vtable or itable. `None` if it does not implement the interface.
    #[inline(always)]
    pub fn select(&self, receiver: ClassRef) -> Option<MethodRef> {
        match self.interface {
            Some(interface) => receiver.select_through(interface, self.resolved, self.dispatch),
            None => receiver.select(self.resolved, self.dispatch),
        }
    }

    /// Takes the cache one step on for a call that missed it. Returns the new state if this thread changed it.
    pub fn advance(&self, receiver: ClassRef, target: MethodRef) -> Option<CacheState> {
        let linked = join(receiver.address(), target.address());
        loop {
            let word = self.cache.load(Acquire);
            let (next, state) = match word as u32 {
                UNLINKED => (linked, CacheState::Monomorphic(receiver, target)),
                MEGAMORPHIC => return None,
                POLYMORPHIC => {
                    for (earlier, pair) in self.pairs().iter().enumerate() {
                        match pair.compare_exchange(0, linked, AcqRel, Acquire) {
                            Ok(_) => return Some(CacheState::Polymorphic(earlier + 1)),
                            Err(found) if found == linked => return None,
                            Err(_) => {}
                        }
                    }
                    (join(MEGAMORPHIC, (word >> 32) as u32), CacheState::Megamorphic)
                }
                _ if word == linked => return None,
                _ if CAPACITY.load(Relaxed) == 1 => (MEGAMORPHIC.into(), CacheState::Megamorphic),
                _ => (polymorphic([word, linked]), CacheState::Polymorphic(2)),
            };
            if self.cache.compare_exchange(word, next, AcqRel, Acquire).is_ok() {
                return Some(state);
            } else if next as u32 == POLYMORPHIC {
                // SAFETY: the table was never published.
                unsafe { space::free((next >> 32) as usize, size_of::<Pairs>()) };
            }
        }
    }

    /// Starts a new cache in the state of another.
    pub fn inherit(&self, origin: &Self) {
        let word = origin.cache.load(Acquire);
        let copy = match word as u32 {
            MEGAMORPHIC => MEGAMORPHIC.into(),
            POLYMORPHIC => polymorphic(origin.pairs().iter().map(|pair| pair.load(Acquire))),
            _ => word,
        };
        self.cache.store(copy, Release);
    }

    /// Drops what refers to classes that are being unloaded.
    pub fn forget_unloading(&self) {
        if matches!(self.state(), CacheState::Monomorphic(class, _) if class.domain.is_unloading()) {
            self.cache.store(UNLINKED.into(), Relaxed);
        }
        let mut free = self.pairs().iter();
        for word in self.pairs().iter().map(|pair| pair.swap(0, Relaxed)) {
            // SAFETY: the class has not been freed yet.
            if word != 0 && !unsafe { Class::from_address(word as u32) }.domain.is_unloading() {
                free.next().expect("the pair had a place").store(word, Relaxed);
            }
        }
        self.profile.forget_unloading();
    }
}

impl Drop for CallSite {
    fn drop(&mut self) {
        // SAFETY: `polymorphic` allocated the table, if there is one, for this site alone.
        unsafe { space::free_slice(self.pairs()) };
    }
}

#[inline(always)]
fn target_in(pair: &AtomicU64, receiver: &Class) -> Option<MethodRef> {
    let word = pair.load(Acquire);
    // SAFETY: a word with a class has its method.
    (word as u32 == receiver.address()).then(|| unsafe { Method::from_address((word >> 32) as u32) })
}

/// The word of a polymorphic cache with a new table.
fn polymorphic(pairs: impl IntoIterator<Item = u64>) -> u64 {
    let padded = pairs.into_iter().chain(std::iter::repeat(0)).take(POLYMORPHIC_CLASSES);
    join(POLYMORPHIC, space::allocate_slice(padded.map(AtomicU64::new).collect()).as_ptr() as usize as u32)
}

/// A `checkcast` or `instanceof` instruction.
pub struct TypeCheckSite {
    pub class: ClassRef,
    pub profile: TypeProfile,
}

/// The first two classes that an instruction met, held weakly. Racing threads may lose counts.
#[derive(Default)]
#[repr(C)]
pub struct TypeProfile {
    classes: [LowPtr<Class>; 2],
    counts: [Counter; 2],
    others: Counter,
    pub null_seen: AtomicBool,
}

impl TypeProfile {
    #[inline(always)]
    pub fn record(&self, class: ClassRef) {
        if self.classes[0].is(class) {
            self.counts[0].increment();
        } else if self.classes[1].is(class) {
            self.counts[1].increment();
        } else if let Some(row) = self.classes.iter().position(|row| row.get().is_none()) {
            self.classes[row].set(Some(class));
            self.counts[row].increment();
        } else {
            self.others.increment();
        }
    }

    pub fn classes(&self) -> impl Iterator<Item = (ClassRef, u32)> {
        self.classes.iter().zip(&self.counts).filter_map(|(class, count)| Some((class.get()?, count.get())))
    }

    /// How often it met any other class.
    pub fn others(&self) -> u32 {
        self.others.get()
    }

    pub fn forget_unloading(&self) {
        for (class, count) in self.classes.iter().zip(&self.counts) {
            if class.get().is_some_and(|class| class.domain.is_unloading()) {
                class.set(None);
                self.others.add(count.0.swap(0, Relaxed));
            }
        }
    }
}

/// A count that threads update without synchronising, and that may therefore be a little low.
#[derive(Default)]
#[repr(transparent)]
pub struct Counter(AtomicU32);

impl Counter {
    #[inline(always)]
    pub fn increment(&self) {
        self.0.store(self.get().wrapping_add(1), Relaxed);
    }

    pub fn add(&self, count: u32) {
        self.0.store(self.get().saturating_add(count), Relaxed);
    }

    #[inline(always)]
    pub fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }
}
