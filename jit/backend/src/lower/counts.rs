//! Counting calls for a dispatch profile.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use peaberry_ir::Node;
use peaberry_runtime::abi;

use super::{Lowering, TRUSTED};
use crate::Helper;

/// Adds one to the thread's counter at the sum of the offsets. A virtual thread's may be elsewhere after any safepoint.
pub fn count(cursor: &mut FuncCursor, offset: Option<clif::Value>, fixed: i32) {
    let thread = cursor.ins().get_pinned_reg(I64);
    let counters = cursor.ins().load(I64, TRUSTED, thread, abi::THREAD_COUNTERS);
    let address = offset.map_or(counters, |offset| cursor.ins().iadd(counters, offset));
    let before = cursor.ins().load(I64, TRUSTED, address, fixed);
    let after = cursor.ins().iadd_imm_u(before, 1);
    cursor.ins().store(TRUSTED, after, address, fixed);
}

impl Lowering<'_> {
    /// The stub preserves every register, so no value moves on either path.
    pub(super) fn count_receiver(&mut self, offset: u32, node: &Node) {
        let class = self.value(node.inputs[1]);
        let search = |this: &mut Self| {
            let counters = this.peek(node.inputs[0]);
            this.leaf(Helper::CountReceiver, &[counters, class]);
        };
        let Some(&expected) = node.inputs.get(2) else { return search(self) };
        let (expected, other) = (self.peek(expected), self.new_block(true));
        let differs = self.cursor.ins().icmp(IntCC::NotEqual, class, expected);
        self.branch_away(differs, other);
        count(&mut self.cursor, None, offset as i32);
        let done = self.new_block(false);
        self.jump(done, &[]);
        self.cursor.goto_bottom(other);
        search(self);
        self.jump(done, &[]);
        self.cursor.goto_bottom(done);
    }
}
