//! What both verifiers keep for a whole class: its constants as types, and the limits on work.

use std::borrow::Cow;
use std::ops::Range;

use peaberry_classfile::descriptor::external_name;
use peaberry_classfile::{ClassFile, Constant, Member, MethodDescriptor, Mutf8};

use crate::hierarchy::Classes;
use crate::types::{Name, Names, Type};

/// For a class. A step is about one comparison of two types.
const MAX_STEPS: usize = 1 << 28;
/// For the frames of one method.
const MAX_SLOTS: usize = 1 << 24;
/// For each class name in a descriptor, besides one step for each byte.
const NAME_STEPS: usize = 32;
const _: () = assert!(MAX_STEPS / NAME_STEPS < Names::LIMIT - (1 << 17));

#[derive(Debug)]
pub enum Refusal {
    Verify(String),
    ClassFormat(String),
    /// A `ClassFormatError` after which version 50 does not fall back on type inference.
    UnreadableStackMap(String),
    TooComplex(String),
    Load,
}

pub type Verified<T = ()> = Result<T, Box<Refusal>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Field,
    Method,
    InterfaceMethod,
    CallSite,
}

/// A field, method or dynamic call site in the constant pool.
#[derive(Clone)]
pub struct Reference<'a> {
    pub sort: Sort,
    /// `Top` for a call site.
    pub class: Type,
    pub name: &'a Mutf8,
    pub descriptor: &'a Mutf8,
    /// The slots of the parameters, in [`Context::parameters`].
    pub parameters: Range<usize>,
    /// Of the field or the result; `Top` for void.
    pub value: Type,
}

pub struct Context<'a> {
    pub class: &'a ClassFile<'a>,
    pub release: &'static peaberry_release::Release,
    pub names: Names<'a>,
    pub parameters: Vec<Type>,
    /// `Top` for `Object`.
    pub superclass: Type,
    classes: &'a mut dyn Classes,
    /// By pool index: 0, or one more than a position in `class_types` or `references`.
    class_positions: Vec<u16>,
    reference_positions: Vec<u16>,
    class_types: Vec<Type>,
    references: Vec<Reference<'a>>,
    steps: usize,
    slots: usize,
}

impl<'a> Context<'a> {
    pub fn new(
        class: &'a ClassFile<'a>,
        release: &'static peaberry_release::Release,
        classes: &'a mut dyn Classes,
    ) -> Self {
        let constants = class.pool.len();
        let mut names = match classes.hidden_name() {
            Some(name) => Names::beside_hidden(name, constants / 8),
            None => Names::new(class.name(), constants / 8),
        };
        Self {
            class,
            release,
            superclass: class.super_name().map_or(Type::TOP, |name| names.class(name)),
            names,
            parameters: Vec::with_capacity(constants / 4),
            classes,
            class_positions: vec![0; constants],
            reference_positions: vec![0; constants],
            class_types: Vec::with_capacity(constants / 8),
            references: Vec::with_capacity(constants / 4),
            steps: 0,
            slots: 0,
        }
    }

    pub fn current(&self) -> Type {
        self.names.current
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Verified {
        self.steps += steps;
        if self.steps > MAX_STEPS { Err(self.too_complex(MAX_STEPS, "steps")) } else { Ok(()) }
    }

    /// Accounts for slots that stay in memory until the method is done.
    #[inline]
    pub fn keep(&mut self, slots: usize) -> Verified {
        self.slots += slots;
        if self.slots > MAX_SLOTS {
            return Err(self.too_complex(MAX_SLOTS, "frame slots in one method"));
        }
        self.spend(slots)
    }

    #[cold]
    fn too_complex(&self, limit: usize, unit: &str) -> Box<Refusal> {
        let name = external_name(self.class.name());
        Refusal::TooComplex(format!("Class {name} is too complex to verify: it needs more than {limit} {unit}")).into()
    }

    /// Starts on a method: appends the locals on entry, and gives the result type.
    pub fn enter(&mut self, method: &Member<'a>, locals: &mut Vec<Type>) -> Verified<Type> {
        self.slots = 0;
        if !method.is_static() {
            let constructs = method.name == "<init>" && self.current() != Type::OBJECT;
            locals.push(if constructs { Type::UNINITIALIZED_THIS } else { self.current() });
        }
        let (parameters, result) = self.signature(method.descriptor)?;
        locals.extend(self.parameters.drain(parameters));
        Ok(result)
    }

    fn descriptor(&mut self, descriptor: &'a Mutf8) -> Verified<Type> {
        self.spend(NAME_STEPS + descriptor.len())?;
        Ok(self.names.descriptor(descriptor))
    }

    fn signature(&mut self, descriptor: &'a Mutf8) -> Verified<(Range<usize>, Type)> {
        let (start, mut length) = (self.parameters.len(), "()".len());
        for parameter in MethodDescriptor(descriptor).parameters() {
            length += parameter.len();
            let parameter = self.descriptor(parameter)?;
            self.parameters.extend(parameter.slots());
        }
        let result = self.descriptor(Mutf8::new(descriptor.get(length..).unwrap_or_default()))?;
        Ok((start..self.parameters.len(), result))
    }

    pub fn in_pool(&self, index: u16) -> bool {
        (1..self.class.pool.len()).contains(&index.into())
    }

    /// `None` unless the constant is a class.
    pub fn class_type(&mut self, index: u16) -> Verified<Option<Type>> {
        if let Some(&position @ 1..) = self.class_positions.get(usize::from(index)) {
            return Ok(Some(self.class_types[usize::from(position - 1)]));
        }
        let Some(name) = self.class.pool.class_name(index) else { return Ok(None) };
        self.spend(name.len())?;
        self.class_types.push(if index == self.class.this_class { self.current() } else { self.names.class(name) });
        self.class_positions[usize::from(index)] = self.class_types.len() as u16;
        Ok(self.class_types.last().copied())
    }

    /// `None` unless the constant is a field, method or dynamic call site.
    pub fn reference(&mut self, index: u16) -> Verified<Option<Reference<'a>>> {
        if let Some(&position @ 1..) = self.reference_positions.get(usize::from(index)) {
            return Ok(Some(self.references[usize::from(position - 1)].clone()));
        }
        let (sort, class_index, name, descriptor) = match self.class.pool.get(index) {
            Some(Constant::Field(field)) => (Sort::Field, field.class_index, field.name, field.descriptor),
            Some(Constant::Method(method)) => {
                let sort = if method.is_interface { Sort::InterfaceMethod } else { Sort::Method };
                (sort, method.class_index, method.name, method.descriptor)
            }
            Some(Constant::InvokeDynamic { name, descriptor, .. }) => (Sort::CallSite, 0, name, descriptor),
            _ => return Ok(None),
        };
        let class = self.class_type(class_index)?.unwrap_or(Type::TOP);
        let (parameters, value) =
            if sort == Sort::Field { (0..0, self.descriptor(descriptor)?) } else { self.signature(descriptor)? };
        self.references.push(Reference { sort, class, name, descriptor, parameters, value });
        self.reference_positions[usize::from(index)] = self.references.len() as u16;
        Ok(self.references.last().cloned())
    }

