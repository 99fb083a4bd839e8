//! Soft, weak, final and phantom references, for the minor collection and for marking.

use parking_lot::{Condvar, Mutex};
use peaberry_layout::{DISCOVERED_OFFSET, NEXT_OFFSET, REFERENT_OFFSET};
use peaberry_platform::arch::prefetch;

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
    /// The addresses of the references whose referents were not followed.
    fn discovered(&mut self) -> &mut Vec<usize>;
    /// Stores a reference to an object that has been reached.
    fn link(&mut self, holder: Raw, offset: usize, target: Option<Raw>);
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
    let mut doomed = Vec::new();
    let clear = |tracer: &mut _, reference, doomed: &mut Vec<Raw>| {
        Tracer::link(tracer, reference, REFERENT_OFFSET, None);
        doomed.push(reference);
    };
    decide(tracer, |kind| kind <= ReferenceKind::Weak, |tracer, reference| clear(tracer, reference, &mut doomed));
    // Keeping an object for its finalizer can discover more references of every kind.
    loop {
        let first = doomed.len();
        decide(
            tracer,
            |kind| kind == ReferenceKind::Final,
            |tracer, reference| {
                tracer.link(reference, NEXT_OFFSET, Some(reference));
                doomed.push(reference);
            },
        );
        if doomed.len() == first {
            break;
        }
        for &reference in &doomed[first..] {
            let referent = reference.get_ref(REFERENT_OFFSET).map(|referent| tracer.keep(referent));
            tracer.link(reference, REFERENT_OFFSET, referent);
        }
        tracer.drain();
    }
    decide(tracer, |_| true, |tracer, reference| clear(tracer, reference, &mut doomed));
    if !doomed.is_empty() {
        let link = |next, &reference: &Raw| {
            tracer.link(reference, DISCOVERED_OFFSET, next);
            Some(reference)
        };
        pending.first.set(doomed.iter().fold(pending.first.raw(), link));
        *pending.exist.lock() = true;
        pending.added.notify_all();
    }
}

/// Takes the discovered references of some kinds. `doom` must make those inactive whose referents have not been
/// reached, because one may have been discovered twice.
fn decide<T: Tracer>(tracer: &mut T, wanted: impl Fn(ReferenceKind) -> bool, mut doom: impl FnMut(&mut T, Raw)) {
    const AHEAD: usize = 8;
    let references = std::mem::take(tracer.discovered());
    for (nth, reference) in references.iter().map(|&address| Raw::at(address)).enumerate() {
        references.get(nth + AHEAD).into_iter().for_each(|&ahead| prefetch(ahead));
        if !reference.class().reference_kind.is_some_and(&wanted) {
            tracer.discovered().push(reference.address());
        } else if is_undecided(tracer, reference) {
            doom(tracer, reference);
        } else if let Some(survivor) = reference.get_ref(REFERENT_OFFSET).and_then(|it| tracer.survivor(it)) {
            tracer.link(reference, REFERENT_OFFSET, Some(survivor));
        }
    }
}
