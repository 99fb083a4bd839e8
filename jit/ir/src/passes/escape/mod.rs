//! Escape analysis: an object that no other code can see is replaced by its fields, and its monitor by a count.
//!
//! Frame states describe such objects, so one that only escapes on a path that has been pruned is removed too. An
//! object that is stored in another escapes for now, and may go in the next round, once that one has.
//!
//! A phi of objects is an object of its own, if it is their only name from there on. If their class is immutable, some
//! of them may be real, as when a box comes from a cache.

pub(super) mod boxes;
pub(super) mod partial;
mod places;
mod replace;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::loops::Loops;
use crate::stamp::is_known_to_collector;
use crate::*;

const LENGTH_LIMIT: i64 = 16;
/// Of all objects together, because each block has a copy.
const FIELD_LIMIT: usize = 600;

/// An allocation or phi that does not escape.
struct Object {
    class: ClassId,
    length: Option<u32>,
    /// The offset or index of each field, with its kind.
    fields: Vec<(u32, BasicType)>,
    is_immutable: bool,
}

struct Analysis<'a> {
    graph: &'a Graph,
    objects: FxHashMap<Value, Object>,
}

/// What a round has done.
#[derive(Default)]
pub(super) struct Progress {
    pub changed: bool,
    /// A removed object held another new one.
    pub may_continue: bool,
}

pub(super) fn has_allocations(graph: &Graph) -> bool {
    graph.placed().any(|value| allocation(graph, value).is_some())
}

/// The graph has to be simplified afterwards, which drops the exceptional edges of what was removed.
pub(super) fn run(graph: &mut Graph, env: &dyn Environment) -> Progress {
    let Some(loops) = Loops::find(graph) else { return Progress::default() };
    let mut objects = Analysis::candidates(graph, env);
    while !objects.is_empty() {
        match replace::run(graph, &objects, &loops) {
            Ok(may_continue) => return Progress { changed: true, may_continue },
            Err(unfit) => {
                let mut analysis = Analysis { graph, objects };
                analysis.objects.remove(&unfit);
                analysis.settle_phis();
                objects = analysis.objects;
            }
        }
    }
    Progress::default()
}

/// The class of a new object that is small enough to replace, and its length if it is an array.
fn allocation(graph: &Graph, value: Value) -> Option<(ClassId, Option<u32>)> {
    let node = &graph[value];
    match node.op {
        Op::New(class) => Some((class, None)),
        Op::NewArray(_) => {
            let length = graph.as_integer(node.inputs[1]).filter(|length| (0..=LENGTH_LIMIT).contains(length))?;
            Some((node.stamp.class.filter(|_| node.stamp.exact)?, Some(length as u32)))
        }
        _ => None,
    }
}

/// How many of a node's first inputs can be objects that have been removed.
fn harmless_inputs(graph: &Graph, user: &Node) -> usize {
    match user.op {
        Op::Load(access) | Op::Store(access) => match access.place {
            Place::Field(_) => 1,
            Place::Element => usize::from(graph.as_integer(user.inputs[1]).is_some()),
            Place::Beside(_) | Place::Raw => 0,
        },
        Op::MonitorEnter | Op::MonitorExit | Op::Fence(_) | Op::Phi => user.inputs.len(),
        _ => 0,
    }
}

impl Object {
    fn new(env: &dyn Environment, class: ClassId, length: Option<u32>) -> Option<Object> {
        let info = env.class(class);
        if let Some(kind) = info.element {
            return Some(Object {
                class,
                length,
                fields: (0..length?).map(|at| (at, kind)).collect(),
                is_immutable: false,
            });
        }
        if is_known_to_collector(env, class) {
            return None;
        }
        let fields = env.instance_fields(class);
        let is_immutable = fields.iter().all(|field| field.is_trusted);
        Some(Object {
            class,
            length,
            fields: fields.iter().map(|field| (field.offset, field.kind)).collect(),
            is_immutable,
        })
    }
}

impl Analysis<'_> {
    fn candidates(graph: &Graph, env: &dyn Environment) -> FxHashMap<Value, Object> {
        let mut escapes = vec![false; graph.nodes.len()];
        for user in graph.placed().map(|value| &graph[value]) {
            user.inputs[harmless_inputs(graph, user)..].iter().for_each(|input| escapes[input.index()] = true);
        }
        let mut analysis = Analysis { graph, objects: FxHashMap::default() };
        let mut budget = FIELD_LIMIT;
        for value in graph.placed().filter(|value| !escapes[value.index()]) {
            let stamp = graph[value].stamp;
            let is_merge = graph[value].op == Op::Phi && stamp.exact && stamp.non_null;
            let shape = allocation(graph, value).or(stamp.class.filter(|_| is_merge).map(|class| (class, None)));
            if let Some(object) = shape.and_then(|(class, length)| Object::new(env, class, length))
                && let Some(left) = budget.checked_sub(object.fields.len() + 2)
            {
                budget = left;
                analysis.objects.insert(value, object);
            }
        }
        analysis.settle_phis();
        if analysis.objects.keys().any(|&value| graph[value].op == Op::Phi) {
            analysis.forbid_aliases();
            analysis.settle_phis();
        }
        analysis.objects
    }

    /// A phi and its inputs are removed together or not at all, except that an immutable input may stay.
    fn settle_phis(&mut self) {
        let graph = self.graph;
        let phis = graph.order.iter().flat_map(|&block| &graph[block].phis).copied();
        let phis: Vec<_> = phis.filter(|&phi| graph[phi].ty == Type::Reference).collect();
        loop {
            let before = self.objects.len();
            for &phi in &phis {
                let inputs = &graph[phi].inputs;
                let removed = inputs.iter().filter(|input| self.objects.contains_key(input)).count();
                let is_fit = |object: &Object| removed == inputs.len() || (object.is_immutable && removed > 0);
                if !self.objects.get(&phi).is_some_and(is_fit) {
                    inputs.iter().chain([&phi]).for_each(|value| _ = self.objects.remove(value));
                }
            }
            if self.objects.len() == before {
                return;
            }
        }
    }

    /// Gives up on objects that go into a phi and can still be reached in some other way.
    fn forbid_aliases(&mut self) {
        let graph = self.graph;
        let (mut homes, mut work) = (FxHashMap::default(), Vec::new());
        for &block in &graph.order {
            for user in graph.contents(block) {
                homes.extend(self.objects.contains_key(&user).then_some((user, block)));
                for (nth, used) in graph.uses(user).enumerate().filter(|(_, used)| self.objects.contains_key(used)) {
                    work.push((used, if graph[user].op == Op::Phi { graph[block].predecessors[nth] } else { block }));
                }
            }
        }
        let mut live_in = FxHashSet::default();
        while let Some((object, block)) = work.pop() {
            if homes[&object] != block && live_in.insert((object, block)) {
                work.extend(graph[block].predecessors.iter().map(|&from| (object, from)));
            }
        }
        for &block in &graph.order {
            for &phi in &graph[block].phis {
                for (nth, &input) in graph[phi].inputs.iter().enumerate() {
                    let is_shared =
                        || graph[block].phis.iter().any(|&other| other != phi && graph[other].inputs[nth] == input);
                    if homes.contains_key(&input) && (live_in.contains(&(input, block)) || is_shared()) {
                        self.objects.remove(&input);
                    }
                }
            }
        }
    }
}
