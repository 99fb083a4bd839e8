//! Starting the class library.

use peaberry_options::Stream;
use peaberry_platform::memory;
use peaberry_runtime::{Mutator, Throws};
use peaberry_vm::known::{CLASS, KnownClass, KnownField, KnownMethod, OBJECT, STRING, SYSTEM, THROWABLE};
use peaberry_vm::threads::Attached;
use peaberry_vm::{compiled, ending, exception, linking, loading, objects, threads, vm};

static UNSAFE_CONSTANTS: KnownClass = KnownClass::new("jdk/internal/misc/UnsafeConstants");
static INIT_PHASE_1: KnownMethod = SYSTEM.method("initPhase1", "()V");
static INIT_PHASE_2: KnownMethod = SYSTEM.method("initPhase2", "(ZZ)I");
static INIT_PHASE_3: KnownMethod = SYSTEM.method("initPhase3", "()V");
static PRINT_STACK_TRACE: KnownMethod = THROWABLE.method("printStackTrace", "()V");

/// The calling OS thread becomes the main thread, and is left running.
pub fn start() -> Result<Attached, String> {
    let mut main = threads::attach_bare().map_err(|error| format!("cannot make the main thread: {error}"))?;
    main.scope(|thread| {
        if let Err(thrown) = start_class_library(thread) {
            say!("Error occurred during initialization of VM");
            let error = thrown.catch(thread);
            if PRINT_STACK_TRACE.call::<()>(thread, &[error.into()]).is_err() {
                say!("{}", exception::summary(error.obj(thread)));
            }
            ending::halt(1);
        }
    });
    Ok(main)
}

fn load_first_classes(thread: &mut Mutator) -> Throws<()> {
    let object = OBJECT.load(thread)?;
    CLASS.load(thread)?;
    loading::mirror::create_deferred(thread)?;
    loading::make_primitive_classes(thread)?;
    loading::array_of(thread, object)?;
    STRING.load(thread)?;
    THROWABLE.load(thread)?;
    peaberry_vm::known::CLASS_LOADER.load(thread).map(drop)
}

fn initialise_all(thread: &mut Mutator, names: &[&str]) -> Throws<()> {
    names
        .iter()
        .try_for_each(|name| loading::boot_class(thread, name).and_then(|class| linking::initialise(thread, class)))
}

/// The class library leaves these for the VM to overwrite after their initialiser.
fn set_unsafe_constants(thread: &mut Mutator) -> Throws<()> {
    static ADDRESS_SIZE: KnownField<i32> = UNSAFE_CONSTANTS.field("ADDRESS_SIZE0");
    static PAGE_SIZE: KnownField<i32> = UNSAFE_CONSTANTS.field("PAGE_SIZE");
    static UNALIGNED_ACCESS: KnownField<u8> = UNSAFE_CONSTANTS.field("UNALIGNED_ACCESS");
    let mirror = UNSAFE_CONSTANTS.initialised(thread)?.mirror(thread);
    ADDRESS_SIZE.set(mirror, size_of::<usize>() as i32);
    PAGE_SIZE.set(mirror, memory::page_size() as i32);
    UNALIGNED_ACCESS.set(mirror, 1);
    Ok(())
}

fn start_class_library(thread: &mut Mutator) -> Throws<()> {
    load_first_classes(thread)?;
    set_unsafe_constants(thread)?;
    initialise_all(thread, &["java/lang/String", "java/lang/System", "java/lang/Class"])?;
    threads::make_groups(thread)?;
    threads::adopt(thread, Some("main"), None, false)?;
    initialise_all(thread, &["java/lang/Module", "java/lang/reflect/Method"])?;
    objects::FINALIZER.initialised(thread)?;
    vm().heap.use_soft_references(loading::boot_class(thread, "java/lang/ref/SoftReference")?);

    exception::prepare(thread)?;
    INIT_PHASE_1.call::<()>(thread, &[])?;
    // A security manager or an agent could otherwise use handles in the midst of this, before they know their own offsets.
    initialise_all(thread, &["java/lang/invoke/MethodHandle"])?;
    peaberry_jvmti::announce_start(thread, true);
    if vm().jdk.release.reflection_uses_method_handles {
        // This tells reflection that it may use method handles. The rest of their package waits for its first use.
        initialise_all(thread, &["java/lang/invoke/MethodHandleNatives"])?;
    }
    peaberry_library::boot_layer::with_cached(thread, |thread| {
        // It has printed why it failed.
        let uses_stderr = vm().options.output_stream == Some(Stream::Stderr);
        if INIT_PHASE_2.call::<i32>(thread, &[uses_stderr.into(), false.into()])? != 0 {
            ending::halt(1);
        }
        Ok(())
    })?;
    peaberry_jvmti::announce_start(thread, false);
    INIT_PHASE_3.call::<()>(thread, &[])?;
    compiled::enable();
    Ok(())
}
