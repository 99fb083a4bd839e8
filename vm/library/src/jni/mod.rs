//! The Java Native Interface, and the rest of what C code expects of a `libjvm.so`.
//!
//! C code runs with its thread *safe*, so the collector need not wait for it, and sees objects only through
//! [`Reference`]s. A `jmethodID` or `jfieldID` is the address of the VM's own `Method` or `Field`.

mod arrays;
mod calls;
mod checked;
mod classes;
mod copies;
mod downcall;
mod exceptions;
mod exports;
mod fields;
pub mod hooks;
pub mod invocation;
mod libraries;
mod objects;
mod references;
mod strings;
mod table;
mod unserved;

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;

use peaberry_classfile::Mutf8;
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{ClassRef, Field, Handle, MethodRef, Mutator, Obj, Thread, Throws};
use peaberry_vm::vm;

pub use self::classes::find_method;
pub use self::downcall::{bind_function, call_function};
pub use self::exceptions::print_stack_trace;
pub use self::libraries::{AGENT_LIBRARIES, find_function, load_libjava, open, platform_string};
pub use self::references::Reference;

/// Gives a new thread its `JNIEnv`.
pub fn prepare_thread(thread: &Thread) {
    let table = if vm().options.check_jni { checked::functions() } else { table::functions() };
    thread.jni_functions.set(table.as_ptr().cast());
}

/// The size in bytes of a `JNIEnv`'s function table.
pub const TABLE_BYTES: usize = size_of::<table::Table>();

/// A `JNIEnv*`. Only C code and [`Env::of`] make one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(*mut c_void);

impl Env {
    pub fn of(thread: &Thread) -> Self {
        Self(thread.jni_env())
    }

    /// Runs the body of a JNI function that cannot throw, with the thread running.
    #[inline]
    pub fn run<R>(self, body: impl FnOnce(&mut Mutator) -> R) -> R {
        // SAFETY: C code passes back the pointer that it was given, on its own thread. Inside a critical region that is
        // running already.
        unsafe {
            let thread = Thread::from_jni_env(self.0);
            let result =
                body(if thread.critical_regions.get() == 0 { thread.enter_running() } else { Mutator::of(thread) });
            if thread.critical_regions.get() == 0 {
                thread.enter_safe();
            }
            result
        }
    }

    /// Runs the body of a JNI function in a handle scope. An exception stays pending for the C code to find.
    #[inline]
    fn attempt<R: Answer>(self, body: impl FnOnce(&mut Mutator) -> Throws<R>) -> R::C {
        self.run(|thread| {
            let result = thread.scope(|thread| {
                // Careless C code goes on after an exception, and HotSpot lets it.
                let earlier = thread.pending_exception.take(thread).map(|exception| thread.handle(exception));
                // The C frames hold this carrier's `JNIEnv`, so a virtual thread must not leave it to wait for a monitor.
                thread.calls_from_vm.update(|count| count + 1);
                let outcome = body(thread);
                thread.calls_from_vm.update(|count| count - 1);
                outcome.inspect(|_| thread.pending_exception.set(earlier.map(|exception| exception.obj(thread))))
            });
            result.map_or(R::FAILED, |result| result.into_c(thread))
        })
    }

    /// As [`Env::attempt`], for a function that gives a local reference.
    #[inline]
    fn produce(self, body: impl for<'s> FnOnce(&mut Mutator<'s>) -> Throws<Option<Handle<'s>>>) -> Reference {
        self.attempt(|thread| body(thread).map(|object| Leaving(Obj::to_bits(object.obj(thread)))))
    }
}

/// What a JNI function that may throw gives to C.
trait Answer {
    type C;
    const FAILED: Self::C;

    fn into_c(self, thread: &Mutator) -> Self::C;
}

/// An object between the end of its handle's scope and the making of its local reference. No safepoint falls there.
struct Leaving(u64);

/// Success, as the `jint` zero.
struct Done;

macro_rules! answers {
    ($($type:ty => $c:ty, $failed:expr, |$thread:pat_param, $value:pat_param| $convert:expr;)*) => {$(
        impl Answer for $type {
            type C = $c;
            const FAILED: $c = $failed;

            #[inline]
            fn into_c(self, $thread: &Mutator) -> $c {
                let $value = self;
                $convert
            }
        }
    )*};
}

answers! {
    () => (), (), |_, ()| ();
    Done => i32, jni_sys::JNI_ERR, |_, _| jni_sys::JNI_OK;
    u64 => u64, 0, |_, bits| bits;
    f64 => f64, 0.0, |_, value| value;
    // SAFETY: the object has not moved.
    Leaving => Reference, Reference::NULL, |thread, Leaving(bits)| Reference::local(thread, unsafe { Obj::from_bits(thread, bits) });
    Option<ClassRef> => Reference, Reference::NULL, |thread, class| Reference::local(thread, class.map(|it| it.mirror(thread)));
    ClassRef => Reference, Reference::NULL, |thread, class| Reference::local(thread, Some(class.mirror(thread)));
    MethodRef => Option<Self>, None, |_, method| Some(method);
    &'static Field => Option<Self>, None, |_, field| Some(field);
}

/// A Java value as C returns it: `u64` for all that use an integer register, and `f64` for float and double, as a
/// float is the low half of its register.
trait Returned: Answer {
    /// # Safety
    /// `bits` must be a slot of that type, with no safepoint since it was produced.
    unsafe fn from_slot(bits: u64) -> Self;
}

impl Returned for u64 {
    unsafe fn from_slot(bits: u64) -> Self {
        bits
    }
}

impl Returned for f64 {
    unsafe fn from_slot(bits: u64) -> Self {
        Self::from_bits(bits)
    }
}

impl Returned for Leaving {
    unsafe fn from_slot(bits: u64) -> Self {
        Self(bits)
    }
}

/// A `const char*` that C code lends for the length of a call.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    fn of(text: &'a CStr) -> Self {
        Self(text.as_ptr(), PhantomData)
    }

    fn get(self) -> Option<&'a CStr> {
        // SAFETY: JNI's strings end with a zero.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    /// Empty for null.
    fn mutf8(self) -> &'a Mutf8 {
        Mutf8::new(self.get().unwrap_or_default().to_bytes())
    }
}

/// The part of `length` elements that `start` and `count` select, if they are in bounds.
fn region(start: i32, count: i32, length: usize) -> Option<std::ops::Range<usize>> {
    let (start, count) = (usize::try_from(start).ok()?, usize::try_from(count).ok()?);
    (start + count <= length).then_some(start..start + count)
}
