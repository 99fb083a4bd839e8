//! `ObjectMethods`: the `equals`, `hashCode` and `toString` of a record.

use peaberry_classfile::opcode::*;
use peaberry_classfile::{BasicType, Constant, ReferenceKind};
use peaberry_runtime::body::LinkedCall;
use peaberry_runtime::class::Signature;
use peaberry_runtime::{ClassRef, Field, Handle, MethodRef, Mutator, Throws};

use super::spinner::{FORCE_INLINE, Spinner, erased, locals};
use super::{Member, Site, concatenation, resolve};
use crate::known::{CLASS, KnownClass, KnownMethod, OBJECT, STRING};
use crate::{objects, text};

static OBJECTS: KnownClass = KnownClass::new("java/util/Objects");
static EQUALS: KnownMethod = OBJECTS.method("equals", "(Ljava/lang/Object;Ljava/lang/Object;)Z");
static HASH_CODE: KnownMethod = OBJECTS.method("hashCode", "(Ljava/lang/Object;)I");
static SIMPLE_NAME: KnownMethod = CLASS.method("getSimpleName", "()Ljava/lang/String;");

const REFERENCE: BasicType = BasicType::Reference;
/// A constructor can take no more.
const MOST_COMPONENTS: usize = 254;

pub(super) fn link(thread: &mut Mutator, site: &Site) -> Throws<Option<LinkedCall>> {
    let (record, types) = (site.caller(), site.types(thread)?);
    let (Some(true), Some(Constant::String(names))) = (site.class(thread, 0)?.map(|it| it == record), site.argument(1))
    else {
        return Ok(None);
    };
    let mut fields = Vec::new();
    for nth in 2..site.arguments.len() {
        let Some(Constant::MethodHandle { kind: ReferenceKind::GetField, .. }) = site.argument(nth) else {
            return Ok(None);
        };
        match resolve::handle_member(thread, site.pool, site.arguments[nth])? {
            (named, Member::Field(field)) if named == record && field.holder() == record && !field.is_static() => {
                resolve::field_type(thread, record, field.descriptor())?;
                fields.push(field);
            }
            _ => return Ok(None),
        }
    }
    if fields.len() > MOST_COMPONENTS {
        return Ok(None);
    }
    let mut spinner = Spinner::new("java/lang/invoke/RecordMethod");
    let (name, annotations): (_, &[_]) = match (site.name.as_bytes(), &types.parameters[..], types.result.basic_type) {
        (b"equals", &[this, other], BasicType::Boolean) if this == record && other == OBJECT.get() => {
            equals(thread, &mut spinner, record, &fields)?;
            ("equals", &[FORCE_INLINE])
        }
        (b"hashCode", &[this], BasicType::Int) if this == record => {
            hash_code(thread, &mut spinner, &fields)?;
            ("hashCode", &[FORCE_INLINE])
        }
        (b"toString", &[this], _) if this == record && types.result == STRING.get() => {
            if !to_string(thread, &mut spinner, record, names.as_bytes(), &fields)? {
                return Ok(None);
            }
            ("toString", &[])
        }
        _ => return Ok(None),
    };
    spinner.link(thread, site.pool, name, site.descriptor, annotations).map(Some)
}

/// A static method of the class that boxes the type. It takes so many values of the type, and gives an int.
fn of_box(thread: &mut Mutator, of: BasicType, name: &str, count: usize) -> Throws<MethodRef> {
    let descriptor = format!("({})I", erased(of).repeat(count));
    let [name, descriptor] = [name, &descriptor].map(|text| peaberry_classfile::Mutf8::new(text.as_bytes()));
    let method = objects::box_class(of).load(thread)?.declared_method(Signature::new(name, descriptor));
    Ok(method.expect("every box has the method"))
}

fn equals(thread: &mut Mutator, spinner: &mut Spinner, record: ClassRef, fields: &[&'static Field]) -> Throws<()> {
    spinner.begin(4, 2);
    spinner.load(REFERENCE, 0).load(REFERENCE, 1).branch(IF_ACMPEQ, "equal");
    spinner.load(REFERENCE, 1).with_class(INSTANCEOF, record).branch(IFEQ, "unequal");
    spinner.load(REFERENCE, 1).with_class(CHECKCAST, record).store(REFERENCE, 1);
    // The library starts with the last, which a component's own `equals` can tell.
    for &field in fields.iter().rev() {
        spinner.load(REFERENCE, 0).with_field(GETFIELD, field).load(REFERENCE, 1).with_field(GETFIELD, field);
        match field.basic_type {
            REFERENCE => spinner.call(EQUALS.get(thread)?).branch(IFEQ, "unequal"),
            BasicType::Long => spinner.op(LCMP).branch(IFNE, "unequal"),
            of @ (BasicType::Float | BasicType::Double) => {
                spinner.call(of_box(thread, of, "compare", 2)?).branch(IFNE, "unequal")
            }
            _ => spinner.branch(IF_ICMPNE, "unequal"),
        };
    }
    spinner.label("equal").int(1).op(IRETURN).label("unequal").int(0).op(IRETURN);
    Ok(())
}

fn hash_code(thread: &mut Mutator, spinner: &mut Spinner, fields: &[&'static Field]) -> Throws<()> {
    spinner.begin(3, 1);
    spinner.int(0);
    for &field in fields {
        spinner.int(31).op(IMUL).load(REFERENCE, 0).with_field(GETFIELD, field);
        match field.basic_type {
            REFERENCE => spinner.call(HASH_CODE.get(thread)?),
            BasicType::Byte | BasicType::Char | BasicType::Short | BasicType::Int => spinner,
            of => spinner.call(of_box(thread, of, "hashCode", 1)?),
        };
        spinner.op(IADD);
    }
    spinner.op(IRETURN);
    Ok(())
}

fn to_string<'s>(
    thread: &mut Mutator<'s>,
    spinner: &mut Spinner<'s>,
    record: ClassRef,
    names: &[u8],
    fields: &[&'static Field],
) -> Throws<bool> {
    let names = Vec::from_iter(names.split(|&byte| byte == b';').filter(|_| !names.is_empty()));
    if names.len() != fields.len() || names.iter().any(|name| name.is_empty()) {
        return Ok(false);
    }
    let simple_name: Option<Handle> = SIMPLE_NAME.call(thread, &[record.into()])?;
    let opening = [&text::to_mutf8(simple_name.expect("a class has a name").obj(thread))[..], b"["].concat();
    if fields.is_empty() {
        spinner.begin(1, 1);
        spinner.string(thread, peaberry_classfile::Mutf8::new(&[&opening[..], b"]"].concat()))?.give(REFERENCE);
        return Ok(opening.len() < u16::MAX.into());
    }
    let before = |(nth, name): (usize, &&[u8])| [if nth == 0 { &opening[..] } else { b", " }, name, b"="].concat();
    let texts = Vec::from_iter(names.iter().enumerate().map(before).chain([b"]".to_vec()]));
    if !concatenation::can_join(&texts) {
        return Ok(false);
    }
    let types = || fields.iter().map(|field| field.basic_type);
    // The first component takes the record's place, so it comes last.
    let read_components = |spinner: &mut Spinner| {
        for (&field, (of, local)) in Vec::from_iter(fields.iter().zip(locals(0, types()))).into_iter().rev() {
            spinner.load(REFERENCE, 0).with_field(GETFIELD, field).store(of, local);
        }
    };
    concatenation::join(thread, spinner, types().map(BasicType::slots).sum(), &texts, types(), read_components)
        .map(|()| true)
}
