//! Switching stacks on aarch64.

use std::arch::naked_asm;

/// Pushes the callee-saved registers, stores the stack pointer at `save`, and undoes the same on the other stack.
///
/// # Safety
/// `to` must have been stored by this function or point at a [`first_frame`], and be used once.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(save: *mut usize, to: usize) {
    naked_asm!(
        "stp x29, x30, [sp, #-160]!",
        "stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]; stp x23, x24, [sp, #48]",
        "stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]",
        "stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]",
        "mov x9, sp; str x9, [x0]; mov sp, x1",
        "ldp x19, x20, [sp, #16]; ldp x21, x22, [sp, #32]; ldp x23, x24, [sp, #48]",
        "ldp x25, x26, [sp, #64]; ldp x27, x28, [sp, #80]",
        "ldp d8, d9, [sp, #96]; ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]",
        "ldp x29, x30, [sp], #160; ret",
    )
}

/// What the top of a new stack holds, so that switching to it calls `function(first, second)`.
pub fn first_frame(function: usize, first: usize, second: usize) -> [usize; 20] {
    #[unsafe(naked)]
    unsafe extern "C" fn start() {
        naked_asm!("mov x0, x20; mov x1, x21; blr x19; brk #0")
    }
    let mut frame = [0; 20];
    frame[1..5].copy_from_slice(&[start as *const () as usize, function, first, second]);
    frame
}

/// Calls `function(argument)` with the stack pointer at `top`.
///
/// # Safety
/// The stack below `top`, which is a multiple of 16, must be free and large enough.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on(argument: *mut (), function: unsafe extern "C" fn(*mut ()), top: usize) {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp; .cfi_def_cfa x29, 16; .cfi_offset x30, -8; .cfi_offset x29, -16",
        "mov sp, x2; blr x1",
        "mov sp, x29; ldp x29, x30, [sp], #16",
        "ret",
        ".cfi_endproc",
    )
}
