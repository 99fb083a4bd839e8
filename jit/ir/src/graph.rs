//! A method in SSA form: basic blocks of nodes in a fixed order.
//!
//! Invariants of a finished graph:
//! - [`Graph::order`] lists the reachable blocks in reverse postorder, so definitions come before uses, phis aside.
//!   Blocks, nodes and states that it does not lead to are garbage.
//! - The entry block has no predecessors. Two blocks are joined by at most one edge. Flow may be irreducible.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    Assumption, Binary, Constant, FrameState, MethodId, Op, Position, Scope, ScopeId, Site, Stamp, StateId, Type,
};

macro_rules! index {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    };
}
pub(crate) use index;

index!(
    /// A node, and the value it gives.
    Value,
    "v"
);
index!(
    /// An index into [`Graph::blocks`].
    BlockId,
    "b"
);

pub type Inputs = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub inputs: Inputs,
    pub position: Position,
    /// Present exactly on nodes that may deoptimise. Calls and other safepoints never do.
    pub state: Option<StateId>,
    pub stamp: Stamp,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub phis: Vec<Value>,
    /// Without the phis and the terminator.
    pub nodes: Vec<Value>,
    pub terminator: Value,
    pub predecessors: SmallVec<[BlockId; 2]>,
    pub successors: SmallVec<[BlockId; 2]>,
    /// Expected executions for each entry to the method.
    pub frequency: f32,
    /// For a loop header, that the loop ends soon enough to need no poll.
    pub(crate) is_brief: bool,
}

impl Block {
    /// Whether the block should be laid out of line.
    pub fn is_cold(&self) -> bool {
        self.frequency < 0.002
    }
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub order: Vec<BlockId>,
    pub states: Vec<FrameState>,
    pub scopes: Vec<Scope>,
    /// For each switch, keys in ascending order with an index into the block's successors.
    pub switches: Vec<Vec<(i32, u32)>>,
    /// The loop header at which on-stack replacement enters, if this graph is for that.
    pub osr_bci: Option<u32>,
    /// To be checked again when the code is installed, and to invalidate it later.
    pub assumptions: Vec<Assumption>,
    constants: FxHashMap<Constant, Value>,
}

macro_rules! indexed_by {
    ($($id:ty => $field:ident: $item:ty),*) => {$(
        impl std::ops::Index<$id> for Graph {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl std::ops::IndexMut<$id> for Graph {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.index()]
            }
        }
    )*};
}
indexed_by!(Value => nodes: Node, BlockId => blocks: Block, StateId => states: FrameState, ScopeId => scopes: Scope);

impl Graph {
    pub const ENTRY: BlockId = BlockId(0);

    /// A graph with an empty entry block.
    pub fn new(method: MethodId) -> Graph {
        let mut graph = Graph { scopes: vec![Scope { method, caller: None }], ..Graph::default() };
        // Node 0 ends every block that has not been given a terminator.
        graph.add(Op::Unreachable, Type::Void, &[], Position::default());
        graph.add_block(1.0);
        graph.order.push(Graph::ENTRY);
        graph
    }

    pub fn method(&self) -> MethodId {
        self.scopes[0].method
    }

    /// Makes a node without placing it in a block.
    pub fn add(&mut self, op: Op, ty: Type, inputs: &[Value], position: Position) -> Value {
        self.add_node(Node { op, ty, inputs: Inputs::from_slice(inputs), position, state: None, stamp: Stamp::any(ty) })
    }

    pub fn add_node(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value(self.nodes.len() as u32 - 1)
    }

    pub fn add_block(&mut self, frequency: f32) -> BlockId {
        self.blocks.push(Block { frequency, ..Block::default() });
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn add_state(&mut self, state: FrameState) -> StateId {
        self.states.push(state);
        StateId(self.states.len() as u32 - 1)
    }

    pub fn add_edge(&mut self, from: BlockId, to: BlockId) {
        self[from].successors.push(to);
        self[to].predecessors.push(from);
    }

    /// The one node for this constant.
    pub fn constant(&mut self, constant: Constant) -> Value {
        if let Some(&value) = self.constants.get(&constant) {
            return value;
        }
        let value = self.add(Op::Constant(constant), constant.ty(), &[], Position::default());
        if let Some(n) = self.as_integer(value) {
            self[value].stamp = Stamp::range(n, n);
        }
        self.constants.insert(constant, value);
        value
    }

    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        match self[value].op {
            Op::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    /// The value of an `Int` or `Long` constant.
    pub fn as_integer(&self, value: Value) -> Option<i64> {
        match self[value].op {
            Op::Constant(Constant::Int(n)) => Some(n.into()),
            Op::Constant(Constant::Long(n)) => Some(n),
            _ => None,
        }
    }

    /// A value as another plus a constant, which may be 0.
    pub fn split_offset(&self, value: Value) -> (Value, i64) {
        let node = &self[value];
        match node.op {
            Op::Binary(Binary::Add) => self.as_integer(node.inputs[1]).map_or((value, 0), |n| (node.inputs[0], n)),
            _ => (value, 0),
        }
    }

    /// Which input of `to`'s phis comes from `from`.
    pub fn predecessor_index(&self, from: BlockId, to: BlockId) -> usize {
        self[to].predecessors.iter().position(|&block| block == from).expect("the blocks are joined")
    }

    /// A frame state and its callers, innermost first.
    pub fn frames(&self, state: StateId) -> impl Iterator<Item = &FrameState> {
        std::iter::successors(Some(&self[state]), |frame| frame.caller.map(|caller| &self[caller]))
    }

    pub fn site(&self, position: Position) -> Site {
        Site { method: self[position.scope].method, bci: position.bci }
    }

    /// The method and bytecode index of a position and of its callers, innermost first.
    pub fn trace(&self, position: Position) -> impl Iterator<Item = (MethodId, u32)> {
        std::iter::successors(Some(position), |at| self[at.scope].caller).map(|at| (self[at.scope].method, at.bci))
    }

    /// Every value that a node reads, through its frame state too, with repeats.
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Value> {
        let node = &self[value];
        let frames = node.state.into_iter().flat_map(|state| self.frames(state));
        node.inputs.iter().copied().chain(frames.flat_map(FrameState::values))
    }
}
