//! The meaning of each instruction.

use peaberry_classfile::{self as classfile, BasicType, BinaryOp, Instruction};

use super::{Builder, signature, type_of_slot, unless_void};
use crate::assembler::{Ended, Reachable, Test};
use crate::*;

fn signed(condition: classfile::Condition) -> Condition {
    match condition {
        classfile::Condition::Eq => Condition::Eq,
        classfile::Condition::Ne => Condition::Ne,
        classfile::Condition::Lt => Condition::Lt,
        classfile::Condition::Le => Condition::Le,
        classfile::Condition::Gt => Condition::Gt,
        classfile::Condition::Ge => Condition::Ge,
    }
}

/// The test that `lcmp`, `fcmp` or `dcmp` makes together with a test of its result. `unordered` is its result for NaN.
fn fused(condition: classfile::Condition, unordered: i8) -> Condition {
    use Condition::*;
    match (signed(condition), unordered) {
        (Lt, 1) => FloatLt,
        (Le, 1) => FloatLe,
        (Gt, 1) => NotLe,
        (Ge, 1) => NotLt,
        (Lt, -1) => NotGe,
        (Le, -1) => NotGt,
        (Gt, -1) => FloatGt,
        (Ge, -1) => FloatGe,
        (condition, _) => condition,
    }
}

