//! The lists of continuations: for the collector, and for choosing which to pack.
//!
//! One that is already on a list does not lock it, so switches share no lock between carriers.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

use super::{Continuation, Packed, Region, State, Whereabouts, region};

/// How many suspended continuations keep their pages. The limit rises by one whenever a continuation is packed that
/// has been before, so that threads which take turns come to fit.
const FIRST_LIMIT: usize = 1 << 10;
const LAST_LIMIT: usize = 1 << 15;
/// Neighbouring regions are discarded with one system call.
const BATCH: usize = 64;

/// The unfinished ones, by address.
static ALL: LazyLock<Mutex<FxHashMap<usize, Arc<Continuation>>>> = LazyLock::new(Mutex::default);
/// Those that a minor collection must look at.
static LISTED: Mutex<Vec<Arc<Continuation>>> = Mutex::new(Vec::new());
static QUEUE: Mutex<Queue> = Mutex::new(Queue { in_place: VecDeque::new(), limit: FIRST_LIMIT });

struct Queue {
    /// Oldest first. Some may have been resumed since.
    in_place: VecDeque<Arc<Continuation>>,
    limit: usize,
}

pub(super) fn add(continuation: &Arc<Continuation>) {
    ALL.lock().insert(Arc::as_ptr(continuation) as usize, continuation.clone());
}

pub(super) fn remove(continuation: &Arc<Continuation>) {
    ALL.lock().remove(&(Arc::as_ptr(continuation) as usize));
}

pub(super) fn note_suspended(continuation: &Arc<Continuation>) {
    let mut state = continuation.state.lock();
    state.stack = Whereabouts::InPlace;
    list(continuation, &mut state);
    enqueue(continuation, state);
}

pub(super) fn list(continuation: &Arc<Continuation>, state: &mut State) {
    if !std::mem::replace(&mut state.is_listed, true) {
        LISTED.lock().push(continuation.clone());
    }
}

pub(super) fn find(address: usize) -> Option<Arc<Continuation>> {
    ALL.lock().get(&address).cloned()
}

/// Notes that a suspended continuation is in place, and packs others if too many are.
pub(super) fn enqueue(continuation: &Arc<Continuation>, mut state: MutexGuard<State>) {
    state.has_run = std::mem::replace(&mut state.is_queued, true);
    if state.has_run {
        return;
    }
    drop(state);
    let mut queue = QUEUE.lock();
    queue.in_place.push_back(continuation.clone());
    if queue.in_place.len() > queue.limit.min(region::most_in_place()) {
        let count = BATCH.min(queue.in_place.len() / 2);
        let oldest: Vec<_> = queue.in_place.drain(..count).collect();
        drop(queue);
        pack(&oldest, true);
    }
}

/// Runs `map`, and if that fails, again once every region that is not in use has been given up.
pub(super) fn with_room<R>(map: impl Fn() -> std::io::Result<R>) -> std::io::Result<R> {
    map().or_else(|_| {
        let all: Vec<_> = QUEUE.lock().in_place.drain(..).collect();
        pack(&all, false);
        Region::discard_warm();
        map()
    })
}

fn pack(candidates: &[Arc<Continuation>], spares_recent: bool) {
    let (mut locked, mut regions, mut spared, mut repeats) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for continuation in candidates {
        let mut state = continuation.state.lock();
        if !matches!(state.stack, Whereabouts::InPlace) {
            state.is_queued = false;
        } else if std::mem::take(&mut state.has_run) && spares_recent {
            spared.push(continuation.clone());
        } else {
            state.is_queued = false;
            state.stack = Whereabouts::Packed(Packed::new(continuation.region));
            repeats += usize::from(std::mem::replace(&mut state.was_packed, true));
            regions.push(continuation.region);
            // Nobody may unpack it before its pages are gone.
            locked.push(state);
        }
    }
    Region::discard(&mut regions);
    drop(locked);
    let mut queue = QUEUE.lock();
    queue.in_place.extend(spared);
    queue.limit = LAST_LIMIT.min(queue.limit + repeats);
}

/// Those that have run since the last minor collection, or referred to young objects after it.
pub(crate) fn take_listed() -> Vec<Arc<Continuation>> {
    std::mem::take(&mut LISTED.lock())
}

pub(crate) fn all() -> Vec<Arc<Continuation>> {
    ALL.lock().values().cloned().collect()
}

/// Notes that a continuation had been packed for only a moment.
pub(super) fn note_packed_in_vain() {
    let mut queue = QUEUE.lock();
    queue.limit += usize::from(queue.limit < region::LARGEST_BURST);
}

/// Follows marking.
pub(crate) fn sweep() {
    Region::forget_bursts();
    ALL.lock().retain(|_, continuation| continuation.is_marked() || !continuation.sweep());
}
