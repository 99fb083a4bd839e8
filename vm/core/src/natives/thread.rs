//! `java.lang.Thread`.

use std::ffi::CString;
use std::sync::LazyLock;
use std::sync::atomic::AtomicI64;
use std::time::{Duration, Instant};

use peaberry_runtime::frame::{JavaFrame, Stack};
use peaberry_runtime::safepoint::{World, stop_the_world};
use peaberry_runtime::{Handle, Obj, Thread, monitor};

use super::stack_trace;
use crate::known::THREAD;
use crate::threads::{
    Status, {self},
};
use crate::{Throws, backtrace, exception, loading, objects, strings, vm};

/// The class library counts threads here itself. Those below are the main thread's, or reserved.
static NEXT_ID: LazyLock<AtomicI64> = LazyLock::new(|| AtomicI64::new(if vm().jdk.feature < 25 { 2 } else { 4 }));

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
        "holdsLock" => monitor::holds,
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
    threads::with_status(thread, Status::Sleeping, || {
        if amount == 0 {
            yield_now(thread);
        }
        while !threads::is_interrupted(thread) && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            thread.blocked(|| thread.platform().sleeper.park(deadline));
        }
    });
    threads::take_interrupt(thread, Some("sleep interrupted"))
}

fn interrupt(_: &Thread, this: Obj) {
    if let Some(target) = threads::of(this) {
        target.sleeper.unpark();
        target.parker.unpark();
    }
}

fn set_native_name(thread: &Thread, this: Obj, name: Obj) {
    // The process is known by the name of its first thread.
    let is_first = || thread.platform().os_id.load(std::sync::atomic::Ordering::Relaxed) == std::process::id();
    if let (true, Ok(name)) = (thread.carrier.get() == Some(this) && !is_first(), CString::new(strings::to_rust(name)))
    {
        // SAFETY: the kernel reads at most 16 bytes of the terminated string.
        unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
    }
}

fn all_threads(thread: &Thread) -> Throws<Handle> {
    objects::collect_array(thread, THREAD.get(), threads::all(thread), Ok)
}

/// The visible frames of each thread that is alive. Handles in the caller's scope keep their classes loaded.
fn stacks(thread: &Thread, objects: &[Option<Handle>]) -> Vec<Option<Vec<JavaFrame>>> {
    let frames_of = |world: &World, object: Option<Obj>| {
        let is_virtual_thread = |each: &&Thread| each.current.get() == object && each.carrier.get() != object;
        let mounted = || world.threads.iter().map(|each| each.innermost()).find(is_virtual_thread);
        let frames = Stack::of(threads::of(object?).or_else(mounted)?).java_frames();
        let shown = frames.filter(|frame| vm().jdk.feature < 21 || backtrace::is_shown(frame));
        let keep_loaded = |frame: &JavaFrame| {
            thread.handle(frame.method.holder().mirror());
        };
        Some(shown.take(vm().options.max_java_stack_trace_depth).inspect(keep_loaded).collect())
    };
    stop_the_world(thread, |world| objects.iter().map(|object| frames_of(world, object.map(Handle::obj))).collect())
}

fn stack_trace_of(thread: &Thread, this: Handle) -> Throws<Option<Handle>> {
    stacks(thread, &[Some(this)]).pop().flatten().map(|frames| stack_trace::elements(thread, &frames)).transpose()
}

fn dump_threads(thread: &Thread, array: Handle) -> Throws<Handle> {
    let objects: Vec<_> = (0..array.length()).map(|index| array.element(thread, index)).collect();
    let component = loading::boot_class(thread, "[Ljava/lang/StackTraceElement;")?;
    let trace =
        |frames: Option<Vec<JavaFrame>>| frames.map(|frames| stack_trace::elements(thread, &frames)).transpose();
    objects::collect_array(thread, component, stacks(thread, &objects), trace)
}

fn stop(thread: &Thread, this: Obj, death: Obj) -> Throws<()> {
    match threads::of(this) {
        Some(target) if std::ptr::eq(target, thread) => Err(exception::rethrow(thread, death)),
        Some(_) => refuse(thread, "stop"),
        None => Ok(()),
    }
}

fn refuse(thread: &Thread, method: &str) -> Throws<()> {
    throw!(thread, UnsupportedOperationException, "Peaberry does not implement Thread.{method}")
}
