//! The classes, methods and objects that a method's code cannot outlive.

use peaberry_ir::{Assumption, Callee, ClassId, Constant, Graph, MethodId, ObjectId, Op};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::{Relocation, Symbol, Traps};

#[derive(Default, Debug, Serialize, Deserialize)]
pub struct Names {
    pub classes: FxHashSet<ClassId>,
    pub methods: FxHashSet<MethodId>,
    pub objects: FxHashSet<ObjectId>,
}

impl Names {
    /// Only what is left in the finished graph counts, not all that the optimiser looked at.
    pub(crate) fn of(graph: &Graph, traps: &Traps, relocations: &[Relocation]) -> Names {
        let mut names = Names::default();
        names.methods.extend(graph.scopes.iter().map(|scope| scope.method));
        for block in graph.order.iter().map(|&block| &graph[block]) {
            for node in block.phis.iter().chain(&block.nodes).chain([&block.terminator]).map(|&node| &graph[node]) {
                names.add(node.op);
                node.inputs.iter().filter_map(|&input| graph.as_constant(input)).for_each(|c| names.add_constant(c));
            }
        }
        for &assumption in &graph.assumptions {
            match assumption {
                Assumption::UniqueTarget { class, resolved, target } => {
                    names.classes.insert(class);
                    names.methods.extend([resolved, target]);
                }
                Assumption::Target { call_site, .. } => _ = names.objects.insert(call_site),
            }
        }
        names.classes.extend(traps.objects.iter().map(|object| object.class));
        for symbol in relocations.iter().map(|it| it.symbol).chain(traps.symbols.iter().map(|it| it.1)) {
            match symbol {
                Symbol::Class(class) => _ = names.classes.insert(class),
                Symbol::Method(method) => _ = names.methods.insert(method),
                Symbol::Object(object) => _ = names.objects.insert(object),
                _ => {}
            }
        }
        names
    }

    fn add(&mut self, op: Op) {
        match op {
            Op::New(class) | Op::NewMultiArray(class) | Op::Initialise(class) => _ = self.classes.insert(class),
            Op::Call(Callee::Direct(method) | Callee::Virtual(method)) => _ = self.methods.insert(method),
            Op::Call(Callee::Interface { resolved, interface }) => {
                self.methods.insert(resolved);
                self.classes.insert(interface);
            }
            _ => {}
        }
    }

    fn add_constant(&mut self, constant: Constant) {
        match constant {
            Constant::Class(class) => _ = self.classes.insert(class),
            Constant::Method(method) => _ = self.methods.insert(method),
            Constant::Object(object) => _ = self.objects.insert(object),
            _ => {}
        }
    }
}
