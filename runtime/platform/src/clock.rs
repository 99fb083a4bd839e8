//! Clocks.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::time::{ClockId, clock_gettime};

/// Milliseconds since 1970.
pub fn current_time_millis() -> i64 {
    match SystemTime::now().duration_since(UNIX_EPOCH) {
        Ok(since) => since.as_millis() as i64,
        Err(before) => -(before.duration().as_millis() as i64),
    }
}

/// The clock that native code and other processes see too.
#[inline]
pub fn nano_time() -> i64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

/// Of the calling thread.
pub fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Of all threads, those that have ended included.
pub fn process_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

/// The processor time that a thread of this process has used, with or without that in the kernel.
pub fn cpu_time(os_id: u32, with_kernel: bool) -> Option<std::time::Duration> {
    // Linux's clock for a thread, as `pthread_getcpuclockid` makes it: 4 is per thread, 2 exact time and 1 user time.
    let clock = (!(os_id as i32) << 3) | 4 | if with_kernel { 2 } else { 1 };
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    (unsafe { libc::clock_gettime(clock, &mut time) } == 0)
        .then(|| std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}
