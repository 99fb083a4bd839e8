//! x86-64 reorders only a store with a later load. A locked instruction prevents that, at less cost than `mfence`.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, MemFlagsData, Value};
use peaberry_ir::Fence;
use peaberry_runtime::abi;

use super::MemoryModel;
use crate::Form;

pub struct TotalStoreOrder;

impl MemoryModel for TotalStoreOrder {
    fn fence(&self, cursor: &mut FuncCursor, fence: Fence) {
        if fence == Fence::Full {
            let thread = cursor.ins().get_pinned_reg(I64);
            let scratch = cursor.ins().iadd_imm_s(thread, i64::from(abi::THREAD_RESULT));
            cursor.ins().atomic_rmw(I64, MemFlagsData::trusted(), AtomicRmwOp::Xchg, scratch, thread);
        } else {
            // No instruction, but Cranelift reuses no load across it.
            cursor.ins().sequence_point();
        }
    }

    fn store_release(&self, cursor: &mut FuncCursor, flags: MemFlagsData, value: Value, address: Value) {
        cursor.ins().store(flags, value, address, 0);
    }

    fn store_volatile(&self, cursor: &mut FuncCursor, flags: MemFlagsData, value: Value, address: Value) {
        let ty = cursor.func.dfg.value_type(value);
        cursor.ins().atomic_rmw(ty, flags, AtomicRmwOp::Xchg, address, value);
    }

    fn publish_header(&self, _: &mut FuncCursor) {}

    fn can_reverse_bits(&self) -> bool {
        false
    }
}

/// Hypervisors intercept `ud2`, which makes it cost nearly three times what the privileged `hlt` does.
pub fn tune_trap(code: &mut [u8]) {
    const UD2: [u8; 2] = [0x0F, 0x0B];
    const HLT: u8 = 0xF4;
    if code.starts_with(&UD2) {
        code[..UD2.len()].fill(HLT);
    }
}

/// Turns the `lea` whose displacement is at `offset` into a `mov` of 32 bits, which has the same length.
pub fn make_absolute(code: &mut [u8], offset: usize) -> Option<Form> {
    let [prefix @ (0x48 | 0x4C), opcode @ 0x8D, operands] = code.get_mut(offset.checked_sub(3)?..offset)? else {
        return None;
    };
    (*prefix, *opcode, *operands) = (0x40 | *prefix >> 2 & 1, 0xC7, 0xC0 | *operands >> 3 & 7);
    Some(Form::FourBytes)
}
