//! The questions on whose answers code may rest.

use peaberry_ir::*;
use serde::{Deserialize, Serialize};

use super::answers::{Walk, Walker};
use crate::compiled::cache::ClassKey;

/// Those that are simply passed on, each with when its answer is worth logging. The others say that
/// something is not known or not there yet, and code that expects nothing is right whatever comes.
macro_rules! plain_questions {
    ($then:ident) => {
        $then! {
            Environment {
                Class: class(class: ClassId) -> ClassInfo<'_>, always;
                IsInitialised: is_initialised(class: ClassId) -> bool, fact_if_true;
                KnownClass: known_class(class: KnownClass) -> ClassId, always;
                IsSubtype: is_subtype(class: ClassId, of: ClassId) -> bool, always;
                FaultClass: fault_class(fault: Fault) -> Option<ClassId>, fact_if_any;
                ArrayClass: array_class(element: ClassId) -> Option<ClassId>, fact_if_any;
                InstanceFields: instance_fields(class: ClassId) -> Vec<FieldInfo>, always;
                KnownField: known_field(field: KnownField) -> Option<u32>, fact_if_any;
                Method: method(method: MethodId) -> MethodInfo<'_>, always;
                Bytecode: bytecode(method: MethodId) -> Option<Bytecode<'_>>, fact_if_any;
                Routine: routine(method: MethodId) -> Option<Routine>, fact_if_any;
                IsRedefinable: is_redefinable(method: MethodId) -> bool, always;
                IsIntrinsicDisabled: is_intrinsic_disabled(method: MethodId) -> bool, always;
                ClassOperand: class_operand(site: Site, index: u16) -> Option<ClassId>, fact_if_any;
                Field: field(site: Site, index: u16) -> Option<FieldInfo>, fact_if_any;
                Linkage: linkage(site: Site, index: u16) -> Option<Linkage>, fact_if_any;
                Select: select(receiver: ClassId, resolved: MethodId) -> Option<MethodId>, always;
                UniqueTarget: unique_target(class: ClassId, resolved: MethodId) -> Option<MethodId>, fact_if_any;
                Mirror: mirror(class: ClassId) -> ObjectId, always;
                MirroredClass: mirrored_class(object: ObjectId) -> Option<ClassId>, always;
                ClassOf: class_of(object: ObjectId) -> ClassId, always;
                Downcall: downcall(entry_point: ObjectId) -> Option<Downcall>, fact_if_any;
                VectorApi: vector_api() -> Option<VectorApi>, always;
                IsSameObject: is_same_object(a: ObjectId, b: ObjectId) -> bool, always;
                ResolvedTarget: resolved_target(name: ObjectId) -> Option<MethodId>, fact_if_any;
            }
            Linker {
                Arity: arity(method: MethodId) -> usize, always;
                InstanceSize: instance_size(class: ClassId) -> u32, always;
                Supertype: supertype(class: ClassId) -> Supertype, always;
                CardBase: card_base() -> i32, always;
            }
        }
    };
}

macro_rules! define {
    ($($trait:ident { $($variant:ident: $method:ident($($argument:ident: $type:ty),*) -> $answer:ty, $when:ident;)* })*) => {
        #[derive(Clone, Hash, Serialize, Deserialize)]
        pub enum Question {
            $($($variant($($type),*),)*)*
            /// For a class that only a profile has named. Any class will do that then gives the same answers.
            Find(ClassId, ClassKey),
            CallerClass(Vec<MethodId>),
            LoadedClass(ClassId, Box<[u8]>),
            Constant(Site, u16),
            Read(ObjectId, u32, BasicType),
            RelyOnTarget(ObjectId),
            Probe(Box<ProbedCall>),
            /// With whether its table is used in line.
            Dispatch(Callee, Site, bool),
            InvalidationFlag,
            Countdown,
        }

        impl Walk for Question {
            fn walk(&mut self, w: &mut impl Walker) {
                match self {
                    $($(Self::$variant($($argument),*) => { $($argument.walk(w);)* })*)*
                    Self::Find(..) | Self::InvalidationFlag | Self::Countdown => {}
                    Self::CallerClass(methods) => methods.walk(w),
                    Self::LoadedClass(class, _) => class.walk(w),
                    Self::Constant(site, _) => site.walk(w),
                    Self::Read(object, ..) | Self::RelyOnTarget(object) => object.walk(w),
                    Self::Probe(call) => _ = (call.trace.walk(w), call.resolved.walk(w), call.considered.walk(w)),
                    Self::Dispatch(callee, site, _) => _ = (callee.walk(w), site.walk(w)),
                }
            }
        }
    };
}

plain_questions!(define);

#[derive(Clone, Hash, Serialize, Deserialize)]
pub struct ProbedCall {
    /// From the innermost instruction out.
    pub trace: Vec<Site>,
    pub resolved: Option<MethodId>,
    pub considered: Vec<ClassId>,
}

/// In the order in which they were asked, so each names only what an answer before it has.
#[derive(Default, Serialize, Deserialize)]
pub struct Log {
    pub(super) questions: Vec<Question>,
    /// The parts of the answers. Bytes are hashed.
    pub(super) words: Vec<u64>,
    /// Empty without `VerifyCache`.
    pub script: Vec<u8>,
}
