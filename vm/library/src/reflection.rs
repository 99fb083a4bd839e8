//! The objects of `java.lang.reflect` that stand for fields, methods, parameters and record components.
//!
//! The `slot` of a `Field`, `Method` or `Constructor` is the member's position in its class file.

use peaberry_classfile::{Attributes, BasicType, Constant, Mutf8, Mutf8Buf, access, renumber_annotations};
use peaberry_runtime::class::{Declaration, PoolRef, Reference, Signature};
use peaberry_runtime::{ClassRef, Field, Handle, MethodRef, Mutator, Obj, Throws};
use peaberry_vm::known::{CLASS, KnownClass, KnownField};
use peaberry_vm::{linking, loading, objects, primitives, strings};

pub(crate) const ANNOTATIONS: &str = "RuntimeVisibleAnnotations";
pub(crate) const TYPE_ANNOTATIONS: &str = "RuntimeVisibleTypeAnnotations";

pub static METHOD: KnownClass = KnownClass::new("java/lang/reflect/Method");
pub static CONSTRUCTOR: KnownClass = KnownClass::new("java/lang/reflect/Constructor");
pub static FIELD: KnownClass = KnownClass::new("java/lang/reflect/Field");

/// The fields that `Field`, `Method` and `Constructor` each declare.
struct MemberFields {
    class: &'static KnownClass,
    holder: KnownField<Reference>,
    slot: KnownField<i32>,
    modifiers: KnownField<i32>,
    signature: KnownField<Reference>,
    annotations: KnownField<Reference>,
}

/// The fields that `Method` and `Constructor` each declare.
struct ExecutableFields {
    member: MemberFields,
    parameter_types: KnownField<Reference>,
    exception_types: KnownField<Reference>,
    parameter_annotations: KnownField<Reference>,
}

static OF_FIELD: MemberFields = MemberFields::of(&FIELD);
static FIELD_NAME: KnownField<Reference> = FIELD.field("name");
static FIELD_TYPE: KnownField<Reference> = FIELD.field("type");
static TRUSTED_FINAL: KnownField<u8> = FIELD.field("trustedFinal");

static OF_CONSTRUCTOR: ExecutableFields = ExecutableFields::of(&CONSTRUCTOR);
static OF_METHOD: ExecutableFields = ExecutableFields::of(&METHOD);
static METHOD_NAME: KnownField<Reference> = METHOD.field("name");
static RETURN_TYPE: KnownField<Reference> = METHOD.field("returnType");
static ANNOTATION_DEFAULT: KnownField<Reference> = METHOD.field("annotationDefault");

static PARAMETER: KnownClass = KnownClass::new("java/lang/reflect/Parameter");
static PARAMETER_NAME: KnownField<Reference> = PARAMETER.field("name");
static PARAMETER_MODIFIERS: KnownField<i32> = PARAMETER.field("modifiers");
static PARAMETER_EXECUTABLE: KnownField<Reference> = PARAMETER.field("executable");
static PARAMETER_INDEX: KnownField<i32> = PARAMETER.field("index");

static COMPONENT: KnownClass = KnownClass::new("java/lang/reflect/RecordComponent");
static COMPONENT_HOLDER: KnownField<Reference> = COMPONENT.field("clazz");
static COMPONENT_NAME: KnownField<Reference> = COMPONENT.field("name");
static COMPONENT_TYPE: KnownField<Reference> = COMPONENT.field("type");
static COMPONENT_ACCESSOR: KnownField<Reference> = COMPONENT.field("accessor");
static COMPONENT_SIGNATURE: KnownField<Reference> = COMPONENT.field("signature");
static COMPONENT_ANNOTATIONS: KnownField<Reference> = COMPONENT.field("annotations");
static COMPONENT_TYPE_ANNOTATIONS: KnownField<Reference> = COMPONENT.field("typeAnnotations");

