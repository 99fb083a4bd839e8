//! Loading and storing vectors. The class library has checked every lane that its mask does not leave out.

use super::shape::{Form, Shape};
use super::{Builder, Call, Expansion, Slow, Stop};
use crate::assembler::{Edge, Reachable, Test, Wide};
use crate::lanes::integer_of_size;
use crate::*;

/// Where lanes of one kind lie.
#[derive(Clone, Copy)]
enum Address {
    Elements { array: Value, index: Value },
    Raw { base: Value, offset: Value },
}

impl Builder<'_> {
    /// An index says more to the passes than an offset does.
    fn lanes_address(&mut self, kind: BasicType, [base, offset, container, index]: [Value; 4]) -> Address {
        if base == container && self.asm.element_kind(base) == Some(kind) {
            return Address::Elements { array: base, index: self.asm.resize(Type::Int, index) };
        }
        Address::Raw { base, offset }
    }

    /// The access to something of this kind, so many bytes on.
    fn access_at(&mut self, address: Address, lane: BasicType, kind: BasicType, bytes: usize) -> (Access, [Value; 2]) {
        match address {
            Address::Elements { array, index } if kind == lane => {
                (Access::plain(Place::Beside((bytes / lane.size()) as i16), kind), [array, index])
            }
            Address::Elements { array, index } => {
                let wide = self.asm.resize(Type::Long, index);
                let scaled = self.asm.binary_by(Binary::Mul, wide, lane.size() as i64);
                let offset = self.asm.binary_by(Binary::Add, scaled, ARRAY_BASE_OFFSET.into());
                self.access_at(Address::Raw { base: array, offset }, lane, kind, bytes)
            }
            Address::Raw { base, offset } => {
                (Access::plain(Place::Raw, kind), [base, self.asm.binary_by(Binary::Add, offset, bytes as i64)])
            }
        }
    }

    fn load_whole(&mut self, shape: Shape, address: Address) -> Wide {
        let (payload, kind) = (shape.payload, shape.payload.lane());
        let mut parts = Inputs::new();
        if payload.bytes() < VECTOR_BYTES {
            let word = integer_of_size(payload.bytes());
            let (access, operands) = self.access_at(address, kind, word, 0);
            let bits = self.asm.append(Op::Load(access), Type::of(word), &operands);
            let bits = self.asm.resize(Type::Long, bits);
            let longs = self.asm.lanes(Lanes::FromLong, Type::Vector(BasicType::Long), &[bits]);
            parts.push(self.asm.viewed(kind, longs));
        }
        for part in 0..payload.bytes() / VECTOR_BYTES {
            let (access, operands) = self.access_at(address, kind, kind, part * VECTOR_BYTES);
            parts.push(self.asm.append(Op::Load(access), Type::Vector(kind), &operands));
        }
        self.unpacked(shape, Wide { kind, lanes: shape.lanes(), parts })
    }

    fn store_whole(&mut self, shape: Shape, address: Address, lanes: &Wide) {
        let packed = self.packed(shape, lanes);
        if packed.bytes() < VECTOR_BYTES {
            let word = self.asm.view(integer_of_size(packed.bytes()), &packed);
            let ((access, operands), bits) =
                (self.access_at(address, packed.kind, word.kind, 0), self.asm.lane(&word, 0));
            return self.store(access, &operands, bits);
        }
        for (nth, &part) in packed.parts.iter().enumerate() {
            let (access, operands) = self.access_at(address, packed.kind, packed.kind, nth * VECTOR_BYTES);
            self.store(access, &operands, part);
        }
    }

    /// Passes `lanes` through `change` for each lane that the mask has, or for all.
    fn for_lanes_in(
        &mut self,
        mask: Option<&Wide>,
        mut lanes: Wide,
        mut change: impl FnMut(&mut Self, Wide, usize) -> Wide,
    ) -> Reachable<Wide> {
        let bits = mask.map(|mask| self.asm.mask_bits(mask));
        for nth in 0..lanes.lanes {
            let mut outcomes = Vec::new();
            let zero = self.asm.integer(Type::Long, 0);
            let is_set = match bits {
                Some(bits) => Test(Condition::Ne, self.asm.binary_by(Binary::And, bits, 1 << nth), zero),
                None => Test(Condition::Eq, zero, zero),
            };
            let [set, clear] = self.asm.branch(is_set, 0.5);
            outcomes.extend(clear.map(|edge| (edge, lanes.clone())));
            if let Some(edge) = set {
                self.asm.resume(edge);
                let changed = change(self, lanes, nth);
                outcomes.push((self.asm.suspend(), changed));
            }
            lanes = self.merge_lanes(outcomes)?;
        }
        Ok(lanes)
    }

    fn merge_lanes(&mut self, outcomes: Vec<(Edge, Wide)>) -> Reachable<Wide> {
        let (edges, all): (Vec<_>, Vec<Wide>) = outcomes.into_iter().unzip();
        self.asm.merge(edges)?;
        let part = |nth: usize| self.asm.phi(&all.iter().map(|lanes| lanes.parts[nth]).collect::<Inputs>());
        Ok(Wide { parts: (0..all[0].parts.len()).map(part).collect(), ..all[0] })
    }

    /// The indices of a gather or a scatter, which the class library has checked.
    fn indices(&mut self, call: &Call, indices: Value, slow: &mut Slow) -> Expansion<Wide> {
        let shape = call.shapes[1..].iter().find(|shape| shape.form == Form::Vector);
        let shape = shape.filter(|shape| shape.lanes() >= call.shapes[0].lanes() && call.shapes[0].kind.size() >= 4);
        self.unboxed(*shape.ok_or(Stop::Declined)?, indices, slow)
    }

    pub(super) fn load_lanes(&mut self, name: &[u8], call: &Call, slow: &mut Slow) -> Expansion<Wide> {
        let (shape, kind) = (call.shapes[0], call.shapes[0].payload.lane());
        let zeros = self.asm.literal(shape.kind, shape.lanes(), |_| 0);
        match (name, &*call.operands) {
            (b"load", &[_, base, offset, container, index, _]) => {
                let address = self.lanes_address(kind, [base, offset, container, index]);
                Ok(self.load_whole(shape, address))
            }
            (b"loadMasked", &[_, base, offset, mask, is_in_range, container, index, _]) => {
                let mask = self.unboxed(call.shape(Form::Mask)?, mask, slow)?;
                if self.asm.graph.as_integer(is_in_range) == Some(1) {
                    let address = self.lanes_address(kind, [base, offset, container, index]);
                    let whole = self.load_whole(shape, address);
                    return Ok(self.asm.blend(&mask, &whole, &zeros));
                }
                Ok(self.for_lanes_in(Some(&mask), zeros, |builder, lanes, nth| {
                    let (access, operands) =
                        builder.access_at(Address::Raw { base, offset }, kind, kind, nth * kind.size());
                    let scalar = builder.asm.append(Op::Load(access), Type::of(kind), &operands);
                    builder.asm.with_lane(lanes, nth, scalar)
                })?)
            }
            (b"loadWithMap", &[_, array, _, indices, ref rest @ .., _, _, _, _, _]) => {
                let (indices, mask) = (self.indices(call, indices, slow)?, self.optional_mask(call, rest, slow)?);
                Ok(self.for_lanes_in(mask.as_ref(), zeros, |builder, lanes, nth| {
                    let operands = [array, builder.asm.lane(&indices, nth)];
                    let scalar =
                        builder.asm.append(Op::Load(Access::plain(Place::Beside(0), kind)), Type::of(kind), &operands);
                    builder.asm.with_lane(lanes, nth, scalar)
                })?)
            }
            _ => Err(Stop::Declined),
        }
    }

    pub(super) fn store_lanes(&mut self, name: &[u8], call: &Call, slow: &mut Slow) -> Expansion<()> {
        let (shape, kind) = (call.shapes[0], call.shapes[0].payload.lane());
        match (name, &*call.operands) {
            (b"store", &[_, base, offset, lanes, container, index]) => {
                let lanes = self.unboxed(shape, lanes, slow)?;
                let address = self.lanes_address(kind, [base, offset, container, index]);
                self.store_whole(shape, address, &lanes);
            }
            // Another thread may own the lanes that are left out, so they are not written even with what they hold.
            (b"storeMasked", &[_, base, offset, lanes, mask, container, index]) => {
                let mask_shape = call.shape(Form::Mask)?;
                let (lanes, mask) = (self.unboxed(shape, lanes, slow)?, self.unboxed(mask_shape, mask, slow)?);
                let all = self.asm.integer(Type::Long, mask_shape.all_bits());
                let is_whole = Test(Condition::Eq, self.asm.mask_bits(&mask), all);
                let ([whole, partial], mut edges) = (self.asm.branch(is_whole, 0.7), Vec::new());
                if self.asm.merge(whole).is_ok() {
                    let address = self.lanes_address(kind, [base, offset, container, index]);
                    self.store_whole(shape, address, &lanes);
                    edges.push(self.asm.suspend());
                }
                if self.asm.merge(partial).is_ok() {
                    self.for_lanes_in(Some(&mask), lanes, |builder, lanes, nth| {
                        let (access, operands) =
                            builder.access_at(Address::Raw { base, offset }, kind, kind, nth * kind.size());
                        let scalar = builder.asm.lane(&lanes, nth);
                        builder.store(access, &operands, scalar);
                        lanes
                    })?;
                    edges.push(self.asm.suspend());
                }
                self.asm.merge(edges)?;
            }
            (b"storeWithMap", &[_, array, _, indices, lanes, ref rest @ .., _, _, _, _]) => {
                let (indices, lanes) = (self.indices(call, indices, slow)?, self.unboxed(shape, lanes, slow)?);
                let mask = self.optional_mask(call, rest, slow)?;
                self.for_lanes_in(mask.as_ref(), lanes, |builder, lanes, nth| {
                    let (index, scalar) = (builder.asm.lane(&indices, nth), builder.asm.lane(&lanes, nth));
                    builder.store(Access::plain(Place::Beside(0), kind), &[array, index], scalar);
                    lanes
                })?;
            }
            _ => return Err(Stop::Declined),
        }
        Ok(())
    }
}
