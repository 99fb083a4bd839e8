//! Changes to a graph that several passes make.

use crate::dominators::reverse_postorder;
use crate::*;

/// Values to be replaced by others.
pub(crate) struct Substitution(Vec<Value>);

impl Substitution {
    pub fn new(graph: &Graph) -> Self {
        Substitution((0..graph.nodes.len() as u32).map(Value).collect())
    }

    pub fn insert(&mut self, old: Value, new: Value) {
        self.0.extend((self.0.len() as u32..=old.0).map(Value));
        self.0[old.index()] = new;
    }

    pub fn get(&self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(value.index()).filter(|&&next| next != value) {
            value = next;
        }
        value
    }

    pub fn apply(&self, graph: &mut Graph) {
        let inputs = graph.nodes.iter_mut().flat_map(|node| &mut node.inputs);
        inputs
            .chain(graph.states.iter_mut().flat_map(FrameState::values_mut))
            .for_each(|value| *value = self.get(*value));
    }
}

impl Graph {
    /// Recomputes [`Graph::order`]. Every predecessor of a reachable block must be reachable.
    pub(crate) fn reorder(&mut self) {
        let successors = |block: usize| {
            let mut successors = self.blocks[block].successors.clone();
            successors.sort_by(|&a, &b| self[a].frequency.total_cmp(&self[b].frequency));
            successors.into_iter().map(BlockId::index)
        };
        self.order =
            reverse_postorder(self.blocks.len(), 0, successors).into_iter().map(|n| BlockId(n as u32)).collect();
    }

    /// The position of each block in [`Graph::order`].
    pub(crate) fn ranks(&self) -> Vec<u32> {
        let mut ranks = vec![u32::MAX; self.blocks.len()];
        self.order.iter().zip(0..).for_each(|(block, rank)| ranks[block.index()] = rank);
        ranks
    }

    /// The phis, nodes and terminator of a block.
    pub(crate) fn contents(&self, block: BlockId) -> impl Iterator<Item = Value> {
        let block = &self[block];
        block.phis.iter().chain(&block.nodes).copied().chain([block.terminator])
    }

    /// Everything in the reachable blocks, in order.
    pub(crate) fn placed(&self) -> impl Iterator<Item = Value> {
        self.order.iter().flat_map(|&block| self.contents(block))
    }

    /// Keeps the phis and nodes for which `keep` says so.
    pub(crate) fn retain(&mut self, mut keep: impl FnMut(Value, &Node) -> bool) {
        for block in &self.order {
            let block = &mut self.blocks[block.index()];
            block.phis.retain(|&value| keep(value, &self.nodes[value.index()]));
            block.nodes.retain(|&value| keep(value, &self.nodes[value.index()]));
        }
    }

    /// Ends a block, whose edges the caller adds.
    pub(crate) fn terminate(&mut self, block: BlockId, op: Op, inputs: &[Value], position: Position) {
        self[block].terminator = self.add(op, Type::Void, inputs, position);
    }

    pub(crate) fn replace_successor(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        self[block].successors.iter_mut().filter(|to| **to == old).for_each(|to| *to = new);
    }

    pub(crate) fn replace_predecessor(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        let index = self.predecessor_index(old, block);
        self[block].predecessors[index] = new;
    }

    pub(crate) fn start_of(&self, block: BlockId) -> Position {
        self[self.contents(block).next().expect("a block has a terminator")].position
    }

    pub(crate) fn ending(&self, block: BlockId) -> &Node {
        &self[self[block].terminator]
    }
}

impl Op {
    /// Whether the node can be dropped if nothing uses its value.
    pub(crate) fn is_removable(self) -> bool {
        match self {
            Op::Load(access) => matches!(access.order, Order::Plain | Order::Polled),
            Op::Phi | Op::NewException(_) | Op::Query(_) | Op::Unbox(..) | Op::OsrLocal(_) | Op::Parameter(_) => true,
            _ => self.is_arithmetic(),
        }
    }

    /// Whether its value follows from its inputs alone.
    pub(crate) fn is_arithmetic(self) -> bool {
        matches!(self, Op::Unary(_) | Op::Binary(_) | Op::FusedMultiplyAdd | Op::Select(_) | Op::Lanes(_))
    }
}

impl Node {
    /// Makes it do nothing. It stays until the next copy, so that a `Catch` is not taken for that of the node before.
    pub(crate) fn become_placeholder(&mut self) {
        (self.op, self.ty, self.inputs) = (Op::KeepAlive, Type::Void, Inputs::new());
    }

    /// Whether it is cheap, and safe to compute where the program would not have.
    pub(crate) fn is_speculable(&self) -> bool {
        use Binary::*;
        let divides = matches!(self.op, Op::Binary(Div | Rem | UnsignedDiv | UnsignedRem));
        self.op.is_arithmetic() && (!divides || matches!(self.ty, Type::Vector(_)))
    }
}
