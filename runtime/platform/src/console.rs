//! The VM's own messages. A full disk or a closed pipe loses them, and is no reason to stop the program.

use std::fmt::Arguments;
use std::io::{self, Write};
use std::sync::OnceLock;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stream {
    Stdout,
    Stderr,
}

type Sink = Box<dyn Fn(Stream, &str) + Send + Sync>;

static SINK: OnceLock<Sink> = OnceLock::new();

/// Prints a line to standard output.
#[macro_export]
macro_rules! say {
    ($($text:tt)+) => {
        $crate::console::print($crate::console::Stream::Stdout, format_args!("{}\n", format_args!($($text)+)))
    };
}

/// Prints a line to standard error.
#[macro_export]
macro_rules! complain {
    ($($text:tt)+) => {
        $crate::console::print($crate::console::Stream::Stderr, format_args!("{}\n", format_args!($($text)+)))
    };
}

/// Sends all later messages to `sink`, which may pass them on to [`write`].
pub fn redirect(sink: impl Fn(Stream, &str) + Send + Sync + 'static) {
    SINK.get_or_init(|| Box::new(sink));
}

pub fn print(stream: Stream, text: Arguments) {
    let text = text.to_string();
    SINK.get().map_or_else(|| write(stream, &text), |sink| sink(stream, &text));
}

/// In one piece, so that it does not mix with the program's output.
pub fn write(stream: Stream, text: &str) {
    let _ = match stream {
        Stream::Stdout => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
        Stream::Stderr => io::stderr().write_all(text.as_bytes()),
    };
}
