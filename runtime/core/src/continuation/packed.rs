//! The words of a suspended continuation, away from its region.

use std::cell::Cell;
use std::mem::offset_of;
use std::time::Instant;

use super::region::Region;
use crate::frame::{Keeper, Stack};
use crate::handle::Slot;
use crate::thread::Thread;

const WORD: usize = size_of::<usize>();

pub(super) struct Packed {
    /// The native stack and the thread without its arguments, then the interpreter's stack.
    words: Box<[Cell<usize>]>,
    native_words: usize,
    /// The references: in `words`, or among the thread's handles. Frames cannot be walked here.
    slots: Box<[*const Slot]>,
    pub keepers: Box<[Keeper]>,
    pub since: Instant,
}

// SAFETY: the slots belong to the continuation, whose lock guards them.
unsafe impl Send for Packed {}

fn native_end(region: Region) -> usize {
    region.thread_address() + offset_of!(Thread, args)
}

impl Packed {
    /// The region's contents must be in place. They are not needed afterwards.
    pub fn new(region: Region) -> Self {
        let thread = region.thread();
        thread.handles.shrink();
        // SAFETY: a suspended thread's top frame is intact.
        let frames_end = unsafe { (*thread.top_frame.get()).end() } as usize;
        let parts = [thread.nesting.stack_pointer.get()..native_end(region), region.frames().start..frames_end];
        let (native_words, frame_words) = (parts[0].len() / WORD, parts[1].len() / WORD);
        let words: Box<[Cell<usize>]> = vec![Cell::new(0); native_words + frame_words].into();
        let copies = [words.as_ptr() as usize, words.as_ptr() as usize + parts[0].len()];
        for (part, copy) in parts.iter().zip(copies) {
            // SAFETY: the words have room for both parts.
            unsafe { std::ptr::copy_nonoverlapping(part.start as *const u8, copy as *mut u8, part.len()) };
        }
        let mut slots = Vec::with_capacity(64);
        thread.for_each_root(&mut |slot| {
            let address = slot.address();
            let moved = parts.iter().zip(copies).find(|(part, _)| part.contains(&address));
            let address = moved.map_or(address, |(part, copy)| copy + (address - part.start));
            slots.extend(slot.raw().map(|_| address as *const Slot));
        });
        let mut keepers: Vec<_> = Stack::of(thread).keepers().collect();
        keepers.dedup();
        Self { words, native_words, slots: slots[..].into(), keepers: keepers.into(), since: Instant::now() }
    }

    pub fn unpack(self, region: Region) {
        let (native, frames) = self.words.split_at(self.native_words);
        for (part, start) in [(native, native_end(region) - size_of_val(native)), (frames, region.frames().start)] {
            // SAFETY: that is where the words came from.
            unsafe { std::ptr::copy_nonoverlapping(part.as_ptr(), start as *mut Cell<usize>, part.len()) };
        }
    }

    pub fn for_each_slot(&self, visit: &mut dyn FnMut(&Slot)) {
        // SAFETY: the words and the handles live as long as this does.
        self.slots.iter().for_each(|&slot| visit(unsafe { &*slot }));
    }
}
