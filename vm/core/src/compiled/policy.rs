//! When a method or a loop is compiled, and when its code is given up.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use peaberry_backend::CALL_COST;
use peaberry_ir::Reason;
use peaberry_options::ExecutionMode;
use peaberry_runtime::code::{
    CodeRef, {self},
};
use peaberry_runtime::register::RegisterCode;
use peaberry_runtime::{Method, MethodRef, Thread};

use super::history::{
    Entrance, {self},
};
use super::task::{Details, Task};
use super::tuning::*;
use super::{log, queue, transitions};
use crate::interpreter::Activation;
use crate::{Throws, vm};

/// The bits of `Tier::flags`.
pub(super) const QUEUED: u8 = 1;
pub(super) const LOOP_QUEUED: u8 = 2;
pub(super) const REFUSED: u8 = 4;
pub(super) const HAS_TRAPPED: u8 = 8;
pub(super) const HAS_LOOP_CODE: u8 = 16;

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

pub(super) fn enable() {
    IS_ENABLED.store(vm().options.mode != ExecutionMode::Interpreted, Relaxed);
}

pub(super) fn disable() {
    IS_ENABLED.store(false, Relaxed);
}

pub(super) fn profile(method: &Method) -> &'static RegisterCode {
    method.register_code().expect("a method is translated before it is compiled")
}

/// A period is added to the count when it begins.
pub(super) fn invocations(code: &RegisterCode) -> u32 {
    code.invocations.get().saturating_sub(code.call_countdown.load(Relaxed).max(0) as u32)
}

pub(super) fn heat(code: &RegisterCode) -> u32 {
    let iterations = code.back_edges.get().saturating_sub(code.loop_countdown.load(Relaxed).max(0) as u32);
    invocations(code).saturating_add(iterations / ITERATIONS_PER_CALL)
}

pub(super) fn is_hot(code: &RegisterCode) -> bool {
    let threshold = if vm().options.mode == ExecutionMode::Compiled { 0 } else { HOT };
    heat(code) >= threshold.max(code.tier.least_heat.load(Relaxed))
}

/// Whether the next compilation of the whole method should be a full one.
pub(super) fn deserves_optimising(code: &RegisterCode) -> bool {
    let options = &vm().options;
    !options.tiered_compilation
        || options.mode == ExecutionMode::Compiled
        || heat(code) >= VERY_HOT
        || code.back_edges.get() / invocations(code).max(1) >= LONG_LOOPS
}

fn lacks_code(method: &Method) -> bool {
    method.compiled_entry().is_none() && !profile(method).tier.has(REFUSED)
}

/// Leaves the method to the interpreter for a while.
pub(super) fn postpone(code: &RegisterCode) {
    code.tier.least_heat.store(heat(code).saturating_add(REHEAT), Relaxed);
    code.tier.periods_in_call.store(0, Relaxed);
}

/// A method's call countdown has run out, as it has before the first call. Its frame is on top. If the method has
/// compiled code afterwards, that takes the call. May be a safepoint.
pub fn on_call(thread: &Thread, method: MethodRef, code: &RegisterCode) {
    let period = if vm().options.mode == ExecutionMode::Compiled { 1 } else { CALL_PERIOD };
    code.invocations.add(period);
    code.call_countdown.store(period as i32 - 1, Relaxed);
    if IS_ENABLED.load(Relaxed) && is_hot(code) && lacks_code(method) {
        request(thread, Task { method, osr_bci: None });
    }
}

/// The loop countdown of the top frame has run out at a branch back to `bci`. Gives the method's outcome if compiled
/// code has taken the frame over with [`Activation::pop`]. May be a safepoint.
pub fn on_loop(thread: &Thread, frame: Activation, bci: u16) -> Option<Throws<u64>> {
    let (method, code) = (frame.method(), frame.code());
    code.back_edges.add(LOOP_PERIOD);
    code.loop_countdown.store(LOOP_PERIOD as i32 - 1, Relaxed);
    if !IS_ENABLED.load(Relaxed) {
        return None;
    }
    let (tier, calls) = (&code.tier, invocations(code) as u16);
    let is_same_call = tier.calls_seen.swap(calls, Relaxed) == calls;
    let periods = if is_same_call { tier.periods_in_call.load(Relaxed).saturating_add(1) } else { 0 };
    tier.periods_in_call.store(periods, Relaxed);
    if calls > 1 && is_hot(code) && lacks_code(method) {
        request(thread, Task { method, osr_bci: None });
    }
    let entrance = || if tier.has(HAS_LOOP_CODE) { history::entrance(method, bci) } else { Entrance::Absent };
    let is_long = periods >= OSR_PERIODS && code.back_edges.get() >= OSR_ITERATIONS;
    if is_long && vm().options.on_stack_replacement && matches!(entrance(), Entrance::Absent) {
        request(thread, Task { method, osr_bci: Some(bci) });
    }
    let Entrance::Code(compiled) = entrance() else { return None };
    // Code for a loop has no stack check of its own.
    (!thread.native_stack_exhausted() && frame.has_room_for_marker(thread))
        .then(|| transitions::replace(thread, frame, compiled))
}

