//! How the workers of a pause share objects and work, and know that they have finished.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::sync::{AtomicU64, AtomicUsize, Mutex};

/// Puts the address of a copy in an object's header, or gives what another worker has put there.
///
/// The copy need not have been made: others only pass its address on, and just its maker gives it out to be scanned.
#[inline(always)]
pub fn forward(word: &AtomicU64, header: u64, forwarding: u64) -> Result<(), u64> {
    word.compare_exchange(header, forwarding, Relaxed, Relaxed).map(drop)
}

/// How many helpers are in a job.
#[derive(Default)]
pub struct Attendance(AtomicUsize);

impl Attendance {
    /// Under the lock under which the job is posted and taken back.
    pub fn enter(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub fn leave(&self) {
        self.0.fetch_sub(1, AcqRel);
    }

    /// Once it is, all that the helpers have written can be read.
    pub fn is_empty(&self) -> bool {
        self.0.load(Acquire) == 0
    }
}

/// Those that may still make work for others. Once none is left, none returns.
pub struct Busy(AtomicUsize);

impl Busy {
    /// With the worker that leads.
    pub fn alone() -> Self {
        Self(AtomicUsize::new(1))
    }

    pub fn join(&self) -> bool {
        self.0.fetch_update(AcqRel, Acquire, |busy| (busy > 0).then_some(busy + 1)).is_ok()
    }

    /// For a worker that has found no work anywhere. False once none has any. `wait` is given a test for that.
    pub fn rest(&self, wait: impl FnOnce(&dyn Fn() -> bool)) -> bool {
        self.0.fetch_sub(1, AcqRel);
        wait(&|| self.0.load(Acquire) == 0);
        self.join()
    }
}

/// Work that any worker may take. Each keeps a stack of its own, so this is rarely used.
pub struct Packets<T> {
    packets: Mutex<Vec<Vec<T>>>,
    count: AtomicUsize,
}

impl<T> Default for Packets<T> {
    fn default() -> Self {
        Self { packets: Mutex::default(), count: AtomicUsize::new(0) }
    }
}

impl<T> Packets<T> {
    pub fn give(&self, packet: Vec<T>) {
        if !packet.is_empty() {
            let mut packets = self.packets.lock();
            packets.push(packet);
            self.count.store(packets.len(), Relaxed);
        }
    }

    /// Gives the bottom of a stack away unless there is work to take already. That is where the large graphs are.
    pub fn share(&self, stack: &mut Vec<T>) {
        if self.is_empty() && stack.len() > 1 {
            let top = stack.split_off(stack.len() / 2);
            self.give(std::mem::replace(stack, top));
        }
    }

    pub fn take(&self) -> Option<Vec<T>> {
        let mut packets = self.packets.lock();
        let packet = packets.pop();
        self.count.store(packets.len(), Relaxed);
        packet
    }

    pub fn take_all(&self) -> impl Iterator<Item = T> {
        std::iter::from_fn(|| self.take()).flatten()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count.load(Relaxed) == 0
    }
}
