//! Loops in which an integer variable steps towards a limit.

use super::Copier;
use super::linear::Linear;
use crate::loops::Loop;
use crate::*;

/// Larger factors of the counter are not looked through, so that sums stay inside 64 bits.
const FACTOR_LIMIT: i64 = 1 << 12;

/// Values are those of the old graph.
#[derive(Clone, Copy)]
pub(super) struct Counted {
    /// The counter, and its place among the header's phis.
    pub phi: Value,
    pub index: usize,
    pub stride: Value,
    /// 1 if it counts up, -1 if down. For a stride that is not constant, this is a guess from the test.
    pub direction: i64,
    /// Each iteration that goes on has passed `tested condition limit`, and then the block `stay`.
    pub tested: Value,
    pub condition: Condition,
    pub limit: Value,
    pub stay: BlockId,
}

impl Counted {
    /// `is_invariant` is asked about the stride and the limit.
    pub fn find(
        graph: &Graph,
        inner: &Loop,
        always_runs: impl Fn(BlockId) -> bool,
        is_invariant: impl Fn(Value) -> bool,
    ) -> Option<Counted> {
        inner.blocks.iter().find_map(|&block| {
            let (Op::If(condition), &[a, b]) = (graph.ending(block).op, &*graph.ending(block).inputs) else {
                return None;
            };
            let (condition, stay) = match *graph[block].successors {
                [yes, no] if !inner.contains(no) => (condition, yes),
                [yes, no] if !inner.contains(yes) => (condition.negated(), no),
                _ => return None,
            };
            let (tested, condition, limit) =
                if is_invariant(b) { (a, condition, b) } else { (b, condition.swapped()?, a) };
            if !matches!(graph[tested].ty, Type::Int | Type::Long) || !is_invariant(limit) || !always_runs(block) {
                return None;
            }
            graph[inner.header].phis.iter().enumerate().find_map(|(index, &phi)| {
                let (&next, others) = graph[phi].inputs[1..].split_first()?;
                let stride = match (graph[next].op, &*graph[next].inputs) {
                    (Op::Binary(Binary::Add), &([counter, stride] | [stride, counter])) if counter == phi => stride,
                    _ => return None,
                };
                let direction = match (condition, graph.as_integer(stride)) {
                    (Condition::Lt | Condition::Le, None | Some(1..)) | (Condition::Ne, Some(1)) => 1,
                    (Condition::Gt | Condition::Ge, None | Some(..0)) | (Condition::Ne, Some(-1)) => -1,
                    _ => return None,
                };
                let is_counter = is_invariant(stride)
                    && others.iter().all(|&other| other == next)
                    && (tested == next || graph.split_offset(tested).0 == phi);
                is_counter.then_some(Counted { phi, index, stride, direction, tested, condition, limit, stay })
            })
        })
    }
}

/// A multiple of the counter plus something invariant, modulo the size of its type.
#[derive(Clone, Default)]
pub(super) struct Affine {
    pub scale: i64,
    pub offset: Linear,
    /// It holds only where these `Int`s, which are made `Long`s on the way, do not wrap. Each is a value of the old
    /// graph, with its own scale and offset.
    pub widened: Vec<(Value, i64, Linear)>,
}

