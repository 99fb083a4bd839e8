//! Field and method descriptors (JVMS 4.3), and how messages show them.
//!
//! These functions take format-checked descriptors. Given others they return nonsense, but return.

use std::fmt::{self, Display, Write};

use serde::{Deserialize, Serialize};

use crate::Mutf8;

/// The type of a field, array element or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(u8)]
pub enum BasicType {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
    Void,
}

/// A computational type (JVMS 2.11.1): what a local variable or operand holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(u8)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Reference,
}

impl Kind {
    pub const fn slots(self) -> u16 {
        match self {
            Self::Long | Self::Double => 2,
            _ => 1,
        }
    }

    pub const fn basic_type(self) -> BasicType {
        match self {
            Self::Int => BasicType::Int,
            Self::Long => BasicType::Long,
            Self::Float => BasicType::Float,
            Self::Double => BasicType::Double,
            Self::Reference => BasicType::Reference,
        }
    }
}

impl BasicType {
    pub const PRIMITIVES: [Self; 8] =
        [Self::Boolean, Self::Byte, Self::Char, Self::Short, Self::Int, Self::Long, Self::Float, Self::Double];

    /// The type whose descriptors start with `letter`.
    #[inline]
    pub const fn from_letter(letter: u8) -> Option<Self> {
        Some(match letter {
            b'Z' => Self::Boolean,
            b'B' => Self::Byte,
            b'C' => Self::Char,
            b'S' => Self::Short,
            b'I' => Self::Int,
            b'J' => Self::Long,
            b'F' => Self::Float,
            b'D' => Self::Double,
            b'L' | b'[' => Self::Reference,
            b'V' => Self::Void,
            _ => return None,
        })
    }

    /// The type of a field descriptor or return descriptor.
    #[inline]
    pub fn of(descriptor: &Mutf8) -> Self {
        descriptor.first().and_then(|&letter| Self::from_letter(letter)).unwrap_or(Self::Void)
    }

    pub const fn letter(self) -> u8 {
        b"ZBCSIJFDLV"[self as usize]
    }

    /// The name in Java source; `object` for a reference.
    pub const fn name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "object", "void"][self as usize]
    }

    /// Bytes in a field or array element, where references are compressed.
    pub const fn size(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Boolean | Self::Byte => 1,
            Self::Char | Self::Short => 2,
            Self::Int | Self::Float | Self::Reference => 4,
            Self::Long | Self::Double => 8,
        }
    }

    pub const fn slots(self) -> u16 {
        match self.kind() {
            Some(kind) => kind.slots(),
            None => 0,
        }
    }

    /// `None` for void.
    pub const fn kind(self) -> Option<Kind> {
        Some(match self {
            Self::Boolean | Self::Byte | Self::Char | Self::Short | Self::Int => Kind::Int,
            Self::Long => Kind::Long,
            Self::Float => Kind::Float,
            Self::Double => Kind::Double,
            Self::Reference => Kind::Reference,
            Self::Void => return None,
        })
    }
}

/// Splits the first field descriptor off `bytes`; `None` at the end or at `)`.
#[inline]
fn next_type<'a>(bytes: &mut &'a [u8]) -> Option<&'a Mutf8> {
    let dimensions = bytes.iter().position(|&byte| byte != b'[')?;
    let last = match bytes[dimensions] {
        b')' => return None,
        b'L' => bytes.iter().position(|&byte| byte == b';')?,
        _ => dimensions,
    };
    bytes.split_off(..=last).map(Mutf8::new)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodDescriptor<'a>(pub &'a Mutf8);

impl<'a> MethodDescriptor<'a> {
    #[inline]
    pub fn new(descriptor: &'a Mutf8) -> Self {
        Self(descriptor)
    }

