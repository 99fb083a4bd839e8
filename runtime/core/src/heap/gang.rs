//! The threads that help with a pause.
//!
//! The thread that pauses starts each job alone, and calls for help only if it lasts. It never waits for a helper that
//! has not begun, so a busy machine makes a job serial rather than late.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

pub(super) use crate::protocol::crew::Packets;
use crate::protocol::crew::{Attendance, Busy};

/// A job that is shorter gains less from help than it takes to wake it.
const SHORT_JOB: Duration = Duration::from_micros(700);
/// A worker that has had nothing to do for so long stops spinning.
const SPIN: Duration = Duration::from_micros(300);

pub(super) struct Gang {
    /// Counts the thread that pauses.
    pub size: usize,
    /// Calls for help at the start of every job, so that small tests share their work too.
    is_eager: bool,
    board: Arc<Board>,
    helpers: Mutex<Vec<JoinHandle<()>>>,
    is_wanted: AtomicBool,
    nanoseconds: AtomicU64,
}

#[derive(Default)]
struct Board {
    notice: Mutex<Notice>,
    posted: Condvar,
    inside: Attendance,
}

#[derive(Default)]
struct Notice {
    job: Option<&'static (dyn Fn() + Sync)>,
    /// How many more helpers may enter it.
    seats: usize,
    is_closed: bool,
}

impl Gang {
    pub fn new(size: usize, is_eager: bool) -> Self {
        let (board, helpers, nanoseconds) = Default::default();
        Self { size: size.max(1), is_eager, board, helpers, is_wanted: is_eager.into(), nanoseconds }
    }

    /// Starts the helpers once a job has missed them. Not in a pause, where a stopped thread may hold the C library's
    /// locks. Jobs do without those that the system refuses.
    pub fn grow(&self) {
        if self.is_wanted.load(Relaxed)
            && let Some(mut helpers) = self.helpers.try_lock()
        {
            for nth in helpers.len() + 1..self.size {
                let board = self.board.clone();
                helpers
                    .extend(std::thread::Builder::new().name(format!("GC Thread#{nth}")).spawn(move || board.serve()));
            }
            self.is_wanted.store(false, Relaxed);
        }
    }

    /// The time spent in jobs since this was last asked.
    pub fn take_time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.swap(0, Relaxed))
    }

    /// Runs `lead`, and `help` on each helper that arrives before that ends.
    pub fn run<R>(&self, help: impl Fn(&Crew) + Sync, lead: impl FnOnce(&Crew) -> R) -> R {
        struct Posting<'a>(&'a Board);
        impl Drop for Posting<'_> {
            fn drop(&mut self) {
                *self.0.notice.lock() = Notice::default();
                wait_until(|| self.0.inside.is_empty());
            }
        }
        let (began, (is_recruited, idle)) = (Instant::now(), Default::default());
        let crew = Crew { gang: self, began, is_recruited, busy: Busy::alone(), idle };
        let job: &(dyn Fn() + Sync) = &|| {
            if crew.busy.join() {
                help(&crew);
            }
        };
        let posting = Posting(&self.board);
        // SAFETY: dropping the posting takes the job back, and waits for those that are in it.
        self.board.notice.lock().job = Some(unsafe { &*(std::ptr::from_ref(&job).cast::<&(dyn Fn() + Sync)>()) });
        if self.is_eager {
            crew.recruit();
        }
        let result = lead(&crew);
        drop(posting);
        self.nanoseconds.fetch_add(began.elapsed().as_nanos() as u64, Relaxed);
        result
    }

    /// Items are begun in their order.
    pub fn for_each<T>(&self, items: impl Iterator<Item = T> + Send, body: impl Fn(T) + Sync) {
        let items = Mutex::new(items);
        let next = || items.lock().next();
        let work = |crew: &Crew| {
            while let Some(item) = next() {
                crew.recruit_if_late();
                body(item);
            }
        };
        self.run(work, work);
    }
}

impl Drop for Gang {
    fn drop(&mut self) {
        self.board.notice.lock().is_closed = true;
        self.board.posted.notify_all();
        self.helpers.get_mut().drain(..).for_each(|helper| _ = helper.join());
    }
}

impl Board {
    fn serve(&self) {
        let mut notice = self.notice.lock();
        while !notice.is_closed {
            match notice.job.filter(|_| notice.seats > 0) {
                Some(job) => {
                    notice.seats -= 1;
                    self.inside.enter();
                    MutexGuard::unlocked(&mut notice, || {
                        job();
                        self.inside.leave();
                    });
                }
                None => self.posted.wait(&mut notice),
            }
        }
    }
}

/// The workers of one job.
pub(super) struct Crew<'g> {
    gang: &'g Gang,
    began: Instant,
    is_recruited: AtomicBool,
    busy: Busy,
    idle: AtomicUsize,
}

impl Crew<'_> {
    pub fn recruit(&self) {
        if self.gang.size > 1 && !self.is_recruited.swap(true, Relaxed) {
            self.gang.is_wanted.store(true, Relaxed);
            self.gang.board.notice.lock().seats = self.gang.size - 1;
            self.gang.board.posted.notify_all();
        }
    }

    /// Returns whether there may be other workers.
    #[inline]
    pub fn recruit_if_late(&self) -> bool {
        if !self.is_recruited.load(Relaxed) && self.gang.size > 1 && self.began.elapsed() > SHORT_JOB {
            self.recruit();
        }
        self.is_recruited.load(Relaxed)
    }

    #[inline]
    pub fn has_idle(&self) -> bool {
        self.idle.load(Relaxed) > 0
    }

    /// For a worker that has found no work anywhere. False once none has any, and the job is done.
    pub fn await_work(&self, has_work: impl Fn() -> bool) -> bool {
        self.busy.rest(|is_over| {
            self.idle.fetch_add(1, Relaxed);
            wait_until(|| is_over() || has_work());
            self.idle.fetch_sub(1, Relaxed);
        })
    }
}

/// For what another worker is about to do.
pub(super) fn wait_until(is_done: impl Fn() -> bool) {
    let mut began = None;
    while !(0..32).any(|_| is_done() || (std::hint::spin_loop(), false).1) {
        if began.get_or_insert_with(Instant::now).elapsed() < SPIN {
            std::thread::yield_now();
        } else {
            std::thread::sleep(Duration::from_micros(20));
        }
    }
}
