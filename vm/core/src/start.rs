//! Making the engine, ready to load its first class.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use peaberry_jdk::Jdk;
use peaberry_options::VmOptions;
use peaberry_platform::memory;
use peaberry_runtime::code::CodeRef;
use peaberry_runtime::events::Listener;
use peaberry_runtime::heap::{
    Heap, {self},
};
use peaberry_runtime::monitor::{Hashing, Monitors};
use peaberry_runtime::{ClassRef, Mutator, Thread, call_site, class, events, loader, metaspace};

use crate::tables::{Library, Probes};
use crate::{Vm, cache, compiled, interpreter, java_thread, linking, loading};

/// A process can do this once.
pub fn engine(
    jdk: Jdk,
    options: VmOptions,
    library: Library,
    probes: Option<&'static dyn Probes>,
) -> Result<(), String> {
    let started = Instant::now();
    let image = jdk.open_image().map_err(|error| error.to_string())?;
    let hashing = match options.hash_code {
        2 => Hashing::Constant,
        3 => Hashing::Sequential(Default::default()),
        _ => Hashing::Random,
    };
    let (threads, monitors) = (&*Box::leak(Box::default()), &*Box::leak(Box::new(Monitors::new(hashing))));
    let heap = make_heap(&options, monitors)?;
    let (execute, can_throw, debugger) = (interpreter::call, AtomicBool::new(false), Default::default());
    let vm =
        Vm { jdk, image, options, started, threads, monitors, heap, library, probes, debugger, execute, can_throw }
            .install()?;
    metaspace::limit_to(vm.options.max_metaspace_size);
    if !vm.options.class_unloading {
        loader::never_unload();
    }
    loading::open_class_list()?;
    call_site::set_cache_capacity(vm.options.inline_caches.classes());
    class::scan_itables(vm.options.scan_itables);
    cache::file::initialise();
    compiled::initialise();
    events::listen(&Engine);
    Ok(())
}

fn make_heap(options: &VmOptions, monitors: &'static Monitors) -> Result<Heap, String> {
    let config = heap::Config {
        initial: options.initial_heap_size.unwrap_or(0),
        max: options.max_heap_size,
        soft_max: options.soft_max_heap_size,
        nursery: options.nursery_size,
        pause_goal: options.pause_goal_milliseconds.map(std::time::Duration::from_millis),
        workers: options.gc_threads().0,
        concurrent_workers: options.gc_threads().1,
        is_continuous: options.gc_continuously,
        stress_interval: options.gc_stress,
        verify: options.verify_heap,
        pretouch: options.pretouch,
        spares_addresses: options.machine.mapping_limit().is_some(),
        soft_milliseconds: options.soft_reference_milliseconds.into(),
    };
    memory::use_huge_pages(options.huge_pages);
    peaberry_runtime::space::align_objects(options.object_alignment);
    Heap::new(&config, monitors).map_err(|error| format!("Could not reserve enough space for the object heap: {error}"))
}

/// What the engine's own layers have to hear from those below them.
struct Engine;

impl Listener for Engine {
    fn class_derived(&self, thread: &mut Mutator, class: ClassRef) {
        compiled::on_class_loaded(thread, class);
    }

    fn classes_unloading(&self, classes: &[ClassRef]) {
        compiled::forget_unloading();
        linking::constraints::forget_unloading();
        loading::note_unloading(classes);
    }

    fn collected(&self, _: &peaberry_runtime::collection::Collection) {
        compiled::wake_probes();
    }

    fn code_freeing(&self, code: &[CodeRef]) {
        compiled::forget_code(code);
        compiled::forget_superseded();
    }

    fn thread_ending(&self, thread: &mut Mutator) {
        crate::debug::forget(thread);
    }

    fn monitor_contended(&self, thread: &Mutator, subject: &Thread, is_blocked: bool) {
        java_thread::on_contention(thread, subject, is_blocked);
    }
}
