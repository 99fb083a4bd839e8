//! An entry for each function of a table, which has its arguments inspected and then goes on to it with them unchanged.

use std::arch::naked_asm;

const ENTRY_SIZE: usize = if cfg!(target_arch = "x86_64") { 11 } else { 8 };

pub trait Inspector {
    /// How many functions the table has.
    const COUNT: usize;

    /// Gives the function to go on to. `registers` are the first integer arguments.
    extern "C" fn inspect(index: usize, registers: &[u64; 6]) -> usize;
}

pub fn inspected_entry<I: Inspector>(index: usize) -> usize {
    entries::<I> as *const () as usize + index * ENTRY_SIZE
}

/// Each puts its index in a scratch register. The frame is that of `trampoline!`.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn entries<I: Inspector>() {
    naked_asm!(
        ".set .Ljni_index, 0",
        ".rept {count}",
        "mov r11d, offset .Ljni_index",
        // A `jmp` that is five bytes long however near its target is.
        ".byte 0xE9; .long 2f - . - 4",
        ".set .Ljni_index, .Ljni_index + 1",
        ".endr",
        "2: push rbp; mov rbp, rsp; sub rsp, 208",
        "mov [rsp + 32], rdi; mov [rsp + 40], rsi; mov [rsp + 48], rdx",
        "mov [rsp + 56], rcx; mov [rsp + 64], r8; mov [rsp + 72], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        r"movaps [rsp + 80 + 16 * \n], xmm\n",
        ".endr",
        "mov rdi, r11; lea rsi, [rsp + 32]",
        "call {inspect}",
        "mov rdi, [rsp + 32]; mov rsi, [rsp + 40]; mov rdx, [rsp + 48]",
        "mov rcx, [rsp + 56]; mov r8, [rsp + 64]; mov r9, [rsp + 72]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        r"movaps xmm\n, [rsp + 80 + 16 * \n]",
        ".endr",
        "leave; jmp rax",
        count = const I::COUNT,
        inspect = sym I::inspect,
    )
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn entries<I: Inspector>() {
    naked_asm!(
        ".set .Ljni_index, 0",
        ".rept {count}",
        "mov x9, #.Ljni_index; b 2f",
        ".set .Ljni_index, .Ljni_index + 1",
        ".endr",
        "2: stp x29, x30, [sp, #-208]!; mov x29, sp",
        "stp x0, x1, [sp, #16]; stp x2, x3, [sp, #32]; stp x4, x5, [sp, #48]; stp x6, x7, [sp, #64]",
        "stp q0, q1, [sp, #80]; stp q2, q3, [sp, #112]; stp q4, q5, [sp, #144]; stp q6, q7, [sp, #176]",
        "mov x0, x9; add x1, sp, #16",
        "bl {inspect}",
        "mov x16, x0",
        "ldp x0, x1, [sp, #16]; ldp x2, x3, [sp, #32]; ldp x4, x5, [sp, #48]; ldp x6, x7, [sp, #64]",
        "ldp q0, q1, [sp, #80]; ldp q2, q3, [sp, #112]; ldp q4, q5, [sp, #144]; ldp q6, q7, [sp, #176]",
        "ldp x29, x30, [sp], #208; br x16",
        count = const I::COUNT,
        inspect = sym I::inspect,
    )
}
