//! The exact counts of one call site.
//!
//! A tally outlives its class, so it keeps names rather than references.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use parking_lot::Mutex;
use peaberry_classfile::{Instruction, InvokeKind, decode, instructions};
use peaberry_formats::profile::{CompiledCopy, Dispatch, Measured, Receiver};
use peaberry_runtime::counters::{Counter, ReceiverCounters};
use peaberry_runtime::space::Low;
use peaberry_runtime::{BodyRef, Class, ClassRef, MethodRef, class};
use peaberry_vm::linking::{self, Binding};

use super::{error_of, name_of, now};

/// Those that have counted a class that can be unloaded.
static TRANSIENT: Mutex<Vec<&Tally>> = Mutex::new(Vec::new());

/// By the number of a counter, in blocks that are made when they are needed.
static OWNERS: [OnceLock<Box<[OnceLock<&Tally>]>>; 1 << 11] = [const { OnceLock::new() }; 1 << 11];
const BLOCK: usize = 1 << 10;

#[repr(C)]
pub struct Tally {
    /// First, because compiled code passes its address for the tally's.
    pub counters: ReceiverCounters,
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
    /// In the order of their first calls.
    pub rows: Vec<Row>,
    pub copies: Vec<CompiledCopy>,
    pub measured: Measured,
    /// How many classes are in the table, and by their ids those that found it full.
    held: usize,
    overflow: BTreeMap<u32, Counter>,
    is_transient: bool,
}

/// The calls on one class.
pub(super) struct Row {
    pub counter: Counter,
    /// When the first came.
    pub ms: f64,
    pub after_calls: u64,
    /// `None` where receivers are not recorded.
    pub receiver: Option<Receiver>,
}

pub(super) fn forget_unloading() {
    // SAFETY: a table names only classes that have not been freed.
    let stays = |class| !unsafe { Class::from_address(class) }.domain.is_unloading();
    TRANSIENT.lock().iter().for_each(|tally| tally.history.lock().held = tally.counters.retain(stays));
}

impl History {
    pub fn calls(&self) -> u64 {
        self.rows.iter().flat_map(|row| row.counter.read()).sum()
    }
}

impl Tally {
    pub(super) fn new(bci: u16, kind: InvokeKind) -> Self {
        Self { counters: Default::default(), binding: OnceLock::new(), kind, bci, history: Mutex::default() }
    }

    #[inline]
    pub fn owning(counter: Counter) -> Option<&'static Self> {
        OWNERS[counter.number() / BLOCK].get()?[counter.number() % BLOCK].get().copied()
    }

    /// Constructors and `super` calls have a receiver too, but its class is of no consequence.
    #[inline]
    pub fn records_receivers(&self) -> bool {
        matches!(self.kind, InvokeKind::Virtual | InvokeKind::Interface)
    }

    /// `None` until the site has made such a call.
    #[inline]
    pub fn known_counter(&self, receiver: Option<ClassRef>) -> Option<Counter> {
        self.counters.get(receiver.map_or(ReceiverCounters::NO_CLASS, Class::address))
    }

    /// For a call that the site, whose reference is resolved, is making. Not a safepoint.
    #[inline]
    pub fn counter(&'static self, receiver: Option<ClassRef>) -> Counter {
        self.known_counter(receiver).unwrap_or_else(|| self.add(receiver))
    }

    #[cold]
    fn add(&'static self, class: Option<ClassRef>) -> Counter {
        let mut history = self.history.lock();
        if let Some(counter) = self.known_counter(class).or_else(|| history.overflow.get(&class?.id).copied()) {
            return counter;
        }
        let binding = self.binding.get().and_then(Option::as_ref);
        let target = |class| match binding {
            Some(Binding::Dispatched(site)) => site.select(class),
            Some(Binding::Direct(method)) => Some(*method),
            None => None,
        };
        history.dispatch = Some(match binding {
            Some(Binding::Dispatched(site)) => match site.dispatch {
                class::Dispatch::Direct => Dispatch::Direct,
                class::Dispatch::Vtable(_) => Dispatch::Vtable,
                class::Dispatch::Itable(_) => Dispatch::Itable,
            },
            Some(Binding::Direct(method)) if !linking::is_signature_polymorphic(method) => Dispatch::Direct,
            _ => Dispatch::Linked,
        });
        // Later classes change no cache, and adding up the rows for each of them would take quadratic time.
        let is_early = history.rows.len() <= peaberry_runtime::call_site::POLYMORPHIC_CLASSES;
        let after_calls = if is_early { history.calls() } else { 0 };
        let counter = Counter::allocate();
        if let Some(counter) = counter {
            let block = OWNERS[counter.number() / BLOCK].get_or_init(|| (0..BLOCK).map(|_| OnceLock::new()).collect());
            block[counter.number() % BLOCK].get_or_init(|| self);
            let receiver = class.map(|class| describe(class, target(class)));
            history.rows.reserve_exact(usize::from(is_early));
            history.rows.push(Row { counter, ms: now(), after_calls, receiver });
        } else {
            static WARNED: std::sync::Once = std::sync::Once::new();
            WARNED.call_once(|| {
                complain!("peaberry: warning: the dispatch profile is full, and counts no more receivers")
            });
        }
        let counter = counter.unwrap_or(Counter::DISCARDED);
        match class {
            Some(class) if history.held == ReceiverCounters::MOST => _ = history.overflow.insert(class.id, counter),
            _ => {
                self.counters.insert(class.map_or(ReceiverCounters::NO_CLASS, Class::address), counter, history.held);
                history.held += 1;
            }
        }
        if class.is_some_and(|class| !class.domain.is_permanent) && !std::mem::replace(&mut history.is_transient, true)
        {
            TRANSIENT.lock().push(self);
        }
        counter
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
