//! The flight recorder. `docs/profilers.md` is its manual.
//!
//! The JDK's `jdk.jfr` module owns recordings, settings, the repository and the commands. The VM gives it events of
//! its own, memory for those that are Java classes, and the chunks' files. Until that module is used, all that runs is
//! the extension of event classes.

mod encoding;
#[macro_use]
mod schema;
mod subjects;

mod buffer;
#[macro_use]
mod constants;

mod chunk;
pub(crate) mod event_classes;

mod store;

mod degraded;
mod output;
mod periodic;
mod samples;
mod string_pool;

pub(crate) mod writers;

mod events;

pub(crate) mod natives;
