//! The two VMs, and running the user's program on Peaberry for a file that it writes.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicI32, Ordering};
use std::{env, fs, thread};

use indicatif::ProgressBar;
use peaberry_jdk::Jdk;
use tempfile::TempDir;

use crate::{Failure, Result, progress};

pub fn jdk() -> Result<Jdk> {
    Ok(Jdk::locate().map_err(|error| error.to_string())?)
}

pub fn hotspot() -> Result<Command> {
    // The `java` of a made home is Peaberry.
    Ok(Command::new(jdk()?.original_home().join("bin/java")))
}

/// The executable that `PEABERRY` names, or the one beside the lab, or the one on `PATH`.
pub fn peaberry() -> Command {
    let beside = env::current_exe().ok().map(|lab| lab.with_file_name("peaberry")).filter(|path| path.is_file());
    Command::new(env::var_os("PEABERRY").map(PathBuf::from).or(beside).unwrap_or("peaberry".into()))
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().map_err(|error| {
        let program = command.get_program().to_string_lossy();
        let advice = if program == "peaberry" { "; build it with: cargo build --release" } else { "" };
        format!("cannot run {program}: {error}{advice}").into()
    })
}

pub fn scratch() -> Result<TempDir> {
    Ok(tempfile::tempdir().map_err(|error| format!("cannot make a temporary directory: {error}"))?)
}

/// `-XX:name=value`
pub fn option(name: &str, value: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([OsStr::new(&format!("-XX:{name}=")), value.as_ref()])
}

/// Reads after "the program".
pub fn ending(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with code {code}"),
        None => format!("was killed by signal {}", status.signal().unwrap_or_default()),
    }
}

/// The end of what a failed command wrote, to follow a message.
pub fn last_words(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(20)..]
        .iter()
        .map(|line| format!("\n  {:.300}", line.replace('\t', "    ")))
        .collect()
}

/// Reads a file that is named where a program could be meant.
pub fn read_saved(path: &Path) -> Result<Vec<u8>> {
    if path.extension().is_some_and(|end| end == "java" || end == "jar") {
        let (name, option) = (path.display(), if path.extension() == Some("jar".as_ref()) { "-jar " } else { "" });
        return Err(format!("{name} is a program, not a profile; to run it, end with: -- {option}{name}").into());
    }
    Ok(fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?)
}

/// A file that the VM has written about a run.
pub struct Observation {
    pub bytes: Vec<u8>,
    pub status: ExitStatus,
}

impl Observation {
    /// For when the report has been made.
    pub fn verdict(&self) -> Result {
        match self.status.code() {
            Some(0) => Ok(()),
            Some(130 | 143) if STOP_SIGNAL.load(Ordering::Relaxed) != 0 => Ok(()),
            _ => Err(Failure::Finding(format!("the program {}; the report covers it up to then", ending(self.status)))),
        }
    }

    /// For when there is nothing to report.
    pub fn failure(&self) -> Failure {
        format!("the program {} before there was anything to report", ending(self.status)).into()
    }
}

/// Runs the program with the user's input and output, and with `-XX:file_option=` a file.
pub fn observe(file_option: &str, options: &[OsString], program: &[OsString]) -> Result<Observation> {
    let directory = scratch()?;
    let (file, mut command) = (directory.path().join("observed"), peaberry());
    command.arg(option(file_option, &file)).args(options).args(program);
    let spinner = progress::spinner("running the program; Ctrl-C stops it and reports");
    // What goes to the terminal has to take turns with the spinner.
    if !spinner.is_hidden() {
        command.stderr(Stdio::piped());
        command.stdout(if io::stdout().is_terminal() { Stdio::piped() } else { Stdio::inherit() });
    }
    let mut child = spawn(&mut command)?;
    let status = outliving_signals(child.id(), || {
        thread::scope(|scope| {
            let (stdout, spinner) = (child.stdout.take(), &spinner);
            scope.spawn(move || stdout.map(|from| relay(from, io::stdout(), spinner)));
            child.stderr.take().into_iter().for_each(|from| relay(from, io::stderr(), spinner));
        });
        child.wait()
    });
    let status = status.map_err(|error| format!("cannot wait for the program: {error}"))?;
    let observation = Observation { bytes: fs::read(&file).unwrap_or_default(), status };
    if observation.bytes.is_empty() { Err(observation.failure()) } else { Ok(observation) }
}

fn relay(mut from: impl Read, mut to: impl Write, spinner: &ProgressBar) {
    let mut buffer = [0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        // The spinner would write over a prompt.
        if buffer[length - 1] != b'\n' {
            spinner.finish_and_clear();
        }
        let _ = spinner.suspend(|| to.write_all(&buffer[..length]).and_then(|()| to.flush()));
    }
}

static CHILD: AtomicI32 = AtomicI32::new(0);
static STOP_SIGNAL: AtomicI32 = AtomicI32::new(0);

/// While `wait` runs, SIGINT and SIGTERM end the child in an orderly way and leave the lab to report.
fn outliving_signals<R>(child: u32, wait: impl FnOnce() -> R) -> R {
    extern "C" fn pass_on(signal: i32) {
        // A program whose shutdown hangs gets no second chance.
        let signal = if STOP_SIGNAL.swap(signal, Ordering::Relaxed) == 0 { libc::SIGTERM } else { libc::SIGKILL };
        // SAFETY: `kill` may be called in a handler, and the process is the lab's child.
        unsafe { libc::kill(CHILD.load(Ordering::Relaxed), signal) };
    }
    CHILD.store(child as i32, Ordering::Relaxed);
    // SAFETY: the handler does only what a handler may.
    let install = |signal, handler| unsafe { libc::signal(signal, handler) };
    let before = [libc::SIGINT, libc::SIGTERM].map(|signal| (signal, install(signal, pass_on as *const () as usize)));
    let result = wait();
    before.into_iter().for_each(|(signal, handler)| _ = install(signal, handler));
    result
}
