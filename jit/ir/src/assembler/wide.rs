//! Vectors of any size, as runs of 128-bit ones: making them, and moving their lanes about.

use super::Assembler;
use crate::lanes::integer_of_size;
use crate::*;

#[derive(Clone)]
pub(crate) struct Wide {
    pub kind: BasicType,
    pub lanes: usize,
    /// If the lanes do not fill the only one, the rest of it may hold anything.
    pub parts: Inputs,
}

impl Wide {
    pub fn bytes(&self) -> usize {
        self.lanes * self.kind.size()
    }

    pub fn ty(&self) -> Type {
        Type::Vector(self.kind)
    }

    pub fn is_real(&self) -> bool {
        matches!(self.kind, BasicType::Float | BasicType::Double)
    }

    /// The kind of integer that is as wide as a lane.
    pub fn integer(&self) -> BasicType {
        integer_of_size(self.kind.size())
    }

    fn lanes_in_part(&self) -> usize {
        VECTOR_BYTES / self.kind.size()
    }
}

fn parts_for(kind: BasicType, lanes: usize) -> usize {
    (lanes * kind.size()).div_ceil(VECTOR_BYTES)
}

impl Assembler<'_> {
    pub fn lanes(&mut self, op: Lanes, ty: Type, inputs: &[Value]) -> Value {
        self.pure(Op::Lanes(op), ty, inputs, Stamp::any(ty))
    }

    /// The same 128 bits in lanes of another kind.
    pub fn viewed(&mut self, kind: BasicType, part: Value) -> Value {
        self.unary(Unary::Reinterpret, Type::Vector(kind), part)
    }

    pub fn unbox(&mut self, payload: Payload, part: u8, object: Value) -> Value {
        let ty = Type::Vector(payload.lane());
        if self.graph[object].op == Op::Box(payload) {
            return self.graph[object].inputs[usize::from(part)];
        }
        let Some(object) = self.as_object(object).filter(|&object| self.env.class_of(object) == payload.class) else {
            return self.pure(Op::Unbox(payload, part), ty, &[object], Stamp::any(ty));
        };
        let (array, mut bytes) =
            (self.env.read(object, payload.offset.into(), BasicType::Reference), [0; VECTOR_BYTES]);
        for (nth, word) in bytes.chunks_mut(8).take(payload.bytes().div_ceil(8)).enumerate() {
            let offset = ARRAY_BASE_OFFSET + u32::from(part) * VECTOR_BYTES as u32 + nth as u32 * 8;
            if let Constant::Object(array) = array
                && let Constant::Long(bits) = self.env.read(array, offset, BasicType::Long)
            {
                word.copy_from_slice(&bits.to_le_bytes());
            }
        }
        self.lanes(Lanes::Literal(bytes), ty, &[])
    }

    /// Integers, from the number of each lane.
    pub fn literal(&mut self, kind: BasicType, lanes: usize, lane: impl Fn(usize) -> i64) -> Wide {
        let byte = |at: usize| lane(at / kind.size()).to_le_bytes()[at % kind.size()];
        let part = |nth: usize| Lanes::Literal(std::array::from_fn(|at| byte(nth * VECTOR_BYTES + at)));
        let parts = (0..parts_for(kind, lanes)).map(|nth| self.lanes(part(nth), Type::Vector(kind), &[])).collect();
        Wide { kind, lanes, parts }
    }

    /// A vector like this one with an integer in every lane.
    pub fn all(&mut self, like: &Wide, n: i64) -> Wide {
        self.literal(like.kind, like.lanes, |_| n)
    }

    pub fn splat(&mut self, kind: BasicType, lanes: usize, scalar: Value) -> Wide {
        if let Some(n) = self.graph.as_integer(scalar) {
            return self.literal(kind, lanes, |_| n);
        }
        let part = self.unary(Unary::Splat, Type::Vector(kind), scalar);
        Wide { kind, lanes, parts: Inputs::from_elem(part, parts_for(kind, lanes)) }
    }

    /// The same bytes in lanes of another kind.
    pub fn view(&mut self, kind: BasicType, a: &Wide) -> Wide {
        let parts = a.parts.iter().map(|&part| self.viewed(kind, part)).collect();
        Wide { kind, lanes: a.bytes() / kind.size(), parts }
    }

    /// Cut short, or filled up with zeros.
    pub fn with_lanes(&mut self, lanes: usize, a: &Wide) -> Wide {
        let mut parts = a.parts.clone();
        if lanes > a.lanes {
            let zero = self.literal(BasicType::Byte, VECTOR_BYTES, |_| 0).parts[0];
            if a.bytes() < VECTOR_BYTES {
                parts[0] = self.shuffle(a.kind, parts[0], zero, |at| if at < a.bytes() { at } else { VECTOR_BYTES });
            }
            parts.resize(parts_for(a.kind, lanes), self.viewed(a.kind, zero));
        }
        parts.truncate(parts_for(a.kind, lanes));
        Wide { kind: a.kind, lanes, parts }
    }

    /// `source` gives, for each byte of the result, its place among those of `a` and then `b`.
    pub fn shuffle(&mut self, kind: BasicType, a: Value, b: Value, source: impl Fn(usize) -> usize) -> Value {
        let bytes = [a, b].map(|part| self.viewed(BasicType::Byte, part));
        let op = Lanes::Shuffle(std::array::from_fn(|at| source(at) as u8));
        let shuffled = self.lanes(op, Type::Vector(BasicType::Byte), &bytes);
        self.viewed(kind, shuffled)
    }

    pub fn lane(&mut self, a: &Wide, nth: usize) -> Value {
        let (part, lane) = (a.parts[nth / a.lanes_in_part()], nth % a.lanes_in_part());
        let scalar = self.unary(Unary::Lane(lane as u8), Type::of(a.kind), part);
        self.truncate(a.kind, scalar)
    }

    pub fn with_lane(&mut self, mut a: Wide, nth: usize, scalar: Value) -> Wide {
        let (part, lane) = (nth / a.lanes_in_part(), nth % a.lanes_in_part());
        a.parts[part] = self.lanes(Lanes::Insert(lane as u8), a.ty(), &[a.parts[part], scalar]);
        a
    }

    /// For what no instruction does.
    pub fn lane_by_lane(&mut self, kind: BasicType, lanes: usize, lane: impl Fn(&mut Self, usize) -> Value) -> Wide {
        (0..lanes).fold(self.literal(kind, lanes, |_| 0), |vector, nth| {
            let scalar = lane(self, nth);
            self.with_lane(vector, nth, scalar)
        })
    }

    /// Integers in lanes of another width.
    pub fn resize_lanes(&mut self, kind: BasicType, signed: bool, a: &Wide) -> Wide {
        let (size, lanes) = (a.kind.size(), a.lanes);
        if size == kind.size() {
            return a.clone();
        }
        let next = integer_of_size(if size < kind.size() { size * 2 } else { size / 2 });
        let part = |nth: usize| {
            if size < kind.size() {
                return self.lanes(
                    Lanes::Widen { high: nth % 2 == 1, signed },
                    Type::Vector(next),
                    &[a.parts[nth / 2]],
                );
            }
            let (low, high, half) = (a.parts[2 * nth], a.parts[(2 * nth + 1).min(a.parts.len() - 1)], size / 2);
            self.shuffle(next, low, high, |at| at / half * size + at % half)
        };
        let parts = (0..parts_for(next, lanes)).map(part).collect();
        self.resize_lanes(kind, signed, &Wide { kind: next, lanes, parts })
    }

    /// As a cast in Java does to each lane.
    pub fn cast_lanes(&mut self, kind: BasicType, a: &Wide) -> Wide {
        use BasicType::*;
        let convert = |asm: &mut Self, kind: BasicType, a: &Wide| {
            let parts = a.parts.iter().map(|&part| asm.unary(Unary::Convert, Type::Vector(kind), part)).collect();
            Wide { kind, lanes: a.lanes, parts }
        };
        match (a.kind, kind) {
            _ if a.kind == kind => a.clone(),
            (Byte | Short | Int | Long, Byte | Short | Int | Long) => self.resize_lanes(kind, true, a),
            (Byte | Short | Int, Float) | (Byte | Short | Int | Long, Double) => {
                let integers = self.resize_lanes(integer_of_size(kind.size()), true, a);
                convert(self, kind, &integers)
            }
            (Float, Byte | Short | Int) => {
                let integers = convert(self, Int, a);
                self.resize_lanes(kind, true, &integers)
            }
            _ => self.lane_by_lane(kind, a.lanes, |asm, nth| {
                let lane = asm.lane(a, nth);
                asm.unary(Unary::Convert, Type::of(kind), lane)
            }),
        }
    }

    /// A `Long` with a bit for each lane of a mask.
    pub fn mask_bits(&mut self, mask: &Wide) -> Value {
        let mut all = self.integer(Type::Long, 0);
        for (nth, &part) in mask.parts.iter().enumerate() {
            let count = mask.lanes.min(mask.lanes_in_part());
            let stamp = Stamp::range(0, (1 << mask.lanes_in_part()) - 1);
            let signs = self.pure(Op::Lanes(Lanes::Signs), Type::Int, &[part], stamp);
            let used = self.binary_by(Binary::And, signs, (1 << count) - 1);
            let wide = self.unary(Unary::ZeroExtend, Type::Long, used);
            let shifted = self.binary_by(Binary::Shl, wide, (nth * count) as i64);
            all = self.binary(Binary::Or, shifted, all);
        }
        all
    }

    pub fn mask_from_bits(&mut self, kind: BasicType, lanes: usize, bits: Value) -> Wide {
        let (size, word) = (kind.size(), self.lanes(Lanes::FromLong, Type::Vector(BasicType::Long), &[bits]));
        let spread = |nth| self.shuffle(BasicType::Byte, word, word, |at| (nth * VECTOR_BYTES + at) / size / 8 % 8);
        let parts = (0..parts_for(kind, lanes)).map(spread).collect();
        let own = self.literal(BasicType::Byte, lanes * size, |at| 1 << (at / size % 8));
        let kept = self.lanewise(Binary::And, &Wide { parts, ..own }, &own);
        let mask = self.compare_lanes(Condition::Eq, &kept, &own);
        self.view(kind, &mask)
    }

    /// The lanes of `source` that the indices name, modulo how many it has. The indices are as wide as the lanes.
    pub fn rearrange(&mut self, source: &Wide, indices: &Wide) -> Wide {
        let (size, last) = (source.kind.size(), self.all(indices, source.lanes as i64 - 1));
        let wrapped = self.lanewise(Binary::And, indices, &last);
        let first_bytes = self.shift_by(Binary::Shl, &wrapped, size.ilog2().into());
        let spread = |&part: &Value| self.shuffle(BasicType::Byte, part, part, |at| at / size * size);
        let parts = first_bytes.parts.iter().map(spread).collect();
        let within = self.literal(BasicType::Byte, indices.bytes(), |at| (at % size) as i64);
        let places = self.lanewise(Binary::Or, &Wide { parts, ..within }, &within);
        let mut found: Option<Wide> = None;
        for (nth, &part) in source.parts.iter().enumerate() {
            let (bytes, start) = (self.viewed(BasicType::Byte, part), self.all(&places, (nth * VECTOR_BYTES) as i64));
            let mut taken = if nth == 0 { places.clone() } else { self.lanewise(Binary::Sub, &places, &start) };
            taken.parts.iter_mut().for_each(|at| *at = self.lanes(Lanes::Swizzle, places.ty(), &[bytes, *at]));
            found = Some(found.map_or(taken.clone(), |found| self.lanewise(Binary::Or, &found, &taken)));
        }
        self.view(source.kind, &found.expect("a vector has a part"))
    }
}
