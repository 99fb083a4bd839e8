//! Taking over the frames of compiled code that has been deoptimised.

use peaberry_classfile::access;
use peaberry_layout::FRAME_SLOTS;
use peaberry_runtime::body::{Body, Place, Resumption};
use peaberry_runtime::{BodyRef, JavaFrame, Mutator, Obj, Throws};

use super::{Activation, above_marker, execute, unwind};
use crate::blocks::block_locals;
use crate::threads::FRAME_SLACK;
use crate::{exception, vm};

/// A frame with its slots numbered as in the class file. Slots that are dead or left out are zero.
pub struct FrameImage {
    pub body: BodyRef,
    pub bci: u16,
    pub locals: Vec<u64>,
    /// Without the arguments, if the frame is inside a call.
    pub stack: Vec<u64>,
    /// The object that a synchronized method has locked.
    pub lock: u64,
}

impl FrameImage {
    /// Leaves the monitors of a frame that will never run, not even its handlers. Not a safepoint.
    ///
    /// # Safety
    /// As for [`resume`], except that any reference may be null.
    pub unsafe fn abandon(&self, thread: &Mutator) {
        let blocks = block_locals(JavaFrame::new(self.body, self.bci));
        for &bits in blocks.into_iter().filter_map(|local| self.locals.get(usize::from(local))).chain([&self.lock]) {
            // SAFETY: a handler of this instruction loads the local as a reference, and a lock is one too.
            if let Some(lock) = unsafe { Obj::from_bits(thread, bits) } {
                let _ = vm().monitors.exit(thread, lock);
            }
        }
    }
}

/// Where the innermost frame stands. The others are inside their calls.
#[derive(Clone, Copy)]
pub enum Resume {
    /// Before its instruction.
    Before,

    /// Its instruction has thrown the pending exception.
    Throwing,
}

/// Interprets `frames`, the outermost first, until that one returns.
///
/// # Safety
/// The images must be states that their methods can be in, with no safepoint since their references were read.
pub unsafe fn resume(thread: &mut Mutator, frames: &[FrameImage], how: Resume) -> Throws<u64> {
    let slots: usize = frames.iter().map(|image| image.body.frame_slots as usize).sum();
    if Activation::top(thread).end().wrapping_add(FRAME_SLOTS + slots) as usize
        > thread.frame_limit.get() + FRAME_SLACK / 2
    {
        // SAFETY: by the caller's promise.
        frames.iter().rev().for_each(|image| unsafe { image.abandon(thread) });
        return Err(exception::stack_overflow(thread));
    }
    // SAFETY: by the caller's promise, and the room was checked.
    above_marker(thread, |thread, mut slots| unsafe {
        for (depth, image) in frames.iter().enumerate() {
            let (code, is_in_call) = (image.body, depth + 1 < frames.len());
            let place = match is_in_call {
                true => code.resume_in_call(image.bci),
                false => code.resume_before(image.bci),
            };
            let has_operands = is_in_call || matches!(how, Resume::Before);
            push(thread, slots, code, image, &place, if has_operands { &image.stack } else { &[] });
            if is_in_call {
                slots = slots.add((*place.pc).b());
            }
        }
        let frame = Activation::top(thread);
        let (frame, pc) = match how {
            Resume::Before => (frame, frame.pc()),

            Resume::Throwing => unwind::unwind(thread)?,
        };
        execute::run(thread, frame, pc)
    })
}

unsafe fn push(thread: &Mutator, slots: *mut u64, code: &Body, image: &FrameImage, at: &Resumption, stack: &[u64]) {
    // SAFETY: the caller has checked the room.
    let registers = unsafe { std::slice::from_raw_parts_mut(slots, code.frame_slots as usize) };
    registers.fill(0);
    registers[..image.locals.len()].copy_from_slice(&image.locals);
    if code.method.is(access::SYNCHRONIZED) {
        registers[code.local_slots as usize - 1] = image.lock;
    }
    for (slot, (operand, &value)) in at.stack.iter().zip(stack).enumerate() {
        match operand.place {
            Place::Own => registers[code.stack_base() + slot] = value,
            Place::Register(register) => registers[register as usize] = value,
            Place::Constant(_) | Place::Upper => {}
        }
    }
    let (caller, place) = (Activation::top(thread), slots.wrapping_add(code.local_slots as usize));
    // SAFETY: as above.
    unsafe { Activation::push(thread, caller, place, Some(code.method), Some(image.body), slots) }.stop_at(at.pc);
}
