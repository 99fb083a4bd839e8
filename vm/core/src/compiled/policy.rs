//! When a method or a loop is compiled, and when its code is given up.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use peaberry_backend::CALL_COST;
use peaberry_ir::Reason;
use peaberry_options::ExecutionMode;
use peaberry_runtime::body::{Body, Entrance};
use peaberry_runtime::code::{
    Attachments, CodeRef, CompiledMethod, Position, {self},
};
use peaberry_runtime::thread::World;
use peaberry_runtime::{BodyRef, MethodRef, Mutator, Throws};

use super::task::{Details, Task};
use super::tuning::*;
use super::{cache, log, probes, queue, transitions};
use crate::interpreter::Activation;
use crate::vm;

/// The flags of a profile.
pub(super) const QUEUED: u8 = 1;
pub(super) const LOOP_QUEUED: u8 = 2;
pub(super) const REFUSED: u8 = 4;
pub(super) const HAS_LOOP_CODE: u8 = 8;
/// Its stored code is being looked for, or no more is to be found.
pub(super) const WANTED: u8 = 16;
pub(super) const NOTHING_STORED: u8 = 32;
/// Stored code took over before the interpreter had seen enough.
pub(super) const CUT_SHORT: u8 = 64;
pub(super) const PROFILE_KEPT: u8 = 128;

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

/// Runs when the class library has booted.
pub fn enable() {
    IS_ENABLED.store(vm().options.mode != ExecutionMode::Interpreted, Relaxed);
    if vm().options.batch_compilation {
        cache::start();
    }
}

pub(super) fn disable() {
    IS_ENABLED.store(false, Relaxed);
}

/// A period is added to the count when it begins.
pub(super) fn invocations(code: &Body) -> u32 {
    code.profile.invocations.get().saturating_sub(code.profile.call_countdown.load(Relaxed).max(0) as u32)
}

pub(super) fn heat(code: &Body) -> u32 {
    let iterations =
        code.profile.back_edges.get().saturating_sub(code.profile.loop_countdown.load(Relaxed).max(0) as u32);
    invocations(code).saturating_add(iterations / ITERATIONS_PER_CALL)
}

pub(super) fn is_hot(code: &Body) -> bool {
    let threshold = if vm().options.mode == ExecutionMode::Compiled { 0 } else { HOT };
    heat(code) >= threshold.max(code.profile.least_heat.load(Relaxed))
}

/// Whether the next compilation of the whole method should be a full one.
pub(super) fn deserves_optimising(code: &Body) -> bool {
    let options = &vm().options;
    !options.tiered_compilation
        || options.mode == ExecutionMode::Compiled
        || heat(code) >= VERY_HOT
        || code.profile.back_edges.get() / invocations(code).max(1) >= LONG_LOOPS
}

fn lacks_code(body: &Body) -> bool {
    body.method.compiled_entry().is_none()
        && !body.profile.has(REFUSED)
        && body.is_current()
        && !body.method.is_watched()
}

/// Leaves the method to the interpreter for a while.
pub(super) fn postpone(code: &Body) {
    code.profile.least_heat.store(heat(code).saturating_add(REHEAT), Relaxed);
    code.profile.periods_in_call.store(0, Relaxed);
}

/// A method that has lost its code is left to the interpreter first, which has to see what has changed.
fn may_be_stored(body: &Body) -> bool {
    cache::is_loading() && !body.profile.has(NOTHING_STORED) && heat(body) >= body.profile.least_heat.load(Relaxed)
}

/// A safepoint under `-Xbatch`.
fn recall(thread: &mut Mutator, task: Task) {
    cache::request(task);
    if vm().options.batch_compilation {
        cache::wait(thread);
    }
}

pub(super) fn entrance(body: &Body, bci: u16) -> Entrance {
    match body.profile.has(HAS_LOOP_CODE).then(|| body.profile.entrance(bci)) {
        Some(Entrance::Code(start)) if code::find(start).is_none_or(CompiledMethod::is_retired) => Entrance::Absent,
        found => found.unwrap_or(Entrance::Absent),
    }
}

/// A method's call countdown has run out, as it has before the first call. Its frame is on top. If the method has
/// compiled code afterwards, that takes the call. May be a safepoint.
pub fn on_call(thread: &mut Mutator, code: BodyRef) {
    let (calls, may_be_stored) = (code.profile.invocations.get(), may_be_stored(code));
    let period = match vm().options.mode {
        ExecutionMode::Compiled => 1,
        _ if may_be_stored => calls.saturating_mul(2).clamp(RECALL_CALLS, CALL_PERIOD),
        _ => CALL_PERIOD,
    };
    code.profile.invocations.add(period);
    code.profile.call_countdown.store(period as i32 - 1, Relaxed);
    if may_be_stored && calls > 0 {
        recall(thread, Task { body: code, osr_bci: None });
    }
    if IS_ENABLED.load(Relaxed) && is_hot(code) && lacks_code(code) {
        request(thread, Task { body: code, osr_bci: None });
    }
}

