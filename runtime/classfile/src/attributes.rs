//! Attributes (JVMS 4.7), read when asked for. Those about code are in `code`.

use crate::reader::Table;
use crate::{Code, ConstantPool, Mutf8, Reader};

/// The attributes of a class, field, method, record component or `Code` attribute.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes<'a>(&'a [u8]);

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    pub name_index: u16,
    pub data: &'a [u8],
}

/// A list of constant pool indices.
#[derive(Clone, Copy, Debug, Default)]
pub struct Indices<'a>(Table<'a, 1>);

#[derive(Clone, Copy, Debug)]
pub struct BootstrapMethod<'a> {
    /// The index of a `MethodHandle` entry.
    pub method: u16,
    pub arguments: Indices<'a>,
}

/// An `InnerClasses` entry. All but `access` are pool indices; `outer` and `name` may be 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InnerClass {
    pub inner: u16,
    pub outer: u16,
    pub name: u16,
    pub access: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EnclosingMethod {
    pub class: u16,
    /// The index of a `NameAndType` entry, or 0 for an initialiser.
    pub method: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    pub name: &'a Mutf8,
    pub descriptor: &'a Mutf8,
    pub attributes: Attributes<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodParameter {
    /// A pool index or 0. Format checking leaves it to reflection to reject a bad one.
    pub name: u16,
    pub access: u16,
}

/// The class file version that introduced an attribute (JVMS table 4.7-B).
#[inline]
pub(crate) fn first_version(name: &[u8]) -> u16 {
    match name {
        b"Signature" | b"EnclosingMethod" | b"AnnotationDefault" => 49,
        b"StackMapTable" => 50,
        b"BootstrapMethods" => 51,
        b"NestHost" | b"NestMembers" => 55,
        b"Record" => 60,
        b"PermittedSubclasses" => 61,
        _ if name.starts_with(b"Runtime") => 49,
        _ => 0,
    }
}

impl<'a> Indices<'a> {
    pub(crate) fn read(reader: &mut Reader<'a>) -> Option<Self> {
        reader.table().map(Self)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, position: usize) -> Option<u16> {
        self.0.row(position).map(|[index]| index)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = u16> + Clone + use<'a> {
        self.0.rows().map(|[index]| index)
    }
}

impl<'a> Attribute<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Option<Self> {
        let name_index = reader.u2()?;
        let length = reader.u4()?;
        Some(Self { name_index, data: reader.bytes(length as usize)? })
    }
}

impl<'a> Attributes<'a> {
    pub const EMPTY: Self = Self(&[]);

    #[inline]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Option<Self> {
        let count = reader.u2()?;
        let start = reader.rest();
        for _ in 0..count {
            Attribute::read(reader)?;
        }
        Some(Self(&start[..start.len() - reader.rest().len()]))
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Attribute<'a>> + use<'a> {
        let mut reader = Reader::new(self.0);
        std::iter::from_fn(move || Attribute::read(&mut reader))
    }

    /// The contents of every attribute called `name`, which is ASCII.
    #[inline]
    pub fn find_all(&self, pool: &ConstantPool<'_>, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.iter()
            .filter(move |it| pool.utf8(it.name_index).is_some_and(|n| **n == *name.as_bytes()))
            .map(|attribute| attribute.data)
    }

