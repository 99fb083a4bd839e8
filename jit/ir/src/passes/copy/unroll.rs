//! Puts a faster loop in front of a simple counted one, which is left to do the last iterations.
//!
//! The main loop does several iterations at a time, unrolled or in vector lanes, and only while the exit test is
//! certain to pass. So it has no exits of its own, and all that it changes is where the original loop starts. It never
//! polls: if the original does, the main loop goes inside it, and runs a strip at a time.

use super::Copier;
use super::counted::Counted;
use crate::assembler::{Edge, Effects, Reachable, Test};
use crate::loops::Loop;
use crate::*;

/// A main loop must be expected to go round this often.
const LEAST_ROUNDS: f32 = 3.0;
/// The most nodes in an unrolled body, and the most copies.
const UNROLLED_NODES: usize = 48;
const UNROLLED_COPIES: usize = 4;
/// The iterations between two polls.
const STRIP: i64 = 1 << 12;

/// A counted loop with a constant stride and no branch but its exit test.
pub(in crate::passes) struct Simple<'a> {
    pub(super) inner: &'a Loop,
    pub(super) counted: Counted,
    pub(super) stride: i64,
    /// How far the tested value is ahead of the counter.
    ahead: i64,
    pub(super) nodes: Vec<Value>,
}

impl<'a> Simple<'a> {
    pub fn find(graph: &Graph, inner: &'a Loop) -> Option<Simple<'a>> {
        let branches = inner.blocks.iter().filter(|&&block| graph.ending(block).op != Op::Goto).count();
        let has_merges = inner.blocks[1..].iter().any(|&block| !graph[block].phis.is_empty());
        if branches != 1 || has_merges || inner.trips(graph) < 2.0 * LEAST_ROUNDS || graph[inner.header].frequency < 4.0
        {
            return None;
        }
        let nodes: Vec<_> = inner.nodes(graph).collect();
        if nodes.len() > UNROLLED_NODES
            || nodes.iter().any(|&node| graph[node].op.is_safepoint() || matches!(graph[node].op, Op::Routine(_)))
        {
            return None;
        }
        let is_invariant = |value| !nodes.contains(&value) && !graph[inner.header].phis.contains(&value);
        let counted = Counted::find(graph, inner, |_| true, is_invariant)?;
        let stride = graph.as_integer(counted.stride).filter(|stride| stride.abs() < 1 << 16)?;
        let ahead = graph.split_offset(counted.tested).1;
        (0..1 << 16).contains(&(ahead * counted.direction)).then_some(Simple { inner, counted, stride, ahead, nodes })
    }

    /// Whether a main loop that does this many iterations at a time would run for long enough.
    pub(super) fn is_long_for(&self, graph: &Graph, iterations: usize) -> bool {
        self.inner.trips(graph) >= LEAST_ROUNDS * iterations as f32
    }
}

/// What a main loop does.
pub(super) trait Round {
    /// How many iterations it does at a time.
    fn iterations(&self) -> usize;
    /// What must hold for it to run from this value of the counter to that one.
    fn conditions(&self, _: &mut Copier<'_>, _: &Simple<'_>, _span: [Value; 2]) -> Vec<Test> {
        Vec::new()
    }

