//! The `peaberry` command. Under the name of one of the JDK's tools, such as `javac`, it is that tool.

// Rust's own entry point ignores SIGPIPE and takes SIGSEGV. Both are the VM's to decide on.
#![no_main]
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod cache;
mod cached_home;

mod helper;
mod java_home;
mod program;

use std::error::Error;
use std::ffi::{OsString, c_int};
use std::path::Path;

use peaberry_jdk::Jdk;
use peaberry_options::{CommandLine, Query, Stream, TOOLS, VmOptions};
use peaberry_platform::{complain, say};
use peaberry_vm::{ending, threads};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    run().unwrap_or_else(|error| {
        complain!("Error: {error}");
        1
    })
}

fn run() -> Result<c_int> {
    let mut arguments = std::env::args_os();
    let command = arguments.next().unwrap_or_default();
    let name = Path::new(&command).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let (arguments, jdk): (Vec<OsString>, _) = (arguments.collect(), Jdk::locate()?);
    let line = match (TOOLS.iter().find(|tool| tool.name == name), &arguments[..]) {
        (Some(tool), _) => tool.parse(&jdk, arguments)?,
        (None, [option, rest @ ..]) if option == java_home::OPTION => return java_home::make(&jdk, rest).map(|()| 0),
        (None, [option, rest @ ..]) if option == "--list-cache" => return cache::list(rest).map(|()| 0),
        (None, [option, rest @ ..]) if option == "--clear-cache" => return cache::clear(rest).map(|()| 0),
        (None, _) => CommandLine::parse(&jdk, arguments)?,
    };
    match line.query {
        Some(Query::FullVersion(Stream::Stdout)) => say!("{name} {}", jdk.runtime_version),
        Some(Query::FullVersion(Stream::Stderr)) => complain!("{name} full version \"{}\"", jdk.runtime_version),
        _ => start(name, jdk, line)?,
    }
    Ok(0)
}

/// Runs the VM until it ends the process.
fn start(name: String, jdk: Jdk, mut line: CommandLine) -> Result<()> {
    line.launch.iter().try_for_each(program::check_jar)?;
    let mut options = VmOptions::parse(&jdk, &line.vm_options, false)?;
    options.notices.splice(..0, line.notices.drain(..));
    if options.property("java.home") == Some(jdk.home.as_os_str()) {
        match cached_home::find(&jdk) {
            Ok(home) => options.set_property("java.home", home),
            Err(reason) => options.homelessness = Some(reason),
        }
    }
    // The first thread's stack has the size that `ulimit` gave it, not that of `-Xss`.
    let builder = std::thread::Builder::new().stack_size(threads::native_stack_size(options.stack_size, &options));
    let main = builder.spawn(move || {
        let mut main = peaberry_boot::create_vm(jdk, options)?;
        let code = main.scope(|thread| helper::obey(thread, &name, &line)).unwrap_or(1);
        // The main thread ends first, because other threads may be waiting to join it.
        main.detach();
        match threads::attach(Some("DestroyJavaVM"), None, false) {
            Ok(thread) => ending::destroy(thread),
            // With a full heap the hooks cannot run, but the program's other threads go on.
            Err(_) => threads::attach_bare().into_iter().for_each(|mut bare| bare.scope(threads::await_last)),
        }
        ending::halt(code)
    });
    let outcome: std::thread::Result<std::result::Result<(), String>> = main?.join();
    Ok(outcome.map_err(|_| "the main thread failed")??)
}
