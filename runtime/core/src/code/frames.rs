//! Walking compiled frames. On both architectures a frame pointer points at its caller's, with the return address above.

use super::{CodeRef, ReturnSite, cache};
use crate::handle::Slot;
use crate::object::Obj;
use crate::{JavaFrame, Mutator};

/// One frame of compiled code, stopped in a call.
#[derive(Clone, Copy)]
pub struct CompiledFrame {
    pub code: CodeRef,
    pub site: &'static ReturnSite,
    pub frame_pointer: usize,
}

impl CompiledFrame {
    /// The methods that the frame stands for, innermost first.
    #[inline]
    pub fn java_frames(&self) -> impl Iterator<Item = JavaFrame> + use<> {
        self.code.java_frames(self.site.position)
    }

    /// `None` also if the slot holds no reference at this site.
    pub fn reference_in<'a>(&self, thread: &'a Mutator, slot: u16) -> Option<Obj<'a>> {
        let map = &self.code.map;
        // SAFETY: the map says that this slot of the frame holds a reference.
        let read = || unsafe { &*(map.slot_address(self.frame_pointer, slot) as *const Slot) }.get(thread);
        map.roots_at(self.site).contains(&slot).then(read)?
    }

    pub fn for_each_root(&self, visit: &mut dyn FnMut(&Slot)) {
        let map = &self.code.map;
        for &slot in map.roots_at(self.site) {
            // SAFETY: the map says that this slot of the frame holds a reference.
            visit(unsafe { &*(map.slot_address(self.frame_pointer, slot) as *const Slot) });
        }
    }
}

/// A run of compiled frames, innermost first. It ends at the stub through which the VM called it.
pub struct CompiledFrames {
    /// The frame pointer of the frame that the next one has called.
    callee: usize,
}

impl CompiledFrames {
    /// # Safety
    /// `exit_fp` must be the frame pointer of the stub through which the run called the VM.
    pub unsafe fn from_exit(exit_fp: usize) -> Self {
        Self { callee: exit_fp }
    }

    /// That of the next frame or, after the last, of the entry stub.
    #[inline]
    pub fn frame_pointer(&self) -> usize {
        self.link()[0]
    }

    #[inline]
    fn link(&self) -> [usize; 2] {
        // SAFETY: the callee is an intact frame.
        unsafe { *(self.callee as *const [usize; 2]) }
    }
}

impl Iterator for CompiledFrames {
    type Item = CompiledFrame;

    #[inline]
    fn next(&mut self) -> Option<CompiledFrame> {
        let [frame_pointer, return_address] = self.link();
        let code = cache::find(return_address)?;
        let site = code.map.site((return_address - code.start) as u32).expect("every call that can stop has a map");
        self.callee = frame_pointer;
        Some(CompiledFrame { code, site, frame_pointer })
    }
}
