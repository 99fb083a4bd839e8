//! Calls that meet the limit of a stack. Inside a `@ReservedStackAccess` method they get a little more, so that the
//! locks of `java.util.concurrent` are never left half taken.

use peaberry_runtime::class::Annotations;
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{MethodRef, Mutator, Throws};

use crate::exception;

/// Taken from what each stack keeps beyond its limit.
const RESERVE: usize = 16 << 10;
/// How far down the stack the annotated method can be.
const SEARCH_DEPTH: usize = 32;

/// Throws `StackOverflowError`, or makes the call after all.
///
/// # Safety
/// As for [`super::invoke`].
#[cold]
#[inline(never)]
pub unsafe fn overflow(
    thread: &mut Mutator,
    method: MethodRef,
    fill: impl FnOnce(&Mutator, &mut [u64]),
) -> Throws<u64> {
    let mut arguments = vec![0; method.argument_slots.into()];
    fill(thread, &mut arguments);
    // SAFETY: by the caller's promise.
    unsafe { call_in_reserve(thread, method, &arguments) }
}

/// # Safety
/// `slots` must be the method's arguments.
#[cold]
#[inline(never)]
pub unsafe fn overflow_at(thread: &mut Mutator, method: MethodRef, slots: *const u64) -> Throws<u64> {
    // SAFETY: by the caller's promise.
    unsafe { overflow(thread, method, |_, copy| slots.copy_to(copy.as_mut_ptr(), copy.len())) }
}

unsafe fn call_in_reserve(thread: &mut Mutator, method: MethodRef, arguments: &[u64]) -> Throws<u64> {
    if thread.take_fault() {
        return Err(exception::bus_error(thread));
    }
    let mut callers = Stack::of(thread.as_static()).java_frames().take(SEARCH_DEPTH);
    if thread.is_in_reserve.get() || !callers.any(|frame| frame.method.has(Annotations::RESERVED_STACK_ACCESS)) {
        return Err(exception::stack_overflow(thread));
    }
    let (native_limit, frame_limit) = (thread.native_limit(), thread.frame_limit.get());
    thread.is_in_reserve.set(true);
    thread.set_native_limit(native_limit.saturating_sub(RESERVE));
    thread.frame_limit.set(frame_limit + RESERVE);
    // SAFETY: these are the method's arguments, and there has been no safepoint since they were read.
    let outcome = unsafe { super::invoke(thread, method, |_, slots| slots.copy_from_slice(arguments)) };
    thread.frame_limit.set(frame_limit);
    thread.set_native_limit(native_limit);
    thread.is_in_reserve.set(false);
    outcome
}
