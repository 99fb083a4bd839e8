//! The glue that lets a typed Rust function be a native method.
//!
//! A builtin takes the thread, then the receiver if there is one, then the parameters. With `&mut Mutator` it may reach
//! a safepoint, and gets its objects as handles; with `&Mutator` it cannot, and may have them raw. It runs in a handle
//! scope of its own. It binds to a native method of the same name whose parameter and return types fit the Rust ones,
//! so overloads, and methods that changed between JDK versions, are just further entries under one name.

use peaberry_classfile::BasicType;
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{ClassRef, Handle, Method, Mutator, Obj, Throws};
use peaberry_vm::exception::Failure;
use peaberry_vm::value::FromSlot;
use peaberry_vm::{exception, objects};

/// Declares a module's `BUILTINS`.
///
/// ```text
/// builtins! {
///     "java/lang/Class" {
///         "isHidden" => |_: &Mutator, this: ClassRef| this.is_hidden,
///         reads "isHidden()Z" => |class: ClassRef| Some(class.is_hidden),
///     }
/// }
/// ```
///
/// A plain row is the body of a native method. One that `reads`, `writes` (into arrays) or `writes_fields` is a
/// [routine](crate::routine). A `raw` one is a test of the method, and an [`Entry`](peaberry_vm::tables::Entry) that
/// reads the slots itself. A closure that gives a reference names the length of the call as `'s`.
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
    (=> $function:expr) => {{
        fn fits<'s>(method: &'s peaberry_runtime::Method) -> bool {
            $crate::builtin::Function::<'s, _>::fits(&$function, method)
        }
        unsafe fn entry<'s>(thread: &mut peaberry_runtime::Mutator<'s>, slots: *const u64) -> peaberry_runtime::Throws<u64> {
            let function = $function;
            // SAFETY: a builtin is only bound to a method that it fits.
            unsafe { $crate::builtin::Function::<'s, _>::call(&function, thread, slots) }
        }
        peaberry_vm::tables::Implementation::Native { fits, entry }
    }};
    (raw => $pair:expr) => {{
        let (fits, entry): (fn(&peaberry_runtime::Method) -> bool, peaberry_vm::tables::Entry) = $pair;
        peaberry_vm::tables::Implementation::Native { fits, entry }
    }};
    (reads => $function:expr) => { $crate::implementation!(routine Nothing => $function) };
    (writes => $function:expr) => { $crate::implementation!(routine Elements => $function) };
    (writes_fields => $function:expr) => { $crate::implementation!(routine Fields => $function) };
    (routine $writes:ident => $function:expr) => {{
        fn call<'s>(words: &'s [u64; peaberry_vm::tables::ROUTINE_ARGUMENTS]) -> i64 {
            let function = $function;
            // SAFETY: a routine is only called with the arguments of its method.
            unsafe { $crate::routine::Function::<'s, _>::call(function, words) }
        }
        unsafe extern "C" fn entry(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> i64 {
            call(&[a, b, c, d, e, f])
        }
        peaberry_vm::tables::Implementation::Routine { entry, writes: peaberry_ir::Writes::$writes }
    }};
}

/// A parameter of a builtin. `Handle`, `Obj` and `ClassRef` throw `NullPointerException` for null.
pub trait Parameter<'s>: Sized {
    const SLOTS: usize = 1;

    fn fits(basic_type: BasicType) -> bool;

    /// `None` for a null that it cannot hold.
    ///
    /// # Safety
    /// `slot` must be in the native method's frame, and hold a type that fits. Unless the type is [`Lasting`], there
    /// must be no safepoint while the result is in use.
    unsafe fn read(thread: &Mutator<'s>, slot: *const u64) -> Option<Self>;
}

/// A parameter that a safepoint leaves valid.
pub trait Lasting {}

macro_rules! plain_parameters {
    ($($type:ty: $slots:literal),*) => {$(
        impl Lasting for $type {}

        impl Parameter<'_> for $type {
            const SLOTS: usize = $slots;

            fn fits(basic_type: BasicType) -> bool {
                <$type as FromSlot>::fits(basic_type)
            }

            #[inline(always)]
            unsafe fn read(thread: &Mutator, slot: *const u64) -> Option<Self> {
                // SAFETY: by the caller's promise.
                Some(unsafe { Self::from_slot(thread, *slot) })
            }
        }
    )*};
}

plain_parameters!(bool: 1, i8: 1, u16: 1, i16: 1, i32: 1, f32: 1, i64: 2, f64: 2);

macro_rules! reference_parameters {
    ($($type:ty => |$slot:ident| $read:expr;)*) => {$(
        impl<'s> Parameter<'s> for Option<$type> {
            fn fits(basic_type: BasicType) -> bool {
                basic_type == BasicType::Reference
            }

            #[inline(always)]
            unsafe fn read(_: &Mutator<'s>, $slot: *const u64) -> Option<Self> {
                // SAFETY: the frame's argument slots are roots until the native method returns.
                Some(unsafe { $read })
            }
        }

        impl<'s> Parameter<'s> for $type {
            fn fits(basic_type: BasicType) -> bool {
                basic_type == BasicType::Reference
            }

            #[inline(always)]
            unsafe fn read(thread: &Mutator<'s>, slot: *const u64) -> Option<Self> {
                // SAFETY: by the caller's promise.
                unsafe { <Option<Self>>::read(thread, slot) }?
            }
        }
    )*};
}

