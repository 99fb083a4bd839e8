//! Writes and defines a hidden class.
//!
//! Its constant pool can be resolved beforehand. Such an entry asks no loader and checks no access, so a class of the boot
//! loader can use anyone's members. Its descriptor is erased, because the boot loader may know other classes by those names.

use peaberry_classfile::builder::{Assembler, ClassBuilder, Text, u2s};
use peaberry_classfile::opcode::*;
use peaberry_classfile::{BasicType, Kind, MethodDescriptor, Mutf8, access, tag};
use peaberry_runtime::body::LinkedCall;
use peaberry_runtime::class::{PoolRef, Resolved};
use peaberry_runtime::{ClassRef, Field, Handle, Loader, MethodRef, Mutator, Throws};

use crate::loading::{Hidden, Request, mirror};
use crate::{linking, loading, strings, vm};

pub const FORCE_INLINE: &str = "Ljdk/internal/vm/annotation/ForceInline;";

pub struct Spinner<'s> {
    pub file: ClassBuilder,
    /// Of the method that is being written.
    pub code: Assembler,
    members: Vec<(u16, Resolved)>,
    objects: Vec<(u16, Handle<'s>)>,
}

pub fn erased(of: BasicType) -> &'static str {
    ["Z", "B", "C", "S", "I", "J", "F", "D", "Ljava/lang/Object;", "V"][of as usize]
}

pub fn erased_descriptor(parameters: impl IntoIterator<Item = BasicType>, result: BasicType) -> String {
    ["("].into_iter().chain(parameters.into_iter().map(erased)).chain([")", erased(result)]).collect()
}

/// The first local variable of each value, if they start at `first`.
pub fn locals(first: u16, types: impl IntoIterator<Item = BasicType>) -> impl Iterator<Item = (BasicType, u16)> {
    types.into_iter().scan(first, |next, of| Some((of, std::mem::replace(next, *next + of.slots()))))
}

impl<'s> Spinner<'s> {
    pub fn new(name: &(impl Text + ?Sized)) -> Self {
        let mut file = ClassBuilder::new(vm().jdk.release.class_file_version(), name, "java/lang/Object");
        file.access = access::FINAL | access::SUPER | access::SYNTHETIC;
        Self { file, code: Assembler::default(), members: Vec::new(), objects: Vec::new() }
    }

    pub fn begin(&mut self, max_stack: u16, max_locals: u16) {
        self.code = Assembler::new(max_stack, max_locals);
    }

    pub fn end(
        &mut self,
        access: u16,
        name: &(impl Text + ?Sized),
        descriptor: &(impl Text + ?Sized),
        annotations: &[&str],
    ) {
        let mut attributes = vec![self.file.attribute("Code", &self.code.finish())];
        if !annotations.is_empty() {
            let items = annotations.iter().flat_map(|&name| [self.file.utf8(name), 0]);
            let contents = u2s(&Vec::from_iter([annotations.len() as u16].into_iter().chain(items)));
            attributes.push(self.file.attribute("RuntimeVisibleAnnotations", &contents));
        }
        self.file.method_with(access, name, descriptor, &attributes);
    }

    pub fn op(&mut self, opcode: u8) -> &mut Self {
        self.code.bytes(&[opcode]);
        self
    }

    pub fn indexed(&mut self, opcode: u8, index: u16) -> &mut Self {
        self.code.indexed(opcode, index);
        self
    }

    pub fn branch(&mut self, opcode: u8, label: &str) -> &mut Self {
        self.code.branch(opcode, label);
        self
    }

    pub fn label(&mut self, label: &str) -> &mut Self {
        self.code.label(label);
        self
    }

    /// `opcode` is that for an int. Nothing happens for void.
    fn variable(&mut self, opcode: u8, of: BasicType, local: u16) -> &mut Self {
        match (of.kind().map(|kind| kind as u8), u8::try_from(local)) {
            (None, _) => self,
            (Some(kind), Ok(local @ 0..4)) => {
                self.op(if opcode == ILOAD { ILOAD_0 } else { ISTORE_0 } + 4 * kind + local)
            }
            (Some(kind), Ok(local)) => self.op(opcode + kind).op(local),
            (Some(kind), Err(_)) => self.op(WIDE).indexed(opcode + kind, local),
        }
    }

