//! Raising and catching Java exceptions in the VM's own code.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use peaberry_classfile::Mutf8;
use peaberry_platform::fatal;
use peaberry_runtime::class::Reference;
use peaberry_runtime::root::Strength;
use peaberry_runtime::{ClassRef, Handle, Loader, Mutator, Obj, Root, Thrown, Throws, events};

use crate::known::{KnownField, KnownMethod, THROWABLE};
use crate::{backtrace, call, loading, strings, text, vm};

macro_rules! exceptions {
    ($($package:literal: $($name:ident)*;)*) => {
        /// The throwables that the VM raises or looks for.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Exception { $($($name,)*)* }

        impl Exception {
            /// In internal form.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$name => concat!($package, "/", stringify!($name)),)*)* }
            }
        }
    };
}

exceptions! {
    "java/lang":
        AbstractMethodError ArithmeticException ArrayIndexOutOfBoundsException ArrayStoreException
        BootstrapMethodError ClassCastException ClassCircularityError ClassFormatError ClassNotFoundException
        CloneNotSupportedException Error ExceptionInInitializerError IllegalAccessError IllegalAccessException
        IllegalArgumentException IllegalCallerException IllegalMonitorStateException IllegalStateException
        IllegalThreadStateException IncompatibleClassChangeError IndexOutOfBoundsException InstantiationError
        InstantiationException InternalError InterruptedException LinkageError NegativeArraySizeException
        NoClassDefFoundError NoSuchFieldError NoSuchFieldException NoSuchMethodError NoSuchMethodException
        NullPointerException OutOfMemoryError RuntimeException SecurityException StackOverflowError StringIndexOutOfBoundsException
        UnsatisfiedLinkError UnsupportedClassVersionError UnsupportedOperationException VerifyError
        VirtualMachineError;
    "java/lang/reflect": InvocationTargetException;
    "java/io": IOException;
}

pub static MESSAGE: KnownField<Reference> = THROWABLE.field("detailMessage");
pub static CAUSE: KnownField<Reference> = THROWABLE.field("cause");
static INIT_CAUSE: KnownMethod = THROWABLE.method("initCause", "(Ljava/lang/Throwable;)Ljava/lang/Throwable;");

impl Exception {
    pub fn class(self, thread: &mut Mutator) -> Throws<ClassRef> {
        loading::boot_class(thread, self.name())
    }

    pub fn is_instance(self, object: Obj) -> bool {
        let class = Loader::boot().find(Mutf8::new(self.name().as_bytes()));
        class.is_some_and(|class| object.class().is_subtype_of(class))
    }

    #[cold]
    #[inline(never)]
    pub fn is_pending(self, thread: &Mutator) -> bool {
        thread.pending_exception.get(thread).is_some_and(|pending| self.is_instance(pending))
    }

    #[cold]
    pub fn raise(self, thread: &mut Mutator, message: Option<&str>) -> Thrown {
        if !vm().can_throw() {
            fatal(format_args!("cannot start the class library: {}: {}", self.name(), message.unwrap_or_default()));
        }
        thread.pending_exception.set(None);
        thread.scope(|thread| {
            let made = self.class(thread).and_then(|class| new(thread, class, message));
            pend(thread, made)
        })
    }

    #[cold]
    pub fn raise_with_cause(self, thread: &mut Mutator, message: Option<&str>, cause: Handle) -> Thrown {
        let made = self.class(thread).and_then(|class| new(thread, class, message));
        let made = made.and_then(|exception| set_cause(thread, exception, cause));
        pend(thread, made)
    }

    /// Raises an exception whose constructor takes nothing but its cause.
    #[cold]
    pub fn wrap(self, thread: &mut Mutator, cause: Handle) -> Thrown {
        let class = self.class(thread);
        let made = class.and_then(|class| call::construct(thread, class, "(Ljava/lang/Throwable;)V", &[cause.into()]));
        pend(thread, made)
    }
}

/// An exception that has been decided on where Java code cannot run.
#[derive(Debug)]
pub struct Failure(pub Exception, pub String);

impl Failure {
    /// For `SIGBUS` in an `Unsafe` access.
    #[cold]
    pub fn bus_error() -> Self {
        Self(Exception::InternalError, "a fault occurred in an unsafe memory access operation".into())
    }

    pub fn raise(self, thread: &mut Mutator) -> Thrown {
        self.0.raise(thread, Some(&self.1))
    }
}

pub fn new<'s>(thread: &mut Mutator<'s>, class: ClassRef, message: Option<&str>) -> Throws<Handle<'s>> {
    match message {
        Some(text) => {
            let text = strings::new(thread, text)?;
            call::construct(thread, class, "(Ljava/lang/String;)V", &[text.into()])
        }
        None => call::construct(thread, class, "()V", &[]),
    }
}

/// Sets the cause even where a constructor has ruled one out, and returns `exception`.
pub fn set_cause<'s>(thread: &mut Mutator, exception: Handle<'s>, cause: Handle) -> Throws<Handle<'s>> {
    CAUSE.set(exception, Some(exception));
    INIT_CAUSE.call::<()>(thread, &[exception.into(), cause.into()]).map(|()| exception)
}

