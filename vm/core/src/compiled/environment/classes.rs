//! Classes and fields in the compiler's terms.

use peaberry_classfile::{BasicType, Mutf8, access, descriptor};
use peaberry_ir::{ClassInfo, FieldInfo, KnownField};
use peaberry_layout::{MIRRORED_CLASS_OFFSET, REFERENT_OFFSET};
use peaberry_runtime::{ClassRef, Field, Loader};

use super::class_id;
use crate::{conventions, primitives};

pub fn describe(class: ClassRef) -> ClassInfo<'static> {
    ClassInfo {
        name: class.name,
        superclass: class.superclass.map(class_id),
        is_interface: class.is_interface(),
        is_abstract: class.is(access::ABSTRACT),
        is_final: class.is(access::FINAL),

        is_boot: class.loader().is_boot(),
        has_finalizer: class.has_finalizer,
        element: class.component.map(|component| component.basic_type),
        element_class: class.component.filter(|component| !component.is_primitive()).map(class_id),
    }
}

/// The class that a name means to `from`, if that is settled.
pub fn loaded(from: ClassRef, name: &Mutf8) -> Option<ClassRef> {
    if let Some(component) = name.strip_prefix(b"[").map(Mutf8::new) {
        return match descriptor::class_name(component) {
            Some(name) => loaded(from, name)?.array_class.get(),
            None => Some(primitives::array_of(BasicType::of(component))),
        };
    }
    // No other loader can define a class in a `java` package that the boot loader has.
    from.loader().find(name).or_else(|| name.starts_with(b"java/").then(|| Loader::boot().find(name))?)
}

pub fn describe_field(field: &'static Field) -> FieldInfo {
    let holder = field.holder();
    FieldInfo {
        holder: class_id(holder),
        offset: field.offset() as u32,
        kind: field.basic_type,
        class: descriptor::class_name(field.descriptor()).and_then(|name| loaded(holder, name)).map(class_id),
        is_volatile: field.is(access::VOLATILE),
        is_reloaded: conventions::is_closed_mark(field),
        is_final: field.is(access::FINAL),
        is_trusted: conventions::is_constant(field),
        stable_depth: if field.is_stable() {
            (descriptor::split_array(field.descriptor()).0 as u8).saturating_add(1)
        } else {
            0
        },
    }
}

pub fn known_offset(field: KnownField) -> Option<u32> {
    let (class, name) = match field {
        KnownField::MirrorClass => return Some(MIRRORED_CLASS_OFFSET as u32),
        KnownField::Referent => return Some(REFERENT_OFFSET as u32),
        KnownField::HandleForm => ("java/lang/invoke/MethodHandle", "form"),
        KnownField::FormEntry => ("java/lang/invoke/LambdaForm", "vmentry"),
        KnownField::MemberMethod => ("java/lang/invoke/MemberName", "method"),
        KnownField::ResolvedTarget => ("java/lang/invoke/ResolvedMethodName", "vm.target"),
        KnownField::VectorPayload => ("jdk/internal/vm/vector/VectorSupport$VectorPayload", "payload"),
        KnownField::CallSiteTarget => ("java/lang/invoke/CallSite", "target"),
    };
    Some(Loader::boot().find(Mutf8::new(class.as_bytes()))?.field_named(name)?.offset() as u32)
}
