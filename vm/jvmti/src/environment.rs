//! `jvmtiEnv`: what one agent has asked for.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use hashbrown::HashTable;
use parking_lot::Mutex;
use peaberry_runtime::root::Global;

use crate::capability::{self, Capabilities};
use crate::event::{self, Event};
use crate::phase::{self, Phases};

/// An environment is never freed, so they form a list that is read without a lock.
static FIRST: OnceLock<&Environment> = OnceLock::new();

#[repr(C)]
pub struct Environment {
    /// The address of the function table.
    functions: usize,
    next: OnceLock<&'static Environment>,
    pub is_disposed: AtomicBool,
    pub capabilities: AtomicU64,
    /// The events that are enabled for all threads, and those that have ever been for one.
    pub enabled: AtomicU64,
    pub enabled_somewhere: AtomicU64,
    pub callbacks: [AtomicUsize; event::PLACES],
    pub storage: AtomicUsize,
    pub native_prefixes: Mutex<Vec<Vec<u8>>>,
    pub tags: Mutex<HashTable<Tagged>>,
}

pub struct Tagged {
    pub identity_hash: i32,
    /// Held weakly.
    pub object: Global,
    pub tag: i64,
}

/// Those in use, oldest first.
pub fn all() -> impl Iterator<Item = &'static Environment> {
    ever_made().filter(|env| !env.is_disposed.load(SeqCst))
}

fn ever_made() -> impl Iterator<Item = &'static Environment> {
    std::iter::successors(FIRST.get().copied(), |env| env.next.get().copied())
}

impl Environment {
    pub fn new(functions: usize) -> &'static Self {
        let (next, is_disposed, capabilities, enabled, enabled_somewhere, storage, native_prefixes, tags) =
            Default::default();
        let callbacks = [const { AtomicUsize::new(0) }; event::PLACES];
        let made = Self {
            functions,
            next,
            is_disposed,
            capabilities,
            enabled,
            enabled_somewhere,
            callbacks,
            storage,
            native_prefixes,
            tags,
        };
        let (made, mut end) = (&*Box::leak(Box::new(made)), &FIRST);
        while end.set(made).is_err() {
            end = &end.wait().next;
        }
        made
    }

    pub fn at(address: usize) -> Option<&'static Self> {
        all().find(|env| env.address() == address)
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    pub fn has(&self, capabilities: Capabilities) -> bool {
        self.capabilities.load(SeqCst) & capabilities == capabilities
    }

    pub fn phase(&self) -> Phases {
        match phase::current() {
            phase::EARLY_START if self.has(capability::EARLY_VM_START) => phase::START,
            phase::EARLY_START => phase::PRIMORDIAL,
            phase => phase,
        }
    }

    /// Its callback, if it may be sent the event now on some thread.
    pub fn callback(&self, event: Event) -> Option<usize> {
        let enabled = self.enabled.load(SeqCst) | self.enabled_somewhere.load(SeqCst);
        let may_be_sent = enabled & event.bit() != 0 && self.phase() & event.rules().0 != 0;
        Some(self.callbacks[event.place()].load(SeqCst)).filter(|&callback| may_be_sent && callback != 0)
    }
}

impl PartialEq for Environment {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
