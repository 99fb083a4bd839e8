//! The one sampler, for the flight recorder and the lab.
//!
//! A thread of its own wakes at each interval, and interrupts the Java threads that have been using a processor. Each
//! walks its own stack in the signal handler, into a slot that the sampler empties. The frames in a slot are not
//! roots: the slots are emptied before anything is freed.

mod scales;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Once, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use peaberry_platform::arch::Context;
use peaberry_platform::{clock, process, signals};
use peaberry_runtime::code::CodeRef;
use peaberry_runtime::collection::Collection;
use peaberry_runtime::events::{self, Listener};
use peaberry_runtime::{Mutator, Thread};
use peaberry_vm::sample::{self, Activity, SampledFrame};
use peaberry_vm::{java_thread, threads, vm};
use rustc_hash::FxHashMap;

use scales::Scales;

/// The most frames in a sample.
pub const DEEPEST: usize = 2048;
/// How many samplers can run at once.
const CHANNELS: usize = 8;
/// A thread that has been idle is looked at less and less often, down to once in so many ticks.
const LONGEST_REST: u32 = 32;
/// In nanoseconds. A handler that has taken longer has been preempted.
const LONGEST_QUIET: u64 = 2_000_000;

/// Unless a plan has an interval, this is its first. It grows by as much after each [`TICKS_PER_STEP`], up to ten times
/// that: a short run needs every sample, and a long one should not pay for more than it needs.
pub const FIRST_INTERVAL: Duration = Duration::from_millis(1);
const TICKS_PER_STEP: u32 = 400;

pub struct Plan {
    pub interval: Option<Duration>,
    pub depth: usize,
    /// Whether threads are interrupted in C code too, whose system calls may then fail with `EINTR`.
    pub follows_native: bool,
}

impl Plan {
    fn interval(&self, tick: u32) -> Duration {
        self.interval.unwrap_or(FIRST_INTERVAL * (1 + tick / TICKS_PER_STEP).min(10))
    }
}

pub struct Sample {
    pub os_id: u32,
    /// The id of the `java.lang.Thread`, unless the heap could not be read.
    pub java_id: Option<i64>,
    pub at: Instant,
    pub weight: Duration,
    /// `None` if the stack could not be walked.
    pub activity: Option<Activity>,
    /// Whether the thread was doing the collector's work.
    pub is_collecting: bool,
    /// Innermost first.
    pub frames: Vec<SampledFrame>,
    pub is_truncated: bool,
}

type Sink = Box<dyn FnMut(&Sample) + Send>;

/// Its lock is only ever tried, so a signal handler may take it.
struct Slot(AtomicBool, Mutex<Sample>);

#[derive(Default)]
struct Channel {
    /// How many frames are wanted. Zero while no sampler has the channel.
    depth: AtomicUsize,
    slots: Vec<Slot>,
    lost: AtomicU64,
    /// No thread is interrupted before this many nanoseconds since the start. Walking a deep stack may take longer than
    /// the interval, and the thread would do nothing else.
    quiet_until: AtomicU64,
    sink: Mutex<Option<Sink>>,
}

static ALL: [OnceLock<Channel>; CHANNELS] = [const { OnceLock::new() }; CHANNELS];
/// The OS thread that has stopped the world for a collection, or zero.
static COLLECTOR: AtomicU32 = AtomicU32::new(0);

/// Samples until it is dropped.
pub struct Sampler {
    channel: &'static Channel,
    ticker: Option<JoinHandle<()>>,
}

impl Sampler {
    /// `sink` runs on a thread that is not attached, or in a pause. It may read the metadata of a sample's frames.
    pub fn start(plan: Plan, sink: impl FnMut(&Sample) + Send + 'static) -> Result<Self, String> {
        static PREPARED: Once = Once::new();
        PREPARED.call_once(|| {
            events::listen(&Pauses);
            signals::catch_samples(take);
        });
        let mut channels = ALL.iter().map(|channel| channel.get_or_init(Channel::new)).enumerate();
        let free =
            channels.find_map(|(nth, channel)| Some((nth, channel, channel.sink.lock())).filter(|it| it.2.is_none()));
        let (nth, channel, mut place) = free.ok_or(format!("{CHANNELS} samplers are running already"))?;
        channel.slots.iter().for_each(|slot| slot.0.store(false, Relaxed));
        channel.lost.store(0, Relaxed);
        channel.depth.store(plan.depth.clamp(1, DEEPEST), Release);
        *place = Some(Box::new(sink));
        drop(place);
        let mut sampler = Self { channel, ticker: None };
        let ticker = std::thread::Builder::new().name("Sampler".into()).spawn(move || tick(nth, channel, &plan));
        sampler.ticker = Some(ticker.map_err(|error| format!("cannot start the sampler: {error}"))?);
        Ok(sampler)
    }

    /// How many samples have found no free slot.
    pub fn lost(&self) -> u64 {
        self.channel.lost.load(Relaxed)
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        self.channel.depth.store(0, Release);
        if let Some(ticker) = self.ticker.take() {
            ticker.thread().unpark();
            let _ = ticker.join();
        }
        self.channel.drain();
        *self.channel.sink.lock() = None;
    }
}

impl Channel {
    fn new() -> Self {
        let blank = || Sample {
            os_id: 0,
            java_id: None,
            at: Instant::now(),
            weight: Duration::ZERO,
            activity: None,
            is_collecting: false,
            frames: Vec::with_capacity(DEEPEST),
            is_truncated: false,
        };
        let slots = (0..16 + 4 * vm().options.machine.processors).map(|_| Slot(false.into(), blank().into()));
        Self { slots: slots.collect(), ..Self::default() }
    }

