//! The invocation API: starting the VM from C, and attaching C's threads to it.

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use jni_sys::{JNI_EDETACHED, JNI_EEXIST, JNI_EINVAL, JNI_ERR, JNI_EVERSION, JNI_OK, JNI_VERSION_1_2, JavaVMOption};
use peaberry_jdk::Jdk;
use peaberry_options::VmOptions;
use peaberry_platform::arch::VaList;
use peaberry_platform::console::Stream;
use peaberry_platform::float;
use peaberry_runtime::Thread;
use peaberry_runtime::frame::Stack;
use peaberry_runtime::safepoint::has_ended;

use super::exports::JVM_IsSupportedJNIVersion;
use super::{Env, Reference, Text};
use crate::diagnostics::{attach, crash, output};
use crate::{Vm, agents, boot, management, signals, threads};

/// `JNIInvokeInterface_`
#[repr(C)]
pub(super) struct Interface {
    reserved: [usize; 3],
    destroy: extern "C" fn(JavaVm) -> i32,
    attach: extern "C" fn(JavaVm, &mut Env, Option<&AttachArguments>) -> i32,
    detach: extern "C" fn(JavaVm) -> i32,
    env: extern "C" fn(JavaVm, &mut Env, i32) -> i32,
    attach_as_daemon: extern "C" fn(JavaVm, &mut Env, Option<&AttachArguments>) -> i32,
}

/// `JavaVM*`
type JavaVm = &'static &'static Interface;

static JAVA_VM: &Interface =
    &Interface { reserved: [0; 3], destroy, attach: attach::<false>, detach, env, attach_as_daemon: attach::<true> };
/// What a program that embeds the VM wants called before the process ends.
pub(crate) static EXIT_HOOK: OnceLock<Option<extern "C" fn(i32)>> = OnceLock::new();
pub(crate) static ABORT_HOOK: OnceLock<Option<extern "C" fn()>> = OnceLock::new();
/// What it wants to print the VM's messages with.
static PRINT_HOOK: OnceLock<Option<Print>> = OnceLock::new();
type Print = unsafe extern "C" fn(*mut libc::FILE, *const c_char, &mut VaList) -> c_int;
const NO_ENV: Env = Env(std::ptr::null_mut());

/// `JavaVMInitArgs`
#[repr(C)]
struct InitArguments {
    version: i32,
    option_count: i32,
    options: *const JavaVMOption,
    ignore_unrecognized: u8,
}

/// `JavaVMAttachArgs`
#[repr(C)]
struct AttachArguments<'a> {
    version: i32,
    name: Text<'a>,
    group: Reference,
}

/// Starts the process's VM with all its services. The calling thread becomes the main thread, and is left running.
pub fn create_vm(jdk: Jdk, options: VmOptions) -> Result<&'static Thread, String> {
    peaberry_platform::signals::catch_faults(peaberry_platform::signals::Faults {
        recover: crate::compiled::recover,
        crash: crash::report_fault,
        chains: options.signal_chaining,
        leaves_handlers: options.user_signal_handlers,
    });
    crash::catch_panics();
    options.notices.iter().for_each(|notice| complain!("{notice}"));
    output::direct(&options)?;
    options.announcements.iter().for_each(|line| say!("{line}"));
    if options.print_default_flags {
        say!("{}", VmOptions::default().flag_table());
        std::process::exit(0);
    }
    adapt_to_limits(&options);
    let thread = boot::start(jdk, options)?;
    signals::start()?;
    attach::start_if_wanted();
    thread.scope(|| agents::start_all(thread).and_then(|()| management::start(thread)))?;
    Ok(thread)
}

/// False if the embedding program has no hook.
pub(crate) fn print_through_hook(stream: Stream, text: &str) -> bool {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
        static stderr: *mut libc::FILE;
    }
    #[unsafe(naked)]
    unsafe extern "C" fn print() {
        unsafe extern "C" fn forward(list: &mut VaList) -> c_int {
            // SAFETY: the arguments are the hook, then those of `fprintf`.
            unsafe { list.next::<Print>()(list.next(), list.next(), list) }
        }
        trampoline!(forward)
    }
    let Some(hook) = PRINT_HOOK.get().copied().flatten() else { return false };
    let text = CString::new(text.replace('\0', " ")).unwrap_or_default();
    // SAFETY: the trampoline takes any arguments, and these are what the format asks for.
    unsafe {
        let print = std::mem::transmute::<unsafe extern "C" fn(), unsafe extern "C" fn(Print, ...)>(print);
        print(hook, if stream == Stream::Stdout { stdout } else { stderr }, c"%s".as_ptr(), text.as_ptr());
    }
    true
}

