//! `java.lang.Thread`.

use std::ffi::CString;
use std::sync::LazyLock;
use std::sync::atomic::AtomicI64;
use std::time::{Duration, Instant};

use peaberry_runtime::frame::Stack;
use peaberry_runtime::{Handle, JavaFrame, Obj, Thread, Throws};
use peaberry_vm::java_thread::Status;
use peaberry_vm::known::THREAD;
use peaberry_vm::threads::{self};
use peaberry_vm::{backtrace, exception, java_thread, loading, objects, text, vm};

use super::stack_trace;

/// The class library counts threads here itself.
static NEXT_ID: LazyLock<AtomicI64> = LazyLock::new(|| AtomicI64::new(vm().jdk.release.next_thread_id));

builtins! {
    "java/lang/Thread" {
        "registerNatives" => |_: &Thread| (),
        "currentThread" => |thread: &Thread| thread.current.get(),
        "currentCarrierThread" => |thread: &Thread| thread.carrier.get(),
        "setCurrentThread" => |thread: &Thread, _: Obj, current: Obj| thread.current.set(Some(current)),
        "scopedValueCache" => |thread: &Thread| thread.scoped_value_cache.get(),
        "setScopedValueCache" => |thread: &Thread, cache: Option<Obj>| thread.scoped_value_cache.set(cache),
        // These two recover bindings that the VM has dropped, which this one never does.
        "findScopedValueBindings" => |_: &Thread| None::<Obj>,
        "ensureMaterializedForStackWalk" => |_: &Thread, _: Option<Obj>| (),
        "getNextThreadIdOffset" => |_: &Thread| NEXT_ID.as_ptr() as i64,
        "start0" => threads::start,
        "yield" => yield_now,
        "yield0" => yield_now,
        "sleep" => |thread: &Thread, milliseconds: i64| sleep(thread, milliseconds, Duration::from_millis),
        "sleep0" => |thread: &Thread, nanoseconds: i64| sleep(thread, nanoseconds, Duration::from_nanos),
        "sleepNanos0" => |thread: &Thread, nanoseconds: i64| sleep(thread, nanoseconds, Duration::from_nanos),
        "holdsLock" => |thread: &Thread, object: Obj| vm().monitors.holds(thread, object),
        "interrupt0" => interrupt,
        // For Windows only.
        "clearInterruptEvent" => |_: &Thread| (),
        // Priorities have no effect on Linux.
        "setPriority0" => |_: &Thread, _: Obj, _priority: i32| (),
        "setNativeName" => set_native_name,
        "getThreads" => all_threads,
        "getStackTrace0" => stack_trace_of,
        "dumpThreads" => dump_threads,
        "stop0" => stop,
        "suspend0" => |thread: &Thread, _: Obj| refuse(thread, "suspend"),
        "resume0" => |thread: &Thread, _: Obj| refuse(thread, "resume"),
    }
}

fn yield_now(thread: &Thread) {
    thread.blocked(std::thread::yield_now);
}

fn sleep(thread: &Thread, amount: i64, unit: fn(u64) -> Duration) -> Throws<()> {
    let Ok(amount) = u64::try_from(amount) else {
        throw!(thread, IllegalArgumentException, "timeout value is negative")
    };
    let deadline = Instant::now().checked_add(unit(amount));
    java_thread::with_status(thread, Status::Sleeping, || {
        if amount == 0 {
            yield_now(thread);
        }
        while !java_thread::is_interrupted(thread) && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            thread.blocked(|| thread.platform().sleeper.park(deadline));
        }
    });
    threads::take_interrupt(thread, Some("sleep interrupted"))
}

fn interrupt(_: &Thread, this: Obj) {
    if let Some(target) = java_thread::of(this) {
        target.sleeper.unpark();
        target.parker.unpark();
    }
}

fn set_native_name(thread: &Thread, this: Obj, name: Obj) {
    // The process is known by the name of its first thread.
    let is_first = || thread.platform().os_id.load(std::sync::atomic::Ordering::Relaxed) == std::process::id();
    if let (true, Ok(name)) = (thread.carrier.get() == Some(this) && !is_first(), CString::new(text::to_rust(name))) {
        // SAFETY: the kernel reads at most 16 bytes of the terminated string.
        unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
    }
}

fn all_threads(thread: &Thread) -> Throws<Handle> {
    objects::collect_array(thread, THREAD.get(), threads::all(thread), Ok)
}

/// The visible frames of a thread that is stopped. Handles in the caller's scope keep their classes loaded.
fn visible_frames(thread: &Thread, subject: &Thread) -> Vec<JavaFrame> {
    let is_shown = |frame: &JavaFrame| !vm().jdk.release.thread_traces_omit_hidden_frames || backtrace::is_shown(frame);
    let shown = Stack::of(subject).java_frames().filter(is_shown).take(vm().options.max_java_stack_trace_depth);
    shown.inspect(|frame| _ = thread.handle(frame.method.holder().mirror())).collect()
}

/// `None` unless the thread is alive or, if it is virtual, mounted. Only that thread is stopped.
fn stack_of(thread: &Thread, object: Handle) -> Option<Vec<JavaFrame>> {
    let frames = thread.handshake(
        || java_thread::platform_of(object.obj()),
        |platform| Some(visible_frames(thread, java_thread::part_that_runs(platform, object.obj())?)),
    );
    // One that has just been started has not joined the others yet.
    frames.unwrap_or_else(|| java_thread::of(object.obj()).map(|_| Vec::new()))
}

fn stack_trace_of(thread: &Thread, this: Handle) -> Throws<Option<Handle>> {
    stack_of(thread, this).map(|frames| stack_trace::elements(thread, &frames)).transpose()
}

fn dump_threads(thread: &Thread, array: Handle) -> Throws<Handle> {
    let objects: Vec<_> = (0..array.length()).map(|index| array.element(thread, index)).collect();
    let component = loading::boot_class(thread, "[Ljava/lang/StackTraceElement;")?;
    let trace =
        |frames: Option<Vec<JavaFrame>>| frames.map(|frames| stack_trace::elements(thread, &frames)).transpose();
    let frames_of = |object: Option<Handle>| Some(visible_frames(thread, java_thread::of(object?.obj())?));
    let stacks = match objects[..] {
        [Some(only)] => vec![stack_of(thread, only)],
        // Several are seen at one moment.
        _ => thread.stop_the_world(|_| objects.iter().copied().map(frames_of).collect()),
    };
    objects::collect_array(thread, component, stacks, trace)
}

fn stop(thread: &Thread, this: Obj, death: Obj) -> Throws<()> {
    match java_thread::of(this) {
        Some(target) if std::ptr::eq(target, thread) => Err(exception::rethrow(thread, death)),
        Some(_) => refuse(thread, "stop"),
        None => Ok(()),
    }
}

fn refuse(thread: &Thread, method: &str) -> Throws<()> {
    throw!(thread, UnsupportedOperationException, "Peaberry does not implement Thread.{method}")
}
