//! Moves what a loop does not change to before the loop: arithmetic, loads and checks.
//!
//! A check that fails there deoptimises at the loop's entry, and the interpreter finds out whether the loop would
//! really have failed it. The failure is recorded against the loop, which is then compiled with its checks in place.

use rustc_hash::FxHashSet;

use super::Copier;
use crate::assembler::{Effects, Test};
use crate::loops::Loop;
use crate::*;

/// Below this many iterations for each entry, there is nothing to gain.
const LEAST_TRIPS: f32 = 1.5;
/// Only blocks that run in this share of the iterations are moved from.
const LEAST_SHARE: f32 = 0.2;

/// The place before a loop from which the interpreter can take over.
pub(super) struct Entry {
    state: StateId,
    position: Position,
    /// Whether checks may be moved here for [`Reason::LoopPredicate`], and for [`Reason::ProfilePredicate`].
    takes_certain: bool,
    takes_likely: bool,
    /// And for [`Reason::Trips`].
    pub takes_trips: bool,
}

impl Entry {
    /// The reason for which a check may be moved here, if it may. It is certain if every entry would make it.
    pub fn reason(&self, is_certain: bool) -> Option<Reason> {
        if is_certain {
            self.takes_certain.then_some(Reason::LoopPredicate)
        } else {
            self.takes_likely.then_some(Reason::ProfilePredicate)
        }
    }
}

impl Copier<'_> {
    /// `None` if the loop is not worth moving anything out of, or has nowhere to put it.
    pub(super) fn entry(&mut self, inner: &Loop) -> Option<Entry> {
        let old = self.old;
        let is_call = |&node: &Value| matches!(old[node].op, Op::Call(_));
        // Values do not stay in registers across a call, and its cost hides that of the checks.
        let calls = inner.blocks.iter().filter(|&&block| old[block].nodes.iter().any(is_call));
        let calls: f32 = calls.map(|&block| old[block].frequency).sum();
        if inner.trips(old) < LEAST_TRIPS || calls > 0.6 * old[inner.header].frequency {
            return None;
        }
        let marker = &old[inner.marker(old)?];
        let site = self.asm.graph.site(marker.position);
        let takes = |reason| self.plan.guesses && !self.asm.env.has_deoptimised(site, reason);
        let [takes_certain, takes_likely, takes_trips] =
            [Reason::LoopPredicate, Reason::ProfilePredicate, Reason::Trips].map(takes);
        Some(Entry {
            state: self.state(marker.state?),
            position: marker.position,
            takes_certain,
            takes_likely,
            takes_trips,
        })
    }

    pub(super) fn is_frequent(&self, block: BlockId, inner: &Loop) -> bool {
        self.old[block].frequency >= LEAST_SHARE * self.old[inner.header].frequency
    }

    /// Makes a check before the loop, unless it is certain to fail. Says whether the test holds from here on.
    pub(super) fn predicate(&mut self, test: Test, reason: Reason, entry: &Entry) -> bool {
        if let Reason::LoopPredicate | Reason::ProfilePredicate = reason {
            self.asm.position = entry.position;
        }
        let test = self.asm.simplest(test);
        self.asm.decide(test) != Some(false)
            && self.asm.guard(test, Failure::Deoptimise(reason), Some(entry.state)).is_ok()
    }

    pub(super) fn hoist(&mut self, inner: &Loop, effects: &Effects, entry: &Entry) {
        let old = self.old;
        // Values that a test inside the loop may have vouched for, so that they can only be read through after it.
        let mut pinned = FxHashSet::default();
        let mut may_have_left = false;
        for &block in &inner.blocks {
            let is_frequent = self.is_frequent(block, inner);
            let is_certain = !may_have_left && self.always_runs(block, inner);
            for &id in old[block].nodes.iter().chain([&old[block].terminator]) {
                let node = &old[id];
                if self.is_done[id.index()] {
                    continue;
                }
                let is_free = |input: &Value| node.is_speculable() || !pinned.contains(input);
                let reads_through = !matches!(node.op, Op::Guard(condition, _) if condition.swapped().is_some());
                self.is_done[id.index()] = is_frequent
                    && node.inputs.iter().all(|input| self.is_copied(*input) && (!reads_through || is_free(input)))
                    && self.hoist_node(id, is_certain, effects, entry);
                if !self.is_done[id.index()] {
                    pin(old, node, &mut pinned);
                }
            }
            may_have_left |= old[block].successors.iter().any(|&to| !inner.contains(to));
        }
    }

    fn hoist_node(&mut self, id: Value, is_certain: bool, effects: &Effects, entry: &Entry) -> bool {
        let node = &self.old[id];
        let inputs: Inputs = node.inputs.iter().map(|&input| self.value(input)).collect();
        self.asm.position = node.position;
        let is_safe = match (node.op, &*inputs) {
            (Op::Guard(condition, failure), &[a, b]) => {
                let reason = match failure {
                    // A guess that the first iteration would make is blamed on its own instruction.
                    Failure::Deoptimise(own @ (Reason::Unreached | Reason::Receiver | Reason::NullSeen))
                        if is_certain =>
                    {
                        Some(own)
                    }
                    _ => entry.reason(is_certain),
                };
                let test = Test(condition, a, b);
                return self.asm.decide(test) == Some(true)
                    || reason.is_some_and(|reason| self.predicate(test, reason, entry));
            }
            (Op::CheckAssumptions, &[object]) => {
                self.asm.vouch_for(object, entry.state);
                return true;
            }
            (Op::Query(Query::ClassOf | Query::ArrayLength), &[object]) => self.asm.stamp(object).non_null,
            (Op::Unbox(payload, _), &[object]) => self.asm.stamp(object) == Stamp::exactly(payload.class),
            (Op::Query(Query::ElementClass | Query::ArrayClass | Query::HasFinalizer | Query::Mirror), _) => true,
            (Op::Load(access), &[object, ref index @ ..]) => {
                access.order == Order::Plain
                    && !effects.changes(access)
                    && self.asm.stamp(object).non_null
                    && index.iter().all(|&index| {
                        let length = self.asm.array_length(object);
                        self.asm.decide(Test(Condition::Below, index, length)) == Some(true)
                    })
            }
            _ => node.is_speculable(),
        };
        if is_safe {
            self.values[id.index()] = self.node(id).expect("only a guard ends a block");
        }
        is_safe
    }
}

/// Notes what a node that stays in the loop may prove something about.
fn pin(graph: &Graph, node: &Node, pinned: &mut FxHashSet<Value>) {
    if !matches!(node.op, Op::Guard(..) | Op::If(_) | Op::CheckAssumptions) {
        return;
    }
    for &input in &node.inputs {
        // Whether a reference is null is asked again where it is read through.
        let is_compared = graph[input].ty == Type::Reference && node.op != Op::CheckAssumptions;
        if graph[input].op == Op::Query(Query::ClassOf) {
            pinned.insert(graph[input].inputs[0]);
        } else if !is_compared && !graph[input].op.is_floating() && node.inputs[0] == input {
            pinned.insert(input);
        }
    }
}
