//! Binding and calling native methods, and trying a routine before a method with bytecode.

use std::sync::atomic::Ordering;
use std::sync::atomic::Ordering::Relaxed;

use peaberry_classfile::{BasicType, access};
use peaberry_ir::ROUTINE_DECLINED;
use peaberry_runtime::{Handle, Method, MethodRef, Mutator, Throws};

use parking_lot::RwLock;
use peaberry_classfile::Mutf8;
use peaberry_runtime::class::Signature;

use crate::tables::{Entry, ROUTINE_ARGUMENTS, RoutineEntry};
use crate::{exception, vm};

/// Set in `Method::native` if the rest is an [`Entry`] rather than a JNI function.
const BUILTIN: usize = 1 << (usize::BITS - 1);

/// What agents put before the names of the native methods that they wrap, in the order in which they do.
pub static PREFIXES: RwLock<Vec<Vec<u8>>> = RwLock::new(Vec::new());

/// The name that a native method had before agents wrapped it in others.
pub fn unwrapped_name(method: &Method) -> &'static Mutf8 {
    let prefixes = PREFIXES.read();
    let strip = |name: &'static [u8], prefix: &Vec<u8>| name.strip_prefix(&**prefix).unwrap_or(name);
    let name = Mutf8::new(prefixes.iter().rev().fold(method.name().as_bytes(), strip));
    let wrapper = || method.holder().inherited_method(Signature::new(name, method.member.descriptor));
    if name != method.name() && wrapper().is_some_and(|wrapper| !wrapper.is_native()) { name } else { method.name() }
}

/// `RegisterNatives`, or with zero `UnregisterNatives`. A builtin stays in place.
pub fn register(method: &Method, function: usize) {
    if vm().library.native(method, unwrapped_name(method)).is_none() {
        method.native.store(function, Ordering::Release);
    }
}

pub fn is_bound_to_c(method: &Method) -> bool {
    method.is_native() && matches!(method.native.load(Ordering::Relaxed), 1..BUILTIN)
}

#[cold]
fn bind(thread: &mut Mutator, method: MethodRef) -> Throws<usize> {
    let binding = match vm().library.native(method, unwrapped_name(method)) {
        Some(entry) => entry as usize | BUILTIN,

        None => (vm().library.c.find)(thread, method)?,
    };
    // Finding it may have been a safepoint, at which the method was given bytecode.
    if method.is_native() {
        method.native.store(binding, Ordering::Release);
    }
    Ok(binding)
}

/// Runs a native method.
///
/// # Safety
/// The thread's top frame must be the method's, with its arguments at `slots`.
#[inline]
pub(crate) unsafe fn call(thread: &mut Mutator, method: MethodRef, slots: *const u64) -> Throws<u64> {
    thread.scope(|thread| {
        let binding = match method.native.load(Ordering::Acquire) {
            0 => bind(thread, method)?,
            binding => binding,
        };
        // SAFETY: by the caller's promise, and the binding is for this method.
        let run = |thread: &mut Mutator| unsafe {
            match binding & BUILTIN {
                0 => (vm().library.c.call)(thread, method, binding, slots),
                _ => std::mem::transmute::<usize, Entry>(binding & !BUILTIN)(thread, slots),
            }
        };
        if !method.is(access::SYNCHRONIZED) {
            return run(thread);
        }
        // SAFETY: the receiver's slot is a root while the frame lasts.
        let receiver = (!method.is_static()).then(|| unsafe { Handle::from_slot(slots.cast()) }).flatten();
        let lock = receiver.unwrap_or_else(|| thread.mirror_of(method.holder()));
        vm().monitors.enter(thread, lock);
        let result = run(thread);
        vm().monitors.exit(thread, lock.obj(thread)).map_err(|_| exception::not_owner(thread)).and(result)
    })
}

/// The result of a method with bytecode, if it has a routine that does not decline.
///
/// # Safety
/// `slots` must be the method's arguments.
#[inline]
pub(crate) unsafe fn attempt_routine(method: &Method, slots: *const u64) -> Option<u64> {
    let mut address = method.native.load(Relaxed);
    if address == 0 {
        // A method is translated on its first call, so the tables are searched once.
        address = method.body().is_none().then(|| vm().library.routine(method, &vm().options))??.0 as usize;
        method.native.store(address, Relaxed);
    }
    let mut words = [0; ROUTINE_ARGUMENTS];
    // SAFETY: by the caller's promise, and the routine was declared for this method.
    let result = unsafe {
        method.for_each_argument(|nth, slot| words[nth] = *slots.add(slot));
        std::mem::transmute::<usize, RoutineEntry>(address)(words[0], words[1], words[2], words[3], words[4], words[5])
    };
    let declined = if method.return_type == BasicType::Reference { 0 } else { ROUTINE_DECLINED };
    (result != declined).then_some(result as u64)
}
