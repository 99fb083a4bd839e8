//! `java.lang.StackWalker`.
//!
//! `callStackWalk` calls back into Java, which asks for further batches while that native frame lasts. The frames
//! below it cannot change meanwhile, so they are walked only as far as the program looks.

use peaberry_runtime::class::{Annotations, Reference};
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{Handle, JavaFrame, MethodRef, Mutator, Obj, Throws};
use peaberry_vm::invoke::member;
use peaberry_vm::known::{KnownClass, KnownField, KnownMethod, OBJECT};
use peaberry_vm::{backtrace, exception, locks, objects, strings};

use super::{continuation, stack_trace};

static STACK_WALKER: KnownClass = KnownClass::new("java/lang/StackWalker");
static WALK: KnownClass = KnownClass::new("java/lang/StackStreamFactory$AbstractStackWalker");
static DO_STACK_WALK: KnownMethod = WALK.method("doStackWalk", "(JIIII)Ljava/lang/Object;");

static FRAME_INFO: KnownClass = KnownClass::new("java/lang/StackFrameInfo");
static BCI: KnownField<i32> = FRAME_INFO.field("bci");
/// Before JDK 22.
static MEMBER_NAME: KnownField<Reference> = FRAME_INFO.field("memberName");
static RESOLVED_METHOD: KnownField<Reference> = MEMBER.field("method");
static MEMBER: KnownClass = KnownClass::new("java/lang/invoke/MemberName");
/// Since JDK 22.
static CLASS_FRAME_INFO: KnownClass = KnownClass::new("java/lang/ClassFrameInfo");
static CLASS_OR_METHOD: KnownField<Reference> = CLASS_FRAME_INFO.field("classOrMemberName");
static FLAGS: KnownField<i32> = CLASS_FRAME_INFO.field("flags");
static NAME: KnownField<Reference> = FRAME_INFO.field("name");
static TYPE: KnownField<Reference> = FRAME_INFO.field("type");

static LIVE_FRAME_INFO: KnownClass = KnownClass::new("java/lang/LiveStackFrameInfo");
static MONITORS: KnownField<Reference> = LIVE_FRAME_INFO.field("monitors");
static SLOTS: [KnownField<Reference>; 2] = [LIVE_FRAME_INFO.field("locals"), LIVE_FRAME_INFO.field("operands")];

// The bits of a walk's mode.
const CLASSES_ONLY: i64 = 0x2;
const GET_CALLER_CLASS: i64 = 0x4;
const SHOW_HIDDEN_FRAMES: i64 = 0x20;
const LIVE_FRAMES: i64 = 0x100;

// The bits that `ClassFrameInfo.flags` shares with `MemberName`.
const CALLER_SENSITIVE: i32 = 0x10_0000;
const HIDDEN: i32 = 0x40_0000;

type Object<'s> = Option<Handle<'s>>;

