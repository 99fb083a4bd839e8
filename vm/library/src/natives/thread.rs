//! `java.lang.Thread`.

use std::ffi::CString;
use std::sync::LazyLock;
use std::sync::atomic::AtomicI64;
use std::time::{Duration, Instant};

use peaberry_runtime::events::{self, Stall};
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{Handle, JavaFrame, Mutator, Obj, Thread, Throws};
use peaberry_vm::java_thread::Status;
use peaberry_vm::known::THREAD;
use peaberry_vm::threads::{self};
use peaberry_vm::{backtrace, exception, java_thread, loading, objects, text, vm};

use super::stack_trace;

/// The class library counts threads here itself.
static NEXT_ID: LazyLock<AtomicI64> = LazyLock::new(|| AtomicI64::new(vm().jdk.release.next_thread_id));

builtins! {
    "java/lang/Thread" {
        "registerNatives" => |_: &Mutator| (),
        "currentThread" => |thread: &'s Mutator| thread.current(),
        "currentCarrierThread" => |thread: &'s Mutator| thread.carrier(),
        "setCurrentThread" => |thread: &Mutator, _: Obj, current: Obj| thread.current.set(Some(current)),
        "scopedValueCache" => |thread: &'s Mutator| thread.scoped_value_cache.get(thread),
        "setScopedValueCache" => |thread: &Mutator, cache: Option<Obj>| thread.scoped_value_cache.set(cache),
        // These two recover bindings that the VM has dropped, which this one never does.
        "findScopedValueBindings" => |_: &Mutator| None::<Obj>,
        "ensureMaterializedForStackWalk" => |_: &Mutator, _: Option<Obj>| (),
        reads "ensureMaterializedForStackWalk" => || Some(()),
        reads "onSpinWait" => || (std::hint::spin_loop(), Some(())).1,
        "getNextThreadIdOffset" => |_: &Mutator| NEXT_ID.as_ptr() as i64,
        "start0" => threads::start,
        "yield" => yield_now,
        "yield0" => yield_now,
        "sleep" => |thread: &mut Mutator, milliseconds: i64| sleep(thread, milliseconds, Duration::from_millis),
        "sleep0" => |thread: &mut Mutator, nanoseconds: i64| sleep(thread, nanoseconds, Duration::from_nanos),
        "sleepNanos0" => |thread: &mut Mutator, nanoseconds: i64| sleep(thread, nanoseconds, Duration::from_nanos),
        "holdsLock" => |thread: &Mutator, object: Obj| vm().monitors.holds(thread, object),
        "interrupt0" => |_: &Mutator, this: Obj| java_thread::wake(this),
        // For Windows only.
        "clearInterruptEvent" => |_: &Mutator| (),
        // Priorities have no effect on Linux.
        "setPriority0" => |_: &Mutator, _: Obj, _priority: i32| (),
        "setNativeName" => set_native_name,
        "getThreads" => all_threads,
        "getStackTrace0" => stack_trace_of,
        "dumpThreads" => dump_threads,
        "stop0" => stop,
        "suspend0" => set_suspended::<true>,
        "resume0" => set_suspended::<false>,
    }
}

fn yield_now(thread: &mut Mutator) {
    thread.blocked(std::thread::yield_now);
}

fn sleep(thread: &mut Mutator, amount: i64, unit: fn(u64) -> Duration) -> Throws<()> {
    let Ok(amount) = u64::try_from(amount) else {
        throw!(thread, IllegalArgumentException, "timeout value is negative")
    };
    let since = Instant::now();
    let deadline = since.checked_add(unit(amount));
    java_thread::with_status(thread, Status::Sleeping, |thread| {
        let sleeper = &thread.platform().sleeper;
        if amount == 0 {
            yield_now(thread);
        }
        while !java_thread::is_interrupted(thread) && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            thread.blocked(|| sleeper.park(deadline));
        }
    });
    events::announce(|listener| listener.stall_ended(thread, Stall::Sleep(unit(amount)), since));
    threads::take_interrupt(thread, Some("sleep interrupted"))
}

