//! `System.arraycopy`.

use peaberry_layout::BRIEF_COPY;
use peaberry_runtime::{ClassRef, Handle, Mutator, Thrown, Throws};

/// A safepoint only if it throws, or is long.
#[inline]
pub fn arraycopy(thread: &mut Mutator, source: Handle, from: i32, target: Handle, to: i32, count: i32) -> Throws<()> {
    let (given, wanted) = match (source.class().component, target.class().component) {
        (Some(given), Some(wanted)) if given == wanted || !(given.is_primitive() || wanted.is_primitive()) => {
            (given, wanted)
        }
        _ => return Err(wrong_types(thread, source.class(), target.class())),
    };
    let fits = |array: Handle, start: i32| start as usize + count as usize <= array.length();
    if (from | to | count) < 0 || !fits(source, from) || !fits(target, to) {
        return Err(out_of_bounds(thread, source, from, target, to, count));
    }

    let (from, to, count) = (from as usize, to as usize, count as usize);
    if given.is_subtype_of(wanted) {
        peaberry_vm::objects::copy_elements(thread, source, from, target, to, count);
        return Ok(());
    }
    for index in 0..count {
        if (index + 1).is_multiple_of(BRIEF_COPY) {
            thread.poll();
        }
        let element = source.obj(thread).element(from + index);
        if element.is_some_and(|element| !element.class().is_subtype_of(wanted)) {
            return Err(wrong_element(thread, given, wanted));
        }
        target.obj(thread).set_element(to + index, element);
    }
    Ok(())
}

fn kind(array: ClassRef) -> &'static str {
    array.component.filter(|element| element.is_primitive()).map_or("object array", |element| element.basic_type.name())
}

#[cold]
fn wrong_types(thread: &mut Mutator, source: ClassRef, target: ClassRef) -> Thrown {
    let reason = match (source.is_array(), target.is_array()) {
        (false, _) => format!("source type {source} is not an array"),
        (_, false) => format!("destination type {target} is not an array"),
        _ => format!("type mismatch: can not copy {}[] into {}[]", kind(source), kind(target)),
    };
    raise!(thread, ArrayStoreException, "arraycopy: {reason}")
}

#[cold]
fn wrong_element(thread: &mut Mutator, given: ClassRef, wanted: ClassRef) -> Thrown {
    let reason = if wanted.is_subtype_of(given) {
        format!(
            "element type mismatch: can not cast one of the elements of {given}[] to the type of the destination array, {wanted}"
        )
    } else {
        format!("type mismatch: can not copy {given}[] into {wanted}[]")
    };
    raise!(thread, ArrayStoreException, "arraycopy: {reason}")
}

#[cold]
fn out_of_bounds(thread: &mut Mutator, source: Handle, from: i32, target: Handle, to: i32, count: i32) -> Thrown {
    let outside = |array: Handle| format!("out of bounds for {}[{}]", kind(array.class()), array.length());
    let end = |start: i32| i64::from(start) + i64::from(count);
    let reason = match () {
        () if from < 0 => format!("source index {from} {}", outside(source)),
        () if to < 0 => format!("destination index {to} {}", outside(target)),
        () if count < 0 => format!("length {count} is negative"),
        () if end(from) > source.length() as i64 => format!("last source index {} {}", end(from), outside(source)),
        () => format!("last destination index {} {}", end(to), outside(target)),
    };
    raise!(thread, ArrayIndexOutOfBoundsException, "arraycopy: {reason}")
}
