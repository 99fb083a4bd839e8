//! Counting calls for a dispatch profile, and saying what became of each.
//!
//! A count must be made once, so it comes after the last guard that would resume before its call: just ahead of a real
//! call or an inlined body, and behind an intrinsic.

use super::{Builder, Outcome};
use crate::*;

impl Builder<'_> {
    /// Counts the call that the current instruction makes, if the VM wants that.
    pub(super) fn count_call(&mut self) {
        let site = self.site();
        let Some(counter) = self.env.call_counter(site) else { return };
        let receiver = self.top.popped.last().copied().flatten().filter(|_| counter.wants_class);
        let class = match receiver {
            Some(receiver) => self.asm.class_of(receiver),
            None => self.asm.int(0),
        };
        let argument = self.asm.integer(Type::Long, counter.argument as i64);
        let routine = Routine { method: site.method, address: counter.function, writes: Writes::Nothing };
        self.effect(Op::Routine(routine), Type::Long, &[argument, class]);
    }

    /// Counts the call on each path that has not.
    pub(super) fn count_remaining(&mut self, outcomes: Vec<Outcome>) -> Vec<Outcome> {
        if self.env.call_counter(self.site()).is_none() {
            return outcomes;
        }
        let count = |outcome: Outcome| {
            if outcome.is_counted {
                return outcome;
            }
            self.asm.resume(outcome.edge);
            self.count_call();
            self.outcome(outcome.value)
        };
        outcomes.into_iter().map(count).collect()
    }

    pub(super) fn note(&self, binding: Binding, target: Option<MethodId>, refusal: Option<&'static str>) {
        self.env.note_call(self.site(), CallDecision { binding, target, refusal });
    }
}
