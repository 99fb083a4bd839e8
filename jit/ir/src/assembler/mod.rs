//! Appends nodes to a graph, simplifying as it goes: folding, value numbering, removal of repeated checks and loads.
//!
//! The bytecode parser writes through it, so that inlining sees constants and exact types at once, and later passes
//! copy a graph through it again. Blocks must be made in an order in which each follows its forward
//! predecessors. A check that is certain to fail ends the block: the methods that can do so return [`Reachable`].

mod control;
mod facts;
mod fold;
mod lanewise;
mod memory;
mod ranges;
mod wide;

pub(crate) use control::{Edge, OpenLoop};
pub(crate) use facts::Test;
pub(crate) use memory::Effects;
use rustc_hash::FxHashMap;
pub(crate) use wide::Wide;

use crate::dominators::{Dominators, Scoped};
use crate::*;

/// Control does not get past this point.
#[derive(Debug)]
pub(crate) struct Ended;

pub(crate) type Reachable<T = ()> = Result<T, Ended>;

pub(crate) struct Assembler<'e> {
    pub graph: Graph,
    pub env: &'e dyn Environment,
    /// Given to each new node.
    pub position: Position,
    block: BlockId,
    memory: memory::Memory,
    dominators: Dominators,
    numbered: Scoped<(Op, Type, [Value; 4]), Value>,
    facts: facts::Facts,
    /// The dividend and constant divisor of each remainder that has been turned into other operations.
    remainders: FxHashMap<Value, (Value, i64)>,
    /// For phis of objects, the phis of their classes.
    merged_classes: FxHashMap<Value, Value>,
}