    /// The field descriptor of each parameter.
    #[inline]
    pub fn parameters(self) -> impl Iterator<Item = &'a Mutf8> + Clone {
        let mut rest = self.0.get(1..).unwrap_or_default();
        std::iter::from_fn(move || next_type(&mut rest))
    }

    pub fn parameter_types(self) -> impl Iterator<Item = BasicType> + Clone {
        self.parameters().map(BasicType::of)
    }

    /// The local variables the parameters fill, without `this`.
    pub fn parameter_slots(self) -> usize {
        self.parameter_types().map(|parameter| usize::from(parameter.slots())).sum()
    }

    /// A field descriptor, or `V`.
    pub fn return_descriptor(self) -> &'a Mutf8 {
        // A class name may contain `)`, so searching for that is not enough.
        let parameters: usize = self.parameters().map(|parameter| parameter.len()).sum();
        Mutf8::new(self.0.get(parameters + 2..).unwrap_or_default())
    }

    pub fn return_type(self) -> BasicType {
        match self.0.as_bytes() {
            [.., b')', letter] if *letter != b';' => BasicType::from_letter(*letter).unwrap_or(BasicType::Void),
            _ => BasicType::Reference,
        }
    }

    /// `int, java.lang.String[]`
    pub fn java_parameters(self) -> impl Display {
        fmt::from_fn(move |f| {
            self.parameters().enumerate().try_for_each(|(position, parameter)| {
                write!(f, "{}{}", if position == 0 { "" } else { ", " }, java_type(parameter))
            })
        })
    }
}

/// The name a `Class` entry would give the type: `Lp/C;` becomes `p/C` and an array type stays as
/// it is. `None` for a primitive type.
#[inline]
pub fn class_name(descriptor: &Mutf8) -> Option<&Mutf8> {
    match descriptor.as_bytes() {
        [b'L', name @ .., b';'] => Some(Mutf8::new(name)),
        [b'[', ..] => Some(descriptor),
        _ => None,
    }
}

/// The number of dimensions of an array type (0 for any other), and its element descriptor.
pub fn split_array(descriptor: &Mutf8) -> (usize, &Mutf8) {
    let dimensions = descriptor.iter().take_while(|&&byte| byte == b'[').count();
    (dimensions, Mutf8::new(&descriptor[dimensions..]))
}

/// A class name as `Class.getName` gives it: `java.lang.String`, `[Ljava.lang.String;`.
pub fn external_name(name: &Mutf8) -> impl Display {
    fmt::from_fn(move |f| name.chars().try_for_each(|c| f.write_char(if c == '/' { '.' } else { c })))
}

/// A field or return descriptor as in Java source: `int[]`, `java.lang.String`.
pub fn java_type(descriptor: &Mutf8) -> impl Display {
    fmt::from_fn(move |f| {
        let (dimensions, element) = split_array(descriptor);
        match class_name(element) {
            Some(name) => external_name(name).fmt(f)?,
            None => f.write_str(BasicType::of(element).name())?,
        }
        (0..dimensions).try_for_each(|_| f.write_str("[]"))
    })
}

/// A method as linkage errors show it: `void p.C.m(int, java.lang.String)`.
pub fn java_method(class: &Mutf8, name: &Mutf8, descriptor: &Mutf8) -> impl Display {
    fmt::from_fn(move |f| {
        let descriptor = MethodDescriptor(descriptor);
        let result = java_type(descriptor.return_descriptor());
        write!(f, "{result} {}.{name}({})", external_name(class), descriptor.java_parameters())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parenthesis_in_a_class_name_does_not_end_the_parameters() {
        let descriptor = Mutf8::new(b"(J[[Lp/a)b;Z)[Lc);");
        assert_eq!(MethodDescriptor(descriptor).parameter_slots(), 4);
        assert_eq!(MethodDescriptor(descriptor).return_type(), BasicType::Reference);
        let shown = java_method(Mutf8::new(b"p/C"), Mutf8::new(b"m"), descriptor);
        assert_eq!(shown.to_string(), "c)[] p.C.m(long, p.a)b[][], boolean)");
    }
}
