//! The operations that only vectors have, and the objects of the Vector API.

use cranelift_codegen::ir::types::{I8X16, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData};
use peaberry_ir::{ARRAY_BASE_OFFSET, Lanes, Node, Payload, VECTOR_BYTES, Value};
use peaberry_runtime::abi;
use smallvec::{SmallVec, smallvec};

use super::{Lowering, TRUSTED, machine_type};
use crate::Helper;

const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();

impl Lowering<'_> {
    pub(super) fn lanes(&mut self, op: Lanes, node: &Node) -> clif::Value {
        let ty = machine_type(node.ty);
        let inputs: SmallVec<[_; 3]> = node.inputs.iter().map(|&input| self.value(input)).collect();
        match (op, &*inputs) {
            (Lanes::Literal(bytes), []) => self.literal(ty, bytes),
            (Lanes::FromLong, &[a]) => self.cursor.ins().scalar_to_vector(ty, a),
            (Lanes::Insert(lane), &[a, scalar]) => {
                let is_narrow = ty.lane_bits() < I32.bits();
                let scalar = if is_narrow { self.cursor.ins().ireduce(ty.lane_type(), scalar) } else { scalar };
                self.cursor.ins().insertlane(a, scalar, lane)
            }
            (Lanes::Compare(condition), _) => self.test(condition, node),
            (Lanes::Blend, &[mask, yes, no]) => self.cursor.ins().bitselect(mask, yes, no),
            (Lanes::Widen { high, signed }, &[a]) => match (self.cursor.ins(), high, signed) {
                (ins, false, true) => ins.swiden_low(a),
                (ins, true, true) => ins.swiden_high(a),
                (ins, false, false) => ins.uwiden_low(a),
                (ins, true, false) => ins.uwiden_high(a),
            },
            (Lanes::Shuffle(sources), &[a, b]) => {
                let sources = self.cursor.func.dfg.immediates.push(sources[..].into());
                self.cursor.ins().shuffle(a, b, sources)
            }
            (Lanes::Swizzle, &[bytes, indices]) => self.cursor.ins().swizzle(bytes, indices),
            (Lanes::Signs, &[a]) => self.cursor.ins().vhigh_bits(I32, a),
            (Lanes::UnsignedMin, &[a, b]) => self.cursor.ins().umin(a, b),
            (Lanes::UnsignedMax, &[a, b]) => self.cursor.ins().umax(a, b),
            _ => unreachable!("{op:?} has the wrong inputs"),
        }
    }

    pub(super) fn literal(&mut self, ty: clif::Type, bytes: [u8; VECTOR_BYTES]) -> clif::Value {
        let constant = self.cursor.func.dfg.constants.insert(bytes[..].into());
        self.cursor.ins().vconst(ty, constant)
    }

    /// The same bits in another type.
    pub(super) fn bitcast(&mut self, ty: clif::Type, a: clif::Value) -> clif::Value {
        self.cursor.ins().bitcast(ty, MemFlagsData::new().with_endianness(clif::Endianness::Little), a)
    }

    /// Looks each half of each byte up in a vector, for a machine that has no instruction.
    pub(super) fn reverse_bits_by_table(&mut self, ty: clif::Type, a: clif::Value) -> clif::Value {
        let lanes = ty.by(128 / ty.bits()).expect("an integer fits a vector");
        let swapped = self.cursor.ins().bswap(a);
        let word = self.cursor.ins().scalar_to_vector(lanes, swapped);
        let (shifted, nibbles) = (self.cursor.ins().ushr_imm_u(word, 4), self.literal(I8X16, [0x0f; VECTOR_BYTES]));
        let [high, low] = [(word, 0), (shifted, 4)].map(|(half, down)| {
            let bytes = self.bitcast(I8X16, half);
            let indices = self.cursor.ins().band(bytes, nibbles);
            let table = self.literal(I8X16, std::array::from_fn(|n| (n as u8).reverse_bits() >> down));
            self.cursor.ins().swizzle(table, indices)
        });
        let bytes = self.cursor.ins().bor(high, low);
        let word = self.bitcast(lanes, bytes);
        self.cursor.ins().extractlane(word, 0)
    }

    fn array_of(&mut self, payload: Payload, object: clif::Value) -> clif::Value {
        let narrow = self.cursor.ins().uload32(TRUSTED, object, i32::from(payload.offset));
        self.cursor.ins().ishl_imm_u(narrow, i64::from(abi::reference_shift()))
    }

    /// An array is padded to eight bytes, so a shorter one can be read and written as a word.
    pub(super) fn unbox(&mut self, payload: Payload, part: u8, node: &Node) -> clif::Value {
        let ([object], ty) = (self.inputs(node), machine_type(node.ty));
        let (array, offset) = (self.array_of(payload, object), part_offset(part.into()));
        if payload.bytes() >= VECTOR_BYTES {
            return self.cursor.ins().load(ty, UNALIGNED, array, offset);
        }
        let word = self.cursor.ins().load(I64, TRUSTED, array, offset);
        let words = self.cursor.ins().scalar_to_vector(clif::types::I64X2, word);
        self.bitcast(ty, words)
    }

    pub(super) fn new_box(&mut self, id: Value, payload: Payload) -> clif::Value {
        let parts: SmallVec<[_; 4]> = self.graph[id].inputs.iter().map(|&part| self.value(part)).collect();
        let header =
            |this: &mut Self| [this.class(payload.class), this.class(payload.array), this.int(payload.length.into())];
        let own = self.linker.instance_size(payload.class);
        let array_bytes = (ARRAY_BASE_OFFSET as usize + payload.bytes()).next_multiple_of(abi::object_alignment());
        let size = self.word(u64::from(own) + array_bytes as u64);
        let slow = self.slow_path(id);
        let (object, [class, array_class, length]) = (self.bump(size, &slow), header(self));
        let array = self.cursor.ins().iadd_imm_u(object, i64::from(own));
        let narrow = self.cursor.ins().ushr_imm_u(array, i64::from(abi::reference_shift()));
        self.cursor.ins().store(TRUSTED, class, object, abi::OBJECT_CLASS);
        self.cursor.ins().istore32(TRUSTED, narrow, object, i32::from(payload.offset));
        self.cursor.ins().store(TRUSTED, array_class, array, abi::OBJECT_CLASS);
        self.cursor.ins().store(TRUSTED, length, array, abi::ARRAY_LENGTH);
        let object = self.rejoin(slow, Some(object), Helper::NewBox, |this| {
            let ([class, array_class, length], offset) = (header(this), this.int(payload.offset.into()));
            smallvec![class, offset, array_class, length]
        });
        let object = object.expect("an allocation has a result");
        let array = self.array_of(payload, object);
        for (nth, mut part) in parts.into_iter().enumerate() {
            if payload.bytes() < VECTOR_BYTES {
                let words = self.bitcast(clif::types::I64X2, part);
                part = self.cursor.ins().extractlane(words, 0);
            }
            self.cursor.ins().store(UNALIGNED, part, array, part_offset(nth));
        }
        self.memory.publish_header(&mut self.cursor);
        object
    }
}

fn part_offset(nth: usize) -> i32 {
    ARRAY_BASE_OFFSET as i32 + (nth * VECTOR_BYTES) as i32
}
