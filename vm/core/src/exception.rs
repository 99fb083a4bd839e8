//! Raising and catching Java exceptions in the VM's own code.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use peaberry_classfile::Mutf8;
use peaberry_platform::fatal;
use peaberry_runtime::root::Strength;
use peaberry_runtime::{ClassRef, Handle, Loader, Obj, Root, Thread, Thrown, Throws, events};

use crate::known::{KnownField, KnownMethod, Reference, THROWABLE};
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
    pub fn class(self, thread: &Thread) -> Throws<ClassRef> {
        loading::boot_class(thread, self.name())
    }

    pub fn is_instance(self, object: Obj) -> bool {
        let class = Loader::boot().find(Mutf8::new(self.name().as_bytes()));
        class.is_some_and(|class| object.class().is_subtype_of(class))
    }

    #[cold]
    #[inline(never)]
    pub fn is_pending(self, thread: &Thread) -> bool {
        thread.pending_exception.get().is_some_and(|pending| self.is_instance(pending))
    }

    #[cold]
    pub fn raise(self, thread: &Thread, message: Option<&str>) -> Thrown {
        if !vm().can_throw() {
            fatal(format_args!("cannot start the class library: {}: {}", self.name(), message.unwrap_or_default()));
        }
        thread.pending_exception.set(None);
        thread.scope(|| pend(thread, self.class(thread).and_then(|class| new(thread, class, message))))
    }

    #[cold]
    pub fn raise_with_cause(self, thread: &Thread, message: Option<&str>, cause: Handle) -> Thrown {
        let made = self.class(thread).and_then(|class| new(thread, class, message));
        pend(thread, made.and_then(|exception| set_cause(thread, exception, cause)))
    }

    /// Raises an exception whose constructor takes nothing but its cause.
    #[cold]
    pub fn wrap(self, thread: &Thread, cause: Handle) -> Thrown {
        let construct = |class| call::construct(thread, class, "(Ljava/lang/Throwable;)V", &[cause.into()]);
        pend(thread, self.class(thread).and_then(construct))
    }
}

/// An exception that has been decided on where Java code cannot run.
#[derive(Debug)]
pub struct Failure(pub Exception, pub String);

impl Failure {
    pub fn raise(self, thread: &Thread) -> Thrown {
        self.0.raise(thread, Some(&self.1))
    }
}

pub fn new(thread: &Thread, class: ClassRef, message: Option<&str>) -> Throws<Handle> {
    match message {
        Some(text) => call::construct(thread, class, "(Ljava/lang/String;)V", &[strings::new(thread, text)?.into()]),
        None => call::construct(thread, class, "()V", &[]),
    }
}

/// Sets the cause even where a constructor has ruled one out, and returns `exception`.
pub fn set_cause(thread: &Thread, exception: Handle, cause: Handle) -> Throws<Handle> {
    CAUSE.set(exception, Some(exception));
    INIT_CAUSE.call::<()>(thread, &[exception.into(), cause.into()]).map(|()| exception)
}

/// Makes `exception` pending.
pub fn rethrow(thread: &Thread, exception: Obj) -> Thrown {
    thread.pending_exception.set(Some(exception));
    Thrown
}

/// Makes a new exception pending, unless making it threw another.
pub fn pend(thread: &Thread, made: Throws<Handle>) -> Thrown {
    made.map_or(Thrown, |exception| rethrow(thread, exception.obj()))
}

/// As `Throwable.toString`, without running Java code.
pub fn summary(exception: Obj) -> String {
    match MESSAGE.get(exception) {
        Some(message) => format!("{}: {}", exception.class(), text::to_rust(message)),
        None => exception.class().to_string(),
    }
}

/// An error for when there is no memory to make one.
static SPARE_OUT_OF_MEMORY: OnceLock<Root> = OnceLock::new();
pub const HEAP_SPACE: &str = "Java heap space";

/// Runs once enough of the class library does to make an exception.
pub fn prepare(thread: &Thread) -> Throws<()> {
    vm().can_throw.store(true, Ordering::Relaxed);
    crate::linking::initialise(thread, Exception::StackOverflowError.class(thread)?)?;
    let spare = crate::objects::instantiate(thread, Exception::OutOfMemoryError.class(thread)?)?;
    MESSAGE.set(spare, Some(strings::new(thread, HEAP_SPACE)?));
    SPARE_OUT_OF_MEMORY.get_or_init(|| Root::new(Strength::Strong, Some(spare.obj())));
    Ok(())
}

/// Raises an error without running its constructor, for which there may be no room.
fn raise_exhausted(thread: &Thread, exception: Exception, message: Option<&str>) -> Thrown {
    let Some(spare) = SPARE_OUT_OF_MEMORY.get() else {
        fatal(format_args!("cannot start the class library: {} {}", exception.name(), message.unwrap_or_default()))
    };
    let make = || {
        let class = Loader::boot().find(Mutf8::new(exception.name().as_bytes()))?;
        let error = thread.handle(vm().heap.allocate_instance(thread, class)?);
        if let Some(message) = message {
            MESSAGE.set(error, Some(strings::try_from_latin1(thread, message.as_bytes())?));
        }
        backtrace::fill(thread, error);
        Some(error.obj())
    };
    thread.pending_exception.set(thread.scope(make).or_else(|| spare.get()));
    Thrown
}

/// For a failed stack check, which is also how a deferred fault arrives.
#[cold]
pub fn stack_overflow(thread: &Thread) -> Thrown {
    if thread.take_fault() {
        return bus_error(thread);
    }
    raise_exhausted(thread, Exception::StackOverflowError, None)
}

/// `message` is ASCII.
#[cold]
pub fn out_of_memory(thread: &Thread, message: &str) -> Thrown {
    events::announce(|listener| listener.memory_exhausted(thread, message));
    raise_exhausted(thread, Exception::OutOfMemoryError, Some(message))
}

/// The options that act on an `OutOfMemoryError` are not meant for this one.
#[cold]
pub fn out_of_threads(thread: &Thread) -> Thrown {
    let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
    raise_exhausted(thread, Exception::OutOfMemoryError, Some(message))
}

#[cold]
pub fn null_pointer(thread: &Thread) -> Thrown {
    raise!(thread, NullPointerException)
}

#[cold]
pub fn division_by_zero(thread: &Thread) -> Thrown {
    raise!(thread, ArithmeticException, "/ by zero")
}

#[cold]
pub fn index_out_of_bounds(thread: &Thread, index: i32, length: usize) -> Thrown {
    raise!(thread, ArrayIndexOutOfBoundsException, "Index {index} out of bounds for length {length}")
}

#[cold]
pub fn array_store(thread: &Thread, value: ClassRef) -> Thrown {
    raise!(thread, ArrayStoreException, "{value}")
}

#[cold]
pub fn class_cast(thread: &Thread, from: ClassRef, to: ClassRef) -> Thrown {
    let places = crate::describe::places(from, to);
    raise!(thread, ClassCastException, "class {from} cannot be cast to class {to} ({places})")
}

#[cold]
pub fn not_owner(thread: &Thread) -> Thrown {
    raise!(thread, IllegalMonitorStateException, "current thread is not owner")
}

#[cold]
pub fn interface_not_implemented(thread: &Thread, receiver: ClassRef, interface: ClassRef) -> Thrown {
    raise!(
        thread,
        IncompatibleClassChangeError,
        "Class {receiver} does not implement the requested interface {interface}"
    )
}

#[cold]
/// For `SIGBUS` in an `Unsafe` access.
pub fn bus_error(thread: &Thread) -> Thrown {
    raise!(thread, InternalError, "a fault occurred in an unsafe memory access operation")
}
