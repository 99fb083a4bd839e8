//! Laying out vtables.
//!
//! A vtable starts with its superclass's, and a method takes every slot whose occupants it can override
//! (JVMS 5.4.5). Then come the class's new methods, then the default and miranda methods that it gains.

use hashbrown::HashTable;
use peaberry_classfile::access;
use rustc_hash::FxHashSet;

use super::{ClassRef, Dispatch, Method, MethodKind, MethodRef, Selection, method};
use crate::module::Package;

/// The occupant of a slot, before the class exists.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    /// The position of one of the class's own methods.
    Own(usize),
    Other(Selection),
}

pub(super) struct Plan<'a> {
    pub methods: &'a mut [Method],
    pub index: &'a HashTable<u16>,
    pub is_final: bool,
    /// Before Java 7, a method overrode only the one that its superclass would select.
    pub overrides_transitively: bool,
    pub package: &'static Package,
    pub superclass: Option<ClassRef>,
    pub all_interfaces: &'a [ClassRef],
}

fn is_open(method: &Method) -> bool {
    method.is(access::PUBLIC | access::PROTECTED)
}

impl Plan<'_> {
    fn inherited(&self) -> impl Iterator<Item = MethodRef> + use<> {
        self.superclass.into_iter().flat_map(|class| class.vtable()).filter_map(|slot| slot.get())
    }

    /// Numbers an interface's methods. Those that redeclare a public method of `Object` share its vtable slot.
    pub fn for_interface(self) -> Vec<Slot> {
        let mut next = 0..;
        for method in self.methods.iter_mut().filter(|method| method.is_virtual()) {
            let of_object = self.superclass.and_then(|object| object.declared_method(method.signature()));
            method.slot = match of_object.map(|method| (method.is(access::PUBLIC), method.slot)) {
                Some((true, slot @ Dispatch::Vtable(_))) => slot,
                _ => Dispatch::Itable(next.next().expect("the range is endless")),
            };
        }
        self.inherited().map(|method| Slot::Other(Selection::Method(method))).collect()
    }

    pub fn for_class(mut self) -> Vec<Slot> {
        let gained = &self.all_interfaces[self.superclass.map_or(0, |class| class.all_interfaces.len())..];
        let mut from_interfaces = FxHashSet::default();
        let mut slots = Vec::new();
        for (slot, occupant) in self.inherited().enumerate() {
            let mut selection = Selection::Method(occupant);
            if !gained.is_empty()
                && (occupant.holder().is_interface() || occupant.kind() == MethodKind::ConflictingDefaults)
            {
                from_interfaces.insert(occupant.signature());
                selection = Selection::among(self.all_interfaces, occupant.signature()).unwrap_or(selection);
            }
            slots.push(self.overrider(slot, occupant).map_or(Slot::Other(selection), Slot::Own));
        }
        for (position, method) in self.methods.iter_mut().enumerate() {
            if method.slot == Dispatch::Direct && method.is_virtual() && !method.is(access::FINAL) && !self.is_final {
                method.slot = Dispatch::Vtable(slots.len() as u32);
                slots.push(Slot::Own(position));
            }
        }
        for method in gained.iter().flat_map(|interface| interface.methods).filter(|method| method.is_virtual()) {
            let signature = method.signature();
            let declared = method::find(self.index, self.methods, signature).is_some()
                || self.superclass.is_some_and(|class| class.inherited_method(signature).is_some());
            if !declared && from_interfaces.insert(signature) {
                slots.extend(Selection::among(self.all_interfaces, signature).map(Slot::Other));
            }
        }
        slots
    }

    /// The class's own method that overrides an inherited slot.
    fn overrider(&mut self, slot: usize, occupant: MethodRef) -> Option<usize> {
        let position = method::find(self.index, self.methods, occupant.signature())?;
        let method = &mut self.methods[position];
        // Overriding any earlier occupant is enough, because each of them overrides the first.
        let occupants = || {
            self.superclass
                .into_iter()
                .flat_map(|class| class.ancestry())
                .map_while(|class| class.vtable().get(slot)?.get())
        };
        let can_override = |other: MethodRef| is_open(other) || std::ptr::eq(other.holder().package, self.package);
        let reach = if self.overrides_transitively { usize::MAX } else { 1 };
        if !method.is_virtual() || !occupants().take(reach).any(can_override) {
            return None;
        }
        // A package-private method cannot be called through a slot that other packages can take over.
        if method.slot == Dispatch::Direct && (is_open(method) || !occupants().any(is_open)) {
            method.slot = Dispatch::Vtable(slot as u32);
        }
        Some(position)
    }
}
