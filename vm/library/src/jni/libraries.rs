//! Native libraries, and finding the C function of a native method in them.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use parking_lot::Mutex;
use peaberry_classfile::Mutf8;
use peaberry_platform::float;
use peaberry_runtime::{Handle, MethodRef, Mutator, Thrown, Throws};
use peaberry_vm::known::{CLASS_LOADER, KnownMethod};
use peaberry_vm::value::Value;
use peaberry_vm::{natives, strings, vm};

use super::{Env, Reference};

static FIND_NATIVE: KnownMethod = CLASS_LOADER.method("findNative", "(Ljava/lang/ClassLoader;Ljava/lang/String;)J");
/// From JDK 24 on, binding a native method is a restricted operation.
static FIND_NATIVE_CHECKED: KnownMethod = CLASS_LOADER
    .method("findNative", "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J");

/// The handle of `libjava`.
static JAVA: OnceLock<usize> = OnceLock::new();

/// The handles of the agents' libraries, which may have the functions of any class.
pub static AGENT_LIBRARIES: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// `dlopen`, or its reason to fail.
pub fn open(path: &CStr) -> Result<*mut c_void, String> {
    let mode = float::Mode::current();
    // SAFETY: the path ends with a zero, and so does the message.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        // A library that was built with `-ffast-math` turns subnormals off as it loads.
        mode.enter();
        if library.is_null() { Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into()) } else { Ok(library) }
    }
}

/// Opens one of the JDK's own libraries.
pub(super) fn open_in_jdk(file: &str) -> Result<*mut c_void, String> {
    let path = vm().jdk.library_directory().join(file).into_os_string();
    open(&CString::new(path.as_bytes()).map_err(|error| error.to_string())?)
}

/// Loads `libjava`, before any Java code runs.
pub fn load_libjava() -> Result<(), String> {
    let library = open_in_jdk("libjava.so")?;
    JAVA.get_or_init(|| library as usize);
    Ok(())
}

fn find_in_libjava(name: &str) -> Option<usize> {
    find_in(*JAVA.get()?, name)
}

fn find_in(library: usize, name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the library is never closed.
    Some(unsafe { libc::dlsym(library as *mut c_void, name.as_ptr()) } as usize).filter(|&address| address != 0)
}

/// Appends a name as the JNI specification escapes it. False if the result could be read as another name.
fn mangle(symbol: &mut String, name: &Mutf8) -> bool {
    let mut follows_separator = true;
    for unit in name.utf16() {
        match u8::try_from(unit).unwrap_or(0) {
            b'0'..=b'3' if follows_separator => return false,
            letter if letter.is_ascii_alphanumeric() => symbol.push(letter.into()),
            b'/' => symbol.push('_'),
            b'_' => symbol.push_str("_1"),
            b';' => symbol.push_str("_2"),
            b'[' => symbol.push_str("_3"),
            _ => write!(symbol, "_0{unit:04x}").expect("a string takes any text"),
        }
        follows_separator = unit == u16::from(b'/');
    }
    true
}

/// The short name of a method's function, then the long one for overloads.
fn symbols(class: &Mutf8, name: &Mutf8, descriptor: &Mutf8) -> Vec<String> {
    let parameters = descriptor[1..].split(|&byte| byte == b')').next().unwrap_or_default();
    let mut symbol = String::new();
    let mut append = |(prefix, part): (&str, &Mutf8)| {
        symbol.push_str(prefix);
        mangle(&mut symbol, part).then(|| symbol.clone())
    };
    [("Java_", class), ("_", name), ("__", Mutf8::new(parameters))].into_iter().map_while(&mut append).skip(1).collect()
}

fn find_in_loader(thread: &mut Mutator, method: MethodRef, symbol: &str) -> Throws<usize> {
    let loader = Value::from(method.holder().loader().object.handle(thread));
    let symbol = strings::new(thread, symbol)?.into();
    let address: i64 = if vm().jdk.release.restricts_native_binding {
        let name = strings::from_mutf8(thread, method.name())?.into();
        FIND_NATIVE_CHECKED.call(thread, &[loader, method.holder().into(), symbol, name])?
    } else {
        FIND_NATIVE.call(thread, &[loader, symbol])?
    };
    Ok(address as usize)
}

/// Finds the C function of a native method, and gives what [`super::call_function`] takes.
pub fn find_function(thread: &mut Mutator, method: MethodRef) -> Throws<usize> {
    let mut names = vec![method.name(), natives::unwrapped_name(method)];
    names.dedup();
    let symbols: Vec<_> =
        names.iter().flat_map(|name| symbols(method.holder().name, name, method.member.descriptor)).collect();
    let is_boot = method.holder().loader().is_boot();
    if let Some(function) = symbols.iter().filter(|_| is_boot).find_map(|symbol| find_in_libjava(symbol)) {
        return Ok(super::bind_function(thread, method, function));
    }
    for symbol in symbols.iter().filter(|_| vm().can_throw()) {
        match find_in_loader(thread, method, symbol)? {
            0 => {}
            function => return Ok(super::bind_function(thread, method, function)),
        }
    }
    let agents = AGENT_LIBRARIES.lock().clone();
    match symbols.iter().find_map(|symbol| agents.iter().find_map(|&library| find_in(library, symbol))) {
        Some(function) => Ok(super::bind_function(thread, method, function)),
        None => throw!(thread, UnsatisfiedLinkError, "'{method}'"),
    }
}

/// A string from bytes in the platform's encoding, which `libjava` knows once it has read the system properties.
pub fn platform_string<'s>(thread: &mut Mutator<'s>, text: &OsStr) -> Throws<Handle<'s>> {
    if text.is_ascii() {
        return strings::from_mutf8(thread, Mutf8::new(text.as_bytes()));
    }
    let (Some(function), Ok(text)) = (find_in_libjava("JNU_NewStringPlatform"), CString::new(text.as_bytes())) else {
        throw!(thread, InternalError, "cannot decode {}", text.display());
    };
    let (outer_frame, own) = (thread.local_frame.replace(thread.handles.depth()), thread.as_static());
    // SAFETY: this is the function's type in `jni_util.h`.
    let string = thread.blocked(|| unsafe {
        std::mem::transmute::<usize, extern "C" fn(Env, *const c_char) -> Reference>(function)(
            Env::of(own),
            text.as_ptr(),
        )
    });
    thread.local_frame.set(outer_frame);
    string.handle(thread).ok_or(Thrown)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(class: &str, name: &str, descriptor: &str) -> Vec<String> {
        symbols(&Mutf8::encode(class), &Mutf8::encode(name), &Mutf8::encode(descriptor))
    }

    #[test]
    fn names_are_escaped() {
        let short = "Java_p_A_00024B_f_1_000e9";
        assert_eq!(names("p/A$B", "f_é", "([ILq/C;)V"), [short, &format!("{short}___3ILq_C_2")]);
    }

    #[test]
    fn a_name_that_would_pass_for_an_escape_has_no_function() {
        assert!(names("p/1A", "f", "()V").is_empty());
        assert_eq!(names("A", "f", "(Lq/2;)V"), ["Java_A_f"]);
    }
}
