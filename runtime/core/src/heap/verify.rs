//! `-XX:+VerifyHeap`: checks the heap's invariants around each pause, and each marking against a plain trace.

use peaberry_layout::{CLASS_OFFSET, REFERENT_OFFSET};
use rustc_hash::FxHashSet;

use super::Collector;
use super::bitmap::{WORD, Words};
use super::large::Large;
use super::marker::Marker;
use super::nursery::Nursery;
use super::references::Tracer;
use super::roots::Roots;
use crate::cards;
use crate::class::Shape;
use crate::continuation::{self, Continuation};
use crate::handle::Slot;
use crate::loader::{self, Domain};
use crate::object::Raw;
use crate::root::{self, Strength};

/// The objects that a trace has met, and those of them that it has yet to scan.
struct Trace {
    met: Words,
    pending: Vec<Raw>,
}

impl Trace {
    fn new(heap: &Collector) -> Self {
        let met = Words::new(heap.space.start()..heap.space.end());
        let met = met.and_then(|met| met.commit(heap.space.end()).map(|()| met));
        Self { met: met.expect("there is memory to verify the heap"), pending: Vec::new() }
    }

    fn meet(&mut self, object: Raw) {
        if !self.met.contains(object.address()) {
            self.met.insert(object.address()..object.address() + WORD);
            self.pending.push(object);
        }
    }
}

/// Panics unless every root, every field outside the nursery and every field of a young object that those lead to refers
/// to an object, and every reference from outside the nursery to a young object lies on a dirty card.
pub(super) fn check_references(heap: &Collector, nursery: &Nursery, large: &Large, roots: &Roots) {
    let is_object = |object: Raw| match object.address() {
        // The nursery cannot be walked, because buffers leave gaps in it.
        address if heap.eden.used(nursery).contains(&address) || nursery.survivors.contains(&address) => {
            object.get::<u32>(CLASS_OFFSET) > 1 && object.class().is_subtype_of(object.class())
        }
        address => heap.old.has_object_at(address) || large.contains(object),
    };
    let mut young = Trace::new(heap);
    let mut check_root = |slot: &Slot| {
        assert!(slot.raw().is_none_or(is_object), "the root at {:#x} holds {:x?}", slot.address(), slot.raw());
        slot.raw().filter(|object| cards::is_in_nursery(object.address())).into_iter().for_each(|it| young.meet(it));
    };
    roots.for_each_transient(&mut check_root);
    continuation::all().iter().for_each(|continuation| continuation.for_each_root(&mut check_root));
    for strength in [Strength::Strong, Strength::Owned, Strength::Weak] {
        root::pool(strength).lock().for_each(&mut check_root);
    }
    let mut others = heap.old.objects().chain(large.arrays());
    while let Some(object) = young.pending.pop().or_else(|| others.next()) {
        object.for_each_reference(|offset| {
            let Some(target) = object.get_ref(offset) else { return };
            assert!(is_object(target), "offset {offset} of a {} holds {target:x?}", object.class());
            let remembered = cards::is_in_nursery(object.address())
                || !target.is_young()
                || cards::is_dirty(object.address() + offset);
            assert!(remembered, "offset {offset} of a {} has a clean card", object.class());
            if cards::is_in_nursery(target.address()) {
                young.meet(target);
            }
        });
    }
}

/// Panics unless all that is strongly reachable has been marked. The marking must be complete.
pub(super) fn check_marks(heap: &Collector, roots: &Roots) {
    let (marker, mut trace) = (Marker::new(&heap.old, &heap.marking), Trace::new(heap));
    let (mut domains, mut met_domains) = (Vec::<&Domain>::new(), FxHashSet::default());
    let meet = |trace: &mut Trace, object: Option<Raw>, holder: &dyn std::fmt::Display| {
        let Some(object) = object else { return };
        assert!(marker.survivor(object).is_some(), "marking has missed a {} that a {holder} holds", object.class());
        trace.meet(object);
    };
    roots.for_each_transient(&mut |slot| meet(&mut trace, slot.raw(), &"thread"));
    root::pool(Strength::Strong).lock().for_each(|slot| meet(&mut trace, slot.raw(), &"root"));
    loader::for_each_needed_domain(|domain| domains.push(domain));
    while !(trace.pending.is_empty() && domains.is_empty()) {
        for domain in domains.drain(..).filter(|&domain| met_domains.insert(std::ptr::from_ref(domain))) {
            assert!(!domain.is_unloading(), "marking has missed the loader of a class");
            domain.for_each_root(|root| meet(&mut trace, root.raw(), &"class"));
        }
        let Some(object) = trace.pending.pop() else { continue };
        let class = object.class();
        domains.push(class.domain);
        match class.shape {
            Shape::Mirror => domains.push(object.mirrored_class().domain),
            Shape::StackChunk => Continuation::of(object).into_iter().for_each(|continuation| {
                continuation.for_each_root(&mut |slot| meet(&mut trace, slot.raw(), &"virtual thread"));
            }),
            _ => {}
        }
        object.for_each_reference(|offset| {
            if class.shape != Shape::Reference || offset != REFERENT_OFFSET {
                meet(&mut trace, object.get_ref(offset), &class);
            }
        });
    }
}
