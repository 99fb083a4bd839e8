//! Where the boot loader finds class files (JVMS 5.3.1): the module image, patches to it, and the boot class path.

use std::borrow::Cow;
use std::ffi::{CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;
use peaberry_classfile::{Mutf8, Mutf8Buf};
use peaberry_runtime::loader::package_name;
use peaberry_runtime::{ClassRef, Loader, Mutator, Throws};
use rustc_hash::FxHashMap;

use super::{Request, define};
use crate::{loaders, vm};

static APPENDED: LazyLock<Mutex<Vec<PathBuf>>> = LazyLock::new(|| Mutex::new(vm().options.boot_class_path.clone()));
static PACKAGE_PATHS: LazyLock<Mutex<FxHashMap<Mutf8Buf, PathBuf>>> = LazyLock::new(Mutex::default);

pub fn append_to_boot_path(entry: PathBuf) {
    APPENDED.lock().push(entry);
}

/// The entry of the boot class path from which the package's first class came.
pub fn boot_path_of_package(package: &Mutf8) -> Option<PathBuf> {
    PACKAGE_PATHS.lock().get(package).cloned()
}

pub(super) fn load(thread: &mut Mutator, name: &Mutf8) -> Throws<Option<ClassRef>> {
    let (boot, package) = (Loader::boot(), package_name(name));
    let is_early = loaders::java_base().object.is_null();
    let module =
        if is_early { Some(loaders::java_base()) } else { boot.find_package(package).map(|package| package.module()) };
    let file = format!("{name}.class");
    let found = match module.and_then(|module| module.name.as_deref()) {
        Some(module) => {
            let patches = vm().options.patched_modules.iter().filter(|patch| patch.0 == module);
            let patched = search(thread, patches.flat_map(|patch| patch.1.clone()).collect(), &file);
            patched
                .map(|(bytes, entry)| (Cow::Owned(bytes), entry.display().to_string()))
                .or_else(|| Some((vm().image.find(module, &file)?, format!("jrt:/{module}"))))
        }
        None => {
            let entries = APPENDED.lock().clone();
            search(thread, entries, &file).map(|(bytes, entry)| {
                let source = entry.display().to_string();
                PACKAGE_PATHS.lock().entry(package.to_owned()).or_insert(entry);
                (Cow::Owned(bytes), source)
            })
        }
    };
    let Some((bytes, source)) = found else { return Ok(None) };
    if is_early {
        boot.package(package).set_module(loaders::java_base());
    }
    let request =
        Request { loader: boot, name: Some(name), bytes, protection_domain: None, source: Some(&source), hidden: None };
    define::define_or_find(thread, request).map(Some)
}

fn search(thread: &mut Mutator, entries: Vec<PathBuf>, file: &str) -> Option<(Vec<u8>, PathBuf)> {
    let read = |entry: &Path| match entry.is_dir() {
        // A name is never a way out of the directory.
        true => file.split('/').all(|part| !matches!(part, "" | "..")).then(|| std::fs::read(entry.join(file)).ok())?,
        false => read_from_jar(entry, file),
    };
    entries.into_iter().find_map(|entry| Some((thread.blocked(|| read(&entry))?, entry)))
}

/// Through the JDK's `libzip`, which keeps each jar open once it has read its index.
fn read_from_jar(jar: &Path, file: &str) -> Option<Vec<u8>> {
    type Open = unsafe extern "C" fn(*const c_char, *mut *mut c_char) -> *mut c_void;
    type Find = unsafe extern "C" fn(*mut c_void, *const c_char, *mut i32, *mut i32) -> *mut c_void;
    type Read = unsafe extern "C" fn(*mut c_void, *mut c_void, *mut u8, *mut c_char) -> u8;
    let text = |text: &OsStr| CString::new(text.as_bytes()).ok();
    let library = text(vm().jdk.library_directory().join("libzip.so").as_os_str())?;
    let (jar, file) = (text(jar.as_os_str())?, text(file.as_ref())?);
    let non_null = |pointer: *mut c_void| (!pointer.is_null()).then_some(pointer);
    // SAFETY: these are the functions' types in every supported JDK, and the buffers have the sizes that `Find` gave.
    unsafe {
        let library = non_null(libc::dlopen(library.as_ptr(), libc::RTLD_LAZY))?;
        let open: Open = std::mem::transmute(non_null(libc::dlsym(library, c"ZIP_Open".as_ptr()))?);
        let find: Find = std::mem::transmute(non_null(libc::dlsym(library, c"ZIP_FindEntry".as_ptr()))?);
        let read: Read = std::mem::transmute(non_null(libc::dlsym(library, c"ZIP_ReadEntry".as_ptr()))?);
        let (zip, mut size, mut name_length) = (non_null(open(jar.as_ptr(), &mut std::ptr::null_mut()))?, 0, 0);
        let entry = non_null(find(zip, file.as_ptr(), &mut size, &mut name_length))?;
        let (mut bytes, mut name) = (vec![0; usize::try_from(size).ok()?], vec![0; name_length as usize + 1]);
        (read(zip, entry, bytes.as_mut_ptr(), name.as_mut_ptr()) != 0).then_some(bytes)
    }
}