    /// The contents of the first attribute called `name`, which is ASCII. A predefined attribute
    /// is not found in a file older than itself, where it means nothing and is not checked.
    #[inline]
    pub fn find(&self, pool: &ConstantPool<'_>, name: &str) -> Option<&'a [u8]> {
        if pool.major_version < first_version(name.as_bytes()) { None } else { self.find_all(pool, name).next() }
    }

    fn reader(&self, pool: &ConstantPool<'_>, name: &str) -> Option<Reader<'a>> {
        self.find(pool, name).map(Reader::new)
    }

    pub fn code(&self, pool: &ConstantPool<'_>) -> Option<Code<'a>> {
        Code::parse(self.find(pool, "Code")?)
    }

    /// The pool index of a field's constant value.
    pub fn constant_value(&self, pool: &ConstantPool<'_>) -> Option<u16> {
        self.reader(pool, "ConstantValue")?.u2()
    }

    /// The classes in a method's `throws` clause.
    pub fn exceptions(&self, pool: &ConstantPool<'_>) -> Indices<'a> {
        self.indices(pool, "Exceptions").unwrap_or_default()
    }

    pub fn nest_host(&self, pool: &ConstantPool<'_>) -> Option<u16> {
        self.reader(pool, "NestHost")?.u2()
    }

    pub fn nest_members(&self, pool: &ConstantPool<'_>) -> Indices<'a> {
        self.indices(pool, "NestMembers").unwrap_or_default()
    }

    /// `None` unless the class is sealed.
    pub fn permitted_subclasses(&self, pool: &ConstantPool<'_>) -> Option<Indices<'a>> {
        self.indices(pool, "PermittedSubclasses")
    }

    fn indices(&self, pool: &ConstantPool<'_>, name: &str) -> Option<Indices<'a>> {
        Indices::read(&mut self.reader(pool, name)?)
    }

    pub fn signature(&self, pool: &ConstantPool<'a>) -> Option<&'a Mutf8> {
        pool.utf8(self.reader(pool, "Signature")?.u2()?)
    }

    pub fn source_file(&self, pool: &ConstantPool<'a>) -> Option<&'a Mutf8> {
        pool.utf8(self.reader(pool, "SourceFile")?.u2()?)
    }

    /// The entries vary in length, so collect them to look up many.
    pub fn bootstrap_methods(&self, pool: &ConstantPool<'_>) -> impl Iterator<Item = BootstrapMethod<'a>> + use<'a> {
        let mut reader = self.reader(pool, "BootstrapMethods").unwrap_or_default();
        (0..reader.u2().unwrap_or(0))
            .map_while(move |_| Some(BootstrapMethod { method: reader.u2()?, arguments: Indices::read(&mut reader)? }))
    }

    pub fn inner_classes(&self, pool: &ConstantPool<'_>) -> impl ExactSizeIterator<Item = InnerClass> + use<'a> {
        let table = self.reader(pool, "InnerClasses").and_then(|mut reader| reader.table());
        let entry = |[inner, outer, name, access]: [u16; 4]| InnerClass { inner, outer, name, access };
        table.unwrap_or_default().rows().map(entry)
    }

    pub fn enclosing_method(&self, pool: &ConstantPool<'_>) -> Option<EnclosingMethod> {
        let mut reader = self.reader(pool, "EnclosingMethod")?;
        Some(EnclosingMethod { class: reader.u2()?, method: reader.u2()? })
    }

    /// The components; `None` unless the class has a `Record` attribute.
    pub fn record(&self, pool: &ConstantPool<'a>) -> Option<Vec<RecordComponent<'a>>> {
        let mut reader = self.reader(pool, "Record")?;
        (0..reader.u2()?)
            .map(|_| {
                Some(RecordComponent {
                    name: pool.utf8(reader.u2()?)?,
                    descriptor: pool.utf8(reader.u2()?)?,
                    attributes: Self::read(&mut reader)?,
                })
            })
            .collect()
    }

    pub fn method_parameters(
        &self,
        pool: &ConstantPool<'_>,
    ) -> Option<impl ExactSizeIterator<Item = MethodParameter> + use<'a>> {
        let mut reader = self.reader(pool, "MethodParameters")?;
        let count = usize::from(reader.u1()?);
        let table = Table::new(reader.bytes(count * 4)?);
        Some(table.rows().map(|[name, access]| MethodParameter { name, access }))
    }

    /// The types of the run-time visible annotations, as descriptors (`Ljava/lang/Deprecated;`).
    pub fn annotation_names(&self, pool: &ConstantPool<'a>) -> impl Iterator<Item = &'a Mutf8> {
        self.annotations(pool).map(|annotation| annotation.0)
    }

    /// If there is an annotation of that type: its first element, or nothing unless that is a string.
    pub fn annotation_text(&self, pool: &ConstantPool<'a>, name: &str) -> Option<&'a Mutf8> {
        let text = match self.annotations(pool).find(|annotation| annotation.0 == name)?.1 {
            &[0, 1..=255, _, _, b's', high, low, ..] => pool.utf8(u16::from_be_bytes([high, low])),
            _ => None,
        };
        text.or(Some(Mutf8::new(b"")))
    }

    /// The first element of an annotation of that type, if it is a boolean. One without elements is true.
    pub fn annotation_flag(&self, pool: &ConstantPool<'a>, name: &str) -> Option<bool> {
        Some(match self.annotations(pool).find(|annotation| annotation.0 == name)?.1 {
            &[0, 1..=255, _, _, b'Z', high, low, ..] => {
                !matches!(pool.get(u16::from_be_bytes([high, low])), Some(crate::Constant::Integer(0)))
            }
            _ => true,
        })
    }

    /// Each type, with the bytes from its count of elements on.
    fn annotations(&self, pool: &ConstantPool<'a>) -> impl Iterator<Item = (&'a Mutf8, &'a [u8])> {
        let mut reader = self.reader(pool, "RuntimeVisibleAnnotations").unwrap_or_default();
        (0..reader.u2().unwrap_or(0)).map_while(move |_| {
            let (name, elements) = (pool.utf8(reader.u2()?)?, reader.rest());
            skip_element_value_pairs(&mut reader)?;
            Some((name, elements))
        })
    }
}

/// Keeps its own stack, since annotations nest as deep as the file is long.
fn skip_element_value_pairs(reader: &mut Reader<'_>) -> Option<()> {
    let mut enclosing = Vec::new();
    let (mut left, mut named) = (reader.u2()?, true);
    loop {
        while left == 0 {
            let Some(outer) = enclosing.pop() else { return Some(()) };
            (left, named) = outer;
        }
        left -= 1;
        if named {
            reader.u2()?;
        }
        let (tag, first) = (reader.u1()?, reader.u2()?);
        let nested = match tag {
            b'e' => {
                reader.u2()?;
                continue;
            }
            b'@' => (reader.u2()?, true),
            b'[' => (first, false),
            _ => continue,
        };
        enclosing.push((left, named));
        (left, named) = nested;
    }
}
