//! Methods of the class library that are done faster in Rust: the loops over strings, arrays and big numbers that it
//! leans on, and small natives.
//!
//! Both tiers try the routine before the method. A routine neither throws nor reaches a safepoint, so compiled code
//! calls it as plain C. For arguments that it does not like it *declines*, having changed nothing that matters, and the
//! method itself runs and raises the exception.

#[macro_use]
mod glue;

mod arrays;
mod big_numbers;
mod digests;
mod strings;
mod system;

use std::sync::atomic::Ordering::Relaxed;

use peaberry_classfile::BasicType;
use peaberry_ir::ROUTINE_DECLINED;
use peaberry_runtime::Method;

pub use self::glue::Routine;
use self::glue::{ARGUMENTS, Entry};

const TABLES: [&[(&str, &[Routine])]; 5] =
    [arrays::ROUTINES, big_numbers::ROUTINES, digests::ROUTINES, strings::ROUTINES, system::ROUTINES];

pub fn find(method: &Method) -> Option<&'static Routine> {
    let holder = Some(method.holder()).filter(|holder| holder.loader().is_boot())?;
    let of_class = TABLES.into_iter().flatten().filter(|(class, _)| holder.name == *class);
    let found = of_class.flat_map(|(_, routines)| *routines).find(|routine| {
        routine.signature.as_bytes().strip_prefix(method.name().as_bytes()) == Some(method.member.descriptor)
    });
    found.filter(|_| !is_disabled(method))
}

/// `-XX:DisableIntrinsic`
pub fn is_disabled(method: &Method) -> bool {
    let intrinsics = &crate::vm().options.intrinsics;
    !intrinsics.are_all_enabled()
        && intrinsics.is_disabled(&method.holder().name.to_str_lossy(), &method.name().to_str_lossy())
}

/// The result of a method with bytecode, if it has a routine that does not decline.
///
/// # Safety
/// `slots` must be the method's arguments.
#[inline]
pub unsafe fn attempt(method: &Method, slots: *const u64) -> Option<u64> {
    let mut address = method.native.load(Relaxed);
    if address == 0 {
        // A method is translated on its first call, so the tables are searched once.
        address = method.register_code().is_none().then(|| find(method))??.entry as usize;
        method.native.store(address, Relaxed);
    }
    let mut words = [0; ARGUMENTS];
    // SAFETY: by the caller's promise, and the routine was declared for this method.
    let result = unsafe {
        method.for_each_argument(|nth, slot| words[nth] = *slots.add(slot));
        std::mem::transmute::<usize, Entry>(address)(words[0], words[1], words[2], words[3], words[4], words[5])
    };
    let declined = if method.return_type == BasicType::Reference { 0 } else { ROUTINE_DECLINED };
    (result != declined).then_some(result as u64)
}
