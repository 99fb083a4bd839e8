//! The control flow of a method's bytecode: blocks, loops and their expected trip counts.
//!
//! Loops are put in their final shape here, where copying a block is copying a range of instructions: a loop that tests
//! at the top gets a copy of its test in front, so that it ends with the test instead.

use std::ops::Range;

use peaberry_classfile::{Instruction, instructions};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::*;

/// A branch must have run this often before a way that it never took is left out.
const MATURE_COUNT: u64 = 12;
/// No edge that was ever taken is thought rarer than this.
pub(super) const RARE: f32 = 0.001;
const ROTATED_TEST_LIMIT: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Successor {
    pub block: usize,
    /// Zero if the profile says that it is never taken.
    pub probability: f32,
}

#[derive(Clone, Default)]
pub(super) struct FlowBlock {
    /// Indices of instructions. A dispatch block and the way into a loop entered by OSR have none, but start at one.
    pub code: Range<usize>,
    /// For a branch, its target first; for a switch, the default and then each case; for a dispatch block, each handler.
    pub successors: SmallVec<[Successor; 2]>,
    /// The dispatch block that exceptions go to.
    pub dispatch: Option<usize>,
    /// Marks a dispatch block: the handlers that it tries, which for a synchronized method may be none.
    pub handlers: Option<SmallVec<[Handler; 1]>>,
    /// For a loop header, the loop's blocks in order; else empty.
    pub body: Vec<usize>,
    pub trips: f32,
    /// How often it runs for each entry to the method.
    pub frequency: f32,
    /// The position in [`Flow::order`].
    pub rank: usize,
}

impl FlowBlock {
    pub fn targets(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.successors.iter().map(|successor| successor.block).chain(self.dispatch)
    }
}

pub(super) struct Flow<'e> {
    pub code: Vec<(u16, Instruction<'e>)>,
    pub blocks: Vec<FlowBlock>,
    /// Reverse postorder from the entry.
    pub order: Vec<usize>,
    /// If not, no block has a `body`.
    pub is_reducible: bool,
    /// How many instructions the profile has seen run.
    pub size: usize,
    /// The most that any block runs for one entry.
    pub peak: f32,
}

