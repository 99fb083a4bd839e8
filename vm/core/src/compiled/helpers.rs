//! The VM's functions that compiled code calls, and the stubs through which it does.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use peaberry_backend::{Helper, Stubs, Target};
use peaberry_classfile::BasicType;
use peaberry_ir::ClassId;
use peaberry_platform::arch::NativeCall;
use peaberry_platform::copy;
use peaberry_runtime::call_site::Tier;
use peaberry_runtime::code::InlineCache;
use peaberry_runtime::counters::ReceiverCounters;
use peaberry_runtime::frame::{PhysicalFrame, Stack};
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{Handle, MethodRef, Mutator, Obj, Thread, Throws, abi, cards};
use smallvec::SmallVec;

use super::environment::class_of;
use super::{arch, faults, inline_caches, log, policy, transitions, traps};
use crate::{exception, linking, objects, vm};

static STUBS: OnceLock<Stubs> = OnceLock::new();

/// Makes the stubs, the first time. The error says why nothing can be compiled.
pub fn prepare() -> &'static Result<Target, String> {
    static TARGET: OnceLock<Result<Target, String>> = OnceLock::new();
    TARGET.get_or_init(|| {
        let target = Target::host(vm().options.verify_ir, &vm().options.avoided_features)?;
        let made = Stubs::generate(&target, function, transitions::unwind as *const () as usize);
        let stubs = made.map(|made| STUBS.get_or_init(|| made)).map_err(|error| error.to_string())?;
        arch::INTERPRET_STUB.store(stubs.helper(Helper::Interpret), Ordering::Release);
        stubs.symbols.iter().for_each(|(name, start, size)| log::symbol(*start, *size, format_args!("{name}")));
        Ok(target)
    })
}

#[inline]
pub fn stubs() -> &'static Stubs {
    STUBS.get().expect("the stubs are made before any code")
}

/// `None` until the first method is hot.
pub fn stubs_if_made() -> Option<&'static Stubs> {
    STUBS.get()
}

fn function(helper: Helper) -> usize {
    (match helper {
        Helper::Interpret => transitions::interpret as *const (),
        Helper::Trap => traps::finish as _,
        Helper::Throw => throw as _,
        Helper::IncompatibleReceiver => incompatible_receiver as _,
        Helper::Initialise => initialise as _,
        Helper::NewMultiArray => new_multi_array as _,
        Helper::NewException => faults::new_exception as _,
        Helper::NewInstance => new_instance as _,
        Helper::NewArray => new_array as _,
        Helper::NewBox => new_box as _,
        Helper::CallForeign => after_foreign as _,
        Helper::CallCritical => after_critical as _,
        Helper::CallForeignSlowly => call_foreign_slowly as _,
        Helper::MonitorEnter => monitor_enter as _,
        Helper::MonitorExit => monitor_exit as _,
        Helper::Poll => poll as _,
        Helper::FindSupertype | Helper::CountReceiver => std::ptr::null(),
        Helper::CountNewReceiver => count_new_receiver as _,
        Helper::CacheMiss => cache_miss as _,
        Helper::CopyBytes => libc::memmove as _,
        Helper::CopyElements => copy::elements as _,
        Helper::CopyReferences => copy_references as _,
        Helper::FloatRemainder => float_remainder as _,
        Helper::DoubleRemainder => double_remainder as _,
        Helper::Floor => floor as _,
        Helper::Ceil => ceil as _,
        Helper::Rint => rint as _,
        Helper::FloatFma => float_fma as _,
        Helper::DoubleFma => double_fma as _,
    }) as usize
}

extern "C" fn throw(thread: &Mutator, exception: Obj) {
    thread.pending_exception.set(Some(exception));
}

extern "C" fn incompatible_receiver(thread: &mut Mutator, cache: &InlineCache, class: u32) {
    let class = class_of(ClassId(class));
    let lacking = cache.site.interface.filter(|named| !class.is_subtype_of(named));
    let _ = linking::receiver_error(thread, class, lacking.unwrap_or(cache.site.resolved.holder()));
}

extern "C" fn initialise(thread: &mut Mutator, class: u32) {
    let _ = thread.scope(|thread| linking::initialise(thread, class_of(ClassId(class))));
}

/// The address of what `make` gives, or zero if it throws.
fn made(thread: &mut Mutator, make: impl for<'s> FnOnce(&mut Mutator<'s>) -> Throws<Handle<'s>>) -> u64 {
    thread.scope(|thread| Obj::to_bits(make(thread).ok().obj(thread)))
}

extern "C" fn new_instance(thread: &mut Mutator, class: u32) -> u64 {
    made(thread, |thread| {
        let object = objects::allocate(thread, class_of(ClassId(class)))?;
        // The code marks no card for its first stores.
        object.obj(thread).remember_all();
        Ok(object)
    })
}

extern "C" fn new_array(thread: &mut Mutator, class: u32, length: i32) -> u64 {
    made(thread, |thread| {
        // The code may have the class from a mirror that it no longer holds.
        let class = class_of(ClassId(class));
        thread.mirror_of(class);
        objects::allocate_array(thread, class, length)
    })
}

