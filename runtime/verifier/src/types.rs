//! Verification types (JVMS 4.10.1.2), each in one word.

use std::borrow::Cow;
use std::fmt::{self, Display};

use peaberry_classfile::descriptor::{class_name, split_array};
use peaberry_classfile::{BasicType, Kind, Mutf8, Mutf8Buf};
use rustc_hash::FxHashMap;

/// The name of a class or interface. Equal names are equal numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name(u32);

impl Name {
    /// The class being verified, unless that is one of the well-known classes.
    pub const CURRENT: Self = Self(0);
    pub const OBJECT: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

const WELL_KNOWN: [&[u8]; 8] = [
    b"java/lang/Object",
    b"java/lang/Throwable",
    b"java/lang/Cloneable",
    b"java/io/Serializable",
    b"java/lang/String",
    b"java/lang/Class",
    b"java/lang/invoke/MethodHandle",
    b"java/lang/invoke/MethodType",
];

/// The low byte is the number of array dimensions, and the rest is the element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type(u32);

const DIMENSION_BITS: u32 = 8;
/// Where the numbers of each sort of element type start.
const PRIMITIVE_ELEMENTS: u32 = 16;
const UNINITIALIZED: u32 = 1 << 16;
const RETURN_ADDRESSES: u32 = 2 << 16;
const CLASSES: u32 = 3 << 16;

impl Type {
    pub const TOP: Self = Self::element(0);
    pub const INT: Self = Self::element(1);
    pub const FLOAT: Self = Self::element(2);
    pub const LONG: Self = Self::element(3);
    pub const DOUBLE: Self = Self::element(4);
    /// The second slot of a long.
    pub const LONG_2: Self = Self::element(5);
    pub const DOUBLE_2: Self = Self::element(6);
    pub const NULL: Self = Self::element(7);
    pub const UNINITIALIZED_THIS: Self = Self::element(8);

    pub const OBJECT: Self = Self::class(Name::OBJECT);
    pub const THROWABLE: Self = Self::class(Name(2));
    pub const CLONEABLE: Self = Self::class(Name(3));
    pub const SERIALIZABLE: Self = Self::class(Name(4));
    pub const STRING: Self = Self::class(Name(5));
    pub const CLASS: Self = Self::class(Name(6));
    pub const METHOD_HANDLE: Self = Self::class(Name(7));
    pub const METHOD_TYPE: Self = Self::class(Name(8));

    const fn element(number: u32) -> Self {
        Self(number << DIMENSION_BITS)
    }

    const fn number(self) -> u32 {
        self.0 >> DIMENSION_BITS
    }

    pub const fn class(name: Name) -> Self {
        Self::element(CLASSES + name.0)
    }

    /// What the `new` at `bci` creates.
    pub fn uninitialized(bci: u16) -> Self {
        Self::element(UNINITIALIZED + u32::from(bci))
    }

    /// What a `jsr` to `subroutine` pushes.
    pub fn return_address(subroutine: u16) -> Self {
        Self::element(RETURN_ADDRESSES + u32::from(subroutine))
    }

    /// `Object` stands for a reference.
    pub fn of(kind: Kind) -> Self {
        [Self::INT, Self::LONG, Self::FLOAT, Self::DOUBLE, Self::OBJECT][kind as usize]
    }

    /// The type of a value once it is on the stack; `Top` for void.
    pub fn of_basic(basic: BasicType) -> Self {
        basic.kind().map_or(Self::TOP, Self::of)
    }

    pub fn primitive_array(element: BasicType) -> Self {
        Self::element(PRIMITIVE_ELEMENTS + element as u32).with_dimensions(1)
    }

    pub fn dimensions(self) -> u8 {
        self.0 as u8
    }

    /// The same element type with this many dimensions.
    pub fn with_dimensions(self, dimensions: u8) -> Self {
        Self(self.0 & !0xFF | u32::from(dimensions))
    }

    /// `None` past 255 dimensions.
    pub fn array(self) -> Option<Self> {
        Some(self.with_dimensions(self.dimensions().checked_add(1)?))
    }

    /// What `aaload` gives; `None` unless this is null or an array of references.
    pub fn reference_component(self) -> Option<Self> {
        match self.dimensions() {
            0 => (self == Self::NULL).then_some(self),
            dimensions => Some(self.with_dimensions(dimensions - 1)).filter(|component| component.is_reference()),
        }
    }

    /// Whether the load and store instructions for `element` accept this as their array.
    pub fn is_array_of(self, element: BasicType) -> bool {
        match element {
            BasicType::Reference => self.reference_component().is_some(),
            BasicType::Byte if self == Self::primitive_array(BasicType::Boolean) => true,
            _ => self == Self::NULL || self == Self::primitive_array(element),
        }
    }

    pub fn is_array(self) -> bool {
        self.dimensions() != 0
    }

    /// The name of a class or interface type.
    pub fn name(self) -> Option<Name> {
        self.number().checked_sub(CLASSES).filter(|_| !self.is_array()).map(Name)
    }

