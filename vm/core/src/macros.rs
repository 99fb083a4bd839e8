//! Raising exceptions.

/// Makes a new exception pending: `raise!(thread, ArithmeticException, "/ by {}", "zero")` is a `Thrown`.
#[macro_export]
macro_rules! raise {
    ($thread:expr, $exception:ident) => {
        $crate::Exception::$exception.raise($thread, None)
    };
    ($thread:expr, $exception:ident, $($message:tt)+) => {{
        let message = ::std::fmt::format(format_args!($($message)+));
        $crate::Exception::$exception.raise($thread, Some(&message))
    }};
}

/// Returns from the function with a new exception; the arguments are those of [`raise!`].
#[macro_export]
macro_rules! throw {
    ($($arguments:tt)+) => {
        return Err($crate::raise!($($arguments)+))
    };
}
