//! Calling the C function of a native method.

use parking_lot::Mutex;
use peaberry_classfile::BasicType;
use peaberry_platform::arch::NativeCall;
use peaberry_runtime::{MethodRef, Mutator, Obj, Thrown, Throws, events};
use peaberry_vm::vm;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Env, Reference};

/// A C function with the types of its arguments, so that a call need not read the descriptor.
#[derive(PartialEq, Eq, Hash)]
struct Binding {
    function: usize,
    arguments: Box<[BasicType]>,
    is_jdks_own: bool,
}

/// What [`call_function`] takes for `function`. Equal bindings are shared, so reloading a class leaks nothing.
pub fn bind_function(thread: &mut Mutator, method: MethodRef, mut function: usize) -> usize {
    static BINDINGS: Mutex<FxHashSet<&'static Binding>> = Mutex::new(FxHashSet::with_hasher(FxBuildHasher));
    events::announce(|listener| listener.native_binding(thread, method, &mut function));
    let (arguments, is_jdks_own) = (method.argument_types().collect(), method.holder().loader().is_privileged());
    let (binding, mut known) = (Binding { function, arguments, is_jdks_own }, BINDINGS.lock());
    let binding = known.get(&binding).copied().unwrap_or_else(|| Box::leak(Box::new(binding)));
    known.insert(binding);
    std::ptr::from_ref(binding) as usize
}

/// The slot for a primitive value of which C has defined only the low bits.
#[inline]
pub(super) fn widen(basic_type: BasicType, bits: u64) -> u64 {
    match basic_type {
        BasicType::Boolean => (bits as u8 != 0).into(),
        BasicType::Byte => bits as i8 as u64,
        BasicType::Char => (bits as u16).into(),
        BasicType::Short => bits as i16 as u64,
        BasicType::Int => bits as i32 as u64,
        _ => bits,
    }
}

/// Runs a native method's C function. The local references that it makes end with the caller's handle scope.
///
/// # Safety
/// The thread's top frame must be the method's, with its arguments at `slots`. `binding` is from [`bind_function`].
pub unsafe fn call_function(thread: &mut Mutator, method: MethodRef, binding: usize, slots: *const u64) -> Throws<u64> {
    // SAFETY: by the caller's promise.
    let binding = unsafe { &*(binding as *const Binding) };
    let mut call = NativeCall::default();
    call.push(false, Env::of(thread).0 as u64);
    if method.is_static() {
        call.push(false, Reference::argument(thread, Some(method.holder().mirror(thread))).bits());
    }
    let mut slot = slots;
    for &argument in &binding.arguments {
        // SAFETY: the slot holds an argument of that type.
        let bits = unsafe {
            match argument {
                BasicType::Reference => Reference::argument(thread, Obj::from_bits(thread, *slot)).bits(),
                BasicType::Long | BasicType::Double => *slot,
                _ => *slot as i32 as u64,
            }
        };
        call.push(matches!(argument, BasicType::Float | BasicType::Double), bits);
        slot = slot.wrapping_add(argument.slots().into());
    }
    let outer_frame = thread.local_frame.replace(thread.handles.depth());
    let unchecked_call = vm().options.check_jni.then(|| thread.unfinished().unchecked_call.take());
    let (mut integer, mut float) = (0, 0);
    thread.in_c(binding.is_jdks_own, |thread| {
        // SAFETY: the function was bound to a method with these arguments.
        (integer, float) = unsafe { thread.blocked_unchecked(|| call.run(binding.function)) };
    });
    unchecked_call.into_iter().for_each(|outer| thread.unfinished().unchecked_call.set(outer));
    thread.local_frame.set(outer_frame);
    thread.critical_regions.set(0);
    match method.return_type {
        _ if thread.pending_exception.is_set() => Err(Thrown),
        BasicType::Float | BasicType::Double => Ok(float),
        // SAFETY: the function returns a `jobject`.
        BasicType::Reference => Ok(Obj::to_bits(unsafe { Reference::from_bits(integer) }.get(thread))),
        other => Ok(widen(other, integer)),
    }
}
