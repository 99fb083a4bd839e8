//! The operations of the IR. Each variant lists its inputs in brackets.
//!
//! Nothing here checks its operands: null, bounds, division and cast checks are separate [`Op::Guard`]s that come
//! earlier in control flow. So whatever reads memory or divides must stay where it is.

use peaberry_classfile::BasicType;
use serde::{Deserialize, Serialize};

use crate::{ClassId, Lanes, MethodId, ObjectId, Payload};

/// The type of a value. Class and method pointers are `Int`s; raw addresses are `Long`s.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Type {
    Void,
    Int,
    Long,
    Float,
    Double,
    /// The full address of an object, or null. The only type that the collector must know about.
    Reference,
    /// 128 bits in lanes of a primitive kind. A frame state holds one only as elements of a removed array.
    Vector(BasicType),
}

impl Type {
    /// That of a field or element once it is loaded.
    pub fn of(basic_type: BasicType) -> Self {
        match basic_type {
            BasicType::Long => Type::Long,
            BasicType::Float => Type::Float,
            BasicType::Double => Type::Double,
            BasicType::Reference => Type::Reference,
            BasicType::Void => Type::Void,
            _ => Type::Int,
        }
    }
}

/// Floating-point constants are held as bits, so that equality is identity.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Constant {
    Int(i32),
    Long(i64),
    Float(u32),
    Double(u64),
    Null,
    /// Loaded from its root at each use, so it is never live across a safepoint.
    Object(ObjectId),
    Class(ClassId),
    Method(MethodId),
    /// One that the VM has given out.
    Address(u64),
}

impl Constant {
    pub fn ty(self) -> Type {
        match self {
            Constant::Int(_) | Constant::Class(_) | Constant::Method(_) => Type::Int,
            Constant::Long(_) | Constant::Address(_) => Type::Long,
            Constant::Float(_) => Type::Float,
            Constant::Double(_) => Type::Double,
            Constant::Null | Constant::Object(_) => Type::Reference,
        }
    }

    /// The default value of a field of this type.
    pub fn zero(ty: Type) -> Constant {
        match ty {
            Type::Long => Constant::Long(0),
            Type::Float => Constant::Float(0),
            Type::Double => Constant::Double(0),
            Type::Reference => Constant::Null,
            _ => Constant::Int(0),
        }
    }
}

/// A test of two values of one type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Condition {
    /// Any type. False for NaN.
    Eq,
    /// Any type. True for NaN.
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    /// The unsigned comparisons of integers.
    Below,
    BelowEq,
    Above,
    AboveEq,
    /// The comparisons of floating-point values that are false for NaN.
    FloatLt,
    FloatLe,
    FloatGt,
    FloatGe,
    /// Their negations, true for NaN.
    NotLt,
    NotLe,
    NotGt,
    NotGe,
    /// Two classes, the second usually constant: the first is, extends or implements the second.
    Subtype,
    NotSubtype,
}

impl Condition {
    pub fn negated(self) -> Condition {
        use Condition::*;
        match self {
            Eq => Ne,
            Ne => Eq,
            Lt => Ge,
            Le => Gt,
            Gt => Le,
            Ge => Lt,
            Below => AboveEq,
            BelowEq => Above,
            Above => BelowEq,
            AboveEq => Below,
            FloatLt => NotLt,
            FloatLe => NotLe,
            FloatGt => NotGt,
            FloatGe => NotGe,
            NotLt => FloatLt,
            NotLe => FloatLe,
            NotGt => FloatGt,
            NotGe => FloatGe,
            Subtype => NotSubtype,
            NotSubtype => Subtype,
        }
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Option<Condition> {
        use Condition::*;
        Some(match self {
            Eq | Ne => self,
            Lt => Gt,
            Le => Ge,
            Gt => Lt,
            Ge => Le,
            Below => Above,
            BelowEq => AboveEq,
            Above => Below,
            AboveEq => BelowEq,
            FloatLt => FloatGt,
            FloatLe => FloatGe,
            FloatGt => FloatLt,
            FloatGe => FloatLe,
            NotLt => NotGt,
            NotLe => NotGe,
            NotGt => NotLt,
            NotGe => NotLe,
            Subtype | NotSubtype => return None,
        })
    }
}

/// Both operands have the node's type, except where noted. Semantics are Java's.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// An integer divisor is not zero, but `MIN / -1` must wrap and not trap.
    Div,
    /// As `Div` for integers; `fmod` for floating point.
    Rem,
    /// The divisor is not zero.
    UnsignedDiv,
    UnsignedRem,
    And,
    Or,
    Xor,
    /// Shifts and rotations take an `Int` count, modulo the width.
    Shl,
    Shr,
    UnsignedShr,
    RotateLeft,
    /// As `Math.min` and `Math.max`, for floating point too.
    Min,
    Max,
    /// The upper half of the double-width product.
    MulHigh,
    UnsignedMulHigh,
}

