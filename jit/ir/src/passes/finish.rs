//! Makes a graph ready for the backend: adds polls, and drops what only served the passes.

use super::dead;
use crate::dominators::Dominators;
use crate::edit::Substitution;
use crate::loops::Loops;
use crate::*;

pub(super) fn run(graph: &mut Graph) {
    add_polls(graph);
    drop_needless_assumption_checks(graph);
    graph.retain(|_, node| !matches!(node.op, Op::LoopEntry | Op::Iteration));
    for node in &mut graph.nodes {
        if let Op::CheckAssumptions | Op::Fence(_) = node.op {
            node.inputs.clear();
        }
    }
    fold_into_accesses(graph);
    dead::remove_unused(graph);
    skip_empty_blocks(graph);
}

/// Moves into loads and stores what the machine does there for nothing: adding a constant to the index, and dropping
/// the sign of a byte.
fn fold_into_accesses(graph: &mut Graph) {
    let is_element = |op| matches!(op, Op::Load(access) | Op::Store(access) if matches!(access.place, Place::Element | Place::Beside(_)));
    let placed: Vec<_> = graph.placed().collect();
    if !placed.iter().any(|&value| is_element(graph[value].op)) {
        return;
    }
    // For each value, its uses other than as an index.
    let mut uses = vec![0u32; graph.nodes.len()];
    for &user in &placed {
        let others = graph.uses(user).enumerate().filter(|&(nth, _)| nth != 1 || !is_element(graph[user].op));
        others.for_each(|(_, used)| uses[used.index()] += 1);
    }
    let mut indices = vec![false; graph.nodes.len()];
    placed
        .iter()
        .filter(|&&user| is_element(graph[user].op))
        .for_each(|&user| indices[graph[user].inputs[1].index()] = true);
    let mut substitution = Substitution::new(graph);
    for id in placed {
        let node = &graph[id];
        if let (Op::Binary(Binary::And), &[byte, mask]) = (node.op, &*node.inputs)
            && graph.as_integer(mask) == Some(0xff)
            && (uses[byte.index()], indices[byte.index()]) == (1, false)
            && let Op::Load(access @ Access { kind: BasicType::Byte, .. }) = &mut graph[byte].op
        {
            access.kind = BasicType::Boolean;
            graph[byte].stamp = Stamp::range(0, 0xff);
            substitution.insert(id, byte);
        } else if is_element(graph[id].op) {
            let index = graph[id].inputs[1];
            let (base, mut distance) = graph.split_offset(index);
            if let Op::Load(Access { place: Place::Beside(more), .. })
            | Op::Store(Access { place: Place::Beside(more), .. }) = graph[id].op
            {
                distance += i64::from(more);
            }
            // A sum that is needed anyway is better than keeping both it and its operand in registers.
            if let (Ok(distance), 0) = (i16::try_from(distance), uses[index.index()])
                && (distance > 0 || distance < 0 && graph[base].stamp.min >= 0)
                && let Node { op: Op::Load(access) | Op::Store(access), inputs, .. } = &mut graph[id]
            {
                (access.place, inputs[1]) = (Place::Beside(distance), base);
            }
        }
    }
    substitution.apply(graph);
}

/// Every cycle has a block that an edge goes back to.
fn add_polls(graph: &mut Graph) {
    let (ranks, mut dominators) = (graph.ranks(), None);
    for block in graph.order.clone() {
        let latches: Vec<_> = graph[block]
            .predecessors
            .iter()
            .copied()
            .filter(|from| ranks[from.index()] >= ranks[block.index()])
            .collect();
        if latches.is_empty() || graph[block].is_brief {
            continue;
        }
        let marker =
            |block: &BlockId| graph[*block].nodes.iter().copied().find(|&node| graph[node].op == Op::Iteration);
        // A main loop may have come between the header and the rest of an iteration.
        let later_marker = || {
            let tree = dominators.get_or_insert_with(|| Loops::find(graph).map(|_| Dominators::of(graph))).as_ref()?;
            let body = graph.order.get(ranks[block.index()] as usize..=ranks[latches[0].index()] as usize)?;
            body.iter().filter(|&&later| latches.iter().all(|&latch| tree.dominates(later, latch))).find_map(marker)
        };
        if let Some(start) = marker(&block).or_else(later_marker) {
            graph[start].op = Op::Poll;
        } else {
            let first = graph[block].nodes.first().copied().unwrap_or(graph[block].terminator);
            let poll = graph.add(Op::Poll, Type::Void, &[], graph[first].position);
            let at = usize::from(graph[first].op == Op::CaughtException);
            graph[block].nodes.insert(at, poll);
        }
    }
}

/// Code is only invalidated while its thread is at a safepoint.
fn drop_needless_assumption_checks(graph: &mut Graph) {
    let mut is_valid_after = vec![false; graph.blocks.len()];
    for id in &graph.order {
        let block = &mut graph.blocks[id.index()];
        let mut is_valid = block.predecessors.iter().all(|from| is_valid_after[from.index()]);
        block.nodes.retain(|value| {
            let Node { op, state, .. } = graph.nodes[value.index()];
            is_valid &= !op.is_safepoint() || (op == Op::Poll && state.is_some());
            op != Op::CheckAssumptions || !std::mem::replace(&mut is_valid, true)
        });
        is_valid_after[id.index()] = is_valid;
    }
}

fn skip_empty_blocks(graph: &mut Graph) {
    for block in graph.order.clone() {
        let (&[from], &[to]) = (&*graph[block].predecessors, &*graph[block].successors) else { continue };
        let is_empty = graph[block].nodes.is_empty() && graph[block].phis.is_empty();
        // A cold edge keeps its block, which is what tells the backend that it is cold.
        if is_empty
            && matches!(graph.ending(from).op, Op::Goto | Op::If(_))
            && graph[block].is_cold() == graph[to].is_cold()
            && !graph[from].successors.contains(&to)
        {
            graph.replace_successor(from, block, to);
            graph.replace_predecessor(to, block, from);
        }
    }
    graph.reorder();
}
