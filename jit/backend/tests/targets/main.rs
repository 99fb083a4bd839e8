//! Hand-made graphs, compiled for both architectures with Cranelift's verifier on.

mod aarch64;

use peaberry_backend::{
    Action, Compiler, Dispatch, Helper, Linker, MachineCode, Source, Stubs, Supertype, Table, Target,
};
use peaberry_ir::*;

const TARGETS: [&str; 2] = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"];
const METHOD: MethodId = MethodId(0x1000_0000);
const CALLEE: MethodId = MethodId(0x1000_0100);
const PRIMARY: ClassId = ClassId(0x1000_1000);
const SECONDARY: ClassId = ClassId(0x1000_2000);
const COVARIANT: ClassId = ClassId(0x1000_3000);
const PARAMETERS: [Type; 7] =
    [Type::Reference, Type::Int, Type::Long, Type::Float, Type::Double, Type::Reference, Type::Int];

struct Vm;

impl Linker for Vm {
    fn arity(&self, _: MethodId) -> usize {
        PARAMETERS.len()
    }

    fn instance_size(&self, _: ClassId) -> u32 {
        24
    }

    fn supertype(&self, class: ClassId) -> Supertype {
        match class {
            PRIMARY => Supertype::Primary { depth: 2 },
            SECONDARY => Supertype::Secondary { key: 7, is_interface: true },
            _ => Supertype::Covariant,
        }
    }

    fn dispatch(&self, callee: Callee, site: Site) -> Dispatch {
        let table = match callee {
            Callee::Interface { interface, .. } => Table::Itable { interface, key: 7, index: 1 },
            _ => Table::Vtable { index: 3 },
        };
        Dispatch { cache: 0x1100_0000, megamorphic: site.bci.is_multiple_of(2).then_some(table) }
    }

    fn invalidation_flag(&self) -> u64 {
        0x1200_0000
    }

    fn countdown(&self) -> Option<u64> {
        None
    }

    fn card_base(&self) -> i32 {
        0x4000_0000
    }

    fn deoptimisation_countdown(&self) -> Option<u64> {
        None
    }
}

/// Appends nodes to a block, each at a bytecode index of its own.
struct Sketch {
    graph: Graph,
    block: BlockId,
    parameters: Vec<Value>,
}

impl Sketch {
    fn new() -> Sketch {
        let mut sketch = Sketch { graph: Graph::new(METHOD), block: Graph::ENTRY, parameters: Vec::new() };
        sketch.parameters = (0..).zip(PARAMETERS).map(|(nth, ty)| sketch.add(Op::Parameter(nth), ty, &[])).collect();
        sketch
    }

    fn parameter(&self, ty: Type) -> Value {
        self.parameters[PARAMETERS.iter().position(|&each| each == ty).unwrap()]
    }

