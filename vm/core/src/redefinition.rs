//! Giving loaded classes new class files, as JVM TI's `RedefineClasses` and `RetransformClasses` specify.
//!
//! All are parsed, compared and verified first, so a refusal changes nothing. Then the world stops once.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};
use peaberry_classfile::{ClassFile, FormatErrorKind, FormatOptions, Indices, Member, Mutf8, access};
use peaberry_options::Verification;
use peaberry_runtime::class::{ClassBytes, Signature, State, Version};
use peaberry_runtime::events::{Loading, Purpose};
use peaberry_runtime::thread::World;
use peaberry_runtime::{ClassRef, Handle, MethodRef, Mutator, Thrown, events};
use rustc_hash::FxHashSet;

use crate::known::{CLASS, KnownField, OBJECT};
use crate::{Exception, compiled, linking, loading, natives, objects, vm};

/// Tells reflection that what it has cached is out of date.
static REDEFINED_COUNT: KnownField<i32> = CLASS.field("classRedefinedCount");

/// The classes that are being redefined, each with the lock word of the thread that does so.
static CLAIMED: Mutex<Vec<(ClassRef, u32)>> = Mutex::new(Vec::new());
static RELEASED: Condvar = Condvar::new();

/// Each is an error of JVM TI, and has its number.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Refusal {
    InvalidClass = 21,
    InvalidClassFormat = 60,
    CircularClassDefinition = 61,
    FailsVerification = 62,
    MethodAdded = 63,
    SchemaChanged = 64,
    HierarchyChanged = 66,
    MethodDeleted = 67,
    UnsupportedVersion = 68,
    NamesDontMatch = 69,
    ClassModifiersChanged = 70,
    MethodModifiersChanged = 71,
    ClassAttributeChanged = 72,
    UnmodifiableClass = 79,
    OutOfMemory = 110,
}

/// How often the class or a superclass has been redefined.
pub fn count(thread: &Mutator, class: ClassRef) -> i32 {
    REDEFINED_COUNT.get(class.mirror(thread))
}

pub fn is_modifiable(class: ClassRef) -> bool {
    // Switching stacks rests on the frames of this one.
    let is_continuation = class.name == "jdk/internal/vm/Continuation" && class.loader().is_boot();
    class.file().is_some() && !class.is_hidden && !is_continuation
}

/// Redefines each class with the bytes given, or else retransforms it. The caller keeps the classes loaded.
pub fn redefine(thread: &mut Mutator, requests: &[(ClassRef, Option<&[u8]>)]) -> Result<(), Refusal> {
    redefine_trusting(thread, requests, |_| false)
}

/// The same, without verifying the classes that are trusted.
pub fn redefine_trusting(
    thread: &mut Mutator,
    requests: &[(ClassRef, Option<&[u8]>)],
    is_trusted: fn(ClassRef) -> bool,
) -> Result<(), Refusal> {
    if !requests.iter().all(|request| is_modifiable(request.0)) {
        return Err(Refusal::UnmodifiableClass);
    }
    let (me, classes) = (thread.lock_word.get(), Vec::from_iter(requests.iter().map(|request| request.0)));
    // Otherwise a transformation that began earlier could undo one that has ended.
    thread.blocked(|| {
        let mut claimed = CLAIMED.lock();
        RELEASED.wait_while(&mut claimed, |claimed| claimed.iter().any(|it| it.1 != me && classes.contains(&it.0)));
        claimed.extend(classes.iter().map(|&class| (class, me)));
    });
    let outcome = thread.scope(|thread| {
        loading::make_room(thread).map_err(|thrown| refusal_for(thread, thrown))?;
        let mut versions = Vec::new();
        for &(class, bytes) in requests {
            versions.extend(
                prepare(thread, class, bytes, is_trusted(class))?.map(|(version, token)| (class, version, token)),
            );
        }
        if !versions.is_empty() {
            thread.stop_the_world(|world| install(world, versions));
        }
        Ok(())
    });
    let mut claimed = CLAIMED.lock();
    for class in classes {
        claimed.iter().rposition(|&it| it == (class, me)).into_iter().for_each(|index| _ = claimed.swap_remove(index));
    }
    RELEASED.notify_all();
    outcome
}

fn refusal_for(thread: &mut Mutator, thrown: Thrown) -> Refusal {
    let exception = thrown.catch(thread).obj(thread);
    match () {
        () if Exception::OutOfMemoryError.is_instance(exception) => Refusal::OutOfMemory,
        () if Exception::ClassCircularityError.is_instance(exception) => Refusal::CircularClassDefinition,
        () => Refusal::FailsVerification,
    }
}

