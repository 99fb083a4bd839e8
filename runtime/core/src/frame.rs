//! Frames, and the one walk over them that serves the collector, stack traces and security checks.
//!
//! The interpreter has its own stack, which grows upwards. A callee's locals start at the caller's arguments:
//!
//! ```text
//! | locals | lock | Frame | operand stack: ... arguments |
//!                                            | locals ... | Frame | ...
//! ```
//!
//! Marker frames on that stack say where the VM called Java and where a run of compiled frames lies on the native
//! stack. A run is walked from the frame pointer that its last call into the VM left in `Thread::exit_fp`.

use peaberry_classfile::BasicType;
use peaberry_layout::FRAME_SLOTS;
use std::ops::ControlFlow;

use crate::body::Word;
use crate::class::{MethodRef, PoolRef};
use crate::code::{CodeRef, CompiledFrame, CompiledFrames};
use crate::handle::Slot;
use crate::loader::Domain;
use crate::space::Low;
use crate::{Body, BodyRef, JavaFrame, Method};

const _: () = assert!(size_of::<Frame>() == FRAME_SLOTS * size_of::<u64>());

#[repr(C)]
pub struct Frame {
    pub caller: *mut Frame,
    /// The address of its method, or zero in a marker.
    method: u32,
    /// That of the body that it runs, or zero if it has none.
    body: u32,
    /// The instruction being executed. Null while the frame holds nothing but arguments: in a native method, and
    /// before the first instruction. In a marker, [`Frame::COMPILED`] or where the interpreter goes on return.
    pub pc: *const Word,
    /// The first local. In a marker of compiled frames, the `exit_fp` of the run below.
    pub registers: *mut u64,
}

impl Frame {
    /// The `pc` of a marker that stands for a run of compiled frames.
    pub const COMPILED: *const Word = std::ptr::dangling();

    /// A frame that is yet to run its first instruction.
    #[inline(always)]
    pub fn new(caller: *mut Self, method: Option<MethodRef>, body: Option<BodyRef>, registers: *mut u64) -> Self {
        let (method, body) = (method.map_or(0, Method::address), body.map_or(0, Body::address));
        Self { caller, method, body, pc: std::ptr::null(), registers }
    }

    /// The marker of a run of compiled frames that is about to begin, after one that left with `exit_fp`.
    #[inline(always)]
    pub fn of_compiled_run(caller: *mut Self, exit_fp: usize) -> Self {
        Self { pc: Self::COMPILED, ..Self::new(caller, None, None, exit_fp as *mut u64) }
    }

    /// `None` in a marker.
    #[inline(always)]
    pub fn method(&self) -> Option<MethodRef> {
        // SAFETY: a frame keeps its class loaded.
        (self.method != 0).then(|| unsafe { Method::from_address(self.method) })
    }

    /// `None` in a marker and in a native method.
    #[inline(always)]
    pub fn body(&self) -> Option<BodyRef> {
        // SAFETY: as above, and it keeps its version.
        (self.body != 0).then(|| unsafe { Body::from_address(self.body) })
    }

    /// Where the next frame's slots can start without overlapping this one.
    #[inline]
    pub fn end(&self) -> *mut u64 {
        match self.body().filter(|_| !self.pc.is_null()) {
            Some(code) => self.registers.wrapping_add(code.frame_slots as usize),
            None => std::ptr::from_ref(self).wrapping_add(1).cast_mut().cast(),
        }
    }

    /// `None` for a marker.
    pub fn java_frame(&self) -> Option<JavaFrame> {
        let at = self.body().map(|body| (body, if self.pc.is_null() { 0 } else { body.bci_at(self.pc) }));
        Some(JavaFrame { method: self.method()?, at })
    }

    /// Visits the references in slots below `limit`; those from there on belong to the callee.
    fn for_each_root(&self, method: MethodRef, limit: *const u64, visit: &mut dyn FnMut(&Slot)) {
        let mut visit_register = |register: usize| {
            let slot = self.registers.wrapping_add(register);
            if slot.cast_const() < limit {
                // SAFETY: the map says that the slot holds a reference, and `Slot` has its layout.
                visit(unsafe { &*slot.cast() });
            }
        };
        match self.body().filter(|_| !self.pc.is_null()) {
            Some(code) => code.for_each_reference(self.pc, visit_register),
            None => {
                let mut register = 0;
                for argument in method.argument_types() {
                    if argument == BasicType::Reference {
                        visit_register(register);
                    }
                    register += argument.slots() as usize;
                }
            }
        }
    }
}

