//! The thread that a function is about, platform or virtual: what agents have asked of it, and stopping it.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::{Mutex, MutexGuard};
use peaberry_classfile::Constant;
use peaberry_library::natives::continuation;
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{Handle, JavaFrame, MethodRef, Mutator, Thread};
use peaberry_vm::java_thread::{self, Status, VIRTUAL_THREAD};
use peaberry_vm::known::KnownField;
use peaberry_vm::{debug, vm};
use rustc_hash::FxHashMap;

use crate::environment::{self, Environment};
use crate::error::{Error, Result, require};
use crate::event::{Event, Events};

static VIRTUAL_STATE: KnownField<i32> = VIRTUAL_THREAD.field("state");

const ALIVE: i32 = 1;

/// How far down a virtual thread's stack the method that leaves its carrier can be.
const SWITCH_DEPTH: usize = 6;

#[derive(Default)]
pub struct Records {
    /// By the thread's id.
    pub threads: FxHashMap<i64, Record>,
    /// What holds for a virtual thread whose record does not say.
    pub suspends_virtual_threads: bool,
}

#[derive(Default)]
pub struct Record {
    pub is_suspended: Option<bool>,
    pub environments: Vec<(&'static Environment, Own)>,
}

/// What one environment has asked of one thread.
#[derive(Default)]
pub struct Own {
    pub enabled: Events,
    pub storage: usize,
    /// The frames whose end is to be reported, each by how many frames there are while it is on top.
    pub frame_pops: Vec<(usize, MethodRef)>,
}

pub fn records() -> MutexGuard<'static, Records> {
    static RECORDS: LazyLock<Mutex<Records>> = LazyLock::new(Mutex::default);
    RECORDS.lock()
}

/// A `java.lang.Thread`.
#[derive(Clone, Copy, PartialEq)]
pub struct Subject<'s>(pub Handle<'s>);

impl<'s> Subject<'s> {
    /// The one whose frames the thread is running.
    pub fn running(thread: &Mutator<'s>) -> Option<Self> {
        java_thread::owner_of(thread).handle(thread).map(Self)
    }

    pub fn id(self, thread: &Mutator) -> i64 {
        java_thread::id(self.0.obj(thread))
    }

    pub fn is_virtual(self) -> bool {
        VIRTUAL_THREAD.is(self.0.class())
    }

    /// The bits of a [`Status`].
    pub fn status(self, thread: &Mutator) -> i32 {
        let object = self.0.obj(thread);
        if !self.is_virtual() {
            return java_thread::status(object);
        }
        // The numbers of its states change from one update of the JDK to the next, but their names do not.
        let (class, state) = (self.0.class(), VIRTUAL_STATE.get(object));
        let is = |name: &str| {
            let index =
                class.field_named(name).and_then(|field| field.member.attributes.constant_value(class.constants()));
            index.and_then(|index| class.constants().get(index)) == Some(Constant::Integer(state))
        };
        let named = [
            ("NEW", Status::New),
            ("TERMINATED", Status::Terminated),
            ("PARKED", Status::Parked),
            ("PINNED", Status::Parked),
            ("TIMED_PARKED", Status::TimedParked),
            ("TIMED_PINNED", Status::TimedParked),
            ("BLOCKED", Status::Blocked),
            ("UNBLOCKED", Status::Blocked),
            ("WAIT", Status::Waiting),
            ("TIMED_WAIT", Status::TimedWaiting),
        ];
        let carrier = || java_thread::platform_of(object).and_then(|platform| platform.carrier.get(thread));
        match named.into_iter().find(|named| is(named.0)) {
            Some((_, status)) => status as i32,
            None => carrier().map_or(Status::Runnable as i32, java_thread::status),
        }
    }

    pub fn alive(self, thread: &Mutator) -> Result<Self> {
        require(self.status(thread) & ALIVE != 0, Error::THREAD_NOT_ALIVE).map(|()| self)
    }

    pub fn is_suspended(self, thread: &Mutator) -> bool {
        let records = records();
        let own = records.threads.get(&self.id(thread)).and_then(|record| record.is_suspended);
        own.unwrap_or(self.is_virtual() && records.suspends_virtual_threads)
    }

    /// Its frames must stay as they are between two functions.
    pub fn still(self, thread: &Mutator<'s>) -> Result<Self> {
        self.alive(thread)?;
        require(Self::running(thread) == Some(self) || self.is_suspended(thread), Error::THREAD_NOT_SUSPENDED)
            .map(|()| self)
    }

