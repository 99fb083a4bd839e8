//! How a lambda adapts an argument or a result: the table in the documentation of `LambdaMetafactory`.

use peaberry_classfile::BasicType::{self, *};
use peaberry_classfile::opcode::*;
use peaberry_runtime::{ClassRef, Mutator, Throws};

use super::spinner::{Spinner, erased};
use crate::known::OBJECT;
use crate::objects::box_class;

fn unboxed(class: ClassRef) -> Option<BasicType> {
    BasicType::PRIMITIVES.into_iter().find(|&of| box_class(of).is(class))
}

/// JLS 5.1.2, or the identity.
fn widens(from: BasicType, to: BasicType) -> bool {
    from == to || (from != Boolean && from < to && to != Char && (from, to) != (Char, Short))
}

/// With `is_strict`, no cast may be needed.
pub fn is_adaptable(thread: &mut Mutator, from: ClassRef, to: ClassRef, is_strict: bool) -> Throws<bool> {
    Ok(match (from.basic_type, to.basic_type) {
        (Void, _) | (_, Void) => from == to,
        (Reference, Reference) => !is_strict || from.is_subtype_of(to),
        (Reference, primitive) => unboxed(from).map_or(!is_strict, |value| widens(value, primitive)),
        (primitive, Reference) => box_class(primitive).load(thread)?.is_subtype_of(to),
        (from, to) => widens(from, to),
    })
}

impl Spinner<'_> {
    fn widen(&mut self, from: BasicType, to: BasicType) -> Option<&mut Self> {
        widens(from, to).then(|| match (from.max(Int), to) {
            (Int, Long) => self.op(I2L),
            (Int, Float) => self.op(I2F),
            (Int, Double) => self.op(I2D),
            (Long, Float) => self.op(L2F),
            (Long, Double) => self.op(L2D),
            (Float, Double) => self.op(F2D),
            _ => self,
        })
    }

    pub fn boxed(&mut self, of: BasicType) -> &mut Self {
        let name = box_class(of).name;
        self.symbolic(INVOKESTATIC, name, "valueOf", &format!("({})L{name};", erased(of)))
    }

    fn unbox(&mut self, class: &str, of: BasicType) -> &mut Self {
        self.symbolic(INVOKEVIRTUAL, class, &format!("{}Value", of.name()), &format!("(){}", erased(of)))
    }

    fn cast_to(&mut self, name: &(impl peaberry_classfile::builder::Text + ?Sized)) -> &mut Self {
        let index = self.file.class(name);
        self.indexed(CHECKCAST, index)
    }

    /// A reference is first checked to be a `checked`. `None` if only the library knows what to do.
    pub fn convert(&mut self, mut from: ClassRef, to: ClassRef, checked: ClassRef) -> Option<&mut Self> {
        if from.basic_type == Reference && checked.basic_type == Reference && checked != from {
            from = checked;
            if checked != OBJECT.get() {
                self.cast_to(checked.name);
            }
        }
        match (from.basic_type, to.basic_type) {
            (Void, _) | (_, Void) => Some(self),
            (Reference, Reference) if from.is_subtype_of(to) => Some(self),
            (Reference, Reference) => Some(self.cast_to(to.name)),
            (Reference, primitive) => match (unboxed(from), primitive) {
                (Some(value), _) => self.unbox(box_class(value).name, value).widen(value, primitive),
                (None, Boolean | Char) => {
                    Some(self.cast_to(box_class(primitive).name).unbox(box_class(primitive).name, primitive))
                }
                (None, _) => Some(self.cast_to("java/lang/Number").unbox("java/lang/Number", primitive)),
            },
            (primitive, Reference) => match unboxed(to) {
                Some(value) => Some(self.widen(primitive, value)?.boxed(value)),
                None if to == OBJECT.get() => Some(self.boxed(primitive)),
                None => Some(self.boxed(primitive).cast_to(to.name)),
            },
            (from, to) => self.widen(from, to),
        }
    }
}
