//! `java.lang.reflect.Array`, and the widening conversions that reflection applies to primitive values.

use peaberry_classfile::{BasicType, descriptor};
use peaberry_layout::ELEMENTS_OFFSET;
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Throws};
use peaberry_vm::value::FromSlot;
use peaberry_vm::{loading, objects};

use crate::builtin::Returnable;

pub(super) const MAX_DIMENSIONS: usize = 255;

builtins! {
    "java/lang/reflect/Array" {
        "getLength" => |thread: &mut Mutator, array: Handle| component(thread, array).map(|_| array.length() as i32),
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
        reads "get(" => |array: Obj<'s>, index: i32| reference_index(array, index).and_then(|index| array.element(index)),
        writes "set(" => |array: Obj, index: i32, value: Option<Obj>| {
            let (index, component) = (reference_index(array, index)?, array.class().component?);
            value.is_none_or(|value| value.class().is_subtype_of(component)).then(|| array.set_element(index, value))
        },
        "newArray" => new_array,
        "multiNewArray" => new_nested_array,
    }
}

/// The index, if the object is an array of references that has it.
fn reference_index(array: Obj, index: i32) -> Option<usize> {
    array.class().component.filter(|component| !component.is_primitive())?;
    usize::try_from(index).ok().filter(|&index| index < array.length())
}

/// Converts the slot of a primitive value to the type `to` (JLS 5.1.2).
fn widen(thread: &mut Mutator, (from, bits): (BasicType, u64), to: BasicType) -> Throws<u64> {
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
pub(super) fn unbox(thread: &mut Mutator, value: Option<Handle>, to: BasicType) -> Throws<u64> {
    let Some(value) = value else { throw!(thread, IllegalArgumentException) };
    widen(thread, objects::unboxed(value.obj(thread)).unwrap_or((BasicType::Reference, 0)), to)
}

fn component(thread: &mut Mutator, array: Handle) -> Throws<ClassRef> {
    array.class().component.ok_or_else(|| raise!(thread, IllegalArgumentException, "Argument is not an array"))
}

fn primitive_component(thread: &mut Mutator, array: Handle) -> Throws<BasicType> {
    match component(thread, array)?.basic_type {
        BasicType::Reference => throw!(thread, IllegalArgumentException, "Argument is not an array of primitive type"),
        primitive => Ok(primitive),
    }
}

fn element_offset(thread: &mut Mutator, array: Handle, index: i32) -> Throws<usize> {
    match usize::try_from(index) {
        Ok(index) if index < array.length() => Ok(ELEMENTS_OFFSET + (index << array.class().element_shift)),
        _ => throw!(thread, ArrayIndexOutOfBoundsException),
    }
}

fn get<'s>(thread: &mut Mutator<'s>, array: Handle, index: i32) -> Throws<Option<Handle<'s>>> {
    let (element, offset) = (component(thread, array)?.basic_type, element_offset(thread, array, index)?);
    match element {
        BasicType::Reference => Ok(array.element(thread, index as usize)),
        // SAFETY: the array has such an element there.
        _ => objects::boxed(thread, element, unsafe { array.obj(thread).load(offset, element, false) }).map(Some),
    }
}

fn get_primitive<T: for<'s> FromSlot<'s> + Returnable>(thread: &mut Mutator, array: Handle, index: i32) -> Throws<T> {
    let (element, offset) = (primitive_component(thread, array)?, element_offset(thread, array, index)?);
    // SAFETY: the array has such an element there.
    let bits = widen(thread, (element, unsafe { array.obj(thread).load(offset, element, false) }), T::TYPE)?;
    // SAFETY: only a primitive type can be widened to.
    Ok(unsafe { T::from_slot(thread, bits) })
}

fn set(thread: &mut Mutator, array: Handle, index: i32, value: Option<Handle>) -> Throws<()> {
    let component = component(thread, array)?;
    if component.is_primitive() && value.is_none() {
        throw!(thread, IllegalArgumentException);
    }
    let offset = element_offset(thread, array, index)?;
    if component.is_primitive() {
        let bits = unbox(thread, value, component.basic_type)?;
        // SAFETY: the element is not a reference.
        unsafe { array.obj(thread).store(offset, component.basic_type, false, bits) };
    } else if value.is_none_or(|value| value.class().is_subtype_of(component)) {
        array.set_element(index as usize, value);
    } else {
        throw!(thread, IllegalArgumentException, "array element type mismatch");
    }
    Ok(())
}

fn set_primitive<T: Returnable>(thread: &mut Mutator, array: Handle, index: i32, value: T) -> Throws<()> {
    let (element, offset) = (primitive_component(thread, array)?, element_offset(thread, array, index)?);
    let bits = widen(thread, (T::TYPE, value.into_slot(thread)), element)?;
    // SAFETY: the element is not a reference.
    unsafe { array.obj(thread).store(offset, element, false, bits) };
    Ok(())
}

/// The class of an array of `component` with those lengths.
fn array_class(thread: &mut Mutator, component: ClassRef, lengths: &[i32]) -> Throws<ClassRef> {
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        throw!(thread, NegativeArraySizeException, "{negative}");
    }
    let dimensions = descriptor::split_array(component.name).0 + lengths.len();
    if component.basic_type == BasicType::Void || dimensions > MAX_DIMENSIONS {
        throw!(thread, IllegalArgumentException);
    }
    lengths.iter().try_fold(component, |class, _| loading::array_of(thread, class))
}

fn new_array<'s>(thread: &mut Mutator<'s>, component: ClassRef, length: i32) -> Throws<Handle<'s>> {
    array_class(thread, component, &[length]).and_then(|class| objects::allocate_array(thread, class, length))
}

fn new_nested_array<'s>(thread: &mut Mutator<'s>, component: ClassRef, lengths: Handle) -> Throws<Handle<'s>> {
    if !(1..=MAX_DIMENSIONS).contains(&lengths.length()) {
        throw!(thread, IllegalArgumentException, "Wrong number of dimensions");
    }
    let lengths = lengths.obj(thread).to_vec::<i32>();
    array_class(thread, component, &lengths).and_then(|class| objects::allocate_nested(thread, class, &lengths))
}
