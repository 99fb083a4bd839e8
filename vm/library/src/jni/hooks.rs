//! The functions that a program which embeds the VM has asked it to call.

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::OnceLock;

use peaberry_platform::arch::VaList;
use peaberry_platform::console::Stream;

/// Takes an option of `JNI_CreateJavaVM`, if it names a hook.
///
/// # Safety
/// The hook must be null, or have the type that the specification gives it.
pub unsafe fn install(option: &[u8], hook: *mut c_void) -> bool {
    // SAFETY: by the caller's promise.
    unsafe {
        match option {
            b"exit" => _ = EXIT_HOOK.set(std::mem::transmute::<*mut c_void, Option<extern "C" fn(i32)>>(hook)),
            b"abort" => _ = ABORT_HOOK.set(std::mem::transmute::<*mut c_void, Option<extern "C" fn()>>(hook)),
            b"vfprintf" => _ = PRINT_HOOK.set(std::mem::transmute::<*mut c_void, Option<Print>>(hook)),
            _ => return false,
        }
    }
    true
}

pub(crate) fn before_exit(code: i32) {
    EXIT_HOOK.get().copied().flatten().into_iter().for_each(|hook| hook(code));
}

pub fn before_abort() {
    ABORT_HOOK.get().copied().flatten().into_iter().for_each(|hook| hook());
}

/// What a program that embeds the VM wants called before the process ends.
static EXIT_HOOK: OnceLock<Option<extern "C" fn(i32)>> = OnceLock::new();

static ABORT_HOOK: OnceLock<Option<extern "C" fn()>> = OnceLock::new();

/// What it wants to print the VM's messages with.
static PRINT_HOOK: OnceLock<Option<Print>> = OnceLock::new();

type Print = unsafe extern "C" fn(*mut libc::FILE, *const c_char, &mut VaList) -> c_int;

/// False if the embedding program has no hook.
pub fn print(stream: Stream, text: &str) -> bool {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
        static stderr: *mut libc::FILE;
    }
    #[unsafe(naked)]
    unsafe extern "C" fn variadic() {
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
        let print = std::mem::transmute::<unsafe extern "C" fn(), unsafe extern "C" fn(Print, ...)>(variadic);
        print(hook, if stream == Stream::Stdout { stdout } else { stderr }, c"%s".as_ptr(), text.as_ptr());
    }
    true
}
