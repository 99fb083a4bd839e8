//! The structural constraints (JVMS 4.9.2). Operands are first judged by their kind, and only then
//! by their class.

use peaberry_classfile::{BasicType, Instruction, InvokeKind, Kind};

use super::Inferrer;
use super::state::{Effect, State};
use crate::context::{Reference, Sort, Verified};
use crate::layout::index_operand;
use crate::operands::{numeric, slot_groups};
use crate::types::Type;

const EMPTY_STACK: &str = "Unable to pop operand off an empty stack";

impl Inferrer<'_, '_> {
    /// Changes the stack, and gives the change that the variables are to undergo.
    pub(super) fn execute(&mut self, instruction: Instruction<'_>, bci: u16, state: &mut State) -> Verified<Effect> {
        use Instruction::*;
        let State { variables, stack } = state;
        match instruction {
            Load(kind, local) => {
                let value = self.load(&variables.locals, local, Some(kind))?;
                stack.extend(value.slots());
                Ok(Effect::Load(local, value))
            }
            Iinc(local, _) => Ok(Effect::Load(local, self.load(&variables.locals, local, Some(Kind::Int))?)),
            Ret(local) => Ok(Effect::Load(local, self.load(&variables.locals, local, None)?)),
            Store(kind, local) => {
                let is_special = |value: &mut Type| value.is_uninitialized() || value.subroutine().is_some();
                let special = stack.pop_if(|value| kind == Kind::Reference && is_special(value));
                Ok(Effect::Store(local, special.map_or_else(|| self.pop(stack, Type::of(kind)), Ok)?))
            }
            Jsr(subroutine) => {
                let recurses = variables.subroutines.iter().any(|active| active.entry == subroutine);
                self.require(!recurses, "Recursive call to jsr entry")?;
                stack.push(Type::return_address(subroutine));
                Ok(Effect::Call { subroutine, max_locals: self.code.max_locals })
            }
            New(_) => {
                let object = Type::uninitialized(bci);
                self.context.spend(stack.len())?;
                self.require(!stack.contains(&object), "Uninitialized object on stack at creating point")?;
                stack.push(object);
                Ok(Effect::Allocate(object))
            }
            Invoke(kind, index) => self.invoke(kind, index, stack),
            Return(kind) => {
                self.require(kind.is_some() || !variables.unconstructed, "Constructor must call super() or this()")?;
                self.require(!variables.cannot_return, "Cannot return normally")?;
                let fits = match kind {
                    Some(kind) => {
                        let value = self.pop(stack, Type::of(kind))?;
                        self.result != Type::TOP && self.is_assignable(value, self.result)?
                    }
                    None => self.result == Type::TOP,
                };
                self.require(fits, "Wrong return type in function").map(|()| Effect::None)
            }
            _ => {
                let result = self.operate(instruction, stack)?;
                stack.extend(result.into_iter().flat_map(Type::slots));
                Ok(Effect::None)
            }
        }
    }

    /// For an instruction that uses only the stack: pops its operands and gives its result.
    fn operate(&mut self, instruction: Instruction<'_>, stack: &mut Vec<Type>) -> Verified<Option<Type>> {
        use Instruction::*;
        let mut result = None;
        match instruction {
            Ldc(index) | Ldc2(index) => result = Some(self.loadable(index, matches!(instruction, Ldc2(_)))?),
            ArrayLoad(element) => result = Some(self.pop_element(stack, element)?),
            ArrayStore(element) => {
                self.pop(stack, Type::of_basic(element))?;
                self.pop_element(stack, element)?;
            }
            Pop | Pop2 | Dup | DupX1 | DupX2 | Dup2 | Dup2X1 | Dup2X2 | Swap => self.shuffle(instruction, stack)?,
            IfACmp(..) => (0..2).try_for_each(|_| self.pop(stack, Type::OBJECT).map(drop))?,
            IfNull(..) if stack.pop_if(|value| value.is_uninitialized()).is_some() => {}
            IfNull(..) | MonitorEnter | MonitorExit => _ = self.pop(stack, Type::OBJECT)?,
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => {
                let field = self.member(index, Sort::Field)?;
                result = self.field(instruction, &field, stack)?;
            }
            ANewArray(index) => {
                self.pop(stack, Type::INT)?;
                result = Some(self.array_of(index)?);
            }
            MultiANewArray(index, dimensions) => {
                (0..dimensions).try_for_each(|_| self.pop(stack, Type::INT).map(drop))?;
                result = Some(self.class_operand(index)?);
            }
            ArrayLength => {
                let array = stack.pop().ok_or_else(|| self.refuse(EMPTY_STACK))?;
                self.require(array.is_array() || array == Type::NULL, "Expecting to find array on stack")?;
                result = Some(Type::INT);
            }
            Throw => {
                let thrown = *stack.last().ok_or_else(|| self.refuse(EMPTY_STACK))?;
                self.require(thrown.is_reference() && !thrown.is_array(), "Expecting to find object on stack")?;
                self.require_assignable(thrown, Type::THROWABLE, "Can only throw Throwable objects")?;
            }
            CheckCast(index) | InstanceOf(index) => {
                self.pop(stack, Type::OBJECT)?;
                result = Some(if let CheckCast(_) = instruction { self.class_operand(index)? } else { Type::INT });
            }
            _ => {
                let operands;
                (operands, result) = numeric(instruction).unwrap_or_default();
                operands.into_iter().flatten().try_for_each(|operand| self.pop(stack, operand).map(drop))?;
            }
        }
        Ok(result)
    }

