//! The first run of an instruction that names a constant: resolving it, and rewriting it to a quick form.
//!
//! An instruction that cannot be rewritten, because a class is still being initialised or the case is rare, is carried
//! out here each time. Its `x` then tells the compiler that it has run.

use std::sync::atomic::Ordering::{Relaxed, Release};

use peaberry_classfile::{BasicType, Constant, Instruction, InvokeKind, access, decode};
use peaberry_runtime::body::{LinkedCall, Op, Site, Word};
use peaberry_runtime::call_site::TypeCheckSite;
use peaberry_runtime::class::{FailureKey, PoolRef};
use peaberry_runtime::space::Low;
use peaberry_runtime::{BodyRef, ClassRef, Field, MethodRef, Mutator, Obj, Throws, events};
use smallvec::SmallVec;

use super::{Activation, Registers};
use crate::linking::{
    Binding, {self},
};
use crate::{exception, invoke, loading, objects, primitives};

/// The `x` of a linked call that has a receiver to check for null.
pub(super) const HAS_RECEIVER: u8 = 2;

pub(super) enum Step {
    /// The instruction has been rewritten.
    Again,
    /// It has been carried out, and takes so many words.
    Done(usize),
    /// It calls this static method.
    Call(MethodRef),
}

struct Unresolved<'a, 's> {
    thread: &'a mut Mutator<'s>,
    pool: PoolRef,
    code: BodyRef,
    registers: Registers,
    pc: *const Word,
    word: &'static Word,
}

/// Resolves the instruction at which the top frame has stopped.
#[cold]
#[inline(never)]
pub(super) fn resolve(thread: &mut Mutator, frame: Activation) -> Throws<Step> {
    let (code, pc) = (frame.body(), frame.pc());
    // SAFETY: the registers are used as the instruction's quick form would.
    let registers = unsafe { Registers::of(frame) };
    let word = code.word(code.position(pc));
    let resolve = |thread: &mut Mutator| {
        thread.scope(|thread| Unresolved { thread, pool: code.pool, code, registers, pc, word }.resolve())
    };
    // As on HotSpot, a debugger steps into the loading and initialising that `new` causes, and into no other.
    let is_hidden = || !matches!(decode(code.bytecode().bytecode, code.bci_at(pc)), Ok((Instruction::New(_), _)));
    if crate::vm().debugger.get().is_some() && is_hidden() {
        super::watch::while_linking(thread, resolve)
    } else {
        resolve(thread)
    }
}

impl Unresolved<'_, '_> {
    fn resolve(&mut self) -> Throws<Step> {
        let bci = self.code.bci_at(self.pc);
        match decode(self.code.bytecode().bytecode, bci).expect("the code is verified").0 {
            Instruction::Ldc(index) | Instruction::Ldc2(index) => self.constant(index),
            Instruction::GetField(index) => self.instance_field(index, false),
            Instruction::PutField(index) => self.instance_field(index, true),
            Instruction::GetStatic(index) => self.static_field(index, false),
            Instruction::PutStatic(index) => self.static_field(index, true),
            Instruction::Invoke(InvokeKind::Dynamic, index) => self.dynamic_call(index, bci),
            Instruction::Invoke(kind, index) => self.call(kind, index),
            Instruction::New(index) => self.class(index).and_then(|class| self.instance(class)),
            Instruction::NewArray(element) => self.array(primitives::array_of(element)),
            Instruction::ANewArray(index) => {
                let class = self.class(index).and_then(|component| loading::array_of(self.thread, component))?;
                self.array(class)
            }
            Instruction::MultiANewArray(index, dimensions) => {
                self.class(index).and_then(|class| self.nested_array(class, dimensions.into()))
            }
            Instruction::CheckCast(index) => self.class(index).and_then(|class| self.type_check(Op::CheckCast, class)),
            Instruction::InstanceOf(index) => {
                self.class(index).and_then(|class| self.type_check(Op::InstanceOf, class))
            }
            other => unreachable!("{other:?} names no constant"),
        }
    }

