//! The VM as a whole: memory, properties, search paths, timers, and the table of JNI.

use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use peaberry_library::jni::{TABLE_BYTES, platform_string};
use peaberry_library::natives::properties::PROPERTIES;
use peaberry_platform::clock;
use peaberry_runtime::class::Signature;
use peaberry_runtime::{Handle, Mutator};
use peaberry_vm::known::{CLASS_LOADER, KnownMethod};
use peaberry_vm::{call, java_thread, loading, vm};

use crate::error::{Error, Result, require};
use crate::function::{Agent, in_vm};
use crate::memory::{self, Out, OutList, OutText};
use crate::phase;
use crate::subject::Subject;

static SYSTEM_LOADER: KnownMethod = CLASS_LOADER.method("getSystemClassLoader", "()Ljava/lang/ClassLoader;");

/// The table that an agent has put in the place of JNI's own, or zero.
pub static JNI_FUNCTIONS: AtomicUsize = AtomicUsize::new(0);

const TOTAL_CPU: i32 = 31;
const ELAPSED: i32 = 32;

functions! {
    46 Allocate, ANY, NONE => |_, size: i64, out: Out<*mut u8>| {
        out.give(memory::allocate(size.try_into().map_err(|_| Error::ILLEGAL_ARGUMENT)?)?)
    };
    47 Deallocate, ANY, NONE => |_, memory: usize| {
        // SAFETY: the memory is null, or from `Allocate`.
        unsafe { libc::free(memory as *mut _) };
        Ok(())
    };
    88 GetVersionNumber, ANY, NONE => |_, out: Out<i32>| out.give(version());
    133 GetPhase, ANY, NONE => |env: Agent, out: Out<i32>| out.give(match env.phase() {
        phase::ON_LOAD => 1,
        phase::PRIMORDIAL => 2,
        phase::START => 6,
        phase::LIVE => 4,
        _ => 8,
    });
    128 GetErrorName, ANY, NONE => |_, error: i32, out: OutText| out.give_text(Error(error as u32).name().ok_or(Error::ILLEGAL_ARGUMENT)?.as_bytes());
    // A location is a bytecode index.
    129 GetJLocationFormat, ANY, NONE => |_, out: Out<i32>| out.give(1);
    147 GetEnvironmentLocalStorage, ANY, NONE => |env: Agent, out: Out<usize>| out.give(env.storage.load(SeqCst));
    148 SetEnvironmentLocalStorage, ANY, NONE => |env: Agent, data: usize| {
        env.storage.store(data, SeqCst);
        Ok(())
    };
    150 SetVerboseFlag, ANY, NONE => |_, _flag: i32, is_on: i32| require(is_on as u8 == 0, Error::NOT_AVAILABLE);
    124 GetExtensionFunctions, LOADING_OR_LIVE, NONE => |_, out: OutList<usize>| out.give([]);
    125 GetExtensionEvents, LOADING_OR_LIVE, NONE => |_, out: OutList<usize>| out.give([]);
    126 SetExtensionEventCallback, LOADING_OR_LIVE, NONE => |_| Err(Error::ILLEGAL_ARGUMENT);
    130 GetSystemProperties, LOADING_OR_LIVE, NONE => |_, out: OutList<_>| {
        out.give_each(PROPERTIES.lock().iter(), |out, property| out.give_text(property.0.as_bytes()))
    };
    131 GetSystemProperty, LOADING_OR_LIVE, NONE => |_, key: &CStr, out: OutText| {
        out.give_text(PROPERTIES.lock().iter().find(|it| it.0 == os(key)).ok_or(Error::NOT_AVAILABLE)?.1.as_bytes())
    };
    132 SetSystemProperty, ON_LOAD, NONE => |_, key: &CStr, value: Option<&CStr>| {
        let mut properties = PROPERTIES.lock();
        let property = properties.iter_mut().find(|it| it.0 == os(key)).ok_or(Error::NOT_AVAILABLE)?;
        value.into_iter().for_each(|value| property.1 = os(value).into());
        Ok(())
    };
    149 AddToBootstrapClassLoaderSearch, LOADING_OR_LIVE, NONE => |env, segment: &CStr| {
        append_at_start(env, "jdk.boot.class.path.append", os(segment)).map(|_| loading::append_to_boot_path(os(segment).into()))
    };
    151 AddToSystemClassLoaderSearch, LOADING_OR_LIVE, NONE => |env, segment: &CStr| match append_at_start(env, "java.class.path", os(segment))? {
        true => Ok(()),
        false => in_vm(|thread| append_to_class_path(thread, os(segment))),
    };
    134 GetCurrentThreadCpuTimerInfo, STARTED, CURRENT_THREAD_CPU_TIME => |_, out: Out<Timer>| out.give(Timer::of(TOTAL_CPU));
    135 GetCurrentThreadCpuTime, STARTED, CURRENT_THREAD_CPU_TIME => |_, out: Out<i64>| out.give(clock::processor_time().as_nanos() as i64);
    136 GetThreadCpuTimerInfo, LIVE, THREAD_CPU_TIME => |_, out: Out<Timer>| out.give(Timer::of(TOTAL_CPU));
    137 GetThreadCpuTime, LIVE, THREAD_CPU_TIME => |_, thread: &mut Mutator, subject: Subject, out: Out<i64>| {
        require(!subject.is_virtual(), Error::UNSUPPORTED_OPERATION)?;
        let platform = java_thread::of(subject.0.obj(thread)).ok_or(Error::THREAD_NOT_ALIVE)?;
        out.give(clock::cpu_time(platform.os_id.load(Relaxed), true).unwrap_or_default().as_nanos() as i64)
    };
    138 GetTimerInfo, ANY, NONE => |_, out: Out<Timer>| out.give(Timer::of(ELAPSED));
    139 GetTime, ANY, NONE => |_, out: Out<i64>| out.give(clock::nano_time());
    144 GetAvailableProcessors, ANY, NONE => |_, out: Out<i32>| out.give(vm().processors() as i32);
    121 GetJNIFunctionTable, STARTED, NONE => |_, thread: &mut Mutator, out: Out<*mut u8>| {
        out.give(copy_of_table(thread.platform().jni_functions.get().expose_provenance())?)
    };
    120 SetJNIFunctionTable, STARTED, NONE => |_, thread: &mut Mutator, table: usize| {
        let copy = copy_of_table(table)?;
        JNI_FUNCTIONS.store(copy.expose_provenance(), SeqCst);
        thread.stop_the_world(|world| world.threads.iter().for_each(|each| each.jni_functions.set(copy.cast())));
        Ok(())
    };
}

