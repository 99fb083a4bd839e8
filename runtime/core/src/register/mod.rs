//! The form in which the interpreter runs a method, and the profile that it gathers there.
//!
//! Registers are the slots of a frame: the locals, then after the [`crate::frame::Frame`] the operand stack, both
//! numbered as in the class file. Most loads, stores and constants fold into the instruction that uses them.

mod locals;
mod observed;
mod op;
mod operands;
mod tier;
mod translate;

use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering};

use parking_lot::Mutex;
use peaberry_classfile::{Code, Handler, RewrittenCode, access, inline_subroutines};
use peaberry_layout::FRAME_SLOTS;
use rustc_hash::FxHashMap;

pub use self::observed::{Observed, set_observer};
pub use self::op::{Op, Word};
pub use self::operands::{Operand, Place};
pub use self::tier::Tier;
use self::translate::{Probe, translate};
use crate::call_site::{CallSite, Counter, TypeCheckSite};
use crate::class::{Method, MethodRef};
use crate::root::Root;
use crate::space::{
    LowBox, {self},
};

/// A method that declares more slots gets only those that it uses.
const LARGE_FRAME: usize = 2048;

/// An `invokedynamic` or signature-polymorphic call: a static method that takes the operands, then the appendix.
pub struct LinkedCall {
    pub method: MethodRef,
    pub appendix: Option<Root>,
}

/// What an instruction owns once it is linked.
pub enum Site {
    Call(CallSite),
    TypeCheck(TypeCheckSite),
    Linked(LinkedCall),
}

impl Site {
    /// What the instruction's second word holds.
    fn payload(&self) -> u64 {
        match self {
            Self::Call(site) => std::ptr::from_ref(site) as u64,
            Self::TypeCheck(site) => std::ptr::from_ref(site) as u64,
            Self::Linked(call) => std::ptr::from_ref(call) as u64,
        }
    }
}

pub struct CatchClause {
    pub handler: Handler,
    /// The position of the handler's first instruction.
    pub position: u32,
    pub was_entered: AtomicBool,
}

/// Where the interpreter can take over a frame.
pub struct Resumption {
    pub pc: *const Word,
    /// Where the code from there on expects each slot of the operand stack.
    pub stack: Vec<Operand>,
}

/// The instructions follow it in the class space. What a call reads comes last, so that it shares their cache line.
#[repr(C)]
pub struct RegisterCode {
    /// The calls and backward branches that the countdowns have counted, added up by the tiering policy.
    pub invocations: Counter,
    pub back_edges: Counter,
    /// For the tiering policy's own use.
    pub tier: Tier,
    pub catch_clauses: Box<[CatchClause]>,
    bcis: Box<[u16]>,
    original: Code<'static>,
    rewritten: Option<Box<RewrittenCode>>,
    /// Whether its monitors may be unbalanced, so that it can only be interpreted.
    pub records_monitors: bool,
    /// By position.
    sites: Mutex<Vec<(u32, LowBox<Site>)>>,
    /// The registers that hold references, by position; made when a collection first finds a frame there.
    reference_maps: Mutex<FxHashMap<u32, Box<[u16]>>>,
    /// The points where frames have been deoptimised, with their positions. Every parked thread may come to the same.
    resumptions: Mutex<Vec<(Probe, usize, Vec<Operand>)>>,
    /// Calls left until the interpreter consults the tiering policy. While it is zero, every call does.
    pub call_countdown: AtomicI32,
    /// The same for backward branches.
    pub loop_countdown: AtomicI32,
    /// The locals, with the hidden one of a synchronized method.
    pub local_slots: u32,
    pub frame_slots: u32,
}

impl Method {
    /// The register form of a verified method that has bytecode, made on first use. The error names a limit that the
    /// method exceeds. Not a safepoint.
    pub fn translate(&self) -> Result<&'static RegisterCode, String> {
        match self.register_code() {
            Some(code) => Ok(code),
            None => Ok(self.install(RegisterCode::new(self)?)),
        }
    }
}

