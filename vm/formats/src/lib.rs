//! The files that the VM writes and the lab reads. `docs/formats.md` describes each field.
//!
//! Every file is JSON that starts with the name and version of its format. Adding a field keeps the version, so
//! readers pass over fields that they do not know; changing or removing one raises it.

#![forbid(unsafe_code)]

pub mod explanation;
pub mod profile;
pub mod time;
pub mod trace;

use std::fmt;
use std::io::{
    Write, {self},
};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The body of a file.
pub trait Format: Serialize {
    const NAME: &str;
    const VERSION: u32;
}

#[derive(Serialize)]
struct Labelled<'a, T> {
    format: &'static str,
    version: u32,
    #[serde(flatten)]
    body: &'a T,
}

#[derive(Deserialize)]
struct Label {
    format: Option<String>,
    version: Option<u32>,
}

/// Writes one line.
pub fn write<T: Format>(out: &mut dyn Write, body: &T) -> io::Result<()> {
    serde_json::to_writer(&mut *out, &Labelled { format: T::NAME, version: T::VERSION, body })?;
    out.write_all(b"\n")
}

pub fn read<T: Format + DeserializeOwned>(bytes: &[u8]) -> Result<T, ReadError> {
    let error = |fault| ReadError { expected: T::NAME, fault };
    // Editors on Windows start a file with a byte order mark.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // serde_json calls a number that ends at its sign, point or exponent invalid.
    let is_cut_off = |cause: &serde_json::Error| {
        cause.is_eof() || serde_json::from_slice::<Label>(&[bytes, b"0"].concat()).is_err_and(|cause| cause.is_eof())
    };
    let label = serde_json::from_slice(bytes).map_err(|cause| match is_cut_off(&cause) {
        true if bytes.trim_ascii().is_empty() => Fault::Empty,
        true => Fault::CutOff,
        false => Fault::Foreign(cause.to_string()),
    });
    match label.map_err(error)? {
        Label { format: None, .. } => Err(Fault::Foreign("it names no format".into())),
        Label { format: Some(other), .. } if other != T::NAME => Err(Fault::Foreign(format!("it is a {other:.60?}"))),
        Label { version: None | Some(0), .. } => Err(Fault::Damaged("it has no version".into())),
        Label { version: Some(found), .. } if found > T::VERSION => Err(Fault::Newer { found, known: T::VERSION }),
        _ => serde_json::from_slice(bytes).map_err(|cause| Fault::Damaged(cause.to_string())),
    }
    .map_err(error)
}

/// Reads as the rest of a sentence that starts with the file's name.
#[derive(Debug)]
pub struct ReadError {
    expected: &'static str,
    pub fault: Fault,
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    Empty,
    CutOff,
    Foreign(String),
    Newer { found: u32, known: u32 },
    Damaged(String),
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let expected = self.expected;
        match &self.fault {
            Fault::Empty => write!(f, "is empty: the VM writes it at exit, so it is still running or was killed"),
            Fault::CutOff => write!(f, "is cut off: it ends in the middle of its data"),
            Fault::Foreign(why) => write!(f, "is not a {expected} ({why})"),
            Fault::Newer { found, known } => {
                write!(f, "is a {expected} of version {found}, newer than the {known} known here: update Peaberry")
            }
            Fault::Damaged(why) => write!(f, "is a damaged {expected}: {why}"),
        }
    }
}

impl std::error::Error for ReadError {}

/// Defines an enum whose variants are written, and shown, as the given words.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)*
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $word,)* })
            }
        }
    };
}
pub(crate) use words;
