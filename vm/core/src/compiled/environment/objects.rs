//! Objects as constants. Code loads each from a root: its class's or its pool's if it has one, else the code's own.

use peaberry_classfile::{
    BasicType, {self as classfile},
};
use peaberry_ir::{Constant, ObjectId};
use peaberry_runtime::class::{PoolRef, Shape};
use peaberry_runtime::root::Strength;
use peaberry_runtime::{ClassRef, Obj, Root};

use super::Compilation;
use crate::objects::unboxed;

pub fn id(root: Root) -> ObjectId {
    ObjectId(root.address() as u64)
}

/// Only while running.
pub fn get(id: ObjectId) -> Obj {
    // SAFETY: ids are made from roots, which last as long as the compilation.
    unsafe { Root::from_address(id.0 as usize) }.get().expect("a constant is not null")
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

    /// Only while running.
    pub(super) fn object_constant(&self, object: Option<Obj>) -> Constant {
        let Some(object) = object else { return Constant::Null };
        if let Some(&known) = self.attachments.borrow().constants.iter().find(|root| root.get() == Some(object)) {
            return Constant::Object(id(known));
        }
        self.thread.handle(object);
        Constant::Object(mirrored(object).map(|class| self.mirror_constant(class)).unwrap_or_else(|| {
            let root = Root::new(Strength::Owned, Some(object));
            self.attachments.borrow_mut().constants.push(root);
            id(root)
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
                self.running(|| match (root.get(), BasicType::of(descriptor)) {
                    (None, _) => Some(Constant::Null),
                    (Some(_), BasicType::Reference) => Some(Constant::Object(id(root))),
                    (Some(boxed), basic_type) => Some(primitive(basic_type, unboxed(boxed)?.1)),
                })?
            }
            _ => Constant::Object(id(pool.object(index)?)),
        })
    }
}
