//! What a debugger can do to running code. `docs/agents.md` describes the whole.
//!
//! Only the interpreter reports instructions. It does so in the methods that are *watched*, which are neither compiled
//! nor inlined, and on the threads that have the debugger's *attention*, which run no compiled code. All else is
//! compiled as usual, except that frames keep their locals and can be deoptimised after any call.

mod exceptions;
mod frames;
mod state;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

use peaberry_runtime::frame::{PhysicalFrame, Stack};
use peaberry_runtime::{MethodRef, Mutator, Thread};

pub use self::exceptions::{are_exceptions_reported, report_exceptions};
pub(crate) use self::exceptions::{report_catch, report_throw, unwind_compiled, without_exception};
pub(crate) use self::frames::is_called_directly;
pub use self::frames::{Refusal, can_be_inspected, force_return, java_frames, local, pop_frame, set_local};
pub use self::state::{Adjustment, adjust, throw_into};
pub(crate) use self::state::{Kept, Order, forget, global, take_adjustment, with_adjustment, with_state};
use crate::compiled;

/// The bits of `Thread::attention`: whether the thread reports all that it runs, and whether it has orders to obey.
const REPORTS: u8 = 1;
pub(crate) const ORDERS: u8 = 2;

/// Whether the watched methods report their accesses to fields.
pub static WATCHES_FIELDS: AtomicBool = AtomicBool::new(false);

/// Says whether a stopped thread is to report every instruction, call and return.
pub fn set_attention(subject: &Thread, reports: bool) {
    set_bit(subject, REPORTS, reports);
}

fn set_bit(subject: &Thread, bit: u8, is_set: bool) {
    let attention: &AtomicU8 = &subject.attention;
    if !is_set {
        attention.fetch_and(!bit, Relaxed);
    } else if attention.fetch_or(bit, Relaxed) == 0 {
        for frame in Stack::of(subject).physical_frames() {
            if let PhysicalFrame::Compiled(frame) = frame {
                compiled::invalidate(frame.code, "a debugger is following its thread");
            }
        }
    }
}

/// Has every frame of these methods report what it runs, until [`unwatch`] has been called as often. A safepoint.
pub fn watch(thread: &mut Mutator, methods: &[MethodRef]) {
    let new: Vec<_> = methods.iter().filter(|method| method.watchers.fetch_add(1, Relaxed) == 0).collect();
    if !new.is_empty() {
        thread.stop_the_world(|world| {
            compiled::invalidate_users(world, "a debugger is watching a method", |method| method.is_watched());
            // This holds the routine of a method with bytecode.
            new.iter().filter(|method| !method.is_native()).for_each(|method| method.native.store(0, Relaxed));
        });
    }
}

pub fn unwatch(method: MethodRef) {
    method.watchers.fetch_sub(1, Relaxed);
}
