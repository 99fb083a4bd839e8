//! `-XX:DispatchProfile`: a tally for each call site, what the compiler made of it, and the file.

use std::cmp::Reverse;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;
use peaberry_classfile::{Constant, Instruction, InvokeKind, decode, instructions};
use peaberry_formats::profile::*;
use peaberry_runtime::body::Word;
use peaberry_runtime::call_site::{CallSite, Origin, Tier};
use peaberry_runtime::class::{Declaration, PoolRef};
use peaberry_runtime::counters::Counter;
use peaberry_runtime::{BodyRef, ClassRef, Method, Mutator, Obj, Throws};
use peaberry_vm::{linking, vm};
use rustc_hash::{FxHashMap, FxHashSet};

use super::output::Output;
use super::tally::{History, Row, Tally};
use super::{command, invoke_of, is_of_jdk, name_of, now, qualified, source_file, state_of};

static FILE: Output = Output::new();
static RECORDS: LazyLock<Mutex<Records>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Records {
    /// By the class's id and the method's index. They are kept after the class is unloaded.
    methods: FxHashMap<(u32, usize), Versions>,
    /// By the address of a cache in compiled code: its copy's position in the tally, and its own in the copy.
    caches: FxHashMap<usize, (&'static Tally, usize, usize)>,
    events: Vec<CompilerEvent>,
    /// Code may deoptimise at one place any number of times; only the first is kept.
    seen: FxHashSet<(u32, u8, String)>,
}

/// A redefinition adds one only if its calls differ from those of every earlier version.
#[derive(Default)]
struct Versions {
    all: Vec<&'static Calls>,
    /// The number of the pool that was asked about last, and its calls.
    last: Option<(u64, &'static Calls)>,
}

/// The call sites of one method.
struct Calls {
    name: String,
    descriptor: String,
    file: Option<String>,
    is_jdk: bool,
    /// By bytecode index.
    sites: Vec<(Tally, Reference)>,
}

#[derive(PartialEq)]
struct Reference {
    line: Option<u16>,
    callee: Box<str>,
    descriptor: Box<str>,
}

pub(super) fn open() -> Result<(), String> {
    FILE.open(vm().options.dispatch_profile.as_deref())
}

#[inline]
pub fn is_on() -> bool {
    FILE.is_wanted()
}

/// Whether the method's calls are counted. Its sites are then listed even if none of them runs.
pub(super) fn enrol(method: &Method) -> bool {
    if is_on() && !method.holder().loader().is_boot() {
        calls_of(method, method.declaration().pool, || method.declaration());
    }
    is_on()
}

fn calls_of(method: &Method, pool: PoolRef, declaration: impl FnOnce() -> Declaration) -> &'static Calls {
    let (key, mut records) = ((method.holder().id, method.index()), RECORDS.lock());
    let Versions { all, last } = records.methods.entry(key).or_default();
    if let Some((_, calls)) = last.filter(|last| last.0 == pool.number) {
        return calls;
    }
    let new = Calls::of(method, declaration());
    let calls = all.iter().copied().find(|known| known.sites().eq(new.sites())).unwrap_or_else(|| {
        all.push(Box::leak(Box::new(new)));
        all[all.len() - 1]
    });
    last.insert((pool.number, calls)).1
}

/// The tally of the instruction at a frame's bytecode index, if it is a call and calls are being counted.
pub fn tally(body: BodyRef, bci: u16) -> Option<&'static Tally> {
    if !is_on() {
        return None;
    }
    let calls = calls_of(body.method, body.pool, || body.declaration());
    let position = calls.sites.binary_search_by_key(&body.original_bci(bci), |site| site.0.bci).ok()?;
    Some(&calls.sites[position].0)
}

/// From the call's first count on, the probe keeps that counter, and the interpreter comes here only with other classes.
#[inline]
pub(super) fn count_interpreted(
    thread: &mut Mutator,
    body: BodyRef,
    registers: *const u64,
    probe: &[Word; 2],
) -> Throws<()> {
    let known = Counter::of_probe(probe[1].data().load(Acquire)).and_then(|(counter, _)| Tally::owning(counter));
    let (tally, mut class) = (known.map_or_else(|| link(thread, body, probe), Ok)?, None);
    if !matches!(tally.kind, InvokeKind::Static | InvokeKind::Dynamic) {
        // SAFETY: `b` is the register of the call's first argument, which is its receiver.
        let Some(receiver) = (unsafe { Obj::from_bits(thread, *registers.add(probe[0].b())) }) else { return Ok(()) };
        class = tally.records_receivers().then(|| receiver.class());
    }
    let counter = tally.counter(class);
    thread.counters.get().into_iter().for_each(|copies| copies.count(counter, Tier::Interpreter));
    if known.is_none() {
        probe[1].data().store(counter.with_class(class.map_or(0, |class| class.id)), Release);
    }
    Ok(())
}

