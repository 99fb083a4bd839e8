//! Intrinsics that copy and make arrays.

use peaberry_layout::BRIEF_COPY;

use super::{Builder, Expansion, Slow, Stop};
use crate::assembler::Test;
use crate::*;

impl Builder<'_> {
    /// Requires that every element of `source`, an array of this kind, can be stored in an array of class `to`.
    fn require_storable(&mut self, kind: BasicType, source: Value, to: Value, slow: &mut Slow) -> Expansion<()> {
        let condition = if kind == BasicType::Reference { Condition::Subtype } else { Condition::Eq };
        let from = self.asm.class_of(source);
        self.require(Test(condition, from, to), slow)
    }

    fn require_array(&mut self, array: Value, kind: BasicType, slow: &mut Slow) -> Expansion<()> {
        self.require_non_null(array, slow)?;
        let class = self.asm.class(self.env.known_class(KnownClass::Array(kind)));
        self.require_storable(kind, array, class, slow)
    }

    fn copy(&mut self, kind: BasicType, operands: [Value; 5]) {
        // `bastore` and `baload` serve both.
        let kind = if kind == BasicType::Boolean { BasicType::Byte } else { kind };
        self.effect(Op::ArrayCopy(kind), Type::Void, &operands);
    }

    pub(super) fn array_copy(
        &mut self,
        from: [Value; 2],
        to: [Value; 2],
        length: Value,
        slow: &mut Slow,
    ) -> Expansion<()> {
        let kind = self.asm.element_kind(from[0]).or(self.asm.element_kind(to[0])).ok_or(Stop::Declined)?;
        self.require_against(Condition::BelowEq, length, BRIEF_COPY as i64, slow)?;
        for [array, start] in [from, to] {
            self.require_array(array, kind, slow)?;
            self.require_against(Condition::Ge, start, 0, slow)?;
            let (end, capacity) = (self.asm.binary(Binary::Add, start, length), self.asm.array_length(array));
            self.require(Test(Condition::BelowEq, end, capacity), slow)?;
        }
        let class = self.asm.class_of(to[0]);
        self.require_storable(kind, from[0], class, slow)?;
        self.copy(kind, [from[0], from[1], to[0], to[1], length]);
        Ok(())
    }

    /// `clone` without a length, `Arrays.copyOf` with one, and perhaps with the class of the copy.
    pub(super) fn copy_of(
        &mut self,
        array: Value,
        length: Option<Value>,
        mirror: Option<Value>,
        slow: &mut Slow,
    ) -> Expansion {
        let kind = length.map(|_| BasicType::Reference).or(self.asm.element_kind(array)).ok_or(Stop::Declined)?;
        self.require_non_null(array, slow)?;
        self.asm.refine(array, Stamp::declared(self.env, Some(self.env.known_class(KnownClass::Array(kind)))));
        let (mut class, old_length) = (self.asm.class_of(array), self.asm.array_length(array));
        let length = length.unwrap_or(old_length);
        self.require_against(Condition::BelowEq, length, BRIEF_COPY as i64, slow)?;
        if let Some(mirror) = mirror {
            self.require_non_null(mirror, slow)?;
            class = self.class_behind(mirror)?;
            let objects = self.asm.class(self.env.known_class(KnownClass::Array(kind)));
            self.require(Test(Condition::Subtype, class, objects), slow)?;
            self.require_storable(kind, array, class, slow)?;
        }
        let copy = self.allocate_array(kind, class, length);
        let (zero, count) = (self.asm.int(0), self.asm.binary(Binary::Min, length, old_length));
        self.copy(kind, [array, zero, copy, zero, count]);
        Ok(copy)
    }

    pub(super) fn reflect_new_array(&mut self, mirror: Value, length: Value, slow: &mut Slow) -> Expansion {
        self.require_non_null(mirror, slow)?;
        let element = self.class_behind(mirror)?;
        let class = self.asm.array_class(element);
        let kind = self.asm.as_class(class).and_then(|class| self.env.class(class).element);
        if kind.is_none() {
            let objects = self.asm.class(self.env.known_class(KnownClass::Array(BasicType::Reference)));
            // A pass may move a test of subtypes ahead of another test, so it must be of a class in any case.
            let (none, object) = (self.asm.int(0), self.asm.class(self.env.known_class(KnownClass::Object)));
            let tested = self.asm.select(Test(Condition::Ne, class, none), class, object);
            self.require(Test(Condition::Subtype, tested, objects), slow)?;
        }
        self.require_against(Condition::Ge, length, 0, slow)?;
        Ok(self.allocate_array(kind.unwrap_or(BasicType::Reference), class, length))
    }

    /// A `char` of a string's bytes. The class library has checked the index.
    pub(super) fn utf16_unit(
        &mut self,
        bytes: Value,
        index: Value,
        value: Option<Value>,
        slow: &mut Slow,
    ) -> Expansion<Option<Value>> {
        self.require_array(bytes, BasicType::Byte, slow)?;
        let index = self.asm.resize(Type::Long, index);
        let scaled = self.asm.binary_by(Binary::Shl, index, 1);
        let address = [bytes, self.asm.binary_by(Binary::Add, scaled, ARRAY_BASE_OFFSET.into())];
        let access = Access::plain(Place::Raw, BasicType::Char);
        let Some(value) = value else {
            return Ok(Some(self.asm.load(access, Type::Int, &address, Stamp::of_kind(BasicType::Char))));
        };
        self.store(access, &address, value);
        Ok(None)
    }
}
