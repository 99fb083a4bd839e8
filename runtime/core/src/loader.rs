//! Class loaders, and the unit of unloading.
//!
//! A [`Domain`] owns classes and the roots they need. Each loader has one, and so has each hidden class that may be
//! unloaded on its own. Marking keeps a domain when it reaches an instance, a mirror, the loader or a
//! frame of one of its classes, and frees the others.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};

use hashbrown::HashTable;
use parking_lot::{Mutex, RwLock};
use peaberry_classfile::{Mutf8, Mutf8Buf};
use peaberry_layout::LOADER_OFFSET;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::class::{Class, ClassRef};
use crate::module::{Module, Package};
use crate::object::Obj;
use crate::root::{Root, Strength};
use crate::{Body, metaspace, space};

static DOMAINS: Mutex<Vec<&'static Domain>> = Mutex::new(Vec::new());
static KEEPS_ALL: AtomicBool = AtomicBool::new(false);

/// `-Xnoclassgc`. Comes before the first class is loaded.
pub fn never_unload() {
    KEEPS_ALL.store(true, Ordering::Relaxed);
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LoaderKind {
    Boot,
    Platform,
    Application,
    Custom,
}

pub struct Loader {
    pub kind: LoaderKind,
    /// The `java.lang.ClassLoader`; null for the boot loader.
    pub object: Root,
    domain: OnceLock<&'static Domain>,
    /// The classes of which this is an initiating loader.
    classes: RwLock<HashTable<ClassRef>>,
    packages: Mutex<FxHashMap<Mutf8Buf, Box<Package>>>,
    unnamed_module: Module,
    #[expect(clippy::vec_box, reason = "modules must keep their addresses")]
    modules: Mutex<Vec<Box<Module>>>,
    /// For each protection domain of its classes, the ids of the classes whose packages that may access.
    accessible: Mutex<HashTable<(u64, Root, FxHashSet<u32>)>>,
}

/// Extends a borrow of something boxed that its loader keeps until it is unloaded.
fn pinned<T>(value: &T) -> &'static T {
    // SAFETY: see the crate's rule for `&'static` metadata.
    unsafe { &*std::ptr::from_ref(value) }
}

