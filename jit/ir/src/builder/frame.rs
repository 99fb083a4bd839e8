//! The abstract interpreter frame, and the frame states made from it.

use smallvec::SmallVec;

use super::Builder;
use super::liveness::Locals;
use crate::assembler::{Ended, Reachable, Test};
use crate::*;

/// Slots are numbered as in a [`FrameState`].
#[derive(Clone, Default)]
pub(super) struct Frame {
    pub locals: Vec<Option<Value>>,
    pub stack: Vec<Option<Value>>,
    /// Objects that `monitorenter` is known to have locked, innermost last.
    pub locks: SmallVec<[Value; 2]>,
}

/// A frame state since which nothing has happened that may not happen twice, so that any guard can resume from it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Checkpoint {
    pub state: StateId,
    /// How many callers its frame has.
    pub depth: usize,
}

impl Checkpoint {
    pub fn common(mut all: impl Iterator<Item = Option<Checkpoint>>) -> Option<Checkpoint> {
        let first = all.next()?;
        first.filter(|_| all.all(|other| other == first))
    }
}

pub(super) fn slots(ty: Type) -> usize {
    if matches!(ty, Type::Long | Type::Double) { 2 } else { 1 }
}

impl Frame {
    pub fn live_locals(&self, live: Locals<'_>) -> Vec<Option<Value>> {
        self.locals.iter().enumerate().map(|(local, value)| value.filter(|_| live.contains(local))).collect()
    }

    pub fn slot(&mut self, index: usize) -> &mut Option<Value> {
        match index.checked_sub(self.locals.len()) {
            Some(depth) => &mut self.stack[depth],
            None => &mut self.locals[index],
        }
    }

    pub fn slot_count(&self) -> usize {
        self.locals.len() + self.stack.len()
    }
}

impl Builder<'_> {
    pub(super) fn local(&self, local: usize) -> Value {
        self.top.frame.locals[local].expect("verified code sets a local before reading it")
    }

    pub(super) fn push(&mut self, value: Value) {
        self.top.frame.stack.push(Some(value));
        if slots(self.asm.ty(value)) == 2 {
            self.top.frame.stack.push(None);
        }
    }

    pub(super) fn pop(&mut self) -> Value {
        loop {
            let slot = self.top.frame.stack.pop().expect("verified code does not underflow the stack");
            self.top.popped.push(slot);
            if let Some(value) = slot {
                return value;
            }
        }
    }

    /// The deepest first.
    pub(super) fn pop_values(&mut self, count: usize) -> Inputs {
        let mut values: Inputs = (0..count).map(|_| self.pop()).collect();
        values.reverse();
        values
    }

    pub(super) fn pop_array<const N: usize>(&mut self) -> [Value; N] {
        let mut values = std::array::from_fn(|_| self.pop());
        values.reverse();
        values
    }

    /// Appends a node that must not be repeated after deoptimisation.
    pub(super) fn effect(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value {
        self.checkpoint = None;
        let node = self.asm.append(op, ty, inputs);
        if matches!(op, Op::Call(_) | Op::MonitorEnter) {
            self.show_locals(node);
        }
        node
    }

    pub(super) fn store(&mut self, access: Access, operands: &[Value], value: Value) {
        self.checkpoint = None;
        self.asm.store(access, operands, value);
    }

    /// A state for the top activation, inside its callers.
    pub(super) fn new_state(&mut self, locals: Vec<Option<Value>>, stack: Vec<Option<Value>>, bci: u32) -> StateId {
        let mut caller = None;
        for activation in &mut self.callers {
            caller = Some(*activation.suspended.get_or_insert_with(|| {
                let body = &activation.body;
                self.asm.graph.add_state(FrameState {
                    position: Position { scope: activation.scope, bci: body.flow.bci(activation.instruction) },
                    locals: activation.frame.live_locals(body.liveness.at_instruction(activation.instruction)),
                    stack: activation.frame.stack.clone(),
                    caller,
                    objects: Vec::new(),
                })
            }));
        }
        let position = Position { scope: self.top.scope, bci };
        self.asm.graph.add_state(FrameState { position, locals, stack, caller, objects: Vec::new() })
    }

    /// A state from which the interpreter gets to the start of the current instruction.
    pub(super) fn state(&mut self) -> StateId {
        if let Some(checkpoint) = self.checkpoint {
            return checkpoint.state;
        }
        let top = &self.top;
        let locals = top.frame.live_locals(top.body.liveness.at_instruction(top.instruction));
        let stack = top.frame.stack.iter().chain(top.popped.iter().rev()).copied().collect();
        let state = self.new_state(locals, stack, top.body.flow.bci(top.instruction));
        self.checkpoint = Some(Checkpoint { state, depth: self.callers.len() });
        state
    }

    /// Deoptimises unless the test holds.
    pub(super) fn guess(&mut self, test: Test, reason: Reason) -> Reachable {
        if self.asm.decide(test) == Some(true) {
            return Ok(());
        }
        let state = self.state();
        self.asm.guard(test, Failure::Deoptimise(reason), Some(state))
    }

    pub(super) fn deoptimise(&mut self, reason: Reason) -> Ended {
        let state = self.state();
        self.asm.end(Op::Deoptimise(reason), &[], Some(state))
    }

    /// Leaves an instruction that has not linked to the interpreter. If that has been done before, it never will link.
    pub(super) fn resolved<T>(&mut self, operand: Option<T>) -> Reachable<T> {
        operand.ok_or_else(|| {
            let has_failed = self.env.has_deoptimised(self.site(), Reason::Unresolved);
            self.deoptimise(if has_failed { Reason::Interpret } else { Reason::Unresolved })
        })
    }
}
