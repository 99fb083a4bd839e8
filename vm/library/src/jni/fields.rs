//! Reading and writing fields.

use peaberry_classfile::BasicType;
use peaberry_runtime::{Field, Handle, Mutator, Obj, Throws};
use peaberry_vm::linking;

use super::{Env, Reference, Returned, Text};

pub(super) extern "C" fn find<const STATIC: bool>(
    env: Env,
    class: Reference,
    name: Text,
    descriptor: Text,
) -> Option<&'static Field> {
    env.attempt(|thread| {
        let (class, name, descriptor) = (class.class(thread)?, name.mutf8(), descriptor.mutf8());
        linking::initialise(thread, class)?;
        let is_of_kind = |field: &&Field| field.is_static() == STATIC;
        let found = class.ancestry().find_map(|each| each.find_field(name, descriptor).filter(is_of_kind));
        found.ok_or_else(|| match STATIC {
            true => raise!(thread, NoSuchFieldError, "{name}"),
            false => raise!(thread, NoSuchFieldError, "{class}.{name} {descriptor}"),
        })
    })
}

/// Where the field lies. For a static field, C code may name a subclass of its holder.
#[inline]
fn base<'s>(thread: &mut Mutator<'s>, object: Reference, field: &Field) -> Throws<Handle<'s>> {
    if field.is_static() { Ok(thread.mirror_of(field.holder())) } else { object.non_null(thread) }
}

pub(super) extern "C" fn get<R: Returned>(env: Env, object: Reference, field: &Field) -> R::C {
    // SAFETY: C code names the field's type.
    env.attempt(|thread| Ok(unsafe { R::from_slot(field.load(base(thread, object, field)?.obj(thread))) }))
}

/// For all types that C passes in an integer register.
pub(super) unsafe extern "C" fn set(env: Env, object: Reference, field: &Field, value: u64) {
    env.attempt(|thread| {
        let base = base(thread, object, field)?.obj(thread);
        // SAFETY: C code passes a value of the field's type.
        unsafe {
            match field.basic_type {
                BasicType::Reference => field.store(base, Obj::to_bits(Reference::from_bits(value).get(thread))),
                _ => field.store(base, value),
            }
        }
        Ok(())
    });
}

/// For float and double.
pub(super) unsafe extern "C" fn set_floating(env: Env, object: Reference, field: &Field, value: f64) {
    // SAFETY: C code passes a value of the field's type.
    unsafe { set(env, object, field, value.to_bits()) }
}
