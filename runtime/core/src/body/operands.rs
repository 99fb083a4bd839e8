//! The operand stack as the translator sees it.
//!
//! Loading a local or a small constant emits nothing: the stack slot only remembers where the value is, and the
//! instruction that consumes it reads from there. A slot is *settled* into its own register when that place is about
//! to change, for a call, and at the end of a block.

use peaberry_classfile::Kind;

use super::op::{Op, encode};

/// Where the value of a stack slot is.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Place {
    /// In the slot's own register.
    Own,
    /// In a local, or in a slot further down.
    Register(u16),
    Constant(i32),
    /// Nowhere: this is the second slot of a long or double.
    Upper,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Operand {
    pub place: Place,
    pub is_reference: bool,
}

/// The words emitted so far, and the stack after them.
pub(super) struct Emitter {
    pub words: Vec<u64>,
    pub bcis: Vec<u16>,
    pub bci: u16,
    pub stack: Vec<Operand>,
    /// The register of the bottom slot.
    pub base: u16,
    /// The last instruction, if it wrote the top of the stack and can write to a local instead.
    pub producer: Option<usize>,
    /// A position at which to copy the stack to `captured`.
    pub capture_at: Option<usize>,
    pub captured: Option<(usize, Vec<Operand>)>,
}

impl Emitter {
    /// Emits an instruction while its operands are still on the stack, and returns its position.
    pub fn emit(&mut self, op: Op, a: u16, b: u16, c: u16) -> usize {
        if self.capture_at == Some(self.words.len()) {
            self.captured = Some((self.words.len(), self.stack.clone()));
        }
        self.producer = None;
        self.data(encode(op, a, b, c));
        self.words.len() - 1
    }

    pub fn data(&mut self, word: u64) {
        self.words.push(word);
        self.bcis.push(self.bci);
    }

    /// The slot `depth` slots from the top, where 1 is the top itself.
    pub fn slot(&self, depth: u16) -> usize {
        self.stack.len() - depth as usize
    }

    pub fn own_register(&self, slot: usize) -> u16 {
        self.base + slot as u16
    }

    /// A register that holds the value at `depth`.
    pub fn source(&mut self, depth: u16) -> u16 {
        let slot = self.slot(depth);
        if let Place::Register(register) = self.stack[slot].place {
            return register;
        }
        self.settle(slot);
        self.own_register(slot)
    }

    pub fn small_constant(&self, depth: u16) -> Option<i16> {
        if let Place::Constant(value) = self.stack[self.slot(depth)].place { value.try_into().ok() } else { None }
    }

    pub fn push(&mut self, place: Place, kind: Kind) {
        self.producer = None;
        self.stack.push(Operand { place, is_reference: kind == Kind::Reference });
        if kind.slots() == 2 {
            self.stack.push(Operand { place: Place::Upper, is_reference: false });
        }
    }

    pub fn pop(&mut self, slots: u16) {
        self.producer = None;
        self.stack.truncate(self.slot(slots));
    }

    /// Emits an instruction that replaces the top `slots` with its result.
    pub fn produce(&mut self, op: Op, slots: u16, result: Kind, b: u16, c: u16) -> usize {
        let at = self.emit(op, self.own_register(self.slot(slots)), b, c);
        self.pop(slots);
        self.push(Place::Own, result);
        self.producer = Some(at);
        at
    }

    /// Copies the value of a slot to a register.
    fn copy(&mut self, slot: usize, to: u16) {
        match self.stack[slot].place {
            Place::Own => drop(self.emit(Op::Move, to, self.own_register(slot), 0)),
            Place::Register(from) => drop(self.emit(Op::Move, to, from, 0)),
            Place::Constant(value) => drop(self.emit(Op::Const, to, value as u16, (value >> 16) as u16)),
            Place::Upper => {}
        }
    }

    fn settle(&mut self, slot: usize) {
        if matches!(self.stack[slot].place, Place::Register(_) | Place::Constant(_)) {
            self.copy(slot, self.own_register(slot));
            self.stack[slot].place = Place::Own;
        }
    }

    pub fn settle_range(&mut self, slots: std::ops::Range<usize>) {
        for slot in slots.clone() {
            let next = self.stack[..slots.end].get(slot + 1).map(|operand| operand.place);
            if let (Place::Register(first), Some(Place::Register(second))) = (self.stack[slot].place, next) {
                self.emit(Op::Move2, self.own_register(slot), first, second);
                (self.stack[slot].place, self.stack[slot + 1].place) = (Place::Own, Place::Own);
            }
            self.settle(slot);
        }
    }

    /// Settles all but the top `slots`.
    pub fn settle_below(&mut self, slots: u16) {
        self.settle_range(0..self.slot(slots));
    }

    /// Before `width` locals from `local` on change: settles those of the slots below the top `slots` that read them.
    pub fn release_local(&mut self, local: u16, width: u16, slots: u16) {
        for slot in 0..self.slot(slots) {
            if matches!(self.stack[slot].place, Place::Register(register) if (local..local + width).contains(&register))
            {
                self.settle(slot);
            }
        }
    }

    /// Returns whether the last instruction now writes to the local itself.
    pub fn store(&mut self, kind: Kind, local: u16) -> bool {
        self.release_local(local, kind.slots(), kind.slots());
        let producer = self.producer;
        match producer {
            Some(at) => self.words[at] = self.words[at] & !0xFFFF_0000 | u64::from(local) << 16,
            None => self.copy(self.slot(kind.slots()), local),
        }
        self.pop(kind.slots());
        producer.is_some()
    }

    /// The `dup` family: copies the top `count` slots to below the `skip` slots under them.
    pub fn duplicate(&mut self, count: u16, skip: u16) {
        self.producer = None;
        let (first, top) = (self.slot(count + skip), self.slot(count));
        for slot in top..self.stack.len() {
            let mut copy = self.stack[slot];
            if copy.place == Place::Own {
                copy.place = Place::Register(self.own_register(slot));
            }
            self.stack.push(copy);
        }
        if skip > 0 {
            // Shift everything up by `count`, then bring the copy down.
            self.settle_range(first..self.stack.len());
            let (count, end) = (count as usize, self.stack.len());
            (first..top).rev().for_each(|slot| self.move_slot(slot, slot + count));
            (0..count).for_each(|index| self.move_slot(end - count + index, first + index));
        }
    }

    pub fn swap(&mut self) {
        self.duplicate(1, 1);
        self.pop(1);
    }

    fn move_slot(&mut self, from: usize, to: usize) {
        self.copy(from, self.own_register(to));
        self.stack[to] = self.stack[from];
    }
}
