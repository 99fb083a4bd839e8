//! Native methods: binding and calling them, and those that the VM supplies itself.
//!
//! The class library reaches the VM through native methods that `libjava` passes on to `JVM_*` functions. Here those
//! methods are bound straight to builtins, which saves two transitions a call and all the symbol lookups at start-up.
//! To add one, name it in the `builtins!` table of the module for its class.

#[macro_use]
pub mod builtin;

pub mod access_control;
mod accessors;
mod array;
pub mod caller;
mod class;
mod class_loader;
mod constant_pool;
pub(crate) mod continuation;
mod environment;
pub mod module;
mod nesting;
mod object;
mod perf;
mod properties;
mod reference;
pub mod reflection;
mod runtime;
pub(crate) mod scoped_memory;
pub mod stack_trace;
mod stack_walk;
mod system;
mod thread;
mod unsafe_memory;
mod unsafe_vm;

use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use peaberry_classfile::access;
use peaberry_runtime::{Handle, Method, MethodRef, Thread, monitor};
use rustc_hash::FxHashMap;

use self::builtin::{Builtin, ClassBuiltins, Entry};
use crate::{Throws, agents, exception, java_home, jni, management, signals};

const TABLES: &[&[ClassBuiltins]] = &[
    access_control::BUILTINS,
    accessors::BUILTINS,
    array::BUILTINS,
    caller::BUILTINS,
    class::BUILTINS,
    class_loader::BUILTINS,
    constant_pool::BUILTINS,
    continuation::BUILTINS,
    environment::BUILTINS,
    module::BUILTINS,
    nesting::BUILTINS,
    object::BUILTINS,
    perf::BUILTINS,
    properties::BUILTINS,
    reference::BUILTINS,
    reflection::BUILTINS,
    runtime::BUILTINS,
    stack_trace::BUILTINS,
    scoped_memory::BUILTINS,
    stack_walk::BUILTINS,
    system::BUILTINS,
    unsafe_memory::BUILTINS,
    unsafe_vm::BUILTINS,
    crate::foreign::downcall::BUILTINS,
    crate::foreign::upcall::BUILTINS,
    crate::invoke::natives::BUILTINS,
    thread::BUILTINS,
    agents::BUILTINS,
    crate::diagnostics::java_snapshot::BUILTINS,
    management::BUILTINS,
    management::commands::BUILTINS,
    management::flags::BUILTINS,
    management::memory::BUILTINS,
    management::notifications::BUILTINS,
    management::threads::BUILTINS,
    signals::BUILTINS,
];

/// Set in `Method::native` if the rest is an [`Entry`] rather than a JNI function.
const BUILTIN: usize = 1 << (usize::BITS - 1);

fn find_builtin(method: &Method) -> Option<Entry> {
    static BY_CLASS: LazyLock<FxHashMap<&[u8], Vec<&[Builtin]>>> = LazyLock::new(|| {
        let mut by_class = FxHashMap::<_, Vec<_>>::default();
        for table in TABLES.iter().copied().flatten() {
            by_class.entry(table.class.as_bytes()).or_default().push(table.methods);
        }
        by_class
    });
    let holder = Some(method.holder()).filter(|holder| holder.loader().is_privileged())?;
    let is_it = |builtin: &&Builtin| {
        let rest = builtin.name.as_bytes().strip_prefix(method.name().as_bytes());
        rest.is_some_and(|rest| method.member.descriptor.starts_with(rest)) && (builtin.fits)(method)
    };
    BY_CLASS.get(holder.name.as_bytes())?.iter().copied().flatten().find(is_it).map(|builtin| builtin.entry)
}

/// `RegisterNatives`, or with zero `UnregisterNatives`. A builtin stays in place.
pub fn register(method: &Method, function: usize) {
    if find_builtin(method).is_none() {
        method.native.store(function, Ordering::Release);
    }
}

pub fn is_bound_to_c(method: &Method) -> bool {
    matches!(method.native.load(Ordering::Relaxed), 1..BUILTIN)
}

/// Binds a native method that the VM has made.
pub(crate) fn bind_to(method: &Method, entry: Entry) {
    method.native.store(entry as usize | BUILTIN, Ordering::Release);
}

#[cold]
fn bind(thread: &Thread, method: MethodRef) -> Throws<usize> {
    let binding = match find_builtin(method) {
        Some(entry) => entry as usize | BUILTIN,
        None if java_home::watches(method) => java_home::fork_with_warning as Entry as usize | BUILTIN,
        None => jni::find_function(thread, method)?,
    };
    method.native.store(binding, Ordering::Release);
    Ok(binding)
}

/// Runs a native method.
///
/// # Safety
/// The thread's top frame must be the method's, with its arguments at `slots`.
#[inline]
pub unsafe fn call(thread: &Thread, method: MethodRef, slots: *const u64) -> Throws<u64> {
    thread.scope(|| {
        let binding = match method.native.load(Ordering::Acquire) {
            0 => bind(thread, method)?,
            binding => binding,
        };
        // SAFETY: by the caller's promise, and the binding is for this method.
        let run = || unsafe {
            match binding & BUILTIN {
                0 => jni::call_function(thread, method, binding, slots),
                _ => std::mem::transmute::<usize, Entry>(binding & !BUILTIN)(thread, slots),
            }
        };
        if !method.is(access::SYNCHRONIZED) {
            return run();
        }
        // SAFETY: the receiver's slot is a root while the frame lasts.
        let receiver = (!method.is_static()).then(|| unsafe { Handle::from_slot(slots.cast()) }).flatten();
        let lock = || receiver.map_or_else(|| method.holder().mirror(), Handle::obj);
        monitor::enter(thread, lock());
        let result = run();
        monitor::exit(thread, lock()).map_err(|_| exception::not_owner(thread)).and(result)
    })
}
