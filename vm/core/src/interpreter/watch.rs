//! The interpreter's part in debugging: it reports what a frame is about to do, and obeys orders about it.

use std::sync::atomic::Ordering::Relaxed;

use peaberry_classfile::{BasicType, Instruction, Kind, access, decode};
use peaberry_runtime::body::{Place, Word};
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{JavaFrame, MethodRef, Mutator, Throws};

use super::{Activation, FrameImage, Registers, unbalanced};
use crate::debug::{self, Kept, Order};
use crate::slots::Kinds;
use crate::tables::{Debugger, Exit};
use crate::value::Value;
use crate::{exception, linking, vm};

/// Where the loop goes on.
pub(super) enum Next {
    /// At this instruction of the same frame, which has been reported.
    Run(*const Word),
    /// The frame has gone, and this is its caller.
    Caller(Activation, *const Word),
}

#[inline(always)]
pub(super) fn is_followed(thread: &Mutator, frame: Activation) -> bool {
    frame.frame().method().is_some_and(|method| thread.attention.load(Relaxed) != 0 || method.is_watched())
}

fn debugger() -> &'static dyn Debugger {
    *vm().debugger.get().expect("only a debugger follows threads and watches methods")
}

/// The top frame is about to run the instruction at which it has stopped.
#[cold]
#[inline(never)]
pub(super) fn before(thread: &mut Mutator, frame: Activation) -> Throws<Next> {
    let (body, repeated) = (frame.body(), debug::with_state(thread, |state| state.repeated_call.take()));
    if let Some((bci, arguments)) = repeated {
        let pc = body.resume_in_call(bci).pc;
        // SAFETY: the frame has just come back from that call, whose argument slots these are.
        let (registers, first) = unsafe { (Registers::of(frame), (*pc).b()) };
        thread.scope(|thread| {
            (first..).zip(arguments).for_each(|(at, value)| registers.set(at, value.get(thread).bits(thread)))
        });
        frame.stop_at(pc);
        return Ok(
            report(thread, frame, bci, |thread, at| debugger().reached(thread, at, true))?.unwrap_or(Next::Run(pc))
        );
    }
    let position = body.position(frame.pc());
    if position == body.entry_position()
        && let Some(next) = report(thread, frame, 0, |thread, at| debugger().entered(thread, at.method))?
    {
        return Ok(next);
    }
    let is_step = debug::with_state(thread, |state| state.linking == 0);
    for bci in body.bytecodes_at(position) {
        // An order from elsewhere comes before the step.
        type Step<'a> = &'a dyn Fn(&mut Mutator, JavaFrame);
        let steps: [Step; 3] = [&|_, _| (), &|thread, at| debugger().reached(thread, at, is_step), &|thread, _| {
            report_effect(thread, frame, bci)
        }];
        for step in steps {
            if let Some(next) = report(thread, frame, bci, step)? {
                return Ok(next);
            }
        }
    }
    Ok(Next::Run(frame.pc()))
}

/// Runs `tell` while the frame is seen to stand at `bci`, then obeys what it has ordered.
fn report(
    thread: &mut Mutator,
    frame: Activation,
    bci: u16,
    tell: impl FnOnce(&mut Mutator, JavaFrame),
) -> Throws<Option<Next>> {
    debug::with_state(thread, |state| state.locations.push((frame.address(), bci)));
    thread.scope(|thread| tell(thread, JavaFrame::new(frame.body(), bci)));
    let next = obey(thread, frame);
    debug::with_state(thread, |state| state.locations.pop());
    next
}

/// The value of that type whose first slot is so far from the top of the operand stack, before the bytecode at `bci`.
fn operand<'s>(thread: &Mutator<'s>, frame: Activation, bci: u16, depth: u16, basic_type: BasicType) -> Value<'s> {
    let stack = frame.body().resume_before(bci).stack;
    let slot = stack.len() - usize::from(depth);
    // SAFETY: the frame stands there, and the code is verified.
    unsafe {
        let bits = match stack[slot].place {
            Place::Constant(value) => i64::from(value) as u64,
            Place::Register(register) => Registers::of(frame).get(register.into()),
            Place::Own | Place::Upper => Registers::of(frame).get(frame.body().stack_base() + slot),
        };
        Value::of_slot(thread, basic_type, bits)
    }
}

fn report_effect(thread: &mut Mutator, frame: Activation, bci: u16) {
    let body = frame.body();
    let (index, has_object, is_put) = match decode(body.bytecode().bytecode, bci).expect("the code is verified").0 {
        Instruction::Return(kind) => {
            let result = kind.map(|kind| operand(thread, frame, bci, kind.slots(), kind.basic_type()));
            return debugger().leaving(thread, body.method, Exit::Return(result));
        }
        _ if !debug::WATCHES_FIELDS.load(Relaxed) || !body.method.is_watched() => return,
        Instruction::GetStatic(index) => (index, false, false),
        Instruction::PutStatic(index) => (index, false, true),
        Instruction::GetField(index) => (index, true, false),
        Instruction::PutField(index) => (index, true, true),
        _ => return,
    };
    // The instruction itself meets the same error.
    let Ok(field) = while_linking(thread, |thread| linking::pool_field(thread, body.pool, index)) else {
        return thread.pending_exception.set(None);
    };
    let slots = if is_put { field.basic_type.slots() } else { 0 };
    let value = is_put.then(|| operand(thread, frame, bci, slots, field.basic_type));
    let object = match has_object.then(|| operand(thread, frame, bci, slots + 1, BasicType::Reference)) {
        Some(Value::Reference(None)) => return,
        Some(Value::Reference(object)) => object,
        _ => None,
    };
    debugger().accessing(thread, JavaFrame::new(body, bci), field, object, value);
}