/// Resolves as the call is about to, so that the tally can name targets and a call that fails to link is not counted.
#[cold]
fn link(thread: &mut Mutator, body: BodyRef, probe: &[Word; 2]) -> Throws<&'static Tally> {
    let (tally, caller) =
        (tally(body, probe[0].a() as u16).expect("the probe stands before a call"), body.method.holder());
    if tally.kind != InvokeKind::Dynamic {
        let Ok((Instruction::Invoke(_, index), _)) = decode(body.bytecode().bytecode, probe[0].a() as u16) else {
            unreachable!("the probe stands before a call")
        };
        thread.scope(|thread| {
            let (named, resolved) = linking::method_for_instruction(thread, body.pool, tally.kind, index)?;
            linking::bind(caller, tally.kind, named, resolved).map_err(|failure| failure.raise(thread))?;
            if tally.kind == InvokeKind::Static { linking::initialise(thread, resolved.holder()) } else { Ok(()) }
        })?;
    }
    tally.bind(body);
    Ok(tally)
}

/// Runs `record` on the site's copy in a compilation, and gives it the copy's position.
fn with_copy(tally: &Tally, compilation: u32, record: impl FnOnce(&mut CompiledCopy, usize)) {
    let copies = &mut tally.history.lock().copies;
    let position = copies.iter().rposition(|copy| copy.compilation == compilation).unwrap_or_else(|| {
        copies.push(CompiledCopy { compilation, ..CompiledCopy::default() });
        copies.len() - 1
    });
    record(&mut copies[position], position);
}

pub fn note_decision(compilation: u32, body: BodyRef, bci: u16, decision: Decision) {
    let Some(tally) = tally(body, bci) else { return };
    with_copy(tally, compilation, |copy, _| {
        if !copy.decisions.contains(&decision) {
            copy.decisions.push(decision);
        }
    });
}

/// Comes before the code runs.
pub fn note_cache(compilation: u32, body: BodyRef, bci: u16, site: &CallSite) {
    let Some(tally) = tally(body, bci) else { return };
    let mut records = RECORDS.lock();
    with_copy(tally, compilation, |copy, position| {
        records.caches.insert(std::ptr::from_ref(site) as usize, (tally, position, copy.caches.len()));
        copy.caches.push(Cache { state: state_of(site.state()), transitions: Vec::new() });
    });
}

pub(super) fn on_transition(site: &CallSite, state: State, receiver: ClassRef, origin: Origin) {
    if !is_on() || origin.tier != Tier::Compiled {
        return;
    }
    let found = RECORDS.lock().caches.get(&(std::ptr::from_ref(site) as usize)).copied();
    if let Some((tally, copy, cache)) = found {
        // The call that caused it has been counted.
        let mut history = tally.history.lock();
        let after_calls = history.calls().saturating_sub(1);
        let cache = &mut history.copies[copy].caches[cache];
        cache.state = cache.state.max(state);
        cache.transitions.push(Transition { ms: now(), state, class: receiver.to_string(), after_calls });
    }
}

pub(super) fn on_compiler_event(event: CompilerEvent) {
    if is_on() {
        let mut records = RECORDS.lock();
        if records.seen.insert((event.compilation, event.kind as u8, event.detail.clone())) {
            records.events.push(event);
        }
    }
}

pub(super) fn write(sampled_ms: f64) {
    FILE.close(|out| {
        let (mut methods, compiler_events) = {
            let records = RECORDS.lock();
            (
                Vec::from_iter(records.methods.iter().map(|(&key, versions)| (key, versions.all.clone()))),
                records.events.clone(),
            )
        };
        methods.sort_unstable_by_key(|&(key, _)| key);
        let options = &vm().options;
        let profile = Profile {
            command: command(),
            jdk: vm().jdk.version.clone(),
            inline_caches: options.inline_caches.name().into(),
            itable_lookup: if options.scan_itables { "scan" } else { "hash" }.into(),
            duration_ms: now(),
            sampled_ms: Some((sampled_ms * 1e3).round() / 1e3),
            sites: Vec::new(),
            compiler_events,
        };
        let calls: Vec<_> = methods.iter().flat_map(|(_, versions)| versions).collect();
        let parts: Vec<_> = calls.chunks(128).collect();
        profile.write_with(out, (parts.len(), vm().processors().min(8)), |nth, add| {
            parts[nth].iter().flat_map(|calls| calls.report()).for_each(add)
        })
    });
}

