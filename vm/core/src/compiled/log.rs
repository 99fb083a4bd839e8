//! `-XX:+PrintCompilation`, the same events for observers, and `-XX:+PerfMap`.

use std::fmt::{
    Arguments, {self},
};
use std::fs::File;
use std::io::Write;
use std::sync::{LazyLock, Once};
use std::time::Duration;

use peaberry_formats::profile::CompilerEventKind as Kind;
use peaberry_ir::Reason;
use peaberry_runtime::code::CodeRef;
use peaberry_runtime::{Method, MethodRef};

use super::task::{Details, Task};
use crate::{observe, vm};

fn print(line: Arguments) {
    say!("{:>7} {line}", vm().started.elapsed().as_millis());
}

/// A method, and the loop at which its code is entered.
struct Subject(MethodRef, Option<u16>);

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}::{}", self.0.holder(), self.0.name())?;
        self.1.map_or(Ok(()), |bci| write!(f, " @ {}", self.0.original_bci(bci)))
    }
}

fn bytecode_size(method: &Method) -> usize {
    method.code().map_or(0, |code| code.bytecode.len())
}

fn event(code: CodeRef, what: Kind, details: Arguments) {
    if observe::watches_compiler() {
        let methods: Vec<_> = (0..code.map.scopes.len() as u32).map(|scope| code.scope_method(scope)).collect();
        let detail = details.to_string().trim_start_matches([':', ' ']).into();
        observe::on_compiler_event(what, Details::of(code).id, &methods, code.osr_bci, detail);
    }
    if vm().options.print_compilation {
        print(format_args!("{:>5} {what:<11} {}{details}", Details::of(code).id, Subject(code.method(), code.osr_bci)));
    }
}

pub fn compiled(code: CodeRef, time: Duration) {
    if vm().options.print_compilation || observe::watches_compiler() {
        let (bytes, inlined, time) =
            (bytecode_size(code.method()), code.map.scopes.len() - 1, time.as_secs_f64() * 1e3);
        let effort = if code.attachments.countdown.is_some() { "quick" } else { "optimised" };
        event(
            code,
            Kind::Compiled,
            format_args!(" ({bytes} bytes): {effort}, {inlined} inlined, {} bytes of code, {time:.2} ms", code.size),
        );
    }
    symbol(code.start, code.size, format_args!("{}", Subject(code.method(), code.osr_bci)));
}

pub fn refused(id: u32, task: Task, why: &str) {
    if observe::watches_compiler() {
        observe::on_compiler_event(Kind::Refused, id, &[task.method], task.osr_bci, why.into());
    }
    if vm().options.print_compilation {
        let (subject, bytes) = (Subject(task.method, task.osr_bci), bytecode_size(task.method));
        print(format_args!("{id:>5} refused     {subject} ({bytes} bytes): {why}"));
    }
}

pub fn entered(code: CodeRef) {
    event(code, Kind::Entered, format_args!(""));
}

pub fn deoptimised(code: CodeRef, method: MethodRef, bci: u16, reason: Reason) {
    event(code, Kind::Deoptimised, format_args!(": {reason:?} at {}", Subject(method, Some(bci))));
}

pub fn discarded(code: CodeRef, why: &str) {
    event(code, Kind::Discarded, format_args!(": {why}"));
}

pub fn disabled(why: &str) {
    complain!("peaberry: warning: the compiler cannot start, so all code is interpreted: {why}");
}

pub fn not_stored(error: &std::io::Error) {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        complain!("peaberry: warning: compiled code cannot be stored, so methods stay interpreted: {error}")
    });
}

/// Names a range of code for `perf`.
pub fn symbol(start: usize, size: usize, name: Arguments) {
    static MAP: LazyLock<Option<File>> = LazyLock::new(|| {
        // `perf` looks nowhere else.
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let _ = std::fs::remove_file(&path);
        let file = File::options().append(true).create_new(true).open(&path);
        file.inspect_err(|error| complain!("peaberry: warning: cannot write {path}: {error}")).ok()
    });
    if vm().options.perf_map
        && let Some(mut map) = MAP.as_ref()
    {
        let _ = map.write_all(format!("{start:x} {size:x} {name}\n").as_bytes());
    }
}
