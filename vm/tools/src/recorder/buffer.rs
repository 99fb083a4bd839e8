//! The memory in which the class library writes one platform thread's events.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use parking_lot::Mutex;

const USUAL_SIZE: usize = 16 << 10;

pub struct Buffer {
    /// The address at which the finished events end. Only the owner moves it.
    pub committed: AtomicUsize,
    /// A new chunk has begun, which lacks the constants of an event that is under way.
    pub is_stale: AtomicBool,
    /// Its thread is excluded, and the class library does not heed that.
    pub is_ignored: AtomicBool,
    /// With how much of it has been taken.
    memory: Mutex<(Box<[AtomicU8]>, usize)>,
}

fn zeroed(size: usize) -> Box<[AtomicU8]> {
    std::iter::repeat_with(AtomicU8::default).take(size).collect()
}

fn addresses(memory: &[AtomicU8]) -> Range<usize> {
    let start = memory.as_ptr().expose_provenance();
    start..start + memory.len()
}

impl Buffer {
    pub fn new() -> (Self, Range<usize>) {
        let memory = zeroed(USUAL_SIZE);
        let (range, (is_stale, is_ignored)) = (addresses(&memory), Default::default());
        (Self { committed: range.start.into(), is_stale, is_ignored, memory: Mutex::new((memory, 0)) }, range)
    }

    fn unread<'a>(&self, (memory, taken): &'a mut (Box<[AtomicU8]>, usize)) -> &'a [AtomicU8] {
        let end = self.committed.load(Acquire).saturating_sub(addresses(memory).start).clamp(*taken, memory.len());
        let unread = &memory[std::mem::replace(taken, end)..end];
        if self.is_ignored.load(Relaxed) { &[] } else { unread }
    }

    /// The events that have been finished since the last call.
    pub fn take(&self) -> Vec<u8> {
        self.unread(&mut self.memory.lock()).iter().map(|byte| byte.load(Relaxed)).collect()
    }

    /// For the owner. Takes the finished events, and moves the `begun` bytes after them to the start of memory that has
    /// room for `wanted` more.
    pub fn renew(&self, begun: usize, wanted: usize) -> (Vec<u8>, Range<usize>) {
        let held = &mut *self.memory.lock();
        let finished = self.unread(held).iter().map(|byte| byte.load(Relaxed)).collect();
        let size = (begun + wanted).next_power_of_two().max(USUAL_SIZE);
        let other = (size != held.0.len()).then(|| zeroed(size));
        let moved = held.0[held.1..].iter().take(begun).zip(other.as_ref().unwrap_or(&held.0));
        moved.for_each(|(from, to)| to.store(from.load(Relaxed), Relaxed));
        other.into_iter().for_each(|other| held.0 = other);
        held.1 = 0;
        self.committed.store(addresses(&held.0).start, Release);
        (finished, addresses(&held.0))
    }
}
