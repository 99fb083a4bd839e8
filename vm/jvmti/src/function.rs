//! The glue that lets a typed Rust function be one of the interface's.
//!
//! A function takes the environment, then the thread if it touches the VM, then its parameters. The type of each says
//! how it is checked, so a body sees only what is valid.

use std::ffi::{CStr, c_char};

use peaberry_library::jni::{Env, Reference};
use peaberry_runtime::{ClassRef, Handle, Mutator};
use peaberry_vm::known::THREAD;
use peaberry_vm::threads;

use crate::capability::Capabilities;
use crate::environment::Environment;
use crate::error::{Error, Result, require};
use crate::ids::{self, MethodId};
use crate::memory::{self, Out, OutList};
use crate::phase::Phases;
use crate::subject::Subject;

/// Both architectures pass so many integers and the first real in registers of their own, whatever their order.
pub type Entry = extern "C" fn(usize, usize, usize, usize, usize, usize, f64) -> Error;

/// Declares a module's `FUNCTIONS`. A row has the function's number and name, its phases and its capability.
macro_rules! functions {
    ($($number:literal $name:ident, $phases:ident, $needs:ident => $function:expr;)*) => {
        pub const FUNCTIONS: &[(usize, $crate::function::Entry)] = &[$({
            #[allow(non_snake_case, reason = "profiles and backtraces then have the specification's name")]
            extern "C" fn $name(env: usize, a: usize, b: usize, c: usize, d: usize, e: usize, real: f64) -> $crate::error::Error {
                fn call<'s>(env: &'static $crate::environment::Environment, words: &'s mut $crate::function::Words) -> $crate::error::Result {
                    let function = $function;
                    // SAFETY: the agent passes what the specification asks for.
                    unsafe { $crate::function::Function::<'s, _>::call(function, env, words) }
                }
                let words = &mut $crate::function::Words { integers: [a, b, c, d, e].into_iter(), real };
                let allowed = $crate::function::allow(env, $crate::phase::$phases, $crate::capability::$needs);
                allowed.and_then(|env| call(env, words)).err().unwrap_or($crate::error::Error::NONE)
            }
            ($number, $name)
        }),*];
    };
}

pub type Agent = &'static Environment;

pub fn allow(env: usize, phases: Phases, needs: Capabilities) -> Result<Agent> {
    let env = Environment::at(env).ok_or(Error::INVALID_ENVIRONMENT)?;
    require(env.phase() & phases != 0, Error::WRONG_PHASE)?;
    require(env.has(needs), Error::MUST_POSSESS_CAPABILITY).map(|()| env)
}

/// Runs `body` with the calling thread, which is in C code. An exception that was pending stays so, and no other does.
pub fn in_vm<R>(body: impl FnOnce(&mut Mutator) -> Result<R>) -> Result<R> {
    let current = threads::current().ok_or(Error::UNATTACHED_THREAD)?;
    // The callbacks of a collection or of a walk through the heap may not call such a function.
    require(!current.is_running() || current.critical_regions.get() > 0, Error::INTERNAL)?;
    Env::of(current).run(|thread| {
        memory::with_results(thread, |thread| {
            let earlier = thread.pending_exception.take(thread).map(|exception| thread.handle(exception));
            thread.calls_from_vm.update(|count| count + 1);
            let outcome = body(thread);
            thread.calls_from_vm.update(|count| count - 1);
            thread.pending_exception.set(earlier.map(|exception| exception.obj(thread)));
            outcome
        })
    })
}

pub struct Words {
    pub integers: std::array::IntoIter<usize, 5>,
    pub real: f64,
}

impl Words {
    fn next(&mut self) -> usize {
        self.integers.next().expect("no function has more parameters")
    }
}

/// A parameter that is checked without the VM.
pub trait Plain<'s>: Sized {
    /// # Safety
    /// The next words must be what the specification gives this parameter, and stay valid throughout `'s`.
    unsafe fn take(words: &mut Words) -> Result<Self>;
}

pub trait Parameter<'s>: Sized {
    /// # Safety
    /// As for [`Plain::take`].
    unsafe fn read(thread: &Mutator<'s>, words: &mut Words) -> Result<Self>;
}

/// A count, and then an array of so many elements.
pub struct List<'s, T>(pub &'s [T]);

macro_rules! plain {
    ($($type:ty $(where $generic:ident)? => |$words:ident| $take:expr;)*) => {$(
        impl<'s $(, $generic: 's)?> Plain<'s> for $type {
            #[allow(unused_unsafe, reason = "some are only numbers")]
            unsafe fn take($words: &mut Words) -> Result<Self> {
                // SAFETY: by the caller's promise.
                unsafe { $take }
            }
        }

        impl<'s $(, $generic: 's)?> Parameter<'s> for $type {
            unsafe fn read(_: &Mutator<'s>, words: &mut Words) -> Result<Self> {
                // SAFETY: by the caller's promise.
                unsafe { <Self as Plain<'s>>::take(words) }
            }
        }
    )*};
}

