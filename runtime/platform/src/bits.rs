//! Gathering and scattering bits, where the processor has instructions for that.

macro_rules! instruction {
    ($(#[$doc:meta])* $name:ident, $intrinsic:ident) => {
        $(#[$doc])*
        #[inline]
        pub fn $name(_bits: u64, _mask: u64) -> Option<u64> {
            #[cfg(target_arch = "x86_64")]
            if std::arch::is_x86_feature_detected!("bmi2") {
                // SAFETY: the processor has the feature.
                return Some(unsafe { std::arch::x86_64::$intrinsic(_bits, _mask) });
            }
            None
        }
    };
}

instruction!(
    /// The bits that the mask has, moved together.
    gather, _pext_u64
);
instruction!(
    /// The low bits, moved to where the mask has its own.
    scatter, _pdep_u64
);