    fn class(&mut self, index: u16) -> Throws<ClassRef> {
        linking::pool_class(self.thread, self.pool, index)
    }

    fn rewrite(&self, op: Op) -> Throws<Step> {
        self.word.rewrite(op, self.word.c() as u16);
        Ok(Step::Again)
    }

    fn rewrite_with(&self, op: Op, c: u16, data: u64) -> Throws<Step> {
        self.code.word(self.code.position(self.pc) + 1).data().store(data, Release);
        self.word.rewrite(op, c);
        Ok(Step::Again)
    }

    fn carried_out(&self, step: Step) -> Throws<Step> {
        self.word.set_x(1);
        Ok(step)
    }

    fn constant(&mut self, index: u16) -> Throws<Step> {
        let constant = self.pool.constants().get(index);
        let root = match constant {
            Some(Constant::Class(_)) => linking::pool_class(self.thread, self.pool, index)?.mirror,
            _ => linking::pool_object(self.thread, self.pool, index)?,
        };
        match constant {
            Some(Constant::Dynamic { descriptor, .. }) if BasicType::of(descriptor) != BasicType::Reference => {
                let (_, bits) =
                    root.get(self.thread).and_then(objects::unboxed).expect("a primitive constant is boxed");
                self.rewrite_with(Op::ConstWide, 0, bits)
            }
            _ => self.rewrite_with(Op::ConstRoot, 0, root.address() as u64),
        }
    }

    fn instance_field(&mut self, index: u16, is_put: bool) -> Throws<Step> {
        let field = linking::field_for_instruction(self.thread, self.code, index, false, is_put)?;
        let Ok(offset) = u16::try_from(field.offset()) else {
            let Some(object) = self.registers.object(self.thread, self.word.b()) else {
                return Err(exception::null_pointer(self.thread));
            };
            self.access(field, object, is_put);
            return self.carried_out(Step::Done(1));
        };
        let (get, put) = match field.basic_type {
            _ if field.is(access::VOLATILE) => {
                self.word.set_x(field.basic_type as u8);
                (Op::GetVolatile, Op::PutVolatile)
            }
            BasicType::Boolean => (Op::GetByte, Op::PutBoolean),
            BasicType::Byte => (Op::GetByte, Op::Put8),
            BasicType::Char => (Op::GetChar, Op::Put16),
            BasicType::Short => (Op::GetShort, Op::Put16),
            BasicType::Int | BasicType::Float => (Op::Get32, Op::Put32),
            BasicType::Long | BasicType::Double => (Op::Get64, Op::Put64),
            BasicType::Reference | BasicType::Void => (Op::GetReference, Op::PutReference),
        };
        self.word.rewrite(if is_put { put } else { get }, offset);
        Ok(Step::Again)
    }

    fn access(&self, field: &Field, base: Obj, is_put: bool) {
        // SAFETY: the code is verified.
        unsafe {
            match is_put {
                true => field.store(base, self.registers.get(self.word.a())),
                false => self.registers.set(self.word.a(), field.load(base)),
            }
        }
    }

    fn static_field(&mut self, index: u16, is_put: bool) -> Throws<Step> {
        let field = linking::field_for_instruction(self.thread, self.code, index, true, is_put)?;
        let class = field.holder();
        linking::initialise(self.thread, class)?;
        if !class.is_initialised() {
            self.access(field, class.mirror(self.thread), is_put);
            return self.carried_out(Step::Done(2));
        }
        let quick = match field.basic_type {
            _ if is_put || field.is(access::VOLATILE) => None,
            BasicType::Int | BasicType::Float => Some(Op::GetStatic32),
            BasicType::Long | BasicType::Double => Some(Op::GetStatic64),
            BasicType::Reference => Some(Op::GetStaticReference),
            _ => None,
        };
        match quick.zip(u16::try_from(field.offset()).ok()) {
            Some((op, offset)) => self.rewrite_with(op, offset, class.mirror.address() as u64),
            None => self.rewrite_with(if is_put { Op::PutStatic } else { Op::GetStatic }, 0, field.address().into()),
        }
    }

