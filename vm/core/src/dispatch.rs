//! The slow side of virtual and interface calls, for both tiers: cache misses.

use peaberry_runtime::call_site::{CacheState, CallSite, Origin, Tier};
use peaberry_runtime::class::Dispatch;
use peaberry_runtime::{ClassRef, MethodRef, Mutator, Throws, events};

use crate::{linking, vm};

/// Selects the method for a receiver that the cache does not know, and takes the cache one step on. A safepoint only
/// if it throws.
pub fn on_miss(thread: &mut Mutator, site: &CallSite, receiver: ClassRef, origin: Origin) -> Throws<MethodRef> {
    let Some(target) = site.select(receiver) else {
        return Err(linking::receiver_error(thread, receiver, site.interface.unwrap_or(site.resolved.holder())));
    };
    advance(site, receiver, target, origin);
    Ok(target)
}

/// Takes a cache that has missed one step on, and says whether this thread did. Not a safepoint.
pub fn advance(site: &CallSite, receiver: ClassRef, target: MethodRef, origin: Origin) -> bool {
    let Some(state) = site.advance(receiver, target) else { return false };
    events::announce(|listener| listener.cache_advanced(site, state, receiver, origin));
    if vm().options.print_inline_caches {
        print_transition(site, state, receiver, origin);
    }
    true
}

fn print_transition(site: &CallSite, state: CacheState, receiver: ClassRef, Origin { body, bci, tier }: Origin) {
    let tier = if tier == Tier::Interpreter { "interpreted" } else { "compiled" };
    let instruction = if site.interface.is_some() { "invokeinterface" } else { "invokevirtual" };
    let full = if vm().options.inline_caches.classes() > 1 { "polymorphic" } else { "monomorphic" };
    let (before, after) = match (state, site.dispatch) {
        (CacheState::Monomorphic(..), _) => ("unlinked", "monomorphic"),
        (CacheState::Polymorphic(2), _) => ("monomorphic", "polymorphic"),
        (CacheState::Polymorphic(_), _) => ("polymorphic", "polymorphic"),
        (_, Dispatch::Itable(_)) => (full, "megamorphic (itable)"),
        _ => (full, "megamorphic (vtable)"),
    };
    let (caller, callee) = (body.method.qualified_name(), site.resolved.qualified_name());
    say!(
        "inline cache: {tier} {caller} @{} {instruction} {callee}: {before} -> {after} on {receiver}",
        body.original_bci(bci)
    );
}
