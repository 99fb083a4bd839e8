//! Which call site a sample is the cost of.

use parking_lot::Mutex;
use peaberry_formats::profile::Dispatch;
use peaberry_vm::sample::{Activity, SampledFrame};
use peaberry_vm::{compiled, vm};

use super::profile;
use crate::sampler::{Plan, Sample, Sampler};

/// Method handles nest about this deep.
const DEPTH: usize = 48;

static SAMPLER: Mutex<Option<Sampler>> = Mutex::new(None);
static TOTAL_MS: Mutex<f64> = Mutex::new(0.0);

pub(super) fn start() -> Result<(), String> {
    let plan = Plan { interval: vm().options.sample_interval, depth: DEPTH, follows_native: true };
    *SAMPLER.lock() = Some(Sampler::start(plan, charge)?);
    Ok(())
}

/// Gives the time that was sampled, without that of counting.
pub(super) fn stop() -> f64 {
    *SAMPLER.lock() = None;
    *TOTAL_MS.lock()
}

fn is_of_method_handles(frame: &SampledFrame) -> bool {
    frame.frame.method.holder().name.starts_with(b"java/lang/invoke/")
}

fn charge(sample: &Sample) {
    let ms = sample.weight.as_secs_f64() * 1e3;
    let frames = match sample.activity {
        Some(Activity::Counting) => return,
        _ if sample.is_collecting => &[],
        Some(Activity::Bytecode | Activity::Dispatch) => &sample.frames[..],
        // A callee that was inlined would not be entered and left.
        Some(Activity::Linkage) => sample.frames.get(1..).unwrap_or_default(),
        _ => &[],
    };
    *TOTAL_MS.lock() += ms;
    let skipped = frames.iter().take_while(|frame| is_of_method_handles(frame)).count();
    let Some(&SampledFrame { frame, code, .. }) = frames.get(skipped) else { return };
    let Some((tally, (body, bci))) = frame.at.and_then(|at| Some((profile::tally(at.0, at.1)?, at))) else { return };
    let mut history = tally.history.lock();
    let is_cost = match history.dispatch {
        Some(Dispatch::Linked) => true,
        _ if skipped > 0 => false,
        Some(Dispatch::Vtable | Dispatch::Itable) => true,
        // An intrinsic's own work is at its call too.
        _ => code.is_none_or(|code| compiled::remaining_call(code, body, bci).is_some()),
    };
    if is_cost {
        history.measured.samples += 1;
        history.measured.ms += ms;
    }
}
