//! The `synchronized` blocks of a body. Compilers put the `monitorexit` of each in a handler that covers it.

use std::ops::Range;

use peaberry_classfile::{Instruction, Kind, decode};
use peaberry_runtime::JavaFrame;

/// The local variables that hold the objects of the `synchronized` blocks around a frame's instruction, innermost first.
pub fn block_locals(java: JavaFrame) -> Vec<u16> {
    blocks(java).into_iter().map(|block| block.local).collect()
}

pub struct Block {
    pub local: u16,
    /// What its handler covers. Its `monitorenter` comes just before, and each range ends with a `monitorexit`.
    pub ranges: Vec<Range<u32>>,
}

pub fn blocks(frame: JavaFrame) -> Vec<Block> {
    let Some((code, bci)) = frame.at.map(|(body, bci)| (body.bytecode(), bci)) else { return Vec::new() };
    let unlocked_local = |handler: u16| {
        let next = |at| decode(code.bytecode, at).ok();
        let mut instructions = std::iter::successors(next(handler), |&(_, at)| next(at)).map(|decoded| decoded.0);
        let load = instructions.find(|instruction| !matches!(instruction, Instruction::Store(..)))?;
        match (load, instructions.next()?) {
            (Instruction::Load(Kind::Reference, local), Instruction::MonitorExit) => Some(local),
            _ => None,
        }
    };
    let covering = code.handlers().filter(|handler| handler.catch_type == 0 && handler.covers(bci));
    let block = |handler: u16| {
        let ranges = code.handlers().filter(|other| other.handler == handler);
        let ranges = ranges.map(|range| range.start.into()..range.end.into()).collect();
        Some(Block { local: unlocked_local(handler)?, ranges })
    };
    let mut blocks: Vec<Block> = covering.filter_map(|handler| block(handler.handler)).collect();
    blocks.dedup_by_key(|block| block.local);
    blocks
}
