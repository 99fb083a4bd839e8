//! One pass over the graph, in order, that writes Cranelift's IR.
//!
//! Cranelift's time goes on blocks, instructions and values that live across calls, so this makes few of each. It
//! writes through a cursor rather than a `FunctionBuilder`: the graph is in SSA form already, and edges are left open
//! until their target is reached.

mod arithmetic;
mod calls;
mod control;
mod counts;
mod frame;
mod guards;
mod lanes;
mod memory;
mod objects;
mod records;

use control::{Edge, Header};
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::{F32, F32X4, F64, F64X2, I8X16, I16X8, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{
    InstBuilder, MemFlagsData, {self as clif},
};
use frame::{Location, Slots};
use peaberry_ir::{BasicType, BlockId, Callee, ClassId, Constant, Graph, Op, Refusal, Type, Value};
use peaberry_runtime::abi;
pub use records::{Label, Records, TRAP_CODES, UNREACHABLE, position};
use rustc_hash::FxHashMap;

pub(crate) use self::counts::count;
pub(crate) use self::objects::{first_probe, supertype_entry};
use crate::arch::MemoryModel;
use crate::liveness::Liveness;
use crate::loops::Loops;
use crate::{Helper, Linker, Symbol};

/// For memory that is known to be there.
pub const TRUSTED: MemFlagsData = MemFlagsData::trusted();

pub struct Lowered {
    pub records: Records,
    /// The one stack slot that holds all of the frame's slots.
    pub area: clif::StackSlot,
    /// By the index of Cranelift's external name.
    pub symbols: Vec<Symbol>,
    pub loops: Loops,
}

struct Lowering<'a> {
    graph: &'a Graph,
    liveness: &'a Liveness,
    loops: &'a Loops,
    linker: &'a dyn Linker,
    memory: &'a dyn MemoryModel,
    cursor: FuncCursor<'a>,
    records: Records,
    slots: Slots,
    /// By value, where it is now. Only those of live values mean anything.
    locations: Vec<Location>,
    /// By block, the edges that wait for it.
    waiting: Vec<Vec<Edge>>,
    headers: FxHashMap<BlockId, Header>,
    block: BlockId,
    /// An object allocated since the last safepoint.
    fresh: Option<Value>,
    /// The flags that make the next access to an object stand in for its null check.
    null_check: Option<MemFlagsData>,
    /// What came in registers, after the method.
    arguments: Vec<clif::Value>,
    helpers: [Option<clif::FuncRef>; Helper::ALL.len()],
    signatures: Vec<clif::SigRef>,
    symbols: Vec<Symbol>,
    globals: FxHashMap<Symbol, clif::GlobalValue>,
    /// The last array index of this block of the graph, whether it was widened with its sign, and the result.
    widened: Option<(clif::Value, bool, clif::Value)>,
}

pub fn lower(
    graph: &Graph,
    linker: &dyn Linker,
    memory: &dyn MemoryModel,
    function: &mut clif::Function,
) -> Result<Lowered, Refusal> {
    let is_quick = linker.countdown().is_some();
    let (liveness, loops) = (Liveness::new(graph), Loops::new(graph, is_quick));
    let mut cursor = FuncCursor::new(function);
    let entry = cursor.func.dfg.make_block();
    cursor.insert_block(entry);
    let mut lowering = Lowering {
        graph,
        liveness: &liveness,
        loops: &loops,
        linker,
        memory,
        slots: Slots::new(&mut cursor, graph.nodes.len()),
        cursor,
        records: Records::default(),
        locations: vec![Location::default(); graph.nodes.len()],
        waiting: std::iter::repeat_with(Vec::new).take(graph.blocks.len()).collect(),
        headers: FxHashMap::default(),
        block: Graph::ENTRY,
        fresh: None,
        null_check: None,
        arguments: Vec::new(),
        helpers: [None; Helper::ALL.len()],
        signatures: Vec::new(),
        symbols: Vec::new(),
        globals: FxHashMap::default(),
        widened: None,
    };
    lowering.label(Label::ENTRY);
    lowering.prologue(entry);
    for &block in &graph.order {
        lowering.block = block;
        if block == Graph::ENTRY || lowering.enter_block() {
            lowering.body();
        }
    }
    if lowering.waiting.iter().any(|edges| !edges.is_empty()) {
        return Err(Refusal("a loop is entered only through a handler that nothing throws to".into()));
    }
    let area = lowering.slots.finish(lowering.cursor.func)?;
    lowering.records.check_limits(graph)?;
    Ok(Lowered { records: lowering.records, area, symbols: lowering.symbols, loops })
}

