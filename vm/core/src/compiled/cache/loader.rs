//! The thread that installs stored code, so that neither the program nor a long compilation holds that up.

use std::collections::VecDeque;
use std::sync::Once;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};
use peaberry_runtime::Mutator;

use super::{Occasion, recall};
use crate::cache::file;
use crate::compiled::policy::{NOTHING_STORED, WANTED};
use crate::compiled::task::Task;
use crate::compiled::{breaks, faults, queue};

/// The tasks do not keep their classes loaded. With whether the thread is at work on another.
static WAITING: Mutex<(VecDeque<Task>, bool)> = Mutex::new((VecDeque::new(), false));
static REQUESTED: Condvar = Condvar::new();
static DRAINED: Condvar = Condvar::new();
static IS_LOADING: AtomicBool = AtomicBool::new(false);

/// Whether there may be something to load.
#[inline]
pub fn is_loading() -> bool {
    IS_LOADING.load(Relaxed)
}

/// Does so the first time.
pub fn start() {
    static STARTED: Once = Once::new();
    if file::is_wanted() {
        STARTED.call_once(|| {
            IS_LOADING.store(true, Relaxed);
            queue::spawn(serve).unwrap_or_else(|_| IS_LOADING.store(false, Relaxed));
        });
    }
}

/// The thread must be running; not a safepoint.
pub fn request(task: Task) {
    let profile = &task.body.profile;
    if task.osr_bci.is_some() || (!profile.has(NOTHING_STORED | WANTED) && profile.set(WANTED)) {
        let mut waiting = WAITING.lock();
        waiting.0.extend(is_loading().then_some(task));
        REQUESTED.notify_one();
    }
}

/// Until all requests are served. A safepoint.
pub fn wait(thread: &mut Mutator) {
    thread.blocked(|| DRAINED.wait_while(&mut WAITING.lock(), |(tasks, is_busy)| *is_busy || !tasks.is_empty()));
}

pub fn forget(is_gone: impl Fn(Task) -> bool) {
    WAITING.lock().0.retain(|&task| !is_gone(task));
    DRAINED.notify_all();
}

fn serve(thread: &mut Mutator) {
    if thread.blocked(file::existing).is_none() {
        IS_LOADING.store(false, Relaxed);
        WAITING.lock().0.clear();
    }
    loop {
        thread.blocked(|| {
            let mut waiting = WAITING.lock();
            waiting.1 = false;
            DRAINED.notify_all();
            REQUESTED.wait_while(&mut waiting, |(tasks, _)| tasks.is_empty());
            waiting.1 = true;
        });
        breaks::at_work(thread, |thread| {
            let Some(task) = WAITING.lock().0.pop_front() else { return };
            task.body.pool.keep(thread);
            faults::make_spares(thread);
            let may_pass = recall(thread, task, Occasion::Early).may_pass;
            if task.osr_bci.is_none() {
                task.body.profile.set(if may_pass { 0 } else { NOTHING_STORED });
                task.body.profile.clear(WANTED);
            }
        });
    }
}
