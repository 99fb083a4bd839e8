//! Calls that become nodes.
//!
//! An intrinsic handles the usual case and never throws for its arguments: it *requires* them to be good, before any
//! side effect, and leaves the rest to the real method, which then raises the exception with its own message and frame.

mod arrays;
mod classes;
mod handles;
mod memory;
mod numbers;
mod table;
mod vectors;

use table::Intrinsic;
pub(super) use vectors::is_vector_class;

use super::flow::RARE;
use super::{Builder, Outcome, signature, unless_void};
use crate::assembler::{Edge, Ended, Test};
use crate::*;

enum Stop {
    Ended,
    /// Control goes on, but to the real method.
    Declined,
}

impl From<Ended> for Stop {
    fn from(_: Ended) -> Stop {
        Stop::Ended
    }
}

type Expansion<T = Value> = Result<T, Stop>;

/// The edges that lead to the real method.
type Slow = Vec<Edge>;

impl Builder<'_> {
    fn find_intrinsic(&self, method: MethodId) -> Option<Intrinsic> {
        let info = self.env.method(method);
        let holder = self.env.class(info.holder);
        let intrinsic = holder.is_boot.then(|| table::find(holder.name, info.name, info.descriptor))??;
        let is_enabled = self.options.is_enabled("intrinsics") && !self.env.is_intrinsic_disabled(method);
        (is_enabled || intrinsic == Intrinsic::Construct).then_some(intrinsic)
    }

    pub(super) fn is_intrinsic(&self, method: MethodId) -> bool {
        self.find_intrinsic(method).is_some() || self.env.routine(method).is_some()
    }

    /// `None` if the call is to be treated as any other.
    pub(super) fn intrinsic(&mut self, method: MethodId, arguments: &[Value]) -> Option<Vec<Outcome>> {
        let expanded = self.find_intrinsic(method).and_then(|intrinsic| self.expand_call(intrinsic, method, arguments));
        expanded.or_else(|| self.call_routine(method, arguments))
    }

    fn call_routine(&mut self, method: MethodId, arguments: &[Value]) -> Option<Vec<Outcome>> {
        let routine = self.env.routine(method).filter(|_| self.options.is_enabled("intrinsics"))?;
        let info = self.env.method(method);
        let kind = unless_void(signature(&info).return_type());
        let declined =
            if kind == Some(BasicType::Reference) { Constant::Null } else { Constant::Long(ROUTINE_DECLINED) };
        let word = self.asm.append(Op::Routine(routine), declined.ty(), arguments);
        // One that declines half way may be repeated, but not the loads before it.
        self.checkpoint = self.checkpoint.filter(|_| routine.writes == Writes::Nothing);
        let (test, mut slow) = (Test(Condition::Ne, word, self.asm.constant(declined)), Slow::new());
        let mut outcomes = Vec::new();
        if self.require(test, &mut slow).is_ok() {
            self.checkpoint = self.checkpoint.filter(|_| routine.writes == Writes::Nothing);
            let value = kind.map(|kind| match kind {
                BasicType::Reference => word,
                BasicType::Float => {
                    let bits = self.asm.resize(Type::Int, word);
                    self.asm.unary(Unary::Reinterpret, Type::Float, bits)
                }
                BasicType::Double => self.asm.unary(Unary::Reinterpret, Type::Double, word),
                _ => self.asm.resize(Type::of(kind), word),
            });
            if let Some(value) = value {
                self.asm.refine(value, self.result_stamp(&info));
            }
            outcomes.push(self.outcome(value));
        }
        if self.asm.merge(slow).is_ok() {
            outcomes.push(self.call(Callee::Direct(method), method, arguments));
        }
        Some(outcomes)
    }

    fn expand_call(&mut self, intrinsic: Intrinsic, method: MethodId, arguments: &[Value]) -> Option<Vec<Outcome>> {
        let mut slow = Slow::new();
        let result = Type::of(signature(&self.env.method(method)).return_type());
        let expansion = match intrinsic {
            Intrinsic::InvokeBasic | Intrinsic::LinkToDirect | Intrinsic::LinkToSelected => {
                return self.call_handle(intrinsic, method, arguments);
            }
            Intrinsic::LinkToNative => self.call_foreign(method, arguments).map(|outcome| vec![outcome]),
            Intrinsic::Vector => {
                self.vector_operation(method, arguments, &mut slow).map(|value| vec![self.outcome(value)])
            }
            Intrinsic::IsInstance => self
                .class_behind(arguments[0])
                .map(|class| self.test_instance(arguments[1], class, &TypeProfile::default())),
            _ => self.expand(intrinsic, result, arguments, &mut slow).map(|value| vec![self.outcome(value)]),
        };
        let mut outcomes = match expansion {
            Ok(outcomes) => outcomes,
            Err(Stop::Ended) => Vec::new(),
            Err(Stop::Declined) if slow.is_empty() && intrinsic != Intrinsic::Vector => return None,
            Err(Stop::Declined) => {
                slow.push(self.asm.suspend());
                Vec::new()
            }
        };
        if self.asm.merge(slow).is_ok() {
            let rest = self.call_routine(method, arguments);
            outcomes.extend(rest.unwrap_or_else(|| vec![self.call(Callee::Direct(method), method, arguments)]));
            // So that one operation that is left to Java does not take the next ones with it.
            if intrinsic == Intrinsic::Vector
                && let Some((class, value)) =
                    self.vector_result(method, arguments).zip(outcomes.last().and_then(|last| last.value))
            {
                self.asm.graph[value].stamp = Stamp::exactly(class);
            }
        }
        Some(outcomes)
    }

    /// Goes on if the test holds, which it nearly always does.
    fn require(&mut self, test: Test, slow: &mut Slow) -> Expansion<()> {
        let test = self.asm.simplest(test);
        match self.asm.decide(test) {
            Some(true) => Ok(()),
            Some(false) => Err(Stop::Declined),
            None if slow.is_empty() && self.may_guess(Reason::Intrinsic) => Ok(self.guess(test, Reason::Intrinsic)?),
            None => Ok(self.asm.branch_off(test, 1.0 - RARE, slow)?),
        }
    }

    fn require_non_null(&mut self, object: Value, slow: &mut Slow) -> Expansion<()> {
        let test = self.asm.non_null(object);
        self.require(test, slow)
    }

    fn require_against(&mut self, condition: Condition, value: Value, n: i64, slow: &mut Slow) -> Expansion<()> {
        let constant = self.asm.integer(self.asm.ty(value), n);
        self.require(Test(condition, value, constant), slow)
    }

    fn known_field(&self, field: KnownField, kind: BasicType) -> Expansion<Access> {
        Ok(Access::plain(Place::Field(self.env.known_field(field).ok_or(Stop::Declined)?), kind))
    }

    fn expand(
        &mut self,
        intrinsic: Intrinsic,
        ty: Type,
        arguments: &[Value],
        slow: &mut Slow,
    ) -> Expansion<Option<Value>> {
        use Intrinsic as I;
        Ok(Some(match (intrinsic, arguments) {
            (I::Unary(op @ (Unary::BitCount | Unary::LeadingZeros | Unary::TrailingZeros)), &[a]) => {
                let count = self.asm.unary(op, self.asm.ty(a), a);
                self.asm.resize(Type::Int, count)
            }
            (I::Unary(op), &[a]) => self.asm.unary(op, ty, a),
            (I::Binary(op), &[a, b]) => {
                if let Binary::UnsignedDiv | Binary::UnsignedRem = op {
                    self.require_against(Condition::Ne, b, 0, slow)?;
                }
                self.asm.binary(op, a, b)
            }
            (I::RotateRight, &[a, count]) => {
                let count = self.asm.unary(Unary::Neg, Type::Int, count);
                self.asm.binary(Binary::RotateLeft, a, count)
            }
            (I::FusedMultiplyAdd, _) => self.asm.pure(Op::FusedMultiplyAdd, ty, arguments, Stamp::any(ty)),
            (I::CanonicalBits, &[a]) => {
                let bits = self.asm.unary(Unary::Reinterpret, ty, a);
                let nan = self.asm.integer(ty, if ty == Type::Int { 0x7fc0_0000 } else { 0x7ff8 << 48 });
                self.asm.select(Test(Condition::Eq, a, a), bits, nan)
            }
            (I::CheckIndex, &[index, length, _]) => {
                self.require_against(Condition::Ge, length, 0, slow)?;
                self.require(Test(Condition::Below, index, length), slow)?;
                index
            }

            (I::Construct, &[object]) => {
                let class = self.asm.class_of(object);
                let has_finalizer = self.asm.has_finalizer(class);
                return self.require_against(Condition::Eq, has_finalizer, 0, slow).map(|()| None);
            }
            (I::GetClass, &[object]) => {
                let class = self.asm.class_of(object);
                self.asm.mirror(class)
            }
            (I::IdentityHash, &[object]) => self.identity_hash(object, slow)?,
            (I::GetThread(slot), _) => {
                let stamp = Stamp { non_null: slot != ThreadSlot::ScopedValueCache, ..Stamp::any(ty) };
                self.asm.append_stamped(Op::Query(Query::Thread(slot)), ty, &[], stamp)
            }
            (I::SetThread(slot), &[.., object]) => {
                self.effect(Op::SetThread(slot), ty, &[object]);
                return Ok(None);
            }
            (I::CallerClass, _) => {
                let methods: Vec<_> = self.asm.graph.trace(self.asm.position).map(|(method, _)| method).collect();
                let caller = self.env.caller_class(&methods).ok_or(Stop::Declined)?;
                self.asm.constant(Constant::Object(self.env.mirror(caller)))
            }
            (I::Cast, &[mirror, object]) => self.cast(mirror, object, slow)?,
            (I::IsAssignableFrom, &[to, from]) => self.is_assignable(to, from, slow)?,
            (I::IsArray | I::IsInterface | I::IsPrimitive, &[mirror]) => self.describe_class(intrinsic, mirror)?,
            (I::GetReferent, &[reference]) => self.referent(reference)?,
            (I::RefersTo, &[reference, object]) => {
                let referent = self.referent(reference)?;
                self.asm.truth(Test(Condition::Eq, referent, object))
            }
            (I::KeepAlive, _) => {
                self.asm.append(Op::KeepAlive, ty, arguments);
                return Ok(None);
            }

            (I::ArrayCopy, &[source, from, destination, to, length]) => {
                return self.array_copy([source, from], [destination, to], length, slow).map(|()| None);
            }
            (I::Clone, &[object]) if self.asm.element_kind(object).is_none() => self.clone_instance(object, slow)?,
            (I::Clone, &[array]) => self.copy_of(array, None, None, slow)?,
            (I::CopyOf, &[array, length, ref mirror @ ..]) => {
                self.copy_of(array, Some(length), mirror.first().copied(), slow)?
            }
            (I::NewArray, &[mirror, length]) => self.reflect_new_array(mirror, length, slow)?,
            (I::GetChar | I::PutChar, &[bytes, index, ref value @ ..]) => {
                return self.utf16_unit(bytes, index, value.first().copied(), slow);
            }

            (I::Fence(fence), _) => {
                self.effect(Op::Fence(fence), ty, &[]);
                return Ok(None);
            }
            (I::AllocateInstance, &[_, mirror]) => {
                let class = self.constant_class(mirror).filter(|&class| self.can_instantiate(class));
                let class = class.filter(|&class| self.env.class(class).name != b"java/lang/Class");
                self.allocate(class.ok_or(Stop::Declined)?)
            }
            (I::CallSiteTarget { is_mutable }, &[site]) => self.call_site_target(site, is_mutable)?,
            (I::IsCompileConstant, &[object]) => self.asm.int(self.asm.as_object(object).is_some().into()),
            (I::Round, &[a]) => self.round(ty, a),
            (I::Identity, &[result, ..]) => result,
            (I::Exact(op), &[a, b]) => self.exact(op, a, b, slow)?,
            (I::CompareUnsigned, &[a, b]) => self.compare_unsigned(a, b),
            (_, &[_, base, offset, ref values @ ..]) => {
                return self.unsafe_access(intrinsic, base, offset, values, slow);
            }
            _ => return Err(Stop::Declined),
        }))
    }
}
