//! Follows the fields of the objects that do not escape through the graph, and then takes the objects out.

use rustc_hash::FxHashMap;

use super::{Object, allocation};
use crate::edit::Substitution;
use crate::loops::{Loop, Loops};
use crate::*;

/// The slots of an object: how often it is locked, as a constant; the real object that it stands for, or null; its fields.
const LOCKS: usize = 0;
const ORIGINAL: usize = 1;
const FIELDS: usize = 2;

/// The value of every slot at some point. `None` where the object has not been made.
type Slots = Vec<Option<Value>>;

/// An object that turned out not to be replaceable.
type Outcome<T = ()> = Result<T, Value>;

#[derive(Clone, Copy)]
struct Placed<'a> {
    value: Value,
    object: &'a Object,
    first: usize,
    identity: Value,
}

/// A phi for a slot.
struct Merge<'a> {
    phi: Value,
    block: BlockId,
    of: Placed<'a>,
    slot: usize,
}

/// Until `commit`, it only adds nodes and states that nothing leads to.
struct Replacer<'a> {
    graph: &'a mut Graph,
    placed: Vec<Placed<'a>>,
    /// By value, an index into `placed`.
    indices: Vec<Option<u16>>,
    after: Vec<Slots>,
    /// Those of loop headers, whose back edges have not been seen.
    open: Vec<Merge<'a>>,
    phis: Vec<(BlockId, Value)>,
    appended: Vec<(BlockId, Value)>,
    removed: Vec<Value>,
    loads: Vec<(Value, Value)>,
    states: Vec<(Value, StateId)>,
    holds_allocation: bool,
}

/// Says whether a removed object held another new one. If it fails, the graph is as it was.
pub(super) fn run(graph: &mut Graph, objects: &FxHashMap<Value, Object>, loops: &Loops) -> Outcome<bool> {
    let mut indices = vec![None; graph.nodes.len()];
    let (mut placed, mut count) = (Vec::new(), 0);
    for value in graph.placed().filter(|value| objects.contains_key(value)).collect::<Vec<_>>() {
        indices[value.index()] = Some(placed.len() as u16);
        let identity = graph.add(Op::Virtual, Type::Reference, &[], Position::default());
        placed.push(Placed { value, object: &objects[&value], first: count, identity });
        count += FIELDS + objects[&value].fields.len();
    }
    let mut replacer = Replacer {
        after: vec![Slots::new(); graph.blocks.len()],
        graph,
        placed,
        indices,
        open: Vec::new(),
        phis: Vec::new(),
        appended: Vec::new(),
        removed: Vec::new(),
        loads: Vec::new(),
        states: Vec::new(),
        holds_allocation: false,
    };
    for block in replacer.graph.order.clone() {
        let mut slots = match *replacer.graph[block].predecessors {
            [] => vec![None; count],
            _ => replacer.merge(block, loops.all.iter().find(|inner| inner.header == block))?,
        };
        replacer.follow(block, &mut slots)?;
        replacer.after[block.index()] = slots;
    }
    for merge in std::mem::take(&mut replacer.open) {
        let inputs = replacer.arriving(merge.block, merge.of, merge.slot, usize::MAX)?.ok_or(merge.of.value)?;
        if merge.slot != LOCKS {
            replacer.graph[merge.phi].inputs = inputs;
        } else if inputs.iter().any(|&count| count != merge.phi) {
            return Err(merge.of.value);
        }
    }
    Ok(replacer.commit())
}

impl Placed<'_> {
    fn kind(&self, slot: usize) -> BasicType {
        match slot {
            LOCKS => BasicType::Int,
            ORIGINAL => BasicType::Reference,
            _ => self.object.fields[slot - FIELDS].1,
        }
    }

    fn slots(&self) -> std::ops::Range<usize> {
        0..FIELDS + self.object.fields.len()
    }
}

