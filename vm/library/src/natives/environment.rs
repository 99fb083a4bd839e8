//! What the class library asks about the VM that it runs on. There is no class-data archive.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use peaberry_runtime::{Handle, Obj, Thread, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod, STRING};
use peaberry_vm::{objects, strings, text, vm};

static PROPERTIES: KnownClass = KnownClass::new("java/util/Properties");
static PUT: KnownMethod = PROPERTIES.method("put", "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;");

builtins! {
    "jdk/internal/misc/VM" {
        "initialize" => |_: &Thread| (),
        "getuid" => |_: &Thread| credential(libc::getuid),
        "geteuid" => |_: &Thread| credential(libc::geteuid),
        "getgid" => |_: &Thread| credential(libc::getgid),
        "getegid" => |_: &Thread| credential(libc::getegid),
        "getNanoTimeAdjustment" => nanoseconds_since,
        "getRuntimeArguments" => |thread: &Thread| {
            let arguments = vm().options.input_arguments.iter().map(|argument| argument.to_string_lossy());
            objects::collect_array(thread, STRING.get(), arguments, |text| strings::new(thread, &text))
        },
    }
    "jdk/internal/misc/CDS" {
        "isDumpingClassList0" => |_: &Thread| false,
        "isDumpingArchive0" => |_: &Thread| false,
        "isSharingEnabled0" => |_: &Thread| false,
        "getCDSConfigStatus" => |_: &Thread| 0,
        "getRandomSeedForDumping" => |_: &Thread| 0_i64,
        "initializeFromArchive" => |_: &Thread, _class: Obj| (),
        "needsClassInitBarrier0" => |_: &Thread, _class: Obj| false,
        "dumpClassList" => no_archive,
        "dumpDynamicArchive" => no_archive,
    }
    "java/util/concurrent/atomic/AtomicLong" { "VMSupportsCS8" => |_: &Thread| true }
    "jdk/internal/misc/PreviewFeatures" { "isPreviewEnabled" => |_: &Thread| vm().options.enable_preview }
    // No vector shape has instructions behind it, so the incubating Vector API runs its own scalar loops.
    "jdk/internal/vm/vector/VectorSupport" {
        "registerNatives" => |_: &Thread| 0,
        "getMaxLaneCount" => |_: &Thread, _element: Obj| -1,
        "getCPUFeatures" => |thread: &Thread| strings::new(thread, ""),
    }
    "jdk/internal/jimage/NativeImageBuffer" { "getNativeMap" => module_image }
    "jdk/internal/vm/VMSupport" {
        "initAgentProperties" => agent_properties,
        "getVMTemporaryDirectory" => |thread: &Thread| strings::new(thread, "/tmp"),
    }
}

fn credential(get: unsafe extern "C" fn() -> u32) -> i64 {
    // SAFETY: the functions that give a process's user and group have no preconditions.
    unsafe { get() }.into()
}

/// The time since `seconds` after the epoch, or -1 if that is more than 2^32 seconds away.
fn nanoseconds_since(_: &Thread, seconds: i64) -> i64 {
    const NANOSECONDS: i128 = 1_000_000_000;
    let now = match SystemTime::now().duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    };
    let elapsed = now - i128::from(seconds) * NANOSECONDS;
    if elapsed.div_euclid(NANOSECONDS).abs() < 1 << 32 { elapsed as i64 } else { -1 }
}

/// Shares the VM's mapping of `lib/modules`. The class library maps any other image itself, and only reads either.
fn module_image(thread: &Thread, path: Obj) -> Throws<Option<Handle>> {
    let (is_own, bytes) = (vm().jdk.image_path() == Path::new(&text::to_rust(path)), vm().image.bytes());
    is_own
        .then(|| objects::direct_buffer(thread, bytes.as_ptr().expose_provenance() as i64, bytes.len() as i64))
        .transpose()
}

fn no_archive(thread: &Thread, _file: Option<Obj>) -> Throws<()> {
    throw!(thread, UnsupportedOperationException, "Peaberry has no class-data sharing")
}

fn agent_properties(thread: &Thread, properties: Handle) -> Throws<Handle> {
    let options = &vm().options;
    let command = options.property("sun.java.command").unwrap_or_default();
    let arguments = options.input_arguments.join(" ".as_ref());
    for (key, value) in [("sun.java.command", command), ("sun.jvm.flags", "".as_ref()), ("sun.jvm.args", &arguments)] {
        let (key, value) = (strings::new(thread, key)?, strings::new(thread, &value.to_string_lossy())?);
        PUT.call::<()>(thread, &[properties.into(), key.into(), value.into()])?;
    }
    Ok(properties)
}
