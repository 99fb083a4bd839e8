//! The addresses that C calls to reach an upcall.
//!
//! Every thunk is the same few instructions, which load the upcall and the trampoline's address from the block of
//! data after their block of code. So code is written once, and making a stub only writes data.

use std::collections::VecDeque;
use std::io;
use std::marker::PhantomData;

use rustc_hash::FxHashSet;
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};

use crate::arch::{self, THUNK_BLOCK as BLOCK, THUNK_SIZE as SIZE, Upcalls};

#[repr(C)]
struct Data<U> {
    upcall: *mut U,
    trampoline: unsafe extern "C" fn(),
}

pub struct Thunks<U> {
    /// The longest unused first, so that a call of a freed stub is likely to be noticed.
    free: VecDeque<usize>,
    used: FxHashSet<usize>,
    upcalls: PhantomData<Box<U>>,
}

impl<U> Default for Thunks<U> {
    fn default() -> Self {
        Self { free: VecDeque::new(), used: FxHashSet::default(), upcalls: PhantomData }
    }
}

impl<U: Upcalls> Thunks<U> {
    pub fn allocate(&mut self, upcall: U) -> io::Result<usize> {
        if self.free.is_empty() {
            let block = map_block()?;
            self.free.extend((block..block + BLOCK).step_by(SIZE));
        }
        let thunk = self.free.pop_front().expect("there is a free thunk");
        self.used.insert(thunk);
        let data = Data { upcall: Box::into_raw(Box::new(upcall)), trampoline: arch::upcall_trampoline::<U> };
        // SAFETY: this is the data of a thunk that nobody calls yet.
        unsafe { ((thunk + BLOCK) as *mut Data<U>).write(data) };
        Ok(thunk)
    }

    /// `None` if that is not the address of a thunk in use.
    pub fn free(&mut self, thunk: usize) -> Option<Box<U>> {
        self.used.take(&thunk)?;
        self.free.push_back(thunk);
        // SAFETY: `allocate` put a box there.
        Some(unsafe { Box::from_raw(std::mem::take(&mut (*((thunk + BLOCK) as *mut Data<U>)).upcall)) })
    }
}

fn map_block() -> io::Result<usize> {
    // SAFETY: only the new mapping is touched.
    unsafe {
        let writable = ProtFlags::READ | ProtFlags::WRITE;
        let block = mm::mmap_anonymous(std::ptr::null_mut(), 2 * BLOCK, writable, MapFlags::PRIVATE)?;
        std::slice::from_raw_parts_mut(block.cast(), BLOCK / SIZE).fill(arch::thunk());
        // Linux brings the instruction cache up to date when it first makes a page executable.
        mm::mprotect(block, BLOCK, MprotectFlags::READ | MprotectFlags::EXEC)?;
        Ok(block as usize)
    }
}
