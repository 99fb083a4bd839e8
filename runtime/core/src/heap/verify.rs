//! `-XX:+VerifyHeap`: checks the heap's invariants around each collection.

use peaberry_layout::CLASS_OFFSET;

use super::State;
use crate::cards;
use crate::handle::Slot;
use crate::heap::roots::Roots;
use crate::object::Raw;
use crate::root::{
    Strength, {self},
};

/// Panics unless every root and every field of an old object or survivor refers to an object, and every
/// reference from outside the nursery to a young object lies on a dirty card.
pub(super) fn check(roots: &Roots, heap: &State) {
    let survivors = heap.nursery.survivors.clone();
    let at = |address| (address < survivors.end).then(|| Raw::at(address));
    let young = std::iter::successors(at(survivors.start), |object| at(object.address() + object.size()));
    let objects: Vec<Raw> = heap.old.objects().chain(heap.large.arrays()).chain(young).collect();
    let is_object = |object: Raw| {
        // Eden cannot be walked, because buffers leave gaps in it.
        if heap.nursery.eden().contains(&object.address()) {
            object.get::<u32>(CLASS_OFFSET) > 1 && object.class().is_subtype_of(object.class())
        } else {
            objects.binary_search_by_key(&object.address(), |object| object.address()).is_ok()
        }
    };
    let mut check_root = |slot: &Slot| {
        assert!(slot.raw().is_none_or(is_object), "the root at {:#x} holds {:x?}", slot.address(), slot.raw());
    };
    roots.for_each_transient(&mut check_root);
    for strength in [Strength::Strong, Strength::Owned, Strength::Weak] {
        root::pool(strength).lock().for_each(&mut check_root);
    }
    for &object in &objects {
        object.for_each_reference(|offset| {
            let Some(target) = object.get_ref(offset) else { return };
            assert!(is_object(target), "offset {offset} of a {} holds {target:x?}", object.class());
            let remembered = cards::is_in_nursery(object.address())
                || !target.is_young()
                || cards::is_dirty(object.address() + offset);
            assert!(remembered, "offset {offset} of a {} has a clean card", object.class());
        });
    }
}
