//! The instructions of the register form.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU64, Ordering};

use crate::call_site::Counter;

/// An instruction's first word. `a` is the destination, or the value that is stored; `b` and `c` are sources.
///
/// An instruction that needs resolving starts as an `Unresolved` op and is rewritten once it has run: first its
/// operands, then its op.
#[repr(C, align(8))]
pub struct Word {
    op: AtomicU8,
    x: AtomicU8,
    a: u16,
    b: u16,
    c: AtomicU16,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[repr(u8)]
#[rustfmt::skip]
pub enum Op {
    Move,
    /// `a = b; a + 1 = c`
    Move2,
    /// `b` and `c` hold a 32-bit constant, which is sign-extended.
    Const,
    /// The second word holds the constant.
    ConstWide,
    /// The second word holds the address of a root.
    ConstRoot,

    IAdd, ISub, IMul, IDiv, IRem, IShl, IShr, IUshr, IAnd, IOr, IXor, INeg,
    // In the ops that end in `Const`, `c` is a signed constant.
    IAddConst, IMulConst, IShlConst, IShrConst, IUshrConst, IAndConst,
    LAdd, LSub, LMul, LDiv, LRem, LShl, LShr, LUshr, LAnd, LOr, LXor, LNeg,
    LAddConst, LShlConst, LShrConst, LUshrConst,
    FAdd, FSub, FMul, FDiv, FRem, FNeg,
    DAdd, DSub, DMul, DDiv, DRem, DNeg,
    I2L, I2F, I2D, I2B, I2C, I2S, L2F, L2D, F2I, F2L, F2D, D2I, D2L, D2F,
    /// For floats, `x` is the result if either is NaN.
    LCmp, FCmp, DCmp,

    // Branches keep their offset in `x` and `a`. The second word counts taken and not taken.
    IfEq, IfNe, IfLt, IfGe, IfGt, IfLe,
    IfEqConst, IfNeConst, IfLtConst, IfGeConst, IfGtConst, IfLeConst,
    IfSame, IfNotSame, IfNull, IfNonNull,
    Goto,
    /// Every backward branch ends in one: it counts, polls and may enter compiled code. `b` is the target's bci.
    Loop,
    /// The second word has the lowest key and the number of cases. A word of offset and count follows for each case,
    /// then for the default.
    TableSwitch,
    /// As `TableSwitch`, followed by a word for each key.
    LookupSwitch,

    // `b` is the array and `c` the index.
    LoadByte, LoadChar, LoadShort, Load32, Load64, LoadReference,
    StoreByte, Store16, Store32, Store64,
    /// Sets `x` when it stores null.
    StoreReference,
    ArrayLength,

    // `b` is the object and `c` the offset. For the volatile ones, `x` is the `BasicType`.
    GetByte, GetChar, GetShort, Get32, Get64, GetReference, GetVolatile,
    PutBoolean, Put8, Put16, Put32, Put64, PutReference, PutVolatile,
    // The second word holds the root of the mirror; for the general ones, the field.
    GetStatic32, GetStatic64, GetStaticReference, GetStatic, PutStatic,

    // The second word holds the class.
    New,
    /// `b` is the length.
    NewArray,
    // `b` is the object, and the second word holds a `TypeCheckSite`. Until then, `x` is set on meeting null.
    CheckCast, InstanceOf,
    UnresolvedCheckCast, UnresolvedInstanceOf,

    // `b` is the first argument. The second word holds the method,
    InvokeStatic, InvokeDirect,
    /// or a `CallSite`,
    InvokeCached,
    /// or a `LinkedCall`, whose appendix goes to `c`.
    InvokeLinked,
    /// All that `Object`'s constructor does: it registers the object in `b` if that has a finalizer.
    Construct,
    /// Lets the VM look at the frame before the bytecode whose index is `a`. If `c` is set, that is a call whose
    /// arguments start at `b`. The second word is zero or a [counter](crate::counters::Counter::with_class). See [`super::Observed`].
    Observe,
    UnresolvedInvoke,
    /// Any other instruction of one or two words that has not run yet, or that is too rare for an op of its own.
    Unresolved,
    UnresolvedWide,

    Return, ReturnBoolean,
    Throw,
    MonitorEnter, MonitorExit,
    /// These two in a method whose monitors are not balanced, and the check before it returns.
    RecordedEnter, RecordedExit, CheckMonitors,
    /// Lock and unlock for a synchronized method; `a` is the hidden local that keeps the object.
    MethodEnter, MethodExit,
    /// Orders a constructor's stores to final fields before the publication of the object.
    Freeze,
    /// Hands the result in `a` of the word two before to the VM code that called Java.
    Leave,
}

impl Word {
    pub const fn new(op: Op, a: u16, b: u16, c: u16) -> Self {
        Self { op: AtomicU8::new(op as u8), x: AtomicU8::new(0), a, b, c: AtomicU16::new(c) }
    }

    #[inline(always)]
    pub fn op(&self) -> Op {
        // SAFETY: callers only ask this of an instruction's first word, where only ops are stored.
        unsafe { std::mem::transmute::<u8, Op>(self.op.load(Ordering::Acquire)) }
    }

    #[inline(always)]
    pub fn x(&self) -> u8 {
        self.x.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn a(&self) -> usize {
        self.a.into()
    }

    #[inline(always)]
    pub fn b(&self) -> usize {
        self.b.into()
    }

    #[inline(always)]
    pub fn c(&self) -> usize {
        // SAFETY: `c` changes only before the op that reads it is published. A plain load folds into its use.
        unsafe { self.c.as_ptr().read() }.into()
    }

    #[inline(always)]
    pub fn small_constant(&self) -> i32 {
        (self.c() as i16).into()
    }

    #[inline(always)]
    pub fn constant(&self) -> i32 {
        self.halves()[1]
    }

    /// A branch's distance in words.
    #[inline(always)]
    pub fn offset(&self) -> isize {
        (self.halves()[0] >> 8) as isize
    }

    /// For a word that never changes, or the half of it that never does.
    #[inline(always)]
    pub fn halves(&self) -> &[i32; 2] {
        // SAFETY: a word is eight aligned bytes.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[inline(always)]
    pub fn counters(&self) -> &[Counter; 2] {
        // SAFETY: a word is eight aligned bytes, and the code's memory is all mutable.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[inline(always)]
    pub fn data(&self) -> &AtomicU64 {
        // SAFETY: as for `counters`.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[inline(always)]
    pub fn set_x(&self, x: u8) {
        self.x.store(x, Ordering::Relaxed);
    }

    /// Publishes the resolved form, after the second word if it has one.
    pub fn rewrite(&self, op: Op, c: u16) {
        self.c.store(c, Ordering::Relaxed);
        self.op.store(op as u8, Ordering::Release);
    }
}

/// A word as the translator builds it.
pub(super) const fn encode(op: Op, a: u16, b: u16, c: u16) -> u64 {
    op as u64 | (a as u64) << 16 | (b as u64) << 32 | (c as u64) << 48
}

pub(super) const fn pair(low: i32, high: i32) -> u64 {
    low as u32 as u64 | (high as u32 as u64) << 32
}

const _: () = assert!(cfg!(target_endian = "little") && size_of::<Word>() == 8);

impl Op {
    /// The `c` of an [`Op::Observe`] before a call that has a receiver.
    pub const OBSERVES_RECEIVER: u16 = 2;
}
