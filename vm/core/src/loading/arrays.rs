//! Creating array classes (JVMS 5.3.3) and the classes of primitive types.

use peaberry_classfile::{BasicType, descriptor};
use peaberry_runtime::{Class, ClassRef, Mutator, Throws};

use super::{lock_creation, mirror};
use crate::known::{CLONEABLE, KnownClass, OBJECT};
use crate::primitives::{PRIMITIVE_ARRAYS, PRIMITIVES};

pub(super) const MAX_DIMENSIONS: usize = 255;

static SERIALIZABLE: KnownClass = KnownClass::new("java/io/Serializable");

pub fn make_primitive_classes(thread: &mut Mutator) -> Throws<()> {
    for basic_type in BasicType::PRIMITIVES.into_iter().chain([BasicType::Void]) {
        let class = PRIMITIVES[basic_type as usize].get_or_init(|| Class::derive_primitive(basic_type));
        mirror::create(thread, class, None, None)?;
        if basic_type != BasicType::Void {
            PRIMITIVE_ARRAYS[basic_type as usize].set(Some(array_of(thread, class)?));
        }
    }
    Ok(())
}

#[inline]
pub fn array_of(thread: &mut Mutator, component: ClassRef) -> Throws<ClassRef> {
    component.array_class.get().map_or_else(|| create(thread, component), Ok)
}

fn create(thread: &mut Mutator, component: ClassRef) -> Throws<ClassRef> {
    if component.basic_type == BasicType::Void || descriptor::split_array(component.name).0 >= MAX_DIMENSIONS {
        throw!(thread, IllegalArgumentException);
    } else if thread.native_stack_exhausted() {
        return Err(crate::exception::stack_overflow(thread));
    }
    // The display of `T[][]` leads through `S[][]` for each superclass `S`, then through `Object[]`.
    let dimensions = descriptor::split_array(component.name).0 + 1;
    let (base, depth) =
        component.element_class().superclass.map_or((OBJECT.get(), dimensions - 1), |up| (up, dimensions));
    (0..depth).try_fold(base, |class, _| array_of(thread, class))?;

    let interfaces = [CLONEABLE.load(thread)?, SERIALIZABLE.load(thread)?];
    let _creating = lock_creation(thread);
    if let Some(class) = component.array_class.get() {
        return Ok(class);
    }
    let class = Class::derive_array(component, OBJECT.get(), interfaces);
    thread.scope(|thread| mirror::create(thread, class, None, None))?;
    component.array_class.set(Some(class));
    Ok(class)
}
