//! Arrays. The collector moves them, so C code gets copies, except in a critical region.

use std::ffi::c_void;

use jni_sys::{JNI_ABORT, JNI_COMMIT};
use peaberry_classfile::BasicType;
use peaberry_layout::ELEMENTS_OFFSET;
use peaberry_runtime::{Handle, Mutator, Obj, Thrown, Throws};
use peaberry_vm::{exception, loading, objects, primitives};

use super::{Env, Reference, copies};

pub(super) extern "C" fn length(env: Env, array: Reference) -> u64 {
    env.attempt(|thread| Ok(array.non_null(thread)?.length() as u64))
}

pub(super) extern "C" fn new_of_objects(env: Env, length: i32, component: Reference, initial: Reference) -> Reference {
    env.produce(|thread| {
        let class = component.class(thread).and_then(|component| loading::array_of(thread, component))?;
        let array = objects::allocate_array(thread, class, length)?;
        if let Some(initial) = initial.handle(thread) {
            (0..array.length()).for_each(|index| array.set_element(index, Some(initial)));
        }
        Ok(Some(array))
    })
}

/// `TYPE` is an index into [`BasicType::PRIMITIVES`].
pub(super) extern "C" fn new_of_primitives<const TYPE: usize>(env: Env, length: i32) -> Reference {
    env.produce(|thread| {
        objects::allocate_array(thread, primitives::array_of(BasicType::PRIMITIVES[TYPE]), length).map(Some)
    })
}

fn checked<'s>(thread: &mut Mutator<'s>, array: Reference, index: i32) -> Throws<(Handle<'s>, usize)> {
    let array = array.non_null(thread)?;
    match usize::try_from(index) {
        Ok(index) if index < array.length() => Ok((array, index)),
        _ => Err(exception::index_out_of_bounds(thread, index, array.length())),
    }
}

pub(super) extern "C" fn element(env: Env, array: Reference, index: i32) -> Reference {
    env.produce(|thread| checked(thread, array, index).map(|(array, index)| array.element(thread, index)))
}

pub(super) extern "C" fn set_element(env: Env, array: Reference, index: i32, value: Reference) {
    env.attempt(|thread| {
        let (array, index) = checked(thread, array, index)?;
        let class = array.class();
        if let Some(misfit) =
            value.get(thread).map(Obj::class).filter(|it| !class.component.is_some_and(|to| it.is_subtype_of(to)))
        {
            let (element, dimensions) =
                (class.element_class(), class.name.iter().take_while(|&&byte| byte == b'[').count());
            let rest = "[]".repeat(dimensions - 1);
            throw!(thread, ArrayStoreException, "type mismatch: can not store {misfit} to {element}[{index}]{rest}");
        }
        array.set_element(index, value.handle(thread));
        Ok(())
    });
}

/// The address and size of a range of elements.
fn bytes(array: Obj, range: std::ops::Range<usize>) -> (*mut u8, usize) {
    let shift = array.class().element_shift;
    ((array.address() + ELEMENTS_OFFSET + (range.start << shift)) as *mut u8, range.len() << shift)
}

/// What C code that could not be lent a copy finds pending.
pub(super) fn no_room_for_copy(thread: &mut Mutator) -> Thrown {
    raise!(thread, OutOfMemoryError, "C heap space")
}

pub(super) extern "C" fn elements(env: Env, array: Reference, is_copy: Option<&mut bool>) -> u64 {
    env.attempt(|thread| {
        let array = array.non_null(thread)?;
        let (start, size) = bytes(array.obj(thread), 0..array.length());
        // SAFETY: those are the array's elements.
        let copy = copies::lend(unsafe { std::slice::from_raw_parts(start, size) }, is_copy);
        if copy.is_null() { Err(no_room_for_copy(thread)) } else { Ok(copy as u64) }
    })
}

pub(super) unsafe extern "C" fn release_elements(env: Env, array: Reference, copy: *mut u8, mode: i32) {
    if mode != JNI_ABORT {
        env.run(|thread| {
            if let Some((start, size)) = array.get(thread).map(|array| bytes(array, 0..array.length())) {
                // SAFETY: `elements` made the copy for this array.
                unsafe { start.copy_from_nonoverlapping(copy, size) };
            }
        });
    }
    if mode != JNI_COMMIT {
        // SAFETY: C code hands back what it was lent.
        unsafe { copies::free(copy) };
    }
}

/// `Get<Type>ArrayRegion`, or with `STORE`, `Set<Type>ArrayRegion`.
pub(super) unsafe extern "C" fn copy_region<const STORE: bool>(
    env: Env,
    array: Reference,
    start: i32,
    count: i32,
    buffer: *mut u8,
) {
    env.attempt(|thread| {
        let array = array.non_null(thread)?;
        let (length, end) = (array.length(), i64::from(start) + i64::from(count));
        let (elements, size) = match super::region(start, count, length) {
            Some(range) => bytes(array.obj(thread), range),
            None if count < 0 => throw!(thread, ArrayIndexOutOfBoundsException, "Length {count} is negative"),
            None => throw!(
                thread,
                ArrayIndexOutOfBoundsException,
                "Array region {start}..{end} out of bounds for length {length}"
            ),
        };
        let (from, to) = if STORE { (buffer, elements) } else { (elements, buffer) };
        // SAFETY: the region is in bounds, and C code lends a buffer of its size.
        unsafe { to.copy_from(from, size) };
        Ok(())
    });
}

/// A large array never moves. For any other the thread stays running until the region ends, so no collection can start.
pub(super) extern "C" fn enter_critical(env: Env, array: Reference, is_copy: Option<&mut bool>) -> *mut c_void {
    is_copy.into_iter().for_each(|is_copy| *is_copy = false);
    env.run(|thread| {
        let Some(array) = array.get(thread) else { return std::ptr::null_mut() };
        count_regions(thread, i32::from(!array.is_large()));
        bytes(array, 0..0).0.cast()
    })
}

pub(super) extern "C" fn leave_critical(env: Env, array: Reference) {
    env.run(|thread| count_regions(thread, -i32::from(!array.get(thread).is_some_and(Obj::is_large))));
}

pub(super) fn count_regions(thread: &Mutator, change: i32) {
    thread.critical_regions.update(|count| count.saturating_add_signed(change));
}
