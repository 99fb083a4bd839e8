//! Looking into a VM that is running or has failed: thread and heap dumps, the commands of `jcmd`, and crash reports.

mod arguments;
pub(crate) mod attach;
pub(crate) mod commands;
pub mod crash;
pub(crate) mod heap_dump;
pub(crate) mod java_snapshot;
pub(crate) mod recordings;

pub(crate) mod snapshot;
pub(crate) mod thread_dump;

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use peaberry_platform::process::with_process_id;
use peaberry_runtime::Mutator;
use peaberry_runtime::events::Listener;
use peaberry_vm::{ending, vm};

pub(crate) struct Diagnostics;

impl Listener for Diagnostics {
    fn dump_requested(&self, thread: &mut Mutator) {
        if !attach::start_if_asked() {
            on_quit(thread);
        }
    }

    fn memory_exhausted(&self, thread: &mut Mutator, message: &str) {
        on_out_of_memory(thread, message);
    }
}

/// Prints to standard output without holding up the program, because nobody may be reading.
fn say(thread: &mut Mutator, text: String) {
    thread.blocked(|| say!("{text}"));
}

/// What SIGQUIT asks for. Allocates nothing in the heap.
fn on_quit(thread: &mut Mutator) {
    let dump = thread_dump::text(thread);
    say(thread, dump);
    if vm().options.print_class_histogram {
        let histogram = commands::class_histogram(thread);
        say(thread, histogram);
    }
}

/// Runs the commands of `-XX:OnError` or `-XX:OnOutOfMemoryError`.
fn run_commands(commands: &[String]) {
    for command in commands.iter().map(|command| with_process_id(command)) {
        say!("#   Executing /bin/sh -c \"{command}\"...");
        if let Err(error) = Command::new("/bin/sh").args(["-c", &command]).status() {
            say!("#   It cannot be run: {error}");
        }
    }
}

/// Does what the options ask for when the heap or the class space first runs out. A safepoint.
fn on_out_of_memory(thread: &mut Mutator, message: &str) {
    static HAS_HAPPENED: AtomicBool = AtomicBool::new(false);
    if HAS_HAPPENED.swap(true, Ordering::Relaxed) {
        return;
    }
    let options = &vm().options;
    if options.heap_dump_on_out_of_memory_error {
        let named = PathBuf::from(with_process_id(options.heap_dump_path.as_deref().unwrap_or(".")));
        let level = options.heap_dump_gzip_level;
        let default = with_process_id(if level > 0 { "java_pid%p.hprof.gz" } else { "java_pid%p.hprof" });
        let path = if named.is_dir() { named.join(default) } else { named };
        say(thread, format!("java.lang.OutOfMemoryError: {message}\nDumping heap to {} ...", path.display()));
        let (Ok(outcome) | Err(outcome)) = heap_dump::write(thread, &path, level, false);
        say(thread, outcome);
    }
    thread.blocked(|| run_commands(&options.on_out_of_memory_error));
    if options.crash_on_out_of_memory_error {
        say(thread, format!("Aborting due to java.lang.OutOfMemoryError: {message}"));
        crash::report(format_args!("OutOfMemory encountered: {message}"), None);
    } else if options.exit_on_out_of_memory_error {
        say(thread, format!("Terminating due to java.lang.OutOfMemoryError: {message}"));
        ending::halt(3);
    }
}
