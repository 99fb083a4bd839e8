//! Where values are: in a register, in a slot of the frame, or both.
//!
//! Each value has one slot for its whole life. It is stored there at most once on any path, when a call or a guard first
//! needs that, and loaded again only when it is next used. The collector and deoptimisation read the same slots, and
//! since nothing stays in a register across a call, the register allocator has little to split.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, {self as clif},
};
use peaberry_ir::{Refusal, Type, Value};
use peaberry_runtime::code::SLOT_SIZE;

use super::{Lowering, TRUSTED, machine_type};
use crate::liveness::Interval;

/// Keeps a frame well inside the room below the stack limit, so that it needs no probes.
const MAX_SLOTS: usize = 3000;

#[derive(Clone, Copy, Default)]
pub struct Location {
    pub register: Option<clif::Value>,
    pub is_saved: bool,
}

pub struct Slots {
    area: clif::StackSlot,
    base: clif::Value,
    by_value: Vec<Option<u16>>,
    /// By slot, where the last of its values dies.
    busy_until: Vec<u32>,
}

impl Slots {
    pub fn new(cursor: &mut FuncCursor, values: usize) -> Slots {
        let area = cursor.func.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3));
        let base = cursor.ins().stack_addr(I64, area, 0);
        Slots { area, base, by_value: vec![None; values], busy_until: Vec::new() }
    }

    fn assign(&mut self, value: Value, interval: Interval, width: usize) -> u16 {
        *self.by_value[value.index()].get_or_insert_with(|| {
            let free = self.busy_until.windows(width).position(|ends| ends.iter().all(|&end| end < interval.start));
            // Past the limit the code is thrown away, so any slot will do.
            let slot = free.unwrap_or(self.busy_until.len().min(MAX_SLOTS));
            self.busy_until.resize(self.busy_until.len().max(slot + width), 0);
            self.busy_until[slot..slot + width].fill(interval.end);
            slot as u16
        })
    }

    pub fn finish(&self, function: &mut clif::Function) -> Result<clif::StackSlot, Refusal> {
        if self.busy_until.len() > MAX_SLOTS {
            return Err(Refusal(format!("more than {MAX_SLOTS} values are live at once")));
        }
        function.sized_stack_slots[self.area].size = self.busy_until.len() as u32 * SLOT_SIZE;
        Ok(self.area)
    }
}

impl Lowering<'_> {
    pub(super) fn define(&mut self, value: Value, register: clif::Value) {
        self.locations[value.index()] = Location { register: Some(register), is_saved: false };
    }

    /// The value in a register, where it stays until the next call.
    pub(super) fn value(&mut self, value: Value) -> clif::Value {
        let register = self.peek(value);
        self.locations[value.index()].register = Some(register);
        register
    }

    /// The value in a register, for a side path whose loads the main path cannot use.
    pub(super) fn peek(&mut self, value: Value) -> clif::Value {
        match self.graph.as_constant(value) {
            Some(constant) => self.constant(constant),
            None => self.locations[value.index()].register.unwrap_or_else(|| self.read_slot(value)),
        }
    }

    /// A vector takes the next slot too.
    pub(super) fn slot(&mut self, value: Value) -> u16 {
        let width = machine_type(self.graph[value].ty).bytes().div_ceil(SLOT_SIZE);
        self.slots.assign(value, self.liveness.interval(value), width as usize)
    }

    /// Slots are not aligned for vectors, and SSE faults on an operand that is wrongly said to be.
    fn slot_flags(&self, value: Value) -> MemFlagsData {
        if matches!(self.graph[value].ty, Type::Vector(_)) { MemFlagsData::new().with_notrap() } else { TRUSTED }
    }

    pub(super) fn read_slot(&mut self, value: Value) -> clif::Value {
        let offset = u32::from(self.slot(value)) * SLOT_SIZE;
        // A load that is folded into its user needs its address in a register. A shared one would be held throughout.
        let address = self.cursor.ins().stack_addr(I64, self.slots.area, 0);
        let flags = self.slot_flags(value);
        self.cursor.ins().load(machine_type(self.graph[value].ty), flags, address, offset as i32)
    }

    pub(super) fn write_slot(&mut self, value: Value, register: clif::Value) {
        let offset = u32::from(self.slot(value)) * SLOT_SIZE;
        let flags = self.slot_flags(value);
        self.cursor.ins().store(flags, register, self.slots.base, offset as i32);
    }

    /// The register of a value that is nowhere else.
    pub(super) fn unsaved(&self, value: Value) -> Option<clif::Value> {
        let location = self.locations[value.index()];
        location.register.filter(|_| !location.is_saved && !self.graph[value].op.is_floating())
    }

    pub(super) fn save(&mut self, value: Value) {
        if let Some(register) = self.unsaved(value) {
            self.write_slot(value, register);
            self.locations[value.index()].is_saved = true;
        }
    }

    /// Leaves the value in its slot alone.
    pub(super) fn evict(&mut self, value: Value) {
        self.save(value);
        self.locations[value.index()].register = None;
    }

    pub(super) fn is_reference(&self, value: Value) -> bool {
        self.graph[value].ty == Type::Reference
    }
}
