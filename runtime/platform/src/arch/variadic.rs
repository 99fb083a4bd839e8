//! C's variadic functions, which Rust cannot define.
//!
//! A trampoline saves the argument registers as a C compiler would and passes on a `va_list` that starts at the
//! very first argument, so one trampoline serves any number of fixed parameters.

/// The `va_list` of the System V ABI.
#[cfg(target_arch = "x86_64")]
#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    registers: *const u8,
}

/// The `va_list` of AAPCS64. Its offsets count up to zero.
#[cfg(target_arch = "aarch64")]
#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    stack: *const u64,
    integers_end: *const u8,
    floats_end: *const u8,
    integer_offset: i32,
    float_offset: i32,
}

impl VaList {
    /// Where the next register of that class was saved, unless all are used up.
    #[cfg(target_arch = "x86_64")]
    fn next_register(&mut self, is_float: bool) -> Option<*const u8> {
        let (offset, size, end) =
            if is_float { (&mut self.float_offset, 16, 176) } else { (&mut self.integer_offset, 8, 48) };
        (*offset < end).then(|| self.registers.wrapping_add(std::mem::replace(offset, *offset + size) as usize))
    }

    #[cfg(target_arch = "aarch64")]
    fn next_register(&mut self, is_float: bool) -> Option<*const u8> {
        let (offset, size, end) = match is_float {
            true => (&mut self.float_offset, 16, self.floats_end),
            false => (&mut self.integer_offset, 8, self.integers_end),
        };
        (*offset < 0).then(|| end.wrapping_offset(std::mem::replace(offset, *offset + size) as isize))
    }

    unsafe fn read<T>(&mut self, is_float: bool) -> T {
        let place = self.next_register(is_float).unwrap_or_else(|| {
            self.stack = self.stack.wrapping_add(1);
            self.stack.wrapping_sub(1).cast()
        });
        // SAFETY: by the promise of `next` or `next_double`.
        unsafe { place.cast::<T>().read() }
    }

    /// # Safety
    /// The next argument must be a `T`, which is an integer or a pointer.
    pub unsafe fn next<T>(&mut self) -> T {
        // SAFETY: by the caller's promise.
        unsafe { self.read(false) }
    }

    /// # Safety
    /// The next argument must be a double, or a float that C has promoted to one.
    pub unsafe fn next_double(&mut self) -> f64 {
        // SAFETY: by the caller's promise.
        unsafe { self.read(true) }
    }
}

/// The body of a naked function that takes any arguments and calls `extern "C" fn(&mut VaList)` with them.
#[cfg(target_arch = "x86_64")]
#[macro_export]
macro_rules! trampoline {
    ($target:path) => {
        std::arch::naked_asm!(
            "push rbp",
            "mov rbp, rsp",
            "sub rsp, 208",
            "mov [rsp + 32], rdi; mov [rsp + 40], rsi; mov [rsp + 48], rdx",
            "mov [rsp + 56], rcx; mov [rsp + 64], r8; mov [rsp + 72], r9",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movaps [rsp + 80 + 16 * \\n], xmm\\n",
            ".endr",
            "mov dword ptr [rsp], 0",
            "mov dword ptr [rsp + 4], 48",
            "lea rax, [rbp + 16]; mov [rsp + 8], rax",
            "lea rax, [rsp + 32]; mov [rsp + 16], rax",
            "mov rdi, rsp",
            "call {}",
            "leave",
            "ret",
            sym $target
        )
    };
}

#[cfg(target_arch = "aarch64")]
#[macro_export]
macro_rules! trampoline {
    ($target:path) => {
        std::arch::naked_asm!(
            "stp x29, x30, [sp, #-240]!",
            "mov x29, sp",
            "stp q0, q1, [sp, #48]; stp q2, q3, [sp, #80]; stp q4, q5, [sp, #112]; stp q6, q7, [sp, #144]",
            "stp x0, x1, [sp, #176]; stp x2, x3, [sp, #192]; stp x4, x5, [sp, #208]; stp x6, x7, [sp, #224]",
            "add x9, sp, #240; stp x9, x9, [sp, #16]",
            "add x9, sp, #176; str x9, [sp, #32]",
            "mov w9, #-64; mov w10, #-128; stp w9, w10, [sp, #40]",
            "add x0, sp, #16",
            "bl {}",
            "ldp x29, x30, [sp], #240",
            "ret",
            sym $target
        )
    };
}

#[cfg(test)]
mod tests {
    use super::VaList;

    extern "C" fn weigh(list: &mut VaList) -> f64 {
        // SAFETY: the test passes a count, then as many pairs.
        unsafe { (0..list.next::<i32>()).map(|_| list.next::<i64>() as f64 * list.next_double()).sum() }
    }

    #[unsafe(naked)]
    extern "C" fn variadic() {
        trampoline!(weigh)
    }

    #[test]
    fn arguments_come_from_registers_and_then_from_the_stack() {
        // SAFETY: the trampoline takes any arguments.
        let sum = unsafe {
            let call = std::mem::transmute::<extern "C" fn(), unsafe extern "C" fn(i32, ...) -> f64>(variadic);
            call(
                10, 1i64, 1e0, 2i64, 1e1, 3i64, 1e2, 4i64, 1e3, 5i64, 1e4, 6i64, 1e5, 7i64, 1e6, 8i64, 1e7, 9i64, 1e8,
                1i64, 1e9,
            )
        };
        assert_eq!(sum, 1_987_654_321.0);
    }
}
