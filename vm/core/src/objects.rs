//! Making objects, arrays and boxes, with the exceptions that the specification asks for.

use peaberry_classfile::{BasicType, access};
use peaberry_layout::BRIEF_COPY;
use peaberry_layout::MAX_ARRAY_LENGTH;
use peaberry_runtime::object::Primitive;
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Thrown, Throws};

use crate::known::{KnownClass, KnownMethod};
use crate::{call, exception, linking, loading, primitives, vm};

pub static FINALIZER: KnownClass = KnownClass::new("java/lang/ref/Finalizer");
static REGISTER: KnownMethod = FINALIZER.method("register", "(Ljava/lang/Object;)V");

#[cold]
fn heap_full(thread: &mut Mutator) -> Thrown {
    exception::out_of_memory(thread, exception::HEAP_SPACE)
}

/// An instance of an initialised class. No constructor runs.
#[inline]
pub fn allocate<'s>(thread: &mut Mutator<'s>, class: ClassRef) -> Throws<Handle<'s>> {
    vm().heap.allocate_instance(thread, class).ok_or_else(|| heap_full(thread))
}

/// For an object whose class has a finalizer, once it counts as constructed (JLS 12.6.1).
#[cold]
pub fn register_finalizer(thread: &mut Mutator, object: Handle) -> Throws<()> {
    REGISTER.call(thread, &[object.into()])
}

pub fn is_instantiable(class: ClassRef) -> bool {
    !class.is(access::ABSTRACT | access::INTERFACE)
}

/// Initialises the class and allocates an instance, as `Unsafe.allocateInstance` does.
pub fn instantiate<'s>(thread: &mut Mutator<'s>, class: ClassRef) -> Throws<Handle<'s>> {
    if !is_instantiable(class) {
        throw!(thread, InstantiationException, "{class}");
    } else if crate::known::CLASS.is(class) {
        throw!(thread, IllegalAccessException, "{class}");
    }
    linking::initialise(thread, class)?;
    allocate(thread, class)
}

/// `class` is the array's own.
#[inline]
pub fn allocate_array<'s>(thread: &mut Mutator<'s>, class: ClassRef, length: i32) -> Throws<Handle<'s>> {
    match usize::try_from(length) {
        Err(_) => throw!(thread, NegativeArraySizeException, "{length}"),
        Ok(length) if length > MAX_ARRAY_LENGTH => {
            Err(exception::out_of_memory(thread, "Requested array size exceeds VM limit"))
        }
        Ok(length) => vm().heap.allocate_array(thread, class, length).ok_or_else(|| heap_full(thread)),
    }
}

/// `multianewarray`
pub fn allocate_nested<'s>(thread: &mut Mutator<'s>, class: ClassRef, lengths: &[i32]) -> Throws<Handle<'s>> {
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        throw!(thread, NegativeArraySizeException, "{negative}");
    }
    let array = allocate_array(thread, class, lengths[0])?;
    let Some(component) = class.component.filter(|_| lengths.len() > 1) else { return Ok(array) };
    for index in 0..array.length() {
        thread.scope(|thread| {
            allocate_nested(thread, component, &lengths[1..]).map(|row| array.set_element(index, row))
        })?;
    }
    Ok(array)
}

pub fn new_array<'s>(thread: &mut Mutator<'s>, component: ClassRef, length: usize) -> Throws<Handle<'s>> {
    let class = loading::array_of(thread, component)?;
    allocate_array(thread, class, length.try_into().unwrap_or(i32::MAX))
}

/// An array of references with what `element` makes of each item. Each call has a handle scope of its own.
pub fn collect_array<'s, T>(
    thread: &mut Mutator<'s>,
    component: ClassRef,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    mut element: impl for<'e> FnMut(&mut Mutator<'e>, T) -> Throws<Handle<'e>>,
) -> Throws<Handle<'s>> {
    collect_nullable(thread, component, items, |thread, item| element(thread, item).map(Some))
}

/// As [`collect_array`], where an element may be null.
pub fn collect_nullable<'s, T>(
    thread: &mut Mutator<'s>,
    component: ClassRef,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    mut element: impl for<'e> FnMut(&mut Mutator<'e>, T) -> Throws<Option<Handle<'e>>>,
) -> Throws<Handle<'s>> {
    let items = items.into_iter();
    let array = new_array(thread, component, items.len())?;
    for (index, item) in items.enumerate() {
        thread.scope(|thread| element(thread, item).map(|element| array.set_element(index, element)))?;
    }
    Ok(array)
}

