//! The methods that wait to be compiled, and the threads that compile them.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use peaberry_backend::Compiler;
use peaberry_runtime::{Mutator, Thread, code};

use super::policy::{
    heat, {self},
};
use super::task::Task;
use super::tuning::*;
use super::{breaks, cache, helpers, log};
use crate::vm;

/// Inlining and Cranelift both recurse.
const STACK_BYTES: usize = 32 << 20;

struct Waiting {
    /// Does not keep its class loaded.
    task: Task,

    /// The method's code when it was queued.
    entry: Option<usize>,
    /// When that was, and its heat then.
    since: f64,
    heat: u32,
    /// Heat that it is taken to have gained since, and what compiling it saves for each unit of heat.
    credit: f32,
    worth: f32,
}

struct Queue {
    waiting: Vec<Waiting>,
    threads: usize,
}

static QUEUE: Mutex<Queue> = Mutex::new(Queue { waiting: Vec::new(), threads: 0 });
static SUBMITTED: Condvar = Condvar::new();
static FINISHED: Condvar = Condvar::new();

/// Queues the task, unless its method has one of the kind queued. The thread must be running; not a safepoint.
pub fn submit(task: Task) {
    let code = task.body;
    if code.profile.has(task.flag()) || !code.profile.set(task.flag()) {
        return;
    }
    let (credit, worth) =
        match task.body.method.compiled_entry().filter(|_| task.osr_bci.is_none()).and_then(code::find) {
            None => (CREDIT, 1.0),
            Some(present) if policy::is_trapping(present) => (TRAPPING_CREDIT, 1.0),
            Some(present) if present.attachments.countdown.is_none() => {
                ((PROBE_BATCHES * PROBE_BATCH) as f32, OPTIMISING_WORTH)
            }
            Some(_) => (COMPILED_PERIOD as f32, OPTIMISING_WORTH),
        };
    let mut queue = QUEUE.lock();
    queue.waiting.push(Waiting {
        task,
        entry: code.method.compiled_entry(),
        since: milliseconds(),
        heat: heat(code),
        credit,
        worth,
    });
    let most = (vm().options.processor_count.unwrap_or(vm().options.machine.processors) / 2).clamp(1, MOST_THREADS);
    if queue.threads < most.min(queue.waiting.len().div_ceil(TASKS_PER_THREAD)) {
        match spawn(serve) {
            Ok(()) => queue.threads += 1,
            Err(error) if queue.threads == 0 => give_up(&mut queue, &error.to_string()),
            Err(_) => {}
        }
    }
    SUBMITTED.notify_one();
}

/// The thread must have a frame of the task's method. A safepoint.
pub fn wait_for(thread: &mut Mutator, task: Task) {
    thread.blocked(|| {
        FINISHED.wait_while(&mut QUEUE.lock(), |_| task.body.profile.has(task.flag()));
    });
}

pub fn forget_unloading() {
    let is_gone = |task: Task| task.body.method.holder().domain.is_unloading();
    QUEUE.lock().waiting.retain(|waiting| !is_gone(waiting.task));
    cache::forget(is_gone);
    cache::forget_classes();
}

/// A task does not keep its version either.
pub fn forget_superseded() {
    cache::forget(|task| !task.body.is_current());
    QUEUE
        .lock()
        .waiting
        .extract_if(.., |waiting| !waiting.task.body.is_current())
        .for_each(|waiting| finish(waiting.task));
}

pub(super) fn spawn(serve: fn(&mut Mutator)) -> std::io::Result<()> {
    let thread = Thread::new(vm().threads, 1 << 12)?;
    let builder = std::thread::Builder::new().name("Compiler".into()).stack_size(STACK_BYTES);
    // SAFETY: if the OS thread does not start, it never runs.
    builder.spawn(move || serve(thread.attach(0))).map(drop).inspect_err(|_| unsafe { thread.retire() })
}

/// Leaves the whole program to the interpreter.
fn give_up(queue: &mut Queue, why: &str) {
    policy::disable();
    log::disabled(why);
    queue.waiting.drain(..).for_each(|waiting| finish(waiting.task));
}

/// The queue must be locked, so that no waiter misses this.
fn finish(task: Task) {
    task.body.profile.clear(task.flag());
    FINISHED.notify_all();
}

/// The thread is safe except while it looks at the heap, or at classes that nothing keeps loaded.
fn serve(thread: &mut Mutator) {
    let target = thread.blocked(helpers::prepare);
    let mut compiler = None;
    loop {
        thread.blocked(|| await_work(&mut compiler));
        let target = match target {
            Ok(target) => target,
            Err(why) => {
                give_up(&mut QUEUE.lock(), why);
                continue;
            }
        };
        let time = breaks::at_work(thread, |thread| {
            let Some(task) = QUEUE.lock().take_hottest() else { return Duration::ZERO };
            task.body.pool.keep(thread);
            let time = task.run(thread, compiler.get_or_insert_with(|| Compiler::new(target.clone())));
            let _queue = QUEUE.lock();
            finish(task);
            time
        });
        if time > LARGE_COMPILATION {
            thread.blocked(|| give_memory_back(&mut compiler));
        }
    }
}

fn await_work(compiler: &mut Option<Compiler>) {
    let is_empty = |queue: &mut Queue| queue.waiting.is_empty();
    if SUBMITTED.wait_while_for(&mut QUEUE.lock(), is_empty, IDLE).timed_out() {
        give_memory_back(compiler);
        SUBMITTED.wait_while(&mut QUEUE.lock(), is_empty);
    }
}

fn give_memory_back(compiler: &mut Option<Compiler>) {
    *compiler = None;
    peaberry_platform::process::trim_memory();
}

impl Queue {
    /// Drops the methods that have stopped running, usually because compiled callers have inlined them.
    fn take_hottest(&mut self) -> Option<Task> {
        let (now, mut hottest, mut nth) = (milliseconds(), (f32::MIN, 0), 0);
        self.waiting.retain(|waiting| {
            let (gained, waited) = (heat(waiting.task.body).saturating_sub(waiting.heat), (now - waiting.since) as f32);
            let rate = (gained as f32 + waiting.credit) * waiting.worth / (waited + 1.0);
            // Stored code has come meanwhile.
            let entry = waiting.task.body.method.compiled_entry();
            if waiting.task.osr_bci.is_none() && entry.is_some() && entry != waiting.entry {
                finish(waiting.task);
                return false;
            }
            if rate < LEAST_RATE && waited > QUEUE_PATIENCE && !vm().options.batch_compilation {
                policy::postpone(waiting.task.body);
                finish(waiting.task);
                return false;
            }
            if rate > hottest.0 {
                hottest = (rate, nth);
            }
            nth += 1;
            true
        });
        let Waiting { task, .. } = (nth > 0).then(|| self.waiting.swap_remove(hottest.1))?;
        task.body.profile.periods_in_call.store(0, Relaxed);
        Some(task)
    }
}

fn milliseconds() -> f64 {
    vm().started.elapsed().as_secs_f64() * 1e3
}