    pub fn load(&mut self, of: BasicType, local: u16) -> &mut Self {
        self.variable(ILOAD, of, local)
    }

    pub fn store(&mut self, of: BasicType, local: u16) -> &mut Self {
        self.variable(ISTORE, of, local)
    }

    pub fn give(&mut self, of: BasicType) -> &mut Self {
        self.op(of.kind().map_or(RETURN, |kind| IRETURN + kind as u8))
    }

    pub fn int(&mut self, value: i32) -> &mut Self {
        match i16::try_from(value) {
            Ok(-1..=5) => self.op(ICONST_0.wrapping_add_signed(value as i8)),
            Ok(short) => self.indexed(SIPUSH, short as u16),
            Err(_) => self.number(Kind::Int, value as u64),
        }
    }

    /// From its slot.
    pub fn number(&mut self, kind: Kind, bits: u64) -> &mut Self {
        let (narrow, wide) = ((bits as u32).to_be_bytes(), bits.to_be_bytes());
        let (opcode, index) = match kind {
            Kind::Long => (LDC2_W, self.file.constant(tag::LONG, &wide)),
            Kind::Double => (LDC2_W, self.file.constant(tag::DOUBLE, &wide)),
            Kind::Float => (LDC_W, self.file.constant(tag::FLOAT, &narrow)),
            Kind::Int | Kind::Reference => (LDC_W, self.file.constant(tag::INTEGER, &narrow)),
        };
        self.indexed(opcode, index)
    }

    /// It is not interned, which a program could notice.
    pub fn string(&mut self, thread: &mut Mutator<'s>, text: &Mutf8) -> Throws<&mut Self> {
        let index = self.file.string(text);
        if self.objects.iter().all(|known| known.0 != index) {
            self.objects.push((index, strings::from_mutf8(thread, text)?));
        }
        Ok(self.indexed(LDC_W, index))
    }

    /// Gives the entry, which keeps the object alive.
    pub fn keep(&mut self, object: Handle<'s>) -> u16 {
        let name_and_type = self.file.name_and_type("_", "Ljava/lang/Object;");
        let index = self.file.new_constant(tag::DYNAMIC, &u2s(&[0, name_and_type]));
        self.objects.push((index, object));
        index
    }

    pub fn object(&mut self, object: Handle<'s>) -> &mut Self {
        let index = self.keep(object);
        self.indexed(LDC_W, index)
    }

    fn entry(&mut self, resolved: Resolved, add: impl FnOnce(&mut Self) -> u16) -> u16 {
        let is_same = |known: &Resolved| match (*known, resolved) {
            (Resolved::Class(a), Resolved::Class(b)) => a == b,
            (Resolved::Field(a), Resolved::Field(b)) => std::ptr::eq(a, b),
            (Resolved::Method(a), Resolved::Method(b)) => std::ptr::eq(a, b),
            _ => false,
        };
        self.members.iter().find(|known| is_same(&known.1)).map(|known| known.0).unwrap_or_else(|| {
            let index = add(self);
            self.members.push((index, resolved));
            index
        })
    }

    fn class_entry(&mut self, class: ClassRef) -> u16 {
        self.entry(Resolved::Class(class), |this| {
            let name = this.file.utf8(class.file().map_or(class.name, |file| file.name()));
            this.file.new_constant(tag::CLASS, &name.to_be_bytes())
        })
    }

    fn member_entry(&mut self, resolved: Resolved, tag: u8, holder: ClassRef, name: &Mutf8, descriptor: &str) -> u16 {
        self.entry(resolved, |this| {
            let parts = [this.class_entry(holder), this.file.name_and_type(name, descriptor)];
            this.file.new_constant(tag, &u2s(&parts))
        })
    }

    pub fn with_class(&mut self, opcode: u8, class: ClassRef) -> &mut Self {
        let index = self.class_entry(class);
        self.indexed(opcode, index)
    }

