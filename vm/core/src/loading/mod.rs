//! Creation and loading (JVMS 5.3).

mod arrays;
mod boot_path;
mod define;
mod log;
pub mod mirror;
pub mod package_access;
mod supertypes;

use parking_lot::{Mutex, MutexGuard};
use peaberry_classfile::{BasicType, Mutf8, Mutf8Buf, descriptor};
use peaberry_runtime::class::Reference;
use peaberry_runtime::loader::LoaderKind;
use peaberry_runtime::thread::Unsuspendable;
use peaberry_runtime::{ClassRef, Handle, Loader, Mutator, Throws};

pub use self::arrays::{array_of, make_primitive_classes};
pub use self::boot_path::{append_to_boot_path, boot_path_of_package};
pub use self::define::{Hidden, Request, define};
pub(crate) use self::define::{make_room, transform};
pub use self::log::unloaded_count;
pub(crate) use self::log::{note_unloading, open_class_list};
use crate::known::{CLASS_LOADER, KnownClass, KnownField, KnownMethod};
use crate::linking::constraints;
use crate::{Exception, linking, loaders, primitives, strings, vm};

static LOAD_CLASS: KnownMethod = CLASS_LOADER.method("loadClass", "(Ljava/lang/String;)Ljava/lang/Class;");
static PARALLEL_LOCKS: KnownField<Reference> = CLASS_LOADER.field("parallelLockMap");

/// Held from a last look for a class to its publication. No Java code runs meanwhile, but a collection may.
fn lock_creation(thread: &mut Mutator) -> (MutexGuard<'static, ()>, Unsuspendable) {
    static CREATION: Mutex<()> = Mutex::new(());
    let unsuspendable = thread.unsuspendable();
    (CREATION.try_lock().unwrap_or_else(|| thread.blocked(|| CREATION.lock())), unsuspendable)
}

/// A class that the VM needs, by its name in internal form.
pub fn boot_class(thread: &mut Mutator, name: &str) -> Throws<ClassRef> {
    resolve_class(thread, Loader::boot(), Mutf8::new(name.as_bytes()))
}

pub fn find_boot_class(thread: &mut Mutator, name: &Mutf8) -> Throws<Option<ClassRef>> {
    find_class(thread, Loader::boot(), name)
}

/// As `Class.forName` without initialisation, but by a name in internal form.
pub fn load_class(thread: &mut Mutator, loader: &'static Loader, name: &Mutf8) -> Throws<ClassRef> {
    find_class(thread, loader, name)?.ok_or_else(|| raise!(thread, ClassNotFoundException, "{name}"))
}

/// As [`load_class`], but a class that is not found gives `NoClassDefFoundError`.
pub fn resolve_class(thread: &mut Mutator, loader: &'static Loader, name: &Mutf8) -> Throws<ClassRef> {
    match find_class(thread, loader, name) {
        Ok(Some(class)) => Ok(class),
        Ok(None) => throw!(thread, NoClassDefFoundError, "{name}"),
        Err(thrown) if Exception::ClassNotFoundException.is_pending(thread) => {
            let cause = thrown.catch(thread);
            Err(Exception::NoClassDefFoundError.raise_with_cause(thread, Some(&name.to_str_lossy()), cause))
        }
        Err(thrown) => Err(thrown),
    }
}

/// As [`resolve_class`], for a name in the class file of `accessor`.
pub fn resolve_for(thread: &mut Mutator, accessor: ClassRef, name: &Mutf8) -> Throws<ClassRef> {
    let class = resolve_class(thread, accessor.loader(), name)?;
    package_access::check(thread, accessor, accessor.loader(), class).map(|()| class)
}

/// The type of a field descriptor in `accessor`, or `void`.
pub fn load_type(thread: &mut Mutator, accessor: ClassRef, descriptor: &Mutf8) -> Throws<ClassRef> {
    match BasicType::of(descriptor) {
        BasicType::Reference => resolve_for(thread, accessor, descriptor::class_name(descriptor).unwrap_or(descriptor)),
        basic_type => Ok(primitives::class_of(basic_type)),
    }
}

