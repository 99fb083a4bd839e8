//! Threads: what they are, and suspending, interrupting and starting them.

use std::ffi::c_char;
use std::time::Duration;

use peaberry_library::jni::Reference;
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{Handle, Mutator, class};
use peaberry_vm::java_thread::Status;
use peaberry_vm::known::{KnownField, KnownMethod, THREAD, THROWABLE};
use peaberry_vm::{debug, java_thread, natives, text, threads, vm};

use crate::capability;
use crate::error::{Error, Result, require};
use crate::function::{Agent, List, subject_of};
use crate::memory::{self, Out, OutList, field_of};
use crate::post::{self, Argument};
use crate::subject::{self, Subject};

static NAME: KnownField<class::Reference> = THREAD.field("name");
static CONTEXT_LOADER: KnownField<class::Reference> = THREAD.field("contextClassLoader");
static GROUP: KnownMethod = THREAD.method("getThreadGroup", "()Ljava/lang/ThreadGroup;");
static INTERRUPT: KnownMethod = THREAD.method("interrupt", "()V");

/// How often a thread is given a moment to reach a place where its locals can be read, before it is suspended anyway.
const SUSPENSION_ATTEMPTS: u32 = 200;

functions! {
    17 GetThreadState, LIVE, NONE => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, out: Out<i32>| out.give(state(thread, subject));
    18 GetCurrentThread, STARTED, NONE => |_, thread: &mut Mutator, out: Out<Reference>| out.give_object(Subject::running(thread).map(|it| it.0));
    4 GetAllThreads, LIVE, NONE => |_, thread: &mut Mutator, out: OutList<Reference>| out.give_objects(threads::all(thread));
    5 SuspendThread, LIVE, SUSPEND => |_, thread: &mut Mutator<'s>, subject: Subject<'s>| {
        set_suspended(thread, subject, true).inspect(|()| thread.poll())
    };
    6 ResumeThread, LIVE, SUSPEND => |_, thread: &mut Mutator<'s>, subject: Subject<'s>| set_suspended(thread, subject, false);
    92 SuspendThreadList, LIVE, SUSPEND => set_each_suspended::<true>;
    93 ResumeThreadList, LIVE, SUSPEND => set_each_suspended::<false>;
    118 SuspendAllVirtualThreads, LIVE, SUSPEND => set_virtual_threads_suspended::<true>;
    119 ResumeAllVirtualThreads, LIVE, SUSPEND => set_virtual_threads_suspended::<false>;
    7 StopThread, LIVE, SIGNAL_THREAD => stop;
    8 InterruptThread, LIVE, SIGNAL_THREAD => |_, thread: &mut Mutator, subject: Subject| match subject.alive(thread)?.is_virtual() {
        true => Ok(INTERRUPT.call(thread, &[subject.0.into()])?),
        false => {
            java_thread::interrupt(subject.0.obj(thread));
            Ok(())
        }
    };
    9 GetThreadInfo, LIVE, NONE => describe;
    12 RunAgentThread, LIVE, NONE => run_agent;
    102 GetThreadLocalStorage, STARTED, NONE => |env, thread: &mut Mutator, subject: Subject, out: Out<usize>| {
        out.give(subject.alive(thread)?.read_own(thread, env, |own| own.storage).unwrap_or(0))
    };
    103 SetThreadLocalStorage, STARTED, NONE => |env, thread: &mut Mutator, subject: Subject, data: usize| {
        subject.alive(thread).map(|subject| subject.change_own(thread, env, |own| own.storage = data))
    };
}

/// `jvmtiThreadInfo`
#[repr(C)]
struct Info {
    name: *mut c_char,
    priority: i32,
    is_daemon: bool,
    group: Reference,
    context_loader: Reference,
}

pub fn state<'s>(thread: &mut Mutator<'s>, subject: Subject<'s>) -> i32 {
    const SUSPENDED: i32 = 0x10_0000;
    const INTERRUPTED: i32 = 0x20_0000;
    const IN_NATIVE: i32 = 0x40_0000;
    let status = subject.status(thread);
    if subject.alive(thread).is_err() {
        return status;
    }
    let is_in_c = |_: &Mutator, part: &_| {
        Stack::of(part).java_frames().next().is_none_or(|top| natives::is_bound_to_c(top.method))
    };
    let is_in_c = status == Status::Runnable as i32 && subject.stopped(thread, is_in_c) == Some(true);
    let bits = [
        (subject.is_suspended(thread), SUSPENDED),
        (java_thread::has_interrupt(subject.0.obj(thread)), INTERRUPTED),
        (is_in_c, IN_NATIVE),
    ];
    bits.into_iter().filter(|bit| bit.0).fold(status, |state, bit| state | bit.1)
}

