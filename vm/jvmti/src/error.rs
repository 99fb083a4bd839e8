//! `jvmtiError`

use peaberry_runtime::Thrown;
use peaberry_vm::debug::Refusal;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Error(pub u32);

pub type Result<T = ()> = std::result::Result<T, Error>;

macro_rules! errors {
    ($($name:ident = $number:literal)*) => {
        #[allow(dead_code, reason = "each has a name, whether or not this VM gives it")]
        impl Error {
            $(pub const $name: Self = Self($number);)*

            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($number => Some(concat!("JVMTI_ERROR_", stringify!($name))),)*
                    _ => None,
                }
            }
        }
    };
}

errors! {
    NONE = 0 INVALID_THREAD = 10 INVALID_THREAD_GROUP = 11 INVALID_PRIORITY = 12 THREAD_NOT_SUSPENDED = 13
    THREAD_SUSPENDED = 14 THREAD_NOT_ALIVE = 15 INVALID_OBJECT = 20 INVALID_CLASS = 21 CLASS_NOT_PREPARED = 22
    INVALID_METHODID = 23 INVALID_LOCATION = 24 INVALID_FIELDID = 25 INVALID_MODULE = 26 NO_MORE_FRAMES = 31
    OPAQUE_FRAME = 32 TYPE_MISMATCH = 34 INVALID_SLOT = 35 DUPLICATE = 40 NOT_FOUND = 41 INVALID_MONITOR = 50
    NOT_MONITOR_OWNER = 51 INTERRUPT = 52 INVALID_CLASS_FORMAT = 60 CIRCULAR_CLASS_DEFINITION = 61
    FAILS_VERIFICATION = 62 UNSUPPORTED_REDEFINITION_METHOD_ADDED = 63 UNSUPPORTED_REDEFINITION_SCHEMA_CHANGED = 64
    INVALID_TYPESTATE = 65 UNSUPPORTED_REDEFINITION_HIERARCHY_CHANGED = 66 UNSUPPORTED_REDEFINITION_METHOD_DELETED = 67
    UNSUPPORTED_VERSION = 68 NAMES_DONT_MATCH = 69 UNSUPPORTED_REDEFINITION_CLASS_MODIFIERS_CHANGED = 70
    UNSUPPORTED_REDEFINITION_METHOD_MODIFIERS_CHANGED = 71 UNSUPPORTED_REDEFINITION_CLASS_ATTRIBUTE_CHANGED = 72
    UNSUPPORTED_OPERATION = 73 UNMODIFIABLE_CLASS = 79 UNMODIFIABLE_MODULE = 80 NOT_AVAILABLE = 98
    MUST_POSSESS_CAPABILITY = 99 NULL_POINTER = 100 ABSENT_INFORMATION = 101 INVALID_EVENT_TYPE = 102
    ILLEGAL_ARGUMENT = 103 NATIVE_METHOD = 104 CLASS_LOADER_UNSUPPORTED = 106 OUT_OF_MEMORY = 110 ACCESS_DENIED = 111
    WRONG_PHASE = 112 INTERNAL = 113 UNATTACHED_THREAD = 115 INVALID_ENVIRONMENT = 116
}

pub fn require(condition: bool, otherwise: Error) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// The exception is dropped when the function returns.
impl From<Thrown> for Error {
    fn from(_: Thrown) -> Self {
        Self::INTERNAL
    }
}

impl From<Refusal<'_>> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::NoSuchFrame => Self::NO_MORE_FRAMES,
            Refusal::Opaque | Refusal::Removed(_) => Self::OPAQUE_FRAME,
            Refusal::NoSuchLocal => Self::INVALID_SLOT,
            Refusal::WrongType => Self::TYPE_MISMATCH,
        }
    }
}
