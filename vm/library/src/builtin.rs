//! The glue that lets a typed Rust function be a native method.
//!
//! A builtin takes the thread, then the receiver if there is one, then the parameters. It runs with the thread in
//! the running state and in a handle scope of its own. It binds to a native method of the same name whose parameter
//! and return types fit the Rust ones, so overloads, and methods that changed between JDK versions, are just
//! further entries under one name.

use peaberry_classfile::BasicType;
use peaberry_runtime::{ClassRef, Handle, Method, Obj, Thread, Throws};
use peaberry_vm::value::FromSlot;
use peaberry_vm::{exception, objects};

/// Declares a module's `BUILTINS`.
///
/// ```text
/// builtins! {
///     "java/lang/Class" {
///         "isHidden" => |_: &Thread, this: ClassRef| this.is_hidden,
///         reads "isHidden()Z" => |class: ClassRef| Some(class.is_hidden),
///     }
/// }
/// ```
///
/// A plain row is the body of a native method. One that `reads` or `writes` is a [routine](crate::routine). A `raw` one
/// is a test of the method, and an [`Entry`](peaberry_vm::tables::Entry) that reads the slots itself.
#[macro_export]
macro_rules! builtins {
    ($($class:literal { $($($kind:ident)? $name:literal => $function:expr),* $(,)? })*) => {
        pub(crate) const BUILTINS: &[peaberry_vm::tables::ClassBuiltins] = &[$(
            ($class, &[$(peaberry_vm::tables::Builtin {
                name: $name,
                implementation: $crate::implementation!($($kind)? => $function),
            }),*])
        ),*];
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! implementation {
    (=> $function:expr) => {
        peaberry_vm::tables::Implementation::Native {
            fits: |method| $crate::builtin::Function::fits(&$function, method),
            entry: |thread, slots| {
                let function = $function;
                // SAFETY: a builtin is only bound to a method that it fits.
                unsafe { $crate::builtin::Function::call(&function, thread, slots) }
            },
        }
    };
    (raw => $pair:expr) => {{
        let (fits, entry): (fn(&peaberry_runtime::Method) -> bool, peaberry_vm::tables::Entry) = $pair;
        peaberry_vm::tables::Implementation::Native { fits, entry }
    }};
    (reads => $function:expr) => { $crate::implementation!(routine false => $function) };
    (writes => $function:expr) => { $crate::implementation!(routine true => $function) };
    (routine $writes:literal => $function:expr) => {{
        unsafe extern "C" fn entry(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> i64 {
            let function = $function;
            // SAFETY: a routine is only called with the arguments of its method.
            unsafe { $crate::routine::Function::call(function, [a, b, c, d, e, f]) }
        }
        peaberry_vm::tables::Implementation::Routine { entry, writes: $writes }
    }};
}

/// A parameter of a builtin. `Handle`, `Obj` and `ClassRef` throw `NullPointerException` for null. An `Obj` is
/// for a builtin that reaches no safepoint before its last use.
pub trait Parameter: Sized {
    const SLOTS: usize = 1;

    fn fits(basic_type: BasicType) -> bool;

    /// # Safety
    /// `slot` must be in the native method's frame, and hold a type that fits.
    unsafe fn read(thread: &Thread, slot: *const u64) -> Throws<Self>;
}

macro_rules! plain_parameters {
    ($($type:ty: $slots:literal),*) => {$(
        impl Parameter for $type {
            const SLOTS: usize = $slots;

            fn fits(basic_type: BasicType) -> bool {
                <$type as FromSlot>::fits(basic_type)
            }

            #[inline(always)]
            unsafe fn read(thread: &Thread, slot: *const u64) -> Throws<Self> {
                // SAFETY: by the caller's promise.
                Ok(unsafe { Self::from_slot(thread, *slot) })
            }
        }
    )*};
}
plain_parameters!(bool: 1, i8: 1, u16: 1, i16: 1, i32: 1, f32: 1, i64: 2, f64: 2, Option<Obj>: 1);

macro_rules! reference_parameters {
    ($($type:ty => |$thread:ident, $handle:ident| $convert:expr;)*) => {$(
        impl Parameter for $type {
            fn fits(basic_type: BasicType) -> bool {
                basic_type == BasicType::Reference
            }

            #[inline(always)]
            unsafe fn read($thread: &Thread, slot: *const u64) -> Throws<Self> {
                // SAFETY: the frame's argument slots are roots until the native method returns.
                let $handle = unsafe { Handle::from_slot(slot.cast()) };
                $convert
            }
        }
    )*};
}

reference_parameters! {
    Option<Handle> => |_thread, handle| Ok(handle);
    Handle => |thread, handle| handle.ok_or_else(|| exception::null_pointer(thread));
    Obj => |thread, handle| handle.map(Handle::obj).ok_or_else(|| exception::null_pointer(thread));
    Option<ClassRef> => |_thread, handle| Ok(handle.map(|mirror| mirror.obj().mirrored_class()));
    ClassRef => |thread, handle| {
        handle.map(|mirror| mirror.obj().mirrored_class()).ok_or_else(|| exception::null_pointer(thread))
    };
}

/// The result of a builtin, or a [`Throws`] of one. A `ClassRef` returns its mirror.
pub trait Outcome {
    const TYPE: BasicType;

    fn into_slot(self) -> Throws<u64>;
}

impl<T: Outcome> Outcome for Throws<T> {
    const TYPE: BasicType = T::TYPE;

    #[inline(always)]
    fn into_slot(self) -> Throws<u64> {
        self?.into_slot()
    }
}

macro_rules! outcomes {
    ($($type:ty: $basic_type:ident => |$value:ident| $bits:expr;)*) => {$(
        impl Outcome for $type {
            const TYPE: BasicType = BasicType::$basic_type;

            #[inline(always)]
            fn into_slot(self) -> Throws<u64> {
                let $value = self;
                Ok($bits)
            }
        }
    )*};
}

outcomes! {
    (): Void => |_nothing| 0;
    bool: Boolean => |value| value.into();
    i8: Byte => |value| i64::from(value) as u64;
    u16: Char => |value| value.into();
    i16: Short => |value| i64::from(value) as u64;
    i32: Int => |value| i64::from(value) as u64;
    i64: Long => |value| value as u64;
    f32: Float => |value| value.to_bits().into();
    f64: Double => |value| value.to_bits();
    Obj: Reference => |value| Obj::to_bits(Some(value));
    Option<Obj>: Reference => |value| Obj::to_bits(value);
    Handle: Reference => |value| Obj::to_bits(Some(value.obj()));
    Option<Handle>: Reference => |value| Obj::to_bits(value.map(Handle::obj));
    ClassRef: Reference => |value| Obj::to_bits(Some(value.mirror()));
    Option<ClassRef>: Reference => |value| Obj::to_bits(value.map(|class| class.mirror()));
}

/// A Rust function whose parameters after the thread are the tuple `P`.
pub trait Function<P> {
    fn fits(&self, method: &Method) -> bool;

    /// # Safety
    /// `slots` must be the arguments in the frame of a method that fits.
    unsafe fn call(&self, thread: &Thread, slots: *const u64) -> Throws<u64>;
}

macro_rules! functions {
    ($(($($parameter:ident)*))*) => {$(
        impl<Z: Fn(&Thread, $($parameter),*) -> R, R: Outcome, $($parameter: Parameter),*> Function<($($parameter,)*)> for Z {
            fn fits(&self, method: &Method) -> bool {
                let mut types = method.argument_types();
                method.return_type == R::TYPE $(&& types.next().is_some_and($parameter::fits))* && types.next().is_none()
            }

            #[inline(always)]
            unsafe fn call(&self, thread: &Thread, slots: *const u64) -> Throws<u64> {
                let mut _next = slots;
                self(thread, $({
                    let slot = _next;
                    _next = slot.wrapping_add($parameter::SLOTS);
                    // SAFETY: by the caller's promise.
                    unsafe { $parameter::read(thread, slot) }?
                }),*)
                .into_slot()
                .inspect(|_| if R::TYPE == BasicType::Reference { objects::freeze() })
            }
        }
    )*};
}

functions! {
    () (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H) (A B C D E F G H I)
    (A B C D E F G H I J)
}
