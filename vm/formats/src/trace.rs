//! `-XX:TraceFile`: a line of JSON for the [`Header`], then one for each [`Event`], so that it can be written as the
//! program runs.

use std::io::{
    Write, {self},
};

use serde::{Deserialize, Serialize};

use crate::profile::{CompilerEvent, State};
use crate::{Fault, Format, ReadError};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub command: String,
    /// The patterns of `-XX:TraceMethods`.
    pub methods: Vec<String>,
}

impl Format for Header {
    const NAME: &str = "peaberry-trace";
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Step(Step),
    /// The method has used up its steps.
    Limit {
        method: String,
    },
    /// A constant-pool entry has been resolved.
    Resolved {
        class: String,
        index: u16,
        symbolic: String,
        resolved: String,
    },
    /// An inline cache has changed.
    Cache {
        ms: f64,
        method: String,
        bci: u16,
        line: Option<u16>,
        compiled: bool,
        state: State,
        class: String,
    },
    Compiler(CompilerEvent),
    /// The VM has ended in an orderly way.
    End {
        ms: f64,
    },
}

/// An interpreted frame, just before one of its instructions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub thread: String,
    /// How many frames of traced methods lie below it.
    pub depth: usize,
    pub method: String,
    pub file: Option<String>,
    pub line: Option<u16>,
    pub bci: u16,
    pub instruction: String,
    /// Those that hold a value.
    pub locals: Vec<Local>,
    /// The bottom first. A long or double is one entry.
    pub stack: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Local {
    pub slot: u16,
    /// From the `LocalVariableTable`.
    pub name: Option<String>,
    pub value: String,
}

impl Event {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer(&mut *out, self)?;
        out.write_all(b"\n")
    }
}

/// Fails unless the trace is whole.
pub fn read(bytes: &[u8]) -> Result<(Header, Vec<Event>), ReadError> {
    let error = |fault| ReadError { expected: Header::NAME, fault };
    let (first, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').unwrap_or(bytes.len()));
    let header = crate::read(first)?;
    match serde_json::Deserializer::from_slice(rest).into_iter().collect::<Result<Vec<_>, _>>() {
        Ok(events) if matches!(events.last(), Some(Event::End { .. })) => Ok((header, events)),
        Err(cause) if !cause.is_eof() => Err(error(Fault::Damaged(cause.to_string()))),
        _ => Err(error(Fault::CutOff)),
    }
}
