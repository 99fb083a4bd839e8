//! What compiled code assumes of the class hierarchy, and its invalidation when a new class proves that wrong.
//!
//! Code is invalidated while the world is stopped. Its frames are then all in calls, and each looks at the code's
//! flag before it next relies on an assumption.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use peaberry_ir::Assumption;
use peaberry_runtime::code::CodeRef;
use peaberry_runtime::space::Low;
use peaberry_runtime::{ClassRef, MethodRef, Mutator};
use rustc_hash::FxHashSet;

use super::environment::{class_of, method_of};
use super::policy;
use super::tuning::MOST_SUBCLASSES;
use crate::objects::is_instantiable;

/// The code relies on every instance of some class selecting `target`.
struct Dependent {
    code: CodeRef,
    resolved: MethodRef,
    target: MethodRef,
}

/// By the address of that class, which the code does not outlive.
static DEPENDENTS: Mutex<BTreeMap<u32, Vec<Dependent>>> = Mutex::new(BTreeMap::new());

/// The method that all instances of the class and its loaded subclasses select. The thread must be running.
pub(super) fn unique_target(class: ClassRef, resolved: MethodRef) -> Option<MethodRef> {
    let (mut pending, mut found) = (vec![class], None);
    for _ in 0..MOST_SUBCLASSES {
        let Some(class) = pending.pop() else { return found };
        if is_instantiable(class) {
            let selected = class.select(resolved, resolved.dispatch())?;
            if *found.get_or_insert(selected) != selected {
                return None;
            }
        }
        pending.extend(class.subtypes.lock().iter());
    }
    None
}

/// False if an assumption has failed already.
pub(super) fn register(code: CodeRef, assumptions: &[Assumption]) -> bool {
    let mut dependents = DEPENDENTS.lock();
    assumptions.iter().all(|&Assumption::UniqueTarget { class, resolved, target }| {
        let (resolved, target) = (method_of(resolved), method_of(target));
        dependents.entry(class.0).or_default().push(Dependent { code, resolved, target });
        unique_target(class_of(class), resolved) == Some(target)
    })
}

fn contradicted_by(class: ClassRef) -> Vec<CodeRef> {
    let dependents = DEPENDENTS.lock();
    (class.ancestry().filter_map(|ancestor| dependents.get(&ancestor.address())).flatten())
        .filter(|each| !each.code.attachments.is_invalid.load(Ordering::Relaxed))
        .filter(|each| class.select(each.resolved, each.resolved.dispatch()) != Some(each.target))
        .map(|each| each.code)
        .collect()
}

/// A class has joined the hierarchy, and has no instance yet. May be a safepoint.
pub fn on_class_loaded(thread: &mut Mutator, class: ClassRef) {
    if is_instantiable(class) && !contradicted_by(class).is_empty() {
        thread.stop_the_world(|_| {
            for code in contradicted_by(class) {
                code.attachments.is_invalid.store(true, Ordering::Relaxed);
                policy::discard(code, &format!("{class} was loaded"));
            }
        });
    }
}

pub fn forget(dead: &[CodeRef]) {
    let dead: FxHashSet<u32> = dead.iter().map(|code| code.address()).collect();
    DEPENDENTS.lock().retain(|_, dependents| {
        dependents.retain(|each| !dead.contains(&each.code.address()));
        !dependents.is_empty()
    });
}
