//! `Call<Type>Method` and `NewObject` in all their forms.

use peaberry_classfile::BasicType;
use peaberry_platform::arch::VaList;
use peaberry_runtime::{MethodRef, Mutator, Obj, Throws};
use peaberry_vm::value::Value;
use peaberry_vm::{call, linking, objects};
use smallvec::SmallVec;

use super::downcall::widen;
use super::{Env, Reference, Returned};

/// The families of functions, which differ in what comes before the `jmethodID`. An object:
pub(super) const VIRTUAL: u8 = 0;
/// An object and a class.
const NONVIRTUAL: u8 = 1;
/// A class.
pub(super) const STATIC: u8 = 2;
/// A class.
pub(super) const NEW: u8 = 3;

/// The arguments that C code passes for a Java method.
trait Arguments {
    /// The next argument, in the low bits.
    ///
    /// # Safety
    /// There must be one, and of that type.
    unsafe fn take(&mut self, basic_type: BasicType) -> u64;
}

impl Arguments for VaList {
    unsafe fn take(&mut self, basic_type: BasicType) -> u64 {
        // SAFETY: by the caller's promise.
        unsafe {
            match basic_type {
                BasicType::Float => (self.next_double() as f32).to_bits().into(),
                BasicType::Double => self.next_double().to_bits(),
                _ => self.next(),
            }
        }
    }
}

/// An array of `jvalue`.
impl Arguments for *const u64 {
    unsafe fn take(&mut self, _: BasicType) -> u64 {
        // SAFETY: by the caller's promise.
        unsafe { std::mem::replace(self, self.add(1)).read() }
    }
}

/// Gives the result's slot, which for `NEW` is the object.
///
/// # Safety
/// The arguments must be those that `method` takes.
unsafe fn invoke(
    thread: &mut Mutator,
    family: u8,
    target: Reference,
    method: MethodRef,
    arguments: &mut dyn Arguments,
) -> Throws<u64> {
    let mut values = SmallVec::<[Value; 8]>::new();
    let mut created = None;
    if family == NEW {
        created = Some(target.class(thread).and_then(|class| objects::instantiate(thread, class))?);
        values.push(created.into());
    } else if method.is_static() {
        linking::initialise(thread, method.holder())?;
    } else {
        values.push(target.non_null(thread)?.into());
    }
    for parameter in method.descriptor().parameter_types() {
        // SAFETY: by the caller's promise.
        let bits = unsafe { arguments.take(parameter) };
        values.push(match parameter {
            // SAFETY: as above.
            BasicType::Reference => unsafe { Reference::from_bits(bits) }.handle(thread).into(),
            _ => Value::primitive(parameter, widen(parameter, bits)),
        });
    }
    let result = if family == VIRTUAL { call::virtually } else { call::directly }(thread, method, &values)?;
    Ok(created.map_or(result, |object| Obj::to_bits(Some(object.obj(thread)))))
}

/// # Safety
/// The arguments must be those that `method` takes.
unsafe fn call<R: Returned>(
    env: Env,
    family: u8,
    target: Reference,
    method: MethodRef,
    arguments: &mut dyn Arguments,
) -> R::C {
    // C code that asks for an object from a method that returns none gets null.
    let has_result = family == NEW || method.return_type != BasicType::Void;
    // SAFETY: by the caller's promise, and C code names the method's return type.
    env.attempt(|thread| unsafe {
        invoke(thread, family, target, method, arguments).map(|bits| R::from_slot(if has_result { bits } else { 0 }))
    })
}

/// The functions of a family that take `...`, a `va_list` and a `jvalue*`, in the order of JNI's table.
pub(super) fn family<const FAMILY: u8, R: Returned>() -> [*const (); 3] {
    [variadic::<FAMILY, R> as *const (), with_list::<FAMILY, R> as *const (), with_array::<FAMILY, R> as *const ()]
}

/// As [`family`], for `CallNonvirtual<Type>Method`.
pub(super) fn nonvirtual_family<R: Returned>() -> [*const (); 3] {
    [
        variadic::<NONVIRTUAL, R> as *const (),
        nonvirtual_with_list::<R> as *const (),
        nonvirtual_with_array::<R> as *const (),
    ]
}

#[unsafe(naked)]
unsafe extern "C" fn variadic<const FAMILY: u8, R: Returned>() {
    trampoline!(with_everything::<FAMILY, R>)
}

unsafe extern "C" fn with_everything<const FAMILY: u8, R: Returned>(list: &mut VaList) -> R::C {
    // SAFETY: JNI specifies these arguments.
    unsafe {
        let (env, target) = (list.next(), list.next());
        if FAMILY == NONVIRTUAL {
            list.next::<Reference>();
        }
        call::<R>(env, FAMILY, target, list.next(), list)
    }
}

unsafe extern "C" fn with_list<const FAMILY: u8, R: Returned>(
    env: Env,
    target: Reference,
    method: MethodRef,
    list: &VaList,
) -> R::C {
    // SAFETY: JNI specifies these arguments.
    unsafe { call::<R>(env, FAMILY, target, method, &mut list.clone()) }
}

unsafe extern "C" fn with_array<const FAMILY: u8, R: Returned>(
    env: Env,
    target: Reference,
    method: MethodRef,
    mut array: *const u64,
) -> R::C {
    // SAFETY: JNI specifies these arguments.
    unsafe { call::<R>(env, FAMILY, target, method, &mut array) }
}

unsafe extern "C" fn nonvirtual_with_list<R: Returned>(
    env: Env,
    object: Reference,
    _class: Reference,
    method: MethodRef,
    list: &VaList,
) -> R::C {
    // SAFETY: JNI specifies these arguments.
    unsafe { with_list::<NONVIRTUAL, R>(env, object, method, list) }
}

unsafe extern "C" fn nonvirtual_with_array<R: Returned>(
    env: Env,
    object: Reference,
    _class: Reference,
    method: MethodRef,
    array: *const u64,
) -> R::C {
    // SAFETY: JNI specifies these arguments.
    unsafe { with_array::<NONVIRTUAL, R>(env, object, method, array) }
}