    pub fn read_own<R>(self, thread: &Mutator, env: &Environment, read: impl FnOnce(&mut Own) -> R) -> Option<R> {
        let mut records = records();
        let own = records.threads.get_mut(&self.id(thread))?.environments.iter_mut().find(|own| own.0 == env)?;
        Some(read(&mut own.1))
    }

    pub fn change_own<R>(self, thread: &Mutator, env: &'static Environment, change: impl FnOnce(&mut Own) -> R) -> R {
        let mut records = records();
        let all = &mut records.threads.entry(self.id(thread)).or_default().environments;
        if all.iter().all(|own| own.0 != env) {
            all.push((env, Own::default()));
        }
        change(&mut all.iter_mut().find(|own| own.0 == env).expect("it has been added").1)
    }

    pub fn enabled(self, thread: &Mutator, env: &Environment) -> Events {
        env.enabled.load(SeqCst) | self.read_own(thread, env, |own| own.enabled).unwrap_or(0)
    }

    /// Brings the stopped thread that has its frames in line with its record.
    pub fn apply(self, thread: &Mutator, part: &Thread) {
        let enabled = environment::all().fold(0, |all, env| all | self.enabled(thread, env));
        debug::set_attention(part, enabled & Event::OF_EVERY_METHOD != 0 && vm().debugger.get().is_some());
        if part.is_suspended() != self.is_suspended(thread) {
            part.set_suspended(!part.is_suspended());
        }
    }

    /// Runs `body` on the thread that has its frames, which is stopped meanwhile. `None` if there is none: it has not
    /// begun to run, or has ended. `body` must reach no safepoint.
    pub fn stopped<R>(self, thread: &mut Mutator<'s>, body: impl FnOnce(&Mutator<'s>, &Thread) -> R) -> Option<R> {
        if Self::running(thread) == Some(self) {
            return Some(body(thread, thread));
        }
        let mut body = Some(body);
        let mut run = |thread: &Mutator<'s>, part: &Thread| body.take().map(|body| body(thread, part));
        loop {
            if let Some(result) = continuation::with_unmounted(self.0.obj(thread), |part| run(thread, part)) {
                return result;
            }
            let (mut is_switching, object) = (false, self.0);
            let mounted = thread.handshake(
                |thread| java_thread::platform_of(object.obj(thread)),
                |thread, platform| {
                    is_switching = self.is_virtual();
                    let part = java_thread::part_that_runs(thread, platform, object.obj(thread));
                    run(thread, part.filter(|part| !self.is_virtual() || part.parent().is_some())?)
                },
            );
            if let Some(result) = mounted.flatten() {
                return Some(result);
            } else if let Some(result) = continuation::with_unmounted(self.0.obj(thread), |part| run(thread, part)) {
                return result;
            } else if !is_switching || self.is_suspended(thread) || self.alive(thread).is_err() {
                return None;
            }
            thread.blocked(std::thread::yield_now);
        }
    }

    /// Its frames, innermost first, which the handle scope keeps.
    pub fn frames(self, thread: &mut Mutator<'s>, most: usize) -> Result<Vec<JavaFrame>> {
        let frames = self.alive(thread)?.stopped(thread, |thread, part| frames_of(thread, part, most));
        Ok(frames.unwrap_or_default())
    }
}

pub fn frames_of(thread: &Mutator, part: &Thread, most: usize) -> Vec<JavaFrame> {
    debug::java_frames(part).skip(hidden_frames(part)).take(most).inspect(|frame| frame.keep(thread)).collect()
}

/// How many frames on top only switch stacks. They may change while a virtual thread is suspended.
pub fn hidden_frames(part: &Thread) -> usize {
    let is_switch =
        |frame: JavaFrame| frame.method.name() == "yieldContinuation" && VIRTUAL_THREAD.is(frame.method.holder());
    Stack::of(part).java_frames().take(SWITCH_DEPTH).position(is_switch).unwrap_or(0)
}

/// Brings all threads that are running in line with their records. The others follow when they start or are mounted.
pub fn apply_to_all(thread: &mut Mutator) {
    thread.stop_the_world(|world| {
        for part in world.threads.iter().flat_map(|platform| platform.with_mounted()) {
            let object = java_thread::owner_of(part);
            object.handle(world).into_iter().for_each(|object| Subject(object).apply(world, part));
        }
    });
}
