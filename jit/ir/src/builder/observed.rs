//! Counting calls for a dispatch profile, and saying what became of each.
//!
//! A count must be made once, so it comes after the last guard that would resume before its call: just ahead of a real
//! call or an inlined body, and behind an intrinsic.

use super::{Builder, Outcome};
use crate::*;

impl Builder<'_> {
    /// Counts the call that the current instruction makes, if the VM wants that.
    pub(super) fn count_call(&mut self) {
        let Some(mut counter) = self.env.call_counter(self.site(), None) else { return };
        let mut class = None;
        if let CallCounter::ByClass { in_place_of_class: None, .. } = counter {
            let receiver = self.top.popped.last().copied().flatten().expect("a call that selects has a receiver");
            let known = self.asm.class_of(receiver);
            let own = self.asm.as_class(known).and_then(|known| self.env.call_counter(self.site(), Some(known)));
            (counter, class) = (own.unwrap_or(counter), Some(known));
        }
        match counter {
            CallCounter::At(offset) => self.effect(Op::Count(offset), Type::Void, &[]),
            CallCounter::ByClass { counters, in_place_of_class } => {
                let class = class.unwrap_or_else(|| self.asm.int(in_place_of_class.unwrap_or_default() as i32));
                let counters = self.asm.integer(Type::Long, counters as i64);
                self.effect(Op::CountReceiver, Type::Void, &[counters, class])
            }
        };
    }

    /// Counts the call on each path that has not.
    pub(super) fn count_remaining(&mut self, outcomes: Vec<Outcome>) -> Vec<Outcome> {
        if self.env.call_counter(self.site(), None).is_none() {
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
