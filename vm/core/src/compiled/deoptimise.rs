//! Turning a compiled frame into interpreter frames, with the objects that the compiler had removed.

use peaberry_backend::{ObjectRecord, Source};
use peaberry_classfile::access;
use peaberry_runtime::code::CodeRef;
use peaberry_runtime::{BodyRef, ClassRef, Handle, Mutator, Obj, Root, Throws};
use rustc_hash::FxHashMap;

use super::environment::class_of;
use super::task::Details;
use crate::interpreter::{
    FrameImage, Resume, {self},
};
use crate::{objects, vm};

/// The slots of a frame that has trapped. Both they and the code are valid until the next safepoint.
pub struct Snapshot {
    pub code: CodeRef,
    pub slots: Box<[u64]>,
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

    fn make(&mut self, thread: &mut Mutator<'s>, all: &[HeldObject<'s>]) -> Throws<()> {
        // Those that exist come first: they may be locked, and must be found even if the heap is full.
        for HeldObject { record, original, .. } in all {
            if let Held::Object(original) = *original {
                self.0.insert(record.identity, original);
            }
        }
        let missing = || all.iter().filter(|each| !matches!(each.original, Held::Object(_)));
        for HeldObject { record, .. } in missing() {
            let object = match record.length {
                Some(length) => objects::allocate_array(thread, class_of(record.class), length as i32)?,
                None => objects::allocate(thread, class_of(record.class))?,
            };
            self.0.insert(record.identity, object);
        }
        for HeldObject { record, fields, .. } in missing() {
            let object = self.0[&record.identity];
            for (&(offset, kind, _), &value) in record.fields.iter().zip(fields) {
                // SAFETY: the value has the field's type.
                unsafe { object.obj(thread).store(offset as usize, kind, false, self.bits(thread, value)) };
            }
            // No other thread has seen the object, so this does not wait.
            (0..record.locks).for_each(|_| vm().monitors.enter(thread, object));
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
    // The code has lost its frame, so it keeps no class loaded any more.
    let pin = |class: ClassRef| _ = thread.mirror_of(class);
    let frames = traps.chain(frame).map(|record| HeldFrame {
        body: code.body(record.position.scope),
        bci: record.position.bci as u16,
        locals: record.locals as usize,
        slots: traps.slots(record).iter().copied().map(hold).collect(),
    });
    let frames: Vec<_> = frames.inspect(|frame| pin(frame.body.method.holder())).collect();
    let removed = traps.objects(&traps.frames[frame as usize]).iter().map(|record| HeldObject {
        record: record.clone(),
        original: hold(record.original),
        fields: record.fields.iter().map(|field| hold(field.2)).collect(),
    });
    let removed: Vec<_> = removed.inspect(|object| pin(class_of(object.record.class))).collect();
    let (exception, mut made) = (hold(exception), Made::default());

    let outcome = made.make(thread, &removed);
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
