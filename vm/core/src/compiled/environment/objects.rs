//! Objects as constants. Code loads each from a root: its class's or its pool's if it has one, else the code's own.

use peaberry_classfile::{
    BasicType, {self as classfile},
};
use peaberry_ir::{Constant, ObjectId};
use peaberry_runtime::class::{PoolRef, Shape};
use peaberry_runtime::root::{Global, Strength};
use peaberry_runtime::{ClassRef, Mutator, Obj, Root};

use super::Compilation;
use crate::objects::unboxed;

pub fn id(root: Root) -> ObjectId {
    ObjectId(root.address() as u64)
}

pub fn own_id(root: &Global) -> ObjectId {
    ObjectId(root.address() as u64)
}

pub fn object_of<'t>(thread: &'t Mutator, id: ObjectId) -> Obj<'t> {
    // SAFETY: ids are made from roots, which last as long as the compilation.
    unsafe { Root::from_address(id.0 as usize) }.get(thread).expect("a constant is not null")
}

pub fn mirrored(object: Obj) -> Option<ClassRef> {
    (object.class().shape == Shape::Mirror).then(|| object.mirrored_class())
}

pub fn primitive(kind: BasicType, bits: u64) -> Constant {
    match kind {
        BasicType::Long => Constant::Long(bits as i64),
        BasicType::Float => Constant::Float(bits as u32),
        BasicType::Double => Constant::Double(bits),
        _ => Constant::Int(bits as i32),
    }
}

impl Compilation<'_> {
    pub(super) fn mirror_constant(&self, class: ClassRef) -> ObjectId {
        if self.mirrors.borrow_mut().insert(id(class.mirror), class).is_none() {
            self.attachments.borrow_mut().mirrors.push(class.mirror);
        }
        id(class.mirror)
    }

    pub(super) fn object_constant(&self, thread: &Mutator, object: Option<Obj>) -> Constant {
        let Some(object) = object else { return Constant::Null };
        if let Some(known) = self.attachments.borrow().constants.iter().find(|root| root.get(thread) == Some(object)) {
            return Constant::Object(own_id(known));
        }
        thread.handle(object);
        Constant::Object(mirrored(object).map(|class| self.mirror_constant(class)).unwrap_or_else(|| {
            own_id(self.attachments.borrow_mut().constants.push_mut(Global::new(Strength::Owned, Some(object))))
        }))
    }

    pub(super) fn pool_constant(&self, pool: PoolRef, index: u16) -> Option<Constant> {
        Some(match pool.constants().get(index)? {
            classfile::Constant::Integer(value) => Constant::Int(value),
            classfile::Constant::Float(value) => Constant::Float(value.to_bits()),
            classfile::Constant::Long(value) => Constant::Long(value),
            classfile::Constant::Double(value) => Constant::Double(value.to_bits()),
            classfile::Constant::Class(_) => Constant::Object(self.mirror_constant(pool.class(index)?)),
            classfile::Constant::Dynamic { descriptor, .. } => {
                let root = pool.object(index)?;
                self.running(|thread| match (root.get(thread), BasicType::of(descriptor)) {
                    (None, _) => Some(Constant::Null),
                    (Some(_), BasicType::Reference) => Some(Constant::Object(id(root))),
                    (Some(boxed), basic_type) => Some(primitive(basic_type, unboxed(boxed)?.1)),
                })?
            }
            _ => Constant::Object(id(pool.object(index)?)),
        })
    }
}
