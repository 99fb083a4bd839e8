//! Observers of the engine: the profiles of time and of dispatch, the trace and explanations. `docs/lab.md` is their manual.
//!
//! They watch a method by having it translated with `Op::Observe` before each call, or before each instruction, and
//! compiled with a count beside each call. So a method that nobody watches runs the same code as if they did not
//! exist. The events that they hear are on paths that run once for an entry, a cache state or a compilation.

mod compiled;
mod cost;
mod explain;

mod output;
pub(crate) mod profile;
mod steps;
pub(crate) mod tally;
pub(crate) mod time;
pub(crate) mod trace;

use std::sync::Once;

use peaberry_classfile::{InvokeKind, Mutf8};
use peaberry_formats::profile::{CompilerEvent, CompilerEventKind, Invoke, State};
use peaberry_runtime::body::{Observed, Word};
use peaberry_runtime::call_site::{CacheState, CallSite, Origin};
use peaberry_runtime::class::{MethodKind, PoolRef};
use peaberry_runtime::code::InlineCache;
use peaberry_runtime::counters::{Copies, Counter, ReceiverCounters};
use peaberry_runtime::events::{CompilerStep, Listener};
use peaberry_runtime::frame::Frame;
use peaberry_runtime::space::LowBox;
use peaberry_runtime::{BodyRef, ClassRef, Method, MethodRef, Mutator, Thread, Throws, events};
use peaberry_vm::tables::{CallReport, Probes};
use peaberry_vm::vm;

struct Observers;

/// What the engine needs for the files that the options ask for.
pub fn probes(options: &peaberry_options::VmOptions) -> Option<&'static dyn Probes> {
    (options.dispatch_profile.is_some() || options.trace_file.is_some()).then_some(&Observers)
}

/// Runs before the first method is translated. The error names a file that cannot be written.
pub fn initialise() -> Result<(), String> {
    profile::open()?;
    profile::is_on().then(cost::start).transpose()?;
    time::open()?;
    trace::open()?;
    explain::open()?;
    if vm().probes.is_some() || vm().options.explain_file.is_some() || vm().options.time_profile.is_some() {
        events::listen(&Observers);
    }
    Ok(())
}

impl Probes for Observers {
    fn observed(&self, method: &Method) -> Observed {
        Observed { calls: profile::enrol(method), instructions: trace::follows(method), steps: false }
    }

    unsafe fn reached(&self, thread: &mut Mutator, frame: &Frame, probe: &[Word; 2]) -> Throws<()> {
        let body = frame.body().expect("only a body has probes");
        if probe[0].c() != 0 {
            return profile::count_interpreted(thread, body, frame.registers, probe);
        }
        steps::record(thread, body, frame.registers, probe[0].a() as u16);
        Ok(())
    }

    fn counter(&self, body: BodyRef, bci: u16, receiver: Option<ClassRef>) -> Option<peaberry_ir::CallCounter> {
        compiled::counter(body, bci, receiver)
    }

    unsafe fn counter_of(&self, counters: &ReceiverCounters, receiver: Option<ClassRef>) -> Counter {
        // SAFETY: by the caller's promise they start a tally, and tallies are never freed.
        unsafe { &*std::ptr::with_exposed_provenance::<tally::Tally>(std::ptr::from_ref(counters).addr()) }
            .counter(receiver)
    }

    fn compiled(&self, compilation: u32, calls: &[CallReport], caches: &[LowBox<InlineCache>]) {
        compiled::report(compilation, calls, caches);
    }
}

impl Listener for Observers {
    /// The memory of a thread is used again, and its counters with it.
    fn thread_made(&self, made: &Thread) {
        if profile::is_on() && made.counters.get().is_none() {
            let refuse =
                |error| peaberry_platform::fatal(format_args!("no memory for a thread's counts of calls: {error}"));
            made.counters.set(Some(Copies::new().unwrap_or_else(refuse)));
        }
    }

    fn classes_unloading(&self, _: &[ClassRef]) {
        tally::forget_unloading();
    }

    fn entry_resolved(&self, thread: &Mutator, pool: PoolRef, index: u16) {
        trace::on_resolved(thread, pool, index);
    }

