//! Where running code looks whether it has been invalidated, so that it never starts a method that has been redefined.
//!
//! Code is invalidated only while its thread is at a safepoint, and the thread can know of that only by synchronising.
//! So an inlined body needs a check only after a call, a monitor or an ordered access that follows a safepoint. A loop
//! that has inlined anything checks when its poll has stopped, which costs its iterations nothing. For a debugger,
//! every instruction after a call counts as such a body.

use super::Builder;
use crate::loops::Loops;
use crate::*;

/// A place in the graph, from which the interpreter can take over.
#[derive(Clone, Copy)]
pub(super) struct Reliance {
    block: BlockId,
    /// How many of the block's nodes come before it.
    after: usize,
    state: StateId,
    position: Position,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Knowledge {
    Valid,
    /// It may have been invalidated, but the program cannot tell.
    Stopped,
    Stale,
}

impl Knowledge {
    fn after(self, node: &Node) -> Self {
        let synchronises = match node.op {
            Op::Load(access) | Op::Store(access) => access.order != Order::Plain,
            op => matches!(op, Op::CompareExchange(_) | Op::Exchange(_) | Op::FetchAdd(_) | Op::Fence(_)),
        };
        match node.op {
            Op::Call(_) | Op::MonitorEnter | Op::Initialise(_) => Self::Stale,
            Op::CheckAssumptions if node.inputs.is_empty() => Self::Valid,
            op if op.is_safepoint() => self.max(Self::Stopped),
            // The fence at the end of a constructor names its object, and only publishes it.
            _ if synchronises && self == Self::Stopped && !matches!((node.op, &*node.inputs), (Op::Fence(_), [_])) => {
                Self::Stale
            }
            _ => self,
        }
    }
}

impl Builder<'_> {
    pub(super) fn here(&mut self) -> Reliance {
        let (state, block) = (self.state(), self.asm.block());
        Reliance { block, after: self.asm.graph[block].nodes.len(), state, position: self.asm.position }
    }

    /// What follows must not run in code that is known to be invalid.
    pub(super) fn rely_on_validity(&mut self) {
        let here = self.here();
        self.reliances.push(here);
    }

    /// Lets a debugger read the locals while the node waits.
    pub(super) fn show_locals(&mut self, node: Value) {
        if self.options.is_debugged {
            let top = &self.top;
            let locals = top.frame.live_locals(top.body.liveness.at_instruction(top.instruction));
            self.asm.graph[node].state = Some(self.new_state(locals, Vec::new(), self.asm.position.bci));
        }
    }

    /// Ends the parsing.
    pub(super) fn place_checks(mut self) -> Graph {
        let mut graph = self.asm.graph;
        if self.reliances.is_empty() && (!self.options.polls_deoptimise || self.iterations.is_empty()) {
            return graph;
        }
        graph.reorder();
        self.reliances.sort_by_key(|reliance| (reliance.block, reliance.after));
        let within = |block: BlockId| {
            let first = self.reliances.partition_point(|reliance| reliance.block < block);
            first..first + self.reliances[first..].partition_point(|reliance| reliance.block == block)
        };
        let loops = Loops::find(&graph).map_or(Vec::new(), |loops| loops.all);
        let is_relied_on = |&block: &BlockId| self.options.polls_deoptimise || !within(block).is_empty();
        let relying = loops.iter().filter(|inner| inner.blocks.iter().any(is_relied_on));
        let iterations = relying.filter_map(|inner| self.iterations.iter().find(|it| it.block == inner.header));
        let mut added: Vec<_> = iterations.map(|&start| (start, Op::Iteration)).collect();
        let (ranks, mut is_needed) = (graph.ranks(), vec![false; self.reliances.len()]);
        let mut at_ends = vec![Knowledge::Valid; graph.blocks.len()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &id in &graph.order {
                let block = &graph[id];
                let mut knowledge =
                    block.predecessors.iter().map(|from| at_ends[from.index()]).max().unwrap_or(Knowledge::Valid);
                if block.predecessors.iter().any(|from| ranks[from.index()] >= ranks[id.index()]) {
                    let has_state = !loops.is_empty() && self.iterations.iter().any(|start| start.block == id);
                    knowledge = knowledge.max(if has_state { Knowledge::Stopped } else { Knowledge::Stale });
                }
                let mut passed = 0;
                let pass = |knowledge: Knowledge, nodes: &[Value]| {
                    nodes.iter().fold(knowledge, |it, &node| it.after(&graph[node]))
                };
                for nth in within(id) {
                    let after = self.reliances[nth].after;
                    knowledge = pass(knowledge, &block.nodes[std::mem::replace(&mut passed, after)..after]);
                    is_needed[nth] |= knowledge == Knowledge::Stale;
                    if is_needed[nth] {
                        knowledge = Knowledge::Valid;
                    }
                }
                knowledge = pass(knowledge, &block.nodes[passed..]);
                if knowledge > at_ends[id.index()] {
                    at_ends[id.index()] = knowledge;
                    has_changed |= block.successors.iter().any(|to| ranks[to.index()] <= ranks[id.index()]);
                }
            }
        }
        let needed = self.reliances.iter().zip(is_needed).filter(|each| each.1);
        added.extend(needed.map(|(&reliance, _)| (reliance, Op::CheckAssumptions)));
        added.sort_by_key(|(reliance, _)| reliance.after);
        for (Reliance { block, after, state, position }, op) in added.into_iter().rev() {
            let node = graph.add(op, Type::Void, &[], position);
            graph[node].state = Some(state);
            graph[block].nodes.insert(after, node);
        }
        graph
    }
}
