//! Copies a reducible graph through the [`Assembler`], which folds whatever the last passes have exposed.
//!
//! Unlike the parser, it knows what each loop writes, so loads stay known across the loops that leave them alone.
//! In the copy a loop header's first predecessor is its only entry, and that block has no other successor.
//!
//! Loops are optimised on the way. When the copy reaches a header, just the values from outside the loop have been
//! copied, so those are the invariant ones, and whatever is appended comes before the loop.

mod counted;
mod hoist;
mod linear;
mod range_checks;
mod uniform;
mod unroll;
mod vectorise;

use rustc_hash::FxHashMap;
use unroll::MainLoop;
pub(super) use unroll::Simple;

use super::dead;
use crate::assembler::{Assembler, Edge, Effects, Ended, OpenLoop, Reachable, Test};
use crate::dominators::Dominators;
use crate::loops::{Loop, Loops};
use crate::*;

/// What to do to loops. A copy that adds main loops must be the last, and must not move checks.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan {
    pub hoist: bool,
    pub range_checks: bool,
    /// Whether checks may be made earlier than the program would.
    pub guesses: bool,
    pub unroll: bool,
    pub vectorise: bool,
}

struct Copier<'a> {
    old: &'a Graph,
    plan: Plan,
    /// Of the old graph.
    dominators: Dominators,
    /// The nodes that have been dealt with before their loop.
    is_done: Vec<bool>,
    asm: Assembler<'a>,
    values: Vec<Option<Value>>,
    states: Vec<Option<StateId>>,
    /// For each block of the old graph, the edges into its copy, with the values of its phis.
    arrivals: Vec<Vec<(Edge, Inputs)>>,
    headers: FxHashMap<BlockId, OpenLoop>,
}

pub(super) fn run(graph: &mut Graph, env: &dyn Environment, plan: Plan) -> bool {
    let Some(loops) = Loops::find(graph) else { return false };
    let mut copy = Graph::new(graph.method());
    copy.osr_bci = graph.osr_bci;
    copy.scopes = std::mem::take(&mut graph.scopes);
    copy.assumptions = std::mem::take(&mut graph.assumptions);
    copy.nodes.reserve(graph.nodes.len());
    let mut copier = Copier {
        old: graph,
        plan,
        dominators: if plan.hoist || plan.range_checks { Dominators::of(graph) } else { Dominators::new() },
        is_done: vec![false; graph.nodes.len()],
        asm: Assembler::new(copy, env),
        values: vec![None; graph.nodes.len()],
        states: vec![None; graph.states.len()],
        arrivals: graph.blocks.iter().map(|_| Vec::new()).collect(),
        headers: FxHashMap::default(),
    };
    let headed: FxHashMap<_, _> = loops.all.iter().map(|inner| (inner.header, inner)).collect();
    copier.arrivals[0].push((copier.asm.suspend(), Inputs::new()));
    for &block in &graph.order {
        let _ = copier.block(block, headed.get(&block).copied());
    }
    copier.headers.into_values().for_each(|open| copier.asm.close_loop(open));
    *graph = copier.asm.graph;
    graph.reorder();
    dead::remove_redundant_phis(graph);
    dead::remove_unused(graph);
    true
}

