//! Where an allocation can be moved to.

use rustc_hash::FxHashMap;

use crate::*;

/// Before the node with this index, or at the end of the block.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Point {
    pub block: BlockId,
    pub index: usize,
}

/// A moved allocation has no exceptional edge, so it may only stand where an exception would leave the compiled frame.
pub(super) struct Handlers<'e> {
    env: &'e dyn Environment,
    ranges: FxHashMap<MethodId, Vec<std::ops::Range<u32>>>,
}

impl<'e> Handlers<'e> {
    pub fn new(env: &'e dyn Environment) -> Self {
        Handlers { env, ranges: FxHashMap::default() }
    }

    /// Whether a handler or a monitor is in scope.
    pub fn cover(&mut self, graph: &Graph, position: Position) -> bool {
        let env = self.env;
        let ranges = |method| env.bytecode(method).into_iter().flat_map(|code| code.handlers).map(|h| h.start..h.end);
        graph.trace(position).any(|(method, bci)| {
            env.method(method).is_synchronized
                || self
                    .ranges
                    .entry(method)
                    .or_insert_with(|| ranges(method).collect())
                    .iter()
                    .any(|all| all.contains(&bci))
        })
    }

    /// The position for an allocation at a point, if one may stand there.
    pub fn admit(&mut self, graph: &Graph, Point { block, index }: Point) -> Option<Position> {
        let node = &graph[graph[block].nodes.get(index).copied().unwrap_or(graph[block].terminator)];
        // The last instruction before a jump may have entered a monitor.
        let is_covered = match node.op {
            Op::Catch => true,
            Op::Goto => self.cover(graph, graph.start_of(graph[block].successors[0])),
            _ => false,
        };
        (!is_covered && !self.cover(graph, node.position)).then_some(node.position)
    }
}

/// A node that reads a value. A phi does so at the end of a predecessor.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub user: Value,
    pub point: Point,
    /// Which input it is. `None` for the frame state.
    pub input: Option<usize>,
}

/// The uses of the values that are `wanted`.
pub(super) fn uses(graph: &Graph, wanted: impl Fn(Value) -> bool) -> FxHashMap<Value, Vec<Use>> {
    let mut all: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for &block in &graph.order {
        for (index, user) in graph.contents(block).enumerate() {
            for (nth, used) in graph.uses(user).enumerate().filter(|&(_, used)| wanted(used)) {
                let point = match index.checked_sub(graph[block].phis.len()) {
                    Some(index) => Point { block, index },
                    None => graph.end_of(graph[block].predecessors[nth]),
                };
                all.entry(used).or_default().push(Use {
                    user,
                    point,
                    input: (nth < graph[user].inputs.len()).then_some(nth),
                });
            }
        }
    }
    all
}

impl Graph {
    pub(super) fn end_of(&self, block: BlockId) -> Point {
        Point { block, index: self[block].nodes.len() }
    }
}

/// Nodes that wait to be placed, so that points stay valid meanwhile.
#[derive(Default)]
pub(super) struct Insertions(Vec<(Point, Value)>);

impl Insertions {
    pub fn add(&mut self, graph: &mut Graph, point: Point, node: Node) -> Value {
        let value = graph.add_node(node);
        self.place(point, value);
        value
    }

    pub fn place(&mut self, point: Point, value: Value) {
        self.0.push((point, value));
    }

    pub fn commit(mut self, graph: &mut Graph) -> bool {
        self.0.sort_by_key(|(point, _)| point.index);
        self.0.iter().rev().for_each(|&(point, value)| graph[point.block].nodes.insert(point.index, value));
        !self.0.is_empty()
    }
}
