//! Where it matters to the class library that `java.home` is a made home, or that it is not.

use std::os::unix::ffi::OsStrExt;
use std::sync::Once;

use peaberry_classfile::BasicType;
use peaberry_runtime::class::Reference;
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::vm;

use crate::jni;

builtins! {
    // Where `java.home` has only HotSpot to offer the processes that a program starts.
    "java/lang/ProcessImpl" { raw "forkAndExec" => (|_| vm().options.homelessness.is_some(), fork_with_warning) }
}

static FILE: KnownClass = KnownClass::new("java/io/File");
static TO_PATH: KnownMethod = FILE.method("toPath", "()Ljava/nio/file/Path;");

/// Without `jmods`, `jlink` takes the JDK's own files from `java.home`, and refuses any that has been replaced.
pub(crate) fn after_initialiser(thread: &mut Mutator, class: ClassRef) -> Throws<()> {
    if class.name == "jdk/tools/jlink/internal/JRTArchive"
        && class.module().name.as_deref() == Some("jdk.jlink")
        && let Some(base) = class.field_named("BASE").filter(|field| field.descriptor() == "Ljava/nio/file/Path;")
        && let Some(base) = base.of_type::<Reference>()
    {
        let home = jni::platform_string(thread, vm().jdk.original_home().as_os_str())?;
        let file = FILE.construct(thread, "(Ljava/lang/String;)V", &[home.into()])?;
        let path: Option<Handle> = TO_PATH.call(thread, &[file.into()])?;
        base.set(class.mirror(thread), path);
    }
    Ok(())
}

/// # Safety
/// The thread's top frame must be that method's, with its arguments at `slots`.
unsafe fn fork_with_warning(thread: &mut Mutator, slots: *const u64) -> Throws<u64> {
    static WARNING: Once = Once::new();
    // SAFETY: by the caller's promise.
    let method = unsafe { (*thread.top_frame.get()).method() }.expect("the frame is not a marker");
    let (commands, mut names_one) = (vm().jdk.tool(""), false);
    let types: Vec<_> = method.argument_types().collect();
    // The program and its arguments are arrays of bytes.
    method.for_each_argument(|nth, slot| {
        // SAFETY: the argument is a reference.
        let object =
            (types[nth] == BasicType::Reference).then(|| unsafe { Obj::from_bits(thread, *slots.add(slot)) }).flatten();
        names_one |= object
            .filter(|object| object.class().name == "[B")
            .is_some_and(|bytes| memchr::memmem::find(&bytes.to_vec(), commands.as_os_str().as_bytes()).is_some());
    });
    if let Some(reason) = vm().options.homelessness.as_ref().filter(|_| names_one) {
        WARNING
            .call_once(|| complain!("peaberry: warning: the JVMs that this program starts run on HotSpot: {reason}"));
    }
    let function = jni::find_function(thread, method)?;
    // SAFETY: by the caller's promise, and the binding is for this method.
    unsafe { jni::call_function(thread, method, function, slots) }
}
