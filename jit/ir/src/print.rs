//! A graph as text, for dumps and snapshot tests. Values, blocks and states are numbered in order of appearance.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use crate::*;

pub struct Listing<'a> {
    graph: &'a Graph,
    env: &'a dyn Environment,
    values: FxHashMap<Value, usize>,
    objects: FxHashMap<Value, usize>,
    blocks: FxHashMap<BlockId, usize>,
}

impl<'a> Listing<'a> {
    pub fn new(graph: &'a Graph, env: &'a dyn Environment) -> Self {
        let nodes = graph.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes));
        let values = nodes.filter(|&&value| graph[value].ty != Type::Void).copied().zip(0..).collect();
        let identities = (0..graph.nodes.len() as u32).map(Value).filter(|&value| graph[value].op == Op::Virtual);
        let objects = identities.zip(0..).collect();
        Listing { graph, env, values, objects, blocks: graph.order.iter().copied().zip(0..).collect() }
    }

    fn class(&self, class: ClassId) -> String {
        String::from_utf8_lossy(self.env.class(class).name).into_owned()
    }

    fn method(&self, method: MethodId) -> String {
        let info = self.env.method(method);
        format!("{}.{}", self.class(info.holder), String::from_utf8_lossy(info.name))
    }

    fn value(&self, value: Value) -> String {
        match self.graph[value].op {
            Op::Constant(Constant::Int(n)) => n.to_string(),
            Op::Constant(Constant::Long(n)) => format!("{n}L"),
            Op::Constant(Constant::Float(bits)) => format!("{:?}f", f32::from_bits(bits)),
            Op::Constant(Constant::Double(bits)) => format!("{:?}", f64::from_bits(bits)),
            Op::Constant(Constant::Address(n)) => format!("{n}L"),
            Op::Constant(Constant::Null) => "null".into(),
            Op::Constant(Constant::Object(object)) => format!("<{}>", self.class(self.env.class_of(object))),
            Op::Constant(Constant::Class(class)) => self.class(class),
            Op::Constant(Constant::Method(method)) => self.method(method),
            Op::Virtual => format!("#{}", self.objects[&value]),
            _ => self.values.get(&value).map_or_else(|| format!("unplaced {value:?}"), |n| format!("v{n}")),
        }
    }

    fn block(&self, block: BlockId) -> String {
        self.blocks.get(&block).map_or_else(|| format!("dead {block:?}"), |n| format!("b{n}"))
    }

    fn op(&self, op: Op) -> String {
        let access = |name: &str, access: Access| {
            let order = if access.order == Order::Plain { String::new() } else { format!(" {:?}", access.order) };
            format!("{name}{order} {:?} {:?}", access.kind, access.place)
        };
        match op {
            Op::Unary(op) => format!("{op:?}"),
            Op::Binary(op) => format!("{op:?}"),
            Op::Query(query) => format!("{query:?}"),
            Op::Load(a) => access("Load", a),
            Op::Store(a) => access("Store", a),
            Op::CompareExchange(a) => access("CompareExchange", a),
            Op::Exchange(a) => access("Exchange", a),
            Op::FetchAdd(a) => access("FetchAdd", a),
            Op::Box(payload) => format!("Box {}", self.class(payload.class)),
            Op::Unbox(_, part) => format!("Unbox {part}"),
            Op::Lanes(op) => format!("{op:?}"),
            Op::New(class) => format!("New {}", self.class(class)),
            Op::NewMultiArray(class) => format!("NewMultiArray {}", self.class(class)),
            Op::Initialise(class) => format!("Initialise {}", self.class(class)),
            Op::Call(Callee::Direct(method)) => format!("Call {}", self.method(method)),
            Op::Call(Callee::Virtual(method)) => format!("CallVirtual {}", self.method(method)),
            Op::Call(Callee::Interface { resolved, .. }) => format!("CallInterface {}", self.method(resolved)),
            Op::Routine(routine) => format!("Routine {}", self.method(routine.method)),
            Op::Guard(condition, _) => format!("Guard {condition:?}"),
            Op::If(condition) => format!("If {condition:?}"),
            Op::Switch(table) => format!("Switch {:?}", self.graph.switches[table as usize]),
            op => format!("{op:?}"),
        }
    }

    fn state(&self, state: StateId) -> String {
        let slots =
            |slots: &[Option<Value>]| list(slots.iter().map(|slot| slot.map_or_else(|| "_".into(), |v| self.value(v))));
        let mut text = String::new();
        for frame in self.graph.frames(state) {
            let _ = write!(text, " @{}[{}", frame.position.bci, slots(&frame.locals));
            if !frame.stack.is_empty() {
                let _ = write!(text, " | {}", slots(&frame.stack));
            }
            text.push(']');
        }
        for object in &self.graph[state].objects {
            let fields = list(object.fields.iter().map(|field| format!("{}: {}", field.at, self.value(field.value))));
            let locks = " locked".repeat(object.locks as usize);
            let original = object.original.map(|value| format!("{} or ", self.value(value))).unwrap_or_default();
            let (identity, class) = (self.value(object.identity), self.class(object.class));
            let _ = write!(text, " {identity}={original}{class}{{{fields}}}{locks}");
        }
        text
    }

    fn node(&self, f: &mut fmt::Formatter<'_>, value: Value) -> fmt::Result {
        let node = &self.graph[value];
        f.write_str("  ")?;
        if node.ty != Type::Void {
            write!(f, "{} = ", self.value(value))?;
        }
        f.write_str(&self.op(node.op))?;
        if !node.inputs.is_empty() {
            write!(f, " {}", list(node.inputs.iter().map(|&input| self.value(input))))?;
        }
        if let Op::Guard(_, failure) = node.op {
            write!(f, " else {failure:?}")?;
        }
        if let Some(state) = node.state {
            f.write_str(&self.state(state))?;
        }
        if f.alternate() && (node.state.is_some() || node.op.is_safepoint()) {
            write!(f, "  ; {}@{}", self.method(self.graph[node.position.scope].method), node.position.bci)?;
        }
        Ok(())
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// The alternate form, `{:#}`, adds block frequencies and positions.
impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for &id in &self.graph.order {
            let block = &self.graph[id];
            write!(f, "{}:", self.block(id))?;
            if block.predecessors.len() > 1 {
                write!(f, " from {}", list(block.predecessors.iter().map(|&from| self.block(from))))?;
            }
            if f.alternate() {
                write!(f, "  ; x{:.3}", block.frequency)?;
            }
            writeln!(f)?;
            for &value in block.phis.iter().chain(&block.nodes) {
                self.node(f, value)?;
                writeln!(f)?;
            }
            self.node(f, block.terminator)?;
            if !block.successors.is_empty() {
                write!(f, " -> {}", list(block.successors.iter().map(|&to| self.block(to))))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
