//! A VM that runs nothing. Its only objects are the mirrors of classes and one string.

mod classes;
mod profiles;

use std::cell::Cell;
use std::path::PathBuf;

use classes::Classes;
use peaberry_backend::{Dispatch, Linker, Supertype, Table};
use peaberry_classfile::{self as classfile, Instruction, InvokeKind, MethodDescriptor, Mutf8, access};
use peaberry_ir::*;
pub use profiles::History;

const STRING: ObjectId = ObjectId(1 << 30);

pub struct Mock {
    pub classes: Classes,
    pub history: Cell<History>,
}

impl Mock {
    pub fn new(directory: Option<PathBuf>) -> Mock {
        Mock { classes: Classes::new(directory), history: Cell::new(History::Typical) }
    }

    /// The pool of the site's class, unless the instruction has not linked.
    fn pool(&self, site: Site) -> Option<&'static classfile::ConstantPool<'static>> {
        (!self.happens((site, "unlinked"), 150)).then(|| &self.classes.method(site.method).file.pool)
    }

    fn load(&self, name: &Mutf8) -> Option<ClassId> {
        self.classes.load(&name.to_str_lossy())
    }
}

impl Environment for Mock {
    fn class(&self, class: ClassId) -> ClassInfo<'_> {
        self.classes.get(class).info
    }

    fn is_initialised(&self, class: ClassId) -> bool {
        !self.happens(class, 20)
    }

    fn known_class(&self, class: KnownClass) -> ClassId {
        let name = match class {
            KnownClass::Object => "java/lang/Object",
            KnownClass::Cloneable => "java/lang/Cloneable",
            KnownClass::Array(kind) => {
                ["[Z", "[B", "[C", "[S", "[I", "[J", "[F", "[D", "[Ljava/lang/Object;"][kind as usize]
            }
        };
        self.classes.load(name).unwrap()
    }

    fn is_subtype(&self, class: ClassId, of: ClassId) -> bool {
        self.classes.is_subtype(class, of)
    }

    fn array_class(&self, element: ClassId) -> Option<ClassId> {
        let name = String::from_utf8_lossy(self.classes.get(element).info.name);
        self.classes.load(&if name.starts_with('[') { format!("[{name}") } else { format!("[L{name};") })
    }

    fn instance_fields(&self, class: ClassId) -> Vec<FieldInfo> {
        let own = self.classes.get(class);
        let mut fields = own.info.superclass.map_or(Vec::new(), |above| self.instance_fields(above));
        let declared = own.fields.iter().filter(|field| !field.0.is_static());
        fields.extend(declared.map(|&field| self.classes.field_info(class, field)));
        fields
    }

    fn known_field(&self, field: KnownField) -> Option<u32> {
        Some(128 + 4 * field as u32)
    }

    fn method(&self, method: MethodId) -> MethodInfo<'_> {
        let method = self.classes.method(method);
        let is_annotated = |wanted: &[u8]| {
            method.member.attributes.annotation_names(&method.file.pool).any(|name| name.ends_with(wanted))
        };
        MethodInfo {
            holder: method.holder,
            name: method.member.name.as_bytes(),
            descriptor: method.member.descriptor.as_bytes(),
            is_static: method.is(access::STATIC),
            is_final: method.is(access::PRIVATE)
                || (method.is(access::FINAL) && method.is(access::PUBLIC | access::PROTECTED)),
            is_abstract: method.is(access::ABSTRACT),
            is_synchronized: method.is(access::SYNCHRONIZED),
            force_inline: is_annotated(b"/ForceInline;"),
            dont_inline: is_annotated(b"/DontInline;"),
        }
    }

    fn bytecode(&self, id: MethodId) -> Option<Bytecode<'_>> {
        let method = self.classes.method(id);
        let code = method.code()?;
        let handlers = code.handlers().map(|handler| Handler {
            start: handler.start.into(),
            end: handler.end.into(),
            target: handler.handler.into(),
            catches: method.file.pool.class_name(handler.catch_type).map_or(Catches::Any, |name| {
                self.load(name)
                    .filter(|&class| !self.happens((id, class), 20))
                    .map_or(Catches::Unresolved, Catches::Class)
            }),
            was_entered: self.draw((id, handler.handler), 2).map_or(handler.catch_type != 0, |n| n == 0),
        });
        Some(Bytecode { bytes: code.bytecode, max_locals: code.max_locals, handlers: handlers.collect() })
    }

    fn routine(&self, method: MethodId) -> Option<Routine> {
        let name = self.classes.method(method).member.name.as_bytes();
        let is_routine = matches!(name, b"arraycopy" | b"vectorizedMismatch" | b"implMultiplyToLen" | b"sin");
        is_routine.then_some(Routine {
            method,
            address: 1 << 40,
            writes: if name == b"sin" { Writes::Nothing } else { Writes::Elements },
        })
    }

    fn loaded_class(&self, _: ClassId, name: &[u8]) -> Option<ClassId> {
        self.load(Mutf8::new(name))
    }

    fn constant(&self, site: Site, index: u16) -> Option<Constant> {
        Some(match self.pool(site)?.get(index)? {
            classfile::Constant::Integer(n) => Constant::Int(n),
            classfile::Constant::Long(n) => Constant::Long(n),
            classfile::Constant::Float(x) => Constant::Float(x.to_bits()),
            classfile::Constant::Double(x) => Constant::Double(x.to_bits()),
            classfile::Constant::String(_) => Constant::Object(STRING),
            classfile::Constant::Class(name) => Constant::Object(self.mirror(self.load(name)?)),
            _ => return None,
        })
    }

    fn class_operand(&self, site: Site, index: u16) -> Option<ClassId> {
        let class = self.load(self.pool(site)?.class_name(index)?)?;
        if let Instruction::ANewArray(_) = self.instruction(site).0 { self.array_class(class) } else { Some(class) }
    }

    fn field(&self, site: Site, index: u16) -> Option<FieldInfo> {
        let wanted = self.pool(site)?.member(index)?;
        self.classes.supertypes(self.load(wanted.class_name)?).into_iter().find_map(|class| {
            let field = self.classes.get(class).fields.iter().find(|field| field.0.name == wanted.name)?;
            Some(self.classes.field_info(class, *field))
        })
    }

    fn linkage(&self, site: Site, index: u16) -> Option<Linkage> {
        let wanted = self.pool(site)?.member(index)?;
        let class = self.load(wanted.class_name)?;
        let resolved = self.classes.find_methods(class, wanted.name, wanted.descriptor).next()?;
        Some(match self.instruction(site).0 {
            Instruction::Invoke(InvokeKind::Interface, _) => Linkage::Interface { resolved, interface: class },
            Instruction::Invoke(InvokeKind::Virtual, _) if !self.method(resolved).is_final => {
                Linkage::Virtual(resolved)
            }
            _ => Linkage::Direct(resolved),
        })
    }

    fn select(&self, receiver: ClassId, resolved: MethodId) -> Option<MethodId> {
        let member = self.classes.method(resolved).member;
        let mut candidates = self.classes.find_methods(receiver, member.name, member.descriptor);
        candidates.find(|&method| !self.classes.method(method).is(access::ABSTRACT | access::STATIC))
    }

    fn unique_target(&self, class: ClassId, resolved: MethodId) -> Option<MethodId> {
        if let Some(n) = self.draw((class, resolved), 2) {
            return self.select(class, resolved).filter(|_| n == 0);
        }
        let is_instantiable = |&other: &ClassId| !self.class(other).is_abstract && self.is_subtype(other, class);
        let mut targets =
            (0..self.classes.count()).map(ClassId).filter(is_instantiable).map(|other| self.select(other, resolved));
        targets.next().filter(|&first| targets.all(|other| other == first))?
    }

    fn invocations(&self, method: MethodId) -> u32 {
        if self.happens(method, 30) { 0 } else { 1000 }
    }

    fn branch_profile(&self, site: Site) -> (u32, u32) {
        self.branches(site)
    }

    fn switch_profile(&self, site: Site) -> Vec<u32> {
        self.cases(site)
    }

    fn type_profile(&self, site: Site) -> TypeProfile {
        self.receivers(site)
    }

    fn has_deoptimised(&self, site: Site, reason: Reason) -> bool {
        self.happens((site, reason), 10)
    }

    fn compiled_size(&self, _: MethodId) -> Option<u32> {
        None
    }

    fn mirror(&self, class: ClassId) -> ObjectId {
        ObjectId(class.0.into())
    }

    fn mirrored_class(&self, object: ObjectId) -> Option<ClassId> {
        (object != STRING).then_some(ClassId(object.0 as u32))
    }

    fn class_of(&self, object: ObjectId) -> ClassId {
        self.classes.load(if object == STRING { "java/lang/String" } else { "java/lang/Class" }).unwrap()
    }

    fn probed(&self, call: Context) -> Option<Probed> {
        self.happens(call, 50).then(|| Probed { receivers: TypeProfile::default(), has_deoptimised: false })
    }

    fn probe(&self, call: Context, resolved: Option<MethodId>, _: &[ClassId]) -> Option<Probe> {
        let is_named = resolved.is_some_and(|method| self.classes.method(method).member.name == "probed");
        (is_named || self.happens((call, "probe"), 3)).then_some(Probe { armed: 64, function: 1 << 40, argument: 0 })
    }

    fn rely_on_target(&self, _: ObjectId) -> Option<u32> {
        Some(0)
    }

    fn is_same_object(&self, a: ObjectId, b: ObjectId) -> bool {
        a == b
    }

    fn read(&self, _: ObjectId, _: u32, kind: BasicType) -> Constant {
        Constant::zero(Type::of(kind))
    }
}

