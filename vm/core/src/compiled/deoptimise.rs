//! Turning a compiled frame into interpreter frames, with the objects that the compiler had removed.

use peaberry_backend::{FrameRecord, ObjectRecord, Source};
use peaberry_classfile::access;
use peaberry_runtime::code::{CodeRef, CompiledFrame, SLOT_SIZE};
use peaberry_runtime::{BodyRef, Handle, Mutator, Obj, Root, Thread, Throws};
use rustc_hash::FxHashMap;

use super::environment::class_of;
use super::task::Details;
use crate::debug::{self, Adjustment, Kept};
use crate::interpreter::{
    FrameImage, Resume, {self},
};
use crate::value::Value;
use crate::{objects, vm};

/// The slots of a frame that has stopped. Both they and the code are valid until the next safepoint.
pub struct Snapshot {
    pub code: CodeRef,
    frame_pointer: usize,
    slots: Box<[u64]>,
}

/// A value that survives safepoints.
#[derive(Clone, Copy)]
enum Held<'s> {
    Bits(u64),
    Object(Handle<'s>),
    /// The identity of an object that is yet to be made.
    Virtual(u16),
}

struct HeldFrame<'s> {
    body: BodyRef,
    bci: u16,
    locals: usize,
    slots: Vec<Held<'s>>,
}

struct HeldObject<'s> {
    record: ObjectRecord,
    original: Held<'s>,
    fields: Vec<Held<'s>>,
}

impl Snapshot {
    /// # Safety
    /// That must be an intact frame of the code.
    pub unsafe fn of(code: CodeRef, frame_pointer: usize) -> Self {
        let (first, length) = (code.map.slot_address(frame_pointer, 0), code.map.slots_below_frame_pointer / SLOT_SIZE);
        Self {
            code,
            frame_pointer,
            // SAFETY: by the caller's promise.
            slots: unsafe { std::slice::from_raw_parts(first as *const u64, length as usize) }.into(),
        }
    }

    /// No two frames that a thread has ever had in invalid code have the same.
    fn identity(&self) -> (usize, u32) {
        (self.frame_pointer, Details::of(self.code).id)
    }

    fn removed<'s>(&self, thread: &Mutator<'s>, frame: u32) -> Vec<HeldObject<'s>> {
        let traps = &Details::of(self.code).traps;
        let hold = |record: &ObjectRecord| {
            thread.mirror_of(class_of(record.class));
            let fields = record.fields.iter().map(|field| self.hold(thread, field.2)).collect();
            HeldObject { record: record.clone(), original: self.hold(thread, record.original), fields }
        };
        traps.objects(&traps.frames[frame as usize]).iter().map(hold).collect()
    }

    /// The value of anything but a removed object.
    pub fn bits(&self, thread: &Mutator, source: Source) -> u64 {
        let constant = |nth: u16| Details::of(self.code).traps.constants[usize::from(nth)];
        match source {
            Source::Zero | Source::Virtual(_) => 0,
            Source::Narrow(slot) => self.slots[usize::from(slot)] & u64::from(u32::MAX),
            Source::Wide(slot) | Source::Reference(slot) => self.slots[usize::from(slot)],
            Source::Constant(nth) => constant(nth),
            // SAFETY: the code does not outlive the roots that it names.
            Source::Root(nth) => Obj::to_bits(unsafe { Root::from_address(constant(nth) as usize) }.get(thread)),
        }
    }

    fn hold<'s>(&self, thread: &Mutator<'s>, source: Source) -> Held<'s> {
        match source {
            Source::Virtual(identity) => Held::Virtual(identity),
            Source::Reference(_) | Source::Root(_) => {
                // SAFETY: the record says that this is a reference, and there has been no safepoint since the trap.
                unsafe { thread.handle_of_bits(self.bits(thread, source)) }.map_or(Held::Bits(0), Held::Object)
            }
            _ => Held::Bits(self.bits(thread, source)),
        }
    }
}

/// The removed objects that have been made, by identity.
#[derive(Default)]
struct Made<'s>(FxHashMap<u16, Handle<'s>>);

