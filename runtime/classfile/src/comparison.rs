//! Whether two class files have the same code for a method, whatever the order of their constants.

use crate::{ClassFile, Code, Constant, Instruction, instructions};

/// Dynamic constants that nest deeper count as different.
const DEPTH_LIMIT: u32 = 8;

/// Each instruction has the same index in both, and names equal constants. The debugging tables may differ.
pub fn have_same_code(files: [&ClassFile; 2], [first, second]: [Code; 2]) -> bool {
    let are_same = |((at, a), (other_at, b))| {
        let ((a, a_index), (b, b_index)) = (without_index(a), without_index(b));
        // A NaN is never an instruction's own operand.
        at == other_at && a == b && are_equal(files, [a_index, b_index], 0)
    };
    let are_same_handlers = |(a, b): (crate::Handler, crate::Handler)| {
        (a.start, a.end, a.handler) == (b.start, b.end, b.handler) && are_equal(files, [a.catch_type, b.catch_type], 0)
    };
    (first.bytecode.len(), first.handlers().len()) == (second.bytecode.len(), second.handlers().len())
        && instructions(first.bytecode).zip(instructions(second.bytecode)).all(are_same)
        && first.handlers().zip(second.handlers()).all(are_same_handlers)
}

fn without_index(mut instruction: Instruction) -> (Instruction, u16) {
    use Instruction::*;
    let index = match &mut instruction {
        Ldc(index) | Ldc2(index) | GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => index,
        Invoke(_, index) | New(index) | ANewArray(index) | MultiANewArray(index, _) => index,
        CheckCast(index) | InstanceOf(index) => index,
        _ => &mut 0,
    };
    let index = std::mem::take(index);
    (instruction, index)
}

fn are_equal(files: [&ClassFile; 2], indices: [u16; 2], depth: u32) -> bool {
    use Constant::*;
    let nested = |a, b| depth < DEPTH_LIMIT && are_equal(files, [a, b], depth + 1);
    let specifier = |nth: usize, at: u16| files[nth].attributes.bootstrap_methods(&files[nth].pool).nth(at.into());
    let same_bootstrap = |a, b| {
        specifier(0, a).zip(specifier(1, b)).is_some_and(|(a, b)| {
            nested(a.method, b.method)
                && a.arguments.len() == b.arguments.len()
                && a.arguments.iter().zip(b.arguments.iter()).all(|(a, b)| nested(a, b))
        })
    };
    let (Some(a), Some(b)) = (files[0].pool.get(indices[0]), files[1].pool.get(indices[1])) else {
        return indices == [0, 0];
    };
    match (a, b) {
        (Float(a), Float(b)) => a.to_bits() == b.to_bits(),
        (Double(a), Double(b)) => a.to_bits() == b.to_bits(),
        (Field(a), Field(b)) | (Method(a), Method(b)) => crate::MemberRef { class_index: b.class_index, ..a } == b,
        (MethodHandle { kind, reference: a }, MethodHandle { kind: other, reference: b }) => {
            kind == other && nested(a, b)
        }
        (Dynamic { bootstrap: a, name, descriptor }, Dynamic { bootstrap: b, name: n, descriptor: d })
        | (InvokeDynamic { bootstrap: a, name, descriptor }, InvokeDynamic { bootstrap: b, name: n, descriptor: d }) => {
            (name, descriptor) == (n, d) && same_bootstrap(a, b)
        }
        _ => a == b,
    }
}
