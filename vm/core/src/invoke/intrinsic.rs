//! `invokeBasic` and the `linkTo` methods, which pass a call on without a frame of their own.

use std::sync::LazyLock;

use parking_lot::Mutex;
use peaberry_classfile::{BasicType, MethodDescriptor, Mutf8, access};
use peaberry_runtime::class::{Dispatch, MethodHandleIntrinsic, MethodKind, Reference, Signature};
use peaberry_runtime::{ClassRef, Method, MethodRef, Mutator, Obj, Throws};
use rustc_hash::FxHashMap;

use super::member;
use crate::exception;
use crate::known::{KnownClass, KnownField, METHOD_HANDLE};

pub static FORM: KnownField<Reference> = METHOD_HANDLE.field("form");
static LAMBDA_FORM: KnownClass = KnownClass::new("java/lang/invoke/LambdaForm");
pub static FORM_ENTRY: KnownField<Reference> = LAMBDA_FORM.field("vmentry");

const KINDS: [(&str, MethodKind); 6] = [
    ("invokeBasic", MethodKind::MethodHandle(MethodHandleIntrinsic::InvokeBasic)),
    ("linkToStatic", MethodKind::MethodHandle(MethodHandleIntrinsic::LinkToStatic)),
    ("linkToSpecial", MethodKind::MethodHandle(MethodHandleIntrinsic::LinkToSpecial)),
    ("linkToVirtual", MethodKind::MethodHandle(MethodHandleIntrinsic::LinkToVirtual)),
    ("linkToInterface", MethodKind::MethodHandle(MethodHandleIntrinsic::LinkToInterface)),
    ("linkToNative", MethodKind::Native),
];

/// The intrinsic that a call of `class.name` with this descriptor runs, if it is one. Not a safepoint.
pub(super) fn find(class: ClassRef, name: &Mutf8, descriptor: &Mutf8) -> Option<MethodRef> {
    type Made = FxHashMap<(&'static str, &'static [u8]), MethodRef>;
    static MADE: LazyLock<Mutex<Made>> = LazyLock::new(Mutex::default);
    let (name, kind) = KINDS.into_iter().find(|(known, _)| name == *known && METHOD_HANDLE.is(class))?;
    let erased = erase(MethodDescriptor::new(descriptor));
    let mut made = MADE.lock();
    let known = (&*made as &FxHashMap<(&str, &[u8]), MethodRef>).get(&(name, &erased[..])).copied();
    known.or_else(|| {
        let erased = &*erased.leak();
        let signature = Signature::new(Mutf8::new(name.as_bytes()), Mutf8::new(erased));
        let binding = if name == "invokeBasic" { 0 } else { access::STATIC };
        let flags = access::NATIVE | access::SYNTHETIC | access::FINAL | binding;
        let method = Method::synthetic(class, signature, flags, kind);

        made.insert((name, erased), method);
        Some(method)
    })
}

/// Keeps only what decides how values are passed, so that few intrinsics serve all calls and none names a class that
/// could be unloaded.
fn erase(descriptor: MethodDescriptor) -> Vec<u8> {
    let erased = |basic_type| match basic_type {
        BasicType::Reference => "Ljava/lang/Object;",
        BasicType::Long => "J",
        BasicType::Float => "F",
        BasicType::Double => "D",
        BasicType::Void => "V",
        _ => "I",
    };
    let parameters = descriptor.parameter_types().map(erased);
    ["("].into_iter().chain(parameters).chain([")", erased(descriptor.return_type())]).collect::<String>().into_bytes()
}

/// The method that an intrinsic passes its call on to. It takes the same argument slots, or the first of them.
///
/// # Safety
/// `arguments` must be those of a call of such an intrinsic. They are not roots, so only throwing may be a safepoint.
#[inline]
pub unsafe fn target(thread: &mut Mutator, intrinsic: MethodHandleIntrinsic, arguments: &[u64]) -> Throws<MethodRef> {
    // SAFETY: only the JDK's lambda forms can call an intrinsic, and they pass references in these slots.
    let [first, last] =
        [0, arguments.len() - 1].map(|slot| move |thread| unsafe { Obj::from_bits(thread, arguments[slot]) });
    let found = match intrinsic {
        MethodHandleIntrinsic::InvokeBasic => first(thread).map(|handle| (entry(handle), Dispatch::Direct)),
        MethodHandleIntrinsic::LinkToVirtual => {
            last(thread).map(|name| (member::target_of(name), member::virtual_dispatch(name)))
        }
        _ => last(thread).map(|name| (member::target_of(name), Dispatch::Direct)),
    };
    let receiver = (intrinsic != MethodHandleIntrinsic::LinkToStatic).then(|| first(thread).map(Obj::class));
    let (Some((method, dispatch)), None | Some(Some(_))) = (found, receiver) else {
        return Err(exception::null_pointer(thread));
    };
    let method = method.ok_or_else(|| raise!(thread, InternalError, "unresolved method handle"))?;
    let (receiver, dispatch) = match (receiver.flatten(), intrinsic) {
        (Some(receiver), MethodHandleIntrinsic::LinkToVirtual) => (receiver, dispatch),
        (Some(receiver), MethodHandleIntrinsic::LinkToInterface) => (receiver, method.dispatch()),
        _ => return Ok(method),
    };
    receiver
        .select(method, dispatch)
        .ok_or_else(|| exception::interface_not_implemented(thread, receiver, method.holder()))
}

/// The method that runs a method handle. It takes the handle, then the handle's arguments.
#[inline]
pub fn entry(handle: Obj) -> Option<MethodRef> {
    member::target_of(FORM_ENTRY.get(FORM.get(handle)?)?)
}
