//! The part of a simple loop that only a safepoint can change: the checks that a scope of memory is still open.
//!
//! A main loop has no safepoint, so it is enough to make them once before it.

use super::{Copier, Simple};
use crate::assembler::Test;
use crate::*;

impl Copier<'_> {
    /// Those nodes, in order.
    pub(super) fn uniform_nodes(&self, simple: &Simple<'_>) -> Vec<Value> {
        let (old, mut found) = (self.old, Vec::new());
        let may_write = |place: Place, node: &Node| match node.op {
            Op::Store(access) => access.place == place,
            Op::Load(access) => matches!(access.order, Order::Ordered | Order::Volatile),
            Op::CompareExchange(_) | Op::Exchange(_) | Op::FetchAdd(_) | Op::Fence(_) => true,
            _ => false,
        };
        for &id in &simple.nodes {
            let node = &old[id];
            let is_uniform = match node.op {
                Op::Load(Access { place, order: Order::Polled, .. }) => {
                    self.values[node.inputs[0].index()].is_some_and(|object| self.asm.stamp(object).non_null)
                        && !simple.nodes.iter().any(|&other| may_write(place, &old[other]))
                }
                _ if node.is_speculable() || matches!(node.op, Op::Guard(..)) => {
                    node.inputs.iter().any(|input| found.contains(input))
                        && node.inputs.iter().all(|input| found.contains(input) || self.is_copied(*input))
                }
                _ => false,
            };
            found.extend(is_uniform.then_some(id));
        }
        found
    }

    /// Copies them, and gives the tests of their guards.
    pub(super) fn copy_uniform(&mut self, nodes: &[Value]) -> Vec<Test> {
        let mut tests = Vec::new();
        for &id in nodes {
            match (self.old[id].op, &*self.old[id].inputs) {
                (Op::Guard(condition, _), &[a, b]) => tests.push(Test(condition, self.value(a), self.value(b))),
                _ => self.values[id.index()] = self.node(id).expect("only a guard ends a block"),
            }
        }
        tests
    }
}
