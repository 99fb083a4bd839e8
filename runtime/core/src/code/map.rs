//! What the compiler says about a method's frames.

use std::num::NonZeroU32;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::places::{Places, Position};

/// The bytes of one slot of a compiled frame.
pub const SLOT_SIZE: u32 = 8;
/// An access through null faults if its offset is less than this.
pub const NULL_PAGE_SIZE: u32 = 4096;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scope {
    /// Its address.
    pub method: u32,
    pub caller: Option<Position>,
}

/// A place at which a frame can be found while its thread is in the VM.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReturnSite {
    /// Of the return address, from the start of the code.
    pub offset: u32,
    pub position: Position,
    /// A range of [`CodeMap::roots`].
    pub roots: Range<u32>,
    /// The offset at which an exception lands, if the frame has any use for it.
    pub handler: Option<NonZeroU32>,
    /// The compiler's record of the locals there, if it has kept them.
    pub locals: Option<u16>,
}

impl ReturnSite {
    /// The return address of the call that a signal handler makes up for a trap. No real call has it, because none is
    /// one byte long.
    pub fn after_trap(offset: u32) -> u32 {
        offset + 1
    }
}

/// A callee-saved register that the prologue has stored.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SavedRegister {
    /// As instructions encode it.
    pub number: u8,
    pub is_float: bool,
    pub below_frame_pointer: u16,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CodeMap {
    /// The compiled method comes first.
    pub scopes: Box<[Scope]>,
    /// In order of offset.
    pub sites: Box<[ReturnSite]>,
    /// Slots that hold references.
    pub roots: Box<[u16]>,
    /// From the stack pointer to the frame pointer.
    pub frame_size: u32,
    /// From the first slot to the frame pointer.
    pub slots_below_frame_pointer: u32,
    pub saved_registers: Box<[SavedRegister]>,
    pub places: Places,
}

impl CodeMap {
    #[inline]
    pub fn site(&self, offset: u32) -> Option<&ReturnSite> {
        self.sites.binary_search_by_key(&offset, |site| site.offset).ok().map(|nth| &self.sites[nth])
    }

    pub fn roots_at(&self, site: &ReturnSite) -> &[u16] {
        &self.roots[site.roots.start as usize..site.roots.end as usize]
    }

    #[inline]
    pub fn slot_address(&self, frame_pointer: usize, slot: u16) -> usize {
        frame_pointer - self.slots_below_frame_pointer as usize + usize::from(slot) * SLOT_SIZE as usize
    }
}
