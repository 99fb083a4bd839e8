//! Switching stacks on x86-64.

use std::arch::naked_asm;

/// Pushes the callee-saved registers, stores the stack pointer at `save`, and undoes the same on the other stack.
///
/// # Safety
/// `to` must have been stored by this function or point at a [`first_frame`], and be used once.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(save: *mut usize, to: usize) {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rdi], rsp; mov rsp, rsi",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret",
    )
}

/// What the top of a new stack holds, so that switching to it calls `function(first, second)`.
pub fn first_frame(function: usize, first: usize, second: usize) -> [usize; 7] {
    #[unsafe(naked)]
    unsafe extern "C" fn start() {
        naked_asm!("mov rdi, r12; mov rsi, r13; call rbx; ud2")
    }
    [0, 0, second, first, function, 0, start as *const () as usize]
}

/// Calls `function(argument)` with the stack pointer at `top`.
///
/// # Safety
/// The stack below `top`, which is a multiple of 16, must be free and large enough.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on(argument: *mut (), function: unsafe extern "C" fn(*mut ()), top: usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16",
        "mov rbp, rsp; .cfi_def_cfa_register rbp",
        "mov rsp, rdx; call rsi",
        "leave; .cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}
