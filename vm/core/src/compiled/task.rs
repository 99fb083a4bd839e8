//! One compilation, from the profile to installed code.

use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64};
use std::time::Duration;

use peaberry_backend::{Compiler, MachineCode, Source, Traps};
use peaberry_ir::{Assumption, MethodId, Options, Refusal};
use peaberry_platform::clock::processor_time;
use peaberry_runtime::body::Entrance;
use peaberry_runtime::code::{
    Attachments, CodeRef, CompiledFrame, CompiledMethod, Position, {self},
};
use peaberry_runtime::collection::Cause;
use peaberry_runtime::space::{Low, LowBox};
use peaberry_runtime::{BodyRef, Mutator, Obj, Root};

use super::environment::Compilation;
use super::policy::{
    LOOP_QUEUED, QUEUED, REFUSED, {self},
};
use super::reasons::{self, RemainingCall};
use super::tuning::{CAUTIOUS_COMPILATIONS, MOST_COMPILATIONS};
use super::{assumptions, commands, faults, helpers, inline_caches, log};
use crate::{debug, vm};

static NANOSECONDS: AtomicU64 = AtomicU64::new(0);

/// The processor time that all compilations have taken.
pub fn total_time() -> Duration {
    Duration::from_nanos(NANOSECONDS.load(Relaxed))
}

#[derive(Clone, Copy)]
pub struct Task {
    pub body: BodyRef,
    pub osr_bci: Option<u16>,
}

/// The VM's part of a [`CompiledMethod`].
pub struct Details {
    /// Numbers the compilations, for the log.
    pub id: u32,
    pub traps: Traps,
    remaining_calls: Box<[RemainingCall]>,
    pub trap_count: AtomicU32,
    /// When it had trapped half as often as is tolerated, in microseconds since the start, modulo 2³².
    pub halfway: AtomicU32,
}

impl Details {
    pub fn of(code: CodeRef) -> &'static Self {
        code.details.downcast_ref().expect("all code is installed with its details")
    }
}

impl Task {
    /// The flag of the profile that says that it is queued.
    pub fn flag(self) -> u8 {
        if self.osr_bci.is_some() { LOOP_QUEUED } else { QUEUED }
    }

    /// The thread is running and keeps the method loaded. A safepoint. Gives the processor time taken.
    pub fn run(self, thread: &mut Mutator, compiler: &mut Compiler) -> Duration {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let (id, start) = (NEXT_ID.fetch_add(1, Relaxed), processor_time());
        make_room(thread);
        faults::make_spares(thread);
        let reports_exceptions = debug::are_exceptions_reported();
        // SAFETY: the compilation is used only while the thread is safe, and makes it run to touch the heap.
        let (compilation, compiled) = unsafe {
            let compilation = Compilation::new(thread.as_static(), self.body);
            let compiled = thread.blocked_unchecked(|| self.compile(&compilation, compiler, reports_exceptions));
            (compilation, compiled)
        };
        let installed =
            compiled.and_then(|(code, assumptions)| Ok((self.install(id, code, compilation)?, assumptions)));
        let time = processor_time() - start;
        NANOSECONDS.fetch_add(time.as_nanos() as u64, Relaxed);
        match installed {
            Ok((code, assumptions)) => {
                log::compiled(code, time);
                self.publish(thread, code, &assumptions, reports_exceptions);
            }
            Err(why) => {
                log::refused(id, self, &why.0);
                reasons::note_refusal(self.body.method, &why.0);
                match self.osr_bci {
                    Some(bci) => self.set_entrance(bci, Entrance::Refused),
                    None => _ = self.body.profile.set(REFUSED),
                }
            }
        }
        time
    }

    fn set_entrance(self, bci: u16, entrance: Entrance) {
        self.body.profile.set_entrance(bci, entrance);
        self.body.profile.set(policy::HAS_LOOP_CODE);
    }

    fn compile(
        self,
        env: &Compilation,
        compiler: &mut Compiler,
        reports_exceptions: bool,
    ) -> Result<(MachineCode, Vec<Assumption>), Refusal> {
        let (method, settings) = (self.body.method, &vm().options);
        let compilations = self.body.profile.count_compilation();
        if compilations > MOST_COMPILATIONS {
            return Err(Refusal(format!("it has been compiled {MOST_COMPILATIONS} times")));
        }
        if let Some(why) = commands::refusal(method) {
            return Err(Refusal(why.into()));
        }
        if self.osr_bci.is_some_and(|bci| !self.body.resume_before(bci).stack.is_empty()) {
            return Err(Refusal("the loop keeps values on the operand stack".into()));
        }
        let quick = self.osr_bci.is_none() && !policy::deserves_optimising(self.body);
        env.attachments.borrow_mut().countdown = quick.then(|| LowBox::new(AtomicI32::new(policy::COUNTDOWN)));
        let no_inlining = (!settings.inline).then(|| "inline".into());
        let options = Options {
            disabled: settings.disabled_passes.iter().cloned().chain(no_inlining).collect(),
            cautious: compilations > CAUTIOUS_COMPILATIONS,
            quick,
            is_debugged: vm().debugger.get().is_some(),
            reports_exceptions,
            dump: settings.print_ir.is_some() && settings.prints_ir_of(&method.qualified_name()),
            verify: settings.verify_ir,
        };
        let graph = peaberry_ir::compile(env, MethodId(method.address()), self.osr_bci.map(u32::from), &options)?;
        let code = compiler.compile(&graph, env);
        if options.dump {
            complain!("after lowering:\n{}", compiler.listing());
        }
        Ok((code?, graph.assumptions))
    }

