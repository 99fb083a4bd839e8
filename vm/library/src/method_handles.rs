//! `MethodHandleNatives`.
//!
//! `copyOutBootstrapArguments` is missing because the VM always passes the arguments, and `getMembers` of JDK 17
//! because nothing calls it.

use std::sync::atomic::{Ordering, fence};

use peaberry_classfile::{BasicType, MethodDescriptor, Mutf8Buf, ReferenceKind};
use peaberry_runtime::class::{Reference, Signature};
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Throws};
use peaberry_vm::invoke::member::{FLAGS, HOLDER, INDEX, IS_FIELD, NAME, TYPE};
use peaberry_vm::invoke::{Member, SymbolicReference, member};
use peaberry_vm::known::{CLASS, KnownClass, KnownField, OBJECT, STRING};
use peaberry_vm::{Exception, linking, objects, strings, text};

use crate::reflection;

static METHOD_TYPE: KnownClass = KnownClass::new("java/lang/invoke/MethodType");
static RETURN_TYPE: KnownField<Reference> = METHOD_TYPE.field("rtype");
static PARAMETER_TYPES: KnownField<Reference> = METHOD_TYPE.field("ptypes");
static CALL_SITE: KnownClass = KnownClass::new("java/lang/invoke/CallSite");
static CALL_SITE_TARGET: KnownField<Reference> = CALL_SITE.field("target");
static FIELD: KnownClass = KnownClass::new("java/lang/reflect/Field");

/// The mode of `MethodHandles.publicLookup`, whose class is not the one that asks.
const UNCONDITIONAL: i32 = 0x20;

builtins! {
    "java/lang/invoke/InvokerBytecodeGenerator" { "lookupPregenerated" => peaberry_vm::invoke::compile_form }
    "java/lang/invoke/MethodHandleNatives" {
        "registerNatives" => |_: &Mutator| (),
        "init" => init,
        "expand" => expand,
        "resolve" => resolve,
        "objectFieldOffset" => |_: &Mutator, name: Obj| INDEX.get(name),
        "staticFieldOffset" => |_: &Mutator, name: Obj| INDEX.get(name),
        "staticFieldBase" => |_: &Mutator, name: Obj<'s>| HOLDER.get(name),
        "getMemberVMInfo" => vm_info,
        "setCallSiteTargetNormal" => set_target,
        "setCallSiteTargetVolatile" => set_target,
        // The VM keeps nothing in a context.
        "clearCallSiteContext" => |_: &Mutator, _: Obj| (),
        // The VM offers no constants to compare with the class library's.
        "getNamedCon" => |_: &Mutator, _: i32, _: Obj| 0,
    }
}

/// From a `Method`, `Constructor` or `Field`.
fn init(thread: &mut Mutator, name: Handle, reflected: Handle) -> Throws<()> {
    if FIELD.is(reflected.class()) {
        member::init_field(thread, name, reflection::field_of(reflected.obj(thread)), false);
        return Ok(());
    }
    let method = reflection::method_of(reflected.obj(thread));
    if linking::is_signature_polymorphic(method) { Ok(()) } else { member::init_method(thread, name, method) }
}

/// Fills in the class, name and type of a resolved member, where they are missing.
fn expand(thread: &mut Mutator, name: Handle) -> Throws<()> {
    let method = member::target_of(name.obj(thread)).map(|method| (method.holder(), method.member));
    let field = || member::field_of(name.obj(thread)).map(|field| (field.holder(), field.member));
    let Some((holder, declared)) = method.or_else(field) else { throw!(thread, InternalError, "nothing to expand") };
    if HOLDER.get(name.obj(thread)).is_none() {
        HOLDER.set(name, Some(holder.mirror(thread)));
    }
    for (part, text) in [(&NAME, declared.name), (&TYPE, declared.descriptor)] {
        if part.get(name.obj(thread)).is_none() {
            part.set(name, Some(strings::interned(thread, text)?));
        }
    }
    Ok(())
}