impl RegisterCode {
    fn new(method: &Method) -> Result<NonNull<Self>, String> {
        let (original, holder) = (method.code().ok_or("it has no code")?, method.holder());
        // Later class files may not have subroutines.
        let mut rewritten = match holder.file().is_some_and(|file| file.major_version <= 50) {
            true => inline_subroutines(&original, holder.constants()).map_err(|error| error.to_string())?,
            false => None,
        };
        if usize::from(original.max_locals) + usize::from(original.max_stack) > LARGE_FRAME {
            rewritten.get_or_insert_with(|| RewrittenCode::copy_of(&original)).shrink_frame(holder.constants());
        }
        let code = rewritten.as_ref().map_or(original, RewrittenCode::code);
        let local_slots = translate::local_slots(method, &code);
        // One more for an appendix, and for `swap`.
        let frame_slots = local_slots + FRAME_SLOTS + code.max_stack as usize + 1;
        if frame_slots > u16::MAX as usize {
            return Err(format!(
                "its locals and operand stack need more than {} slots",
                u16::MAX as usize - FRAME_SLOTS - 2
            ));
        }
        let translation = translate(method, code, Probe::None);
        let clause = |handler: Handler| CatchClause {
            handler,
            // A handler that nothing reachable is covered by has no code, and is never looked at.
            position: translation.labels.get(&handler.handler).copied().unwrap_or(u32::MAX),
            was_entered: AtomicBool::new(false),
        };
        let code = Self {
            call_countdown: AtomicI32::new(0),
            loop_countdown: AtomicI32::new(0),
            local_slots: local_slots as u32,
            frame_slots: frame_slots as u32,
            catch_clauses: code.handlers().map(clause).collect(),
            invocations: Counter::default(),
            back_edges: Counter::default(),
            tier: Tier::default(),
            bcis: translation.out.bcis.into(),
            original,
            rewritten: rewritten.map(Box::new),
            records_monitors: translation.records_monitors,
            sites: Mutex::default(),
            reference_maps: Mutex::default(),
            resumptions: Mutex::default(),
        };
        let (words, place) = (translation.out.words, space::allocate(code.allocated_bytes()).cast::<Self>());
        // SAFETY: the block has room for the code and a word for each of its `bcis`.
        unsafe {
            place.write(code);
            place.add(1).cast::<u64>().as_ptr().copy_from_nonoverlapping(words.as_ptr(), words.len());
        }
        Ok(place)
    }

    fn allocated_bytes(&self) -> usize {
        size_of::<Self>() + self.bcis.len() * size_of::<Word>()
    }

    /// # Safety
    /// Nothing may use the code afterwards.
    pub(crate) unsafe fn free(code: NonNull<Self>) {
        // SAFETY: `new` allocated it.
        unsafe { space::free(code.addr().get(), code.read().allocated_bytes()) }
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: `new` put them there.
        unsafe { std::slice::from_raw_parts(self.start().cast(), self.bcis.len()) }
    }