impl<'a> Replacer<'a> {
    fn find(&self, value: Value) -> Option<Placed<'a>> {
        Some(self.placed[usize::from((*self.indices.get(value.index())?)?)])
    }

    /// The value of a slot on each of the first `count` edges into a block, if it has one on all.
    fn arriving(&mut self, block: BlockId, of: Placed<'a>, slot: usize, count: usize) -> Outcome<Option<Inputs>> {
        let is_phi = self.graph[block].phis.contains(&of.value);
        let mut inputs = Inputs::new();
        for (nth, from) in self.graph[block].predecessors.clone().into_iter().enumerate().take(count) {
            let source = if is_phi { self.graph[of.value].inputs[nth] } else { of.value };
            let value = match self.find(source) {
                Some(source) => self.after[from.index()][source.first + slot],
                None if self.graph.ending(from).op != Op::Goto => return Err(of.value),
                None => Some(self.slot_of_real(source, of, slot, from)),
            };
            let Some(value) = value else { return Ok(None) };
            inputs.push(value);
        }
        Ok(Some(inputs))
    }

    /// A slot of an immutable object that has not been removed, read at the end of a block.
    fn slot_of_real(&mut self, real: Value, like: Placed<'a>, slot: usize, block: BlockId) -> Value {
        match slot {
            LOCKS => self.graph.constant(Constant::Int(0)),
            ORIGINAL => real,
            _ => {
                let (offset, kind) = like.object.fields[slot - FIELDS];
                let access = Access { immutable: true, ..Access::plain(Place::Field(offset), kind) };
                let load = self.graph.add(Op::Load(access), Type::of(kind), &[real], self.graph.ending(block).position);
                self.appended.push((block, load));
                load
            }
        }
    }

    fn merge(&mut self, block: BlockId, headed: Option<&Loop>) -> Outcome<Slots> {
        let mut slots = self.after[self.graph[block].predecessors[0].index()].clone();
        if self.graph[block].predecessors.len() == 1 && self.graph[block].phis.is_empty() {
            return Ok(slots);
        }
        let mut is_written = vec![false; slots.len()];
        for node in headed.iter().flat_map(|inner| inner.nodes(self.graph)) {
            if let (Op::Store(_), Ok(Some(slot))) = (self.graph[node].op, self.accessed(node)) {
                is_written[slot] = true;
            }
        }
        for of in self.placed.clone() {
            let is_phi = self.graph[block].phis.contains(&of.value);
            if !is_phi && slots[of.first].is_none() {
                continue;
            }
            for slot in of.slots() {
                let inputs = self.arriving(block, of, slot, if headed.is_some() { 1 } else { usize::MAX })?;
                slots[of.first + slot] = inputs.as_ref().map(|inputs| inputs[0]);
                let Some(inputs) = inputs else { continue };
                let differs = inputs.iter().any(|&input| input != inputs[0]);
                let mut phi = inputs[0];
                if slot == LOCKS && differs {
                    // An object that is no longer used may be in any state.
                    slots[of.first] = None;
                    break;
                } else if slot != LOCKS {
                    if !differs && !(headed.is_some() && (is_phi || is_written[of.first + slot])) {
                        continue;
                    }
                    phi = self.graph.add(Op::Phi, Type::of(of.kind(slot)), &inputs, Position::default());
                    self.phis.push((block, phi));
                    slots[of.first + slot] = Some(phi);
                }
                self.open.extend(headed.map(|_| Merge { phi, block, of, slot }));
            }
        }
        Ok(slots)
    }

    /// The slot that a load or store goes to, if it is that of a removed object.
    fn accessed(&self, id: Value) -> Outcome<Option<usize>> {
        let node = &self.graph[id];
        let (Op::Load(access) | Op::Store(access)) = node.op else { return Ok(None) };
        let Some(of) = self.find(node.inputs[0]) else { return Ok(None) };
        let at = match (access.place, of.object.length) {
            (Place::Field(offset), None) => Some(offset.into()),
            (Place::Element, Some(_)) => self.graph.as_integer(node.inputs[1]),
            _ => None,
        };
        let is_field = |&(place, kind): &(u32, BasicType)| {
            Some(place.into()) == at
                && Type::of(kind) == Type::of(access.kind)
                && (kind.size() as u32) == (access.kind.size() as u32)
        };
        Ok(Some(of.first + FIELDS + of.object.fields.iter().position(is_field).ok_or(of.value)?))
    }

    fn follow(&mut self, block: BlockId, slots: &mut Slots) -> Outcome {
        // Guards that shared a state still do, until a slot changes.
        let mut described: Option<(StateId, Option<StateId>)> = None;
        for id in self.graph.contents(block).skip(self.graph[block].phis.len()).collect::<Vec<_>>() {
            if let Some(state) = self.graph[id].state {
                let new = match described {
                    Some((old, new)) if old == state => new,
                    _ => self.describe(state, slots)?,
                };
                described = Some((state, new));
                self.states.extend(new.map(|new| (id, new)));
            } else if let Some(of) = self.find(id) {
                for slot in of.slots() {
                    slots[of.first + slot] = Some(self.graph.constant(Constant::zero(Type::of(of.kind(slot)))));
                }
                self.removed.push(id);
            } else if let Some(of) = self.graph[id].inputs.first().and_then(|&first| self.find(first)) {
                self.apply(id, of, slots)?;
                described = None;
            }
        }
        Ok(())
    }

    /// Does to the slots what a node does to its object.
    fn apply(&mut self, id: Value, of: Placed<'a>, slots: &mut Slots) -> Outcome {
        let op = self.graph[id].op;
        let locks = slots[of.first + LOCKS].and_then(|locks| self.graph.as_integer(locks)).ok_or(of.value)?;
        let may_be_real = of.object.is_immutable && self.graph[of.value].op == Op::Phi;
        match op {
            Op::Load(_) => {
                let value = self.accessed(id)?.and_then(|slot| slots[slot]).ok_or(of.value)?;
                self.loads.push((id, value));
                return Ok(());
            }
            Op::Fence(_) => {}
            _ if may_be_real => return Err(of.value),
            Op::Store(access) => {
                let value = self.graph[id].inputs[access.place.operands()];
                self.holds_allocation |= allocation(self.graph, value).is_some();
                slots[self.accessed(id)?.ok_or(of.value)?] = Some(value);
            }
            Op::MonitorExit if locks == 0 => return Err(of.value),
            _ => {
                let locks = locks as i32 + if op == Op::MonitorEnter { 1 } else { -1 };
                slots[of.first + LOCKS] = Some(self.graph.constant(Constant::Int(locks)));
            }
        }
        self.removed.push(id);
        Ok(())
    }

    /// A copy of a state with the removed objects that it refers to, if there are any.
    fn describe(&mut self, state: StateId, slots: &Slots) -> Outcome<Option<StateId>> {
        let mut objects: Vec<VirtualObject> = Vec::new();
        for of in self.graph.frames(state).flat_map(FrameState::values).filter_map(|value| self.find(value)) {
            if objects.iter().any(|object| object.identity == of.identity) {
                continue;
            }
            let locks = slots[of.first + LOCKS].and_then(|locks| self.graph.as_integer(locks)).ok_or(of.value)? as u32;
            let set = |slot: usize| {
                let zero = Constant::zero(Type::of(of.kind(slot)));
                slots[of.first + slot].filter(|&value| self.graph.as_constant(value) != Some(zero))
            };
            let fields = of.object.fields.iter().zip(FIELDS..);
            let fields =
                fields.filter_map(|(&(at, kind), slot)| Some(VirtualField { at, kind, value: set(slot)? })).collect();
            let Object { class, length, .. } = *of.object;
            objects.push(VirtualObject {
                identity: of.identity,
                original: set(ORIGINAL),
                class,
                length,
                fields,
                locks,
            });
        }
        Ok((!objects.is_empty()).then(|| {
            let mut copy = self.graph[state].clone();
            copy.objects.extend(objects);
            self.graph.add_state(copy)
        }))
    }

    fn commit(self) -> bool {
        let graph = self.graph;
        let mut substitution = Substitution::new(graph);
        self.placed.iter().for_each(|of| substitution.insert(of.value, of.identity));
        self.phis.into_iter().for_each(|(block, phi)| graph[block].phis.push(phi));
        self.appended.into_iter().for_each(|(block, load)| graph[block].nodes.push(load));
        self.states.into_iter().for_each(|(node, state)| graph[node].state = Some(state));
        for (load, value) in self.loads {
            // A field keeps only the low bits of what was stored.
            let Op::Load(access) = graph[load].op else { unreachable!("only loads are recorded") };
            let (op, mask) = match access.kind {
                BasicType::Byte => (Op::Unary(Unary::ExtendByte), None),
                BasicType::Short => (Op::Unary(Unary::ExtendShort), None),
                BasicType::Char => (Op::Binary(Binary::And), Some(graph.constant(Constant::Int(0xffff)))),
                _ => {
                    substitution.insert(load, value);
                    continue;
                }
            };
            (graph[load].op, graph[load].inputs) = (op, [value].into_iter().chain(mask).collect());
        }
        self.removed.iter().for_each(|&node| graph[node].become_placeholder());
        graph.retain(|value, node| node.op == Op::KeepAlive || substitution.get(value) == value);
        substitution.apply(graph);
        self.holds_allocation
    }
}