impl<'s> Made<'s> {
    fn bits(&self, thread: &Mutator, value: Held) -> u64 {
        match value {
            Held::Bits(bits) => bits,
            Held::Object(object) => object.obj(thread).address() as u64,
            Held::Virtual(identity) => Obj::to_bits(self.0.get(&identity).map(|object| object.obj(thread))),
        }
    }

    /// Makes those that it does not have yet.
    fn make(&mut self, thread: &mut Mutator<'s>, all: &[HeldObject<'s>]) -> Throws<()> {
        // Those that exist come first: they may be locked, and must be found even if the heap is full.
        for HeldObject { record, original, .. } in all {
            if let Held::Object(original) = *original {
                self.0.insert(record.identity, original);
            }
        }
        let missing: Vec<_> = all.iter().filter(|each| !self.0.contains_key(&each.record.identity)).collect();
        for HeldObject { record, .. } in &missing {
            let object = match record.length {
                Some(length) => objects::allocate_array(thread, class_of(record.class), length as i32)?,
                None => objects::allocate(thread, class_of(record.class))?,
            };
            self.0.insert(record.identity, object);
        }
        for HeldObject { record, fields, .. } in missing {
            let object = self.0[&record.identity];
            for (&(offset, kind, _), &value) in record.fields.iter().zip(fields) {
                // SAFETY: the value has the field's type.
                unsafe { object.obj(thread).store(offset as usize, kind, false, self.bits(thread, value)) };
            }
        }
        // The constructors' own fences were removed with the objects.
        objects::freeze();
        Ok(())
    }
}

/// Interprets the rest of the method from a frame record, delivering `exception` unless it is null.
pub fn resume(thread: &mut Mutator, snapshot: Snapshot, frame: u32, exception: Source) -> Throws<u64> {
    let (images, how) = thread.scope(|thread| rebuild(thread, snapshot, frame, exception))?;
    // SAFETY: the images are the compiler's record of those frames, and there has been no safepoint since they were made.
    unsafe { interpreter::resume(thread, &images, how) }
}

fn rebuild(
    thread: &mut Mutator,
    snapshot: Snapshot,
    frame: u32,
    exception: Source,
) -> Throws<(Vec<FrameImage>, Resume)> {
    let (code, hold) = (snapshot.code, |source| snapshot.hold(thread, source));
    let traps = &Details::of(code).traps;
    let adjustment = debug::take_adjustment(thread, snapshot.identity()).unwrap_or_default();
    let kept = |value: &Kept| match value.get(thread) {
        Value::Reference(Some(object)) => Held::Object(object),
        value => Held::Bits(value.bits(thread)),
    };
    let slots = |record: &FrameRecord| {
        let mut slots: Vec<_> = traps.slots(record).iter().copied().map(hold).collect();
        let set = adjustment.locals.iter().filter(|local| local.0 == record.position.scope);
        set.for_each(|(_, local, value)| slots[*local] = kept(value));
        slots
    };
    let frames = traps.chain(frame).map(|record| HeldFrame {
        body: code.body(record.position.scope),
        bci: record.position.bci as u16,
        locals: record.locals as usize,
        slots: slots(record),
    });
    // The code has lost its frame, so it keeps nothing any more.
    let frames: Vec<_> = frames.inspect(|frame| frame.body.pool.keep(thread)).collect();
    let (removed, exception) = (snapshot.removed(thread, frame), hold(exception));
    let shown = adjustment.objects.iter().filter_map(|(identity, object)| Some((*identity, object.handle(thread)?)));
    let mut made = Made(shown.collect());
    let outcome = made.make(thread, &removed);
    for HeldObject { record, .. } in
        removed.iter().filter(|each| outcome.is_ok() && !matches!(each.original, Held::Object(_)))
    {
        // No other thread has seen the object, so this does not wait.
        (0..record.locks).for_each(|_| vm().monitors.enter(thread, made.0[&record.identity]));
    }
    let images: Vec<_> = frames.iter().rev().map(|frame| frame.image(thread, &made)).collect();
    if outcome.is_err() {
        // Without their objects the frames cannot run, not even their handlers: the error goes to the caller.
        // SAFETY: the images are the compiler's record of those frames, with null for what could not be made.
        images.iter().rev().for_each(|image| unsafe { image.abandon(thread) });
    }
    outcome?;
    // SAFETY: an exception is null or an object.
    thread.pending_exception.set(unsafe { Obj::from_bits(thread, made.bits(thread, exception)) });
    Ok((images, if thread.pending_exception.is_set() { Resume::Throwing } else { Resume::Before }))
}

