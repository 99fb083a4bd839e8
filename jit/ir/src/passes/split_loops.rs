//! Unswitching and peeling: second copies of a loop, in which or after which the next simplification knows more.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dead;
use crate::loops::{Loop, Loops};
use crate::rename::{Definitions, Renaming};
use crate::*;

/// Only small loops that run for a while are worth having twice.
const LARGEST_LOOP: usize = 120;
const LEAST_TRIPS: f32 = 6.0;

/// Gives a loop that branches on something invariant a copy for each way.
pub(super) fn unswitch(graph: &mut Graph) -> bool {
    split_each(graph, |graph, inner, defined| {
        let is_switch = |&&block: &&BlockId| {
            let branch = graph.ending(block);
            matches!(branch.op, Op::If(_))
                && branch.inputs.iter().all(|input| !defined.contains(input))
                && graph[block].frequency >= graph[inner.header].frequency * 0.5
                && graph[block].successors.iter().all(|&to| inner.contains(to))
        };
        let switch = *inner.blocks.iter().find(is_switch)?;
        let (branch, before) = (graph.ending(switch).clone(), graph[inner.header].predecessors[0]);
        let share = (graph[graph[switch].successors[0]].frequency / graph[switch].frequency).clamp(0.1, 0.9);
        let marker = inner.marker(graph).map(|marker| graph[marker].clone());
        let copy = duplicate(graph, inner, share);
        graph[before].terminator = graph.add_node(branch.clone());
        graph[before].successors.clear();
        for (header, share) in [(copy.header, share), (inner.header, 1.0 - share)] {
            let entry = graph.add_block(graph[before].frequency * share);
            graph[entry].nodes = marker.iter().map(|marker| graph.add_node(marker.clone())).collect();
            graph.terminate(entry, Op::Goto, &[], branch.position);
            graph.add_edge(before, entry);
            graph[entry].successors.push(header);
            graph[header].predecessors[0] = entry;
        }
        Some(copy)
    })
}

/// Does the first iteration ahead of a loop, if it settles something: an invariant check that could not be moved, or a
/// variable that only starts with another value.
pub(super) fn peel(graph: &mut Graph) -> bool {
    split_each(graph, |graph, inner, defined| {
        let is_invariant = |value: &Value| !defined.contains(value);
        let is_frequent = |block: &&BlockId| graph[**block].frequency >= graph[inner.header].frequency * 0.9;
        let mut nodes =
            inner.blocks.iter().filter(is_frequent).flat_map(|&block| &graph[block].nodes).map(|&node| &graph[node]);
        let has_check = nodes.any(|node| matches!(node.op, Op::Guard(..)) && node.inputs.iter().all(is_invariant));
        let settles = |&phi: &Value| matches!(graph[phi].inputs[1..], [next] if is_invariant(&next));
        let has_call = inner.nodes(graph).any(|node| matches!(graph[node].op, Op::Call(_)));
        if has_call || !(has_check || graph[inner.header].phis.iter().any(settles)) {
            return None;
        }
        let (before, position) = (graph[inner.header].predecessors[0], graph.start_of(inner.header));
        let copy = duplicate(graph, inner, 1.0 / inner.trips(graph));
        graph.replace_successor(before, inner.header, copy.header);
        let between = graph.add_block(graph[before].frequency);
        for latch in graph[copy.header].predecessors.drain(1..).collect::<Vec<_>>() {
            graph.replace_successor(latch, copy.header, between);
            graph[between].predecessors.push(latch);
        }
        for (phi, first) in graph[inner.header].phis.clone().into_iter().zip(graph[copy.header].phis.clone()) {
            let inputs = graph[first].inputs.drain(1..).collect();
            let second = graph.add_node(Node { inputs, ..graph[phi] });
            graph[between].phis.push(second);
            graph[phi].inputs[0] = second;
        }
        graph.terminate(between, Op::Goto, &[], position);
        graph[between].successors.push(inner.header);
        graph[inner.header].predecessors[0] = between;
        Some(copy)
    })
}

