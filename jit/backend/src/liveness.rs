//! Which values are live where. Each value is walked back from its uses to its definition, so the cost follows the
//! size of the answer.

use std::ops::Range;

use peaberry_ir::{BlockId, Graph, Op, Value};

/// The stretch of the graph's linear order outside which a value is never live. Both ends are inclusive.
#[derive(Clone, Copy, Default)]
pub struct Interval {
    pub start: u32,
    pub end: u32,
}

pub struct Liveness {
    /// By block, without its own phis.
    live_in: Vec<Vec<Value>>,
    /// By safepoint, a range of `survivors`.
    across: Vec<Range<u32>>,
    survivors: Vec<Value>,
    intervals: Vec<Interval>,
    in_state: Vec<bool>,
}

impl Liveness {
    pub fn new(graph: &Graph) -> Liveness {
        let count = graph.nodes.len();
        let mut liveness = Liveness {
            live_in: vec![Vec::new(); graph.blocks.len()],
            across: vec![0..0; count],
            survivors: Vec::new(),
            intervals: vec![Interval::default(); count],
            in_state: vec![false; count],
        };
        let mut home = vec![None; count];
        let mut spans = vec![Interval::default(); graph.blocks.len()];
        let mut at = 0;
        for &id in &graph.order {
            let (block, start) = (&graph[id], at);
            for &phi in &block.phis {
                home[phi.index()] = Some(id);
                liveness.intervals[phi.index()] = Interval { start, end: start };
            }
            for &node in block.nodes.iter().chain([&block.terminator]) {
                at += 1;
                home[node.index()] = Some(id);
                liveness.intervals[node.index()] = Interval { start: at, end: at };
            }
            spans[id.index()] = Interval { start, end: at };
            at += 1;
        }
        let exposed = liveness.find_uses(graph, &home, &spans);
        liveness.propagate(graph, exposed, &home, &spans);
        liveness.find_survivors(graph);
        liveness
    }

    pub fn live_in(&self, block: BlockId) -> &[Value] {
        &self.live_in[block.index()]
    }

    /// The values that are needed after a safepoint, other than its own result.
    pub fn across(&self, safepoint: Value) -> &[Value] {
        let range = &self.across[safepoint.index()];
        &self.survivors[range.start as usize..range.end as usize]
    }

    pub fn interval(&self, value: Value) -> Interval {
        self.intervals[value.index()]
    }

    /// Whether some frame state holds the value.
    pub fn is_in_state(&self, value: Value) -> bool {
        self.in_state[value.index()]
    }

    fn extend(&mut self, value: Value, to: u32) {
        let interval = &mut self.intervals[value.index()];
        *interval = Interval { start: interval.start.min(to), end: interval.end.max(to) };
    }

    /// Gives each value with each block that uses it but does not define it, sorted by value.
    fn find_uses(&mut self, graph: &Graph, home: &[Option<BlockId>], spans: &[Interval]) -> Vec<(Value, BlockId)> {
        let mut exposed = Vec::new();
        let mut last_seen_in = vec![None; home.len()];
        for &id in &graph.order {
            let (block, span) = (&graph[id], spans[id.index()]);
            let mut note = |liveness: &mut Liveness, value: Value, at: u32| {
                let Some(home) = home[value.index()] else { return };
                liveness.extend(value, at);
                if home != id && last_seen_in[value.index()].replace(id) != Some(id) {
                    exposed.push((value, id));
                }
            };
            for (&node, at) in block.nodes.iter().chain([&block.terminator]).zip(span.start + 1..) {
                let inputs = graph[node].inputs.len();
                for (nth, value) in graph.uses(node).enumerate() {
                    self.in_state[value.index()] |= nth >= inputs;
                    note(self, value, at);
                }
            }
            for &successor in &block.successors {
                phi_inputs(graph, id, successor).for_each(|value| note(self, value, span.end));
            }
        }
        exposed.sort_unstable();
        exposed
    }

    fn propagate(&mut self, graph: &Graph, uses: Vec<(Value, BlockId)>, home: &[Option<BlockId>], spans: &[Interval]) {
        let mut work = Vec::new();
        for (value, user) in uses {
            work.push(user);
            while let Some(block) = work.pop() {
                let live_in = &mut self.live_in[block.index()];
                if home[value.index()] == Some(block) || live_in.last() == Some(&value) {
                    continue;
                }
                live_in.push(value);
                self.extend(value, spans[block.index()].start);
                for &predecessor in &graph[block].predecessors {
                    self.extend(value, spans[predecessor.index()].end);
                    work.push(predecessor);
                }
            }
        }
    }

    fn find_survivors(&mut self, graph: &Graph) {
        let mut live = ValueSet { members: Vec::new(), index: vec![0; graph.nodes.len()] };
        for &id in &graph.order {
            let block = &graph[id];
            let Some(first) = block.nodes.iter().position(|&node| graph[node].op.is_safepoint()) else { continue };
            live.members.clear();
            for &successor in &block.successors {
                self.live_in(successor).iter().for_each(|&value| live.insert(graph, value));
                phi_inputs(graph, id, successor).for_each(|value| live.insert(graph, value));
            }
            for &node in block.nodes[first..].iter().chain([&block.terminator]).rev() {
                live.remove(node);
                if graph[node].op.is_safepoint() {
                    // Its own state is read while it waits, or afterwards.
                    graph.uses(node).skip(graph[node].inputs.len()).for_each(|value| live.insert(graph, value));
                    let start = self.survivors.len() as u32;
                    self.survivors.extend(&live.members);
                    self.across[node.index()] = start..self.survivors.len() as u32;
                }
                graph.uses(node).for_each(|value| live.insert(graph, value));
            }
        }
    }
}

/// What the phis of `to` take when control comes from `from`.
pub fn phi_inputs(graph: &Graph, from: BlockId, to: BlockId) -> impl Iterator<Item = Value> {
    let phis = &graph[to].phis;
    let nth = if phis.is_empty() { 0 } else { graph.predecessor_index(from, to) };
    phis.iter().map(move |&phi| graph[phi].inputs[nth])
}

/// A sparse set, which is cleared in constant time and listed in the time of its members.
struct ValueSet {
    members: Vec<Value>,
    index: Vec<u32>,
}

impl ValueSet {
    fn contains(&self, value: Value) -> bool {
        self.members.get(self.index[value.index()] as usize) == Some(&value)
    }

    fn insert(&mut self, graph: &Graph, value: Value) {
        if !self.contains(value) && !Op::is_floating(graph[value].op) {
            self.index[value.index()] = self.members.len() as u32;
            self.members.push(value);
        }
    }

    fn remove(&mut self, value: Value) {
        if self.contains(value) {
            let at = self.index[value.index()];
            self.members.swap_remove(at as usize);
            if let Some(moved) = self.members.get(at as usize) {
                self.index[moved.index()] = at;
            }
        }
    }
}
