//! Instances: allocation, fields, type tests and monitors.

use super::flow::RARE;
use super::{Builder, Outcome};
use crate::assembler::{Edge, Reachable, Test};
use crate::*;

pub(super) fn field_access(field: &FieldInfo) -> Access {
    Access {
        place: Place::Field(field.offset),
        kind: field.kind,
        order: if field.is_volatile { Order::Volatile } else { Order::Plain },
        immutable: field.is_trusted,
    }
}

impl Builder<'_> {
    pub(super) fn initialise(&mut self, class: ClassId) {
        let op = Op::Initialise(class);
        if !self.env.is_initialised(class) && self.asm.find(op, Type::Void, &[]).is_none() {
            // It does nothing the second time, so the checkpoint could stay, but what was loaded before it would not.
            let node = self.effect(op, Type::Void, &[]);
            self.catch();
            self.asm.remember(node);
        }
    }

    pub(super) fn allocate(&mut self, class: ClassId) -> Value {
        self.initialise(class);
        let object = self.asm.append_stamped(Op::New(class), Type::Reference, &[], Stamp::exactly(class));
        self.catch();
        object
    }

    pub(super) fn new_instance(&mut self, index: u16) -> Reachable {
        let class = self.env.class_operand(self.site(), index).filter(|&class| self.can_instantiate(class));
        let class = self.resolved(class)?;
        let object = self.allocate(class);
        self.push(object);
        Ok(())
    }

    pub(super) fn can_instantiate(&self, class: ClassId) -> bool {
        let info = self.env.class(class);
        !info.is_abstract && !info.is_interface && info.element.is_none()
    }

    /// The present value of a field or element of a constant. A stable one only counts once it has been set.
    pub(super) fn fold_load(
        &mut self,
        object: ObjectId,
        offset: u32,
        kind: BasicType,
        is_final: bool,
        stable_depth: u8,
    ) -> Option<Value> {
        if !is_final && stable_depth == 0 {
            return None;
        }
        let known = self.folded.get(&(object, offset)).copied();
        let constant = known.or_else(|| self.env.fold(object, offset, kind, is_final))?;
        self.folded.insert((object, offset), constant);
        if let (Constant::Object(array), 2..) = (constant, stable_depth) {
            self.stable_arrays.insert(array, stable_depth - 1);
        }
        Some(self.asm.constant(constant))
    }

    pub(super) fn load_field(&mut self, object: Value, field: &FieldInfo) -> Value {
        if field.is_reloaded {
            let access = Access { order: Order::Polled, ..Access::plain(Place::Field(field.offset), field.kind) };
            return self.asm.append(Op::Load(access), Type::of(field.kind), &[object]);
        }
        let known = self.asm.as_object(object);
        known
            .and_then(|object| self.fold_load(object, field.offset, field.kind, field.is_trusted, field.stable_depth))
            .unwrap_or_else(|| {
                let stamp = match field.kind {
                    BasicType::Reference => Stamp::declared(self.env, field.class),
                    kind => Stamp::of_kind(kind),
                };
                self.asm.load(field_access(field), Type::of(field.kind), &[object], stamp)
            })
    }

    /// Pops the object that holds the field, unless it is static.
    fn holder(&mut self, field: &mut FieldInfo, is_static: bool) -> Reachable<Value> {
        if is_static {
            field.is_trusted &= self.env.is_initialised(field.holder);
            self.initialise(field.holder);
            return Ok(self.asm.constant(Constant::Object(self.env.mirror(field.holder))));
        }
        let object = self.pop();
        self.check_null(object)?;
        Ok(object)
    }

    pub(super) fn get_field(&mut self, index: u16, is_static: bool) -> Reachable {
        let mut field = self.resolved(self.env.field(self.site(), index))?;
        let object = self.holder(&mut field, is_static)?;
        let value = self.load_field(object, &field);
        self.push(value);
        Ok(())
    }

    pub(super) fn put_field(&mut self, index: u16, is_static: bool) -> Reachable {
        let mut field = self.resolved(self.env.field(self.site(), index))?;
        let mut value = self.pop();
        let object = self.holder(&mut field, is_static)?;
        if field.kind == BasicType::Boolean {
            value = self.asm.truncate(BasicType::Boolean, value);
        }
        self.store(field_access(&field), &[object], value);
        self.top.freezes |= field.is_final && !is_static;
        Ok(())
    }

    /// The one class that the profile has seen here, if guessing it makes a test against `class` cheaper or says more.
    fn guess_class(&mut self, object: Value, class: ClassId, profile: &TypeProfile) -> Reachable {
        if let ([(seen, 16..)], 0) = (&*profile.classes, profile.others)
            && self.env.class(class).is_interface
            && self.may_guess(Reason::Receiver)
        {
            let test = Test(Condition::Eq, self.asm.class_of(object), self.asm.class(*seen));
            if self.asm.decide(test).is_none() {
                self.guess(test, Reason::Receiver)?;
            }
        }
        Ok(())
    }

    /// Goes on where the object is not null. If it may be, that edge is added to `nulls`.
    pub(super) fn split_null(&mut self, object: Value, profile: &TypeProfile, nulls: &mut Vec<Edge>) -> Reachable {
        let test = self.asm.non_null(object);
        let is_mature =
            profile.classes.iter().map(|&(_, count)| u64::from(count)).sum::<u64>() + u64::from(profile.others) >= 64;
        if is_mature && !profile.null_seen && self.asm.decide(test).is_none() && self.may_guess(Reason::NullSeen) {
            return self.guess(test, Reason::NullSeen);
        }
        self.asm.branch_off(test, if profile.null_seen { 0.8 } else { 1.0 - RARE }, nulls)
    }

    /// Runs a check on an object unless it is null.
    pub(super) fn unless_null(
        &mut self,
        object: Value,
        profile: &TypeProfile,
        check: impl FnOnce(&mut Self) -> Reachable,
    ) -> Reachable {
        let (mut edges, checkpoint) = (Vec::new(), self.checkpoint);
        if self.split_null(object, profile, &mut edges).and_then(|()| check(self)).is_ok() {
            if edges.is_empty() {
                return Ok(());
            }
            edges.push(self.asm.suspend());
        }
        self.checkpoint = checkpoint;
        self.asm.merge(edges)
    }

    pub(super) fn is_known_instance(&self, object: Value, class: ClassId) -> bool {
        let bound = self.asm.stamp(object).class.unwrap_or_else(|| self.env.known_class(KnownClass::Object));
        self.env.is_subtype(bound, class)
    }

    /// The operand of `checkcast` or `instanceof`, neither of which resolves it for null. `None` if the object is null.
    fn tested_class(&mut self, object: Value, index: u16) -> Reachable<Option<ClassId>> {
        let class = self.env.class_operand(self.site(), index);
        if class.is_none() {
            let has_failed = self.env.has_deoptimised(self.site(), Reason::Unresolved);
            let test = self.asm.non_null(object).negated();
            self.guess(test, if has_failed { Reason::Interpret } else { Reason::Unresolved })?;
        }
        Ok(class)
    }

    pub(super) fn check_cast(&mut self, index: u16) -> Reachable {
        let object = self.pop();
        let Some(class) = self.tested_class(object, index)? else {
            let null = self.asm.null();
            self.push(null);
            return Ok(());
        };
        if !self.is_known_instance(object, class) {
            let profile = self.env.type_profile(self.site());
            self.unless_null(object, &profile, |builder| {
                builder.guess_class(object, class, &profile)?;
                let test = Test(Condition::Subtype, builder.asm.class_of(object), builder.asm.class(class));
                builder.check(test, Fault::ClassCast)
            })?;
            self.asm.refine(object, Stamp::declared(self.env, Some(class)));
        }
        self.push(object);
        Ok(())
    }

    pub(super) fn instance_of(&mut self, index: u16) -> Reachable {
        let object = self.pop();
        let outcomes = match self.tested_class(object, index)? {
            Some(class) => {
                let class = self.asm.class(class);
                self.test_instance(object, class, &self.env.type_profile(self.site()))
            }
            None => {
                let zero = self.asm.int(0);
                vec![self.outcome(Some(zero))]
            }
        };
        self.complete(outcomes)
    }

    /// The ways in which an object is, and is not, an instance of a class, each with 1 or 0.
    pub(super) fn test_instance(&mut self, object: Value, class: Value, profile: &TypeProfile) -> Vec<Outcome> {
        let known = self.asm.as_class(class);
        let weight = |wanted: bool| {
            let matching =
                profile.classes.iter().filter(|seen| known.map(|of| self.env.is_subtype(seen.0, of)) == Some(wanted));
            matching.map(|seen| seen.1 as f32).sum::<f32>() + profile.others as f32 / 2.0 + 0.5
        };
        let probability = (weight(true) / (weight(true) + weight(false))).clamp(RARE, 1.0 - RARE);
        // Made first, so that it holds on every way out.
        self.state();
        let mut failures = Vec::new();
        let passed = self.split_null(object, profile, &mut failures).and_then(|()| {
            known.map_or(Ok(()), |class| self.guess_class(object, class, profile))?;
            let test = Test(Condition::Subtype, self.asm.class_of(object), class);
            self.asm.branch_off(test, probability, &mut failures)
        });
        let (one, zero) = (self.asm.int(1), self.asm.int(0));
        let mut outcomes = Vec::from_iter(passed.ok().map(|()| self.outcome(Some(one))));
        outcomes.extend(failures.into_iter().map(|edge| Outcome {
            is_counted: false,
            edge,
            value: Some(zero),
            checkpoint: self.checkpoint,
        }));
        outcomes
    }

    pub(super) fn enter_monitor(&mut self) -> Reachable {
        let object = self.pop();
        self.check_null(object)?;
        self.effect(Op::MonitorEnter, Type::Void, &[object]);
        self.top.frame.locks.push(object);
        Ok(())
    }

    pub(super) fn exit_monitor(&mut self) -> Reachable {
        let object = self.pop();
        self.check_null(object)?;
        self.effect(Op::MonitorExit, Type::Void, &[object]);
        if self.top.frame.locks.pop() != Some(object) {
            self.top.frame.locks.clear();
            self.catch();
        }
        Ok(())
    }
}
