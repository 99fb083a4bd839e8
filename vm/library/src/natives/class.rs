//! `java.lang.Class`: finding a class, its place in the hierarchy, and its own attributes.

use peaberry_classfile::{BasicType, Mutf8, descriptor};
use peaberry_runtime::class::Reference;
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Throws};
use peaberry_vm::known::{CLASS, KnownField};
use peaberry_vm::loading::{
    mirror, {self},
};
use peaberry_vm::{linking, loaders, objects, primitives, strings, text, vm};

use crate::reflection;
use crate::reflection::{ANNOTATIONS, TYPE_ANNOTATIONS};

static NAME: KnownField<Reference> = CLASS.field("name");
static SIGNERS: KnownField<Reference> = CLASS.field("vm.signers");

builtins! {
    "java/lang/Class" {
        "registerNatives" => |_: &Mutator| (),
        "forName0" => for_name,
        "getPrimitiveClass" => primitive_named,
        "initClassName" => name_of,
        "isInstance" => |_: &Mutator, this: ClassRef, object: Option<Obj>| {
            object.is_some_and(|object| object.class().is_subtype_of(this))
        },
        "isAssignableFrom" => |_: &Mutator, this: ClassRef, other: ClassRef| this == other || other.is_subtype_of(this),
        "isInterface" => |_: &Mutator, this: ClassRef| this.is_interface(),
        "isArray" => |_: &Mutator, this: ClassRef| this.is_array(),
        "isPrimitive" => |_: &Mutator, this: ClassRef| this.is_primitive(),
        "isHidden" => |_: &Mutator, this: ClassRef| this.is_hidden,
        "getSuperclass" => |_: &Mutator, this: ClassRef| this.superclass.filter(|_| !this.is_interface()),
        "getInterfaces0" => |thread: &mut Mutator<'s>, this: ClassRef| objects::class_array(thread, &this.interfaces),
        "getModifiers" => |_: &Mutator, this: ClassRef| mirror::modifiers(this),
        "getClassAccessFlagsRaw0" => access_flags,
        "getClassFileVersion0" => file_version,
        "getProtectionDomain0" => |thread: &'s Mutator, this: ClassRef| mirror::protection_domain(thread, this),
        "getSigners" => |thread: &mut Mutator<'s>, this: Handle| {
            SIGNERS.handle(thread, this).map(|signers| objects::clone(thread, signers)).transpose()
        },
        "setSigners" => |thread: &Mutator, this: ClassRef, signers: Option<Obj>| {
            if this.file().is_some() {
                SIGNERS.set(this.mirror(thread), signers);
            }
        },
        "getGenericSignature0" => |thread: &mut Mutator<'s>, this: ClassRef| {
            let pool = this.current_pool();
            this.file().map_or(Ok(None), |_| reflection::signature(thread, pool, pool.file().attributes))
        },
        "getRawAnnotations" => |thread: &mut Mutator<'s>, this: ClassRef| raw_attribute(thread, this, ANNOTATIONS),
        "getRawTypeAnnotations" => |thread: &mut Mutator<'s>, this: ClassRef| raw_attribute(thread, this, TYPE_ANNOTATIONS),
        "desiredAssertionStatus0" => |_: &Mutator, class: ClassRef| {
            vm().options.assertions.enabled_for(&class.name.to_str_lossy(), class.loader().is_boot())
        },
    }
    "jdk/internal/reflect/Reflection" { "getClassAccessFlags" => access_flags }
}

/// `Class.getName`
pub(super) fn name_of<'s>(thread: &mut Mutator<'s>, class: ClassRef) -> Throws<Handle<'s>> {
    if let Some(name) = NAME.handle(thread, class.mirror(thread)) {
        return Ok(name);
    }
    let name = strings::interned(thread, &class.external_name())?;
    NAME.set(class.mirror(thread), Some(name));
    Ok(name)
}

/// Whether a loader should be asked for this internal name of a class or interface.
pub(super) fn is_class_name(name: &[u8]) -> bool {
    name.first().is_some_and(|&first| first != b'/')
        && !name.iter().any(|byte| matches!(byte, b';' | b'['))
        && !name.windows(2).any(|pair| pair == b"//")
}

fn is_type_name(name: &Mutf8) -> bool {
    match descriptor::split_array(name) {
        (0, _) => is_class_name(name),
        (dimensions, element) => {
            dimensions <= super::array::MAX_DIMENSIONS
                && match element.as_bytes() {
                    [b'L', class @ .., b';'] => is_class_name(class),
                    [letter] => BasicType::PRIMITIVES.iter().any(|primitive| primitive.letter() == *letter),
                    _ => false,
                }
        }
    }
}

fn for_name(
    thread: &mut Mutator,
    name: Handle,
    initialise: bool,
    loader: Option<Handle>,
    caller: Option<ClassRef>,
) -> Throws<ClassRef> {
    let mut name = text::to_mutf8(name.obj(thread));
    if name.contains(&b'/') {
        throw!(thread, ClassNotFoundException, "{name}");
    }
    name.0.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = b'/');
    if !is_type_name(&name) {
        throw!(thread, ClassNotFoundException, "{name}");
    }
    let loader = loaders::of(loader.obj(thread));
    let class = loading::load_class(thread, loader, &name)?;
    caller.map_or(Ok(()), |caller| loading::package_access::check(thread, caller, loader, class))?;
    if initialise {
        linking::initialise(thread, class)?;
    }
    Ok(class)
}

fn primitive_named(thread: &mut Mutator, name: Handle) -> Throws<ClassRef> {
    let name = text::to_rust(name.obj(thread));
    let found = BasicType::PRIMITIVES.into_iter().chain([BasicType::Void]).find(|primitive| primitive.name() == name);
    found.map(primitives::class_of).ok_or_else(|| raise!(thread, ClassNotFoundException, "{name}"))
}

/// The flags of the class file, which for a nested class are not its modifiers.
fn access_flags(_: &Mutator, class: ClassRef) -> i32 {
    class.access.into()
}

/// The minor version in the high half, the major in the low.
fn file_version(_: &Mutator, class: ClassRef) -> i32 {
    match class.element_class().file() {
        Some(file) => i32::from(file.minor_version) << 16 | i32::from(file.major_version),
        None => vm().jdk.release.class_file_version().into(),
    }
}

fn raw_attribute<'s>(thread: &mut Mutator<'s>, class: ClassRef, name: &str) -> Throws<Option<Handle<'s>>> {
    let pool = class.current_pool();
    class.file().map_or(Ok(None), |_| reflection::raw_attribute(thread, pool, pool.file().attributes, name))
}
