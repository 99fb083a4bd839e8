//! Turning what the VM announces into events, under HotSpot's names.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use peaberry_classfile::opcode;
use peaberry_runtime::call_site::{CacheState, CallSite, Origin};
use peaberry_runtime::class::Reference;
use peaberry_runtime::collection::{Cause, Collection, ConcurrentPhase, Kind};
use peaberry_runtime::events::{self, CompilerEvent, CompilerStep, Listener, Stall};
use peaberry_runtime::{ClassRef, Mutator, Obj, loader};
use peaberry_vm::known::{KnownField, THREAD};
use peaberry_vm::{java_thread, threads};

use super::constants::Value;
use super::store::{STORE, record, record_span};
use super::subjects::{LoaderInfo, ThreadInfo};
use super::{degraded, event_classes, output, samples, writers};
use crate::management::memory::Manager;

static PARK_BLOCKER: KnownField<Reference> = THREAD.field("parkBlocker");

pub static UNLOADED_EVENT_CLASSES: AtomicU64 = AtomicU64::new(0);
/// The Java ids of the threads that have been started and have not run yet, each with its parent.
static STARTING: Mutex<Vec<(i64, ThreadInfo)>> = Mutex::new(Vec::new());

/// Begins to follow the VM, and notes the threads and loaders that it has.
pub fn follow(thread: &Mutator) {
    events::listen(&Events);
    events::listen(&event_classes::Instrumenter);
    let (live, loaders) = (threads::all(thread), loader::all_loaders());
    let constants = &mut STORE.lock().constants;
    constants
        .threads
        .extend(live.iter().map(|object| ThreadInfo::of(object.obj(thread))).map(|info| (info.os_id, info)));
    constants
        .loaders
        .extend(loaders.into_iter().map(|loader| (LoaderInfo::key(loader), LoaderInfo::of(thread, loader))));
}

/// Runs `body` with the calling thread's token, if it has one and is running. `body` must not reach a safepoint.
fn with_running(body: impl FnOnce(Option<&Mutator>)) {
    // SAFETY: it is the caller's own thread, and running.
    body(threads::current().filter(|thread| thread.is_running()).map(|thread| &*unsafe { Mutator::of(thread) }));
}

struct Events;

impl Listener for Events {
    fn class_derived(&self, thread: &mut Mutator, class: ClassRef) {
        let loaders = &mut STORE.lock().constants.loaders;
        loaders.entry(LoaderInfo::key(class.loader())).or_insert_with(|| LoaderInfo::of(thread, class.loader()));
    }

    fn class_defined(&self, thread: &mut Mutator, class: ClassRef, since: Instant) {
        let loader = class.loader();
        if let Some(of) = enabled!("ClassDefine") {
            record(of, Some(thread), fields![definedClass: class, definingClassLoader: loader]);
        }
        if let Some(of) = enabled!("ClassLoad") {
            let fields = fields![loadedClass: class, definingClassLoader: loader, initiatingClassLoader: loader];
            record_span(of, Some(thread), since, Instant::now(), fields);
        }
    }

    fn class_redefined(&self, thread: &Mutator, class: ClassRef) {
        if let Some(of) = enabled!("ClassRedefinition") {
            let count = peaberry_vm::redefinition::count(thread, class);
            record(
                of,
                Some(thread),
                fields![redefinedClass: class, classModificationCount: count, redefinitionId: class.current_pool().number],
            );
        }
    }

    fn classes_unloading(&self, classes: &[ClassRef]) {
        UNLOADED_EVENT_CLASSES
            .fetch_add(classes.iter().filter(|class| event_classes::is_event(class)).count() as u64, Relaxed);
        for (of, &class) in
            enabled!("ClassUnload").into_iter().cycle().zip(classes.iter().filter(|class| !class.is_array()))
        {
            record(of, None, fields![unloadedClass: class, definingClassLoader: class.loader()]);
        }
        let (loaders, gone) = (&mut STORE.lock().constants.loaders, classes.iter().map(|class| class.loader()));
        gone.filter(|loader| loader.domain().is_unloading())
            .for_each(|loader| _ = loaders.remove(&LoaderInfo::key(loader)));
        loaders.retain(|_, info| info.class.is_none_or(|class| !class.domain.is_unloading()));
    }

