//! The body of a method: its bytecode and constants, the register form in which the interpreter runs it, and its
//! profile. A method is only an identity; it can be given a new body while frames of the old one run on.
//!
//! Registers are the slots of a frame: the locals, then after the [`crate::frame::Frame`] the operand stack, both
//! numbered as in the class file. Most loads, stores and constants fold into the instruction that uses them.

mod locals;

mod op;
mod operands;
mod probe;
mod profile;
mod translate;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering};

use parking_lot::Mutex;
use peaberry_classfile::{Code, Handler, Mutf8, RewrittenCode, access, inline_subroutines};
use peaberry_layout::FRAME_SLOTS;
use rustc_hash::FxHashMap;

pub use self::op::{Op, Word};
pub use self::operands::{Operand, Place};
pub use self::probe::{CallProbe, ProbeState};
pub use self::profile::{Entrance, InstructionProfiles, Profile};
use self::translate::{Probe, translate};
use crate::Mutator;
use crate::call_site::{CallSite, TypeCheckSite};
use crate::class::{Declaration, Method, MethodRef, PoolRef};
use crate::root::Root;
use crate::space::{
    Low, LowBox, {self},
};

pub type BodyRef = &'static Body;

/// Where a body has `Op::Observe`. The others pay nothing for the existence of observers.
#[derive(Clone, Copy, Default)]
pub struct Observed {
    /// Before each call, with its arguments in place.
    pub calls: bool,
    /// Before each bytecode, with the whole operand stack in its own registers.
    pub instructions: bool,
    /// No `Op::Observe`, but a debugger can stop it at each bytecode: see [`Body::bytecodes_at`].
    pub steps: bool,
}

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
pub struct Body {
    pub method: MethodRef,
    pub pool: PoolRef,

    observed: Observed,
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
    /// The position at which each bytecode starts, in order.
    starts: OnceLock<Box<[(u32, u16)]>>,
    pub profile: Profile,
    /// The locals, with the hidden one of a synchronized method.
    pub local_slots: u32,
    pub frame_slots: u32,
}

// SAFETY: `new` makes every body, in the class space.
unsafe impl Low for Body {}

pub(crate) struct OwnedBody(BodyRef);

impl OwnedBody {
    /// # Safety
    /// Nothing else may use the body afterwards.
    pub unsafe fn reclaim(body: BodyRef) -> Self {
        Self(body)
    }

    pub fn get(&self) -> BodyRef {
        self.0
    }
}

impl Drop for OwnedBody {
    fn drop(&mut self) {
        let address = self.0.address() as usize;
        // SAFETY: `Body::make` allocated it, and this is its only owner.
        unsafe { space::free(address, (address as *const Body).read().allocated_bytes()) }
    }
}

impl Method {
    /// The body of a verified method that has bytecode, made on first use. The error names a limit that the method
    /// exceeds. Only while running; not a safepoint.
    pub fn translate(&'static self, observed: impl FnOnce(&Self) -> Observed) -> Result<BodyRef, String> {
        if self.body().is_none() {
            let Declaration { pool, member } = self.declaration();
            let made = Body::make(self, pool, member.code(pool.constants()).ok_or("it has no code")?, observed(self))?;
            if self.body.set_if_null(made.0) {
                std::mem::forget(made);
            }
        }
        Ok(self.body().expect("this thread or another has just given it one"))
    }
}

/// One activation of a Java method, whichever tier runs it and whether or not it was inlined.
#[derive(Clone, Copy)]
pub struct JavaFrame {
    pub method: MethodRef,
    /// The body that it runs, and the bytecode index there. `None` in a native method.
    pub at: Option<(BodyRef, u16)>,
}

impl JavaFrame {
    #[inline]
    pub fn new(body: BodyRef, bci: u16) -> Self {
        Self { method: body.method, at: Some((body, bci)) }
    }

    /// Keeps its method and body until the handle scope ends.
    pub fn keep(&self, thread: &Mutator) {
        self.at.map_or(&self.method.holder().pool, |(body, _)| body.pool).keep(thread);
    }

    /// The bytecode index in the class file.
    pub fn original_bci(&self) -> Option<u16> {
        self.at.map(|(body, bci)| body.original_bci(bci))
    }

    pub fn line_number(&self) -> Option<u16> {
        self.at.and_then(|(body, bci)| body.line_number(bci))
    }

    pub fn source_file(&self) -> Option<&'static Mutf8> {
        let file = self.at.map_or(self.method.holder().file(), |(body, _)| Some(body.pool.file()))?;
        file.attributes.source_file(&file.pool)
    }
}

