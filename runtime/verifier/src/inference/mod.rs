//! Verification by type inference (JVMS 4.10.2).
//!
//! A state is kept wherever control can arrive by a jump, and at each `jsr` and `ret`. The code is
//! swept from front to back until no state changes.

mod constraints;
mod instructions;
mod merge;
mod state;

use std::fmt::Display;

use peaberry_classfile::{Code, Instruction, Member, decode};
use rustc_hash::FxHashMap;
use state::{Effect, State, Variables};

use crate::context::{Context, Refusal, Verified};
use crate::layout::{Handlers, Layout};
use crate::types::Type;

/// A place where a state is kept.
struct Point {
    bci: u16,
    /// `None` until control is known to get here.
    state: Option<State>,
    changed: bool,
    /// For a `jsr`, the point of the `ret` that returns to it.
    returned_by: Option<usize>,
}

struct Inferrer<'c, 'a> {
    context: &'c mut Context<'a>,
    method: Member<'a>,
    code: Code<'a>,
    /// `Top` for void.
    result: Type,
    layout: Layout,
    handlers: Handlers,
    /// By ascending bci.
    points: Vec<Point>,
    /// For each subroutine, where the instructions that call it start and end.
    callers: FxHashMap<u16, Vec<(u16, u16)>>,
}

pub fn verify(context: &mut Context<'_>) -> Verified {
    let class = context.class;
    for &method in class.methods.iter().rev() {
        let Some(code) = method.code(&class.pool) else { continue };
        let mut inferrer = Inferrer {
            context,
            method,
            code,
            result: Type::TOP,
            layout: Layout::default(),
            handlers: Handlers::default(),
            points: Vec::new(),
            callers: FxHashMap::default(),
        };
        inferrer.infer()?;
    }
    Ok(())
}

impl Inferrer<'_, '_> {
    fn message(&self, message: impl Display) -> String {
        let (class, method) = (self.context.class.name(), &self.method);
        format!("(class: {class}, method: {} signature: {}) {message}", method.name, method.descriptor)
    }

    #[cold]
    fn refuse(&self, message: impl Display) -> Box<Refusal> {
        Refusal::Verify(self.message(message)).into()
    }

    fn require(&self, condition: bool, message: impl Display) -> Verified {
        if condition { Ok(()) } else { Err(self.refuse(message)) }
    }

    fn infer(&mut self) -> Verified {
        let mut entry = Variables::default();
        self.result = self.context.enter(&self.method, &mut entry.locals)?;
        entry.unconstructed = entry.locals.first() == Some(&Type::UNINITIALIZED_THIS);
        let mut places = self.check_static_constraints()?;
        places.sort_unstable();
        places.dedup();
        self.points =
            places.into_iter().map(|bci| Point { bci, state: None, changed: false, returned_by: None }).collect();
        self.flow(0, &entry, &[])?;

        let mut state = State::default();
        while self.points.iter().any(|point| point.changed) {
            self.context.spend(self.points.len())?;
            for number in 0..self.points.len() {
                let point = &mut self.points[number];
                if let (true, Some(kept)) = (std::mem::take(&mut point.changed), &point.state) {
                    self.context.spend(kept.variables.size() + kept.stack.len())?;
                    state.copy_from(kept);
                    self.run(number, &mut state)?;
                }
            }
        }
        Ok(())
    }

    fn point(&self, bci: u16) -> usize {
        self.points.partition_point(|point| point.bci < bci)
    }

