//! Recovering from a bus error on x86-64.

use std::arch::naked_asm;

use libc::{REG_RAX, REG_RBP, REG_RBX, REG_RCX, REG_RDI, REG_RDX, REG_RSI, REG_RSP};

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
        "push rbp; push rbx; push r12; push r13; push r14; push r15; push rax",
        "mov [rdx], rsp",
        "call rsi",
        "jmp {}",
        sym leave,
    )
}

#[unsafe(naked)]
unsafe extern "C" fn leave() {
    // `memmove` may have been copying backwards.
    naked_asm!("cld; pop rax; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret")
}

/// Returns from the [`call_recoverably`] that stored this stack pointer.
pub fn abandon(registers: &mut Context, stack_pointer: usize) {
    registers.0.uc_mcontext.gregs[REG_RSP as usize] = stack_pointer as i64;
    registers.set_pc(leave as *const () as usize);
}

/// Goes on after an instruction with a memory operand. An integer result is zero, since the code may rely on its range.
///
/// # Safety
/// The thread must be at such an instruction, of those that Cranelift emits.
pub unsafe fn skip_access(registers: &mut Context) {
    let mut pc = registers.pc();
    // SAFETY: no byte past the instruction is asked for.
    let mut next = || unsafe {
        pc += 1;
        *((pc - 1) as *const u8)
    };
    let (mut first, mut wide_immediate, mut is_high) = (next(), 4, false);
    loop {
        match first {
            0x66 => wide_immediate = 2,
            0x40..=0x4F => is_high = first & 4 != 0,
            0xF0 | 0xF2 | 0xF3 => {}
            _ => break,
        }
        first = next();
    }
    let (map, opcode) = match first {
        0x0F => match next() {
            0x38 => (2, next()),
            0x3A => (3, next()),
            opcode => (1, opcode),
        },
        // VEX with two or three bytes, and EVEX with four.
        0xC5 | 0xC4 | 0x62 => {
            let second = next();
            is_high = second & 0x80 == 0;
            (0..u8::from(first != 0xC5) + u8::from(first == 0x62)).for_each(|_| _ = next());
            (if first == 0xC5 { 1 } else { second & 3 }, next())
        }
        opcode => (0, opcode),
    };
    let operands = next();
    let (mode, register, memory) = (operands >> 6, operands >> 3 & 7, operands & 7);
    let displacement = match (mode, if memory == 4 { next() & 7 } else { memory }) {
        (0, 5) | (2, _) => 4,
        (1, _) => 1,
        _ => 0,
    };
    let immediate = match (map, opcode, register) {
        (0, 0x69 | 0x81 | 0xC7, _) | (0, 0xF7, 0) => wide_immediate,
        (0, 0x6B | 0x80 | 0x83 | 0xC0 | 0xC1 | 0xC6, _) | (0, 0xF6, 0) => 1,
        (1, 0x70 | 0xBA | 0xC2 | 0xC4 | 0xC6, _) | (3, ..) => 1,
        _ => 0,
    };
    registers.set_pc(pc + displacement + immediate);
    if let (0, 0x03 | 0x0B | 0x23 | 0x2B | 0x33 | 0x63 | 0x69 | 0x6B | 0x87 | 0x8B)
    | (1, 0x2C | 0x2D | 0x40..=0x4F | 0xAF | 0xB6..=0xB8 | 0xBC..=0xBF | 0xC1)
    | (2, 0xF2 | 0xF5 | 0xF7)
    | (3, 0xF0) = (map, opcode)
    {
        let low = [REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI];
        let index = if is_high { libc::REG_R8 + i32::from(register) } else { low[usize::from(register)] };
        registers.0.uc_mcontext.gregs[index as usize] = 0;
    }
}
