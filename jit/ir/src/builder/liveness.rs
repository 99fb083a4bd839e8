//! Which local variables may still be read at each instruction. The others are left out of phis and frame states.

use peaberry_classfile::{Instruction, Kind};

use super::flow::Flow;

pub(super) struct Liveness {
    words: usize,
    /// A set of locals for the start of each block, then one for each instruction.
    bits: Vec<u64>,
    blocks: usize,
    /// For a debugger: what each local holds on every path to the entry.
    kept_on_entry: Vec<Option<Kind>>,
}

#[derive(Clone, Copy)]
pub(super) struct Locals<'a>(&'a [u64]);

impl Locals<'_> {
    pub fn contains(self, local: usize) -> bool {
        self.0[local / 64] >> (local % 64) & 1 != 0
    }
}

impl Liveness {
    const WORD_LIMIT: usize = 1 << 22;

    /// `lock` is the hidden local of a synchronized method. Given the kinds of the arguments, every local that has a
    /// value counts as live, for a debugger. `None` if the table would be too large.
    pub fn new(flow: &Flow<'_>, locals: usize, lock: Option<usize>, arguments: Option<Vec<Kind>>) -> Option<Liveness> {
        let (words, blocks) = (locals.div_ceil(64), flow.blocks.len());
        let size = Some(words * (blocks + flow.code.len())).filter(|&size| size <= Self::WORD_LIMIT)?;
        let mut bits = vec![0; size];
        let mut live = vec![0u64; words];
        let add = |live: &mut [u64], bits: &[u64], row: usize| {
            live.iter_mut().zip(&bits[row * words..]).for_each(|(word, more)| *word |= more);
        };
        let has_cycles = !flow.is_reducible || flow.blocks.iter().any(|block| !block.body.is_empty());
        loop {
            let mut changed = false;
            for &index in flow.order.iter().rev() {
                let block = &flow.blocks[index];
                live.fill(0);
                if let Some(lock) = lock {
                    live[lock / 64] = 1 << (lock % 64);
                }
                block.targets().for_each(|to| add(&mut live, &bits, to));
                for at in block.code.clone().rev() {
                    match flow.code[at].1 {
                        Instruction::Load(_, local) | Instruction::Iinc(local, _) => {
                            live[usize::from(local) / 64] |= 1 << (local % 64);
                        }
                        Instruction::Store(_, local) => {
                            live[usize::from(local) / 64] &= !(1 << (local % 64));
                            block.dispatch.into_iter().for_each(|to| add(&mut live, &bits, to));
                        }
                        _ => {}
                    }
                    bits[(blocks + at) * words..][..words].copy_from_slice(&live);
                }
                let start = &mut bits[index * words..][..words];
                changed |= *start != *live;
                start.copy_from_slice(&live);
            }
            if !changed || !has_cycles {
                let mut liveness = Liveness { words, bits, blocks, kept_on_entry: Vec::new() };
                arguments.into_iter().for_each(|arguments| liveness.keep_assigned(flow, locals, &arguments));
                return Some(liveness);
            }
        }
    }

    fn keep_assigned(&mut self, flow: &Flow<'_>, locals: usize, arguments: &[Kind]) {
        type Kinds = Vec<Option<Kind>>;
        fn store(kinds: &mut Kinds, instruction: Instruction) -> bool {
            let Instruction::Store(kind, local) = instruction else { return false };
            let local = usize::from(local);
            kinds[..local].last_mut().into_iter().for_each(|before| _ = before.take_if(|kind| kind.slots() == 2));
            kinds[local..][..kind.slots().into()].fill(None);
            kinds[local] = Some(kind);
            true
        }
        let mut first: Kinds =
            arguments.iter().flat_map(|&kind| [Some(kind), None].into_iter().take(kind.slots().into())).collect();
        first.resize(locals, None);
        let (entry, mut at_blocks) = (flow.order[0], vec![None::<Kinds>; flow.blocks.len()]);
        let mut work = vec![(0, first)];
        while let Some((index, mut kinds)) = work.pop() {
            if let Some(known) = &at_blocks[index] {
                kinds.iter_mut().zip(known).for_each(|(new, known)| _ = new.take_if(|kind| Some(*kind) != *known));
            }
            if at_blocks[index].replace(kinds.clone()).as_ref() == Some(&kinds) {
                continue;
            }
            let block = &flow.blocks[index];
            // The entry may be a copy of the first block, or stand for a loop in which the interpreter has been.
            let is_like_entry = block.code.start == flow.blocks[entry].code.start && !block.code.is_empty();
            work.extend(block.dispatch.into_iter().chain(is_like_entry.then_some(entry)).map(|to| (to, kinds.clone())));
            for &(_, instruction) in &flow.code[block.code.clone()] {
                if store(&mut kinds, instruction) {
                    work.extend(block.dispatch.map(|to| (to, kinds.clone())));
                }
            }
            work.extend(block.successors.iter().map(|to| (to.block, kinds.clone())));
        }
        // A rotated loop has two blocks for the same instructions, which keep what both have.
        let mut rows = vec![None::<Kinds>; self.blocks + flow.code.len()];
        for &index in &flow.order {
            let Some(mut kinds) = at_blocks[index].take() else { continue };
            rows[index] = Some(kinds.clone());
            for at in flow.blocks[index].code.clone() {
                let row = rows[self.blocks + at].get_or_insert_with(|| kinds.clone());
                row.iter_mut().zip(&kinds).for_each(|(kept, kind)| _ = kept.take_if(|kept| Some(*kept) != *kind));
                store(&mut kinds, flow.code[at].1);
            }
        }
        for (row, kinds) in rows.iter().enumerate() {
            let kept = kinds.iter().flatten().enumerate().filter(|(_, kind)| kind.is_some());
            kept.for_each(|(local, _)| self.bits[row * self.words + local / 64] |= 1 << (local % 64));
        }
        self.kept_on_entry = rows.swap_remove(entry).unwrap_or_default();
    }

    pub fn at_block(&self, block: usize) -> Locals<'_> {
        Locals(&self.bits[block * self.words..][..self.words])
    }

    pub fn at_instruction(&self, index: usize) -> Locals<'_> {
        self.at_block(self.blocks + index)
    }

    /// What a local that is live on entry holds: whatever the first instruction to read it expects.
    pub fn kind_on_entry(&self, flow: &Flow<'_>, local: u16) -> Kind {
        if let Some(&Some(kind)) = self.kept_on_entry.get(usize::from(local)) {
            return kind;
        }
        let mut seen = vec![false; flow.blocks.len()];
        let mut work = vec![flow.order[0]];
        'blocks: while let Some(index) = work.pop() {
            if std::mem::replace(&mut seen[index], true) || !self.at_block(index).contains(local.into()) {
                continue;
            }
            let block = &flow.blocks[index];
            work.extend(block.dispatch);
            for (_, instruction) in &flow.code[block.code.clone()] {
                match *instruction {
                    Instruction::Load(kind, read) if read == local => return kind,
                    Instruction::Iinc(read, _) if read == local => return Kind::Int,
                    Instruction::Store(_, written) if written == local => continue 'blocks,
                    _ => {}
                }
            }
            work.extend(block.targets());
        }
        // Only the hidden local is live without being read.
        Kind::Reference
    }
}