    /// The bytecode that both tiers work from, and that every `bci` here refers to: it has no subroutines.
    pub fn bytecode(&self) -> Code<'_> {
        self.rewritten.as_ref().map_or(self.original, |rewritten| rewritten.code())
    }

    pub(crate) fn original_bci(&self, bci: u16) -> u16 {
        self.rewritten.as_ref().map_or(bci, |rewritten| rewritten.original_bci(bci))
    }

    #[inline(always)]
    pub fn start(&self) -> *const Word {
        std::ptr::with_exposed_provenance(std::ptr::from_ref(self).addr() + size_of::<Self>())
    }

    pub fn word(&self, position: usize) -> &Word {
        // SAFETY: a `Word` is a view of eight mutable bytes.
        unsafe { &*std::ptr::from_ref(&self.words()[position]).cast() }
    }

    #[inline]
    pub fn position(&self, pc: *const Word) -> usize {
        (pc as usize - self.start() as usize) / size_of::<Word>()
    }

    #[inline]
    pub fn bci_at(&self, pc: *const Word) -> u16 {
        self.bcis[self.position(pc)]
    }

    /// The register of the bottom slot of the operand stack.
    pub fn stack_base(&self) -> usize {
        self.local_slots as usize + FRAME_SLOTS
    }

    /// Gives the instruction at `pc` its site, unless a racing thread has, and returns the one that it has.
    /// The caller then rewrites the op.
    pub fn link(&self, pc: *const Word, site: Site) -> &Site {
        let (position, mut sites) = (self.position(pc), self.sites.lock());
        let index = sites.binary_search_by_key(&(position as u32), |entry| entry.0).unwrap_or_else(|index| {
            sites.insert(index, (position as u32, LowBox::new(site)));
            self.words()[position + 1].store(sites[index].1.payload(), Ordering::Release);
            index
        });
        // SAFETY: sites are boxed, and kept for as long as the code.
        unsafe { &*std::ptr::from_ref(&*sites[index].1) }
    }

    /// The site of the instruction at a position, if it has been linked to one.
    pub fn site(&self, position: usize) -> Option<&Site> {
        let sites = self.sites.lock();
        let index = sites.binary_search_by_key(&(position as u32), |entry| entry.0).ok()?;
        // SAFETY: as in `link`.
        Some(unsafe { &*std::ptr::from_ref(&*sites[index].1) })
    }

    /// The position of the instruction that does the work of each bytecode, where that is more than moving values.
    /// Its words hold the profile, and its op says whether it has been resolved.
    pub fn positions(&self) -> FxHashMap<u16, usize> {
        let (mut found, mut position) = (FxHashMap::default(), 0);
        while position < self.words().len() {
            let op = self.word(position).op();
            if !matches!(op, Op::Move | Op::Move2 | Op::Const | Op::Goto | Op::Loop | Op::MethodEnter | Op::Observe) {
                found.insert(self.bcis[position], position);
            }
            position += self.length_at(position);
        }
        found
    }

    /// How many words the instruction at a position takes.
    pub fn length_at(&self, position: usize) -> usize {
        let cases = || self.word(position + 1).halves()[1] as usize;
        match self.word(position).op() {
            Op::TableSwitch => 3 + cases(),
            Op::LookupSwitch => 3 + 2 * cases(),
            Op::ConstWide | Op::ConstRoot | Op::UnresolvedWide => 2,
            op if (Op::IfEq..=Op::IfNonNull).contains(&op)
                || (Op::GetStatic32..=Op::UnresolvedInvoke).contains(&op) =>
            {
                2
            }
            _ => 1,
        }
    }

    /// How often the conditional branch at a position was taken, and not taken.
    pub fn branch_counts(&self, position: usize) -> (u32, u32) {
        let [taken, not_taken] = self.word(position + 1).counters();
        (taken.get(), not_taken.get())
    }

    /// How often the switch at a position took each case, then the default.
    pub fn switch_counts(&self, position: usize) -> impl Iterator<Item = u32> {
        let cases = self.word(position + 1).halves()[1] as usize;
        (0..=cases).map(move |case| self.word(position + 2 + case).counters()[1].get())
    }

    /// Where to go on from before the bytecode at `bci`.
    pub fn resume_before(&self, method: &Method, bci: u16) -> Resumption {
        self.resumption(method, Probe::Before(bci))
    }

    /// Where a frame is while it makes the call at `bci`. The stack has lost the arguments.
    pub fn resume_in_call(&self, method: &Method, bci: u16) -> Resumption {
        self.resumption(method, Probe::Call(bci))
    }

    fn resumption(&self, method: &Method, probe: Probe) -> Resumption {
        let mut known = self.resumptions.lock();
        let index = known.iter().position(|entry| entry.0 == probe).unwrap_or_else(|| {
            let Resumption { pc, stack } = self.probe(method, probe);
            known.push((probe, self.position(pc), stack));
            known.len() - 1
        });
        Resumption { pc: self.word(known[index].1), stack: known[index].2.clone() }
    }

    fn probe(&self, method: &Method, probe: Probe) -> Resumption {
        let (position, stack) =
            translate(method, self.bytecode(), probe).out.captured.expect("the point can be reached");
        Resumption { pc: self.word(position), stack }
    }

    pub(crate) fn for_each_reference(&self, method: &Method, pc: *const Word, visit: impl FnMut(usize)) {
        let mut maps = self.reference_maps.lock();
        let map = maps.entry(self.position(pc) as u32).or_insert_with(|| {
            let locals = locals::references_at(method, self.bytecode(), self.bci_at(pc));
            let lock = method.is(access::SYNCHRONIZED).then(|| self.local_slots as u16 - 1);
            let stack = self.probe(method, Probe::Word(self.position(pc))).stack;
            let is_root = |operand: &Operand| operand.is_reference && operand.place == Place::Own;
            let operands = (self.stack_base()..).zip(&stack).filter(|(_, operand)| is_root(operand));
            locals.iter().chain(lock).chain(operands.map(|(register, _)| register as u16)).collect()
        });
        map.iter().map(|&register| register as usize).for_each(visit);
    }

    pub(crate) fn forget_unloading(&self) {
        for (_, site) in self.sites.lock().iter() {
            match &**site {
                Site::Call(site) => site.forget_unloading(),
                Site::TypeCheck(site) => site.profile.forget_unloading(),
                Site::Linked(_) => {}
            }
        }
    }
}
