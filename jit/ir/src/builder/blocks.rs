//! Control flow inside one activation: merges, loops, branches and switches.

use peaberry_classfile::{Instruction, Switch};
use rustc_hash::FxHashMap;

use super::Builder;
use super::flow::{RARE, Successor};
use super::frame::{Checkpoint, Frame};
use super::intrinsics::is_vector_class;
use crate::assembler::{Edge, Effects, Ended, OpenLoop, Reachable, Test};
use crate::*;

/// Control on its way to a block.
pub(super) struct Path {
    pub edge: Edge,
    pub frame: Frame,
    pub checkpoint: Option<Checkpoint>,
}

/// The edges into a block.
#[derive(Default)]
pub(super) struct Arrivals {
    paths: Vec<Path>,
    /// For a dispatch block, the edges from nodes that throw. Their frames have an empty stack.
    pub throws: Vec<Path>,
    /// For a loop header that has been parsed, with the frame slot of each phi.
    header: Option<(OpenLoop, Vec<usize>)>,
}

impl Builder<'_> {
    /// Parses the top activation, from the current block of the graph.
    pub(super) fn parse_blocks(&mut self) {
        let body = self.top.body.clone();
        self.jump(body.flow.order[0]);
        // One sweep reaches every block of a reducible method.
        while self.top.arrivals.iter().any(|arrivals| !arrivals.paths.is_empty() || !arrivals.throws.is_empty()) {
            body.flow.order.iter().for_each(|&block| self.parse_arrivals(block));
        }
        for (open, _) in self.top.arrivals.iter_mut().filter_map(|arrivals| arrivals.header.take()) {
            self.asm.close_loop(open);
        }
    }

    /// Ends the current block of the graph with an edge to a block of bytecode.
    pub(super) fn jump(&mut self, to: usize) -> Ended {
        if let Err(ended) = self.keep_vector_classes(to) {
            return ended;
        }
        if let Some((open, slots)) = &mut self.top.arrivals[to].header {
            let value = |&slot: &usize| self.top.frame.slot(slot).expect("a live slot has a value on every edge");
            let values: Vec<_> = slots.iter().map(value).collect();
            self.asm.continue_loop(open, &values);
        } else {
            let frame = &self.top.frame;
            let locals = frame.live_locals(self.top.body.liveness.at_block(to));
            let frame = Frame { locals, stack: frame.stack.clone(), locks: frame.locks.clone() };
            self.top.arrivals[to].paths.push(Path { edge: self.asm.suspend(), frame, checkpoint: self.checkpoint });
        }
        Ended
    }

    /// Checks, on a back edge, what [`Self::open_loop`] has guessed.
    fn keep_vector_classes(&mut self, to: usize) -> Reachable {
        let Some((open, slots)) = &self.top.arrivals[to].header else { return Ok(()) };
        let guessed = open.phis().zip(slots).filter_map(|(phi, &slot)| Some((self.asm.graph[phi].stamp.class?, slot)));
        for (class, slot) in guessed.collect::<Vec<_>>() {
            let value = self.top.frame.slot(slot).expect("a live slot has a value on every edge");
            if self.asm.stamp(value) != Stamp::exactly(class) {
                let (body, position) = (self.top.body.clone(), self.asm.position);
                self.asm.position.bci = body.flow.bci(body.flow.blocks[to].code.start);
                let locals = self.top.frame.live_locals(body.liveness.at_block(to));
                let state = Some(self.new_state(locals, self.top.frame.stack.clone(), self.asm.position.bci));
                let (failure, is_object) = (Failure::Deoptimise(Reason::Receiver), self.asm.non_null(value));
                let kept = self.asm.guard(is_object, failure, state).and_then(|()| {
                    let test = Test(Condition::Eq, self.asm.class_of(value), self.asm.class(class));
                    self.asm.guard(test, failure, state)
                });
                self.asm.position = position;
                kept?;
            }
        }
        Ok(())
    }

    fn parse_arrivals(&mut self, index: usize) {
        let body = self.top.body.clone();
        let block = &body.flow.blocks[index];
        let start = Position { scope: self.top.scope, bci: body.flow.bci(block.code.start) };
        self.asm.position = start;
        let throws = std::mem::take(&mut self.top.arrivals[index].throws);
        if self.merge(throws).is_ok() {
            let exception = self.caught_exception();
            self.push(exception);
            self.jump(index);
        }
        let paths = std::mem::take(&mut self.top.arrivals[index].paths);
        if paths.is_empty() {
            return;
        }
        let is_header = !block.body.is_empty() || !body.flow.is_reducible;
        for group in if is_header || paths.len() == 1 { vec![paths] } else { self.group(index, paths) } {
            self.asm.position = start;
            self.top.block = index;
            self.top.instruction = block.code.start;
            self.top.popped.clear();
            if self.merge(group).is_ok() {
                if is_header {
                    self.open_loop(index);
                }
                let Ended = if block.handlers.is_some() { self.dispatch() } else { self.parse_instructions() };
            }
        }
    }

    /// Keeps paths apart through a block that only tests or returns what they left on the stack.
    fn group(&self, index: usize, paths: Vec<Path>) -> Vec<Vec<Path>> {
        let flow = &self.top.body.flow;
        match flow.code[flow.blocks[index].code.clone()] {
            // Each of the VM's own exceptions goes straight to its handler.
            [] if flow.blocks[index].handlers.is_some() => {
                let is_own = |path: &Path| {
                    path.frame.stack[0].is_some_and(|top| matches!(self.asm.graph[top].op, Op::NewException(_)))
                };
                let (own, others): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_own);
                own.into_iter().map(|path| vec![path]).chain([others]).collect()
            }
            [(_, Instruction::Return(Some(_)))] if !self.top.body.info.is_synchronized => {
                paths.into_iter().map(|path| vec![path]).collect()
            }
            [(_, Instruction::If(condition, _))] => {
                let mut groups = vec![Vec::new(), Vec::new(), Vec::new()];
                for path in paths {
                    let known = path.frame.stack.last().and_then(|&top| self.asm.graph.as_integer(top?));
                    groups[known.map_or(2, |n| condition.holds(n, 0).into())].push(path);
                }
                // Each constant of a group leads the same way, so one of them can stand for all.
                for group in &mut groups[..2] {
                    let top = group.first().and_then(|path| path.frame.stack.last().copied());
                    group
                        .iter_mut()
                        .filter_map(|path| path.frame.stack.last_mut().zip(top))
                        .for_each(|(at, top)| *at = top);
                }
                groups
            }
            [(_, Instruction::Switch(_))] => {
                let is_known = |path: &Path| {
                    path.frame
                        .stack
                        .last()
                        .is_some_and(|&top| top.is_some_and(|top| self.asm.graph.as_integer(top).is_some()))
                };
                let (known, others): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_known);
                known.into_iter().map(|path| vec![path]).chain([others]).collect()
            }
            _ => vec![paths],
        }
    }

    fn merge(&mut self, paths: Vec<Path>) -> Reachable {
        self.checkpoint = Checkpoint::common(paths.iter().map(|path| path.checkpoint));
        let (edges, mut frames): (Vec<_>, Vec<_>) = paths.into_iter().map(|path| (path.edge, path.frame)).unzip();
        self.asm.merge(edges)?;
        if frames.len() > 1 {
            for slot in 0..frames[0].slot_count() {
                let values: Option<Inputs> = frames.iter_mut().map(|frame| *frame.slot(slot)).collect();
                let values = values.filter(|values| values.iter().all(|&v| self.asm.ty(v) == self.asm.ty(values[0])));
                *frames[0].slot(slot) = values.map(|values| self.asm.phi(&values));
            }
            if frames.iter().any(|frame| frame.locks != frames[0].locks) {
                frames[0].locks.clear();
            }
        }
        self.top.frame = frames.swap_remove(0);
        Ok(())
    }

    fn open_loop(&mut self, index: usize) {
        let body = self.top.body.clone();
        let (flow, block) = (&body.flow, &body.flow.blocks[index]);
        let mut changes = vec![!flow.is_reducible; body.locals];
        changes.resize(self.top.frame.slot_count(), true);
        let mut is_balanced = flow.is_reducible;
        for (_, instruction) in block.body.iter().flat_map(|&inner| &flow.code[flow.blocks[inner].code.clone()]) {
            match *instruction {
                Instruction::Store(_, local) | Instruction::Iinc(local, _) => changes[usize::from(local)] = true,
                // The handler of a synchronized statement covers itself, but cannot loop if its own exit is balanced.
                Instruction::MonitorExit => is_balanced &= block.body.len() <= 2,
                _ => {}
            }
        }
        if !is_balanced {
            self.top.frame.locks.clear();
        }
        let is_natural = flow.is_reducible && block.handlers.is_none();
        if is_natural && !self.options.quick {
            let state = self.state();
            self.asm.append_with_state(Op::LoopEntry, &[], state);
        }
        let may_guess = is_natural && self.may_guess(Reason::Receiver);
        let frame = &mut self.top.frame;
        let slots: Vec<_> = (0..changes.len()).filter(|&slot| changes[slot] && frame.slot(slot).is_some()).collect();
        let mut values: Vec<_> = slots.iter().filter_map(|&slot| *frame.slot(slot)).collect();
        let stamps: Vec<_> = values.iter().map(|&value| self.asm.stamp(value)).collect();
        let open = self.asm.open_loop(&mut values, block.trips.max(1.0), &Effects::everything(), flow.is_reducible);
        // A vector keeps its species. Its methods share one profile between all, which would not say which that is.
        let is_vector = |class| is_vector_class(self.env.class(class).name);
        for (&phi, stamp) in values.iter().zip(stamps).filter(|_| may_guess) {
            if stamp.exact && stamp.non_null && stamp.class.is_some_and(is_vector) {
                self.asm.graph[phi].stamp = stamp;
            }
        }
        slots.iter().zip(values).for_each(|(&slot, phi)| *frame.slot(slot) = Some(phi));
        self.top.arrivals[index].header = Some((open, slots));
        self.checkpoint = None;
        if is_natural {
            let start = self.here();
            self.iterations.push(start);
            if self.options.quick {
                let state = self.state();
                self.asm.append_with_state(Op::CountIteration, &[], state);
            } else {
                self.checkpoint = None;
            }
        }
    }

    fn parse_instructions(&mut self) -> Ended {
        let body = self.top.body.clone();
        let block = &body.flow.blocks[self.top.block];
        for index in block.code.clone() {
            let (bci, instruction) = body.flow.code[index];
            self.asm.position = Position { scope: self.top.scope, bci: bci.into() };
            self.top.instruction = index;
            self.top.popped.clear();
            let may_wait =
                || matches!(body.flow.code[index - 1].1, Instruction::Invoke(..) | Instruction::MonitorEnter);
            if self.options.is_debugged && (index == block.code.start || may_wait()) {
                self.rely_on_validity();
            }
            if let Err(ended) = self.instruction(instruction) {
                return ended;
            }
        }
        self.jump(block.successors[0].block)
    }

    pub(super) fn branch(&mut self, test: Test) -> Ended {
        let [taken, fallen] = *self.top.body.flow.blocks[self.top.block].successors else {
            unreachable!("a branch has two successors")
        };
        let simplest = self.asm.simplest(test);
        let is_known = self.asm.decide(simplest).is_some();
        for (never, always, test) in [(taken, fallen, test.negated()), (fallen, taken, test)] {
            if never.probability > 0.0 || is_known || !self.may_guess(Reason::Unreached) {
                continue;
            }
            if self.top.arrivals[always.block].header.is_none() {
                return self.guess(test, Reason::Unreached).err().unwrap_or_else(|| self.jump(always.block));
            }
            // The test that ends an iteration stays a branch, by which the loop is known to be counted.
            self.state();
            let [stays, leaves] = self.asm.branch(test, 1.0 - RARE);
            if self.asm.merge(leaves).is_ok() {
                self.deoptimise(Reason::Unreached);
            }
            return self.asm.merge(stays).err().unwrap_or_else(|| self.jump(always.block));
        }
        let edges = self.asm.branch(test, taken.probability.clamp(RARE, 1.0 - RARE));
        for (edge, to) in edges.into_iter().zip([taken, fallen]) {
            if let Some(edge) = edge {
                self.asm.resume(edge);
                self.jump(to.block);
            }
        }
        Ended
    }

    pub(super) fn switch(&mut self, key: Value, switch: Switch<'_>) -> Ended {
        let body = self.top.body.clone();
        let successors = &body.flow.blocks[self.top.block].successors;
        let mut totals = FxHashMap::default();
        successors.iter().for_each(|to| *totals.entry(to.block).or_insert(0.0) += to.probability);
        // The cases that never ran share one way out, where `None` stands for their block.
        let may_prune = self.may_guess(Reason::Unreached);
        let mut indices = FxHashMap::default();
        let (mut targets, mut probabilities) = (Vec::new(), Vec::new());
        let mut index_of = |to: &Successor| {
            let probability: f32 = totals[&to.block];
            let target = (probability > 0.0 || !may_prune).then_some(to.block);
            *indices.entry(target).or_insert_with(|| {
                targets.push(target);
                probabilities.push(target.map_or(0.0, |_| probability.clamp(RARE, 1.0)));
                targets.len() as u32 - 1
            })
        };
        index_of(&successors[0]);
        let cases: Vec<_> = switch.cases().zip(&successors[1..]).map(|((key, _), to)| (key, index_of(to))).collect();
        let checkpoint = self.checkpoint;
        for (edge, target) in self.asm.switch(key, &cases, &probabilities).into_iter().zip(targets) {
            let Some(edge) = edge else { continue };
            self.asm.resume(edge);
            self.checkpoint = checkpoint;
            match target {
                Some(block) => self.jump(block),
                None => self.deoptimise(Reason::Unreached),
            };
        }
        Ended
    }
}