    /// What `ldc` pushes, or `ldc2_w` if `wide`; `None` if it cannot load the constant.
    pub fn loadable(&mut self, index: u16, wide: bool) -> Verified<Option<Type>> {
        let loaded = match self.class.pool.get(index) {
            Some(Constant::Integer(_)) => Type::INT,
            Some(Constant::Float(_)) => Type::FLOAT,
            Some(Constant::Long(_)) => Type::LONG,
            Some(Constant::Double(_)) => Type::DOUBLE,
            Some(Constant::String(_)) => Type::STRING,
            Some(Constant::Class(_)) if self.class.major_version >= 49 => Type::CLASS,
            Some(Constant::MethodHandle { .. }) => Type::METHOD_HANDLE,
            Some(Constant::MethodType(_)) => Type::METHOD_TYPE,
            Some(Constant::Dynamic { descriptor, .. }) => self.descriptor(descriptor)?,
            _ => return Ok(None),
        };
        Ok((loaded.second_half().is_some() == wide).then_some(loaded))
    }

    /// Whether a constructor may set this field before it calls `super`.
    pub fn is_own_field(&mut self, field: &Reference<'_>) -> Verified<bool> {
        let fields = &self.class.fields;
        self.spend(fields.len() * (1 + (field.name.len() + field.descriptor.len()) / 32))?;
        Ok(field.class == self.current()
            && fields.iter().any(|own| own.name == field.name && own.descriptor == field.descriptor))
    }

    fn load(&mut self, class: Name) -> Verified<Name> {
        let class = if Type::class(class) == self.current() { Name::CURRENT } else { class };
        let steps = self.classes.take_steps();
        self.spend(4 * steps)?;
        if self.classes.load(class, self.names.text(class)) { Ok(class) } else { Err(Refusal::Load.into()) }
    }

    pub fn is_interface(&mut self, class: Name) -> Verified<bool> {
        let class = self.load(class)?;
        Ok(self.classes.is_interface(class))
    }

    pub fn is_subclass(&mut self, class: Name, ancestor: Name) -> Verified<bool> {
        let (ancestor, class) = (self.load(ancestor)?, self.load(class)?);
        Ok(self.classes.is_subclass(class, ancestor))
    }

    pub fn common_superclass(&mut self, first: Name, second: Name) -> Verified<Name> {
        let (first, second) = (self.load(first)?, self.load(second)?);
        Ok(self.classes.common_superclass(first, second, &mut |text| self.names.intern(Cow::Owned(text))))
    }

    /// Whether a proper superclass of the current class has this name.
    pub fn names_superclass(&mut self, class: Type) -> Verified<bool> {
        let found = class.name().is_some_and(|name| self.classes.names_superclass(self.names.text(name)));
        let steps = self.classes.take_steps();
        self.spend(4 * steps).map(|()| found)
    }

    /// Whether the member may be used only on instances of the current class (JVMS 4.10.1.8).
    pub fn is_protected(&mut self, member: &Reference<'_>) -> Verified<bool> {
        match member.class.name() {
            Some(class) if self.names_superclass(member.class)? => {
                let class = self.load(class)?;
                Ok(self.classes.is_protected_elsewhere(class, member.name, member.descriptor))
            }
            _ => Ok(false),
        }
    }
}

impl Reference<'_> {
    /// Arrays have a public `clone`, which code may call by the name of `Object`'s protected one.
    pub fn clones_array(&self, receiver: Type) -> bool {
        self.class == Type::OBJECT && receiver.is_array() && self.name == "clone"
    }
}
