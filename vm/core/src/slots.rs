//! The kind of value in each slot of a frame, by data flow over verified bytecode. The interpreter's slots are untyped.

use std::collections::BTreeSet;

use peaberry_classfile::{
    BasicType, Constant, ConstantPool, Instruction, Kind, MethodDescriptor, decode, instructions,
};
use peaberry_runtime::Body;
use rustc_hash::{FxHashMap, FxHashSet};

/// `None` stands for the second half of a long or double, and for a slot on which paths disagree.
#[derive(Clone, Default)]
pub struct Slots {
    pub locals: Vec<Option<Kind>>,
    pub stack: Vec<Option<Kind>>,
}

/// The slots where paths meet; the rest follow from those.
#[derive(Default)]
pub struct Kinds {
    at_merges: FxHashMap<u16, Slots>,
    changed: BTreeSet<u16>,
}

impl Kinds {
    pub fn of(body: &Body) -> Self {
        let (method, code) = (body.method, body.bytecode());
        let targets = instructions(code.bytecode).flat_map(|(_, instruction)| instruction.targets());
        let merges: FxHashSet<u16> = targets.chain(code.handlers().map(|handler| handler.handler)).collect();
        let mut entry = Slots::default();
        method.argument_types().filter_map(BasicType::kind).for_each(|kind| push(&mut entry.locals, kind));
        entry.locals.resize(code.max_locals.into(), None);
        let mut kinds = Self::default();
        kinds.merge(0, &entry.locals, &[]);
        while let Some(mut bci) = kinds.changed.pop_first() {
            let mut slots = kinds.at_merges[&bci].clone();
            loop {
                for handler in code.handlers().filter(|handler| handler.covers(bci)) {
                    kinds.merge(handler.handler, &slots.locals, &[Some(Kind::Reference)]);
                }
                let (instruction, next) = decode(code.bytecode, bci).expect("the code is verified");
                slots.apply(instruction, body.pool.constants());
                let joins = instruction.falls_through() && merges.contains(&next);
                for target in instruction.targets().chain(joins.then_some(next)) {
                    kinds.merge(target, &slots.locals, &slots.stack);
                }
                if joins || !instruction.falls_through() {
                    break;
                }
                bci = next;
            }
        }
        kinds
    }

    fn merge(&mut self, bci: u16, locals: &[Option<Kind>], stack: &[Option<Kind>]) {
        let known = self.at_merges.entry(bci).or_insert_with(|| {
            self.changed.insert(bci);
            Slots { locals: locals.into(), stack: stack.into() }
        });
        for (known, new) in known.locals.iter_mut().zip(locals).chain(known.stack.iter_mut().zip(stack)) {
            if known.take_if(|known| Some(*known) != *new).is_some() {
                self.changed.insert(bci);
            }
        }
    }

    /// Before an instruction that can be reached.
    pub fn at(&self, body: &Body, wanted: u16) -> Slots {
        let start = (0..=wanted).rev().find_map(|bci| Some((bci, self.at_merges.get(&bci)?.clone())));
        let (mut bci, mut slots) = start.unwrap_or((wanted, Slots::default()));
        while bci < wanted {
            let (instruction, next) = decode(body.bytecode().bytecode, bci).expect("the code is verified");
            slots.apply(instruction, body.pool.constants());
            bci = next;
        }
        slots
    }
}

fn push(slots: &mut Vec<Option<Kind>>, kind: Kind) {
    slots.extend([Some(kind), None].into_iter().take(kind.slots().into()));
}

impl Slots {
    fn apply(&mut self, instruction: Instruction, pool: &ConstantPool) {
        if let Some(shuffle) = instruction.shuffle() {
            shuffle.apply(&mut self.stack);
            return;
        }
        let (pops, pushes) = instruction.stack_effect(pool).expect("the code is verified");
        self.stack.truncate(self.stack.len().saturating_sub(pops));
        if let Instruction::Store(kind, local) = instruction {
            let local = usize::from(local);
            if let Some(before) = local.checked_sub(1) {
                self.locals[before].take_if(|kind| kind.slots() == 2);
            }
            self.locals[local..][..kind.slots().into()].fill(None);
            self.locals[local] = Some(kind);
        } else if pushes > 0 {
            push(&mut self.stack, result(instruction, pool).expect("the code is verified"));
        }
    }
}

/// What an instruction that pushes one value pushes.
fn result(instruction: Instruction, pool: &ConstantPool) -> Option<Kind> {
    use Instruction::*;
    let typed = |index| BasicType::of(pool.descriptor(index)?).kind();
    match instruction {
        ConstInt(_) | Compare { .. } | ArrayLength | InstanceOf(_) => Some(Kind::Int),
        ConstLong(_) => Some(Kind::Long),
        ConstFloat(_) => Some(Kind::Float),
        ConstDouble(_) => Some(Kind::Double),
        Load(kind, _) | Binary(_, kind) | Neg(kind) => Some(kind),
        ArrayLoad(basic_type) | Convert(_, basic_type) => basic_type.kind(),
        GetStatic(index) | GetField(index) => typed(index),
        Invoke(_, index) => MethodDescriptor::new(pool.descriptor(index)?).return_type().kind(),
        Ldc(index) | Ldc2(index) => match pool.get(index)? {
            Constant::Integer(_) => Some(Kind::Int),
            Constant::Long(_) => Some(Kind::Long),
            Constant::Float(_) => Some(Kind::Float),
            Constant::Double(_) => Some(Kind::Double),
            Constant::Dynamic { .. } => typed(index),
            _ => Some(Kind::Reference),
        },
        _ => Some(Kind::Reference),
    }
}
