//! Loads and stores of the heap, with compression and card marks. No derived pointer outlives its node.

use cranelift_codegen::ir::types::{I8, I8X16, I16, I32, I64};
use cranelift_codegen::ir::{
    AtomicRmwOp, InstBuilder, MemFlagsData, {self as clif},
};
use peaberry_ir::{ARRAY_BASE_OFFSET, Access, BasicType, Constant, Node, Op, Order, Place, Value};
use peaberry_runtime::abi;

use super::{Lowering, TRUSTED, machine_type};
use crate::Helper;

#[derive(Clone, Copy)]
struct Address {
    base: clif::Value,
    offset: i32,
}

/// The integer type that is as wide as a kind is in memory.
fn stored_type(kind: BasicType) -> clif::Type {
    match kind.size() {
        1 => I8,
        2 => I16,
        4 => I32,
        _ => I64,
    }
}

impl Lowering<'_> {
    pub(super) fn load(&mut self, access: Access, node: &Node) -> clif::Value {
        let (address, flags) = (self.address(access, node), self.flags(access));
        if let Order::Ordered | Order::Volatile = access.order {
            let address = self.sum(address);
            let stored = self.cursor.ins().atomic_load(stored_type(access.kind), flags, address);
            return self.widen(access.kind, stored);
        }
        let (Address { base, offset }, ty) = (address, machine_type(node.ty));
        let ins = self.cursor.ins();
        match access.kind {
            kind if ty.is_vector() => self.load_lanes(kind, ty, address),
            BasicType::Boolean => ins.uload8(I32, flags, base, offset),
            BasicType::Byte => ins.sload8(I32, flags, base, offset),
            BasicType::Char => ins.uload16(I32, flags, base, offset),
            BasicType::Short => ins.sload16(I32, flags, base, offset),
            BasicType::Reference => {
                let narrow = ins.uload32(flags, base, offset);
                self.cursor.ins().ishl_imm_u(narrow, i64::from(abi::reference_shift()))
            }
            _ => ins.load(ty, flags, base, offset),
        }
    }

    /// Elements that are narrower than the lanes are widened.
    fn load_lanes(&mut self, kind: BasicType, ty: clif::Type, Address { base, offset }: Address) -> clif::Value {
        let (flags, ins) = (MemFlagsData::new().with_notrap(), self.cursor.ins());
        match kind {
            _ if (kind.size() as u32) == ty.lane_type().bytes() => ins.load(ty, flags, base, offset),
            BasicType::Int => ins.sload32x2(flags, base, offset),
            BasicType::Short => ins.sload16x4(flags, base, offset),
            BasicType::Char => ins.uload16x4(flags, base, offset),
            _ => {
                let word = ins.load(I32, flags, base, offset);
                let words = self.cursor.ins().scalar_to_vector(ty, word);
                let little = MemFlagsData::new().with_endianness(clif::Endianness::Little);
                let bytes = self.cursor.ins().bitcast(I8X16, little, words);
                (0..2).fold(bytes, |lanes, _| match kind {
                    BasicType::Byte => self.cursor.ins().swiden_low(lanes),
                    _ => self.cursor.ins().uwiden_low(lanes),
                })
            }
        }
    }

    pub(super) fn store(&mut self, access: Access, node: &Node) {
        let (address, flags) = (self.address(access, node), self.flags(access));
        let input = node.inputs[access.place.operands()];
        let ty = machine_type(self.graph[input].ty);
        if ty.is_vector() || (ty.is_float() && access.order == Order::Plain) {
            let (value, flags) =
                (self.value(input), if ty.is_vector() { MemFlagsData::new().with_notrap() } else { flags });
            self.cursor.ins().store(flags, value, address.base, address.offset);
            return;
        }
        let stored = self.narrow(access.kind, input);
        if access.order == Order::Plain {
            self.cursor.ins().store(flags, stored, address.base, address.offset);
        } else {
            let address = self.sum(address);
            match access.order {
                Order::Volatile => self.memory.store_volatile(&mut self.cursor, flags, stored, address),
                _ => self.memory.store_release(&mut self.cursor, flags, stored, address),
            }
        }
        self.mark_card(node, input, address);
    }

    pub(super) fn atomic(&mut self, access: Access, node: &Node) -> clif::Value {
        let (kind, operands) = (access.kind, &node.inputs[access.place.operands()..]);
        let address = self.address(access, node);
        let (at, first) = (self.sum(address), self.narrow(kind, operands[0]));
        let found = match node.op {
            Op::CompareExchange(_) => {
                let new = self.narrow(kind, operands[1]);
                self.memory.compare_exchange(&mut self.cursor, at, first, new)
            }
            Op::Exchange(_) => self.cursor.ins().atomic_rmw(stored_type(kind), TRUSTED, AtomicRmwOp::Xchg, at, first),
            _ => self.cursor.ins().atomic_rmw(stored_type(kind), TRUSTED, AtomicRmwOp::Add, at, first),
        };
        self.mark_card(node, operands[operands.len() - 1], Address { base: at, offset: 0 });
        self.widen(kind, found)
    }

    pub(super) fn array_copy(&mut self, kind: BasicType, node: &Node) {
        let [from, to] = [0, 2].map(|nth| {
            let address = self.element(kind, node.inputs[nth], node.inputs[nth + 1], 0);
            self.sum(address)
        });
        let bytes = self.scaled(kind, node.inputs[4]);
        let helper = match kind {
            BasicType::Reference => Helper::CopyReferences,
            BasicType::Boolean | BasicType::Byte => Helper::CopyBytes,
            _ => Helper::CopyElements,
        };
        self.leaf(helper, &[to, from, bytes]);
    }

    fn flags(&mut self, access: Access) -> MemFlagsData {
        if access.place == Place::Raw { MemFlagsData::new().with_notrap() } else { self.access_flags() }
    }

    fn address(&mut self, access: Access, node: &Node) -> Address {
        match access.place {
            Place::Field(offset) => Address { base: self.value(node.inputs[0]), offset: offset as i32 },
            Place::Element => self.element(access.kind, node.inputs[0], node.inputs[1], 0),
            Place::Beside(distance) => self.element(access.kind, node.inputs[0], node.inputs[1], distance),
            Place::Raw => {
                let offset = self.value(node.inputs[1]);
                if self.graph.as_constant(node.inputs[0]) == Some(Constant::Null) {
                    return Address { base: offset, offset: 0 };
                }
                let base = self.value(node.inputs[0]);
                Address { base: self.cursor.ins().iadd(base, offset), offset: 0 }
            }
        }
    }

    fn element(&mut self, kind: BasicType, array: Value, index: Value, distance: i16) -> Address {
        let base = self.value(array);
        let first = ARRAY_BASE_OFFSET as i32 + i32::from(distance) * (kind.size() as u32) as i32;
        let known = self.graph.as_integer(index).map(|index| index * kind.size() as i64 + i64::from(first));
        if let Some(offset) = known.and_then(|offset| i32::try_from(offset).ok()) {
            return Address { base, offset };
        }
        let (narrow, is_signed) = (self.value(index), distance > 0 && self.graph[index].stamp.min < 0);
        let wide = match self.widened {
            Some((from, signed, wide)) if (from, signed) == (narrow, is_signed) => wide,
            _ if is_signed => self.cursor.ins().sextend(I64, narrow),
            _ => self.cursor.ins().uextend(I64, narrow),
        };
        self.widened = Some((narrow, is_signed, wide));
        // With the shift first, Cranelift folds that one into the address, and not the one that decompressed the array.
        let scaled = self.cursor.ins().ishl_imm_u(wide, i64::from((kind.size() as u32).ilog2()));
        Address { base: self.cursor.ins().iadd(scaled, base), offset: first }
    }

    /// The bytes taken by a number of elements that is not negative.
    pub(super) fn scaled(&mut self, kind: BasicType, count: Value) -> clif::Value {
        let count = self.value(count);
        let count = self.cursor.ins().uextend(I64, count);
        if (kind.size() as u32) == 1 {
            count
        } else {
            self.cursor.ins().ishl_imm_u(count, i64::from((kind.size() as u32).ilog2()))
        }
    }

    fn sum(&mut self, Address { base, offset }: Address) -> clif::Value {
        if offset == 0 { base } else { self.cursor.ins().iadd_imm_s(base, i64::from(offset)) }
    }

    /// A value as the integer that memory holds for it.
    fn narrow(&mut self, kind: BasicType, input: Value) -> clif::Value {
        if self.graph.as_constant(input) == Some(Constant::Null) {
            return self.int(0);
        }
        let mut bits = self.bits(input);
        if kind == BasicType::Reference {
            bits = self.cursor.ins().ushr_imm_u(bits, i64::from(abi::reference_shift()));
        }
        let ty = stored_type(kind);
        if self.cursor.func.dfg.value_type(bits) == ty { bits } else { self.cursor.ins().ireduce(ty, bits) }
    }

    fn widen(&mut self, kind: BasicType, stored: clif::Value) -> clif::Value {
        let ins = self.cursor.ins();
        match kind {
            BasicType::Boolean | BasicType::Char => ins.uextend(I32, stored),
            BasicType::Byte | BasicType::Short => ins.sextend(I32, stored),
            BasicType::Int | BasicType::Long => stored,
            BasicType::Float | BasicType::Double => {
                ins.bitcast(machine_type(peaberry_ir::Type::of(kind)), MemFlagsData::new(), stored)
            }
            BasicType::Reference => {
                let narrow = ins.uextend(I64, stored);
                self.cursor.ins().ishl_imm_u(narrow, i64::from(abi::reference_shift()))
            }
            BasicType::Void => unreachable!("nothing is stored as void"),
        }
    }

    fn mark_card(&mut self, node: &Node, stored: Value, address: Address) {
        let is_null = self.graph.as_constant(stored) == Some(Constant::Null);
        if self.is_reference(stored) && !is_null && self.fresh != Some(node.inputs[0]) {
            let address = self.sum(address);
            let card = self.cursor.ins().ushr_imm_u(address, i64::from(abi::CARD_SHIFT));
            let dirty = self.cursor.ins().iconst(I8, i64::from(abi::CARD_DIRTY));
            self.cursor.ins().store(TRUSTED, dirty, card, self.linker.card_base());
        }
    }
}
