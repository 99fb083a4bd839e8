//! What the class library and C code call: builtins, JNI and foreign calls.
//!
//! To add a builtin, name it in the [`builtins!`] table of the module for its class.

#![deny(clippy::print_stdout, clippy::print_stderr)]

#[macro_use(say, complain, trampoline)]
extern crate peaberry_platform;
#[macro_use(raise, throw)]
extern crate peaberry_vm;

// A module imports only from the groups above its own.
pub mod routine;

#[macro_use]
pub mod builtin;

mod reflection;

pub mod jni;
mod method_handles;

mod foreign;
mod java_home;
pub mod natives;
mod routines;
pub mod signals;

pub mod boot_layer;

use peaberry_runtime::events::Listener;
use peaberry_runtime::{ClassRef, Mutator, Thread, Throws};
use peaberry_vm::tables::{ClassBuiltins, NativeInterface};

pub const NATIVE_INTERFACE: NativeInterface =
    NativeInterface { find: jni::find_function, call: jni::call_function, describe: foreign::downcall::describe };

pub fn tables() -> impl Iterator<Item = &'static [ClassBuiltins]> {
    let others = [
        foreign::downcall::BUILTINS,
        foreign::upcall::BUILTINS,
        java_home::BUILTINS,
        method_handles::BUILTINS,
        reflection::BUILTINS,
        signals::BUILTINS,
    ];
    natives::TABLES.iter().chain(routines::TABLES).copied().chain(others)
}

/// Runs once the engine exists, before any thread does.
pub fn initialise() -> Result<(), String> {
    peaberry_runtime::events::listen(&Library);
    jni::load_libjava()
}

struct Library;

impl Listener for Library {
    fn thread_made(&self, made: &Thread) {
        jni::prepare_thread(made);
    }

    fn initialiser_run(&self, thread: &mut Mutator, class: ClassRef) -> Throws<()> {
        java_home::after_initialiser(thread, class)
    }

    fn process_exiting(&self, code: i32) {
        jni::hooks::before_exit(code);
    }
}
