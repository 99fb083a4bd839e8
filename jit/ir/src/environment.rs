//! All that the compiler asks of the VM.
//!
//! No question loads a class or runs Java code. Other threads go on meanwhile, so two answers about a profile or a
//! resolution may differ; ids stay valid until the compilation ends.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{BasicType, Constant, Fault, Reason, Routine, Type, VectorApi};

/// A class. The compiler only compares ids, so the VM may number them as it likes, here and below.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClassId(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MethodId(pub u32);

/// A root that holds an object. One object may have several.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectId(pub u64);

/// An instruction of a method.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Site {
    pub method: MethodId,
    pub bci: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ClassInfo<'a> {
    /// In internal form: `java/lang/String`, `[I`.
    pub name: &'a [u8],
    pub superclass: Option<ClassId>,
    pub is_interface: bool,
    pub is_abstract: bool,
    /// Declared final. Not read for arrays.
    pub is_final: bool,
    /// Defined by the bootstrap loader.
    pub is_boot: bool,
    /// Overrides `finalize`, so that `Object`'s constructor has to register an instance.
    pub has_finalizer: bool,
    /// For an array, the kind of its elements.
    pub element: Option<BasicType>,
    /// For an array of references, the class of its elements.
    pub element_class: Option<ClassId>,
}

#[derive(Clone, Copy, Debug)]
pub struct MethodInfo<'a> {
    pub holder: ClassId,
    pub name: &'a [u8],
    /// For the methods made for `invokeBasic` and `linkTo*`, that of the call site.
    pub descriptor: &'a [u8],
    pub is_static: bool,
    /// Private, or final and not package-private: no subclass selects another method in its place.
    pub is_final: bool,
    pub is_abstract: bool,
    pub is_synchronized: bool,
    /// `@ForceInline` and `@DontInline`, where the VM honours them.
    pub force_inline: bool,
    pub dont_inline: bool,
}

/// A verified method body, without `jsr` and `ret`.
#[derive(Clone, Debug)]
pub struct Bytecode<'a> {
    pub bytes: &'a [u8],
    pub max_locals: u16,
    pub handlers: Vec<Handler>,
}

#[derive(Clone, Copy, Debug)]
pub struct Handler {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    pub catches: Catches,
    /// Whether an exception has ever been delivered to it; `true` if that is not known.
    pub was_entered: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Catches {
    Any,
    Class(ClassId),
    Unresolved,
}

#[derive(Clone, Copy, Debug)]
pub struct FieldInfo {
    pub holder: ClassId,
    /// In bytes, from the start of the object or, for a static field, of the holder's mirror.
    pub offset: u32,
    pub kind: BasicType,
    /// The declared class of a reference, if the holder's loader has loaded it.
    pub class: Option<ClassId>,
    pub is_volatile: bool,
    /// Another thread may change it during any safepoint and rely on that being seen, so no load of it is reused.
    pub is_reloaded: bool,
    pub is_final: bool,
    /// A final field that nothing changes after initialisation: static (but not `System.in`, `out` or `err`), or of a
    /// record, a hidden class, a box, `String`, or the `java.lang.invoke` package (but not `CallSite.target`).
    pub is_trusted: bool,
    /// For a `@Stable` field, one more than the dimensions of its type; else 0.
    pub stable_depth: u8,
}

/// A linked invoke instruction.
#[derive(Clone, Copy, Debug)]
pub enum Linkage {
    /// `invokestatic`, `invokespecial` (after selection), or a final or private method.
    Direct(MethodId),
    /// Selected through the vtable.
    Virtual(MethodId),
    /// Selected for a receiver that must implement `interface`, the one that the instruction names.
    Interface { resolved: MethodId, interface: ClassId },
    /// Bound directly, but the receiver must implement `interface`: `invokespecial` within that interface, or
    /// `invokeinterface` of a private or final method.
    Checked { method: MethodId, interface: ClassId },
    /// `invokedynamic` or a signature-polymorphic call: a static method that takes the operands, then the appendix.
    Adapter { method: MethodId, appendix: Option<ObjectId> },
}

/// The classes that a call, `checkcast` or `instanceof` has met.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TypeProfile {
    pub classes: SmallVec<[(ClassId, u32); 4]>,
    /// How often it met any other class.
    pub others: u32,
    /// For `checkcast`, `instanceof` and `aastore`.
    pub null_seen: bool,
}

/// A fact that may stop being true. The code that rests on it is then invalidated.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Assumption {
    /// Every instance of `class` selects `target` for `resolved`.
    UniqueTarget { class: ClassId, resolved: MethodId, target: MethodId },
    /// A `MutableCallSite` has the target that it had in this version.
    Target { call_site: ObjectId, version: u32 },
}

