//! Which `MutableCallSite`s keep their targets. Each has its own history and dependents, so one that keeps changing
//! costs no other anything.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use parking_lot::Mutex;
use peaberry_runtime::code::CodeRef;
use peaberry_runtime::space::Low;
use peaberry_runtime::{Handle, Mutator, Obj};
use rustc_hash::FxHashSet;

use super::policy;
use super::tuning::MOST_RETARGETINGS;
use crate::known::{KnownClass, KnownField};

static CALL_SITE: KnownClass = KnownClass::new("java/lang/invoke/CallSite");
/// From the top: a number for the site, once the compiler has seen it; how many targets were replaced under compiled
/// code; and whether the present one is in some.
static HISTORY: KnownField<i32> = CALL_SITE.field("vm.history");
const RELIED_ON: i32 = 1;
const NUMBER_SHIFT: u32 = 4;

/// By the site's number. If numbers ever repeat, code is only discarded needlessly.
static DEPENDENTS: Mutex<BTreeMap<i32, Vec<CodeRef>>> = Mutex::new(BTreeMap::new());

/// To be asked before the target is read.
pub(super) fn rely_on_target(site: Obj) -> Option<u32> {
    static NEXT: AtomicI32 = AtomicI32::new(1);
    let history = HISTORY.atomic(site);
    let _ = history.fetch_update(SeqCst, SeqCst, |old| (old == 0).then(|| NEXT.fetch_add(1, Relaxed) << NUMBER_SHIFT));
    let may_rely = |old: i32| (old & ((1 << NUMBER_SHIFT) - 1)) / 2 < MOST_RETARGETINGS;
    let old = history.fetch_update(SeqCst, SeqCst, |old| may_rely(old).then_some(old | RELIED_ON)).ok()?;
    Some((old | RELIED_ON) as u32)
}

/// False if the site has had a new target since that version.
pub(super) fn register(site: Obj, version: u32, code: CodeRef) -> bool {
    DEPENDENTS.lock().entry(version as i32 >> NUMBER_SHIFT).or_default().push(code);
    HISTORY.atomic(site).load(SeqCst) as u32 == version
}

/// To be called after the target is stored. A safepoint.
pub fn on_new_target(thread: &mut Mutator, site: Handle) {
    let count = |old: i32| (old & RELIED_ON != 0).then_some(old + 1);
    let (Ok(history) | Err(history)) = HISTORY.atomic(site.obj(thread)).fetch_update(SeqCst, SeqCst, count);
    // Another thread may have counted a change and not yet stopped the world, and this one must not return before.
    let number = history >> NUMBER_SHIFT;
    if history != 0 && DEPENDENTS.lock().contains_key(&number) {
        thread.stop_the_world(|_| {
            let dependents = DEPENDENTS.lock().remove(&number).into_iter().flatten();
            dependents.for_each(|code| policy::invalidate(code, "a call site has a new target"));
        });
    }
}

pub(super) fn forget(dead: &FxHashSet<u32>) {
    DEPENDENTS.lock().retain(|_, dependents| {
        dependents.retain(|code| !dead.contains(&code.address()));
        !dependents.is_empty()
    });
}