/// What code that was compiled quickly counts down from.
pub(super) const COUNTDOWN: i32 = (COMPILED_PERIOD * CALL_COST) as i32;

/// Starts the next period if the method has code whose countdown has run out. Gives the task that is then due.
#[inline]
pub(super) fn take_countdown(method: MethodRef) -> Option<Task> {
    let countdown = code::find(method.compiled_entry()?)?.attachments.countdown.as_ref()?;
    let left = Some(countdown.load(Relaxed)).filter(|&left| left < 0)?;
    countdown.store(COUNTDOWN, Relaxed);
    let code = profile(method);
    code.invocations.add(left.abs_diff(COUNTDOWN) / CALL_COST);
    let is_due = is_hot(code) && deserves_optimising(code) && !code.tier.has(REFUSED) && IS_ENABLED.load(Relaxed);
    is_due.then_some(Task { method, osr_bci: None })
}

/// A safepoint under `-Xbatch`.
pub(super) fn request(thread: &Thread, task: Task) {
    static TURNED_AWAY: AtomicU32 = AtomicU32::new(0);
    if vm().options.batch_compilation {
        queue::submit(task);
        queue::wait_for(thread, task);
    } else if TURNED_AWAY.load(Relaxed) < FIRST_REQUESTS {
        TURNED_AWAY.fetch_add(1, Relaxed);
    } else {
        queue::submit(task);
    }
}

/// A check in `code` has failed. Not a safepoint.
pub(super) fn on_trap(code: CodeRef, method: MethodRef, bci: u16, reason: Reason) {
    match reason {
        Reason::Invalidated => return,
        Reason::LongLoop => {
            profile(method).back_edges.add(OSR_ITERATIONS);
            return take_countdown(code.method()).into_iter().for_each(queue::submit);
        }
        Reason::Interpret if code.osr_bci.is_none() && history::compilations(code.method()) > LINKING_ATTEMPTS => {
            return;
        }
        Reason::Interpret => {}
        _ => history::record_trap(method, bci, reason),
    }
    let (details, now) = (Details::of(code), vm().started.elapsed().as_micros() as u32);
    let traps = details.trap_count.fetch_add(1, Relaxed).saturating_add(1);
    let tolerated = if code.osr_bci.is_some() { TOLERATED_OSR_TRAPS } else { tolerated_traps(code.size) };
    if traps == tolerated / 2 {
        details.halfway.store(now, Relaxed);
    }
    if traps < tolerated || code.is_retired() {
        return;
    }
    // A burst means that the program has changed its ways, which the interpreter must see first.
    let is_burst = now.wrapping_sub(details.halfway.load(Relaxed)) < tolerated / 2 * BURST_MICROSECONDS;
    if is_burst || traps >= tolerated * TRAP_PATIENCE || code.osr_bci.is_some() || vm().options.batch_compilation {
        discard(code, "it keeps trapping");
    } else if IS_ENABLED.load(Relaxed) && !profile(code.method()).tier.has(REFUSED) {
        queue::submit(Task { method: code.method(), osr_bci: None });
    }
}

/// Whether the method's code is waiting for a successor because of its traps.
pub(super) fn is_trapping(code: CodeRef) -> bool {
    Details::of(code).trap_count.load(Relaxed) >= tolerated_traps(code.size)
}

/// Lets no more calls or loops enter the code.
pub(super) fn discard(code: CodeRef, why: &str) {
    if code.retire() {
        log::discarded(code, why);
        postpone(profile(code.method()));
    }
}
