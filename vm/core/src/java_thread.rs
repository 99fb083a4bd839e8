//! The fields of `java.lang.Thread` that the VM keeps.

use std::sync::atomic::{Ordering, fence};

use peaberry_runtime::class::Reference;
use peaberry_runtime::handle::Slot;
use peaberry_runtime::{Mutator, Obj, Thread};

use crate::known::{KnownClass, KnownField, THREAD};
use crate::text;

pub(crate) const NORMAL_PRIORITY: i32 = 5;
/// More than any address space has room for, and small enough to compute with.
const LARGEST_STACK: usize = 1 << 50;

static NAME: KnownField<Reference> = THREAD.field("name");
static ID: KnownField<i64> = THREAD.field("tid");
static NATIVE_THREAD: KnownField<usize> = THREAD.field("eetop");
static INTERRUPTED: KnownField<u8> = THREAD.field("interrupted");
static STILLBORN: KnownField<u8> = THREAD.field("stillborn");

pub static VIRTUAL_THREAD: KnownClass = KnownClass::new("java/lang/VirtualThread");
static CARRIER: KnownField<Reference> = VIRTUAL_THREAD.field("carrierThread");
// From JDK 21 on, a platform thread has some fields in an object of their own.
static HOLDER: KnownField<Reference> = THREAD.field("holder");
static FIELD_HOLDER: KnownClass = KnownClass::new("java/lang/Thread$FieldHolder");
static STATUS: [KnownField<i32>; 2] = [THREAD.field("threadStatus"), FIELD_HOLDER.field("threadStatus")];
static GROUP: [KnownField<Reference>; 2] = [THREAD.field("group"), FIELD_HOLDER.field("group")];
static DAEMON: [KnownField<u8>; 2] = [THREAD.field("daemon"), FIELD_HOLDER.field("daemon")];
static PRIORITY: [KnownField<i32>; 2] = [THREAD.field("priority"), FIELD_HOLDER.field("priority")];
static STACK_SIZE: [KnownField<i64>; 2] = [THREAD.field("stackSize"), FIELD_HOLDER.field("stackSize")];

/// `Thread.threadStatus`, in the bits that JVM TI defines.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Status {
    New = 0,
    Runnable = 0x5,
    Sleeping = 0xE1,
    Waiting = 0x191,
    TimedWaiting = 0x1A1,
    Parked = 0x291,
    TimedParked = 0x2A1,
    Blocked = 0x401,
    Terminated = 0x2,
}

/// `None` for a virtual thread, and before the constructor has run.
fn held<'t, T>(fields: &'static [KnownField<T>; 2], object: Obj<'t>) -> Option<(&'static KnownField<T>, Obj<'t>)> {
    if HOLDER.exists() { Some((&fields[1], HOLDER.get(object)?)) } else { Some((&fields[0], object)) }
}

/// The thread behind a `java.lang.Thread` that is alive.
pub fn of(object: Obj) -> Option<&'static Thread> {
    // SAFETY: only `bind` writes the field, and threads are never freed.
    unsafe { (NATIVE_THREAD.get(object) as *const Thread).as_ref() }
}

/// The platform thread that a `java.lang.Thread` is, or that it is mounted on.
pub fn platform_of(object: Obj) -> Option<&'static Thread> {
    of(if VIRTUAL_THREAD.is(object.class()) { CARRIER.get(object)? } else { object })
}

/// The `java.lang.Thread` whose frames a part has. A virtual thread is current a little longer than that.
pub fn owner_of(part: &Thread) -> &Slot {
    match part.parent() {
        None => &part.carrier,
        Some(_) if part.displaced.is_set() => &part.displaced,
        Some(_) => &part.current,
    }
}

