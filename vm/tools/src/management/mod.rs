//! The VM's side of `java.lang.management` and `com.sun.management`.
//!
//! The operating system's bean is left to the JDK's own C code.

pub(crate) mod commands;
pub(crate) mod flags;
pub(crate) mod memory;
pub(crate) mod notifications;
pub(crate) mod threads;

use std::sync::LazyLock;
use std::time::{Instant, SystemTime};

use peaberry_library::jni::platform_string;
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Throws, loader};
use peaberry_vm::known::{KnownClass, STRING};
use peaberry_vm::{compiled, loading, objects, strings, vm};

static MANAGEMENT: KnownClass = KnownClass::new("sun/management/VMManagementImpl");

builtins! {
    "sun/management/VMManagementImpl" {
        "getVersion0" => |thread: &mut Mutator<'s>| strings::new(thread, "4.0"),
        "initOptionalSupportFields" => declare_support,
        "getProcessId" => |_: &Mutator, _: Obj| std::process::id() as i32,
        "getVmArguments0" => |thread: &mut Mutator<'s>, _: Handle| {
            objects::collect_array(thread, STRING.get(), &vm().options.input_arguments, |thread, text| platform_string(thread, text))
        },
        "getStartupTime" => |_: &Mutator, _: Obj| start_time(),
        "getUptime0" => |_: &Mutator, _: Obj| since_start(Instant::now()),
        "getAvailableProcessors" => |_: &Mutator, _: Obj| vm().processors() as i32,
        "getTotalCompileTime" => |_: &Mutator, _: Obj| compiled::total_time().as_millis() as i64,
        "getTotalClassCount" => |_: &Mutator, _: Obj| {
            let is_defined = |class: &&ClassRef| class.file().is_some();
            loader::all_classes().iter().filter(is_defined).count() as i64 + loading::unloaded_count() as i64
        },
        "getUnloadedClassCount" => |_: &Mutator, _: Obj| loading::unloaded_count() as i64,
        "getVerboseClass" => |_: &Mutator, _: Obj| vm().options.class_load_log.is_verbose(),
        "getVerboseGC" => |_: &Mutator, _: Obj| vm().options.gc_log.is_verbose(),
    }
    "sun/management/ClassLoadingImpl" {
        "setVerboseClass" => |_: &Mutator, enabled: bool| {
            vm().options.class_load_log.set_verbose(enabled);
            vm().options.class_unload_log.set_verbose(enabled);
        },
    }
}

fn declare_support(thread: &mut Mutator) -> Throws<()> {
    let class = MANAGEMENT.load(thread)?;
    let features = [
        "compTimeMonitoring",
        "threadContentionMonitoring",
        "currentThreadCpuTime",
        "otherThreadCpuTime",
        "objectMonitorUsage",
        "synchronizerUsage",
        "threadAllocatedMemory",
        "gcNotification",
        "remoteDiagnosticCommands",
    ];
    for field in features.iter().filter_map(|feature| class.field_named(&format!("{feature}Support"))) {
        field.of_type::<u8>().into_iter().for_each(|field| field.set(class.mirror(thread), 1));
    }
    Ok(())
}

/// In milliseconds.
fn since_start(moment: Instant) -> i64 {
    moment.saturating_duration_since(vm().started).as_millis() as i64
}

/// In milliseconds since 1970.
pub(crate) fn start_time() -> i64 {
    static START: LazyLock<i64> = LazyLock::new(|| {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64 - since_start(Instant::now())
    });
    *START
}
