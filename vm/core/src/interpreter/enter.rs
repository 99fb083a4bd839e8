//! Calling a method of any kind: all that the loop's own short way into an interpreted method leaves out.

use std::sync::atomic::Ordering::Relaxed;

use peaberry_layout::FRAME_SLOTS;
use peaberry_runtime::class::MethodKind;
use peaberry_runtime::{MethodRef, Mutator, Obj, Throws};

use super::activation::{Activation, has_room};
use super::overflow_at;
use crate::{compiled, exception, invoke, linking, natives, vm};

pub(super) enum Entered {
    /// The method is to be interpreted, and this is its frame.
    Frame(Activation),
    Returned(u64),
}

/// # Safety
/// `slots` must be the method's arguments, and the last slots in use on the interpreter's stack.
#[inline(never)]
pub(super) unsafe fn enter(thread: &mut Mutator, mut method: MethodRef, slots: *mut u64) -> Throws<Entered> {
    let given = method.argument_slots as usize;
    // SAFETY: by the caller's promise. The target of an intrinsic takes the same arguments, or the first of them.
    unsafe {
        loop {
            match method.kind() {
                MethodKind::Bytecode => {
                    let is_followed = thread.attention.load(Relaxed) != 0;
                    if !is_followed && let Some(result) = natives::attempt_routine(method, slots) {
                        return Ok(Entered::Returned(result));
                    }
                    if (is_followed || method.compiled_entry().is_none())
                        && let Some(entered) = push_interpreted(thread, method, slots)?
                    {
                        return Ok(entered);
                    }
                    return compiled::call(thread, method, clear_of(given, method, slots)).map(Entered::Returned);
                }
                MethodKind::Native => return call_native(thread, method, slots).map(Entered::Returned),
                MethodKind::MethodHandle(intrinsic) => {
                    let arguments = std::slice::from_raw_parts(slots, method.argument_slots.into());
                    method = invoke::target(thread, intrinsic, arguments)?;
                }
                MethodKind::Deleted => throw!(thread, NoSuchMethodError, "'{method}'"),
                MethodKind::Abstract | MethodKind::NotPublic | MethodKind::ConflictingDefaults => {
                    let receiver = Obj::from_bits(thread, *slots)
                        .map(Obj::class)
                        .ok_or_else(|| exception::null_pointer(thread))?;
                    return Err(linking::selection_error(thread, receiver, method));
                }
            }
        }
    }
}

/// `None` if the tiering policy has just given the method compiled code.
#[inline(always)]
unsafe fn push_interpreted(thread: &mut Mutator, method: MethodRef, slots: *mut u64) -> Throws<Option<Entered>> {
    let code =
        vm().translate(method).map_err(|limit| raise!(thread, LinkageError, "cannot run '{method}': {limit}"))?;
    if !has_room(thread, slots, code.frame_slots as usize) {
        // SAFETY: the slots are the method's arguments.
        return unsafe { overflow_at(thread, method, slots) }.map(|result| Some(Entered::Returned(result)));
    }
    let (caller, place) = (Activation::top(thread), slots.wrapping_add(code.local_slots as usize));
    // SAFETY: the room was checked.
    let frame = unsafe { Activation::push(thread, caller, place, Some(method), Some(code), slots) };
    let left = code.profile.call_countdown.load(Relaxed);
    if thread.attention.load(Relaxed) != 0 {
        return Ok(Some(Entered::Frame(frame)));
    } else if left > 0 {
        code.profile.call_countdown.store(left - 1, Relaxed);
        return Ok(Some(Entered::Frame(frame)));
    }
    thread.poll();
    thread.throw_asynchronous().inspect_err(|_| caller.make_top(thread))?;
    compiled::on_call(thread, code);
    if method.compiled_entry().is_none() || thread.attention.load(Relaxed) != 0 {
        return Ok(Some(Entered::Frame(frame)));
    }
    caller.make_top(thread);
    Ok(None)
}

/// Compiled code puts its marker right after the arguments. If the caller has `given` more than the method takes, its
/// reference map covers that place, so the arguments move up.
#[inline(always)]
unsafe fn clear_of(given: usize, method: MethodRef, slots: *mut u64) -> *mut u64 {
    if given == method.argument_slots as usize {
        return slots;
    }
    // SAFETY: the stack has slack beyond its limit for one more set of arguments.
    unsafe {
        slots.copy_to_nonoverlapping(slots.add(given), method.argument_slots.into());
        slots.write_bytes(0, given);
        slots.add(given)
    }
}

#[inline(always)]
pub(super) unsafe fn call_native(thread: &mut Mutator, method: MethodRef, slots: *mut u64) -> Throws<u64> {
    let (caller, place) = (Activation::top(thread), slots.wrapping_add(method.argument_slots.into()));
    if !has_room(thread, place, FRAME_SLOTS) {
        // SAFETY: the slots are the method's arguments.
        return unsafe { overflow_at(thread, method, slots) };
    }
    // SAFETY: the room was checked, and the frame is the method's.
    let outcome = unsafe {
        Activation::push(thread, caller, place, Some(method), None, slots);
        match thread.attention.load(Relaxed) {
            0 => natives::call(thread, method, slots),
            _ => super::watch::around_native(thread, method, |thread| natives::call(thread, method, slots)),
        }
    };
    caller.make_top(thread);
    thread.throw_asynchronous().and(outcome)
}
