//! From bytecode to the register form, in one pass over the blocks that can be reached.
//!
//! The pass is deterministic and resolves nothing, so it can be run again to learn the state of the operand stack
//! at one point. Reference maps and deoptimisation do that, and no method pays for tables that it never needs.

use std::collections::BTreeSet;

use peaberry_classfile::{
    BasicType, BinaryOp, Code, Condition, Constant, ConstantPool, Instruction, InvokeKind, Kind, MethodDescriptor,
    Switch, access, decode, has_balanced_monitors, opcode, opcodes,
};
use peaberry_layout::FRAME_SLOTS;
use peaberry_platform::arch::IS_WEAKLY_ORDERED;
use rustc_hash::FxHashMap;

use super::Observed;
use super::op::{Op, pair};
use super::operands::{Emitter, Operand, Place};
use crate::class::Method;

/// What a second run is to find out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Probe {
    None,
    /// The stack at the instruction with this position.
    Word(usize),
    /// The position and stack before this bytecode.
    Before(u16),
    /// The position and stack of the call that this bytecode makes.
    Call(u16),
    /// The position of every bytecode.
    Starts,
}

pub(super) struct Translation {
    pub out: Emitter,
    /// The position of each block, by bytecode index.
    pub labels: FxHashMap<u16, u32>,
    pub records_monitors: bool,
    pub starts: Vec<(u32, u16)>,
}

/// A branch whose target may not have been emitted yet.
struct Jump {
    /// The instruction, and the word that takes the offset.
    from: usize,
    word: usize,
    target: u16,
}

struct Translator<'a> {
    method: &'a Method,
    pool: &'a ConstantPool<'static>,
    code: Code<'a>,
    probe: Probe,
    observed: Observed,
    records_monitors: bool,
    out: Emitter,
    is_leader: Vec<bool>,
    /// The stack on entry to each block that has been reached, and those of them not emitted yet.
    entry_stacks: FxHashMap<u16, Vec<Operand>>,
    waiting: BTreeSet<u16>,
    labels: FxHashMap<u16, u32>,
    jumps: Vec<Jump>,
    backward_jumps: Vec<Jump>,
    starts: Vec<(u32, u16)>,
    /// The position of the last bytecode.
    last_start: Option<usize>,
}

/// The locals, with the hidden one of a synchronized method.
pub(super) fn local_slots(method: &Method, code: &Code) -> usize {
    code.max_locals as usize + usize::from(method.is(access::SYNCHRONIZED))
}

/// The code must be verified, have no subroutines, and its registers must fit in 16 bits.
pub(super) fn translate(
    method: &Method,
    pool: &ConstantPool<'static>,
    code: Code,
    observed: Observed,
    probe: Probe,
) -> Translation {
    let mut is_leader = vec![false; code.bytecode.len() + 1];
    let mut lead = |bci| is_leader[usize::from(bci)] = true;
    code.handlers().for_each(|handler| [handler.start, handler.handler].into_iter().for_each(&mut lead));
    for (bci, first) in opcodes(code.bytecode) {
        if matches!(first, opcode::IFEQ..=opcode::LOOKUPSWITCH | opcode::IFNULL..) {
            decode(code.bytecode, bci).expect("the code is verified").0.targets().for_each(&mut lead);
        }
    }
    let out = Emitter {
        words: Vec::with_capacity(code.bytecode.len() / 2 + 2),
        bcis: Vec::with_capacity(code.bytecode.len() / 2 + 2),
        bci: 0,
        stack: Vec::with_capacity(code.max_stack as usize + 1),
        base: (local_slots(method, &code) + FRAME_SLOTS) as u16,
        producer: None,
        capture_at: if let Probe::Word(position) = probe { Some(position) } else { None },
        captured: None,
    };
    let mut translator = Translator {
        method,
        pool,
        code,
        probe,
        observed,
        records_monitors: !has_balanced_monitors(&code),
        out,
        is_leader,
        entry_stacks: FxHashMap::default(),
        waiting: BTreeSet::new(),
        labels: FxHashMap::default(),
        jumps: Vec::new(),
        backward_jumps: Vec::new(),
        starts: Vec::new(),
        last_start: None,
    };
    translator.run();
    let Translator { out, labels, records_monitors, starts, .. } = translator;
    Translation { out, labels, records_monitors, starts }
}

