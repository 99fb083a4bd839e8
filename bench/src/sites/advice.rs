//! What would make a costly site cheaper, in the program's own terms.

use std::collections::HashSet;

use peaberry_formats::profile::{Binding, Dispatch, Receiver, Site};

use super::{cost, place};
use crate::report::{counted, without_package};

/// With fewer samples a cost may well be chance.
const LEAST_SAMPLES: u64 = 4;
/// A class with this share of the calls gains most of the cost by having a site to itself.
const DOMINANT: f64 = 0.6;

fn name(receiver: &Receiver) -> String {
    let class = || receiver.class.rsplit('.').next().unwrap_or_default().into();
    receiver.lambda.as_deref().map_or_else(class, |body| format!("the lambda for {}", without_package(body)))
}

/// `A, B and 3 others`
fn names(receivers: &[Receiver]) -> String {
    let (shown, rest) = receivers.split_at(if receivers.len() > 3 { 2 } else { receivers.len() });
    let mut names: Vec<_> =
        shown.iter().map(name).chain((!rest.is_empty()).then(|| counted(rest.len() as u64, "other"))).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

pub fn of(site: &Site) -> Option<String> {
    site.measured.filter(|measured| measured.samples >= LEAST_SAMPLES)?;
    let (place, decisions) = (place(site), cost::typical_decisions(site));
    let targets = HashSet::<_>::from_iter(site.receivers.iter().map(|receiver| &receiver.target));
    let share = |receiver: &Receiver| receiver.count as f64 / site.calls.max(1) as f64;
    Some(match &site.receivers[..] {
        _ if site.dispatch == Some(Dispatch::Linked) => {
            format!(
                "the handle or call site at {place} is not a constant; keep it in a static final field, and keep its target"
            )
        }
        [_, _, ..] if targets.len() == 1 && decisions.iter().any(|it| it.binding == Binding::Dynamic) => {
            let target = site.receivers[0].target.as_deref().map_or("one method", without_package);
            format!("every class runs {target}; make that final, or call it through its own class at {place}")
        }
        [first, rest @ ..] if targets.len() > 1 && share(first) >= DOMINANT => format!(
            "split off {}, with {:.0}% of the calls, into a loop or call of their own, so that {place} meets only {}",
            names(rest),
            100.0 * (1.0 - share(first)),
            name(first),
        ),
        all if targets.len() > 1 => {
            format!(
                "give {} a copy of {place} each, or sort the receivers by class so that each comes in a long run",
                names(all)
            )
        }
        _ => {
            let reason = decisions.iter().find_map(|decision| decision.reason.as_deref())?;
            format!("there is one target, and the cost is the call itself, which stays because {reason}")
        }
    })
}
