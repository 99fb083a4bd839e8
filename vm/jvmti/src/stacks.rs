//! Stack traces, and ending frames.

use peaberry_classfile::{BasicType, Kind, Mutf8, descriptor};
use peaberry_library::jni::Reference;
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{Handle, JavaFrame, Mutator};
use peaberry_vm::value::Value;
use peaberry_vm::{debug, threads};

use crate::error::{Error, Result, require};
use crate::function::{Agent, List, subject_of};
use crate::ids;
use crate::memory::{self, Out, field_of};
use crate::subject::{self, Subject};

functions! {
    104 GetStackTrace, LIVE, NONE => trace;
    100 GetAllStackTraces, LIVE, NONE => |_, thread: &mut Mutator<'s>, most: i32, out: Out<*mut Trace>, count: Out<i32>| {
        let subjects: Vec<_> = threads::all(thread).into_iter().map(Subject).collect();
        count.set(subjects.len() as i32);
        traces(thread, &subjects, most, out)
    };
    101 GetThreadListStackTraces, LIVE, NONE => |_, thread: &mut Mutator<'s>, List(all): List<Reference>, most: i32, out: Out<*mut Trace>| {
        let subjects: Vec<_> = all.iter().map(|&object| subject_of(thread, object)).collect::<Result<_>>()?;
        traces(thread, &subjects, most, out)
    };
    16 GetFrameCount, LIVE, NONE => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, out: Out<i32>| {
        let count = subject.alive(thread)?.stopped(thread, |_, part| Stack::of(part).java_frames().count() - subject::hidden_frames(part));
        out.give(count.unwrap_or(0) as i32)
    };
    19 GetFrameLocation, LIVE, NONE => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, method: Out<usize>, at: Out<i64>| {
        let (id, location) = ids::of_frame(frame_at(thread, subject, depth)?);
        method.set(id);
        at.give(location)
    };
    80 PopFrame, LIVE, POP_FRAME => |_, thread: &mut Mutator<'s>, subject: Subject<'s>| {
        Ok(subject.still(thread)?.stopped(thread, |_, part| debug::pop_frame(part)).ok_or(Error::NO_MORE_FRAMES)??)
    };
    20 NotifyFramePop, LIVE, FRAME_POP_EVENTS => notify_pop;
    67 ClearAllFramePops, LIVE, FRAME_POP_EVENTS => |env, thread: &mut Mutator<'s>, subject: Subject<'s>| {
        let pops = subject.still(thread)?.read_own(thread, env, |own| std::mem::take(&mut own.frame_pops));
        pops.into_iter().flatten().for_each(|pop| debug::unwatch(pop.1));
        Ok(())
    };
    81 ForceEarlyReturnObject, LIVE, FORCE_EARLY_RETURN => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, value: Option<Handle>| {
        force_return(thread, subject, Some((Kind::Reference, value.into())))
    };
    82 ForceEarlyReturnInt, LIVE, FORCE_EARLY_RETURN => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, value: i32| {
        force_return(thread, subject, Some((Kind::Int, value.into())))
    };
    83 ForceEarlyReturnLong, LIVE, FORCE_EARLY_RETURN => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, value: i64| {
        force_return(thread, subject, Some((Kind::Long, value.into())))
    };
    84 ForceEarlyReturnFloat, LIVE, FORCE_EARLY_RETURN => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, value: f32| {
        force_return(thread, subject, Some((Kind::Float, value.into())))
    };
    85 ForceEarlyReturnDouble, LIVE, FORCE_EARLY_RETURN => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, value: f64| {
        force_return(thread, subject, Some((Kind::Double, value.into())))
    };
    86 ForceEarlyReturnVoid, LIVE, FORCE_EARLY_RETURN => |_, thread: &mut Mutator<'s>, subject: Subject<'s>| force_return(thread, subject, None);
}

/// `jvmtiFrameInfo`
#[repr(C)]
struct Place(usize, i64);

/// `jvmtiStackInfo`
#[repr(C)]
struct Trace {
    thread: Reference,
    state: i32,
    frames: *mut Place,
    frame_count: i32,
}

pub fn frame_at<'s>(thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32) -> Result<JavaFrame> {
    let depth = usize::try_from(depth).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
    let find = |thread: &Mutator, part: &_| {
        debug::java_frames(part).nth(subject::hidden_frames(part) + depth).inspect(|it| it.keep(thread))
    };
    subject.alive(thread)?.stopped(thread, find).flatten().ok_or(Error::NO_MORE_FRAMES)
}

/// # Safety
/// There must be room for all from `first` on.
unsafe fn write_frames(first: *mut Place, frames: &[JavaFrame]) {
    for (nth, (method, location)) in frames.iter().copied().map(ids::of_frame).enumerate() {
        // SAFETY: by the caller's promise.
        unsafe { first.add(nth).write(Place(method, location)) };
    }
}

