//! The permission to touch the heap.

use std::cell::UnsafeCell;
use std::marker::{PhantomData, PhantomPinned};

/// A thread that is running, inside the handle scope `'s`. It dereferences to that [`Thread`](crate::Thread).
///
/// Raw references borrow from it, and whatever may reach a safepoint takes it mutably. So this compiles:
///
/// ```
/// # use peaberry_runtime::{Handle, Mutator};
/// fn length(thread: &mut Mutator, array: Handle) -> usize {
///     thread.poll();
///     array.obj(thread).length()
/// }
/// ```
///
/// and a reference that is kept across a safepoint does not:
///
/// ```compile_fail,E0502
/// # use peaberry_runtime::{Handle, Mutator};
/// fn length(thread: &mut Mutator, array: Handle) -> usize {
///     let raw = array.obj(thread);
///     thread.poll();
///     raw.length()
/// }
/// ```
// It has no size, and lies at the address of its thread, so compiled code passes the one for the other. The cell and
// the pin tell the compiler that memory reached through it is shared.
#[repr(C)]
pub struct Mutator<'s> {
    _shared: UnsafeCell<PhantomPinned>,
    _scope: PhantomData<(&'s (), *mut ())>,
}