    pub fn with_field(&mut self, opcode: u8, field: &'static Field) -> &mut Self {
        let index = self.member_entry(
            Resolved::Field(field),
            tag::FIELDREF,
            field.holder(),
            field.name(),
            erased(field.basic_type),
        );
        self.indexed(opcode, index)
    }

    pub fn call(&mut self, method: MethodRef) -> &mut Self {
        let (holder, descriptor) =
            (method.holder(), erased_descriptor(method.descriptor().parameter_types(), method.return_type));
        let tag = if holder.is_interface() { tag::INTERFACE_METHODREF } else { tag::METHODREF };
        let index = self.member_entry(Resolved::Method(method), tag, holder, method.name(), &descriptor);
        self.invoke(index, holder, method)
    }

    /// Resolved when it is run, as any class's call.
    pub fn call_by_name(&mut self, named: ClassRef, method: MethodRef) -> &mut Self {
        let tag = if named.is_interface() { tag::INTERFACE_METHODREF } else { tag::METHODREF };
        let index = self.file.member_ref(tag, named.name, method.name(), method.member.descriptor);
        self.invoke(index, named, method)
    }

    fn invoke(&mut self, index: u16, named: ClassRef, method: MethodRef) -> &mut Self {
        match method.is_static() {
            true => self.indexed(INVOKESTATIC, index),
            false if method.is_constructor() => self.indexed(INVOKESPECIAL, index),
            false if named.is_interface() => self.indexed(INVOKEINTERFACE, index).op(method.argument_slots as u8).op(0),
            false => self.indexed(INVOKEVIRTUAL, index),
        }
    }

    pub fn symbolic(
        &mut self,
        opcode: u8,
        class: &(impl Text + ?Sized),
        name: &str,
        descriptor: &(impl Text + ?Sized),
    ) -> &mut Self {
        let tag = if (GETSTATIC..=PUTFIELD).contains(&opcode) { tag::FIELDREF } else { tag::METHODREF };
        let index = self.file.member_ref(tag, class, name, descriptor);
        self.indexed(opcode, index)
    }

    /// As a nestmate of `host`, or else in the boot loader. Gives the mirror of the class, which is initialised.
    pub fn define(self, thread: &mut Mutator<'s>, host: Option<ClassRef>, is_strong: bool) -> Throws<Handle<'s>> {
        let nest_host = host.map(|host| linking::nest_host(thread, host)).transpose()?;
        let source = nest_host.map_or_else(|| "the VM".into(), ToString::to_string);
        let request = Request {
            loader: host.map_or(Loader::boot(), |host| host.loader()),
            name: None,
            bytes: self.file.finish().into(),
            protection_domain: host
                .and_then(|host| mirror::protection_domain(thread, host))
                .map(|it| thread.handle(it)),
            source: Some(&source),
            hidden: Some(Hidden { nest_host, is_strong, trusts_annotations: false, class_data: None, is_spun: true }),
        };
        let mirror = loading::define(thread, request)?;
        let class = mirror.mirrored_class();
        for (index, resolved) in self.members {
            if let Resolved::Class(other) = resolved {
                class.domain.depend_on(other.domain);
            }
            class.pool.set(index, resolved);
        }
        for (index, object) in self.objects {
            class.pool.set(index, Resolved::Object(class.pool.root(Some(object.obj(thread)))));
        }
        linking::initialise(thread, class).map(|()| mirror)
    }

    /// Ends the class's one method, which a call site with that descriptor is to call. It lasts as long as the pool.
    pub fn link(
        mut self,
        thread: &mut Mutator<'s>,
        pool: PoolRef,
        name: &str,
        site: &Mutf8,
        annotations: &[&str],
    ) -> Throws<LinkedCall> {
        let site = MethodDescriptor::new(site);
        self.end(access::STATIC, name, &erased_descriptor(site.parameter_types(), site.return_type()), annotations);
        let is_for_good = pool.holder().domain.is_permanent && pool.is_first();
        let mirror = self.define(thread, None, is_for_good)?;
        if !is_for_good {
            pool.root(Some(mirror.obj(thread)));
        }
        Ok(LinkedCall { method: &mirror.mirrored_class().methods[0], appendix: None })
    }
}
