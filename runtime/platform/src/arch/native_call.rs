//! Calling a C function whose arguments are known only at run time.

use std::arch::asm;

use smallvec::SmallVec;

const INTEGER_REGISTERS: usize = if cfg!(target_arch = "aarch64") { 8 } else { 6 };

const FLOAT_REGISTERS: usize = 8;

/// The arguments of a C call, where the platform's convention puts them.
#[derive(Default)]
pub struct NativeCall {
    integers: [u64; INTEGER_REGISTERS],
    floats: [u64; FLOAT_REGISTERS],
    integer_count: usize,
    float_count: usize,
    stack: SmallVec<[u64; 4]>,
}

impl NativeCall {
    #[inline(always)]
    pub fn push(&mut self, is_float: bool, bits: u64) {
        let (registers, count): (&mut [u64], _) = match is_float {
            true => (&mut self.floats, &mut self.float_count),
            false => (&mut self.integers, &mut self.integer_count),
        };
        match registers.get_mut(*count) {
            Some(register) => *register = bits,
            None => self.stack.push(bits),
        }
        *count += 1;
    }

    /// Gives the integer and the floating-point result register.
    ///
    /// # Safety
    /// `function` must take these arguments.
    #[inline(always)]
    pub unsafe fn run(&self, function: usize) -> (u64, u64) {
        let (i, f, integer, float): (_, _, u64, f64);
        (i, f) = (&self.integers, self.floats.map(f64::from_bits));
        // SAFETY: by the caller's promise. The stack stays aligned to 16 bytes, and is restored from a register that
        // the callee saves.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "mov r12, rsp",
                "test r10, 1; jz 3f",
                "push rax; jmp 3f",
                "2: push qword ptr [r11 + 8 * r10]",
                "3: dec r10; jns 2b",
                "call rax",
                "mov rsp, r12",
                inout("rax") function => integer, in("r10") self.stack.len(), in("r11") self.stack.as_ptr(), out("r12") _,
                in("rdi") i[0], in("rsi") i[1], in("rdx") i[2], in("rcx") i[3], in("r8") i[4], in("r9") i[5],
                inout("xmm0") f[0] => float, in("xmm1") f[1], in("xmm2") f[2], in("xmm3") f[3],
                in("xmm4") f[4], in("xmm5") f[5], in("xmm6") f[6], in("xmm7") f[7],
                clobber_abi("C"),
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "mov x20, sp",
                "sub x12, x20, x10, lsl #3; and sp, x12, #-16",
                "b 3f",
                "2: ldr x12, [x11, x10, lsl #3]; str x12, [sp, x10, lsl #3]",
                "3: subs x10, x10, #1; b.pl 2b",
                "blr x9",
                "mov sp, x20",
                in("x9") function, in("x10") self.stack.len(), in("x11") self.stack.as_ptr(), out("x20") _,
                inout("x0") i[0] => integer, in("x1") i[1], in("x2") i[2], in("x3") i[3],
                in("x4") i[4], in("x5") i[5], in("x6") i[6], in("x7") i[7],
                inout("v0") f[0] => float, in("v1") f[1], in("v2") f[2], in("v3") f[3],
                in("v4") f[4], in("v5") f[5], in("v6") f[6], in("v7") f[7],
                clobber_abi("C"),
            );
        }
        (integer, float.to_bits())
    }
}
