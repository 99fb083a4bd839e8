//! Reading and changing the frames of a stopped thread, whichever tier runs them.

use peaberry_classfile::{Instruction, InvokeKind, Kind, decode};
use peaberry_runtime::code::CompiledFrame;
use peaberry_runtime::frame::{Frame, PhysicalFrame, Stack};
use peaberry_runtime::{JavaFrame, Mutator, Thread};

use super::{Kept, Order, with_state};
use crate::compiled::{self, Removed};
use crate::slots::Kinds;
use crate::value::Value;

pub enum Refusal<'s> {
    NoSuchFrame,
    /// It is native, or not at a place where that can be done.
    Opaque,
    NoSuchLocal,
    WrongType,
    /// Ask again once these have been made and the frame has been [adjusted](super::adjust).
    Removed(Removed<'s>),
}

enum Storage<'a> {
    Interpreted(&'a Frame),
    /// With the method's place in it, from the innermost.
    Compiled(CompiledFrame, usize),
}

fn stored_frames(subject: &Thread) -> impl Iterator<Item = (JavaFrame, Storage<'_>)> {
    Stack::of(subject).physical_frames().flat_map(|frame| {
        let (interpreted, compiled) = match frame {
            PhysicalFrame::Interpreted(frame, _) => {
                (frame.java_frame().map(|java| (java, Storage::Interpreted(frame))), None)
            }
            PhysicalFrame::Compiled(frame) => {
                (None, Some(frame.java_frames().zip((0..).map(move |nth| Storage::Compiled(frame, nth)))))
            }
        };
        interpreted.into_iter().chain(compiled.into_iter().flatten())
    })
}

/// Innermost first. One that is reporting an instruction stands at exactly that.
pub fn java_frames(subject: &Thread) -> impl Iterator<Item = JavaFrame> {
    let locations =
        crate::vm().debugger.get().map(|_| with_state(subject, |state| state.locations.clone())).unwrap_or_default();
    stored_frames(subject).map(move |(java, storage)| {
        let Storage::Interpreted(frame) = storage else { return java };
        let reported = locations.iter().rfind(|location| location.0 == std::ptr::from_ref(frame).addr());
        JavaFrame { at: java.at.map(|(body, bci)| (body, reported.map_or(bci, |location| location.1))), ..java }
    })
}

/// Whether this is a good moment to suspend it. Compiled code keeps no locals for an allocation or a short loop.
pub fn can_be_inspected(subject: &Thread) -> bool {
    match Stack::of(subject).physical_frames().next() {
        Some(PhysicalFrame::Compiled(frame)) => frame.site.locals.is_some(),
        Some(PhysicalFrame::Interpreted(frame, _)) => frame.body().is_none() || !frame.pc.is_null(),
        None => true,
    }
}

/// The frame that has a local of that kind in the slot.
fn find<'a, 's>(subject: &'a Thread, depth: usize, slot: usize, kind: Kind) -> Result<Storage<'a>, Refusal<'s>> {
    let (java, storage) = stored_frames(subject).nth(depth).ok_or(Refusal::NoSuchFrame)?;
    let found = match java.at {
        Some((body, bci)) => Kinds::of(body).at(body, bci).locals.get(slot).copied().flatten(),
        None if slot == 0 && kind == Kind::Reference && !java.method.is_static() => Some(kind),
        None => return Err(Refusal::Opaque),
    };
    if found.ok_or(Refusal::NoSuchLocal)? == kind { Ok(storage) } else { Err(Refusal::WrongType) }
}

/// Of a native method, only the receiver can be read.
pub fn local<'s>(
    thread: &Mutator<'s>,
    subject: &Thread,
    depth: usize,
    slot: usize,
    kind: Kind,
) -> Result<Value<'s>, Refusal<'s>> {
    let bits = match find(subject, depth, slot, kind)? {
        // SAFETY: the slot is one of the frame's locals.
        Storage::Interpreted(frame) => unsafe { *frame.registers.add(slot) },
        Storage::Compiled(frame, nth) => {
            compiled::local_of(thread, subject, &frame, nth, slot).ok_or(Refusal::Opaque)?.map_err(Refusal::Removed)?
        }
    };
    // SAFETY: on every path to here the slot holds that kind, so the collector has kept a reference in it right.
    Ok(unsafe { Value::of_slot(thread, kind.basic_type(), bits) })
}

/// The caller sees to it that an object is of the variable's class.
pub fn set_local<'s>(
    thread: &Mutator,
    subject: &Thread,
    depth: usize,
    slot: usize,
    kind: Kind,
    value: Value,
) -> Result<(), Refusal<'s>> {
    match find(subject, depth, slot, kind)? {
        Storage::Interpreted(frame) if frame.body().is_none() => return Err(Refusal::Opaque),
        // SAFETY: the slot is one of the frame's locals, and keeps its kind.
        Storage::Interpreted(frame) => unsafe { *frame.registers.add(slot) = value.bits(thread) },
        Storage::Compiled(frame, nth) => {
            compiled::set_local_of(subject, &frame, nth, slot, Kept::of(thread, value)).ok_or(Refusal::Opaque)?
        }
    }
    Ok(())
}

fn give_order<'s>(subject: &Thread, order: Order) -> Result<(), Refusal<'s>> {
    let depth = Stack::of(subject).java_frames().count();
    with_state(subject, |state| match state.order {
        Some(_) => Err(Refusal::Opaque),
        None => {
            state.order = Some((depth, order));
            Ok(())
        }
    })
}

/// When the thread goes on, its top frame ends and the call that made it is about to be made again.
pub fn pop_frame<'s>(subject: &Thread) -> Result<(), Refusal<'s>> {
    match is_called_directly(subject).ok_or(Refusal::NoSuchFrame)? {
        true => give_order(subject, Order::PopFrame),
        false => Err(Refusal::Opaque),
    }
}

/// Whether the top frame runs bytecode, and an instruction has called it with its own arguments: not the VM, nor a
/// method handle. `None` if it has no caller.
pub(crate) fn is_called_directly(subject: &Thread) -> Option<bool> {
    let [callee, caller] = *Vec::from_iter(Stack::of(subject).java_frames().take(2)) else { return None };
    let is_callee = |(body, bci): (peaberry_runtime::BodyRef, u16)| match decode(body.bytecode().bytecode, bci) {
        Ok((Instruction::Invoke(kind, index), _)) if kind != InvokeKind::Dynamic => {
            let is_named = |it: peaberry_classfile::MemberRef| {
                (it.name, it.descriptor) == (callee.method.name(), callee.method.member.descriptor)
            };
            kind.has_receiver() != callee.method.is_static()
                && body.pool.constants().member(index).is_some_and(is_named)
        }
        _ => false,
    };
    let is_linking = with_state(subject, |state| state.linking > 0) && callee.method.name() == "loadClass";
    Some(callee.at.is_some() && caller.at.is_some_and(is_callee) && !is_linking)
}

/// When the thread goes on, its top frame returns the value, which the caller has found to be of its type.
pub fn force_return<'s>(thread: &Mutator, subject: &Thread, value: Option<Value>) -> Result<(), Refusal<'s>> {
    Stack::of(subject).java_frames().next().ok_or(Refusal::NoSuchFrame)?.at.ok_or(Refusal::Opaque)?;
    give_order(subject, Order::Return(value.map(|value| Kept::of(thread, value))))
}
