//! Branches, merges and loops.

use smallvec::SmallVec;

use super::memory::Memory;
use super::{Assembler, Effects, Ended, Reachable, Test};
use crate::*;

/// Control that has been set aside: a block that is not ended yet, or the exceptional edge out of one that is.
pub(crate) struct Edge {
    block: BlockId,
    memory: Memory,
    /// Of the instruction that it comes from.
    position: Position,
    pub frequency: f32,
}

/// A loop header that can still be given back edges.
pub(crate) struct OpenLoop {
    header: BlockId,
    phis: Vec<LoopPhi>,
}

/// What the edges so far say about a phi of a loop header.
struct LoopPhi {
    value: Value,
    initial: Stamp,
    inputs: Stamp,
    /// The least and greatest constant added in one iteration, if each back edge adds one.
    steps: Option<(i64, i64)>,
    /// The range of the phi itself on the back edges.
    looping: Option<Stamp>,
}

impl OpenLoop {
    pub fn phis(&self) -> impl Iterator<Item = Value> {
        self.phis.iter().map(|phi| phi.value)
    }
}

impl Assembler<'_> {
    pub fn block(&self) -> BlockId {
        self.block
    }

    pub fn frequency(&self) -> f32 {
        self.graph[self.block].frequency
    }

    /// For a place that has turned out to run more often than its profile says.
    pub fn raise_frequency(&mut self, least: f32) {
        self.graph[self.block].frequency = self.frequency().max(least);
    }

    /// Says whether the loop that has just been opened can do without a poll.
    pub fn set_brief(&mut self, is_brief: bool) {
        self.graph[self.block].is_brief = is_brief;
    }

    fn new_block(&mut self, dominator: BlockId, frequency: f32) -> BlockId {
        let block = self.graph.add_block(frequency);
        self.dominators.insert(block, dominator);
        block
    }

    fn successor(&mut self, from: BlockId, frequency: f32) -> Edge {
        let block = self.new_block(from, frequency);
        self.graph.add_edge(from, block);
        Edge { block, memory: self.memory.clone(), position: self.position, frequency }
    }

    /// Ends the current block.
    pub fn end(&mut self, op: Op, inputs: &[Value], state: Option<StateId>) -> Ended {
        let value = self.graph.add(op, Type::Void, inputs, self.position);
        self.graph[value].state = state;
        self.graph[self.block].terminator = value;
        Ended
    }

    pub fn suspend(&mut self) -> Edge {
        let memory = std::mem::take(&mut self.memory);
        Edge { block: self.block, memory, position: self.position, frequency: self.frequency() }
    }

    pub fn resume(&mut self, edge: Edge) {
        (self.block, self.memory) = (edge.block, edge.memory);
    }

    /// Goes on only if the test holds. `state` is needed if the failure deoptimises.
    pub fn guard(&mut self, test: Test, failure: Failure, state: Option<StateId>) -> Reachable {
        // An exception's message is made from the operands, so they have to stay as they are.
        let simplest = self.simplest(test);
        let keeps_operands = (simplest.1, simplest.2) == (test.1, test.2);
        let Test(condition, a, b) = if keeps_operands || state.is_some() { simplest } else { test };
        match (self.decide(simplest), failure) {
            (Some(true), _) => Ok(()),
            (Some(false), Failure::Deoptimise(reason)) => Err(self.end(Op::Deoptimise(reason), &[], state)),
            (Some(false), Failure::Throw(fault)) => {
                let exception = self.new_exception(fault, [a, b]);
                Err(self.end(Op::Throw, &[exception], None))
            }
            (None, _) => {
                let guard = self.append(Op::Guard(condition, failure), Type::Void, &[a, b]);
                self.graph[guard].state = state;
                self.assume(simplest);
                Ok(())
            }
        }
    }

    /// The edges on which the test holds and fails. `probability` is that of the first.
    pub fn branch(&mut self, test: Test, probability: f32) -> [Option<Edge>; 2] {
        let test = self.simplest(test);
        match self.decide(test) {
            Some(true) => return [Some(self.suspend()), None],
            Some(false) => return [None, Some(self.suspend())],
            None => {}
        }
        self.end(Op::If(test.0), &[test.1, test.2], None);
        let (from, frequency) = (self.block, self.frequency());
        [(test, probability), (test.negated(), 1.0 - probability)].map(|(test, probability)| {
            let edge = self.successor(from, frequency * probability);
            self.block = edge.block;
            self.assume(test);
            Some(edge)
        })
    }

    /// Goes on where the test holds. The other edge is given to `otherwise`.
    pub fn branch_off(&mut self, test: Test, probability: f32, otherwise: &mut Vec<Edge>) -> Reachable {
        let [holds, fails] = self.branch(test, probability);
        otherwise.extend(fails);
        self.resume(holds.ok_or(Ended)?);
        Ok(())
    }

    /// One edge for each probability, the default first, or `None` where the key cannot lead. `cases` index them.
    pub fn switch(&mut self, key: Value, cases: &[(i32, u32)], probabilities: &[f32]) -> Vec<Option<Edge>> {
        let range = self.stamp(key);
        let possible = |&(case, _): &(i32, u32)| (range.min..=range.max).contains(&case.into());
        let mut cases: Vec<_> = cases.iter().copied().filter(possible).filter(|case| case.1 != 0).collect();
        let mut edges: Vec<_> = probabilities.iter().map(|_| None).collect();
        match *cases {
            [] => edges[0] = Some(self.suspend()),
            [(case, target)] => {
                let test = Test(Condition::Eq, key, self.int(case));
                [edges[target as usize], edges[0]] = self.branch(test, probabilities[target as usize]);
            }
            _ => {
                self.end(Op::Switch(self.graph.switches.len() as u32), &[key], None);
                let (from, frequency) = (self.block, self.frequency());
                edges[0] = Some(self.successor(from, frequency * probabilities[0]));
                let mut renumbered = vec![0; edges.len()];
                for (_, target) in &mut cases {
                    let index = *target as usize;
                    if edges[index].is_none() {
                        renumbered[index] = self.graph[from].successors.len() as u32;
                        edges[index] = Some(self.successor(from, frequency * probabilities[index]));
                    }
                    *target = renumbered[index];
                }
                self.graph.switches.push(cases);
            }
        }
        edges
    }

    /// The edge on which the node just appended throws. Control goes on where it does not.
    pub fn catch(&mut self, probability: f32) -> Edge {
        self.end(Op::Catch, &[], None);
        let (block, frequency) = (self.block, self.frequency());
        let normal = self.successor(block, frequency);
        self.block = normal.block;
        Edge { block, frequency: frequency * probability, ..normal }
    }

    fn connect(&mut self, from: BlockId, to: BlockId, position: Position) {
        if self.graph[self.graph[from].terminator].op != Op::Catch {
            self.graph[from].terminator = self.graph.add(Op::Goto, Type::Void, &[], position);
        }
        self.graph.add_edge(from, to);
    }

    /// Goes on from all of these edges. [`Assembler::phi`] then takes one value for each.
    pub fn merge(&mut self, edges: impl IntoIterator<Item = Edge>) -> Reachable {
        let mut edges: SmallVec<[Edge; 2]> = edges.into_iter().collect();
        let first = edges.first().ok_or(Ended)?.block;
        if edges.len() == 1 && self.graph[self.graph[first].terminator].op != Op::Catch {
            self.resume(edges.remove(0));
            return Ok(());
        }
        let dominator = edges.iter().fold(first, |common, edge| self.dominators.common(common, edge.block));
        self.block = self.new_block(dominator, edges.iter().map(|edge| edge.frequency).sum());
        self.memory = std::mem::take(&mut edges[0].memory);
        for (index, edge) in edges.iter().enumerate() {
            self.connect(edge.block, self.block, edge.position);
            if index > 0 {
                self.memory.intersect(&edge.memory);
            }
        }
        Ok(())
    }

    pub fn phi(&mut self, inputs: &[Value]) -> Value {
        if inputs.iter().all(|&input| input == inputs[0]) {
            return inputs[0];
        }
        let stamps = || inputs.iter().zip(&self.graph[self.block].predecessors);
        let is_null = |value: Value| self.graph.as_constant(value) == Some(Constant::Null);
        let stamp = stamps()
            .filter(|&(&input, _)| !is_null(input))
            .map(|(&input, &from)| self.stamp_at(input, from))
            .reduce(|a, b| a.or(b, self.env))
            .expect("the inputs differ");
        let non_null = stamp.non_null && !inputs.iter().copied().any(is_null);
        let phi = self.graph.add(Op::Phi, self.ty(inputs[0]), inputs, self.position);
        self.graph[phi].stamp = Stamp { non_null, ..stamp };
        self.graph[self.block].phis.push(phi);
        self.merge_classes(phi, inputs);
        phi
    }

    /// Gives a merge of the VM's exceptions a merge of their classes, so that a handler can tell them apart without objects.
    fn merge_classes(&mut self, phi: Value, inputs: &[Value]) {
        let is_exception =
            |input: &Value| matches!(self.graph[*input].op, Op::NewException(_)) && self.graph[*input].stamp.exact;
        if inputs.iter().all(|input| is_exception(input) || self.merged_classes.contains_key(input)) {
            let classes: Inputs = inputs.iter().map(|&input| self.class_of(input)).collect();
            let class = self.phi(&classes);
            self.merged_classes.insert(phi, class);
        }
    }

    /// Merges edges that each bring a value.
    pub fn merge_values(&mut self, outcomes: Vec<(Edge, Value)>) -> Reachable<Value> {
        let (edges, values): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        self.merge(edges)?;
        Ok(self.phi(&values))
    }

    /// Goes on in a new loop header, with a phi for each of `values`. If the loop has other entries, nothing that was
    /// learnt before it may be used in it.
    pub fn open_loop(&mut self, values: &mut [Value], trips: f32, effects: &Effects, is_natural: bool) -> OpenLoop {
        let entry = self.block;
        let frequency = (self.frequency() * trips).min(1e12);
        let header = self.new_block(if is_natural { entry } else { Graph::ENTRY }, frequency);
        self.connect(entry, header, self.position);
        self.block = header;
        if is_natural {
            self.memory.forget(effects);
        } else {
            self.memory = Memory::default();
        }
        let phis = values.iter_mut().map(|value| {
            let initial = self.stamp_at(*value, entry);
            *value = self.graph.add(Op::Phi, self.ty(*value), &[*value], self.position);
            self.graph[header].phis.push(*value);
            LoopPhi { value: *value, initial, inputs: initial, steps: Some((0, 0)), looping: None }
        });
        OpenLoop { header, phis: phis.collect() }
    }

    /// Ends the current block with a jump to a loop header, bringing a value for each phi.
    pub fn continue_loop(&mut self, open: &mut OpenLoop, values: &[Value]) {
        for (phi, &value) in open.phis.iter_mut().zip(values) {
            // Only a stack slot that nothing can read may change its type.
            let ty = self.ty(phi.value);
            let value = if self.ty(value) == ty { value } else { self.constant(Constant::zero(ty)) };
            self.graph[phi.value].inputs.push(value);
            if value == phi.value {
                continue;
            }
            phi.inputs = phi.inputs.or(self.stamp(value), self.env);
            let (base, step) = self.graph.split_offset(value);
            phi.steps = phi.steps.filter(|_| base == phi.value).map(|(least, most)| (least.min(step), most.max(step)));
            let here = self.stamp(phi.value);
            phi.looping = Some(phi.looping.map_or(here, |stamp| stamp.or(here, self.env)));
        }
        self.connect(self.block, open.header, self.position);
    }

    /// Records what is known of the phis now that the loop has all its edges.
    pub fn close_loop(&mut self, open: OpenLoop) {
        for LoopPhi { value, initial, inputs: mut stamp, steps, looping } in open.phis {
            // A variable that only moves one way, and cannot wrap, stays on that side of its first value.
            if let (Some((least, most)), Some(looping), Type::Int | Type::Long) = (steps, looping, self.ty(value)) {
                let limits = Stamp::any(self.ty(value));
                if least == 0 && looping.max.min(stamp.max) <= limits.max - most {
                    stamp.min = initial.min;
                } else if most == 0 && looping.min.max(stamp.min) >= limits.min - least {
                    stamp.max = initial.max;
                }
            }
            self.graph[value].stamp = self.graph[value].stamp.and(stamp, self.env);
        }
    }
}