impl Builder<'_> {
    pub(super) fn instruction(&mut self, instruction: Instruction<'_>) -> Reachable {
        use Instruction::*;
        let site = self.site();
        match instruction {
            Nop | Goto(_) => {}
            ConstNull => self.push_constant(Constant::Null),
            ConstInt(n) => self.push_constant(Constant::Int(n)),
            ConstLong(n) => self.push_constant(Constant::Long(n)),
            ConstFloat(x) => self.push_constant(Constant::Float(x.to_bits())),
            ConstDouble(x) => self.push_constant(Constant::Double(x.to_bits())),
            Ldc(index) | Ldc2(index) => {
                let constant = self.resolved(self.env.constant(site, index))?;
                self.push_constant(constant);
            }
            Load(_, local) => self.push(self.local(local.into())),
            Store(_, local) => self.top.frame.locals[usize::from(local)] = Some(self.pop()),
            Iinc(local, amount) => {
                let sum = self.asm.binary_by(crate::Binary::Add, self.local(local.into()), amount.into());
                self.top.frame.locals[usize::from(local)] = Some(sum);
            }
            Pop | Pop2 => {
                let stack = &mut self.top.frame.stack;
                stack.truncate(stack.len() - if instruction == Pop { 1 } else { 2 });
            }
            Dup => self.duplicate(1, 0),
            DupX1 => self.duplicate(1, 1),
            DupX2 => self.duplicate(1, 2),
            Dup2 => self.duplicate(2, 0),
            Dup2X1 => self.duplicate(2, 1),
            Dup2X2 => self.duplicate(2, 2),
            Swap => {
                let depth = self.top.frame.stack.len();
                self.top.frame.stack.swap(depth - 1, depth - 2);
            }
            Binary(op, _) => self.arithmetic(op)?,
            Neg(kind) => {
                let a = self.pop();
                let negated = self.asm.unary(Unary::Neg, type_of_slot(kind), a);
                self.push(negated);
            }
            Convert(_, to) => {
                let a = self.pop();
                let converted = match to {
                    BasicType::Byte | BasicType::Char | BasicType::Short => self.asm.truncate(to, a),
                    _ => self.asm.unary(Unary::Convert, Type::of(to), a),
                };
                self.push(converted);
            }
            Compare { unordered, .. } => self.compare(unordered)?,
            If(condition, _) => {
                let test = Test(signed(condition), self.pop(), self.asm.int(0));
                return Err(self.branch(test));
            }
            IfNull(condition, _) => {
                let test = Test(signed(condition), self.pop(), self.asm.null());
                return Err(self.branch(test));
            }
            IfICmp(condition, _) | IfACmp(condition, _) => {
                let [a, b] = self.pop_array();
                return Err(self.branch(Test(signed(condition), a, b)));
            }
            Switch(switch) => {
                let key = self.pop();
                return Err(self.switch(key, switch));
            }
            Jsr(_) | Ret(_) => unreachable!("subroutines are inlined before a method runs"),
            Return(kind) => {
                let result = kind.map(|_| self.pop());
                return Err(self.return_with(result));
            }
            Throw => {
                let exception = self.pop();
                self.check_null(exception)?;
                if self.options.reports_exceptions {
                    return Err(self.deoptimise(Reason::Reported));
                }
                return Err(self.throw(exception));
            }
            GetStatic(index) | GetField(index) => self.get_field(index, matches!(instruction, GetStatic(_)))?,
            PutStatic(index) | PutField(index) => self.put_field(index, matches!(instruction, PutStatic(_)))?,
            Invoke(_, index) => self.invoke(index)?,
            New(index) => self.new_instance(index)?,
            NewArray(of) => self.new_array(self.env.known_class(KnownClass::Array(of)))?,
            ANewArray(index) => {
                let class = self.resolved(self.env.class_operand(site, index))?;
                self.new_array(class)?;
            }
            MultiANewArray(index, dimensions) => self.new_multi_array(index, dimensions.into())?,
            ArrayLength => {
                let array = self.pop();
                self.check_null(array)?;
                let length = self.asm.array_length(array);
                self.push(length);
            }
            ArrayLoad(of) => self.load_element(of)?,
            ArrayStore(of) => self.store_element(of)?,
            CheckCast(index) => self.check_cast(index)?,
            InstanceOf(index) => self.instance_of(index)?,
            MonitorEnter => self.enter_monitor()?,
            MonitorExit => self.exit_monitor()?,
        }
        Ok(())
    }

    fn push_constant(&mut self, constant: Constant) {
        let value = self.asm.constant(constant);
        self.push(value);
    }

    /// Copies the top `count` slots to below the `skipped` ones under them.
    fn duplicate(&mut self, count: usize, skipped: usize) {
        let stack = &mut self.top.frame.stack;
        let depth = stack.len();
        stack.extend_from_within(depth - count..);
        stack[depth - count - skipped..].rotate_right(count);
    }

    fn arithmetic(&mut self, op: BinaryOp) -> Reachable {
        let [a, b] = self.pop_array();
        let op = match op {
            BinaryOp::Add => Binary::Add,
            BinaryOp::Sub => Binary::Sub,
            BinaryOp::Mul => Binary::Mul,
            BinaryOp::Div => Binary::Div,
            BinaryOp::Rem => Binary::Rem,
            BinaryOp::Shl => Binary::Shl,
            BinaryOp::Shr => Binary::Shr,
            BinaryOp::Ushr => Binary::UnsignedShr,
            BinaryOp::And => Binary::And,
            BinaryOp::Or => Binary::Or,
            BinaryOp::Xor => Binary::Xor,
        };
        if let (Binary::Div | Binary::Rem, ty @ (Type::Int | Type::Long)) = (op, self.asm.ty(a)) {
            let zero = self.asm.integer(ty, 0);
            self.check(Test(Condition::Ne, b, zero), Fault::DivisionByZero)?;
        }
        let result = self.asm.binary(op, a, b);
        self.push(result);
        Ok(())
    }

    fn compare(&mut self, unordered: i8) -> Reachable {
        let [a, b] = self.pop_array();
        let flow = &self.top.body.flow;
        if let [(bci, Instruction::If(condition, _))] =
            flow.code[self.top.instruction + 1..flow.blocks[self.top.block].code.end]
        {
            // The branch is blamed for a wrong guess, but the interpreter resumes at the comparison.
            self.asm.position.bci = bci.into();
            return Err(self.branch(Test(fused(condition, unordered), a, b)));
        }
        let differs = self.asm.truth(Test(Condition::Ne, a, b));
        let minus_one = self.asm.int(-1);
        let result = self.asm.select(Test(fused(classfile::Condition::Lt, unordered), a, b), minus_one, differs);
        self.push(result);
        Ok(())
    }

    /// Whether the method is a box's `valueOf`, whose cache has no gaps.
    fn is_boxing(&self, info: &MethodInfo<'_>) -> bool {
        const BOXES: [&[u8]; 5] = [b"Byte", b"Character", b"Short", b"Integer", b"Long"];
        let name = || self.env.class(info.holder).name.strip_prefix(b"java/lang/");
        info.name == b"valueOf" && name().is_some_and(|name| BOXES.contains(&name))
    }

    fn return_with(&mut self, result: Option<Value>) -> Ended {
        let info = self.top.body.info;
        let kind = unless_void(signature(&info).return_type());
        let result = result.zip(kind).map(|(value, kind)| self.asm.truncate(kind, value));
        if let (Some(boxed), true) = (result, self.is_boxing(&info)) {
            self.asm.refine(boxed, Stamp::NON_NULL);
        }
        if self.top.freezes {
            // The fence names the object, if that is a new one, so that it can be removed with it.
            let object = self.top.receiver.filter(|&object| matches!(self.asm.graph[object].op, Op::New(_)));
            self.asm.append(Op::Fence(Fence::Release), Type::Void, object.as_slice());
        }
        self.leave();
        if self.callers.is_empty() {
            return self.asm.end(Op::Return, result.as_slice(), None);
        }
        self.checkpoint = self.checkpoint.filter(|checkpoint| checkpoint.depth < self.callers.len());
        let outcome = self.outcome(result);
        self.top.returns.push(outcome);
        Ended
    }
}
