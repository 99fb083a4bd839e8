//! `jdk.internal.vm.ThreadSnapshot`, from which JDK 25 writes the dumps that include virtual threads.

use peaberry_library::natives::{continuation, stack_trace};
use peaberry_runtime::class::Reference;
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{Handle, JavaFrame, Mutator, Thread, Throws};
use peaberry_vm::backtrace::is_shown;
use peaberry_vm::java_thread::Status;
use peaberry_vm::known::{KnownClass, KnownField, KnownMethod, THREAD};
use peaberry_vm::{java_thread, locks, objects, vm};

use super::snapshot::PARK_BLOCKER;

static SNAPSHOT: KnownClass = KnownClass::new("jdk/internal/vm/ThreadSnapshot");
static NAME: KnownField<Reference> = SNAPSHOT.field("name");
static STATUS: KnownField<i32> = SNAPSHOT.field("threadStatus");
static CARRIER: KnownField<Reference> = SNAPSHOT.field("carrierThread");
static STACK_TRACE: KnownField<Reference> = SNAPSHOT.field("stackTrace");
static LOCKS: KnownField<Reference> = SNAPSHOT.field("locks");
static BLOCKER_KIND: KnownField<i32> = SNAPSHOT.field("blockerTypeOrdinal");
static BLOCKER: KnownField<Reference> = SNAPSHOT.field("blockerObject");
static LOCK: KnownClass = KnownClass::new("jdk/internal/vm/ThreadSnapshot$ThreadLock");
static LOCK_DEPTH: KnownField<i32> = LOCK.field("depth");
static LOCK_OBJECT: KnownField<Reference> = LOCK.field("obj");
static THREAD_NAME: KnownField<Reference> = THREAD.field("name");
static STATE: KnownMethod = THREAD.method("threadState", "()Ljava/lang/Thread$State;");
static ELEMENT: KnownClass = KnownClass::new("java/lang/StackTraceElement");
static CHOOSE_FORMATS: KnownMethod =
    ELEMENT.method("of", "([Ljava/lang/StackTraceElement;)[Ljava/lang/StackTraceElement;");
static ENUM: KnownClass = KnownClass::new("java/lang/Enum");
static ORDINAL: KnownField<i32> = ENUM.field("ordinal");

/// In the order of `Thread.State`.
const STATES: [Status; 6] =
    [Status::New, Status::Runnable, Status::Blocked, Status::Waiting, Status::TimedWaiting, Status::Terminated];

/// `ThreadSnapshot.BlockerLockType`
enum Blocker {
    Park,
    Entering,
    Waiting,
}

builtins! {
    "jdk/internal/vm/ThreadSnapshot" { "create" => create }
}

#[derive(Default)]
struct Activity<'s> {
    frames: Vec<JavaFrame>,
    /// With the depth of the frame that has entered each, or -1.
    monitors: Vec<(i32, Handle<'s>)>,
    awaited: Option<Handle<'s>>,
    carrier: Option<Handle<'s>>,
}

impl<'s> Activity<'s> {
    /// `platform` is the thread that it runs on, if any, and is stopped.
    fn find(thread: &Mutator<'s>, platform: Option<&'static Thread>, object: Handle) -> Self {
        let running = platform.and_then(|platform| java_thread::part_that_runs(thread, platform, object.obj(thread)));
        let running =
            running.map(|part| (part, part.carrier.get(thread).filter(|&carrier| carrier != object.obj(thread))));
        let carrier = running.and_then(|running| running.1).map(|carrier| thread.handle(carrier));
        // A virtual thread is its carrier's current one from before its frames are mounted until after they have left.
        let found = continuation::with_unmounted(object.obj(thread), |subject| Self::of(thread, subject));
        Self { carrier, ..found.or_else(|| Some(Self::of(thread, running?.0))).unwrap_or_default() }
    }

    fn of(thread: &Mutator<'s>, subject: &Thread) -> Self {
        let all = || Stack::of(subject).java_frames();
        let is_listed = |frame: &JavaFrame| is_shown(frame) && !continuation::is_yield(frame);
        let frames: Vec<_> = all().filter(is_listed).take(vm().options.max_java_stack_trace_depth).collect();
        frames.iter().for_each(|frame| frame.keep(thread));
        let listed_depth = |depth| all().take(depth).filter(is_listed).count() as i32;
        let is_waiting = all().next().is_some_and(|top| top.method.name() == "wait0");
        let held = locks::entered_by(thread, subject, subject.awaited.get(thread).filter(|_| is_waiting)).into_iter();
        let monitors = held.map(|(depth, lock)| (depth.map_or(-1, listed_depth), thread.handle(lock))).collect();
        Self { frames, monitors, awaited: subject.awaited.get(thread).map(|lock| thread.handle(lock)), carrier: None }
    }
}

/// Null for a thread that is not alive.
fn create<'s>(thread: &mut Mutator<'s>, object: Handle) -> Throws<Option<Handle<'s>>> {
    let mounted = thread.handshake(
        |thread| java_thread::platform_of(object.obj(thread)),
        |thread, platform| Activity::find(thread, Some(platform), object),
    );
    let activity = mounted.unwrap_or_else(|| Activity::find(thread, None, object));
    let state: Option<Handle> = STATE.call(thread, &[object.into()])?;
    let status = state.map_or(Status::New, |state| STATES[ORDINAL.get(state) as usize]);
    if matches!(status, Status::New | Status::Terminated) {
        return Ok(None);
    }
    let snapshot = objects::instantiate(thread, SNAPSHOT.get())?;
    NAME.set(snapshot, THREAD_NAME.get(object.obj(thread)));
    STATUS.set(snapshot, status as i32);
    CARRIER.set(snapshot, activity.carrier);
    let elements = stack_trace::elements(thread, &activity.frames)?;
    STACK_TRACE.set(snapshot, CHOOSE_FORMATS.call::<Option<Handle>>(thread, &[elements.into()])?);
    let class = LOCK.load(thread)?;
    let locks = objects::collect_array(thread, class, activity.monitors, |thread, (depth, monitor)| {
        let lock = objects::instantiate(thread, class)?;
        LOCK_DEPTH.set(lock, depth);
        LOCK_OBJECT.set(lock, Some(monitor));
        Ok(lock)
    })?;
    LOCKS.set(snapshot, Some(locks));
    let (kind, blocker) = match activity.awaited {
        None => (Blocker::Park, PARK_BLOCKER.handle(thread, object)),
        lock if status == Status::Blocked => (Blocker::Entering, lock),
        lock => (Blocker::Waiting, lock),
    };
    BLOCKER_KIND.set(snapshot, kind as i32);
    BLOCKER.set(snapshot, blocker);
    Ok(Some(snapshot))
}