    fn call_site_linked(&self, thread: &Mutator, pool: PoolRef, index: u16, adapter: MethodRef) {
        trace::on_call_site_linked(thread, pool, index, adapter);
    }

    fn cache_advanced(&self, site: &CallSite, state: CacheState, receiver: ClassRef, origin: Origin) {
        profile::on_transition(site, state_of(state), receiver, origin);
        trace::on_transition(state_of(state), receiver, origin);
    }

    fn compiler_stepped(
        &self,
        &events::CompilerEvent { step, compilation, bodies, osr_bci, detail, .. }: &events::CompilerEvent,
    ) {
        if vm().probes.is_none() {
            return;
        }
        let kind = match step {
            CompilerStep::Compiled => CompilerEventKind::Compiled,
            CompilerStep::Refused => CompilerEventKind::Refused,
            CompilerStep::Entered => CompilerEventKind::Entered,
            CompilerStep::Deoptimised => CompilerEventKind::Deoptimised,
            CompilerStep::Discarded => CompilerEventKind::Discarded,
        };
        let entry = osr_bci.map(|bci| format!(" @ {}", bodies[0].original_bci(bci))).unwrap_or_default();
        let detail = detail.to_string().trim_start_matches([':', ' ']).into();
        let event = CompilerEvent { ms: now(), kind, compilation, method: name_of(bodies[0].method) + &entry, detail };
        trace::on_compiler_event(&event, bodies);
        profile::on_compiler_event(event);
    }

    /// Writes the files, the first time. Explaining loads classes, so it needs a running thread.
    fn vm_ending(&self, thread: Option<&mut Mutator>) {
        static FINISHED: Once = Once::new();
        if let Some(thread) = thread {
            explain::write(thread);
        }
        FINISHED.call_once(|| {
            trace::close();
            time::write();
            profile::write(cost::stop());
        });
    }
}

/// Milliseconds since the start, to the microsecond.
fn now() -> f64 {
    vm().started.elapsed().as_micros() as f64 / 1e3
}

/// `pkg.Class.name`
pub(crate) fn name_of(method: &Method) -> String {
    match method.holder() {
        class if class.is_hidden => format!("{class}.{}", method.name()),
        class => qualified(class.name, method.name()),
    }
}

/// The same for a class's name in internal form. A profile makes so many that `format!` would be slow.
fn qualified(class: &Mutf8, name: &Mutf8) -> String {
    let mut bytes = Vec::with_capacity(class.len() + 1 + name.len());
    bytes.extend(class.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }));
    bytes.push(b'.');
    bytes.extend(name.as_bytes());
    String::from_utf8(bytes).unwrap_or_else(|other| Mutf8::new(other.as_bytes()).to_string())
}

fn is_of_jdk(class: ClassRef) -> bool {
    class.module().name.as_deref().is_some_and(|module| module.starts_with("java.") || module.starts_with("jdk."))
}

fn source_file(class: ClassRef) -> Option<String> {
    Some(class.file()?.attributes.source_file(class.constants())?.to_string())
}

fn command() -> String {
    vm().options.property("sun.java.command").unwrap_or_default().to_string_lossy().into()
}

fn state_of(state: CacheState) -> State {
    match state {
        CacheState::Unlinked => State::Unlinked,
        CacheState::Monomorphic(..) => State::Monomorphic,
        CacheState::Polymorphic(_) => State::Polymorphic,
        CacheState::Megamorphic => State::Megamorphic,
    }
}

fn invoke_of(kind: InvokeKind) -> Invoke {
    match kind {
        InvokeKind::Virtual => Invoke::Virtual,
        InvokeKind::Interface => Invoke::Interface,
        InvokeKind::Special => Invoke::Special,
        InvokeKind::Static => Invoke::Static,
        InvokeKind::Dynamic => Invoke::Dynamic,
    }
}

/// What calling an abstract method or an error stub throws.
fn error_of(method: &Method) -> Option<&'static str> {
    match method.kind() {
        MethodKind::Abstract => Some("AbstractMethodError"),
        MethodKind::NotPublic => Some("IllegalAccessError"),
        MethodKind::ConflictingDefaults => Some("IncompatibleClassChangeError"),
        _ => None,
    }
}
