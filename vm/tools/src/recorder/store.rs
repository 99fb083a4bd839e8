//! What has been recorded and is not in a file yet, and recording one of the VM's events.
//!
//! Its lock is taken in pauses and by the sampler, so nobody holds it across a safepoint or while writing to a file.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use parking_lot::Mutex;
use peaberry_platform::process;
use peaberry_runtime::Mutator;
use peaberry_runtime::root::Global;
use peaberry_vm::sample::{self, SampledFrame};
use peaberry_vm::{java_thread, vm};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::buffer::Buffer;
use super::chunk::{Batch, Metadata};
use super::constants::{self, Constants, Fields, Value};
use super::encoding;
use super::schema::Type;

/// Events that only memory holds are forgotten in blocks of about this size.
const BLOCK: usize = 128 << 10;

pub static IS_RECORDING: AtomicBool = AtomicBool::new(false);
pub static STACK_DEPTH: AtomicUsize = AtomicUsize::new(64);
pub static MEMORY_SIZE: AtomicUsize = AtomicUsize::new(10 << 20);
pub static STORE: LazyLock<Mutex<Store>> = LazyLock::new(Mutex::default);

#[derive(Default)]
pub struct Store {
    pub constants: Constants,
    pub metadata: Metadata,
    /// Each with its `EventWriter`.
    pub buffers: Vec<(Arc<Buffer>, Global)>,
    /// The ids of the Java threads that record nothing.
    pub excluded: FxHashSet<i64>,
    pub has_file: bool,
    blocks: VecDeque<Vec<u8>>,
    pub size: usize,
}

impl Store {
    /// Takes whole events.
    pub fn append(&mut self, events: &[u8]) {
        if !IS_RECORDING.load(Relaxed) || events.is_empty() {
            return;
        }
        match self.blocks.back_mut().filter(|block| block.len() < BLOCK) {
            Some(block) => block.extend(events),
            None => self.blocks.push_back(events.into()),
        }
        self.size += events.len();
        while !self.has_file && self.size > MEMORY_SIZE.load(Relaxed) && self.blocks.len() > 1 {
            self.size -= self.blocks.pop_front().map_or(0, |oldest| oldest.len());
        }
    }

    pub fn take(&mut self) -> Batch {
        let finished: Vec<_> = self.buffers.iter().map(|buffer| buffer.0.take()).collect();
        finished.iter().for_each(|events| self.append(events));
        self.size = 0;
        let (constants, events) = (std::mem::take(&mut self.constants.unwritten), self.blocks.drain(..).collect());
        Batch { metadata: self.metadata.clone(), constants, events }
    }
}

pub fn ticks(time: Instant) -> u64 {
    time.saturating_duration_since(vm().started).as_nanos() as u64
}

/// As many frames as a recording has, and whether there are more.
pub fn stack(frames: impl Iterator<Item = SampledFrame>) -> (SmallVec<[SampledFrame; 64]>, bool) {
    let mut frames = frames.peekable();
    (frames.by_ref().take(STACK_DEPTH.load(Relaxed)).collect(), frames.peek().is_some())
}

/// Records something that has happened just now.
pub fn record(of: &Type, thread: Option<&Mutator>, fields: Fields) {
    let now = Instant::now();
    record_span(of, thread, now, now, fields);
}

/// Without `thread` it is the OS thread's, and has no stack. `fields` may also give those. Not a safepoint.
pub fn record_span(of: &Type, thread: Option<&Mutator>, start: Instant, end: Instant, fields: Fields) {
    let duration = end.saturating_duration_since(start).as_nanos() as u64;
    if duration < of.threshold.load(Relaxed) || !IS_RECORDING.load(Relaxed) {
        return;
    }
    let current = thread.and_then(Mutator::current);
    let walked = thread.filter(|_| of.wants_stack.load(Relaxed) && constants::find(fields, "stackTrace").is_none());
    let (frames, is_truncated) = stack(walked.into_iter().flat_map(|thread| sample::frames_of(thread)));
    let implicit = |name: &str| match name {
        "startTime" => ticks(start).into(),
        "duration" => duration.into(),
        "eventThread" => current.map_or_else(|| Value::OsThread(process::thread_id()), Value::Thread),
        "stackTrace" => Value::Stack(&frames, is_truncated),
        _ => Value::Absent,
    };
    let (mut store, mut body, mut record) = (STORE.lock(), Vec::with_capacity(64), Vec::with_capacity(64));
    if current.is_none_or(|current| !store.excluded.contains(&java_thread::id(current))) {
        encoding::number(&mut body, of.id);
        store.constants.write(&mut body, of, |name| constants::find(fields, name).unwrap_or_else(|| implicit(name)));
        encoding::record(&mut record, &body);
        store.append(&record);
    }
}
