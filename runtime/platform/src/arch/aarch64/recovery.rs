//! Recovering from a bus error on aarch64.

use std::arch::naked_asm;

use crate::arch::Context;

/// Saves the callee-saved registers, stores the stack pointer at `recovery`, and calls `function(body)`.
///
/// # Safety
/// `recovery` must be valid for writing.
#[unsafe(naked)]
pub unsafe extern "C" fn call_recoverably(
    body: &mut &mut dyn FnMut(),
    function: extern "C" fn(&mut &mut dyn FnMut()),
    recovery: *mut usize,
) {
    naked_asm!(
        "stp x29, x30, [sp, #-160]!",
        "stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]; stp x23, x24, [sp, #48]",
        "stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]",
        "stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]",
        "mov x29, sp; str x29, [x2]",
        "blr x1",
        "b {}",
        sym leave,
    )
}

#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(
        "ldp x19, x20, [sp, #16]; ldp x21, x22, [sp, #32]; ldp x23, x24, [sp, #48]",
        "ldp x25, x26, [sp, #64]; ldp x27, x28, [sp, #80]",
        "ldp d8, d9, [sp, #96]; ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]",
        "ldp x29, x30, [sp], #160; ret",
    )
}

/// Returns from the [`call_recoverably`] that stored this stack pointer.
pub fn abandon(registers: &mut Context, stack_pointer: usize) {
    registers.0.uc_mcontext.sp = stack_pointer as u64;
    registers.set_pc(leave as *const () as usize);
}

/// Goes on after a load or store. An integer result is zero, since the code may rely on its range.
///
/// # Safety
/// The thread must be at such an instruction, of those that Cranelift emits.
pub unsafe fn skip_access(registers: &mut Context) {
    // SAFETY: by the caller's promise.
    let instruction = unsafe { *(registers.pc() as *const u32) };
    let is = |mask: u32, pattern: u32| instruction & mask == pattern;
    let result = if is(0x3FE0_0000, 0x0800_0000) {
        // `stlxr` reports success, or its loop would never end.
        Some(instruction >> 16)
    } else {
        let is_ordered_load = is(0x3F60_0000, 0x0840_0000);
        let is_plain_load = is(0x3C00_0000, 0x3800_0000) && !is(0x00C0_0000, 0);
        (is_ordered_load || is_plain_load).then_some(instruction)
    };
    if let Some(register) = result.and_then(|field| registers.0.uc_mcontext.regs.get_mut(field as usize & 31)) {
        *register = 0;
    }
    registers.set_pc(registers.pc() + 4);
}
