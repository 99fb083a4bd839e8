//! Code that runs in place of a method's own.

use std::collections::BTreeSet;

use crate::{Attributes, Code, ConstantPool, Instruction, decode, instructions};

/// The locals that an instruction can name without `wide`, which include all arguments, and a long in the last of them.
const NARROW_LOCALS: u16 = 257;

/// A method's code without subroutines, or with a smaller frame.
#[derive(Clone, Debug)]
pub struct RewrittenCode {
    pub(crate) max_stack: u16,
    pub(crate) max_locals: u16,
    pub(crate) bytecode: Vec<u8>,
    pub(crate) exception_table: Vec<u8>,
    /// Where each copy starts, ascending, and where its original does. Empty if nothing has moved.
    pub(crate) origins: Vec<(u16, u16)>,
}

impl RewrittenCode {
    pub fn copy_of(code: &Code<'_>) -> Self {
        let Code { max_stack, max_locals, bytecode, exception_table, .. } = *code;
        Self {
            max_stack,
            max_locals,
            bytecode: bytecode.into(),
            exception_table: exception_table.into(),
            origins: vec![],
        }
    }

    /// The new code. It has no attributes: look [`Self::original_bci`] up in those of the original.
    pub fn code(&self) -> Code<'_> {
        Code {
            max_stack: self.max_stack,
            max_locals: self.max_locals,
            bytecode: &self.bytecode,
            exception_table: &self.exception_table,
            attributes: Attributes::EMPTY,
        }
    }

    pub fn original_bci(&self, bci: u16) -> u16 {
        let after = self.origins.partition_point(|&(start, _)| start <= bci);
        self.origins[..after].last().map_or(bci, |origin| origin.1)
    }

    /// Leaves the frame only the locals and operand slots that verified code without subroutines uses.
    pub fn shrink_frame(&mut self, pool: &ConstantPool<'_>) {
        let slots = |(bci, instruction)| match instruction {
            Instruction::Load(kind, local) | Instruction::Store(kind, local) => Some((bci, local, kind.slots())),
            Instruction::Iinc(local, _) => Some((bci, local, 1)),
            _ => None,
        };
        let uses: Vec<_> = instructions(&self.bytecode).filter_map(slots).collect();
        let used = uses.iter().flat_map(|&(_, local, slots)| [local, local.saturating_add(slots - 1)]);
        // Their order stays, so the halves of a long stay neighbours.
        let wide = Vec::from_iter(used.filter(|&local| local >= NARROW_LOCALS).collect::<BTreeSet<_>>());
        for (bci, local, _) in uses {
            if let Ok(rank) = wide.binary_search(&local) {
                self.bytecode[usize::from(bci) + 2..][..2]
                    .copy_from_slice(&(NARROW_LOCALS + rank as u16).to_be_bytes());
            }
        }
        self.max_locals = self.max_locals.min(NARROW_LOCALS + wide.len() as u16);
        self.max_stack = deepest_stack(&self.code(), pool).unwrap_or(self.max_stack);
    }
}

fn deepest_stack(code: &Code<'_>, pool: &ConstantPool<'_>) -> Option<u16> {
    let mut pending: Vec<_> = code.handlers().map(|handler| (handler.handler, 1usize)).chain([(0, 0)]).collect();
    let (mut is_seen, mut deepest) = (vec![false; code.bytecode.len()], 0);
    while let Some((bci, depth)) = pending.pop() {
        deepest = deepest.max(depth);
        if !std::mem::replace(is_seen.get_mut(usize::from(bci))?, true) {
            let (instruction, next) = decode(code.bytecode, bci).ok()?;
            let (pops, pushes) = instruction.stack_effect(pool)?;
            let successors = instruction.targets().chain(instruction.falls_through().then_some(next));
            let after = depth.checked_sub(pops)? + pushes;
            pending.extend(successors.map(|successor| (successor, after)));
        }
    }
    deepest.try_into().ok()
}