/// Of a platform thread that is stopped: the part that has the frames of a `java.lang.Thread`, if it still runs there.
pub fn part_that_runs(thread: &Mutator, platform: &'static Thread, object: Obj) -> Option<&'static Thread> {
    let is_own =
        platform.carrier.get(thread) == Some(object) || of(object).is_some_and(|own| std::ptr::eq(own, platform));
    if is_own {
        Some(platform)
    } else {
        Some(platform.innermost())
            .filter(|part| [&part.current, &part.displaced].iter().any(|slot| slot.get(thread) == Some(object)))
    }
}

pub(crate) fn bind(object: Obj, thread: Option<&Thread>, status: Status) {
    held(&STATUS, object).into_iter().for_each(|(field, holder)| field.set(holder, status as i32));
    fence(Ordering::Release);
    NATIVE_THREAD.set(object, thread.map_or(0, |thread| std::ptr::from_ref(thread) as usize));
}

pub fn name_of(object: Obj) -> String {
    NAME.get(object).map(text::to_rust).unwrap_or_default()
}

pub fn name(thread: &Mutator) -> String {
    thread.current().map(name_of).unwrap_or_default()
}

pub fn id(object: Obj) -> i64 {
    ID.get(object)
}

pub fn is_daemon(object: Obj) -> bool {
    held(&DAEMON, object).is_none_or(|(field, holder)| field.get(holder) != 0)
}

pub fn priority(object: Obj) -> i32 {
    held(&PRIORITY, object).map_or(NORMAL_PRIORITY, |(field, holder)| field.get(holder))
}

pub(crate) fn stack_size(object: Obj) -> Option<usize> {
    let (field, holder) = held(&STACK_SIZE, object)?;
    usize::try_from(field.get(holder)).ok().filter(|&size| size > 0).map(|size| size.min(LARGEST_STACK))
}

/// The bits of a [`Status`].
pub fn status(object: Obj) -> i32 {
    held(&STATUS, object).map_or(Status::New as i32, |(field, holder)| field.get(holder))
}

pub fn set_status(thread: &Mutator, status: Status) {
    set_status_of(thread, thread, status);
}

fn set_status_of(thread: &Mutator, subject: &Thread, status: Status) {
    let Thread { blockings, waits, .. } = subject.platform();
    blockings.end();
    waits.end();
    match status {
        Status::New | Status::Runnable | Status::Terminated => {}
        Status::Blocked => blockings.begin(),
        _ => waits.begin(),
    }
    if let Some((field, holder)) = subject.carrier.get(thread).and_then(|object| held(&STATUS, object)) {
        field.set(holder, status as i32);
    }
}

pub fn with_status<R>(thread: &mut Mutator, status: Status, body: impl FnOnce(&mut Mutator) -> R) -> R {
    set_status(thread, status);
    let result = body(thread);
    set_status(thread, Status::Runnable);
    result
}

pub(crate) fn on_contention(thread: &Mutator, subject: &Thread, is_blocked: bool) {
    // A waiting thread counts as blocked from when it is notified.
    if !is_blocked || subject.carrier.get(thread).map(status) != Some(Status::Blocked as i32) {
        set_status_of(thread, subject, if is_blocked { Status::Blocked } else { Status::Runnable });
    }
}

pub fn is_interrupted(thread: &Mutator) -> bool {
    thread.carrier().is_some_and(|object| INTERRUPTED.get(object) != 0)
}

/// Clears the interrupt, and says whether there was one.
pub fn take_interrupt(thread: &Mutator) -> bool {
    let Some(object) = thread.carrier().filter(|_| is_interrupted(thread)) else { return false };
    INTERRUPTED.set(object, 0);
    fence(Ordering::SeqCst);
    true
}

/// Whether a thread has some fields in an object of their own, which its constructor makes.
pub(crate) fn has_holder() -> bool {
    HOLDER.exists()
}

pub fn set_priority(object: Obj, priority: i32) {
    held(&PRIORITY, object).into_iter().for_each(|(field, holder)| field.set(holder, priority));
}

/// As `Thread.interrupt` does for a platform thread, without running Java code.
pub fn interrupt(object: Obj) {
    INTERRUPTED.set(object, 1);
    fence(Ordering::SeqCst);
    wake(object);
}

/// Ends whatever wait an interrupt ends.
pub fn wake(object: Obj) {
    if let Some(target) = of(object) {
        target.sleeper.unpark();
        target.parker.unpark();
    }
}

/// Notes a `Thread.stop` of a thread that is not alive. If it is started later, it ends without running.
pub fn set_stillborn(object: Obj) {
    STILLBORN.set(object, 1);
}

pub(crate) fn is_stillborn(object: Obj) -> bool {
    STILLBORN.get(object) != 0
}

pub fn has_interrupt(object: Obj) -> bool {
    INTERRUPTED.get(object) != 0
}

/// Of a platform thread that has not ended.
pub fn group(object: Obj<'_>) -> Option<Obj<'_>> {
    held(&GROUP, object).and_then(|(field, holder)| field.get(holder))
}

pub fn set_daemon(object: Obj, is_daemon: bool) {
    held(&DAEMON, object).into_iter().for_each(|(field, holder)| field.set(holder, is_daemon.into()));
}
