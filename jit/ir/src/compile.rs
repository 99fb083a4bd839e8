//! The way in: what to compile, and how.

use std::fmt;

use crate::{Environment, Graph, MethodId, builder, passes};

/// Builds and optimises the graph of a method. With `osr_bci`, it starts at that loop header.
pub fn compile(
    env: &dyn Environment,
    method: MethodId,
    osr_bci: Option<u32>,
    options: &Options,
) -> Result<Graph, Refusal> {
    passes::optimise(builder::build(env, method, osr_bci, options)?, env, options)
}

/// What [`Options::disabled`] can switch off.
pub const PASSES: [&str; 16] = [
    "inline",
    "plan",
    "probes",
    "hierarchy",
    "intrinsics",
    "rotate",
    "escape",
    "partial-escape",
    "select",
    "hoist",
    "range-checks",
    "unswitch",
    "peel",
    "unroll",
    "vectorise",
    "locks",
];

/// Switches for one compilation.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Names of passes to skip.
    pub disabled: Vec<String>,
    /// Guess nothing from profiles, because the method keeps deoptimising.
    pub cautious: bool,
    /// Spend as little time as will do: inline only the smallest methods, run no pass, and count loop iterations.
    pub quick: bool,
    /// Keep every local at each call, and deoptimise right after it if the code has been invalidated.
    pub is_debugged: bool,
    /// Leave throwing and catching to the interpreter.
    pub reports_exceptions: bool,
    /// Let every loop deoptimise at its poll, so that an asynchronous exception can end it.
    pub polls_deoptimise: bool,
    /// Print the graph to standard error after each pass.
    pub dump: bool,
    /// Check the graph's invariants after each pass.
    pub verify: bool,
}

impl Options {
    pub(crate) fn is_enabled(&self, pass: &str) -> bool {
        (!self.quick || matches!(pass, "inline" | "hierarchy" | "intrinsics"))
            && !self.disabled.iter().any(|name| name == pass)
    }
}

/// Why a method was not compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(pub String);

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}