builtins! {
    "java/lang/Class" {
        "getDeclaredFields0" => declared_fields,
        "getDeclaredMethods0" => |thread: &mut Mutator<'s>, this: ClassRef, public_only: bool| {
            declared_executables(thread, this, public_only, &METHOD, |method| !method.name().starts_with(b"<"))
        },
        "getDeclaredConstructors0" => |thread: &mut Mutator<'s>, this: ClassRef, public_only: bool| {
            declared_executables(thread, this, public_only, &CONSTRUCTOR, |method| method.is_constructor())
        },
        "isRecord0" => |_: &Mutator, this: ClassRef| this.is_record(),
        "getRecordComponents0" => record_components,
    }
    "java/lang/reflect/Executable" {
        "getParameters0" => parameters,
        "getTypeAnnotationBytes0" => |thread: &mut Mutator<'s>, this: Handle| {
            let method = method_of(this.obj(thread));
            let Declaration { pool, member } = method.declaration();
 raw_attribute(thread, pool, member.attributes, TYPE_ANNOTATIONS)
        },
    }
    "java/lang/reflect/Field" {
        "getTypeAnnotationBytes0" => |thread: &mut Mutator<'s>, this: Handle| {
            let field = field_of(this.obj(thread));
            let Declaration { pool, member } = field.declaration();
 raw_attribute(thread, pool, member.attributes, TYPE_ANNOTATIONS)
        },
    }
}

impl MemberFields {
    const fn of(class: &'static KnownClass) -> Self {
        Self {
            class,
            holder: class.field("clazz"),
            slot: class.field("slot"),
            modifiers: class.field("modifiers"),
            signature: class.field("signature"),
            annotations: class.field("annotations"),
        }
    }

    fn instantiate<'s>(
        &self,
        thread: &mut Mutator<'s>,
        slot: usize,
        Declaration { pool, member }: Declaration,
    ) -> Throws<Handle<'s>> {
        pool.keep(thread);
        let object = self.class.instantiate(thread)?;
        self.holder.set(object, Some(pool.holder().mirror(thread)));
        self.slot.set(object, slot as i32);
        self.modifiers.set(object, member.access.into());
        self.signature.set(object, signature(thread, pool, member.attributes)?);
        self.annotations.set(object, raw_attribute(thread, pool, member.attributes, ANNOTATIONS)?);
        Ok(object)
    }

    fn holder_and_slot(&self, object: Obj) -> (ClassRef, usize) {
        (self.holder.get(object).expect("a member has a holder").mirrored_class(), self.slot.get(object) as usize)
    }
}

impl ExecutableFields {
    const fn of(class: &'static KnownClass) -> Self {
        Self {
            member: MemberFields::of(class),
            parameter_types: class.field("parameterTypes"),
            exception_types: class.field("exceptionTypes"),
            parameter_annotations: class.field("parameterAnnotations"),
        }
    }

    fn in_object(executable: Obj) -> &'static Self {
        if METHOD.is(executable.class()) { &OF_METHOD } else { &OF_CONSTRUCTOR }
    }
}

/// The method behind a `Method` or `Constructor`.
pub fn method_of(executable: Obj) -> MethodRef {
    let (holder, slot) = ExecutableFields::in_object(executable).member.holder_and_slot(executable);
    holder.method_at(slot).expect("the VM has given the slot")
}

/// The field behind a `Field`.
pub fn field_of(field: Obj) -> &'static Field {
    let (holder, slot) = OF_FIELD.holder_and_slot(field);
    &holder.fields[slot]
}

/// The `Class[]` of a `Method` or `Constructor`.
pub(crate) fn parameter_types(executable: Obj<'_>) -> Obj<'_> {
    ExecutableFields::in_object(executable).parameter_types.get(executable).expect("an executable has parameter types")
}

/// The contents of an attribute of annotations as a `byte[]`, for the class library to parse.
pub(crate) fn raw_attribute<'s>(
    thread: &mut Mutator<'s>,
    pool: PoolRef,
    attributes: Attributes,
    name: &str,
) -> Throws<Option<Handle<'s>>> {
    let Some(bytes) = attributes.find(pool.constants(), name) else { return Ok(None) };
    if pool.is_first() {
        return objects::primitive_array(thread, BasicType::Byte, bytes).map(Some);
    }
    // The class library reports what is malformed.
    let renumbered = renumber_annotations(name, bytes, |index| pool.holder().reflected_index(pool, index));
    objects::primitive_array(thread, BasicType::Byte, &renumbered.unwrap_or_else(|| bytes.into())).map(Some)
}