/// An instruction together with the calls through which it is inlined. Two that differ may be taken for each other,
/// so only guesses rest on it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Context(pub u64);

impl Context {
    /// The instruction within the call that this stands for. The default stands for the compiled method's own call.
    pub fn then(self, Site { method, bci }: Site) -> Context {
        Context(
            (self.0.rotate_left(23) ^ (u64::from(method.0) << 16 | u64::from(bci))).wrapping_mul(0x9E37_79B9_7F4A_7C15),
        )
    }

    /// From the innermost instruction out.
    pub fn of(mut sites: impl Iterator<Item = Site>) -> Context {
        sites.next().map_or(Context::default(), |site| Context::of(sites).then(site))
    }
}

/// What the probe of a call has found, in earlier code of the compiled method.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probed {
    /// Empty for a call that does not dispatch.
    pub receivers: TypeProfile,
    /// Whether a guess that there are no others has failed.
    pub has_deoptimised: bool,
}

/// Three addresses. Code calls `function(argument, the receiver's class or 0)` while the `int` at `armed` is not zero. The function is
/// no safepoint, and gives 1 when the method is to be compiled again.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    pub armed: u64,
    pub function: u64,
    pub argument: u64,
}

/// A foreign function that takes all of its arguments in registers.
#[derive(Clone, Debug)]
pub struct Downcall {
    /// Which arguments of `linkToNative` are the function, then its integers, then its reals.
    pub order: Vec<usize>,
    pub result: BasicType,
    pub is_critical: bool,
}

/// How a call is counted.
#[derive(Clone, Copy, Debug)]
pub enum CallCounter {
    /// With [`Op::Count`](crate::Op::Count).
    At(u32),
    /// With [`Op::CountReceiver`](crate::Op::CountReceiver), and that number if the receiver's class does not matter.
    ByClass { counters: u64, in_place_of_class: Option<u32> },
}

/// One path through a call.
#[derive(Clone, Copy, Debug)]
pub struct CallDecision {
    pub binding: Binding,
    /// `None` if the binding is dynamic.
    pub target: Option<MethodId>,
    /// Why the target is not inlined.
    pub refusal: Option<&'static str>,
}

/// How a path knows its target.
#[derive(Clone, Copy, Debug)]
pub enum Binding {
    Static,
    Hierarchy,
    Guard,
    Dynamic,
}

/// Classes that the compiler knows by name.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum KnownClass {
    Object,
    Cloneable,
    /// The array of this kind; for `Reference`, `Object[]`.
    Array(BasicType),
}

/// Fields that intrinsics read.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum KnownField {
    /// `MethodHandle.form`
    HandleForm,
    /// `LambdaForm.vmentry`
    FormEntry,
    /// `MemberName.method`
    MemberMethod,
    /// The hidden 32 bits of a `ResolvedMethodName` that hold its method.
    ResolvedTarget,
    /// The hidden 32 bits of a `java.lang.Class` that hold its class.
    MirrorClass,
    /// `Reference.referent`
    Referent,
    /// `CallSite.target`
    CallSiteTarget,
    /// `VectorPayload.payload`
    VectorPayload,
}

pub trait Environment {
    fn class(&self, class: ClassId) -> ClassInfo<'_>;
    fn is_initialised(&self, class: ClassId) -> bool;
    fn known_class(&self, class: KnownClass) -> ClassId;
    /// Whether `class` is, extends or implements `of`.
    fn is_subtype(&self, class: ClassId, of: ClassId) -> bool;
    /// The class of a fault's exception, once the VM has a spare one.
    fn fault_class(&self, _fault: Fault) -> Option<ClassId> {
        None
    }
    /// The class of arrays of `element`, if it has been made.
    fn array_class(&self, element: ClassId) -> Option<ClassId>;
    /// The instance fields of a class, inherited and hidden ones included.
    fn instance_fields(&self, class: ClassId) -> Vec<FieldInfo>;
    /// The offset of a field, if its class is loaded.
    fn known_field(&self, field: KnownField) -> Option<u32>;

    fn method(&self, method: MethodId) -> MethodInfo<'_>;
    /// `None` for a native or abstract method, or one whose class is not linked yet.
    fn bytecode(&self, method: MethodId) -> Option<Bytecode<'_>>;
    /// A function of the VM that does what the method does, faster.
    fn routine(&self, method: MethodId) -> Option<Routine>;
    /// Whether the method may be given other code while a frame that has inlined it runs.
    fn is_redefinable(&self, _method: MethodId) -> bool {
        false
    }
    /// Whether the compiler may not implement the method itself.
    fn is_intrinsic_disabled(&self, _method: MethodId) -> bool {
        false
    }
    /// What `Reflection.getCallerClass` gives below these activations, the innermost first, if they decide it.
    fn caller_class(&self, _methods: &[MethodId]) -> Option<ClassId> {
        None
    }
    /// The class of this name, if the loader of `from` has loaded it.
    fn loaded_class(&self, from: ClassId, name: &[u8]) -> Option<ClassId>;