    fn cache_advanced(&self, site: &CallSite, state: CacheState, receiver: ClassRef, origin: Origin) {
        with_running(|thread| {
            thread.into_iter().for_each(|thread| degraded::record(thread, site, state, receiver, origin))
        });
    }

    fn compiler_stepped(&self, event: &CompilerEvent) {
        let is_quick = event.code.is_some_and(|code| code.attachments.countdown.is_some());
        let compiler = if is_quick { "quick" } else { "optimising" };
        if let (CompilerStep::Compiled | CompilerStep::Refused, Some(of)) = (event.step, enabled!("Compilation")) {
            let (now, inlined) = (Instant::now(), event.bodies[1..].iter().map(|body| body.original().bytecode.len()));
            let fields = fields![
                compileId: event.compilation,
                compiler: compiler,
                method: event.bodies[0].method,
                compileLevel: if is_quick { 3 } else { 4 },
                succeded: event.code.is_some(),
                isOsr: event.osr_bci.is_some(),
                codeSize: event.code.map_or(0, |code| code.size),
                inlinedBytes: inlined.sum::<usize>(),
            ];
            record_span(of, None, now.checked_sub(event.time).unwrap_or(now), now, fields);
        }
        if let (CompilerStep::Refused, Some(of)) = (event.step, enabled!("CompilationFailure")) {
            record(of, None, fields![failureMessage: &event.detail.to_string(), compileId: event.compilation]);
        }
        if let Some(((frame, reason), of)) = event.trap.zip(enabled!("Deoptimization")) {
            let instruction =
                frame.at.and_then(|(body, bci)| opcode::mnemonic(*body.bytecode().bytecode.get(usize::from(bci))?));
            let reason = format!("{reason:?}");
            let fields = fields![
                compileId: event.compilation,
                compiler: compiler,
                method: frame.method,
                lineNumber: frame.line_number().map_or(-1, i32::from),
                bci: frame.original_bci(),
                instruction: instruction.as_ref(),
                reason: &reason,
                action: "reinterpret",
            ];
            with_running(|thread| record(of, thread, fields));
        }
    }

    fn collected(&self, collection: &Collection) {
        let Collection { kind, ordinal, cause, start, end, before, after, work, .. } = *collection;
        let (span, pause) = (|of, fields| record_span(of, None, start, end, fields), (end - start).as_nanos());
        if let Some(of) = enabled!("GarbageCollection") {
            let name = Manager::of_kind(kind).name();
            let fields =
                fields![gcId: ordinal, name: name, cause: cause.name(), sumOfPauses: pause, longestPause: pause];
            record_span(of, None, start, end, fields);
        }
        let generation = fields![gcId: ordinal, tenuringThreshold: work.tenuring_threshold, name: "GC Pause"];
        let of_generation =
            if kind == Kind::Young { enabled!("YoungGarbageCollection") } else { enabled!("OldGarbageCollection") };
        of_generation.into_iter().chain(enabled!("GCPhasePause")).for_each(|of| span(of, generation));
        for (of, (when, time, usage)) in
            enabled!("GCHeapSummary").into_iter().cycle().zip([("Before GC", start, before), ("After GC", end, after)])
        {
            let space = fields![committedEnd: usage.committed(), committedSize: usage.committed(), reservedEnd: usage.max, reservedSize: usage.max];
            record_span(
                of,
                None,
                time,
                time,
                fields![gcId: ordinal, when: when, heapSpace: Value::Nested(space), heapUsed: usage.used()],
            );
        }
        if let (Cause::Requested, Some(of)) = (cause, enabled!("SystemGC")) {
            with_running(|thread| record_span(of, thread, start, end, fields![invokedConcurrent: kind != Kind::Full]));
        }
    }

