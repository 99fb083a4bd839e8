//! Runs the iterations of a simple loop over arrays side by side, in the lanes of 128-bit vectors.
//!
//! Each iteration must go on to the next element of every array, buffer or segment. Those that are written have
//! elements of one size; narrower ones that are read are widened. Apart from the counter, the loop may carry integer
//! sums and other reductions whose order does not matter.

use rustc_hash::FxHashMap;

use super::Copier;
use super::counted::Affine;
use super::unroll::{Round, Simple};
use crate::assembler::{Reachable, Test, Wide};
use crate::lanes::integer_of_size;
use crate::*;

struct Reduction {
    /// The place of its phi in the header.
    index: usize,
    op: Binary,
    /// Its value before the main loop, which is combined with the lanes afterwards.
    initial: Value,
}

pub(super) struct Vectors {
    /// The integer kind as wide as a lane.
    lane: BasicType,
    /// How many vectors are done in a round.
    copies: usize,
    /// The nodes that have a value in each lane, and the stores, in order.
    nodes: Vec<Value>,
    reductions: Vec<Reduction>,
    /// Arrays that must not be the same, because they are indexed differently and one is written.
    distinct: Vec<[Value; 2]>,
    /// Accesses, one of them raw and one a store, that must be to the same place or a vector apart.
    apart: Vec<[Value; 2]>,
    /// `Int`s in addresses that must not wrap, each with its multiple of the counter.
    widened: Vec<(Value, i64)>,
    /// Invariant operands of the old graph.
    operands: Vec<Value>,
    splats: FxHashMap<Value, Value>,
}

fn is_element(op: Op) -> Option<BasicType> {
    match op {
        Op::Load(Access { place: Place::Element | Place::Raw, kind, order: Order::Plain, .. })
        | Op::Store(Access { place: Place::Element | Place::Raw, kind, order: Order::Plain, .. }) => Some(kind),
        _ => None,
    }
}

fn is_raw(node: &Node) -> bool {
    matches!(node.op, Op::Load(access) | Op::Store(access) if access.place == Place::Raw)
}

impl Vectors {
    fn lanes(&self) -> usize {
        VECTOR_BYTES / self.lane.size()
    }

    /// The vector that holds values of this type. Lanes narrower than an `Int` hold only its low bits.
    fn vector_of(&self, ty: Type) -> Option<Type> {
        Some(Type::Vector(match (ty, self.lane) {
            (Type::Int, BasicType::Byte | BasicType::Short | BasicType::Int) | (Type::Long, BasicType::Long) => {
                self.lane
            }
            (Type::Float, BasicType::Int) => BasicType::Float,
            (Type::Double, BasicType::Long) => BasicType::Double,
            _ => return None,
        }))
    }

    /// Whether the node can be done in each lane, given that its operands can.
    fn supports(&self, graph: &Graph, node: &Node) -> bool {
        use Binary::*;
        let is_real = matches!(node.ty, Type::Float | Type::Double);
        let is_whole = self.lane.size() >= 4;
        self.vector_of(node.ty).is_some()
            && match node.op {
                Op::Binary(Add | Sub | And | Or | Xor) | Op::Unary(Unary::Neg) => true,
                Op::Binary(Mul) => is_real || matches!(self.lane, BasicType::Short | BasicType::Int),
                Op::Binary(Div) => is_real,
                Op::Binary(Min | Max) | Op::Unary(Unary::Abs) => is_real || self.lane == BasicType::Int,
                Op::Binary(Shl | UnsignedShr) => is_whole,
                Op::Binary(Shr) => self.lane == BasicType::Int,
                Op::Unary(Unary::Sqrt | Unary::Reinterpret) | Op::FusedMultiplyAdd => true,
                Op::Unary(Unary::ReverseBytes) => is_whole,
                Op::Select(_) => is_whole && !is_real && graph[node.inputs[0]].ty == node.ty,
                // The load has widened it.
                Op::Unary(Unary::Convert) if node.ty == Type::Long => {
                    graph[node.inputs[0]].ty == Type::Int && is_element(graph[node.inputs[0]].op).is_some()
                }
                Op::Unary(Unary::Convert) => {
                    matches!((graph[node.inputs[0]].ty, node.ty), (Type::Int, Type::Float) | (Type::Float, Type::Int))
                }
                Op::Unary(Unary::ExtendByte) => self.lane == BasicType::Byte,
                Op::Unary(Unary::ExtendShort) => !is_whole,
                _ => false,
            }
    }
}

