//! The classes of the Vector API, and taking their instances apart and making them.

use super::{Builder, Expansion, Slow};
use crate::assembler::{Test, Wide};
use crate::lanes::integer_of_size;
use crate::*;

const PACKAGE: &[u8] = b"jdk/incubator/vector/";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Vector,
    /// In memory it has a `boolean` for each lane.
    Mask,
    Shuffle,
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub form: Form,
    /// Of its lanes in registers. Those of a mask or a shuffle are integers as wide as those of its vectors.
    pub kind: BasicType,
    pub payload: Payload,
}

/// Whether it is a class of vectors, masks or shuffles, abstract or not.
pub(in crate::builder) fn is_vector_class(name: &[u8]) -> bool {
    name.starts_with(PACKAGE) && [&b"Vector"[..], b"Mask", b"Shuffle"].iter().any(|ending| name.ends_with(ending))
}

impl Shape {
    /// The name says all: `Int128Vector`, `FloatMaxVector$FloatMaxMask`.
    pub fn of(env: &dyn Environment, class: ClassId) -> Option<Shape> {
        use BasicType::*;
        const KINDS: [(&str, BasicType); 6] =
            [("Byte", Byte), ("Short", Short), ("Int", Int), ("Long", Long), ("Float", Float), ("Double", Double)];
        let info = Some(env.class(class)).filter(|info| info.is_boot && env.is_initialised(class))?;
        let (name, api) = (str::from_utf8(info.name.strip_prefix(PACKAGE)?).ok()?, env.vector_api()?);
        let (lane, rest) = KINDS.iter().find_map(|&(word, kind)| Some((kind, name.strip_prefix(word)?)))?;
        let (size, nested) = rest.split_once("Vector")?;
        let bytes = if size == "Max" { api.preferred_bytes } else { size.parse::<usize>().ok()? / 8 };
        let integer = integer_of_size(lane.size());
        let (form, kind, stored) = match nested {
            "" => (Form::Vector, lane, lane),
            _ if nested.ends_with("Mask") => (Form::Mask, integer, Boolean),
            _ if nested.ends_with("Shuffle") => {
                (Form::Shuffle, integer, if api.has_wide_shuffles { integer } else { Byte })
            }
            _ => return None,
        };
        let (offset, array) =
            (env.known_field(KnownField::VectorPayload)? as u16, env.known_class(KnownClass::Array(stored)));
        Some(Shape {
            form,
            kind,
            payload: Payload { class, offset, array, kind: stored, length: (bytes / lane.size()) as u8 },
        })
    }

    pub fn lanes(self) -> usize {
        self.payload.length.into()
    }

    /// A bit for each lane.
    pub fn all_bits(self) -> i64 {
        (u64::MAX >> (64 - self.lanes())) as i64
    }
}

impl Builder<'_> {
    pub(super) fn unboxed(&mut self, shape: Shape, object: Value, slow: &mut Slow) -> Expansion<Wide> {
        let payload = shape.payload;
        if let Some(lanes) = self.boxes.get(&object).filter(|_| self.asm.graph[object].op == Op::Box(payload)) {
            return Ok(lanes.clone());
        }
        self.require_non_null(object, slow)?;
        let test = Test(Condition::Eq, self.asm.class_of(object), self.asm.class(payload.class));
        self.require(test, slow)?;
        let parts = (0..payload.parts() as u8).map(|part| self.asm.unbox(payload, part, object)).collect();
        Ok(self.unpacked(shape, Wide { kind: payload.lane(), lanes: shape.lanes(), parts }))
    }

    pub(super) fn boxed(&mut self, shape: Shape, lanes: Wide) -> Value {
        let (payload, packed) = (shape.payload, self.packed(shape, &lanes));
        let object =
            self.asm.append_stamped(Op::Box(payload), Type::Reference, &packed.parts, Stamp::exactly(payload.class));
        self.catch();
        self.boxes.insert(object, lanes);
        object
    }

    /// From the form in memory to that in registers.
    pub(super) fn unpacked(&mut self, shape: Shape, packed: Wide) -> Wide {
        let lanes = if shape.form == Form::Mask { self.asm.lanewise_unary(Unary::Neg, &packed) } else { packed };
        self.asm.resize_lanes(shape.kind, true, &lanes)
    }

    pub(super) fn packed(&mut self, shape: Shape, lanes: &Wide) -> Wide {
        let packed = self.asm.resize_lanes(shape.payload.lane(), true, lanes);
        if shape.form == Form::Mask { self.asm.lanewise_by(Binary::And, &packed, 1) } else { packed }
    }
}
