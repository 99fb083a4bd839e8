//! The life of a platform thread: one OS thread, from its start or attachment to its end.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;
use std::sync::{LazyLock, OnceLock};

use parking_lot::{Condvar, Mutex};
use peaberry_options::VmOptions;
use peaberry_platform::process::{self, ThreadKey};
use peaberry_runtime::continuation::StackSizes;
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::root::{Global, Strength};
use peaberry_runtime::{Handle, Mutator, Obj, Root, Thread, Thrown, Throws, events};

use crate::java_thread::Status;
use crate::known::{KnownClass, KnownMethod, THREAD};
use crate::value::Value;
use crate::{call, exception, java_thread, strings, vm};

/// The part of the interpreter's stack beyond its limit, for arguments, markers and deoptimised frames.
pub const FRAME_SLACK: usize = 128 << 10;
const SMALLEST_STACK: usize = 128 << 10;

static RUN: KnownMethod = THREAD.method("run", "()V");
static EXIT: KnownMethod = THREAD.method("exit", "()V");
static DISPATCH_UNCAUGHT: KnownMethod = THREAD.method("dispatchUncaughtException", "(Ljava/lang/Throwable;)V");

thread_local! {
    /// The thread, and its key among the live ones.
    static CURRENT: Cell<Option<(&'static Thread, u64)>> = const { Cell::new(None) };
}

/// The platform thread again, for signal handlers. async-profiler also looks for a key with the value of `Thread.eetop`.
static PLATFORM: OnceLock<Option<ThreadKey>> = OnceLock::new();

/// The threads that have been started and have not ended, in order.
struct Live {
    /// Each with whether it is a daemon, and its id.
    threads: BTreeMap<u64, (Global, bool, i64)>,
    keys_by_id: BTreeMap<i64, u64>,
    counts: Counts,
}

#[derive(Clone, Copy)]
pub struct Counts {
    pub live: usize,
    pub daemons: usize,
    pub peak: usize,
    pub started: u64,
}

static LIVE: Mutex<Live> = Mutex::new(Live {
    threads: BTreeMap::new(),
    keys_by_id: BTreeMap::new(),
    counts: Counts { live: 0, daemons: 0, peak: 0, started: 0 },
});
static ENDED: Condvar = Condvar::new();

fn register(object: Obj) -> u64 {
    let (Live { threads, keys_by_id, counts }, is_daemon) = (&mut *LIVE.lock(), java_thread::is_daemon(object));
    counts.started += 1;
    counts.live += 1;
    counts.daemons += usize::from(is_daemon);
    counts.peak = counts.peak.max(counts.live);
    threads.insert(counts.started, (Global::new(Strength::Strong, Some(object)), is_daemon, java_thread::id(object)));
    keys_by_id.insert(java_thread::id(object), counts.started);
    counts.started
}

fn unregister(key: u64) {
    let Live { threads, keys_by_id, counts } = &mut *LIVE.lock();
    if let Some((_, is_daemon, id)) = threads.remove(&key) {
        keys_by_id.remove(&id);
        counts.live -= 1;
        counts.daemons -= usize::from(is_daemon);
        ENDED.notify_all();
    }
}

pub fn counts() -> Counts {
    LIVE.lock().counts
}

pub fn reset_peak() {
    let counts = &mut LIVE.lock().counts;
    counts.peak = counts.live;
}

/// The `java.lang.Thread` of each live platform thread.
pub fn all<'s>(thread: &Mutator<'s>) -> Vec<Handle<'s>> {
    LIVE.lock().threads.values().filter_map(|entry| entry.0.handle(thread)).collect()
}

pub fn with_id<'s>(thread: &Mutator<'s>, id: i64) -> Option<Handle<'s>> {
    let live = LIVE.lock();
    live.threads[live.keys_by_id.get(&id)?].0.handle(thread)
}

/// Blocks until every other thread is a daemon.
pub fn await_last(thread: &mut Mutator) {
    let own = usize::from(thread.carrier().is_some_and(|object| !java_thread::is_daemon(object)));
    thread.blocked(|| ENDED.wait_while(&mut LIVE.lock(), |live| live.counts.live - live.counts.daemons > own));
}

