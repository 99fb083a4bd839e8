//! The AAPCS64 convention. In `ArgumentRegisters`, `x0` to `x8` are at 0 and `d0` to `d7` at 80.

use std::arch::naked_asm;

use crate::arch::{ArgumentRegisters, THUNK_BLOCK, THUNK_SIZE, Upcalls};

/// The class library's numbers for kinds of storage.
pub const STACK_STORAGE: i8 = 2;
/// The registers of the first integer arguments.
pub const ARGUMENT_ORDER: [usize; 6] = [0, 1, 2, 3, 4, 5];
pub const PLACEHOLDER_STORAGE: i8 = 3;
/// A function that puts its result in memory returns nothing, so `x0` stays as it is.
pub const RETURNED_POINTER: usize = 0;

/// Calls `function` with the registers and an even number of words on the stack, and saves its result registers.
///
/// # Safety
/// They must be arguments that the function can take.
#[unsafe(naked)]
pub unsafe extern "C" fn call(registers: &mut ArgumentRegisters, function: u64, stack: *const u64, words: usize) {
    naked_asm!(
        "stp x29, x30, [sp, #-32]!; mov x29, sp; str x19, [sp, #16]",
        "mov x19, x0; mov x16, x1",
        "add x2, x2, x3, lsl #3; cbz x3, 3f",
        "2: ldp x9, x10, [x2, #-16]!; stp x9, x10, [sp, #-16]!; subs x3, x3, #2; b.ne 2b",
        "3: ldp x0, x1, [x19]; ldp x2, x3, [x19, #16]; ldp x4, x5, [x19, #32]; ldp x6, x7, [x19, #48]",
        "ldr x8, [x19, #64]",
        "ldp d0, d1, [x19, #80]; ldp d2, d3, [x19, #96]; ldp d4, d5, [x19, #112]; ldp d6, d7, [x19, #128]",
        "blr x16",
        "stp x0, x1, [x19]; stp d0, d1, [x19, #80]; stp d2, d3, [x19, #96]",
        "mov sp, x29; ldr x19, [sp, #16]; ldp x29, x30, [sp], #32; ret",
    )
}

/// Entered from a thunk, with its upcall in `x17`.
///
/// # Safety
/// Only a thunk may jump here.
#[unsafe(naked)]
pub unsafe extern "C" fn upcall_trampoline<U: Upcalls>() {
    naked_asm!(
        "stp x29, x30, [sp, #-16]!; mov x29, sp; sub sp, sp, #{size}",
        "stp x0, x1, [sp]; stp x2, x3, [sp, #16]; stp x4, x5, [sp, #32]; stp x6, x7, [sp, #48]; str x8, [sp, #64]",
        "stp d0, d1, [sp, #80]; stp d2, d3, [sp, #96]; stp d4, d5, [sp, #112]; stp d6, d7, [sp, #128]",
        "mov x0, x17; mov x1, sp; add x2, x29, #16",
        "bl {receive}",
        "ldp x0, x1, [sp]; ldp d0, d1, [sp, #80]; ldp d2, d3, [sp, #96]",
        "mov sp, x29; ldp x29, x30, [sp], #16; ret",
        size = const size_of::<ArgumentRegisters>().next_multiple_of(16),
        receive = sym U::receive,
    )
}

pub fn thunk() -> [u32; THUNK_SIZE / 4] {
    let load = |register: u32, distance: usize| 0x5800_0000 | (distance as u32 / 4) << 5 | register;
    // ldr x17, upcall; ldr x16, trampoline; br x16; brk #0
    [load(17, THUNK_BLOCK), load(16, THUNK_BLOCK + 8 - 4), 0xD61F_0200, 0xD420_0000]
}
