//! Checks that trap when they fail.
//!
//! A trap finds its values in the frame's slots. In most code they are stored ahead of the check, which then needs no
//! block of its own. In a tight loop those stores would be paid on every iteration, so they wait in a cold block.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32};
use cranelift_codegen::ir::{
    InstBuilder, {self as clif},
};
use peaberry_ir::{
    Access, Callee, Condition, Constant, Failure, Fault, FrameState, Op, Order, Place, Query, Reason, Value,
};
use peaberry_runtime::code::NULL_PAGE_SIZE;

use super::{Lowering, TRUSTED};
use crate::{Action, LONG_LOOP};

impl<'a> Lowering<'a> {
    pub(super) fn guard(&mut self, id: Value, condition: Condition, next: Option<Value>) {
        let node = &self.graph[id];
        let is_null_check =
            condition == Condition::Ne && self.graph.as_constant(node.inputs[1]) == Some(Constant::Null);
        let is_saved = self.save_ahead(id);
        // The state of a check on a routine's answer repeats the routine, which is right only if it has declined.
        let has_written = |&input: &Value| matches!(self.graph[input].op, Op::Routine(routine) if routine.writes != peaberry_ir::Writes::Nothing);
        let may_fail_freely = node.state.is_some() && !node.inputs.iter().any(has_written);
        if let Some(countdown) = self.linker.deoptimisation_countdown().filter(|_| may_fail_freely) {
            self.deoptimise_sometimes(id, countdown);
        }
        if is_saved && is_null_check && next.is_some_and(|next| self.faults_on_null(next, node.inputs[0])) {
            self.null_check = Some(TRUSTED.with_trap_code(Some(self.record_trap(id))));
        } else {
            let failed = self.test(condition.negated(), node);
            self.trap_if(id, failed, is_saved);
        }
    }

    pub(super) fn check_assumptions(&mut self, id: Value) {
        let is_saved = self.save_ahead(id);
        self.trap_if_invalid(id, is_saved);
    }

    pub(super) fn trap_if_invalid(&mut self, id: Value, is_saved: bool) {
        let flag = self.low_address(self.linker.invalidation_flag());
        let flag = self.cursor.ins().load(I8, TRUSTED, flag, 0);
        let is_set = self.cursor.ins().icmp_imm_u(IntCC::NotEqual, flag, 0);
        self.trap_if(id, is_set, is_saved);
    }

    /// Gives what is left. Threads that race lose counts.
    pub(super) fn count_down(&mut self, address: clif::Value, amount: u32) -> clif::Value {
        let before = self.cursor.ins().load(I32, TRUSTED, address, 0);
        let after = self.cursor.ins().iadd_imm_s(before, -i64::from(amount));
        self.cursor.ins().store(TRUSTED, after, address, 0);
        after
    }

    pub(super) fn count_iteration(&mut self, id: Value) {
        if let Some(countdown) = self.linker.countdown() {
            let (is_saved, countdown) = (self.save_ahead(id), self.low_address(countdown));
            let left = self.count_down(countdown, 1);
            let is_long = self.cursor.ins().icmp_imm_s(IntCC::SignedLessThan, left, -i64::from(LONG_LOOP));
            self.trap_if(id, is_long, is_saved);
        }
    }

    fn deoptimise_sometimes(&mut self, id: Value, countdown: u64) {
        let countdown = self.word(countdown);
        let after = self.count_down(countdown, 1);
        let is_due = self.cursor.ins().icmp_imm_s(IntCC::SignedLessThan, after, 0);
        self.trap_if(id, is_due, false);
        if let Some((_, Action::Deoptimise { reason, .. })) = self.records.actions.last_mut() {
            *reason = Reason::Interpret;
        }
    }

    /// Ends the open block with the node's trap.
    pub(super) fn trap(&mut self, id: Value) {
        self.save_aside(id);
        let code = self.record_trap(id);
        self.cursor.ins().trap(code);
    }

    /// Stores what the node's state needs, on a side path whose stores the main path cannot count on.
    pub(super) fn save_aside(&mut self, id: Value) {
        let mut unsaved: smallvec::SmallVec<[Value; 8]> =
            self.trap_values(id).filter(|&value| self.unsaved(value).is_some()).collect();
        unsaved.sort_unstable();
        unsaved.dedup();
        for value in unsaved {
            let register = self.peek(value);
            self.write_slot(value, register);
        }
    }

    fn trap_if(&mut self, id: Value, failed: clif::Value, is_saved: bool) {
        if is_saved {
            let code = self.record_trap(id);
            self.cursor.ins().trapnz(failed, code);
        } else {
            let exit = self.new_block(true);
            self.branch_away(failed, exit);
            let next = self.open_block();
            self.cursor.goto_bottom(exit);
            self.trap(id);
            self.cursor.goto_bottom(next);
        }
    }

    /// Stores what the node's trap needs, unless that is too dear here. Says whether all of it is now in the frame.
    fn save_ahead(&mut self, id: Value) -> bool {
        if self.is_tight() {
            return self.trap_values(id).all(|value| self.unsaved(value).is_none());
        }
        self.trap_values(id).for_each(|value| self.save(value));
        true
    }

    fn trap_values(&self, id: Value) -> impl Iterator<Item = Value> + use<'a> {
        let graph = self.graph;
        let frames = graph[id].state.into_iter().flat_map(move |state| graph.frames(state));
        self.trap_operands(id).iter().copied().chain(frames.flat_map(FrameState::values))
    }

    /// The inputs that the node's trap reads.
    pub(super) fn trap_operands(&self, id: Value) -> &'a [Value] {
        let node = &self.graph[id];
        match node.op {
            Op::Guard(_, Failure::Throw(Fault::NullPointer | Fault::DivisionByZero)) => &[],
            Op::Guard(_, Failure::Throw(Fault::NegativeArraySize | Fault::ArrayStore)) => &node.inputs[..1],
            Op::Guard(_, Failure::Throw(_)) | Op::Deoptimise(_) => &node.inputs,
            _ => &[],
        }
    }

    /// Whether the first thing that a node does is to touch the start of `object`, with [`Self::access_flags`].
    fn faults_on_null(&self, id: Value, object: Value) -> bool {
        let node = &self.graph[id];
        node.inputs.first() == Some(&object)
            && match node.op {
                Op::Query(Query::ClassOf | Query::ArrayLength) => true,
                Op::Call(Callee::Virtual(_) | Callee::Interface { .. }) => true,
                Op::Load(Access { place: Place::Field(offset), order: Order::Plain, .. })
                | Op::Store(Access { place: Place::Field(offset), order: Order::Plain, .. }) => offset < NULL_PAGE_SIZE,
                _ => false,
            }
    }

    /// The flags for a node's first access to its object.
    pub(super) fn access_flags(&mut self) -> clif::MemFlagsData {
        self.null_check.take().unwrap_or(TRUSTED)
    }
}
