//! The interpreter. It runs the register form of a method, on a stack of its own.
//!
//! A call from one interpreted method to another stays inside one run of the loop. Only calls from the VM and from
//! compiled code start another, above a marker frame to which the last return leads.

mod activation;
mod enter;
mod execute;
mod overflow;
mod resume;
mod unbalanced;
mod unresolved;
mod unwind;
mod watch;

use peaberry_layout::FRAME_SLOTS;
use peaberry_runtime::body::{Op, Word};
use peaberry_runtime::{MethodRef, Mutator, Throws};

pub use self::activation::Activation;
use self::activation::Registers;
use self::enter::Entered;
pub(crate) use self::execute::addresses;
pub use self::overflow::{overflow, overflow_at};
pub use self::resume::{FrameImage, Resume, resume};
use crate::value::Value;

/// What a marker frame is executing: a call, whose return leaves the loop.
static CALL_FROM_VM: [Word; 3] =
    [Word::new(Op::InvokeStatic, 0, 0, 0), Word::new(Op::Move, 0, 0, 0), Word::new(Op::Leave, 0, 0, 0)];

/// Runs `body` above a marker frame, giving it the first free slot. There must be room for the marker.
#[inline]
fn above_marker(thread: &mut Mutator, body: impl FnOnce(&mut Mutator, *mut u64) -> Throws<u64>) -> Throws<u64> {
    let below = Activation::top(thread);
    let slots = below.end().wrapping_add(FRAME_SLOTS);
    // SAFETY: the place is past the top frame, and the stack has slack beyond its limit.
    let marker = unsafe { Activation::push(thread, below, below.end(), None, None, slots) };
    marker.stop_at(CALL_FROM_VM.as_ptr());
    let outcome = body(thread, slots);
    below.make_top(thread);
    outcome
}

/// Calls exactly `method`, in whichever tier it runs, with the argument slots that `fill` writes.
///
/// # Safety
/// `fill` must write values of the method's argument types, and reach no safepoint.
#[inline]
pub unsafe fn invoke(thread: &mut Mutator, method: MethodRef, fill: impl FnOnce(&Mutator, &mut [u64])) -> Throws<u64> {
    if thread.native_stack_exhausted() || !activation::has_room(thread, Activation::top(thread).end(), 0) {
        // SAFETY: by the caller's promise.
        return unsafe { overflow(thread, method, fill) };
    }
    // SAFETY: the slack beyond the stack's limit has room for any method's arguments, which `fill` makes valid.
    above_marker(thread, |thread, slots| unsafe {
        fill(thread, std::slice::from_raw_parts_mut(slots, method.argument_slots.into()));
        match enter::enter(thread, method, slots)? {
            Entered::Frame(frame) => execute::run(thread, frame, frame.body().start()),
            Entered::Returned(result) => Ok(result),
        }
    })
}

/// # Safety
/// The arguments must be of the method's types.
pub unsafe fn call(thread: &mut Mutator, method: MethodRef, arguments: &[Value]) -> Throws<u64> {
    let fill = |thread: &Mutator, slots: &mut [u64]| {
        let mut next = 0;
        for argument in arguments {
            slots[next] = argument.bits(thread);
            next += argument.slots();
        }
    };
    // SAFETY: by the caller's promise.
    unsafe { invoke(thread, method, fill) }
}

/// As [`invoke`] for a native method, whose frame needs no marker below it.
///
/// # Safety
/// As for [`invoke`]. The top frame must be a marker, so that the slack beyond the limit is still free.
#[inline]
pub unsafe fn invoke_native(
    thread: &mut Mutator,
    method: MethodRef,
    fill: impl FnOnce(&Mutator, &mut [u64]),
) -> Throws<u64> {
    let slots = thread.top_frame.get().wrapping_add(1).cast::<u64>();
    // SAFETY: by the caller's promise.
    unsafe {
        fill(thread, std::slice::from_raw_parts_mut(slots, method.argument_slots.into()));
        enter::call_native(thread, method, slots)
    }
}
