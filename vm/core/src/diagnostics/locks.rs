//! Which frames hold which monitors.
//!
//! Entering a monitor records nothing but the owner, so the answer is worked out when it is asked for. A frame has to
//! keep each object that it will unlock, and compilers put the `monitorexit` of a block in a handler that covers it.

use std::ops::Range;

use peaberry_classfile::{Instruction, Kind, access, decode};
use peaberry_runtime::code::{CompiledFrame, Position};
use peaberry_runtime::frame::{Frame, JavaFrame, PhysicalFrame, Stack};
use peaberry_runtime::{MethodRef, Obj, Thread, monitor};

use crate::compiled;

/// A monitor, and the depth of a frame that has entered it. Without a depth, C code or unusual bytecode has.
pub type Held = (Option<usize>, Obj);

/// The local variables that hold the objects of the `synchronized` blocks around a frame's instruction, innermost first.
pub fn block_locals(java: JavaFrame) -> Vec<u16> {
    blocks(java).into_iter().map(|block| block.local).collect()
}

struct Block {
    local: u16,
    /// What its handler covers. Its `monitorenter` comes just before, and each range ends with a `monitorexit`.
    ranges: Vec<Range<u32>>,
}

fn blocks(JavaFrame { method, bci }: JavaFrame) -> Vec<Block> {
    let Some((code, bci)) = method.register_code().map(|code| code.bytecode()).zip(bci) else { return Vec::new() };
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

/// Whether a monitor operation at this place is that of a `synchronized` method, rather than an instruction.
fn is_implicit(method: MethodRef, bci: u32) -> bool {
    let instruction = method.register_code().and_then(|code| decode(code.bytecode().bytecode, bci as u16).ok());
    !matches!(instruction, Some((Instruction::MonitorEnter | Instruction::MonitorExit, _)))
}

/// The registers in which an interpreter frame keeps what it has locked, innermost first.
fn lock_registers(frame: &Frame, java: JavaFrame) -> impl Iterator<Item = usize> {
    let own =
        java.method.register_code().filter(|_| !frame.pc.is_null()).map_or(0, |code| code.local_slots as usize - 1);
    let has_own = java.method.is(access::SYNCHRONIZED) && !java.method.is_static();
    block_locals(java).into_iter().map(usize::from).chain(has_own.then_some(own))
}

/// What one of the methods of a compiled frame has locked, outermost first. Code that was entered in the middle of a
/// block may have no monitor instruction for it, but then it keeps the variable for the interpreter.
fn compiled_locks(frame: &CompiledFrame, java: JavaFrame, scope: u32, has_entered: impl Fn(Obj) -> bool) -> Vec<Obj> {
    let find = |objects: Vec<(Position, Obj)>, is_at: &dyn Fn(u32) -> bool| {
        let here = objects.into_iter().filter(|(at, _)| at.scope == scope && is_at(at.bci));
        here.map(|(_, object)| object).find(|&object| has_entered(object))
    };
    let operand = |is_at: &dyn Fn(u32) -> bool| find(compiled::monitor_operands(frame), is_at);
    let variable = |local: u16, is_at: &dyn Fn(u32) -> bool| find(compiled::local_objects(frame, local.into()), is_at);
    let has_own = java.method.is(access::SYNCHRONIZED) && !java.method.is_static();
    let own = java.method.register_code().filter(|_| has_own).and_then(|code| {
        operand(&|bci| is_implicit(java.method, bci)).or_else(|| variable(code.bytecode().max_locals, &|_| true))
    });
    let of_block = |Block { local, ranges }| {
        operand(&|bci| ranges.iter().any(|range| [range.start, range.end].contains(&(bci + 1))))
            .or_else(|| variable(local, &|bci| ranges.iter().any(|range| range.contains(&bci))))
    };
    own.into_iter().chain(blocks(java).into_iter().rev().filter_map(of_block)).collect()
}

/// The monitors that a stopped thread owns, innermost first.
pub fn held_by(thread: &Thread) -> Vec<Held> {
    entered_by(thread, None)
}

/// As [`held_by`], with the monitor that the thread has given up to wait on it.
pub fn entered_by(thread: &Thread, waited_on: Option<Obj>) -> Vec<Held> {
    let has_entered = |object| monitor::holds(thread, object) || Some(object) == waited_on;
    let keep_if_owned = |list: &mut Vec<Obj>, object: Option<Obj>| {
        list.extend(object.filter(|&object| has_entered(object) && !list.contains(&object)));
    };
    let (stack, mut owned, mut held) = (Stack::of(thread), Vec::new(), Vec::<Held>::new());
    stack.for_each_root(&mut |slot| keep_if_owned(&mut owned, slot.get()));
    thread.recorded_monitors().into_iter().for_each(|object| keep_if_owned(&mut owned, Some(object)));
    let (frames, mut depth) = (stack.physical_frames().collect::<Vec<_>>(), stack.java_frames().count());
    let class_lock = |java: JavaFrame| {
        let is_locking = java.method.is_static() && java.method.is(access::SYNCHRONIZED);
        Some(java.method.holder().mirror()).filter(|&mirror| is_locking && has_entered(mirror))
    };
    for frame in frames.into_iter().rev() {
        match frame {
            PhysicalFrame::Interpreted(frame, method) => {
                let java = JavaFrame { method, bci: frame.bci() };
                // SAFETY: the registers are the frame's locals. What they hold is only compared.
                let values = lock_registers(frame, java).map(|register| unsafe { *frame.registers.add(register) });
                let locks = values.filter_map(|bits| owned.iter().copied().find(|&it| Obj::to_bits(Some(it)) == bits));
                let locks: Vec<Obj> = locks.chain(class_lock(java)).collect();
                depth -= 1;
                held.extend(locks.into_iter().rev().map(|object| (Some(depth), object)));
            }
            PhysicalFrame::Compiled(frame) => {
                let scopes = &frame.code.map.scopes;
                let positions = std::iter::successors(Some(frame.site.position), |at| scopes[at.scope as usize].caller);
                for (java, at) in frame.java_frames().zip(positions).collect::<Vec<_>>().into_iter().rev() {
                    let locks = class_lock(java).into_iter().chain(compiled_locks(&frame, java, at.scope, has_entered));
                    depth -= 1;
                    held.extend(locks.map(|object| (Some(depth), object)));
                }
            }
        }
    }
    held.reverse();
    owned.retain(|&object| held.iter().all(|other| other.1 != object));
    held.into_iter().chain(owned.into_iter().map(|object| (None, object))).collect()
}