fn set_native_name(thread: &Mutator, this: Obj, name: Obj) {
    // The process is known by the name of its first thread.
    let is_first = || thread.platform().os_id.load(std::sync::atomic::Ordering::Relaxed) == std::process::id();
    if let (true, Ok(name)) = (thread.carrier() == Some(this) && !is_first(), CString::new(text::to_rust(name))) {
        // SAFETY: the kernel reads at most 16 bytes of the terminated string.
        unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
    }
}

fn all_threads<'s>(thread: &mut Mutator<'s>) -> Throws<Handle<'s>> {
    objects::array_of(thread, THREAD.get(), &threads::all(thread))
}

/// The visible frames of a thread that is stopped. Handles in the caller's scope keep their classes loaded.
fn visible_frames(thread: &Mutator, subject: &Thread) -> Vec<JavaFrame> {
    let is_shown = |frame: &JavaFrame| !vm().jdk.release.thread_traces_omit_hidden_frames || backtrace::is_shown(frame);
    let shown = Stack::of(subject).java_frames().filter(is_shown).take(vm().options.max_java_stack_trace_depth);
    shown.inspect(|frame| frame.keep(thread)).collect()
}

/// `None` unless the thread is alive or, if it is virtual, mounted. Only that thread is stopped.
fn stack_of(thread: &mut Mutator, object: Handle) -> Option<Vec<JavaFrame>> {
    let frames = thread.handshake(
        |thread| java_thread::platform_of(object.obj(thread)),
        |thread, platform| {
            Some(visible_frames(thread, java_thread::part_that_runs(thread, platform, object.obj(thread))?))
        },
    );
    // One that has just been started has not joined the others yet.
    frames.unwrap_or_else(|| java_thread::of(object.obj(thread)).map(|_| Vec::new()))
}

fn stack_trace_of<'s>(thread: &mut Mutator<'s>, this: Handle) -> Throws<Option<Handle<'s>>> {
    stack_of(thread, this).map(|frames| stack_trace::elements(thread, &frames)).transpose()
}

fn dump_threads<'s>(thread: &mut Mutator<'s>, array: Handle) -> Throws<Handle<'s>> {
    let objects: Vec<_> = (0..array.length()).map(|index| array.element(thread, index)).collect();
    let component = loading::boot_class(thread, "[Ljava/lang/StackTraceElement;")?;
    let frames_of =
        |thread: &Mutator, object: Option<Handle>| Some(visible_frames(thread, java_thread::of(object?.obj(thread))?));
    let stacks = match objects[..] {
        [Some(only)] => vec![stack_of(thread, only)],
        // Several are seen at one moment.
        _ => thread.stop_the_world(|world| objects.iter().map(|&object| frames_of(world, object)).collect()),
    };
    objects::collect_nullable(thread, component, stacks, |thread, frames| {
        frames.map(|frames| stack_trace::elements(thread, &frames)).transpose()
    })
}

/// Runs `body` while the thread is stopped. `None` unless it is alive.
fn with_stopped<R>(thread: &mut Mutator, object: Handle, body: impl Fn(&Mutator, &Thread) -> R) -> Option<R> {
    loop {
        let choose = |thread: &Mutator| java_thread::of(object.obj(thread));
        let result = thread.handshake(|thread| choose(thread), |thread, target| body(thread, target));
        // One that has just been started has not joined the others yet.
        if result.is_some() || choose(thread).is_none() {
            return result;
        }
        yield_now(thread);
    }
}

/// `Thread.stop`, which JDK 17 still has.
fn stop(thread: &mut Mutator, this: Handle, death: Handle) -> Throws<()> {
    if thread.carrier() == Some(this.obj(thread)) {
        return Err(exception::rethrow(thread, death.obj(thread)));
    }
    let send = |thread: &Mutator, target: &Thread| {
        if target.send_asynchronous(death.obj(thread)) {
            java_thread::interrupt(this.obj(thread));
        }
    };
    with_stopped(thread, this, send).unwrap_or_else(|| java_thread::set_stillborn(this.obj(thread)));
    Ok(())
}

/// `Thread.suspend` and `Thread.resume`, likewise.
fn set_suspended<const IS_SUSPENDED: bool>(thread: &mut Mutator, this: Handle) {
    with_stopped(thread, this, |_, target| target.set_suspended(IS_SUSPENDED));
    thread.poll();
}
