//! Compiled code's part in a dispatch profile: it counts its calls, and says how it makes them.

use peaberry_formats::profile::{Binding, Decision};
use peaberry_ir::{
    CallCounter, CallDecision, ClassId, Site, {self as ir},
};
use peaberry_runtime::code::InlineCache;
use peaberry_runtime::space::LowBox;

use super::environment::{class_of, method_of};
use crate::dispatch::Tier;
use crate::observe::tally::Tally;
use crate::observe::{name_of, profile};

pub fn counter(site: Site) -> Option<CallCounter> {
    extern "C" fn count(tally: &Tally, class: u32) -> u64 {
        tally.count((class != 0).then(|| class_of(ClassId(class))), Tier::Compiled);
        0
    }
    let tally = profile::tally(method_of(site.method), site.bci as u16)?;
    let (function, argument) = (count as *const () as u64, std::ptr::from_ref(tally) as u64);
    Some(CallCounter { function, argument, wants_class: tally.records_receivers() })
}

/// Comes before the code can run, once its caches have their first state.
pub fn report(compilation: u32, decisions: &[(Site, CallDecision)], caches: &[LowBox<InlineCache>]) {
    for &(site, CallDecision { binding, target, refusal }) in decisions {
        let decision = Decision {
            binding: match binding {
                ir::Binding::Static => Binding::Static,
                ir::Binding::Hierarchy => Binding::Hierarchy,
                ir::Binding::Guard => Binding::Guard,
                ir::Binding::Dynamic => Binding::Dynamic,
            },
            target: target.map(|method| name_of(method_of(method))),
            inlined: refusal.is_none(),
            reason: refusal.map(Into::into),
        };
        profile::note_decision(compilation, method_of(site.method), site.bci as u16, decision);
    }
    caches.iter().for_each(|cache| profile::note_cache(compilation, cache.caller, cache.bci, &cache.site));
}