    /// Whether this is null, an array or an initialised object.
    pub fn is_reference(self) -> bool {
        self.number() >= CLASSES || self.is_array() || self == Self::NULL
    }

    /// Whether arrays implement this interface.
    pub fn is_array_interface(self) -> bool {
        self == Self::CLONEABLE || self == Self::SERIALIZABLE
    }

    /// The `new` instruction of an uninitialised object.
    pub fn allocation(self) -> Option<u16> {
        u16::try_from(self.number().wrapping_sub(UNINITIALIZED)).ok()
    }

    pub fn is_uninitialized(self) -> bool {
        self == Self::UNINITIALIZED_THIS || self.allocation().is_some()
    }

    /// The subroutine that a return address returns from.
    pub fn subroutine(self) -> Option<u16> {
        u16::try_from(self.number().wrapping_sub(RETURN_ADDRESSES)).ok()
    }

    /// What fills the second slot of a long or double.
    pub fn second_half(self) -> Option<Self> {
        match self {
            Self::LONG => Some(Self::LONG_2),
            Self::DOUBLE => Some(Self::DOUBLE_2),
            _ => None,
        }
    }

    pub fn is_second_half(self) -> bool {
        self == Self::LONG_2 || self == Self::DOUBLE_2
    }

    /// The one or two slots that a value fills.
    pub fn slots(self) -> impl DoubleEndedIterator<Item = Self> {
        std::iter::once(self).chain(self.second_half())
    }
}

/// The class names that one class's verification has met.
pub struct Names<'a> {
    texts: Vec<Cow<'a, Mutf8>>,
    numbers: FxHashMap<Cow<'a, Mutf8>, Name>,
    /// The type of the class being verified.
    pub current: Type,
}

impl<'a> Names<'a> {
    /// More names than a [`Type`] has room for. The limit on work keeps a class below this.
    pub const LIMIT: usize = (1 << (32 - DIMENSION_BITS)) - CLASSES as usize;

    pub fn new(current: &'a Mutf8, expected: usize) -> Self {
        let mut texts = Vec::with_capacity(expected + WELL_KNOWN.len());
        texts.extend([current].into_iter().chain(WELL_KNOWN.map(Mutf8::new)).map(Cow::Borrowed));
        let mut numbers = FxHashMap::with_capacity_and_hasher(texts.capacity(), Default::default());
        // If the current class is a well-known one, that number replaces its own.
        numbers.extend(texts.iter().cloned().zip((0..).map(Name)));
        Self { current: Type::class(numbers[current]), texts, numbers }
    }

    /// For a hidden class, which no name stands for.
    pub fn beside_hidden(current: Mutf8Buf, expected: usize) -> Self {
        let mut names = Self::new(Mutf8::new(WELL_KNOWN[0]), expected);
        (names.texts[0], names.current) = (Cow::Owned(current), Type::class(Name::CURRENT));
        names
    }

    pub fn intern(&mut self, text: Cow<'a, Mutf8>) -> Name {
        *self.numbers.entry(text).or_insert_with_key(|text| {
            self.texts.push(text.clone());
            Name(self.texts.len() as u32 - 1)
        })
    }

    pub fn text(&self, name: Name) -> &Mutf8 {
        &self.texts[name.index()]
    }

    /// The type that a `Class` entry names.
    pub fn class(&mut self, name: &'a Mutf8) -> Type {
        if name.starts_with(b"[") { self.descriptor(name) } else { Type::class(self.intern(Cow::Borrowed(name))) }
    }

    /// The type of a field or return descriptor; `Top` for void.
    pub fn descriptor(&mut self, descriptor: &'a Mutf8) -> Type {
        let (dimensions, element) = split_array(descriptor);
        let element = match class_name(element) {
            Some(name) => Type::class(self.intern(Cow::Borrowed(name))),
            None if dimensions == 0 => Type::of_basic(BasicType::of(element)),
            None => Type::primitive_array(BasicType::of(element)),
        };
        element.with_dimensions(dimensions as u8)
    }

    /// A type as the details of a `VerifyError` show it.
    pub fn show(&self, shown: Type) -> impl Display {
        const PLAIN: [&str; 9] =
            ["top", "integer", "float", "long", "double", "long_2nd", "double_2nd", "null", "uninitializedThis"];
        fmt::from_fn(move |f| {
            let brackets = "[".repeat(shown.dimensions().into());
            match (shown.with_dimensions(0).name(), shown.allocation(), shown.number()) {
                (Some(name), ..) if shown.is_array() => write!(f, "'{brackets}L{};'", self.text(name)),
                (Some(name), ..) => write!(f, "'{}'", self.text(name)),
                (_, Some(bci), _) => write!(f, "uninitialized {bci}"),
                (.., number) if shown.is_array() => {
                    let element = BasicType::PRIMITIVES.get((number - PRIMITIVE_ELEMENTS) as usize);
                    write!(f, "'{brackets}{}'", char::from(element.unwrap_or(&BasicType::Void).letter()))
                }
                (.., number) => f.write_str(PLAIN.get(number as usize).unwrap_or(&"returnAddress")),
            }
        })
    }
}
