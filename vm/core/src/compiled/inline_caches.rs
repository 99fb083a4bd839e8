//! The transitions of inline caches in compiled code. Each state is a stub; a miss comes here.

use std::sync::atomic::Ordering;

use peaberry_runtime::call_site::{CacheState, Origin, Tier};
use peaberry_runtime::class::Dispatch;
use peaberry_runtime::code::InlineCache;
use peaberry_runtime::{ClassRef, MethodRef};

use super::helpers;
use crate::dispatch::{self};
use crate::vm;

/// Starts a cache in the state that the interpreter's has reached, so that a site never goes back. Only while running.
pub fn inherit_state(cache: &InlineCache) {
    if let Some(origin) = cache.origin {
        cache.site.inherit(origin);
    }
    choose_stub(cache);
}

/// The method to call, or `None` if the receiver lacks the interface. Not a safepoint.
pub fn miss(cache: &InlineCache, receiver: ClassRef) -> Option<MethodRef> {
    let target = cache.site.select(receiver)?;
    let place = Origin { body: cache.caller, bci: cache.bci, tier: Tier::Compiled };
    if dispatch::advance(&cache.site, receiver, target, place)
        && let Some(origin) = cache.origin
    {
        // The next compilation starts from the interpreter's site.
        origin.advance(receiver, target);
        origin.profile.record(receiver);
    }
    choose_stub(cache);
    Some(target)
}

fn choose_stub(cache: &InlineCache) {
    let (site, stubs) = (&cache.site, helpers::stubs());
    let stub = match (site.state(), site.dispatch, site.interface) {
        (CacheState::Unlinked, ..) => stubs.unlinked,
        (CacheState::Monomorphic(..), ..) => stubs.monomorphic,
        (CacheState::Polymorphic(_), ..) => stubs.polymorphic,
        (_, Dispatch::Vtable(_), None) => stubs.vtable,
        (_, Dispatch::Vtable(_), Some(_)) => stubs.interface_vtable,
        (_, Dispatch::Itable(_), Some(named)) if named != site.resolved.holder() => stubs.inherited_itable,
        (_, Dispatch::Itable(_), _) if vm().options.scan_itables => stubs.scanned_itable,
        (_, Dispatch::Itable(_), _) => stubs.itable,
        // A private or final method, called through an interface, is in no table.
        (_, Dispatch::Direct, _) => stubs.unlinked,
    };
    if cache.entry.load(Ordering::Relaxed) != stub {
        cache.entry.store(stub, Ordering::Release);
    }
}
