//! A method can be given a new body while frames of the old one remain.

use peaberry_classfile::builder::{Assembler, ClassBuilder};
use peaberry_classfile::{Constant, Instruction, access, instructions, opcode};
use peaberry_runtime::body::Observed;
use peaberry_runtime::class::{Signature, Version};
use peaberry_runtime::frame::Frame;
use peaberry_runtime::{BodyRef, MethodRef, Mutator};

use crate::machine::{self, CLASSES, Machine, derive, parse};

/// A class whose methods each return `value` from its constant pool.
fn version(methods: &[&str], value: i32) -> ClassBuilder {
    const INTEGER: u8 = 3;
    let mut class = ClassBuilder::new(52, "Versioned", "java/lang/Object");
    // The index differs between versions too.
    (0..value).for_each(|filler| _ = class.utf8(&filler.to_string()));
    let (index, mut code) = (class.constant(INTEGER, &value.to_be_bytes()), Assembler::new(1, 0));
    code.indexed(opcode::LDC_W, index).bytes(&[opcode::IRETURN]);
    methods.iter().for_each(|name| class.method(access::STATIC, name, "()I", Some(&code)));
    class
}

fn value_of(body: BodyRef) -> Option<i32> {
    let (_, Instruction::Ldc(index)) = instructions(body.bytecode().bytecode).next()? else { return None };
    if let Constant::Integer(value) = body.pool.constants().get(index)? { Some(value) } else { None }
}

fn methods() -> [MethodRef; 2] {
    let class = derive(&version(&["run", "idle"], 1), Some(CLASSES.object));
    ["run", "idle"].map(|name| class.declared_method(Signature::of(name, "()I")).unwrap())
}

fn replace(machine: &Machine, thread: &mut Mutator, method: MethodRef, next: &ClassBuilder) {
    let ((file, bytes), token) = (parse(next), machine.heap.allocate_instance(thread, CLASSES.object).unwrap());
    let version = Version { file, bytes: bytes.into(), untransformed: None };
    thread.stop_the_world(|world| world.redefine(method.holder(), version, token.obj(world)));
}

#[test]
fn an_old_frame_keeps_its_code_its_constants_and_its_profile() {
    let (machine, [run, idle]) = (Machine::new(), methods());
    let old = run.translate(|_| Observed::default()).unwrap();
    old.profile.record_trap(0, 7);
    let frame = Frame::new(std::ptr::null_mut(), Some(run), Some(old), std::ptr::null_mut());
    for value in 2..5 {
        machine::run(machine.thread(), |thread| replace(&machine, thread, run, &version(&["idle", "run"], value)));
        let [new, other] = [run, idle].map(|method| method.translate(|_| Observed::default()).unwrap());
        assert_eq!([value_of(new), value_of(other)], [Some(value); 2]);
        assert!(new.method == run && new.is_current() && !new.profile.has_trapped(0, 7));
        let (running, _) = frame.java_frame().unwrap().at.unwrap();
        assert_eq!(value_of(running), Some(1));
        assert!(running.method == run && running.is_obsolete() && running.profile.has_trapped(0, 7));
    }
}
