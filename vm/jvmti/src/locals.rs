//! Local variables.

use peaberry_classfile::{BasicType, Kind};
use peaberry_library::jni::Reference;
use peaberry_runtime::{Handle, Mutator};
use peaberry_vm::debug::{self, Refusal};
use peaberry_vm::value::Value;

use crate::error::{Error, Result, require};
use crate::function::Agent;
use crate::memory::Out;
use crate::stacks::{fits, frame_at};
use crate::subject::{Subject, hidden_frames};

functions! {
    21 GetLocalObject, LIVE, LOCAL_VARIABLES => get_object;
    155 GetLocalInstance, LIVE, LOCAL_VARIABLES => |env, thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, out: Out<Reference>| {
        require(!frame_at(thread, subject, depth)?.method.is_static(), Error::INVALID_SLOT)?;
        get_object(env, thread, subject, depth, 0, out)
    };
    22 GetLocalInt, LIVE, LOCAL_VARIABLES => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, slot: i32, out: Out<u32>| {
        out.give(get(thread, subject, depth, slot, Kind::Int)?.bits(thread) as u32)
    };
    23 GetLocalLong, LIVE, LOCAL_VARIABLES => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, slot: i32, out: Out<u64>| {
        out.give(get(thread, subject, depth, slot, Kind::Long)?.bits(thread))
    };
    24 GetLocalFloat, LIVE, LOCAL_VARIABLES => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, slot: i32, out: Out<u32>| {
        out.give(get(thread, subject, depth, slot, Kind::Float)?.bits(thread) as u32)
    };
    25 GetLocalDouble, LIVE, LOCAL_VARIABLES => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, slot: i32, out: Out<u64>| {
        out.give(get(thread, subject, depth, slot, Kind::Double)?.bits(thread))
    };
    26 SetLocalObject, LIVE, LOCAL_VARIABLES => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, slot: i32, value: Option<Handle>| {
        set(thread, subject, depth, slot, Kind::Reference, value.into())
    };
    27 SetLocalInt, LIVE, LOCAL_VARIABLES => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, slot: i32, value: i32| {
        set(thread, subject, depth, slot, Kind::Int, value.into())
    };
    28 SetLocalLong, LIVE, LOCAL_VARIABLES => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, slot: i32, value: i64| {
        set(thread, subject, depth, slot, Kind::Long, value.into())
    };
    29 SetLocalFloat, LIVE, LOCAL_VARIABLES => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, slot: i32, value: f32| {
        set(thread, subject, depth, slot, Kind::Float, value.into())
    };
    30 SetLocalDouble, LIVE, LOCAL_VARIABLES => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, slot: i32, value: f64| {
        set(thread, subject, depth, slot, Kind::Double, value.into())
    };
}

fn get_object<'s>(
    _: Agent,
    thread: &mut Mutator<'s>,
    subject: Subject<'s>,
    depth: i32,
    slot: i32,
    out: Out<Reference>,
) -> Result {
    match get(thread, subject, depth, slot, Kind::Reference)? {
        Value::Reference(object) => out.give_object(object),
        _ => Err(Error::TYPE_MISMATCH),
    }
}

/// Checks the slot against the method's table of variables, if it has one.
fn check<'s>(
    thread: &mut Mutator<'s>,
    subject: Subject<'s>,
    depth: i32,
    slot: i32,
    kind: Kind,
    value: Value,
) -> Result<usize> {
    let frame = frame_at(thread, subject, depth)?;
    let slot = u16::try_from(slot).map_err(|_| Error::INVALID_SLOT)?;
    let Some((body, bci)) = frame.at.map(|(body, bci)| (body, body.original_bci(bci))) else { return Ok(slot.into()) };
    let (code, pool) = (body.original(), body.pool.constants());
    let is_in_scope = |&[start, length, _, _, index]: &[u16; 5]| index == slot && bci >= start && bci - start <= length;
    let variables = code.local_variables(pool).filter(is_in_scope);
    // One whose range ends here gives way to one whose range begins.
    let declared = variables.max_by_key(|variable| variable[0]).and_then(|variable| pool.utf8(variable[3]));
    let is_fitting =
        declared.is_none_or(|declared| BasicType::of(declared).kind() == Some(kind) && fits(value, declared));
    require(is_fitting, Error::TYPE_MISMATCH).map(|()| slot.into())
}

fn get<'s>(thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, slot: i32, kind: Kind) -> Result<Value<'s>> {
    let slot = check(thread, subject, depth, slot, kind, Value::NULL)?;
    let read =
        |thread: &Mutator<'s>, part: &_| debug::local(thread, part, hidden_frames(part) + depth as usize, slot, kind);
    match subject.stopped(thread, read).ok_or(Error::NO_MORE_FRAMES)? {
        Err(Refusal::Removed(objects)) => {
            subject.still(thread)?;
            let adjustment = objects.make(thread).map_err(|_| Error::OUT_OF_MEMORY)?;
            subject.stopped(thread, |_, part| debug::adjust(part, adjustment));
            Ok(subject.stopped(thread, read).ok_or(Error::NO_MORE_FRAMES)??)
        }
        outcome => Ok(outcome?),
    }
}

fn set<'s>(thread: &mut Mutator<'s>, subject: Subject<'s>, depth: i32, slot: i32, kind: Kind, value: Value) -> Result {
    let slot = check(thread, subject, depth, slot, kind, value)?;
    let outcome = subject.stopped(thread, |thread, part| {
        // A minor collection does not expect an unmounted stack to have changed.
        require(!subject.is_virtual() || part.parent().is_some(), Error::OPAQUE_FRAME)?;
        Ok(debug::set_local(thread, part, hidden_frames(part) + depth as usize, slot, kind, value)?)
    });
    outcome.ok_or(Error::NO_MORE_FRAMES)?
}
