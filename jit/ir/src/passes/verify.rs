//! Checks the invariants of a graph.

use crate::dominators::Dominators;
use crate::loops::Loops;
use crate::*;

macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

pub(super) fn verify(graph: &Graph) -> Result<(), String> {
    let ranks = graph.ranks();
    let mut places = vec![None; graph.nodes.len()];
    for &block in &graph.order {
        verify_edges(graph, block, &ranks)?;
        for (index, value) in graph.contents(block).enumerate() {
            let is_first = places[value.index()].replace((block, index)).is_none();
            ensure!(is_first || graph[value].op == Op::Unreachable, "{value:?} is in two places");
            verify_node(graph, value)?;
        }
    }
    let dominators = Loops::find(graph).map(|_| Dominators::of(graph));
    let is_available = |value: Value, block: BlockId, index: usize| match places[value.index()] {
        Some((home, at)) if home == block => at < index,
        Some((home, _)) => dominators.as_ref().is_none_or(|tree| tree.dominates(home, block)),
        None => graph[value].op.is_floating(),
    };
    for &block in &graph.order {
        for (index, value) in graph.contents(block).enumerate() {
            let is_phi = graph[value].op == Op::Phi;
            for (position, input) in graph.uses(value).enumerate() {
                let (block, index) =
                    if is_phi { (graph[block].predecessors[position], usize::MAX) } else { (block, index) };
                ensure!(is_available(input, block, index), "{:?} uses {:?} too early", graph[value], graph[input]);
            }
        }
    }
    Ok(())
}

fn verify_edges(graph: &Graph, id: BlockId, ranks: &[u32]) -> Result<(), String> {
    let block = &graph[id];
    for &from in &block.predecessors {
        ensure!(ranks[from.index()] != u32::MAX, "{id:?} follows the unreachable {from:?}");
        ensure!(
            graph[from].successors.iter().filter(|&&to| to == id).count() == 1,
            "{from:?} does not lead once to {id:?}"
        );
    }
    ensure!(block.successors.iter().all(|&to| graph[to].predecessors.contains(&id)), "{id:?} has a one-way edge");
    ensure!(
        block.phis.iter().all(|&phi| graph[phi].inputs.len() == block.predecessors.len()),
        "{id:?} has a short phi"
    );
    let is_well_ended = match graph.ending(id).op {
        Op::Goto => block.successors.len() == 1,
        Op::If(_) => block.successors.len() == 2,
        Op::Switch(_) => block.successors.len() > 1,
        Op::Catch => {
            block.nodes.last().is_some_and(|&last| graph[last].op.may_throw())
                && graph[block.successors[1]].nodes.first().is_some_and(|&first| graph[first].op == Op::CaughtException)
        }
        Op::Return | Op::Throw | Op::Deoptimise(_) => block.successors.is_empty(),
        _ => false,
    };
    ensure!(is_well_ended, "{id:?} ends badly, with {:?}", graph.ending(id).op);
    Ok(())
}

fn verify_node(graph: &Graph, value: Value) -> Result<(), String> {
    let node = &graph[value];
    let ty = |index: usize| graph[node.inputs[index]].ty;
    let is_well_typed = match node.op {
        Op::Phi => (0..node.inputs.len()).all(|index| ty(index) == node.ty),
        Op::Binary(op) => ty(0) == node.ty && ty(1) == if op.is_shift() { Type::Int } else { node.ty },
        Op::If(_) | Op::Guard(..) => ty(0) == ty(1),
        Op::Select(_) => ty(0) == ty(1) && ty(2) == node.ty && ty(3) == node.ty,
        Op::Load(_) | Op::Store(_) => ty(0) == Type::Reference,
        _ => true,
    };
    ensure!(is_well_typed, "{node:?} has an input of the wrong type");
    ensure!(node.inputs.iter().all(|&input| graph[input].op != Op::Virtual), "{node:?} uses a removed object");
    let deoptimises = matches!(
        node.op,
        Op::Guard(_, Failure::Deoptimise(_))
            | Op::Deoptimise(_)
            | Op::CheckAssumptions
            | Op::CountIteration
            | Op::LoopEntry
            | Op::Iteration
    );
    ensure!(
        deoptimises == node.state.is_some() || node.op.is_safepoint(),
        "{node:?} has a frame state it should not, or lacks one"
    );
    if let Some(state) = node.state {
        let is_described = |used: Value| graph[state].objects.iter().any(|object| object.identity == used);
        ensure!(
            graph.uses(value).all(|used| graph[used].op != Op::Virtual || is_described(used)),
            "{node:?} lacks an object"
        );
    }
    Ok(())
}
