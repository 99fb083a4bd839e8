//! Failed checks in compiled code, which arrive as signals.
//!
//! The handler only rearranges the thread, as if the code had called the trap stub or, to deoptimise, had given up its
//! frame and jumped there. The work is done after the handler has returned.

use std::sync::atomic::Ordering;

use peaberry_backend::{Action, Helper, Trap};
use peaberry_ir::{Fault, Reason};
use peaberry_platform::arch::Context;
use peaberry_platform::{arch, signals};
use peaberry_runtime::code::{
    CodeRef, ReturnSite, {self},
};
use peaberry_runtime::{Mutator, Thread};

use super::deoptimise::{
    Snapshot, {self},
};
use super::linker::DEOPTIMISATION_COUNTDOWN;
use super::task::Details;
use super::tuning::DEOPTIMISATION_PERIOD;
use super::{faults, helpers, log, policy};

/// From the handler to [`finish`], through the thread's `result`.
struct Trapped {
    trap: &'static Trap,
    snapshot: Snapshot,
}

/// Says whether the fault is one that compiled code expects, and if so sends the thread on its way.
///
/// Such code keeps no state for its raw accesses, which would slow every loop over a buffer. After a bus error it goes
/// on behind the instruction, and the `InternalError` follows later, as it does on HotSpot.
///
/// # Safety
/// The context must be that of a thread that has just met the fault.
pub unsafe fn recover(fault: signals::Fault, context: &mut Context) -> bool {
    let Some(code) = code::find(context.pc()) else { return false };
    // SAFETY: the thread is in compiled code, which keeps it in a register. It is in no allocator, so the handler may
    // allocate. Only raw accesses give such code a bus error.
    unsafe {
        match (fault, Details::of(code).traps.at((context.pc() - code.start) as u32)) {
            (signals::Fault::Trap, Some(trap)) => divert(context, code, trap),
            (signals::Fault::Trap, None) => return false,
            (signals::Fault::BusError, _) => {
                arch::skip_access(context);
                (*(context.thread() as *const Thread)).defer_fault();
            }
        }
    }
    true
}

/// # Safety
/// The registers must be those of a thread at that trap.
unsafe fn divert(registers: &mut Context, code: CodeRef, trap: &'static Trap) {
    let (map, frame_pointer) = (&code.map, registers.frame_pointer());

    // SAFETY: the frame is intact and as the map describes it, and compiled code keeps its thread in a register.
    unsafe {
        let trapped = Box::new(Trapped { trap, snapshot: Snapshot::of(code, frame_pointer) });
        (*(registers.thread() as *const Thread)).result.set(Box::into_raw(trapped) as u64);
        match trap.action {
            Action::Throw(..) => {
                registers.push_return_address(code.start + ReturnSite::after_trap(trap.offset) as usize)
            }
            Action::Deoptimise { .. } => {
                for saved in &map.saved_registers {
                    registers.restore(
                        saved.is_float,
                        saved.number,
                        *((frame_pointer - usize::from(saved.below_frame_pointer)) as *const u64),
                    );
                }
                registers.pop_frame();
            }
        }
    }
    registers.set_pc(helpers::stubs().helper(Helper::Trap));
}

/// Throws, or gives the result of a deoptimised method.
pub extern "C" fn finish(thread: &mut Mutator) -> u64 {
    // SAFETY: only `divert` leads here, and it has left this box.
    let Trapped { trap, snapshot } = *unsafe { Box::from_raw(thread.result.get() as *mut Trapped) };
    let (code, bci) = (snapshot.code, trap.position.bci as u16);
    let body = code.body(trap.position.scope);
    match trap.action {
        Action::Throw(fault, operands) => {
            let reason = match fault {
                Fault::NullPointer => Reason::NullCheck,
                Fault::IndexOutOfBounds => Reason::BoundsCheck,
                _ => Reason::Check,
            };
            policy::on_trap(code, trap.position, reason);
            let [a, b] = operands.map(|operand| snapshot.bits(thread, operand) as u32);
            let _ = faults::raise(thread, fault, a, b);
            0
        }
        Action::Deoptimise { reason, frame, exception } => {
            if reason == Reason::Interpret {
                DEOPTIMISATION_COUNTDOWN.store(DEOPTIMISATION_PERIOD, Ordering::Relaxed);
            }
            log::deoptimised(code, body, bci, reason);
            policy::on_trap(code, trap.position, reason);
            deoptimise::resume(thread, snapshot, frame, exception).unwrap_or(0)
        }
    }
}
