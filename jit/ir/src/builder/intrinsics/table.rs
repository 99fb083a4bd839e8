//! The methods of the class library that the compiler implements itself.

use crate::{BasicType, Binary, Fence, Order, ThreadSlot, Unary};

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Intrinsic {
    Unary(Unary),
    Binary(Binary),
    RotateRight,
    FusedMultiplyAdd,
    /// `floatToIntBits` and `doubleToLongBits`, which have one NaN.
    CanonicalBits,
    CheckIndex,

    /// `Object`'s constructor.
    Construct,
    GetClass,
    IdentityHash,
    GetThread(ThreadSlot),
    SetThread(ThreadSlot),
    IsInstance,
    Cast,
    IsAssignableFrom,
    IsArray,
    IsInterface,
    IsPrimitive,
    GetReferent,
    RefersTo,
    KeepAlive,

    ArrayCopy,
    Clone,
    CopyOf,
    NewArray,
    GetChar,
    PutChar,

    Get(BasicType, Order),
    Put(BasicType, Order),
    CompareAndSet(BasicType),
    CompareAndExchange(BasicType),
    GetAndSet(BasicType),
    GetAndAdd(BasicType),
    Fence(Fence),
    AllocateInstance,

    InvokeBasic,
    /// `linkToStatic` and `linkToSpecial`.
    LinkToDirect,
    /// `linkToVirtual` and `linkToInterface`.
    LinkToSelected,
    LinkToNative,
    CallSiteTarget {
        is_mutable: bool,
    },
    /// Any method of `VectorSupport` that takes the Java code for its operation.
    Vector,
    /// The method gives its first argument.
    Identity,
    /// `addExact`, `subtractExact` and `multiplyExact`.
    Exact(Binary),
    CompareUnsigned,
    Round,
    CallerClass,
    IsCompileConstant,
}

