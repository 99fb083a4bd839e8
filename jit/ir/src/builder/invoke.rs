//! Calls: binding them to their targets by exact type, class hierarchy or profile.

use super::flow::RARE;
use super::inlining::TOO_RARE;
use super::{Builder, Outcome, signature, unless_void};
use crate::assembler::{Reachable, Test};
use crate::*;

impl Builder<'_> {
    pub(super) fn invoke(&mut self, index: u16) -> Reachable {
        let linkage = self.resolved(self.env.linkage(self.site(), index))?;
        let (Linkage::Direct(method)
        | Linkage::Virtual(method)
        | Linkage::Interface { resolved: method, .. }
        | Linkage::Checked { method, .. }
        | Linkage::Adapter { method, .. }) = linkage;
        let info = self.env.method(method);
        let appendix = match linkage {
            Linkage::Adapter { appendix, .. } => appendix.map(|object| self.asm.constant(Constant::Object(object))),
            _ => None,
        };
        let count = signature(&info).parameters().count() + usize::from(!info.is_static);
        let mut arguments = self.pop_values(count - usize::from(appendix.is_some()));
        arguments.extend(appendix);
        if !info.is_static {
            self.check_null(arguments[0])?;
        } else if let Linkage::Direct(_) = linkage {
            self.initialise(info.holder);
        }
        let outcomes = match linkage {
            Linkage::Direct(_) | Linkage::Adapter { .. } => self.call_direct(method, &arguments),
            Linkage::Virtual(_) => self.call_selected(method, None, &arguments, &self.env.type_profile(self.site())),
            Linkage::Interface { interface, .. } => {
                self.call_selected(method, Some(interface), &arguments, &self.env.type_profile(self.site()))
            }
            Linkage::Checked { interface, .. } => self.call_checked(method, interface, &arguments)?,
        };
        let outcomes = self.count_remaining(outcomes);
        self.complete(outcomes)
    }

    /// A receiver that lacks the interface goes to the interpreter or to the site's inline cache, and both throw.
    fn call_checked(&mut self, method: MethodId, interface: ClassId, arguments: &[Value]) -> Reachable<Vec<Outcome>> {
        let test = Test(Condition::Subtype, self.asm.class_of(arguments[0]), self.asm.class(interface));
        if self.may_guess(Reason::Receiver) {
            self.guess(test, Reason::Receiver)?;
            return Ok(self.call_direct(method, arguments));
        }
        self.state();
        let (checkpoint, mut others, mut outcomes) = (self.checkpoint, Vec::new(), Vec::new());
        if self.asm.branch_off(test, 1.0 - RARE, &mut others).is_ok() {
            outcomes = self.call_direct(method, arguments);
        }
        self.checkpoint = checkpoint;
        if self.asm.merge(others).is_ok() {
            outcomes.push(self.call(Callee::Interface { resolved: method, interface }, method, arguments));
        }
        Ok(outcomes)
    }

    pub(super) fn call_direct(&mut self, method: MethodId, arguments: &[Value]) -> Vec<Outcome> {
        self.call_bound(Binding::Static, method, arguments)
    }

    pub(super) fn call_bound(&mut self, binding: Binding, method: MethodId, arguments: &[Value]) -> Vec<Outcome> {
        if let Some(outcomes) = self.intrinsic(method, arguments) {
            self.note(binding, Some(method), None);
            return outcomes;
        }
        let mut verdict = self.inlinable(method, arguments, self.asm.frequency());
        // The program may have changed its ways since its branches were counted.
        if verdict.as_ref().is_err_and(|&why| why == TOO_RARE)
            && !self.options.quick
            && !matches!(binding, Binding::Guard)
        {
            let if_hot = self.inlinable(method, arguments, self.hot_frequency());
            if if_hot.is_ok() && self.heed_probe().is_some() {
                verdict = if_hot;
            } else if if_hot.is_ok() && self.add_probe(None, &[]).is_err() {
                return Vec::new();
            }
        }
        self.note(binding, Some(method), verdict.as_ref().err().copied());
        match verdict {
            Ok(body) => self.inline(body, arguments),
            Err(_) => vec![self.call(Callee::Direct(method), method, arguments)],
        }
    }

    /// A real call. `declared` gives the type of the result.
    pub(super) fn call(&mut self, callee: Callee, declared: MethodId, inputs: &[Value]) -> Outcome {
        let info = self.env.method(declared);
        let result = signature(&info).return_type();
        self.count_call();
        let value = self.effect(Op::Call(callee), Type::of(result), inputs);
        self.asm.graph[value].stamp = self.result_stamp(&info);
        self.catch();
        Outcome { is_counted: true, ..self.outcome(unless_void(result).map(|_| value)) }
    }

    pub(super) fn result_stamp(&self, info: &MethodInfo<'_>) -> Stamp {
        match unless_void(signature(info).return_type()) {
            Some(BasicType::Reference) | None => self.declared(info.holder, signature(info).return_descriptor()),
            Some(kind) => Stamp::of_kind(kind),
        }
    }

    /// A virtual or interface call on a receiver that is not null.
    pub(super) fn call_selected(
        &mut self,
        resolved: MethodId,
        interface: Option<ClassId>,
        arguments: &[Value],
        profile: &TypeProfile,
    ) -> Vec<Outcome> {
        if let Some((binding, target)) = self.bind(resolved, interface, arguments[0]) {
            return self.call_bound(binding, target, arguments);
        }
        if let Some(class) = interface.and_then(|interface| self.sole_implementer(interface, resolved, profile)) {
            let test = Test(Condition::Subtype, self.asm.class_of(arguments[0]), self.asm.class(class));
            if self.guess(test, Reason::Receiver).is_err() {
                return Vec::new();
            }
            if let Some((binding, target)) = self.bind(resolved, interface, arguments[0]) {
                return self.call_bound(binding, target, arguments);
            }
        }
        let callee = interface.map_or(Callee::Virtual(resolved), |interface| Callee::Interface { resolved, interface });
        let mut outcomes = Vec::new();
        if let Ok(why) = self.call_profiled(resolved, interface, arguments, profile, &mut outcomes) {
            self.note(Binding::Dynamic, None, Some(why));
            outcomes.push(self.call(callee, resolved, arguments));
        }
        outcomes
    }

    pub(super) fn select(&self, class: ClassId, resolved: MethodId, interface: Option<ClassId>) -> Option<MethodId> {
        let declarer = interface.unwrap_or_else(|| self.env.method(resolved).holder);
        self.env.is_subtype(class, declarer).then(|| self.env.select(class, resolved))?
    }

    /// The class to test for, in place of the interface that would have to be tested anyway, if that leaves one target.
    fn sole_implementer(&self, interface: ClassId, resolved: MethodId, profile: &TypeProfile) -> Option<ClassId> {
        let is_monomorphic = profile.classes.len() == 1 && profile.others == 0;
        (!is_monomorphic && self.options.is_enabled("hierarchy") && self.may_guess(Reason::Receiver)).then_some(())?;
        self.env.sole_implementer(interface).filter(|&class| self.env.unique_target(class, resolved).is_some())
    }

    /// The target, if the receiver's type and the classes now loaded leave only one.
    fn bind(&mut self, resolved: MethodId, interface: Option<ClassId>, receiver: Value) -> Option<(Binding, MethodId)> {
        let (stamp, info) = (self.asm.stamp(receiver), self.env.method(resolved));
        if stamp.exact || self.asm.element_kind(receiver).is_some() {
            return Some((Binding::Static, self.select(stamp.class?, resolved, interface)?));
        }
        let class = match stamp.class.filter(|&class| self.env.is_subtype(class, interface.unwrap_or(info.holder))) {
            Some(class) => class,
            None if interface.is_none() && !self.env.class(info.holder).is_interface => info.holder,
            None => return None,
        };
        let is_final = |&target: &MethodId| self.env.class(class).is_final || self.env.method(target).is_final;
        if let Some(target) = self.env.select(class, resolved).filter(is_final) {
            return Some((Binding::Static, target));
        }
        let target = self.env.unique_target(class, resolved).filter(|_| self.options.is_enabled("hierarchy"))?;
        self.assume(Assumption::UniqueTarget { class, resolved, target });
        if !self.asm.is_vouched_for(receiver) {
            let state = self.state();
            self.asm.vouch_for(receiver, state);
        }
        self.asm.refine(receiver, Stamp::declared(self.env, Some(self.env.method(target).holder)));
        Some((Binding::Hierarchy, target))
    }

    pub(super) fn assume(&mut self, assumption: Assumption) {
        if !self.asm.graph.assumptions.contains(&assumption) {
            self.asm.graph.assumptions.push(assumption);
        }
    }
}
