//! Keeping a graph in SSA form when a value has been given more definitions than one.

use rustc_hash::FxHashMap;

use crate::*;

/// The names that one value goes by. Every path to a place that is asked about must pass a definition.
pub(crate) struct Definitions {
    value: Value,
    at_end: FxHashMap<BlockId, Value>,
    at_start: FxHashMap<BlockId, Value>,
}

impl Definitions {
    /// Each definition is the last in its block.
    pub fn new(value: Value, all: impl IntoIterator<Item = (BlockId, Value)>) -> Self {
        Definitions { value, at_end: all.into_iter().collect(), at_start: FxHashMap::default() }
    }

    pub fn at_end(&mut self, graph: &mut Graph, block: BlockId) -> Value {
        self.at_end.get(&block).copied().unwrap_or_else(|| self.at_start(graph, block))
    }

    /// Adds a phi at each merge on the way back. Many are redundant.
    pub fn at_start(&mut self, graph: &mut Graph, mut block: BlockId) -> Value {
        while let [only] = *graph[block].predecessors {
            if let Some(&name) = self.at_end.get(&only) {
                return name;
            }
            block = only;
        }
        if let Some(&name) = self.at_start.get(&block) {
            return name;
        }
        let (model, position) = (&graph[self.value], graph.start_of(block));
        let phi = graph.add_node(Node { op: Op::Phi, inputs: Inputs::new(), position, state: None, ..*model });
        graph[block].phis.push(phi);
        self.at_start.insert(block, phi);
        graph[phi].inputs =
            graph[block].predecessors.clone().into_iter().map(|from| self.at_end(graph, from)).collect();
        phi
    }
}

/// Renames values in nodes, and in copies of their states, which other nodes may share.
#[derive(Default)]
pub(crate) struct Renaming {
    pub names: FxHashMap<Value, Value>,
    states: FxHashMap<StateId, StateId>,
}

impl Renaming {
    pub fn of(old: Value, new: Value) -> Self {
        Renaming { names: [(old, new)].into_iter().collect(), states: FxHashMap::default() }
    }

    pub fn get(&self, value: Value) -> Value {
        self.names.get(&value).copied().unwrap_or(value)
    }

    pub fn apply(&mut self, graph: &mut Graph, node: Value) {
        graph[node].inputs.iter_mut().for_each(|input| *input = self.get(*input));
        graph[node].state = graph[node].state.map(|state| self.state(graph, state));
    }

    fn state(&mut self, graph: &mut Graph, old: StateId) -> StateId {
        if let Some(&new) = self.states.get(&old) {
            return new;
        }
        let (caller, mut new) = (graph[old].caller.map(|caller| self.state(graph, caller)), old);
        if caller != graph[old].caller || graph[old].values().any(|value| self.names.contains_key(&value)) {
            let mut copy = FrameState { caller, ..graph[old].clone() };
            copy.values_mut().for_each(|value| *value = self.get(*value));
            new = graph.add_state(copy);
        }
        self.states.insert(old, new);
        new
    }
}