impl Binary {
    /// Whether the second operand is an `Int` count.
    pub fn is_shift(self) -> bool {
        matches!(self, Binary::Shl | Binary::Shr | Binary::UnsignedShr | Binary::RotateLeft)
    }

    /// For integers; these are associative too.
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | Min | Max)
    }
}

/// The operand has the node's type, except where noted.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Unary {
    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    /// To the nearest integer, ties to even.
    Rint,
    BitCount,
    LeadingZeros,
    TrailingZeros,
    ReverseBytes,
    ReverseBits,
    /// From the operand's type to the node's, as `i2l`, `l2i`, `d2i` (saturating, NaN to 0) and the rest.
    Convert,
    /// The same bits in the node's type: `Int` and `Float`, `Long` and `Double`, or two kinds of vector.
    Reinterpret,
    /// `Int` to `Long`, without sign.
    ZeroExtend,
    /// `i2b` and `i2s`.
    ExtendByte,
    ExtendShort,
    /// A vector with the operand, or its low bits, in every lane.
    Splat,
    /// One lane of a vector, without sign if it is narrower than the node.
    Lane(u8),
}

/// Where a memory access goes. It decides the leading inputs of the node.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Place {
    /// `[object]`, at this byte offset. A static field's object is its class's mirror.
    Field(u32),
    /// `[array, index]`, with an `Int` index that is in bounds, and so not negative.
    Element,
    /// `[array, index]` The element this far from the index, which may be negative only if the distance is positive.
    /// Such an access is never merged with another, so it may be a vector's.
    Beside(i16),
    /// `[base, offset]` as `Unsafe` takes them: the address is the sum of a reference, which may be null, and a `Long`.
    /// It may be unaligned if the order is `Plain`.
    Raw,
}

