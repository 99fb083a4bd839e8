//! The natural loops of a graph.

use crate::assembler::Effects;
use crate::*;

pub(crate) struct Loop {
    pub header: BlockId,
    /// In reverse postorder, with those of inner loops.
    pub blocks: Vec<BlockId>,
    pub is_innermost: bool,
    /// The same blocks, sorted.
    members: Vec<BlockId>,
}

pub(crate) struct Loops {
    /// Inner loops come before those around them.
    pub all: Vec<Loop>,
}

impl Loops {
    /// `None` if some loop has two entries.
    pub fn find(graph: &Graph) -> Option<Loops> {
        let ranks = graph.ranks();
        let rank = |block: BlockId| ranks[block.index()];
        let mut marks = vec![None; graph.blocks.len()];
        let mut all = Vec::new();
        for &header in graph.order.iter().rev() {
            let mut work: Vec<_> =
                graph[header].predecessors.iter().copied().filter(|&from| rank(from) >= rank(header)).collect();
            let (mut blocks, mut is_innermost) = (Vec::new(), true);
            while let Some(block) = work.pop() {
                if rank(block) < rank(header) {
                    return None;
                }
                let mark = marks[block.index()].replace(header);
                if mark != Some(header) {
                    is_innermost &= mark.is_none();
                    blocks.push(block);
                    work.extend(graph[block].predecessors.iter().filter(|_| block != header));
                }
            }
            if !blocks.is_empty() {
                blocks.sort_unstable_by_key(|&block| rank(block));
                let mut members = blocks.clone();
                members.sort_unstable();
                all.push(Loop { header, blocks, is_innermost, members });
            }
        }
        Some(Loops { all })
    }
}

impl Loop {
    pub fn contains(&self, block: BlockId) -> bool {
        self.members.binary_search(&block).is_ok()
    }

    /// The blocks outside that it leads to, once for each edge.
    pub fn exits<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = BlockId> {
        self.blocks.iter().flat_map(|&block| &graph[block].successors).copied().filter(|&to| !self.contains(to))
    }

    /// How many iterations are expected for each entry. The header's first predecessor is the only way in.
    pub fn trips(&self, graph: &Graph) -> f32 {
        let header = &graph[self.header];
        (header.frequency / graph[header.predecessors[0]].frequency.max(1e-12)).max(1.0)
    }

    /// The node before it whose state the interpreter can take over from.
    pub fn marker(&self, graph: &Graph) -> Option<Value> {
        let is_repeatable = |op: Op| op.is_removable() || matches!(op, Op::Guard(..) | Op::CheckAssumptions);
        let mut before = graph[graph[self.header].predecessors[0]].nodes.iter().copied().rev();
        before.find(|&node| !is_repeatable(graph[node].op)).filter(|&node| graph[node].op == Op::LoopEntry)
    }

    pub fn nodes<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|&block| &graph[block].nodes).copied()
    }

    pub fn effects(&self, graph: &Graph, env: &dyn Environment) -> Effects {
        let mut effects = Effects::default();
        self.nodes(graph).for_each(|value| effects.add(graph, env, value));
        effects
    }
}