fn adapt_to_limits(options: &VmOptions) {
    if options.max_fd_limit {
        peaberry_platform::process::raise_file_limit();
    }
    if options.machine.address_space.is_some() {
        peaberry_platform::process::spare_address_space();
    }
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
        return if has_ended() { JNI_ERR } else { JNI_EEXIST };
    } else if !has_init_arguments(arguments) {
        return JNI_EVERSION;
    }
    // SAFETY: the arguments list so many options.
    let given = (0..arguments.option_count).map(|index| unsafe { &*arguments.options.offset(index as isize) });
    let mut options = Vec::new();
    for &JavaVMOption { optionString: text, extraInfo: hook } in given {
        // SAFETY: the text ends with a zero, and a hook is null or has the type that the specification gives it.
        unsafe {
            match CStr::from_ptr(text).to_bytes() {
                b"exit" => _ = EXIT_HOOK.set(std::mem::transmute::<*mut c_void, Option<extern "C" fn(i32)>>(hook)),
                b"abort" => _ = ABORT_HOOK.set(std::mem::transmute::<*mut c_void, Option<extern "C" fn()>>(hook)),
                b"vfprintf" => _ = PRINT_HOOK.set(std::mem::transmute::<*mut c_void, Option<Print>>(hook)),
                text => options.push(OsStr::from_bytes(text).into()),
            }
        }
    }
    // The VM's threads inherit the mode.
    let own_mode = float::Mode::JAVA.enter();
    let created = create(&options, arguments.ignore_unrecognized != 0);
    own_mode.enter();
    match created {
        Ok(thread) => {
            (*java_vm, *env) = (Some(&JAVA_VM), hand_over(thread));
            JNI_OK
        }
        Err((code, message)) => {
            if !print_through_hook(Stream::Stderr, &format!("{message}\n")) {
                complain!("{message}");
            }
            code
        }
    }
}

fn create(options: &[OsString], ignore_unrecognized: bool) -> Result<&'static Thread, (i32, String)> {
    let named_home = options.iter().rev().find_map(|option| option.as_bytes().strip_prefix(b"-Djava.home="));
    let jdk = named_home.map(OsStr::from_bytes).map_or_else(Jdk::locate, Jdk::at);
    let jdk = jdk.map_err(|error| (JNI_ERR, error.to_string()))?;
    let options = VmOptions::parse(&jdk, options, ignore_unrecognized).map_err(|error| (JNI_EINVAL, error.0))?;
    create_vm(jdk, options).map_err(|message| (JNI_ERR, message))
}

/// Gives a running thread to C code.
fn hand_over(thread: &Thread) -> Env {
    thread.local_frame.set(thread.handles.depth());
    thread.enter_safe();
    Env::of(thread)
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetCreatedJavaVMs(first: Option<&mut Option<JavaVm>>, capacity: i32, count: Option<&mut i32>) -> i32 {
    let exists = Vm::exists() && !has_ended();
    first.filter(|_| exists && capacity > 0).into_iter().for_each(|first| *first = Some(&JAVA_VM));
    count.into_iter().for_each(|count| *count = exists.into());
    JNI_OK
}

pub(super) extern "C" fn java_vm(_: Env, java_vm: &mut Option<JavaVm>) -> i32 {
    *java_vm = Some(&JAVA_VM);
    JNI_OK
}

extern "C" fn env(_: JavaVm, env: &mut Env, version: i32) -> i32 {
    let (found, code) = match threads::current().filter(|_| !has_ended()) {
        None => (NO_ENV, JNI_EDETACHED),
        Some(_) if !JVM_IsSupportedJNIVersion(version) => (NO_ENV, JNI_EVERSION),
        Some(thread) => (Env::of(thread), JNI_OK),
    };
    *env = found;
    code
}

extern "C" fn attach<const DAEMON: bool>(_: JavaVm, env: &mut Env, arguments: Option<&AttachArguments>) -> i32 {
    if has_ended() {
        return JNI_ERR;
    } else if let Some(thread) = threads::current() {
        *env = Env::of(thread);
        return JNI_OK;
    }
    let arguments = arguments.filter(|arguments| JVM_IsSupportedJNIVersion(arguments.version));
    let name = arguments.filter(|given| given.name.get().is_some()).map(|given| given.name.mutf8().to_str_lossy());
    let group = arguments.and_then(|arguments| arguments.group.as_root());
    match threads::attach(name.as_deref(), group, DAEMON) {
        Ok(thread) => {
            *env = hand_over(thread);
            JNI_OK
        }
        Err(_) => JNI_ERR,
    }
}

extern "C" fn detach(_: JavaVm) -> i32 {
    // An exit handler may be waiting for this thread to end.
    if has_ended() {
        return JNI_ERR;
    }
    let Some(thread) = threads::current() else { return JNI_OK };
    thread.enter_running();
    if Stack::of(thread).physical_frames().next().is_some() {
        thread.enter_safe();
        return JNI_ERR;
    }
    threads::detach(thread);
    JNI_OK
}

extern "C" fn destroy(java_vm: JavaVm) -> i32 {
    let arguments =
        AttachArguments { version: JNI_VERSION_1_2, name: Text::of(c"DestroyJavaVM"), group: Reference::NULL };
    let mut env = NO_ENV;
    attach::<false>(java_vm, &mut env, Some(&arguments));
    let Some(thread) = threads::current().filter(|_| !has_ended()) else { return JNI_ERR };
    thread.enter_running();
    thread.pending_exception.set(None);
    boot::destroy(thread);
    JNI_OK
}
