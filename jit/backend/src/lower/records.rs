//! What the VM must know about each call and trap, gathered before their addresses are.

use std::ops::Range;

use cranelift_codegen::ir::{SourceLoc, TrapCode};
use peaberry_ir::{
    ARRAY_BASE_OFFSET, BasicType, BlockId, Constant, Failure, Graph, Op, Reason, Refusal, StateId, Type, Value,
};
use peaberry_runtime::code::{Place, Position, Role};
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::Symbol;
use crate::traps::{Action, FrameRecord, ObjectRecord, Source, Traps};

/// How many trap codes Cranelift leaves to its users.
pub const TRAP_CODES: usize = 250;
/// For places that control cannot reach; it has no record.
pub const UNREACHABLE: TrapCode = TrapCode::STACK_OVERFLOW;

/// What is known of a run of instructions. Their source location is its index, which is how records find them again.
#[derive(Clone, Copy, PartialEq)]
pub struct Label {
    pub place: Place,
    pub block: BlockId,
    /// The instruction is this call.
    pub call: Option<u32>,
    /// No later trap than this one has been emitted. A trap's code is its number modulo [`TRAP_CODES`]; the label alone
    /// would not do, because a faulting load may be folded into a later instruction.
    pub latest_trap: u32,
}

impl Label {
    pub(super) const ENTRY: Self = Self { place: Place::ENTRY, block: Graph::ENTRY, call: None, latest_trap: 0 };
}

#[derive(Default)]
pub struct Records {
    pub labels: Vec<Label>,
    /// The index of the one that instructions are getting.
    present: usize,
    /// Each call's position, its range of `roots`, and the frame record of its locals.
    pub calls: Vec<(Position, Range<u32>, Option<u16>)>,
    pub roots: Vec<u16>,
    pub actions: Vec<(Position, Action)>,
    /// Complete but for the traps themselves.
    pub traps: Traps,
    frames: FxHashMap<StateId, u32>,
    constants: FxHashMap<(Option<Symbol>, u64), u16>,
    identities: FxHashMap<Value, u16>,
}

impl Records {
    pub(super) fn check_limits(&self, graph: &Graph) -> Result<(), Refusal> {
        if self.traps.constants.len().max(self.identities.len()).max(graph.scopes.len()) > usize::from(u16::MAX) {
            return Err(Refusal("its frame states are too large".into()));
        }
        Ok(())
    }

    fn add(&mut self, label: Label) -> SourceLoc {
        self.labels.push(label);
        SourceLoc::new(self.labels.len() as u32 - 1)
    }

    fn present(&self) -> Label {
        self.labels[self.present]
    }

    fn constant(&mut self, symbol: Option<Symbol>, bits: u64) -> u16 {
        *self.constants.entry((symbol, bits)).or_insert_with(|| {
            self.traps.symbols.extend(symbol.map(|symbol| (self.traps.constants.len() as u16, symbol)));
            self.traps.constants.push(bits);
            (self.traps.constants.len() - 1) as u16
        })
    }

    fn late(&mut self, symbol: Symbol) -> Source {
        Source::Constant(self.constant(Some(symbol), 0))
    }

    fn identity(&mut self, object: Value) -> u16 {
        let next = self.identities.len() as u16;
        *self.identities.entry(object).or_insert(next)
    }
}

pub fn position(at: peaberry_ir::Position) -> Position {
    Position { scope: at.scope.0, bci: at.bci }
}

