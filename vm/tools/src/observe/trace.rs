//! `-XX:TraceFile`: which methods are followed, and their events other than steps.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use peaberry_classfile::{Constant, ConstantPool, descriptor};
use peaberry_formats::profile::{CompilerEvent, CompilerEventKind, State};
use peaberry_formats::trace::{Event, Header};
use peaberry_runtime::call_site::{Origin, Tier};
use peaberry_runtime::class::{Dispatch, PoolRef, Resolved};
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{BodyRef, ClassRef, Method, MethodRef, Mutator};
use peaberry_vm::{describe, vm};

use super::output::Output;
use super::{command, name_of, now, steps};

static FILE: Output = Output::new();

pub(super) fn open() -> Result<(), String> {
    FILE.open(vm().options.trace_file.as_deref())?;
    FILE.write(|out| {
        peaberry_formats::write(out, &Header { command: command(), methods: vm().options.trace_methods.clone() })
    });
    Ok(())
}

pub(super) fn close() {
    FILE.close(|out| Event::End { ms: now() }.write(out));
}

#[inline]
pub(super) fn is_on() -> bool {
    FILE.is_wanted()
}

pub(super) fn emit(event: &Event) {
    FILE.write(|out| event.write(out));
}

#[inline]
pub(super) fn follows(method: &Method) -> bool {
    is_on() && !vm().options.trace_methods.is_empty() && vm().options.traces(&name_of(method))
}

pub(super) fn on_transition(state: State, receiver: ClassRef, Origin { body, bci, tier }: Origin) {
    let method = body.method;
    if follows(method) {
        emit(&Event::Cache {
            ms: now(),
            method: name_of(method),
            bci: body.original_bci(bci),
            line: body.line_number(bci),
            compiled: tier == Tier::Compiled,
            state,
            class: receiver.to_string(),
        });
    }
}

/// Without methods to follow, the trace is the compiler's log.
pub(super) fn on_compiler_event(event: &CompilerEvent, bodies: &[BodyRef]) {
    let followed: Vec<_> = bodies.iter().map(|body| body.method).filter(|method| follows(method)).collect();
    if !followed.is_empty() || vm().options.trace_methods.is_empty() {
        emit(&Event::Compiler(event.clone()));
    }
    // Code often fails one check many times before it is replaced, and the first says it all.
    static EXITS: Mutex<BTreeSet<(u32, String)>> = Mutex::new(BTreeSet::new());
    if event.kind == CompilerEventKind::Deoptimised
        && !followed.is_empty()
        && EXITS.lock().insert((event.compilation, event.detail.clone()))
    {
        followed.into_iter().for_each(steps::show_more);
    }
}

/// The thread has just resolved an entry of the class's constant pool. Not a safepoint.
#[inline]
pub fn on_resolved(thread: &Mutator, pool: PoolRef, index: u16) {
    if is_on() {
        let outcome = || pool.get(index).map(|resolved| describe_resolved(thread, resolved));
        emit_resolved(thread, pool, index, &outcome);
    }
}

/// The same for an `invokedynamic` instruction, which now calls `adapter`.
#[inline]
pub fn on_call_site_linked(thread: &Mutator, pool: PoolRef, index: u16, adapter: MethodRef) {
    if is_on() {
        emit_resolved(thread, pool, index, &|| Some(format!("a call site, entered through {}", name_of(adapter))));
    }
}

#[cold]
fn emit_resolved(thread: &Mutator, pool: PoolRef, index: u16, outcome: &dyn Fn() -> Option<String>) {
    let class = pool.holder();
    let top = Stack::of(thread).java_frames().next();
    if top.is_some_and(|frame| frame.method.holder() == class && follows(frame.method))
        && let Some(resolved) = outcome()
    {
        emit(&Event::Resolved {
            class: class.to_string(),
            index,
            symbolic: symbolic(pool.constants(), index),
            resolved,
        });
    }
}

/// An entry much as `javap` shows it.
pub(super) fn symbolic(pool: &ConstantPool, index: u16) -> String {
    match pool.get(index) {
        Some(Constant::Class(name)) => format!("class {}", descriptor::external_name(name)),
        Some(Constant::Field(member) | Constant::Method(member)) => {
            format!("{}.{}:{}", descriptor::external_name(member.class_name), member.name, member.descriptor)
        }
        Some(Constant::Dynamic { name, descriptor, .. } | Constant::InvokeDynamic { name, descriptor, .. }) => {
            format!("{name}:{descriptor}")
        }
        Some(Constant::String(text)) => steps::quoted(&text.to_str_lossy()),
        Some(Constant::MethodType(descriptor)) => format!("method type {descriptor}"),
        Some(Constant::MethodHandle { kind, reference }) => format!("{kind:?} {}", symbolic(pool, reference)),
        Some(Constant::Integer(value)) => value.to_string(),
        Some(Constant::Long(value)) => format!("{value}L"),
        Some(Constant::Float(value)) => format!("{value:?}f"),
        Some(Constant::Double(value)) => format!("{value:?}"),
        other => format!("{other:?}"),
    }
}

fn describe_resolved(thread: &Mutator, resolved: Resolved) -> String {
    match resolved {
        Resolved::Class(class) => {
            format!("{} {class} of loader {}", describe::kind(class), describe::loader(thread, class.loader()))
        }
        Resolved::Field(field) => {
            let base = if field.is_static() { "the class's mirror" } else { "the object" };
            format!("field {}.{}, at offset {} of {base}", field.holder(), field.name(), field.offset())
        }
        Resolved::Method(method) => match method.dispatch() {
            Dispatch::Direct => format!("{method}, called directly"),
            Dispatch::Vtable(slot) => format!("{method}, vtable slot {slot}"),
            Dispatch::Itable(slot) => format!("{method}, itable slot {slot}"),
        },
        Resolved::Object(root) => steps::object(thread, root.get(thread)),
    }
}
