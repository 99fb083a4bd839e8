//! The System V convention. In `ArgumentRegisters`, `rax`, `rcx` and `rdx` are at 0, `rsi`, `rdi`, `r8` and `r9` at 48, and
//! `xmm0` to `xmm7` at 80.

use std::arch::naked_asm;

use crate::arch::{ArgumentRegisters, THUNK_BLOCK, THUNK_SIZE, Upcalls};

/// The class library's numbers for kinds of storage.
pub const STACK_STORAGE: i8 = 3;
pub const PLACEHOLDER_STORAGE: i8 = 4;
/// The registers of the first integer arguments.
pub const ARGUMENT_ORDER: [usize; 6] = [7, 6, 2, 1, 8, 9];
/// A function that puts its result in memory returns the address that it was given in `rdi`.
pub const RETURNED_POINTER: usize = 7;

/// Calls `function` with the registers and an even number of words on the stack, and saves its result registers.
///
/// # Safety
/// They must be arguments that the function can take.
#[unsafe(naked)]
pub unsafe extern "C" fn call(registers: &mut ArgumentRegisters, function: u64, stack: *const u64, words: usize) {
    naked_asm!(
        "push rbp; mov rbp, rsp; push rbx; push rbx",
        "mov rbx, rdi; mov r11, rsi",
        "jrcxz 3f",
        "2: push qword ptr [rdx + 8 * rcx - 8]; dec rcx; jnz 2b",
        "3: mov rax, [rbx]; mov rcx, [rbx + 8]; mov rdx, [rbx + 16]",
        "mov rsi, [rbx + 48]; mov rdi, [rbx + 56]; mov r8, [rbx + 64]; mov r9, [rbx + 72]",
        ".irp n, 0,1,2,3,4,5,6,7",
        r"movq xmm\n, qword ptr [rbx + 80 + 8 * \n]",
        ".endr",
        "call r11",
        "mov [rbx], rax; mov [rbx + 16], rdx; movq qword ptr [rbx + 80], xmm0; movq qword ptr [rbx + 88], xmm1",
        "mov rbx, [rbp - 8]; leave; ret",
    )
}

/// Entered from a thunk, with its upcall in `r10`.
///
/// # Safety
/// Only a thunk may jump here.
#[unsafe(naked)]
pub unsafe extern "C" fn upcall_trampoline<U: Upcalls>() {
    naked_asm!(
        "push rbp; mov rbp, rsp; sub rsp, {size}",
        "mov [rsp], rax; mov [rsp + 8], rcx; mov [rsp + 16], rdx",
        "mov [rsp + 48], rsi; mov [rsp + 56], rdi; mov [rsp + 64], r8; mov [rsp + 72], r9",
        ".irp n, 0,1,2,3,4,5,6,7",
        r"movq qword ptr [rsp + 80 + 8 * \n], xmm\n",
        ".endr",
        "mov rdi, r10; mov rsi, rsp; lea rdx, [rbp + 16]",
        "call {receive}",
        "mov rax, [rsp]; mov rdx, [rsp + 16]; movq xmm0, qword ptr [rsp + 80]; movq xmm1, qword ptr [rsp + 88]",
        "leave; ret",
        size = const size_of::<ArgumentRegisters>().next_multiple_of(16),
        receive = sym U::receive,
    )
}

pub fn thunk() -> [u8; THUNK_SIZE] {
    // A displacement counts from the end of its instruction.
    let ([a, b, c, d], [e, f, g, h]) =
        ((THUNK_BLOCK as u32 - 7).to_le_bytes(), (THUNK_BLOCK as u32 + 8 - 13).to_le_bytes());
    // mov r10, [upcall]; jmp [trampoline]; int3
    [0x4C, 0x8B, 0x15, a, b, c, d, 0xFF, 0x25, e, f, g, h, 0xCC, 0xCC, 0xCC]
}