impl<'e> Assembler<'e> {
    pub fn new(graph: Graph, env: &'e dyn Environment) -> Self {
        Assembler {
            graph,
            env,
            position: Position::default(),
            block: Graph::ENTRY,
            memory: memory::Memory::default(),
            dominators: Dominators::new(),
            numbered: Scoped::default(),
            facts: facts::Facts::default(),
            remainders: FxHashMap::default(),
            merged_classes: FxHashMap::default(),
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.graph[value].ty
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        let value = self.graph.constant(constant);
        if let Constant::Object(object) = constant
            && self.graph[value].stamp.class.is_none()
        {
            self.graph[value].stamp = Stamp::exactly(self.env.class_of(object));
        }
        value
    }

    pub fn int(&mut self, n: i32) -> Value {
        self.constant(Constant::Int(n))
    }

    /// An `Int` or a `Long`, truncated to fit.
    pub fn integer(&mut self, ty: Type, n: i64) -> Value {
        self.constant(if ty == Type::Int { Constant::Int(n as i32) } else { Constant::Long(n) })
    }

    pub fn null(&mut self) -> Value {
        self.constant(Constant::Null)
    }

    pub fn class(&mut self, class: ClassId) -> Value {
        self.constant(Constant::Class(class))
    }

    pub fn as_object(&self, value: Value) -> Option<ObjectId> {
        match self.graph[value].op {
            Op::Constant(Constant::Object(object)) => Some(object),
            _ => None,
        }
    }

    pub fn as_class(&self, value: Value) -> Option<ClassId> {
        match self.graph[value].op {
            Op::Constant(Constant::Class(class)) => Some(class),
            _ => None,
        }
    }

    /// The operand of a query.
    pub fn queried(&self, value: Value, query: Query) -> Option<Value> {
        (self.graph[value].op == Op::Query(query)).then(|| self.graph[value].inputs[0])
    }

    /// Appends a node as it is, and forgets the loads that it may change.
    pub fn append(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value {
        let value = self.graph.add(op, ty, inputs, self.position);
        self.graph[self.block].nodes.push(value);
        self.memory.apply(&self.graph, self.env, value);
        value
    }

    pub fn append_stamped(&mut self, op: Op, ty: Type, inputs: &[Value], stamp: Stamp) -> Value {
        let value = self.append(op, ty, inputs);
        self.graph[value].stamp = stamp;
        value
    }

    pub fn append_with_state(&mut self, op: Op, inputs: &[Value], state: StateId) -> Value {
        let value = self.append(op, Type::Void, inputs);
        self.graph[value].state = Some(state);
        value
    }

    fn key(op: Op, ty: Type, inputs: &[Value]) -> (Op, Type, [Value; 4]) {
        (op, ty, std::array::from_fn(|index| inputs.get(index).copied().unwrap_or_default()))
    }

    /// An equal node that every path to here has passed, if it was [remembered](Self::remember).
    pub fn find(&self, op: Op, ty: Type, inputs: &[Value]) -> Option<Value> {
        self.numbered.get(&Self::key(op, ty, inputs), self.block, &self.dominators)
    }

    pub fn remember(&mut self, value: Value) {
        let node = &self.graph[value];
        self.numbered.insert(Self::key(node.op, node.ty, &node.inputs), value, self.block);
    }

    /// Appends a node whose value depends on its inputs alone, unless there is one already.
    pub fn pure(&mut self, op: Op, ty: Type, inputs: &[Value], stamp: Stamp) -> Value {
        if stamp.min == stamp.max && matches!(ty, Type::Int | Type::Long) {
            return self.integer(ty, stamp.min);
        }
        self.find(op, ty, inputs).unwrap_or_else(|| {
            let value = self.append_stamped(op, ty, inputs, stamp);
            self.remember(value);
            value
        })
    }

    pub fn class_of(&mut self, object: Value) -> Value {
        let stamp = self.stamp(object);
        if let (Some(class), true) = (stamp.class, stamp.exact) {
            return self.class(class);
        }
        if let Op::NewArray(_) = self.graph[object].op {
            return self.graph[object].inputs[0];
        }
        let merged = self.merged_classes.get(&object).copied();
        merged.unwrap_or_else(|| self.pure(Op::Query(Query::ClassOf), Type::Int, &[object], Stamp::any(Type::Int)))
    }

    pub fn array_length(&mut self, array: Value) -> Value {
        match self.graph[array].op {
            Op::NewArray(_) => self.graph[array].inputs[1],
            Op::Constant(Constant::Object(object)) if self.element_kind(array).is_some() => {
                self.constant(self.env.read(object, ARRAY_LENGTH_OFFSET, BasicType::Int))
            }
            _ => self.pure(Op::Query(Query::ArrayLength), Type::Int, &[array], Stamp::NON_NEGATIVE),
        }
    }

    /// The kind of the elements, if the value is known to be an array.
    pub fn element_kind(&self, array: Value) -> Option<BasicType> {
        self.env.class(self.stamp(array).class?).element
    }

    pub fn element_class(&mut self, class: Value) -> Value {
        match self.as_class(class).and_then(|class| self.env.class(class).element_class) {
            Some(element) => self.class(element),
            None => self.pure(Op::Query(Query::ElementClass), Type::Int, &[class], Stamp::any(Type::Int)),
        }
    }

    pub fn array_class(&mut self, class: Value) -> Value {
        match self.as_class(class).and_then(|class| self.env.array_class(class)) {
            Some(array) => self.class(array),
            None => self.pure(Op::Query(Query::ArrayClass), Type::Int, &[class], Stamp::any(Type::Int)),
        }
    }

    pub fn has_finalizer(&mut self, class: Value) -> Value {
        match self.as_class(class) {
            Some(class) => self.int(self.env.class(class).has_finalizer.into()),
            None => self.pure(Op::Query(Query::HasFinalizer), Type::Int, &[class], Stamp::range(0, 1)),
        }
    }

    pub fn mirror(&mut self, class: Value) -> Value {
        if let Some(class) = self.as_class(class) {
            return self.constant(Constant::Object(self.env.mirror(class)));
        }
        let any_mirror = self.env.mirror(self.env.known_class(KnownClass::Object));
        let stamp = Stamp::exactly(self.env.class_of(any_mirror));
        self.pure(Op::Query(Query::Mirror), Type::Reference, &[class], stamp)
    }

    /// It is made only if something needs more than its class.
    pub fn new_exception(&mut self, fault: Fault, operands: [Value; 2]) -> Value {
        let stamp = self.env.fault_class(fault).map_or(Stamp::NON_NULL, Stamp::exactly);
        self.append_stamped(Op::NewException(fault), Type::Reference, &operands, stamp)
    }

    pub fn new_array(&mut self, kind: BasicType, class: Value, length: Value) -> Value {
        let stamp = match (self.as_class(class), self.queried(class, Query::ClassOf)) {
            (Some(class), _) => Stamp::exactly(class),
            (_, Some(model)) => Stamp { non_null: true, ..self.stamp(model) },
            _ => Stamp::NON_NULL,
        };
        self.append_stamped(Op::NewArray(kind), Type::Reference, &[class, length], stamp)
    }

    /// Whether the object existed when this code was last known to be valid, so that what was assumed about the class
    /// hierarchy covers its class.
    pub fn is_vouched_for(&self, object: Value) -> bool {
        matches!(self.graph[object].op, Op::Parameter(_) | Op::OsrLocal(_) | Op::Constant(_))
            || self.stamp(object).exact
            || self.find(Op::CheckAssumptions, Type::Void, &[object]).is_some()
    }

    pub fn vouch_for(&mut self, object: Value, state: StateId) {
        if !self.is_vouched_for(object) {
            let check = self.append_with_state(Op::CheckAssumptions, &[object], state);
            self.remember(check);
        }
    }
}
