//! Arrays: allocation, loads and stores.

use super::Builder;
use crate::assembler::{Reachable, Test};
use crate::*;

impl Builder<'_> {
    pub(super) fn allocate_array(&mut self, kind: BasicType, class: Value, length: Value) -> Value {
        let array = self.asm.new_array(kind, class, length);
        self.catch();
        array
    }

    pub(super) fn new_array(&mut self, class: ClassId) -> Reachable {
        let length = self.pop();
        let zero = self.asm.int(0);
        self.check(Test(Condition::Ge, length, zero), Fault::NegativeArraySize)?;
        let kind = self.env.class(class).element.expect("this is an array class");
        let class = self.asm.class(class);
        let array = self.allocate_array(kind, class, length);
        self.push(array);
        Ok(())
    }

    fn check_index(&mut self, array: Value, index: Value) -> Reachable {
        self.check_null(array)?;
        let length = self.asm.array_length(array);
        self.check(Test(Condition::Below, index, length), Fault::IndexOutOfBounds)
    }

    fn declared_element(&self, array: Value) -> Option<ClassId> {
        self.env.class(self.asm.stamp(array).class?).element_class
    }

    pub(super) fn load_element(&mut self, kind: BasicType) -> Reachable {
        let [array, index] = self.pop_array();
        self.check_index(array, index)?;
        let folded = self.asm.as_object(array).zip(self.asm.graph.as_integer(index)).and_then(|(array, index)| {
            let offset = u32::try_from(i64::from(ARRAY_BASE_OFFSET) + index * kind.size() as i64).ok()?;
            self.fold_load(array, offset, kind, false, *self.stable_arrays.get(&array)?)
        });
        let value = folded.unwrap_or_else(|| {
            let stamp = match kind {
                BasicType::Reference => Stamp::declared(self.env, self.declared_element(array)),
                _ => Stamp::of_kind(self.asm.element_kind(array).unwrap_or(kind)),
            };
            self.asm.load(Access::plain(Place::Element, kind), Type::of(kind), &[array, index], stamp)
        });
        self.push(value);
        Ok(())
    }

    pub(super) fn store_element(&mut self, kind: BasicType) -> Reachable {
        let [array, index, mut value] = self.pop_array();
        self.check_index(array, index)?;
        if kind == BasicType::Reference {
            self.check_store(array, value)?;
        } else if kind == BasicType::Byte && !self.asm.stamp(value).is_within(Stamp::of_kind(BasicType::Boolean)) {
            // `bastore` keeps only the lowest bit for an array of booleans.
            let booleans = self.asm.class(self.env.known_class(KnownClass::Array(BasicType::Boolean)));
            let test = Test(Condition::Eq, self.asm.class_of(array), booleans);
            let (bit, all) = (self.asm.int(1), self.asm.int(-1));
            let mask = self.asm.select(test, bit, all);
            value = self.asm.binary(Binary::And, value, mask);
        }
        self.store(Access::plain(Place::Element, kind), &[array, index], value);
        Ok(())
    }

    fn check_store(&mut self, array: Value, value: Value) -> Reachable {
        let node = &self.asm.graph[value];
        let is_own_element =
            matches!(node.op, Op::Load(Access { place: Place::Element, .. })) && node.inputs[0] == array;
        if is_own_element || node.op == Op::Constant(Constant::Null) {
            return Ok(());
        }
        // Most arrays have just the class that they are declared with, and then the check often folds away.
        let declared = self.asm.stamp(array).class.filter(|&class| {
            self.env.class(class).element_class.is_some_and(|element| !self.env.class(element).is_abstract)
        });
        if let Some(declared) = declared
            && self.may_guess(Reason::Receiver)
            && self.env.invocations(self.top.body.method) > 0
        {
            let test = Test(Condition::Eq, self.asm.class_of(array), self.asm.class(declared));
            self.guess(test, Reason::Receiver)?;
        }
        let class = self.asm.class_of(array);
        let element = self.asm.element_class(class);
        if self.asm.as_class(element).is_some_and(|element| self.is_known_instance(value, element)) {
            return Ok(());
        }
        self.unless_null(value, &self.env.type_profile(self.site()), |builder| {
            let test = Test(Condition::Subtype, builder.asm.class_of(value), element);
            builder.check(test, Fault::ArrayStore)
        })
    }
}
