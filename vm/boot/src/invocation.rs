//! Creating the VM from C.

use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use jni_sys::{JNI_EEXIST, JNI_EINVAL, JNI_ERR, JNI_EVERSION, JNI_OK, JNI_VERSION_1_2, JavaVMOption};
use peaberry_jdk::Jdk;
use peaberry_library::jni::invocation::{JAVA_VM, JavaVm};
use peaberry_library::jni::{Env, hooks};
use peaberry_options::VmOptions;
use peaberry_platform::console::Stream;
use peaberry_platform::float;
use peaberry_vm::threads::Attached;
use peaberry_vm::{Vm, vm};

use crate::create::create_vm;

/// `JavaVMInitArgs`
#[repr(C)]
struct InitArguments {
    version: i32,
    option_count: i32,
    options: *const JavaVMOption,
    ignore_unrecognized: u8,
}

/// Whether the version is one that has `JavaVMInitArgs`. The JDK is not known yet, so any later one will do.
fn has_init_arguments(arguments: &InitArguments) -> bool {
    arguments.version >= JNI_VERSION_1_2
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetDefaultJavaVMInitArgs(arguments: &InitArguments) -> i32 {
    if has_init_arguments(arguments) { JNI_OK } else { JNI_ERR }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_CreateJavaVM(java_vm: &mut Option<JavaVm>, env: &mut Env, arguments: &InitArguments) -> i32 {
    if Vm::exists() {
        return if vm().threads.has_ended() { JNI_ERR } else { JNI_EEXIST };
    } else if !has_init_arguments(arguments) {
        return JNI_EVERSION;
    }
    // SAFETY: the arguments list so many options.
    let given = (0..arguments.option_count).map(|index| unsafe { &*arguments.options.offset(index as isize) });
    let mut options = Vec::new();
    for &JavaVMOption { optionString: text, extraInfo: hook } in given {
        // SAFETY: the text ends with a zero, and a hook is null or has the type that the specification gives it.
        unsafe {
            let text = CStr::from_ptr(text).to_bytes();
            if !hooks::install(text, hook) {
                options.push(OsStr::from_bytes(text).into());
            }
        }
    }
    // The VM's threads inherit the mode.
    let own_mode = float::Mode::JAVA.enter();
    let created = create(&options, arguments.ignore_unrecognized != 0);
    own_mode.enter();
    match created {
        Ok(main) => {
            (*java_vm, *env) = (Some(&JAVA_VM), Env::of(main.leave_to_c()));
            JNI_OK
        }
        Err((code, message)) => {
            if !hooks::print(Stream::Stderr, &format!("{message}\n")) {
                complain!("{message}");
            }
            code
        }
    }
}

fn create(options: &[OsString], ignore_unrecognized: bool) -> Result<Attached, (i32, String)> {
    let named_home = options.iter().rev().find_map(|option| option.as_bytes().strip_prefix(b"-Djava.home="));
    let jdk = named_home.map(OsStr::from_bytes).map_or_else(Jdk::locate, Jdk::at);
    let jdk = jdk.map_err(|error| (JNI_ERR, error.to_string()))?;
    let options = VmOptions::parse(&jdk, options, ignore_unrecognized).map_err(|error| (JNI_EINVAL, error.0))?;
    create_vm(jdk, options).map_err(|message| (JNI_ERR, message))
}