impl Place {
    /// How many inputs make up the address.
    pub fn operands(self) -> usize {
        if matches!(self, Place::Field(_)) { 1 } else { 2 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Order {
    Plain,
    /// A plain load of a field that another thread may change while this one is at a safepoint, and rely on that being
    /// seen.
    Polled,
    /// Acquire for a load, release for a store. Opaque accesses are strengthened to this.
    Ordered,
    /// Sequentially consistent.
    Volatile,
}

/// Loads widen to `Type::of(kind)` (with sign for `Byte` and `Short`), or to the lanes of the node's vector type, and stores truncate. References are compressed in
/// memory, and whatever stores one marks its card, unless the value is the constant null.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Access {
    pub place: Place,
    pub kind: BasicType,
    pub order: Order,
    /// The location never changes once this load can run, as with a trusted final field.
    pub immutable: bool,
}

impl Access {
    pub fn plain(place: Place, kind: BasicType) -> Access {
        Access { place, kind, order: Order::Plain, immutable: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Fence {
    /// Earlier loads before later accesses. No instruction on x86-64.
    Acquire,
    /// Earlier accesses before later stores. No instruction on x86-64.
    Release,
    Full,
}

/// Arguments follow the target's descriptor, one input each, after the receiver, which is not null.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Callee {
    Direct(MethodId),
    /// Through an inline cache, for this resolved method.
    Virtual(MethodId),
    /// Through an inline cache. The call itself checks that the receiver implements `interface`.
    Interface {
        resolved: MethodId,
        interface: ClassId,
    },
    /// The method is an extra first input.
    Computed,
    /// `[function, integers.., reals..]` A C function, which takes them all in registers. The integers are `Long`s, and so
    /// is the result unless it is real. A critical one is too brief to let the world stop meanwhile.
    Foreign {
        is_critical: bool,
    },
}

/// A C function that stands in for a method. It takes each argument as an integer, is no safepoint, and may decline:
/// it then gives [`ROUTINE_DECLINED`], or null if its result is a reference, and the method has to run after all.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Routine {
    pub method: MethodId,
    pub address: u64,
    pub writes: Writes,
}

/// What a routine may store into.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Writes {
    Nothing,
    Elements,
    /// Elements too.
    Fields,
}

pub const ROUTINE_DECLINED: i64 = i64::MAX;

/// An exception that the VM raises. Its message is made from the node's position and its two inputs.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Fault {
    /// Inputs unused.
    NullPointer,
    /// `[index, length]`
    IndexOutOfBounds,
    /// Inputs unused.
    DivisionByZero,
    /// `[length, _]`
    NegativeArraySize,
    /// `[the object's class, the class cast to]`
    ClassCast,
    /// `[the value's class, _]`
    ArrayStore,
}

impl Fault {
    pub const ALL: [Fault; 6] = [
        Self::NullPointer,
        Self::IndexOutOfBounds,
        Self::DivisionByZero,
        Self::NegativeArraySize,
        Self::ClassCast,
        Self::ArrayStore,
    ];
}

/// Why compiled code gave up. The VM records it against the node's position (see
/// [`Environment::has_deoptimised`](crate::Environment::has_deoptimised)) and discards the code.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[repr(u8)]
pub enum Reason {
    /// A branch or switch case that had never been taken.
    Unreached,
    /// An instruction whose operand had not been resolved.
    Unresolved,
    /// An exception that no handler here had seen.
    Handler,
    NullCheck,
    BoundsCheck,
    /// A failed cast, array store, division or array size.
    Check,
    /// An object of a class that the profile had not seen.
    Receiver,
    /// A null where the profile had seen none.
    NullSeen,
    /// An intrinsic met arguments that it leaves to the real method.
    Intrinsic,
    /// A check that was moved out of a loop.
    LoopPredicate,
    /// A check that was moved out of a loop, although not every iteration made it.
    ProfilePredicate,
    /// A loop that goes without a poll would have too many iterations for that.
    Trips,
    /// A loop has run for too long in code that was compiled quickly.
    LongLoop,
    /// An assumption no longer holds; the code has been discarded already.
    Invalidated,
    /// An instruction that can only fail to link. Compiling again would not help, so the code is kept.
    Interpret,
    /// The code's probes have found a better profile, and its loop would never end by itself to let that be used.
    Reprofiled,
    /// An exception is thrown or caught, of which the interpreter is to tell a debugger. The code is kept.
    Reported,
}

/// What a failed guard does.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Failure {
    /// Raises the exception and unwinds out of this compiled frame: no handler or lock is in scope, no value is live.
    Throw(Fault),
    /// Leaves through the node's frame state. Guards with the same state may share one exit, which must still know
    /// each guard's position and reason.
    Deoptimise(Reason),
}

/// A reference that the VM keeps for each thread.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ThreadSlot {
    Current,
    Carrier,
    ScopedValueCache,
}

