//! Branches and merges.
//!
//! A terminator leaves an open block for each edge. When the target's turn comes, all of its forward edges are known:
//! it chooses where each live value is to be, and the edges are closed with the loads and stores that put it there.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    InstBuilder, JumpTableData, {self as clif},
};
use peaberry_ir::{BlockId, Condition, Node, Op, Value};
use smallvec::SmallVec;

use super::frame::Location;
use super::records::UNREACHABLE;
use super::{Lowering, machine_type};
use crate::Helper;
use crate::liveness::phi_inputs;
use crate::loops::Loop;

/// An edge this much rarer than another has no say in where values are kept.
const RARE: f32 = 0.1;

pub struct Edge {
    open: clif::Block,
    frequency: f32,
    /// Of the target's live values, in their order.
    locations: Vec<Location>,
    phi_inputs: SmallVec<[clif::Value; 4]>,
    fresh: Option<Value>,
}

/// What a merge expects of a live value.
#[derive(Clone, Copy)]
struct Demand {
    register: Register,
    is_saved: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Register {
    None,
    /// Every edge brings this one.
    Same(clif::Value),
    Parameter,
}

const IN_SLOT: Demand = Demand { register: Register::None, is_saved: true };

/// A merge that has been emitted.
pub struct Header {
    block: clif::Block,
    demands: Vec<Demand>,
}

impl Lowering<'_> {
    /// Starts the present block of the graph, unless no edge has led to it.
    pub(super) fn enter_block(&mut self) -> bool {
        let (id, graph) = (self.block, self.graph);
        let mut edges = std::mem::take(&mut self.waiting[id.index()]);
        let (live, summary) = (self.liveness.live_in(id), self.loops.headed_by(id));
        if edges.len() == 1 && summary.is_none() {
            let edge = edges.remove(0);
            self.cursor.goto_bottom(edge.open);
            live.iter().zip(edge.locations).for_each(|(value, location)| self.locations[value.index()] = location);
            graph[id].phis.iter().zip(edge.phi_inputs).for_each(|(&phi, input)| self.define(phi, input));
            self.fresh = edge.fresh;
            return true;
        }
        if edges.is_empty() {
            return false;
        }
        let demand = |(nth, &value)| match summary {
            Some(summary) => self.loop_demand(summary, value, &edges, nth),
            None => self.merge_demand(&edges, nth),
        };
        let demands = live.iter().enumerate().map(demand).collect();
        let header = Header { block: self.new_block(false), demands };
        edges.into_iter().for_each(|edge| self.close(edge, id, &header));
        self.cursor.goto_bottom(header.block);
        let parameter = |this: &mut Self, value: Value| {
            this.cursor.func.dfg.append_block_param(header.block, machine_type(graph[value].ty))
        };
        for &phi in &graph[id].phis {
            let register = parameter(self, phi);
            self.define(phi, register);
        }
        for (&value, demand) in live.iter().zip(&header.demands) {
            let register = match demand.register {
                Register::None => None,
                Register::Same(register) => Some(register),
                Register::Parameter => Some(parameter(self, value)),
            };
            self.locations[value.index()] = Location { register, is_saved: demand.is_saved };
        }
        self.fresh = None;
        if summary.is_some() {
            self.headers.insert(id, header);
        }
        true
    }

    fn merge_demand(&self, edges: &[Edge], nth: usize) -> Demand {
        let is_saved = edges.iter().all(|edge| edge.locations[nth].is_saved);
        if let Some(register) = common_register(edges, nth) {
            return Demand { register: Register::Same(register), is_saved };
        }
        if is_saved && !self.is_tight() {
            return IN_SLOT;
        }
        let most = edges.iter().fold(0.0, |most, edge| edge.frequency.max(most));
        if edges.iter().all(|edge| edge.locations[nth].register.is_some() || edge.frequency < most * RARE) {
            Demand { register: Register::Parameter, is_saved }
        } else {
            IN_SLOT
        }
    }

    fn loop_demand(&self, summary: &Loop, value: Value, edges: &[Edge], nth: usize) -> Demand {
        if !summary.inputs.contains(&value) {
            return IN_SLOT;
        }
        let is_clobbered = summary.has_call || (summary.has_safepoint && self.is_reference(value));
        Demand {
            register: common_register(edges, nth).filter(|_| !is_clobbered).map_or(Register::Parameter, Register::Same),
            // One store here spares the loop's guards and slow paths theirs.
            is_saved: is_clobbered
                || self.liveness.is_in_state(value)
                || edges.iter().all(|edge| edge.locations[nth].is_saved),
        }
    }

    fn close(&mut self, edge: Edge, to: BlockId, header: &Header) {
        self.cursor.goto_bottom(edge.open);
        let mut arguments = edge.phi_inputs;
        for ((&value, location), demand) in self.liveness.live_in(to).iter().zip(edge.locations).zip(&header.demands) {
            if let (true, false, Some(register)) = (demand.is_saved, location.is_saved, location.register) {
                self.write_slot(value, register);
            }
            if demand.register == Register::Parameter {
                arguments.push(location.register.unwrap_or_else(|| self.read_slot(value)));
            }
        }
        self.jump(header.block, &arguments);
    }

    /// Makes `open` an edge from the present block of the graph, with values where they are now.
    pub(super) fn leave(&mut self, open: clif::Block, to: BlockId, frequency: f32) {
        self.cursor.goto_bottom(open);
        let edge = Edge {
            open,
            frequency: frequency.min(self.graph[to].frequency),
            locations: self.liveness.live_in(to).iter().map(|value| self.locations[value.index()]).collect(),
            phi_inputs: phi_inputs(self.graph, self.block, to).map(|input| self.peek(input)).collect(),
            fresh: self.fresh,
        };
        match self.headers.remove(&to) {
            Some(header) => {
                self.close(edge, to, &header);
                self.headers.insert(to, header);
            }
            None => self.waiting[to.index()].push(edge),
        }
    }

