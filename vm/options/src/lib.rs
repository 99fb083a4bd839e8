//! The `java` command line, in the same two layers as the JDK's.
//!
//! [`CommandLine`] is the launcher's layer: it expands argument files, `JDK_JAVA_OPTIONS` and class-path wildcards,
//! and yields what to launch and a list of VM option strings. [`VmOptions`] is the layer behind `JNI_CreateJavaVM`:
//! it adds `JAVA_TOOL_OPTIONS` and `_JAVA_OPTIONS` to such a list and turns it into settings, by one table.
//!
//! Arguments stay bytes throughout. Only the class library knows the platform's encoding.

#![deny(clippy::print_stdout, clippy::print_stderr)]

mod assertions;
mod class_path;
mod command_line;
mod control_groups;
mod decorators;
mod flag_value;
mod flags;
mod log;
mod machine;
mod text;
mod tools;
mod words;

// The knot of the table, whose rows act on the parser that reads it.
mod compile_commands;
mod intrinsics;
mod parser;
mod settings;
mod table;

use std::fmt;

pub use assertions::{AssertionDirective, Assertions};
pub use command_line::{CommandLine, Launch, LaunchMode, Query, Stream};
pub use compile_commands::{CompileCommand, CompileCommands};
pub use flag_value::FlagValue;
pub use flags::{Flag, Origin};
pub use intrinsics::Intrinsics;
pub use log::{Log, offer_logs_to};
pub use machine::Machine;
pub use settings::{Agent, ExecutionMode, InlineCaches, VM_NAME, Verification};
pub use table::{VmOptions, manual};
pub use text::parse_size;
pub use tools::{TOOLS, Tool};

/// A mistake on the command line. The message names its cause; the launcher prints it and exits with 1.
#[derive(Debug, PartialEq, Eq)]
pub struct Error(pub String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

type Result<T, E = Error> = std::result::Result<T, E>;

/// Looks up an environment variable.
type Environment<'a> = &'a dyn Fn(&str) -> Option<std::ffi::OsString>;

#[cfg(test)]
fn test_jdk(feature: u32) -> peaberry_jdk::Jdk {
    let version = format!("{feature}.0.1");
    peaberry_jdk::Jdk {
        home: "/jdk".into(),
        release: peaberry_jdk::Release::numbered(feature).unwrap(),
        runtime_version: version.clone(),
        version,
        implementor: "".into(),
    }
}
