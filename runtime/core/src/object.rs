//! The layout of objects, and raw access to them.
//!
//! ```text
//! instance   | class u32 | mark u32 | fields ...
//! array      | class u32 | mark u32 | length i32 | padding | elements ...
//! ```
//!
//! Fields are read through [`FieldOf`](crate::class::FieldOf). The accessors here trust the offset and type that they are
//! given, so they are unsafe or private.

use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering, fence};

use peaberry_classfile::BasicType;
use peaberry_layout::{LEAST_ALIGNMENT, LENGTH_OFFSET, MARK_OFFSET};
use peaberry_platform::arch::IS_WEAKLY_ORDERED;

use crate::{Mutator, cards, space};

/// A reference as the heap stores it: the address divided by [`space::alignment`], or zero for null.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Narrow(pub(crate) u32);

impl Narrow {
    pub const BYTES: usize = size_of::<Self>();

    #[inline(always)]
    pub fn new(object: Option<Obj>) -> Self {
        Self((Obj::to_bits(object) >> space::shift()) as u32)
    }

    #[inline(always)]
    pub(crate) fn widen<'a>(self) -> Option<Obj<'a>> {
        NonZeroUsize::new((self.0 as usize) << space::shift()).map(|address| Obj(address, PhantomData))
    }
}

/// A type for which any bits are a value, so that it can be read from a field or an array.
///
/// # Safety
/// The type must have no invalid bit patterns.
pub unsafe trait Primitive: Copy + 'static {}

macro_rules! primitives {
    ($($type:ty),*) => {$(
        // SAFETY: numbers have no invalid bit patterns.
        unsafe impl Primitive for $type {}
    )*};
}
primitives!(u8, i8, u16, i16, u32, i32, u64, i64, usize, f32, f64);

/// A reference without a limit, for the collector and for the slots that it updates.
pub(crate) type Raw = Obj<'static>;

/// The address of an object. It borrows from the thread's [`Mutator`](crate::Mutator), and so ends before its next safepoint.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Obj<'a>(NonZeroUsize, PhantomData<(&'a (), *mut ())>);

impl<'a> Obj<'a> {
    /// # Safety
    /// `bits` must be zero or the current address of an object.
    #[inline(always)]
    pub unsafe fn from_bits(_: &'a Mutator, bits: u64) -> Option<Self> {
        // SAFETY: by the caller's promise, and the token sees to the rest.
        unsafe { Self::unbounded(bits) }
    }

    /// For code that has no token, because compiled code calls it without the thread.
    ///
    /// # Safety
    /// As for [`Obj::from_bits`], and the thread must reach no safepoint during `'a`.
    #[inline(always)]
    pub unsafe fn unbounded(bits: u64) -> Option<Self> {
        NonZeroUsize::new(bits as usize).map(|address| Self(address, PhantomData))
    }

    #[inline(always)]
    pub(crate) fn raw(self) -> Raw {
        Obj(self.0, PhantomData)
    }

    #[inline(always)]
    pub(crate) fn at(address: usize) -> Self {
        debug_assert!(address != 0 && address.is_multiple_of(LEAST_ALIGNMENT));
        // SAFETY: the heap does not contain address zero.
        Self(unsafe { NonZeroUsize::new_unchecked(address) }, PhantomData)
    }

    #[inline(always)]
    pub fn to_bits(object: Option<Self>) -> u64 {
        object.map_or(0, |object| object.address() as u64)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.get()
    }

    #[inline(always)]
    pub fn is_young(self) -> bool {
        cards::is_in_nursery(self.address()) || (self.is_large() && self.standing().youth() > 0)
    }

    /// Whether this is one of the large arrays, which never move.
    #[inline(always)]
    pub fn is_large(self) -> bool {
        cards::is_large(self.address())
    }

