//! `jdk.internal.vm.Continuation`, and what `VirtualThread` asks of the VM.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};
use std::time::Instant;

use peaberry_runtime::class::Reference;
use peaberry_runtime::continuation::Continuation;
use peaberry_runtime::events::{self, Mounting};
use peaberry_runtime::frame::Stack;
use peaberry_runtime::monitor::{
    VirtualThreads, {self},
};
use peaberry_runtime::{Handle, JavaFrame, Mutator, Obj, Thread, Thrown, Throws};
use peaberry_vm::java_thread::VIRTUAL_THREAD;
use peaberry_vm::known::{KnownClass, KnownField, KnownMethod, THREAD};
use peaberry_vm::{exception, threads, vm};

static CONTINUATION: KnownClass = KnownClass::new("jdk/internal/vm/Continuation");
static ENTER: KnownMethod = CONTINUATION.method("enter", "(Ljdk/internal/vm/Continuation;Z)V");
static SCOPE: KnownField<Reference> = CONTINUATION.field("scope");
static PARENT: KnownField<Reference> = CONTINUATION.field("parent");
/// One chunk stands for the whole stack. It counts as empty unless the continuation is suspended.
static TAIL: KnownField<Reference> = CONTINUATION.field("tail");
static CHUNK: KnownClass = KnownClass::new("jdk/internal/vm/StackChunk");
static CHUNK_POINTER: KnownField<i32> = CHUNK.field("sp");
static MOUNTED: KnownField<Reference> = THREAD.field("cont");

static OWN_CONTINUATION: KnownField<Reference> = VIRTUAL_THREAD.field("cont");
static STATE: KnownField<i32> = VIRTUAL_THREAD.field("state");
static NOTIFIED: KnownField<u8> = VIRTUAL_THREAD.field("notified");
static TIMEOUT: KnownField<i64> = VIRTUAL_THREAD.field("timeout");
static ON_WAITING_LIST: KnownField<u8> = VIRTUAL_THREAD.field("onWaitingList");
static NEXT: KnownField<Reference> = VIRTUAL_THREAD.field("next");

// The states of a virtual thread that concern monitors.
const BLOCKING: i32 = 12;
const BLOCKED: i32 = 13;
const WAITING: i32 = 15;
const WAIT: i32 = 16;
const TIMED_WAITING: i32 = 17;
const TIMED_WAIT: i32 = 18;

/// Why a continuation cannot be suspended.
#[derive(Clone, Copy)]
enum Pinned {
    CriticalSection = 2,
    /// The VM or native code has called Java, and may hold what belongs to the OS thread.
    Native = 3,
    Monitor = 4,
}

builtins! {
    "jdk/internal/vm/ContinuationSupport" {
        "isSupported0" => |_: &Mutator| true,
    }
    "jdk/internal/vm/Continuation" {
        "registerNatives" => |_: &Mutator| (),
        "enterSpecial" => enter,
        "doYield" => |thread: &mut Mutator| {
            pinned(thread, thread, mounted(thread)).map_or_else(|| (thread.suspend(), 0).1, |reason| {
                LAST_PINNED.set(Some((Instant::now(), reason)));
                reason as i32
            })
        },
        "isPinned0" => pinned_within,
        "pin" => |thread: &mut Mutator| count_critical_section(thread, 1, "Pin overflow"),
        "unpin" => |thread: &mut Mutator| count_critical_section(thread, -1, "Not pinned"),
    }
    "java/lang/VirtualThread" {
        "registerNatives" => |_: &Mutator| if monitors_unmount() { vm().monitors.allow_unmounting(&Scheduler) },
        "takeVirtualThreadListToUnblock" => take_unblocked,
        "notifyJvmtiStart" => |thread: &mut Mutator, _: Handle| announce(thread, Mounting::Started),
        "notifyJvmtiEnd" => |thread: &mut Mutator, _: Handle| announce(thread, Mounting::Ending),
        "notifyJvmtiMount" => |thread: &mut Mutator, _: Handle, is_on_carrier: bool| if !is_on_carrier {
            announce(thread, Mounting::Mounted)
        },
        "notifyJvmtiUnmount" => |_: &Mutator, _: Obj, _: bool| (),
        "notifyJvmtiHideFrames" => |thread: &Mutator, _: Obj, begins: bool| displace(thread, begins),
        "notifyJvmtiHideFrames" => |thread: &Mutator, begins: bool| displace(thread, begins),
        "notifyJvmtiDisableSuspend" => |thread: &mut Mutator, begins: bool| defer_suspension(thread, begins),
        "notifyJvmtiDisableSuspend" => |thread: &mut Mutator, _: Handle, begins: bool| defer_suspension(thread, begins),
        reads "notifyJvmtiStart" => unless_followed,
        reads "notifyJvmtiEnd" => unless_followed,
        reads "notifyJvmtiMount" => unless_followed,
        reads "notifyJvmtiUnmount" => || Some(()),
        reads "notifyJvmtiHideFrames" => unless_followed,
        reads "notifyJvmtiDisableSuspend" => unless_followed,
        "postPinnedEvent" => announce_pinned,
    }
}