/// The class must be one of the bootstrap loader's.
pub(super) fn find(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<Intrinsic> {
    use Intrinsic as I;
    if class == b"jdk/internal/misc/Unsafe" {
        return of_unsafe(name, descriptor);
    }
    Some(match class {
        b"java/lang/Math" | b"java/lang/StrictMath" => match name {
            b"abs" => I::Unary(Unary::Abs),
            b"sqrt" => I::Unary(Unary::Sqrt),
            b"floor" => I::Unary(Unary::Floor),
            b"ceil" => I::Unary(Unary::Ceil),
            b"rint" => I::Unary(Unary::Rint),
            b"min" => I::Binary(Binary::Min),
            b"max" => I::Binary(Binary::Max),
            b"multiplyHigh" => I::Binary(Binary::MulHigh),
            b"unsignedMultiplyHigh" => I::Binary(Binary::UnsignedMulHigh),
            b"round" => I::Round,
            b"fma" => I::FusedMultiplyAdd,
            b"addExact" => I::Exact(Binary::Add),
            b"subtractExact" => I::Exact(Binary::Sub),
            b"multiplyExact" => I::Exact(Binary::Mul),
            _ => return None,
        },
        b"java/lang/Integer" | b"java/lang/Long" => match name {
            b"bitCount" => I::Unary(Unary::BitCount),
            b"numberOfLeadingZeros" => I::Unary(Unary::LeadingZeros),
            b"numberOfTrailingZeros" => I::Unary(Unary::TrailingZeros),
            b"reverseBytes" => I::Unary(Unary::ReverseBytes),
            b"reverse" => I::Unary(Unary::ReverseBits),
            b"compareUnsigned" => I::CompareUnsigned,
            b"rotateLeft" => I::Binary(Binary::RotateLeft),
            b"rotateRight" => I::RotateRight,
            b"divideUnsigned" => I::Binary(Binary::UnsignedDiv),
            b"remainderUnsigned" => I::Binary(Binary::UnsignedRem),
            _ => return None,
        },
        b"java/lang/Float" | b"java/lang/Double" => match name {
            b"floatToRawIntBits" | b"intBitsToFloat" | b"doubleToRawLongBits" | b"longBitsToDouble" => {
                I::Unary(Unary::Reinterpret)
            }
            b"floatToIntBits" | b"doubleToLongBits" => I::CanonicalBits,
            _ => return None,
        },
        b"java/lang/Class" => match name {
            b"isInstance" => I::IsInstance,
            b"cast" => I::Cast,
            b"isAssignableFrom" => I::IsAssignableFrom,
            b"isArray" => I::IsArray,
            b"isInterface" => I::IsInterface,
            b"isPrimitive" => I::IsPrimitive,
            _ => return None,
        },
        b"java/lang/invoke/MethodHandle" => match name {
            b"invokeBasic" => I::InvokeBasic,
            b"linkToStatic" | b"linkToSpecial" => I::LinkToDirect,
            b"linkToVirtual" | b"linkToInterface" => I::LinkToSelected,
            b"linkToNative" => I::LinkToNative,
            _ => return None,
        },
        _ => match (class, name) {
            (b"java/lang/Object", b"<init>") => I::Construct,
            (b"java/lang/Object", b"getClass") => I::GetClass,
            (b"java/lang/Object", b"hashCode") | (b"java/lang/System", b"identityHashCode") => I::IdentityHash,
            (b"java/lang/Object", b"clone") => I::Clone,
            (b"java/lang/System", b"arraycopy") => I::ArrayCopy,
            (b"java/lang/Thread", b"currentThread") => I::GetThread(ThreadSlot::Current),
            (b"java/lang/Thread", b"currentCarrierThread") => I::GetThread(ThreadSlot::Carrier),
            (b"java/lang/Thread", b"scopedValueCache") => I::GetThread(ThreadSlot::ScopedValueCache),
            (b"java/lang/Thread", b"setCurrentThread") => I::SetThread(ThreadSlot::Current),
            (b"java/lang/Thread", b"setScopedValueCache") => I::SetThread(ThreadSlot::ScopedValueCache),
            (b"java/lang/StringUTF16", b"getChar") => I::GetChar,
            (b"java/lang/StringUTF16", b"putChar") => I::PutChar,
            (b"java/lang/ref/Reference", b"get" | b"get0") => I::GetReferent,
            (b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference", b"refersTo0") => I::RefersTo,
            (b"java/lang/ref/Reference", b"reachabilityFence") => I::KeepAlive,
            (b"java/lang/reflect/Array", b"newInstance") if descriptor.starts_with(b"(Ljava/lang/Class;I") => {
                I::NewArray
            }
            (b"java/util/Arrays", b"copyOf") if descriptor.starts_with(b"([Ljava/lang/Object;") => I::CopyOf,
            (b"java/lang/invoke/MutableCallSite" | b"java/lang/invoke/ConstantCallSite", b"getTarget") => {
                I::CallSiteTarget { is_mutable: class.ends_with(b"MutableCallSite") }
            }
            (b"java/lang/invoke/MethodHandleImpl", b"isCompileConstant") => I::IsCompileConstant,
            (b"java/lang/invoke/MethodHandleImpl", b"profileBoolean") => I::Identity,
            (b"jdk/internal/vm/vector/VectorSupport", b"maybeRebox") => I::Identity,
            (b"jdk/internal/vm/vector/VectorSupport", _)
                if descriptor.windows(8).any(|word| word == b"/Class;I" || word == b"/Class;L") =>
            {
                I::Vector
            }
            (b"jdk/internal/reflect/Reflection", b"getCallerClass") => I::CallerClass,
            (b"jdk/internal/util/Preconditions", b"checkIndex") => I::CheckIndex,
            _ => return None,
        },
    })
}

/// The accessors are named by an operation, a kind and an order. The other variants are written in terms of these.
fn of_unsafe(name: &[u8], descriptor: &[u8]) -> Option<Intrinsic> {
    const OPERATIONS: [&str; 7] =
        ["compareAndSet", "weakCompareAndSet", "compareAndExchange", "getAndSet", "getAndAdd", "get", "put"];
    const KINDS: [(&str, BasicType); 9] = [
        ("Boolean", BasicType::Boolean),
        ("Byte", BasicType::Byte),
        ("Char", BasicType::Char),
        ("Short", BasicType::Short),
        ("Int", BasicType::Int),
        ("Long", BasicType::Long),
        ("Float", BasicType::Float),
        ("Double", BasicType::Double),
        ("Reference", BasicType::Reference),
    ];
    match name {
        b"loadFence" => return Some(Intrinsic::Fence(Fence::Acquire)),
        b"storeFence" | b"storeStoreFence" => return Some(Intrinsic::Fence(Fence::Release)),
        b"fullFence" => return Some(Intrinsic::Fence(Fence::Full)),
        b"allocateInstance" => return Some(Intrinsic::AllocateInstance),
        _ => {}
    }
    let after_address = descriptor.strip_prefix(b"(Ljava/lang/Object;J")?;
    let (operation, rest) = OPERATIONS.iter().find_map(|&word| Some((word, name.strip_prefix(word.as_bytes())?)))?;
    let (kind, suffix) = KINDS.iter().find_map(|&(word, kind)| Some((kind, rest.strip_prefix(word.as_bytes())?)))?;
    let order = match suffix {
        b"" | b"Plain" => Order::Plain,
        // The overloads that take a byte order swap the result of these.
        b"Unaligned" if !after_address.contains(&b'Z') => Order::Plain,
        b"Opaque" | b"Acquire" | b"Release" => Order::Ordered,
        b"Volatile" => Order::Volatile,
        _ => return None,
    };
    Some(match (operation, kind) {
        ("get", _) => Intrinsic::Get(kind, order),
        ("put", _) => Intrinsic::Put(kind, order),
        (
            _,
            BasicType::Boolean
            | BasicType::Byte
            | BasicType::Char
            | BasicType::Short
            | BasicType::Float
            | BasicType::Double,
        ) => return None,
        ("compareAndExchange", _) => Intrinsic::CompareAndExchange(kind),
        ("getAndSet", _) => Intrinsic::GetAndSet(kind),
        ("getAndAdd", _) => Intrinsic::GetAndAdd(kind),
        _ => Intrinsic::CompareAndSet(kind),
    })
}
