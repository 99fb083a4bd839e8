//! `peaberry-lab`: studies Peaberry from the outside, through its command line and the files that it writes.

mod attach;
mod bench;
mod compare;
mod diff;
mod dispatch;
mod explain;
mod java;
mod profile;
mod progress;
mod report;
mod sites;
mod sources;
mod statistics;
mod trace;

use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use crate::report::Output;

#[derive(Parser)]
#[command(about, version, after_help = "Example: peaberry-lab sites --html report.html -- -jar app.jar")]
struct Lab {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Command {
    /// Shows where a program's time goes, and why hot code is not faster
    Profile(profile::Settings),
    /// Ranks a program's call sites by dispatch cost, with the classes that each met
    Sites(sites::Settings),
    /// Compares two profiles, and can fail when a hot site has degraded
    Diff(diff::Settings),
    /// Runs a program in each execution mode and on HotSpot, and compares output, time and memory
    Compare(compare::Settings),
    /// Measures nanoseconds per call for each kind of call, beside HotSpot
    Dispatch(dispatch::Settings),
    /// Prints a class's vtable and itables, and walks through the resolution and selection of a call
    Explain(explain::Settings),
    /// Follows methods step by step: frames, constant-pool entries, caches and compilations
    Trace(trace::Settings),
    /// Runs the repository's benchmarks on Peaberry and HotSpot in turn, and prints the ratios
    Bench(bench::Settings),
    /// Prints a script that completes the lab's commands and options in a shell
    #[command(after_help = "Example: source <(peaberry-lab completions bash)")]
    Completions {
        /// The shell
        shell: Shell,
    },
}

/// Why a command did not succeed, in words for the user.
pub enum Failure {
    /// It has made its report, which holds bad news.
    Finding(String),
    /// It could not do its work.
    Error(String),
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Error(message)
    }
}

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// Clap's tips would have the user escape one letter of an option of `java`, such as the `-c` of `-cp`.
fn with_advice(mut error: clap::Error) -> clap::Error {
    let is_long = error.get(ContextKind::InvalidArg).is_some_and(|word| word.to_string().starts_with("--"));
    if error.kind() == ErrorKind::UnknownArgument && !is_long {
        let tip = "the arguments for java come last, after '--', as in: peaberry-lab sites -- -jar app.jar";
        error.insert(ContextKind::Suggested, clap::error::ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

fn completions(shell: Shell, output: &Output) -> Result {
    if output.has_files() {
        return Err(Failure::Error("completions makes no report for --json or --html".into()));
    }
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Lab::command(), env!("CARGO_BIN_NAME"), &mut script);
    // For Bash it spells the hyphen of the lab's name in two ways, and would then match no subcommand.
    report::print(String::from_utf8_lossy(&script).replace("peaberry__subcmd__lab", "peaberry__lab").as_bytes())
}

fn main() -> ExitCode {
    let Lab { command, output } = Lab::try_parse().unwrap_or_else(|error| with_advice(error).exit());
    let outcome = output.check().and_then(|()| match command {
        Command::Profile(settings) => settings.run(&output),
        Command::Sites(settings) => settings.run(&output),
        Command::Diff(settings) => settings.run(&output),
        Command::Compare(settings) => settings.run(&output),
        Command::Dispatch(settings) => settings.run(&output),
        Command::Explain(settings) => settings.run(&output),
        Command::Trace(settings) => settings.run(&output),
        Command::Bench(settings) => settings.run(&output),
        Command::Completions { shell } => completions(shell, &output),
    });
    let (message, code) = match outcome {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Finding(message)) => (message, 1),
        Err(Failure::Error(message)) => (message, 2),
    };
    eprintln!("peaberry-lab: {}", Vec::from_iter(message.lines().map(report::visible)).join("\n"));
    ExitCode::from(code)
}

#[cfg(test)]
mod tests {
    use peaberry_formats::{Format, read, write};

    use super::*;

    /// A sample still reads, and nothing in it is lost.
    fn check<T: Format + serde::de::DeserializeOwned>(sample: &str) {
        let mut written = Vec::new();
        write(&mut written, &read::<T>(sample.as_bytes()).unwrap()).unwrap();
        let value = |bytes| serde_json::from_slice::<serde_json::Value>(bytes).unwrap();
        assert_eq!(value(&written), value(sample.as_bytes()));
    }

    #[test]
    fn each_version_of_each_format_has_a_sample() {
        check::<bench::Results>(include_str!("../samples/benchmarks-1.json"));
        check::<compare::Comparison>(include_str!("../samples/comparison-1.json"));
        check::<diff::Difference>(include_str!("../samples/diff-1.json"));
        check::<dispatch::Costs>(include_str!("../samples/dispatch-costs-1.json"));
        check::<trace::Trace>(include_str!("../samples/trace-report-1.json"));
    }
}