thread_local! {
    /// When a yield has last failed on this carrier, and why.
    static LAST_PINNED: Cell<Option<(Instant, Pinned)>> = const { Cell::new(None) };
}

fn announce_pinned(thread: &Mutator, operation: Obj) {
    let Some((since, pinned)) = LAST_PINNED.take() else { return };
    let reason = match pinned {
        Pinned::CriticalSection => "In critical section",
        Pinned::Native | Pinned::Monitor => "Native or VM frame on stack",
    };
    let operation = &peaberry_vm::text::to_rust(operation);
    events::announce(|listener| listener.stall_ended(thread, events::Stall::Pinned { operation, reason }, since));
}

fn unless_followed() -> Option<()> {
    (!events::follows_virtual_threads()).then_some(())
}

fn announce(thread: &mut Mutator, step: Mounting) {
    if events::follows_virtual_threads() {
        events::announce(|listener| listener.virtual_thread_stepped(thread, step));
    }
}

fn displace(thread: &Mutator, begins: bool) {
    thread.displaced.set(thread.current().filter(|_| begins));
}

/// The class library holds a lock that the carriers need.
fn defer_suspension(thread: &mut Mutator, begins: bool) {
    if events::follows_virtual_threads() {
        thread.defer_suspension(begins);
    }
}

fn monitors_unmount() -> bool {
    vm().jdk.release.monitors_unmount
}

/// The innermost continuation on the thread's carrier.
fn mounted<'t>(thread: &'t Mutator) -> Option<Obj<'t>> {
    MOUNTED.get(thread.carrier()?)
}

fn is_virtual_threads_own(current: Option<Obj>, continuation: Option<Obj>) -> bool {
    let current = current.filter(|current| VIRTUAL_THREAD.is(current.class()));
    current.is_some_and(|current| OWN_CONTINUATION.get(current) == continuation)
}

fn enter(thread: &mut Mutator, object: Handle, _is_started: bool, is_virtual_thread: bool) -> Throws<()> {
    let (chunk, continuation) = match TAIL.handle(thread, object) {
        Some(chunk) => {
            let continuation = Continuation::of(chunk.obj(thread));
            (chunk, continuation.ok_or_else(|| raise!(thread, IllegalStateException, "Continuation terminated"))?)
        }
        None => match make_stack(thread, object, is_virtual_thread) {
            Err(Thrown) if is_virtual_thread => return run_on_carrier(thread, object),
            made => made?,
        },
    };
    CHUNK_POINTER.set(chunk, 0);
    let has_finished = continuation.run(thread, chunk, threads::set_current);
    threads::set_current(thread.as_static());
    CHUNK_POINTER.set(chunk, (!has_finished).into());
    thread.pending_exception.get(thread).map_or(Ok(()), |_| Err(Thrown))
}

fn make_stack<'s>(
    thread: &mut Mutator<'s>,
    object: Handle,
    is_virtual_thread: bool,
) -> Throws<(Handle<'s>, Arc<Continuation>)> {
    let chunk = CHUNK.instantiate(thread)?;
    let made = Continuation::new(
        thread,
        vm().monitors,
        chunk.obj(thread),
        threads::continuation_sizes(),
        is_virtual_thread,
        start,
    );
    let refuse = |_| exception::out_of_memory(thread, "unable to reserve the stack of a virtual thread");
    let continuation = made.map_err(refuse)?;
    TAIL.set(object, Some(chunk));
    Ok((chunk, continuation))
}

/// Runs a virtual thread for whose stack there is no memory, pinned from start to end. The scheduler would drop an
/// error from here, and the thread would never terminate.
fn run_on_carrier(thread: &mut Mutator, object: Handle) -> Throws<()> {
    thread.pending_exception.set(None);
    thread.critical_sections.update(|count| count + 1);
    let outcome = ENTER.call(thread, &[object.into(), false.into()]);
    thread.critical_sections.update(|count| count - 1);
    outcome
}

/// The bottom of a continuation's stack. An exception stays pending, for the thread that entered it.
fn start(thread: &mut Mutator) {
    let object = mounted(thread).map(|object| thread.handle(object));
    let (Ok(()) | Err(Thrown)) = ENTER.call(thread, &[object.into(), false.into()]);
    vm().monitors.exit_recorded(thread);
}

