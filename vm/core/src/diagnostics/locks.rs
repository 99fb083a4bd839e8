//! Which frames hold which monitors.
//!
//! Entering a monitor records nothing but the owner, so the answer is worked out when it is asked for. A frame has to
//! keep each object that it will unlock, and compilers put the `monitorexit` of a block in a handler that covers it.

use peaberry_classfile::{Instruction, Kind, access, decode};
use peaberry_runtime::frame::{Frame, JavaFrame, PhysicalFrame, Stack};
use peaberry_runtime::{Obj, Thread, monitor};

/// A monitor, and the depth of a frame that has entered it. Without a depth, C code or unusual bytecode has.
pub type Held = (Option<usize>, Obj);

/// The local variables that hold the objects of the `synchronized` blocks around a frame's instruction, innermost first.
pub fn block_locals(JavaFrame { method, bci }: JavaFrame) -> Vec<u16> {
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
    let mut locals: Vec<u16> = covering.filter_map(|handler| unlocked_local(handler.handler)).collect();
    locals.dedup();
    locals
}

/// The registers in which an interpreter frame keeps what it has locked, innermost first.
fn lock_registers(frame: &Frame, java: JavaFrame) -> impl Iterator<Item = usize> {
    let own =
        java.method.register_code().filter(|_| !frame.pc.is_null()).map_or(0, |code| code.local_slots as usize - 1);
    let has_own = java.method.is(access::SYNCHRONIZED) && !java.method.is_static();
    block_locals(java).into_iter().map(usize::from).chain(has_own.then_some(own))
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
                // Compiled code does not say which variable a slot is. Its locks are taken to be those that the frames
                // outside it do not account for.
                let mut candidates = Vec::new();
                frame.for_each_root(&mut |slot| keep_if_owned(&mut candidates, slot.get()));
                frame.code.attachments.constants.iter().for_each(|root| keep_if_owned(&mut candidates, root.get()));
                for java in frame.java_frames().collect::<Vec<_>>().into_iter().rev() {
                    depth -= 1;
                    held.extend(class_lock(java).map(|mirror| (Some(depth), mirror)));
                    let has_own = java.method.is(access::SYNCHRONIZED) && !java.method.is_static();
                    for nth in 0..usize::from(has_own) + block_locals(java).len() {
                        let fits = |it: &Obj| !has_own || nth > 0 || it.class().is_subtype_of(java.method.holder());
                        let is_taken = |it: &Obj| held.iter().any(|other| other.1 == *it);
                        let chosen = candidates.iter().copied().filter(fits).min_by_key(is_taken);
                        held.extend(chosen.map(|object| (Some(depth), object)));
                    }
                }
            }
        }
    }
    held.reverse();
    owned.retain(|&object| held.iter().all(|other| other.1 != object));
    held.into_iter().chain(owned.into_iter().map(|object| (None, object))).collect()
}
