//! Removes the objects of the Vector API. They have no identity, so each use that needs one can have its own.

use rustc_hash::{FxHashMap, FxHashSet};

use super::places::{self, Handlers, Insertions, Point, Use};
use crate::edit::Substitution;
use crate::loops::Loops;
use crate::*;

pub(in crate::passes) fn has_boxes(graph: &Graph) -> bool {
    graph.placed().any(|value| payload_of(graph, value).is_some())
}

fn payload_of(graph: &Graph, value: Value) -> Option<Payload> {
    if let Op::Box(payload) = graph[value].op { Some(payload) } else { None }
}

fn is_exactly(graph: &Graph, value: Value, payload: Payload) -> bool {
    graph[value].stamp == Stamp::exactly(payload.class)
}

/// Where a loop makes a new box in each iteration, guesses that the one that it starts with is of the same class.
pub(in crate::passes) fn guess_first_boxes(graph: &mut Graph, env: &dyn Environment) -> bool {
    let payloads: FxHashSet<Payload> = graph.placed().filter_map(|value| payload_of(graph, value)).collect();
    let mut changed = false;
    for inner in Loops::find(graph).map_or(Vec::new(), |loops| loops.all) {
        let Some(marker) = inner.marker(graph).map(|marker| graph[marker].clone()) else { continue };
        for phi in graph[inner.header].phis.clone() {
            let comes_round =
                |payload: &&Payload| graph[phi].inputs[1..].iter().all(|&next| is_exactly(graph, next, **payload));
            let Some(&payload) = payloads.iter().find(comes_round) else { continue };
            if is_exactly(graph, phi, payload)
                || env.has_deoptimised(graph.site(marker.position), Reason::LoopPredicate)
            {
                continue;
            }
            let (first, failure) = (graph[phi].inputs[0], Failure::Deoptimise(Reason::LoopPredicate));
            let [null, class] =
                [Constant::Null, Constant::Class(payload.class)].map(|constant| graph.constant(constant));
            let actual = graph.add(Op::Query(Query::ClassOf), Type::Int, &[first], marker.position);
            let [is_object, is_box] =
                [(Condition::Ne, [first, null]), (Condition::Eq, [actual, class])].map(|(condition, inputs)| {
                    graph.add_node(Node {
                        op: Op::Guard(condition, failure),
                        inputs: Inputs::from_slice(&inputs),
                        ..marker
                    })
                });
            let before = graph[inner.header].predecessors[0];
            graph[before].nodes.extend([is_object, actual, is_box]);
            (graph[phi].stamp, changed) = (Stamp::exactly(payload.class), true);
        }
    }
    changed
}

/// Turns each phi of boxes into a box of phis.
pub(in crate::passes) fn split_phis(graph: &mut Graph, env: &dyn Environment) -> bool {
    let phis: Vec<_> =
        graph.order.iter().flat_map(|&block| graph[block].phis.iter().map(move |&phi| (block, phi))).collect();
    let mut chosen: FxHashMap<Value, Payload> = FxHashMap::default();
    loop {
        let before = chosen.len();
        for &(block, phi) in &phis {
            let boxed = |input: &Value| payload_of(graph, *input).or(chosen.get(input).copied());
            let payload = graph[phi].inputs.iter().find_map(boxed).filter(|&payload| is_exactly(graph, phi, payload));
            let has_room = graph[block].predecessors.iter().all(|&from| graph.ending(from).op == Op::Goto);
            chosen.extend(payload.filter(|_| has_room).map(|payload| (phi, payload)));
        }
        if chosen.len() == before {
            break;
        }
    }
    let (uses, mut handlers) = (places::uses(graph, |value| chosen.contains_key(&value)), Handlers::new(env));
    while let Some(&(_, unfit)) = phis.iter().find(|&&(block, phi)| {
        let needs_object = |used: &Use| {
            used.input.is_some() && !matches!(graph[used.user].op, Op::Unbox(..)) && !chosen.contains_key(&used.user)
        };
        chosen.contains_key(&phi)
            && uses.get(&phi).is_some_and(|uses| uses.iter().any(needs_object))
            && handlers.cover(graph, graph.start_of(block))
    }) {
        chosen.remove(&unfit);
    }
    let mut insertions = Insertions::default();
    for &(block, phi) in &phis {
        let Some(&payload) = chosen.get(&phi) else { continue };
        let (ty, position, mut parts) = (Type::Vector(payload.lane()), graph.start_of(block), Inputs::new());
        for part in 0..payload.parts() as u8 {
            let mut inputs = Inputs::new();
            for (from, object) in graph[block].predecessors.clone().into_iter().zip(graph[phi].inputs.clone()) {
                let unboxed = graph.add(Op::Unbox(payload, part), ty, &[object], graph.ending(from).position);
                graph[from].nodes.push(unboxed);
                inputs.push(unboxed);
            }
            parts.push(graph.add(Op::Phi, ty, &inputs, position));
        }
        graph[block].phis.retain(|&other| other != phi);
        graph[block].phis.extend(parts.iter().copied());
        graph[phi] = Node { op: Op::Box(payload), inputs: parts, position, ..graph[phi] };
        insertions.place(Point { block, index: 0 }, phi);
    }
    insertions.commit(graph)
}

