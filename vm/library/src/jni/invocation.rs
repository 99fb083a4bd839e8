//! The invocation API of a VM that exists: attaching C's threads to it, and destroying it.

use std::ffi::c_void;
use std::sync::OnceLock;

use jni_sys::{JNI_EDETACHED, JNI_ERR, JNI_EVERSION, JNI_OK, JNI_VERSION_1_2};
use peaberry_runtime::frame::Stack;
use peaberry_vm::threads::Attached;
use peaberry_vm::{Vm, ending, threads, vm};

use super::exports::JVM_IsSupportedJNIVersion;
use super::{Env, Reference, Text};

/// `JNIInvokeInterface_`
#[repr(C)]
pub struct Interface {
    reserved: [usize; 3],
    destroy: extern "C" fn(JavaVm) -> i32,
    attach: extern "C" fn(JavaVm, &mut Env, Option<&AttachArguments>) -> i32,
    detach: extern "C" fn(JavaVm) -> i32,
    env: extern "C" fn(JavaVm, &mut Env, i32) -> i32,
    attach_as_daemon: extern "C" fn(JavaVm, &mut Env, Option<&AttachArguments>) -> i32,
}

/// `JavaVM*`
pub type JavaVm = &'static &'static Interface;

pub static JAVA_VM: &Interface =
    &Interface { reserved: [0; 3], destroy, attach: attach::<false>, detach, env, attach_as_daemon: attach::<true> };
/// Makes an environment of the tool interface, if it has that version.
pub static TOOL_INTERFACE: OnceLock<fn(i32) -> Option<*mut c_void>> = OnceLock::new();

const NO_ENV: Env = Env(std::ptr::null_mut());

/// `JavaVMAttachArgs`
#[repr(C)]
pub struct AttachArguments<'a> {
    version: i32,
    name: Text<'a>,
    group: Reference,
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetCreatedJavaVMs(first: Option<&mut Option<JavaVm>>, capacity: i32, count: Option<&mut i32>) -> i32 {
    let exists = Vm::exists() && !vm().threads.has_ended();
    first.filter(|_| exists && capacity > 0).into_iter().for_each(|first| *first = Some(&JAVA_VM));
    count.into_iter().for_each(|count| *count = exists.into());
    JNI_OK
}

pub(super) extern "C" fn java_vm(_: Env, java_vm: &mut Option<JavaVm>) -> i32 {
    *java_vm = Some(&JAVA_VM);
    JNI_OK
}

extern "C" fn env(_: JavaVm, env: &mut Env, version: i32) -> i32 {
    let is_of_tools = version >> 28 == 3;
    let (found, code) = match threads::current().filter(|_| !vm().threads.has_ended()) {
        _ if is_of_tools => TOOL_INTERFACE
            .get()
            .and_then(|make| make(version))
            .map_or((NO_ENV, JNI_EVERSION), |made| (Env(made), JNI_OK)),
        None => (NO_ENV, JNI_EDETACHED),
        Some(_) if !JVM_IsSupportedJNIVersion(version) => (NO_ENV, JNI_EVERSION),
        Some(thread) => (Env::of(thread), JNI_OK),
    };
    *env = found;
    code
}

extern "C" fn attach<const DAEMON: bool>(_: JavaVm, env: &mut Env, arguments: Option<&AttachArguments>) -> i32 {
    if vm().threads.has_ended() {
        return JNI_ERR;
    } else if let Some(thread) = threads::current() {
        *env = Env::of(thread);
        return JNI_OK;
    }
    let arguments = arguments.filter(|arguments| JVM_IsSupportedJNIVersion(arguments.version));
    let name = arguments.filter(|given| given.name.get().is_some()).map(|given| given.name.mutf8().to_str_lossy());
    let group = arguments.and_then(|arguments| arguments.group.as_root());
    match threads::attach(name.as_deref(), group, DAEMON) {
        Ok(attached) => {
            *env = Env::of(attached.leave_to_c());
            JNI_OK
        }
        Err(_) => JNI_ERR,
    }
}

extern "C" fn detach(_: JavaVm) -> i32 {
    // An exit handler may be waiting for this thread to end.
    if vm().threads.has_ended() {
        return JNI_ERR;
    }
    let Some(thread) = threads::current() else { return JNI_OK };
    if Env::of(thread).run(|thread| Stack::of(thread).physical_frames().next().is_some()) {
        return JNI_ERR;
    }
    // SAFETY: C code is all that the thread is running.
    unsafe { Attached::resume(thread) }.detach();
    JNI_OK
}

extern "C" fn destroy(java_vm: JavaVm) -> i32 {
    let arguments =
        AttachArguments { version: JNI_VERSION_1_2, name: Text::of(c"DestroyJavaVM"), group: Reference::NULL };
    let mut env = NO_ENV;
    attach::<false>(java_vm, &mut env, Some(&arguments));
    let Some(thread) = threads::current().filter(|_| !vm().threads.has_ended()) else { return JNI_ERR };
    // SAFETY: the specification lets only a thread without Java frames call this.
    ending::destroy(unsafe { Attached::resume(thread) });
    JNI_OK
}