impl Copier<'_> {
    pub(super) fn vectorise(&mut self, simple: &Simple<'_>) -> Option<Vectors> {
        let (old, counter) = (self.old, simple.counted.phi);
        let phis = &old[simple.inner.header].phis;
        let sizes = simple.nodes.iter().filter_map(|&node| is_element(old[node].op)).map(BasicType::size);
        let has_vectors = simple
            .nodes
            .iter()
            .flat_map(|&node| old.uses(node).chain([node]))
            .any(|value| matches!(old[value].ty, Type::Vector(_)));
        let widest = sizes.max().filter(|_| simple.stride > 0 && !has_vectors)?;
        let carried =
            phis.iter().filter(|&&phi| phi != counter).map(|&phi| if old[phi].ty == Type::Long { 8 } else { 4 });
        let lane = integer_of_size(carried.fold(widest, usize::max));
        let mut vectors = Vectors {
            lane,
            copies: 1,
            nodes: Vec::new(),
            reductions: Vec::new(),
            distinct: Vec::new(),
            apart: Vec::new(),
            widened: Vec::new(),
            operands: Vec::new(),
            splats: FxHashMap::default(),
        };
        for (index, &phi) in phis.iter().enumerate().filter(|&(_, &phi)| phi != counter) {
            let op = self.reduction(simple, phi)?;
            vectors.reductions.push(Reduction { index, op, initial: phi });
        }
        let mut accesses: Vec<(Value, Affine)> = Vec::new();
        for &id in &simple.nodes {
            let node = &old[id];
            let operands = if let Some(kind) = is_element(node.op) {
                let (array, place) = (node.inputs[0], self.affine(node.inputs[1], counter)?);
                let step = if is_raw(node) { kind.size() as i64 } else { 1 };
                let widens = node.ty == Type::Int
                    && (lane == BasicType::Int || (lane, kind) == (BasicType::Long, BasicType::Int));
                let fits = kind != BasicType::Reference && (kind.size() == lane.size() || widens);
                if !fits
                    || place.scale * simple.stride != step
                    || !self.is_copied(array)
                    || place.widened.iter().any(|inner| inner.1 <= 0)
                {
                    return None;
                }
                for (other, at) in
                    accesses.iter().filter(|other| node.ty == Type::Void || old[other.0].ty == Type::Void)
                {
                    let other_kind = is_element(old[*other].op)?;
                    if is_raw(node) || is_raw(&old[*other]) {
                        (other_kind.size() == kind.size()).then(|| vectors.apart.push([id, *other]))?;
                    } else if other_kind == kind && at.offset != place.offset {
                        vectors.distinct.push([self.value(array), self.value(old[*other].inputs[0])]);
                    }
                }
                vectors.widened.extend(place.widened.iter().map(|inner| (inner.0, inner.1)));
                accesses.push((id, place));
                &node.inputs[2..]
            } else if self.affine(id, counter).is_some()
                || (node.op == Op::KeepAlive && node.inputs.iter().all(|&kept| self.is_copied(kept)))
            {
                continue;
            } else if !vectors.supports(old, node) {
                return None;
            } else if matches!(node.op, Op::Binary(op) if op.is_shift()) {
                self.is_copied(node.inputs[1]).then_some(&node.inputs[..1])?
            } else {
                &node.inputs[..]
            };
            for &operand in operands {
                if self.is_copied(operand) {
                    vectors.vector_of(old[operand].ty)?;
                    vectors.operands.push(operand);
                } else if operand == counter || !(vectors.nodes.contains(&operand) || phis.contains(&operand)) {
                    return None;
                }
            }
            vectors.nodes.push(id);
        }
        let fits =
            |&copies: &usize| copies * vectors.nodes.len() <= 24 && simple.is_long_for(old, copies * vectors.lanes());
        vectors.copies = [4, 2].into_iter().find(fits).unwrap_or(1);
        let is_apart =
            vectors.distinct.iter().all(|[a, b]| a != b) && vectors.distinct.len() + vectors.apart.len() <= 8;
        (is_apart && simple.is_long_for(old, vectors.lanes())).then_some(vectors)
    }

    /// The operation by which each iteration combines something with the phi, if nothing else in the loop sees either.
    fn reduction(&self, simple: &Simple<'_>, phi: Value) -> Option<Binary> {
        let old = self.old;
        let next = old[phi].inputs[1];
        let uses = |value: Value| {
            let users = simple.nodes.iter().chain(&old[simple.inner.header].phis);
            users.flat_map(|&user| &old[user].inputs).filter(|&&input| input == value).count()
        };
        let Op::Binary(op) = old[next].op else { return None };
        let is_reduction = op.is_commutative()
            && op != Binary::Mul
            && matches!(old[phi].ty, Type::Int | Type::Long)
            && old[next].inputs.contains(&phi)
            && (uses(phi), uses(next)) == (1, 1);
        is_reduction.then_some(op)
    }
}

impl Vectors {
    fn splat(&self, copier: &mut Copier<'_>, scalar: Value) -> Value {
        let ty = self.vector_of(copier.asm.ty(scalar)).expect("the node that uses it has lanes");
        copier.asm.pure(Op::Unary(Unary::Splat), ty, &[scalar], Stamp::any(ty))
    }
}

impl Round for Vectors {
    fn iterations(&self) -> usize {
        self.copies * self.lanes()
    }