/// The calling OS thread, if it is attached.
#[inline]
pub fn current() -> Option<&'static Thread> {
    CURRENT.get().map(|current| current.0)
}

/// The same for a signal handler.
pub fn interrupted() -> Option<&'static Thread> {
    let address = PLATFORM.get()?.as_ref()?.get();
    // SAFETY: the key holds a platform thread or zero, and threads are never freed.
    unsafe { std::ptr::with_exposed_provenance::<Thread>(address).as_ref() }.map(Thread::innermost)
}

/// Notes that the calling OS thread has switched to or from a continuation.
pub fn set_current(thread: &'static Thread) {
    CURRENT.set(CURRENT.get().map(|(_, key)| (thread, key)));
}

// A Java stack of some size gets twice that on each of the two stacks, so that any mix of tiers recurses at least as
// deep as on HotSpot. What is never touched costs nothing.

/// The size of OS stack for a thread with a Java stack of `size`.
pub fn native_stack_size(size: usize, options: &VmOptions) -> usize {
    2 * size.max(SMALLEST_STACK) + options.native_reserve
}

/// Starts an OS thread that has the stack for Java code.
pub fn spawn(name: &str, stack_size: usize, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let builder = std::thread::Builder::new().name(name.replace('\0', " "));
    builder.stack_size(native_stack_size(stack_size, &vm().options)).spawn(body).map(drop)
}

pub fn continuation_sizes() -> StackSizes {
    /// The share of a limit on mapped memory that the stacks of virtual threads may take.
    const SHARE: usize = 8;
    static SIZES: LazyLock<StackSizes> = LazyLock::new(|| {
        let (options, size) = (&vm().options, vm().options.stack_size.max(SMALLEST_STACK));
        StackSizes {
            native: native_stack_size(size, options),
            native_reserve: options.native_reserve,
            interpreter: 2 * size + FRAME_SLACK,
            interpreter_reserve: FRAME_SLACK,
            ration: options.machine.mapping_limit().map(|limit| limit / SHARE),
        }
    });
    *SIZES
}

fn new_thread(stack_size: usize) -> io::Result<&'static Thread> {
    let thread = Thread::new(vm().threads, 2 * stack_size.max(SMALLEST_STACK) + FRAME_SLACK)?;
    thread.frame_limit.update(|end| end - FRAME_SLACK);
    events::announce(|listener| listener.thread_made(thread));
    Ok(thread)
}

fn join_world(thread: &'static Thread, key: u64) -> Attached {
    let stack = process::stack();
    peaberry_platform::signals::unblock(!vm().options.reduce_signal_usage);
    CURRENT.set(Some((thread, key)));
    thread.native_stack.set((stack.start, stack.end));
    PLATFORM
        .get_or_init(ThreadKey::create)
        .iter()
        .for_each(|key| key.set(std::ptr::from_ref(thread).expose_provenance()));
    Attached(thread.attach(stack.start + vm().options.native_reserve.min(stack.len() / 2)))
}

/// An OS thread that is attached and running. Its handles are made in scopes, so none outlasts it.
pub struct Attached(&'static mut Mutator<'static>);

impl Attached {
    /// Takes back a thread that was left to C code.
    ///
    /// # Safety
    /// It must be the caller's own thread, be safe, and have no frames.
    pub unsafe fn resume(thread: &'static Thread) -> Self {
        // SAFETY: by the caller's promise.
        Self(unsafe { thread.enter_running() })
    }

    /// Leaves the thread safe and attached, for C code to use.
    pub fn leave_to_c(self) -> &'static Thread {
        self.0.local_frame.set(self.0.handles.depth());
        // SAFETY: its token ends here.
        unsafe { self.0.enter_safe() };
        self.0.as_static()
    }

    pub fn scope<R>(&mut self, body: impl FnOnce(&mut Mutator) -> R) -> R {
        self.0.scope(body)
    }

    /// Ends it as a Java thread, if it is one. A pending exception is uncaught.
    pub fn detach(mut self) {
        self.scope(end);
        CURRENT.set(None);
        PLATFORM.get().into_iter().flatten().for_each(|key| key.set(0));
        // SAFETY: this had its only token.
        unsafe { self.0.as_static().detach() };
    }
}

