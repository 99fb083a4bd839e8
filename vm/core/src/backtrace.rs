//! What a throwable remembers of the stack.
//!
//! `Throwable.backtrace` is a `long[]` with a body and a bytecode index, or a native method, in each element. If a frame's
//! class can be unloaded, it is an `Object[]` instead: the `long[]`, then the mirrors that keep those classes loaded. It
//! also holds the tokens of redefined classes' versions.

use std::cell::Cell;
use std::ops::ControlFlow;

use peaberry_classfile::BasicType;
use peaberry_runtime::class::{Annotations, Reference};
use peaberry_runtime::frame::Stack;
use peaberry_runtime::space::Low;
use peaberry_runtime::{Body, Handle, JavaFrame, Method, Mutator, Obj, Root};
use smallvec::SmallVec;

use crate::known::{KnownField, OBJECT, THROWABLE};
use crate::{primitives, vm};

pub static BACKTRACE: KnownField<Reference> = THROWABLE.field("backtrace");
pub static DEPTH: KnownField<i32> = THROWABLE.field("depth");
const NATIVE: u64 = 1 << 16;
/// On the first frame: hidden frames lay above it.
const BELOW_HIDDEN: u64 = 1 << 17;

/// Whether the frame belongs in a stack trace.
pub fn is_shown(frame: &JavaFrame) -> bool {
    !frame.method.has(Annotations::HIDDEN) || vm().options.show_hidden_frames
}

/// Records the thread's stack in `throwable`, or nothing if the heap is full. A safepoint.
pub fn fill(thread: &mut Mutator, throwable: Handle) {
    let class = throwable.class();
    let is_own =
        |frame: &JavaFrame, name: &str| frame.method.name() == name && class.is_subtype_of(frame.method.holder());
    let (mut words, mut unloadable) = (SmallVec::<[u64; 128]>::new(), Vec::<Root>::new());
    let (mut skipped, mut top_is_hidden) = (&["fillInStackTrace", "<init>"][..], false);
    let most = vm().options.max_java_stack_trace_depth;
    Stack::of(thread).try_each_java_frame(|frame| {
        while let [name, rest @ ..] = skipped {
            if is_own(&frame, name) {
                return ControlFlow::Continue(());
            }
            (skipped, top_is_hidden) = (rest, !is_shown(&frame));
        }
        if words.len() == most {
            return ControlFlow::Break(());
        } else if !is_shown(&frame) {
            return ControlFlow::Continue(());
        }
        let JavaFrame { method, at } = frame;
        let (address, low) = at.map_or((method.address(), NATIVE), |(body, bci)| (body.address(), bci.into()));
        words.push(u64::from(address) << 32 | low);
        let mirror = Some(method.holder().mirror).filter(|_| !method.holder().domain.is_permanent);
        for root in mirror.into_iter().chain(at.and_then(|(body, _)| body.pool.token())) {
            if unloadable.last().is_none_or(|last| last.address() != root.address()) {
                unloadable.push(root);
            }
        }
        ControlFlow::Continue(())
    });
    if let Some(first) = words.first_mut().filter(|_| top_is_hidden) {
        *first |= BELOW_HIDDEN;
    }
    thread.scope(|thread| {
        let backtrace = pack(thread, &words, &unloadable);
        BACKTRACE.set(throwable, backtrace);
        DEPTH.set(throwable, backtrace.map_or(0, |_| words.len() as i32));
    });
}

/// The classes have frames on the thread's stack, which keeps them loaded meanwhile.
fn pack<'s>(thread: &mut Mutator<'s>, words: &[u64], unloadable: &[Root]) -> Option<Handle<'s>> {
    let frames = vm().heap.allocate_array(thread, primitives::array_of(BasicType::Long), words.len())?;
    frames.obj(thread).write_elements(0, words);
    if unloadable.is_empty() {
        return Some(frames);
    }

    let holder = vm().heap.allocate_array(thread, OBJECT.get().array_class.get()?, 1 + unloadable.len())?;
    holder.set_element(0, frames);
    unloadable.iter().enumerate().for_each(|(index, root)| holder.obj(thread).set_element(1 + index, root.get(thread)));
    Some(holder)
}

fn words(backtrace: Obj<'_>) -> &[Cell<u64>] {
    let is_plain = backtrace.class() == primitives::array_of(BasicType::Long);
    if is_plain { backtrace } else { backtrace.element(0).expect("a backtrace starts with its frames") }.elements()
}

/// The frames of a `Throwable.backtrace`, innermost first. They stay loaded while it is reachable.
pub fn frames(backtrace: Obj) -> Vec<JavaFrame> {
    // SAFETY: `fill` stored a body or a native method, and the backtrace keeps it loaded.
    let frame = |word: u64| unsafe {
        match ((word >> 32) as u32, word & NATIVE) {
            (body, 0) => JavaFrame::new(Body::from_address(body), word as u16),
            (method, _) => JavaFrame { method: Method::from_address(method), at: None },
        }
    };
    words(backtrace).iter().map(Cell::get).map(frame).collect()
}

/// The frame in which the throwable arose, unless that is hidden.
pub fn origin(backtrace: Obj) -> Option<JavaFrame> {
    let hidden = words(backtrace).first().is_some_and(|word| word.get() & BELOW_HIDDEN != 0);
    frames(backtrace).first().copied().filter(|_| !hidden)
}
