//! Compiled code's part in a dispatch profile: it counts its calls, and says how it makes them.

use peaberry_formats::profile::{Binding, Decision};
use peaberry_ir::{
    CallCounter, {self as ir},
};
use peaberry_runtime::call_site::Tier;
use peaberry_runtime::code::InlineCache;
use peaberry_runtime::space::{Low, LowBox};
use peaberry_runtime::{BodyRef, Class};
use peaberry_vm::tables::CallReport;

use super::tally::Tally;
use super::{name_of, profile};

pub(super) fn counter(body: BodyRef, bci: u16) -> Option<CallCounter> {
    extern "C" fn count(tally: &Tally, class: u32) -> u64 {
        // SAFETY: compiled code passes the class of a receiver, or zero.
        tally.count((class != 0).then(|| unsafe { Class::from_address(class) }), Tier::Compiled);
        0
    }
    let tally = profile::tally(body, bci)?;
    tally.bind(body);
    let (function, argument) = (count as *const () as u64, std::ptr::from_ref(tally) as u64);
    Some(CallCounter { function, argument, wants_class: tally.records_receivers() })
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