    pub(super) fn require_assignable(&mut self, from: Type, to: Type, message: &str) -> Verified {
        let fits = self.is_assignable(from, to)?;
        self.require(fits, message)
    }

    /// With no kind, loads a return address.
    fn load(&self, locals: &[Type], local: u16, kind: Option<Kind>) -> Verified<Type> {
        let at = usize::from(local);
        if let Some(wanted) = kind.filter(|kind| kind.slots() == 2).map(Type::of) {
            let pair = format_args!("pair {at}/{}", at + 1);
            let found = locals.get(at..at + 2);
            let found =
                found.ok_or_else(|| self.refuse(format_args!("Accessing value from uninitialized register {pair}")))?;
            self.require(
                found.iter().copied().eq(wanted.slots()),
                format_args!("Register {pair} contains wrong type"),
            )?;
            return Ok(wanted);
        }
        let found = *locals
            .get(at)
            .ok_or_else(|| self.refuse(format_args!("Accessing value from uninitialized register {at}")))?;
        let fits = match kind {
            None => found.subroutine().is_some(),
            Some(_) if found.subroutine().is_some() => {
                return Err(self.refuse(format_args!("Cannot load return address from register {at}")));
            }
            Some(Kind::Reference) => found.is_reference() || found.is_uninitialized(),
            Some(kind) => found == Type::of(kind),
        };
        self.require(fits, format_args!("Register {at} contains wrong type")).map(|()| found)
    }

    /// Pops a value of the same kind as `wanted`.
    fn pop(&self, stack: &mut Vec<Type>, wanted: Type) -> Verified<Type> {
        let found = stack.pop().ok_or_else(|| self.refuse(EMPTY_STACK))?;
        let what = match wanted {
            Type::INT | Type::FLOAT if found == wanted => return Ok(found),
            Type::LONG | Type::DOUBLE if Some(found) == wanted.second_half() => {
                return Ok(stack.pop().unwrap_or(wanted));
            }
            Type::INT => "integer",
            Type::FLOAT => "float",
            Type::LONG => "long",
            Type::DOUBLE => "double",
            _ if found.is_reference() => return Ok(found),
            _ => "object/array",
        };
        Err(self.refuse(format_args!("Expecting to find {what} on stack")))
    }

    /// Pops an index and an array, and gives the type of a loaded element.
    fn pop_element(&self, stack: &mut Vec<Type>, element: BasicType) -> Verified<Type> {
        self.pop(stack, Type::INT)?;
        let array = stack.pop().ok_or_else(|| self.refuse(EMPTY_STACK))?;
        let (what, loaded) = match element {
            BasicType::Reference => ("objects or array", array.reference_component().unwrap_or(Type::TOP)),
            BasicType::Byte => ("bytes or Boolean", Type::INT),
            _ => (element.name(), Type::of_basic(element)),
        };
        self.require(array.is_array_of(element), format_args!("Expecting to find array of {what}s on stack"))?;
        Ok(loaded)
    }

    fn shuffle(&self, instruction: Instruction<'_>, stack: &mut Vec<Type>) -> Verified {
        let mut depth = stack.len();
        for &slots in slot_groups(instruction) {
            depth = depth.checked_sub(slots).ok_or_else(|| self.refuse(EMPTY_STACK))?;
            self.require(!stack[depth].is_second_half(), "Attempt to split long or double on the stack")?;
        }
        instruction.shuffle().and_then(|shuffle| shuffle.apply(stack)).ok_or_else(|| self.refuse(EMPTY_STACK))
    }