/// A frame as it lies in memory.
pub enum PhysicalFrame<'a> {
    Interpreted(&'a Frame, MethodRef),
    Compiled(CompiledFrame),
}

/// What a frame keeps from being freed: its class, with its version if that is not the first, or its code and all that this names.
#[derive(Clone, Copy)]
pub(crate) enum Keeper {
    Domain(&'static Domain),
    Version(PoolRef),
    Code(CodeRef),
}

impl PartialEq for Keeper {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Domain(mine), Self::Domain(theirs)) => std::ptr::eq(mine, theirs),
            (Self::Version(mine), Self::Version(theirs)) => std::ptr::eq(mine, theirs),
            (Self::Code(mine), Self::Code(theirs)) => std::ptr::eq(mine, theirs),
            _ => false,
        }
    }
}

/// The frames of a thread that is the caller's own or is stopped.
#[derive(Clone, Copy)]
pub struct Stack<'a> {
    top: Option<&'a Frame>,
    exit_fp: usize,
}

impl<'a> Stack<'a> {
    /// # Safety
    /// The frames must be intact, and stay so while they are walked.
    pub unsafe fn from_parts(top: *const Frame, exit_fp: usize) -> Self {
        // SAFETY: by the caller's promise.
        Self { top: unsafe { top.as_ref() }, exit_fp }
    }

    /// Innermost first.
    pub fn physical_frames(self) -> impl Iterator<Item = PhysicalFrame<'a>> {
        let Self { top: mut next, mut exit_fp } = self;
        let mut run: Option<CompiledFrames> = None;
        std::iter::from_fn(move || {
            loop {
                if let Some(frame) = run.as_mut().and_then(Iterator::next) {
                    return Some(PhysicalFrame::Compiled(frame));
                }
                run = None;
                let frame = next?;
                // SAFETY: a frame's caller is intact for as long as the frame is.
                next = unsafe { frame.caller.as_ref() };
                if let Some(method) = frame.method() {
                    return Some(PhysicalFrame::Interpreted(frame, method));
                } else if frame.pc == Frame::COMPILED {
                    // SAFETY: the run has called the VM, or there would be nobody to walk it.
                    run = Some(unsafe { CompiledFrames::from_exit(exit_fp) });
                    exit_fp = frame.registers as usize;
                }
            }
        })
    }

    /// Innermost first.
    pub fn java_frames(self) -> impl Iterator<Item = JavaFrame> + use<'a> {
        self.physical_frames().flat_map(|frame| {
            let (interpreted, compiled) = match frame {
                PhysicalFrame::Interpreted(frame, _) => (frame.java_frame(), None),
                PhysicalFrame::Compiled(frame) => (None, Some(frame.java_frames())),
            };
            interpreted.into_iter().chain(compiled.into_iter().flatten())
        })
    }

    /// The same until `visit` breaks, and faster.
    #[inline]
    pub fn try_each_java_frame(self, mut visit: impl FnMut(JavaFrame) -> ControlFlow<()>) {
        let _ = self.physical_frames().try_for_each(|frame| match frame {
            PhysicalFrame::Interpreted(frame, _) => frame.java_frame().map_or(ControlFlow::Continue(()), &mut visit),
            PhysicalFrame::Compiled(frame) => frame.java_frames().try_for_each(&mut visit),
        });
    }

    pub(crate) fn keepers(self) -> impl Iterator<Item = Keeper> + use<'a> {
        self.physical_frames().filter_map(|frame| match frame {
            PhysicalFrame::Interpreted(frame, method) => match frame.body().filter(|body| !body.pool.is_first()) {
                Some(body) => Some(Keeper::Version(body.pool)),
                None => Some(method.holder().domain).filter(|domain| !domain.is_permanent).map(Keeper::Domain),
            },
            PhysicalFrame::Compiled(frame) => Some(Keeper::Code(frame.code)),
        })
    }

    /// Visits each slot that holds a reference, once.
    pub fn for_each_root(self, visit: &mut dyn FnMut(&Slot)) {
        let mut limit = usize::MAX as *const u64;
        for frame in self.physical_frames() {
            match frame {
                PhysicalFrame::Interpreted(frame, method) => {
                    frame.for_each_root(method, limit, visit);
                    limit = frame.registers;
                }
                PhysicalFrame::Compiled(frame) => frame.for_each_root(visit),
            }
        }
    }
}
