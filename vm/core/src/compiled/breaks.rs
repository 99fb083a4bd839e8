//! A compilation keeps the classes and objects that it has met alive. A program that asks for a collection expects them
//! to go, so the compiler's threads take a break for it.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use peaberry_runtime::Mutator;

/// A compilation that takes longer than this keeps what it has.
const PATIENCE: Duration = Duration::from_millis(100);

struct Counts {
    at_work: usize,
    breaks: usize,
}

static COUNTS: Mutex<Counts> = Mutex::new(Counts { at_work: 0, breaks: 0 });
static CHANGED: Condvar = Condvar::new();

/// Runs `work` in a handle scope of its own, once there is no break. A safepoint.
pub(super) fn at_work<R>(thread: &mut Mutator, work: impl FnOnce(&mut Mutator) -> R) -> R {
    thread.blocked(|| {
        let mut counts = COUNTS.lock();
        CHANGED.wait_while(&mut counts, |counts| counts.breaks > 0);
        counts.at_work += 1;
    });
    let result = thread.scope(|thread| work(thread));
    COUNTS.lock().at_work -= 1;
    CHANGED.notify_all();
    result
}

/// A safepoint.
pub fn during_a_break(thread: &mut Mutator, collect: impl FnOnce(&mut Mutator)) {
    thread.blocked(|| {
        let mut counts = COUNTS.lock();
        counts.breaks += 1;
        CHANGED.wait_while_for(&mut counts, |counts| counts.at_work > 0, PATIENCE);
    });
    collect(thread);
    COUNTS.lock().breaks -= 1;
    CHANGED.notify_all();
}