    fn install(self, id: u32, code: MachineCode, compilation: Compilation) -> Result<CodeRef, Refusal> {
        let MachineCode { mut bytes, relocations, map, traps, names } = code;
        for relocation in relocations {
            let address = helpers::stubs().helper(relocation.helper);
            bytes[relocation.offset as usize..][..size_of::<usize>()].copy_from_slice(&address.to_ne_bytes());
        }
        let (calls, attachments) = (compilation.calls.take(), compilation.into_attachments(&names, &map));
        let (remaining_calls, (trap_count, halfway)) = (RemainingCall::all_of(&calls), Default::default());
        let details = Box::new(Details { id, traps, remaining_calls, trap_count, halfway });
        attachments.caches.iter().for_each(|cache| inline_caches::inherit_state(cache));
        vm().probes.into_iter().for_each(|probes| probes.compiled(id, &calls, &attachments.caches));
        CompiledMethod::install(&bytes, self.osr_bci, map, attachments, details).map_err(|error| {
            log::not_stored(&error);
            Refusal(error.to_string())
        })
    }

    /// Not a safepoint, so no class can be loaded unnoticed between checking the assumptions and the first call.
    fn publish(self, thread: &Mutator, code: CodeRef, assumptions: &[Assumption], reports_exceptions: bool) {
        let Attachments { bodies, replaced, .. } = &code.attachments;
        // A loop that has begun in an old body stays there.
        if !bodies[self.osr_bci.is_some().into()..].iter().all(|body| body.is_current()) {
            policy::discard(code, "a class was redefined while it was being compiled");
        } else if bodies.iter().any(|body| body.method.is_watched())
            || replaced.iter().any(|method| method.must_run_as_written())
            || reports_exceptions != debug::are_exceptions_reported()
        {
            policy::discard(code, "an agent has asked for more while it was being compiled");
        } else if !assumptions::register(thread, code, assumptions) {
            policy::discard(code, "an assumption failed while it was being compiled");
        } else if let Some(bci) = self.osr_bci {
            self.set_entrance(bci, Entrance::Code(code.start));
            self.body.profile.periods_in_call.store(0, Relaxed);
        } else if let Some(predecessor) = code::find(self.body.method.entry.swap(code.start, AcqRel)) {
            predecessor.retire();
        }
    }
}

/// The number of the compilation that has made it.
pub fn id_of(code: CodeRef) -> u32 {
    Details::of(code).id
}

/// What the code has made of the call at `bci`, unless it has inlined that.
pub fn remaining_call(code: CodeRef, body: BodyRef, bci: u16) -> Option<RemainingCall> {
    Details::of(code).remaining_calls.iter().copied().rfind(|call| call.is_at(body, bci))
}

/// Collects once each time that the code cache fills up. What then does not fit is refused.
fn make_room(thread: &mut Mutator) {
    static WAS_FULL: AtomicBool = AtomicBool::new(false);
    let is_full = code::used_bytes() > code::capacity() / 16 * 15;
    if !WAS_FULL.swap(is_full, Relaxed) && is_full {
        vm().heap.collect_concurrently(thread, Cause::Metadata);
    }
}

fn object_at<'t>(thread: &'t Mutator, frame: &CompiledFrame, source: Source) -> Option<Obj<'t>> {
    let constant = |nth: u16| Details::of(frame.code).traps.constants[usize::from(nth)];
    match source {
        Source::Reference(slot) => frame.reference_in(thread, slot),
        // SAFETY: the code does not outlive the roots that it names.
        Source::Root(nth) => unsafe { Root::from_address(constant(nth) as usize) }.get(thread),
        _ => None,
    }
}

/// The objects that a stopped frame still has for a local variable at its deoptimisation points, and where those are.
pub fn local_objects<'t>(thread: &'t Mutator, frame: &CompiledFrame, local: usize) -> Vec<(Position, Obj<'t>)> {
    let traps = &Details::of(frame.code).traps;
    let states = traps.frames.iter().filter(|state| local < state.locals as usize);
    states.filter_map(|state| Some((state.position, object_at(thread, frame, traps.slots(state)[local])?))).collect()
}

/// The same for the operands of its monitor instructions.
pub fn monitor_operands<'t>(thread: &'t Mutator, frame: &CompiledFrame) -> Vec<(Position, Obj<'t>)> {
    let (traps, object) = (&Details::of(frame.code).traps, |source| object_at(thread, frame, source));
    traps.monitors.iter().filter_map(|&(position, source)| Some((position, object(source)?))).collect()
}