    #[inline]
    pub(crate) fn standing(self) -> &'a Standing {
        assert!(self.is_large());
        // SAFETY: a large array has one in front of it.
        unsafe { &*(self.address() as *const Standing).sub(1) }
    }

    /// The class, with the mark word above it.
    #[inline(always)]
    pub(crate) fn header(self) -> &'a AtomicU64 {
        // SAFETY: every object starts with them.
        unsafe { AtomicU64::from_ptr(self.address() as *mut u64) }
    }

    #[inline]
    pub(crate) fn mark(self) -> &'a AtomicU32 {
        // SAFETY: every object has an aligned mark word.
        unsafe { AtomicU32::from_ptr((self.address() + MARK_OFFSET) as *mut u32) }
    }

    #[inline(always)]
    pub(crate) fn get<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: the caller has the offset from the object's class. The read is volatile because Java threads may race on fields.
        unsafe { ((self.address() + offset) as *const T).read_volatile() }
    }

    #[inline(always)]
    pub(crate) fn set<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: as for `get`.
        unsafe { ((self.address() + offset) as *mut T).write_volatile(value) }
    }

    #[inline(always)]
    pub(crate) fn get_ref(self, offset: usize) -> Option<Self> {
        Narrow(self.get(offset)).widen()
    }

    #[inline(always)]
    pub(crate) fn set_ref(self, offset: usize, value: Option<Obj>) {
        self.set(offset, Narrow::new(value).0);
        cards::mark(self.address() + offset);
    }

    /// # Safety
    /// For this and the next four, the object must have a field or element of that type at that offset.
    #[inline(always)]
    pub unsafe fn read<T: Primitive>(self, offset: usize) -> T {
        self.get(offset)
    }

    /// # Safety
    /// See [`Obj::read`].
    #[inline(always)]
    pub unsafe fn write<T: Primitive>(self, offset: usize, value: T) {
        self.set(offset, value);
    }

    /// # Safety
    /// See [`Obj::read`].
    #[inline(always)]
    pub unsafe fn read_ref(self, offset: usize) -> Option<Self> {
        self.get_ref(offset)
    }

    /// # Safety
    /// See [`Obj::read`].
    #[inline(always)]
    pub unsafe fn write_ref(self, offset: usize, value: Option<Obj>) {
        self.set_ref(offset, value);
    }

    /// Sequentially consistent. Returns the value found.
    ///
    /// # Safety
    /// See [`Obj::read`].
    pub unsafe fn compare_and_exchange_ref(
        self,
        offset: usize,
        expected: Option<Obj>,
        new: Option<Obj>,
    ) -> Option<Self> {
        // SAFETY: the caller has the offset from the object's class.
        let slot = unsafe { AtomicU32::from_ptr((self.address() + offset) as *mut u32) };
        let (Ok(found) | Err(found)) =
            slot.compare_exchange(Narrow::new(expected).0, Narrow::new(new).0, Ordering::SeqCst, Ordering::SeqCst);
        cards::mark(self.address() + offset);
        Narrow(found).widen()
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        self.get::<u32>(LENGTH_OFFSET) as usize
    }

    /// Reads a field or element as an interpreter slot holds it.
    ///
    /// # Safety
    /// As for [`Obj::read`].
    #[inline(always)]
    pub unsafe fn load(self, offset: usize, basic_type: BasicType, volatile: bool) -> u64 {
        if volatile && IS_WEAKLY_ORDERED {
            // Compiled code stores with release alone, which a plain load could pass.
            fence(Ordering::SeqCst);
        }
        let bits = match basic_type {
            BasicType::Boolean => self.get::<u8>(offset).into(),
            BasicType::Byte => u64::from(i32::from(self.get::<i8>(offset)) as u32),
            BasicType::Char => self.get::<u16>(offset).into(),
            BasicType::Short => u64::from(i32::from(self.get::<i16>(offset)) as u32),
            BasicType::Int | BasicType::Float => self.get::<u32>(offset).into(),
            BasicType::Long | BasicType::Double => self.get(offset),
            BasicType::Reference | BasicType::Void => Obj::to_bits(self.get_ref(offset)),
        };
        if volatile {
            fence(Ordering::Acquire);
        }
        bits
    }

    /// # Safety
    /// As for [`Obj::read`]. For a reference, `bits` must be null or the address of an object.
    #[inline(always)]
    pub unsafe fn store(self, offset: usize, basic_type: BasicType, volatile: bool, bits: u64) {
        if volatile {
            fence(Ordering::Release);
        }
        match basic_type {
            BasicType::Boolean => self.set(offset, bits as u8 & 1),
            BasicType::Byte => self.set(offset, bits as u8),
            BasicType::Char | BasicType::Short => self.set(offset, bits as u16),
            BasicType::Int | BasicType::Float => self.set(offset, bits as u32),
            BasicType::Long | BasicType::Double => self.set(offset, bits),
            // SAFETY: by the caller's promise.
            BasicType::Reference | BasicType::Void => self.set_ref(offset, unsafe { Obj::unbounded(bits) }),
        }
        if volatile {
            fence(Ordering::SeqCst);
        }
    }
}

/// What the collector knows of a large array.
pub(crate) struct Standing {
    /// How many more minor collections may free it.
    youth: AtomicU8,
    /// By this minor collection, and by this marking.
    is_reached: AtomicBool,
    is_marked: AtomicBool,
}

impl Standing {
    pub fn reset(&self, youth: u8) {
        self.set_youth(youth);
        self.take_reached();
        self.unmark();
    }

    #[inline]
    pub fn youth(&self) -> u8 {
        self.youth.load(Relaxed)
    }

    pub fn set_youth(&self, youth: u8) {
        self.youth.store(youth, Relaxed);
    }

    pub fn is_reached(&self) -> bool {
        self.is_reached.load(Relaxed)
    }

    /// True the first time, like [`Self::mark`].
    pub fn reach(&self) -> bool {
        !self.is_reached() && !self.is_reached.swap(true, Relaxed)
    }

    pub fn take_reached(&self) -> bool {
        self.is_reached.swap(false, Relaxed)
    }

    pub fn is_marked(&self) -> bool {
        self.is_marked.load(Relaxed)
    }

    pub fn mark(&self) -> bool {
        !self.is_marked() && !self.is_marked.swap(true, Relaxed)
    }

    /// Returns whether it was marked.
    pub fn unmark(&self) -> bool {
        self.is_marked.swap(false, Relaxed)
    }
}