/// The calling thread itself stops at its next safepoint.
fn set_suspended<'s>(thread: &mut Mutator<'s>, subject: Subject<'s>, is_suspended: bool) -> Result {
    let refusal = if is_suspended { Error::THREAD_SUSPENDED } else { Error::THREAD_NOT_SUSPENDED };
    require(subject.alive(thread)?.is_suspended(thread) != is_suspended, refusal)?;
    let record = |thread: &Mutator| {
        subject::records().threads.entry(subject.id(thread)).or_default().is_suspended = Some(is_suspended);
    };
    for attempt in 0.. {
        let is_done = subject.stopped(thread, |thread, part| {
            let is_clear =
                attempt > SUSPENSION_ATTEMPTS || vm().debugger.get().is_none() || debug::can_be_inspected(part);
            let may_stop = !is_suspended || std::ptr::eq(part, &**thread) || (part.is_suspendable() && is_clear);
            if may_stop {
                record(thread);
                subject.apply(thread, part);
            }
            may_stop
        });
        match is_done {
            Some(true) => break,
            Some(false) => thread.blocked(|| std::thread::sleep(Duration::from_micros(50))),
            None => {
                // It reads its record when it starts, which may have been meanwhile.
                record(thread);
                subject.stopped(thread, |thread, part| subject.apply(thread, part));
                break;
            }
        }
    }
    Ok(())
}

fn set_each_suspended<const IS_SUSPENDED: bool>(
    _: Agent,
    thread: &mut Mutator,
    List(all): List<Reference>,
    results: Out<Error>,
) -> Result {
    let current = Subject::running(thread);
    let mut subjects: Vec<_> = all.iter().map(|&object| subject_of(thread, object)).enumerate().collect();
    subjects.sort_by_key(|(_, subject)| subject.ok() == current);
    for (nth, subject) in subjects {
        let outcome = subject.and_then(|subject| set_suspended(thread, subject, IS_SUSPENDED));
        // SAFETY: the agent lends a result for each thread.
        unsafe { results.part(nth * size_of::<Error>()) }.set(outcome.err().unwrap_or(Error::NONE));
    }
    thread.poll();
    Ok(())
}

fn set_virtual_threads_suspended<const IS_SUSPENDED: bool>(
    env: Agent,
    thread: &mut Mutator,
    List(spared): List<Reference>,
) -> Result {
    require(env.has(capability::VIRTUAL_THREADS), Error::MUST_POSSESS_CAPABILITY)?;
    let spare = |&object| {
        let subject = subject_of(thread, object).ok().filter(|it| it.is_virtual()).ok_or(Error::INVALID_THREAD)?;
        Ok((subject.id(thread), subject.is_suspended(thread)))
    };
    let spared: Vec<_> = spared.iter().map(spare).collect::<Result<_>>()?;
    let platform: rustc_hash::FxHashSet<_> =
        threads::all(thread).into_iter().map(|it| Subject(it).id(thread)).collect();
    let mut records = subject::records();
    records.suspends_virtual_threads = IS_SUSPENDED;
    records
        .threads
        .iter_mut()
        .filter(|record| !platform.contains(record.0))
        .for_each(|record| record.1.is_suspended = None);
    spared.into_iter().for_each(|(id, was)| records.threads.entry(id).or_default().is_suspended = Some(was));
    drop(records);
    subject::apply_to_all(thread);
    thread.poll();
    Ok(())
}

fn stop<'s>(_: Agent, thread: &mut Mutator<'s>, subject: Subject<'s>, exception: Handle) -> Result {
    require(THROWABLE.is_supertype_of(exception.class()), Error::INVALID_OBJECT)?;
    if subject.alive(thread)?.is_virtual() {
        subject.still(thread)?;
    }
    subject.stopped(thread, |thread, part| debug::throw_into(thread, part, exception)).ok_or(Error::OPAQUE_FRAME)?;
    if subject.status(thread) != Status::Runnable as i32 {
        java_thread::interrupt(subject.0.obj(thread));
    }
    Ok(())
}

fn describe(_: Agent, thread: &mut Mutator, subject: Subject, out: Out<Info>) -> Result {
    let group = match subject.is_virtual() {
        true => GROUP.call(thread, &[subject.0.into()])?,
        false if subject.status(thread) == Status::Terminated as i32 => None,
        false => java_thread::group(subject.0.obj(thread)).map(|group| thread.handle(group)),
    };
    let object = subject.0.obj(thread);
    let name = memory::text(&NAME.get(object).map(text::to_mutf8).unwrap_or_default())?;
    let (priority, is_daemon) = (java_thread::priority(object), java_thread::is_daemon(object));
    out.set(Info { name, priority, is_daemon, group: Reference::NULL, context_loader: Reference::NULL });
    Out::give_object(field_of!(out, Info, group), group)?;
    Out::give_object(field_of!(out, Info, context_loader), CONTEXT_LOADER.handle(thread, object))
}

fn run_agent(
    env: Agent,
    thread: &mut Mutator,
    subject: Subject,
    function: usize,
    argument: usize,
    priority: i32,
) -> Result {
    require(function != 0, Error::NULL_POINTER)?;
    require(!subject.is_virtual(), Error::UNSUPPORTED_OPERATION)?;
    require((1..=10).contains(&priority), Error::INVALID_PRIORITY)?;
    require(subject.status(thread) == Status::New as i32, Error::INVALID_THREAD)?;
    java_thread::set_daemon(subject.0.obj(thread), true);
    java_thread::set_priority(subject.0.obj(thread), priority);
    let body = move |thread: &mut Mutator| {
        _ = post::call(thread, function, env.address(), &[Argument::Jni, Argument::Word(argument)])
    };
    threads::start_with(thread, subject.0, Some(Box::new(body))).map_err(|_| Error::OUT_OF_MEMORY)
}
