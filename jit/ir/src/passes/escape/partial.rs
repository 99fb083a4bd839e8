//! Partial escape analysis: an object that escapes only on some paths is copied where it first does.
//!
//! The copy takes over from there, so the original escapes nowhere, and the next round removes it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::places::{self, Handlers, Insertions, Point, Use};
use super::{Object, allocation, harmless_inputs};
use crate::rename::{Definitions, Renaming};
use crate::*;

/// The copies together may be made this often for each time that the original would have been.
const MOST_COPIES: f32 = 0.6;
/// Each copy costs as much code as the original did.
const MOST_POINTS: usize = 4;

/// Where an object is to be copied.
struct Frontier {
    points: Vec<(Point, Position)>,
    /// The blocks that the copy is live into.
    beyond: FxHashSet<BlockId>,
}

pub(in crate::passes) fn run(graph: &mut Graph, env: &dyn Environment) -> bool {
    let homes: FxHashMap<Value, BlockId> = (graph.order.iter())
        .flat_map(|&block| graph[block].nodes.iter().map(move |&node| (node, block)))
        .filter(|&(node, block)| allocation(graph, node).is_some() && !graph[block].is_cold())
        .collect();
    let mut all: Vec<_> = places::uses(graph, |value| homes.contains_key(&value)).into_iter().collect();
    all.sort_unstable_by_key(|(value, _)| *value);
    let (mut handlers, mut insertions) = (Handlers::new(env), Insertions::default());
    for (value, uses) in all {
        if let Some(frontier) = frontier(graph, homes[&value], &uses, &mut handlers)
            && let Some(object) = allocation(graph, value).and_then(|(class, length)| Object::new(env, class, length))
        {
            copy_at(graph, value, &object, &frontier, &uses, &mut insertions);
        }
    }
    insertions.commit(graph)
}

fn escapes(graph: &Graph, used: &Use) -> bool {
    // A copy has no locks to take over.
    let keeps_original = matches!(graph[used.user].op, Op::Phi | Op::MonitorEnter | Op::MonitorExit);
    used.input.is_some_and(|nth| keeps_original || nth >= harmless_inputs(graph, &graph[used.user]))
}

fn frontier(graph: &Graph, home: BlockId, uses: &[Use], handlers: &mut Handlers<'_>) -> Option<Frontier> {
    let limit = graph[home].frequency * MOST_COPIES;
    let mut first_escapes = FxHashMap::default();
    for Point { block, index } in uses.iter().filter(|used| escapes(graph, used)).map(|used| used.point) {
        first_escapes.entry(block).and_modify(|first: &mut usize| *first = index.min(*first)).or_insert(index);
    }
    if first_escapes.is_empty() || first_escapes.contains_key(&home) {
        return None;
    }
    let (mut live_in, mut work) = (FxHashSet::default(), Vec::from_iter(uses.iter().map(|used| used.point.block)));
    while let Some(block) = work.pop() {
        if block != home && live_in.insert(block) {
            work.extend(&graph[block].predecessors);
        }
    }
    let mut beyond = FxHashSet::default();
    work.extend(first_escapes.keys());
    while let Some(block) = work.pop() {
        work.extend(graph[block].successors.iter().filter(|&&to| live_in.contains(&to) && beyond.insert(to)));
    }
    let at_uses = first_escapes.iter().filter(|(block, _)| !beyond.contains(*block));
    let edges = beyond.iter().flat_map(|&block| &graph[block].predecessors);
    let on_edges = edges.filter(|from| !beyond.contains(*from) && !first_escapes.contains_key(*from));
    let mut points: Vec<_> = at_uses.map(|(&block, &index)| Point { block, index }).collect();
    for &from in on_edges {
        points.push(Some(graph.end_of(from)).filter(|_| graph.ending(from).op == Op::Goto)?);
    }
    points.sort_unstable_by_key(|point| point.block);
    let cost: f32 = points.iter().map(|point| graph[point.block].frequency).sum();
    (points.len() <= MOST_POINTS && cost <= limit).then_some(())?;
    let points = points.into_iter().map(|point| Some((point, handlers.admit(graph, point)?)));
    Some(Frontier { points: points.collect::<Option<_>>()?, beyond })
}

fn copy_at(
    graph: &mut Graph,
    original: Value,
    object: &Object,
    frontier: &Frontier,
    uses: &[Use],
    insertions: &mut Insertions,
) {
    let is_frozen = uses.iter().any(|used| matches!(graph[used.user].op, Op::Fence(_)));
    let mut copies = Vec::new();
    for &(point, position) in &frontier.points {
        let copy = insertions.add(graph, point, Node { position, ..graph[original].clone() });
        let mut add = |graph: &mut Graph, op, ty, inputs: Inputs| {
            insertions.add(graph, point, Node { op, ty, inputs, position, state: None, stamp: Stamp::any(ty) })
        };
        for &(at, kind) in &object.fields {
            let index = object.length.map(|_| graph.constant(Constant::Int(at as i32)));
            let access = Access::plain(index.map_or(Place::Field(at), |_| Place::Element), kind);
            let value = add(graph, Op::Load(access), Type::of(kind), [original].into_iter().chain(index).collect());
            add(graph, Op::Store(access), Type::Void, [copy].into_iter().chain(index).chain([value]).collect());
        }
        if is_frozen {
            add(graph, Op::Fence(Fence::Release), Type::Void, Inputs::from_elem(copy, 1));
        }
        copies.push((point, copy));
    }
    let mut names = Definitions::new(original, copies.iter().map(|&(point, copy)| (point.block, copy)));
    let mut renamings = FxHashMap::default();
    for &Use { user, point, input } in uses {
        let here =
            copies.iter().find(|(at, _)| at.block == point.block && at.index <= point.index).map(|found| found.1);
        let name = here.or_else(|| frontier.beyond.contains(&point.block).then(|| names.at_start(graph, point.block)));
        match (name, input) {
            (Some(name), Some(nth)) => graph[user].inputs[nth] = name,
            (Some(name), None) => {
                renamings.entry(name).or_insert_with(|| Renaming::of(original, name)).apply(graph, user)
            }
            (None, _) => {}
        }
    }
}
