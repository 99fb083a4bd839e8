//! Writes the copies of instructions out as bytecode.

use std::ops::Range;

use super::flow::Replica;
use super::{InlineError, RewrittenCode};
use crate::opcode::*;
use crate::{Code, Instruction, decode};

/// A branch offset to fill in once every copy has its place.
struct Patch {
    at: usize,
    /// Where the branch instruction starts.
    from: usize,
    source: usize,
    target: usize,
    wide: bool,
}

struct Layout<'a> {
    original: &'a [u8],
    replicas: &'a [Replica],
    /// Which copies have a branch that needs more than 16 bits.
    far: Vec<bool>,
    bytecode: Vec<u8>,
    /// Where each copy is, without the jump to its successor.
    spans: Vec<Range<usize>>,
    patches: Vec<Patch>,
}

impl Layout<'_> {
    fn offset(&mut self, from: usize, source: usize, target: usize, wide: bool) {
        self.patches.push(Patch { at: self.bytecode.len(), from, source, target, wide });
        self.bytecode.extend(std::iter::repeat_n(0, if wide { 4 } else { 2 }));
    }

    fn goto(&mut self, source: usize, target: usize) {
        let (from, wide) = (self.bytecode.len(), self.far[source]);
        self.bytecode.push(if wide { GOTO_W } else { GOTO });
        self.offset(from, source, target, wide);
    }

    fn write(&mut self, number: usize, following: Option<usize>) -> Result<(), InlineError> {
        use Instruction::*;
        let Replica { bci, next, ref targets, .. } = self.replicas[number];
        let (instruction, end) = decode(self.original, bci).map_err(|_| InlineError::Malformed)?;
        let bytes = &self.original[bci.into()..end.into()];
        let start = self.bytecode.len();
        match instruction {
            Ret(_) => self.bytecode.push(NOP),
            Goto(_) => self.goto(number, targets[0]),
            Jsr(_) => {
                self.bytecode.push(ACONST_NULL);
                self.goto(number, targets[0]);
            }
            If(..) | IfICmp(..) | IfACmp(..) | IfNull(..) if self.far[number] => {
                // Opposite conditions have neighbouring opcodes.
                let first = if bytes[0] >= IFNULL { IFNULL } else { IFEQ };
                self.bytecode.extend([first + ((bytes[0] - first) ^ 1), 0, 8]);
                self.goto(number, targets[0]);
            }
            If(..) | IfICmp(..) | IfACmp(..) | IfNull(..) => {
                self.bytecode.push(bytes[0]);
                self.offset(start, number, targets[0], false);
            }
            Switch(switch) => {
                self.bytecode.push(bytes[0]);
                self.bytecode.resize(self.bytecode.len().next_multiple_of(4), 0);
                self.offset(start, number, targets[0], true);
                let count = switch.cases().len() as i32;
                let header = switch.low().map_or(vec![count], |low| vec![low, low + (count - 1)]);
                self.bytecode.extend(header.into_iter().flat_map(i32::to_be_bytes));
                for ((key, _), &target) in switch.cases().zip(&targets[1..]) {
                    if switch.low().is_none() {
                        self.bytecode.extend(key.to_be_bytes());
                    }
                    self.offset(start, number, target, true);
                }
            }
            _ => self.bytecode.extend(bytes),
        }
        self.spans[number] = start..self.bytecode.len();
        if let Some(next) = next.filter(|&next| Some(next) != following) {
            self.goto(number, next);
        }
        if self.bytecode.len() > usize::from(u16::MAX) { Err(InlineError::TooLarge) } else { Ok(()) }
    }

    /// Whether every offset fitted. Those that did not will be wide next time.
    fn patch(&mut self) -> bool {
        let mut fitted = true;
        for Patch { at, from, source, target, wide } in self.patches.drain(..) {
            let offset = self.spans[target].start as i32 - from as i32;
            if wide {
                self.bytecode[at..at + 4].copy_from_slice(&offset.to_be_bytes());
            } else if let Ok(offset) = i16::try_from(offset) {
                self.bytecode[at..at + 2].copy_from_slice(&offset.to_be_bytes());
            } else {
                (self.far[source], fitted) = (true, false);
            }
        }
        fitted
    }

    /// Each original entry becomes one for every run of copies that share a handler.
    fn exception_table(&self, code: &Code<'_>, order: &[usize]) -> Result<Vec<u8>, InlineError> {
        let mut runs = vec![Vec::<(Range<usize>, usize)>::new(); code.handlers().len()];
        for &number in order {
            let span = &self.spans[number];
            for &(entry, handler) in &self.replicas[number].handlers {
                match runs[entry].last_mut() {
                    Some((run, same)) if *same == handler && run.end == span.start => run.end = span.end,
                    _ => runs[entry].push((span.clone(), handler)),
                }
            }
        }
        let mut table = Vec::new();
        for (entry, runs) in code.handlers().zip(runs) {
            for (run, handler) in runs {
                let row = [run.start as u16, run.end as u16, self.spans[handler].start as u16, entry.catch_type];
                table.extend(row.into_iter().flat_map(u16::to_be_bytes));
            }
        }
        if table.len() / 8 > usize::from(u16::MAX) { Err(InlineError::TooLarge) } else { Ok(table) }
    }
}

pub(super) fn emit(code: &Code<'_>, replicas: &[Replica]) -> Result<RewrittenCode, InlineError> {
    let mut order: Vec<usize> = (0..replicas.len()).collect();
    order.sort_unstable_by_key(|&number| (replicas[number].context, replicas[number].bci));
    let mut layout = Layout {
        original: code.bytecode,
        replicas,
        far: vec![false; replicas.len()],
        bytecode: Vec::new(),
        spans: vec![0..0; replicas.len()],
        patches: Vec::new(),
    };
    loop {
        layout.bytecode.clear();
        for (position, &number) in order.iter().enumerate() {
            layout.write(number, order.get(position + 1).copied())?;
        }
        if layout.patch() {
            break;
        }
    }
    Ok(RewrittenCode {
        max_stack: code.max_stack,
        max_locals: code.max_locals,
        exception_table: layout.exception_table(code, &order)?,
        origins: order.iter().map(|&number| (layout.spans[number].start as u16, replicas[number].bci)).collect(),
        bytecode: layout.bytecode,
    })
}