impl Copier<'_> {
    /// Whether the loop just counts to a limit that it can reach, so that its code may stay in use until then.
    pub(super) fn ends_by_itself(&self, inner: &Loop) -> bool {
        let counted =
            || Counted::find(self.old, inner, |block| self.always_runs(block, inner), |value| self.is_copied(value));
        let is_within_reach = |limit| self.old.as_integer(limit).is_none_or(|limit| limit.unsigned_abs() <= 1 << 32);
        inner.is_innermost && counted().is_some_and(|counted| is_within_reach(counted.limit))
    }

    pub(super) fn affine(&mut self, old: Value, counter: Value) -> Option<Affine> {
        self.affine_within(old, counter, 7)
    }

    fn affine_within(&mut self, old: Value, counter: Value, depth: u32) -> Option<Affine> {
        if old == counter {
            return Some(Affine { scale: 1, ..Affine::default() });
        }
        if self.is_copied(old) {
            let value = self.value(old);
            return Some(Affine { offset: Linear::of(&self.asm, value), ..Affine::default() });
        }
        let (node, is_integer) = (&self.old[old], |value: Value| matches!(self.old[value].ty, Type::Int | Type::Long));
        let (&a, rest) = node.inputs.split_first().filter(|(a, _)| depth > 0 && is_integer(old) && is_integer(**a))?;
        let factor = match (node.op, rest.first().and_then(|&b| self.old.as_integer(b))) {
            (Op::Unary(Unary::Convert), _) => {
                let mut inner = self.affine_within(a, counter, depth - 1)?;
                if node.ty == Type::Long && a != counter {
                    inner.widened.push((a, inner.scale, inner.offset.clone()));
                }
                return Some(inner);
            }
            (Op::Binary(op @ (Binary::Add | Binary::Sub)), _) => {
                let sign = if op == Binary::Add { 1 } else { -1 };
                let (a, b) =
                    (self.affine_within(a, counter, depth - 1)?, self.affine_within(rest[0], counter, depth - 1)?);
                let widened = [a.widened, b.widened].concat();
                return Some(Affine { scale: a.scale + sign * b.scale, offset: a.offset + b.offset * sign, widened });
            }
            (Op::Binary(Binary::Mul), Some(factor)) if factor.unsigned_abs() <= FACTOR_LIMIT as u64 => factor,
            (Op::Binary(Binary::Shl), Some(count @ 0..=12)) => 1 << count,
            _ => return None,
        };
        let Affine { scale, offset, widened } = self.affine_within(a, counter, depth - 1)?;
        (scale != 0 && (scale * factor).abs() <= FACTOR_LIMIT).then(|| Affine {
            scale: scale * factor,
            offset: offset * factor,
            widened,
        })
    }

    /// Whether the low bits of a value of the old graph are the same in every iteration.
    pub(super) fn has_steady_bits(&self, old: Value, bits: u32, counted: &Counted) -> bool {
        use Binary::*;
        let node = &self.old[old];
        let is_steady = |nth: usize, bits| self.has_steady_bits(node.inputs[nth], bits, counted);
        let constant = node.inputs.get(1).and_then(|&b| self.old.as_integer(b));
        match (node.op, constant) {
            _ if self.is_copied(old) => true,
            _ if old == counted.phi => self.old.as_integer(counted.stride).is_some_and(|n| n.trailing_zeros() >= bits),
            (Op::Binary(And), Some(mask @ 0..)) => is_steady(0, bits.min(64 - mask.leading_zeros())),
            (Op::Binary(Mul), Some(factor)) => is_steady(0, bits.saturating_sub(factor.trailing_zeros())),
            (Op::Binary(Shl), Some(count @ 0..32)) => is_steady(0, bits.saturating_sub(count as u32)),
            // One operand is invariant, or this could take exponential time.
            (Op::Binary(Add | Sub | Or | And | Xor), _) => match [0, 1].map(|nth| self.is_copied(node.inputs[nth])) {
                [false, false] => false,
                [first, _] => is_steady(first.into(), bits),
            },
            (Op::Unary(Unary::Convert), _) => {
                bits <= 32 && matches!(self.old[node.inputs[0]].ty, Type::Int | Type::Long) && is_steady(0, bits)
            }
            _ => false,
        }
    }

    /// An affine or steady value of the old graph, in the iteration in which the counter is `at`.
    pub(super) fn evaluate(&mut self, old: Value, counter: Value, at: Value) -> Value {
        if old == counter || self.is_copied(old) {
            return if old == counter { at } else { self.value(old) };
        }
        let node = &self.old[old];
        let inputs: Inputs = node.inputs.iter().map(|&input| self.evaluate(input, counter, at)).collect();
        match node.op {
            Op::Unary(op) => self.asm.unary(op, node.ty, inputs[0]),
            Op::Binary(op) => self.asm.binary(op, inputs[0], inputs[1]),
            op => unreachable!("{op:?} does not follow the counter"),
        }
    }
}
