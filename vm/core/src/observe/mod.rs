//! Observers of the engine: the dispatch profile, the trace and explanations. `docs/lab.md` is their manual.
//!
//! They watch a method by having it translated with `Op::Observe` before each call, or before each instruction, and
//! compiled with a count beside each call. So a method that nobody watches runs the same code as if they did not
//! exist. The other hooks are on paths that run once for an entry, a cache state or a compilation.

mod explain;
mod kinds;
mod output;
pub(crate) mod profile;
mod steps;
pub(crate) mod tally;
pub(crate) mod trace;

use std::sync::Once;

use peaberry_classfile::InvokeKind;
use peaberry_formats::profile::{CompilerEvent, CompilerEventKind, Invoke, State};
use peaberry_runtime::call_site::{CacheState, CallSite};
use peaberry_runtime::class::MethodKind;
use peaberry_runtime::register::{
    Observed, Word, {self},
};
use peaberry_runtime::{ClassRef, Method, MethodRef, Thread};

use crate::dispatch::Origin;
use crate::interpreter::Activation;
use crate::{Throws, vm};

/// Runs before the first method is translated. The error names a file that cannot be written.
pub fn initialise() -> Result<(), String> {
    profile::open()?;
    trace::open()?;
    explain::open()?;
    register::set_observer(|method| Observed { calls: profile::enrol(method), instructions: trace::follows(method) });
    Ok(())
}

/// Writes the files, the first time. Explaining loads classes, so it needs a running thread.
pub fn finish(thread: Option<&Thread>) {
    static FINISHED: Once = Once::new();
    if let Some(thread) = thread {
        explain::write(thread);
    }
    FINISHED.call_once(|| {
        trace::close();
        profile::write();
    });
}

/// Carries out the `Op::Observe` at which the top frame has stopped. It fails as the call after it would.
#[inline(never)]
pub(crate) fn before_instruction(thread: &Thread, frame: Activation, probe: &[Word; 2]) -> Throws<()> {
    if probe[0].c() != 0 {
        return profile::count_interpreted(thread, frame, probe);
    }
    steps::record(thread, frame, probe[0].a() as u16);
    Ok(())
}

/// A cache has reached `state` because of `receiver`.
pub(crate) fn on_transition(site: &CallSite, state: CacheState, receiver: ClassRef, origin: Origin) {
    profile::on_transition(site, state_of(state), receiver, origin);
    trace::on_transition(state_of(state), receiver, origin);
}

/// Whether [`on_compiler_event`] has a use.
pub(crate) fn watches_compiler() -> bool {
    profile::is_on() || trace::is_on()
}

/// `methods` are the one compiled and those inlined into it.
pub(crate) fn on_compiler_event(
    kind: CompilerEventKind,
    compilation: u32,
    methods: &[MethodRef],
    osr_bci: Option<u16>,
    detail: String,
) {
    let entry = osr_bci.map(|bci| format!(" @ {}", methods[0].original_bci(bci))).unwrap_or_default();
    let event = CompilerEvent { ms: now(), kind, compilation, method: name_of(methods[0]) + &entry, detail };
    trace::on_compiler_event(&event, methods);
    profile::on_compiler_event(event);
}

/// Milliseconds since the start, to the microsecond.
fn now() -> f64 {
    vm().started.elapsed().as_micros() as f64 / 1e3
}

/// `pkg.Class.name`
pub(crate) fn name_of(method: &Method) -> String {
    format!("{}.{}", method.holder(), method.name())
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
    match method.kind {
        MethodKind::Abstract => Some("AbstractMethodError"),
        MethodKind::NotPublic => Some("IllegalAccessError"),
        MethodKind::ConflictingDefaults => Some("IncompatibleClassChangeError"),
        _ => None,
    }
}
