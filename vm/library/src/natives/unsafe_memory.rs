//! `Unsafe`: reading and writing memory.
//!
//! A place is an object and an offset into it, or null and an address. `Unsafe`'s callers vouch for every place, and
//! nothing here reaches a safepoint once it has worked one out.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicU8, AtomicU16, Ordering, fence};

use peaberry_classfile::BasicType;
use peaberry_layout::HOTSPOT_HASH_OFFSET;
use peaberry_runtime::{Mutator, Obj};
use peaberry_vm::exception::Failure;
use peaberry_vm::{Exception, vm};

/// The `Unsafe` itself, which need not be checked for null again.
type This<'s> = Option<Obj<'s>>;

builtins! {
    "jdk/internal/misc/Unsafe" {
        "getBoolean" => get::<bool>, "putBoolean" => put::<bool>,
        "getByte" => get::<i8>, "putByte" => put::<i8>,
        "getChar" => get::<u16>, "putChar" => put::<u16>,
        "getShort" => get::<i16>, "putShort" => put::<i16>,
        "getInt" => get::<i32>, "putInt" => put_int,
        "getLong" => get::<i64>, "putLong" => put::<i64>,
        "getFloat" => get::<f32>, "putFloat" => put::<f32>,
        "getDouble" => get::<f64>, "putDouble" => put::<f64>,
        "getBooleanVolatile" => get_volatile::<bool>, "putBooleanVolatile" => put_volatile::<bool>,
        "getByteVolatile" => get_volatile::<i8>, "putByteVolatile" => put_volatile::<i8>,
        "getCharVolatile" => get_volatile::<u16>, "putCharVolatile" => put_volatile::<u16>,
        "getShortVolatile" => get_volatile::<i16>, "putShortVolatile" => put_volatile::<i16>,
        "getIntVolatile" => get_volatile::<i32>, "putIntVolatile" => put_volatile::<i32>,
        "getLongVolatile" => get_volatile::<i64>, "putLongVolatile" => put_volatile::<i64>,
        "getFloatVolatile" => get_volatile::<f32>, "putFloatVolatile" => put_volatile::<f32>,
        "getDoubleVolatile" => get_volatile::<f64>, "putDoubleVolatile" => put_volatile::<f64>,
        "compareAndSetInt" => compare_and_set::<i32>, "compareAndExchangeInt" => compare_and_exchange::<i32>,
        "compareAndSetLong" => compare_and_set::<i64>, "compareAndExchangeLong" => compare_and_exchange::<i64>,

        "getReference" => get_reference::<false>, "putReference" => put_reference::<false>,
        "getReferenceVolatile" => get_reference::<true>, "putReferenceVolatile" => put_reference::<true>,
        "compareAndExchangeReference" => compare_and_exchange_reference,
        "compareAndSetReference" => |thread: &Mutator, _: This, base: Obj, at: i64, old: Option<Obj>, new: Option<Obj>| {
            compare_and_exchange_reference(thread, None, base, at, old, new) == old
        },

        "loadFence" => |_: &Mutator, _: This| fence(Ordering::Acquire),
        "storeFence" => |_: &Mutator, _: This| fence(Ordering::Release),
        "fullFence" => |_: &Mutator, _: This| fence(SeqCst),

        "allocateMemory0" => |thread: &Mutator, _: This, bytes: i64| reallocate(thread, None, 0, bytes),
        "reallocateMemory0" => reallocate,
        "freeMemory0" => free,
        "setMemory0" => fill,
        "copyMemory0" => copy,
        "copySwapMemory0" => copy_swapped,
    }
}

type Access<T> = Result<T, Failure>;

#[inline(always)]
fn place<T>(base: Option<Obj>, offset: i64) -> *mut T {
    Obj::to_bits(base).wrapping_add(offset as u64) as *mut T
}

/// A primitive type, with the integer that memory holds it as.
trait Stored: Copy {
    type Bits: Copy + PartialEq;

