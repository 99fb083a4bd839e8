//! The process's one VM: what it was started with, and the owners of its state.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use peaberry_jdk::{Jdk, ModuleImage};
use peaberry_options::VmOptions;
use peaberry_runtime::body::Observed;
use peaberry_runtime::heap::Heap;
use peaberry_runtime::monitor::Monitors;
use peaberry_runtime::thread::safepoint::Threads;
use peaberry_runtime::{BodyRef, MethodRef, Mutator, Throws};

use crate::tables::{Debugger, Library, Probes};
use crate::value::Value;

pub struct Vm {
    pub jdk: Jdk,
    pub image: ModuleImage,
    pub options: VmOptions,
    pub started: Instant,
    pub threads: &'static Threads,
    pub monitors: &'static Monitors,
    pub heap: Heap,
    pub library: Library,
    pub probes: Option<&'static dyn Probes>,
    /// Set before the first method runs, or never.
    pub debugger: OnceLock<&'static dyn Debugger>,
    /// Calls exactly this method, in whichever tier it runs. The arguments must be of its types.
    pub(crate) execute: unsafe fn(&mut Mutator, MethodRef, &[Value]) -> Throws<u64>,
    pub(crate) can_throw: AtomicBool,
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

    /// Whether enough of the class library runs to make an exception.
    pub fn can_throw(&self) -> bool {
        self.can_throw.load(Ordering::Relaxed)
    }

    /// As [`Method::translate`], with the probes that are wanted.
    pub(crate) fn translate(&self, method: MethodRef) -> Result<BodyRef, String> {
        method.translate(|method| Observed {
            steps: self.debugger.get().is_some(),
            ..self.probes.map(|probes| probes.observed(method)).unwrap_or_default()
        })
    }

    pub fn exists() -> bool {
        VM.get().is_some()
    }
}