plain! {
    i32 => |words| Ok(words.next() as i32);
    i64 => |words| Ok(words.next() as i64);
    usize => |words| Ok(words.next());
    f32 => |words| Ok(f32::from_bits(words.real.to_bits() as u32));
    f64 => |words| Ok(words.real);
    Reference => |words| Ok(Reference::from_bits(words.next() as u64));
    Option<&'s CStr> => |words| Ok((words.next() as *const c_char).as_ref().map(|start| CStr::from_ptr(start)));
    &'s CStr => |words| <Option<Self> as Plain>::take(words)?.ok_or(Error::NULL_POINTER);
    Option<Out<T>> where T => |words| Ok(Out::new(words.next() as *mut T));
    Out<T> where T => |words| <Option<Self> as Plain>::take(words)?.ok_or(Error::NULL_POINTER);
    OutList<T> where T => |words| Ok(OutList { count: Out::take(words)?, first: Out::take(words)? });
    List<'s, T> where T => |words| match (usize::try_from(words.next() as i32), words.next() as *const T) {
        (Err(_), _) => Err(Error::ILLEGAL_ARGUMENT),
        (Ok(0), _) => Ok(List(&[])),
        (_, first) if first.is_null() => Err(Error::NULL_POINTER),
        (Ok(count), first) => Ok(List(std::slice::from_raw_parts(first, count))),
    };
}

/// The handle keeps the class loaded.
pub fn class_of(thread: &Mutator, mirror: Reference) -> Result<ClassRef> {
    mirror.mirrored_class(thread).inspect(|class| _ = thread.mirror_of(class)).ok_or(Error::INVALID_CLASS)
}

/// Null stands for the calling thread.
pub fn subject_of<'s>(thread: &Mutator<'s>, object: Reference) -> Result<Subject<'s>> {
    let found = match object.bits() {
        0 => Subject::running(thread),
        _ => object.handle(thread).filter(|object| THREAD.is_supertype_of(object.class())).map(Subject),
    };
    found.ok_or(Error::INVALID_THREAD)
}

macro_rules! parameters {
    ($($type:ty => |$thread:ident, $word:ident: $given:ty| $read:expr;)*) => {$(
        impl<'s> Parameter<'s> for $type {
            unsafe fn read($thread: &Mutator<'s>, words: &mut Words) -> Result<Self> {
                // SAFETY: by the caller's promise.
                let $word = unsafe { <$given>::take(words) }?;
                $read
            }
        }
    )*};
}

parameters! {
    Option<Handle<'s>> => |thread, object: Reference| Ok(object.handle(thread));
    Handle<'s> => |thread, object: Reference| object.handle(thread).ok_or(Error::INVALID_OBJECT);
    ClassRef => |thread, mirror: Reference| class_of(thread, mirror);
    Option<ClassRef> => |thread, mirror: Reference| (mirror.bits() != 0).then(|| class_of(thread, mirror)).transpose();
    Subject<'s> => |thread, object: Reference| subject_of(thread, object);
    MethodId => |thread, id: usize| ids::find(id).inspect(|id| id.declaration.pool.keep(thread)).ok_or(Error::INVALID_METHODID);
}

/// A Rust function whose parameters after the environment are the tuple `P`.
pub trait Function<'s, P> {
    /// # Safety
    /// As for [`Plain::take`].
    unsafe fn call(self, env: Agent, words: &mut Words) -> Result;
}

macro_rules! shapes {
    ($(($($parameter:ident)*))*) => {$(
        impl<'s, Z: FnOnce(Agent, $($parameter),*) -> Result, $($parameter: Plain<'s>),*> Function<'s, ((), $($parameter,)*)> for Z {
            unsafe fn call(self, env: Agent, _words: &mut Words) -> Result {
                // SAFETY: by the caller's promise.
                self(env, $(unsafe { $parameter::take(_words) }?),*)
            }
        }

        impl<'s, Z, $($parameter: Parameter<'s>),*> Function<'s, (&'s Mutator<'s>, $($parameter,)*)> for Z
        where
            Z: FnOnce(Agent, &'s mut Mutator<'s>, $($parameter),*) -> Result,
        {
            unsafe fn call(self, env: Agent, _words: &mut Words) -> Result {
                // SAFETY: by the caller's promise. The function knows nothing of `'s`, so it keeps nothing beyond the scope.
                in_vm(|thread| unsafe { self(env, Mutator::of(thread), $($parameter::read(Mutator::of(thread), _words)?),*) })
            }
        }
    )*};
}

shapes! { () (A) (A B) (A B C) (A B C D) (A B C D E) }
