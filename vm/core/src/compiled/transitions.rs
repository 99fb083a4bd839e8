//! Calls between the tiers, and exceptions on their way through compiled frames.
//!
//! The interpreter gives a long or double two slots; compiled code gives every argument one word.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

use peaberry_classfile::BasicType;
use peaberry_layout::FRAME_SLOTS;
use peaberry_runtime::class::MethodKind;
use peaberry_runtime::code::{CodeRef, CompiledFrames};
use peaberry_runtime::frame::Frame;
use peaberry_runtime::{Handle, Method, MethodRef, Mutator, Thrown, Throws};
use smallvec::SmallVec;

use super::task::Task;
use super::{arch, helpers, log, policy};
use crate::interpreter::{
    Activation, {self},
};
use crate::{debug, exception, vm};

/// Calls the method's compiled code.
///
/// # Safety
/// `slots` must be its arguments. They lie on the interpreter's stack, which is free from their end on.
#[inline]
pub unsafe fn call(thread: &mut Mutator, method: MethodRef, slots: *mut u64) -> Throws<u64> {
    if slots.wrapping_add(usize::from(method.argument_slots) + FRAME_SLOTS) as usize > thread.frame_limit.get() {
        // SAFETY: by the caller's promise.
        return unsafe { interpreter::overflow_at(thread, method, slots) };
    }
    // SAFETY: by the caller's promise.
    method.for_each_argument(|nth, slot| thread.args[nth].set(unsafe { *slots.add(slot) }));
    let entry = method.entry.load(std::sync::atomic::Ordering::Acquire);
    // SAFETY: the arguments are in place.
    unsafe { enter(thread, method, entry, slots.add(method.argument_slots.into())) }
}

/// Runs the rest of the top frame's method in code that was compiled for the loop at which it stands. There must
/// be room for a marker above the frame.
pub(super) fn replace(thread: &mut Mutator, frame: Activation, code: CodeRef) -> Throws<u64> {
    log::entered(code);
    let (method, registers) = (frame.method(), frame.registers());
    // SAFETY: a frame starts with its locals.
    let locals = unsafe { std::slice::from_raw_parts(registers, frame.body().local_slots as usize) }.to_vec();
    frame.pop(thread);
    thread.args[0].set(locals.as_ptr() as u64);
    // SAFETY: the code reads the locals before its first safepoint, and the frame is gone.
    unsafe { enter(thread, method, code.start, registers.add(locals.len() + FRAME_SLOTS)) }
}

/// # Safety
/// The thread's arguments must be those of the code, and the interpreter's stack have room for a marker at `free`.
#[inline]
unsafe fn enter(thread: &mut Mutator, method: MethodRef, code: usize, free: *mut u64) -> Throws<u64> {
    let (caller, exit_fp) = (thread.top_frame.get(), thread.exit_fp.get());
    let marker = free.cast::<Frame>();
    // SAFETY: the marker fits on the stack, and the stub has this signature.
    let result = unsafe {
        marker.write(Frame::of_compiled_run(caller, exit_fp));
        // A sample may come between any two of these stores.
        compiler_fence(SeqCst);
        thread.top_frame.set(marker);
        compiler_fence(SeqCst);
        thread.exit_fp.set(0);
        std::mem::transmute::<usize, extern "C" fn(&mut Mutator, &Method, usize) -> u64>(helpers::stubs().entry)(
            thread, method, code,
        )
    };
    thread.exit_fp.set(exit_fp);
    compiler_fence(SeqCst);
    thread.top_frame.set(caller);
    if thread.take_fault() {
        thread.pending_exception.set(None);
        return Err(exception::bus_error(thread));
    }
    if thread.pending_exception.is_set() { Err(Thrown) } else { Ok(result) }
}

/// Compiled code has called a method that has no code, or whose code has met the stack limit or run out its countdown.
pub(super) extern "C" fn interpret(thread: &mut Mutator, method: MethodRef) -> u64 {
    let task = policy::take_countdown(method);
    if thread.stop_requested() || task.is_some() {
        stop(thread, method, task);
        if thread.throw_asynchronous().is_err() {
            return 0;
        }
    }
    let fill = |thread: &Mutator, slots: &mut [u64]| {
        method.for_each_argument(|nth, slot| slots[slot] = thread.args[nth].get())
    };
    // SAFETY: the arguments are the method's own, and the top frame is the marker of this run of compiled frames.
    let outcome = unsafe {
        match method.kind() {
            _ if thread.native_stack_exhausted() => interpreter::overflow(thread, method, fill),
            MethodKind::Native => interpreter::invoke_native(thread, method, fill),
            _ => interpreter::invoke(thread, method, fill),
        }
    };
    outcome.unwrap_or(0)
}

/// A safepoint for a call whose arguments are in the thread.
#[cold]
fn stop(thread: &mut Mutator, method: MethodRef, task: Option<Task>) {
    thread.scope(|thread| {
        let references =
            thread.as_static().args.iter().zip(method.argument_types()).filter(|each| each.1 == BasicType::Reference);
        // SAFETY: the argument is a reference, passed since the last safepoint.
        let rooted = references.filter_map(|(word, _)| Some((word, unsafe { thread.handle_of_bits(word.get()) }?)));
        let rooted: SmallVec<[(_, Handle); 8]> = rooted.collect();
        // Nothing else may keep the class of a static method loaded.
        thread.mirror_of(method.holder());
        thread.poll();
        task.into_iter().for_each(|task| policy::request(thread, task));
        rooted.into_iter().for_each(|(word, handle)| word.set(handle.obj(thread).address() as u64));
    });
}

/// Delivers the pending exception to the first compiled frame that wants it, or else to the entry stub.
pub(super) extern "C" fn unwind(thread: &mut Mutator) -> ! {
    if vm().debugger.get().is_some() {
        debug::unwind_compiled(thread);
    }
    // SAFETY: the caller is the stub that set `exit_fp`.
    let mut frames = unsafe { CompiledFrames::from_exit(thread.exit_fp.get()) };
    let caught = frames.find_map(|frame| {
        let handler = frame.code.start + frame.site.handler?.get() as usize;
        Some((frame.frame_pointer, frame.code.map.frame_size as usize, handler))
    });
    let stubs = helpers::stubs();
    let (frame_pointer, size, handler) =
        caught.unwrap_or((frames.frame_pointer(), stubs.entry_frame_size, stubs.entry_handler));
    thread.exit_fp.set(0);
    // SAFETY: only compiled frames and stubs lie above that frame, and a handler expects nothing in other registers.
    unsafe { arch::land(std::ptr::from_ref(thread.as_static()) as usize, frame_pointer, frame_pointer - size, handler) }
}