/// `split` is given each loop that is worth it, with the values that it defines, and joins any copy to the graph.
fn split_each(graph: &mut Graph, split: impl Fn(&mut Graph, &Loop, &FxHashSet<Value>) -> Option<Copy>) -> bool {
    let mut changed = false;
    for inner in Loops::find(graph).map_or(Vec::new(), |loops| loops.all).iter().filter(|inner| inner.is_innermost) {
        let defined: FxHashSet<_> = inner.blocks.iter().flat_map(|&block| graph.contents(block)).collect();
        let is_entered_plainly = graph.ending(graph[inner.header].predecessors[0]).op == Op::Goto;
        let is_long = inner.trips(graph) >= LEAST_TRIPS && graph[inner.header].frequency >= LEAST_TRIPS;
        if defined.len() <= LARGEST_LOOP
            && is_entered_plainly
            && is_long
            && let Some(copy) = split(graph, inner, &defined)
        {
            graph.reorder();
            rename_after(graph, inner, &copy);
            changed = true;
        }
    }
    changed && (dead::remove_redundant_phis(graph), true).1
}

/// A copy of a loop. Its header says that it is entered as the original is, and it has the same exits.
struct Copy {
    header: BlockId,
    blocks: FxHashMap<BlockId, BlockId>,
    values: Renaming,
}

/// The copy takes this share of the loop's frequency.
fn duplicate(graph: &mut Graph, inner: &Loop, share: f32) -> Copy {
    // A way out becomes a merge, and a branch may not lead straight to one.
    let mut blocks = inner.blocks.clone();
    for &from in &inner.blocks {
        for to in graph[from].successors.clone().into_iter().filter(|&to| !inner.contains(to)) {
            if graph[to].nodes.first().is_none_or(|&first| graph[first].op != Op::CaughtException) {
                let way_out = graph.add_block(graph[to].frequency);
                graph.terminate(way_out, Op::Goto, &[], graph.start_of(to));
                graph.replace_successor(from, to, way_out);
                graph.replace_predecessor(to, from, way_out);
                graph[way_out].predecessors.push(from);
                graph[way_out].successors.push(to);
                blocks.push(way_out);
            }
        }
    }
    let mut values = Renaming::default();
    for value in blocks.iter().flat_map(|&block| graph.contents(block)).collect::<Vec<_>>() {
        values.names.insert(value, graph.add_node(graph[value].clone()));
    }
    let copies: FxHashMap<_, _> = blocks.iter().map(|&block| (block, graph.add_block(0.0))).collect();
    for &block in &blocks {
        let (mut copy, id) = (graph[block].clone(), copies[&block]);
        copy.frequency *= share;
        graph[block].frequency -= copy.frequency;
        copy.phis.iter_mut().chain(&mut copy.nodes).chain([&mut copy.terminator]).for_each(|value| {
            *value = values.get(*value);
            values.apply(graph, *value);
        });
        for to in copy.successors.iter().copied().filter(|to| !copies.contains_key(to)) {
            let nth = graph.predecessor_index(block, to);
            graph[to].predecessors.push(id);
            for phi in graph[to].phis.clone() {
                let input = values.get(graph[phi].inputs[nth]);
                graph[phi].inputs.push(input);
            }
        }
        let edges = copy.predecessors.iter_mut().chain(&mut copy.successors);
        edges.for_each(|other| *other = copies.get(other).copied().unwrap_or(*other));
        graph[id] = copy;
    }
    Copy { header: copies[&inner.header], blocks: copies, values }
}

/// Gives what follows the two loops their values from whichever has run last.
fn rename_after(graph: &mut Graph, inner: &Loop, copy: &Copy) {
    let mut names = FxHashMap::default();
    for &block in &inner.blocks {
        for value in graph.contents(block) {
            names.insert(
                value,
                Definitions::new(value, [(block, value), (copy.blocks[&block], copy.values.get(value))]),
            );
        }
    }
    let inside: FxHashSet<_> = copy.blocks.iter().flat_map(|(&block, &copy)| [block, copy]).collect();
    let outside = graph.order.iter().filter(|block| !inside.contains(block));
    for (block, contents) in
        outside.map(|&block| (block, graph.contents(block).collect::<Vec<_>>())).collect::<Vec<_>>()
    {
        let (mut renaming, mut users) = (Renaming::default(), Vec::new());
        for user in contents {
            for (nth, used) in
                graph.uses(user).enumerate().filter(|(_, used)| names.contains_key(used)).collect::<Vec<_>>()
            {
                let definitions = names.get_mut(&used).expect("it is one of them");
                if graph[user].op != Op::Phi {
                    renaming.names.insert(used, definitions.at_start(graph, block));
                    users.push(user);
                } else if let Some(from) = Some(graph[block].predecessors[nth]).filter(|from| !inside.contains(from)) {
                    graph[user].inputs[nth] = definitions.at_end(graph, from);
                }
            }
        }
        users.dedup();
        users.into_iter().for_each(|user| renaming.apply(graph, user));
    }
}
