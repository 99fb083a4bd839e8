//! `java.lang.reflect.Array`, and the widening conversions that reflection applies to primitive values.

use peaberry_classfile::{BasicType, descriptor};
use peaberry_layout::ELEMENTS_OFFSET;
use peaberry_runtime::{ClassRef, Handle, Obj, Thread, Throws};
use peaberry_vm::value::FromSlot;
use peaberry_vm::{loading, objects};

use crate::builtin::Outcome;

pub(super) const MAX_DIMENSIONS: usize = 255;

builtins! {
    "java/lang/reflect/Array" {
        "getLength" => |thread: &Thread, array: Obj| component(thread, array).map(|_| array.length() as i32),
        "get" => get,
        "getBoolean" => get_primitive::<bool>,
        "getByte" => get_primitive::<i8>,
        "getChar" => get_primitive::<u16>,
        "getShort" => get_primitive::<i16>,
        "getInt" => get_primitive::<i32>,
        "getLong" => get_primitive::<i64>,
        "getFloat" => get_primitive::<f32>,
        "getDouble" => get_primitive::<f64>,
        "set" => set,
        "setBoolean" => set_primitive::<bool>,
        "setByte" => set_primitive::<i8>,
        "setChar" => set_primitive::<u16>,
        "setShort" => set_primitive::<i16>,
        "setInt" => set_primitive::<i32>,
        "setLong" => set_primitive::<i64>,
        "setFloat" => set_primitive::<f32>,
        "setDouble" => set_primitive::<f64>,
        "newArray" => new_array,
        "multiNewArray" => new_nested_array,
    }
}

/// Converts the slot of a primitive value to the type `to` (JLS 5.1.2).
fn widen(thread: &Thread, (from, bits): (BasicType, u64), to: BasicType) -> Throws<u64> {
    use BasicType::*;
    let integer = if from == Long { bits as i64 } else { i64::from(bits as i32) };
    Ok(match (from, to) {
        _ if from == to => bits,
        (Byte, Short) | (Byte | Char | Short, Int) | (Byte | Char | Short | Int, Long) => integer as u64,
        (Byte | Char | Short | Int | Long, Float) => (integer as f32).to_bits().into(),
        (Byte | Char | Short | Int | Long, Double) => (integer as f64).to_bits(),
        (Float, Double) => f64::from(f32::from_bits(bits as u32)).to_bits(),
        _ => throw!(thread, IllegalArgumentException, "argument type mismatch"),
    })
}

/// Unboxes and widens `value` to the primitive type `to`.
pub(super) fn unbox(thread: &Thread, value: Option<Obj>, to: BasicType) -> Throws<u64> {
    let Some(value) = value else { throw!(thread, IllegalArgumentException) };
    widen(thread, objects::unboxed(value).unwrap_or((BasicType::Reference, 0)), to)
}

fn component(thread: &Thread, array: Obj) -> Throws<ClassRef> {
    array.class().component.ok_or_else(|| raise!(thread, IllegalArgumentException, "Argument is not an array"))
}

fn primitive_component(thread: &Thread, array: Obj) -> Throws<BasicType> {
    match component(thread, array)?.basic_type {
        BasicType::Reference => throw!(thread, IllegalArgumentException, "Argument is not an array of primitive type"),
        primitive => Ok(primitive),
    }
}

fn element_offset(thread: &Thread, array: Obj, index: i32) -> Throws<usize> {
    match usize::try_from(index) {
        Ok(index) if index < array.length() => Ok(ELEMENTS_OFFSET + (index << array.class().element_shift)),
        _ => throw!(thread, ArrayIndexOutOfBoundsException),
    }
}

fn get(thread: &Thread, array: Obj, index: i32) -> Throws<Option<Obj>> {
    let (element, offset) = (component(thread, array)?.basic_type, element_offset(thread, array, index)?);
    match element {
        BasicType::Reference => Ok(array.get_ref(offset)),
        _ => Ok(Some(objects::boxed(thread, element, array.load(offset, element, false))?.obj())),
    }
}

fn get_primitive<T: FromSlot + Outcome>(thread: &Thread, array: Obj, index: i32) -> Throws<T> {
    let element = primitive_component(thread, array)?;
    let bits = widen(thread, (element, array.load(element_offset(thread, array, index)?, element, false)), T::TYPE)?;
    // SAFETY: only a primitive type can be widened to.
    Ok(unsafe { T::from_slot(thread, bits) })
}

fn set(thread: &Thread, array: Obj, index: i32, value: Option<Obj>) -> Throws<()> {
    let component = component(thread, array)?;
    if component.is_primitive() && value.is_none() {
        throw!(thread, IllegalArgumentException);
    }
    let offset = element_offset(thread, array, index)?;
    if component.is_primitive() {
        // SAFETY: the element is not a reference.
        unsafe { array.store(offset, component.basic_type, false, unbox(thread, value, component.basic_type)?) };
    } else if value.is_none_or(|value| value.class().is_subtype_of(component)) {
        array.set_ref(offset, value);
    } else {
        throw!(thread, IllegalArgumentException, "array element type mismatch");
    }
    Ok(())
}

fn set_primitive<T: Outcome>(thread: &Thread, array: Obj, index: i32, value: T) -> Throws<()> {
    let (element, offset) = (primitive_component(thread, array)?, element_offset(thread, array, index)?);
    let bits = widen(thread, (T::TYPE, value.into_slot()?), element)?;
    // SAFETY: the element is not a reference.
    unsafe { array.store(offset, element, false, bits) };
    Ok(())
}

/// The class of an array of `component` with those lengths.
fn array_class(thread: &Thread, component: ClassRef, lengths: &[i32]) -> Throws<ClassRef> {
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        throw!(thread, NegativeArraySizeException, "{negative}");
    }
    let dimensions = descriptor::split_array(component.name).0 + lengths.len();
    if component.basic_type == BasicType::Void || dimensions > MAX_DIMENSIONS {
        throw!(thread, IllegalArgumentException);
    }
    lengths.iter().try_fold(component, |class, _| loading::array_of(thread, class))
}

fn new_array(thread: &Thread, component: ClassRef, length: i32) -> Throws<Obj> {
    objects::allocate_array(thread, array_class(thread, component, &[length])?, length)
}

fn new_nested_array(thread: &Thread, component: ClassRef, lengths: Handle) -> Throws<Obj> {
    if !(1..=MAX_DIMENSIONS).contains(&lengths.length()) {
        throw!(thread, IllegalArgumentException, "Wrong number of dimensions");
    }
    let lengths = lengths.obj().with_elements(|lengths: &mut [i32]| lengths.to_vec());
    objects::allocate_nested(thread, array_class(thread, component, &lengths)?, &lengths)
}
