//! What instructions have been linked to, and what they have seen.
//!
//! An instruction that has never run still links if another has resolved its pool entry, so the checks that belong
//! to the instruction are repeated here.

use peaberry_classfile::{Instruction, InvokeKind, access, decode};
use peaberry_ir::{Linkage, Site, TypeProfile};
use peaberry_runtime::body::{
    InstructionProfiles, {self},
};
use peaberry_runtime::call_site::CallSite;
use peaberry_runtime::class::Dispatch;
use peaberry_runtime::{BodyRef, ClassRef, Field, MethodRef};

use super::{Compilation, class_id, method_id, objects};
use crate::linking::{
    Binding, {self},
};

/// Class files before this version may set their final fields anywhere.
const STRICT_FINAL_VERSION: u16 = 53;

/// A call that needs its receiver's class.
#[derive(Clone, Copy)]
pub struct Dispatched {
    pub resolved: MethodRef,
    pub dispatch: Dispatch,
    pub interface: Option<ClassRef>,
    /// The interpreter's site, if it has linked one.
    pub origin: Option<&'static CallSite>,
}

impl Dispatched {
    fn like(site: &CallSite, origin: Option<&'static CallSite>) -> Self {
        Self { resolved: site.resolved, dispatch: site.dispatch, interface: site.interface, origin }
    }

    fn linkage(self) -> Linkage {
        let resolved = method_id(self.resolved);
        match (self.interface.map(class_id), self.dispatch) {
            (None, _) => Linkage::Virtual(resolved),
            (Some(interface), Dispatch::Direct) => Linkage::Checked { method: resolved, interface },
            (Some(interface), _) => Linkage::Interface { resolved, interface },
        }
    }
}

fn instruction(body: BodyRef, bci: u32) -> Option<Instruction<'static>> {
    Some(decode(body.bytecode().bytecode, bci as u16).ok()?.0)
}

pub fn class_operand(body: BodyRef, bci: u32, index: u16) -> Option<ClassRef> {
    let class = body.pool.class(index)?;
    if let Instruction::ANewArray(_) = instruction(body, bci)? { class.array_class.get() } else { Some(class) }
}

pub fn field(body: BodyRef, bci: u32, index: u16) -> Option<&'static Field> {
    let (method, holder) = (body.method, body.method.holder());
    let field = body.pool.field(index)?;
    let (is_static, initialiser) = match instruction(body, bci)? {
        Instruction::GetStatic(_) => (true, None),
        Instruction::PutStatic(_) => (true, Some("<clinit>")),
        Instruction::PutField(_) => (false, Some("<init>")),
        _ => (false, None),
    };
    let is_lenient = body.pool.file().major_version < STRICT_FINAL_VERSION;
    let may_set = |name: &str| field.holder() == holder && (is_lenient || method.name() == name);
    (field.is_static() == is_static && (!field.is(access::FINAL) || initialiser.is_none_or(may_set))).then_some(field)
}

fn bind(body: BodyRef, bci: u32) -> Option<Binding> {
    let Instruction::Invoke(kind, index) = instruction(body, bci)? else { return None };
    let pool = body.pool;
    let member = pool.constants().member(index).filter(|_| kind != InvokeKind::Dynamic)?;
    let resolved = pool.method(index).filter(|&method| !linking::is_signature_polymorphic(method))?;
    linking::bind(pool.holder(), kind, pool.class(member.class_index)?, resolved).ok()
}

impl Compilation<'_> {
    fn linked(&self, site: Site) -> Option<&'static body::Site> {
        self.profiled(site, InstructionProfiles::site)
    }

    pub(super) fn linkage_at(&self, site: Site) -> Option<Linkage> {
        Some(match self.linked(site) {
            Some(body::Site::Call(call)) => Dispatched::like(call, None).linkage(),
            Some(body::Site::Linked(call)) => {
                Linkage::Adapter { method: method_id(call.method), appendix: call.appendix.map(objects::id) }
            }
            _ => match bind(self.body_at(site), site.bci)? {
                Binding::Direct(method) => Linkage::Direct(method_id(method)),
                Binding::Dispatched(call) => Dispatched::like(&call, None).linkage(),
            },
        })
    }

    /// `None` if the instruction is not an `invokevirtual` or `invokeinterface` that dispatches.
    pub fn dispatched(&self, site: Site) -> Option<Dispatched> {
        match self.linked(site) {
            Some(body::Site::Call(call)) => Some(Dispatched::like(call, Some(call))),
            _ => match bind(self.body_at(site), site.bci)? {
                Binding::Dispatched(call) => Some(Dispatched::like(&call, None)),
                Binding::Direct(_) => None,
            },
        }
    }

    pub(super) fn types_at(&self, site: Site) -> TypeProfile {
        let (types, null_seen) = self.profiled(site, |profiles, bci| (profiles.types(bci), profiles.has_met_null(bci)));
        let Some(types) = types else { return TypeProfile { null_seen, ..TypeProfile::default() } };
        self.running(|thread| TypeProfile {
            classes: types.classes().filter_map(|(class, count)| Some((self.pin(thread, class)?, count))).collect(),
            others: types.others(),
            null_seen,
        })
    }
}