builtins! {
    "java/lang/StackStreamFactory" { "checkStackWalkModes" => |_: &Mutator| true }
    "java/lang/StackStreamFactory$AbstractStackWalker" {
        // JDK 17 and 21 give a number of frames and take back an end index. JDK 25 does the reverse.
        "callStackWalk" => |thread: &mut Mutator<'s>, this: Handle, mode: i64, skip: i32, count: i32, start: i32,
                            buffer: Handle| {
            begin(thread, this, None, skip, Batch { mode, buffer, start, end: start + count })
        },
        "callStackWalk" => |thread: &mut Mutator<'s>, this: Handle, mode: i64, skip: i32, _scope: Object, continuation: Object,
                            count: i32, start: i32, buffer: Handle| {
            begin(thread, this, continuation, skip, Batch { mode, buffer, start, end: start + count })
        },
        "callStackWalk" => |thread: &mut Mutator<'s>, this: Handle, mode: i32, skip: i32, _scope: Object, continuation: Object,
                            end: i32, start: i32, buffer: Handle| {
            begin(thread, this, continuation, skip, Batch { mode: mode.into(), buffer, start, end })
        },
        "fetchStackFrames" => |thread: &mut Mutator, _: Handle, mode: i64, anchor: i64, count: i32, start: i32,
                               buffer: Handle| {
            resume(thread, anchor, Batch { mode, buffer, start, end: start + count })
        },
        "fetchStackFrames" => |thread: &mut Mutator, _: Handle, mode: i32, anchor: i64, _: i32, end: i32, start: i32,
                               buffer: Handle| {
            resume(thread, anchor, Batch { mode: mode.into(), buffer, start, end }).map(|end| end - start)
        },
        "setContinuation" => |thread: &mut Mutator, _: Handle, _anchor: i64, _buffer: Handle, _parent: Object| -> Throws<()> {
            throw!(thread, UnsupportedOperationException, "Peaberry cannot walk the stack of nested continuations")
        },
    }
    "java/lang/StackFrameInfo" { "expandStackFrameInfo" => expand }
    "java/lang/StackTraceElement" {
        "initStackTraceElement" => |thread: &mut Mutator, element: Handle, info: Handle| {
            let method = method_of(thread, info)?;
            stack_trace::describe_place(thread, element, method, BCI.get(info) as u16)
        },
    }
}

/// A walk under way. Java holds its address as the walk's anchor.
struct Cursor<'a> {
    /// The frames that it has yet to report, each after its depth.
    frames: &'a mut dyn Iterator<Item = (usize, JavaFrame)>,
    /// For live frames: the monitors that are held, with the depths of their frames.
    monitors: Vec<(Option<usize>, Handle<'a>)>,
}

/// The part of a buffer to fill.
struct Batch<'a> {
    mode: i64,
    buffer: Handle<'a>,
    start: i32,
    end: i32,
}

fn is_part_of_walker(frame: &JavaFrame) -> bool {
    let class = frame.method.holder();
    STACK_WALKER.is(class) || WALK.is_supertype_of(class)
}

fn begin<'s>(
    thread: &mut Mutator<'s>,
    walk: Handle,
    continuation: Object,
    skip: i32,
    batch: Batch,
) -> Throws<Object<'s>> {
    let suspended = continuation.map(|object| continuation::suspended_frames(object.obj(thread)));
    suspended.iter().flatten().for_each(|frame| frame.keep(thread));
    let mut suspended = suspended.map(|frames| frames.into_iter().enumerate());
    // A continuation has a stack of its own, so a walk on a virtual thread never reaches the frames of its carrier.
    let own = Stack::of(thread.as_static()).java_frames().enumerate();
    let mut own = own.skip_while(|frame| is_part_of_walker(&frame.1)).skip(skip as usize).fuse();
    let held =
        if batch.mode & LIVE_FRAMES != 0 && suspended.is_none() { locks::held_by(thread, thread) } else { Vec::new() };
    let mut cursor = Cursor {
        frames: if let Some(frames) = &mut suspended { frames } else { &mut own },
        monitors: held.into_iter().map(|(depth, object)| (depth, thread.handle(object))).collect(),
    };
    let end = batch.fill(thread, &mut cursor)?;
    let anchor = std::ptr::from_mut(&mut cursor).expose_provenance() as i64;
    let [skip, count, start, end] = [skip, end - batch.start, batch.start, end].map(Into::into);
    DO_STACK_WALK.call(thread, &[walk.into(), anchor.into(), skip, count, start, end])
}

fn resume(thread: &mut Mutator, anchor: i64, batch: Batch) -> Throws<i32> {
    // SAFETY: the class library uses an anchor only on the thread that began the walk, and only inside `doStackWalk`.
    batch.fill(thread, unsafe { &mut *std::ptr::with_exposed_provenance_mut::<Cursor>(anchor as usize) })
}