fn pinned(thread: &Mutator, subject: &Thread, continuation: Option<Obj>) -> Option<Pinned> {
    let keeps_monitors = || monitors_unmount() && is_virtual_threads_own(subject.current.get(thread), continuation);
    if subject.critical_sections.get() > 0 {
        Some(Pinned::CriticalSection)
    } else if subject.calls_from_vm.get() > 1 {
        Some(Pinned::Native)
    } else {
        (!keeps_monitors() && vm().monitors.are_held_in_frames(subject)).then_some(Pinned::Monitor)
    }
}

/// Whether any continuation is pinned, out to the one of that scope.
fn pinned_within(thread: &Mutator, scope: Option<Obj>) -> i32 {
    let objects = std::iter::successors(mounted(thread), |&object| PARENT.get(object));
    for (part, object) in thread.platform().with_mounted().zip(objects) {
        match pinned(thread, part, Some(object)) {
            Some(reason) => return reason as i32,
            None if SCOPE.get(object) == scope => break,
            None => {}
        }
    }
    0
}

fn count_critical_section(thread: &mut Mutator, change: i32, refusal: &str) -> Throws<()> {
    if thread.parent().is_some() {
        let count = thread.critical_sections.get().checked_add_signed(change);
        let count = count.ok_or_else(|| raise!(thread, IllegalStateException, "{refusal}"))?;
        thread.critical_sections.set(count);
    }
    Ok(())
}

/// The frames of a `Continuation` that is not running, innermost first.
pub(super) fn suspended_frames(continuation: Obj) -> Vec<JavaFrame> {
    with_suspended(continuation, |thread| Stack::of(thread).java_frames().filter(|frame| !is_yield(frame)).collect())
        .unwrap_or_default()
}

pub fn is_yield(frame: &JavaFrame) -> bool {
    frame.method.name() == "doYield" && CONTINUATION.is(frame.method.holder())
}

fn with_suspended<R>(continuation: Obj, walk: impl FnOnce(&Thread) -> R) -> Option<R> {
    Continuation::of(TAIL.get(continuation)?)?.with_thread(walk)
}

/// Lends `walk` the thread of a virtual thread that has started and is not mounted. It must not reach a safepoint.
pub fn with_unmounted<R>(object: Obj, walk: impl FnOnce(&Thread) -> R) -> Option<R> {
    with_suspended(VIRTUAL_THREAD.is(object.class()).then(|| OWN_CONTINUATION.get(object))??, walk)
}

struct Scheduler;

impl VirtualThreads for Scheduler {
    fn can_unmount(&self, thread: &Mutator) -> bool {
        let continuation = mounted(thread);
        // An exception in flight would be handed to the carrier.
        thread.pending_exception.is_null()
            && is_virtual_threads_own(thread.current(), continuation)
            && pinned(thread, thread, continuation).is_none()
    }

    fn block(&self, thread: &mut Mutator) {
        unmount(thread, BLOCKING);
    }

    fn notify(&self, virtual_thread: Obj) {
        NOTIFIED.set(virtual_thread, 1);
        // A thread that is still on its way to one of these states looks at the flag when it gets there.
        fence(Ordering::SeqCst);
        let is_waiting = |state| matches!(state, WAIT | TIMED_WAIT).then_some(BLOCKED);
        let _ = STATE.atomic(virtual_thread).fetch_update(Ordering::SeqCst, Ordering::SeqCst, is_waiting);
    }
}

/// The class library finishes the change of state once the thread is off its carrier.
fn unmount(thread: &mut Mutator, state: i32) {
    thread.current().into_iter().for_each(|current| STATE.set(current, state));
    thread.suspend();
}

/// `Object.wait` without the carrier: whether the thread was notified, or `None` if it cannot unmount.
pub(super) fn wait(thread: &mut Mutator, object: Handle, milliseconds: i64) -> Option<Result<bool, monitor::NotOwner>> {
    let can_unmount = thread.parent().is_some() && monitors_unmount() && Scheduler.can_unmount(thread);
    let current = thread.current().filter(|_| can_unmount)?;
    NOTIFIED.set(current, 0);
    TIMEOUT.set(current, milliseconds);
    Some(vm().monitors.wait_unmounted(thread, object, |thread| {
        unmount(thread, if milliseconds == 0 { WAITING } else { TIMED_WAITING })
    }))
}

fn take_unblocked<'s>(thread: &mut Mutator<'s>) -> Option<Handle<'s>> {
    let mut list = None;
    for virtual_thread in vm().monitors.await_unblocked(thread) {
        // The caller has emptied its last list, so only this one can have the thread already.
        if ON_WAITING_LIST.get(virtual_thread) == 0 {
            ON_WAITING_LIST.set(virtual_thread, 1);
            NEXT.set(virtual_thread, list.replace(virtual_thread));
        }
    }
    list
}