/// The loop countdown of the top frame has run out at a branch back to `bci`. Gives the method's outcome if compiled
/// code has taken the frame over with [`Activation::pop`]. May be a safepoint.
pub fn on_loop(thread: &mut Mutator, frame: Activation, bci: u16) -> Option<Throws<u64>> {
    let code = frame.body();
    code.profile.back_edges.add(LOOP_PERIOD);
    code.profile.loop_countdown.store(LOOP_PERIOD as i32 - 1, Relaxed);
    if !IS_ENABLED.load(Relaxed) || code.method.is_watched() || thread.attention.load(Relaxed) != 0 {
        return None;
    }
    let (profile, calls) = (&code.profile, invocations(code) as u16);
    let is_same_call = profile.calls_seen.swap(calls, Relaxed) == calls;
    let periods = if is_same_call { profile.periods_in_call.load(Relaxed).saturating_add(1) } else { 0 };
    profile.periods_in_call.store(periods, Relaxed);
    if calls > 1 && is_hot(code) && lacks_code(code) {
        request(thread, Task { body: code, osr_bci: None });
    }
    let entrance = || entrance(code, bci);
    if calls > 1 && may_be_stored(code) && lacks_code(code) {
        recall(thread, Task { body: code, osr_bci: None });
    }
    if cache::is_loading()
        && periods.is_power_of_two()
        && vm().options.on_stack_replacement
        && entrance() == Entrance::Absent
    {
        recall(thread, Task { body: code, osr_bci: Some(bci) });
    }
    let is_long = periods >= OSR_PERIODS && code.profile.back_edges.get() >= OSR_ITERATIONS;
    if is_long && vm().options.on_stack_replacement && matches!(entrance(), Entrance::Absent) {
        request(thread, Task { body: code, osr_bci: Some(bci) });
    }
    let Entrance::Code(start) = entrance() else { return None };
    let compiled = code::find(start)?;
    // Code for a loop has no stack check of its own.
    (!thread.native_stack_exhausted() && frame.has_room_for_marker(thread))
        .then(|| transitions::replace(thread, frame, compiled))
}

/// What code that was compiled quickly counts down from.
pub(super) const COUNTDOWN: i32 = (COMPILED_PERIOD * CALL_COST) as i32;

/// Starts the next period if the method has code whose countdown has run out. Gives the task that is then due.
#[inline]
pub(super) fn take_countdown(method: MethodRef) -> Option<Task> {
    let compiled = code::find(method.compiled_entry()?)?;
    let countdown = compiled.attachments.countdown.as_ref()?;
    let left = Some(countdown.load(Relaxed)).filter(|&left| left < 0)?;
    countdown.store(COUNTDOWN, Relaxed);
    let code = compiled.body(0);
    code.profile.invocations.add(left.abs_diff(COUNTDOWN) / CALL_COST);
    if may_be_stored(code) {
        cache::request(Task { body: code, osr_bci: None });
    }
    let is_due = is_hot(code) && deserves_optimising(code) && !code.profile.has(REFUSED) && IS_ENABLED.load(Relaxed);
    is_due.then_some(Task { body: code, osr_bci: None })
}

/// A safepoint under `-Xbatch`.
pub(super) fn request(thread: &mut Mutator, task: Task) {
    static TURNED_AWAY: AtomicU32 = AtomicU32::new(0);
    if vm().options.batch_compilation {
        queue::submit(task);
        queue::wait_for(thread, task);
    } else if TURNED_AWAY.load(Relaxed) < FIRST_REQUESTS {
        if TURNED_AWAY.fetch_add(1, Relaxed) == FIRST_RECALLS {
            cache::start();
        }
    } else {
        queue::submit(task);
    }
}

/// A check in `code` has failed. Not a safepoint.
pub(super) fn on_trap(code: CodeRef, position: Position, reason: Reason) {
    let (body, bci) = (code.body(position.scope), position.bci as u16);
    match reason {
        Reason::Invalidated | Reason::Reported => return,
        Reason::LongLoop => {
            body.profile.back_edges.add(OSR_ITERATIONS);
            return take_countdown(code.method()).into_iter().for_each(queue::submit);
        }
        Reason::Interpret if code.osr_bci.is_none() && code.body(0).profile.compilations() > LINKING_ATTEMPTS => {
            return;
        }
        Reason::Interpret => {}
        Reason::Reprofiled => return discard(code, "its probes have found more to inline"),
        Reason::Receiver if probes::on_wrong_receiver(code, position) => {}
        _ => body.profile.record_trap(bci, reason as u8),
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
    } else if IS_ENABLED.load(Relaxed) && !code.body(0).profile.has(REFUSED) {
        queue::submit(Task { body: code.body(0), osr_bci: None });
    }
}

/// The probes of a method's code have found more to inline. Not a safepoint.
pub(super) fn on_better_profile(body: BodyRef) {
    if IS_ENABLED.load(Relaxed)
        && body.is_current()
        && body.method.compiled_entry().is_some()
        && !body.profile.has(REFUSED)
    {
        queue::submit(Task { body, osr_bci: None });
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
        postpone(code.body(0));
    }
}

/// Discards the code, and has its frames deoptimise before they next rely on an assumption. Only the
/// caller, and threads that are stopped, are sure to notice.
pub fn invalidate(code: CodeRef, why: &str) {
    code.attachments.is_invalid.store(true, Relaxed);
    discard(code, why);
}

/// Invalidates all code that does the work of such a method.
pub fn invalidate_users(_: &World, why: &str, is_affected: impl Fn(MethodRef) -> bool) {
    code::for_each(|code| {
        let Attachments { bodies, replaced, .. } = &code.attachments;
        if bodies.iter().map(|body| body.method).chain(replaced.iter().copied()).any(&is_affected) {
            invalidate(code, why);
        }
    });
}
