//! Checks, throws and handlers.
//!
//! An exception goes to the dispatch block of the innermost activation that has a handler or a monitor in scope. If
//! there is none it unwinds the compiled frame, which costs the code around it nothing.

use super::blocks::Path;
use super::flow::RARE;
use super::frame::Frame;
use super::{Activation, Builder};
use crate::assembler::{Edge, Ended, Reachable, Test};
use crate::*;

/// How often a node is thought to throw, if a handler in scope has run.
const THROW_PROBABILITY: f32 = 0.05;

impl Activation<'_> {
    fn dispatch_block(&self) -> Option<usize> {
        self.body.flow.blocks[self.block].dispatch
    }
}

impl<'e> Builder<'e> {
    fn activations(&self) -> impl Iterator<Item = &Activation<'e>> {
        std::iter::once(&self.top).chain(self.callers.iter().rev())
    }

    /// How many activations out an exception is looked at, if it is in this compiled frame.
    fn catcher(&self) -> Option<usize> {
        self.activations().position(|activation| activation.dispatch_block().is_some())
    }

    /// Runs `action` as the activation that is `distance` below the top.
    fn in_caller<T>(&mut self, distance: usize, action: impl FnOnce(&mut Self) -> T) -> T {
        if distance == 0 {
            return action(self);
        }
        let index = self.callers.len() - distance;
        std::mem::swap(&mut self.top, &mut self.callers[index]);
        let result = action(self);
        std::mem::swap(&mut self.top, &mut self.callers[index]);
        result
    }

    /// Gives the node just appended an exceptional edge, if it needs one.
    pub(super) fn catch(&mut self) {
        let Some(distance) = self.catcher() else { return };
        let has_caught = self.activations().any(|activation| {
            let blocks = &activation.body.flow.blocks;
            activation.dispatch_block().is_some_and(|to| blocks[to].successors.iter().any(|to| to.probability > 0.0))
        });
        let edge = self.asm.catch(if has_caught { THROW_PROBABILITY } else { 0.0 });
        self.in_caller(distance, |builder| builder.add_throwing_edge(edge));
    }

    fn add_throwing_edge(&mut self, edge: Edge) {
        let top = &mut self.top;
        let to = top.dispatch_block().expect("this activation catches");
        let locals = top.frame.live_locals(top.body.liveness.at_block(to));
        let frame = Frame { locals, stack: Vec::new(), locks: top.frame.locks.clone() };
        top.arrivals[to].throws.push(Path { edge, frame, checkpoint: None });
    }

    pub(super) fn caught_exception(&mut self) -> Value {
        self.asm.append_stamped(Op::CaughtException, Type::Reference, &[], Stamp::NON_NULL)
    }

    pub(super) fn throw(&mut self, exception: Value) -> Ended {
        let Some(distance) = self.catcher() else { return self.asm.end(Op::Throw, &[exception], None) };
        let checkpoint = self.checkpoint.take();
        self.in_caller(distance, |builder| {
            let stack = std::mem::replace(&mut builder.top.frame.stack, vec![Some(exception)]);
            builder.jump(builder.top.dispatch_block().expect("this activation catches"));
            builder.top.frame.stack = stack;
        });
        self.checkpoint = checkpoint;
        Ended
    }

    /// Raises the fault unless the test holds.
    pub(super) fn check(&mut self, test: Test, fault: Fault) -> Reachable {
        let simplest = self.asm.simplest(test);
        if self.asm.decide(simplest) == Some(true) {
            return Ok(());
        }
        let reason = match fault {
            Fault::NullPointer => Reason::NullCheck,
            Fault::IndexOutOfBounds => Reason::BoundsCheck,
            _ => Reason::Check,
        };
        if self.options.reports_exceptions {
            let has_failed = self.env.has_deoptimised(self.site(), reason);
            return self.guess(test, if has_failed { Reason::Reported } else { reason });
        } else if !self.env.has_deoptimised(self.site(), reason) {
            return match self.catcher() {
                None => self.asm.guard(test, Failure::Throw(fault), None),
                Some(_) => self.guess(test, reason),
            };
        }
        let [holds, fails] = self.asm.branch(test, 1.0 - RARE);
        if let Some(edge) = fails {
            self.asm.resume(edge);
            let exception = self.asm.new_exception(fault, [test.1, test.2]);
            self.throw(exception);
        }
        self.asm.resume(holds.ok_or(Ended)?);
        Ok(())
    }

    pub(super) fn check_null(&mut self, object: Value) -> Reachable {
        let test = self.asm.non_null(object);
        self.check(test, Fault::NullPointer)
    }

    /// Parses a dispatch block. Its position is that of an instruction with the same handlers.
    pub(super) fn dispatch(&mut self) -> Ended {
        let body = self.top.body.clone();
        let block = &body.flow.blocks[self.top.block];
        let handlers = block.handlers.as_deref().unwrap_or_default();
        let exception = self.top.frame.stack[0].expect("the exception is on the stack");
        let is_resolved = |handler: &Handler| handler.catches != Catches::Unresolved;
        let may_guess = self.may_guess(Reason::Handler) && self.env.invocations(body.method) > 0;
        if self.options.reports_exceptions {
            return self.interpret_exception(exception, Reason::Reported);
        } else if may_guess && !handlers.iter().any(|handler| handler.was_entered) {
            return self.interpret_exception(exception, Reason::Handler);
        }
        for (handler, to) in handlers.iter().zip(&block.successors) {
            if !is_resolved(handler) {
                let has_failed = self.env.has_deoptimised(self.site(), Reason::Unresolved);
                return self
                    .interpret_exception(exception, if has_failed { Reason::Interpret } else { Reason::Unresolved });
            }
            let [matches, differs] = match handler.catches {
                Catches::Class(class) => {
                    let test = Test(Condition::Subtype, self.asm.class_of(exception), self.asm.class(class));
                    self.asm.branch(test, if handler.was_entered { 0.7 } else { 0.0 })
                }
                _ => [Some(self.asm.suspend()), None],
            };
            if let Some(edge) = matches {
                self.asm.resume(edge);
                let position = self.asm.position;
                self.asm.position.bci = handler.target;
                if !handler.was_entered && self.may_guess(Reason::Handler) {
                    self.interpret_exception(exception, Reason::Handler);
                } else {
                    self.jump(to.block);
                }
                self.asm.position = position;
            }
            let Some(edge) = differs else { return Ended };
            self.asm.resume(edge);
        }
        self.leave();
        self.throw(exception)
    }

    /// Has the interpreter look for the handler.
    fn interpret_exception(&mut self, exception: Value, reason: Reason) -> Ended {
        let bci = self.top.body.flow.bci(self.top.instruction);
        let state = self.new_state(self.top.frame.locals.clone(), Vec::new(), bci);
        self.asm.end(Op::Deoptimise(reason), &[exception], Some(state))
    }
}