    /// The operand of `ldc`. This and the next three take the instruction and its constant-pool index, and give `None`
    /// unless the instruction is known to link without error.
    fn constant(&self, site: Site, index: u16) -> Option<Constant>;
    /// The class that `new`, `checkcast`, `instanceof` or `multianewarray` names, or the array class that `anewarray`
    /// makes.
    fn class_operand(&self, site: Site, index: u16) -> Option<ClassId>;
    fn field(&self, site: Site, index: u16) -> Option<FieldInfo>;
    fn linkage(&self, site: Site, index: u16) -> Option<Linkage>;

    /// The method that a receiver of exactly this class runs for `resolved`; `None` if the call would throw.
    fn select(&self, receiver: ClassId, resolved: MethodId) -> Option<MethodId>;
    /// The method that every instance of `class` (never an interface) now selects for `resolved`, if there is just one.
    fn unique_target(&self, class: ClassId, resolved: MethodId) -> Option<MethodId>;

    /// The one class that all the loaded implementers of an interface are or extend.
    fn sole_implementer(&self, _interface: ClassId) -> Option<ClassId> {
        None
    }
    /// The context of an instruction within a call.
    fn within(&self, call: Context, site: Site) -> Context {
        call.then(site)
    }
    fn probed(&self, _call: Context) -> Option<Probed> {
        None
    }
    /// A probe for a call that is not inlined, or not for every receiver. `resolved` is given if it dispatches, with the
    /// classes that have been considered. `None` if the method has been compiled again often enough.
    fn probe(&self, _call: Context, _resolved: Option<MethodId>, _considered: &[ClassId]) -> Option<Probe> {
        None
    }
    /// How often the interpreter has entered the method. 0 means that it has no profile.
    fn invocations(&self, method: MethodId) -> u32;
    /// How often a conditional branch was taken, and not taken.
    fn branch_profile(&self, site: Site) -> (u32, u32);
    /// The count of each case of a switch, in the instruction's order, then of the default. Empty if there is none.
    fn switch_profile(&self, site: Site) -> Vec<u32>;
    fn type_profile(&self, site: Site) -> TypeProfile;
    /// Whether any compiled code has deoptimised for this reason at a node with this innermost position.
    fn has_deoptimised(&self, site: Site, reason: Reason) -> bool;
    /// The size in bytes of the method's machine code, if it has some.
    fn compiled_size(&self, method: MethodId) -> Option<u32>;

    /// These two serve a dispatch profile.
    fn call_counter(&self, _site: Site, _receiver: Option<ClassId>) -> Option<CallCounter> {
        None
    }
    fn note_call(&self, _site: Site, _decision: CallDecision) {}

    fn mirror(&self, class: ClassId) -> ObjectId;
    /// The class that an object mirrors, if it is a `java.lang.Class` and not that of a primitive type.
    fn mirrored_class(&self, object: ObjectId) -> Option<ClassId>;
    fn class_of(&self, object: ObjectId) -> ClassId;
    /// The version of a call site's target, if code may assume that it stays. To be asked before the target is read.
    fn rely_on_target(&self, call_site: ObjectId) -> Option<u32>;
    /// How to call through a `NativeEntryPoint`, if compiled code can.
    fn downcall(&self, _entry_point: ObjectId) -> Option<Downcall> {
        None
    }
    fn vector_api(&self) -> Option<VectorApi> {
        None
    }
    fn is_same_object(&self, a: ObjectId, b: ObjectId) -> bool;
    /// The present value at a byte offset inside an object or array, widened as a load would.
    fn read(&self, object: ObjectId, offset: u32, kind: BasicType) -> Constant;
    /// The same for a final or a stable field, if code is to have the value in place of the load.
    fn fold(&self, object: ObjectId, offset: u32, kind: BasicType, is_final: bool) -> Option<Constant> {
        Some(self.read(object, offset, kind)).filter(|&value| is_final || value != Constant::zero(Type::of(kind)))
    }
    /// The method of a `ResolvedMethodName`.
    fn resolved_target(&self, _name: ObjectId) -> Option<MethodId> {
        None
    }
}

/// The layout of an array, in the width that the graph has for offsets.
pub const ARRAY_LENGTH_OFFSET: u32 = peaberry_layout::LENGTH_OFFSET as u32;
pub const ARRAY_BASE_OFFSET: u32 = peaberry_layout::ELEMENTS_OFFSET as u32;
