//! Method selection (JVMS 5.4.6), from which vtables and itables are filled.

use peaberry_classfile::access;
use smallvec::SmallVec;

use super::{Class, ClassRef, Dispatch, Method, MethodKind, MethodRef, Signature};

/// The outcome of a search among superinterfaces.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Selection {
    /// The one method that is not abstract, or else an abstract one.
    Method(MethodRef),
    /// One of several methods that are not abstract.
    Conflict(MethodRef),
}

/// The maximally-specific superinterface methods (JVMS 5.4.3.3).
pub fn maximally_specific(interfaces: &[ClassRef], signature: Signature) -> SmallVec<[MethodRef; 2]> {
    let mut found = SmallVec::<[MethodRef; 2]>::new();
    // Each interface follows its superinterfaces, so a later method can only displace earlier ones.
    for interface in interfaces {
        if let Some(method) = interface.declared_method(signature).filter(|method| method.is_virtual()) {
            found.retain(|earlier| !interface.is_subtype_of(earlier.holder()));
            found.push(method);
        }
    }
    found
}

impl Selection {
    pub fn among(interfaces: &[ClassRef], signature: Signature) -> Option<Self> {
        let candidates = maximally_specific(interfaces, signature);
        let mut defaults = candidates.iter().filter(|method| !method.is(access::ABSTRACT));
        match (defaults.next(), defaults.next()) {
            (Some(one), Some(_)) => Some(Self::Conflict(one)),
            (Some(only), None) => Some(Self::Method(only)),
            (None, _) => candidates.first().copied().map(Self::Method),
        }
    }

    pub fn any(self) -> MethodRef {
        let (Self::Method(method) | Self::Conflict(method)) = self;
        method
    }

    /// What a call on an instance of `class` runs.
    pub fn target(self, class: ClassRef) -> MethodRef {
        match self {
            Self::Method(method) => method,
            Self::Conflict(method) => class.error_stub(method, MethodKind::ConflictingDefaults),
        }
    }
}

impl Class {
    /// Whether it declares a method that is neither abstract nor static. In an interface that may be a private one.
    pub fn declares_concrete_instance_method(&self) -> bool {
        self.methods.iter().any(|method| !method.is(access::ABSTRACT | access::STATIC))
    }

    /// A method that takes the arguments of `like` and throws.
    pub(super) fn error_stub(&'static self, like: MethodRef, kind: MethodKind) -> MethodRef {
        let is_it = |stub: &MethodRef| stub.kind() == kind && stub.signature() == like.signature();
        let known = self.synthetic_methods.lock().iter().copied().find(is_it);
        known.unwrap_or_else(|| Method::synthetic(self, like.signature(), access::PUBLIC | access::SYNTHETIC, kind))
    }

    /// What `invokeinterface` runs on an instance of this class, for a method of one of its superinterfaces.
    pub(super) fn select_for_interface(&'static self, resolved: MethodRef) -> MethodRef {
        let signature = resolved.signature();
        match self.ancestry().find_map(|class| class.declared_method(signature).filter(|method| method.is_virtual())) {
            Some(method) => self.if_public(method),
            None => Selection::among(&self.all_interfaces, signature).map_or(resolved, |found| found.target(self)),
        }
    }

    #[inline]
    fn if_public(&'static self, method: MethodRef) -> MethodRef {
        if method.is(access::PUBLIC) { method } else { self.error_stub(method, MethodKind::NotPublic) }
    }

    /// The method that a call runs on an instance of this class. `None` if the class lacks the interface.
    #[inline(always)]
    pub fn select(&'static self, resolved: MethodRef, dispatch: Dispatch) -> Option<MethodRef> {
        match dispatch {
            Dispatch::Direct => Some(resolved),
            Dispatch::Vtable(index) => self.vtable().get(index as usize)?.get(),
            Dispatch::Itable(index) => self.itable.find(resolved.holder())?.method(index),
        }
    }

    /// As [`Class::select`] for `invokeinterface` on `interface`, which the receiver must implement and which can
    /// only reach public methods.
    #[inline(always)]
    pub fn select_through(
        &'static self,
        interface: &Class,
        resolved: MethodRef,
        dispatch: Dispatch,
    ) -> Option<MethodRef> {
        if matches!(dispatch, Dispatch::Itable(_)) && resolved.holder() == interface {
            return self.select(resolved, dispatch);
        }
        self.itable.find(interface)?;
        let selected = self.select(resolved, dispatch)?;
        Some(if matches!(dispatch, Dispatch::Vtable(_)) { self.if_public(selected) } else { selected })
    }

    /// How `invokevirtual` on this class dispatches `resolved`. A default or miranda method has a vtable slot in
    /// each class that inherits it.
    pub fn virtual_dispatch(&self, resolved: MethodRef) -> Dispatch {
        match resolved.dispatch() {
            Dispatch::Itable(index) => {
                let signature = resolved.signature();
                let slot = self.vtable().iter().position(|slot| slot.get().is_some_and(|m| m.signature() == signature));
                slot.map_or(Dispatch::Itable(index), |slot| Dispatch::Vtable(slot as u32))
            }
            other => other,
        }
    }
}
