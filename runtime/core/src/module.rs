//! Run-time packages and modules (JVMS 5.3.6).
//!
//! Both belong to a [`Loader`]. They name other modules by number, so they never outlive what they refer to.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use parking_lot::{Mutex, RwLock};
use peaberry_classfile::Mutf8Buf;
use rustc_hash::FxHashSet;

use crate::loader::Loader;
use crate::root::Root;

pub struct Module {
    pub id: u32,
    /// `None` for a loader's unnamed module.
    pub name: Option<String>,
    pub version: Mutex<Option<String>>,
    pub location: Mutex<Option<String>>,
    pub is_open: bool,
    /// The `java.lang.Module`; null early in the boot.
    pub object: Root,
    reads: Mutex<FxHashSet<u32>>,
    reads_all_unnamed: AtomicBool,
}

impl Module {
    pub(crate) fn new(name: Option<String>, is_open: bool, object: Root) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            name,
            version: Mutex::default(),
            location: Mutex::default(),
            is_open,
            object,
            reads: Mutex::default(),
            reads_all_unnamed: AtomicBool::new(false),
        }
    }

    pub fn is_named(&self) -> bool {
        self.name.is_some()
    }

    /// `None` stands for all unnamed modules.
    pub fn add_reads(&self, other: Option<&Module>) {
        match other {
            Some(other) => drop(self.reads.lock().insert(other.id)),
            None => self.reads_all_unnamed.store(true, Ordering::Relaxed),
        }
    }

    pub fn reads(&self, other: &Module) -> bool {
        !self.is_named()
            || self == other
            || other.name.as_deref() == Some("java.base")
            || (!other.is_named() && self.reads_all_unnamed.load(Ordering::Relaxed))
            || self.reads.lock().contains(&other.id)
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// Whom a package is exported to.
#[derive(Clone, Copy)]
pub enum Export<'a> {
    All,
    AllUnnamed,
    To(&'a Module),
}

#[derive(Default)]
struct Exports {
    all: bool,
    all_unnamed: bool,
    to: FxHashSet<u32>,
}

pub struct Package {
    /// In internal form; empty for the unnamed package.
    pub name: Mutf8Buf,
    /// Whether the loader has defined a class in it.
    pub has_classes: AtomicBool,
    module: RwLock<&'static Module>,
    exports: Mutex<Exports>,
}

impl Package {
    pub(crate) fn new(name: Mutf8Buf, loader: &'static Loader) -> Self {
        let module = RwLock::new(loader.unnamed_module());
        Self { name, has_classes: AtomicBool::new(false), module, exports: Mutex::default() }
    }

    /// The loader's unnamed module, until a named one claims the package.
    pub fn module(&self) -> &'static Module {
        *self.module.read()
    }

    pub fn set_module(&self, module: &'static Module) {
        *self.module.write() = module;
    }

    pub fn export(&self, export: Export) {
        let mut exports = self.exports.lock();
        match export {
            Export::All => exports.all = true,
            Export::AllUnnamed => exports.all_unnamed = true,
            Export::To(module) => drop(exports.to.insert(module.id)),
        }
    }

    pub fn is_exported_to(&self, reader: &Module) -> bool {
        let (module, exports) = (self.module(), self.exports.lock());
        !module.is_named()
            || module.is_open
            || module == reader
            || exports.all
            || (exports.all_unnamed && !reader.is_named())
            || exports.to.contains(&reader.id)
    }
}
