//! The constant pool (JVMS 4.4): first its entries, then their references, then their strings.

use super::{Checked, Checker, require};
use crate::pool::tag;
use crate::{Constant, ConstantPool, FormatError, Mutf8, Reader, ReferenceKind};

/// Up to version 47 a character may take more bytes than it needs.
fn is_modified_utf8(mut bytes: &[u8], shortest: bool) -> bool {
    if bytes.iter().fold(true, |plain, byte| plain & (1..0x80).contains(byte)) {
        return true;
    }
    loop {
        bytes = match bytes {
            [] => return true,
            [0xC0, 0x81..=0xBF, ..] | [0xC1, ..] | [0xE0, ..0xA0, ..] if shortest => return false,
            [1..0x80, rest @ ..]
            | [0xC0..=0xDF, 0x80..=0xBF, rest @ ..]
            | [0xE0..=0xEF, 0x80..=0xBF, 0x80..=0xBF, rest @ ..] => rest,
            _ => return false,
        };
    }
}

impl Checker<'_> {
    /// Gives the tag of a module's constant, if there is one. That is reported only after the
    /// access flags, so that `module-info` fails for being a module.
    pub(super) fn constant_pool(&mut self) -> Checked<Option<u8>> {
        self.expect(3)?;
        let mut start = self.reader;
        let count = self.u2()?;
        require!(self, count >= 1, "Illegal constant pool size {count}");
        let module_tag = self.entries(count)?;
        self.pool = ConstantPool::parse(&mut start, self.version)?;
        if module_tag.is_none() {
            (1..count).try_for_each(|index| self.references(index))?;
            (1..count).try_for_each(|index| self.strings(index))?;
        }
        Ok(module_tag)
    }

    fn entries(&mut self, count: u16) -> Checked<Option<u8>> {
        let mut module_tag = None;
        let mut indices = 1..count;
        while let Some(index) = indices.next() {
            let tag = self.bytes(1)?[0];
            let (length, since) = match tag {
                tag::UTF8 => (self.u2()?.into(), 0),
                tag::CLASS | tag::STRING => (2, 0),
                tag::INTEGER | tag::FLOAT | tag::FIELDREF..=tag::NAME_AND_TYPE => (4, 0),
                tag::LONG | tag::DOUBLE => {
                    require!(self, indices.next().is_some(), "Invalid constant pool entry {index}");
                    (8, 0)
                }
                tag::METHOD_HANDLE => (3, 51),
                tag::METHOD_TYPE => (2, 51),
                tag::INVOKE_DYNAMIC => (4, 51),
                tag::DYNAMIC => (4, 55),
                tag::MODULE | tag::PACKAGE if self.version >= 53 => {
                    module_tag.get_or_insert(tag);
                    (2, 0)
                }
                _ => return Err(self.error(format_args!("Unknown constant tag {tag}"))),
            };
            require!(self, self.version >= since, "Class file version does not support constant tag {tag}");
            self.expect(length + 1)?;
            let contents = self.bytes(length)?;
            if tag == tag::UTF8 {
                require!(self, is_modified_utf8(contents, self.version > 47), "Illegal UTF8 string in constant pool");
            }
        }
        Ok(module_tag)
    }

    fn reference(&self, entry: &mut Reader<'_>, expected: u8) -> Checked {
        let index = entry.u2().unwrap_or(0);
        require!(self, self.is(index, expected), "Invalid constant pool index {index}");
        Ok(())
    }

    fn references(&mut self, index: u16) -> Checked {
        let Some((tag, mut entry)) = self.pool.entry(index) else { return Ok(()) };
        let entry = &mut entry;
        match tag {
            tag::CLASS | tag::STRING | tag::METHOD_TYPE => self.reference(entry, tag::UTF8),
            tag::NAME_AND_TYPE => (0..2).try_for_each(|_| self.reference(entry, tag::UTF8)),
            tag::FIELDREF..=tag::INTERFACE_METHODREF => {
                self.reference(entry, tag::CLASS)?;
                self.reference(entry, tag::NAME_AND_TYPE)
            }
            tag::DYNAMIC | tag::INVOKE_DYNAMIC => {
                self.bootstrap_methods = self.bootstrap_methods.max(u32::from(entry.u2().unwrap_or(0)) + 1);
                self.reference(entry, tag::NAME_AND_TYPE)
            }
            tag::METHOD_HANDLE => self.method_handle(index, entry.u1().unwrap_or(0), entry.u2().unwrap_or(0)),
            _ => Ok(()),
        }
    }

    fn method_handle(&self, index: u16, kind: u8, target: u16) -> Checked {
        use ReferenceKind::*;
        require!(self, (1..self.pool.len()).contains(&target.into()), "Invalid constant pool index {target}");
        let Some(kind) = ReferenceKind::from_number(kind) else {
            return Err(self.error(format_args!("Bad method handle kind at constant pool index {index}")));
        };
        let (expected, what) = match kind {
            GetField | GetStatic | PutField | PutStatic => (tag::FIELDREF, "a field"),
            InvokeInterface => (tag::INTERFACE_METHODREF, "an interface method"),
            InvokeStatic | InvokeSpecial if self.version >= 52 && self.is(target, tag::INTERFACE_METHODREF) => {
                return Ok(());
            }
            _ => (tag::METHODREF, "a method"),
        };
        if self.is(target, expected) {
            return Ok(());
        }
        Err(FormatError::new(format!("Invalid constant pool index {target} in class file {} (not {what})", self.name)))
    }

    /// The index of the name of the member at `index`.
    fn name_index(&self, index: u16) -> u16 {
        let name_and_type = self.pool.entry(index).and_then(|(_, mut member)| member.u4());
        name_and_type.and_then(|both| self.pool.entry(both as u16)?.1.u2()).unwrap_or(0)
    }

    fn strings(&self, index: u16) -> Checked {
        let shaped = |what, is_method, name, descriptor: &Mutf8| {
            if descriptor.is_empty() || descriptor.starts_with(b"(") != is_method {
                return Err(self.illegal_descriptor(what, name, descriptor));
            }
            Ok(())
        };
        match self.pool.get(index) {
            Some(Constant::Class(name)) => self.class_name(name),
            Some(Constant::MethodType(descriptor)) => self.method_descriptor(Mutf8::new(b"type"), descriptor).map(drop),
            Some(Constant::NameAndType { name, descriptor }) => self.name_and_type(index, name, descriptor),
            Some(Constant::Dynamic { name, descriptor, .. }) => shaped("CONSTANT_Dynamic", false, name, descriptor),
            Some(Constant::InvokeDynamic { name, descriptor, .. }) => shaped("Method", true, name, descriptor),
            Some(Constant::Field(field)) => shaped("Field", false, field.name, field.descriptor),
            Some(Constant::Method(method)) => {
                shaped("Method", true, method.name, method.descriptor)?;
                if method.name.starts_with(b"<") && !method.is_interface {
                    let name = self.name_index(index);
                    require!(self, method.name == "<init>", "Bad method name at constant pool index {name}");
                    self.special_method_descriptor(method.name, method.descriptor)?;
                }
                Ok(())
            }
            Some(Constant::MethodHandle { kind, reference }) => {
                let constructs = self.pool.member(reference).is_some_and(|member| member.name == "<init>");
                let name = self.name_index(reference);
                if kind == ReferenceKind::NewInvokeSpecial {
                    require!(self, constructs, "Bad constructor name at constant pool index {name}");
                } else if !kind.is_field() && kind != ReferenceKind::InvokeInterface {
                    require!(self, !constructs, "Bad method name at constant pool index {name}");
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn name_and_type(&self, index: u16, name: &Mutf8, descriptor: &Mutf8) -> Checked {
        if name.is_empty() || descriptor.is_empty() {
            let both = self.pool.entry(index).and_then(|(_, mut entry)| entry.u4()).unwrap_or(0);
            let empty = if descriptor.is_empty() { both & 0xFFFF } else { both >> 16 };
            let message = format!("Illegal zero length constant pool entry at {empty} in class {}", self.name);
            return Err(FormatError::new(message));
        }
        if !descriptor.starts_with(b"(") {
            self.field_name(name)?;
            return self.field_descriptor(name, descriptor);
        }
        self.method_name(name)?;
        if self.options.release.checks_lone_constructor_types {
            self.special_method_descriptor(name, descriptor)?;
        }
        self.method_descriptor(name, descriptor).map(drop)
    }
}
