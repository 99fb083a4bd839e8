//! Adding up the time profiles of several processes.

use std::collections::HashMap;

use peaberry_formats::time::*;

/// Whether every index leads somewhere, and no time is negative.
pub fn is_whole(profile: &TimeProfile) -> bool {
    let is_method = |method: u32| (method as usize) < profile.methods.len();
    let is_node = |(nth, &(parent, frame)): (usize, &(Option<u32>, u32))| {
        parent.is_none_or(|parent| (parent as usize) < nth) && (frame as usize) < profile.frames.len()
    };
    profile.frames.iter().all(|frame| is_method(frame.method))
        && profile.nodes.iter().enumerate().all(is_node)
        && profile
            .leaves
            .iter()
            .all(|leaf| leaf.ms >= 0.0 && leaf.node.is_none_or(|node| (node as usize) < profile.nodes.len()))
        && profile.deoptimisations.iter().all(|it| is_method(it.compiled) && is_method(it.method))
}

/// Gives each key an index in a list.
struct Numbering<K>(HashMap<K, u32>);

impl<K: Eq + std::hash::Hash> Numbering<K> {
    fn of<T>(&mut self, key: K, list: &mut Vec<T>, item: T) -> u32 {
        *self.0.entry(key).or_insert_with(|| (list.push(item), list.len() as u32 - 1).1)
    }
}

/// Methods with one name and descriptor become one, also within a process whose loaders have each defined them.
pub fn merged(profiles: Vec<TimeProfile>) -> TimeProfile {
    let (mut sum, count) = (TimeProfile::default(), profiles.len());
    let [mut methods, mut threads] = [0; 2].map(|_| Numbering(HashMap::new()));
    let (mut frames, mut nodes) = (Numbering(HashMap::new()), Numbering(HashMap::new()));
    for part in profiles {
        if sum.jdk.is_empty() {
            let others = if count > 1 { format!("{count} processes: ") } else { String::new() };
            (sum.command, sum.jdk, sum.interval_ms) = (others + &part.command, part.jdk, part.interval_ms);
        }
        sum.duration_ms = sum.duration_ms.max(part.duration_ms);
        sum.process_ms += part.process_ms;
        sum.compiler_ms += part.compiler_ms;
        sum.collector_ms += part.collector_ms;
        sum.lost = sum.lost.saturating_add(part.lost);
        for thread in part.threads {
            let nth = threads.of(thread.name.clone(), &mut sum.threads, ThreadTime { ms: 0.0, ..thread });
            sum.threads[nth as usize].ms += thread.ms;
        }
        let own_methods = Vec::from_iter(
            part.methods.into_iter().map(|it| methods.of(it.name.clone() + &it.descriptor, &mut sum.methods, it)),
        );
        let own_frames = part.frames.into_iter().map(|it| Frame { method: own_methods[it.method as usize], ..it });
        let own_frames = Vec::from_iter(own_frames.map(|it| frames.of(it.clone(), &mut sum.frames, it)));
        let mut own_nodes = Vec::new();
        for (parent, frame) in part.nodes {
            let node = (parent.map(|parent| own_nodes[parent as usize]), own_frames[frame as usize]);
            own_nodes.push(nodes.of(node, &mut sum.nodes, node));
        }
        sum.leaves.extend(
            part.leaves.into_iter().map(|it| Leaf { node: it.node.map(|node| own_nodes[node as usize]), ..it }),
        );
        sum.deoptimisations.extend(part.deoptimisations.into_iter().map(|it| Deoptimisation {
            compiled: own_methods[it.compiled as usize],
            method: own_methods[it.method as usize],
            ..it
        }));
    }
    sum
}
