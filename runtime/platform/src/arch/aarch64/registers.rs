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