    /// Follows the code from a point to the next.
    fn run(&mut self, number: usize, state: &mut State) -> Verified {
        let mut bci = self.points[number].bci;
        let end = self.points.get(number + 1).map_or(self.code.bytecode.len(), |point| point.bci.into());
        self.handlers.unsettle();
        loop {
            self.context.spend(8 + state.variables.subroutines.len())?;
            let (instruction, next) = decode(self.code.bytecode, bci).map_err(|error| self.refuse(error))?;
            let effect = self.execute(instruction, bci, state)?;
            self.require(state.stack.len() <= self.code.max_stack.into(), "Stack size too large")?;
            if let Instruction::Jsr(_) | Instruction::Ret(_) = instruction {
                state.forget_new_objects();
            }
            self.apply(effect, bci, &mut state.variables)?;
            match instruction {
                Instruction::Ret(local) => return self.return_from_subroutine(number, local, state),
                Instruction::Jsr(_) => {
                    // The caller's locals have changed, and some of them come back after the call.
                    if let Some(ret) = self.points[number].returned_by {
                        self.points[ret].changed = true;
                    }
                }
                _ => {}
            }
            let leaves = usize::from(next) == end;
            if instruction.falls_through() && leaves {
                self.flow(next, &state.variables, &state.stack)?;
            }
            instruction.targets().try_for_each(|target| self.flow(target, &state.variables, &state.stack))?;
            if leaves || !instruction.falls_through() {
                return Ok(());
            }
            bci = next;
        }
    }

    /// Changes the variables, having shown them to the handlers as they were.
    fn apply(&mut self, effect: Effect, bci: u16, variables: &mut Variables) -> Verified {
        self.throw(bci, variables)?;
        self.context.spend(effect.cost(variables))?;
        if variables.apply(effect) {
            self.handlers.unsettle();
        }
        if let Effect::Initialize { object, .. } = effect {
            // A constructor may also throw when its work is done. If `super` does, there is no going on.
            let before = variables.cannot_return;
            variables.cannot_return |= object == Type::UNINITIALIZED_THIS;
            self.throw(bci, variables)?;
            variables.cannot_return = before;
        }
        Ok(())
    }

    fn throw(&mut self, bci: u16, variables: &Variables) -> Verified {
        if !self.handlers.are_due(bci) {
            return Ok(());
        }
        self.context.spend(self.handlers.entries.len())?;
        (0..self.handlers.entries.len()).try_for_each(|position| match self.handlers.entries[position] {
            (entry, caught) if entry.covers(bci) => self.flow(entry.handler, variables, &[caught]),
            _ => Ok(()),
        })
    }

    fn return_from_subroutine(&mut self, ret: usize, local: u16, state: &State) -> Verified {
        let subroutine = state.variables.locals[usize::from(local)].subroutine().unwrap_or_default();
        let callers = self.callers.get(&subroutine).cloned().unwrap_or_default();
        self.context.spend(callers.len())?;
        for (jsr, next) in callers.into_iter().rev() {
            self.require(self.layout.is_start(next), "Falling off the end of the code")?;
            let jsr = self.point(jsr);
            let returned_by = *self.points[jsr].returned_by.get_or_insert(ret);
            self.require(returned_by == ret, "Multiple returns to single jsr")?;
            if let Some(caller) = &self.points[jsr].state {
                let returned = state.variables.returned_to(&caller.variables, subroutine);
                self.flow(next, &returned.ok_or_else(|| self.refuse("Illegal return from subroutine"))?, &state.stack)?;
            }
        }
        Ok(())
    }

    /// Merges what a predecessor leaves behind into the state at `bci`.
    fn flow(&mut self, bci: u16, variables: &Variables, stack: &[Type]) -> Verified {
        self.require(self.layout.is_start(bci), "Falling off the end of the code")?;
        let number = self.point(bci);
        let state = match self.points[number].state.take() {
            None => {
                self.context.keep(variables.size() + stack.len())?;
                self.points[number].changed = true;
                State { variables: variables.clone(), stack: stack.to_vec() }
            }
            Some(mut kept) => {
                self.context.spend(1 + kept.variables.size() + variables.size() + stack.len())?;
                let changed = self.merge_stacks(&mut kept.stack, stack)?
                    | self.merge_variables(&mut kept.variables, variables)?;
                self.points[number].changed |= changed;
                kept
            }
        };
        self.points[number].state = Some(state);
        Ok(())
    }
}