    fn encode(self) -> Self::Bits;
    fn decode(bits: Self::Bits) -> Self;
    /// # Safety
    /// For this and the next two, the place must be valid and aligned.
    unsafe fn load(place: *mut Self::Bits) -> Self::Bits;
    /// # Safety
    /// See [`Stored::load`].
    unsafe fn store(place: *mut Self::Bits, bits: Self::Bits);
    /// # Safety
    /// See [`Stored::load`].
    unsafe fn exchange(place: *mut Self::Bits, expected: Self::Bits, new: Self::Bits) -> Self::Bits;
}

macro_rules! stored {
    ($($type:ty as $bits:ty, $atomic:ty: $encode:expr, $decode:expr;)*) => {$(
        impl Stored for $type {
            type Bits = $bits;

            fn encode(self) -> $bits {
                $encode(self)
            }

            fn decode(bits: $bits) -> Self {
                $decode(bits)
            }

            unsafe fn load(place: *mut $bits) -> $bits {
                // SAFETY: by the caller's promise.
                unsafe { <$atomic>::from_ptr(place) }.load(SeqCst)
            }

            unsafe fn store(place: *mut $bits, bits: $bits) {
                // SAFETY: by the caller's promise.
                unsafe { <$atomic>::from_ptr(place) }.store(bits, SeqCst)
            }

            unsafe fn exchange(place: *mut $bits, expected: $bits, new: $bits) -> $bits {
                // SAFETY: by the caller's promise.
                let atomic = unsafe { <$atomic>::from_ptr(place) };
                atomic.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|found| found)
            }
        }
    )*};
}

stored! {
    bool as u8, AtomicU8: u8::from, |bits| bits != 0;
    i8 as i8, AtomicI8: i8::from, i8::from;
    u16 as u16, AtomicU16: u16::from, u16::from;
    i16 as i16, AtomicI16: i16::from, i16::from;
    i32 as i32, AtomicI32: i32::from, i32::from;
    i64 as i64, AtomicI64: i64::from, i64::from;
    f32 as i32, AtomicI32: |value| f32::to_bits(value) as i32, |bits| f32::from_bits(bits as u32);
    f64 as i64, AtomicI64: |value| f64::to_bits(value) as i64, |bits| f64::from_bits(bits as u64);
}

/// Runs a bare access, and throws if it meets a bus error. Only a place outside the heap can have one.
#[inline(always)]
fn guarded<R>(base: Option<Obj>, mut access: impl FnMut() -> R) -> Access<R> {
    if base.is_some() {
        return Ok(access());
    }
    // SAFETY: the callers only read and write memory.
    unsafe { peaberry_platform::signals::attempt(access) }.ok_or_else(Failure::bus_error)
}

fn get<T: Stored>(_: &Mutator, _: This, base: Option<Obj>, offset: i64) -> Access<T> {
    // SAFETY: see the module's contract.
    guarded(base, || T::decode(unsafe { place::<T::Bits>(base, offset).read_unaligned() }))
}

fn put<T: Stored>(_: &Mutator, _: This, base: Option<Obj>, offset: i64, value: T) -> Access<()> {
    // SAFETY: see the module's contract.
    guarded(base, || unsafe { place::<T::Bits>(base, offset).write_unaligned(value.encode()) })
}

fn put_int(thread: &Mutator, _: This, base: Option<Obj>, offset: i64, value: i32) -> Access<()> {
    let Some(object) = base.filter(|_| offset == HOTSPOT_HASH_OFFSET) else {
        return put(thread, None, base, offset, value);
    };
    vm().monitors.replace_hash(thread, object, value as u32);
    Ok(())
}

fn get_volatile<T: Stored>(_: &Mutator, _: This, base: Option<Obj>, offset: i64) -> Access<T> {
    // SAFETY: see the module's contract.
    guarded(base, || T::decode(unsafe { T::load(place(base, offset)) }))
}

