//! The inline cache of a call in compiled code.

use std::sync::atomic::AtomicUsize;

use crate::BodyRef;
use crate::call_site::CallSite;
use crate::class::{Class, Dispatch};
use crate::space::Low;

/// An interface, with the key that finds it in an itable.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Keyed {
    pub class: u32,
    pub key: u32,
}

/// The call passes this where a direct call passes its method, and jumps to `entry`.
#[repr(C)]
pub struct InlineCache {
    /// The stub for the cache's state. It may lag behind that, which only sends a call to the VM.
    pub entry: AtomicUsize,
    pub(crate) index: u32,
    pub bci: u16,
    /// The interface that declares the method, and the one that the instruction names.
    pub(crate) declarer: Keyed,
    pub(crate) named: Keyed,
    pub site: CallSite,
    /// The interpreter's site for the same instruction, if it has linked one.
    pub origin: Option<&'static CallSite>,
    /// The body that has the instruction.
    pub caller: BodyRef,
}

impl InlineCache {
    pub fn new(site: CallSite, origin: Option<&'static CallSite>, caller: BodyRef, bci: u16) -> Self {
        let keyed = |class: &Class| Keyed { class: class.address(), key: class.key };
        let index = match site.dispatch {
            Dispatch::Vtable(index) | Dispatch::Itable(index) => index,
            Dispatch::Direct => 0,
        };
        let (declarer, named) = (keyed(site.resolved.holder()), site.interface.map(keyed).unwrap_or_default());
        Self { entry: AtomicUsize::new(0), index, bci, declarer, named, site, origin, caller }
    }
}
