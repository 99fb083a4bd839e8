//! `java.lang.Class`: finding a class, its place in the hierarchy, and its own attributes.

use peaberry_classfile::{BasicType, Mutf8, descriptor};
use peaberry_runtime::{ClassRef, Handle, Obj, Thread, Throws};
use peaberry_vm::known::{CLASS, KnownField, Reference};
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
        "registerNatives" => |_: &Thread| (),
        "forName0" => for_name,
        "getPrimitiveClass" => primitive_named,
        "initClassName" => name_of,
        "isInstance" => |_: &Thread, this: ClassRef, object: Option<Obj>| {
            object.is_some_and(|object| object.class().is_subtype_of(this))
        },
        "isAssignableFrom" => |_: &Thread, this: ClassRef, other: ClassRef| this == other || other.is_subtype_of(this),
        "isInterface" => |_: &Thread, this: ClassRef| this.is_interface(),
        "isArray" => |_: &Thread, this: ClassRef| this.is_array(),
        "isPrimitive" => |_: &Thread, this: ClassRef| this.is_primitive(),
        "isHidden" => |_: &Thread, this: ClassRef| this.is_hidden,
        "getSuperclass" => |_: &Thread, this: ClassRef| this.superclass.filter(|_| !this.is_interface()),
        "getInterfaces0" => |thread: &Thread, this: ClassRef| objects::class_array(thread, &this.interfaces),
        "getModifiers" => |_: &Thread, this: ClassRef| mirror::modifiers(this),
        "getClassAccessFlagsRaw0" => access_flags,
        "getClassFileVersion0" => file_version,
        "getProtectionDomain0" => |_: &Thread, this: ClassRef| mirror::protection_domain(this),
        "getSigners" => |thread: &Thread, this: Obj| {
            SIGNERS.handle(thread, this).map(|signers| objects::clone(thread, signers)).transpose()
        },
        "setSigners" => |_: &Thread, this: ClassRef, signers: Option<Obj>| {
            if this.file().is_some() {
                SIGNERS.set(this.mirror(), signers);
            }
        },
        "getGenericSignature0" => |thread: &Thread, this: ClassRef| {
            this.file().map_or(Ok(None), |file| reflection::signature(thread, this, file.attributes))
        },
        "getRawAnnotations" => |thread: &Thread, this: ClassRef| raw_attribute(thread, this, ANNOTATIONS),
        "getRawTypeAnnotations" => |thread: &Thread, this: ClassRef| raw_attribute(thread, this, TYPE_ANNOTATIONS),
        "desiredAssertionStatus0" => |_: &Thread, class: ClassRef| {
            vm().options.assertions.enabled_for(&class.name.to_str_lossy(), class.loader().is_boot())
        },
    }
    "jdk/internal/reflect/Reflection" { "getClassAccessFlags" => access_flags }
}

/// `Class.getName`
pub(super) fn name_of(thread: &Thread, class: ClassRef) -> Throws<Handle> {
    if let Some(name) = NAME.handle(thread, class.mirror()) {
        return Ok(name);
    }
    let name = strings::interned(thread, &class.external_name())?;
    NAME.set(class.mirror(), Some(name));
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
    thread: &Thread,
    name: Obj,
    initialise: bool,
    loader: Option<Obj>,
    caller: Option<ClassRef>,
) -> Throws<ClassRef> {
    let mut name = text::to_mutf8(name);
    if name.contains(&b'/') {
        throw!(thread, ClassNotFoundException, "{name}");
    }
    name.0.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = b'/');
    if !is_type_name(&name) {
        throw!(thread, ClassNotFoundException, "{name}");
    }
    let loader = loaders::of(loader);
    let class = loading::load_class(thread, loader, &name)?;
    caller.map_or(Ok(()), |caller| loading::package_access::check(thread, caller, loader, class))?;
    if initialise {
        linking::initialise(thread, class)?;
    }
    Ok(class)
}

fn primitive_named(thread: &Thread, name: Obj) -> Throws<ClassRef> {
    let name = text::to_rust(name);
    let found = BasicType::PRIMITIVES.into_iter().chain([BasicType::Void]).find(|primitive| primitive.name() == name);
    found.map(primitives::class_of).ok_or_else(|| raise!(thread, ClassNotFoundException, "{name}"))
}

/// The flags of the class file, which for a nested class are not its modifiers.
fn access_flags(_: &Thread, class: ClassRef) -> i32 {
    class.access.into()
}

/// The minor version in the high half, the major in the low.
fn file_version(_: &Thread, class: ClassRef) -> i32 {
    match class.element_class().file() {
        Some(file) => i32::from(file.minor_version) << 16 | i32::from(file.major_version),
        None => vm().jdk.release.class_file_version().into(),
    }
}

fn raw_attribute(thread: &Thread, class: ClassRef, name: &str) -> Throws<Option<Handle>> {
    class.file().map_or(Ok(None), |file| reflection::raw_attribute(thread, class, file.attributes, name))
}
