//! What profilers need: where compiled code is, and `AsyncGetCallTrace`, which no specification has.

use std::collections::VecDeque;
use std::ffi::{CString, c_void};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};
use peaberry_platform::arch::Context;
use peaberry_runtime::Mutator;
use peaberry_runtime::code::{self, CodeRef};
use peaberry_vm::sample::{self, SampledFrame};
use peaberry_vm::{compiled, threads};

use crate::error::{Error, Result, require};
use crate::event::Event;
use crate::function::Agent;
use crate::post::{self, Argument, Argument::Word};
use crate::{capability, environment, ids};

functions! {
    123 GenerateEvents, LIVE, NONE => generate;
}

enum News {
    Loaded(CodeRef),
    /// Its method's id, and its address.
    Freed(usize, usize),
}

/// The compiler's threads are hidden from agents, and a pause cannot call them, so one thread tells them afterwards.
static NEWS: (Mutex<VecDeque<News>>, Condvar) = (Mutex::new(VecDeque::new()), Condvar::new());

pub fn note_loaded(code: CodeRef) {
    static IS_STARTED: AtomicBool = AtomicBool::new(false);
    if [Event::CompiledMethodLoad, Event::CompiledMethodUnload, Event::DynamicCodeGenerated]
        .into_iter()
        .any(post::is_wanted)
    {
        NEWS.0.lock().push_back(News::Loaded(code));
        NEWS.1.notify_one();
        if !IS_STARTED.swap(true, Relaxed) && threads::spawn_service("Service Thread", serve).is_err() {
            IS_STARTED.store(false, Relaxed);
        }
    }
}

/// Code that nobody has heard of yet is passed over.
pub fn note_freeing(dead: &[CodeRef]) {
    let mut news = NEWS.0.lock();
    let mut dead = rustc_hash::FxHashMap::from_iter(dead.iter().map(|code| (code.start, ids::of(code.method()))));
    news.retain(|it| !matches!(it, News::Loaded(code) if dead.remove(&code.start).is_some()));
    if post::is_wanted(Event::CompiledMethodUnload) {
        news.extend(dead.into_iter().map(|(start, method)| News::Freed(method, start)));
        NEWS.1.notify_one();
    }
}

fn serve(thread: &mut Mutator) {
    environment::all().for_each(|env| post_stubs(thread, env));
    loop {
        thread.blocked(|| NEWS.1.wait_while(&mut NEWS.0.lock(), |news| news.is_empty()));
        let next = NEWS.0.lock().pop_front();
        thread.scope(|thread| match next {
            Some(News::Loaded(code)) => {
                let loaded = Loaded::of(thread, code);
                environment::all().for_each(|env| loaded.post(thread, env));
            }
            Some(News::Freed(method, start)) => {
                post::to_all(thread, Event::CompiledMethodUnload, &[Word(method), Word(start)])
            }
            None => {}
        });
    }
}

struct Loaded {
    method: usize,
    start: usize,
    size: usize,
    /// `jvmtiAddrLocationMap`s. Inlined code has the location of its call.
    locations: Vec<[usize; 2]>,
}

impl Loaded {
    /// The method stays loaded until the scope ends.
    fn of(thread: &Mutator, code: CodeRef) -> Self {
        thread.mirror_of(code.method().holder());
        let location = |(offset, place): (u32, code::Place)| {
            let outermost = code.java_frames(place.position).last().and_then(|frame| frame.original_bci());
            [code.start + (offset as usize).saturating_sub(1), outermost.unwrap_or(0).into()]
        };
        let mut locations: Vec<_> = code.map.places.runs().map(location).collect();
        locations.dedup_by_key(|entry| entry[1]);
        Self { method: ids::of(code.method()), start: code.start, size: code.size, locations }
    }

    fn post(&self, thread: &mut Mutator, env: Agent) {
        let (length, map) = (Word(self.locations.len()), Argument::pointer(self.locations.as_ptr()));
        let arguments = [Word(self.method), Word(self.size), Word(self.start), length, map, Word(0)];
        post::to(thread, env, Event::CompiledMethodLoad, &arguments);
    }
}

fn post_stubs(thread: &mut Mutator, env: Agent) {
    for (name, start, size) in compiled::stubs_if_made().into_iter().flat_map(|stubs| &stubs.symbols) {
        let name = CString::new(&**name).unwrap_or_default();
        post::to(
            thread,
            env,
            Event::DynamicCodeGenerated,
            &[Argument::pointer(name.as_ptr()), Word(*start), Word(*size)],
        );
    }
}

fn generate(env: Agent, thread: &mut Mutator, number: i32) -> Result {
    match Event::numbered(number) {
        Some(Event::DynamicCodeGenerated) => post_stubs(thread, env),
        Some(Event::CompiledMethodLoad) => {
            require(env.has(capability::COMPILED_METHOD_LOAD_EVENTS), Error::MUST_POSSESS_CAPABILITY)?;
            let mut all = Vec::new();
            code::for_each(|code| all.push(Loaded::of(thread, code)));
            all.iter().for_each(|loaded| loaded.post(thread, env));
        }
        _ => return Err(Error::ILLEGAL_ARGUMENT),
    }
    Ok(())
}

#[repr(C)]
struct CallFrame {
    bci: i32,
    method: usize,
}

#[repr(C)]
struct CallTrace {
    env: *mut c_void,
    /// Or why there are none.
    length: i32,
    frames: *mut CallFrame,
}

/// Called in a signal handler, or with no context from C code on the thread itself.
#[unsafe(no_mangle)]
unsafe extern "C" fn AsyncGetCallTrace(trace: &mut CallTrace, depth: i32, context: Option<&mut libc::ucontext_t>) {
    const NATIVE_METHOD: i32 = -3;
    const NOT_WALKABLE: i32 = -6;
    const THREAD_HAS_ENDED: i32 = -8;
    let Some(thread) = threads::interrupted() else { return trace.length = THREAD_HAS_ENDED };
    let mut length = 0;
    let add = |SampledFrame { frame, .. }| {
        if length < depth {
            let bci = frame.original_bci().map_or(NATIVE_METHOD, i32::from);
            // SAFETY: the agent has room for so many.
            unsafe { trace.frames.add(length as usize).write(CallFrame { bci, method: ids::of(frame.method) }) };
            length += 1;
        }
        length < depth
    };
    let is_walked = match context {
        // SAFETY: the context is the calling thread's.
        Some(context) => unsafe { sample::walk(thread, &Context(context), add) }.is_some(),
        // What the VM itself calls, such as `malloc`, may be anywhere.
        None if thread.is_running() => false,
        None => (sample::frames_of(thread).all(add), true).1,
    };
    trace.length = if is_walked { length } else { NOT_WALKABLE };
}
