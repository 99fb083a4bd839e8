//! Soft, weak, final and phantom references, for both kinds of collection.

use parking_lot::{Condvar, Mutex};
use peaberry_layout::{DISCOVERED_OFFSET, NEXT_OFFSET, REFERENT_OFFSET};

use crate::Mutator;
use crate::class::ReferenceKind;
use crate::object::{Obj, Raw};
use crate::root::{Root, Strength};

/// A collection that has traced what is strongly reachable.
pub(super) trait Tracer {
    /// Where the object is now, if it has been reached.
    fn survivor(&self, object: Raw) -> Option<Raw>;
    /// Reaches an object that had not been, and returns where it is now.
    fn keep(&mut self, object: Raw) -> Raw;
    /// Reaches all that the kept objects refer to.
    fn drain(&mut self);
    /// The references whose referents were not followed.
    fn discovered(&mut self) -> &mut Vec<Raw>;
}

/// References for the JDK's handler thread to enqueue, linked through their `discovered` fields.
pub struct Pending {
    first: Root,
    exist: Mutex<bool>,
    added: Condvar,
}

impl Default for Pending {
    fn default() -> Self {
        Self { first: Root::new(Strength::Strong, None), exist: Mutex::new(false), added: Condvar::new() }
    }
}

impl Pending {
    pub fn exist(&self) -> bool {
        *self.exist.lock()
    }

    pub fn take<'a>(&self, _: &'a Mutator) -> Option<Obj<'a>> {
        *self.exist.lock() = false;
        let list = self.first.raw();
        self.first.set(None);
        list
    }

    pub fn await_some(&self, thread: &mut Mutator) {
        thread.blocked(|| self.added.wait_while(&mut self.exist.lock(), |exist| !*exist));
    }
}

/// Whether the reference is active and its referent has not been reached so far.
pub(super) fn is_undecided(tracer: &impl Tracer, reference: Raw) -> bool {
    // A final reference keeps its referent when it becomes inactive; `next` says that it has.
    reference.get_ref(NEXT_OFFSET).is_none()
        && reference.get_ref(REFERENT_OFFSET).is_some_and(|referent| tracer.survivor(referent).is_none())
}

pub(super) fn process(tracer: &mut impl Tracer, pending: &Pending) {
    let mut doomed = decide(tracer, |kind| kind <= ReferenceKind::Weak);
    let mut finalizable = decide(tracer, |kind| kind == ReferenceKind::Final);
    for &reference in &doomed {
        reference.set_ref(REFERENT_OFFSET, None);
    }
    // Keeping an object for its finalizer can discover more references of every kind.
    while !finalizable.is_empty() {
        for &reference in &finalizable {
            let referent = reference.get_ref(REFERENT_OFFSET).map(|referent| tracer.keep(referent));
            reference.set_ref(REFERENT_OFFSET, referent);
            reference.set_ref(NEXT_OFFSET, Some(reference));
        }
        tracer.drain();
        doomed.append(&mut finalizable);
        finalizable = decide(tracer, |kind| kind == ReferenceKind::Final);
    }
    for reference in decide(tracer, |_| true) {
        reference.set_ref(REFERENT_OFFSET, None);
        doomed.push(reference);
    }
    if !doomed.is_empty() {
        let link = |next, &reference: &Raw| {
            reference.set_ref(DISCOVERED_OFFSET, next);
            Some(reference)
        };
        pending.first.set(doomed.iter().fold(pending.first.raw(), link));
        *pending.exist.lock() = true;
        pending.added.notify_all();
    }
}

/// Takes the discovered references of some kinds, and returns those whose referents have not been reached.
fn decide(tracer: &mut impl Tracer, wanted: impl Fn(ReferenceKind) -> bool) -> Vec<Raw> {
    let is_wanted = |reference: &mut Raw| reference.class().reference_kind.is_some_and(&wanted);
    let mut references: Vec<Raw> = tracer.discovered().extract_if(.., is_wanted).collect();
    references.retain(|reference| {
        let survivor = reference.get_ref(REFERENT_OFFSET).and_then(|referent| tracer.survivor(referent));
        if survivor.is_some() {
            reference.set_ref(REFERENT_OFFSET, survivor);
        }
        survivor.is_none()
    });
    references
}
