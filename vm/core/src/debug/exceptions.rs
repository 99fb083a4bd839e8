//! Telling a debugger of exceptions.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use peaberry_runtime::code::CompiledFrames;
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{Handle, JavaFrame, Mutator, Thrown};

use super::{global, with_state};
use crate::tables::{Debugger, Exit};
use crate::{compiled, vm};

static ARE_REPORTED: AtomicBool = AtomicBool::new(false);

pub fn are_exceptions_reported() -> bool {
    ARE_REPORTED.load(Relaxed)
}

/// From now on compiled code leaves throwing and catching to the interpreter. Without a thread, no code has been compiled.
pub fn report_exceptions(thread: Option<&mut Mutator>) {
    if !ARE_REPORTED.swap(true, Relaxed)
        && let Some(thread) = thread
    {
        thread
            .stop_the_world(|world| compiled::invalidate_users(world, "a debugger wants to see exceptions", |_| true));
    }
}

/// Runs `tell` while the pending exception is set aside.
pub(crate) fn without_exception(thread: &mut Mutator, tell: impl FnOnce(&mut Mutator, &dyn Debugger, Handle)) {
    let Some(&debugger) = vm().debugger.get() else { return };
    thread.scope(|thread| {
        let exception = Thrown.catch(thread);
        tell(thread, debugger, exception);
        thread.pending_exception.set(Some(exception.obj(thread)));
    });
}

/// The first handler for the exception. Classes are compared by name, so that none has to be loaded.
fn catcher(thread: &Mutator, exception: Handle) -> Option<JavaFrame> {
    Stack::of(thread).java_frames().find_map(|frame| {
        let (body, bci) = frame.at?;
        let is_named = |index| {
            exception.class().ancestry().any(|class| body.pool.constants().class_name(index) == Some(class.name))
        };
        let mut covering = body.catch_clauses.iter().map(|clause| clause.handler).filter(|handler| handler.covers(bci));
        covering
            .find(|handler| handler.catch_type == 0 || is_named(handler.catch_type))
            .map(|it| JavaFrame::new(body, it.handler))
    })
}

/// The pending exception is in the top frame, which the collector can scan. Only the first frame that it meets reports it.
pub(crate) fn report_throw(thread: &mut Mutator) {
    let is_known = |state: &mut super::state::State| {
        state.reported.as_ref().is_some_and(|reported| reported.get(thread) == thread.pending_exception.get(thread))
    };
    if !are_exceptions_reported() || with_state(thread, is_known) {
        return;
    }
    without_exception(thread, |thread, debugger, exception| {
        if let Some(at) = Stack::of(thread.as_static()).java_frames().next() {
            debugger.thrown(thread, at, exception, catcher(thread, exception));
        }
        with_state(thread, |state| state.reported = Some(global(thread, exception)));
    });
}

pub(crate) fn report_catch(thread: &mut Mutator, at: JavaFrame, exception: Handle) {
    if let Some(debugger) = vm().debugger.get().filter(|_| are_exceptions_reported()) {
        with_state(thread, |state| state.reported = None);
        debugger.caught(thread, at, exception);
    }
}

/// Reports the pending exception in the compiled frames that it is about to end, each while it is the top one.
pub(crate) fn unwind_compiled(thread: &mut Mutator) {
    // SAFETY: compiled code has just called the VM.
    while let Some(frame) = unsafe { CompiledFrames::from_exit(thread.exit_fp.get()) }.next() {
        report_throw(thread);
        if frame.site.handler.is_some() {
            return;
        }
        for java in frame
            .java_frames()
            .filter(|java| java.method.is_watched() || thread.attention.load(Relaxed) != 0)
            .collect::<Vec<_>>()
        {
            without_exception(thread, |thread, debugger, _| debugger.leaving(thread, java.method, Exit::Exception));
        }
        thread.exit_fp.set(frame.frame_pointer);
    }
}
