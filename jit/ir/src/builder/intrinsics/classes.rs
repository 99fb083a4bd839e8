//! Intrinsics of `Object`, `Class` and `Reference`.

use super::{Builder, Expansion, Intrinsic, Slow, Stop};
use crate::assembler::Test;
use crate::builder::objects::field_access;
use crate::stamp::is_known_to_collector;
use crate::*;

/// An object with more fields is cloned by the VM.
const CLONED_FIELDS: usize = 16;

impl Builder<'_> {
    pub(super) fn constant_class(&self, mirror: Value) -> Option<ClassId> {
        self.env.mirrored_class(self.asm.as_object(mirror)?)
    }

    /// The class of a `java.lang.Class` that is not null. It may be a primitive type.
    pub(super) fn class_behind(&mut self, mirror: Value) -> Expansion {
        if self.asm.as_object(mirror).is_some() {
            return self.constant_class(mirror).map(|class| self.asm.class(class)).ok_or(Stop::Declined);
        }
        if let Some(class) = self.asm.queried(mirror, Query::Mirror) {
            return Ok(class);
        }
        let access = Access { immutable: true, ..self.known_field(KnownField::MirrorClass, BasicType::Int)? };
        Ok(self.asm.load(access, Type::Int, &[mirror], Stamp::any(Type::Int)))
    }

    pub(super) fn cast(&mut self, mirror: Value, object: Value, slow: &mut Slow) -> Expansion {
        let class = self.class_behind(mirror)?;
        let known = self.asm.as_class(class);
        if known.is_some_and(|class| self.is_known_instance(object, class)) {
            return Ok(object);
        }
        self.unless_null(object, &TypeProfile::default(), |builder| {
            let test = Test(Condition::Subtype, builder.asm.class_of(object), class);
            builder.require(test, slow).map_err(|stop| {
                if let Stop::Declined = stop {
                    slow.push(builder.asm.suspend());
                }
                crate::assembler::Ended
            })
        })?;
        self.asm.refine(object, Stamp::declared(self.env, known));
        Ok(object)
    }

    pub(super) fn is_assignable(&mut self, to: Value, from: Value, slow: &mut Slow) -> Expansion {
        self.require_non_null(from, slow)?;
        let test = Test(Condition::Subtype, self.class_behind(from)?, self.class_behind(to)?);
        let edges = self.asm.branch(test, 0.5);
        let outcomes = edges.into_iter().zip([1, 0]).filter_map(|(edge, n)| Some((edge?, self.asm.int(n)))).collect();
        Ok(self.asm.merge_values(outcomes)?)
    }

    pub(super) fn describe_class(&mut self, question: Intrinsic, mirror: Value) -> Expansion {
        let is_of_instance = self.asm.queried(mirror, Query::Mirror).is_some();
        let answer = if self.asm.as_object(mirror).is_some() {
            let info = self.constant_class(mirror).map(|class| self.env.class(class));
            match question {
                Intrinsic::IsArray => info.is_some_and(|info| info.element.is_some()),
                Intrinsic::IsInterface => info.is_some_and(|info| info.is_interface),
                _ => info.is_none(),
            }
        } else if is_of_instance && question != Intrinsic::IsArray {
            false
        } else {
            return Err(Stop::Declined);
        };
        Ok(self.asm.int(answer.into()))
    }

    /// Copies an object of just the class that it is known to have, field by field.
    pub(super) fn clone_instance(&mut self, object: Value, slow: &mut Slow) -> Expansion {
        let class = self.asm.stamp(object).class.filter(|&class| self.can_instantiate(class)).ok_or(Stop::Declined)?;
        let fields = self.env.instance_fields(class);
        if fields.len() > CLONED_FIELDS
            || !self.env.is_subtype(class, self.env.known_class(KnownClass::Cloneable))
            || is_known_to_collector(self.env, class)
        {
            return Err(Stop::Declined);
        }
        let test = Test(Condition::Eq, self.asm.class_of(object), self.asm.class(class));
        self.require(test, slow)?;
        let copy = self.allocate(class);
        for field in fields {
            let field = FieldInfo { is_volatile: false, ..field };
            let value = self.load_field(object, &field);
            self.store(field_access(&field), &[copy], value);
        }
        self.asm.append(Op::Fence(Fence::Release), Type::Void, &[copy]);
        Ok(copy)
    }

    /// The first request for an object's hash is common enough that it must not deoptimise.
    pub(super) fn identity_hash(&mut self, object: Value, slow: &mut Slow) -> Expansion {
        let test = self.asm.non_null(object);
        self.asm.branch_off(test, 0.99, slow)?;
        let hash = self.asm.append(Op::Query(Query::IdentityHash), Type::Int, &[object]);
        let test = Test(Condition::Ne, hash, self.asm.int(0));
        self.asm.branch_off(test, 0.99, slow)?;
        Ok(hash)
    }

    /// The collector may clear the field at any safepoint, so each load has to be made.
    pub(super) fn referent(&mut self, reference: Value) -> Expansion {
        let access = Access { order: Order::Ordered, ..self.known_field(KnownField::Referent, BasicType::Reference)? };
        Ok(self.asm.append(Op::Load(access), Type::Reference, &[reference]))
    }
}
