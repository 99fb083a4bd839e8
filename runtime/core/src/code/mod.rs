//! Compiled code, and its frames on the native stack.
//!
//! Code holds classes and objects weakly, so that it never keeps a class loader alive: a marking frees the
//! code that names something dead. Only while it has a frame does it keep them.

mod cache;
mod frames;
mod inline_cache;

mod places;

mod map;

use std::any::Any;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use parking_lot::Mutex;

pub use self::cache::{capacity, find, limit_to, make_visible_to_perf, used_bytes};
pub use self::frames::{CompiledFrame, CompiledFrames};
pub use self::inline_cache::InlineCache;
pub use self::map::{CodeMap, NULL_PAGE_SIZE, ReturnSite, SLOT_SIZE, SavedRegister, Scope};
pub use self::places::{Place, Places, Position, Role};
use crate::class::{Method, MethodRef};
use crate::loader::Domain;
use crate::object::Raw;
use crate::root::{Global, Root};
use crate::space::{
    Low, LowBox, {self},
};
use crate::{BodyRef, JavaFrame};

pub type CodeRef = &'static CompiledMethod;

static ALL: Mutex<Vec<CodeRef>> = Mutex::new(Vec::new());

/// The data whose addresses are in a method's code.
pub struct Attachments {
    /// Set when an assumption of the code has failed, so that its running frames deoptimise.
    pub is_invalid: LowBox<AtomicBool>,
    /// Code that was compiled quickly counts its calls and iterations down here.
    pub countdown: Option<LowBox<AtomicI32>>,
    pub caches: Vec<LowBox<InlineCache>>,
    /// Of [`Strength::Owned`](crate::root::Strength::Owned). Until the code is installed, something else must keep
    /// their objects alive.
    pub constants: Vec<Global>,
    /// The other objects that the code names. These roots belong to their classes.
    pub mirrors: Vec<Root>,
    /// Those of the classes that the code names, unless they are permanent.
    pub domains: Vec<&'static Domain>,
    /// The body that each of its scopes was compiled from.
    pub bodies: Box<[BodyRef]>,
    /// The methods in whose place it has an intrinsic or a routine. They are the JDK's.
    pub replaced: Vec<MethodRef>,
}

impl Default for Attachments {
    fn default() -> Self {
        let is_invalid = LowBox::new(AtomicBool::new(false));
        Self {
            is_invalid,
            countdown: None,
            caches: Vec::new(),
            constants: Vec::new(),
            mirrors: Vec::new(),
            domains: Vec::new(),
            bodies: Box::default(),
            replaced: Vec::new(),
        }
    }
}

pub struct CompiledMethod {
    pub start: usize,
    pub size: usize,
    /// The loop header at which it is entered, if it is for on-stack replacement.
    pub osr_bci: Option<u16>,
    pub map: CodeMap,
    pub attachments: Attachments,
    /// What only the compiler and the tiering policy understand.
    pub details: Box<dyn Any + Send + Sync>,
    is_retired: AtomicBool,
    has_frames: AtomicBool,
}

// SAFETY: `install` makes every compiled method, in the class space.
unsafe impl Low for CompiledMethod {}

impl CompiledMethod {
    /// Copies code to the code cache. Nothing calls it yet. The thread must be running.
    pub fn install(
        bytes: &[u8],
        osr_bci: Option<u16>,
        map: CodeMap,
        attachments: Attachments,
        details: Box<dyn Any + Send + Sync>,
    ) -> io::Result<CodeRef> {
        let (start, size) = (cache::store(bytes)?, bytes.len());
        let (is_retired, has_frames) = Default::default();
        let code = Self { start, size, osr_bci, map, attachments, details, is_retired, has_frames };
        let code = &space::allocate_slice(vec![code])[0];
        cache::set_owner(start, size, Some(code));
        ALL.lock().push(code);
        cache::publish(start, size).inspect_err(|_| _ = code.retire())?;
        Ok(code)
    }

    pub fn method(&self) -> MethodRef {
        self.body(0).method
    }

    /// Scope 0 is the compiled method's own.
    #[inline]
    pub fn body(&self, scope: u32) -> BodyRef {
        self.attachments.bodies[scope as usize]
    }

    /// The activations at a position, innermost first.
    #[inline]
    pub fn java_frames(&'static self, position: Position) -> impl Iterator<Item = JavaFrame> {
        std::iter::successors(Some(position), |at| self.map.scopes[at.scope as usize].caller)
            .map(|at| JavaFrame::new(self.body(at.scope), at.bci as u16))
    }

    /// Lets no more calls enter the code, which is freed once it has no frames. False if that was done already.
    pub fn retire(&self) -> bool {
        let (entry, order) = (&self.method().entry, Ordering::Relaxed);
        let _ = entry.compare_exchange(self.start, Method::interpreter_entry(), order, order);
        !self.is_retired.swap(true, order)
    }

    pub fn is_retired(&self) -> bool {
        self.is_retired.load(Ordering::Relaxed)
    }

    /// Notes that a marking has found a frame. True the first time, when its attachments are to be marked.
    pub(crate) fn mark(&self) -> bool {
        !self.has_frames.swap(true, Ordering::Relaxed)
    }

    pub(crate) fn unmark(&self) {
        self.has_frames.store(false, Ordering::Relaxed);
    }

    fn names_something_dead(&self, is_live: &impl Fn(Raw) -> bool) -> bool {
        let Attachments { constants, domains, bodies, .. } = &self.attachments;
        let tokens = bodies.iter().filter_map(|body| body.pool.token()?.raw());
        domains.iter().any(|domain| domain.is_unloading())
            || !constants.iter().filter_map(|root| root.raw()).chain(tokens).all(is_live)
    }
}

/// The thread must be running, and `visit` must neither install code nor reach a safepoint.
pub fn for_each(visit: impl FnMut(CodeRef)) {
    ALL.lock().iter().copied().for_each(visit);
}

/// Frees the code that has no frames and is retired or names something dead, once `announce` has been shown it.
/// Follows marking.
pub(crate) fn sweep(is_live: impl Fn(Raw) -> bool, announce: impl FnOnce(&[CodeRef])) {
    let is_dead = |code: &mut CodeRef| {
        !code.has_frames.swap(false, Ordering::Relaxed) && (code.is_retired() || code.names_something_dead(&is_live))
    };
    let dead: Vec<CodeRef> = ALL.lock().extract_if(.., is_dead).collect();
    ALL.lock().iter().flat_map(|code| &code.attachments.caches).for_each(|cache| cache.site.forget_unloading());
    announce(&dead);
    for code in dead {
        code.retire();
        if code.osr_bci.is_some() {
            code.body(0).profile.forget_entrance(code.start);
        }
        cache::set_owner(code.start, code.size, None);
        cache::release(code.start, code.size);
        // SAFETY: no frame, entry or table refers to the code any more.
        unsafe { space::free_slice(std::ptr::slice_from_raw_parts(code, 1)) }
    }
}
