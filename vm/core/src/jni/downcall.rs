//! Calling the C function of a native method.

use std::arch::asm;

use parking_lot::Mutex;
use peaberry_classfile::BasicType;
use peaberry_runtime::{Method, MethodRef, Obj, Thread};
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::{Env, Reference};
use crate::{Thrown, Throws, vm};

const INTEGER_REGISTERS: usize = if cfg!(target_arch = "aarch64") { 8 } else { 6 };
const FLOAT_REGISTERS: usize = 8;

/// A C function with the types of its arguments, so that a call need not read the descriptor.
#[derive(PartialEq, Eq, Hash)]
struct Binding {
    function: usize,
    arguments: Box<[BasicType]>,
    is_jdks_own: bool,
}

/// What [`call_function`] takes for `function`. Equal bindings are shared, so reloading a class leaks nothing.
pub fn bind_function(method: &Method, function: usize) -> usize {
    static BINDINGS: Mutex<FxHashSet<&'static Binding>> = Mutex::new(FxHashSet::with_hasher(FxBuildHasher));
    let (arguments, is_jdks_own) = (method.argument_types().collect(), method.holder().loader().is_privileged());
    let (binding, mut known) = (Binding { function, arguments, is_jdks_own }, BINDINGS.lock());
    let binding = known.get(&binding).copied().unwrap_or_else(|| Box::leak(Box::new(binding)));
    known.insert(binding);
    std::ptr::from_ref(binding) as usize
}

/// The arguments of a C call, where the platform's convention puts them.
#[derive(Default)]
struct Call {
    integers: [u64; INTEGER_REGISTERS],
    floats: [u64; FLOAT_REGISTERS],
    integer_count: usize,
    float_count: usize,
    stack: SmallVec<[u64; 4]>,
}

impl Call {
    #[inline(always)]
    fn push(&mut self, is_float: bool, bits: u64) {
        let (registers, count): (&mut [u64], _) = match is_float {
            true => (&mut self.floats, &mut self.float_count),
            false => (&mut self.integers, &mut self.integer_count),
        };
        match registers.get_mut(*count) {
            Some(register) => *register = bits,
            None => self.stack.push(bits),
        }
        *count += 1;
    }

    /// Gives the integer and the floating-point result register.
    ///
    /// # Safety
    /// `function` must take these arguments.
    #[inline(always)]
    unsafe fn run(&self, function: usize) -> (u64, u64) {
        let (i, f, integer, float): (_, _, u64, f64);
        (i, f) = (&self.integers, self.floats.map(f64::from_bits));
        // SAFETY: by the caller's promise. The stack stays aligned to 16 bytes, and is restored from a register that
        // the callee saves.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "mov r12, rsp",
                "test r10, 1; jz 3f",
                "push rax; jmp 3f",
                "2: push qword ptr [r11 + 8 * r10]",
                "3: dec r10; jns 2b",
                "call rax",
                "mov rsp, r12",
                inout("rax") function => integer, in("r10") self.stack.len(), in("r11") self.stack.as_ptr(), out("r12") _,
                in("rdi") i[0], in("rsi") i[1], in("rdx") i[2], in("rcx") i[3], in("r8") i[4], in("r9") i[5],
                inout("xmm0") f[0] => float, in("xmm1") f[1], in("xmm2") f[2], in("xmm3") f[3],
                in("xmm4") f[4], in("xmm5") f[5], in("xmm6") f[6], in("xmm7") f[7],
                clobber_abi("C"),
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "mov x20, sp",
                "sub x12, x20, x10, lsl #3; and sp, x12, #-16",
                "b 3f",
                "2: ldr x12, [x11, x10, lsl #3]; str x12, [sp, x10, lsl #3]",
                "3: subs x10, x10, #1; b.pl 2b",
                "blr x9",
                "mov sp, x20",
                in("x9") function, in("x10") self.stack.len(), in("x11") self.stack.as_ptr(), out("x20") _,
                inout("x0") i[0] => integer, in("x1") i[1], in("x2") i[2], in("x3") i[3],
                in("x4") i[4], in("x5") i[5], in("x6") i[6], in("x7") i[7],
                inout("v0") f[0] => float, in("v1") f[1], in("v2") f[2], in("v3") f[3],
                in("v4") f[4], in("v5") f[5], in("v6") f[6], in("v7") f[7],
                clobber_abi("C"),
            );
        }
        (integer, float.to_bits())
    }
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
pub unsafe fn call_function(thread: &Thread, method: MethodRef, binding: usize, slots: *const u64) -> Throws<u64> {
    // SAFETY: by the caller's promise.
    let binding = unsafe { &*(binding as *const Binding) };
    let mut call = Call::default();
    call.push(false, Env::of(thread).0 as u64);
    if method.is_static() {
        call.push(false, Reference::argument(thread, Some(method.holder().mirror())).bits());
    }
    let mut slot = slots;
    for &argument in &binding.arguments {
        // SAFETY: the slot holds an argument of that type.
        let bits = unsafe {
            match argument {
                BasicType::Reference => Reference::argument(thread, Obj::from_bits(*slot)).bits(),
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
    thread.in_c(binding.is_jdks_own, || {
        // SAFETY: the function was bound to a method with these arguments.
        (integer, float) = thread.blocked(|| unsafe { call.run(binding.function) });
    });
    unchecked_call.into_iter().for_each(|outer| thread.unfinished().unchecked_call.set(outer));
    thread.local_frame.set(outer_frame);
    thread.critical_regions.set(0);
    match method.return_type {
        _ if thread.pending_exception.get().is_some() => Err(Thrown),
        BasicType::Float | BasicType::Double => Ok(float),
        // SAFETY: the function returns a `jobject`.
        BasicType::Reference => Ok(Obj::to_bits(unsafe { Reference::from_bits(integer) }.get())),
        other => Ok(widen(other, integer)),
    }
}
