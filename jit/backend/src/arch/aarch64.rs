//! aarch64 reorders freely. `stlr` paired with `ldar` is sequentially consistent; all else takes a barrier.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use peaberry_ir::Fence;

use super::MemoryModel;
use crate::Form;

pub struct WeakOrder;

impl MemoryModel for WeakOrder {
    fn fence(&self, cursor: &mut FuncCursor, _: Fence) {
        cursor.ins().fence();
    }

    fn store_release(&self, cursor: &mut FuncCursor, flags: MemFlagsData, value: Value, address: Value) {
        cursor.ins().atomic_store(flags, value, address);
    }

    fn store_volatile(&self, cursor: &mut FuncCursor, flags: MemFlagsData, value: Value, address: Value) {
        cursor.ins().atomic_store(flags, value, address);
    }

    /// Without LSE, Cranelift compares all 64 bits of `old`'s register, whose upper half it leaves undefined.
    fn compare_exchange(&self, cursor: &mut FuncCursor, address: Value, mut old: Value, new: Value) -> Value {
        if cursor.func.dfg.value_type(old) == I32 {
            let wide = cursor.ins().uextend(I64, old);
            old = cursor.ins().ireduce(I32, wide);
        }
        cursor.ins().atomic_cas(MemFlagsData::trusted(), address, old, new)
    }

    fn can_reverse_bits(&self) -> bool {
        true
    }

    fn publish_header(&self, cursor: &mut FuncCursor) {
        cursor.ins().fence();
    }
}

/// Turns the `adrp` or the `add` of an address into a `movz` of its upper half or a `movk` of its lower one.
pub fn make_absolute(instruction: &mut [u8], is_first: bool) -> Option<Form> {
    let bytes = instruction.first_chunk_mut()?;
    let register = u32::from_le_bytes(*bytes) & 31;
    *bytes = (if is_first { 0xD2A0_0000 } else { 0xF280_0000 } | register).to_le_bytes();
    Some(Form::Half(if is_first { 16 } else { 0 }))
}