fn find_class(thread: &mut Mutator, loader: &'static Loader, name: &Mutf8) -> Throws<Option<ClassRef>> {
    if name.first() == Some(&b'[') {
        return find_array_class(thread, loader, name);
    } else if let Some(class) = loader.find(name) {
        return Ok(Some(class));
    } else if loader.is_boot() {
        return thread.scope(|thread| boot_path::load(thread, name));
    }
    // The JDK's own loaders would pass these on to the boot loader.
    if loader.kind != LoaderKind::Custom
        && name.starts_with(b"java/")
        && let Some(class) = find_boot_class(thread, name)?
    {
        return Ok(Some(loader.record(class)));
    }
    // An accessor sees what the class that it serves does, whatever `loadClass` would say by now.
    if let Some(object) = loader.object.get(thread).filter(|object| loaders::ACCESSOR_LOADER.is(object.class())) {
        let parent = loaders::of(loaders::PARENT.get(object));
        return Ok(find_class(thread, parent, name)?.map(|class| loader.record(class)));
    }
    thread.scope(|thread| ask_loader(thread, loader, name))
}

fn find_array_class(thread: &mut Mutator, loader: &'static Loader, name: &Mutf8) -> Throws<Option<ClassRef>> {
    let (dimensions, element) = descriptor::split_array(name);
    let element = match element.as_bytes() {
        _ if dimensions > arrays::MAX_DIMENSIONS => None,
        [b'L', inner @ .., b';'] if inner.first().is_some_and(|&first| first != b'[') => {
            find_class(thread, loader, Mutf8::new(inner))?
        }
        &[letter] if !matches!(letter, b'L' | b'V') => BasicType::from_letter(letter).map(primitives::class_of),
        _ => None,
    };
    element.map(|element| (0..dimensions).try_fold(element, |component, _| array_of(thread, component))).transpose()
}

/// JVMS 5.3.2.
fn ask_loader(thread: &mut Mutator, loader: &'static Loader, name: &Mutf8) -> Throws<Option<ClassRef>> {
    let object = loader.object.handle(thread).expect("only the boot loader has no object");
    let binary_name = Mutf8Buf(name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect());
    let binary_name = strings::from_mutf8(thread, &binary_name)?;
    let ask = |thread: &mut Mutator| match loader.find(name) {
        Some(class) => Ok(Some(class)),
        None => {
            let mirror: Option<Handle> = LOAD_CLASS.call(thread, &[object.into(), binary_name.into()])?;
            let class = mirror.map(|mirror| mirror.mirrored_class());
            let class = class.filter(|class| class.name == name && !class.is_primitive() && !class.is_hidden);
            class
                .map(|class| constraints::record(thread, loader, class).map_err(|failure| failure.raise(thread)))
                .transpose()
        }
    };
    if PARALLEL_LOCKS.get(object.obj(thread)).is_some() && !vm().options.always_lock_class_loader {
        return ask(thread);
    }
    vm().monitors.enter(thread, object);
    let outcome =
        if vm().jdk.release.wakes_rival_loaders { waking_rivals(thread, loader, name, ask) } else { ask(thread) };
    vm().monitors.exit(thread, object.obj(thread)).map_err(|_| crate::exception::not_owner(thread)).and(outcome)
}

/// Some old loaders give up their own lock in `loadClass` by waiting on it. Up to JDK 20, HotSpot wakes them when a
/// second thread asks for the same class. The caller has that lock.
fn waking_rivals<T>(
    thread: &mut Mutator,
    loader: &'static Loader,
    name: &Mutf8,
    ask: impl FnOnce(&mut Mutator) -> T,
) -> T {
    static ASKED: Mutex<Vec<(&Loader, Mutf8Buf)>> = Mutex::new(Vec::new());
    let request = (loader, name.to_owned());
    let has_rival = ASKED.lock().contains(&request);
    if let Some(object) = loader.object.handle(thread).filter(|_| has_rival) {
        _ = vm().monitors.notify(thread, object.obj(thread), true);
    }
    ASKED.lock().push(request.clone());
    let outcome = ask(thread);
    let mut asked = ASKED.lock();
    let index = asked.iter().rposition(|other| *other == request).expect("each thread removes only what it has added");
    asked.remove(index);
    outcome
}

impl KnownClass {
    pub fn load(&self, thread: &mut Mutator) -> Throws<ClassRef> {
        self.loaded().map_or_else(|| boot_class(thread, self.name), Ok)
    }

    pub fn initialised(&self, thread: &mut Mutator) -> Throws<ClassRef> {
        let class = self.load(thread)?;
        linking::initialise(thread, class).map(|()| class)
    }
}