impl Linker for Mock {
    fn arity(&self, method: MethodId) -> usize {
        let member = self.classes.method(method).member;
        MethodDescriptor::new(member.descriptor).parameters().count() + usize::from(!member.is_static())
    }

    fn instance_size(&self, _: ClassId) -> u32 {
        24
    }

    fn supertype(&self, class: ClassId) -> Supertype {
        match self.class(class) {
            ClassInfo { element_class: Some(_), .. } => Supertype::Covariant,
            ClassInfo { is_interface: true, .. } => Supertype::Secondary { key: class.0, is_interface: true },
            _ => Supertype::Primary { depth: 1 },
        }
    }

    fn dispatch(&self, callee: Callee, site: Site) -> Dispatch {
        let table = match callee {
            Callee::Interface { interface, .. } => Table::Itable { interface, key: interface.0, index: 1 },
            _ => Table::Vtable { index: 3 },
        };
        Dispatch { cache: 1 << 28, megamorphic: self.happens((site, "megamorphic"), 2).then_some(table) }
    }

    fn countdown(&self) -> Option<u64> {
        None
    }

    fn invalidation_flag(&self) -> u64 {
        1 << 29
    }

    fn card_base(&self) -> i32 {
        1 << 30
    }

    fn deoptimisation_countdown(&self) -> Option<u64> {
        None
    }
}
