//! The accessors of `Unsafe`.

use peaberry_layout::HOTSPOT_HASH_OFFSET;
use smallvec::smallvec;

use super::{Builder, Expansion, Intrinsic, Slow, Stop};
use crate::assembler::Test;
use crate::*;

impl Builder<'_> {
    /// The field that an address is certain to be, as with the handles and updaters of fields.
    fn field_at(&self, base: Value, offset: Value, kind: BasicType) -> Option<FieldInfo> {
        let (stamp, offset) = (self.asm.stamp(base), self.asm.graph.as_integer(offset)?);
        let fields = self.env.instance_fields(stamp.class.filter(|_| stamp.non_null)?);
        fields.into_iter().find(|field| i64::from(field.offset) == offset && field.kind == kind)
    }

    /// The class library never sets a hash, so its own stores need no test.
    fn may_set_hash(&self) -> bool {
        self.env.class(self.top.body.info.holder).name == b"sun/misc/Unsafe"
    }

    pub(super) fn unsafe_access(
        &mut self,
        intrinsic: Intrinsic,
        base: Value,
        offset: Value,
        values: &[Value],
        slow: &mut Slow,
    ) -> Expansion<Option<Value>> {
        use Intrinsic::*;
        let (kind, order) = match intrinsic {
            Get(kind, order) | Put(kind, order) => (kind, order),
            CompareAndSet(kind) | CompareAndExchange(kind) | GetAndSet(kind) | GetAndAdd(kind) => {
                (kind, Order::Volatile)
            }
            _ => return Err(Stop::Declined),
        };
        if intrinsic == Put(BasicType::Int, Order::Plain) && self.may_set_hash() {
            self.require_against(Condition::Ne, offset, HOTSPOT_HASH_OFFSET, slow)?;
        }
        let field = self.field_at(base, offset, kind);
        let (place, mut inputs): (_, Inputs) = match field {
            Some(field) => (Place::Field(field.offset), smallvec![base]),
            None => (Place::Raw, smallvec![base, offset]),
        };
        let (access, ty) = (Access { place, kind, order, immutable: false }, Type::of(kind));
        let op = match intrinsic {
            Get(..) => {
                if let Some(field) = field.filter(|field| order == Order::Plain && !field.is_volatile) {
                    return Ok(Some(self.load_field(base, &field)));
                }
                if kind != BasicType::Boolean {
                    return Ok(Some(self.asm.append_stamped(Op::Load(access), ty, &inputs, Stamp::of_kind(kind))));
                }
                let test = Test(Condition::Ne, self.asm.append(Op::Load(access), ty, &inputs), self.asm.int(0));
                return Ok(Some(self.asm.truth(test)));
            }
            Put(..) => {
                let value = if kind == BasicType::Boolean { self.asm.truncate(kind, values[0]) } else { values[0] };
                self.store(access, &inputs, value);
                return Ok(None);
            }
            GetAndSet(_) => Op::Exchange(access),
            GetAndAdd(_) => Op::FetchAdd(access),
            _ => Op::CompareExchange(access),
        };
        inputs.extend_from_slice(values);
        let found = self.effect(op, ty, &inputs);
        Ok(Some(if let CompareAndSet(_) = intrinsic {
            self.asm.truth(Test(Condition::Eq, found, values[0]))
        } else {
            found
        }))
    }
}