/// Attaches the calling OS thread without a `java.lang.Thread`, so that it can use the heap but not run Java code.
pub fn attach_bare() -> io::Result<Attached> {
    Ok(join_world(new_thread(vm().options.stack_size)?, 0))
}

/// Gives a bare thread its `java.lang.Thread`. The default group is the main one.
pub fn adopt(thread: &mut Mutator, name: Option<&str>, group: Option<Root>, daemon: bool) -> Throws<()> {
    let key = thread.scope(|thread| construct(thread, name, group, daemon).map(|object| register(object.obj(thread))));
    if key.is_err() {
        thread.carrier.take(thread).into_iter().for_each(|object| java_thread::bind(object, None, Status::New));
        thread.current.set(None);
    }
    CURRENT.set(Some((thread.as_static(), key?)));
    events::announce(|listener| listener.thread_started(thread));
    Ok(())
}

/// Makes a daemon of the system group of a bare thread, unless that has been done.
pub fn adopt_service(thread: &mut Mutator, name: &str) -> Throws<()> {
    if thread.carrier.is_set() { Ok(()) } else { adopt(thread, Some(name), system_group(), true) }
}

/// Makes the calling OS thread a Java thread.
pub fn attach(name: Option<&str>, group: Option<Root>, daemon: bool) -> Result<Attached, String> {
    let mut attached = attach_bare().map_err(|error| format!("cannot attach a thread: {error}"))?;
    match attached
        .scope(|thread| adopt(thread, name, group, daemon).map_err(|thrown| exception::caught(thread, thrown)))
    {
        Ok(()) => Ok(attached),
        Err(reason) => {
            attached.detach();
            Err(reason)
        }
    }
}

/// Runs `serve` on a new daemon thread of the system group.
pub fn spawn_service(name: &'static str, serve: fn(&mut Mutator)) -> io::Result<()> {
    let body = move || match attach(Some(name), system_group(), true) {
        Ok(mut attached) => {
            attached.scope(serve);
            attached.detach();
        }
        Err(reason) => complain!("peaberry: cannot start the {name}: {reason}"),
    };
    spawn(name, vm().options.stack_size, body)
}

/// What a thread does in place of its `run` method.
pub type Body = Box<dyn FnOnce(&mut Mutator) + Send>;

/// `Thread.start`
pub fn start(parent: &mut Mutator, object: Handle) -> Throws<()> {
    start_with(parent, object, None)
}

pub fn start_with(parent: &mut Mutator, object: Handle, body: Option<Body>) -> Throws<()> {
    if java_thread::of(object.obj(parent)).is_some() {
        throw!(parent, IllegalThreadStateException);
    }
    let stack_size = java_thread::stack_size(object.obj(parent)).unwrap_or(vm().options.stack_size);
    let thread = new_thread(stack_size).map_err(|_| exception::out_of_threads(parent))?;
    java_thread::bind(object.obj(parent), Some(thread), Status::Runnable);
    let key = register(object.obj(parent));
    events::announce(|listener| listener.thread_starting(parent, object.obj(parent)));
    spawn(&java_thread::name_of(object.obj(parent)), stack_size, move || run(thread, key, body)).map_err(|_| {
        unregister(key);
        java_thread::bind(object.obj(parent), None, Status::New);
        // SAFETY: it never ran.
        unsafe { thread.retire() };
        exception::out_of_threads(parent)
    })
}

fn run(thread: &'static Thread, key: u64, body: Option<Body>) {
    let mut attached = join_world(thread, key);
    attached.scope(|thread| {
        let object = LIVE.lock().threads[&key].0.handle(thread);
        thread.carrier.set(object.obj(thread));
        thread.current.set(object.obj(thread));
        events::announce(|listener| listener.thread_started(thread));
        let is_stillborn =
            vm().jdk.release.has_thread_stop && object.obj(thread).is_some_and(java_thread::is_stillborn);
        match body {
            Some(body) => body(thread),
            None if is_stillborn => {}
            None => _ = RUN.call::<()>(thread, &[object.into()]),
        }
    });
    attached.detach();
}