impl Copier<'_> {
    fn value(&mut self, old: Value) -> Value {
        *self.values[old.index()].get_or_insert_with(|| match self.old[old].op {
            Op::Constant(constant) => self.asm.constant(constant),
            Op::Virtual => self.asm.graph.add_node(self.old[old].clone()),
            op => unreachable!("{op:?} is used before it is defined"),
        })
    }

    fn is_copied(&self, old: Value) -> bool {
        self.values[old.index()].is_some() || self.old[old].op.is_floating()
    }

    /// Whether every iteration that goes round passes the block.
    fn always_runs(&self, block: BlockId, inner: &Loop) -> bool {
        self.old[inner.header].predecessors[1..].iter().all(|&latch| self.dominators.dominates(block, latch))
    }

    /// Lets a state be copied again, with the values of another iteration.
    fn forget_state(&mut self, old: StateId) {
        for state in std::iter::successors(Some(old), |&state| self.old[state].caller) {
            self.states[state.index()] = None;
        }
    }

    fn state(&mut self, old: StateId) -> StateId {
        if let Some(new) = self.states[old.index()] {
            return new;
        }
        let mut state = self.old[old].clone();
        state.caller = state.caller.map(|caller| self.state(caller));
        state.values_mut().for_each(|value| *value = self.value(*value));
        state.objects.iter_mut().for_each(|object| object.identity = self.value(object.identity));
        *self.states[old.index()].insert(self.asm.graph.add_state(state))
    }

    /// Optimises a loop and starts its copy. `phis` go in as their first values.
    fn open_loop(&mut self, inner: &Loop, phis: &mut [Value]) -> Reachable {
        let effects: Effects = inner.effects(self.old, self.asm.env);
        let (mut trips, mut is_brief) = (inner.trips(self.old), self.old[inner.header].is_brief);
        if (self.plan.hoist || self.plan.range_checks)
            && let Some(entry) = self.entry(inner)
        {
            if self.plan.hoist {
                self.hoist(inner, &effects, &entry);
            }
            is_brief |= self.plan.range_checks && self.remove_range_checks(inner, phis, &entry);
        }
        if self.plan.hoist && self.ends_by_itself(inner) {
            let starts = self.old[inner.header].nodes.iter().filter(|&&node| self.old[node].op == Op::Iteration);
            starts.for_each(|start| self.is_done[start.index()] = true);
        }
        let main_loop = self.plan_main_loop(inner);
        // A loop that has to poll goes round its main loop, which then need not.
        let (before, within) = if is_brief { (main_loop, None) } else { (None, main_loop) };
        trips = before.iter().chain(&within).next().map_or(trips, MainLoop::trips_left);
        before.into_iter().try_for_each(|main_loop| self.add_main_loop(main_loop, &effects, phis, false))?;
        self.asm.position = self.old.start_of(inner.header);
        self.headers.insert(inner.header, self.asm.open_loop(phis, trips, &effects, true));
        self.asm.set_brief(is_brief);
        for (&old, &new) in self.old[inner.header].phis.iter().zip(&*phis) {
            self.asm.graph[new].stamp = self.old[old].stamp;
        }
        within.into_iter().try_for_each(|main_loop| self.add_main_loop(main_loop, &effects, phis, true))?;
        Ok(())
    }

    fn block(&mut self, id: BlockId, headed: Option<&Loop>) -> Reachable {
        let block = &self.old[id];
        let (edges, inputs): (Vec<_>, Vec<_>) = std::mem::take(&mut self.arrivals[id.index()]).into_iter().unzip();
        self.asm.merge(edges)?;
        self.asm.position = self.old.start_of(id);
        let column = |index: usize| inputs.iter().map(|row: &Inputs| row[index]).collect::<Inputs>();
        let mut phis: Vec<_> = (0..block.phis.len()).map(|index| self.asm.phi(&column(index))).collect();
        if let Some(inner) = headed {
            self.open_loop(inner, &mut phis)?;
        }
        for (&old, new) in block.phis.iter().zip(phis) {
            self.values[old.index()] = Some(new);
            self.asm.refine(new, self.old[old].stamp);
        }
        let mut last = None;
        for &node in &block.nodes {
            if self.is_done[node.index()] {
                self.recall(node);
                continue;
            }
            let count = self.asm.graph.nodes.len();
            self.values[node.index()] = self.node(node)?;
            last = self.values[node.index()].filter(|new| new.index() >= count);
        }
        let can_throw = last.is_some_and(|last| self.asm.graph[last].op.may_throw());
        Err(self.terminator(id, can_throw))
    }

    /// Keeps what a guard that has left its loop says about this iteration.
    fn recall(&mut self, old: Value) {
        if let (Op::Guard(condition, _), &[a, b]) = (self.old[old].op, &*self.old[old].inputs) {
            let test = Test(condition, self.value(a), self.value(b));
            self.asm.assume(test);
        }
    }

    fn operands(&mut self, node: &Node) -> (Inputs, Option<StateId>) {
        self.asm.position = node.position;
        (node.inputs.iter().map(|&input| self.value(input)).collect(), node.state.map(|state| self.state(state)))
    }

    fn node(&mut self, old: Value) -> Reachable<Option<Value>> {
        let node = &self.old[old];
        let (inputs, state) = self.operands(node);
        let asm = &mut self.asm;
        Ok(Some(match (node.op, &*inputs) {
            (Op::Unary(op), &[a]) => asm.unary(op, node.ty, a),
            (Op::Binary(op), &[a, b]) => asm.binary(op, a, b),
            (Op::Select(condition), &[a, b, if_true, if_false]) => asm.select(Test(condition, a, b), if_true, if_false),
            (Op::Query(Query::ClassOf), &[object]) => asm.class_of(object),
            (Op::Query(Query::ArrayLength), &[array]) => asm.array_length(array),
            (Op::Query(Query::ElementClass), &[class]) => asm.element_class(class),
            (Op::Query(Query::ArrayClass), &[class]) => asm.array_class(class),
            (Op::Query(Query::HasFinalizer), &[class]) => asm.has_finalizer(class),
            (Op::Query(Query::Mirror), &[class]) => asm.mirror(class),
            (Op::Unbox(payload, part), &[object]) => asm.unbox(payload, part, object),
            (Op::Lanes(_) | Op::FusedMultiplyAdd, _) => asm.pure(node.op, node.ty, &inputs, node.stamp),
            (Op::Load(access), _) => asm.load(access, node.ty, &inputs, node.stamp),
            (Op::Store(access), &[ref address @ .., value]) => {
                asm.store(access, address, value);
                return Ok(None);
            }
            (Op::Guard(condition, failure), &[a, b]) => {
                return asm.guard(Test(condition, a, b), failure, state).map(|()| None);
            }
            (Op::CheckAssumptions, &[object]) => {
                asm.vouch_for(object, state.expect("it may deoptimise"));
                return Ok(None);
            }
            (Op::KeepAlive, []) => return Ok(None),
            (op, _) => {
                let value = asm.append_stamped(op, node.ty, &inputs, node.stamp);
                asm.graph[value].state = state;
                value
            }
        }))
    }

    fn terminator(&mut self, id: BlockId, can_throw: bool) -> Ended {
        let (block, node) = (&self.old[id], self.old.ending(id));
        let (inputs, state) = self.operands(node);
        // The successors of a branch have no other predecessor until the graph is finished.
        let frequency = |index: usize| self.old[block.successors[index]].frequency;
        let total = (0..block.successors.len()).map(frequency).sum::<f32>().max(1e-30);
        let edges: Vec<_> = match node.op {
            Op::If(condition) => self.asm.branch(Test(condition, inputs[0], inputs[1]), frequency(0) / total).into(),
            Op::Switch(table) => {
                let probabilities: Vec<_> = (0..block.successors.len()).map(|index| frequency(index) / total).collect();
                self.asm.switch(inputs[0], &self.old.switches[table as usize], &probabilities)
            }
            Op::Catch if can_throw => {
                let share = 1.0 / self.old[block.successors[1]].predecessors.len() as f32;
                let thrown = self.asm.catch((frequency(1) * share / total).min(0.05));
                vec![Some(self.asm.suspend()), Some(thrown)]
            }
            Op::Goto | Op::Catch => vec![Some(self.asm.suspend())],
            op => return self.asm.end(op, &inputs, state),
        };
        for (edge, &to) in edges.into_iter().zip(&block.successors) {
            let Some(edge) = edge else { continue };
            let phis = &self.old[to].phis;
            let index = if phis.is_empty() { 0 } else { self.old.predecessor_index(id, to) };
            let values: Inputs = phis.iter().map(|&phi| self.value(self.old[phi].inputs[index])).collect();
            if let Some(open) = self.headers.get_mut(&to) {
                self.asm.resume(edge);
                self.asm.continue_loop(open, &values);
            } else {
                self.arrivals[to.index()].push((edge, values));
            }
        }
        Ended
    }
}
