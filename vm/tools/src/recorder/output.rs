//! Moving what has been recorded to the chunk that the class library names.

use std::io;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Mutex, MutexGuard};
use peaberry_runtime::Mutator;
use peaberry_runtime::thread::World;

use super::chunk::{Batch, Chunk, Ending, Moment};
use super::store::{self, IS_RECORDING, STORE};

/// A thread that finds so much waiting writes it out, which also holds it back to the speed of the disk.
const BACKLOG: usize = 1 << 20;

pub static CHUNK_START_NANOS: AtomicU64 = AtomicU64::new(0);
pub static LARGEST_CHUNK: AtomicU64 = AtomicU64::new(12 << 20);
pub static IS_CHUNK_FULL: AtomicBool = AtomicBool::new(false);
pub static IS_CHUNK_FINAL: AtomicBool = AtomicBool::new(false);
/// Counts the chunks, and the changes of who is excluded.
pub static EPOCH: AtomicU64 = AtomicU64::new(1);
/// Only ever awaited by a safe thread.
static OUTPUT: Mutex<Output> = Mutex::new(Output { chunk: None, first: None });

struct Output {
    chunk: Option<Chunk>,
    /// Where the next recording is to begin.
    first: Option<PathBuf>,
}

/// A stream follows one chunk with another by their times, so these never go back, whatever the calendar does.
pub fn now() -> Moment {
    static ORIGIN: LazyLock<u64> = LazyLock::new(|| {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64 - store::ticks(Instant::now())
    });
    let (origin, ticks) = (*ORIGIN, store::ticks(Instant::now()));
    Moment { nanos: origin + ticks, ticks }
}

impl Output {
    fn lock(thread: &mut Mutator) -> MutexGuard<'static, Self> {
        thread.blocked(|| OUTPUT.lock())
    }

    fn write(&mut self, batch: &Batch, now: Moment, ending: Ending) {
        let Some(chunk) = &mut self.chunk else { return };
        let outcome = chunk.write(batch, now, ending);
        // The class library answers a full chunk with a new one, which is also the way to try again.
        IS_CHUNK_FULL.store(outcome.is_err() || chunk.size > LARGEST_CHUNK.load(Relaxed), Relaxed);
        if let Err(error) = &outcome {
            warn(&chunk.path, error);
            STORE.lock().has_file = false;
        }
        if outcome.is_err() || matches!(ending, Ending::Finished | Ending::Final) {
            self.chunk = None;
        }
    }

    fn open(&mut self, path: Option<PathBuf>, now: Moment) {
        self.chunk = path.and_then(|path| Chunk::create(&path, now).inspect_err(|error| warn(&path, error)).ok());
        CHUNK_START_NANOS.store(now.nanos, Relaxed);
        IS_CHUNK_FULL.store(false, Relaxed);
        let mut store = STORE.lock();
        store.has_file = self.chunk.is_some();
        let batch = Batch { metadata: store.metadata.clone(), ..Batch::default() };
        drop(store);
        // Readers wait until it has its metadata.
        self.write(&batch, now, Ending::None);
    }

    /// Finishes the chunk, and begins one with constants of its own.
    fn turn(&mut self, thread: &mut Mutator, next: Option<PathBuf>, notify: fn(&World)) {
        let (batch, now) = thread.stop_the_world(|world| {
            let mut store = STORE.lock();
            let batch = store.take();
            store.constants.begin_chunk();
            drop(store);
            EPOCH.fetch_add(1, Relaxed);
            notify(world);
            (batch, now())
        });
        let ending = if IS_CHUNK_FINAL.swap(false, Relaxed) { Ending::Final } else { Ending::Finished };
        thread.blocked(|| {
            self.write(&batch, now, ending);
            self.open(next, now);
        });
    }

    fn flush(&mut self, ending: Ending) {
        if self.chunk.is_some() {
            let batch = STORE.lock().take();
            self.write(&batch, now(), ending);
        }
    }
}

fn warn(path: &std::path::Path, error: &io::Error) {
    complain!("peaberry: warning: the flight recorder cannot write {}: {error}", path.display());
}

/// `notify` tells the class library's writers, while the world is stopped, that their constants are gone.
pub fn begin(thread: &mut Mutator, notify: fn(&World)) {
    let mut output = Output::lock(thread);
    let first = output.first.take();
    output.turn(thread, first, notify);
    IS_RECORDING.store(true, Relaxed);
}

/// `None` keeps the latest events in memory. They go to the next file that is named.
pub fn direct(thread: &mut Mutator, path: Option<PathBuf>, notify: fn(&World)) {
    let mut output = Output::lock(thread);
    if !IS_RECORDING.load(Relaxed) {
        output.first = path;
    } else if STORE.lock().has_file || IS_CHUNK_FULL.load(Relaxed) {
        output.turn(thread, path, notify);
    } else {
        let output = &mut *output;
        thread.blocked(|| output.open(path, now()));
    }
}

pub fn end(thread: &mut Mutator, notify: fn(&World)) {
    Output::lock(thread).turn(thread, None, notify);
    IS_RECORDING.store(false, Relaxed);
}

pub fn flush(thread: &mut Mutator) {
    thread.blocked(|| OUTPUT.lock().flush(Ending::Flush));
}

/// A safepoint.
pub fn write_backlog(thread: &mut Mutator) {
    if matches!(&*STORE.lock(), store if store.has_file && store.size > BACKLOG) {
        thread.blocked(|| OUTPUT.lock().flush(Ending::None));
    }
}

/// For a process that ends without its shutdown hooks: the repository is left with finished chunks.
pub fn abandon() {
    OUTPUT.try_lock_for(Duration::from_millis(200)).into_iter().for_each(|mut output| output.flush(Ending::Final));
}
