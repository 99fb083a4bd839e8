//! Failed checks in compiled code, which arrive as signals.
//!
//! The handler only rearranges the thread, as if the code had called the trap stub or, to deoptimise, had given up its
//! frame and jumped there. The work is done after the handler has returned.

use std::sync::atomic::Ordering;

use peaberry_backend::{Action, Helper, Trap};
use peaberry_ir::{Fault, Reason};
use peaberry_runtime::Thread;
use peaberry_runtime::code::{self, CodeRef, ReturnSite, SLOT_SIZE};

use super::arch::Registers;
use super::deoptimise::{self, Snapshot};
use super::linker::DEOPTIMISATION_COUNTDOWN;
use super::task::Details;
use super::tuning::DEOPTIMISATION_PERIOD;
use super::{helpers, log, policy};

/// From the handler to [`finish`], through the thread's `result`.
struct Trapped {
    trap: &'static Trap,
    snapshot: Snapshot,
}

/// Says whether the thread stands at a trap of compiled code, and if so sends it on its way.
///
/// # Safety
/// The registers must be those of a thread that has just met a fault.
pub(crate) unsafe fn divert_trap(mut registers: Registers) -> bool {
    let pc = registers.pc();
    let found = code::find(pc).and_then(|code| Some((code, Details::of(code).traps.at((pc - code.start) as u32)?)));
    // SAFETY: the thread stands at that trap. It is in no allocator, so the handler may allocate.
    found.map(|(code, trap)| unsafe { divert(&mut registers, code, trap) }).is_some()
}

/// # Safety
/// The registers must be those of a thread at that trap.
unsafe fn divert(registers: &mut Registers, code: CodeRef, trap: &'static Trap) {
    let (map, frame_pointer) = (&code.map, registers.frame_pointer());
    let length = (map.slots_below_frame_pointer / SLOT_SIZE) as usize;
    // SAFETY: the frame is intact and as the map describes it, and compiled code keeps its thread in a register.
    unsafe {
        let slots = std::slice::from_raw_parts(map.slot_address(frame_pointer, 0) as *const u64, length).into();
        let trapped = Box::new(Trapped { trap, snapshot: Snapshot { code, slots } });
        (*registers.thread()).result.set(Box::into_raw(trapped) as u64);
        match trap.action {
            Action::Throw(..) => {
                registers.push_return_address(code.start + ReturnSite::after_trap(trap.offset) as usize)
            }
            Action::Deoptimise { .. } => {
                for saved in &map.saved_registers {
                    registers.restore(saved, *((frame_pointer - usize::from(saved.below_frame_pointer)) as *const u64));
                }
                registers.pop_frame();
            }
        }
    }
    registers.set_pc(helpers::stubs().helper(Helper::Trap));
}

/// Throws, or gives the result of a deoptimised method.
pub extern "C" fn finish(thread: &Thread) -> u64 {
    // SAFETY: only `divert` leads here, and it has left this box.
    let Trapped { trap, snapshot } = *unsafe { Box::from_raw(thread.result.get() as *mut Trapped) };
    let (code, bci) = (snapshot.code, trap.position.bci as u16);
    let method = code.scope_method(trap.position.scope);
    match trap.action {
        Action::Throw(fault, operands) => {
            let reason = match fault {
                Fault::NullPointer => Reason::NullCheck,
                Fault::IndexOutOfBounds => Reason::BoundsCheck,
                _ => Reason::Check,
            };
            policy::on_trap(code, method, bci, reason);
            let [a, b] = operands.map(|operand| snapshot.bits(operand) as u32);
            let _ = helpers::raise(thread, fault, a, b);
            0
        }
        Action::Deoptimise { reason, frame, exception } => {
            if reason == Reason::Interpret {
                DEOPTIMISATION_COUNTDOWN.store(DEOPTIMISATION_PERIOD, Ordering::Relaxed);
            }
            log::deoptimised(code, method, bci, reason);
            policy::on_trap(code, method, bci, reason);
            deoptimise::resume(thread, snapshot, frame, exception).unwrap_or(0)
        }
    }
}