fn end(thread: &mut Mutator) {
    let Some(object) = thread.carrier.handle(thread) else { return };
    thread.refuse_asynchronous();
    if thread.pending_exception.is_set() {
        report_uncaught(thread, object, Thrown.catch(thread));
    }
    let (Ok(()) | Err(Thrown)) = EXIT.call(thread, &[object.into()]);
    thread.pending_exception.set(None);
    events::announce(|listener| listener.thread_ending(thread));
    let monitors = vm().monitors;
    monitors.exit_recorded(thread);
    monitors.enter(thread, object);
    // Whoever joins the thread must not find it counted.
    CURRENT.get().into_iter().for_each(|(_, key)| unregister(key));
    let object = object.obj(thread);
    java_thread::bind(object, None, Status::Terminated);
    monitors.notify(thread, object, true).and(monitors.exit(thread, object)).expect("the monitor was just entered");
}

fn report_uncaught(thread: &mut Mutator, object: Handle, uncaught: Handle) {
    if let Err(thrown) = DISPATCH_UNCAUGHT.call::<()>(thread, &[object.into(), uncaught.into()]) {
        let class = thrown.catch(thread).class();
        complain!(
            "\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{}\"",
            java_thread::name(thread)
        );
    }
}

static THREAD_GROUP: KnownClass = KnownClass::new("java/lang/ThreadGroup");

static ADD_TO_GROUP: KnownMethod = THREAD_GROUP.method("add", "(Ljava/lang/Thread;)V");

/// The system group, then the main group.
static GROUPS: OnceLock<[Root; 2]> = OnceLock::new();

/// Throws `InterruptedException` if the thread has been interrupted, and clears that.
pub fn take_interrupt(thread: &mut Mutator, message: Option<&str>) -> Throws<()> {
    match message {
        _ if !java_thread::take_interrupt(thread) => Ok(()),
        Some(message) => throw!(thread, InterruptedException, "{message}"),
        None => throw!(thread, InterruptedException),
    }
}

pub fn system_group() -> Option<Root> {
    GROUPS.get().map(|groups| groups[0])
}

pub fn make_groups(thread: &mut Mutator) -> Throws<()> {
    let class = THREAD_GROUP.load(thread)?;
    let system = call::construct(thread, class, "()V", &[])?;
    let name = strings::new(thread, "main")?.into();
    let main = call::construct(thread, class, "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", &[system.into(), name])?;
    GROUPS.get_or_init(|| [system, main].map(|group| Root::new(Strength::Strong, Some(group.obj(thread)))));
    Ok(())
}

/// The object of a thread that is running already. Its constructor takes the thread for its own parent.
fn construct<'s>(
    thread: &mut Mutator<'s>,
    name: Option<&str>,
    group: Option<Root>,
    daemon: bool,
) -> Throws<Handle<'s>> {
    let group = group.or(GROUPS.get().map(|groups| groups[1])).and_then(|group| group.handle(thread));
    let object = THREAD.instantiate(thread)?;
    java_thread::bind(object.obj(thread), Some(thread), Status::New);
    thread.carrier.set(Some(object.obj(thread)));
    thread.current.set(Some(object.obj(thread)));
    java_thread::set_priority(object.obj(thread), java_thread::NORMAL_PRIORITY);
    let (descriptor, second) = match name {
        Some(name) => ("(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", strings::new(thread, name)?.into()),
        None => ("(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V", Value::NULL),
    };
    call::run_constructor(thread, object, descriptor, &[group.into(), second])?;
    java_thread::set_daemon(object.obj(thread), daemon);
    // JDK 17 adds the main thread to its group itself.
    if !java_thread::has_holder() && counts().started > 0 {
        ADD_TO_GROUP.call::<()>(thread, &[group.into(), object.into()])?;
    }
    java_thread::set_status(thread, Status::Runnable);
    Ok(object)
}
