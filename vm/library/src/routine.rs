//! The glue that lets a typed Rust function be a routine, which both tiers try before the method.
//!
//! Its parameters must be of the types that the descriptor names. For arguments that it does not like it *declines* by
//! giving `None`, having changed nothing that matters, and the method itself runs and raises the exception.

use std::cell::Cell;
use std::marker::PhantomData;

use peaberry_ir::ROUTINE_DECLINED;
use peaberry_layout::ELEMENTS_OFFSET;
use peaberry_runtime::object::Primitive;
use peaberry_runtime::{ClassRef, Obj};
use peaberry_vm::tables::ROUTINE_ARGUMENTS;

/// An array of a primitive type, for the length of one routine.
#[derive(Clone, Copy)]
pub struct Array<'s, T>(pub Obj<'s>, PhantomData<T>);

impl<'s, T: Primitive> Array<'s, T> {
    /// The bytes of any array of a primitive type, as elements of this one.
    #[inline]
    pub fn view(object: Obj<'s>) -> Option<&'s [T]> {
        let class = object.class();
        class.component.filter(|element| element.is_primitive())?;
        let length = (object.length() << class.element_shift) / size_of::<T>();
        // SAFETY: the elements are aligned for any type. If another thread writes them, only the result suffers.
        Some(unsafe { std::slice::from_raw_parts((object.address() + ELEMENTS_OFFSET) as *const T, length) })
    }

    /// For reading. The routine must not write to the array while it has this.
    #[inline]
    pub fn all(&self) -> &'s [T] {
        // SAFETY: the array has that many elements of that type, and a race spoils only the result.
        unsafe { std::slice::from_raw_parts((self.0.address() + ELEMENTS_OFFSET) as *const T, self.0.length()) }
    }

    #[inline]
    pub fn range(&self, start: i32, count: i32) -> Option<&'s [T]> {
        range(self.all(), start, count)
    }

    /// For writing.
    #[inline]
    pub fn cells(&self, start: i32, count: i32) -> Option<&'s [Cell<T>]> {
        range(self.0.elements(), start, count)
    }
}

/// What a routine that fills an array in pieces has written so far.
pub struct Output<'s> {
    array: Array<'s, u8>,
    pub end: i32,
}

impl<'s> Output<'s> {
    pub fn new(array: Array<'s, u8>, start: i32) -> Self {
        Self { array, end: start }
    }

    /// Has `fill` write so many bytes in place. The routine must have no slice of this array.
    #[inline]
    pub fn push_with<R>(&mut self, count: usize, fill: impl FnOnce(&mut [u8]) -> R) -> Option<R> {
        let cells = self.array.cells(self.end, count.try_into().ok()?)?;
        self.end += count as i32;
        // SAFETY: the cells are bytes, and a race with another thread spoils only the result.
        Some(fill(unsafe { std::slice::from_raw_parts_mut(cells.as_ptr().cast::<u8>().cast_mut(), count) }))
    }

    /// The same, for bytes that start as those of any array.
    #[inline]
    pub fn push_copy(
        &mut self,
        from: Array<u8>,
        start: i32,
        count: usize,
        change: impl FnOnce(&mut [u8]),
    ) -> Option<()> {
        from.range(start, count as i32).and(self.array.range(self.end, count as i32))?;
        from.0.copy_elements(start as usize, self.array.0, self.end as usize, count);
        self.push_with(count, change)
    }

    /// `None` if there is no room.
    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Option<()> {
        self.array.cells(self.end, bytes.len() as i32)?;
        self.array.0.write_elements(self.end as usize, bytes);
        self.end += bytes.len() as i32;
        Some(())
    }
}

#[inline(always)]
pub fn range<T>(all: &[T], start: i32, count: i32) -> Option<&[T]> {
    all.get(start as usize..)?.get(..count as usize)
}

pub trait Operand<'s>: Sized {
    /// `None` for a null that the routine has no use for.
    ///
    /// # Safety
    /// The word must hold a value of this type, and there must be no safepoint during `'s`.
    unsafe fn from_word(word: u64) -> Option<Self>;
}

macro_rules! operands {
    ($($type:ty => |$word:ident, $object:ident| $value:expr;)*) => {$(
        impl<'s> Operand<'s> for $type {
            #[inline(always)]
            unsafe fn from_word($word: u64) -> Option<Self> {
                // SAFETY: only the types that are references ask for the object.
                let $object = || unsafe { Obj::unbounded($word) };
                Some($value)
            }
        }
    )*};
}

operands! {
    i32 => |word, _object| word as i32;
    i64 => |word, _object| word as i64;
    f32 => |word, _object| f32::from_bits(word as u32);
    f64 => |word, _object| f64::from_bits(word);
    Option<Obj<'s>> => |word, object| object();
    Obj<'s> => |word, object| object()?;
    ClassRef => |word, object| object()?.mirrored_class();
    Array<'s, u8> => |word, object| Array(object()?, PhantomData);
    Array<'s, u16> => |word, object| Array(object()?, PhantomData);
    Array<'s, u32> => |word, object| Array(object()?, PhantomData);
    Array<'s, u64> => |word, object| Array(object()?, PhantomData);
}

pub trait Answer {
    const DECLINED: i64 = ROUTINE_DECLINED;

    fn into_word(self) -> i64;
}

macro_rules! answers {
    ($($type:ty => |$value:ident| $word:expr;)*) => {$(
        impl Answer for $type {
            #[inline(always)]
            fn into_word(self) -> i64 {
                let $value = self;
                $word
            }
        }
    )*};
}

answers! {
    () => |_nothing| 0;
    bool => |value| value.into();
    i32 => |value| value.into();
    usize => |value| value as i64;
    i64 => |value| value;
    f32 => |value| value.to_bits().into();
    f64 => |value| value.to_bits() as i64;
}

/// It gives the mirror.
impl Answer for ClassRef {
    const DECLINED: i64 = 0;
    fn into_word(self) -> i64 {
        // SAFETY: a routine's thread is running, and a root holds an address.
        unsafe { *(self.mirror.address() as *const i64) }
    }
}

impl Answer for Obj<'_> {
    const DECLINED: i64 = 0;

    fn into_word(self) -> i64 {
        self.address() as i64
    }
}

/// A Rust function whose parameters are the tuple `P`.
pub trait Function<'s, P> {
    /// # Safety
    /// The words must hold values of those types.
    unsafe fn call(self, words: &'s [u64; ROUTINE_ARGUMENTS]) -> i64;
}

macro_rules! functions {
    ($(($($operand:ident $nth:literal)*))*) => {$(
        impl<'s, Z: Fn($($operand),*) -> Option<R>, R: Answer, $($operand: Operand<'s>),*> Function<'s, ($($operand,)*)> for Z {
            #[inline(always)]
            unsafe fn call(self, _words: &'s [u64; ROUTINE_ARGUMENTS]) -> i64 {
                let answer = self($(
                    // SAFETY: by the caller's promise.
                    match unsafe { $operand::from_word(_words[$nth]) } {
                        Some(operand) => operand,
                        None => return R::DECLINED,
                    }
                ),*);
                answer.map_or(R::DECLINED, R::into_word)
            }
        }
    )*};
}

functions! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
}