    fn add(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value {
        let value = self.graph.add(op, ty, inputs, Position { scope: ScopeId(0), bci: self.graph.nodes.len() as u32 });
        let block = &mut self.graph[self.block];
        match op {
            Op::Phi => block.phis.push(value),
            _ if op.is_terminator() => block.terminator = value,
            _ => block.nodes.push(value),
        }
        value
    }

    /// Stores a result, so that it is not dead.
    fn keep(&mut self, op: Op, ty: Type, inputs: &[Value]) {
        let kinds = [BasicType::Int, BasicType::Long, BasicType::Float, BasicType::Double, BasicType::Reference];
        let access = Access::plain(Place::Field(16), kinds.into_iter().find(|kind| Type::of(*kind) == ty).unwrap());
        let value = self.add(op, ty, inputs);
        self.add(Op::Store(access), Type::Void, &[self.parameters[0], value]);
    }

    fn new_block(&mut self, frequency: f32) -> BlockId {
        let block = self.graph.add_block(frequency);
        self.graph.order.push(block);
        block
    }

    fn end(&mut self, op: Op, inputs: &[Value], successors: &[BlockId]) {
        self.add(op, Type::Void, inputs);
        successors.iter().for_each(|&next| self.graph.add_edge(self.block, next));
        self.block = successors.first().copied().unwrap_or(self.block);
    }

    fn compile(&self) -> [MachineCode; 2] {
        TARGETS.map(|triple| {
            let mut compiler = Compiler::new(Target::named(triple, true).unwrap());
            compiler.compile(&self.graph, &Vm).unwrap_or_else(|why| panic!("{triple}: {why}\n{}", compiler.listing()))
        })
    }
}

fn calls(code: &MachineCode, helper: Helper) -> bool {
    code.relocations.iter().any(|relocation| relocation.symbol == peaberry_backend::Symbol::Helper(helper))
}

#[test]
fn all_arithmetic_compiles() {
    use Binary::*;
    use Condition::*;
    use Unary::*;
    let mut sketch = Sketch::new();
    let numbers = [Type::Int, Type::Long, Type::Float, Type::Double];
    for ty in numbers {
        let (a, is_integer) = (sketch.parameter(ty), matches!(ty, Type::Int | Type::Long));
        let bitwise = [UnsignedDiv, UnsignedRem, And, Or, Xor, Shl, Shr, UnsignedShr, RotateLeft, MulHigh];
        for op in [Add, Sub, Mul, Div, Rem, Min, Max].into_iter().chain(bitwise.into_iter().filter(|_| is_integer)) {
            sketch.keep(Op::Binary(op), ty, &[a, if op.is_shift() { sketch.parameter(Type::Int) } else { a }]);
        }
        let unary = if is_integer { [BitCount, LeadingZeros, TrailingZeros, ReverseBytes] } else { [Sqrt; 4] };
        [Neg, Abs].into_iter().chain(unary).for_each(|op| sketch.keep(Op::Unary(op), ty, &[a]));
        numbers.into_iter().filter(|&to| to != ty).for_each(|to| sketch.keep(Op::Unary(Convert), to, &[a]));
        let tests = if is_integer { [Eq, Lt, Le, Below, BelowEq] } else { [Eq, FloatLt, FloatLe, FloatGt, FloatGe] };
        for test in tests.into_iter().flat_map(|test| [test, test.negated()]) {
            let negated = sketch.add(Op::Unary(Neg), ty, &[a]);
            sketch.keep(Op::Select(test), ty, &[a, negated, a, negated]);
        }
    }
    let double = sketch.parameter(Type::Double);
    [Floor, Ceil, Rint].into_iter().for_each(|op| sketch.keep(Op::Unary(op), Type::Double, &[double]));
    sketch.keep(Op::FusedMultiplyAdd, Type::Double, &[double; 3]);
    sketch.end(Op::Return, &[double], &[]);
    let [x86_64, aarch64] = sketch.compile();
    assert!(calls(&x86_64, Helper::DoubleRemainder) && calls(&aarch64, Helper::DoubleRemainder));
    assert!(calls(&x86_64, Helper::Floor) && !calls(&aarch64, Helper::Floor));
}

#[test]
fn all_accesses_compile_and_none_is_a_safepoint() {
    use BasicType::*;
    let mut sketch = Sketch::new();
    let [object, index, offset] = [Type::Reference, Type::Int, Type::Long].map(|ty| sketch.parameter(ty));
    let places =
        [(Place::Field(16), vec![object]), (Place::Element, vec![object, index]), (Place::Raw, vec![object, offset])];
    for kind in [Boolean, Byte, Char, Short, Int, Long, Float, Double, Reference] {
        for (place, address) in &places {
            let with = |values: &[Value]| [address, values].concat();
            for order in [Order::Plain, Order::Ordered, Order::Volatile] {
                let access = Access { order, ..Access::plain(*place, kind) };
                let value = sketch.add(Op::Load(access), Type::of(kind), address);
                sketch.add(Op::Store(access), Type::Void, &with(&[value]));
                if matches!(kind, Int | Long | Reference) {
                    sketch.keep(Op::CompareExchange(access), Type::of(kind), &with(&[value, value]));
                    sketch.keep(Op::Exchange(access), Type::of(kind), &with(&[value]));
                }
            }
        }
        sketch.add(Op::ArrayCopy(kind), Type::Void, &[object, index, object, index, index]);
    }
    for fence in [Fence::Acquire, Fence::Release, Fence::Full] {
        sketch.add(Op::Fence(fence), Type::Void, &[]);
    }
    sketch.end(Op::Return, &[], &[]);
    for code in sketch.compile() {
        assert!(code.map.sites.is_empty() && calls(&code, Helper::CopyReferences));
    }
}

#[test]
fn every_safepoint_maps_the_references_that_outlive_it() {
    let mut sketch = Sketch::new();
    let (all, class) = (sketch.parameters.clone(), sketch.graph.constant(Constant::Class(COVARIANT)));
    let interface = Callee::Interface { resolved: CALLEE, interface: SECONDARY };
    let mut safepoints = Vec::new();
    for callee in [Callee::Direct(CALLEE), Callee::Virtual(CALLEE), Callee::Virtual(CALLEE), interface, interface] {
        safepoints.push(sketch.add(Op::Call(callee), Type::Double, &all));
    }
    safepoints.extend([
        sketch.add(Op::New(PRIMARY), Type::Reference, &[]),
        sketch.add(Op::NewArray(BasicType::Reference), Type::Reference, &[class, all[1]]),
        sketch.add(Op::NewMultiArray(COVARIANT), Type::Reference, &[all[1], all[6]]),
        sketch.add(Op::MonitorEnter, Type::Void, &[all[0]]),
        sketch.add(Op::MonitorExit, Type::Void, &[all[0]]),
        sketch.add(Op::Initialise(PRIMARY), Type::Void, &[]),
        sketch.add(Op::Poll, Type::Void, &[]),
    ]);
    sketch.add(Op::KeepAlive, Type::Void, &[all[5]]);
    sketch.end(Op::Return, &[all[0]], &[]);
    for code in sketch.compile() {
        let mut found: Vec<u32> = code.map.sites.iter().map(|site| site.position.bci).collect();
        found.sort_unstable();
        assert_eq!(found, safepoints.iter().map(|node| node.0).collect::<Vec<_>>());
        assert!(code.map.sites.iter().all(|site| code.map.roots_at(site).len() == 2));
        assert!(code.names.classes.contains(&SECONDARY) && code.names.methods.contains(&CALLEE));
    }
}

#[test]
fn only_a_caught_call_has_a_handler() {
    let mut sketch = Sketch::new();
    let (next, handler) = (sketch.new_block(1.0), sketch.new_block(0.001));
    let caught = sketch.add(Op::Call(Callee::Direct(CALLEE)), Type::Int, &[]);
    sketch.end(Op::Catch, &[], &[next, handler]);
    sketch.add(Op::Call(Callee::Direct(CALLEE)), Type::Void, &[]);
    sketch.end(Op::Return, &[caught], &[]);
    sketch.block = handler;
    let exception = sketch.add(Op::CaughtException, Type::Reference, &[]);
    sketch.end(Op::Throw, &[exception], &[]);
    for code in sketch.compile() {
        assert_eq!(code.map.sites.len(), 3);
        assert!(code.map.sites.iter().all(|site| site.handler.is_some() == (site.position.bci == caught.0)));
    }
}

/// The shift needs a copy of its operand, so the loop starts with an instruction of the register allocator's.
#[test]
fn a_sample_anywhere_in_a_loop_is_the_loops() {
    let mut sketch = Sketch::new();
    let (long, count) = (sketch.parameter(Type::Long), sketch.graph.constant(Constant::Int(29)));
    let start = sketch.add(Op::Binary(Binary::Mul), Type::Long, &[long, long]);
    let (body, exit) = (sketch.new_block(100.0), sketch.new_block(1.0));
    sketch.end(Op::Goto, &[], &[body]);
    let phi = sketch.add(Op::Phi, Type::Long, &[start]);
    let shifted = sketch.add(Op::Binary(Binary::UnsignedShr), Type::Long, &[phi, count]);
    let next = sketch.add(Op::Binary(Binary::Xor), Type::Long, &[phi, shifted]);
    sketch.graph[phi].inputs.push(next);
    sketch.end(Op::If(Condition::Lt), &[long, next], &[exit, body]);
    let nodes = phi.0..=sketch.graph[body].terminator.0;
    sketch.end(Op::Return, &[next], &[]);
    let [x86_64, _] = sketch.compile();
    let back_edge = |(at, bytes): (i32, &[u8])| match *bytes {
        [0x0F, 0x80..=0x8F, distance, 0xFF, 0xFF, 0xFF] => Some(at + 6 + i32::from(distance as i8)..at + 6),
        _ => None,
    };
    for offset in (0..).zip(x86_64.bytes.windows(6)).find_map(back_edge).unwrap() {
        assert!(nodes.contains(&x86_64.map.places.at(offset as u32).position.bci), "{offset}");
    }
}

/// More guards than Cranelift has trap codes, in and out of a loop that its optimiser works on.
#[test]
fn every_guard_finds_its_own_trap() {
    for count in [3, 700] {
        let mut sketch = Sketch::new();
        let (object, start) = (sketch.parameter(Type::Reference), sketch.parameter(Type::Int));
        let (body, exit) = (sketch.new_block(100.0), sketch.new_block(1.0));
        sketch.end(Op::Goto, &[], &[body]);
        let (phi, null) = (sketch.add(Op::Phi, Type::Int, &[start]), sketch.graph.constant(Constant::Null));
        let locals = vec![Some(object), None, Some(phi), Some(sketch.graph.constant(Constant::Object(ObjectId(64))))];
        let state = sketch.graph.add_state(FrameState { locals, ..FrameState::default() });
        let (mut guards, mut last) = (Vec::new(), object);
        for of in [PRIMARY, SECONDARY, COVARIANT].into_iter().cycle().take(count) {
            last = sketch.add(Op::Load(Access::plain(Place::Field(8), BasicType::Reference)), Type::Reference, &[last]);
            let not_null = Op::Guard(Condition::Ne, Failure::Throw(Fault::NullPointer));
            guards.push(sketch.add(not_null, Type::Void, &[last, null]));
            let classes =
                [sketch.add(Op::Query(Query::ClassOf), Type::Int, &[last]), sketch.graph.constant(Constant::Class(of))];
            let cast =
                sketch.add(Op::Guard(Condition::Subtype, Failure::Deoptimise(Reason::Check)), Type::Void, &classes);
            sketch.graph[cast].state = Some(state);
            guards.push(cast);
        }
        let next = sketch.add(Op::Binary(Binary::Add), Type::Int, &[phi, start]);
        sketch.graph[phi].inputs.push(next);
        sketch.end(Op::If(Condition::Lt), &[start, next], &[exit, body]);
        sketch.end(Op::Return, &[], &[]);
        for code in sketch.compile() {
            let mut found: Vec<u32> = code.traps.traps.iter().map(|trap| trap.position.bci).collect();
            found.sort_unstable();
            assert_eq!(found, guards.iter().map(|node| node.0).collect::<Vec<_>>());
            for trap in &code.traps.traps {
                let Action::Deoptimise { frame, .. } = trap.action else { continue };
                let slots = code.traps.slots(code.traps.chain(frame).next().unwrap());
                assert!(matches!(slots, [Source::Reference(_), Source::Zero, Source::Narrow(_), Source::Root(_)]));
            }
            assert!(code.names.objects.contains(&ObjectId(64)));
        }
    }
}

#[test]
fn stubs_are_made_for_this_machine() {
    let stubs = Stubs::generate(&Target::host(true, &[]).unwrap(), |helper| 0x1000 + helper as usize, 0x2000).unwrap();
    let is_in_a_stub = |address| stubs.symbols.iter().any(|&(_, start, size)| (start..start + size).contains(&address));
    assert!([stubs.entry_handler, stubs.itable, stubs.helper(Helper::Poll)].into_iter().all(is_in_a_stub));
    assert_eq!(stubs.helper(Helper::CopyBytes), 0x1000 + Helper::CopyBytes as usize);
}
