//! Counting calls for a dispatch profile, and saying what became of each.
//!
//! A count must be made once, so it comes after the last guard that would resume before its call: just ahead of a real
//! call or an inlined body, and behind an intrinsic.

use super::{Builder, Outcome};
use crate::*;

impl Builder<'_> {
    /// Counts the call that the current instruction makes, if the VM wants that.
    pub(super) fn count_call(&mut self) {
        let (counters, in_place_of_class) = match self.env.call_counter(self.site(), None) {
            None => return,
            Some(CallCounter::At(offset)) => {
                self.effect(Op::Count(offset), Type::Void, &[]);
                return;
            }
            Some(CallCounter::ByClass { counters, in_place_of_class }) => (counters, in_place_of_class),
        };
        let (class, expected) = match in_place_of_class {
            Some(number) => (self.asm.int(number as i32), None),
            None => {
                let receiver = self.top.popped.last().copied().flatten().expect("a call that selects has a receiver");
                let class = self.asm.class_of(receiver);
                let likeliest =
                    || self.env.type_profile(self.site()).classes.iter().max_by_key(|seen| seen.1).map(|seen| seen.0);
                (class, self.asm.as_class(class).or_else(likeliest))
            }
        };
        let counters = self.asm.integer(Type::Long, counters as i64);
        match expected
            .and_then(|expected| Some((self.asm.class(expected), self.env.call_counter(self.site(), Some(expected))?)))
        {
            Some((expected, CallCounter::At(offset))) if expected == class => {
                self.effect(Op::Count(offset), Type::Void, &[])
            }
            Some((expected, CallCounter::At(offset))) => {
                self.effect(Op::CountReceiver(offset), Type::Void, &[counters, class, expected])
            }
            _ => self.effect(Op::CountReceiver(0), Type::Void, &[counters, class]),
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