/// What runs meanwhile is no step of the program.
pub(super) fn while_linking<R>(thread: &mut Mutator, link: impl FnOnce(&mut Mutator) -> R) -> R {
    debug::with_state(thread, |state| state.linking += 1);
    let result = link(thread);
    debug::with_state(thread, |state| state.linking -= 1);
    result
}

/// The frame stands before an instruction, or has an exception, which an order replaces.
pub(super) fn obey(thread: &mut Mutator, frame: Activation) -> Throws<Option<Next>> {
    if thread.attention.load(Relaxed) & debug::ORDERS == 0 {
        return Ok(None);
    } else if let Some(exception) = debug::with_state(thread, |state| state.exception.take()) {
        return Err(exception::rethrow(thread, exception.get(thread).expect("it is held strongly")));
    }
    let depth = Stack::of(thread).java_frames().count();
    // The frame for which an order was meant may have been stopped in the middle of a call, or of its return.
    let is_for_caller = debug::with_state(thread, |state| state.order.as_ref().is_some_and(|it| it.0 + 1 == depth));
    if is_for_caller
        && frame.body().position(frame.pc()) == frame.body().entry_position()
        && debug::is_called_directly(thread) == Some(true)
    {
        frame.clear_operands();
        return Ok(Some(leave(thread, frame, 0)));
    }
    let order = debug::with_state(thread, |state| state.order.take_if(|order| order.0 >= depth));
    let Some((_, order)) = order.filter(|order| order.0 == depth) else { return Ok(None) };
    thread.pending_exception.set(None);
    frame.clear_operands();
    let (body, bci) = (frame.body(), frame.body().bci_at(frame.pc()));
    let result = match order {
        Order::Return(result) => result,
        Order::PopFrame => {
            let arguments = thread.scope(|thread| arguments(thread, frame, bci));
            let caller =
                Stack::of(thread).java_frames().nth(1).and_then(|caller| caller.at).expect("the order was checked");
            debugger().leaving(thread, body.method, Exit::Popped);
            debug::with_state(thread, |state| state.repeated_call = Some((caller.1, arguments)));
            return Ok(Some(leave(thread, frame, 0)));
        }
    };
    Ok(Some(thread.scope(|thread| {
        let result = result.map(|result| result.get(thread));
        debugger().leaving(thread, body.method, Exit::Return(result));
        leave(thread, frame, result.map_or(0, |result| result.bits(thread)))
    })))
}

/// What its argument slots hold now, or zero where the code has put another kind of value.
fn arguments(thread: &Mutator, frame: Activation, bci: u16) -> Vec<Kept> {
    let (kinds, mut slots) = (Kinds::of(frame.body()).at(frame.body(), bci).locals, Vec::new());
    for argument in frame.method().argument_types() {
        let is_intact = kinds[slots.len()] == argument.kind();
        // SAFETY: the slot is a local, and holds that kind.
        let value = unsafe {
            Value::of_slot(thread, argument, if is_intact { Registers::of(frame).get(slots.len()) } else { 0 })
        };
        slots.push(Kept::of(thread, value));
        slots.extend(matches!(argument.kind(), Some(Kind::Long | Kind::Double)).then(|| Kept::of(thread, Value::NULL)));
    }
    slots
}

/// Returns from the middle of the frame, and leaves its monitors. Not a safepoint.
fn leave(thread: &Mutator, frame: Activation, result: u64) -> Next {
    let (body, caller) = (frame.body(), frame.caller());
    // SAFETY: a frame starts with its locals, and its caller has stopped at a call.
    unsafe {
        let mut locals = std::slice::from_raw_parts(frame.registers(), body.local_slots as usize).to_vec();
        let lock = if body.method.is(access::SYNCHRONIZED) { locals.pop().unwrap_or(0) } else { 0 };
        locals.truncate(if body.records_monitors { 0 } else { locals.len() });
        unbalanced::abandon(thread, frame);
        FrameImage { body, bci: body.bci_at(frame.pc()), locals, stack: Vec::new(), lock }.abandon(thread);
        caller.make_top(thread);
        Registers::of(caller).set((*caller.pc()).a(), result);
        Next::Caller(caller, caller.pc().add(2))
    }
}

/// Runs a native method whose frame is on top, between reports of its entry and exit.
#[cold]
pub(super) fn around_native(
    thread: &mut Mutator,
    method: MethodRef,
    call: impl FnOnce(&mut Mutator) -> Throws<u64>,
) -> Throws<u64> {
    debugger().entered(thread, method);
    let bits = call(thread).inspect_err(|_| {
        debug::without_exception(thread, |thread, debugger, _| debugger.leaving(thread, method, Exit::Exception))
    })?;
    thread.scope(|thread| {
        // SAFETY: the method has just returned it.
        let result = method.return_type.kind().map(|_| unsafe { Value::of_slot(thread, method.return_type, bits) });
        debugger().leaving(thread, method, Exit::Return(result));
        Ok(result.map_or(0, |result| result.bits(thread)))
    })
}
