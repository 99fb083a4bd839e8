//! What instructions have been linked to, and what they have seen.
//!
//! An instruction that has never run still links if another has resolved its pool entry, so the checks that belong
//! to the instruction are repeated here.

use std::sync::atomic::Ordering;

use peaberry_classfile::{Instruction, InvokeKind, access, decode};
use peaberry_ir::{Linkage, Site, TypeProfile};
use peaberry_runtime::call_site::CallSite;
use peaberry_runtime::class::Dispatch;
use peaberry_runtime::register::{
    RegisterCode, {self},
};
use peaberry_runtime::{ClassRef, Field, MethodRef};

use super::{Compilation, class_id, method_id, method_of, objects};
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

fn instruction(site: Site) -> Option<Instruction<'static>> {
    let code = method_of(site.method).register_code()?.bytecode();
    Some(decode(code.bytecode, site.bci as u16).ok()?.0)
}

pub fn class_operand(site: Site, index: u16) -> Option<ClassRef> {
    let class = method_of(site.method).holder().pool.class(index)?;
    if let Instruction::ANewArray(_) = instruction(site)? { class.array_class.get() } else { Some(class) }
}

pub fn field(site: Site, index: u16) -> Option<&'static Field> {
    let (method, holder) = (method_of(site.method), method_of(site.method).holder());
    let field = holder.pool.field(index)?;
    let (is_static, initialiser) = match instruction(site)? {
        Instruction::GetStatic(_) => (true, None),
        Instruction::PutStatic(_) => (true, Some("<clinit>")),
        Instruction::PutField(_) => (false, Some("<init>")),
        _ => (false, None),
    };
    let is_lenient = holder.file().is_some_and(|file| file.major_version < STRICT_FINAL_VERSION);
    let may_set = |name: &str| field.holder() == holder && (is_lenient || method.name() == name);
    (field.is_static() == is_static && (!field.is(access::FINAL) || initialiser.is_none_or(may_set))).then_some(field)
}

fn bind(site: Site) -> Option<Binding> {
    let Instruction::Invoke(kind, index) = instruction(site)? else { return None };
    let holder = method_of(site.method).holder();
    let member = holder.constants().member(index).filter(|_| kind != InvokeKind::Dynamic)?;
    let resolved = holder.pool.method(index).filter(|&method| !linking::is_signature_polymorphic(method))?;
    linking::bind(holder, kind, holder.pool.class(member.class_index)?, resolved).ok()
}

impl Compilation<'_> {
    pub(super) fn position(&self, site: Site) -> Option<(&'static RegisterCode, usize)> {
        let code = method_of(site.method).register_code()?;
        let mut positions = self.positions.borrow_mut();
        Some((code, *positions.entry(site.method).or_insert_with(|| code.positions()).get(&(site.bci as u16))?))
    }

    fn linked(&self, site: Site) -> Option<&'static register::Site> {
        self.position(site).and_then(|(code, position)| code.site(position))
    }

    pub(super) fn linkage_at(&self, site: Site) -> Option<Linkage> {
        Some(match self.linked(site) {
            Some(register::Site::Call(call)) => Dispatched::like(call, None).linkage(),
            Some(register::Site::Linked(call)) => {
                Linkage::Adapter { method: method_id(call.method), appendix: call.appendix.map(objects::id) }
            }
            _ => match bind(site)? {
                Binding::Direct(method) => Linkage::Direct(method_id(method)),
                Binding::Dispatched(call) => Dispatched::like(&call, None).linkage(),
            },
        })
    }

    /// `None` if the instruction is not an `invokevirtual` or `invokeinterface` that dispatches.
    pub fn dispatched(&self, site: Site) -> Option<Dispatched> {
        match self.linked(site) {
            Some(register::Site::Call(call)) => Some(Dispatched::like(call, Some(call))),
            _ => match bind(site)? {
                Binding::Dispatched(call) => Some(Dispatched::like(&call, None)),
                Binding::Direct(_) => None,
            },
        }
    }

    pub(super) fn types_at(&self, site: Site) -> Option<TypeProfile> {
        let (code, position) = self.position(site)?;
        let met_null_unlinked = code.word(position).x() != 0;
        let profile = match code.site(position) {
            Some(register::Site::Call(call)) => &call.profile,
            Some(register::Site::TypeCheck(check)) => &check.profile,
            _ => return Some(TypeProfile { null_seen: met_null_unlinked, ..TypeProfile::default() }),
        };
        Some(self.running(|| TypeProfile {
            classes: profile.classes().filter_map(|(class, count)| Some((self.pin(class)?, count))).collect(),
            others: profile.others(),
            null_seen: met_null_unlinked || profile.null_seen.load(Ordering::Relaxed),
        }))
    }
}
