//! The `JVM_*` and `jio_*` functions that the JDK's C code calls for its own work.

use std::ffi::{c_char, c_int, c_void};

use jni_sys::{JNI_VERSION_1_1, JNI_VERSION_1_2, JNI_VERSION_1_4, JNI_VERSION_1_6, JNI_VERSION_1_8};
use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;
use peaberry_platform::arch::VaList;
use peaberry_platform::clock::nano_time;
use peaberry_runtime::collection::Kind;
use peaberry_vm::{Exception, loading, strings, threads, vm};

use super::{Env, Reference, Text, libraries, objects};

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, list: &mut VaList) -> c_int;
    fn vfprintf(file: *mut libc::FILE, format: *const c_char, list: &mut VaList) -> c_int;
}

/// Unlike `vsnprintf`, gives -1 if the text does not fit.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: isize,
    format: *const c_char,
    list: &mut VaList,
) -> c_int {
    // SAFETY: the caller's obligations are those of `vsnprintf`.
    let length = if size > 0 { unsafe { vsnprintf(buffer, size as usize, format, list) } } else { -1 };
    if (length as isize) < size { length } else { -1 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut libc::FILE, format: *const c_char, list: &mut VaList) -> c_int {
    // SAFETY: the caller's obligations are those of `vfprintf`.
    unsafe { vfprintf(file, format, list) }
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn jio_snprintf() {
    unsafe extern "C" fn forward(list: &mut VaList) -> c_int {
        // SAFETY: the arguments are those of `snprintf`.
        unsafe { jio_vsnprintf(list.next(), list.next(), list.next(), list) }
    }
    trampoline!(forward)
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn jio_fprintf() {
    unsafe extern "C" fn forward(list: &mut VaList) -> c_int {
        // SAFETY: the arguments are those of `fprintf`.
        unsafe { jio_vfprintf(list.next(), list.next(), list) }
    }
    trampoline!(forward)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_LoadLibrary(path: Text, throws: bool) -> *mut c_void {
    let name = path.get().unwrap_or_default();
    libraries::open(name).unwrap_or_else(|reason| {
        if let Some(thread) = threads::current().filter(|_| throws) {
            let message = format!("{}: {reason}", name.to_string_lossy());
            Env::of(thread).attempt::<()>(|thread| Err(Exception::UnsatisfiedLinkError.raise(thread, Some(&message))));
        }
        std::ptr::null_mut()
    })
}

#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> *mut c_void {
    libraries::open_in_jdk("libzip.so").unwrap_or_default()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(library: *mut c_void) {
    // SAFETY: the handle is from `JVM_LoadLibrary`.
    unsafe { libc::dlclose(library) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the caller's obligations are those of `dlsym`.
    unsafe { libc::dlsym(library, name) }
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> bool {
    let is_old =
        [JNI_VERSION_1_1, JNI_VERSION_1_2, JNI_VERSION_1_4, JNI_VERSION_1_6, JNI_VERSION_1_8].contains(&version);
    is_old || [9, 10, 19, 20, 21, 24].iter().any(|release| release << 16 == version && version <= objects::version())
}

#[unsafe(no_mangle)]
extern "C" fn JVM_PrintWarningAtDynamicAgentLoad() -> bool {
    vm().options.dynamic_agent_loading.is_none()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}

/// Paths on Linux need no conversion.
#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

// Raw monitors are taken in C code, where a thread is safe, so waiting for one holds up no collection.

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_: Option<Box<RawMutex>>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMutex) -> i32 {
    monitor.lock();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(monitor: &RawMutex) {
    // SAFETY: C code leaves only the monitors that it has entered.
    unsafe { monitor.unlock() }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NanoTime() -> i64 {
    nano_time()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    vm().processors() as i32
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsUseContainerSupport() -> bool {
    vm().options.use_container_support
}

/// Whether a control group limits the memory or the processors.
#[unsafe(no_mangle)]
extern "C" fn JVM_IsContainerized() -> bool {
    let (own, host) = (&vm().options.machine, peaberry_options::Machine::detect(false));
    own.memory < host.memory || own.processors < host.processors
}

/// Milliseconds since the whole heap was last examined; RMI's distributed collector asks.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    let ends = [Kind::Remark, Kind::Full].map(|kind| vm().heap.statistics().of(kind).last.map(|last| last.end));
    ends.into_iter().flatten().max().unwrap_or(vm().started).elapsed().as_millis() as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetTemporaryDirectory(env: Env) -> Reference {
    env.produce(|thread| strings::new(thread, "/tmp").map(Some))
}

/// The JDK's launchers find their helper class with this. Null, without an exception, if there is no such class.
#[unsafe(no_mangle)]
extern "C" fn JVM_FindClassFromBootLoader(env: Env, name: Text) -> Reference {
    env.attempt(|thread| loading::find_boot_class(thread, name.mutf8()))
}

/// `libmanagement` asks for this table and its version as it loads. Its native methods are builtins, all but those
/// that only HotSpot could answer.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(_version: i32) -> &'static [extern "C" fn() -> u64; 64] {
    const GET_VERSION: usize = 2;
    extern "C" fn version() -> u64 {
        0x2004_0000
    }
    extern "C" fn missing() -> u64 {
        super::unserved::refuse("HotSpot's internal management counters")
    }
    &const {
        let mut table = [missing as extern "C" fn() -> u64; 64];
        table[GET_VERSION] = version;
        table
    }
}