impl Batch<'_> {
    /// Returns the index after the last frame.
    fn fill(&self, thread: &mut Mutator, cursor: &mut Cursor) -> Throws<i32> {
        let shown =
            cursor.frames.filter(|(_, frame)| self.mode & SHOW_HIDDEN_FRAMES != 0 || backtrace::is_shown(frame));
        let mut end = self.start;
        for (index, (depth, frame)) in (self.start..self.end).zip(shown) {
            if self.mode & GET_CALLER_CLASS != 0
                && index == self.start
                && frame.method.has(Annotations::CALLER_SENSITIVE)
            {
                let method = frame.method.qualified_name();
                throw!(
                    thread,
                    UnsupportedOperationException,
                    "StackWalker::getCallerClass called from @CallerSensitive {method} method"
                );
            }
            thread.scope(|thread| self.report(thread, index as usize, frame))?;
            if self.mode & LIVE_FRAMES != 0 {
                let held = cursor.monitors.iter().filter(|held| held.0 == Some(depth)).map(|held| held.1);
                thread.scope(|thread| self.report_live(thread, index as usize, held.collect()))?;
            }
            end = index + 1;
        }
        Ok(end)
    }

    /// The class library only asks for monitors. Compiled frames do not keep their locals, so no frame has any to show.
    fn report_live(&self, thread: &mut Mutator, index: usize, monitors: Vec<Handle>) -> Throws<()> {
        let info = self.buffer.element(thread, index).ok_or_else(|| exception::null_pointer(thread))?;
        MONITORS.set(info, Some(objects::array_of(thread, OBJECT.get(), &monitors)?));
        SLOTS.iter().for_each(|slots| slots.set(info, None::<Obj>));
        Ok(())
    }

    fn report(&self, thread: &mut Mutator, index: usize, frame: JavaFrame) -> Throws<()> {
        let method = frame.method;
        let (mirror, classes_only) = (thread.mirror_of(method.holder()), self.mode & CLASSES_ONLY != 0);
        if self.buffer.class().component == Some(mirror.class()) {
            self.buffer.set_element(index, Some(mirror));
            return Ok(());
        }
        let info = self.buffer.element(thread, index).ok_or_else(|| exception::null_pointer(thread))?;
        if !classes_only {
            BCI.set(info, frame.original_bci().map_or(0, i32::from));
        }
        if !CLASS_FRAME_INFO.is_supertype_of(info.class()) {
            let name = MEMBER_NAME.handle(thread, info).ok_or_else(|| exception::null_pointer(thread))?;
            return member::init_method(thread, name, method);
        }
        let flag = |annotation, bit| if method.has(annotation) { bit } else { 0 };
        let flags = flag(Annotations::HIDDEN, HIDDEN) | flag(Annotations::CALLER_SENSITIVE, CALLER_SENSITIVE);
        FLAGS.set(info, FLAGS.get(info) | flags | i32::from(method.member.access));
        let subject = if classes_only { mirror } else { member::resolved_method_name(thread, method)? };
        CLASS_OR_METHOD.set(info, Some(subject));
        Ok(())
    }
}

/// The method of a `StackFrameInfo`.
fn method_of(thread: &mut Mutator, info: Handle) -> Throws<MethodRef> {
    let resolved = match MEMBER_NAME.exists() {
        true => MEMBER_NAME.get(info.obj(thread)).and_then(|name| RESOLVED_METHOD.get(name)),
        false => CLASS_OR_METHOD.get(info.obj(thread)),
    };
    resolved.map(member::method_of).ok_or_else(|| exception::null_pointer(thread))
}

fn expand(thread: &mut Mutator, info: Handle) -> Throws<()> {
    let method = method_of(thread, info)?;
    NAME.set(info, Some(strings::interned(thread, method.name())?));
    let descriptor = strings::interned(thread, method.member.descriptor)?;
    // Another thread may have made a `MethodType` of it already.
    TYPE.set_if_null(info, descriptor);
    Ok(())
}
