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

use super::environment::{class_of, method_of, object_of};
use super::tuning::MOST_SUBCLASSES;
use super::{cache, call_sites, policy};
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

/// The one class that every loaded implementer of the interface is or extends. The thread must be running.
pub(super) fn sole_implementer(interface: ClassRef) -> Option<ClassRef> {
    let (mut pending, mut found) = (vec![interface], None::<ClassRef>);
    for _ in 0..MOST_SUBCLASSES {
        let Some(class) = pending.pop() else { return found };
        match found {
            _ if class.is_interface() => pending.extend(class.subtypes.lock().iter()),
            Some(known) if class.is_subtype_of(known) => {}
            Some(known) if !known.is_subtype_of(class) => return None,
            _ => found = Some(class),
        }
    }
    None
}

/// False if an assumption has failed already.
pub(super) fn register(thread: &Mutator, code: CodeRef, assumptions: &[Assumption]) -> bool {
    assumptions.iter().all(|&assumption| match assumption {
        Assumption::UniqueTarget { class, resolved, target } => {
            let (resolved, target, mut dependents) = (method_of(resolved), method_of(target), DEPENDENTS.lock());
            dependents.entry(class.0).or_default().push(Dependent { code, resolved, target });
            unique_target(class_of(class), resolved) == Some(target)
        }
        Assumption::Target { call_site, version } => call_sites::register(object_of(thread, call_site), version, code),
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
    cache::note_class(class);
    if is_instantiable(class) && !contradicted_by(class).is_empty() {
        thread.stop_the_world(|_| {
            for code in contradicted_by(class) {
                policy::invalidate(code, &format!("{class} was loaded"));
            }
        });
    }
}

pub fn forget(dead: &[CodeRef]) {
    let dead: FxHashSet<u32> = dead.iter().map(|code| code.address()).collect();
    call_sites::forget(&dead);
    DEPENDENTS.lock().retain(|_, dependents| {
        dependents.retain(|each| !dead.contains(&each.code.address()));
        !dependents.is_empty()
    });
}