    /// Turns the values of the original loop's phis into those of the main loop's.
    fn enter(&mut self, _: &mut Copier<'_>, _values: &mut [Value]) {}
    /// Turns the values at the start of a round into those at its end.
    fn run(&mut self, copier: &mut Copier<'_>, simple: &Simple<'_>, values: &mut [Value]) -> Reachable;
    /// Undoes `enter`.
    fn leave(&mut self, _: &mut Copier<'_>, _values: &mut [Value]) {}
}

struct Unrolled(usize);

impl Round for Unrolled {
    fn iterations(&self) -> usize {
        self.0
    }

    fn run(&mut self, copier: &mut Copier<'_>, simple: &Simple<'_>, values: &mut [Value]) -> Reachable {
        let old = copier.old;
        let phis = &old[simple.inner.header].phis;
        for _ in 0..self.0 {
            phis.iter().zip(&*values).for_each(|(phi, &value)| copier.values[phi.index()] = Some(value));
            let copied = simple.nodes.iter().try_for_each(|&node| {
                copier.values[node.index()] = copier.node(node)?;
                Ok(())
            });
            simple.nodes.iter().filter_map(|&node| old[node].state).for_each(|state| copier.forget_state(state));
            copied?;
            phis.iter().zip(&mut *values).for_each(|(&phi, value)| *value = copier.value(old[phi].inputs[1]));
        }
        Ok(())
    }
}

pub(super) struct MainLoop<'a> {
    /// Without the uniform nodes.
    simple: Simple<'a>,
    uniform: Vec<Value>,
    round: Box<dyn Round>,
}

impl MainLoop<'_> {
    /// How many iterations the original loop is expected to be left with.
    pub fn trips_left(&self) -> f32 {
        self.round.iterations() as f32 / 2.0 + 0.5
    }
}

impl Copier<'_> {
    pub(super) fn plan_main_loop<'l>(&mut self, inner: &'l Loop) -> Option<MainLoop<'l>> {
        let mut simple = (self.plan.unroll || self.plan.vectorise).then(|| Simple::find(self.old, inner))??;
        let uniform = self.uniform_nodes(&simple);
        simple.nodes.retain(|node| !uniform.contains(node));
        if let Some(vectors) = self.plan.vectorise.then(|| self.vectorise(&simple)).flatten() {
            return Some(MainLoop { simple, uniform, round: Box::new(vectors) });
        }
        let is_worthwhile = |&copies: &usize| {
            (copies > 1 || !uniform.is_empty())
                && copies * simple.nodes.len() <= UNROLLED_NODES
                && simple.is_long_for(self.old, copies)
        };
        let copies = [UNROLLED_COPIES, 2, 1].into_iter().find(is_worthwhile).filter(|_| self.plan.unroll)?;
        Some(MainLoop { simple, uniform, round: Box::new(Unrolled(copies)) })
    }

    /// `values` are those of the phis before it, and become those after it.
    pub(super) fn add_main_loop(
        &mut self,
        MainLoop { simple, uniform, mut round }: MainLoop<'_>,
        effects: &Effects,
        values: &mut [Value],
        is_strip: bool,
    ) -> Reachable {
        let Counted { index, direction, condition, .. } = simple.counted;
        let (iterations, first) = (round.iterations(), values[index]);
        let (ty, reach) = (self.asm.ty(first), (iterations as i64 - 1) * simple.stride + simple.ahead);
        let (towards, near) =
            if direction > 0 { (Condition::Lt, Stamp::any(ty).min) } else { (Condition::Gt, Stamp::any(ty).max) };
        let condition = if condition == Condition::Ne { towards } else { condition };
        let limit = self.value(simple.counted.limit);
        let cannot_wrap = Test(towards.negated(), limit, self.asm.integer(ty, near + reach));
        let mut main_limit = self.asm.binary_by(Binary::Sub, limit, reach);
        let (mut skips, mut ending) = (Vec::new(), Inputs::from_slice(values));
        let trips = simple.inner.trips(self.old) / iterations as f32;
        let is_entered = if is_strip { 2.0 / (iterations as f32 + 1.0) } else { 1.0 };
        let done = (|| {
            self.asm.branch_off(Test(condition, first, main_limit), 0.95 * is_entered, &mut skips)?;
            self.asm.branch_off(cannot_wrap, 0.99, &mut skips)?;
            if is_strip {
                let [low, high] = if direction > 0 { [first, main_limit] } else { [main_limit, first] };
                let (left, strip) =
                    (self.asm.binary(Binary::Sub, high, low), self.asm.integer(ty, STRIP * simple.stride.abs()));
                let strip_end = self.asm.binary_by(Binary::Add, first, STRIP * simple.stride);
                main_limit = self.asm.select(Test(Condition::Below, left, strip), main_limit, strip_end);
            }
            let tests = [self.copy_uniform(&uniform), round.conditions(self, &simple, [first, main_limit])].concat();
            tests.into_iter().try_for_each(|test| self.asm.branch_off(test, 0.99, &mut skips))?;
            round.enter(self, &mut ending);
            let mut open = self.asm.open_loop(&mut ending, trips, effects, true);
            self.asm.set_brief(true);
            for (&old, &new) in self.old[simple.inner.header].phis.iter().zip(&ending) {
                if self.asm.ty(new) == self.old[old].ty {
                    self.asm.graph[new].stamp = self.old[old].stamp;
                }
            }
            let result = round.run(self, &simple, &mut ending).and_then(|()| {
                let [again, done] = self.asm.branch(Test(condition, ending[index], main_limit), 1.0 - 1.0 / trips);
                if let Some(edge) = again {
                    self.asm.resume(edge);
                    self.asm.continue_loop(&mut open, &ending);
                }
                self.asm.merge(done)
            });
            self.asm.close_loop(open);
            result.map(|()| round.leave(self, &mut ending))
        })();
        let skipped = skips.len();
        let edges: Vec<Edge> = skips.into_iter().chain(done.ok().map(|()| self.asm.suspend())).collect();
        let count = edges.len();
        self.asm.merge(edges)?;
        for (value, &last) in values.iter_mut().zip(&ending) {
            let inputs: Inputs = (0..count).map(|edge| if edge < skipped { *value } else { last }).collect();
            *value = self.asm.phi(&inputs);
        }
        Ok(())
    }
}
