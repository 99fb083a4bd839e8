//! The layouts and addresses that lowering needs.

use std::sync::atomic::AtomicI32;

use peaberry_backend::{
    Linker, Supertype, Table, {self as backend},
};
use peaberry_ir::{Callee, ClassId, MethodId, Site};
use peaberry_runtime::call_site::CallSite;
use peaberry_runtime::cards;
use peaberry_runtime::class::{DISPLAY_SIZE, Dispatch};
use peaberry_runtime::code::InlineCache;
use peaberry_runtime::space::LowBox;

use super::environment::{Compilation, Dispatched, class_id, class_of, method_of};
use super::tuning::DEOPTIMISATION_PERIOD;
use crate::vm;

/// For `-XX:+DeoptimizeALot`: the checks left until one deoptimises.
pub static DEOPTIMISATION_COUNTDOWN: AtomicI32 = AtomicI32::new(DEOPTIMISATION_PERIOD);

impl Compilation<'_> {
    /// `is_in_line` says whether the code uses the call's table, if that is settled already.
    pub(super) fn dispatch_as(&self, callee: Callee, at: Site, is_in_line: Option<bool>) -> backend::Dispatch {
        let (resolved, interface) = match callee {
            Callee::Virtual(resolved) => (method_of(resolved), None),
            Callee::Interface { resolved, interface } => (method_of(resolved), Some(class_of(interface))),
            Callee::Direct(_) | Callee::Computed | Callee::Foreign { .. } => {
                unreachable!("{callee:?} has no inline cache")
            }
        };
        // A method handle's call stands at an instruction that says nothing about it.
        let call = self.dispatched(at).filter(|call| call.resolved == resolved && call.interface == interface);
        let call = call.unwrap_or(Dispatched { resolved, dispatch: resolved.dispatch(), interface, origin: None });
        let table = match (call.dispatch, interface) {
            (Dispatch::Vtable(index), None) => Some(Table::Vtable { index }),
            (Dispatch::Itable(index), Some(named)) if named == resolved.holder() && !vm().options.scan_itables => {
                Some(Table::Itable { interface: class_id(named), key: named.key, index })
            }
            _ => None,
        };
        let is_megamorphic = || call.origin.is_some_and(CallSite::is_megamorphic) || self.was_megamorphic(at);
        let megamorphic = table.filter(|_| is_in_line.unwrap_or_else(is_megamorphic));
        if let Some(Table::Vtable { .. }) = megamorphic {
            return backend::Dispatch { cache: 0, megamorphic };
        }
        let site = CallSite::new(resolved, call.dispatch, interface);
        let cache = LowBox::new(InlineCache::new(site, call.origin, self.body_at(at), at.bci as u16));
        let address = cache.address() as u64;
        self.attachments.borrow_mut().caches.push(cache);
        backend::Dispatch { cache: address, megamorphic }
    }
}

impl Linker for Compilation<'_> {
    fn arity(&self, method: MethodId) -> usize {
        method_of(method).argument_types().count()
    }

    fn instance_size(&self, class: ClassId) -> u32 {
        class_of(class).instance_size
    }

    fn supertype(&self, class: ClassId) -> Supertype {
        match class_of(class) {
            class if usize::from(class.depth) < DISPLAY_SIZE => Supertype::Primary { depth: class.depth.into() },
            class if class.is_array() => Supertype::Covariant,
            class => Supertype::Secondary { key: class.key, is_interface: class.is_interface() },
        }
    }

    fn dispatch(&self, callee: Callee, at: Site) -> backend::Dispatch {
        self.dispatch_as(callee, at, None)
    }

    fn invalidation_flag(&self) -> u64 {
        self.attachments.borrow().is_invalid.address() as u64
    }

    fn countdown(&self) -> Option<u64> {
        self.attachments.borrow().countdown.as_ref().map(|countdown| countdown.address() as u64)
    }

    fn card_base(&self) -> i32 {
        cards::base() as i32
    }

    fn deoptimisation_countdown(&self) -> Option<u64> {
        vm().options.deoptimize_a_lot.then_some(DEOPTIMISATION_COUNTDOWN.as_ptr() as u64)
    }
}
