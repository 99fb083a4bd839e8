//! A class's vtable and itables, read from the tables that calls use.

use peaberry_formats::explanation::{Class, Itable, Origin, Slot};
use peaberry_runtime::class::{Dispatch, MethodKind};
use peaberry_runtime::{ClassRef, MethodRef, Mutator};
use peaberry_vm::describe;

use crate::observe::error_of;

pub(super) fn of(thread: &Mutator, class: ClassRef) -> Class {
    let inherited = |index: usize| class.superclass?.vtable().get(index)?.get();
    let occupants = class.vtable().iter().enumerate().filter_map(|(index, slot)| Some((index, slot.get()?)));
    let is_direct = |method: &MethodRef| method.dispatch() == Dispatch::Direct && !method.name().starts_with(b"<");
    Class {
        name: class.to_string(),
        kind: describe::kind(class).into(),
        loader: describe::loader(thread, class.loader()),
        superclasses: class.ancestry().skip(1).map(|class| class.to_string()).collect(),
        vtable: occupants.map(|(index, method)| slot(class, index as u32, method, inherited(index))).collect(),
        itables: class.all_interfaces.iter().map(|interface| itable(class, interface)).collect(),
        direct: class.methods.iter().filter(is_direct).map(with_parameters).collect(),
        calls: Vec::new(),
    }
}

fn itable(class: ClassRef, interface: ClassRef) -> Itable {
    let filled = |method: MethodRef| {
        let dispatch @ Dispatch::Itable(index) = method.dispatch() else { return None };
        Some(slot(class, index, class.select(method, dispatch)?, Some(method)))
    };
    Itable { interface: interface.to_string(), slots: interface.methods.iter().filter_map(filled).collect() }
}

/// `before` is what the superclass or the interface has in the slot.
fn slot(class: ClassRef, index: u32, method: MethodRef, before: Option<MethodRef>) -> Slot {
    let error = error_of(method);
    let origin = match method.holder() {
        _ if error.is_some() => Origin::ErrorStub,
        holder if holder.is_interface() => Origin::Default,
        holder if holder != class => Origin::Inherited,
        _ if before.is_some() => Origin::Overridden,
        _ => Origin::New,
    };
    // The stub belongs to this class, but the method that is not public may be a superclass's.
    let hidden = class.inherited_method(method.signature()).filter(|_| method.kind() == MethodKind::NotPublic);
    Slot {
        index,
        method: with_parameters(method),
        descriptor: method.member.descriptor.to_string(),
        declared_by: hidden.unwrap_or(method).holder().to_string(),
        origin,
        overrides: before.filter(|_| origin == Origin::Overridden).map(|method| method.holder().to_string()),
        error: error.map(Into::into),
    }
}

pub(super) fn with_parameters(method: MethodRef) -> String {
    format!("{}({})", method.name(), method.descriptor().java_parameters())
}
