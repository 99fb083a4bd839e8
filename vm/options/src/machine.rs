//! The memory and processors that this process may use.

use std::{fs, mem};

use crate::control_groups::ControlGroups;

/// What the default sizes are derived from.
#[derive(Clone, Debug)]
pub struct Machine {
    /// Physical memory in bytes, or the control group's limit if that is lower.
    pub memory: usize,
    /// `ulimit -v` in bytes.
    pub address_space: Option<usize>,
    /// [`Machine::processors_now`] at the start.
    pub processors: usize,
    pub(crate) groups: ControlGroups,
}

pub(crate) fn has_fused_multiply_add() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("fma");
    #[cfg(target_arch = "aarch64")]
    true
}

impl Machine {
    pub fn detect(use_control_groups: bool) -> Self {
        let groups = if use_control_groups { ControlGroups::find() } else { ControlGroups::default() };
        // SAFETY: `sysconf` has no preconditions.
        let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let memory = physical.min(groups.memory_limit().unwrap_or(usize::MAX));
        let machine = Self { memory, address_space: resource_limit(libc::RLIMIT_AS), processors: 0, groups };
        Self { processors: machine.processors_now(), ..machine }
    }

    /// Processors in the affinity mask, or the control group's quota rounded up if that is lower.
    pub fn processors_now(&self) -> usize {
        // SAFETY: the call writes only to the set, for which all-zero bytes are a value.
        let allowed = unsafe {
            let mut set: libc::cpu_set_t = mem::zeroed();
            match libc::sched_getaffinity(0, size_of_val(&set), &mut set) {
                0 => libc::CPU_COUNT(&set).into(),
                _ => libc::sysconf(libc::_SC_NPROCESSORS_ONLN),
            }
        };
        (allowed as usize).min(self.groups.processor_limit().unwrap_or(usize::MAX))
    }

    /// How much writable memory may be mapped, used or not: `ulimit -v`, `ulimit -d`, or all that there is where the
    /// kernel does not overcommit.
    pub fn mapping_limit(&self) -> Option<usize> {
        let is_strict = fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode.starts_with(b"2"));
        [self.address_space, resource_limit(libc::RLIMIT_DATA), is_strict.then_some(self.memory)]
            .into_iter()
            .flatten()
            .min()
    }
}

fn resource_limit(resource: libc::__rlimit_resource_t) -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the call writes only to `limit`.
    unsafe { libc::getrlimit(resource, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
}
