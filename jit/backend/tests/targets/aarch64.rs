//! The aarch64 code whose faults emulation hides, as disassembly to be read. `docs/aarch64.md` says what to look for.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

use super::*;

fn disassemble(code: &[u8]) -> Vec<String> {
    let decode = |word: &[u8]| match InstDecoder::default().decode(&mut U8Reader::new(word)) {
        Ok(instruction) if word[2..] != [0, 0] => instruction.to_string(),
        _ if word == [0x1f, 0xc1, 0, 0] => "udf".into(),
        _ => "(address)".into(),
    };
    code.chunks(4).map(decode).collect()
}

/// Checks that instructions with these beginnings come in this order, which no careless refresh of a snapshot can lose.
#[track_caller]
fn check(name: &str, instructions: &[String], order: &[&str]) {
    let listing: String =
        instructions.iter().enumerate().map(|(nth, text)| format!("{:3x}  {text}\n", nth * 4)).collect();
    let mut rest = instructions.iter();
    assert!(order.iter().all(|start| rest.any(|text| text.starts_with(start))), "no {order:?} in\n{listing}");
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, listing);
    });
}

impl Sketch {
    fn finish_for_aarch64(mut self) -> Vec<String> {
        self.end(Op::Return, &[], &[]);
        disassemble(&self.compile()[1].bytes)
    }
}

fn field(offset: u32, kind: BasicType, order: Order) -> Access {
    Access { order, ..Access::plain(Place::Field(offset), kind) }
}

#[test]
fn a_volatile_load_cannot_pass_a_volatile_store() {
    let mut sketch = Sketch::new();
    let [object, value] = [Type::Reference, Type::Int].map(|ty| sketch.parameter(ty));
    sketch.add(Op::Store(field(8, BasicType::Int, Order::Volatile)), Type::Void, &[object, value]);
    sketch.keep(Op::Load(field(24, BasicType::Long, Order::Volatile)), Type::Long, &[object]);
    check("volatile", &sketch.finish_for_aarch64(), &["stlr w", "ldar x", "str x"]);
}

#[test]
fn atomic_updates_acquire_and_release() {
    let mut sketch = Sketch::new();
    let [object, value] = [Type::Reference, Type::Int].map(|ty| sketch.parameter(ty));
    let access = field(8, BasicType::Int, Order::Volatile);
    sketch.keep(Op::CompareExchange(access), Type::Int, &[object, value, value]);
    sketch.keep(Op::FetchAdd(access), Type::Int, &[object, value]);
    check("atomics", &sketch.finish_for_aarch64(), &["ldaxr", "stlxr", "ldaxr", "stlxr"]);
}

#[test]
fn a_header_and_final_fields_precede_publication() {
    let mut sketch = Sketch::new();
    let [holder, value] = [Type::Reference, Type::Long].map(|ty| sketch.parameter(ty));
    let object = sketch.add(Op::New(PRIMARY), Type::Reference, &[]);
    sketch.add(Op::Store(field(16, BasicType::Long, Order::Plain)), Type::Void, &[object, value]);
    sketch.add(Op::Fence(Fence::Release), Type::Void, &[]);
    sketch.add(Op::Store(field(8, BasicType::Reference, Order::Plain)), Type::Void, &[holder, object]);
    check("final_field", &sketch.finish_for_aarch64(), &["str w", "dmb ish", "st", "dmb ish", "lsr", "st"]);
}

#[test]
fn a_length_precedes_publication() {
    let mut sketch = Sketch::new();
    let [holder, length] = [Type::Reference, Type::Int].map(|ty| sketch.parameter(ty));
    let class = sketch.graph.constant(Constant::Class(PRIMARY));
    let array = sketch.add(Op::NewArray(BasicType::Int), Type::Reference, &[class, length]);
    sketch.add(Op::Store(field(8, BasicType::Reference, Order::Plain)), Type::Void, &[holder, array]);
    check("new_array", &sketch.finish_for_aarch64(), &["str w", "str w", "dmb ish", "lsr", "str w"]);
}

