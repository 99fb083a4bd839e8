//! The events that are samples: of Java code, of native methods, of processor time and of allocation.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use peaberry_runtime::{Mutator, Obj};
use peaberry_vm::java_thread::{self, Status};
use peaberry_vm::sample::{self, Activity};
use peaberry_vm::{threads, vm};

use super::constants::Value;
use super::schema::Type;
use super::store::{self, STACK_DEPTH, STORE};
use super::subjects::ThreadInfo;
use crate::sampler::{Plan, Sample, Sampler};

/// Those of `jdk.ExecutionSample` and `jdk.CPUTimeSample`, with their periods.
static SAMPLERS: Mutex<[Option<(Duration, Sampler)>; 2]> = Mutex::new([None, None]);
/// With whether its thread has been started.
static NATIVE_PERIOD: (Mutex<(Duration, bool)>, Condvar) = (Mutex::new((Duration::ZERO, false)), Condvar::new());
/// The least time between two samples of allocation, in nanoseconds.
static ALLOCATION_GAP: AtomicU64 = AtomicU64::new(0);

/// A period of zero stops the sampling.
pub fn set_period(thread: &mut Mutator, of: &'static Type, period: Duration) {
    of.is_enabled.store(!period.is_zero(), Relaxed);
    match &*of.name {
        "jdk.ExecutionSample" => thread.blocked(|| restart(0, of, period)),
        "jdk.CPUTimeSample" => thread.blocked(|| restart(1, of, period)),
        _ => {
            let mut state = NATIVE_PERIOD.0.lock();
            state.1 = state.1
                || !period.is_zero()
                    && threads::spawn("JFR Native Sampler", vm().options.stack_size, sample_natives).is_ok();
            state.0 = period;
            NATIVE_PERIOD.1.notify_one();
        }
    }
}

fn restart(nth: usize, of: &'static Type, period: Duration) {
    let sampler = &mut SAMPLERS.lock()[nth];
    if sampler.as_ref().map_or(Duration::ZERO, |running| running.0) == period {
        return;
    }
    *sampler = None;
    let (interval, is_of_processor) = (period.clamp(Duration::from_micros(100), Duration::from_secs(3600)), nth == 1);
    let plan = Plan { interval: Some(interval), depth: STACK_DEPTH.load(Relaxed), follows_native: is_of_processor };
    if !period.is_zero() {
        let started = Sampler::start(plan, move |sample| record(of, sample, is_of_processor));
        *sampler = started
            .inspect_err(|why| complain!("peaberry: warning: no {}: {why}", of.name))
            .ok()
            .map(|it| (period, it));
    }
}

fn record(of: &Type, sample: &Sample, is_of_processor: bool) {
    let is_java = !sample.is_collecting && !matches!(sample.activity, None | Some(Activity::Native));
    if !of.is_on() || !(is_java || is_of_processor) || sample.frames.is_empty() {
        return;
    }
    let subject = {
        let mut store = STORE.lock();
        let Some(platform) = store.constants.threads.get(&sample.os_id) else { return };
        let mounted = sample.java_id.filter(|&id| id != platform.java_id);
        let info = mounted.map_or_else(|| platform.clone(), ThreadInfo::of_virtual);
        if store.excluded.contains(&info.java_id) {
            return;
        }
        store.constants.thread(&info)
    };
    let fields = fields![
        sampledThread: subject,
        eventThread: subject,
        stackTrace: Value::Stack(&sample.frames, sample.is_truncated),
        state: "STATE_RUNNABLE",
        failed: sample.activity.is_none(),
        samplingPeriod: sample.weight.as_nanos(),
    ];
    store::record_span(of, None, sample.at, sample.at, fields);
}

