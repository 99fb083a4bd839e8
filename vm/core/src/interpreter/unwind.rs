//! Finding the handler of an exception in interpreted frames (JVMS 2.10).

use std::sync::atomic::Ordering::Relaxed;

use peaberry_classfile::access;
use peaberry_runtime::body::{CatchClause, Word};
use peaberry_runtime::{JavaFrame, Mutator, Thrown, Throws};

use super::watch::{self, Next};
use super::{Activation, Registers, unbalanced};
use crate::tables::Exit;
use crate::{debug, exception, linking, vm};

/// Pops frames until one catches the pending exception, and gives its handler. Fails on reaching a marker.
#[cold]
#[inline(never)]
pub(super) fn unwind(thread: &mut Mutator) -> Throws<(Activation, *const Word)> {
    loop {
        let frame = Activation::top(thread);
        if frame.is_marker() {
            return Err(Thrown);
        }
        // SAFETY: a handler finds the exception at the bottom of the operand stack, and the last local is the lock.
        let (code, registers) = (frame.body(), unsafe { Registers::of(frame) });
        let is_debugged = vm().debugger.get().is_some();
        if is_debugged {
            frame.clear_operands();
            debug::report_throw(thread);
            match watch::obey(thread, frame) {
                Ok(Some(Next::Caller(caller, pc))) => return Ok((caller, pc)),
                Err(Thrown) => continue,
                Ok(_) => {}
            }
        }
        let bci = code.bci_at(frame.pc());
        let mut covering = code.catch_clauses.iter().filter(|clause| clause.handler.covers(bci));
        if let Some(clause) = covering.find(|clause| catches(thread, frame, clause)) {
            if thread.stop_requested() {
                // A handler can lead back to the instruction that threw, with no other safepoint on the way.
                frame.clear_operands();
                thread.poll();
            }
            clause.was_entered.store(true, Relaxed);
            registers.set(code.stack_base(), thread.pending_exception.take(thread));
            let pc = std::ptr::from_ref(code.word(clause.position as usize));
            if is_debugged {
                frame.stop_at(pc);
                thread.scope(|thread| {
                    let exception = registers.object(thread, code.stack_base()).map(|it| thread.handle(it));
                    let at = JavaFrame::new(code, clause.handler.handler);
                    exception.into_iter().for_each(|exception| debug::report_catch(thread, at, exception));
                });
            }
            return Ok((frame, pc));
        } else if is_debugged && watch::is_followed(thread, frame) {
            debug::without_exception(thread, |thread, debugger, _| {
                debugger.leaving(thread, code.method, Exit::Exception)
            });
        }
        if code.records_monitors && unbalanced::abandon(thread, frame) {
            frame.clear_operands();
            let Thrown = raise!(thread, IllegalMonitorStateException);
        }
        if frame.method().is(access::SYNCHRONIZED) {
            let lock = registers.object(thread, code.local_slots as usize - 1);
            if lock.is_none_or(|lock| vm().monitors.exit(thread, lock).is_err()) {
                frame.clear_operands();
                let Thrown = exception::not_owner(thread);
            }
        }
        frame.caller().make_top(thread);
    }
}

/// A failure to resolve the clause's class takes the place of the pending exception.
fn catches(thread: &mut Mutator, frame: Activation, clause: &CatchClause) -> bool {
    let (pool, index) = (frame.body().pool, clause.handler.catch_type);
    if index == 0 {
        return true;
    }
    let class = pool.class(index).or_else(|| {
        frame.clear_operands();
        thread.scope(|thread| {
            let pending = Thrown.catch(thread);
            let class = linking::pool_class(thread, pool, index).ok()?;
            thread.pending_exception.set(Some(pending.obj(thread)));
            Some(class)
        })
    });
    class.zip(thread.pending_exception.get(thread)).is_some_and(|(class, pending)| pending.class().is_subtype_of(class))
}