/// An array of objects that exist.
pub fn array_of<'s, 'e>(
    thread: &mut Mutator<'s>,
    component: ClassRef,
    elements: &[impl Into<Option<Handle<'e>>> + Copy],
) -> Throws<Handle<'s>> {
    let array = new_array(thread, component, elements.len())?;
    elements.iter().enumerate().for_each(|(index, &element)| array.set_element(index, element));
    Ok(array)
}

/// A `Class[]`.
pub fn class_array<'s>(thread: &mut Mutator<'s>, classes: &[ClassRef]) -> Throws<Handle<'s>> {
    collect_array(thread, crate::known::CLASS.get(), classes, |thread, class| Ok(thread.mirror_of(class)))
}

/// `T` has the size of `element`.
pub fn primitive_array<'s, T: Primitive>(
    thread: &mut Mutator<'s>,
    element: BasicType,
    values: &[T],
) -> Throws<Handle<'s>> {
    let array = new_array(thread, primitives::class_of(element), values.len())?;
    array.obj(thread).write_elements(0, values);
    Ok(array)
}

/// A `ByteBuffer` over memory that it does not own.
pub fn direct_buffer<'s>(thread: &mut Mutator<'s>, address: i64, capacity: i64) -> Throws<Handle<'s>> {
    let class = loading::boot_class(thread, "java/nio/DirectByteBuffer")?;
    match vm().jdk.release.direct_buffers_take_long_capacity {
        false => call::construct(thread, class, "(JI)V", &[address.into(), (capacity as i32).into()]),
        true => call::construct(thread, class, "(JJ)V", &[address.into(), capacity.into()]),
    }
}

/// [`Obj::copy_elements`], with a safepoint between the pieces of a long copy.
#[inline]
pub fn copy_elements(thread: &mut Mutator, source: Handle, from: usize, target: Handle, to: usize, count: usize) {
    for done in (0..count).step_by(BRIEF_COPY) {
        if done > 0 {
            thread.poll();
        }
        let piece = BRIEF_COPY.min(count - done);
        // Within one array, no piece may overwrite what a later one reads.
        let at = if to > from { count - done - piece } else { done };
        source.obj(thread).copy_elements(from + at, target.obj(thread), to + at, piece);
    }
}

/// `Object.clone`
pub fn clone<'s>(thread: &mut Mutator<'s>, object: Handle) -> Throws<Handle<'s>> {
    let class = object.class();
    let clone = if class.is_array() {
        let clone = allocate_array(thread, class, object.length() as i32)?;
        copy_elements(thread, object, 0, clone, 0, object.length());
        std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
        return Ok(clone);
    } else if crate::known::CLONEABLE.is_supertype_of(class) && class.reference_kind.is_none() {
        allocate(thread, class)?
    } else {
        throw!(thread, CloneNotSupportedException, "{class}");
    };
    object.obj(thread).copy_body_to(clone.obj(thread));
    if class.has_finalizer {
        register_finalizer(thread, clone)?;
    }
    Ok(clone)
}

/// In the order of [`BasicType::PRIMITIVES`].
static BOXES: [KnownClass; 8] = [
    KnownClass::new("java/lang/Boolean"),
    KnownClass::new("java/lang/Byte"),
    KnownClass::new("java/lang/Character"),
    KnownClass::new("java/lang/Short"),
    KnownClass::new("java/lang/Integer"),
    KnownClass::new("java/lang/Long"),
    KnownClass::new("java/lang/Float"),
    KnownClass::new("java/lang/Double"),
];
pub fn box_class(of: BasicType) -> &'static KnownClass {
    &BOXES[of as usize]
}

/// The one instance field of a box follows the header.
const BOX_VALUE_OFFSET: usize = peaberry_layout::HEADER_BYTES;

/// A new box for the slot `bits` of a primitive type.
pub fn boxed<'s>(thread: &mut Mutator<'s>, basic_type: BasicType, bits: u64) -> Throws<Handle<'s>> {
    let class = BOXES[basic_type as usize].initialised(thread)?;
    let object = allocate(thread, class)?;
    // SAFETY: the value is not a reference.
    unsafe { object.obj(thread).store(BOX_VALUE_OFFSET, basic_type, false, bits) };
    freeze();
    Ok(object)
}

/// Ends the making of an object as a constructor would, so that a thread which gets it through a race sees its fields.
#[inline(always)]
pub fn freeze() {
    std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
}

/// The type and slot of a box's value; `None` if the object is not a box.
pub fn unboxed(object: Obj) -> Option<(BasicType, u64)> {
    let basic_type = object.class().fields.iter().find(|field| !field.is_static())?.basic_type;
    BOXES.get(basic_type as usize).filter(|known| known.is(object.class()))?;
    // SAFETY: the object is a box of that type.
    Some((basic_type, unsafe { object.load(BOX_VALUE_OFFSET, basic_type, false) }))
}