/// Makes `exception` pending.
pub fn rethrow(thread: &Mutator, exception: Obj) -> Thrown {
    thread.pending_exception.set(Some(exception));
    Thrown
}

/// Makes a new exception pending, unless making it threw another.
pub fn pend(thread: &Mutator, made: Throws<Handle>) -> Thrown {
    made.map_or(Thrown, |exception| rethrow(thread, exception.obj(thread)))
}

/// As `Throwable.toString`, without running Java code.
pub fn summary(exception: Obj) -> String {
    match MESSAGE.get(exception) {
        Some(message) => format!("{}: {}", exception.class(), text::to_rust(message)),
        None => exception.class().to_string(),
    }
}

/// Catches the pending exception, and gives its [`summary`].
pub fn caught(thread: &Mutator, Thrown: Thrown) -> String {
    thread.pending_exception.take(thread).map(summary).expect("an exception is pending")
}

/// An error for when there is no memory to make one.
static SPARE_OUT_OF_MEMORY: OnceLock<Root> = OnceLock::new();
pub const HEAP_SPACE: &str = "Java heap space";
pub(crate) const NOT_OWNER: &str = "current thread is not owner";

/// Runs once enough of the class library does to make an exception.
pub fn prepare(thread: &mut Mutator) -> Throws<()> {
    vm().can_throw.store(true, Ordering::Relaxed);
    let (overflow, exhaustion) =
        (Exception::StackOverflowError.class(thread)?, Exception::OutOfMemoryError.class(thread)?);
    crate::linking::initialise(thread, overflow)?;
    let spare = crate::objects::instantiate(thread, exhaustion)?;
    MESSAGE.set(spare, Some(strings::new(thread, HEAP_SPACE)?));
    SPARE_OUT_OF_MEMORY.get_or_init(|| Root::new(Strength::Strong, Some(spare.obj(thread))));
    Ok(())
}

/// Raises an error without running its constructor, for which there may be no room.
fn raise_exhausted(thread: &mut Mutator, exception: Exception, message: Option<&str>) -> Thrown {
    let Some(spare) = SPARE_OUT_OF_MEMORY.get() else {
        fatal(format_args!("cannot start the class library: {} {}", exception.name(), message.unwrap_or_default()))
    };
    let made = thread.scope(|thread| {
        let class = Loader::boot().find(Mutf8::new(exception.name().as_bytes()))?;
        let error = vm().heap.allocate_instance(thread, class)?;
        if let Some(message) = message {
            MESSAGE.set(error, Some(strings::try_from_latin1(thread, message.as_bytes())?));
        }
        backtrace::fill(thread, error);
        Some(rethrow(thread, error.obj(thread)))
    });
    made.unwrap_or_else(|| {
        thread.pending_exception.set(spare.get(thread));
        Thrown
    })
}

/// For a failed stack check, which is also how a deferred fault arrives.
#[cold]
pub fn stack_overflow(thread: &mut Mutator) -> Thrown {
    if thread.take_fault() {
        return bus_error(thread);
    }
    raise_exhausted(thread, Exception::StackOverflowError, None)
}

/// `message` is ASCII.
#[cold]
pub fn out_of_memory(thread: &mut Mutator, message: &str) -> Thrown {
    events::announce(|listener| listener.memory_exhausted(thread, message));
    raise_exhausted(thread, Exception::OutOfMemoryError, Some(message))
}

/// The options that act on an `OutOfMemoryError` are not meant for this one.
#[cold]
pub fn out_of_threads(thread: &mut Mutator) -> Thrown {
    let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
    raise_exhausted(thread, Exception::OutOfMemoryError, Some(message))
}

#[cold]
pub fn null_pointer(thread: &mut Mutator) -> Thrown {
    raise!(thread, NullPointerException)
}

#[cold]
pub fn division_by_zero(thread: &mut Mutator) -> Thrown {
    raise!(thread, ArithmeticException, "/ by zero")
}

#[cold]
pub fn index_out_of_bounds(thread: &mut Mutator, index: i32, length: usize) -> Thrown {
    raise!(thread, ArrayIndexOutOfBoundsException, "Index {index} out of bounds for length {length}")
}

#[cold]
pub fn array_store(thread: &mut Mutator, value: ClassRef) -> Thrown {
    raise!(thread, ArrayStoreException, "{value}")
}

#[cold]
pub fn class_cast(thread: &mut Mutator, from: ClassRef, to: ClassRef) -> Thrown {
    let places = crate::describe::places(thread, from, to);
    raise!(thread, ClassCastException, "class {from} cannot be cast to class {to} ({places})")
}

#[cold]
pub fn not_owner(thread: &mut Mutator) -> Thrown {
    Exception::IllegalMonitorStateException.raise(thread, Some(NOT_OWNER))
}

#[cold]
pub fn interface_not_implemented(thread: &mut Mutator, receiver: ClassRef, interface: ClassRef) -> Thrown {
    raise!(
        thread,
        IncompatibleClassChangeError,
        "Class {receiver} does not implement the requested interface {interface}"
    )
}

#[cold]
pub fn bus_error(thread: &mut Mutator) -> Thrown {
    Failure::bus_error().raise(thread)
}
