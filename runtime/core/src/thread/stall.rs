//! How often, and for how long, a thread has been held up.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Whether stalls are timed as well as counted.
pub static ARE_TIMED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Default)]
pub struct Stalls {
    pub count: u64,
    pub time: Duration,
}

/// For the thread itself, or while the world is stopped.
#[derive(Default)]
pub struct StallMeter {
    finished: Cell<Stalls>,
    since: Cell<Option<Instant>>,
}

impl StallMeter {
    #[inline]
    pub fn begin(&self) {
        self.finished.update(|stalls| Stalls { count: stalls.count + 1, ..stalls });
        self.since.set(ARE_TIMED.load(Ordering::Relaxed).then(Instant::now));
    }

    #[inline]
    pub fn end(&self) {
        if self.since.get().is_some() {
            self.finished.set(self.get());
            self.since.set(None);
        }
    }

    /// With the stall that is going on.
    pub fn get(&self) -> Stalls {
        let Stalls { count, time } = self.finished.get();
        Stalls { count, time: time + self.since.get().map_or(Duration::ZERO, |since| since.elapsed()) }
    }

    pub fn restart_clock(&self) {
        self.finished.update(|stalls| Stalls { time: Duration::ZERO, ..stalls });
        self.since.update(|since| since.map(|_| Instant::now()));
    }

    pub(crate) fn reset(&self) {
        self.finished.take();
        self.since.take();
    }
}
