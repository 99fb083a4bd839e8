//! `jdk.internal.reflect.ConstantPool`, through which the class library parses annotations.

use peaberry_classfile::{Constant, MemberRef, Mutf8};
use peaberry_runtime::class::{Reference, Signature};
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Throws};
use peaberry_vm::known::{KnownClass, KnownField, STRING};
use peaberry_vm::{linking, objects, strings};

use crate::reflection;
use crate::reflection::{pool_entry, utf8, wrong_type};

static POOL: KnownClass = KnownClass::new("jdk/internal/reflect/ConstantPool");
/// Holds the mirror.
static HOLDER: KnownField<Reference> = POOL.field("constantPoolOop");

/// The builtin for entries that match `$pattern`.
macro_rules! reader {
    (|$thread:ident, $holder:ident, $index:ident| $pattern:pat => $result:expr) => {
        |$thread: &mut Mutator<'s>, _: Handle, $holder: ClassRef, $index: i32| -> Throws<_> {
            match pool_entry($thread, $holder, $index)? {
                Some($pattern) => $result,
                _ => wrong_type($thread),
            }
        }
    };
}

builtins! {
    "java/lang/Class" { "getConstantPool" => pool_of }
    "jdk/internal/reflect/ConstantPool" {
        "getSize0" => |_: &Mutator, _: Obj, holder: ClassRef| holder.reflected_constant_count() as i32,
        "getTagAt0" => |thread: &mut Mutator, _: Handle, holder: ClassRef, index: i32| {
            pool_entry(thread, holder, index).map(|_| holder.constants().tag(index as u16).unwrap_or(0) as i8)
        },
        "getUTF8At0" => |thread: &mut Mutator<'s>, _: Handle, holder: ClassRef, index: i32| utf8(thread, holder, index),
        "getIntAt0" => reader!(|thread, holder, index| Constant::Integer(value) => Ok(value)),
        "getLongAt0" => reader!(|thread, holder, index| Constant::Long(value) => Ok(value)),
        "getFloatAt0" => reader!(|thread, holder, index| Constant::Float(value) => Ok(value)),
        "getDoubleAt0" => reader!(|thread, holder, index| Constant::Double(value) => Ok(value)),
        "getStringAt0" => reader!(|thread, holder, index| Constant::String(text) => strings::interned(thread, text)),
        "getClassAt0" => reader!(|thread, holder, index| Constant::Class(_) => {
            linking::pool_class(thread, &holder.pool, index as u16)
        }),
        "getClassAtIfLoaded0" => reader!(|thread, holder, index| Constant::Class(_) => {
            Ok(if_loaded(holder, index as u16))
        }),
        "getMethodAt0" => reader!(|thread, holder, index| Constant::Method(member) => {
            linking::pool_class(thread, &holder.pool, member.class_index).and_then(|class| method(thread, Some(class), member))
        }),
        "getMethodAtIfLoaded0" => reader!(|thread, holder, index| Constant::Method(member) => {
            method(thread, if_loaded(holder, member.class_index), member)
        }),
        "getFieldAt0" => reader!(|thread, holder, index| Constant::Field(member) => {
            linking::pool_class(thread, &holder.pool, member.class_index).and_then(|class| field(thread, Some(class), member))
        }),
        "getFieldAtIfLoaded0" => reader!(|thread, holder, index| Constant::Field(member) => {
            field(thread, if_loaded(holder, member.class_index), member)
        }),
        "getClassRefIndexAt0" => reader!(|thread, holder, index| Constant::Field(member) | Constant::Method(member) => {
            Ok(i32::from(member.class_index))
        }),
        "getMemberRefInfoAt0" => reader!(|thread, holder, index| Constant::Field(member) | Constant::Method(member) => {
            texts(thread, &[member.class_name, member.name, member.descriptor])
        }),
        "getNameAndTypeRefIndexAt0" => reader!(|thread, holder, index| _ => {
            let found = holder.constants().name_and_type_index(index as u16);
            found.map_or_else(|| wrong_type(thread), |index| Ok(i32::from(index)))
        }),
        "getNameAndTypeRefInfoAt0" => reader!(|thread, holder, index| Constant::NameAndType { name, descriptor } => {
            texts(thread, &[name, descriptor])
        }),
    }
}

fn pool_of<'s>(thread: &mut Mutator<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    if class.file().is_none() {
        return Ok(None);
    }
    let pool = POOL.instantiate(thread)?;
    HOLDER.set(pool, Some(class.mirror(thread)));
    Ok(Some(pool))
}

fn texts<'s>(thread: &mut Mutator<'s>, texts: &[&Mutf8]) -> Throws<Handle<'s>> {
    objects::collect_array(thread, STRING.get(), texts, |thread, text| strings::from_mutf8(thread, text))
}

fn if_loaded(holder: ClassRef, index: u16) -> Option<ClassRef> {
    holder.pool.class(index).or_else(|| holder.loader().find(holder.constants().class_name(index)?))
}

fn method<'s>(thread: &mut Mutator<'s>, class: Option<ClassRef>, member: MemberRef) -> Throws<Option<Handle<'s>>> {
    let Some(class) = class else { return Ok(None) };
    match class.declared_method(Signature::new(member.name, member.descriptor)) {
        Some(method) => reflection::reflect_method(thread, method).map(Some),
        None => throw!(thread, RuntimeException, "Unable to look up method in target class"),
    }
}

fn field<'s>(thread: &mut Mutator<'s>, class: Option<ClassRef>, member: MemberRef) -> Throws<Option<Handle<'s>>> {
    let Some(class) = class else { return Ok(None) };
    match class.find_field(member.name, member.descriptor) {
        Some(field) => reflection::reflect_field(thread, field).map(Some),
        None => throw!(thread, RuntimeException, "Unable to look up field in target class"),
    }
}
