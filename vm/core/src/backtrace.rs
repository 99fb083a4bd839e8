//! What a throwable remembers of the stack.
//!
//! `Throwable.backtrace` is a `long[]` with a body and a bytecode index, or a native method, in each element. If a frame's
//! class can be unloaded, it is an `Object[]` instead: the `long[]`, then the mirrors that keep those classes loaded.

use peaberry_classfile::BasicType;
use peaberry_runtime::class::Annotations;
use peaberry_runtime::frame::Stack;
use peaberry_runtime::space::Low;
use peaberry_runtime::{Body, ClassRef, Handle, JavaFrame, Method, Obj, Thread};
use smallvec::SmallVec;

use crate::known::{KnownField, OBJECT, Reference, THROWABLE};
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
pub fn fill(thread: &Thread, throwable: Handle) {
    let class = throwable.class();
    let is_own =
        |frame: &JavaFrame, name: &str| frame.method.name() == name && class.is_subtype_of(frame.method.holder());
    let mut frames = (Stack::of(thread).java_frames())
        .skip_while(|frame| is_own(frame, "fillInStackTrace"))
        .skip_while(|frame| is_own(frame, "<init>"))
        .peekable();
    let top_is_hidden = frames.peek().is_some_and(|frame| !is_shown(frame));
    let (mut words, mut unloadable) = (SmallVec::<[u64; 64]>::new(), Vec::<ClassRef>::new());
    let shown = frames.filter(is_shown);
    for JavaFrame { method, at } in shown.take(vm().options.max_java_stack_trace_depth) {
        let (address, low) = at.map_or((method.address(), NATIVE), |(body, bci)| (body.address(), bci.into()));
        words.push(u64::from(address) << 32 | low);
        if !method.holder().domain.is_permanent && unloadable.last() != Some(&method.holder()) {
            unloadable.push(method.holder());
        }
    }
    if let Some(first) = words.first_mut().filter(|_| top_is_hidden) {
        *first |= BELOW_HIDDEN;
    }
    let backtrace = thread.scope(|| pack(thread, &words, &unloadable));
    BACKTRACE.set(throwable, backtrace);
    DEPTH.set(throwable, backtrace.map_or(0, |_| words.len() as i32));
}

/// The classes have frames on the thread's stack, which keeps them loaded meanwhile.
fn pack(thread: &Thread, words: &[u64], unloadable: &[ClassRef]) -> Option<Obj> {
    let frames = vm().heap.allocate_array(thread, primitives::array_of(BasicType::Long), words.len())?;
    frames.with_elements(|elements| elements.copy_from_slice(words));
    if unloadable.is_empty() {
        return Some(frames);
    }
    let frames = thread.handle(frames);
    let holder = vm().heap.allocate_array(thread, OBJECT.get().array_class.get()?, 1 + unloadable.len())?;
    holder.set_element(0, Some(frames.obj()));
    unloadable.iter().enumerate().for_each(|(index, class)| holder.set_element(1 + index, Some(class.mirror())));
    Some(holder)
}

fn with_words<R>(backtrace: Obj, read: impl FnOnce(&[u64]) -> R) -> R {
    let is_plain = backtrace.class() == primitives::array_of(BasicType::Long);
    let frames = if is_plain { backtrace } else { backtrace.element(0).expect("a backtrace starts with its frames") };
    frames.with_elements(|words: &mut [u64]| read(words))
}

/// The frames of a `Throwable.backtrace`, innermost first. They stay loaded while it is reachable.
pub fn frames(backtrace: Obj) -> Vec<JavaFrame> {
    // SAFETY: `fill` stored a body or a native method, and the backtrace keeps it loaded.
    let frame = |&word: &u64| unsafe {
        match ((word >> 32) as u32, word & NATIVE) {
            (body, 0) => JavaFrame::new(Body::from_address(body), word as u16),
            (method, _) => JavaFrame { method: Method::from_address(method), at: None },
        }
    };
    with_words(backtrace, |words| words.iter().map(frame).collect())
}

/// The frame in which the throwable arose, unless that is hidden.
pub fn origin(backtrace: Obj) -> Option<JavaFrame> {
    let hidden = with_words(backtrace, |words| words.first().is_some_and(|word| word & BELOW_HIDDEN != 0));
    frames(backtrace).first().copied().filter(|_| !hidden)
}