impl Translator<'_> {
    fn run(&mut self) {
        if self.method.is(access::SYNCHRONIZED) {
            self.out.emit(Op::MethodEnter, self.code.max_locals, 0, 0);
        }
        if self.observed.steps {
            self.emit_nothing();
        }
        self.emit_from(0);
        while let Some(start) = self.waiting.pop_first() {
            self.out.stack.clone_from(&self.entry_stacks[&start]);
            self.emit_from(start);
        }
        for jump in std::mem::take(&mut self.backward_jumps) {
            self.patch(&jump, self.out.words.len());
            self.out.stack.clone_from(&self.entry_stacks[&jump.target]);
            self.emit_loop(jump.target);
        }
        for jump in std::mem::take(&mut self.jumps) {
            self.patch(&jump, self.labels[&jump.target] as usize);
        }
    }

    fn emit_nothing(&mut self) {
        let at = self.out.emit(Op::Goto, 0, 0, 0);
        self.patch(&Jump { from: at, word: at, target: 0 }, at + 1);
    }

    /// Keeps the last bytecode from sharing its position with one that control can reach in another way.
    fn end_step(&mut self) {
        if self.observed.steps && self.last_start == Some(self.out.words.len()) {
            self.emit_nothing();
        }
    }

    fn patch(&mut self, jump: &Jump, position: usize) {
        let offset = position as i32 - jump.from as i32;
        self.out.words[jump.word] |= pair(if jump.word == jump.from { offset << 8 } else { offset }, 0);
    }

    /// Emits instructions until control leaves them or meets a block that is already there.
    fn emit_from(&mut self, mut bci: u16) {
        loop {
            if self.is_leader[bci as usize] {
                self.out.settle_below(0);
                self.end_step();
                if self.labels.contains_key(&bci) {
                    let at = self.out.emit(Op::Goto, 0, 0, 0);
                    return self.jumps.push(Jump { from: at, word: at, target: bci });
                }
                self.start_block(bci);
            }
            self.out.bci = bci;
            self.last_start = Some(self.out.words.len());
            // A debugger sees a variable change at its store, and no sooner.
            self.out.producer = self.out.producer.filter(|_| !self.observed.steps);
            if self.probe == Probe::Starts {
                self.starts.push((self.out.words.len() as u32, bci));
            } else if self.probe == Probe::Before(bci) {
                self.out.captured = Some((self.out.words.len(), self.out.stack.clone()));
            }
            if self.observed.instructions {
                self.out.settle_below(0);
                self.out.emit(Op::Observe, bci, 0, 0);
                self.out.data(0);
            }
            let (instruction, next) = decode(self.code.bytecode, bci).expect("the code is verified");
            self.instruction(instruction);
            if !instruction.falls_through() {
                return;
            }
            bci = next;
        }
    }

    fn start_block(&mut self, bci: u16) {
        self.out.producer = None;
        self.labels.insert(bci, self.out.words.len() as u32);
        self.waiting.remove(&bci);
        self.entry_stacks.entry(bci).or_insert_with(|| self.out.stack.clone());
        for handler in self.code.handlers().filter(|handler| handler.covers(bci)) {
            self.reach(handler.handler, &[Operand { place: Place::Own, is_reference: true }]);
        }
    }

    fn reach(&mut self, target: u16, stack: &[Operand]) {
        self.entry_stacks.entry(target).or_insert_with(|| {
            self.waiting.insert(target);
            stack.to_vec()
        });
    }

    /// Lets `word` of the instruction at `from` lead to `target`, with the stack as it is now.
    fn jump(&mut self, from: usize, word: usize, target: u16) {
        let stack = std::mem::take(&mut self.out.stack);
        self.reach(target, &stack);
        self.out.stack = stack;
        let list = if target <= self.out.bci { &mut self.backward_jumps } else { &mut self.jumps };
        list.push(Jump { from, word, target });
    }

    /// A safepoint here sees the frame as it is at the start of the target.
    fn emit_loop(&mut self, target: u16) {
        self.out.bci = target;
        let at = self.out.emit(Op::Loop, 0, target, self.out.stack.len() as u16);
        let stack = self.out.stack.clone();
        self.reach(target, &stack);
        self.jumps.push(Jump { from: at, word: at, target });
    }

    fn instruction(&mut self, instruction: Instruction) {
        use Instruction::*;
        let out = &mut self.out;
        match instruction {
            Nop => out.producer = None,
            ConstNull => out.push(Place::Constant(0), Kind::Reference),
            ConstInt(value) => out.push(Place::Constant(value), Kind::Int),
            ConstLong(value) => self.wide_constant(value, Kind::Long),
            ConstFloat(value) => out.push(Place::Constant(value.to_bits() as i32), Kind::Float),
            ConstDouble(value) => self.wide_constant(value.to_bits() as i64, Kind::Double),
            Ldc(index) | Ldc2(index) => self.load_constant(index),
            Load(kind, local) => out.push(Place::Register(local), kind),
            Store(kind, local) => self.store(kind, local),
            Iinc(local, amount) => {
                out.release_local(local, 1, 0);
                out.emit(Op::IAddConst, local, local, amount as u16);
            }
            ArrayLoad(element) => self.array_load(element),
            ArrayStore(element) => self.array_store(element),
            Pop => out.pop(1),
            Pop2 => out.pop(2),
            Dup => out.duplicate(1, 0),
            DupX1 => out.duplicate(1, 1),
            DupX2 => out.duplicate(1, 2),
            Dup2 => out.duplicate(2, 0),
            Dup2X1 => out.duplicate(2, 1),
            Dup2X2 => out.duplicate(2, 2),
            Swap => out.swap(),
            Binary(op, kind) => self.binary(op, kind),
            Neg(kind) => self.unary([Op::INeg, Op::LNeg, Op::FNeg, Op::DNeg][kind as usize], kind, kind),
            Convert(from, to) => self.convert(from, to),
            Compare { kind, unordered } => {
                let op = [Op::LCmp, Op::FCmp, Op::DCmp][kind as usize - Kind::Long as usize];
                let (left, right) = (out.source(2 * kind.slots()), out.source(kind.slots()));
                let at = out.produce(op, 2 * kind.slots(), Kind::Int, left, right);
                out.words[at] |= u64::from(unordered as u8) << 8;
            }
            If(condition, target) => self.branch(with_constant(condition), 1, Some(0), target),
            IfICmp(condition, target) => match out.small_constant(1) {
                Some(constant) => self.branch(with_constant(condition), 2, Some(constant), target),
                None => self.branch(with_register(condition), 2, None, target),
            },
            IfACmp(Condition::Eq, target) => self.branch(Op::IfSame, 2, None, target),
            IfACmp(_, target) => self.branch(Op::IfNotSame, 2, None, target),
            IfNull(Condition::Eq, target) => self.branch(Op::IfNull, 1, Some(0), target),
            IfNull(_, target) => self.branch(Op::IfNonNull, 1, Some(0), target),
            Goto(target) => {
                out.settle_below(0);
                if target <= out.bci {
                    self.end_step();
                    return self.emit_loop(target);
                }
                let at = out.emit(Op::Goto, 0, 0, 0);
                self.jump(at, at, target);
            }
            Jsr(_) | Ret(_) => unreachable!("subroutines are inlined before translation"),
            Switch(switch) => self.switch(switch),
            Return(kind) => self.return_from_method(kind),
            GetStatic(index) => self.unresolved_wide(0, self.kind_of(index)),
            PutStatic(index) => {
                let slots = self.kind_of(index).slots();
                let value = self.out.source(slots);
                self.out.emit(Op::UnresolvedWide, value, 0, 0);
                self.out.data(0);
                self.out.pop(slots);
            }
            GetField(index) => self.unary(Op::Unresolved, Kind::Reference, self.kind_of(index)),
            PutField(index) => {
                let slots = self.kind_of(index).slots();
                let (object, value) = (self.out.source(slots + 1), self.out.source(slots));
                self.out.emit(Op::Unresolved, value, object, 0);
                self.out.pop(slots + 1);
            }
            Invoke(kind, index) => self.invoke(kind, index),
            New(_) => self.unresolved_wide(0, Kind::Reference),
            NewArray(_) | ANewArray(_) => {
                self.unary(Op::UnresolvedWide, Kind::Int, Kind::Reference);
                self.out.data(0);
            }
            MultiANewArray(_, dimensions) => self.unresolved_wide(dimensions.into(), Kind::Reference),
            ArrayLength => self.unary(Op::ArrayLength, Kind::Reference, Kind::Int),
            CheckCast(_) => {
                let object = out.source(1);
                out.emit(Op::UnresolvedCheckCast, 0, object, 0);
                out.data(0);
            }
            InstanceOf(_) => {
                self.unary(Op::UnresolvedInstanceOf, Kind::Reference, Kind::Int);
                self.out.data(0);
            }
            Throw => self.consume(Op::Throw),
            MonitorEnter if self.records_monitors => self.consume(Op::RecordedEnter),
            MonitorExit if self.records_monitors => self.consume(Op::RecordedExit),
            MonitorEnter => self.consume(Op::MonitorEnter),
            MonitorExit => self.consume(Op::MonitorExit),
        }
    }

    fn store(&mut self, kind: Kind, local: u16) {
        if self.out.store(kind, local) && self.probe == Probe::Before(self.out.bci) {
            // No instruction is left to do the store, so whoever resumes here does it.
            let (_, stack) = self.out.captured.as_mut().expect("the probe has just fired");
            let slot = stack.len() - kind.slots() as usize;
            stack[slot].place = Place::Register(local);
        }
    }

    /// The kind of a field or a dynamically-computed constant.
    fn kind_of(&self, index: u16) -> Kind {
        self.pool
            .descriptor(index)
            .and_then(|descriptor| BasicType::of(descriptor).kind())
            .expect("the code is verified")
    }

    fn wide_constant(&mut self, bits: i64, kind: Kind) {
        match i32::try_from(bits) {
            Ok(small) => self.out.push(Place::Constant(small), kind),
            Err(_) => {
                self.out.produce(Op::ConstWide, 0, kind, 0, 0);
                self.out.data(bits as u64);
            }
        }
    }

    fn load_constant(&mut self, index: u16) {
        match self.pool.get(index) {
            Some(Constant::Integer(value)) => self.out.push(Place::Constant(value), Kind::Int),
            Some(Constant::Float(value)) => self.out.push(Place::Constant(value.to_bits() as i32), Kind::Float),
            Some(Constant::Long(value)) => self.wide_constant(value, Kind::Long),
            Some(Constant::Double(value)) => self.wide_constant(value.to_bits() as i64, Kind::Double),
            Some(Constant::Dynamic { .. }) => self.unresolved_wide(0, self.kind_of(index)),
            _ => self.unresolved_wide(0, Kind::Reference),
        }
    }

    /// An instruction whose `slots` operands lie in order from register `b`.
    fn unresolved_wide(&mut self, slots: u16, result: Kind) {
        let first = self.out.slot(slots);
        self.out.settle_range(first..self.out.stack.len());
        self.out.produce(Op::UnresolvedWide, slots, result, self.out.own_register(first), 0);
        self.out.data(0);
    }

    fn unary(&mut self, op: Op, from: Kind, to: Kind) {
        let source = self.out.source(from.slots());
        self.out.produce(op, from.slots(), to, source, 0);
    }

    fn consume(&mut self, op: Op) {
        let object = self.out.source(1);
        self.out.emit(op, 0, object, 0);
        self.out.pop(1);
    }

    fn binary(&mut self, op: BinaryOp, kind: Kind) {
        use Op::*;
        let right_slots = if op.is_shift() { 1 } else { kind.slots() };
        let slots = kind.slots() + right_slots;
        let constant = self.out.small_constant(right_slots);
        let constant = if op == BinaryOp::Sub { constant.and_then(i16::checked_neg) } else { constant };
        let with_constant = match (kind, op) {
            (Kind::Int, BinaryOp::Add | BinaryOp::Sub) => Some(IAddConst),
            (Kind::Int, BinaryOp::Mul) => Some(IMulConst),
            (Kind::Int, BinaryOp::And) => Some(IAndConst),
            (Kind::Int, BinaryOp::Shl) => Some(IShlConst),
            (Kind::Int, BinaryOp::Shr) => Some(IShrConst),
            (Kind::Int, BinaryOp::Ushr) => Some(IUshrConst),
            (Kind::Long, BinaryOp::Add | BinaryOp::Sub) => Some(LAddConst),
            (Kind::Long, BinaryOp::Shl) => Some(LShlConst),
            (Kind::Long, BinaryOp::Shr) => Some(LShrConst),
            (Kind::Long, BinaryOp::Ushr) => Some(LUshrConst),
            _ => None,
        };
        let general: &[Op] = match kind {
            Kind::Int => &[IAdd, ISub, IMul, IDiv, IRem, IShl, IShr, IUshr, IAnd, IOr, IXor],
            Kind::Long => &[LAdd, LSub, LMul, LDiv, LRem, LShl, LShr, LUshr, LAnd, LOr, LXor],
            Kind::Float => &[FAdd, FSub, FMul, FDiv, FRem],
            _ => &[DAdd, DSub, DMul, DDiv, DRem],
        };
        let left = self.out.source(slots);
        let (op, right) = match with_constant.zip(constant) {
            Some((op, constant)) => (op, constant as u16),
            None => (general[op as usize], self.out.source(right_slots)),
        };
        self.out.produce(op, slots, kind, left, right);
    }

    fn convert(&mut self, from: Kind, to: BasicType) {
        use BasicType::*;
        let op = match (from, to) {
            (Kind::Int, Long) => Op::I2L,
            (Kind::Int, Float) => Op::I2F,
            (Kind::Int, Double) => Op::I2D,
            (Kind::Int, Byte) => Op::I2B,
            (Kind::Int, Char) => Op::I2C,
            (Kind::Int, _) => Op::I2S,
            // A frame that resumes must not find one register standing for both the long and the int.
            (Kind::Long, Int) if matches!(self.out.stack[self.out.slot(2)].place, Place::Register(_)) => Op::Move,
            // An int is the low half of its register, whatever the other half holds.
            (Kind::Long, Int) => return self.out.pop(1),
            (Kind::Long, Float) => Op::L2F,
            (Kind::Long, _) => Op::L2D,
            (Kind::Float, Int) => Op::F2I,
            (Kind::Float, Long) => Op::F2L,
            (Kind::Float, _) => Op::F2D,
            (_, Int) => Op::D2I,
            (_, Long) => Op::D2L,
            _ => Op::D2F,
        };
        self.unary(op, from, to.kind().expect("nothing converts to void"));
    }

    fn array_load(&mut self, element: BasicType) {
        let op = match element {
            BasicType::Boolean | BasicType::Byte => Op::LoadByte,
            BasicType::Char => Op::LoadChar,
            BasicType::Short => Op::LoadShort,
            BasicType::Int | BasicType::Float => Op::Load32,
            BasicType::Long | BasicType::Double => Op::Load64,
            _ => Op::LoadReference,
        };
        let (array, index) = (self.out.source(2), self.out.source(1));
        self.out.produce(op, 2, element.kind().expect("no array holds void"), array, index);
    }

    fn array_store(&mut self, element: BasicType) {
        let op = match element {
            BasicType::Boolean | BasicType::Byte => Op::StoreByte,
            BasicType::Char | BasicType::Short => Op::Store16,
            BasicType::Int | BasicType::Float => Op::Store32,
            BasicType::Long | BasicType::Double => Op::Store64,
            _ => Op::StoreReference,
        };
        let slots = element.slots();
        let (array, index, value) = (self.out.source(slots + 2), self.out.source(slots + 1), self.out.source(slots));
        self.out.emit(op, value, array, index);
        self.out.pop(slots + 2);
    }

    fn branch(&mut self, op: Op, slots: u16, constant: Option<i16>, target: u16) {
        self.out.settle_below(slots);
        let left = self.out.source(slots);
        let right = constant.map_or_else(|| self.out.source(1), |constant| constant as u16);
        let at = self.out.emit(op, 0, left, right);
        self.out.data(0);
        self.out.pop(slots);
        self.jump(at, at, target);
    }

    fn switch(&mut self, switch: Switch) {
        self.out.settle_below(1);
        let key = self.out.source(1);
        let at = self.out.emit(if switch.low().is_some() { Op::TableSwitch } else { Op::LookupSwitch }, 0, key, 0);
        self.out.data(pair(switch.low().unwrap_or(0), switch.cases().len() as i32));
        self.out.pop(1);
        for target in switch.cases().map(|(_, target)| target).chain([switch.default()]) {
            self.jump(at, self.out.words.len(), target);
            self.out.data(0);
        }
        if switch.low().is_none() {
            switch.cases().for_each(|(key, _)| self.out.data(pair(key, 0)));
        }
    }

    fn invoke(&mut self, kind: InvokeKind, index: u16) {
        let descriptor = MethodDescriptor::new(self.pool.descriptor(index).expect("the code is verified"));
        let slots = descriptor.parameter_slots() as u16 + u16::from(kind.has_receiver());
        let (first, end) = (self.out.slot(slots), self.out.stack.len());
        self.out.settle_range(first..end);
        if self.observed.calls {
            self.out.emit(
                Op::Observe,
                self.out.bci,
                self.out.own_register(first),
                if kind.has_receiver() { Op::OBSERVES_RECEIVER } else { 1 },
            );
            self.out.data(0);
        }
        if self.probe == Probe::Call(self.out.bci) {
            self.out.captured = Some((self.out.words.len(), self.out.stack[..first].to_vec()));
        }
        let (arguments, appendix) = (self.out.own_register(first), self.out.own_register(end));
        match descriptor.return_type().kind() {
            Some(result) => drop(self.out.produce(Op::UnresolvedInvoke, slots, result, arguments, appendix)),
            None => {
                self.out.emit(Op::UnresolvedInvoke, arguments, arguments, appendix);
                self.out.pop(slots);
            }
        }
        self.out.data(0);
    }

    fn return_from_method(&mut self, kind: Option<Kind>) {
        let return_type = self.method.return_type;
        if matches!(return_type, BasicType::Byte | BasicType::Char | BasicType::Short) {
            self.convert(Kind::Int, return_type);
        }
        let value = kind.map_or(0, |kind| self.out.source(kind.slots()));
        if self.method.is_object_constructor() {
            self.out.emit(Op::Construct, 0, 0, 0);
            self.out.data(0);
        }
        if self.records_monitors {
            self.out.emit(Op::CheckMonitors, 0, 0, 0);
        }
        if self.method.is(access::SYNCHRONIZED) {
            self.out.emit(Op::MethodExit, self.code.max_locals, 0, 0);
        }
        // x86-64 keeps stores in order.
        if IS_WEAKLY_ORDERED && self.method.is_constructor() {
            self.out.emit(Op::Freeze, 0, 0, 0);
        }
        self.out.emit(if return_type == BasicType::Boolean { Op::ReturnBoolean } else { Op::Return }, 0, value, 0);
    }
}

fn with_register(condition: Condition) -> Op {
    [Op::IfEq, Op::IfNe, Op::IfLt, Op::IfGe, Op::IfGt, Op::IfLe][condition as usize]
}

fn with_constant(condition: Condition) -> Op {
    [Op::IfEqConst, Op::IfNeConst, Op::IfLtConst, Op::IfGeConst, Op::IfGtConst, Op::IfLeConst][condition as usize]
}
