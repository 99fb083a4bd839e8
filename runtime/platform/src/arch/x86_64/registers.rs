//! x86-64: the thread is in `r15`, and a call pushes its return address.

use std::arch::{asm, naked_asm};

use libc::{REG_R12, REG_R13, REG_R14, REG_R15, REG_RBP, REG_RBX, REG_RIP, REG_RSP};

use crate::arch::{Context, INTERPRET_STUB};

#[unsafe(naked)]
pub extern "C" fn interpreter_entry() {
    naked_asm!("jmp qword ptr [rip + {}]", sym INTERPRET_STUB)
}

/// Abandons the frames above a compiled one, and goes on at its handler.
///
/// # Safety
/// The frame must be on this thread's stack, with nothing above it that needs dropping.
pub unsafe fn land(thread: usize, frame_pointer: usize, stack_pointer: usize, handler: usize) -> ! {
    // SAFETY: by the caller's promise.
    unsafe {
        asm!(
            "mov rbp, rsi",
            "mov rsp, rdx",
            "jmp rcx",
            in("r15") thread,
            in("rsi") frame_pointer,
            in("rdx") stack_pointer,
            in("rcx") handler,
            options(noreturn),
        )
    }
}

impl Context<'_> {
    fn get(&self, register: i32) -> usize {
        self.0.uc_mcontext.gregs[register as usize] as usize
    }

    fn set(&mut self, register: i32, value: usize) {
        self.0.uc_mcontext.gregs[register as usize] = value as i64;
    }

    pub fn pc(&self) -> usize {
        self.get(REG_RIP)
    }

    pub fn set_pc(&mut self, pc: usize) {
        self.set(REG_RIP, pc);
    }

    pub fn frame_pointer(&self) -> usize {
        self.get(REG_RBP)
    }

    pub fn stack_pointer(&self) -> usize {
        self.get(REG_RSP)
    }

    pub fn integer_registers(&self) -> impl Iterator<Item = usize> {
        (0..REG_RSP).map(|register| self.get(register))
    }

    /// The caller's frame pointer and the return address, at any instruction of a function that Cranelift has made.
    ///
    /// # Safety
    /// The thread must be `offset` bytes into such a function.
    pub unsafe fn link(&self, offset: usize) -> [usize; 2] {
        let (top, frame) = (self.stack_pointer(), self.frame_pointer());
        // SAFETY: `push rbp` takes one byte, and the stack is aligned from there until `pop rbp`.
        unsafe {
            match offset {
                _ if !top.is_multiple_of(16) => [frame, *(top as *const usize)],
                1 => *(top as *const [usize; 2]),
                _ => *(frame as *const [usize; 2]),
            }
        }
    }

    /// The same if a function has not stored them, as far as registers can tell.
    pub fn link_in_registers(&self) -> Option<[usize; 2]> {
        None
    }

    /// The frame pointer of a caller with a frame of that size, if `slot` holds the address at which it goes on.
    ///
    /// # Safety
    /// The slot and the word below it must be on the stack.
    pub unsafe fn frame_of_caller(slot: usize, frame_size: usize) -> usize {
        slot + size_of::<usize>() + frame_size
    }

    pub fn thread(&self) -> usize {
        self.get(REG_R15)
    }

    /// Does what a call does before it jumps.
    ///
    /// # Safety
    /// The thread must be in the body of compiled code, which keeps nothing below the stack pointer.
    pub unsafe fn push_return_address(&mut self, address: usize) {
        self.set(REG_RSP, self.get(REG_RSP) - size_of::<usize>());
        // SAFETY: the word is in the red zone, which the signal's own frame leaves alone.
        unsafe { *(self.get(REG_RSP) as *mut usize) = address };
    }

    /// Does what a tail call does before it jumps, but for restoring registers.
    ///
    /// # Safety
    /// The thread must be in the body of compiled code.
    pub unsafe fn pop_frame(&mut self) {
        let frame = self.frame_pointer();
        // SAFETY: a frame pointer points at its caller's.
        self.set(REG_RBP, unsafe { *(frame as *const usize) });
        self.set(REG_RSP, frame + size_of::<usize>());
    }

    /// # Safety
    /// The context must be the kernel's.
    pub unsafe fn restore(&mut self, is_float: bool, number: u8, value: u64) {
        let register = match (is_float, number) {
            (false, 3) => REG_RBX,
            (false, 12) => REG_R12,
            (false, 13) => REG_R13,
            (false, 14) => REG_R14,
            _ => unreachable!("compiled code does not save register {number}"),
        };
        self.set(register, value as usize);
    }
}
