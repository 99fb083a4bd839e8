//! What the process's one VM was started with.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use peaberry_jdk::{Jdk, ModuleImage};
use peaberry_options::VmOptions;

pub struct Vm {
    pub jdk: Jdk,
    pub image: ModuleImage,
    pub options: VmOptions,
    pub started: Instant,
}

static VM: OnceLock<Vm> = OnceLock::new();

#[inline]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM has been started")
}

impl Vm {
    pub(crate) fn install(self) -> Result<&'static Self, String> {
        VM.set(self).map_err(|_| "this process has already started a VM")?;
        Ok(vm())
    }

    /// `Runtime.availableProcessors`. The affinity and the container's quota can change at any time.
    pub fn processors(&self) -> usize {
        const FRESH_FOR: Duration = Duration::from_millis(20);
        static LAST: Mutex<Option<(Instant, usize)>> = Mutex::new(None);
        self.options.processor_count.unwrap_or_else(|| {
            let mut last = LAST.lock();
            let (when, count) = last.get_or_insert((self.started, self.options.machine.processors));
            if when.elapsed() > FRESH_FOR {
                (*when, *count) = (Instant::now(), self.options.machine.processors_now());
            }
            *count
        })
    }

    pub fn exists() -> bool {
        VM.get().is_some()
    }
}
