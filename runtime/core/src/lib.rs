//! The data of a running Java virtual machine: classes, the heap, threads and frames.
//!
//! Nothing here runs Java code. An [`Obj`] borrows from its thread's [`Mutator`], which every safepoint takes mutably, so
//! keeping one across a collection does not compile. Keep a [`Handle`] or a [`Root`] instead.
//!
//! Two rules are left to the programmer. A Rust lock taken by a running thread is released before that thread's next
//! safepoint, so the collector can take any of them. And metadata is borrowed as `&'static`, but lives only as long as its [`Domain`] is reachable: through an
//! instance, a mirror, the class loader or a frame.

#![deny(clippy::print_stdout, clippy::print_stderr)]

// A module imports only from the groups above its own. Those of one group import each other only in a knot.
mod protocol;
pub mod space;
mod token;

pub mod cards;
pub mod collection;

pub mod object;

pub mod handle;

pub mod root;

// The knot of metadata: a class has a loader and methods, whose bodies name classes.
pub mod body;
pub mod call_site;
pub mod class;
pub mod loader;
pub mod metaspace;
pub mod module;

pub mod code;
pub mod counters;

pub mod frame;

pub mod thread;

pub mod abi;
pub mod events;

pub mod monitor;

pub mod continuation;

pub mod heap;

pub use body::{Body, BodyRef, JavaFrame};
pub use class::{Class, ClassRef, Field, Method, MethodRef};
pub use handle::Handle;
pub use loader::{Domain, Loader};
pub use object::Obj;
pub use root::Root;
pub use thread::{Thread, Thrown, Throws};
pub use token::Mutator;