#[test]
fn a_monitor_encloses_its_accesses() {
    let mut sketch = Sketch::new();
    let [object, value] = [Type::Reference, Type::Int].map(|ty| sketch.parameter(ty));
    sketch.add(Op::MonitorEnter, Type::Void, &[object]);
    sketch.add(Op::Store(field(8, BasicType::Short, Order::Plain)), Type::Void, &[object, value]);
    sketch.add(Op::MonitorExit, Type::Void, &[object]);
    check("monitor", &sketch.finish_for_aarch64(), &["ldaxr", "stlxr", "strh", "ldaxr", "stlxr"]);
}

#[test]
fn a_card_is_marked_after_the_store() {
    let mut sketch = Sketch::new();
    let object = sketch.parameter(Type::Reference);
    sketch.add(Op::Store(field(8, BasicType::Reference, Order::Plain)), Type::Void, &[object, object]);
    check("card_mark", &sketch.finish_for_aarch64(), &["str w", "strb"]);
}

#[test]
fn a_call_takes_its_class_and_target_from_one_load() {
    let mut sketch = Sketch::new();
    let object = sketch.parameter(Type::Reference);
    let call = sketch.add(Op::Call(Callee::Virtual(CALLEE)), Type::Void, &[object]);
    // The mock's sites at odd indices are not megamorphic.
    sketch.graph[call].position.bci = 1;
    check("inline_cache", &sketch.finish_for_aarch64(), &["ldr x", "lsr", "csel", "ldr x", "blr"]);
}

#[test]
fn the_monomorphic_stub_does_too() {
    let stubs = Stubs::generate(&Target::named(TARGETS[1], true).unwrap(), |_| 0x1000, 0x2000).unwrap();
    let &(_, start, size) = stubs.symbols.iter().find(|symbol| symbol.1 == stubs.monomorphic).unwrap();
    // SAFETY: stubs are readable and never freed.
    let mut instructions = disassemble(unsafe { std::slice::from_raw_parts(start as *const u8, size) });
    // How far away another stub lies depends on the allocator.
    instructions.iter_mut().filter(|text| text.starts_with("b $")).for_each(|text| *text = "b (stub)".into());
    check("monomorphic_stub", &instructions, &["ldr x", "lsr", "ldr x", "br"]);
}

/// A conditional branch reaches 1 MB and a call 128 MB, while the code cache is larger and the VM's own code is anywhere.
#[test]
fn calls_and_traps_need_no_target_in_range() {
    let mut sketch = Sketch::new();
    let (object, null) = (sketch.parameter(Type::Reference), sketch.graph.constant(Constant::Null));
    let guard = sketch.add(Op::Guard(Condition::Ne, Failure::Throw(Fault::NullPointer)), Type::Void, &[object, null]);
    sketch.add(Op::Poll, Type::Void, &[]);
    for _ in 0..(1 << 20) / 4 {
        sketch.add(Op::Fence(Fence::Full), Type::Void, &[]);
    }
    sketch.add(Op::Call(Callee::Direct(CALLEE)), Type::Void, &[]);
    sketch.end(Op::Return, &[], &[]);
    let code = Compiler::new(Target::named(TARGETS[1], false).unwrap()).compile(&sketch.graph, &Vm).unwrap();
    let instructions = disassemble(&code.bytes);
    assert!(code.bytes.len() > 1 << 20 && !instructions.iter().any(|text| text.starts_with("bl ")));
    let [trap] = &code.traps.traps[..] else { panic!("there is one guard") };
    assert_eq!((trap.position.bci, instructions[trap.offset as usize / 4].as_str()), (guard.0, "udf"));
    let calls = code.map.sites.iter().filter(|site| site.position.bci != guard.0);
    assert_eq!(calls.filter(|site| instructions[site.offset as usize / 4 - 1].starts_with("blr")).count(), 2);
}
