//! One compilation, from the profile to installed code.

use std::convert::Infallible;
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

use super::cache::{self, Draft, Occasion, Tier};
use super::environment::Compilation;
use super::policy::{
    LOOP_QUEUED, QUEUED, REFUSED, {self},
};
use super::reasons::{self, RemainingCall};
use super::symbolic::{Log, Product, Recorder, Symbols};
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
        make_room(thread);
        faults::make_spares(thread);
        let (start, recall) = (processor_time(), cache::recall(thread, self, Occasion::Hot));
        if !recall.is_installed {
            let tier = match self.osr_bci {
                Some(bci) => Tier::Loop(bci),
                None if policy::deserves_optimising(self.body) => Tier::Optimised,
                None => Tier::Quick,
            };
            let (reports_exceptions, is_volatile) = (debug::are_exceptions_reported(), recall.volatile.contains(&tier));
            let compile = |env: &Compilation| {
                Ok::<_, Infallible>(self.compile(env, compiler, tier, reports_exceptions, is_volatile))
            };
            let Ok((attempt, compiled)) = Attempt::make(thread, self, tier == Tier::Quick, reports_exceptions, compile);
            let (product, draft) =
                compiled.map_or_else(|why| (Err(why), None), |(product, draft)| (Ok(product), draft));
            if let (Some(_), Some(draft)) = (attempt.install(thread, product, false), draft) {
                draft.write(thread, self.body);
            }
        }
        processor_time() - start
    }

    fn set_entrance(self, bci: u16, entrance: Entrance) {
        self.body.profile.set_entrance(bci, entrance);
        self.body.profile.set(policy::HAS_LOOP_CODE);
    }

    fn compile(
        self,
        env: &Compilation,
        compiler: &mut Compiler,
        tier: Tier,
        reports_exceptions: bool,
        is_volatile: bool,
    ) -> Result<(Product, Option<Draft>), Refusal> {
        let method = self.body.method;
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
        let (quick, is_kept) = (tier == Tier::Quick, crate::cache::file::writable().is_some());
        let recorder = Recorder::new(env, MethodId(method.address()), quick, is_kept && !is_volatile);
        let (mut product, symbols, log) =
            self.run_compiler(recorder, compiler, tier, reports_exceptions, compilations > CAUTIOUS_COMPILATIONS)?;
        let mut draft = is_kept.then(|| Draft::new(self.body, tier, reports_exceptions, log, &product));
        assert!(product.link(&symbols), "the compiler has made up a symbol");
        draft.iter_mut().for_each(|draft| draft.add_profiles(env, &product));
        Ok((product, draft))
    }

    fn run_compiler(
        self,
        recorder: Recorder,
        compiler: &mut Compiler,
        tier: Tier,
        reports_exceptions: bool,
        is_cautious: bool,
    ) -> Result<(Product, Symbols, Option<Log>), Refusal> {
        let settings = &vm().options;
        let no_inlining = (!settings.inline).then(|| "inline".into());
        let options = Options {
            disabled: settings.disabled_passes.iter().cloned().chain(no_inlining).collect(),
            cautious: recorder.choose(|| is_cautious),
            quick: tier == Tier::Quick,
            is_debugged: vm().debugger.get().is_some(),
            reports_exceptions,
            polls_deoptimise: vm().jdk.release.has_thread_stop,
            dump: settings.print_ir.is_some() && settings.prints_ir_of(&self.body.method.qualified_name()),
            verify: settings.verify_ir,
        };
        let graph = peaberry_ir::compile(&recorder, Symbols::ROOT, self.osr_bci.map(u32::from), &options)?;
        let code = compiler.compile(&graph, &recorder);
        if options.dump {
            complain!("after lowering:\n{}", compiler.listing());
        }
        Ok(recorder.finish(code?, graph.assumptions))
    }

    /// Ends the VM unless the compiler, with the script of a stored compilation, makes the same product.
    pub(super) fn compile_again(
        self,
        env: &Compilation,
        tier: Tier,
        reports_exceptions: bool,
        symbols: Symbols,
        script: Vec<u8>,
        stored: &[u8],
    ) -> Symbols {
        let (recorder, method) = (Recorder::following(env, tier == Tier::Quick, symbols, script), self.body.method);
        let target = helpers::prepare().as_ref().expect("the compiler has stored code for this target");
        match self.run_compiler(recorder, &mut Compiler::new(target.clone()), tier, reports_exceptions, false) {
            Ok((product, symbols, _)) if postcard::to_stdvec(&product).is_ok_and(|bytes| bytes == stored) => symbols,
            _ => peaberry_platform::fatal(format_args!("VerifyCache: {method} compiles to other code than is stored")),
        }
    }

    fn install(self, id: u32, code: MachineCode, compilation: Compilation) -> Result<CodeRef, Refusal> {
        let MachineCode { bytes, map, traps, names, .. } = code;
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

/// A compilation, or the loading of a stored one.
pub struct Attempt {
    task: Task,
    compilation: Compilation<'static>,
    reports_exceptions: bool,
    start: Duration,
}

impl Attempt {
    /// Runs `work` with the thread safe. The attempt must not leave the present handle scope. A safepoint.
    pub fn make<T, E>(
        thread: &mut Mutator,
        task: Task,
        is_quick: bool,
        reports_exceptions: bool,
        work: impl FnOnce(&Compilation) -> Result<T, E>,
    ) -> Result<(Self, T), E> {
        let start = processor_time();
        // SAFETY: the compilation is used only while the thread is safe, and makes it run to touch the heap.
        unsafe {
            let compilation = Compilation::new(thread.as_static(), task.body);
            compilation.attachments.borrow_mut().countdown =
                is_quick.then(|| LowBox::new(AtomicI32::new(policy::COUNTDOWN)));
            let made = thread.blocked_unchecked(|| work(&compilation))?;
            Ok((Self { task, compilation, reports_exceptions, start }, made))
        }
    }

    /// Gives the code, unless it has been refused or discarded at once. Not a safepoint.
    pub fn install(self, thread: &Mutator, product: Result<Product, Refusal>, was_stored: bool) -> Option<CodeRef> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let (Self { task, compilation, reports_exceptions, start }, id) = (self, NEXT_ID.fetch_add(1, Relaxed));
        let installed = product.and_then(|it| Ok((task.install(id, it.code, compilation)?, it.assumptions)));
        let time = processor_time() - start;
        NANOSECONDS.fetch_add(time.as_nanos() as u64, Relaxed);
        match installed {
            Ok((code, assumptions)) => {
                log::compiled(code, time, was_stored);
                task.publish(thread, code, &assumptions, reports_exceptions);
                Some(code).filter(|code| !code.is_retired())
            }
            Err(why) => {
                log::refused(id, task, &why.0);
                reasons::note_refusal(task.body.method, &why.0);
                match task.osr_bci {
                    Some(bci) => task.set_entrance(bci, Entrance::Refused),
                    None => _ = task.body.profile.set(REFUSED),
                }
                None
            }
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