    fn instance(&mut self, class: ClassRef) -> Throws<Step> {
        if !objects::is_instantiable(class) {
            throw!(self.thread, InstantiationError, "{class}");
        }
        linking::initialise(self.thread, class)?;
        if class.is_initialised() {
            return self.rewrite_with(Op::New, 0, class.address().into());
        }
        self.registers.set(self.word.a(), Some(objects::allocate(self.thread, class)?.obj(self.thread)));
        self.carried_out(Step::Done(2))
    }

    fn array(&self, class: ClassRef) -> Throws<Step> {
        self.rewrite_with(Op::NewArray, 0, class.address().into())
    }

    fn nested_array(&mut self, class: ClassRef, dimensions: usize) -> Throws<Step> {
        let lengths: SmallVec<[i32; 4]> =
            (0..dimensions).map(|depth| self.registers.get(self.word.b() + depth)).collect();
        self.registers
            .set(self.word.a(), Some(objects::allocate_nested(self.thread, class, &lengths)?.obj(self.thread)));
        self.carried_out(Step::Done(2))
    }

    fn type_check(&self, op: Op, class: ClassRef) -> Throws<Step> {
        let site = TypeCheckSite { class, profile: Default::default() };
        site.profile.null_seen.store(self.word.x() != 0, Relaxed);
        self.code.link(self.pc, Site::TypeCheck(site));
        self.rewrite(op)
    }

    fn call(&mut self, kind: InvokeKind, index: u16) -> Throws<Step> {
        let (thread, caller) = (&mut *self.thread, self.pool.holder());
        let (named, resolved) = linking::method_for_instruction(thread, self.pool, kind, index)?;
        let binding = linking::bind(caller, kind, named, resolved).map_err(|failure| failure.raise(thread))?;
        if linking::is_signature_polymorphic(resolved) {
            let descriptor = self.pool.constants().descriptor(index).expect("the code is verified");
            self.code.link(self.pc, Site::Linked(invoke::link_polymorphic(thread, self.pool, resolved, descriptor)?));
            self.word.set_x(if kind.has_receiver() { HAS_RECEIVER } else { 0 });
            return self.rewrite(Op::InvokeLinked);
        }
        let (op, target) = match binding {
            Binding::Dispatched(site) => {
                self.code.link(self.pc, Site::Call(site));
                return self.rewrite(Op::InvokeCached);
            }
            Binding::Direct(target) if kind == InvokeKind::Static => {
                linking::initialise(thread, target.holder())?;
                if !target.holder().is_initialised() {
                    return self.carried_out(Step::Call(target));
                }
                (Op::InvokeStatic, target)
            }
            Binding::Direct(target) if target.is_object_constructor() => (Op::Construct, target),
            Binding::Direct(target) => (Op::InvokeDirect, target),
        };
        self.rewrite_with(op, self.word.c() as u16, target.address().into())
    }

    /// Racing threads may each run the bootstrap method, but all take the outcome of the first to finish.
    fn dynamic_call(&mut self, index: u16, bci: u16) -> Throws<Step> {
        let Self { pool, code, pc, .. } = *self;
        let key = FailureKey::CallSite(code.method.index() as u16, bci);
        let link = |thread: &mut Mutator| invoke::link_call_site(thread, pool, index);
        let publish = |thread: &Mutator, call: LinkedCall| {
            events::announce(|listener| listener.call_site_linked(thread, pool, index, call.method));
            pool.unless_failed(key, || _ = code.link(pc, Site::Linked(call)));
        };
        linking::resolve_once(self.thread, pool, key, link, publish, || code.site(code.position(pc)).map(drop))?;
        self.rewrite(Op::InvokeLinked)
    }
}
