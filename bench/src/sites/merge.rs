//! Adding up the dispatch profiles of several processes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use peaberry_formats::profile::{Measured, Profile, Site};

/// A site has the worst state that any process gave it, with that process's history.
pub fn add(sum: &mut Profile, others: Vec<Profile>) {
    if others.is_empty() {
        return;
    }
    sum.command = format!("{} processes: {}", others.len() + 1, sum.command);
    let key = |site: &Site| (site.method.clone(), site.descriptor.clone(), site.bci, site.callee.clone());
    let mut known: HashMap<_, _> = sum.sites.iter().map(key).zip(0..).collect();
    for mut other in others {
        // Each process has numbered its compilations from 1.
        let earlier = sum.compiler_events.iter().map(|event| event.compilation).max().unwrap_or(0);
        let numbers = other.sites.iter_mut().flat_map(|site| &mut site.copies).map(|copy| &mut copy.compilation);
        let numbers = numbers.chain(other.compiler_events.iter_mut().map(|event| &mut event.compilation));
        numbers.for_each(|number| *number = number.saturating_add(earlier));
        sum.compiler_events.extend(other.compiler_events);
        sum.duration_ms = sum.duration_ms.max(other.duration_ms);
        sum.sampled_ms = sum.sampled_ms.zip(other.sampled_ms).map(|(a, b)| a + b);
        for site in other.sites {
            match known.entry(key(&site)) {
                Entry::Occupied(nth) => add_site(&mut sum.sites[*nth.get()], site),
                Entry::Vacant(place) => {
                    place.insert(sum.sites.len());
                    sum.sites.push(site);
                }
            }
        }
    }
}

fn add_site(sum: &mut Site, mut other: Site) {
    if other.state > sum.state {
        std::mem::swap(sum, &mut other);
    }
    sum.calls = sum.calls.saturating_add(other.calls);
    sum.compiled_calls = sum.compiled_calls.saturating_add(other.compiled_calls);
    sum.copies.splice(0..0, other.copies);
    let both = |a: Measured, b: Measured| Measured { samples: a.samples.saturating_add(b.samples), ms: a.ms + b.ms };
    sum.measured = sum.measured.into_iter().chain(other.measured).reduce(both);
    // The numbers in the names of lambdas' classes differ from one process to the next.
    let name =
        |receiver: &peaberry_formats::profile::Receiver| receiver.lambda.clone().unwrap_or(receiver.class.clone());
    let known: HashMap<_, _> = sum.receivers.iter().map(name).zip(0usize..).collect();
    for receiver in other.receivers {
        match known.get(&name(&receiver)) {
            Some(&nth) => sum.receivers[nth].count = sum.receivers[nth].count.saturating_add(receiver.count),
            None => sum.receivers.push(receiver),
        }
    }
    sum.receivers.sort_by_key(|receiver| std::cmp::Reverse(receiver.count));
}