pub(crate) fn signature<'s>(
    thread: &mut Mutator<'s>,
    pool: PoolRef,
    attributes: Attributes,
) -> Throws<Option<Handle<'s>>> {
    pool.keep(thread);
    attributes.signature(pool.constants()).map(|signature| strings::from_mutf8(thread, signature)).transpose()
}

/// The mirror for a field or return descriptor in `holder`.
fn type_in<'s>(thread: &mut Mutator<'s>, holder: ClassRef, descriptor: &Mutf8) -> Throws<Handle<'s>> {
    let class = match BasicType::of(descriptor) {
        BasicType::Reference => loading::load_type(thread, holder, descriptor)?,
        primitive => primitives::class_of(primitive),
    };
    Ok(thread.mirror_of(class))
}

/// A new `Method` or `Constructor`.
pub fn reflect_method<'s>(thread: &mut Mutator<'s>, method: MethodRef) -> Throws<Handle<'s>> {
    let declaration = method.declaration();
    let (holder, pool, attributes) = (method.holder(), declaration.pool, declaration.member.attributes);
    let fields = if method.is_constructor() { &OF_CONSTRUCTOR } else { &OF_METHOD };
    let object = fields.member.instantiate(thread, method.index(), declaration)?;

    let parameters: Vec<&Mutf8> = method.descriptor().parameters().collect();
    let types = objects::collect_array(thread, CLASS.get(), parameters, |thread, parameter| {
        type_in(thread, holder, parameter)
    })?;
    fields.parameter_types.set(object, Some(types));
    if !method.is_constructor() {
        METHOD_NAME.set(object, Some(strings::interned(thread, method.name())?));
        RETURN_TYPE.set(object, Some(type_in(thread, holder, method.descriptor().return_descriptor())?));
        ANNOTATION_DEFAULT.set(object, raw_attribute(thread, pool, attributes, "AnnotationDefault")?);
    }
    // Unlike resolution, this makes no access check.
    let names = attributes.exceptions(pool.constants()).iter().filter_map(|index| pool.constants().class_name(index));
    let thrown: Vec<_> = names.map(|name| loading::resolve_for(thread, holder, name)).collect::<Throws<_>>()?;
    fields.exception_types.set(object, Some(objects::class_array(thread, &thrown)?));
    let annotations = raw_attribute(thread, pool, attributes, "RuntimeVisibleParameterAnnotations")?;
    fields.parameter_annotations.set(object, annotations);
    Ok(object)
}

/// A new `Field`.
pub fn reflect_field<'s>(thread: &mut Mutator<'s>, field: &'static Field) -> Throws<Handle<'s>> {
    let holder = field.holder();
    let object = OF_FIELD.instantiate(thread, field.index(), field.declaration())?;
    FIELD_NAME.set(object, Some(strings::interned(thread, field.name())?));
    FIELD_TYPE.set(object, Some(type_in(thread, holder, field.descriptor())?));
    TRUSTED_FINAL.set(object, field.is_unchangeable().into());
    Ok(object)
}

fn declared_fields<'s>(thread: &mut Mutator<'s>, class: ClassRef, public_only: bool) -> Throws<Handle<'s>> {
    linking::link(thread, class)?;
    let shown = class.fields.iter().filter(|field| !field.is_injected && (!public_only || field.is(access::PUBLIC)));
    let component = FIELD.load(thread)?;
    objects::collect_array(thread, component, shown.collect::<Vec<_>>(), reflect_field)
}