    fn field(
        &mut self,
        instruction: Instruction<'_>,
        field: &Reference<'_>,
        stack: &mut Vec<Type>,
    ) -> Verified<Option<Type>> {
        let stores = matches!(instruction, Instruction::PutStatic(_) | Instruction::PutField(_));
        if let Instruction::PutField(_) = instruction
            && stack.ends_with(&[Type::UNINITIALIZED_THIS; 2])
            && field.value.is_reference()
            && self.context.is_own_field(field)?
        {
            // HotSpot asks only this. The specification does not let `this` escape even if it fits.
            self.require_assignable(self.context.current(), field.value, "Bad type in putfield/putstatic")?;
        }
        let stored = stores.then(|| self.pop(stack, field.value)).transpose()?;
        if let Instruction::GetField(_) | Instruction::PutField(_) = instruction {
            if stores && stack.last() == Some(&Type::UNINITIALIZED_THIS) && self.context.is_own_field(field)? {
                stack.pop();
            } else {
                let object = self.pop(stack, Type::OBJECT)?;
                self.require_assignable(object, field.class, "Incompatible type for getting or setting field")?;
                self.check_protected(field, object)?;
            }
        }
        match stored {
            Some(value) => self.require_assignable(value, field.value, "Bad type in putfield/putstatic").map(|()| None),
            None => Ok(Some(field.value)),
        }
    }

    fn check_protected(&mut self, member: &Reference<'_>, object: Type) -> Verified {
        let current = self.context.current();
        let allowed = object == current
            || !self.context.is_protected(member)?
            || self.is_assignable(object, current)?
            || member.sort != Sort::Field && member.clones_array(object);
        self.require(allowed, "Bad access to protected data")
    }

    fn invoke(&mut self, kind: InvokeKind, index: u16, stack: &mut Vec<Type>) -> Verified<Effect> {
        let method = self.callee(kind, index)?;
        let parameters = &self.context.parameters[method.parameters.clone()];
        let count = parameters.iter().filter(|slot| !slot.is_second_half()).count() + usize::from(kind.has_receiver());
        let mut arguments = [Type::TOP; 255];
        let too_many = format_args!("Signature {} has too many arguments", method.descriptor);
        self.require(count <= arguments.len(), too_many)?;
        let declared = parameters.iter().filter(|slot| !slot.is_second_half());
        for (argument, &parameter) in arguments.iter_mut().zip(declared.rev()) {
            *argument = self.pop(stack, parameter)?;
        }
        let mut effect = Effect::None;
        if method.name == "<init>" {
            effect = self.construct(&method, stack)?;
        } else if kind.has_receiver() {
            let receiver = self.pop(stack, Type::OBJECT)?;
            self.require_assignable(receiver, method.class, "Incompatible object argument for function call")?;
            if kind == InvokeKind::Special {
                let message = "Incompatible object argument for invokespecial";
                self.require_assignable(receiver, self.context.current(), message)?;
            }
            if kind != InvokeKind::Interface {
                self.check_protected(&method, receiver)?;
            }
        }
        self.context.spend(16 + method.parameters.len())?;
        let mut arguments = arguments[..count - usize::from(kind.has_receiver())].iter().rev();
        for slot in method.parameters {
            let parameter = self.context.parameters[slot];
            if !parameter.is_second_half()
                && let Some(&argument) = arguments.next()
            {
                self.require_assignable(argument, parameter, "Incompatible argument to function")?;
            }
        }
        if method.value != Type::TOP {
            stack.extend(method.value.slots());
        }
        Ok(effect)
    }

    fn construct(&mut self, constructor: &Reference<'_>, stack: &mut Vec<Type>) -> Verified<Effect> {
        let object = stack.pop().ok_or_else(|| self.refuse(EMPTY_STACK))?;
        let adjective = self.context.release.uninitialized;
        self.require(object.is_uninitialized(), format_args!("Expecting to find {adjective} object on stack"))?;
        let (class, other) = match object.allocation() {
            Some(bci) => (self.class_operand(index_operand(self.code.bytecode, bci))?, None),
            None => (self.context.current(), Some(self.context.superclass)),
        };
        let is_right = constructor.class == class || Some(constructor.class) == other;
        self.require(is_right, "Call to wrong initialization method")?;
        if object != Type::UNINITIALIZED_THIS {
            self.check_protected(constructor, class)?;
        }
        self.context.spend(stack.len())?;
        stack.iter_mut().filter(|slot| **slot == object).for_each(|slot| *slot = class);
        Ok(Effect::Initialize { object, class })
    }
}