/// A read of the VM's own data.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Query {
    /// `[object]`
    ClassOf,
    /// `[array]`
    ArrayLength,
    /// `[class]` The class of the elements of an array of references.
    ElementClass,
    /// `[class]` The class of arrays of it. It may be 0 if that had not been made when the method began.
    ArrayClass,
    /// `[class]` 1 if its instances are registered for finalization, else 0.
    HasFinalizer,
    /// `[class]` Its `java.lang.Class`.
    Mirror,
    /// `[]`
    Thread(ThreadSlot),
    /// `[object]` Its identity hash if the header holds one, else 0.
    IdentityHash,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    /// In no block: materialised at each use.
    Constant(Constant),
    /// In no block, and only in frame states: the identity of a [`VirtualObject`](crate::VirtualObject).
    Virtual,
    /// The nth argument, counting the receiver, one each whatever the width. First in the entry block.
    Parameter(u16),
    /// This local variable of the interpreter frame being replaced. First in the entry block.
    OsrLocal(u16),
    /// One input per predecessor, in the order of [`Block::predecessors`](crate::Block::predecessors).
    Phi,

    /// `[a]`
    Unary(Unary),
    /// `[a, b]`
    Binary(Binary),
    /// `[a, b, c]` `a * b + c`, rounded once.
    FusedMultiplyAdd,
    /// `[a, b, if true, if false]` Never a subtype test. Of vectors, it chooses in each lane.
    Select(Condition),

    Lanes(Lanes),
    /// `[object]` One part of the array that an instance of just this class holds.
    Unbox(Payload, u8),
    Query(Query),
    /// `[address..]`
    Load(Access),
    /// `[address.., value]`
    Store(Access),
    /// `[address.., expected, new]` Gives the value found. The atomics take `Int` and `Long`, the first two `Reference` too.
    CompareExchange(Access),
    /// `[address.., new]` Gives the old value.
    Exchange(Access),
    /// `[address.., delta]` Gives the old value.
    FetchAdd(Access),
    /// `[object]`
    SetThread(ThreadSlot),
    Fence(Fence),
    /// `[object]` No instruction, but the object stays reachable until here.
    KeepAlive,
    /// `[source, index, destination, index, length]` All checks are done, and the length may be 0. The ranges may
    /// overlap. Marks cards for references. Not a safepoint.
    ArrayCopy(BasicType),
    /// `[arguments..]` Gives a reference, or the bits of any other result as a `Long`.
    Routine(Routine),

    /// `[]` A zeroed instance of an initialised class.
    New(ClassId),
    /// `[class, length]` A zeroed array with these elements. The class is often constant; the length is not negative.
    NewArray(BasicType),
    /// `[parts..]` An instance whose array holds these bytes.
    Box(Payload),
    /// `[lengths..]` As `multianewarray`, checks included.
    NewMultiArray(ClassId),
    /// `[a, b]` Makes the exception without throwing it. If that fails, it gives a spare one without a stack trace where
    /// the node's stamp says its class, and else the error.
    NewException(Fault),
    /// `[object]`
    MonitorEnter,
    /// `[object]`
    MonitorExit,
    /// `[]` Initialises the class, unless that is done or under way on this thread.
    Initialise(ClassId),
    /// `[arguments..]` A result narrower than `Int` has been widened by the callee.
    Call(Callee),
    /// `[]` Stops for the collector if asked to. The poll and stack check on entry are implicit. One with a state then
    /// does what [`Op::CheckAssumptions`] does. The state of any other safepoint only shows a debugger the locals.
    Poll,
    /// `[]` Takes the thread's pending exception. First in a handler block, all of whose predecessors end in `Catch`.
    CaughtException,

    /// `[a, b]` Goes on only if the condition holds.
    Guard(Condition, Failure),
    /// `[]` Deoptimises, with [`Reason::Invalidated`], if this code has been invalidated.
    CheckAssumptions,
    /// `[]` In a loop of a quick compilation. Deoptimises, with [`Reason::LongLoop`], after very many in one call.
    CountIteration,
    /// `[]` Adds one to the thread's counter at this offset.
    Count(u32),
    /// `[counters, class, expected?]` The same for the counter that a call site has for the class. That of the expected
    /// class is at this offset.
    CountReceiver(u32),
    /// `[]` Holds the frame state for checks that are moved out of the next loop. Never in a finished graph.
    LoopEntry,
    /// `[]` Holds the frame state for the poll of the loop that it starts. Never in a finished graph.
    Iteration,

    /// `[]` One successor. This and the rest end a block.
    Goto,
    /// `[a, b]` To the first successor if the condition holds, else to the second.
    If(Condition),
    /// `[key]` By this entry of [`Graph::switches`](crate::Graph::switches); the first successor is the default.
    Switch(u32),
    /// `[]` To the second successor if the block's last node threw, else to the first, which has no other predecessor.
    /// A node that [throws](Op::may_throw) anywhere else unwinds out of this compiled frame.
    Catch,
    /// `[]` or `[result]`
    Return,
    /// `[exception]` Unwinds out of this compiled frame. The exception is not null.
    Throw,
    /// `[]` Leaves through the node's frame state. With an input `[exception]`, the innermost frame receives that
    /// exception at its bytecode index instead of executing the instruction there.
    Deoptimise(Reason),
    /// `[]` Control cannot get here.
    Unreachable,
}

impl Op {
    pub fn may_throw(self) -> bool {
        use Op::*;
        matches!(self, New(_) | NewArray(_) | Box(_) | NewMultiArray(_) | MonitorExit | Initialise(_) | Call(_))
    }

    /// Whether objects may have moved by the time control goes on.
    pub fn is_safepoint(self) -> bool {
        self.may_throw() || matches!(self, Op::NewException(_) | Op::MonitorEnter | Op::Poll)
    }

    /// Whether the node is in no block.
    pub fn is_floating(self) -> bool {
        matches!(self, Op::Constant(_) | Op::Virtual)
    }

    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Goto | If(_) | Switch(_) | Catch | Return | Throw | Deoptimise(_) | Unreachable)
    }
}
