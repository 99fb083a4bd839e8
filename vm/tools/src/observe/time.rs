//! `-XX:TimeProfile` and `jcmd VM.profile`: samples, gathered into a tree of calls.

use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use peaberry_formats::time::*;
use peaberry_platform::{clock, process};
use peaberry_runtime::events::{self, CompilerEvent, Listener};
use peaberry_runtime::{MethodRef, space::Low};
use peaberry_vm::sample::{self, SampledFrame};
use peaberry_vm::{compiled, vm};
use rustc_hash::FxHashMap;

use super::output::Output;
use super::{command, is_of_jdk, name_of, source_file};
use crate::sampler::{DEEPEST, Plan, Sample, Sampler};

static FILE: Output = Output::new();
static WHOLE_RUN: Mutex<Option<Profiler>> = Mutex::new(None);
static RUNNING: Mutex<Vec<Weak<Mutex<Tree>>>> = Mutex::new(Vec::new());

pub(super) fn open() -> Result<(), String> {
    FILE.open(vm().options.time_profile.as_deref())?;
    *WHOLE_RUN.lock() = FILE.is_wanted().then(|| Profiler::start(vm().options.sample_interval)).transpose()?;
    Ok(())
}

pub(super) fn write() {
    if let Some(profiler) = WHOLE_RUN.lock().take() {
        FILE.close(|out| peaberry_formats::write(out, &profiler.finish()));
    }
}

/// A class's id and a method's index, which no other method ever has.
type MethodKey = (u32, usize);

#[derive(Default)]
struct Tree {
    profile: TimeProfile,
    methods: FxHashMap<MethodKey, u32>,
    /// By the compilation or 0, the method, its body, its bytecode index and whether it is inlined.
    places: FxHashMap<(u32, MethodKey, u32, u16, bool), u32>,
    frames: FxHashMap<Frame, u32>,
    nodes: FxHashMap<(Option<u32>, u32), u32>,
    leaves: FxHashMap<(Option<u32>, Activity), usize>,
    threads: FxHashMap<u32, usize>,
    deoptimisations: FxHashMap<(u32, u32, Option<u16>, String), u64>,
}

pub struct Profiler {
    sampler: Sampler,
    tree: Arc<Mutex<Tree>>,
    interval: Duration,
    started: Instant,
    before: [Duration; 3],
}

/// Of the process, the compiler and the collector's own threads.
fn processor_times() -> [Duration; 3] {
    let is_collector = |name: String| name.starts_with("GC Thread#") || name.starts_with("GC Conc#");
    let collectors = process::threads().filter(|&id| is_collector(process::thread_name(id)));
    [clock::process_time(), compiled::total_time(), collectors.filter_map(|id| clock::cpu_time(id, true)).sum()]
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

impl Profiler {
    pub fn start(interval: Option<Duration>) -> Result<Self, String> {
        static LISTENING: Once = Once::new();
        LISTENING.call_once(|| events::listen(&Deoptimisations));
        let tree = Arc::new(Mutex::new(Tree::default()));
        let (plan, filled) = (Plan { interval, depth: DEEPEST, follows_native: true }, tree.clone());
        let (started, before) = (Instant::now(), processor_times());
        let sampler = Sampler::start(plan, move |sample| filled.lock().add(sample))?;
        RUNNING.lock().push(Arc::downgrade(&tree));
        Ok(Self { sampler, tree, interval: interval.unwrap_or(crate::sampler::FIRST_INTERVAL), started, before })
    }

    pub fn finish(self) -> TimeProfile {
        let lost = self.sampler.lost();
        drop(self.sampler);
        RUNNING.lock().retain(|other| other.as_ptr() != Arc::as_ptr(&self.tree));
        let Tree { mut profile, methods, deoptimisations, .. } = std::mem::take(&mut *self.tree.lock());
        for (key, nth) in methods {
            let is_off = vm().options.mode == peaberry_options::ExecutionMode::Interpreted;
            profile.methods[nth as usize].refusal =
                if is_off { Some("the compiler is off".into()) } else { compiled::refusal(key) };
        }
        let deoptimisation =
            |((compiled, method, line, reason), count)| Deoptimisation { compiled, method, line, reason, count };
        profile.deoptimisations = deoptimisations.into_iter().map(deoptimisation).collect();
        let times =
            profile.leaves.iter_mut().map(|leaf| &mut leaf.ms).chain(profile.threads.iter_mut().map(|it| &mut it.ms));
        times.for_each(|ms| *ms = (*ms * 1e3).round() / 1e3);
        let after = processor_times();
        let [process_ms, compiler_ms, collector_ms] =
            [0, 1, 2].map(|nth| milliseconds(after[nth].saturating_sub(self.before[nth])));
        TimeProfile {
            command: command(),
            jdk: vm().jdk.version.clone(),
            interval_ms: milliseconds(self.interval),
            duration_ms: milliseconds(self.started.elapsed()),
            process_ms,
            compiler_ms,
            collector_ms,
            lost,
            ..profile
        }
    }
}

/// Adds an item to a list, and gives its index.
fn append<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    list.len() as u32 - 1
}

