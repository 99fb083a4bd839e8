//! Which locals hold references at a bytecode: those that do on every path to it.

use peaberry_classfile::{BasicType, Code, Instruction, Kind, decode, instructions};
use rustc_hash::FxHashMap;

use crate::class::Method;

#[derive(Clone, PartialEq)]
pub(super) struct LocalSet(Vec<u64>);

impl LocalSet {
    fn set(&mut self, local: usize, is_reference: bool) {
        let word = &mut self.0[local / 64];
        *word = *word & !(1 << (local % 64)) | u64::from(is_reference) << (local % 64);
    }

    pub fn iter(&self) -> impl Iterator<Item = u16> {
        (0..self.0.len() * 64).filter(|local| self.0[local / 64] >> (local % 64) & 1 != 0).map(|local| local as u16)
    }
}

#[derive(Default)]
struct Flow {
    at_merges: FxHashMap<u16, LocalSet>,
    changed: std::collections::BTreeSet<u16>,
}

impl Flow {
    fn merge(&mut self, bci: u16, state: &LocalSet) {
        let Some(known) = self.at_merges.get_mut(&bci) else {
            self.at_merges.insert(bci, state.clone());
            self.changed.insert(bci);
            return;
        };
        if known.0.iter().zip(&state.0).any(|(known, new)| known & !new != 0) {
            known.0.iter_mut().zip(&state.0).for_each(|(known, new)| *known &= new);
            self.changed.insert(bci);
        }
    }
}

pub(super) fn references_at(method: &Method, code: Code, wanted: u16) -> LocalSet {
    let mut is_merge = vec![false; code.bytecode.len() + 1];
    let boundaries = code.handlers().flat_map(|handler| [handler.start, handler.handler]);
    let targets = instructions(code.bytecode).flat_map(|(_, instruction)| instruction.targets());
    targets.chain(boundaries).chain([wanted]).for_each(|bci| is_merge[bci as usize] = true);

    let (mut state, mut local) = (LocalSet(vec![0; code.max_locals as usize / 64 + 1]), 0);
    for argument in method.argument_types() {
        state.set(local, argument == BasicType::Reference);
        local += argument.slots() as usize;
    }
    let mut flow = Flow::default();
    flow.merge(0, &state);
    while let Some(mut bci) = flow.changed.pop_first() {
        state.clone_from(&flow.at_merges[&bci]);
        let mut new_to_handlers = true;
        loop {
            if std::mem::take(&mut new_to_handlers) {
                code.handlers().filter(|handler| handler.covers(bci)).for_each(|h| flow.merge(h.handler, &state));
            }
            let (instruction, next) = decode(code.bytecode, bci).expect("the code is verified");
            if let Instruction::Store(kind, local) = instruction {
                (local..local + kind.slots()).for_each(|local| state.set(local.into(), kind == Kind::Reference));
                new_to_handlers = true;
            }
            instruction.targets().for_each(|target| flow.merge(target, &state));
            if !instruction.falls_through() {
                break;
            } else if is_merge[next as usize] {
                flow.merge(next, &state);
                break;
            }
            bci = next;
        }
    }
    flow.at_merges.remove(&wanted).expect("a frame is at a bytecode that can be reached")
}