impl Body {
    pub(crate) fn make(
        method: MethodRef,
        pool: PoolRef,
        original: Code<'static>,
        observed: Observed,
    ) -> Result<OwnedBody, String> {
        // Later class files may not have subroutines.
        let mut rewritten = match pool.file().major_version <= 50 {
            true => inline_subroutines(&original, pool.constants()).map_err(|error| error.to_string())?,
            false => None,
        };
        if usize::from(original.max_locals) + usize::from(original.max_stack) > LARGE_FRAME {
            rewritten.get_or_insert_with(|| RewrittenCode::copy_of(&original)).shrink_frame(pool.constants());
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
        let translation = translate(method, pool.constants(), code, observed, Probe::None);
        let clause = |handler: Handler| CatchClause {
            handler,
            // A handler that nothing reachable is covered by has no code, and is never looked at.
            position: translation.labels.get(&handler.handler).copied().unwrap_or(u32::MAX),
            was_entered: AtomicBool::new(false),
        };
        let code = Self {
            method,
            pool,
            starts: OnceLock::new(),
            observed,
            profile: Profile::default(),
            local_slots: local_slots as u32,
            frame_slots: frame_slots as u32,
            catch_clauses: code.handlers().map(clause).collect(),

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
            Ok(OwnedBody(place.as_ref()))
        }
    }

    fn allocated_bytes(&self) -> usize {
        size_of::<Self>() + self.bcis.len() * size_of::<Word>()
    }

    /// The method as this body's class file has it.
    pub fn declaration(&self) -> Declaration {
        let Self { pool, method, .. } = *self;
        let mut members = pool.file().methods.iter();
        let member =
            members.find(|member| (member.name, member.descriptor) == (method.name(), method.member.descriptor));
        Declaration { pool, member: *member.unwrap_or(&method.member) }
    }

    /// Whether calls of the method now do something else.
    pub fn is_obsolete(&self) -> bool {
        !self.is_current() && !self.declaration().is_equivalent(self.method.declaration())
    }

    /// The bytecodes that start at a position, in order. All but the last only move values. With [`Observed::steps`],
    /// control that reaches the position has come through them all.
    pub fn bytecodes_at(&self, position: usize) -> impl Iterator<Item = u16> {
        let find = || {
            translate(self.method, self.pool.constants(), self.bytecode(), self.observed, Probe::Starts).starts.into()
        };
        let starts = self.starts.get_or_init(find);
        let from = &starts[starts.partition_point(|start| (start.0 as usize) < position)..];
        from.iter().take_while(move |start| start.0 as usize == position).map(|start| start.1)
    }

    /// With [`Observed::steps`], the position that only a call of the method leads to.
    pub fn entry_position(&self) -> usize {
        self.method.is(access::SYNCHRONIZED).into()
    }

    /// Whether calls of the method still run this body.
    pub fn is_current(&self) -> bool {
        self.method.body.is(self)
    }

    /// The `Code` attribute as the class file has it.
    pub fn original(&self) -> Code<'static> {
        self.original
    }

    pub fn line_number(&self, bci: u16) -> Option<u16> {
        self.original.line_number(self.pool.constants(), self.original_bci(bci))
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: `new` put them there.
        unsafe { std::slice::from_raw_parts(self.start().cast(), self.bcis.len()) }
    }

    /// The bytecode that both tiers work from, and that every `bci` here refers to: it has no subroutines.
    pub fn bytecode(&self) -> Code<'_> {
        self.rewritten.as_ref().map_or(self.original, |rewritten| rewritten.code())
    }

    /// Frames number the bytecode after its subroutines are inlined; this gives the index in the class file.
    pub fn original_bci(&self, bci: u16) -> u16 {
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

    /// The same for any address, if it is that of one of the instructions.
    pub fn bci_at_address(&self, address: usize) -> Option<u16> {
        let offset = address.wrapping_sub(self.start().addr());
        self.bcis.get(offset / size_of::<Word>()).copied().filter(|_| offset.is_multiple_of(size_of::<Word>()))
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

    /// Where to go on from before the bytecode at `bci`.
    pub fn resume_before(&self, bci: u16) -> Resumption {
        self.resumption(Probe::Before(bci))
    }

    /// Where a frame is while it makes the call at `bci`. The stack has lost the arguments.
    pub fn resume_in_call(&self, bci: u16) -> Resumption {
        self.resumption(Probe::Call(bci))
    }

    fn resumption(&self, probe: Probe) -> Resumption {
        let mut known = self.resumptions.lock();
        let index = known.iter().position(|entry| entry.0 == probe).unwrap_or_else(|| {
            let Resumption { pc, stack } = self.probe(probe);
            known.push((probe, self.position(pc), stack));
            known.len() - 1
        });
        Resumption { pc: self.word(known[index].1), stack: known[index].2.clone() }
    }

    fn probe(&self, probe: Probe) -> Resumption {
        let (position, stack) = translate(self.method, self.pool.constants(), self.bytecode(), self.observed, probe)
            .out
            .captured
            .expect("the point can be reached");
        Resumption { pc: self.word(position), stack }
    }

    pub(crate) fn for_each_reference(&self, pc: *const Word, visit: impl FnMut(usize)) {
        let mut maps = self.reference_maps.lock();
        let map = maps.entry(self.position(pc) as u32).or_insert_with(|| {
            let locals = locals::references_at(self.method, self.bytecode(), self.bci_at(pc));
            let lock = self.method.is(access::SYNCHRONIZED).then(|| self.local_slots as u16 - 1);
            let stack = self.probe(Probe::Word(self.position(pc))).stack;
            let is_root = |operand: &Operand| operand.is_reference && operand.place == Place::Own;
            let operands = (self.stack_base()..).zip(&stack).filter(|(_, operand)| is_root(operand));
            locals.iter().chain(lock).chain(operands.map(|(register, _)| register as u16)).collect()
        });
        map.iter().map(|&register| register as usize).for_each(visit);
    }

    pub(crate) fn forget_unloading(&self) {
        self.profile.for_each_probe(CallProbe::forget_unloading);
        for (_, site) in self.sites.lock().iter() {
            match &**site {
                Site::Call(site) => site.forget_unloading(),
                Site::TypeCheck(site) => site.profile.forget_unloading(),
                Site::Linked(_) => {}
            }
        }
    }
}