fn machine_type(ty: Type) -> clif::Type {
    match ty {
        Type::Int => I32,
        Type::Long | Type::Reference => I64,
        Type::Float => F32,
        Type::Double => F64,
        Type::Vector(BasicType::Boolean | BasicType::Byte) => I8X16,
        Type::Vector(BasicType::Char | BasicType::Short) => I16X8,
        Type::Vector(BasicType::Int | BasicType::Reference) => I32X4,
        Type::Vector(BasicType::Long) => I64X2,
        Type::Vector(BasicType::Float) => F32X4,
        Type::Vector(BasicType::Double) => F64X2,
        Type::Void | Type::Vector(BasicType::Void) => unreachable!("a node without a value has no machine type"),
    }
}

impl Lowering<'_> {
    fn body(&mut self) {
        let block = &self.graph[self.block];
        self.widened = None;
        for (nth, &node) in block.nodes.iter().enumerate() {
            self.label_node(node);
            if let Some(result) = self.node(node, block.nodes.get(nth + 1).copied()) {
                self.define(node, result);
            }
        }
        self.label_node(block.terminator);
        self.terminator(block.terminator);
    }

    fn node(&mut self, id: Value, next: Option<Value>) -> Option<clif::Value> {
        let node = &self.graph[id];
        match node.op {
            Op::Parameter(nth) => return Some(self.parameter(nth.into(), node.ty)),
            Op::OsrLocal(nth) => {
                return Some(self.cursor.ins().load(
                    machine_type(node.ty),
                    TRUSTED,
                    self.arguments[0],
                    i32::from(nth) * 8,
                ));
            }
            Op::Unary(op) => return Some(self.unary(op, node)),
            Op::Binary(op) => return Some(self.binary(op, node)),
            Op::FusedMultiplyAdd => {
                let [a, b, c] = self.inputs(node);
                return Some(self.cursor.ins().fma(a, b, c));
            }
            Op::Select(condition) => {
                let (yes, no) = (self.value(node.inputs[2]), self.value(node.inputs[3]));
                let test = self.test(condition, node);
                let ins = self.cursor.ins();
                let in_lanes = matches!(node.ty, Type::Vector(_));
                return Some(if in_lanes { ins.bitselect(test, yes, no) } else { ins.select(test, yes, no) });
            }
            Op::Lanes(op) => return Some(self.lanes(op, node)),
            Op::Unbox(payload, part) => return Some(self.unbox(payload, part, node)),
            Op::Box(payload) => return Some(self.new_box(id, payload)),
            Op::Call(Callee::Foreign { is_critical }) => return self.call_foreign(id, is_critical),
            Op::Query(query) => return Some(self.query(query, node)),
            Op::Load(access) => return Some(self.load(access, node)),
            Op::CompareExchange(access) | Op::Exchange(access) | Op::FetchAdd(access) => {
                return Some(self.atomic(access, node));
            }
            Op::New(class) => return Some(self.new_instance(id, class)),
            Op::NewArray(kind) => return Some(self.new_array(id, kind)),
            Op::NewMultiArray(class) => return self.new_multi_array(id, class),
            Op::NewException(fault) => {
                let code = self.int(fault as u32);
                let mut operand = |nth: usize| match node.inputs.get(nth) {
                    Some(&input) if self.graph[input].ty == Type::Int => self.value(input),
                    _ => code,
                };
                let operands = [code, operand(0), operand(1)];
                return self.exit(id, Helper::NewException, &operands);
            }
            Op::Routine(routine) => return Some(self.routine(routine.address, node)),
            Op::Call(callee) => return self.call(id, callee),
            Op::CaughtException => {
                let exception = self.load_thread(I64, abi::THREAD_PENDING_EXCEPTION);
                let null = self.word(0);
                self.store_thread(null, abi::THREAD_PENDING_EXCEPTION);
                return Some(exception);
            }
            Op::Store(access) => self.store(access, node),
            Op::SetThread(slot) => {
                let [object] = self.inputs(node);
                self.store_thread(object, objects::offset_of(slot));
            }
            Op::Fence(fence) => self.memory.fence(&mut self.cursor, fence),
            Op::ArrayCopy(kind) => self.array_copy(kind, node),
            Op::MonitorEnter | Op::MonitorExit => self.monitor(id),
            Op::Initialise(class) => {
                let class = self.class(class);
                self.exit(id, Helper::Initialise, &[class]);
            }
            Op::Poll => self.poll(id),
            // Being an input has kept it in the reference maps.
            Op::KeepAlive => {}
            Op::Guard(condition, _) => self.guard(id, condition, next),
            Op::CountIteration => self.count_iteration(id),
            Op::Count(offset) => count(&mut self.cursor, None, offset as i32),
            Op::CountReceiver(offset) => self.count_receiver(offset, node),
            Op::CheckAssumptions => self.check_assumptions(id),
            op => unreachable!("{op:?} does not belong in the body of a block"),
        }
        None
    }

    fn inputs<const N: usize>(&mut self, node: &peaberry_ir::Node) -> [clif::Value; N] {
        std::array::from_fn(|nth| self.value(node.inputs[nth]))
    }

    fn constant(&mut self, constant: Constant) -> clif::Value {
        match constant {
            Constant::Int(n) => self.int(n as u32),
            Constant::Long(n) => self.word(n as u64),
            Constant::Float(bits) => self.cursor.ins().f32const(f32::from_bits(bits)),
            Constant::Double(bits) => self.cursor.ins().f64const(f64::from_bits(bits)),
            Constant::Null => self.word(0),
            Constant::Class(class) => self.class(class),
            Constant::Method(method) => self.narrow_symbol(Symbol::Method(method)),
            Constant::Address(address) => self.symbol(Symbol::Wide(address)),
            Constant::Object(root) => {
                let root = self.symbol(Symbol::Object(root));
                self.cursor.ins().load(I64, TRUSTED, root, 0)
            }
        }
    }

    fn name_of(&mut self, symbol: Symbol) -> clif::ExternalName {
        let name = clif::UserExternalName::new(0, self.symbols.len() as u32);
        self.symbols.push(symbol);
        clif::ExternalName::user(self.cursor.func.declare_imported_user_function(name))
    }

    fn symbol(&mut self, symbol: Symbol) -> clif::Value {
        let global = self.globals.get(&symbol).copied().unwrap_or_else(|| {
            let (name, colocated) = (self.name_of(symbol), symbol.is_narrow());
            let data = clif::GlobalValueData::Symbol { name, offset: 0.into(), colocated, tls: false };
            let global = self.cursor.func.create_global_value(data);
            self.globals.insert(symbol, global);
            global
        });
        self.cursor.ins().symbol_value(I64, global)
    }

    fn narrow_symbol(&mut self, symbol: Symbol) -> clif::Value {
        let wide = self.symbol(symbol);
        self.cursor.ins().ireduce(I32, wide)
    }

    fn class(&mut self, class: ClassId) -> clif::Value {
        self.narrow_symbol(Symbol::Class(class))
    }

    /// One that the linker has given.
    fn low_address(&mut self, address: u64) -> clif::Value {
        self.symbol(Symbol::Narrow(address as u32))
    }

    fn int(&mut self, bits: u32) -> clif::Value {
        self.cursor.ins().iconst(I32, i64::from(bits))
    }

    fn word(&mut self, bits: u64) -> clif::Value {
        self.cursor.ins().iconst(I64, bits as i64)
    }

    fn load_thread(&mut self, ty: clif::Type, offset: i32) -> clif::Value {
        let thread = self.cursor.ins().get_pinned_reg(I64);
        self.cursor.ins().load(ty, TRUSTED, thread, offset)
    }

    fn store_thread(&mut self, value: clif::Value, offset: i32) {
        let thread = self.cursor.ins().get_pinned_reg(I64);
        self.cursor.ins().store(TRUSTED, value, thread, offset);
    }

    /// A new block. It is cold if asked, or if the graph's present block is.
    fn new_block(&mut self, cold: bool) -> clif::Block {
        let block = self.cursor.func.dfg.make_block();
        self.cursor.func.layout.append_block(block);
        if cold || self.graph[self.block].is_cold() {
            self.cursor.func.layout.set_cold(block);
        }
        block
    }

    /// Branches to `unlikely` if the test holds, and goes on in a new block. Cranelift lays the second target of a
    /// branch out first.
    fn branch_away(&mut self, test: clif::Value, unlikely: clif::Block) {
        let next = self.new_block(false);
        self.cursor.ins().brif(test, unlikely, &[], next, &[]);
        self.cursor.goto_bottom(next);
    }

    fn jump(&mut self, to: clif::Block, arguments: &[clif::Value]) {
        let arguments: smallvec::SmallVec<[clif::BlockArg; 8]> = arguments.iter().map(|&value| value.into()).collect();
        self.cursor.ins().jump(to, &arguments);
    }

    fn is_tight(&self) -> bool {
        self.loops.is_tight(self.block)
    }
}
