//! The places where a function leaves its results, and the memory that it allocates for them.

use std::cell::RefCell;
use std::ffi::c_char;
use std::ptr::NonNull;

use peaberry_library::jni::Reference;
use peaberry_runtime::handle::Slot;
use peaberry_runtime::{Handle, Mutator, Obj};

use crate::error::{Error, Result};

/// Memory that the agent has lent for a `T`.
pub struct Out<T>(NonNull<T>);

impl<T> Clone for Out<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<T> {}

/// An array in the form that most functions give one: a count, and memory for the agent to deallocate.
pub struct OutList<T> {
    pub count: Out<i32>,
    pub first: Out<*mut T>,
}

pub type OutText = Out<*mut c_char>;

thread_local! {
    /// The objects that become local references once the function's own handles have ended.
    static RESULTS: RefCell<Vec<(Out<Reference>, *const Slot)>> = const { RefCell::new(Vec::new()) };
}

/// Runs a function's body in a handle scope, and makes the references that it has given.
pub fn with_results<R>(thread: &mut Mutator, body: impl FnOnce(&mut Mutator) -> R) -> R {
    let outer = RESULTS.with_borrow(Vec::len);
    let (result, objects) = thread.scope(|thread| {
        let result = body(thread);
        // SAFETY: each slot is a handle of this scope.
        let bits = |(place, slot): (_, *const Slot)| (place, Obj::to_bits(unsafe { &*slot }.get(thread)));
        (result, RESULTS.with_borrow_mut(|all| all.drain(outer..).map(bits).collect::<Vec<_>>()))
    });
    for (place, bits) in objects {
        // SAFETY: there has been no safepoint since.
        place.set(Reference::local(thread, unsafe { Obj::from_bits(thread, bits) }));
    }
    result
}

/// Zeroed memory that `Deallocate` frees, or null for none.
pub fn allocate<T>(count: usize) -> Result<*mut T> {
    if count == 0 {
        return Ok(std::ptr::null_mut());
    }
    // SAFETY: `calloc` has no preconditions.
    let start = unsafe { libc::calloc(count, size_of::<T>()) };
    NonNull::new(start.cast()).map(NonNull::as_ptr).ok_or(Error::OUT_OF_MEMORY)
}

pub fn text(text: &[u8]) -> Result<*mut c_char> {
    let start = allocate::<u8>(text.len() + 1)?;
    // SAFETY: there is room, and the zero after it is there.
    unsafe { start.copy_from_nonoverlapping(text.as_ptr(), text.len()) };
    Ok(start.cast())
}

/// Null for `None`.
pub fn optional_text(given: Option<&[u8]>) -> Result<*mut c_char> {
    given.map_or(Ok(std::ptr::null_mut()), text)
}

impl<T> Out<T> {
    /// # Safety
    /// The address must be null or have room for a `T`, for as long as the result is used.
    pub unsafe fn new(address: *mut T) -> Option<Self> {
        NonNull::new(address).map(Self)
    }

    pub fn set(self, value: T) {
        // SAFETY: by the promise to `new`.
        unsafe { self.0.write_unaligned(value) }
    }

    /// Sets it as the last thing that a function does.
    pub fn give(self, value: T) -> Result {
        self.set(value);
        Ok(())
    }

    /// # Safety
    /// There must be a `U` at that offset, in the same memory.
    pub unsafe fn part<U>(self, offset: usize) -> Out<U> {
        // SAFETY: by the caller's promise.
        Out(unsafe { self.0.byte_add(offset) }.cast())
    }
}

/// The place of one field of the structure that an [`Out`] stands for.
macro_rules! field_of {
    ($place:expr, $type:ty, $field:ident) => {{
        let place: $crate::memory::Out<$type> = $place;
        // SAFETY: the offset is that of a field.
        unsafe { place.part(std::mem::offset_of!($type, $field)) }
    }};
}
pub(crate) use field_of;

impl Out<Reference> {
    /// The handle must last until the function returns.
    pub fn give_object<'s>(self, object: impl Into<Option<Handle<'s>>>) -> Result {
        object.into().into_iter().for_each(|object| RESULTS.with_borrow_mut(|all| all.push((self, object.as_slot()))));
        self.give(Reference::NULL)
    }
}

impl OutText {
    pub fn give_text(self, given: &[u8]) -> Result {
        self.give(text(given)?)
    }
}

/// For a text that the agent need not ask for, and that need not exist.
pub fn give_if_wanted(place: Option<OutText>, given: Option<&[u8]>) -> Result {
    place.map_or(Ok(()), |place| place.give(optional_text(given)?))
}

impl<T> OutList<T> {
    /// Has `fill` write each element.
    pub fn give_each<I>(self, items: impl IntoIterator<Item = I>, mut fill: impl FnMut(Out<T>, I) -> Result) -> Result {
        let items = Vec::from_iter(items);
        let first = allocate::<T>(items.len())?;
        self.count.set(items.len() as i32);
        self.first.set(first);
        // SAFETY: the array has so many elements.
        items
            .into_iter()
            .enumerate()
            .try_for_each(|(nth, item)| fill(Out(unsafe { NonNull::new_unchecked(first.add(nth)) }), item))
    }

    pub fn give(self, items: impl IntoIterator<Item = T>) -> Result {
        self.give_each(items, Out::give)
    }
}

impl OutList<Reference> {
    pub fn give_objects<'s>(self, objects: impl IntoIterator<Item = Handle<'s>>) -> Result {
        self.give_each(objects, Out::give_object)
    }
}
