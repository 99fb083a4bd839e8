//! `-XX:+PrintCompilation`, the same events for listeners, and `-XX:+PerfMap`.

use std::fmt::{
    Arguments, {self},
};
use std::fs::File;
use std::io::Write;
use std::sync::{LazyLock, Once};
use std::time::Duration;

use peaberry_ir::Reason;
use peaberry_runtime::code::CodeRef;
use peaberry_runtime::events::{CompilerEvent, CompilerStep};
use peaberry_runtime::{BodyRef, JavaFrame, events};

use super::cache::Tier;
use super::symbolic::Miss;
use super::task::{Details, Task};
use crate::vm;

fn print(line: Arguments) {
    say!("{:>7} {line}", vm().started.elapsed().as_millis());
}

/// A method, and the loop at which its code is entered.
struct Subject(BodyRef, Option<u16>);

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}::{}", self.0.method.holder(), self.0.method.name())?;
        self.1.map_or(Ok(()), |bci| write!(f, " @ {}", self.0.original_bci(bci)))
    }
}

fn bytecode_size(body: BodyRef) -> usize {
    body.original().bytecode.len()
}

fn event(code: CodeRef, step: CompilerStep, detail: Arguments) {
    event_with(code, step, Duration::ZERO, None, detail);
}

fn event_with(
    code: CodeRef,
    step: CompilerStep,
    time: Duration,
    trap: Option<(JavaFrame, &dyn fmt::Debug)>,
    detail: Arguments,
) {
    let (compilation, bodies, osr_bci) = (Details::of(code).id, &code.attachments.bodies, code.osr_bci);
    let event = CompilerEvent { step, compilation, bodies, osr_bci, code: Some(code), time, trap, detail };
    events::announce(|listener| listener.compiler_stepped(&event));
    if vm().options.print_compilation {
        let step = match step {
            CompilerStep::Compiled => "compiled",
            CompilerStep::Refused => "refused",
            CompilerStep::Entered => "osr-entry",
            CompilerStep::Deoptimised => "deoptimised",
            CompilerStep::Discarded => "discarded",
        };
        print(format_args!("{compilation:>5} {step:<11} {}{detail}", Subject(bodies[0], osr_bci)));
    }
}

pub fn missed(task: Task, tier: Tier, miss: &Miss) {
    let (log, tier) = (&vm().options.cache_log, if tier == Tier::Quick { "quick" } else { "optimised" });
    if log.is_enabled() {
        log.line(format_args!("missed {} ({tier}): {miss}", Subject(task.body, task.osr_bci)));
    }
}

pub fn compiled(code: CodeRef, time: Duration, was_stored: bool) {
    let (bytes, inlined, ms) = (bytecode_size(code.body(0)), code.map.scopes.len() - 1, time.as_secs_f64() * 1e3);
    let effort = if code.attachments.countdown.is_some() { "quick" } else { "optimised" };
    let (verb, origin) = if was_stored { ("loaded", ", from the cache") } else { ("compiled", "") };
    if crate::cache::file::is_wanted() && vm().options.cache_log.is_enabled() {
        vm().options.cache_log.line(format_args!("{verb} {} ({effort})", Subject(code.body(0), code.osr_bci)));
    }
    event_with(
        code,
        CompilerStep::Compiled,
        time,
        None,
        format_args!(" ({bytes} bytes): {effort}, {inlined} inlined, {} bytes of code, {ms:.2} ms{origin}", code.size),
    );
    symbol(code.start, code.size, format_args!("{}", Subject(code.body(0), code.osr_bci)));
}

pub fn refused(id: u32, task: Task, why: &str) {
    let (step, bodies, osr_bci) = (CompilerStep::Refused, &[task.body], task.osr_bci);
    events::announce(|listener| {
        listener.compiler_stepped(&CompilerEvent {
            step,
            compilation: id,
            bodies,
            osr_bci,
            code: None,
            time: Duration::ZERO,
            trap: None,
            detail: format_args!("{why}"),
        })
    });
    if vm().options.print_compilation {
        let (subject, bytes) = (Subject(task.body, task.osr_bci), bytecode_size(task.body));
        print(format_args!("{id:>5} refused     {subject} ({bytes} bytes): {why}"));
    }
}

pub fn entered(code: CodeRef) {
    event(code, CompilerStep::Entered, format_args!(""));
}

pub fn deoptimised(code: CodeRef, body: BodyRef, bci: u16, reason: Reason) {
    let (trap, at) = (Some((JavaFrame::new(body, bci), &reason as _)), Subject(body, Some(bci)));
    event_with(code, CompilerStep::Deoptimised, Duration::ZERO, trap, format_args!(": {reason:?} at {at}"));
}

pub fn discarded(code: CodeRef, why: &str) {
    event(code, CompilerStep::Discarded, format_args!(": {why}"));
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
