//! Removes `jsr` and `ret` (JVMS 4.10.2.5), so that neither tier has to know about them.
//!
//! `flow` runs the method on return addresses alone. An instruction gets one copy for each chain of
//! calls that it can still return through, which makes the target of every `ret` a constant. `emit`
//! lays the copies out: `jsr` becomes `aconst_null` and `goto`, and `ret` becomes `goto`. Locals and
//! stack depths stay as they were. Unreachable code is dropped.

mod emit;
mod flow;

use std::fmt;

use crate::{Code, ConstantPool, Instruction, RewrittenCode, instructions, opcode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlineError {
    /// The result would pass 65,535 bytes or 65,535 handlers, or take 2^26 steps to find.
    TooLarge,
    /// The code would not pass verification.
    Malformed,
}

impl fmt::Display for InlineError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLarge => "the method is too large once its jsr subroutines are inlined",
            Self::Malformed => "the method's jsr subroutines are malformed",
        })
    }
}

impl std::error::Error for InlineError {}

/// Rewrites verified code without `jsr` and `ret`; `None` if it has no `jsr`.
pub fn inline_subroutines(code: &Code<'_>, pool: &ConstantPool<'_>) -> Result<Option<RewrittenCode>, InlineError> {
    let may_call = code.bytecode.contains(&opcode::JSR) || code.bytecode.contains(&opcode::JSR_W);
    if !may_call || !instructions(code.bytecode).any(|(_, it)| matches!(it, Instruction::Jsr(_))) {
        return Ok(None);
    }
    emit::emit(code, &flow::copies(code, pool)?).map(Some)
}
