//! Which `CallSite`s keep their targets. Each has its own history, so one that keeps changing costs no other anything.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use peaberry_runtime::Obj;

use crate::known::{KnownClass, KnownField};

static CALL_SITE: KnownClass = KnownClass::new("java/lang/invoke/CallSite");
/// Twice the number of targets that were replaced under compiled code, plus `RELIED_ON` if the present one is in some.
static HISTORY: KnownField<i32> = CALL_SITE.field("vm.history");
const RELIED_ON: i32 = 1;
/// A dynamic language relinks a site as it meets new types. After so many compilations wasted, the site is called through.
const MOST_DISAPPOINTMENTS: i32 = 4;

/// To be asked before the target is read.
pub(super) fn rely_on_target(site: Obj) -> bool {
    HISTORY.atomic(site).fetch_or(RELIED_ON, SeqCst) / 2 < MOST_DISAPPOINTMENTS
}

/// To be called after the target is stored.
pub fn on_new_target(site: Obj) {
    let _ = HISTORY.atomic(site).fetch_update(SeqCst, Relaxed, |history| {
        (history & RELIED_ON != 0 && history / 2 < MOST_DISAPPOINTMENTS).then_some(history + 1)
    });
}
