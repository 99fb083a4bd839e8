//! Which frames hold which monitors.
//!
//! Entering a monitor records nothing but the owner, so the answer is worked out when it is asked for. A frame has to
//! keep each object that it will unlock.

use peaberry_classfile::{Instruction, access, decode};
use peaberry_runtime::code::{CompiledFrame, Position};
use peaberry_runtime::frame::{Frame, PhysicalFrame, Stack};
use peaberry_runtime::{BodyRef, JavaFrame, Mutator, Obj, Thread};

use crate::blocks::{Block, block_locals, blocks};
use crate::{compiled, vm};

/// A monitor, and the depth of a frame that has entered it. Without a depth, C code or unusual bytecode has.
pub type Held<'t> = (Option<usize>, Obj<'t>);

/// Whether a monitor operation at this place is that of a `synchronized` method, rather than an instruction.
fn is_implicit(body: BodyRef, bci: u32) -> bool {
    let instruction = decode(body.bytecode().bytecode, bci as u16).ok();
    !matches!(instruction, Some((Instruction::MonitorEnter | Instruction::MonitorExit, _)))
}

/// The registers in which an interpreter frame keeps what it has locked, innermost first.
fn lock_registers(frame: &Frame, java: JavaFrame) -> impl Iterator<Item = usize> {
    let own = frame.body().filter(|_| !frame.pc.is_null()).map_or(0, |code| code.local_slots as usize - 1);
    let has_own = java.method.is(access::SYNCHRONIZED) && !java.method.is_static();
    block_locals(java).into_iter().map(usize::from).chain(has_own.then_some(own))
}

/// What one of the methods of a compiled frame has locked, outermost first. Code that was entered in the middle of a
/// block may have no monitor instruction for it, but then it keeps the variable for the interpreter.
fn compiled_locks<'t>(
    thread: &'t Mutator,
    frame: &CompiledFrame,
    java: JavaFrame,
    scope: u32,
    has_entered: impl Fn(Obj<'t>) -> bool,
) -> Vec<Obj<'t>> {
    let find = |objects: Vec<(Position, Obj<'t>)>, is_at: &dyn Fn(u32) -> bool| {
        let here = objects.into_iter().filter(|(at, _)| at.scope == scope && is_at(at.bci));
        here.map(|(_, object)| object).find(|&object| has_entered(object))
    };
    let operand = |is_at: &dyn Fn(u32) -> bool| find(compiled::monitor_operands(thread, frame), is_at);
    let variable =
        |local: u16, is_at: &dyn Fn(u32) -> bool| find(compiled::local_objects(thread, frame, local.into()), is_at);
    let has_own = java.method.is(access::SYNCHRONIZED) && !java.method.is_static();
    let own = java.at.filter(|_| has_own).and_then(|(code, _)| {
        operand(&|bci| is_implicit(code, bci)).or_else(|| variable(code.bytecode().max_locals, &|_| true))
    });
    let of_block = |Block { local, ranges }| {
        operand(&|bci| ranges.iter().any(|range| [range.start, range.end].contains(&(bci + 1))))
            .or_else(|| variable(local, &|bci| ranges.iter().any(|range| range.contains(&bci))))
    };
    own.into_iter().chain(blocks(java).into_iter().rev().filter_map(of_block)).collect()
}

/// The monitors that a stopped thread owns, innermost first.
pub fn held_by<'t>(thread: &'t Mutator, subject: &Thread) -> Vec<Held<'t>> {
    entered_by(thread, subject, None)
}

/// As [`held_by`], with the monitor that the thread has given up to wait on it.
pub fn entered_by<'t>(thread: &'t Mutator, subject: &Thread, waited_on: Option<Obj<'t>>) -> Vec<Held<'t>> {
    let has_entered = |object| vm().monitors.holds(subject, object) || Some(object) == waited_on;
    let keep_if_owned = |list: &mut Vec<Obj<'t>>, object: Option<Obj<'t>>| {
        list.extend(object.filter(|&object| has_entered(object) && !list.contains(&object)));
    };
    let (stack, mut owned, mut held) = (Stack::of(subject), Vec::new(), Vec::<Held>::new());
    stack.for_each_root(&mut |slot| keep_if_owned(&mut owned, slot.get(thread)));
    subject.recorded_monitors(thread).into_iter().for_each(|object| keep_if_owned(&mut owned, Some(object)));
    let (frames, mut depth) = (stack.physical_frames().collect::<Vec<_>>(), stack.java_frames().count());
    let class_lock = |java: JavaFrame| {
        let is_locking = java.method.is_static() && java.method.is(access::SYNCHRONIZED);
        Some(java.method.holder().mirror(thread)).filter(|&mirror| is_locking && has_entered(mirror))
    };
    for frame in frames.into_iter().rev() {
        match frame {
            PhysicalFrame::Interpreted(frame, _) => {
                let java = frame.java_frame().expect("the frame is not a marker");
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
                    let locks =
                        class_lock(java).into_iter().chain(compiled_locks(thread, &frame, java, at.scope, has_entered));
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
