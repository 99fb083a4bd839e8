//! The processor's floating-point mode. Java always rounds to nearest and keeps subnormals; C code may choose otherwise.

use std::arch::asm;

/// The control bits of `MXCSR` or `FPCR`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Mode(u32);

#[cfg(target_arch = "x86_64")]
impl Mode {
    pub const JAVA: Self = Self(0x1F80);

    #[inline(always)]
    pub fn current() -> Self {
        const STATUS_FLAGS: u32 = 0x3F;
        let mut bits = 0u32;
        // SAFETY: the instruction writes only `bits`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut bits, options(nostack, preserves_flags)) };
        Self(bits & !STATUS_FLAGS)
    }

    #[cold]
    fn load(self) {
        // SAFETY: the bits have been in the register before. Callers do no arithmetic while it is not Java's mode.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &self.0, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
impl Mode {
    pub const JAVA: Self = Self(0);

    #[inline(always)]
    pub fn current() -> Self {
        let bits: u64;
        // SAFETY: the instruction only reads the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
        Self(bits as u32)
    }

    #[cold]
    fn load(self) {
        // SAFETY: the bits have been in the register before. Callers do no arithmetic while it is not Java's mode.
        unsafe { asm!("msr fpcr, {}", in(reg) u64::from(self.0), options(nostack)) };
    }
}

impl Mode {
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// Puts this mode in force, and returns the one that was.
    #[inline(always)]
    pub fn enter(self) -> Self {
        let before = Self::current();
        if before != self {
            self.load();
        }
        before
    }

    /// As [`Mode::enter`] for a thread that is known to be in Java's mode.
    #[inline(always)]
    pub fn enter_from_java(self) {
        if self != Self::JAVA {
            self.load();
        }
    }
}