/// The version with its token, or `None` if a retransformation has come to the same bytes.
fn prepare<'s>(
    thread: &mut Mutator<'s>,
    class: ClassRef,
    given: Option<&[u8]>,
    is_trusted: bool,
) -> Result<Option<(Version, Handle<'s>)>, Refusal> {
    if given.is_none() && class.state() == State::Erroneous {
        return Err(Refusal::InvalidClass);
    }
    let present = class.current_pool();
    present.keep(thread);
    let (purpose, start) = match given {
        Some(bytes) => (Purpose::Redefinition(class), bytes),
        None => (Purpose::Retransformation(class), present.untransformed()),
    };
    let protection_domain = loading::mirror::protection_domain(thread, class).map(|domain| thread.handle(domain));
    let file = Loading { loader: class.loader(), name: Some(class.name), protection_domain, bytes: start, purpose };
    let (transformed, untransformed) = loading::transform(thread, &file);
    let bytes = ClassBytes::Owned(transformed.unwrap_or_else(|| start.into()));
    if given.is_none() && *bytes == *class.current_pool().bytes() {
        return Ok(None);
    }
    let options =
        FormatOptions { class_name: Some(class.name), release: vm().jdk.release, preview: vm().options.enable_preview };
    // SAFETY: the version keeps `bytes`, whose contents never move, for as long as it keeps what borrows from them.
    let parsed = ClassFile::parse_checked(unsafe { &*std::ptr::from_ref::<[u8]>(&bytes) }, &options);
    let file = parsed.map_err(|error| match error.kind {
        FormatErrorKind::ClassFormat => Refusal::InvalidClassFormat,
        FormatErrorKind::UnsupportedClassVersion => Refusal::UnsupportedVersion,
        FormatErrorKind::NoClassDefFound => Refusal::NamesDontMatch,
    })?;
    linking::link(thread, class).map_err(|thrown| match refusal_for(thread, thrown) {
        Refusal::FailsVerification => Refusal::InvalidClass,
        other => other,
    })?;
    compare(class, &file)?;
    if vm().options.verification != Verification::None && !is_trusted {
        linking::verify_version(thread, class, &file).map_err(|thrown| refusal_for(thread, thrown))?;
    }
    let token = objects::allocate(thread, OBJECT.get()).map_err(|thrown| refusal_for(thread, thrown))?;
    Ok(Some((Version { file, bytes, untransformed }, token)))
}

fn require(condition: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// What must stay of the attributes: the nest, the permitted subclasses and the record's components.
fn fixed_attributes<'a>(file: &ClassFile<'a>) -> impl PartialEq + use<'a> {
    let (attributes, pool) = (file.attributes, &file.pool);
    let names =
        |indices: Indices| FxHashSet::<&Mutf8>::from_iter(indices.iter().filter_map(|index| pool.class_name(index)));
    let components = attributes
        .record(pool)
        .map(|all| Vec::from_iter(all.iter().map(|it| (it.name, it.descriptor, it.attributes.signature(pool)))));
    let host = attributes.nest_host(pool).and_then(|index| pool.class_name(index));
    (host, names(attributes.nest_members(pool)), attributes.permitted_subclasses(pool).map(names), components)
}

fn compare(class: ClassRef, new: &ClassFile<'static>) -> Result<(), Refusal> {
    let old = class.pool.file();
    let has_same_supertypes = old.super_name() == new.super_name() && old.interface_names().eq(new.interface_names());
    require(has_same_supertypes, Refusal::HierarchyChanged)?;
    require(old.access == new.access, Refusal::ClassModifiersChanged)?;
    require(fixed_attributes(old) == fixed_attributes(new), Refusal::ClassAttributeChanged)?;
    let outline = |member: &Member<'static>| (member.access, member.name, member.descriptor);
    let fields = class.fields.iter().filter(|field| !field.is_injected).map(|field| outline(&field.member));
    require(fields.eq(new.fields.iter().map(outline)), Refusal::SchemaChanged)?;
    // No table has a slot for such a method.
    let may_come_and_go = |member: &Member| {
        vm().options.redefinition_adds_methods
            && member.access & access::PRIVATE != 0
            && member.access & (access::STATIC | access::FINAL) != 0
    };
    let mut declared = FxHashSet::default();
    for member in &new.methods {
        let signature = Signature::new(member.name, member.descriptor);
        declared.insert(signature);
        match class.method_ever_declared(signature) {
            Some(method) => {
                require((method.member.access ^ member.access) & !access::NATIVE == 0, Refusal::MethodModifiersChanged)?
            }
            None => require(may_come_and_go(member), Refusal::MethodAdded)?,
        }
    }
    let stays = |method: &MethodRef| declared.contains(&method.signature()) || may_come_and_go(&method.member);
    require(class.current_methods().iter().all(stays), Refusal::MethodDeleted)
}

fn install(world: &World, versions: Vec<(ClassRef, Version, Handle)>) {
    let classes: FxHashSet<u32> = versions.iter().map(|version| version.0.id).collect();
    for (class, version, token) in versions {
        let natives = || class.current_methods().into_iter().filter(|method| method.is_native());
        let function = |method: MethodRef| (natives::unwrapped_name(method), method.member.descriptor);
        let bindings: Vec<_> = natives().map(|method| (function(method), method.native.load(Relaxed))).collect();
        world.redefine(class, version, token.obj(world));
        // What was registered for a native method goes to the one that now does its work under a prefix.
        for method in natives().filter(|method| method.native.load(Relaxed) == 0) {
            let earlier = bindings.iter().find(|binding| binding.0 == function(method));
            earlier.into_iter().for_each(|binding| method.native.store(binding.1, Relaxed));
        }
        let mut heirs = vec![class];
        while let Some(heir) = heirs.pop() {
            if let Some(mirror) = heir.mirror.get(world) {
                REDEFINED_COUNT.set(mirror, REDEFINED_COUNT.get(mirror).wrapping_add(1));
            }
            heirs.extend(heir.subtypes.lock().iter().filter(|_| !heir.is_interface()));
        }
        events::announce(|listener| listener.class_redefined(world, class));
    }
    compiled::invalidate_users(world, "a class was redefined", |method| classes.contains(&method.holder().id));
}
