//! Sampling the calls that optimised code has not inlined, and compiling it again when one is worth inlining after all.
//!
//! A probe rests once it has found nothing, for longer each time, so that it costs little and still notices a change of
//! phase.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use parking_lot::Mutex;
use peaberry_ir::{ClassId, Context, MethodId, Site};
use peaberry_runtime::body::{CallProbe, ProbeState};
use peaberry_runtime::class::MethodKind;
use peaberry_runtime::code::{self, CodeRef, Position};
use peaberry_runtime::space::Low;
use peaberry_runtime::{BodyRef, ClassRef, MethodRef};

use super::environment::class_of;
use super::policy;
use super::tuning::*;
use crate::vm;

pub(super) fn arm(
    root: BodyRef,
    call: Context,
    resolved: Option<MethodRef>,
    considered: &[ClassId],
) -> Option<peaberry_ir::Probe> {
    (root.profile.compilations() <= PROBED_COMPILATIONS).then_some(())?;
    let probe = root.profile.probe_or_new(call.0, root);
    let state = &mut *probe.state.lock();
    (state.resolved, state.considered) = (resolved, considered.iter().map(|class| class.0).collect());
    begin(probe, state);
    let (function, argument) = (report as *const () as u64, std::ptr::from_ref(probe) as u64);
    Some(peaberry_ir::Probe { armed: probe.armed.as_ptr() as u64, function, argument })
}

fn begin(probe: &CallProbe, state: &mut ProbeState) {
    (state.samples, state.since) = Default::default();
    probe.armed.store(1, Relaxed);
}

fn rest(probe: &CallProbe, state: &mut ProbeState) {
    (state.since, state.vain_periods) = (Some(Instant::now()), state.vain_periods + 1);
    probe.armed.store(0, Relaxed);
}

/// Tests of the compiler need it to happen soon.
fn batch() -> u32 {
    if vm().options.deoptimize_a_lot { PROBE_BATCH / 64 } else { PROBE_BATCH }
}

/// Not a safepoint.
extern "C" fn report(probe: &CallProbe, class: u32) -> u64 {
    let Some(mut state) = probe.state.try_lock().filter(|_| probe.armed.load(Relaxed) != 0) else { return 0 };
    state.since.get_or_insert_with(Instant::now);
    state.samples.record((class != 0).then(|| class_of(ClassId(class))));
    if !state.samples.calls.is_multiple_of(batch()) {
        return 0;
    }
    if !is_promising(&state) {
        rest(probe, &mut state);
    }
    if state.samples.calls < PROBE_BATCHES * batch() || probe.armed.load(Relaxed) == 0 {
        return 0;
    }
    drop(state);
    // One compilation serves all that the other probes have found by now.
    probe.root.profile.for_each_probe(|other| {
        let state = &mut *other.state.lock();
        if other.armed.load(Relaxed) != 0 && state.samples.calls >= batch() && is_promising(state) {
            state.found = Some(state.samples.clone());
            rest(other, state);
        }
    });
    policy::on_better_profile(probe.root);
    1
}

/// Whether the call is frequent, and much of it could be inlined that is not.
fn is_promising(state: &ProbeState) -> bool {
    let (calls, others) = (state.samples.calls, state.samples.others());
    let is_frequent = state.since.is_some_and(|since| since.elapsed() < PROBE_PATIENCE + PROBE_INTERVAL * calls);
    let is_small = |method: MethodRef| {
        method.kind() != MethodKind::Bytecode
            || method.body().is_some_and(|body| body.original().bytecode.len() <= PROBED_BYTECODE)
    };
    let is_gain = |resolved: MethodRef, &(class, count): &(ClassRef, u32)| {
        !state.considered.contains(&class.address())
            && (others == 0 || count >= calls / 3)
            && class.is_subtype_of(resolved.holder())
            && class.select(resolved, resolved.dispatch()).is_some_and(is_small)
    };
    let gain = |resolved| state.samples.classes().filter(|seen| is_gain(resolved, seen)).map(|seen| seen.1).sum();
    is_frequent && state.resolved.map_or(calls, gain) >= calls / 4
}

/// A guess of a receiver has failed. Says whether it was a probe's, so that no other code need give it up.
pub(super) fn on_wrong_receiver(code: CodeRef, position: Position) -> bool {
    let sites = code
        .java_frames(position)
        .filter_map(|frame| Some(Site { method: MethodId(frame.method.address()), bci: frame.at?.1.into() }));
    let Some(probe) = code.body(0).profile.probe(Context::of(sites).0) else { return false };
    let state = &mut *probe.state.lock();
    state.has_deoptimised = state.found.is_some();
    state.has_deoptimised
}

/// Wakes the probes that have rested long enough. The thread must be running.
pub fn wake_probes() {
    static LAST: Mutex<Option<Instant>> = Mutex::new(None);
    let now = Instant::now();
    let mut last = LAST.lock();
    if now - *last.get_or_insert(now) < PROBE_REST {
        return;
    }
    *last = Some(now);
    code::for_each(|code| {
        if code.attachments.countdown.is_none() && !code.is_retired() {
            code.body(0).profile.for_each_probe(|probe| {
                let state = &mut *probe.state.lock();
                let rest = PROBE_REST * (1 << state.vain_periods.saturating_sub(1).min(5));
                if probe.armed.load(Relaxed) == 0 && state.since.is_some_and(|since| now - since >= rest) {
                    begin(probe, state);
                }
            });
        }
    });
}
