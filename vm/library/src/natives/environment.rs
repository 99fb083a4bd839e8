//! What the class library asks about the VM that it runs on. There is no class-data archive as HotSpot has.

use std::time::{SystemTime, UNIX_EPOCH};

use peaberry_runtime::{Handle, Mutator, Obj, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod, STRING};
use peaberry_vm::{objects, strings, text, vm};

static PROPERTIES: KnownClass = KnownClass::new("java/util/Properties");
static PUT: KnownMethod = PROPERTIES.method("put", "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;");

builtins! {
    "jdk/internal/misc/VM" {
        "initialize" => |_: &Mutator| (),
        "getuid" => |_: &Mutator| credential(libc::getuid),
        "geteuid" => |_: &Mutator| credential(libc::geteuid),
        "getgid" => |_: &Mutator| credential(libc::getgid),
        "getegid" => |_: &Mutator| credential(libc::getegid),
        "getNanoTimeAdjustment" => nanoseconds_since,
        "getRuntimeArguments" => |thread: &mut Mutator<'s>| {
            let arguments = vm().options.input_arguments.iter().map(|argument| argument.to_string_lossy());
            objects::collect_array(thread, STRING.get(), arguments, |thread, text| strings::new(thread, &text))
        },
    }
    "jdk/internal/misc/CDS" {
        "isDumpingClassList0" => |_: &Mutator| false,
        "isDumpingArchive0" => |_: &Mutator| false,
        "isSharingEnabled0" => |_: &Mutator| false,
        "getCDSConfigStatus" => |_: &Mutator| 0,
        "getRandomSeedForDumping" => |_: &Mutator| 0_i64,
        "initializeFromArchive" => |_: &Mutator, _class: Obj| (),
        "needsClassInitBarrier0" => |_: &Mutator, _class: Obj| false,
        "dumpClassList" => no_archive,
        "dumpDynamicArchive" => no_archive,
    }
    "java/util/concurrent/atomic/AtomicLong" { "VMSupportsCS8" => |_: &Mutator| true }
    "jdk/internal/misc/PreviewFeatures" { "isPreviewEnabled" => |_: &Mutator| vm().options.enable_preview }

    "jdk/internal/vm/vector/VectorSupport" {
        "registerNatives" => |_: &Mutator| 0,
        "getMaxLaneCount" => |_: &Mutator, element: peaberry_runtime::ClassRef| {
            (peaberry_vm::conventions::PREFERRED_VECTOR_BYTES / element.basic_type.size()) as i32
        },
        "getCPUFeatures" => |thread: &mut Mutator<'s>| strings::new(thread, ""),
    }
    "jdk/internal/jimage/NativeImageBuffer" { "getNativeMap" => module_image }
    "jdk/internal/vm/VMSupport" {
        "initAgentProperties" => agent_properties,
        "getVMTemporaryDirectory" => |thread: &mut Mutator<'s>| strings::new(thread, "/tmp"),
    }
}

fn credential(get: unsafe extern "C" fn() -> u32) -> i64 {
    // SAFETY: the functions that give a process's user and group have no preconditions.
    unsafe { get() }.into()
}

/// The time since `seconds` after the epoch, or -1 if that is more than 2^32 seconds away.
fn nanoseconds_since(_: &Mutator, seconds: i64) -> i64 {
    const NANOSECONDS: i128 = 1_000_000_000;
    let now = match SystemTime::now().duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    };
    let elapsed = now - i128::from(seconds) * NANOSECONDS;
    if elapsed.div_euclid(NANOSECONDS).abs() < 1 << 32 { elapsed as i64 } else { -1 }
}

/// Shares the VM's mapping of `lib/modules`. The class library maps any other image itself, and only reads either.
fn module_image<'s>(thread: &mut Mutator<'s>, path: Handle) -> Throws<Option<Handle<'s>>> {
    // In a made home the image is a link.
    let [own, asked] =
        [vm().jdk.image_path(), text::to_rust(path.obj(thread)).into()].map(|path| path.canonicalize().ok());
    let (is_own, bytes) = (own.is_some() && own == asked, vm().image.bytes());
    is_own
        .then(|| objects::direct_buffer(thread, bytes.as_ptr().expose_provenance() as i64, bytes.len() as i64))
        .transpose()
}

fn no_archive(thread: &mut Mutator, _file: Option<Handle>) -> Throws<()> {
    throw!(thread, UnsupportedOperationException, "Peaberry has no class-data sharing")
}

fn agent_properties<'s>(thread: &mut Mutator, properties: Handle<'s>) -> Throws<Handle<'s>> {
    let options = &vm().options;
    let command = options.property("sun.java.command").unwrap_or_default();
    let arguments = options.input_arguments.join(" ".as_ref());
    for (key, value) in [("sun.java.command", command), ("sun.jvm.flags", "".as_ref()), ("sun.jvm.args", &arguments)] {
        let (key, value) = (strings::new(thread, key)?, strings::new(thread, &value.to_string_lossy())?);
        PUT.call::<()>(thread, &[properties.into(), key.into(), value.into()])?;
    }
    Ok(properties)
}