/// A speculative resolution gives null instead of throwing.
fn resolve<'s>(
    thread: &mut Mutator,
    name: Handle<'s>,
    caller: Option<ClassRef>,
    modes: i32,
    is_speculative: bool,
) -> Throws<Option<Handle<'s>>> {
    if member::METHOD.get(name.obj(thread)).is_some() {
        return Ok(Some(name));
    }
    let (Some(kind), Some(class), Some(member_name), Some(descriptor)) = (
        member::reference_kind(name),
        HOLDER.get(name.obj(thread)),
        NAME.get(name.obj(thread)),
        TYPE.get(name.obj(thread)).and_then(descriptor_of),
    ) else {
        throw!(thread, IllegalArgumentException, "nothing to resolve");
    };
    let (class, member_name) = (class.mirrored_class(), text::to_mutf8(member_name));
    let reference = SymbolicReference { kind, class, signature: Signature::new(&member_name, &descriptor) };
    if is_speculative && reference.names_nothing() {
        return Ok(None);
    }
    let accessor = caller.filter(|caller| modes != UNCONDITIONAL && !caller.is_array() && !caller.is_primitive());
    let is_hopeless = class.is_primitive() || *member_name == *"<clinit>";
    match (!is_hopeless).then(|| reference.resolve(thread, accessor)) {
        Some(Ok(Member::Field(field))) => {
            member::init_field(thread, name, field, matches!(kind, ReferenceKind::PutField | ReferenceKind::PutStatic));
        }
        Some(Ok(Member::Method(method, dispatch))) => member::init_call(thread, name, class, method, dispatch)?,
        Some(Err(thrown)) if is_speculative && Exception::LinkageError.is_pending(thread) => {
            thrown.catch(thread);
            return Ok(None);
        }
        Some(Err(thrown)) => return Err(thrown),
        _ if is_speculative => return Ok(None),
        _ if kind.is_field() => throw!(thread, NoSuchFieldError, "field resolution failed"),
        _ => throw!(thread, NoSuchMethodError, "method resolution failed"),
    }
    Ok(Some(name))
}

/// Of a `MethodType`, a `Class` or a descriptor.
fn descriptor_of(type_object: Obj) -> Option<Mutf8Buf> {
    let of_mirror = |mirror: Obj| mirror.mirrored_class().descriptor();
    match type_object.class() {
        class if CLASS.is(class) => Some(of_mirror(type_object)),
        class if STRING.is(class) => Some(text::to_mutf8(type_object)),
        class if METHOD_TYPE.is(class) => {
            let (parameters, mut text) = (PARAMETER_TYPES.get(type_object)?, b"(".to_vec());
            for index in 0..parameters.length() {
                text.extend(of_mirror(parameters.element(index)?).0);
            }
            text.push(b')');
            text.extend(of_mirror(RETURN_TYPE.get(type_object)?).0);
            Some(Mutf8Buf(text))
        }
        _ => None,
    }
}

/// Of a `MethodType`'s parameters and result.
pub(crate) fn basic_types(method_type: Obj) -> (Vec<BasicType>, BasicType) {
    let descriptor = descriptor_of(method_type).expect("a method type has its classes");
    let descriptor = MethodDescriptor::new(&descriptor);
    (descriptor.parameter_types().collect(), descriptor.return_type())
}

/// The index and the target, for the class library's assertions.
fn vm_info<'s>(thread: &mut Mutator<'s>, name: Handle) -> Throws<Handle<'s>> {
    let index = objects::boxed(thread, BasicType::Long, INDEX.get(name) as u64)?;
    let target = if FLAGS.get(name) & IS_FIELD != 0 { HOLDER.handle(thread, name) } else { Some(name) };
    objects::array_of(thread, OBJECT.get(), &[Some(index), target])
}

fn set_target(thread: &mut Mutator, site: Handle, target: Handle) {
    fence(Ordering::Release);
    CALL_SITE_TARGET.set(site, Some(target));
    fence(Ordering::SeqCst);
    peaberry_vm::compiled::call_sites::on_new_target(thread, site);
}
