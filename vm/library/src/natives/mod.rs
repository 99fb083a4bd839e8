//! The native methods of the class library that the VM supplies itself.
//!
//! The class library reaches the VM through native methods that `libjava` passes on to `JVM_*` functions. Here those
//! methods are bound straight to builtins, which saves two transitions a call and all the symbol lookups at start-up.

mod access_control;
mod accessors;
mod array;
mod arraycopy;
mod caller;
mod class;
mod class_loader;
mod constant_pool;
pub mod continuation;
mod environment;
mod inflater;
pub mod module;
mod nesting;
mod object;
mod perf;
pub mod properties;
mod reference;
mod runtime;
mod scoped_memory;
pub mod stack_trace;
mod stack_walk;
mod system;
mod thread;
mod unsafe_memory;
mod unsafe_vm;

pub(crate) const TABLES: &[&[peaberry_vm::tables::ClassBuiltins]] = &[
    access_control::BUILTINS,
    accessors::BUILTINS,
    array::BUILTINS,
    caller::BUILTINS,
    class::BUILTINS,
    class_loader::BUILTINS,
    constant_pool::BUILTINS,
    continuation::BUILTINS,
    environment::BUILTINS,
    inflater::BUILTINS,
    module::BUILTINS,
    nesting::BUILTINS,
    object::BUILTINS,
    perf::BUILTINS,
    properties::BUILTINS,
    reference::BUILTINS,
    runtime::BUILTINS,
    scoped_memory::BUILTINS,
    stack_trace::BUILTINS,
    stack_walk::BUILTINS,
    system::BUILTINS,
    thread::BUILTINS,
    unsafe_memory::BUILTINS,
    unsafe_vm::BUILTINS,
];