fn declared_executables<'s>(
    thread: &mut Mutator<'s>,
    class: ClassRef,
    public_only: bool,
    kind: &KnownClass,
    is_of_kind: fn(MethodRef) -> bool,
) -> Throws<Handle<'s>> {
    linking::link(thread, class)?;
    let shown = class
        .current_methods()
        .into_iter()
        .filter(|&method| is_of_kind(method) && (!public_only || method.is(access::PUBLIC)));
    let component = kind.load(thread)?;
    objects::collect_array(thread, component, shown.collect::<Vec<_>>(), |thread, method| {
        reflect_method(thread, method)
    })
}

fn parameters<'s>(thread: &mut Mutator<'s>, executable: Handle) -> Throws<Option<Handle<'s>>> {
    let method = method_of(executable.obj(thread));
    let Declaration { pool, member } = method.declaration();
    pool.keep(thread);
    let Some(declared) = member.attributes.method_parameters(pool.constants()) else { return Ok(None) };
    let class = PARAMETER.load(thread)?;
    let array = objects::collect_array(thread, class, declared.enumerate(), |thread, (index, parameter)| {
        let object = objects::instantiate(thread, class)?;
        if parameter.name != 0 {
            let index = if pool.is_first() {
                Some(parameter.name)
            } else {
                method.holder().reflected_index(pool, parameter.name)
            };
            let name = utf8(thread, method.holder(), index.unwrap_or(0).into())?;
            PARAMETER_NAME.set(object, Some(name));
        }
        PARAMETER_MODIFIERS.set(object, parameter.access.into());
        PARAMETER_EXECUTABLE.set(object, Some(executable));
        PARAMETER_INDEX.set(object, index as i32);
        Ok(object)
    });
    array.map(Some)
}

fn record_components<'s>(thread: &mut Mutator<'s>, record: ClassRef) -> Throws<Option<Handle<'s>>> {
    let pool = record.current_pool();
    let Some(components) = record.file().and_then(|_| pool.file().attributes.record(pool.constants())) else {
        return Ok(None);
    };
    pool.keep(thread);
    let class = COMPONENT.load(thread)?;
    let array = objects::collect_array(thread, class, components, |thread, component| {
        let (object, attributes) = (objects::instantiate(thread, class)?, component.attributes);
        COMPONENT_HOLDER.set(object, Some(record.mirror(thread)));
        COMPONENT_NAME.set(object, Some(strings::interned(thread, component.name)?));
        COMPONENT_TYPE.set(object, Some(type_in(thread, record, component.descriptor)?));
        let getter = Mutf8Buf([b"()", component.descriptor.as_bytes()].concat());
        let accessor = record.inherited_method(Signature::new(component.name, &getter));
        COMPONENT_ACCESSOR.set(object, accessor.map(|accessor| reflect_method(thread, accessor)).transpose()?);
        let signature = attributes.signature(pool.constants()).map(|text| strings::interned(thread, text));
        COMPONENT_SIGNATURE.set(object, signature.transpose()?);
        COMPONENT_ANNOTATIONS.set(object, raw_attribute(thread, pool, attributes, ANNOTATIONS)?);
        COMPONENT_TYPE_ANNOTATIONS.set(object, raw_attribute(thread, pool, attributes, TYPE_ANNOTATIONS)?);
        Ok(object)
    });
    array.map(Some)
}

/// `None` for the unusable entry after a long or a double.
pub(crate) fn pool_entry(thread: &mut Mutator, holder: ClassRef, index: i32) -> Throws<Option<Constant<'static>>> {
    if !(1..holder.reflected_constant_count() as i32).contains(&index) {
        throw!(thread, IllegalArgumentException, "Constant pool index out of bounds");
    }
    Ok(holder.reflected_constant(index as usize))
}

pub(crate) fn wrong_type<T>(thread: &mut Mutator) -> Throws<T> {
    throw!(thread, IllegalArgumentException, "Wrong type at constant pool index")
}

pub(crate) fn utf8<'s>(thread: &mut Mutator<'s>, holder: ClassRef, index: i32) -> Throws<Handle<'s>> {
    match pool_entry(thread, holder, index)? {
        Some(Constant::Utf8(text)) => strings::from_mutf8(thread, text),
        _ => wrong_type(thread),
    }
}
