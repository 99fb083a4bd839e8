//! Writes class files, for tests and for classes that the VM makes itself.
//!
//! Nothing is checked or computed, so a test can write a wrong class as easily as a right one.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::class::MAGIC;
use crate::pool::tag;
use crate::{Mutf8, access};

/// Big-endian `u2` items, of which most attributes consist.
pub fn u2s(items: &[u16]) -> Vec<u8> {
    items.iter().flat_map(|item| item.to_be_bytes()).collect()
}

fn counted(items: &[Vec<u8>]) -> Vec<u8> {
    [u2s(&[items.len() as u16]), items.concat()].concat()
}

/// What a `Utf8` entry can be made from.
pub trait Text {
    fn encoded(&self) -> Cow<'_, Mutf8>;
}

impl Text for str {
    fn encoded(&self) -> Cow<'_, Mutf8> {
        Mutf8::encode(self)
    }
}

impl Text for Mutf8 {
    fn encoded(&self) -> Cow<'_, Mutf8> {
        Cow::Borrowed(self)
    }
}

impl Text for String {
    fn encoded(&self) -> Cow<'_, Mutf8> {
        Mutf8::encode(self)
    }
}

impl<T: Text + ?Sized> Text for &T {
    fn encoded(&self) -> Cow<'_, Mutf8> {
        T::encoded(self)
    }
}

pub struct ClassBuilder {
    pub major_version: u16,
    pub access: u16,
    pub interfaces: Vec<u16>,
    /// The class's own attributes, each made by [`Self::attribute`].
    pub attributes: Vec<Vec<u8>>,
    this_class: u16,
    super_class: u16,
    pool: Vec<u8>,
    pool_count: u16,
    indices: FxHashMap<Vec<u8>, u16>,
    fields: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
}

impl ClassBuilder {
    /// A public class.
    pub fn new(major_version: u16, name: &(impl Text + ?Sized), superclass: &(impl Text + ?Sized)) -> Self {
        let mut builder = Self {
            major_version,
            access: access::PUBLIC | access::SUPER,
            interfaces: Vec::new(),
            attributes: Vec::new(),
            this_class: 0,
            super_class: 0,
            pool: Vec::new(),
            pool_count: 1,
            indices: FxHashMap::default(),
            fields: Vec::new(),
            methods: Vec::new(),
        };
        builder.this_class = builder.class(name);
        builder.super_class = builder.class(superclass);
        builder
    }

    /// The index of the constant with this tag and contents, which is added if it is new.
    pub fn constant(&mut self, tag: u8, contents: &[u8]) -> u16 {
        *self.indices.entry([&[tag], contents].concat()).or_insert_with_key(|entry| {
            let index = self.pool_count;
            self.pool.extend(entry);
            self.pool_count += if matches!(tag, tag::LONG | tag::DOUBLE) { 2 } else { 1 };
            index
        })
    }

    /// Adds one even if it is not new. It must take one index.
    pub fn new_constant(&mut self, tag: u8, contents: &[u8]) -> u16 {
        self.pool.extend([&[tag], contents].concat());
        self.pool_count += 1;
        self.pool_count - 1
    }

    pub fn utf8(&mut self, text: &(impl Text + ?Sized)) -> u16 {
        let text = text.encoded();
        self.constant(tag::UTF8, &[&u2s(&[text.len() as u16]), text.as_bytes()].concat())
    }

    pub fn class(&mut self, name: &(impl Text + ?Sized)) -> u16 {
        let name = self.utf8(name);
        self.constant(tag::CLASS, &name.to_be_bytes())
    }

    pub fn string(&mut self, text: &(impl Text + ?Sized)) -> u16 {
        let text = self.utf8(text);
        self.constant(tag::STRING, &text.to_be_bytes())
    }

    pub fn field_ref(
        &mut self,
        class: &(impl Text + ?Sized),
        name: &(impl Text + ?Sized),
        descriptor: &(impl Text + ?Sized),
    ) -> u16 {
        self.member_ref(tag::FIELDREF, class, name, descriptor)
    }

    pub fn method_ref(
        &mut self,
        class: &(impl Text + ?Sized),
        name: &(impl Text + ?Sized),
        descriptor: &(impl Text + ?Sized),
    ) -> u16 {
        self.member_ref(tag::METHODREF, class, name, descriptor)
    }

    pub fn interface_method_ref(
        &mut self,
        class: &(impl Text + ?Sized),
        name: &(impl Text + ?Sized),
        descriptor: &(impl Text + ?Sized),
    ) -> u16 {
        self.member_ref(tag::INTERFACE_METHODREF, class, name, descriptor)
    }

    pub fn name_and_type(&mut self, name: &(impl Text + ?Sized), descriptor: &(impl Text + ?Sized)) -> u16 {
        let parts = u2s(&[self.utf8(name), self.utf8(descriptor)]);
        self.constant(tag::NAME_AND_TYPE, &parts)
    }

