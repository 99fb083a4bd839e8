//! `-XX:DispatchProfile`. Times are milliseconds since the VM started.

use std::io::{self, Write};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex};

use serde::{Deserialize, Serialize};

use crate::{Format, words};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    /// The main class or jar, and its arguments.
    pub command: String,
    pub jdk: String,
    /// The values of `-XX:InlineCaches` and `-XX:ItableLookup`.
    pub inline_caches: String,
    pub itable_lookup: String,
    pub duration_ms: f64,
    /// The processor time that samples have found in Java threads. Absent if there was no sampling.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sampled_ms: Option<f64>,
    pub compiler_events: Vec<CompilerEvent>,
    /// Last, for [`Self::write_with`].
    pub sites: Vec<Site>,
}

impl Format for Profile {
    const NAME: &str = "peaberry-dispatch-profile";
    const VERSION: u32 = 1;
}

impl Profile {
    /// Writes one that has no sites with those that `part` gives for each number below `parts`. A program is waiting
    /// to end, and a large one has 30 MB of sites, so several threads take turns.
    pub fn write_with(
        &self,
        out: &mut (dyn Write + Send),
        (parts, threads): (usize, usize),
        part: impl Fn(usize, &mut dyn FnMut(Site)) + Sync,
    ) -> io::Result<()> {
        const END: &[u8] = b"]}\n";
        let mut rest = Vec::new();
        crate::write(&mut rest, self)?;
        out.write_all(&rest[..rest.len() - END.len()])?;
        // Whose turn it is, how many commas to leave out, and how writing has gone.
        let (state, turned, next) = (Mutex::new((0, 1, Ok(()), out)), Condvar::new(), AtomicUsize::new(0));
        let work = || {
            let mut json = Vec::new();
            for nth in std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&nth| nth < parts) {
                json.clear();
                part(nth, &mut |site| {
                    json.push(b',');
                    serde_json::to_writer(&mut json, &site).expect("a site has only strings and numbers");
                });
                let waited = state.lock().and_then(|state| turned.wait_while(state, |state| state.0 != nth));
                let (turn, commas, outcome, out) = &mut *waited.expect("no writer panics");
                if outcome.is_ok() && !json.is_empty() {
                    *outcome = out.write_all(&json[std::mem::take(commas)..]);
                }
                *turn += 1;
                turned.notify_all();
            }
        };
        std::thread::scope(|scope| {
            (1..threads).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, work));
            work();
        });
        let (.., outcome, out) = state.into_inner().expect("no writer panics");
        outcome.and_then(|()| out.write_all(END))
    }
}

/// One invoke instruction of a class file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// `pkg.Class.name`
    pub method: String,
    pub descriptor: String,
    /// The class's `SourceFile`.
    pub file: Option<String>,
    pub line: Option<u16>,
    pub bci: u16,
    /// Whether the method is the JDK's.
    pub jdk: bool,
    pub invoke: Invoke,
    /// The method as the instruction names it.
    pub callee: String,
    pub callee_descriptor: String,
    /// `None` if the site never ran.
    pub dispatch: Option<Dispatch>,
    /// Of one cache that saw every call.
    pub state: State,
    pub calls: u64,
    /// The part of `calls` that compiled code made.
    pub compiled_calls: u64,
    /// The most frequent first.
    pub receivers: Vec<Receiver>,
    /// The class whose arrival made the site polymorphic or megamorphic, whichever it is now.
    pub degraded_by: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transitions: Vec<Transition>,
    /// The oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<CompiledCopy>,
    /// The samples that found the site choosing its target or making its call, and the processor time that they weigh.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured: Option<Measured>,
    /// The lab's estimate; the VM leaves it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_ns: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Measured {
    pub samples: u64,
    pub ms: f64,
}

words! {
    Invoke {
        Virtual = "invokevirtual",
        Interface = "invokeinterface",
        Special = "invokespecial",
        Static = "invokestatic",
        Dynamic = "invokedynamic",
    }
}

words! {
    /// How a call finds its target when no cache has it.
    Dispatch {
        /// There is only one.
        Direct = "direct",
        Vtable = "vtable",
        Itable = "itable",
        /// `invokedynamic` or a signature-polymorphic method: a direct call of code that the class library made.
        Linked = "linked",
    }
}

words! {
    /// From best to worst.
    State {
        Unlinked = "unlinked",
        Monomorphic = "monomorphic",
        Polymorphic = "polymorphic",
        Megamorphic = "megamorphic",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receiver {
    /// As `Class.getName` gives it.
    pub class: String,
    pub count: u64,
    /// The method selected. `None` if the call throws `error` instead.
    pub target: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// For a lambda or a method reference, the method that it stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lambda: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transition {
    pub ms: f64,
    pub state: State,
    /// The receiver that caused it.
    pub class: String,
    /// How many calls the site had made before.
    pub after_calls: u64,
}

/// What one compilation made of a site. It may have inlined the site's method more than once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CompiledCopy {
    /// The `compilation` of a [`CompilerEvent`].
    pub compilation: u32,
    pub decisions: Vec<Decision>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caches: Vec<Cache>,
}

/// One path through a compiled call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub binding: Binding,
    /// `None` if the binding is dynamic.
    pub target: Option<String>,
    pub inlined: bool,
    /// Why not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

words! {
    /// How compiled code knows the target.
    Binding {
        /// There is only one, or the types at this point leave only one.
        Static = "static",
        /// The classes loaded so far leave only one.
        Hierarchy = "hierarchy",
        /// It tests the receiver's class.
        Guard = "guard",
        /// It does not: the call goes through a cache or a table.
        Dynamic = "dynamic",
    }
}

/// An inline cache in compiled code. It starts in the state that the interpreter's had reached.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cache {
    pub state: State,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transitions: Vec<Transition>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompilerEvent {
    pub ms: f64,
    pub kind: CompilerEventKind,
    /// Numbers the compilations.
    pub compilation: u32,
    /// The method compiled, with `@ bci` for on-stack replacement.
    pub method: String,
    pub detail: String,
}

words! {
    CompilerEventKind {
        Compiled = "compiled",
        Refused = "refused",
        /// The interpreter handed a running loop over.
        Entered = "osr-entry",
        Deoptimised = "deoptimised",
        Discarded = "discarded",
    }
}
