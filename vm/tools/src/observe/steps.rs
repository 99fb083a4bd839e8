//! The steps of a trace: an interpreted frame, read just before each of its instructions.

use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use peaberry_classfile::{Instruction, Kind, decode, opcode};
use peaberry_formats::trace::{Event, Local, Step};
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{BodyRef, Method, Mutator, Obj};
use peaberry_vm::known::{CLASS, STRING};
use peaberry_vm::slots::Kinds;
use peaberry_vm::{java_thread, objects, text, vm};
use rustc_hash::FxHashMap;

use super::{name_of, source_file, trace};

/// How many steps show where the interpreter takes over from deoptimised code, after the method has used up its own.
const STEPS_AFTER_DEOPTIMISING: usize = 12;
/// In characters.
const LONGEST_STRING: usize = 40;

/// By the class's id and the method's index.
static FOLLOWED: LazyLock<Mutex<FxHashMap<(u32, usize), Followed>>> = LazyLock::new(Mutex::default);

struct Followed {
    steps_left: usize,
    /// Whether the trace says that the steps have run out.
    has_said_so: bool,
    /// Of the body that ran last, which is kept loaded.
    kinds: Option<(usize, Arc<Kinds>)>,
}

fn with_followed<R>(method: &Method, work: impl FnOnce(&mut Followed) -> R) -> R {
    let start = || Followed { steps_left: vm().options.trace_steps, has_said_so: false, kinds: None };
    work(FOLLOWED.lock().entry((method.holder().id, method.index())).or_insert_with(start))
}

pub(super) fn show_more(method: &Method) {
    with_followed(method, |followed| {
        followed.steps_left = followed.steps_left.max(STEPS_AFTER_DEOPTIMISING.min(vm().options.trace_steps));
        followed.has_said_so = false;
    });
}

/// The frame's operand stack is in its own registers. Not a safepoint.
pub(super) fn record(thread: &Mutator, body: BodyRef, registers: *const u64, bci: u16) {
    let method = body.method;
    let allowed = with_followed(method, |followed| match followed.steps_left.checked_sub(1) {
        Some(left) => {
            followed.steps_left = left;
            let address = std::ptr::from_ref(body).addr();
            followed.kinds.take_if(|known| known.0 != address);
            let find = || {
                body.pool.keep_for_good();
                (address, Arc::new(Kinds::of(body)))
            };
            Ok(followed.kinds.get_or_insert_with(find).1.clone())
        }
        None => Err(std::mem::replace(&mut followed.has_said_so, true)),
    });
    match allowed {
        Ok(kinds) => trace::emit(&Event::Step(step(thread, body, registers, bci, &kinds))),
        Err(false) => trace::emit(&Event::Limit { method: name_of(method) }),
        Err(true) => {}
    }
}

fn step(thread: &Mutator, code: BodyRef, registers: *const u64, bci: u16, kinds: &Kinds) -> Step {
    let method = code.method;
    let slots = kinds.at(code, bci);
    let value = |register: usize, kind: Kind| {
        // SAFETY: the register is the frame's, and on every path to here it holds a value of this kind. The collector
        // updates the references among those, and deoptimisation clears the ones that are dead.
        unsafe { describe(thread, *registers.add(register), kind) }
    };
    let local = |(slot, kind): (usize, &Option<Kind>)| {
        let named = code.original().local_variable_name(code.pool.constants(), slot as u16, code.original_bci(bci));
        let this = (slot == 0 && !method.is_static()).then(|| "this".into());
        Some(Local {
            slot: slot as u16,
            name: named.map(|name| name.to_string()).or(this),
            value: value(slot, (*kind)?),
        })
    };
    let operands = (code.stack_base()..).zip(&slots.stack);
    Step {
        thread: java_thread::name(thread),
        depth: Stack::of(thread).java_frames().skip(1).filter(|frame| trace::follows(frame.method)).count(),
        method: name_of(method),
        file: source_file(method.holder()),
        line: code.line_number(bci),
        bci: code.original_bci(bci),
        instruction: instruction(code, bci),
        locals: slots.locals.iter().enumerate().filter_map(local).collect(),
        stack: operands.filter_map(|(register, kind)| Some(value(register, (*kind)?))).collect(),
    }
}

fn instruction(body: BodyRef, bci: u16) -> String {
    use Instruction::*;
    let bytecode = body.bytecode().bytecode;
    let (instruction, next) = decode(bytecode, bci).expect("the code is verified");
    let mnemonic = opcode::mnemonic(bytecode[usize::from(bci)]).unwrap_or_default();
    match instruction {
        Ldc(index)
        | Ldc2(index)
        | GetStatic(index)
        | PutStatic(index)
        | GetField(index)
        | PutField(index)
        | Invoke(_, index)
        | New(index)
        | ANewArray(index)
        | MultiANewArray(index, _)
        | CheckCast(index)
        | InstanceOf(index) => format!("{instruction} {}", trace::symbolic(body.pool.constants(), index)),
        ConstInt(value) if next > bci + 1 => format!("{mnemonic} {value}"),
        _ if next == bci + 1 => mnemonic,
        _ => instruction.to_string(),
    }
}

/// # Safety
/// A reference must be null or point to an object.
unsafe fn describe(thread: &Mutator, bits: u64, kind: Kind) -> String {
    match kind {
        Kind::Int => (bits as i32).to_string(),
        Kind::Long => format!("{}L", bits as i64),
        Kind::Float => format!("{:?}f", f32::from_bits(bits as u32)),
        Kind::Double => format!("{:?}", f64::from_bits(bits)),
        // SAFETY: by the caller's promise.
        Kind::Reference => object(thread, unsafe { Obj::from_bits(thread, bits) }),
    }
}

/// Runs no Java code and takes no identity hash, either of which the program could notice.
pub(super) fn object(thread: &Mutator, object: Option<Obj>) -> String {
    let Some(object) = object else { return "null".into() };
    let class = object.class();
    if let Some(component) = class.component {
        format!("{}[{}]", component.source_name(), object.length())
    } else if STRING.is(class) {
        let shown = text::length(object).min(2 * LONGEST_STRING + 2);
        quoted(&String::from_utf16_lossy(&text::region(object, 0..shown)))
    } else if CLASS.is(class) {
        format!("{}.class", object.mirrored_class().source_name())
    } else if let Some((basic_type, bits)) = objects::unboxed(object) {
        let kind = basic_type.kind().expect("a box holds a value");
        // SAFETY: a box holds no reference.
        format!("{class}({})", unsafe { describe(thread, bits, kind) })
    } else {
        class.to_string()
    }
}

pub(super) fn quoted(text: &str) -> String {
    let start: String = text.chars().take(LONGEST_STRING).collect();
    format!("{start:?}{}", if start.len() < text.len() { "…" } else { "" })
}
