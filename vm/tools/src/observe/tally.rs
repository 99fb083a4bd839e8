//! The exact counts of one call site, which both tiers and all threads share.
//!
//! A tally outlives its class, so it keeps names rather than references, and knows a receiver by [`Class::id`], which
//! is never reused.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use peaberry_classfile::{Instruction, InvokeKind, decode, instructions};
use peaberry_formats::profile::{CompiledCopy, Dispatch, Receiver};
use peaberry_runtime::call_site::Tier;
use peaberry_runtime::{BodyRef, Class, ClassRef, MethodRef, class};
use peaberry_vm::linking::{
    Binding, {self},
};

use super::{error_of, name_of, now};

pub struct Tally {
    /// The root of a trie on the bits of a class's id. Rows never move, so finding one takes no lock.
    first: OnceLock<Row>,
    /// What the call resolves to, once it has. It is read only while a call is being made, which keeps that loaded.
    binding: OnceLock<Option<Binding>>,
    pub(super) kind: InvokeKind,

    pub(super) bci: u16,
    pub(super) history: Mutex<History>,
}

/// What changes rarely.
#[derive(Default)]
pub(super) struct History {
    pub dispatch: Option<Dispatch>,
    classes: usize,
    pub copies: Vec<CompiledCopy>,
}

pub(super) struct Row {
    /// Zero where receivers are not recorded.
    id: u32,
    /// By [`Tier`].
    counts: [AtomicU64; 2],
    next: OnceLock<Box<[OnceLock<Row>; 4]>>,
    pub arrival: Box<Arrival>,
}

/// The first call on a class.
pub(super) struct Arrival {
    /// How many other classes came earlier.
    pub order: usize,
    pub ms: f64,
    pub after_calls: u64,
    pub receiver: Option<Receiver>,
}

impl Tally {
    pub(super) fn new(bci: u16, kind: InvokeKind) -> Self {
        Self { first: OnceLock::new(), binding: OnceLock::new(), kind, bci, history: Mutex::default() }
    }

    /// Constructors and `super` calls have a receiver too, but its class is of no consequence.
    #[inline]
    pub fn records_receivers(&self) -> bool {
        matches!(self.kind, InvokeKind::Virtual | InvokeKind::Interface)
    }

    /// Counts a call that the site, whose reference is resolved, is making. Not a safepoint.
    #[inline]
    pub fn count(&self, receiver: Option<ClassRef>, tier: Tier) {
        let id = receiver.map_or(0, |class| class.id);
        let row = self.first.get().filter(|row| row.id == id).unwrap_or_else(|| self.row(id, receiver));
        row.counts[tier as usize].fetch_add(1, Relaxed);
    }

    #[inline(never)]
    fn row(&self, id: u32, receiver: Option<ClassRef>) -> &Row {
        let (mut place, mut path) = (&self.first, id);
        loop {
            let row = place.get_or_init(|| Row {
                id,
                counts: Default::default(),
                next: OnceLock::new(),
                arrival: Box::new(self.arrival(receiver)),
            });
            if row.id == id {
                return row;
            }
            place = &row.next.get_or_init(Box::default)[path as usize % 4];
            path /= 4;
        }
    }

    #[cold]
    fn arrival(&self, class: Option<ClassRef>) -> Arrival {
        let binding = self.binding.get().and_then(Option::as_ref);
        let target = |class| match binding {
            Some(Binding::Dispatched(site)) => site.select(class),
            Some(Binding::Direct(method)) => Some(*method),
            None => None,
        };
        let receiver = class.map(|class| describe(class, target(class)));
        let mut history = self.history.lock();
        history.dispatch = Some(match binding {
            Some(Binding::Dispatched(site)) => match site.dispatch {
                class::Dispatch::Direct => Dispatch::Direct,
                class::Dispatch::Vtable(_) => Dispatch::Vtable,
                class::Dispatch::Itable(_) => Dispatch::Itable,
            },
            Some(Binding::Direct(method)) if !linking::is_signature_polymorphic(method) => Dispatch::Direct,
            _ => Dispatch::Linked,
        });
        let order = history.classes;
        history.classes += 1;
        // Later classes change no cache, and adding up the rows for each of them would take quadratic time.
        let after_calls = if order <= peaberry_runtime::call_site::POLYMORPHIC_CLASSES { self.calls() } else { 0 };
        Arrival { order, ms: now(), after_calls, receiver }
    }

    /// Comes before a body's first count, when its reference has been resolved.
    pub(super) fn bind(&self, body: BodyRef) {
        self.binding.get_or_init(|| {
            let (Instruction::Invoke(_, index), _) = decode(body.original().bytecode, self.bci).ok()? else {
                return None;
            };
            let named = body.pool.class(body.pool.constants().member(index)?.class_index)?;
            linking::bind(body.pool.holder(), self.kind, named, body.pool.method(index)?).ok()
        });
    }

    /// In no order.
    pub(super) fn rows(&self) -> Vec<&Row> {
        let (mut rows, mut visited) = (Vec::from_iter(self.first.get()), 0);
        while let Some(&row) = rows.get(visited) {
            rows.extend(row.next.get().into_iter().flat_map(|next| next.iter().filter_map(OnceLock::get)));
            visited += 1;
        }
        rows
    }

    pub(super) fn calls(&self) -> u64 {
        self.rows().iter().flat_map(|row| row.counts()).sum()
    }
}

impl Row {
    /// Interpreted and compiled.
    pub fn counts(&self) -> [u64; 2] {
        self.counts.each_ref().map(|count| count.load(Relaxed))
    }
}

fn describe(class: ClassRef, selected: Option<MethodRef>) -> Receiver {
    let error = selected.map_or(Some("IncompatibleClassChangeError"), error_of);
    let target = selected.filter(|_| error.is_none());
    Receiver {
        class: class.to_string(),
        count: 0,
        target: target.map(name_of),
        error: error.map(Into::into),
        lambda: target.and_then(lambda_body),
    }
}

/// The name of a lambda's class says nothing about it, but its one method only converts arguments and passes them on.
fn lambda_body(method: MethodRef) -> Option<String> {
    let class: &Class = method.holder();
    if !class.is_hidden || !class.name.to_str_lossy().contains("$$Lambda") {
        return None;
    }
    let calls = instructions(method.code()?.bytecode).filter_map(|(_, instruction)| match instruction {
        Instruction::Invoke(_, index) => class.constants().member(index),
        _ => None,
    });
    let is_conversion = |call: &peaberry_classfile::MemberRef| {
        call.class_name.starts_with(b"java/lang/") && (call.name == "valueOf" || call.name.ends_with(b"Value"))
    };
    let body = calls.min_by_key(is_conversion)?;
    Some(format!("{}.{}", peaberry_classfile::descriptor::external_name(body.class_name), body.name))
}
