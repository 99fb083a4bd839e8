//! Why code is as slow as it is. A profiler may come at any time, so the compiler's refusals are always kept.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use peaberry_ir::Binding;
use peaberry_runtime::space::Low;
use peaberry_runtime::{BodyRef, MethodRef};

use crate::tables::CallReport;

/// The compiler has a few dozen reasons not to inline.
static REASONS: Mutex<Vec<&str>> = Mutex::new(Vec::new());
/// By the class's id and the method's index.
static REFUSED: Mutex<BTreeMap<(u32, usize), String>> = Mutex::new(BTreeMap::new());

/// A call that one compilation has not inlined.
#[derive(Clone, Copy)]
pub struct RemainingCall {
    caller: u32,
    bci: u16,
    reason: u8,
    /// Whether it goes through a cache or a table.
    pub is_dispatched: bool,
}

/// A reason that a stored compilation gives.
pub(super) fn intern(why: &str) -> &'static str {
    let mut reasons = REASONS.lock();
    reasons.iter().copied().find(|&known| known == why).unwrap_or_else(|| *reasons.push_mut(String::leak(why.into())))
}

impl RemainingCall {
    pub(super) fn all_of(calls: &[CallReport]) -> Box<[Self]> {
        let mut reasons = REASONS.lock();
        let remaining = |call: &CallReport| {
            let why = call.refusal?;
            let reason = reasons.iter().position(|&known| known == why).unwrap_or_else(|| {
                reasons.push(why);
                reasons.len() - 1
            });
            let is_dispatched = matches!(call.binding, Binding::Dynamic);
            Some(Self { caller: call.caller.address(), bci: call.bci, reason: reason as u8, is_dispatched })
        };
        calls.iter().filter_map(remaining).collect()
    }

    pub(super) fn is_at(self, body: BodyRef, bci: u16) -> bool {
        (self.caller, self.bci) == (body.address(), bci)
    }

    pub fn reason(self) -> &'static str {
        REASONS.lock()[usize::from(self.reason)]
    }
}

pub(super) fn note_refusal(method: MethodRef, why: &str) {
    REFUSED.lock().insert((method.holder().id, method.index()), why.into());
}

/// Why the compiler has last refused the method with that class id and index, or one of its loops.
pub fn refusal(key: (u32, usize)) -> Option<String> {
    REFUSED.lock().get(&key).cloned()
}
