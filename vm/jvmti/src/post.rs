//! Calling agents.

use peaberry_library::jni::Reference;
use peaberry_platform::arch::NativeCall;
use peaberry_runtime::{Handle, JavaFrame, Mutator};
use peaberry_vm::value::Value;

use crate::environment::{self, Environment};
use crate::event::Event;
use crate::subject::Subject;
use crate::{ids, phase};

#[derive(Clone, Copy)]
pub enum Argument<'s> {
    Word(usize),
    /// A `jobject`, or a `jvalue`.
    Value(Value<'s>),
    /// The `JNIEnv*`.
    Jni,
    /// That, and then the `jthread`.
    Thread,
    /// A `jmethodID` and a `jlocation`.
    Place(Option<JavaFrame>),
}

impl<'s> Argument<'s> {
    pub fn object(object: impl Into<Option<Handle<'s>>>) -> Self {
        Self::Value(object.into().into())
    }

    pub fn pointer<T>(pointer: *const T) -> Self {
        Self::Word(pointer.expose_provenance())
    }
}

/// Calls a function of an agent as if it were a native method. What it throws is dropped.
pub fn call(thread: &mut Mutator, function: usize, first: usize, arguments: &[Argument]) -> u64 {
    thread.scope(|thread| {
        let mut call = NativeCall::default();
        let mut push = |word: u64| call.push(false, word);
        let jni =
            if phase::current() == phase::PRIMORDIAL { 0 } else { thread.jni_env::<()>().expose_provenance() as u64 };
        let object =
            |object: Option<Handle>| Reference::argument(thread, object.map(|object| object.obj(thread))).bits();
        push(first as u64);
        for &argument in arguments {
            match argument {
                Argument::Word(word) => push(word as u64),
                Argument::Value(Value::Reference(handle)) => push(object(handle)),
                Argument::Value(Value::Mirror(class)) => push(object(Some(thread.mirror_of(class)))),
                Argument::Value(primitive) => push(primitive.bits(thread)),
                Argument::Jni => push(jni),
                Argument::Thread => {
                    [jni, object(Subject::running(thread).map(|it| it.0))].into_iter().for_each(&mut push)
                }
                Argument::Place(frame) => {
                    let (method, location) = frame.map_or((0, 0), ids::of_frame);
                    [method as u64, location as u64].into_iter().for_each(&mut push);
                }
            }
        }
        let pending = thread.pending_exception.take(thread).map(|exception| thread.handle(exception));
        let (outer_frame, mut result) = (thread.local_frame.replace(thread.handles.depth()), 0);
        // The C frames hold this carrier's `JNIEnv`, so a virtual thread must stay on it.
        thread.calls_from_vm.update(|count| count + 1);
        // SAFETY: the agent has given the function for these arguments.
        thread.in_c(false, |thread| result = unsafe { thread.blocked_unchecked(|| call.run(function)) }.0);
        thread.calls_from_vm.update(|count| count - 1);
        thread.local_frame.set(outer_frame);
        thread.pending_exception.set(pending.map(|exception| exception.obj(thread)));
        result
    })
}

/// Whether any environment may want the event. Cheap.
pub fn is_wanted(event: Event) -> bool {
    environment::all().any(|env| env.callback(event).is_some())
}

/// The environment's callback, if it is to be sent the event on this thread.
pub fn callback(thread: &mut Mutator, env: &Environment, event: Event) -> Option<usize> {
    env.callback(event).filter(|_| {
        thread.scope(|thread| match Subject::running(thread) {
            Some(subject) => subject.enabled(thread, env) & event.bit() != 0,
            // The VM's own threads are hidden, unless there is no other yet.
            None => {
                phase::current() == phase::PRIMORDIAL
                    && env.enabled.load(std::sync::atomic::Ordering::SeqCst) & event.bit() != 0
            }
        })
    })
}

pub fn to(thread: &mut Mutator, env: &Environment, event: Event, arguments: &[Argument]) {
    if let Some(callback) = callback(thread, env, event) {
        call(thread, callback, env.address(), arguments);
    }
}

pub fn to_all(thread: &mut Mutator, event: Event, arguments: &[Argument]) {
    environment::all().for_each(|env| to(thread, env, event, arguments));
}

/// For an event whose callback may not use the VM, and so needs no thread.
pub fn plainly(env: &Environment, event: Event, argument: i64) {
    if let Some(callback) = env.callback(event) {
        // SAFETY: such a callback takes its environment, and at most one integer.
        unsafe { std::mem::transmute::<usize, extern "C" fn(usize, i64)>(callback)(env.address(), argument) };
    }
}
