//! The `java.lang.Class` object of each class.

use peaberry_classfile::access;
use peaberry_runtime::class::Reference;
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Throws, loader};

use crate::known::{CLASS, KnownField};
use crate::{exception, vm};

static CLASS_LOADER: KnownField<Reference> = CLASS.field("classLoader");
static MODULE: KnownField<Reference> = CLASS.field("module");
static COMPONENT_TYPE: KnownField<Reference> = CLASS.field("componentType");
static CLASS_DATA: KnownField<Reference> = CLASS.field("classData");
static INJECTED_PROTECTION_DOMAIN: KnownField<Reference> = CLASS.field("vm.protectionDomain");
// JDK 25 reads these itself.
static PROTECTION_DOMAIN: KnownField<Reference> = CLASS.field("protectionDomain");
static MODIFIERS: KnownField<u16> = CLASS.field("modifiers");
static IS_PRIMITIVE: KnownField<u8> = CLASS.field("primitive");

/// Gives a class its mirror. Those loaded before `java.lang.Class` get theirs from [`create_deferred`].
pub(super) fn create(
    thread: &mut Mutator,
    class: ClassRef,
    domain: Option<Handle>,
    data: Option<Handle>,
) -> Throws<()> {
    let Some(class_class) = CLASS.loaded() else { return Ok(()) };
    let mirror = vm().heap.allocate_mirror(thread, class_class, class);
    let mirror = mirror.ok_or_else(|| exception::out_of_memory(thread, exception::HEAP_SPACE))?;
    let domain = class.component.map_or(domain.obj(thread), |component| protection_domain(thread, component));
    CLASS_LOADER.set(mirror, class.loader().object.get(thread));
    MODULE.set(mirror, class.module().object.get(thread));
    COMPONENT_TYPE.set(mirror, class.component.map(|component| component.mirror(thread)));
    CLASS_DATA.set(mirror, data);
    INJECTED_PROTECTION_DOMAIN.set(mirror, domain);
    if MODIFIERS.exists() {
        PROTECTION_DOMAIN.set(mirror, domain);
        MODIFIERS.set(mirror, modifiers(class) as u16);
        IS_PRIMITIVE.set(mirror, class.is_primitive().into());
    }
    class.mirror.set(Some(mirror.obj(thread)));
    Ok(())
}

pub fn create_deferred(thread: &mut Mutator) -> Throws<()> {
    loader::all_classes().into_iter().try_for_each(|class| create(thread, class, None, None))
}

/// For a class that was loaded before its module had an object.
pub fn set_module(thread: &Mutator, class: ClassRef) {
    if let Some(mirror) = class.mirror.get(thread) {
        MODULE.set(mirror, class.module().object.get(thread));
    }
}

pub fn protection_domain<'t>(thread: &'t Mutator, class: ClassRef) -> Option<Obj<'t>> {
    INJECTED_PROTECTION_DOMAIN.get(class.mirror(thread))
}

/// `Class.getModifiers`. A nested class has those that its source gave it.
pub fn modifiers(class: ClassRef) -> i32 {
    let flags = match (class.component, class.file()) {
        (Some(component), _) => {
            let visibility = modifiers(component) as u16 & (access::PUBLIC | access::PROTECTED | access::PRIVATE);
            visibility | access::ABSTRACT | access::FINAL
        }
        (None, Some(file)) => {
            let mut entries = file.attributes.inner_classes(&file.pool);
            let own = entries.find(|entry| file.pool.class_name(entry.inner) == Some(class.name));
            own.map_or(class.access, |entry| entry.access & access::INNER_CLASS_FLAGS)
        }
        (None, None) => class.access,
    };
    (flags & !access::SUPER).into()
}