/// Makes boxes where they are needed, if that is less often, and lets frame states describe the rest. The graph has to
/// be simplified afterwards.
pub(in crate::passes) fn remove(graph: &mut Graph, env: &dyn Environment) -> bool {
    let uses = places::uses(graph, |value| payload_of(graph, value).is_some());
    let (mut handlers, mut insertions, mut removed) = (Handlers::new(env), Insertions::default(), Vec::new());
    for block in graph.order.clone() {
        for value in graph[block]
            .nodes
            .clone()
            .into_iter()
            .filter(|&value| payload_of(graph, value).is_some())
            .collect::<Vec<_>>()
        {
            let needs: Vec<&Use> = uses.get(&value).into_iter().flatten().filter(|used| used.input.is_some()).collect();
            let cost: f32 = needs.iter().map(|used| graph[used.point.block].frequency).sum();
            let positions: Option<Vec<_>> = needs.iter().map(|used| handlers.admit(graph, used.point)).collect();
            let Some(positions) = positions.filter(|_| needs.is_empty() || cost < graph[block].frequency * 0.9) else {
                continue;
            };
            for (used, position) in needs.into_iter().zip(positions) {
                let own = insertions.add(graph, used.point, Node { position, ..graph[value].clone() });
                used.input.into_iter().for_each(|nth| graph[used.user].inputs[nth] = own);
            }
            removed.push(value);
        }
    }
    insertions.commit(graph);
    describe(graph, &removed, &uses);
    !removed.is_empty()
}

fn describe(graph: &mut Graph, removed: &[Value], uses: &FxHashMap<Value, Vec<Use>>) {
    let mut substitution = Substitution::new(graph);
    for &value in removed {
        let Op::Box(Payload { class, offset, array, kind, length }) = graph[value].op else { continue };
        let [outer, inner] = [0; 2].map(|_| graph.add(Op::Virtual, Type::Reference, &[], Position::default()));
        let part = |(nth, &value): (usize, &Value)| VirtualField {
            at: (nth * VECTOR_BYTES / kind.size()) as u32,
            kind,
            value,
        };
        let parts = graph[value].inputs.iter().enumerate().map(part).collect();
        let payload = vec![VirtualField { at: offset.into(), kind: BasicType::Reference, value: inner }];
        let objects = [(outer, class, None, payload), (inner, array, Some(length.into()), parts)].map(
            |(identity, class, length, fields)| VirtualObject {
                identity,
                original: None,
                class,
                length,
                fields,
                locks: 0,
            },
        );
        let mut described = FxHashMap::default();
        for user in uses.get(&value).into_iter().flatten().filter(|used| used.input.is_none()).map(|used| used.user) {
            let Some(old) =
                graph[user].state.filter(|&old| graph[old].objects.iter().all(|known| known.identity != outer))
            else {
                continue;
            };
            graph[user].state = Some(*described.entry(old).or_insert_with(|| {
                let mut copy = graph[old].clone();
                copy.objects.extend(objects.iter().cloned());
                graph.add_state(copy)
            }));
        }
        substitution.insert(value, outer);
        graph[value].become_placeholder();
    }
    substitution.apply(graph);
}