impl Loader {
    pub fn boot() -> &'static Self {
        static BOOT: LazyLock<&'static Loader> = LazyLock::new(|| Loader::new(LoaderKind::Boot, None, None));
        *BOOT
    }

    /// The loader behind a `java.lang.ClassLoader`, if the VM has met it.
    #[inline]
    pub fn of(object: Obj) -> Option<&'static Self> {
        assert!(object.class().shape == crate::class::Shape::ClassLoader);
        // SAFETY: only `register` writes this field, and the object keeps its loader.
        unsafe { (object.get::<usize>(LOADER_OFFSET) as *const Self).as_ref() }
    }

    /// The loader behind a `java.lang.ClassLoader`, made if need be.
    pub fn register(object: Obj, kind: LoaderKind, unnamed_module: Option<Obj>) -> &'static Self {
        static REGISTERING: Mutex<()> = Mutex::new(());
        let _guard = REGISTERING.lock();
        Self::of(object).unwrap_or_else(|| {
            let loader = Self::new(kind, Some(object), unnamed_module);
            std::sync::atomic::fence(Ordering::Release);
            object.set(LOADER_OFFSET, std::ptr::from_ref(loader) as usize);
            loader
        })
    }

    fn new(kind: LoaderKind, object: Option<Obj>, unnamed_module: Option<Obj>) -> &'static Self {
        let roots = [object, unnamed_module].map(|object| Root::new(Strength::Owned, object));
        let loader = &*Box::leak(Box::new(Self {
            kind,
            object: roots[0],
            domain: OnceLock::new(),
            classes: RwLock::default(),
            packages: Mutex::default(),
            unnamed_module: Module::new(None, true, roots[1]),
            modules: Mutex::default(),
            accessible: Mutex::default(),
        }));
        let domain = loader.domain.get_or_init(|| Domain::new(loader, kind != LoaderKind::Custom, false));
        domain.roots.lock().extend(roots);
        loader
    }

    pub fn domain(&self) -> &'static Domain {
        self.domain.get().expect("a loader is made with its domain")
    }

    pub fn is_boot(&self) -> bool {
        self.kind == LoaderKind::Boot
    }

    /// Whether this loader defines only the JDK's own classes.
    pub fn is_privileged(&self) -> bool {
        matches!(self.kind, LoaderKind::Boot | LoaderKind::Platform)
    }

    pub fn find(&self, name: &Mutf8) -> Option<ClassRef> {
        self.classes.read().find(FxBuildHasher.hash_one(name), |class| class.name == name).copied()
    }

    /// The classes of which this is an initiating loader.
    pub fn classes(&self) -> Vec<ClassRef> {
        self.classes.read().iter().copied().collect()
    }

    /// Makes this an initiating loader of `class`, unless it has one of that name. Returns the one that it has.
    pub fn record(&self, class: ClassRef) -> ClassRef {
        let hash = |class: &ClassRef| FxBuildHasher.hash_one(class.name);
        self.domain().depend_on(class.domain);
        self.classes.write().entry(hash(&class), |other| other.name == class.name, hash).or_insert(class).get()
    }

    /// Lends the ids of the classes to which a protection domain has been granted access.
    pub fn with_accessible<R>(
        &self,
        domain: Obj,
        identity_hash: i32,
        body: impl FnOnce(&mut FxHashSet<u32>) -> R,
    ) -> R {
        let (hash, mut all) = (FxBuildHasher.hash_one(identity_hash), self.accessible.lock());
        let entry = all.entry(hash, |entry| entry.1.raw() == Some(domain.raw()), |entry| entry.0);
        body(&mut entry.or_insert_with(|| (hash, self.domain().root(Some(domain)), FxHashSet::default())).into_mut().2)
    }

    pub fn find_package(&self, name: &Mutf8) -> Option<&'static Package> {
        self.packages.lock().get(name).map(|package| pinned(&**package))
    }

    /// The run-time package of that name, made if need be.
    pub fn package(&'static self, name: &Mutf8) -> &'static Package {
        self.find_package(name).unwrap_or_else(|| {
            let new = || Box::new(Package::new(name.to_owned(), self));
            pinned(&**self.packages.lock().entry(name.to_owned()).or_insert_with(new))
        })
    }

    pub fn packages(&self) -> Vec<&'static Package> {
        self.packages.lock().values().map(|package| pinned(&**package)).collect()
    }

    pub(crate) fn package_of(&'static self, class_name: &Mutf8) -> &'static Package {
        let package = self.package(package_name(class_name));
        package.has_classes.store(true, Ordering::Relaxed);
        package
    }

    pub fn unnamed_module(&self) -> &Module {
        &self.unnamed_module
    }

    pub fn modules(&self) -> Vec<&'static Module> {
        self.modules.lock().iter().map(|module| pinned(&**module)).chain([pinned(&self.unnamed_module)]).collect()
    }

    pub fn find_module(&self, name: &str) -> Option<&'static Module> {
        self.modules.lock().iter().find(|module| module.name.as_deref() == Some(name)).map(|module| pinned(&**module))
    }

    pub fn define_module(&self, name: String, is_open: bool, object: Option<Obj>) -> &'static Module {
        let module = Box::new(Module::new(Some(name), is_open, self.domain().root(object)));
        let defined = pinned(&*module);
        self.modules.lock().push(module);
        defined
    }
}

impl PartialEq for Loader {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// The part of a class's internal name before its last slash.
pub fn package_name(class_name: &Mutf8) -> &Mutf8 {
    Mutf8::new(&class_name[..class_name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)])
}

