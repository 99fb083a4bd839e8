//! Method handles. A constant handle leads to a constant method, which is then inlined like any other.

use super::{Builder, Expansion, Intrinsic, Outcome, Stop};
use crate::assembler::Test;
use crate::*;

impl Builder<'_> {
    /// A field of one of the linkage objects, which is never null where it is used.
    fn linkage_field(&mut self, object: Value, field: KnownField, kind: BasicType) -> Option<Value> {
        let offset = self.env.known_field(field)?;
        match self.asm.as_object(object) {
            Some(object) => self.fold_load(object, offset, kind, false, 1),
            None => {
                let access = Access::plain(Place::Field(offset), kind);
                Some(self.asm.append(Op::Load(access), Type::of(kind), &[object]))
            }
        }
    }

    pub(super) fn call_handle(
        &mut self,
        intrinsic: Intrinsic,
        method: MethodId,
        arguments: &[Value],
    ) -> Option<Vec<Outcome>> {
        let (member, arguments) = if intrinsic == Intrinsic::InvokeBasic {
            let form = self.linkage_field(arguments[0], KnownField::HandleForm, BasicType::Reference)?;
            (self.linkage_field(form, KnownField::FormEntry, BasicType::Reference)?, arguments)
        } else {
            arguments.split_last().map(|(&member, rest)| (member, rest))?
        };
        if intrinsic == Intrinsic::LinkToSelected {
            self.asm.as_object(member)?;
        }
        let has_receiver = intrinsic != Intrinsic::InvokeBasic && self.env.method(method).name != b"linkToStatic";
        if has_receiver && self.check_null(arguments[0]).is_err() {
            return Some(Vec::new());
        }
        let resolved = self.linkage_field(member, KnownField::MemberMethod, BasicType::Reference)?;
        let Some(name) = self.asm.as_object(resolved) else {
            let target = self.linkage_field(resolved, KnownField::ResolvedTarget, BasicType::Int)?;
            let inputs: Inputs = [target].iter().chain(arguments).copied().collect();
            return Some(vec![self.call(Callee::Computed, method, &inputs)]);
        };
        let target = self.env.resolved_target(name)?;
        let info = self.env.method(target);
        // A handle that does not fit the call is on a path that a check has made unreachable.
        let receiver = (!info.is_static).then_some(Type::Reference);
        let expected = receiver.into_iter().chain(super::signature(&info).parameter_types().map(Type::of));
        let result = |info: &MethodInfo<'_>| super::Type::of(super::signature(info).return_type());
        if !expected.eq(arguments.iter().map(|&argument| self.asm.ty(argument)))
            || result(&info) != result(&self.env.method(method))
        {
            return None;
        }
        if intrinsic != Intrinsic::LinkToSelected {
            return Some(self.call_direct(target, arguments));
        }
        let interface = Some(info.holder).filter(|&holder| self.env.class(holder).is_interface);
        // Such a call goes through a vtable slot of the class that the handle names, and may reach a method that is not
        // public, as no interface call can.
        if interface.is_some() && self.env.method(method).name == b"linkToVirtual" {
            return None;
        }
        Some(self.call_selected(target, interface, arguments, &TypeProfile::default()))
    }

    /// Assumes that a constant call site keeps its target.
    pub(super) fn call_site_target(&mut self, site: Value, is_mutable: bool) -> Expansion {
        let call_site = self.asm.as_object(site).ok_or(Stop::Declined)?;
        let offset = self.env.known_field(KnownField::CallSiteTarget).ok_or(Stop::Declined)?;
        if is_mutable {
            let is_this = |known: &Assumption| matches!(*known, Assumption::Target { call_site: other, .. } if other == call_site);
            if !self.asm.graph.assumptions.iter().any(is_this) {
                let version = self.env.rely_on_target(call_site).ok_or(Stop::Declined)?;
                self.assume(Assumption::Target { call_site, version });
            }
            let state = self.state();
            self.asm.append_with_state(Op::CheckAssumptions, &[], state);
        }
        self.fold_load(call_site, offset, BasicType::Reference, false, 1).ok_or(Stop::Declined)
    }

    /// `linkToNative` with a constant entry point whose arguments all go in registers.
    pub(super) fn call_foreign(&mut self, method: MethodId, arguments: &[Value]) -> Expansion<Outcome> {
        let entry_point = self.asm.as_object(arguments[arguments.len() - 1]).ok_or(Stop::Declined)?;
        let Downcall { order, result, is_critical } = self.env.downcall(entry_point).ok_or(Stop::Declined)?;
        let passed = |nth: &usize| match arguments[*nth] {
            argument if self.asm.ty(argument) == Type::Int => self.asm.resize(Type::Long, argument),
            argument => argument,
        };
        let inputs: Inputs = order.iter().map(passed).collect();
        let ty = if Type::of(result) == Type::Int { Type::Long } else { Type::of(result) };
        self.count_call();
        let word = self.effect(Op::Call(Callee::Foreign { is_critical }), ty, &inputs);
        self.catch();
        let value = match (result, Type::of(result)) {
            (BasicType::Boolean, _) => {
                let test = Test(Condition::Ne, self.asm.binary_by(Binary::And, word, 0xff), self.asm.integer(ty, 0));
                self.asm.truth(test)
            }
            (_, Type::Int) => {
                let narrow = self.asm.resize(Type::Int, word);
                self.asm.truncate(result, narrow)
            }
            _ => word,
        };
        let value = super::unless_void(super::signature(&self.env.method(method)).return_type()).map(|_| value);
        Ok(Outcome { is_counted: true, ..self.outcome(value) })
    }
}
