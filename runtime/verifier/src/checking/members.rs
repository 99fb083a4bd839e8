//! The type rules of the instructions that name a field or method.

use peaberry_classfile::descriptor::external_name;
use peaberry_classfile::{Instruction, InvokeKind};

use super::Checker;
use super::frame::Wanted;
use super::report::{Origin, Reason};
use crate::context::{Reference, Sort, Verified};
use crate::layout::{index_operand, trailing_operands};
use crate::types::Type;

impl<'a> Checker<'_, 'a> {
    fn member(&mut self, index: u16, suits: impl Fn(Sort) -> bool) -> Verified<Reference<'a>> {
        self.context.reference(index)?.filter(|member| suits(member.sort)).ok_or_else(|| self.bad_constant(index))
    }

    pub(super) fn field(&mut self, instruction: Instruction<'_>, index: u16) -> Verified {
        let field = self.member(index, |sort| sort == Sort::Field)?;
        let holder = Origin::Constant(index, field.class);
        match instruction {
            Instruction::GetStatic(_) => self.push_slots(field.value),
            Instruction::PutStatic(_) => self.pop_slots(field.value).map(drop),
            _ if field.class.is_array() => {
                let class = external_name(self.context.class.name());
                let message =
                    format_args!("Expecting reference to class in class {class} at constant pool index {index}");
                Err(self.refuse(Reason::InvalidType(holder), message))
            }
            Instruction::GetField(_) => {
                let object = self.pop(field.class)?;
                self.check_protected(&field, object)?;
                self.push_slots(field.value)
            }
            _ => {
                self.pop_slots(field.value)?;
                let mut object = self.pop(Type::TOP)?;
                if object == Type::UNINITIALIZED_THIS && self.context.is_own_field(&field)? {
                    object = self.context.current();
                }
                if !self.context.is_assignable(object, field.class)? {
                    return Err(self.bad_operand_in(Reason::WrongType(self.popped(), holder)));
                }
                self.check_protected(&field, object)
            }
        }
    }

    fn may_access(&mut self, member: &Reference<'_>, object: Type) -> Verified<bool> {
        let current = self.context.current();
        Ok(object == current
            || !self.context.is_protected(member)?
            || member.sort != Sort::Field && member.clones_array(object)
            || self.context.is_reference_assignable(object, current, true)?)
    }

    fn check_protected(&mut self, member: &Reference<'_>, object: Type) -> Verified {
        if self.may_access(member, object)? {
            return Ok(());
        }
        let reason = Reason::WrongType(self.popped(), self.context.current().into());
        Err(self.refuse_here(reason, format_args!("Bad access to protected data in {}", self.mnemonic())))
    }

    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) -> Verified {
        let version = self.context.class.major_version;
        let method = self.member(index, |sort| match kind {
            InvokeKind::Virtual => sort == Sort::Method,
            InvokeKind::Interface => sort == Sort::InterfaceMethod,
            InvokeKind::Dynamic => sort == Sort::CallSite,
            InvokeKind::Special | InvokeKind::Static => {
                sort == Sort::Method || sort == Sort::InterfaceMethod && version >= 52
            }
        })?;
        self.check_trailing_operands(kind, &method)?;
        let constructs = method.name.starts_with(b"<");
        if constructs && (kind != InvokeKind::Special || method.name != "<init>") {
            return Err(self.bad_code("Illegal call to internal method"));
        }
        if kind == InvokeKind::Special && !constructs {
            self.check_super_call(&method)?;
        }
        self.context.spend(method.parameters.len())?;
        for slot in method.parameters.clone().rev() {
            self.pop_slot(Wanted::Type(self.context.parameters[slot]))?;
        }
        match kind {
            InvokeKind::Static | InvokeKind::Dynamic => {}
            InvokeKind::Special if constructs => self.construct(&method, index)?,
            InvokeKind::Special => _ = self.pop(self.context.current())?,
            InvokeKind::Interface => _ = self.pop(method.class)?,
            InvokeKind::Virtual => {
                let receiver = self.pop(method.class)?;
                self.check_protected(&method, receiver)?;
            }
        }
        match method.value {
            Type::TOP => Ok(()),
            _ if constructs => Err(self.bad_code("Return type must be void in <init> method")),
            result => self.push_slots(result),
        }
    }

    fn check_trailing_operands(&self, kind: InvokeKind, method: &Reference<'_>) -> Verified {
        if !matches!(kind, InvokeKind::Interface | InvokeKind::Dynamic) {
            return Ok(());
        }
        Err(self.bad_code(match (kind, trailing_operands(self.code.bytecode, self.bci)) {
            (InvokeKind::Dynamic, [0, 0]) => return Ok(()),
            (InvokeKind::Dynamic, _) => "Third and fourth operand bytes of invokedynamic must be zero",
            (_, [count, _]) if usize::from(count) != method.parameters.len() + 1 => {
                "Inconsistent args count operand in invokeinterface"
            }
            (_, [_, 0]) => return Ok(()),
            _ => "Fourth operand byte of invokeinterface must be zero",
        }))
    }

    /// `invokespecial` reaches the current class, its superclasses and its direct superinterfaces.
    fn check_super_call(&mut self, method: &Reference<'_>) -> Verified {
        let current = self.context.current();
        if method.class == current || method.class == self.context.superclass {
            return Ok(());
        }
        let interfaces = self.context.class.interfaces;
        self.context.spend(interfaces.len())?;
        for interface in interfaces.iter() {
            if self.context.class_type(interface)? == Some(method.class) {
                return Ok(());
            }
        }
        let fault = if !self.context.is_assignable(current, method.class)? {
            "current class isn't assignable to reference class"
        } else if !self.context.release.verifies_special_calls_by_class && method.sort == Sort::InterfaceMethod {
            "interface method reference is in an indirect superinterface"
        } else if self.context.release.verifies_special_calls_by_class
            && let Some(class) = method.class.name().filter(|_| method.class != Type::OBJECT)
            && self.context.is_interface(class)?
        {
            "interface method to invoke is not in a direct superinterface"
        } else {
            return Ok(());
        };
        Err(self.bad_code(format_args!("Bad invokespecial instruction: {fault}.")))
    }

    fn construct(&mut self, constructor: &Reference<'_>, index: u16) -> Verified {
        let object = self.pop_slot(Wanted::Reference)?;
        let (class, current) = (constructor.class, self.context.current());
        if object == Type::UNINITIALIZED_THIS {
            if class != current && class != self.context.superclass {
                return Err(self.refuse(Reason::WrongType(class.into(), current.into()), "Bad <init> method call"));
            }
            // The handlers must suit `this` both before and after the call.
            self.handlers.unsettle();
            self.check_handlers(true)?;
            self.initialize(object, current)?;
            self.frame.this_uninitialized = false;
            self.handlers.unsettle();
            return self.check_handlers(true);
        }
        let Some(allocation) = object.allocation() else {
            return Err(self.refuse_here(Reason::InvalidType(self.popped()), "Bad operand type when invoking <init>"));
        };
        let allocated_index = index_operand(self.code.bytecode, allocation);
        let allocated = self.class_operand(allocated_index)?;
        let origin = Origin::Constant(allocated_index, allocated);
        if allocated != class {
            let reason = Reason::WrongType(origin, Origin::Constant(index, class));
            return Err(self.refuse(reason, "Call to wrong <init> method"));
        }
        if !self.may_access(constructor, class)? {
            return Err(self.refuse(Reason::WrongType(origin, current.into()), "Bad access to protected <init> method"));
        }
        self.check_handlers(false)?;
        self.initialize(object, class)
    }
}
