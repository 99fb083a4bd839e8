//! aarch64: the thread is in `x21`, and a call leaves its return address in the link register.

use std::arch::{asm, naked_asm};
use std::mem::offset_of;

use crate::arch::{Context, INTERPRET_STUB};

const THREAD: usize = 21;
const FRAME_POINTER: usize = 29;
const LINK: usize = 30;
/// The kernel's `fpsimd_context` is the first record after `pstate`, aligned to 16 bytes. Its registers follow a header
/// and two status words.
const VECTOR_REGISTERS: usize = (offset_of!(libc::mcontext_t, pstate) + 8).next_multiple_of(16) + 16;

#[unsafe(naked)]
pub extern "C" fn interpreter_entry() {
    naked_asm!("adrp x16, {0}", "ldr x16, [x16, :lo12:{0}]", "br x16", sym INTERPRET_STUB)
}

/// Abandons the frames above a compiled one, and goes on at its handler.
///
/// # Safety
/// The frame must be on this thread's stack, with nothing above it that needs dropping.
pub unsafe fn land(thread: usize, frame_pointer: usize, stack_pointer: usize, handler: usize) -> ! {
    // SAFETY: by the caller's promise.
    unsafe {
        asm!(
            "mov x29, x1",
            "mov sp, x2",
            "br x3",
            in("x21") thread,
            in("x1") frame_pointer,
            in("x2") stack_pointer,
            in("x3") handler,
            options(noreturn),
        )
    }
}

impl Context<'_> {
    pub fn pc(&self) -> usize {
        self.0.uc_mcontext.pc as usize
    }

    pub fn set_pc(&mut self, pc: usize) {
        self.0.uc_mcontext.pc = pc as u64;
    }

    pub fn frame_pointer(&self) -> usize {
        self.0.uc_mcontext.regs[FRAME_POINTER] as usize
    }

    pub fn stack_pointer(&self) -> usize {
        self.0.uc_mcontext.sp as usize
    }

    pub fn integer_registers(&self) -> impl Iterator<Item = usize> {
        self.0.uc_mcontext.regs.iter().map(|&register| register as usize)
    }

    /// The caller's frame pointer and the return address, at any instruction of a function that Cranelift has made.
    ///
    /// # Safety
    /// The thread must be `offset` bytes into such a function.
    pub unsafe fn link(&self, offset: usize) -> [usize; 2] {
        /// `ldp x29, x30, [sp], #16`
        const POP_FRAME: u32 = 0xA8C1_7BFD;
        // SAFETY: the first two instructions make the frame, and the last but one gives it up.
        unsafe {
            match offset < 8 || *((self.pc() - 4) as *const u32) == POP_FRAME {
                true => [self.frame_pointer(), self.0.uc_mcontext.regs[30] as usize],
                false => *(self.frame_pointer() as *const [usize; 2]),
            }
        }
    }

    /// The same if a function has not stored them, as far as registers can tell.
    pub fn link_in_registers(&self) -> Option<[usize; 2]> {
        Some([self.frame_pointer(), self.0.uc_mcontext.regs[30] as usize])
    }

    /// The frame pointer of a caller with a frame of that size, if `slot` holds the address at which it goes on.
    ///
    /// # Safety
    /// The slot and the word below it must be on the stack.
    pub unsafe fn frame_of_caller(slot: usize, _frame_size: usize) -> usize {
        // SAFETY: by the caller's promise.
        unsafe { *(slot as *const usize).sub(1) }
    }

    pub fn thread(&self) -> usize {
        self.0.uc_mcontext.regs[THREAD] as usize
    }

    /// Does what a call does before it jumps.
    ///
    /// # Safety
    /// The thread must be in the body of compiled code, which has saved the link register.
    pub unsafe fn push_return_address(&mut self, address: usize) {
        self.0.uc_mcontext.regs[LINK] = address as u64;
    }

    /// Does what a tail call does before it jumps, but for restoring registers.
    ///
    /// # Safety
    /// The thread must be in the body of compiled code.
    pub unsafe fn pop_frame(&mut self) {
        let (frame, context) = (self.frame_pointer(), &mut self.0.uc_mcontext);
        // SAFETY: a frame pointer points at its caller's, with the return address above.
        [context.regs[FRAME_POINTER], context.regs[LINK]] = unsafe { *(frame as *const [u64; 2]) };
        context.sp = frame as u64 + 16;
    }

    /// # Safety
    /// The context must be the kernel's.
    pub unsafe fn restore(&mut self, is_float: bool, number: u8, value: u64) {
        let (context, number) = (&mut self.0.uc_mcontext, usize::from(number));
        if is_float {
            // SAFETY: the context has all 32 vector registers there. Only the low half of each is callee-saved.
            unsafe { std::ptr::from_mut(context).byte_add(VECTOR_REGISTERS + 16 * number).cast::<u64>().write(value) };
        } else {
            context.regs[number] = value;
        }
    }
}