    pub(super) fn terminator(&mut self, id: Value) {
        let (node, block) = (&self.graph[id], &self.graph[self.block]);
        match node.op {
            // The call before a `Catch` has made the other edge.
            Op::Goto | Op::Catch => self.leave(self.open_block(), block.successors[0], block.frequency),
            Op::If(condition) => self.branch(condition, node),
            Op::Switch(table) => self.switch(table, node),
            Op::Return => {
                let result = node.inputs.first().map(|&result| self.bits(result));
                self.cursor.ins().return_(result.as_slice());
            }
            Op::Throw => {
                let [exception] = self.inputs(node);
                self.exit(id, Helper::Throw, &[exception]);
                self.cursor.ins().trap(UNREACHABLE);
            }
            Op::Deoptimise(_) => self.trap(id),
            Op::Unreachable => _ = self.cursor.ins().trap(UNREACHABLE),
            op => unreachable!("{op:?} does not end a block"),
        }
    }

    pub(super) fn open_block(&self) -> clif::Block {
        self.cursor.current_block().expect("the cursor is in a block")
    }

    /// How often control goes from the present block to the nth of its two successors.
    fn edge_frequency(&self, nth: usize) -> f32 {
        let block = &self.graph[self.block];
        let (this, other) = (&self.graph[block.successors[nth]], &self.graph[block.successors[1 - nth]]);
        if this.predecessors.len() > 1 && other.predecessors.len() == 1 {
            (block.frequency - other.frequency).max(block.frequency * 0.01)
        } else {
            this.frequency.min(block.frequency)
        }
    }

    fn branch(&mut self, condition: Condition, node: &Node) {
        let successors = &self.graph[self.block].successors;
        let frequencies = [self.edge_frequency(0), self.edge_frequency(1)];
        let (rare, condition) =
            if frequencies[0] <= frequencies[1] { (0, condition) } else { (1, condition.negated()) };
        let test = self.test(condition, node);
        let open = [0, 1].map(|nth| self.new_block(self.graph[successors[nth]].is_cold()));
        self.cursor.ins().brif(test, open[rare], &[], open[1 - rare], &[]);
        (0..2).for_each(|nth| self.leave(open[nth], successors[nth], frequencies[nth]));
    }

    fn switch(&mut self, table: u32, node: &Node) {
        let (graph, [key]) = (self.graph, self.inputs(node));
        let block = &graph[self.block];
        let open: Vec<_> = block.successors.iter().map(|&next| self.new_block(graph[next].is_cold())).collect();
        let cases = graph.switches[table as usize].iter().filter(|case| case.1 != 0);
        let mut cases: Vec<_> = cases.map(|&(key, nth)| (key, open[nth as usize])).collect();
        // A comparison is predicted better than a jump through a table.
        let is_dominant =
            |&next: &BlockId| graph[next].predecessors.len() == 1 && graph[next].frequency > block.frequency * 0.6;
        if let Some(dominant) = block.successors.iter().position(is_dominant)
            && let [nth] = (0..cases.len()).filter(|&nth| cases[nth].1 == open[dominant]).collect::<Vec<_>>()[..]
        {
            let (case, rest) = (cases.remove(nth), self.new_block(false));
            let other = self.cursor.ins().icmp_imm_s(IntCC::NotEqual, key, i64::from(case.0));
            self.cursor.ins().brif(other, rest, &[], case.1, &[]);
            self.cursor.goto_bottom(rest);
        }
        self.search(key, &cases, open[0]);
        open.into_iter().zip(&block.successors).for_each(|(open, &next)| self.leave(open, next, block.frequency));
    }

    /// Jumps by a table where the cases are dense, and halves them where they are not.
    fn search(&mut self, key: clif::Value, cases: &[(i32, clif::Block)], default: clif::Block) {
        if cases.len() <= 3 {
            for &(case, target) in cases {
                let matches = self.cursor.ins().icmp_imm_s(IntCC::Equal, key, i64::from(case));
                self.branch_away(matches, target);
            }
            return self.jump(default, &[]);
        }
        let low = i64::from(cases[0].0);
        let span = (i64::from(cases[cases.len() - 1].0) - low + 1) as usize;
        if span <= cases.len() * 4 {
            let dfg = &mut self.cursor.func.dfg;
            let mut targets = vec![default; span];
            cases.iter().for_each(|&(case, target)| targets[(i64::from(case) - low) as usize] = target);
            let calls: Vec<_> = targets.into_iter().map(|target| dfg.block_call(target, &[])).collect();
            let table = JumpTableData::new(dfg.block_call(default, &[]), &calls);
            let table = self.cursor.func.create_jump_table(table);
            let index =
                if low == 0 { key } else { self.cursor.ins().iadd_imm_s(key, i64::from((low as i32).wrapping_neg())) };
            self.cursor.ins().br_table(index, table);
        } else {
            let ((below, above), upper) = (cases.split_at(cases.len() / 2), self.new_block(false));
            let is_above = self.cursor.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, key, i64::from(above[0].0));
            self.branch_away(is_above, upper);
            self.search(key, below, default);
            self.cursor.goto_bottom(upper);
            self.search(key, above, default);
        }
    }
}

fn common_register(edges: &[Edge], nth: usize) -> Option<clif::Value> {
    let first = edges[0].locations[nth].register;
    first.filter(|_| edges.iter().all(|edge| edge.locations[nth].register == first))
}
