//! All that a body has shown while it ran, by bytecode index.
//!
//! The counts of one instruction are kept beside it, in its own words or its site, where the interpreter finds them
//! without a lookup. [`InstructionProfiles`] reads them.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::BodyRef;
use crate::body::{AtomicI32, CallProbe, Op, Site};
use crate::call_site::{Counter, TypeProfile};

/// What the interpreter's calls read comes last, next to the body's first instruction.
#[derive(Default)]
#[repr(C)]
pub struct Profile {
    /// Only methods that have been compiled or have trapped have one.
    history: Mutex<Option<Box<History>>>,
    /// The calls and backward branches that the countdowns have counted, added up by the tiering policy.
    pub invocations: Counter,
    pub back_edges: Counter,
    /// The body is not compiled until it is this hot.
    pub least_heat: AtomicU32,
    /// Bits that the tiering policy defines.
    flags: AtomicU8,
    /// How many loop countdowns have run out since the count of calls was last found changed, and its low bits then.
    pub periods_in_call: AtomicU8,
    pub calls_seen: AtomicU16,
    /// Calls left until the interpreter consults the tiering policy. While it is zero, every call does.
    pub call_countdown: AtomicI32,
    /// The same for backward branches.
    pub loop_countdown: AtomicI32,
}

#[derive(Default)]
struct History {
    compilations: u32,
    /// Each with the compiler's number for its reason, in order.
    traps: Vec<(u16, u8)>,
    loops: Vec<(u16, Entrance)>,
    /// By the compiler's number for the call. None is dropped before the body is.
    probes: FxHashMap<u64, Box<CallProbe>>,
    /// The keys and places of the records in the cache on disk that have been used or written.
    records: Vec<(u64, u32)>,
}

/// How a running loop gets into compiled code.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Entrance {
    Absent,
    Refused,
    /// The address of the code, which is forgotten here before it is freed.
    Code(usize),
}

impl Profile {
    pub fn has(&self, flag: u8) -> bool {
        self.flags.load(Acquire) & flag != 0
    }

    /// Returns whether the flag was clear.
    pub fn set(&self, flag: u8) -> bool {
        self.flags.fetch_or(flag, AcqRel) & flag == 0
    }

    pub fn clear(&self, flag: u8) {
        self.flags.fetch_and(!flag, AcqRel);
    }

    fn read<R>(&self, read: impl FnOnce(&History) -> R) -> Option<R> {
        self.history.lock().as_deref().map(read)
    }

    fn change<R>(&self, change: impl FnOnce(&mut History) -> R) -> R {
        change(self.history.lock().get_or_insert_default())
    }

    /// Counts a compilation, and says how many there have been.
    pub fn count_compilation(&self) -> u32 {
        self.change(|history| {
            history.compilations += 1;
            history.compilations
        })
    }

    pub fn compilations(&self) -> u32 {
        self.read(|history| history.compilations).unwrap_or(0)
    }

    pub fn record_trap(&self, bci: u16, reason: u8) {
        self.change(|history| {
            if let Err(place) = history.traps.binary_search(&(bci, reason)) {
                history.traps.insert(place, (bci, reason));
            }
        });
    }

    pub fn has_trapped(&self, bci: u16, reason: u8) -> bool {
        self.read(|history| history.traps.binary_search(&(bci, reason)).is_ok()) == Some(true)
    }

    pub fn traps(&self) -> Vec<(u16, u8)> {
        self.read(|history| history.traps.clone()).unwrap_or_default()
    }

    pub fn newest_record(&self, key: u64) -> u32 {
        let newest = |history: &History| history.records.iter().filter(|it| it.0 == key).map(|it| it.1).max();
        self.read(newest).flatten().unwrap_or(0)
    }

    pub fn note_record(&self, key: u64, place: u32) {
        self.change(|history| history.records.push((key, place)));
    }

    pub fn probe(&self, call: u64) -> Option<&CallProbe> {
        let found = self.read(|history| history.probes.get(&call).map(|probe| &raw const **probe));
        // SAFETY: a probe stays in its box for as long as the profile lasts.
        found.flatten().map(|probe| unsafe { &*probe })
    }

    pub fn probe_or_new(&self, call: u64, root: BodyRef) -> &CallProbe {
        let new = || Box::new(CallProbe { armed: AtomicU32::new(0), root, state: Mutex::default() });
        self.change(|history| _ = history.probes.entry(call).or_insert_with(new));
        self.probe(call).expect("it has been added")
    }

    /// `visit` must not use the profile's history.
    pub fn for_each_probe(&self, visit: impl Fn(&CallProbe)) {
        self.read(|history| history.probes.values().for_each(|probe| visit(probe)));
    }

    pub fn entrance(&self, bci: u16) -> Entrance {
        let found = self.read(|history| history.loops.iter().find(|entry| entry.0 == bci).copied());
        found.flatten().map_or(Entrance::Absent, |entry| entry.1)
    }

    pub fn set_entrance(&self, bci: u16, entrance: Entrance) {
        self.change(|history| {
            history.loops.retain(|entry| entry.0 != bci);
            history.loops.push((bci, entrance));
        });
    }

    pub(crate) fn forget_entrance(&self, code: usize) {
        self.change(|history| history.loops.retain(|entry| entry.1 != Entrance::Code(code)));
    }
}

/// What each instruction of a body has seen so far, and what it is linked to.
pub struct InstructionProfiles {
    body: BodyRef,
    /// The instruction that does the work of each bytecode, where that is more than moving values.
    positions: FxHashMap<u16, usize>,
}

impl InstructionProfiles {
    /// Takes time in proportion to the body's length.
    pub fn of(body: BodyRef) -> Self {
        let (mut positions, mut position) = (FxHashMap::default(), 0);
        while position < body.bcis.len() {
            let op = body.word(position).op();
            if !matches!(op, Op::Move | Op::Move2 | Op::Const | Op::Goto | Op::Loop | Op::MethodEnter | Op::Observe) {
                positions.insert(body.bcis[position], position);
            }
            position += body.length_at(position);
        }
        Self { body, positions }
    }

    /// How often a conditional branch was taken, and not taken.
    pub fn branch(&self, bci: u16) -> (u32, u32) {
        self.positions.get(&bci).map_or((0, 0), |position| {
            let [taken, not_taken] = self.body.word(position + 1).counters();
            (taken.get(), not_taken.get())
        })
    }

    /// How often a switch took each case, then the default.
    pub fn switch(&self, bci: u16) -> Vec<u32> {
        let Some(&position) = self.positions.get(&bci) else { return Vec::new() };
        let cases = self.body.word(position + 1).halves()[1] as usize;
        (0..=cases).map(|case| self.body.word(position + 2 + case).counters()[1].get()).collect()
    }

    pub fn site(&self, bci: u16) -> Option<&'static Site> {
        self.body.site(*self.positions.get(&bci)?)
    }

    /// The classes that a call or a type check has met.
    pub fn types(&self, bci: u16) -> Option<&'static TypeProfile> {
        match self.site(bci)? {
            Site::Call(call) => Some(&call.profile),
            Site::TypeCheck(check) => Some(&check.profile),
            Site::Linked(_) => None,
        }
    }

    /// Whether a type check, or a store into an array, has met null.
    pub fn has_met_null(&self, bci: u16) -> bool {
        self.positions.get(&bci).is_some_and(|&position| self.body.word(position).x() != 0)
            || self.types(bci).is_some_and(|types| types.null_seen.load(Relaxed))
    }
}
