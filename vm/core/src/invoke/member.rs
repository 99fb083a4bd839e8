//! `MemberName`: what a method handle knows of the method or field that it stands for.

use peaberry_classfile::{ReferenceKind, access};
use peaberry_runtime::class::{Annotations, Dispatch, Reference};
use peaberry_runtime::handle::Object;
use peaberry_runtime::space::Low;
use peaberry_runtime::{ClassRef, Field, Handle, Method, MethodRef, Mutator, Obj, Throws};

use crate::known::{KnownClass, KnownField};

pub static MEMBER_NAME: KnownClass = KnownClass::new("java/lang/invoke/MemberName");
pub static HOLDER: KnownField<Reference> = MEMBER_NAME.field("clazz");
pub static NAME: KnownField<Reference> = MEMBER_NAME.field("name");
pub static TYPE: KnownField<Reference> = MEMBER_NAME.field("type");
pub static FLAGS: KnownField<i32> = MEMBER_NAME.field("flags");
pub static METHOD: KnownField<Reference> = MEMBER_NAME.field("method");
/// A field's offset, a method's index in the vtable or itable, or [`NO_INDEX`].
pub static INDEX: KnownField<i64> = MEMBER_NAME.field("vm.index");
const NO_INDEX: i64 = -1;

pub static RESOLVED_METHOD_NAME: KnownClass = KnownClass::new("java/lang/invoke/ResolvedMethodName");
pub static TARGET: KnownField<u32> = RESOLVED_METHOD_NAME.field("vm.target");
/// Keeps the target loaded. JDK 25 declares the second field for that, and reads it.
static TARGET_HOLDERS: [KnownField<Reference>; 2] =
    [RESOLVED_METHOD_NAME.field("vm.holder"), RESOLVED_METHOD_NAME.field("vmholder")];

const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
pub const IS_FIELD: i32 = 1 << 18;
const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const KIND_SHIFT: u32 = 24;

pub fn reference_kind(name: impl Object) -> Option<ReferenceKind> {
    ReferenceKind::from_number((FLAGS.get(name) >> KIND_SHIFT) as u8 & 0xF)
}

/// A new `ResolvedMethodName`.
pub fn resolved_method_name<'s>(thread: &mut Mutator<'s>, method: MethodRef) -> Throws<Handle<'s>> {
    let resolved = RESOLVED_METHOD_NAME.instantiate(thread)?;
    TARGET.set(resolved, method.address());
    for holder in TARGET_HOLDERS.iter().filter(|holder| holder.exists()) {
        holder.set(resolved, Some(method.holder().mirror(thread)));
    }
    Ok(resolved)
}

/// The method of a `ResolvedMethodName`.
#[inline]
pub fn method_of(resolved: Obj) -> MethodRef {
    // SAFETY: only `resolved_method_name` makes such objects, and they keep their method's class loaded.
    unsafe { Method::from_address(TARGET.get(resolved)) }
}

/// The method that a `MemberName` has been resolved to.
#[inline]
pub fn target_of(name: Obj) -> Option<MethodRef> {
    METHOD.get(name).map(method_of)
}

/// How `linkToVirtual` dispatches through a `MemberName`.
#[inline]
pub fn virtual_dispatch(name: Obj) -> Dispatch {
    u32::try_from(INDEX.get(name)).map_or(Dispatch::Direct, Dispatch::Vtable)
}

/// Makes `name` stand for a method, called as its own class would call it.
pub fn init_method(thread: &mut Mutator, name: Handle, method: MethodRef) -> Throws<()> {
    init_call(thread, name, method.holder(), method, method.dispatch())
}

/// Makes `name` stand for a call of `method` that names the class `named`.
pub fn init_call(
    thread: &mut Mutator,
    name: Handle,
    named: ClassRef,
    method: MethodRef,
    dispatch: Dispatch,
) -> Throws<()> {
    let (kind, holder, index) = match dispatch {
        Dispatch::Direct if method.is_static() => (ReferenceKind::InvokeStatic, method.holder(), NO_INDEX),
        Dispatch::Direct => (ReferenceKind::InvokeSpecial, method.holder(), NO_INDEX),
        // The vtable slot of a default or miranda method belongs to the class that inherits it.
        Dispatch::Vtable(index) if method.holder().is_interface() => {
            (ReferenceKind::InvokeVirtual, named, index.into())
        }
        Dispatch::Vtable(index) => (ReferenceKind::InvokeVirtual, method.holder(), index.into()),
        Dispatch::Itable(index) => (ReferenceKind::InvokeInterface, method.holder(), index.into()),
    };
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    let sensitivity = if method.has(Annotations::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
    let resolved = resolved_method_name(thread, method)?;
    FLAGS.set(name, i32::from(method.declaration().member.access) | sort | sensitivity | (kind as i32) << KIND_SHIFT);
    METHOD.set(name, Some(resolved));
    INDEX.set(name, index);
    HOLDER.set(name, Some(holder.mirror(thread)));
    Ok(())
}

pub fn init_field(thread: &Mutator, name: Handle, field: &Field, is_setter: bool) {
    let kind = match (field.is_static(), is_setter) {
        (false, false) => ReferenceKind::GetField,
        (false, true) => ReferenceKind::PutField,
        (true, false) => ReferenceKind::GetStatic,
        (true, true) => ReferenceKind::PutStatic,
    };
    let holder = field.holder();
    let trust = if field.is_unchangeable() { TRUSTED_FINAL } else { 0 };
    FLAGS.set(name, i32::from(field.member.access) | IS_FIELD | trust | (kind as i32) << KIND_SHIFT);
    INDEX.set(name, field.offset() as i64);
    HOLDER.set(name, Some(holder.mirror(thread)));
}

/// The field that a `MemberName` has been resolved to.
pub fn field_of(name: Obj) -> Option<&'static Field> {
    let (flags, offset) = (FLAGS.get(name), INDEX.get(name));
    let holder = HOLDER.get(name).filter(|_| flags & IS_FIELD != 0)?.mirrored_class();
    let is_static = flags as u16 & access::STATIC != 0;
    holder.fields.iter().find(|field| field.is_static() == is_static && field.offset() as i64 == offset)
}