    fn conditions(&self, copier: &mut Copier<'_>, simple: &Simple<'_>, [first, last]: [Value; 2]) -> Vec<Test> {
        let (old, counter) = (copier.old, simple.counted.phi);
        let mut tests: Vec<_> = self.distinct.iter().map(|&[a, b]| Test(Condition::Ne, a, b)).collect();
        for pair in &self.apart {
            // Accesses with different bases never overlap, so that case is only slower for being left out.
            let [a, b] = pair.map(|access| {
                let place = copier.evaluate(old[access].inputs[1], counter, first);
                let wide = copier.asm.resize(Type::Long, place);
                let size = is_element(old[access].op).filter(|_| !is_raw(&old[access])).map(|kind| kind.size() as i64);
                let scaled = copier.asm.binary_by(Binary::Mul, wide, size.unwrap_or(1));
                copier.asm.binary_by(Binary::Add, scaled, size.map_or(0, |_| ARRAY_BASE_OFFSET.into()))
            });
            let difference = copier.asm.binary(Binary::Sub, a, b);
            let distance = copier.asm.unary(Unary::Abs, Type::Long, difference);
            let less = copier.asm.binary_by(Binary::Sub, distance, 1);
            tests.push(Test(Condition::AboveEq, less, copier.asm.integer(Type::Long, VECTOR_BYTES as i64 - 1)));
        }
        for &(value, scale) in &self.widened {
            let start = copier.evaluate(value, counter, first);
            let [start, first, last] = [start, first, last].map(|value| copier.asm.resize(Type::Long, value));
            let span = copier.asm.binary(Binary::Sub, last, first);
            let span = copier.asm.binary_by(Binary::Add, span, self.iterations() as i64 * simple.stride);
            let growth = copier.asm.binary_by(Binary::Mul, span, scale);
            let end = copier.asm.binary(Binary::Add, start, growth);
            tests.push(Test(Condition::Le, end, copier.asm.integer(Type::Long, i32::MAX.into())));
        }
        tests
    }

    fn enter(&mut self, copier: &mut Copier<'_>, values: &mut [Value]) {
        for &operand in &self.operands {
            let scalar = copier.value(operand);
            self.splats.insert(operand, self.splat(copier, scalar));
        }
        for at in 0..self.reductions.len() {
            let Reduction { index, op, .. } = self.reductions[at];
            let initial = values[index];
            let counts_repeats = matches!(op, Binary::Add | Binary::Xor);
            let neutral = if counts_repeats { copier.asm.integer(copier.asm.ty(initial), 0) } else { initial };
            values[index] = self.splat(copier, neutral);
            self.reductions[at].initial = initial;
        }
    }

    fn run(&mut self, copier: &mut Copier<'_>, simple: &Simple<'_>, values: &mut [Value]) -> Reachable {
        let old = copier.old;
        let phis = &old[simple.inner.header].phis;

        for _ in 0..self.copies {
            phis.iter().zip(&*values).for_each(|(phi, &value)| copier.values[phi.index()] = Some(value));
            for &id in &simple.nodes {
                let node = &old[id];
                if !self.nodes.contains(&id) {
                    copier.values[id.index()] = copier.node(id)?;
                    continue;
                }
                let is_scalar = |nth: usize| match node.op {
                    Op::Binary(op) => op.is_shift() && nth == 1,
                    op => is_element(op).is_some() && nth < 2,
                };
                let operand = |(nth, &input): (usize, &Value)| {
                    self.splats.get(&input).copied().filter(|_| !is_scalar(nth)).unwrap_or_else(|| copier.value(input))
                };
                let inputs: Inputs = node.inputs.iter().enumerate().map(operand).collect();
                copier.values[id.index()] = Some(match node.op {
                    Op::Unary(Unary::ExtendByte | Unary::ExtendShort) => inputs[0],
                    Op::Unary(Unary::Convert) if node.ty == Type::Long => inputs[0],
                    Op::Unary(op @ Unary::ReverseBytes) => {
                        let lanes = Wide { kind: self.lane, lanes: self.lanes(), parts: inputs };
                        copier.asm.lanewise_unary(op, &lanes).parts[0]
                    }
                    op @ Op::Load(_) if node.ty == Type::Int => copier.asm.append(op, Type::Vector(self.lane), &inputs),
                    op => copier.asm.append(op, self.vector_of(node.ty).unwrap_or(Type::Void), &inputs),
                });
            }
            for &Reduction { index, .. } in &self.reductions {
                values[index] = copier.value(old[phis[index]].inputs[1]);
            }
            let counter = &mut values[simple.counted.index];
            *counter = copier.asm.binary_by(Binary::Add, *counter, self.lanes() as i64 * simple.stride);
        }
        Ok(())
    }

    fn leave(&mut self, copier: &mut Copier<'_>, values: &mut [Value]) {
        for &Reduction { index, op, initial } in &self.reductions {
            values[index] = (0..self.lanes() as u8).fold(initial, |total, lane| {
                let lane = copier.asm.append(Op::Unary(Unary::Lane(lane)), copier.asm.ty(initial), &[values[index]]);
                copier.asm.binary(op, total, lane)
            });
        }
    }
}
