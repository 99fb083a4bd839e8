//! `-XX:TimeProfile`. Times are milliseconds of processor time, but for the duration.

use serde::{Deserialize, Serialize};

use crate::{Format, words};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TimeProfile {
    pub command: String,
    pub jdk: String,
    pub interval_ms: f64,
    pub duration_ms: f64,
    /// Of the whole process, and of the threads that run no Java code.
    pub process_ms: f64,
    pub compiler_ms: f64,
    pub collector_ms: f64,
    /// Samples for which there was no room.
    pub lost: u64,
    pub threads: Vec<ThreadTime>,
    pub methods: Vec<Method>,
    pub frames: Vec<Frame>,
    /// The tree of calls: the index of the caller's node, which is a lower one, and that of a frame.
    pub nodes: Vec<(Option<u32>, u32)>,
    pub leaves: Vec<Leaf>,
    pub deoptimisations: Vec<Deoptimisation>,
}

impl Format for TimeProfile {
    const NAME: &str = "peaberry-time-profile";
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadTime {
    pub name: String,
    pub ms: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Method {
    /// `pkg.Class.name`
    pub name: String,
    pub descriptor: String,
    pub file: Option<String>,
    pub jdk: bool,
    /// Why it, or one of its loops, is not compiled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
}

/// A place in a method, as one tier runs it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub method: u32,
    pub line: Option<u16>,
    pub tier: Tier,
    pub inlined: bool,
    /// Why the call that it makes there was not inlined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_inlined: Option<String>,
}

words! {
    Tier {
        Interpreted = "interpreted",
        Quick = "quick",
        Optimised = "optimised",
        Native = "native",
    }
}

/// The samples with one stack and one activity.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leaf {
    /// `None` if there was no Java frame.
    pub node: Option<u32>,
    pub activity: Activity,
    pub samples: u64,
    pub ms: f64,
}

words! {
    /// What a thread was doing for its innermost frame.
    Activity {
        Bytecode = "bytecode",
        /// Entering or leaving compiled code.
        Linkage = "linkage",
        /// In the stub of an inline cache.
        Dispatch = "dispatch",
        /// Counting calls for a dispatch profile.
        Counting = "counting",
        Vm = "vm",
        Collector = "collector",
        Native = "native",
        /// The stack could not be walked.
        Unknown = "unknown",
    }
}

/// The frames of a compiled method that have given up at one place for one reason.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deoptimisation {
    pub compiled: u32,
    pub method: u32,
    pub line: Option<u16>,
    pub reason: String,
    pub count: u64,
}
