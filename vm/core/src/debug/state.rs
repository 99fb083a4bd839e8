//! What one thread is doing for a debugger. Another thread may use it while that one is stopped.

use peaberry_runtime::root::{Global, Strength};
use peaberry_runtime::{Handle, Mutator, Thread};

use super::{ORDERS, set_bit};
use crate::value::Value;

/// A value that outlasts every handle scope.
pub enum Kept {
    Primitive(Value<'static>),
    Object(Global),
}

pub(crate) enum Order {
    PopFrame,
    Return(Option<Kept>),
}

/// What a compiled frame is to take when it deoptimises.
#[derive(Default)]
pub struct Adjustment {
    /// Its frame pointer, and the number of its code.
    pub(crate) frame: (usize, u32),
    /// The removed objects that have been made, by identity.
    pub(crate) objects: Vec<(u16, Global)>,
    /// By scope and slot.
    pub(crate) locals: Vec<(u32, usize, Kept)>,
}

#[derive(Default)]
pub(crate) struct State {
    /// For the top frame, when there are so many.
    pub order: Option<(usize, Order)>,
    pub exception: Option<Global>,
    /// The index and the argument slots of a call whose frame has been popped, and which is to be made again.
    pub repeated_call: Option<(u16, Vec<Kept>)>,
    /// The frames that are reporting an instruction, by address, each with its index. A position may stand for several.
    pub locations: Vec<(usize, u16)>,
    /// The exception in flight, once its throw has been reported.
    pub reported: Option<Global>,
    /// How many instructions are being linked.
    pub linking: u32,
    adjustments: Vec<Adjustment>,
}

pub(crate) fn global(thread: &Mutator, object: Handle) -> Global {
    Global::new(Strength::Strong, Some(object.obj(thread)))
}

impl Kept {
    pub fn of(thread: &Mutator, value: Value) -> Self {
        match value {
            Value::Narrow(bits) => Self::Primitive(Value::Narrow(bits)),
            Value::Wide(bits) => Self::Primitive(Value::Wide(bits)),
            Value::Reference(None) => Self::Primitive(Value::NULL),
            Value::Reference(Some(object)) => Self::Object(global(thread, object)),
            Value::Mirror(class) => Self::Object(global(thread, thread.mirror_of(class))),
        }
    }

    pub fn get<'s>(&self, thread: &Mutator<'s>) -> Value<'s> {
        match self {
            Self::Primitive(value) => *value,
            Self::Object(object) => object.handle(thread).into(),
        }
    }
}

/// `body` must not reach a safepoint.
pub(crate) fn with_state<R>(subject: &Thread, body: impl FnOnce(&mut State) -> R) -> R {
    let mut place = subject.unfinished().debugging.borrow_mut();
    let state =
        place.get_or_insert_with(|| Box::<State>::default()).downcast_mut::<State>().expect("only this sets it");
    let result = body(state);
    set_bit(subject, ORDERS, state.order.is_some() || state.exception.is_some() || state.repeated_call.is_some());
    result
}

pub(crate) fn forget(thread: &Mutator) {
    if crate::vm().debugger.get().is_some() {
        thread.unfinished().debugging.take();
    }
}

/// The thread throws the exception before its next instruction.
pub fn throw_into(thread: &Mutator, subject: &Thread, exception: Handle) {
    with_state(subject, |state| state.exception = Some(global(thread, exception)));
}

pub fn adjust(subject: &Thread, mut new: Adjustment) {
    with_state(subject, |state| match state.adjustments.iter_mut().find(|known| known.frame == new.frame) {
        Some(known) => {
            known.objects.append(&mut new.objects);
            known.locals.append(&mut new.locals);
        }
        None => state.adjustments.push(new),
    });
}

pub(crate) fn with_adjustment<R>(
    subject: &Thread,
    frame: (usize, u32),
    read: impl FnOnce(&Adjustment) -> R,
) -> Option<R> {
    with_state(subject, |state| state.adjustments.iter().find(|known| known.frame == frame).map(read))
}

pub(crate) fn take_adjustment(thread: &Thread, frame: (usize, u32)) -> Option<Adjustment> {
    crate::vm().debugger.get()?;
    with_state(thread, |state| state.adjustments.extract_if(.., |known| known.frame == frame).next())
}