reference_parameters! {
    Handle<'s> => |slot| Handle::from_slot(slot.cast());
    Obj<'s> => |slot| Obj::unbounded(*slot);
    ClassRef => |slot| Obj::unbounded(*slot).map(Obj::mirrored_class);
}

impl Lasting for Handle<'_> {}
impl Lasting for ClassRef {}
impl<T: Lasting> Lasting for Option<T> {}

/// What a builtin can give. A `ClassRef` returns its mirror.
pub trait Returnable {
    const TYPE: BasicType;

    fn into_slot(self, thread: &Mutator) -> u64;
}

macro_rules! returnable {
    ($($type:ty: $basic_type:ident => |$value:ident, $thread:pat_param| $bits:expr;)*) => {$(
        impl Returnable for $type {
            const TYPE: BasicType = BasicType::$basic_type;

            #[inline(always)]
            fn into_slot(self, $thread: &Mutator) -> u64 {
                let $value = self;
                $bits
            }
        }
    )*};
}

returnable! {
    (): Void => |_nothing, _| 0;
    bool: Boolean => |value, _| value.into();
    i8: Byte => |value, _| i64::from(value) as u64;
    u16: Char => |value, _| value.into();
    i16: Short => |value, _| i64::from(value) as u64;
    i32: Int => |value, _| i64::from(value) as u64;
    i64: Long => |value, _| value as u64;
    f32: Float => |value, _| value.to_bits().into();
    f64: Double => |value, _| value.to_bits();
    Obj<'_>: Reference => |value, _| Obj::to_bits(Some(value));
    Option<Obj<'_>>: Reference => |value, _| Obj::to_bits(value);
    Handle<'_>: Reference => |value, thread| Obj::to_bits(Some(value.obj(thread)));
    Option<Handle<'_>>: Reference => |value, thread| Obj::to_bits(value.obj(thread));
    ClassRef: Reference => |value, thread| Obj::to_bits(Some(value.mirror(thread)));
    Option<ClassRef>: Reference => |value, thread| Obj::to_bits(value.map(|class| class.mirror(thread)));
}

/// A result, or an exception: one that is pending, or a [`Failure`] that is raised once the builtin has returned.
pub trait Outcome {
    type Value: Returnable;

    fn settle(self) -> Result<Self::Value, Option<Failure>>;
}

impl<T: Returnable> Outcome for T {
    type Value = T;

    #[inline(always)]
    fn settle(self) -> Result<T, Option<Failure>> {
        Ok(self)
    }
}

impl<T: Returnable> Outcome for Throws<T> {
    type Value = T;

    #[inline(always)]
    fn settle(self) -> Result<T, Option<Failure>> {
        self.map_err(|_| None)
    }
}

impl<T: Returnable> Outcome for Result<T, Failure> {
    type Value = T;

    #[inline(always)]
    fn settle(self) -> Result<T, Option<Failure>> {
        self.map_err(Some)
    }
}

#[inline(always)]
fn finish<R: Outcome>(thread: &mut Mutator, outcome: R) -> Throws<u64> {
    match outcome.settle() {
        Ok(value) => {
            if R::Value::TYPE == BasicType::Reference {
                objects::freeze();
            }
            Ok(value.into_slot(thread))
        }
        Err(failure) => Err(failure.map_or(peaberry_runtime::Thrown, |failure| failure.raise(thread))),
    }
}

/// A Rust function whose parameters are the tuple `P`.
pub trait Function<'s, P> {
    fn fits(&self, method: &Method) -> bool;

    /// # Safety
    /// `slots` must be the arguments in the frame of a method that fits.
    unsafe fn call(&self, thread: &mut Mutator<'s>, slots: *const u64) -> Throws<u64>;
}

macro_rules! function {
    ($token:ty, ($($parameter:ident: $($bound:ident)?),*)) => {
        impl<'s, Z, R: Outcome, $($parameter: Parameter<'s> $(+ $bound)?),*> Function<'s, ($token, $($parameter,)*)> for Z
        where
            Z: Fn($token, $($parameter),*) -> R,
        {
            fn fits(&self, method: &Method) -> bool {
                let mut types = method.argument_types();
                method.return_type == R::Value::TYPE
                    $(&& types.next().is_some_and($parameter::fits))*
                    && types.next().is_none()
            }

            #[inline(always)]
            unsafe fn call(&self, thread: &mut Mutator<'s>, slots: *const u64) -> Throws<u64> {
                let mut _next = slots;
                // SAFETY: the builtin knows nothing of `'s`, so it keeps the token no longer than the call.
                let outcome = self(unsafe { Mutator::of(thread) }, $({
                    let slot = _next;
                    _next = slot.wrapping_add($parameter::SLOTS);
                    // SAFETY: by the caller's promise, and only a builtin that cannot stop has raw references.
                    unsafe { $parameter::read(thread, slot) }.ok_or_else(|| exception::null_pointer(thread))?
                }),*);
                finish(thread, outcome)
            }
        }
    };
}

macro_rules! functions {
    ($(($($parameter:ident)*))*) => {$(
        function!(&'s Mutator<'s>, ($($parameter:),*));
        function!(&'s mut Mutator<'s>, ($($parameter: Lasting),*));
    )*};
}

functions! {
    () (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H) (A B C D E F G H I)
    (A B C D E F G H I J)
}