    fn drain(&self) {
        let Some(sink) = &mut *self.sink.lock() else { return };
        for Slot(is_full, sample) in self.slots.iter().filter(|slot| slot.0.load(Acquire)) {
            let mut attempts =
                std::iter::repeat_with(|| sample.try_lock().or_else(|| (std::thread::yield_now(), None).1));
            attempts.find_map(|sample| sample).into_iter().for_each(|sample| sink(&sample));
            is_full.store(false, Release);
        }
    }
}

/// The signal handler. `request` is the weight in nanoseconds, and the channel.
unsafe fn take(context: &Context, request: usize) {
    let Some((channel, thread)) = ALL[request % CHANNELS].get().zip(threads::interrupted()) else { return };
    let depth @ 1.. = channel.depth.load(Acquire) else { return };
    let mut free = channel.slots.iter().filter(|slot| !slot.0.load(Acquire));
    let Some((is_full, mut sample)) =
        free.find_map(|slot| Some((&slot.0, slot.1.try_lock()?)).filter(|_| !slot.0.load(Acquire)))
    else {
        channel.lost.fetch_add(1, Relaxed);
        return;
    };
    let began = nanoseconds();
    channel.quiet_until.store(u64::MAX, Relaxed);
    let Sample { frames, is_truncated, .. } = &mut *sample;
    frames.clear();
    *is_truncated = false;
    let add = |frame| {
        *is_truncated = frames.len() == depth;
        frames.extend(Some(frame).filter(|_| !*is_truncated));
        !*is_truncated
    };
    // SAFETY: the thread is the one that the signal has interrupted.
    sample.activity = unsafe { sample::walk(thread, context, add) };
    sample.os_id = thread.platform().os_id.load(Relaxed);
    sample.is_collecting = COLLECTOR.load(Relaxed) == sample.os_id;
    let can_read_heap = matches!(sample.activity, Some(Activity::Bytecode | Activity::Linkage | Activity::Dispatch));
    // SAFETY: no object moves while the thread is in Java code.
    sample.java_id = can_read_heap.then(|| unsafe { Mutator::of(thread) }.current().map(java_thread::id)).flatten();
    (sample.at, sample.weight) = (Instant::now(), Duration::from_nanos((request / CHANNELS) as u64));
    is_full.store(true, Release);
    let ended = nanoseconds();
    channel.quiet_until.store(ended + (3 * (ended - began)).min(LONGEST_QUIET), Relaxed);
}

fn nanoseconds() -> u64 {
    vm().started.elapsed().as_nanos() as u64
}

/// What the sampler remembers of a thread.
#[derive(Default)]
struct Watch {
    /// Its processor time at its last sample, and when it was last looked at.
    sampled: Duration,
    seen: Duration,
    scales: Scales,
    rest: u32,
    next_look: u32,
    last_listed: u32,
}

impl Watch {
    /// The weight of the sample that the thread is due for.
    fn due(&mut self, thread: &Thread, os_id: u32, plan: &Plan, now: u32) -> Option<Duration> {
        let is_running = thread.has_running_part();
        if !is_running && (!plan.follows_native || now < self.next_look) {
            return None;
        }
        let used = clock::cpu_time(os_id, true)?;
        let has_worked = std::mem::replace(&mut self.seen, used) != used;
        self.rest = if has_worked { 0 } else { (2 * self.rest + 1).min(LONGEST_REST) };
        self.next_look = now + self.rest;
        // A thread that is waiting for a processor has not taken its last sample yet.
        let gap = used.saturating_sub(self.sampled);
        (has_worked && gap >= plan.interval(now) / 4 && (is_running || process::is_runnable(os_id))).then_some(())?;
        self.sampled = used;
        Some(self.scales.weigh(gap))
    }
}

fn tick(nth: usize, channel: &Channel, plan: &Plan) {
    process::wake_punctually();
    let (mut listed, mut watches, mut next) = (Vec::new(), FxHashMap::<u32, Watch>::default(), Instant::now());
    for now in (0..).take_while(|_| channel.depth.load(Acquire) != 0) {
        vm().threads.try_list(&mut listed);
        let is_quiet = now > 0 && nanoseconds() < channel.quiet_until.load(Relaxed);
        for thread in listed.iter().filter(|thread| thread.carrier.is_set()) {
            let os_id = thread.os_id.load(Relaxed);
            // What a thread has done before the start is not the profile's.
            let before = || if now == 0 { clock::cpu_time(os_id, true).unwrap_or_default() } else { Duration::ZERO };
            let watch = watches.entry(os_id).or_insert_with(|| Watch { sampled: before(), ..Watch::default() });
            watch.last_listed = now;
            if !is_quiet && let Some(weight) = watch.due(thread, os_id, plan, now) {
                signals::request_sample(os_id, weight.as_nanos() as usize * CHANNELS + nth);
            }
        }
        if watches.len() > 2 * listed.len() {
            watches.retain(|_, watch| watch.last_listed == now);
        }
        // An even beat could fall in step with the program's.
        let jitter = f64::from(now.wrapping_mul(0x9E37_79B9)) / f64::from(u32::MAX);
        let interval = plan.interval(now);
        next = (next + interval.mul_f64(0.75 + jitter / 2.0)).max(Instant::now() + interval / 2);
        std::thread::park_timeout(next.saturating_duration_since(Instant::now()));
        channel.drain();
    }
}

struct Pauses;

impl Listener for Pauses {
    fn collecting(&self) {
        COLLECTOR.store(process::thread_id(), Relaxed);
    }

    fn collected(&self, _: &Collection) {
        COLLECTOR.store(0, Relaxed);
    }

    fn code_freeing(&self, _: &[CodeRef]) {
        ALL.iter().filter_map(OnceLock::get).for_each(Channel::drain);
    }
}
