//! Calls whose target only a profile can tell, and the probes that make profiles better.
//!
//! The interpreter's profile is old by now, and mixes all callers of a method. So a call that stays a call gets a probe,
//! which samples it as it is reached in this very code. If that finds something to inline, the method is compiled again.

use smallvec::SmallVec;

use super::flow::RARE;
use super::{Builder, Outcome};
use crate::assembler::{Ended, Reachable, Test};
use crate::*;

/// A class gets a test of its own, with its target inlined, if it has this share of the calls that are left.
const RECEIVER_SHARE: f32 = 0.3;
/// Or this one, if the tests then cover every class that has been seen.
const SHARE_AMONG_FEW: f32 = 0.2;
/// A site must have run this often before the classes that it has not met are left out.
const MATURE_COUNT: f32 = 30.0;

/// A class that gets a test.
struct Receiver {
    test: Test,
    target: MethodId,
    /// Of the calls that the tests before it leave.
    share: f32,
}

impl Builder<'_> {
    pub(super) fn context(&self) -> Context {
        let trace: SmallVec<[_; 8]> = self.asm.graph.trace(self.asm.position).collect();
        trace.into_iter().rfold(Context::default(), |call, (method, bci)| self.env.within(call, Site { method, bci }))
    }

    /// A probe reports only calls that are frequent, whatever the branches before them were counted to do.
    pub(super) fn heed_probe(&mut self) -> Option<Probed> {
        let probed = self.options.is_enabled("probes").then(|| self.env.probed(self.context()))??;
        self.asm.raise_frequency(self.hot_frequency());
        Some(probed)
    }

    pub(super) fn add_probe(&mut self, dispatch: Option<(MethodId, Value)>, considered: &[ClassId]) -> Reachable {
        let is_wanted =
            self.options.is_enabled("probes") && self.options.is_enabled("inline") && !self.options.cautious;
        let probe = is_wanted.then(|| self.env.probe(self.context(), dispatch.map(|call| call.0), considered));
        let Some(Probe { armed, function, argument }) = probe.flatten() else { return Ok(()) };
        let address = [self.asm.null(), self.asm.constant(Constant::Address(armed))];
        let armed = self.asm.append(Op::Load(Access::plain(Place::Raw, BasicType::Int)), Type::Int, &address);
        let (zero, mut edges) = (self.asm.int(0), Vec::new());
        let state = self.asm.graph.osr_bci.map(|_| self.state());
        let rarely = RARE / self.asm.frequency().max(1.0);
        if self.asm.branch_off(Test(Condition::Ne, armed, zero), rarely, &mut edges).is_ok() {
            let inputs = [
                self.asm.constant(Constant::Address(argument)),
                dispatch.map_or(zero, |call| self.asm.class_of(call.1)),
            ];
            let routine = Routine { method: self.top.body.method, address: function, writes: Writes::Nothing };
            let is_due = self.asm.append(Op::Routine(routine), Type::Long, &inputs);
            if state.is_some() {
                let test = Test(Condition::Eq, is_due, self.asm.integer(Type::Long, 0));
                self.asm.guard(test, Failure::Deoptimise(Reason::Reprofiled), state)?;
            }
            edges.push(self.asm.suspend());
        }
        self.asm.merge(edges)
    }

    /// Tests for the classes that the site has met most, and calls their targets. Goes on where the receiver is another,
    /// and says why that gets no test.
    pub(super) fn call_profiled(
        &mut self,
        resolved: MethodId,
        interface: Option<ClassId>,
        arguments: &[Value],
        shared: &TypeProfile,
        outcomes: &mut Vec<Outcome>,
    ) -> Reachable<&'static str> {
        let probed = self.heed_probe();
        let (profile, may_guess) = match &probed {
            Some(probed) => (&probed.receivers, !probed.has_deoptimised && !self.options.cautious),
            None => (shared, self.may_guess(Reason::Receiver)),
        };
        let (receivers, refusal) = self.choose_receivers(resolved, interface, arguments, profile, may_guess);
        if refusal.is_some() {
            // The interpreter's classes may be far more frequent here than it says.
            let is_settled = |class: &ClassId| {
                probed.is_some() || receivers.iter().any(|tested| self.asm.as_class(tested.test.2) == Some(*class))
            };
            let considered: SmallVec<[_; 4]> = profile.classes.iter().map(|seen| seen.0).filter(is_settled).collect();
            self.add_probe(Some((resolved, arguments[0])), &considered)?;
        }
        for (nth, &Receiver { test, target, share }) in receivers.iter().enumerate() {
            if refusal.is_none() && nth + 1 == receivers.len() {
                self.guess(test, Reason::Receiver)?;
                outcomes.extend(self.call_bound(Binding::Guard, target, arguments));
                break;
            }
            self.state();
            let (checkpoint, mut others) = (self.checkpoint, Vec::new());
            if self.asm.branch_off(test, share.min(1.0 - RARE), &mut others).is_ok() {
                outcomes.extend(self.call_bound(Binding::Guard, target, arguments));
            }
            self.checkpoint = checkpoint;
            self.asm.merge(others)?;
        }
        refusal.ok_or(Ended)
    }

    /// With the reason why there are no more, unless all others are guessed not to come.
    fn choose_receivers(
        &mut self,
        resolved: MethodId,
        interface: Option<ClassId>,
        arguments: &[Value],
        profile: &TypeProfile,
        may_guess: bool,
    ) -> (Vec<Receiver>, Option<&'static str>) {
        if profile.classes.is_empty() {
            return (Vec::new(), Some("the interpreter had seen no receiver here"));
        }
        let (actual, mut candidates) = (self.asm.class_of(arguments[0]), Vec::new());
        for &(class, count) in &profile.classes {
            let test = Test(Condition::Eq, actual, self.asm.class(class));
            if let (None, Some(target)) = (self.asm.decide(test), self.select(class, resolved, interface)) {
                candidates.push((test, target, count.max(1) as f32));
            }
        }
        candidates.sort_by(|a, b| b.2.total_cmp(&a.2));
        let total = candidates.iter().map(|candidate| candidate.2).sum::<f32>() + profile.others as f32;
        let is_complete = profile.others == 0 && total >= MATURE_COUNT && may_guess;
        let (mut chosen, mut remaining) = (Vec::new(), total);
        for (index, &(test, target, count)) in candidates.iter().enumerate() {
            let (share, frequency) = (count / remaining, self.asm.frequency() * count / total);
            let refusal =
                if self.is_intrinsic(target) { None } else { self.inlinable(target, arguments, frequency).err() };
            if is_complete && index + 1 == candidates.len() && (refusal.is_none() || index > 0) {
                chosen.push(Receiver { test, target, share });
                return (chosen, None);
            }
            if share < if profile.others == 0 { SHARE_AMONG_FEW } else { RECEIVER_SHARE } {
                return (chosen, Some("no class in the profile is frequent enough for a test"));
            } else if refusal.is_some() {
                return (chosen, refusal);
            }
            chosen.push(Receiver { test, target, share });
            remaining -= count;
        }
        (chosen, Some("no more classes get a test"))
    }
}
