//! The records of classes that come and go: `-verbose:class` and `-XX:DumpLoadedClassList`.

use std::fs::File;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use peaberry_runtime::ClassRef;
use peaberry_runtime::loader::LoaderKind;

use crate::vm;

static UNLOADED: AtomicU64 = AtomicU64::new(0);
static CLASS_LIST: OnceLock<File> = OnceLock::new();

pub(crate) fn open_class_list() -> Result<(), String> {
    let Some(path) = vm().options.class_list.as_deref().map(peaberry_platform::process::with_process_id) else {
        return Ok(());
    };
    let file = File::create(&path).map_err(|error| format!("cannot write the class list {path}: {error}"))?;
    CLASS_LIST.get_or_init(|| file);
    Ok(())
}

pub(super) fn note_loaded(class: ClassRef, source: Option<&str>) {
    let log = &vm().options.class_load_log;
    if log.is_enabled() {
        log.line(format_args!("{class} source: {}", source.unwrap_or("__JVM_DefineClass__")));
    }
    if let Some(mut list) = CLASS_LIST.get().filter(|_| !class.is_hidden && class.loader().kind != LoaderKind::Custom) {
        let _ = list.write_all(format!("{}\n", class.name).as_bytes());
    }
}

pub(crate) fn note_unloading(classes: &[ClassRef]) {
    let log = &vm().options.class_unload_log;
    for class in classes.iter().filter(|class| !class.is_array()) {
        UNLOADED.fetch_add(1, Ordering::Relaxed);
        if log.is_enabled() {
            log.line(format_args!("unloading class {class} {:#018x}", std::ptr::from_ref(*class) as usize));
        }
    }
}

/// How many classes have been unloaded, not counting array classes.
pub fn unloaded_count() -> u64 {
    UNLOADED.load(Ordering::Relaxed)
}