extern "C" fn new_box(thread: &mut Mutator, class: u32, offset: u32, array: u32, length: i32) -> u64 {
    made(thread, |thread| {
        let array = objects::allocate_array(thread, class_of(ClassId(array)), length)?;
        let object = objects::allocate(thread, class_of(ClassId(class)))?;
        // SAFETY: the compiler has the offset from the field that holds such an array.
        unsafe {
            object.obj(thread).store(offset as usize, BasicType::Reference, false, array.obj(thread).address() as u64)
        };
        Ok(object)
    })
}

extern "C" fn after_critical(thread: &Thread) {
    thread.note_float_mode_of_c();
}

unsafe extern "C" fn after_foreign(thread: &Thread) {
    // SAFETY: the stub has made the thread safe, and its caller holds references only in its frame.
    unsafe { thread.enter_running() };
    // Second, because reading the mode is slow, and the fence above would wait for it.
    thread.note_float_mode_of_c();
}

unsafe extern "C" fn call_foreign_slowly(thread: &mut Mutator, is_critical: u32) {
    let (function, mut call, mut results) = (thread.result.get() as usize, NativeCall::default(), (0, 0));
    let words = thread.args[..abi::FOREIGN_INTEGERS + abi::FOREIGN_REALS].iter().enumerate();
    words.for_each(|(nth, word)| call.push(nth >= abi::FOREIGN_INTEGERS, word.get()));
    // SAFETY: the program has vouched for the function, and none of its arguments is in the heap.
    thread.in_c(false, |thread| unsafe {
        results = if is_critical != 0 { call.run(function) } else { thread.blocked_unchecked(|| call.run(function)) };
    });
    thread.args[0].set(results.0);
    thread.args[1].set(results.1);
}

extern "C" fn new_multi_array(thread: &mut Mutator, class: u32, dimensions: u32) -> u64 {
    let lengths: SmallVec<[i32; 4]> =
        thread.args[..dimensions as usize].iter().map(|length| length.get() as i32).collect();
    made(thread, |thread| objects::allocate_nested(thread, class_of(ClassId(class)), &lengths))
}

unsafe extern "C" fn monitor_enter(thread: &mut Mutator, object: u64) {
    // SAFETY: compiled code passes an object.
    unsafe { vm().monitors.enter_at(thread, object) };
}

extern "C" fn monitor_exit(thread: &mut Mutator, object: Obj) {
    let _ = vm().monitors.exit(thread, object).map_err(|_| exception::not_owner(thread));
}

extern "C" fn poll(thread: &mut Mutator) {
    thread.poll();
    // A poll cannot throw, but it can hand its loop to the interpreter.
    if thread.has_asynchronous()
        && let Some(PhysicalFrame::Compiled(frame)) = Stack::of(thread).physical_frames().next()
    {
        policy::invalidate(frame.code, "its thread is being stopped");
    }
}

unsafe extern "C" fn count_new_receiver(thread: &Mutator, counters: &ReceiverCounters, class: u32) {
    let receiver = (class != ReceiverCounters::NO_CLASS).then(|| class_of(ClassId(class)));
    // SAFETY: the code has the address from the probes.
    let counter = unsafe { vm().probes.expect("calls are being counted").counter_of(counters, receiver) };
    thread.counters.get().into_iter().for_each(|copies| copies.count(counter, Tier::Compiled));
}

extern "C" fn cache_miss(cache: &InlineCache, class: u32) -> Option<MethodRef> {
    inline_caches::miss(cache, class_of(ClassId(class)))
}

unsafe extern "C" fn copy_references(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: compiled code has checked both ranges.
    unsafe {
        copy::elements(to, from, bytes);
        cards::copied(to as usize, bytes);
    }
}

/// The C library takes a step for each bit of the quotient. Where that is exact as a `double`, one step does.
fn remainder(a: f64, b: f64) -> f64 {
    let (dividend, divisor) = (a.abs(), b.abs());
    let quotient = dividend / divisor;
    if !(quotient < (1u64 << 52) as f64 && divisor.is_finite()) {
        return a % b;
    }
    // Rounding may have made the quotient one too large.
    let rest = (-(quotient as i64 as f64)).mul_add(divisor, dividend);
    (if rest < 0.0 { rest + divisor } else { rest }).copysign(a)
}

macro_rules! arithmetic {
    ($($name:ident($($operand:ident),*): $type:ty = $result:expr;)*) => {$(
        extern "C" fn $name($($operand: $type),*) -> $type {
            $result
        }
    )*};
}

arithmetic! {
    float_remainder(a, b): f32 = remainder(a.into(), b.into()) as f32;
    double_remainder(a, b): f64 = remainder(a, b);
    floor(a): f64 = a.floor();
    ceil(a): f64 = a.ceil();
    rint(a): f64 = a.round_ties_even();
    float_fma(a, b, c): f32 = a.mul_add(b, c);
    double_fma(a, b, c): f64 = a.mul_add(b, c);
}
