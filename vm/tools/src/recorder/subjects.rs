//! What a recording says of threads and class loaders, which is in the heap. It is noted while a thread can read it,
//! because samples and collections are recorded by threads that cannot.

use std::sync::atomic::Ordering::Relaxed;

use peaberry_runtime::class::Reference;
use peaberry_runtime::{ClassRef, Loader, Mutator, Obj};
use peaberry_vm::java_thread::{self, VIRTUAL_THREAD};
use peaberry_vm::known::{CLASS_LOADER, KnownClass, KnownField};
use peaberry_vm::text;

static GROUP: KnownClass = KnownClass::new("java/lang/ThreadGroup");
static GROUP_NAME: KnownField<Reference> = GROUP.field("name");
static GROUP_PARENT: KnownField<Reference> = GROUP.field("parent");
static LOADER_NAME: KnownField<Reference> = CLASS_LOADER.field("name");

#[derive(Clone, Default)]
pub struct ThreadInfo {
    /// Zero for one of the VM's own.
    pub java_id: i64,
    /// Zero for a virtual one.
    pub os_id: u32,
    pub lock_word: u32,
    pub name: String,
    /// Outermost first.
    pub groups: Vec<String>,
    pub is_virtual: bool,
}

impl ThreadInfo {
    pub fn of(object: Obj) -> Self {
        if VIRTUAL_THREAD.is(object.class()) {
            return Self { name: java_thread::name_of(object), ..Self::of_virtual(java_thread::id(object)) };
        }
        let groups = std::iter::successors(java_thread::group(object), |&group| GROUP_PARENT.get(group));
        let mut groups: Vec<_> =
            groups.map(|group| GROUP_NAME.get(group).map(text::to_rust).unwrap_or_default()).collect();
        groups.reverse();
        let (os_id, lock_word) =
            java_thread::of(object).map_or((0, 0), |it| (it.os_id.load(Relaxed), it.lock_word.get()));
        Self {
            java_id: java_thread::id(object),
            os_id,
            lock_word,
            name: java_thread::name_of(object),
            groups,
            is_virtual: false,
        }
    }

    pub fn of_virtual(java_id: i64) -> Self {
        Self {
            java_id,
            groups: ["system", "main", "VirtualThreads"].map(String::from).into(),
            is_virtual: true,
            ..Self::default()
        }
    }

    /// No Java thread has an id as high as those that the VM's get.
    pub fn key(&self) -> u64 {
        if self.java_id != 0 { self.java_id as u64 } else { 1 << 48 | u64::from(self.os_id) }
    }
}

#[derive(Clone)]
pub struct LoaderInfo {
    pub class: Option<ClassRef>,
    pub name: Option<String>,
}

impl LoaderInfo {
    pub fn of(thread: &Mutator, loader: &Loader) -> Self {
        match loader.object.get(thread) {
            Some(object) => Self { class: Some(object.class()), name: LOADER_NAME.get(object).map(text::to_rust) },
            None => Self { class: None, name: loader.is_boot().then(|| "bootstrap".into()) },
        }
    }

    /// No other loader ever has it.
    pub fn key(loader: &Loader) -> u64 {
        u64::from(loader.unnamed_module().id) + 1
    }
}