    pub fn member_ref(
        &mut self,
        tag: u8,
        class: &(impl Text + ?Sized),
        name: &(impl Text + ?Sized),
        descriptor: &(impl Text + ?Sized),
    ) -> u16 {
        let name_and_type = self.name_and_type(name, descriptor);
        let member = u2s(&[self.class(class), name_and_type]);
        self.constant(tag, &member)
    }

    /// An `attribute_info` structure.
    pub fn attribute(&mut self, name: &(impl Text + ?Sized), contents: &[u8]) -> Vec<u8> {
        [&self.utf8(name).to_be_bytes()[..], &(contents.len() as u32).to_be_bytes(), contents].concat()
    }

    fn member(
        &mut self,
        access: u16,
        name: &(impl Text + ?Sized),
        descriptor: &(impl Text + ?Sized),
        attributes: &[Vec<u8>],
    ) -> Vec<u8> {
        [u2s(&[access, self.utf8(name), self.utf8(descriptor)]), counted(attributes)].concat()
    }

    pub fn field(&mut self, access: u16, name: &(impl Text + ?Sized), descriptor: &(impl Text + ?Sized)) {
        let field = self.member(access, name, descriptor, &[]);
        self.fields.push(field);
    }

    pub fn method(
        &mut self,
        access: u16,
        name: &(impl Text + ?Sized),
        descriptor: &(impl Text + ?Sized),
        code: Option<&Assembler>,
    ) {
        let code = code.map(|code| self.attribute("Code", &code.finish()));
        self.method_with(access, name, descriptor, code.as_slice());
    }

    pub fn method_with(
        &mut self,
        access: u16,
        name: &(impl Text + ?Sized),
        descriptor: &(impl Text + ?Sized),
        attributes: &[Vec<u8>],
    ) {
        let method = self.member(access, name, descriptor, attributes);
        self.methods.push(method);
    }

    pub fn finish(&self) -> Vec<u8> {
        [
            MAGIC.to_be_bytes().to_vec(),
            u2s(&[0, self.major_version, self.pool_count]),
            self.pool.clone(),
            u2s(&[self.access, self.this_class, self.super_class, self.interfaces.len() as u16]),
            u2s(&self.interfaces),
            counted(&self.fields),
            counted(&self.methods),
            counted(&self.attributes),
        ]
        .concat()
    }
}

/// Writes the contents of a `Code` attribute. Labels are names, which may be used before they are set.
#[derive(Clone, Default)]
pub struct Assembler {
    max_stack: u16,
    max_locals: u16,
    bytecode: Vec<u8>,
    labels: FxHashMap<String, u16>,
    branches: Vec<(u16, String)>,
    handlers: Vec<([String; 3], u16)>,
    attributes: Vec<Vec<u8>>,
}

impl Assembler {
    pub fn new(max_stack: u16, max_locals: u16) -> Self {
        Self { max_stack, max_locals, ..Self::default() }
    }

    /// Opcodes and operands as they are.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytecode.extend(bytes);
        self
    }

    /// An instruction with a `u2` operand.
    pub fn indexed(&mut self, opcode: u8, index: u16) -> &mut Self {
        self.bytes(&[opcode]).bytes(&index.to_be_bytes())
    }

    /// A branch with a 16-bit offset.
    pub fn branch(&mut self, opcode: u8, label: &str) -> &mut Self {
        self.branches.push((self.bytecode.len() as u16, label.into()));
        self.indexed(opcode, 0)
    }

    pub fn label(&mut self, label: &str) -> &mut Self {
        self.labels.insert(label.into(), self.bytecode.len() as u16);
        self
    }

    pub fn handler(&mut self, start: &str, end: &str, handler: &str, catch_type: u16) -> &mut Self {
        self.handlers.push(([start, end, handler].map(String::from), catch_type));
        self
    }

    /// Adds an attribute made by [`ClassBuilder::attribute`].
    pub fn attribute(&mut self, attribute: Vec<u8>) -> &mut Self {
        self.attributes.push(attribute);
        self
    }

    /// # Panics
    /// If a label was used and never set.
    pub fn finish(&self) -> Vec<u8> {
        let mut bytecode = self.bytecode.clone();
        for (bci, label) in &self.branches {
            let offset = self.labels[label].wrapping_sub(*bci);
            bytecode[usize::from(*bci) + 1..][..2].copy_from_slice(&offset.to_be_bytes());
        }
        let entry = |(labels, catch_type): &([String; 3], u16)| {
            let [start, end, handler] = labels.each_ref().map(|label| self.labels[label]);
            u2s(&[start, end, handler, *catch_type])
        };
        let handlers: Vec<_> = self.handlers.iter().map(entry).collect();
        let header = u2s(&[self.max_stack, self.max_locals, 0, bytecode.len() as u16]);
        [header, bytecode, counted(&handlers), counted(&self.attributes)].concat()
    }
}