impl HeldFrame<'_> {
    fn image(&self, thread: &Mutator, made: &Made) -> FrameImage {
        let mut locals: Vec<u64> = self.slots.iter().map(|&slot| made.bits(thread, slot)).collect();
        let stack = locals.split_off(self.locals);
        let lock = if self.body.method.is(access::SYNCHRONIZED) { locals.pop().unwrap_or(0) } else { 0 };
        FrameImage { body: self.body, bci: self.bci, locals, stack, lock }
    }
}

/// The objects that the compiler has removed from a frame in which a debugger wants to see one.
pub struct Removed<'s> {
    frame: (usize, u32),
    objects: Vec<HeldObject<'s>>,
}

impl<'s> Removed<'s> {
    /// Gives what the frame's thread is to [keep](debug::adjust) for its deoptimisation.
    pub fn make(self, thread: &mut Mutator<'s>) -> Throws<Adjustment> {
        let mut made = Made::default();
        made.make(thread, &self.objects)?;
        let objects = made.0.into_iter().map(|(identity, object)| (identity, debug::global(thread, object))).collect();
        Ok(Adjustment { frame: self.frame, objects, locals: Vec::new() })
    }
}

/// A stopped frame, and the record of the `nth` method in it from the innermost, if the compiler has kept its locals.
fn record_of(frame: &CompiledFrame, nth: usize) -> Option<(Snapshot, &'static FrameRecord)> {
    let traps = &Details::of(frame.code).traps;
    // SAFETY: a `CompiledFrame` is one.
    Some((unsafe { Snapshot::of(frame.code, frame.frame_pointer) }, traps.chain(frame.site.locals?.into()).nth(nth)?))
}

/// A local as an interpreter slot would hold it; `None` if the frame has not kept its locals there.
pub fn local_of<'s>(
    thread: &Mutator<'s>,
    subject: &Thread,
    frame: &CompiledFrame,
    nth: usize,
    local: usize,
) -> Option<Result<u64, Removed<'s>>> {
    let (snapshot, record) = record_of(frame, nth)?;
    let source = Details::of(frame.code).traps.slots(record)[local];
    let adjusted = debug::with_adjustment(subject, snapshot.identity(), |adjustment| {
        let set = adjustment.locals.iter().rfind(|set| (set.0, set.1) == (record.position.scope, local));
        let made = adjustment.objects.iter().find(|object| source == Source::Virtual(object.0));
        set.map(|set| set.2.get(thread).bits(thread)).or(made.map(|object| Obj::to_bits(object.1.get(thread))))
    });
    Some(match (adjusted.flatten(), source) {
        (Some(bits), _) => Ok(bits),
        (None, Source::Virtual(_)) => {
            super::invalidate(frame.code, "a debugger has asked for an object that it had removed");
            Err(Removed { frame: snapshot.identity(), objects: snapshot.removed(thread, frame.site.locals?.into()) })
        }
        (None, _) => Ok(snapshot.bits(thread, source)),
    })
}

/// The frame takes the value when it deoptimises, which it does before it goes on.
pub fn set_local_of(subject: &Thread, frame: &CompiledFrame, nth: usize, local: usize, value: Kept) -> Option<()> {
    let (snapshot, record) = record_of(frame, nth)?;
    super::invalidate(frame.code, "a debugger has set a variable");
    let locals = vec![(record.position.scope, local, value)];
    debug::adjust(subject, Adjustment { frame: snapshot.identity(), objects: Vec::new(), locals });
    Some(())
}