impl<'e> Flow<'e> {
    pub fn new(
        env: &dyn Environment,
        method: MethodId,
        bytecode: &Bytecode<'e>,
        osr_bci: Option<u32>,
        rotates: bool,
    ) -> Flow<'e> {
        let code: Vec<_> = instructions(bytecode.bytes).collect();
        let mut flow = Flow { code, blocks: Vec::new(), order: Vec::new(), is_reducible: true, size: 0, peak: 1.0 };
        flow.split(env, method, bytecode);
        let mut entry = osr_bci.map_or(0, |bci| flow.add_osr_entry(bci));
        let code_blocks = flow.blocks.len();
        flow.add_dispatch_blocks(bytecode, env.method(method).is_synchronized, code_blocks);
        let predecessors = flow.find_loops(entry);
        if rotates && flow.rotate_loops(&mut entry, &predecessors) {
            flow.find_loops(entry);
        }
        flow.estimate_frequencies();
        flow
    }

    pub fn bci(&self, index: usize) -> u32 {
        self.code[index].0.into()
    }

    fn index_of(&self, bci: u32) -> usize {
        self.code.partition_point(|&(at, _)| u32::from(at) < bci)
    }

    /// Among the first `count` blocks, which are in the order of the bytecode.
    fn block_at(&self, bci: u32, count: usize) -> usize {
        let index = self.index_of(bci);
        self.blocks[..count].partition_point(|block| !block.code.is_empty() && block.code.start < index)
    }

    fn split(&mut self, env: &dyn Environment, method: MethodId, bytecode: &Bytecode<'_>) {
        use Instruction::*;
        let mut starts = vec![0, self.code.len()];
        for (index, (_, instruction)) in self.code.iter().enumerate() {
            let before = starts.len();
            starts.extend(instruction.targets().map(|to| self.index_of(to.into())));
            // Each way out of an inlined call or a type test can then go straight to where its result leads.
            let is_threaded = matches!(instruction, Invoke(..) | InstanceOf(_))
                && matches!(self.code.get(index + 1), Some((_, If(..) | Switch(_) | Return(Some(_)))));
            if starts.len() > before || !instruction.falls_through() || is_threaded {
                starts.push(index + 1);
            }
        }
        starts.extend(bytecode.handlers.iter().flat_map(|h| [h.start, h.end, h.target]).map(|bci| self.index_of(bci)));
        starts.sort_unstable();
        starts.dedup();
        self.blocks =
            starts.windows(2).map(|pair| FlowBlock { code: pair[0]..pair[1], ..FlowBlock::default() }).collect();

        let count = self.blocks.len();
        for index in 0..count {
            let (bci, last) = self.code[self.blocks[index].code.end - 1];
            let site = Site { method, bci: bci.into() };
            let mut targets: SmallVec<[usize; 2]> = last.targets().map(|to| self.block_at(to.into(), count)).collect();
            targets.extend((last.falls_through() && index + 1 < count).then_some(index + 1));
            let mut counts: SmallVec<[u32; 2]> = match last {
                Switch(_) => env.switch_profile(site).into(),
                _ if targets.len() == 2 => <[u32; 2]>::from(env.branch_profile(site)).into(),
                _ => SmallVec::new(),
            };
            counts.resize(targets.len(), 0);
            if let Switch(_) = last {
                counts.rotate_right(1);
            }
            let probabilities = probabilities(&counts);
            let successors = targets.into_iter().zip(probabilities);
            self.blocks[index].successors =
                successors.map(|(block, probability)| Successor { block, probability }).collect();
        }
    }

    /// Makes an empty block that takes every edge into the loop from outside. The enclosing loop then has that as its
    /// header, and the entered loop keeps its shape.
    fn add_osr_entry(&mut self, bci: u32) -> usize {
        let entry = self.blocks.len();
        let header = self.block_at(bci, entry);
        let outside = self.blocks[..header].iter_mut().flat_map(|block| &mut block.successors);
        outside.filter(|successor| successor.block == header).for_each(|successor| successor.block = entry);
        let start = self.blocks[header].code.start;
        let successors = smallvec![Successor { block: header, probability: 1.0 }];
        self.blocks.push(FlowBlock { code: start..start, successors, ..FlowBlock::default() });
        entry
    }

    fn add_dispatch_blocks(&mut self, bytecode: &Bytecode<'_>, is_synchronized: bool, count: usize) {
        if bytecode.handlers.is_empty() && !is_synchronized {
            return;
        }
        let mut made: FxHashMap<SmallVec<[usize; 4]>, usize> = FxHashMap::default();
        for index in 0..count {
            let Range { start, end } = self.blocks[index].code;
            let bci = self.bci(start);
            let covers = |&at: &usize| (bytecode.handlers[at].start..bytecode.handlers[at].end).contains(&bci);
            let covering: SmallVec<_> = (0..bytecode.handlers.len()).filter(covers).collect();
            if start == end || (covering.is_empty() && !is_synchronized) {
                continue;
            }
            let dispatch = *made.entry(covering).or_insert_with_key(|covering| {
                let handlers: SmallVec<_> = covering.iter().map(|&at| bytecode.handlers[at]).collect();
                let to = |handler: &Handler| Successor {
                    block: self.block_at(handler.target, count),
                    probability: if handler.was_entered { 0.5 } else { 0.0 },
                };
                let successors = handlers.iter().map(to).collect();
                let handlers = Some(handlers);
                self.blocks.push(FlowBlock { code: start..start, successors, handlers, ..FlowBlock::default() });
                self.blocks.len() - 1
            });
            self.blocks[index].dispatch = Some(dispatch);
        }
    }

    /// Orders the blocks and finds the loops. Gives each block's predecessors.
    fn find_loops(&mut self, entry: usize) -> Vec<SmallVec<[usize; 2]>> {
        self.order =
            crate::dominators::reverse_postorder(self.blocks.len(), entry, |block| self.blocks[block].targets());
        let mut predecessors = vec![SmallVec::new(); self.blocks.len()];
        for (rank, &index) in self.order.iter().enumerate() {
            let block = &mut self.blocks[index];
            block.rank = rank;
            block.body.clear();
            block.targets().for_each(|to| predecessors[to].push(index));
        }
        let mut marks = vec![usize::MAX; self.blocks.len()];
        for &header in &self.order {
            let rank = |block: usize| self.blocks[block].rank;
            let mut work: Vec<_> =
                predecessors[header].iter().copied().filter(|&from| rank(from) >= rank(header)).collect();
            let mut body = Vec::new();
            while let Some(block) = work.pop() {
                if rank(block) < rank(header) {
                    self.is_reducible = false;
                    self.blocks.iter_mut().for_each(|block| block.body.clear());
                    return predecessors;
                }
                if std::mem::replace(&mut marks[block], header) != header {
                    body.push(block);
                    work.extend(predecessors[block].iter().filter(|_| block != header));
                }
            }
            body.sort_unstable_by_key(|&block| rank(block));
            self.blocks[header].body = body;
        }
        predecessors
    }

    fn is_worth_rotating(&self, header: usize, predecessors: &[SmallVec<[usize; 2]>]) -> bool {
        let block = &self.blocks[header];
        let inside = |other: usize| block.body.contains(&other);
        let code = &self.code[block.code.clone()];
        let [a, b] = *block.successors else { return false };
        let (stay, leave) = if inside(a.block) { (a, b) } else { (b, a) };
        let exits = |latch: usize| self.blocks[latch].successors.iter().any(|to| !inside(to.block));
        (1..=ROTATED_TEST_LIMIT).contains(&code.len())
            && inside(stay.block)
            && !inside(leave.block)
            && stay.probability > 0.5
            && predecessors[stay.block].len() == 1
            && code.iter().filter(|(_, instruction)| matches!(instruction, Instruction::Invoke(..))).count() <= 1
            && !block.dispatch.is_some_and(inside)
            && !predecessors[header].iter().any(|&from| inside(from) && exits(from))
    }

    fn rotate_loops(&mut self, entry: &mut usize, predecessors: &[SmallVec<[usize; 2]>]) -> bool {
        let count = self.blocks.len();
        // From the last, so that the copy of a test already leads to the copies for the loops that follow it.
        for &header in self.order.iter().rev() {
            if self.blocks[header].body.is_empty() || !self.is_worth_rotating(header, predecessors) {
                continue;
            }
            let (copy, rank) = (self.blocks.len(), self.blocks[header].rank);
            for &from in &predecessors[header] {
                if self.blocks[from].rank < rank {
                    let edges = self.blocks[from].successors.iter_mut().filter(|to| to.block == header);
                    edges.for_each(|to| to.block = copy);
                }
            }
            self.blocks.push(self.blocks[header].clone());
            if *entry == header {
                *entry = copy;
            }
        }
        self.blocks.len() > count
    }

    /// Spreads one execution of the first block over the rest. Gives how much of it comes back.
    fn spread(&self, blocks: &[usize], frequencies: &mut [f32]) -> f32 {
        blocks.iter().for_each(|&block| frequencies[block] = 0.0);
        frequencies[blocks[0]] = 1.0;
        let mut returning = 0.0;
        for &index in blocks {
            let block = &self.blocks[index];
            let frequency = (frequencies[index] * block.trips.max(1.0)).min(1e12);
            frequencies[index] = frequency;
            for to in &block.successors {
                if to.block == blocks[0] {
                    returning += frequency * to.probability;
                } else if self.blocks[to.block].rank > block.rank {
                    frequencies[to.block] += frequency * to.probability;
                }
            }
            if let Some(dispatch) = block.dispatch {
                frequencies[dispatch] += frequency * RARE * RARE;
            }
        }
        returning
    }

    /// As in Wu and Larus, "Static branch frequency and program profile analysis", inner loops first.
    fn estimate_frequencies(&mut self) {
        let mut frequencies = vec![0.0; self.blocks.len()];
        for &header in self.order.iter().rev() {
            if !self.blocks[header].body.is_empty() {
                let returning = self.spread(&self.blocks[header].body, &mut frequencies);
                self.blocks[header].trips = 1.0 / (1.0 - returning).max(RARE);
            }
        }
        self.spread(&self.order, &mut frequencies);
        for &block in self.order.iter().filter(|&&block| frequencies[block] > 0.0) {
            self.blocks[block].frequency = frequencies[block];
            self.size += self.blocks[block].code.len();
            self.peak = self.peak.max(frequencies[block]);
        }
    }
}

fn probabilities(counts: &[u32]) -> impl Iterator<Item = f32> {
    let total: u64 = counts.iter().copied().map(u64::from).sum();
    counts.iter().map(move |&count| match count {
        _ if total < MATURE_COUNT => (count as f32 + 0.5) / (total as f32 + 0.5 * counts.len() as f32),
        0 => 0.0,
        _ => (count as f32 / total as f32).clamp(RARE, 1.0 - RARE),
    })
}
