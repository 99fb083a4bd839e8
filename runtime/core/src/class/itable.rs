//! Itables: one block of methods per implemented interface, found in constant time.
//!
//! The blocks hang off an open-addressed table keyed by [`Class::key`]. The same table answers subtype checks for
//! interfaces and for superclasses too deep for the display, so neither needs a shared mutable cache.
//!
//! Each table uses the bits of the keys that tell its own entries apart, so a search nearly always ends at its first probe.
//!
//! If all classes have the same key, the entries lie in order from the first, and the same search is a linear scan.

use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;

use super::{Class, ClassRef, Dispatch, Method, MethodRef};
use crate::space::{
    LowPtr, {self},
};

static IS_SCANNED: AtomicBool = AtomicBool::new(false);

/// Makes each search a linear scan, so that its cost can be measured. Comes before the first class.
pub fn scan_itables(scan: bool) {
    IS_SCANNED.store(scan, Ordering::Relaxed);
}

/// An entry of the table; empty if `class` is null.
#[derive(Default)]
#[repr(C)]
pub struct Supertype {
    pub class: LowPtr<Class>,
    /// The address of the interface's block: 32-bit method addresses. Zero in a class that has no instances.
    pub block: u32,
}

impl Supertype {
    #[inline(always)]
    pub(super) fn method(&self, index: u32) -> Option<MethodRef> {
        // SAFETY: a block has a slot for each `Dispatch::Itable` index of its interface.
        (self.block != 0)
            .then(|| unsafe { &*(self.block as usize as *const LowPtr<Method>).add(index as usize) })?
            .get()
    }
}

#[repr(C)]
pub struct Itable {
    /// The address of `mask + 1` entries, at least one of them empty.
    pub entries: u32,
    pub mask: u32,
    /// The search for a key starts at `key >> shift & mask`.
    pub shift: u32,
    blocks: u32,
    slot_count: u32,
}

fn block_methods(interface: &Class) -> impl Iterator<Item = MethodRef> + use<> {
    interface.methods.iter().filter(|method| matches!(method.slot, Dispatch::Itable(_)))
}

/// Compiled code has a key as a positive 32-bit immediate.
const KEY_BITS: u32 = 31;

/// The smallest size, and a shift, that give each key an entry of its own. Failing that, a size that keeps searches short.
fn size_and_shift(keys: impl ExactSizeIterator<Item = u32> + Clone) -> (usize, u32) {
    let least = (keys.len() + keys.len() / 2 + 1).next_power_of_two();
    let mut taken = SmallVec::<[bool; 64]>::new();
    let is_perfect = |&(size, shift): &(usize, u32)| {
        taken.clear();
        taken.resize(size, false);
        keys.clone().all(|key| !std::mem::replace(&mut taken[(key >> shift) as usize & (size - 1)], true))
    };
    let with_shifts = |size: usize| (0..=KEY_BITS - size.ilog2()).map(move |shift| (size, shift));
    [least, 2 * least, 4 * least].into_iter().flat_map(with_shifts).find(is_perfect).unwrap_or((2 * least, 0))
}

impl Itable {
    pub(super) fn key(id: u32) -> u32 {
        // An odd factor spreads the number over all bits, and keeps consecutive ones apart in the lowest.
        if IS_SCANNED.load(Ordering::Relaxed) { 0 } else { id.wrapping_mul(0x9E37_79B9) % (1 << KEY_BITS) }
    }

    /// The table, with blocks that [`Itable::fill`] completes if `has_instances`.
    pub(super) fn new(supertypes: &[ClassRef], has_instances: bool) -> Self {
        let (size, shift) = size_and_shift(supertypes.iter().map(|class| class.key));
        let slots_of = |class: &Class| if has_instances { block_methods(class).count() } else { 0 };
        let slot_count = supertypes.iter().map(|class| slots_of(class)).sum();
        let blocks =
            space::allocate_slice(std::iter::repeat_with(LowPtr::<Method>::default).take(slot_count).collect());
        let mut entries: Vec<Supertype> = std::iter::repeat_with(Supertype::default).take(size).collect();
        let mut next_slot = 0;
        for &class in supertypes {
            let free = ((class.key >> shift) as usize..)
                .map(|probe| probe % size)
                .find(|&at| entries[at].class.get().is_none());
            let block = if has_instances { blocks[next_slot..].as_ptr() as usize as u32 } else { 0 };
            entries[free.expect("the table has room")] = Supertype { class: LowPtr::new(Some(class)), block };
            next_slot += slots_of(class);
        }
        Self {
            entries: space::allocate_slice(entries).as_ptr() as usize as u32,
            mask: size as u32 - 1,
            shift,
            blocks: blocks.as_ptr() as usize as u32,
            slot_count: slot_count as u32,
        }
    }

    pub(super) fn fill(&self, class: ClassRef) {
        let methods = class.all_interfaces.iter().flat_map(|interface| block_methods(interface));
        for (slot, method) in self.slots().iter().zip(methods) {
            slot.set(Some(class.select_for_interface(method)));
        }
    }

    fn slots(&self) -> &[LowPtr<Method>] {
        // SAFETY: `new` allocated this slice.
        unsafe { std::slice::from_raw_parts(self.blocks as usize as *const _, self.slot_count as usize) }
    }

    #[inline(always)]
    fn table(&self) -> &[Supertype] {
        // SAFETY: `new` allocated this slice.
        unsafe { std::slice::from_raw_parts(self.entries as usize as *const _, self.mask as usize + 1) }
    }

    #[inline(always)]
    pub fn find(&self, supertype: &Class) -> Option<&Supertype> {
        let mut probe = supertype.key >> self.shift;
        loop {
            let entry = &self.table()[(probe & self.mask) as usize];
            if entry.class.is(supertype) {
                return Some(entry);
            }
            entry.class.get()?;
            probe = probe.wrapping_add(1);
        }
    }
}

impl Drop for Itable {
    fn drop(&mut self) {
        // SAFETY: `new` allocated both, and their class is gone.
        unsafe {
            space::free_slice(self.slots());
            space::free_slice(self.table());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Interfaces that were loaded at a fixed distance, as those of one library often are, or at no regular one.
    #[test]
    fn a_dozen_interfaces_are_each_found_at_the_first_probe() {
        for (count, first) in (1..=12).flat_map(|count| (0..40).map(move |first| (count, first))) {
            for (distance, spread) in [(1, 0), (16, 0), (64, 0), (4096, 0), (1, 7), (1000, 7)] {
                let keys = (0..count).map(|nth| Itable::key(first * 97 + nth * distance + nth * nth * spread));
                let (size, shift) = size_and_shift(keys.clone());
                let places: BTreeSet<_> = keys.map(|key| (key >> shift) as usize % size).collect();
                assert!(places.len() == count as usize && size > places.len(), "{count} from {first} by {distance}");
            }
        }
    }

    #[test]
    fn equal_keys_leave_an_empty_entry() {
        assert_eq!(size_and_shift([0; 5].into_iter()), (16, 0));
    }
}
