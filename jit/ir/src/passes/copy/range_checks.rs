//! Replaces the checks of a counted loop's indices by checks of their first and last values, before the loop.

use smallvec::{SmallVec, smallvec};

use super::Copier;
use super::counted::{Affine, Counted};
use super::hoist::Entry;
use super::linear::Linear;
use crate::assembler::Test;
use crate::loops::Loop;
use crate::*;

/// Where sums of `Long`s could overflow, each is checked to be no farther than this from zero.
const SMALL: i64 = 1 << 47;
/// A loop of this many iterations may delay a safepoint until it ends. So may a pass over an array that runs no more than
/// so many nodes, which is about a millisecond.
const BRIEF_TRIPS: i64 = 1 << 16;
const BRIEF_WORK: i64 = 1 << 24;
const BRIEF_NODES: usize = 200;

/// Sums that must not be positive.
type Conditions = SmallVec<[Linear; 4]>;

/// The values that the counter takes, provided that `conditions` hold.
struct Span {
    first: Linear,
    /// No iteration after the first starts beyond this.
    last: Linear,
    /// None gets past the test beyond this.
    last_tested: Linear,
    conditions: Conditions,
}

impl Copier<'_> {
    /// `initial` has the value of each phi on entry. Says whether the loop is brief enough to go without a poll.
    pub(super) fn remove_range_checks(&mut self, inner: &Loop, initial: &[Value], entry: &Entry) -> bool {
        let old = self.old;
        let always_runs = |block| self.always_runs(block, inner);
        let Some(counted) = Counted::find(old, inner, always_runs, |value| self.is_copied(value)) else { return false };
        let Some(span) = self.span(&counted, initial[counted.index]) else { return false };
        let has_one_exit = inner.exits(old).count() == 1;
        let limit = self.value(counted.limit);
        let is_length = |graph: &Graph, value| graph[graph.split_offset(value).0].op == Op::Query(Query::ArrayLength);
        let trips = (span.last.clone() - span.first.clone()) * counted.direction;
        let is_short = trips.most(&self.asm) <= BRIEF_TRIPS.into();
        let mut is_bounded = is_short || is_length(old, counted.limit) || is_length(&self.asm.graph, limit);
        for &block in &inner.blocks {
            let is_tested = self.dominators.dominates(counted.stay, block);
            let always_runs = self.always_runs(block, inner);
            let reason = entry.reason(has_one_exit && always_runs).filter(|_| self.is_frequent(block, inner));
            for &id in &old[block].nodes {
                let (Op::Guard(condition, _), &[a, b], Some(reason)) = (old[id].op, &*old[id].inputs, reason) else {
                    continue;
                };
                if self.is_done[id.index()] || !matches!(old[a].ty, Type::Int | Type::Long) {
                    continue;
                }
                // As a check of alignment is.
                if [a, b].iter().all(|&operand| self.has_steady_bits(operand, 64, &counted)) {
                    let [a, b] = [a, b].map(|operand| self.evaluate(operand, counted.phi, initial[counted.index]));
                    self.is_done[id.index()] = self.predicate(Test(condition, a, b), reason, entry);
                } else if let Some(conditions) = self.extremes(condition, [a, b], &counted, &span, is_tested)
                    && self.require_all(span.conditions.iter().chain(&conditions), reason, entry)
                {
                    self.is_done[id.index()] = true;
                    is_bounded |= always_runs && condition == Condition::Below && old[a].ty == Type::Int;
                }
            }
        }
        let nodes = inner.nodes(old).count();
        let excess = trips - Linear::from(BRIEF_WORK / nodes.max(1) as i64);
        is_bounded
            && (is_short || entry.takes_trips)
            && inner.is_innermost
            && nodes <= BRIEF_NODES
            && !inner.nodes(old).any(|node| matches!(old[node].op, Op::Routine(_) | Op::ArrayCopy(_)))
            && entry.reason(true).is_some_and(|reason| self.require_all(span.conditions.iter(), reason, entry))
            && (is_short || old[inner.header].is_brief || self.require_all([&excess].into_iter(), Reason::Trips, entry))
    }

    fn require_all<'a>(&mut self, mut all: impl Iterator<Item = &'a Linear>, reason: Reason, entry: &Entry) -> bool {
        all.all(|sum| {
            let test = sum.is_not_positive(&mut self.asm).or_else(|| {
                let bounds =
                    sum.values().flat_map(|value| [(Condition::Ge, value, -SMALL), (Condition::Le, value, SMALL)]);
                for (condition, value, bound) in bounds {
                    if self.asm.ty(value) == Type::Long {
                        let test = Test(condition, value, self.asm.integer(Type::Long, bound));
                        self.predicate(test, reason, entry).then_some(())?;
                    }
                }
                sum.is_not_positive(&mut self.asm)
            });
            test.is_some_and(|test| self.predicate(test, reason, entry))
        })
    }

    fn span(&mut self, counted: &Counted, initial: Value) -> Option<Span> {
        let Counted { phi, direction, condition, .. } = *counted;
        let first = Linear::of(&self.asm, initial);
        let [stride, ahead, limit] = [counted.stride, counted.tested, counted.limit].map(|old| self.affine(old, phi));
        let (stride, ahead, limit) = (stride?.offset, ahead?.offset, limit?.offset);
        let is_strict = !matches!(condition, Condition::Le | Condition::Ge);
        let mut last_tested = limit.clone() - ahead.clone() - direction * i64::from(is_strict);
        if let Some(step) = self.old.as_integer(counted.stride).and_then(i64::checked_abs).filter(|&step| step > 1) {
            // The counter stops short of that by what is left of a step. A loop over vectors has no more room than this.
            let distance = ((last_tested.clone() - first.clone()) * direction).wrapped(&mut self.asm);
            let distance = self.asm.binary_by(Binary::Max, distance, 0);
            let left = self.asm.binary_by(Binary::Rem, distance, step);
            last_tested = last_tested - Linear::of(&self.asm, left) * direction;
        }
        let last = last_tested.clone() + stride.clone();
        let Stamp { min, max, .. } = Stamp::any(self.old[phi].ty);
        let (near, far) = if direction > 0 { (min, max) } else { (max, min) };
        // Each says that one value is not beyond another, in the direction of the loop.
        let within = |value: Linear, bound: Linear| (value - bound) * direction;
        let mut conditions: Conditions = smallvec![
            within(direction.into(), stride),
            within(near.into(), first.clone() + ahead.clone()),
            within(first.clone() + ahead.clone(), far.into()),
            within(last.clone(), far.into()),
            within(last.clone() + ahead.clone(), far.into()),
        ];
        if condition == Condition::Ne {
            conditions.push(within(first.clone() + ahead, limit));
        }
        Some(Span { first, last, last_tested, conditions })
    }

    /// What makes a test hold in every iteration, if one operand follows the counter and the other is invariant.
    fn extremes(
        &mut self,
        condition: Condition,
        [a, b]: [Value; 2],
        counted: &Counted,
        span: &Span,
        is_tested: bool,
    ) -> Option<Conditions> {
        let (condition, index, bound) =
            if self.is_copied(b) { (condition, a, b) } else { (condition.swapped()?, b, a) };
        let Affine { scale, offset, widened } = self.affine(index, counted.phi).filter(|index| index.scale != 0)?;
        let mut bound = self.is_copied(bound).then(|| self.value(bound))?;
        if matches!(condition, Condition::Below | Condition::BelowEq) && self.asm.ty(bound) == Type::Long {
            // A segment may be as large as memory, and a lower bound does no harm.
            bound = self.asm.binary_by(Binary::Min, bound, SMALL);
        }
        let (bound, Stamp { min, max, .. }) = (Linear::of(&self.asm, bound), Stamp::any(self.old[index].ty));
        let range: (Linear, Linear) = match condition {
            Condition::Below => (0.into(), bound - 1),
            Condition::BelowEq => (0.into(), bound),
            Condition::Lt => (min.into(), bound - 1),
            Condition::Le => (min.into(), bound),
            Condition::Gt => (bound + 1, max.into()),
            Condition::Ge => (bound, max.into()),
            _ => return None,
        };
        let mut conditions = self.stays_within(range, (scale, offset), counted, span, is_tested);
        for (_, scale, offset) in widened {
            let ints = (i64::from(i32::MIN).into(), i64::from(i32::MAX).into());
            (scale != 0)
                .then(|| conditions.extend(self.stays_within(ints, (scale, offset), counted, span, is_tested)))?;
        }
        Some(conditions)
    }

    fn stays_within(
        &mut self,
        (least, most): (Linear, Linear),
        (scale, offset): (i64, Linear),
        counted: &Counted,
        span: &Span,
        is_tested: bool,
    ) -> Conditions {
        let at = |counter: &Linear| counter.clone() * scale + offset.clone();
        let sign = (scale * counted.direction).signum();
        let (near, far) = if sign > 0 { (least, most) } else { (most, least) };
        let mut conditions: Conditions = smallvec![(near - at(&span.first)) * sign];
        if is_tested {
            conditions.push((at(&span.last_tested) - far) * sign);
        } else {
            conditions.push((at(&span.last) - far.clone()) * sign);
            // The first iteration gets here whatever the limit is, but the loop is often entered only below it.
            let starts_within =
                ((span.first.clone() - span.last.clone()) * counted.direction).is_not_positive(&mut self.asm);
            if starts_within.and_then(|test| self.asm.decide(test)) != Some(true) {
                conditions.push((at(&span.first) - far) * sign);
            }
        }
        conditions
    }
}
