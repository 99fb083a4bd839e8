//! The lab and the VM's observers, used as people use them.

mod commands;
mod pages;
mod policies;
mod profile;
mod time;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use peaberry_harness::{Program, Run, Vm, jdk};
use serde_json::Value;
use tempfile::TempDir;

/// A working directory that has a program's class files in `classes`.
struct Desk(TempDir);

impl Desk {
    /// `path` is below `bench`.
    fn with(path: &str) -> Self {
        Self(Program::named(&format!("bench/{path}")).working_directory())
    }

    fn command(&self, executable: PathBuf, words: &str) -> Command {
        let mut command = Command::new(executable);
        command.current_dir(&self.0).args(words.split_whitespace());
        command.env("PEABERRY", Vm::Peaberry.executable()).env("JAVA_HOME", &jdk().home).env("CLASSPATH", "classes");
        command.env("LC_ALL", "C.UTF-8");
        command
    }

    fn peaberry(&self, words: &str) -> Run {
        Run::of(&mut self.command(Vm::Peaberry.executable(), words))
    }

    fn lab_command(&self, words: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_peaberry-lab").into(), words)
    }

    fn lab(&self, words: &str) -> Run {
        Run::of(&mut self.lab_command(words))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }
}

/// Some line of the output has all of `words`.
#[track_caller]
fn says(run: &Run, words: &[&str]) {
    assert!(!run.lines_with(words).is_empty(), "no line has {words:?}:\n{}{}", run.stdout, run.stderr);
}
