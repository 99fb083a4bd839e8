//! Starting the VM and the class library, and ending them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use peaberry_jdk::Jdk;
use peaberry_options::VmOptions;
use peaberry_platform::memory;
use peaberry_runtime::{Thread, call_site, class, heap, loader, metaspace, monitor, safepoint};

use crate::known::{CLASS, KnownClass, KnownField, KnownMethod, OBJECT, STRING, SYSTEM};
use crate::{Thrown, Throws, Vm, compiled, exception, jni, linking, loading, objects, observe, threads, vm};

static UNSAFE_CONSTANTS: KnownClass = KnownClass::new("jdk/internal/misc/UnsafeConstants");
static SHUTDOWN: KnownClass = KnownClass::new("java/lang/Shutdown");
static RUN_SHUTDOWN_HOOKS: KnownMethod = SHUTDOWN.method("shutdown", "()V");
static INIT_PHASE_1: KnownMethod = SYSTEM.method("initPhase1", "()V");
static INIT_PHASE_2: KnownMethod = SYSTEM.method("initPhase2", "(ZZ)I");
static INIT_PHASE_3: KnownMethod = SYSTEM.method("initPhase3", "()V");
static PRINT_STACK_TRACE: KnownMethod = exception::THROWABLE.method("printStackTrace", "()V");

static CAN_THROW: AtomicBool = AtomicBool::new(false);

/// Whether enough of the class library runs to make an exception.
pub fn can_throw() -> bool {
    CAN_THROW.load(Ordering::Relaxed)
}

/// The calling OS thread becomes the main thread, and is left running.
pub fn start(jdk: Jdk, options: VmOptions) -> Result<&'static Thread, String> {
    let started = Instant::now();
    let image = jdk.open_image().map_err(|error| error.to_string())?;
    let options = &Vm { jdk, image, options, started }.install()?.options;
    let config = heap::Config {
        initial: options.initial_heap_size.unwrap_or(0),
        max: options.max_heap_size,
        nursery: options.nursery_size,
        stress_interval: options.gc_stress,
        verify: options.verify_heap,
        pretouch: options.pretouch,
        soft_milliseconds: options.soft_reference_milliseconds.into(),
        log: Some(|line| {
            if vm().options.gc_log.is_enabled() {
                vm().options.gc_log.line(format_args!("{line}"));
            }
        }),
    };
    memory::use_huge_pages(options.huge_pages);
    heap::initialise(&config)
        .map_err(|error| format!("Could not reserve enough space for the object heap: {error}"))?;
    metaspace::limit_to(options.max_metaspace_size);
    if !options.class_unloading {
        loader::never_unload();
    }
    loading::open_class_list()?;
    loader::set_unload_hook(loading::on_unloading);
    monitor::choose_hashing(options.hash_code);
    monitor::set_contention_hook(threads::on_contention);
    call_site::set_cache_capacity(options.inline_caches.classes());
    class::scan_itables(options.scan_itables);
    observe::initialise()?;
    compiled::initialise();
    jni::initialise()?;
    let thread = threads::attach_bare().map_err(|error| format!("cannot make the main thread: {error}"))?;
    if let Err(thrown) = thread.scope(|| start_class_library(thread)) {
        say!("Error occurred during initialization of VM");
        let error = thrown.catch(thread);
        if PRINT_STACK_TRACE.call::<()>(thread, &[error.into()]).is_err() {
            say!("{}", exception::summary(error.obj()));
        }
        halt(1);
    }
    Ok(thread)
}

fn load_first_classes(thread: &Thread) -> Throws<()> {
    let object = OBJECT.load(thread)?;
    CLASS.load(thread)?;
    loading::mirror::create_deferred(thread)?;
    loading::make_primitive_classes(thread)?;
    loading::array_of(thread, object)?;
    STRING.load(thread)?;
    exception::THROWABLE.load(thread)?;
    crate::known::CLASS_LOADER.load(thread).map(drop)
}

fn initialise_all(thread: &Thread, names: &[&str]) -> Throws<()> {
    names.iter().try_for_each(|name| linking::initialise(thread, loading::boot_class(thread, name)?))
}

/// The class library leaves these for the VM to overwrite after their initialiser.
fn set_unsafe_constants(thread: &Thread) -> Throws<()> {
    static ADDRESS_SIZE: KnownField<i32> = UNSAFE_CONSTANTS.field("ADDRESS_SIZE0");
    static PAGE_SIZE: KnownField<i32> = UNSAFE_CONSTANTS.field("PAGE_SIZE");
    static UNALIGNED_ACCESS: KnownField<u8> = UNSAFE_CONSTANTS.field("UNALIGNED_ACCESS");
    let mirror = UNSAFE_CONSTANTS.initialised(thread)?.mirror();
    ADDRESS_SIZE.set(mirror, size_of::<usize>() as i32);
    PAGE_SIZE.set(mirror, memory::page_size() as i32);
    UNALIGNED_ACCESS.set(mirror, 1);
    Ok(())
}

fn start_class_library(thread: &'static Thread) -> Throws<()> {
    load_first_classes(thread)?;
    set_unsafe_constants(thread)?;
    initialise_all(thread, &["java/lang/String", "java/lang/System", "java/lang/Class"])?;
    threads::make_groups(thread)?;
    threads::adopt(thread, Some("main"), None, false)?;
    initialise_all(thread, &["java/lang/Module", "java/lang/reflect/Method"])?;
    objects::FINALIZER.initialised(thread)?;
    heap::use_soft_references(loading::boot_class(thread, "java/lang/ref/SoftReference")?);
    CAN_THROW.store(true, Ordering::Relaxed);
    exception::prepare_for_exhaustion(thread)?;
    INIT_PHASE_1.call::<()>(thread, &[])?;
    if vm().jdk.feature >= 21 {
        // This tells reflection that it may use method handles. The rest of their package waits for its first use.
        initialise_all(thread, &["java/lang/invoke/MethodHandleNatives"])?;
    }
    // It has printed why it failed.
    if INIT_PHASE_2.call::<i32>(thread, &[false.into(), false.into()])? != 0 {
        halt(1);
    }
    INIT_PHASE_3.call::<()>(thread, &[])?;
    compiled::start(thread);
    Ok(())
}

/// `DestroyJavaVM`: waits for the last thread that is not a daemon, runs the shutdown hooks and ends the VM.
pub fn destroy(thread: &'static Thread) {
    threads::await_last(thread);
    if let Err(Thrown) = thread.scope(|| RUN_SHUTDOWN_HOOKS.call::<()>(thread, &[])) {
        thread.pending_exception.set(None);
    }
    observe::finish(Some(thread));
    threads::detach(thread);
    safepoint::end_the_world(None);
}

/// Ends the process. No Java code runs during C's exit handlers, which take apart what it would use.
pub fn halt(code: i32) -> ! {
    observe::finish(threads::current().filter(|thread| thread.is_running()));
    threads::current().into_iter().for_each(Thread::enter_safe);
    safepoint::end_the_world(threads::current());
    jni::EXIT_HOOK.get().copied().flatten().into_iter().for_each(|hook| hook(code));
    std::process::exit(code)
}
