//! The steps by which threads stop, lock and collect, apart from all that they wait with.
//!
//! `tests/protocols` builds these files on a model checker's atomics, and tries every interleaving.

pub mod crew;
pub mod gate;
pub mod lock;

mod sync {
    pub use std::hint::spin_loop;
    pub use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

    pub use parking_lot::Mutex;
    use parking_lot::lock_api::RawMutex as _;

    pub struct RawMutex(parking_lot::RawMutex);

    impl Default for RawMutex {
        fn default() -> Self {
            Self(parking_lot::RawMutex::INIT)
        }
    }

    impl RawMutex {
        #[inline]
        pub fn try_lock(&self) -> bool {
            self.0.try_lock()
        }

        #[inline]
        pub fn lock(&self) {
            self.0.lock();
        }

        pub fn is_locked(&self) -> bool {
            self.0.is_locked()
        }

        /// # Safety
        /// It must be locked. Any thread may unlock it.
        #[inline]
        pub unsafe fn unlock(&self) {
            // SAFETY: by the caller's promise.
            unsafe { self.0.unlock() }
        }
    }
}