/// Takes the threads that are in native methods in turn, whether they work or wait there. They need no signal.
fn sample_natives() {
    let Ok(mut attached) = threads::attach_bare() else { return };
    let mut turn = 0;
    loop {
        attached.scope(|thread| {
            thread.blocked(|| {
                let (mut state, is_off) = (NATIVE_PERIOD.0.lock(), |state: &mut (Duration, bool)| state.0.is_zero());
                NATIVE_PERIOD.1.wait_while(&mut state, is_off);
                let period = state.0.min(Duration::from_secs(3600));
                NATIVE_PERIOD.1.wait_for(&mut state, period);
            });
            let Some(of) = enabled!("NativeMethodSample") else { return };
            let is_in_c = |object: Obj| {
                java_thread::status(object) == Status::Runnable as i32
                    && java_thread::of(object).is_some_and(|it| !it.has_running_part())
            };
            let mut candidates = threads::all(thread);
            candidates.retain(|object| is_in_c(object.obj(thread)));
            turn += 1;
            let Some(&chosen) = candidates.get(turn % candidates.len().max(1)) else { return };
            thread.handshake(
                |thread| java_thread::of(chosen.obj(thread)),
                |thread, platform| {
                    let (frames, is_truncated) = store::stack(sample::frames_of(platform.innermost()));
                    let subject = platform
                        .innermost()
                        .current
                        .get(thread)
                        .filter(|&it| !STORE.lock().excluded.contains(&java_thread::id(it)));
                    // The builtins that wait are the VM, not C code.
                    let is_c =
                        |method: peaberry_runtime::MethodRef| method.is_native() && !vm().library.has_builtin(method);
                    if let Some(subject) = subject.filter(|_| frames.first().is_some_and(|top| is_c(top.frame.method)))
                    {
                        let stack = Value::Stack(&frames, is_truncated);
                        store::record(
                            of,
                            None,
                            fields![sampledThread: Value::Thread(subject), stackTrace: stack, state: "STATE_RUNNABLE"],
                        );
                    }
                },
            );
        });
    }
}

/// A negative number of samples is no limit.
pub fn throttle_allocation(samples: i64, milliseconds: i64) {
    let gap = u64::try_from(samples)
        .map_or(Some(0), |samples| (milliseconds as u64).saturating_mul(1_000_000).checked_div(samples));
    ALLOCATION_GAP.store(gap.unwrap_or(u64::MAX), Relaxed);
}

/// A sample weighs all that its thread has taken from the heap since its last. What the limit allows and is not used
/// is saved up for a second, so that a burst of allocation gets its share of the samples.
pub fn note_allocation(thread: &Mutator, object: Obj, claimed: usize) {
    const LEAST_WEIGHT: usize = 256 << 10;
    const SECOND: u64 = 1_000_000_000;
    /// The time up to which the allowance has been spent.
    static SPENT: AtomicU64 = AtomicU64::new(0);
    thread_local!(static UNSAMPLED: Cell<usize> = const { Cell::new(0) });
    let (class, size) = (object.class(), object.size());
    if let Some(of) =
        if claimed > size { enabled!("ObjectAllocationInNewTLAB") } else { enabled!("ObjectAllocationOutsideTLAB") }
    {
        store::record(of, Some(thread), fields![objectClass: class, allocationSize: size, tlabSize: claimed]);
    }
    let Some(of) = enabled!("ObjectAllocationSample") else { return };
    UNSAMPLED.set(UNSAMPLED.get() + claimed);
    let gap = ALLOCATION_GAP.load(Relaxed);
    let spend = |spent: u64| {
        let now = store::ticks(Instant::now());
        Some(spent.max(now.saturating_sub(SECOND.max(gap))).saturating_add(gap)).filter(|&spent| spent <= now)
    };
    if (gap == 0 || UNSAMPLED.get() >= LEAST_WEIGHT) && SPENT.fetch_update(Relaxed, Relaxed, spend).is_ok() {
        store::record(of, Some(thread), fields![objectClass: class, weight: UNSAMPLED.take()]);
    }
}