impl Calls {
    fn sites(&self) -> impl Iterator<Item = (u16, InvokeKind, &Reference)> {
        self.sites.iter().map(|(tally, reference)| (tally.bci, tally.kind, reference))
    }

    fn of(method: &Method, Declaration { pool: version, member }: Declaration) -> Self {
        let (class, pool) = (method.holder(), version.constants());
        let code = member.code(pool).expect("a method that makes calls has code");
        let site = |(bci, instruction)| {
            let Instruction::Invoke(kind, index) = instruction else { return None };
            let callee = match pool.get(index)? {
                Constant::Method(member) => qualified(member.class_name, member.name),
                Constant::InvokeDynamic { name, .. } => name.to_string(),
                _ => return None,
            };
            let (line, descriptor) = (code.line_number(pool, bci), pool.descriptor(index)?.to_str_lossy().into());
            Some((Tally::new(bci, kind), Reference { line, callee: callee.into(), descriptor }))
        };
        Self {
            name: name_of(method),
            descriptor: method.member.descriptor.to_string(),
            file: source_file(class),
            is_jdk: is_of_jdk(class),
            sites: instructions(code.bytecode).filter_map(site).collect(),
        }
    }

    /// Leaves out the JDK's sites that never ran, which would double the file.
    fn report(&self) -> impl Iterator<Item = Site> {
        self.sites.iter().filter_map(|(tally, reference)| {
            let history = tally.history.lock();
            (!self.is_jdk || !history.rows.is_empty()).then(|| self.report_site(tally, reference, &history))
        })
    }

    fn report_site(&self, tally: &Tally, reference: &Reference, history: &History) -> Site {
        // Other threads may still be running, so each count is read once.
        let (rows, measured) = (&history.rows, history.measured);
        let counts: Vec<_> = rows.iter().map(|row| row.counter.read()).collect();
        let counted =
            |(row, count): (&Row, &[u64; 2])| Some(Receiver { count: count[0] + count[1], ..row.receiver.clone()? });
        let mut receivers: Vec<_> = rows.iter().zip(&counts).filter_map(counted).collect();
        receivers.sort_by_key(|receiver| Reverse(receiver.count));
        let has_cache = matches!(history.dispatch, Some(Dispatch::Vtable | Dispatch::Itable));
        let transitions = if has_cache { replay(rows, vm().options.inline_caches.classes()) } else { Vec::new() };
        let without_cache = if rows.is_empty() { State::Unlinked } else { State::Monomorphic };
        let degraded = transitions.get(1..).and_then(<[_]>::last);
        Site {
            method: self.name.clone(),
            descriptor: self.descriptor.clone(),
            file: self.file.clone(),
            line: reference.line,
            bci: tally.bci,
            jdk: self.is_jdk,
            invoke: invoke_of(tally.kind),
            callee: reference.callee.to_string(),
            callee_descriptor: reference.descriptor.to_string(),
            dispatch: history.dispatch,
            state: transitions.last().map_or(without_cache, |last| last.state),
            calls: counts.iter().flatten().sum(),
            compiled_calls: counts.iter().map(|count| count[Tier::Compiled as usize]).sum(),
            receivers,
            degraded_by: degraded.map(|transition| transition.class.clone()),
            transitions,
            copies: history.copies.clone(),
            measured: (measured.samples > 0).then_some(Measured { ms: (measured.ms * 1e3).round() / 1e3, ..measured }),
            cost_ns: None,
        }
    }
}

/// The states of a cache with room for so many classes, had it met them in this order.
fn replay(rows: &[Row], room: usize) -> Vec<Transition> {
    let mut transitions: Vec<Transition> = Vec::new();
    for (earlier, row) in rows.iter().enumerate().take(room + 1) {
        let state = match earlier {
            _ if earlier == room => State::Megamorphic,
            0 => State::Monomorphic,
            _ => State::Polymorphic,
        };
        if let Some(receiver) = &row.receiver
            && transitions.last().is_none_or(|last| last.state != state)
        {
            let (ms, after_calls) = (row.ms, row.after_calls);
            transitions.push(Transition { ms, state, class: receiver.class.clone(), after_calls });
        }
    }
    transitions
}