impl Lowering<'_> {
    /// For the instructions from here on.
    pub(super) fn label(&mut self, label: Label) {
        use cranelift_codegen::cursor::Cursor;
        if self.records.labels.get(self.records.present) != Some(&label) {
            self.records.present = self.records.labels.len();
            self.cursor.set_srcloc(self.records.add(label));
        }
    }

    pub(super) fn label_node(&mut self, id: Value) {
        let role = match self.graph[id].op {
            Op::Parameter(_) | Op::Return => Role::Linkage,
            Op::Count(_) | Op::CountReceiver(_) => Role::Counting,
            _ => Role::Body,
        };
        let place = Place { position: position(self.graph[id].position), role };
        self.label(Label { place, block: self.block, ..self.records.present() });
    }

    /// Records a call, across which every live reference is in its slot.
    pub(super) fn record_call(&mut self, id: Value) -> SourceLoc {
        let mut roots: smallvec::SmallVec<[u16; 16]> = smallvec::SmallVec::new();
        for &value in self.liveness.across(id) {
            if self.is_reference(value) {
                roots.push(self.slot(value));
            }
        }
        roots.sort_unstable();
        let locals = self.graph[id].state.and_then(|state| self.frame_record(state).try_into().ok());
        let records = &mut self.records;
        if !records.roots.ends_with(&roots) {
            records.roots.extend(&roots);
        }
        let end = records.roots.len() as u32;
        records.calls.push((position(self.graph[id].position), end - roots.len() as u32..end, locals));
        records.add(Label { call: Some(records.calls.len() as u32 - 1), ..records.present() })
    }

    /// Records what the failure of a node does. The values that it needs must be in their slots by then.
    pub(super) fn record_trap(&mut self, id: Value) -> TrapCode {
        let node = &self.graph[id];
        let mut deoptimise = |reason, exception: Option<&Value>| Action::Deoptimise {
            reason,
            frame: self.frame_record(node.state.expect("a node that deoptimises has a state")),
            exception: exception.map_or(Source::Zero, |&exception| self.source(exception)),
        };
        let action = match node.op {
            Op::Guard(_, Failure::Deoptimise(reason)) => deoptimise(reason, None),
            Op::Deoptimise(reason) => deoptimise(reason, node.inputs.first()),
            Op::Guard(_, Failure::Throw(fault)) => {
                let mut sources = [Source::Zero; 2];
                sources
                    .iter_mut()
                    .zip(self.trap_operands(id))
                    .for_each(|(source, &value)| *source = self.source(value));
                Action::Throw(fault, sources)
            }
            Op::CountIteration => deoptimise(Reason::LongLoop, None),
            _ => deoptimise(Reason::Invalidated, None),
        };
        let code = TrapCode::unwrap_user((self.records.actions.len() % TRAP_CODES + 1) as u8);
        self.records.actions.push((position(node.position), action));
        self.label(Label { latest_trap: self.records.actions.len() as u32 - 1, ..self.records.present() });
        code
    }

    pub(super) fn record_monitor(&mut self, id: Value) {
        let node = &self.graph[id];
        let operand = self.source(node.inputs[0]);
        self.records.traps.monitors.push((position(node.position), operand));
    }

    fn source(&mut self, value: Value) -> Source {
        let node = &self.graph[value];
        let bits = match (node.op, node.ty) {
            (Op::Virtual, _) => return Source::Virtual(self.records.identity(value)),
            (Op::Constant(constant), _) => match constant {
                Constant::Object(root) => return Source::Root(self.records.constant(Some(Symbol::Object(root)), 0)),
                Constant::Null => 0,
                Constant::Int(n) => u64::from(n as u32),
                Constant::Long(n) => n as u64,
                Constant::Float(bits) => bits.into(),
                Constant::Double(bits) => bits,
                Constant::Class(class) => return self.records.late(Symbol::Class(class)),
                Constant::Method(method) => return self.records.late(Symbol::Method(method)),
                Constant::Address(address) => return self.records.late(Symbol::Wide(address)),
            },
            (_, Type::Reference) => return Source::Reference(self.slot(value)),
            (_, Type::Long | Type::Double) => return Source::Wide(self.slot(value)),
            _ => return Source::Narrow(self.slot(value)),
        };
        if bits == 0 { Source::Zero } else { Source::Constant(self.records.constant(None, bits)) }
    }

    /// Values never change slots, so one record serves every use of a state.
    fn frame_record(&mut self, id: StateId) -> u32 {
        if let Some(&record) = self.records.frames.get(&id) {
            return record;
        }
        let state = &self.graph[id];
        let caller = state.caller.map(|caller| self.frame_record(caller));
        let (first_slot, first_object) = (self.records.traps.sources.len(), self.records.traps.objects.len());
        for slot in state.locals.iter().chain(&state.stack) {
            let source = slot.map_or(Source::Zero, |value| self.source(value));
            self.records.traps.sources.push(source);
        }
        for object in &state.objects {
            let mut fields = Vec::new();
            for field in &object.fields {
                let offset = |at: u32| {
                    if object.length.is_some() { ARRAY_BASE_OFFSET + at * field.kind.size() as u32 } else { at }
                };
                let start = offset(field.at);
                if let (Type::Vector(_), Some(length)) = (self.graph[field.value].ty, object.length) {
                    // Each of its slots is a word of the array, which is padded to a whole one.
                    let words = (start..offset(length)).step_by(8).take(2).zip(self.slot(field.value)..);
                    fields.extend(words.map(|(at, slot)| (at, BasicType::Long, Source::Wide(slot))));
                } else {
                    fields.push((start, field.kind, self.source(field.value)));
                }
            }
            let (fields, identity) = (fields.into(), self.records.identity(object.identity));
            let (class, length, locks) = (object.class, object.length, object.locks);
            let original = object.original.map_or(Source::Zero, |original| self.source(original));
            self.records.traps.objects.push(ObjectRecord { identity, original, class, length, fields, locks });
        }
        let traps = &mut self.records.traps;
        traps.frames.push(FrameRecord {
            position: position(state.position),
            slots: first_slot as u32..traps.sources.len() as u32,
            locals: state.locals.len() as u32,
            caller,
            objects: first_object as u32..traps.objects.len() as u32,
        });
        let record = traps.frames.len() as u32 - 1;
        self.records.frames.insert(id, record);
        record
    }
}
