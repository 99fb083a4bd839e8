//! Whether a method keeps the rules of structured locking (JVMS 2.11.10) by its shape alone.

use crate::{BinaryOp, Code, Instruction, Kind, decode, opcode, opcodes};

/// Whether on every path through verified code without subroutines, exceptions included, the method leaves as many
/// monitors as it has entered, and never more. All that compilers make of `synchronized` does.
pub fn has_balanced_monitors(code: &Code<'_>) -> bool {
    let is_monitor = |byte| matches!(byte, opcode::MONITORENTER | opcode::MONITOREXIT);
    let may_have = code.bytecode.iter().fold(false, |found, &byte| found | is_monitor(byte));
    !may_have || !opcodes(code.bytecode).any(|(_, it)| is_monitor(it)) || follow_paths(code).is_some()
}

fn follow_paths(code: &Code<'_>) -> Option<()> {
    let (mut depths, mut pending) = (vec![None; code.bytecode.len()], vec![(0, 0u16)]);
    while let Some((bci, depth)) = pending.pop() {
        match depths.get_mut(usize::from(bci))?.replace(depth) {
            Some(known) if known == depth => continue,
            Some(_) => return None,
            None => {}
        }
        let (instruction, next) = decode(code.bytecode, bci).ok()?;
        if may_throw(instruction) {
            let covering = code.handlers().filter(|handler| handler.covers(bci));
            let mut tried = covering.inspect(|handler| pending.push((handler.handler, depth)));
            if !tried.any(|handler| handler.catch_type == 0) && depth > 0 {
                return None;
            }
        }
        let after = match instruction {
            Instruction::MonitorEnter => depth + 1,
            Instruction::MonitorExit => depth.checked_sub(1)?,
            Instruction::Return(_) if depth > 0 => return None,
            _ => depth,
        };
        let successors = instruction.targets().chain(instruction.falls_through().then_some(next));
        pending.extend(successors.map(|successor| (successor, after)));
    }
    Some(())
}

/// A `monitorexit` that has its `monitorenter` is taken not to.
fn may_throw(instruction: Instruction<'_>) -> bool {
    use Instruction::*;
    match instruction {
        Binary(op, kind) => matches!((op, kind), (BinaryOp::Div | BinaryOp::Rem, Kind::Int | Kind::Long)),
        Ldc(_) | Ldc2(_) | ArrayLoad(_) | ArrayStore(_) | GetStatic(_) | PutStatic(_) | GetField(_) | PutField(_) => {
            true
        }
        Invoke(..) | New(_) | NewArray(_) | ANewArray(_) | MultiANewArray(..) | ArrayLength | Throw => true,
        CheckCast(_) | InstanceOf(_) | MonitorEnter => true,
        _ => false,
    }
}