fn put_volatile<T: Stored>(_: &Mutator, _: This, base: Option<Obj>, offset: i64, value: T) -> Access<()> {
    // SAFETY: see the module's contract.
    guarded(base, || unsafe { T::store(place(base, offset), value.encode()) })
}

fn compare_and_exchange<T: Stored>(_: &Mutator, _: This, base: Option<Obj>, at: i64, old: T, new: T) -> Access<T> {
    // SAFETY: see the module's contract.
    guarded(base, || T::decode(unsafe { T::exchange(place(base, at), old.encode(), new.encode()) }))
}

fn compare_and_set<T: Stored>(thread: &Mutator, _: This, base: Option<Obj>, at: i64, old: T, new: T) -> Access<bool> {
    Ok(compare_and_exchange(thread, None, base, at, old, new)?.encode() == old.encode())
}

fn get_reference<'t, const VOLATILE: bool>(thread: &'t Mutator, _: This, base: Obj, offset: i64) -> Option<Obj<'t>> {
    // SAFETY: the place holds a reference.
    unsafe { Obj::from_bits(thread, base.load(offset as usize, BasicType::Reference, VOLATILE)) }
}

fn put_reference<const VOLATILE: bool>(_: &Mutator, _: This, base: Obj, offset: i64, value: Option<Obj>) {
    // SAFETY: the value is a reference.
    unsafe { base.store(offset as usize, BasicType::Reference, VOLATILE, Obj::to_bits(value)) }
}

fn compare_and_exchange_reference<'t>(
    _: &Mutator,
    _: This,
    base: Obj<'t>,
    offset: i64,
    expected: Option<Obj>,
    new: Option<Obj>,
) -> Option<Obj<'t>> {
    // SAFETY: the place holds a reference.
    unsafe { base.compare_and_exchange_ref(offset as usize, expected, new) }
}

fn reallocate(_: &Mutator, _: This, address: i64, bytes: i64) -> i64 {
    // SAFETY: the address is null or came from here.
    unsafe { libc::realloc(place(None, address), bytes as usize) as i64 }
}

fn free(_: &Mutator, _: This, address: i64) {
    // SAFETY: the address came from `reallocate` or from C's `malloc`.
    unsafe { libc::free(place(None, address)) }
}

fn fill(_: &Mutator, _: This, base: Option<Obj>, offset: i64, bytes: i64, value: i8) -> Access<()> {
    // SAFETY: see the module's contract.
    guarded(base, || unsafe { place::<u8>(base, offset).write_bytes(value as u8, bytes as usize) })
}

fn copy(_: &Mutator, _: This, source: Option<Obj>, from: i64, target: Option<Obj>, to: i64, bytes: i64) -> Access<()> {
    // SAFETY: see the module's contract.
    let copy = || unsafe { peaberry_platform::copy::memory(place(target, to), place(source, from), bytes as usize) };
    guarded(source.and(target), copy)
}

#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
fn copy_swapped(
    thread: &Mutator,
    _: This,
    source: Option<Obj>,
    from: i64,
    target: Option<Obj>,
    to: i64,
    bytes: i64,
    element_size: i64,
) -> Access<()> {
    fn reverse_each<const SIZE: usize>(bytes: &[Cell<u8>]) {
        for element in bytes.as_chunks::<SIZE>().0 {
            element.iter().zip(element.each_ref().map(Cell::get).into_iter().rev()).for_each(|(to, byte)| to.set(byte));
        }
    }
    let reverse = match element_size {
        2 => reverse_each::<2>,
        4 => reverse_each::<4>,
        8 => reverse_each::<8>,
        _ => return Err(Failure(Exception::IllegalArgumentException, format!("elements of {element_size} bytes"))),
    };
    copy(thread, None, source, from, target, to, bytes)?;
    // SAFETY: see the module's contract.
    guarded(target, || reverse(unsafe { std::slice::from_raw_parts(place(target, to), bytes as usize) }))
}
