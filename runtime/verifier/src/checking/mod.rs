//! Verification by type checking (JVMS 4.10.1): one pass over each method, against its stack map.

mod frame;
mod instructions;
mod members;
mod report;
mod stack_map;

use frame::{Frame, FrameView};
use peaberry_classfile::{Code, DecodeError, Instruction, Member, decode};
use report::{Origin, Reason};
use stack_map::StackMap;

use crate::context::{Context, Verified};
use crate::layout::{Handlers, Layout};
use crate::types::Type;

/// The bytes that are no opcodes, but that HotSpot gives a meaning of its own and so names.
const RESERVED_OPCODES: std::ops::RangeInclusive<u8> = 202..=238;

/// The buffers are kept from one method to the next.
struct Checker<'c, 'a> {
    context: &'c mut Context<'a>,
    method: Member<'a>,
    code: Code<'a>,
    /// `Top` for void.
    result: Type,
    bci: u16,
    frame: Frame,
    layout: Layout,
    handlers: Handlers,
    map: StackMap,
}

pub fn verify(context: &mut Context<'_>) -> Verified {
    let class = context.class;
    let mut methods = class.methods.iter().filter_map(|method| Some((*method, method.code(&class.pool)?))).peekable();
    let Some(&(method, code)) = methods.peek() else { return Ok(()) };
    let mut checker = Checker {
        context,
        method,
        code,
        result: Type::TOP,
        bci: 0,
        frame: Frame::default(),
        layout: Layout::default(),
        handlers: Handlers::default(),
        map: StackMap::default(),
    };
    methods.try_for_each(|(method, code)| {
        (checker.method, checker.code, checker.bci) = (method, code, 0);
        checker.check_method()
    })
}

impl Checker<'_, '_> {
    fn check_method(&mut self) -> Verified {
        self.enter()?;
        match self.layout.scan(self.code.bytecode) {
            Ok(()) => {}
            Err((bci, DecodeError::BadOpcode(opcode))) if RESERVED_OPCODES.contains(&opcode) => {
                self.bci = bci;
                return Err(self.bad_code(format_args!("Bad instruction: {opcode:02x}")));
            }
            Err((bci, _)) => {
                self.bci = bci;
                return Err(self.bad_code("Bad instruction"));
            }
        }
        self.check_exception_table()?;
        self.check_local_variable_tables()?;
        self.read_stack_map()?;

        let (mut next_frame, mut reachable) = (0, true);
        while usize::from(self.bci) < self.code.bytecode.len() {
            self.frame.mark();
            match self.map.bci(next_frame) {
                Some(bci) if bci == self.bci => {
                    self.arrive(next_frame, reachable)?;
                    next_frame += 1;
                }
                _ if reachable => {}
                Some(_) => return Err(self.refuse(Reason::MissingFrame, "Expecting a stack map frame")),
                None => return Err(self.bad_code("Expecting a stack map frame")),
            }
            // The scan has let only this fault through.
            let (instruction, next) =
                decode(self.code.bytecode, self.bci).map_err(|_| self.bad_code("Illegal newarray instruction"))?;
            // A store that throws has stored nothing.
            if let Instruction::Store(..) = instruction {
                self.check_handlers(false)?;
                self.execute(instruction)?;
            } else {
                self.execute(instruction)?;
                self.check_handlers(false)?;
            }
            (self.bci, reachable) = (next, instruction.falls_through());
        }
        if reachable { Err(self.bad_code("Control flow falls through code end")) } else { Ok(()) }
    }

    fn check_exception_table(&mut self) -> Verified {
        self.handlers.entries.clear();
        self.handlers.unsettle();
        for entry in self.code.handlers() {
            for (legal, what, bci) in [
                (self.layout.is_start(entry.start), "start_pc", entry.start),
                (self.layout.is_end(entry.end), "end_pc", entry.end),
                (self.layout.is_start(entry.handler), "handler_pc", entry.handler),
            ] {
                if !legal {
                    return Err(self.bad_format(format_args!("Illegal exception table {what} {bci}")));
                }
            }
            let caught = self.context.class_type(entry.catch_type)?.unwrap_or(Type::THROWABLE);
            if !self.context.is_assignable(caught, Type::THROWABLE)? {
                self.bci = entry.handler;
                let reason = Reason::WrongType(Origin::Constant(entry.catch_type, caught), Type::THROWABLE.into());
                let message =
                    format_args!("Catch type is not a subclass of Throwable in exception handler {}", self.bci);
                return Err(self.refuse(reason, message));
            }
            self.handlers.entries.push((entry, caught));
        }
        Ok(())
    }

    fn check_local_variable_tables(&self) -> Verified {
        for [start, length, ..] in self.code.local_variables(&self.context.class.pool) {
            if !self.layout.is_start(start) {
                return Err(self.bad_format(format_args!("Illegal local variable table start_pc {start}")));
            }
            if !self.layout.is_end(usize::from(start) + usize::from(length)) {
                return Err(self.bad_format(format_args!("Illegal local variable table length {length}")));
            }
        }
        Ok(())
    }

    /// Carries on with the stack map's frame, having checked it against the instruction before.
    fn arrive(&mut self, position: usize, reachable: bool) -> Verified {
        let declared = self.map.frame(position);
        if reachable && let Some(mismatch) = self.context.mismatch(self.frame.view(self.bci), declared)? {
            let message = "Instruction type does not match stack map";
            return Err(self.refuse_frames(self.frame.marked(self.bci), declared, mismatch, message));
        }
        self.context.spend(declared.locals.len() + declared.stack.len())?;
        self.frame.adopt(declared);
        self.handlers.unsettle();
        Ok(())
    }

    fn frame_at(&self, target: u16) -> Verified<usize> {
        self.map.position(target).ok_or_else(|| self.missing_frame(target))
    }

    fn check_branch(&mut self, target: u16) -> Verified {
        let declared = self.map.frame(self.frame_at(target)?);
        let Some(mismatch) = self.context.mismatch(self.frame.view(self.bci), declared)? else { return Ok(()) };
        let message = format_args!("Inconsistent stackmap frames at branch target {target}");
        Err(self.refuse_frames(self.frame.marked(self.bci), declared, mismatch, message))
    }

    /// `constructing` is for the call that initialises `this`, which has not succeeded if it throws.
    #[inline]
    fn check_handlers(&mut self, constructing: bool) -> Verified {
        if self.handlers.are_due(self.bci) { self.check_covering_handlers(constructing) } else { Ok(()) }
    }

    fn check_covering_handlers(&mut self, constructing: bool) -> Verified {
        self.context.spend(self.handlers.entries.len())?;
        for (entry, caught) in self.handlers.entries.iter().filter(|(entry, _)| entry.covers(self.bci)) {
            let mut thrown = FrameView { stack: &[], ..self.frame.view(self.bci) };
            thrown.this_uninitialized |= constructing;
            if self.code.max_stack == 0 {
                return Err(self.refuse_in(thrown, Reason::Overflow, "Operand stack overflow"));
            }
            thrown.stack = std::slice::from_ref(caught);
            let declared = self.map.frame(self.frame_at(entry.handler)?);
            if let Some(mismatch) = self.context.mismatch(thrown, declared)? {
                let message = format_args!("Stack map does not match the one at exception handler {}", entry.handler);
                return Err(self.refuse_frames(thrown, declared, mismatch, message));
            }
        }
        Ok(())
    }
}
