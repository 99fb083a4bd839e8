//! Compiled code's part in a dispatch profile: it counts its calls, and says how it makes them.

use peaberry_formats::profile::{Binding, Decision};
use peaberry_ir::{
    CallCounter, {self as ir},
};
use peaberry_runtime::code::InlineCache;
use peaberry_runtime::counters::ReceiverCounters;
use peaberry_runtime::space::LowBox;
use peaberry_runtime::{BodyRef, ClassRef};
use peaberry_vm::tables::CallReport;

use super::{name_of, profile};

pub(super) fn counter(body: BodyRef, bci: u16, receiver: Option<ClassRef>) -> Option<CallCounter> {
    let tally = profile::tally(body, bci)?;
    tally.bind(body);
    let in_place_of_class = (!tally.records_receivers()).then_some(ReceiverCounters::NO_CLASS);
    // The first call on a class is timed, so code that may make it has to ask.
    Some(match tally.known_counter(receiver) {
        Some(counter) => CallCounter::At(counter.compiled_offset()),
        None => {
            CallCounter::ByClass { counters: std::ptr::from_ref(tally).expose_provenance() as u64, in_place_of_class }
        }
    })
}

pub(super) fn report(compilation: u32, calls: &[CallReport], caches: &[LowBox<InlineCache>]) {
    for &CallReport { caller, bci, binding, target, refusal } in calls {
        let decision = Decision {
            binding: match binding {
                ir::Binding::Static => Binding::Static,
                ir::Binding::Hierarchy => Binding::Hierarchy,
                ir::Binding::Guard => Binding::Guard,
                ir::Binding::Dynamic => Binding::Dynamic,
            },
            target: target.map(name_of),
            inlined: refusal.is_none(),
            reason: refusal.map(Into::into),
        };
        profile::note_decision(compilation, caller, bci, decision);
    }
    caches.iter().for_each(|cache| profile::note_cache(compilation, cache.caller, cache.bci, &cache.site));
}
