//! The report of a fault in the VM or in a native library.
//!
//! Nothing here is safe in a signal handler, and nothing has to be: the process is lost. The report is written piece by
//! piece, the riskiest last, so a second fault keeps what there is, and an alarm ends a report that waits for a lock.

use std::backtrace::Backtrace;
use std::ffi::{CStr, c_void};
use std::fs::File;
use std::io::{
    Write, {self},
};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI32, Ordering};
use std::{env, fmt, mem};

use peaberry_library::jni;
use peaberry_options::{Stream, VM_NAME};
use peaberry_platform::arch::Context;
use peaberry_runtime::Mutator;
use peaberry_runtime::code;
use peaberry_runtime::frame::Stack;
use peaberry_vm::{Vm, describe, ending, java_thread, sample, threads, vm};

use super::{run_commands, with_process_id};

const SECONDS_TO_REPORT: u32 = 20;
const MAX_JAVA_FRAMES: usize = 200;

pub fn catch_panics() {
    std::panic::set_hook(Box::new(|panic| report(format_args!("Peaberry {panic}"), None)));
}

pub fn report_fault(signal: &str, address: *mut c_void, registers: &Context) -> ! {
    let pc = registers.pc();
    report(format_args!("{signal} at address {address:p}, in {}", place(pc)), code::find(pc).map(|_| registers))
}

/// The compiled method or the library that holds an instruction.
fn place(pc: usize) -> String {
    if let Some(code) = code::find(pc) {
        return format!("the compiled code of {} + {:#x}", code.method().qualified_name(), pc - code.start);
    }
    // SAFETY: `dladdr` fills in what it knows with strings of the dynamic linker's, and leaves the rest null.
    unsafe {
        let mut found: libc::Dl_info = mem::zeroed();
        libc::dladdr(pc as *const c_void, &mut found);
        let text = |name: *const libc::c_char| {
            if name.is_null() { "?".into() } else { CStr::from_ptr(name).to_string_lossy() }
        };
        format!("{} ({} + {:#x})", text(found.dli_sname), text(found.dli_fname), pc - found.dli_fbase as usize)
    }
}

/// `in_compiled_code` has the registers of a fault there.
pub(crate) fn report(cause: fmt::Arguments, in_compiled_code: Option<&Context>) -> ! {
    static REPORTER: AtomicI32 = AtomicI32::new(0);
    // SAFETY: none of these calls has preconditions.
    unsafe {
        match REPORTER.compare_exchange(0, libc::gettid(), Ordering::Relaxed, Ordering::Relaxed) {
            Ok(_) => libc::signal(libc::SIGALRM, libc::SIG_DFL),
            Err(reporter) if reporter == libc::gettid() => ending::abort(),
            Err(_) => loop {
                libc::pause();
            },
        };
        libc::alarm(SECONDS_TO_REPORT);
    }
    let options = Vm::exists().then(|| &vm().options);
    if options.is_some_and(|options| options.suppress_error_report) {
        ending::abort();
    }
    let stderr = &mut io::stderr();
    let _ = writeln!(stderr, "A fatal error has been detected: {cause}");
    let _ = match options.and_then(|options| options.error_stream).ok_or_else(create_file) {
        Err(Some((path, mut file))) => {
            let _ = writeln!(stderr, "The report is in {}", path.display());
            write_report(&mut file, cause, in_compiled_code)
        }
        Ok(Stream::Stdout) => write_report(&mut io::stdout(), cause, in_compiled_code),
        Ok(Stream::Stderr) | Err(None) => write_report(stderr, cause, in_compiled_code),
    };
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(0) };
    options.into_iter().for_each(|options| run_commands(&options.on_error));
    jni::hooks::before_abort();
    ending::abort()
}

fn create_file() -> Option<(PathBuf, File)> {
    let open = |path: PathBuf, create: fn(&Path) -> io::Result<File>| Some((create(&path).ok()?, path));
    let named = Vm::exists().then(|| vm().options.error_file.as_deref()).flatten();
    let named = named.and_then(|name| open(with_process_id(name).into(), |path| File::create(path)));
    let fallback = |directory: PathBuf| {
        open(directory.join(with_process_id("peaberry_err_pid%p.log")), |path| File::create_new(path))
    };
    let (file, path) = named.or_else(|| [PathBuf::new(), env::temp_dir()].into_iter().find_map(fallback))?;
    Some((std::path::absolute(&path).unwrap_or(path), file))
}

fn write_report(out: &mut dyn Write, cause: fmt::Arguments, in_compiled_code: Option<&Context>) -> io::Result<()> {
    writeln!(out, "{cause}\n\n{VM_NAME} {} on {}", env!("CARGO_PKG_VERSION"), env::consts::ARCH)?;
    if Vm::exists() {
        let Vm { jdk, options, started, .. } = vm();
        writeln!(out, "JDK {} in {}", jdk.runtime_version, jdk.home.display())?;
        writeln!(out, "Options: {}", options.input_arguments.join(" ".as_ref()).display())?;
        writeln!(out, "Command: {}", options.property("sun.java.command").unwrap_or_default().display())?;
        writeln!(out, "Running for {:.3?}", started.elapsed())?;
    }
    writeln!(out, "\nNative stack:\n{}", Backtrace::force_capture())?;
    let Some(thread) = threads::current() else { return writeln!(out, "This is not a Java thread.") };
    writeln!(out, "Java stack:")?;
    let mut places = 0..MAX_JAVA_FRAMES;
    let mut show = |frame| places.next().is_some() && writeln!(out, "\tat {}", describe::frame(frame)).is_ok();
    match in_compiled_code {
        // SAFETY: the signal has interrupted this thread there.
        Some(registers) => _ = unsafe { sample::walk(thread, registers, |sampled| show(sampled.frame)) },
        None => _ = Stack::of(thread).java_frames().all(show),
    }
    // SAFETY: the thread may not be running, but the process is lost anyway.
    writeln!(out, "\nThread: {}", java_thread::name(unsafe { Mutator::of(thread) }))
}
