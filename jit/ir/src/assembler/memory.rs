//! The values that fields and elements are known to hold, and what may change them.

use smallvec::SmallVec;

use super::Assembler;
use crate::*;

/// The locations that some nodes may write, or that another thread's writes may become visible in.
#[derive(Default)]
pub(crate) struct Effects {
    everything: bool,
    fields: SmallVec<[(u32, BasicType); 4]>,
    /// A bit for each kind.
    elements: u16,
}

impl Effects {
    pub fn everything() -> Effects {
        Effects { everything: true, ..Effects::default() }
    }

    fn is_empty(&self) -> bool {
        !self.everything && self.fields.is_empty() && self.elements == 0
    }

    pub fn add(&mut self, graph: &Graph, env: &dyn Environment, value: Value) {
        let node = &graph[value];
        match node.op {
            Op::Store(Access { place: Place::Field(offset), kind, .. }) => {
                let is_new = !self.everything && !self.fields.contains(&(offset, kind));
                self.fields.extend(is_new.then_some((offset, kind)));
                self.everything |= self.fields.len() > 64;
            }
            Op::Store(Access { place: Place::Element | Place::Beside(_), kind, .. }) | Op::ArrayCopy(kind) => {
                self.elements |= 1 << kind as u16;
            }
            Op::Store(_) => {
                let base = &graph[node.inputs[0]];
                if base.stamp.class.is_some_and(|class| env.class(class).element.is_some()) {
                    self.elements = u16::MAX;
                } else if base.op != Op::Constant(Constant::Null) {
                    self.everything = true;
                }
            }
            Op::Routine(Routine { writes: Writes::Elements, .. }) => self.elements = u16::MAX,
            Op::Load(Access { order: Order::Ordered | Order::Volatile, .. }) => self.everything = true,
            Op::Fence(Fence::Acquire | Fence::Full)
            | Op::CompareExchange(_)
            | Op::Exchange(_)
            | Op::FetchAdd(_)
            | Op::MonitorEnter
            | Op::Initialise(_)
            | Op::Routine(Routine { writes: Writes::Fields, .. })
            | Op::Call(_) => self.everything = true,
            _ => {}
        }
    }

    /// Whether a load may see a different value afterwards.
    pub fn changes(&self, access: Access) -> bool {
        (self.everything && !access.immutable)
            || match access.place {
                Place::Field(offset) => self.fields.contains(&(offset, access.kind)),
                Place::Element => self.elements & (1 << access.kind as u16) != 0,
                Place::Beside(_) | Place::Raw => true,
            }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Known {
    access: Access,
    /// The object, then the index or the object again.
    address: [Value; 2],
    value: Value,
}

/// The most recent last.
#[derive(Clone, Default)]
pub(super) struct Memory(Vec<Known>);

impl Memory {
    const CAPACITY: usize = 40;

    pub fn intersect(&mut self, other: &Memory) {
        self.0.retain(|known| other.0.contains(known));
    }

    pub fn forget(&mut self, effects: &Effects) {
        if !effects.is_empty() {
            self.0.retain(|known| !effects.changes(known.access));
        }
    }

    /// Forgets what a node may overwrite.
    pub fn apply(&mut self, graph: &Graph, env: &dyn Environment, value: Value) {
        let node = &graph[value];
        match node.op {
            Op::Store(access @ Access { place: Place::Field(_) | Place::Element, .. }) => {
                let address = address(&node.inputs[..access.place.operands()]);
                self.0.retain(|known| {
                    (known.access.place, known.access.kind) != (access.place, access.kind)
                        || are_apart(graph, access.place, known.address, address)
                });
            }
            _ => {
                let mut effects = Effects::default();
                effects.add(graph, env, value);
                self.forget(&effects);
            }
        }
    }

    fn learn(&mut self, access: Access, operands: &[Value], value: Value) {
        if access.order == Order::Plain && matches!(access.place, Place::Field(_) | Place::Element) {
            if self.0.len() == Memory::CAPACITY {
                self.0.remove(0);
            }
            self.0.push(Known { access, address: address(operands), value });
        }
    }
}

fn address(operands: &[Value]) -> [Value; 2] {
    [operands[0], operands[operands.len() - 1]]
}

fn are_apart(graph: &Graph, place: Place, [a, i]: [Value; 2], [b, j]: [Value; 2]) -> bool {
    // A new object is none of those that were known before it was made, and nodes are numbered as they are made.
    let is_newer = |new: Value, old: Value| {
        matches!(graph[new].op, Op::New(_) | Op::NewArray(_)) && (old < new || graph[old].op.is_floating())
    };
    let indices_differ = || match (graph.as_integer(i), graph.as_integer(j)) {
        (Some(i), Some(j)) => i != j,
        _ => {
            i != j
                && graph.split_offset(i).0 == graph.split_offset(j).0
                && graph.split_offset(i) != graph.split_offset(j)
        }
    };
    is_newer(a, b) || is_newer(b, a) || (place == Place::Element && indices_differ())
}

impl Assembler<'_> {
    /// `stamp` is what the location's declaration says of its value.
    pub fn load(&mut self, access: Access, ty: Type, operands: &[Value], stamp: Stamp) -> Value {
        let address = address(operands);
        let is_same =
            |known: &&Known| known.address == address && known.access == access && self.graph[known.value].ty == ty;
        if let Some(value) = self.memory.0.iter().rfind(is_same).map(|known| known.value) {
            if ty == Type::Reference {
                self.refine(value, stamp);
            }
            return value;
        }
        let value = self.append_stamped(Op::Load(access), ty, operands, stamp);
        self.memory.learn(access, operands, value);
        value
    }

    pub fn store(&mut self, access: Access, operands: &[Value], value: Value) {
        let inputs: Inputs = operands.iter().copied().chain([value]).collect();
        self.append(Op::Store(access), Type::Void, &inputs);
        if self.stamp(value).is_within(Stamp::of_kind(access.kind)) {
            self.memory.learn(access, operands, value);
        }
    }
}