pub struct Domain {
    marked: AtomicBool,
    /// Never unloaded.
    pub is_permanent: bool,
    trusted: bool,
    pub loader: &'static Loader,
    classes: Mutex<Vec<ClassRef>>,
    roots: Mutex<Vec<Root>>,
    /// The addresses of the domains that this one keeps loaded.
    dependencies: Mutex<FxHashSet<usize>>,
}

impl Domain {
    fn new(loader: &'static Loader, is_permanent: bool, trusted: bool) -> &'static Self {
        let domain = &*Box::leak(Box::new(Self {
            marked: AtomicBool::new(true),
            is_permanent: is_permanent || KEEPS_ALL.load(Ordering::Relaxed),
            trusted,
            loader,
            classes: Mutex::default(),
            roots: Mutex::default(),
            dependencies: Mutex::default(),
        }));
        DOMAINS.lock().push(domain);
        domain
    }

    /// A domain for one hidden class. Its mirror must be reachable before the next safepoint, or it must be pinned.
    pub fn for_hidden_class(loader: &'static Loader, trusts_annotations: bool) -> &'static Self {
        let domain = Self::new(loader, false, trusts_annotations);
        domain.depend_on(loader.domain());
        domain
    }

    /// Keeps the domain loaded while `body` runs, for the time before anything in the heap does.
    pub fn pinned<R>(&'static self, body: impl FnOnce() -> R) -> R {
        PINNED.lock().push(self);
        let result = body();
        let mut pinned = PINNED.lock();
        let position = pinned.iter().rposition(|&other| std::ptr::eq(other, self));
        pinned.swap_remove(position.expect("the domain was pinned"));
        result
    }

    /// Whether the JDK's annotations that speak to the VM count in these classes.
    pub fn trusts_annotations(&self) -> bool {
        self.trusted || self.loader.is_privileged()
    }

    /// A root that holds its object for as long as this domain is loaded.
    pub fn root(&self, object: Option<Obj>) -> Root {
        let root = Root::new(Strength::Owned, object);
        self.roots.lock().push(root);
        root
    }

    /// Frees those of its roots that have these addresses.
    ///
    /// # Safety
    /// As for [`Root::release`].
    pub(crate) unsafe fn release_roots(&self, addresses: &FxHashSet<usize>) {
        if !addresses.is_empty() {
            let mut roots = self.roots.lock();
            // SAFETY: by the caller's promise.
            roots.extract_if(.., |root| addresses.contains(&root.address())).for_each(|root| unsafe { root.release() });
        }
    }

    /// Keeps `other` loaded for as long as this domain is.
    pub fn depend_on(&self, other: &'static Domain) {
        if !other.is_permanent && !std::ptr::eq(self, other) {
            self.dependencies.lock().insert(std::ptr::from_ref(other) as usize);
        }
    }

    pub(crate) fn adopt(&self, class: ClassRef) {
        self.classes.lock().push(class);
        metaspace::add(class);
    }

    /// During unloading, whether this domain is going.
    pub fn is_unloading(&self) -> bool {
        !self.marked.load(Ordering::Relaxed)
    }

    /// Returns whether the domain was unmarked.
    #[inline(always)]
    pub(crate) fn mark(&self) -> bool {
        let unmarked = self.is_unloading();
        if unmarked {
            self.marked.store(true, Ordering::Relaxed);
        }
        unmarked
    }

    pub(crate) fn for_each_root(&self, visit: impl FnMut(Root)) {
        self.roots.lock().iter().copied().for_each(visit);
    }

    pub(crate) fn for_each_dependency(&self, visit: impl FnMut(&'static Domain)) {
        // SAFETY: a domain keeps its dependencies loaded.
        self.dependencies.lock().iter().map(|&address| unsafe { &*(address as *const Self) }).for_each(visit);
    }
}

static PINNED: Mutex<Vec<&'static Domain>> = Mutex::new(Vec::new());

/// They stay only until the next safepoint.
pub fn all_loaders() -> Vec<&'static Loader> {
    let domains = DOMAINS.lock();
    let is_own = |domain: &&&Domain| domain.loader.domain.get().is_some_and(|&own| std::ptr::eq(own, **domain));
    domains.iter().filter(is_own).map(|domain| domain.loader).collect()
}

/// Every loaded class. They stay loaded only until the next safepoint.
pub fn all_classes() -> Vec<ClassRef> {
    DOMAINS.lock().iter().flat_map(|domain| domain.classes.lock().clone()).collect()
}

/// Begins a marking. A domain that is made later counts as marked.
pub(crate) fn unmark_domains() {
    DOMAINS.lock().iter().for_each(|domain| domain.marked.store(false, Ordering::Relaxed));
}

/// Visits those that stay whatever the heap holds, and those on which a marked one has come to depend.
pub(crate) fn for_each_needed_domain(mut visit: impl FnMut(&'static Domain)) {
    PINNED.lock().iter().copied().for_each(&mut visit);
    for &domain in DOMAINS.lock().iter() {
        if domain.is_permanent {
            visit(domain);
        }
        if !domain.is_unloading() {
            domain.for_each_dependency(&mut visit);
        }
    }
}

/// What has been unloaded, and whose memory has yet to be freed.
struct Remains {
    classes: Vec<ClassRef>,
    domains: Vec<&'static Domain>,
    loaders: Vec<&'static Loader>,
}

static REMAINS: Mutex<Remains> = Mutex::new(Remains { classes: Vec::new(), domains: Vec::new(), loaders: Vec::new() });

/// Frees some of what has been unloaded, which takes too long for a pause. False if there was nothing.
pub(crate) fn free_some_unloaded() -> bool {
    const SOME: usize = 64;
    let Remains { classes, domains, loaders } = &mut *REMAINS.lock();
    // SAFETY: nothing refers to any of these but each other, and a class goes before its domain and its loader.
    unsafe {
        match (classes.len(), domains.len()) {
            (0, 0) => return false,
            (0, count) => drop_boxes(domains.drain(count.saturating_sub(SOME)..)),
            (count, _) => classes.drain(count.saturating_sub(SOME)..).for_each(|class| Class::free(class)),
        }
        if domains.is_empty() {
            drop_boxes(loaders.drain(..));
            space::join_freed_blocks();
        }
    }
    true
}

/// # Safety
/// They must be leaked boxes, and never be used again.
unsafe fn drop_boxes<T: 'static>(leaked: impl Iterator<Item = &'static T>) {
    // SAFETY: by the caller's promise.
    leaked.for_each(|value| drop(unsafe { Box::from_raw(std::ptr::from_ref(value).cast_mut()) }));
}

/// `announce` is shown the classes before anything is freed.
pub(crate) fn unload_unmarked(announce: impl FnOnce(&[ClassRef])) {
    let dead: Vec<&Domain> = DOMAINS.lock().extract_if(.., |domain| domain.is_unloading()).collect();
    if dead.is_empty() {
        return;
    }
    let classes: Vec<ClassRef> = dead.iter().flat_map(|domain| domain.classes.lock().clone()).collect();
    announce(&classes);
    for class in all_classes() {
        class.subtypes.lock().retain(|subtype| !subtype.domain.is_unloading());
        class.for_each_body(Body::forget_unloading);
    }
    classes.iter().for_each(|class| metaspace::remove(class));
    let owns_loader = |domain: &&&Domain| std::ptr::eq(domain.loader.domain(), **domain);
    let loaders: Vec<&Loader> = dead.iter().filter(owns_loader).map(|domain| domain.loader).collect();

    // SAFETY: no object, frame or marked domain refers to any of these, and the weak references are gone.
    dead.iter().for_each(|domain| domain.for_each_root(|root| unsafe { root.release() }));
    let remains = &mut *REMAINS.lock();
    remains.classes.extend(classes);
    remains.domains.extend(dead);
    remains.loaders.extend(loaders);
}