/// `jvmtiTimerInfo`
#[repr(C)]
struct Timer {
    largest: i64,
    may_skip: [bool; 2],
    kind: i32,
    reserved: [i64; 2],
}

impl Timer {
    fn of(kind: i32) -> Self {
        Self { largest: -1, may_skip: [false; 2], kind, reserved: [0; 2] }
    }
}

pub fn version() -> i32 {
    0x3000_0000 | (vm().jdk.release.feature as i32) << 16
}

fn os(text: &CStr) -> &OsStr {
    OsStr::from_bytes(text.to_bytes())
}

fn copy_of_table(table: usize) -> Result<*mut u8> {
    require(table != 0, Error::NULL_POINTER)?;
    let copy = memory::allocate::<u8>(TABLE_BYTES)?;
    // SAFETY: that is a table of JNI. An older release's lacks the last functions, which its code then never calls.
    unsafe {
        copy.copy_from_nonoverlapping(
            table as *const u8,
            TABLE_BYTES - vm().jdk.release.jni_functions_lacking() * size_of::<usize>(),
        )
    };
    Ok(copy)
}

/// Adds to the path in a property, if the class library is yet to read it. Later, only a jar can be added.
fn append_at_start(env: Agent, key: &str, segment: &OsStr) -> Result<bool> {
    if env.phase() != phase::ON_LOAD {
        return require(std::path::Path::new(segment).is_file(), Error::ILLEGAL_ARGUMENT).map(|()| false);
    }
    let mut properties = PROPERTIES.lock();
    match properties.iter_mut().find(|property| property.0 == key) {
        Some((_, path)) if !path.is_empty() => path.extend([":".as_ref(), segment]),
        Some((_, path)) => *path = segment.into(),
        None => properties.push((OsString::from(key), segment.into())),
    }
    Ok(true)
}

fn append_to_class_path(thread: &mut Mutator, jar: &OsStr) -> Result {
    let loader: Option<Handle> = SYSTEM_LOADER.call(thread, &[])?;
    let signature = Signature::of("appendToClassPathForInstrumentation", "(Ljava/lang/String;)V");
    let append =
        loader.and_then(|loader| loader.class().inherited_method(signature)).ok_or(Error::CLASS_LOADER_UNSUPPORTED)?;
    let jar = platform_string(thread, jar)?;
    Ok(call::virtually(thread, append, &[loader.into(), jar.into()])?)
}
