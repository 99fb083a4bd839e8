//! The one table of the VM's functions that compiled code calls.

use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{AbiParam, LibCall, Signature, Type};
use cranelift_codegen::isa::CallConv;
use peaberry_runtime::abi;

/// How a helper is reached.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Convention {
    /// A C function with exactly the listed parameters. It neither collects nor throws.
    Leaf,
    /// Through a stub that makes the stack walkable, passes the thread first, and unwinds if an exception is pending
    /// afterwards. The C function always returns a word.
    Exit,
    /// As `Exit`, but the stub preserves every register, so that a slow path costs the fast path nothing. The result
    /// comes back in the thread's `result`.
    Preserving,
    /// Called as `Preserving` is, but the stub does all the work and the VM has no function for it.
    Stub,
    /// Through a stub that is called as a C function is, and that makes the stack walkable. The VM's function takes the
    /// thread when the C function has returned.
    Foreign,
}

macro_rules! helpers {
    ($($(#[$doc:meta])* $name:ident: $convention:ident($($parameter:ident),*) $(-> $result:ident)?;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, serde::Serialize, serde::Deserialize)]
        pub enum Helper {
            $($(#[$doc])* $name,)*
        }

        impl Helper {
            pub const ALL: &[Helper] = &[$(Helper::$name),*];

            pub fn convention(self) -> Convention {
                match self {
                    $(Helper::$name => Convention::$convention,)*
                }
            }

            pub(crate) fn parameters(self) -> &'static [Type] {
                match self {
                    $(Helper::$name => &[$($parameter),*],)*
                }
            }

            pub(crate) fn results(self) -> &'static [Type] {
                match self {
                    $(Helper::$name => &[$($result)?],)*
                }
            }
        }
    };
}

helpers! {
    /// `(method)` Runs a method that has no code, or whose prologue found the stack limit in the way. Its stub is called
    /// as the method would be, and moves the arguments to the thread.
    Interpret: Exit(I64) -> I64;
    /// Finishes what the signal handler began: throws, or interprets the rest of a deoptimised frame.
    Trap: Exit() -> I64;
    /// `(exception)`
    Throw: Exit(I64);
    /// `(inline cache, class)` Throws because the receiver of an interface call does not implement the interface.
    IncompatibleReceiver: Exit(I64, I32) -> I64;
    /// `(class)`
    Initialise: Exit(I32);
    /// `(class, dimensions)` The lengths are in the thread's arguments.
    NewMultiArray: Exit(I32, I32) -> I64;
    /// `(fault, a, b)`
    NewException: Exit(I32, I32, I32) -> I64;
    /// `(class)` Stores to the new object need no card mark until the next safepoint.
    NewInstance: Preserving(I32) -> I64;
    /// `(class, length)`
    NewArray: Preserving(I32, I32) -> I64;
    /// `(class, the offset of its field, the class of the array, its length)`
    NewBox: Preserving(I32, I32, I32, I32) -> I64;
    /// `(object)`
    MonitorEnter: Preserving(I64);
    /// `(object)`
    MonitorExit: Preserving(I64);
    Poll: Preserving();

    /// `(class, supertype)` Gives the supertype if it is one of the class, else 0.
    FindSupertype: Stub(I32, I32) -> I32;

    /// `(counters, class)` Counts a call on a class that the table of its site lacks. It is no safepoint.
    CountNewReceiver: Preserving(I64, I32);
    /// The same for any class.
    CountReceiver: Stub(I64, I32);

    /// Calls the C function in the thread's `result` with the arguments that it is given itself.
    CallForeign: Foreign();
    CallCritical: Foreign();
    /// `(thread, is critical)` What the stubs of those two call instead where the function must run on another stack or
    /// in another floating-point mode. The integers and then the reals are in the thread's arguments, and the results
    /// take their place.
    CallForeignSlowly: Leaf(I64, I32);
    /// `(inline cache, class)` Moves the cache on and gives the method to call, or 0.
    CacheMiss: Leaf(I64, I32) -> I64;
    /// `(to, from, bytes)`
    CopyBytes: Leaf(I64, I64, I64);
    /// `(to, from, bytes)` Tears no element of two bytes or more.
    CopyElements: Leaf(I64, I64, I64);
    /// `(to, from, bytes)` Marks cards too.
    CopyReferences: Leaf(I64, I64, I64);
    FloatRemainder: Leaf(F32, F32) -> F32;
    DoubleRemainder: Leaf(F64, F64) -> F64;
    /// This and the rest stand in for instructions that an old processor lacks.
    Floor: Leaf(F64) -> F64;
    Ceil: Leaf(F64) -> F64;
    Rint: Leaf(F64) -> F64;
    FloatFma: Leaf(F32, F32, F32) -> F32;
    DoubleFma: Leaf(F64, F64, F64) -> F64;
}

impl Helper {
    /// Whether its stub looks for a pending exception.
    pub(crate) fn may_throw(self) -> bool {
        !matches!(self, Helper::Poll | Helper::MonitorEnter | Helper::NewException | Helper::CountNewReceiver)
    }

    /// The signature that compiled code calls: that of the stub, if there is one.
    pub(crate) fn signature(self) -> Signature {
        match self.convention() {
            Convention::Leaf => signature(CallConv::SystemV, self.parameters(), self.results()),
            Convention::Foreign => {
                let parameters = [&[I64; abi::FOREIGN_INTEGERS][..], &[F64; abi::FOREIGN_REALS]].concat();
                signature(CallConv::SystemV, &parameters, &[I64, F64])
            }
            Convention::Exit => signature(CallConv::Tail, self.parameters(), self.results()),
            Convention::Preserving | Convention::Stub => signature(CallConv::PreserveAll, self.parameters(), &[]),
        }
    }

    pub(crate) fn for_library_call(call: LibCall) -> Option<Helper> {
        Some(match call {
            LibCall::FloorF64 => Helper::Floor,
            LibCall::CeilF64 => Helper::Ceil,
            LibCall::NearestF64 => Helper::Rint,
            LibCall::FmaF32 => Helper::FloatFma,
            LibCall::FmaF64 => Helper::DoubleFma,
            _ => return None,
        })
    }
}

pub(crate) fn signature(call_conv: CallConv, parameters: &[Type], results: &[Type]) -> Signature {
    let list = |types: &[Type]| types.iter().copied().map(AbiParam::new).collect();
    Signature { params: list(parameters), returns: list(results), call_conv }
}