impl Tree {
    fn add(&mut self, sample: &Sample) {
        let mut node = None;
        for frame in sample.frames.iter().rev().filter(|_| sample.activity.is_some()) {
            let key = (node, self.place(frame));
            node = Some(*self.nodes.entry(key).or_insert_with(|| append(&mut self.profile.nodes, key)));
        }
        let activity = match sample.activity {
            _ if sample.is_collecting => Activity::Collector,
            Some(sample::Activity::Bytecode) => Activity::Bytecode,
            Some(sample::Activity::Linkage) => Activity::Linkage,
            Some(sample::Activity::Dispatch) => Activity::Dispatch,
            Some(sample::Activity::Counting) => Activity::Counting,
            Some(sample::Activity::Vm) => Activity::Vm,
            Some(sample::Activity::Native) => Activity::Native,
            None => Activity::Unknown,
        };
        let (TimeProfile { leaves, threads, .. }, ms) = (&mut self.profile, sample.weight.as_secs_f64() * 1e3);
        let new_leaf = || append(leaves, Leaf { node, activity, samples: 0, ms: 0.0 }) as usize;
        let leaf = *self.leaves.entry((node, activity)).or_insert_with(new_leaf);
        leaves[leaf].samples += 1;
        leaves[leaf].ms += ms;
        // The main thread keeps the process's name.
        let name = || {
            Some(process::thread_name(sample.os_id)).filter(|name| *name != process::thread_name(std::process::id()))
        };
        let new_thread = || append(threads, ThreadTime { name: name().unwrap_or("main".into()), ms: 0.0 }) as usize;
        let thread = *self.threads.entry(sample.os_id).or_insert_with(new_thread);
        threads[thread].ms += ms;
    }

    fn method(&mut self, method: MethodRef) -> u32 {
        *self.methods.entry((method.holder().id, method.index())).or_insert_with(|| {
            let (name, descriptor, class) = (name_of(method), method.member.descriptor.to_string(), method.holder());
            let described = Method { name, descriptor, file: source_file(class), jdk: is_of_jdk(class), refusal: None };
            append(&mut self.profile.methods, described)
        })
    }

    fn place(&mut self, &SampledFrame { frame, code, is_inlined }: &SampledFrame) -> u32 {
        let (body, bci) = frame.at.map_or((0, 0), |(body, bci)| (body.address(), bci));
        let key =
            (code.map_or(0, compiled::id_of), (frame.method.holder().id, frame.method.index()), body, bci, is_inlined);
        if let Some(&known) = self.places.get(&key) {
            return known;
        }
        let tier = match code {
            Some(code) if code.attachments.countdown.is_some() => Tier::Quick,
            Some(_) => Tier::Optimised,
            None if frame.at.is_some() => Tier::Interpreted,
            None => Tier::Native,
        };
        let call = code.zip(frame.at).and_then(|(code, (body, bci))| compiled::remaining_call(code, body, bci));
        let (method, line) = (self.method(frame.method), frame.line_number());
        let described =
            Frame { method, line, tier, inlined: is_inlined, not_inlined: call.map(|it| it.reason().into()) };
        let nth = *self.frames.entry(described).or_insert_with_key(|it| append(&mut self.profile.frames, it.clone()));
        *self.places.entry(key).or_insert(nth)
    }
}

struct Deoptimisations;

impl Listener for Deoptimisations {
    fn compiler_stepped(&self, event: &CompilerEvent) {
        let Some((frame, reason)) = event.trap else { return };
        for tree in RUNNING.lock().iter().filter_map(Weak::upgrade) {
            let mut tree = tree.lock();
            let key = (
                tree.method(event.bodies[0].method),
                tree.method(frame.method),
                frame.line_number(),
                format!("{reason:?}"),
            );
            *tree.deoptimisations.entry(key).or_default() += 1;
        }
    }
}
