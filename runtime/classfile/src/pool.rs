//! The constant pool (JVMS 4.4). Parsing only notes where each entry starts.

use crate::{FormatError, Mutf8, Reader};

pub mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELDREF: u8 = 9;
    pub const METHODREF: u8 = 10;
    pub const INTERFACE_METHODREF: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;
}

/// What a method handle does (JVMS 5.4.3.5); `as u8` gives the specification's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum ReferenceKind {
    GetField = 1,
    GetStatic,
    PutField,
    PutStatic,
    InvokeVirtual,
    InvokeStatic,
    InvokeSpecial,
    NewInvokeSpecial,
    InvokeInterface,
}

impl ReferenceKind {
    pub fn from_number(number: u8) -> Option<Self> {
        Some(match number {
            1 => Self::GetField,
            2 => Self::GetStatic,
            3 => Self::PutField,
            4 => Self::PutStatic,
            5 => Self::InvokeVirtual,
            6 => Self::InvokeStatic,
            7 => Self::InvokeSpecial,
            8 => Self::NewInvokeSpecial,
            9 => Self::InvokeInterface,
            _ => return None,
        })
    }

    pub fn is_field(self) -> bool {
        self as u8 <= Self::PutStatic as u8
    }
}

/// One entry, with its references to strings already followed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    Utf8(&'a Mutf8),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(&'a Mutf8),
    String(&'a Mutf8),
    Field(MemberRef<'a>),
    /// A `Methodref` or an `InterfaceMethodref`.
    Method(MemberRef<'a>),
    NameAndType {
        name: &'a Mutf8,
        descriptor: &'a Mutf8,
    },
    /// `reference` is the index of a field or method.
    MethodHandle {
        kind: ReferenceKind,
        reference: u16,
    },
    MethodType(&'a Mutf8),
    /// `bootstrap` is a position in the `BootstrapMethods` attribute.
    Dynamic {
        bootstrap: u16,
        name: &'a Mutf8,
        descriptor: &'a Mutf8,
    },
    InvokeDynamic {
        bootstrap: u16,
        name: &'a Mutf8,
        descriptor: &'a Mutf8,
    },
    Module(&'a Mutf8),
    Package(&'a Mutf8),
}

/// A symbolic reference to a field or method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberRef<'a> {
    pub class_index: u16,
    pub class_name: &'a Mutf8,
    pub name: &'a Mutf8,
    pub descriptor: &'a Mutf8,
    /// Whether the entry is an `InterfaceMethodref`.
    pub is_interface: bool,
}

#[derive(Clone, Default)]
pub struct ConstantPool<'a> {
    /// The class file from just after `constant_pool_count`.
    bytes: &'a [u8],
    /// Where each entry's tag is in `bytes`.
    offsets: Box<[u32]>,
    /// Of the class file. It decides which attribute names have a meaning.
    pub(crate) major_version: u16,
}

/// The offset of entry 0 and of the entry after a long or double.
const UNUSABLE: u32 = u32::MAX;

impl<'a> ConstantPool<'a> {
    pub(crate) fn parse(reader: &mut Reader<'a>, major_version: u16) -> Result<Self, FormatError> {
        let count = reader.u2().ok_or_else(FormatError::truncated)?;
        let bytes = reader.rest();
        let mut offsets = vec![UNUSABLE; count.into()].into_boxed_slice();
        let (mut index, mut offset) = (1, 0);
        while let Some(slot) = offsets.get_mut(index) {
            let Some(&[tag, high, low, ..]) = bytes.get(offset..) else {
                return Err(FormatError::truncated());
            };
            *slot = u32::try_from(offset).map_err(|_| FormatError::new("Class file too large"))?;
            index += 1;
            offset += match tag {
                tag::UTF8 => 3 + usize::from(u16::from_be_bytes([high, low])),
                tag::CLASS | tag::STRING | tag::METHOD_TYPE | tag::MODULE | tag::PACKAGE => 3,
                tag::METHOD_HANDLE => 4,
                tag::INTEGER | tag::FLOAT | tag::FIELDREF..=tag::NAME_AND_TYPE => 5,
                tag::DYNAMIC | tag::INVOKE_DYNAMIC => 5,
                tag::LONG | tag::DOUBLE => {
                    index += 1;
                    9
                }
                _ => return Err(FormatError::new(format!("Unknown constant tag {tag}"))),
            };
        }
        let bytes = reader.bytes(offset).ok_or_else(FormatError::truncated)?;
        Ok(Self { bytes, offsets, major_version })
    }

    /// `constant_pool_count`: one more than the last index.
    #[inline]
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    /// The entries as the class file has them.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub fn is_empty(&self) -> bool {
        self.len() <= 1
    }

    /// An entry's tag and a reader of its contents.
    #[inline]
    pub(crate) fn entry(&self, index: u16) -> Option<(u8, Reader<'a>)> {
        let offset = *self.offsets.get(usize::from(index))?;
        let mut reader = Reader::new(self.bytes.get(offset as usize..)?);
        Some((reader.u1()?, reader))
    }

    #[inline]
    pub fn tag(&self, index: u16) -> Option<u8> {
        self.entry(index).map(|(tag, _)| tag)
    }

    #[inline]
    fn tagged(&self, index: u16, expected: u8) -> Option<Reader<'a>> {
        let (tag, reader) = self.entry(index)?;
        (tag == expected).then_some(reader)
    }

    pub fn get(&self, index: u16) -> Option<Constant<'a>> {
        let (tag, mut reader) = self.entry(index)?;
        Some(match tag {
            tag::UTF8 => Constant::Utf8(self.utf8(index)?),
            tag::INTEGER => Constant::Integer(i32::from_be_bytes(reader.array()?)),
            tag::FLOAT => Constant::Float(f32::from_be_bytes(reader.array()?)),
            tag::LONG => Constant::Long(i64::from_be_bytes(reader.array()?)),
            tag::DOUBLE => Constant::Double(f64::from_be_bytes(reader.array()?)),
            tag::CLASS => Constant::Class(self.utf8(reader.u2()?)?),
            tag::STRING => Constant::String(self.utf8(reader.u2()?)?),
            tag::FIELDREF => Constant::Field(self.member(index)?),
            tag::METHODREF | tag::INTERFACE_METHODREF => Constant::Method(self.member(index)?),
            tag::NAME_AND_TYPE => {
                let (name, descriptor) = self.name_and_type(index)?;
                Constant::NameAndType { name, descriptor }
            }
            tag::METHOD_HANDLE => {
                Constant::MethodHandle { kind: ReferenceKind::from_number(reader.u1()?)?, reference: reader.u2()? }
            }
            tag::METHOD_TYPE => Constant::MethodType(self.utf8(reader.u2()?)?),
            tag::DYNAMIC | tag::INVOKE_DYNAMIC => {
                let bootstrap = reader.u2()?;
                let (name, descriptor) = self.name_and_type(reader.u2()?)?;
                if tag == tag::DYNAMIC {
                    Constant::Dynamic { bootstrap, name, descriptor }
                } else {
                    Constant::InvokeDynamic { bootstrap, name, descriptor }
                }
            }
            tag::MODULE => Constant::Module(self.utf8(reader.u2()?)?),
            tag::PACKAGE => Constant::Package(self.utf8(reader.u2()?)?),
            _ => return None,
        })
    }

    #[inline]
    pub fn utf8(&self, index: u16) -> Option<&'a Mutf8> {
        let mut reader = self.tagged(index, tag::UTF8)?;
        let length = reader.u2()?;
        reader.bytes(length.into()).map(Mutf8::new)
    }

    /// The name in a `Class` entry: internal form, or a descriptor for an array class.
    #[inline]
    pub fn class_name(&self, index: u16) -> Option<&'a Mutf8> {
        self.utf8(self.tagged(index, tag::CLASS)?.u2()?)
    }

    /// The name and descriptor in a `NameAndType` entry.
    #[inline]
    pub fn name_and_type(&self, index: u16) -> Option<(&'a Mutf8, &'a Mutf8)> {
        let mut reader = self.tagged(index, tag::NAME_AND_TYPE)?;
        Some((self.utf8(reader.u2()?)?, self.utf8(reader.u2()?)?))
    }

    /// A `Fieldref`, `Methodref` or `InterfaceMethodref` entry.
    pub fn member(&self, index: u16) -> Option<MemberRef<'a>> {
        let (tag @ tag::FIELDREF..=tag::INTERFACE_METHODREF, mut reader) = self.entry(index)? else {
            return None;
        };
        let class_index = reader.u2()?;
        let (name, descriptor) = self.name_and_type(reader.u2()?)?;
        Some(MemberRef {
            class_index,
            class_name: self.class_name(class_index)?,
            name,
            descriptor,
            is_interface: tag == tag::INTERFACE_METHODREF,
        })
    }

    /// The index of the `NameAndType` in a field, method, dynamic constant or dynamic call site entry.
    pub fn name_and_type_index(&self, index: u16) -> Option<u16> {
        let (tag, mut reader) = self.entry(index)?;
        reader
            .u2()
            .filter(|_| matches!(tag, tag::FIELDREF..=tag::INTERFACE_METHODREF | tag::DYNAMIC | tag::INVOKE_DYNAMIC))?;
        reader.u2()
    }

    /// The descriptor in a field, method, dynamic constant or dynamic call site entry.
    pub fn descriptor(&self, index: u16) -> Option<&'a Mutf8> {
        self.name_and_type(self.name_and_type_index(index)?).map(|(_, descriptor)| descriptor)
    }
}