    fn cycle_advanced(&self, phase: &ConcurrentPhase) {
        if let Some((time, of)) = phase.time.zip(enabled!("GCPhaseConcurrent")) {
            let now = Instant::now();
            record_span(
                of,
                None,
                now.checked_sub(time).unwrap_or(now),
                now,
                fields![gcId: phase.ordinal, name: phase.name],
            );
        }
    }

    fn stall_ended(&self, thread: &Mutator, stall: Stall, since: Instant) {
        let of = match stall {
            Stall::Monitor { .. } => enabled!("JavaMonitorEnter"),
            Stall::Wait { .. } => enabled!("JavaMonitorWait"),
            Stall::Park { .. } => enabled!("ThreadPark"),
            Stall::Sleep(_) => enabled!("ThreadSleep"),
            Stall::Pinned { .. } => enabled!("VirtualThreadPinned"),
        };
        let Some(of) = of.filter(|of| since.elapsed() >= Duration::from_nanos(of.threshold.load(Relaxed))) else {
            return;
        };
        let span = |fields: &[(&str, Value)]| record_span(of, Some(thread), since, Instant::now(), fields);
        match stall {
            Stall::Monitor { object, owner } => {
                let owner = STORE
                    .lock()
                    .constants
                    .threads
                    .values()
                    .find(|it| it.lock_word == owner)
                    .map(|it| Value::OsThread(it.os_id));
                span(fields![monitorClass: object.class(), previousOwner: owner, address: object.address()]);
            }
            // The recorder's own threads wait on these.
            Stall::Wait { object, .. } if object.class().name.starts_with(b"jdk/jfr/internal/") => {}
            Stall::Wait { object, milliseconds, has_timed_out } => {
                span(
                    fields![monitorClass: object.class(), timeout: milliseconds, timedOut: has_timed_out, address: object.address()],
                );
            }
            Stall::Park { is_absolute, time } => {
                let blocker = thread.current().and_then(|current| PARK_BLOCKER.get(current));
                let [timeout, until] =
                    [!is_absolute && time != 0, is_absolute].map(|is_it| if is_it { time } else { i64::MIN });
                span(
                    fields![parkedClass: blocker.map(Obj::class), timeout: timeout, until: until, address: blocker.map(Obj::address)],
                );
            }
            Stall::Sleep(time) => span(fields![time: time.as_millis()]),
            Stall::Pinned { operation, reason } => {
                span(
                    fields![blockingOperation: operation, pinnedReason: reason, carrierThread: thread.carrier().map(Value::Thread)],
                );
            }
        }
    }

    fn buffer_exhausted(&self, thread: &Mutator, object: Obj, claimed: usize) {
        samples::note_allocation(thread, object, claimed);
    }

    fn thread_starting(&self, parent: &Mutator, child: Obj) {
        let parent = parent.current().filter(|_| enabled!("ThreadStart").is_some());
        STARTING.lock().extend(parent.map(|parent| (java_thread::id(child), ThreadInfo::of(parent))));
    }

    fn thread_started(&self, thread: &mut Mutator) {
        let Some(object) = thread.carrier() else { return };
        let (info, mut store) = (ThreadInfo::of(object), STORE.lock());
        let parent = STARTING.lock().extract_if(.., |child| child.0 == info.java_id).last();
        let parent = parent.map(|parent| store.constants.thread(&parent.1));
        store.constants.threads.insert(info.os_id, info);
        drop(store);
        enabled!("ThreadStart")
            .into_iter()
            .for_each(|of| record(of, Some(thread), fields![thread: Value::Thread(object), parentThread: parent]));
    }

    fn thread_ending(&self, thread: &mut Mutator) {
        enabled!("ThreadEnd")
            .into_iter()
            .for_each(|of| record(of, Some(thread), fields![thread: thread.carrier().map(Value::Thread)]));
        writers::retire();
        let mut store = STORE.lock();
        let gone = store.constants.threads.remove(&thread.os_id.load(Relaxed));
        gone.into_iter().for_each(|gone| _ = store.excluded.remove(&gone.java_id));
    }

    fn vm_ending(&self, _: Option<&mut Mutator>) {
        output::abandon();
    }
}