fn trace<'s>(
    _: Agent,
    thread: &mut Mutator<'s>,
    subject: Subject<'s>,
    start: i32,
    most: i32,
    buffer: usize,
    count: Out<i32>,
) -> Result {
    let most = usize::try_from(most).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
    require(buffer != 0, Error::NULL_POINTER)?;
    let frames = subject.frames(thread, usize::try_from(start).map_or(usize::MAX, |start| start + most.max(1)))?;
    let skipped = match start {
        ..0 => frames.len().checked_sub(start.unsigned_abs() as usize),
        _ => Some(start as usize).filter(|&start| start == 0 || start < frames.len()),
    };
    let frames = &frames[skipped.ok_or(Error::ILLEGAL_ARGUMENT)?..];
    let frames = &frames[..frames.len().min(most)];
    // SAFETY: the agent lends room for so many.
    unsafe { write_frames(buffer as *mut Place, frames) };
    count.give(frames.len() as i32)
}

/// All are seen at one moment, and are given in one block of memory.
fn traces<'s>(thread: &mut Mutator<'s>, subjects: &[Subject<'s>], most: i32, out: Out<*mut Trace>) -> Result {
    let most = usize::try_from(most).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
    let stacks: Vec<Vec<JavaFrame>> = thread.stop_the_world(|world| {
        let frames = |subject: &Subject| {
            let (object, walk) = (subject.0.obj(world), |part: &_| subject::frames_of(world, part, most));
            let running = || {
                peaberry_vm::java_thread::part_that_runs(world, peaberry_vm::java_thread::platform_of(object)?, object)
            };
            peaberry_library::natives::continuation::with_unmounted(object, walk).or_else(|| running().map(walk))
        };
        subjects.iter().map(|subject| frames(subject).unwrap_or_default()).collect()
    });
    let frame_count: usize = stacks.iter().map(Vec::len).sum();
    let first =
        memory::allocate::<u8>(size_of::<Trace>() * subjects.len() + size_of::<Place>() * frame_count)?.cast::<Trace>();
    let mut frames = first.wrapping_add(subjects.len()).cast::<Place>();
    for (nth, (&subject, stack)) in subjects.iter().zip(&stacks).enumerate() {
        // SAFETY: the block has room for every trace, and then for every frame.
        let trace = unsafe {
            write_frames(frames, stack);
            Out::new(first.add(nth)).expect("the block is not empty")
        };
        trace.set(Trace {
            thread: Reference::NULL,
            state: crate::threads::state(thread, subject),
            frames,
            frame_count: stack.len() as i32,
        });
        Out::give_object(field_of!(trace, Trace, thread), subject.0)?;
        frames = frames.wrapping_add(stack.len());
    }
    out.give(first)
}

fn notify_pop<'s>(env: Agent, thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32) -> Result {
    let frame = frame_at(thread, subject.still(thread)?, depth)?;
    require(frame.at.is_some(), Error::OPAQUE_FRAME)?;
    let height =
        subject.stopped(thread, |_, part| Stack::of(part).java_frames().count() - subject::hidden_frames(part));
    let pop = (height.ok_or(Error::NO_MORE_FRAMES)? - depth as usize, frame.method);
    if subject
        .change_own(thread, env, |own| (!own.frame_pops.contains(&pop)).then(|| own.frame_pops.push(pop)))
        .is_some()
    {
        debug::watch(thread, &[frame.method]);
    }
    Ok(())
}

/// Whether the value may be stored where `descriptor` says. Classes are compared by name, so that none has to be loaded.
pub fn fits(value: Value, descriptor: &Mutf8) -> bool {
    fn is_named(class: peaberry_runtime::ClassRef, wanted: &Mutf8) -> bool {
        match (descriptor::class_name(wanted).filter(|_| wanted[0] == b'L'), class.component) {
            (Some(name), _) => class
                .ancestry()
                .chain(class.all_interfaces.iter().copied())
                .any(|it| it.name == name && !it.is_primitive()),
            (None, Some(component)) if wanted[0] == b'[' && wanted.len() > 1 => {
                is_named(component, Mutf8::new(&wanted[1..]))
            }
            _ => *class.descriptor() == *wanted,
        }
    }
    if let Value::Reference(Some(object)) = value { is_named(object.class(), descriptor) } else { true }
}

fn force_return<'s>(thread: &mut Mutator<'s>, subject: Subject<'s>, result: Option<(Kind, Value)>) -> Result {
    let frame = frame_at(thread, subject.still(thread)?, 0)?;
    require(frame.at.is_some(), Error::OPAQUE_FRAME)?;
    let (return_type, value) = (frame.method.return_type, result.map(|result| result.1));
    let is_fitting = value.is_none_or(|value| fits(value, frame.method.descriptor().return_descriptor()));
    require(return_type.kind() == result.map(|result| result.0) && is_fitting, Error::TYPE_MISMATCH)?;
    let value = value.map(|value| match (value, return_type) {
        (Value::Narrow(bits), BasicType::Boolean) => Value::Narrow(bits & 1),
        (Value::Narrow(bits), BasicType::Byte) => i32::from(bits as i8).into(),
        (Value::Narrow(bits), BasicType::Char) => i32::from(bits as u16).into(),
        (Value::Narrow(bits), BasicType::Short) => i32::from(bits as i16).into(),
        _ => value,
    });
    Ok(subject
        .stopped(thread, |thread, part| debug::force_return(thread, part, value))
        .ok_or(Error::NO_MORE_FRAMES)??)
}
