//! The calls up into the class library that link call sites and constants (JVMS 5.4.3.5 and 5.4.3.6).

use peaberry_classfile::{BasicType, Constant, Mutf8, ReferenceKind};
use peaberry_runtime::body::LinkedCall;
use peaberry_runtime::class::PoolRef;
use peaberry_runtime::{ClassRef, Handle, MethodRef, Mutator, Thrown, Throws};
use smallvec::{SmallVec, smallvec};

use super::{intrinsic, member, resolve, spin};
use crate::known::{KnownClass, KnownMethod, OBJECT};
use crate::value::Value;
use crate::{Exception, exception, linking, objects, strings, vm};

static NATIVES: KnownClass = KnownClass::new("java/lang/invoke/MethodHandleNatives");
static FIND_TYPE: KnownMethod =
    NATIVES.method("findMethodHandleType", "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;");
static LINK_HANDLE: KnownMethod = NATIVES.method(
    "linkMethodHandleConstant",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;",
);
static LINK_METHOD: KnownMethod = NATIVES.method(
    "linkMethod",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)\
     Ljava/lang/invoke/MemberName;",
);

/// The method as JDK 17 has it, with the pool index after the caller, and as later versions do.
macro_rules! bootstrap_upcall {
    ($name:literal, $rest:literal) => {
        [bootstrap_upcall!($name, "I", $rest), bootstrap_upcall!($name, "", $rest)]
    };
    ($name:literal, $index:literal, $rest:literal) => {
        NATIVES.method(
            $name,
            concat!(
                "(Ljava/lang/Object;",
                $index,
                "Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;",
                $rest
            ),
        )
    };
}
static LINK_CALL_SITE: [KnownMethod; 2] =
    bootstrap_upcall!("linkCallSite", "[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;");
static LINK_CONSTANT: [KnownMethod; 2] = bootstrap_upcall!("linkDynamicConstant", ")Ljava/lang/Object;");

fn call_up<'s>(thread: &mut Mutator<'s>, method: &KnownMethod, arguments: &[Value]) -> Throws<Option<Handle<'s>>> {
    // It and the method's class initialise each other, so threads that began with different ones could deadlock.
    member::MEMBER_NAME.initialised(thread)?;
    method.call(thread, arguments)
}

/// Links the `invokedynamic` of pool entry `index`. The caller remembers the outcome.
pub fn link_call_site(thread: &mut Mutator, pool: PoolRef, index: u16) -> Throws<LinkedCall> {
    thread.scope(|thread| {
        let (method, name, descriptor, arguments) = specifier(pool, index);
        let spun = spin::link(thread, pool, method, (name, descriptor, &arguments));
        if let Some(call) = spun.map_err(|thrown| as_error(thread, thrown))? {
            return Ok(call);
        }
        let appendix = objects::new_array(thread, OBJECT.get(), 1)?;
        let invoker = bootstrap(thread, pool, index, Some(appendix))?;
        linked_call(thread, pool, invoker, appendix)
    })
}

/// Links a call of the signature-polymorphic method `declared`, made with `descriptor`. For `invokeBasic` and the
/// `linkTo` methods the result is a synthetic method without an appendix.
pub fn link_polymorphic(
    thread: &mut Mutator,
    pool: PoolRef,
    declared: MethodRef,
    descriptor: &Mutf8,
) -> Throws<LinkedCall> {
    let caller = pool.holder();
    if let Some(method) = intrinsic::find(declared.holder(), declared.name(), descriptor) {
        return Ok(LinkedCall { method, appendix: None });
    }
    thread.scope(|thread| {
        let appendix = objects::new_array(thread, OBJECT.get(), 1)?;
        let arguments = [
            caller.into(),
            (ReferenceKind::InvokeVirtual as i32).into(),
            declared.holder().into(),
            strings::interned(thread, declared.name())?.into(),
            type_object(thread, caller, descriptor)?.into(),
            appendix.into(),
        ];
        let invoker = call_up(thread, &LINK_METHOD, &arguments)?;
        linked_call(thread, pool, invoker, appendix)
    })
}

fn linked_call(thread: &mut Mutator, pool: PoolRef, invoker: Option<Handle>, appendix: Handle) -> Throws<LinkedCall> {
    let Some(method) = invoker.and_then(|name| member::target_of(name.obj(thread))) else {
        throw!(thread, LinkageError, "bad value from MethodHandleNatives");
    };
    pool.holder().domain.depend_on(method.holder().domain);
    linking::initialise(thread, method.holder())?;
    Ok(LinkedCall { method, appendix: appendix.obj(thread).element(0).map(|object| pool.root(Some(object))) })
}

/// Resolves a `MethodType`, `MethodHandle` or `Dynamic` entry; a primitive comes boxed. The caller remembers the outcome.
pub fn resolve_constant<'s>(thread: &mut Mutator<'s>, pool: PoolRef, index: u16) -> Throws<Option<Handle<'s>>> {
    match pool.constants().get(index) {
        Some(Constant::MethodType(descriptor)) => type_object(thread, pool.holder(), descriptor),
        Some(Constant::MethodHandle { kind, reference }) => method_handle(thread, pool, index, kind, reference),
        _ => bootstrap(thread, pool, index, None),
    }
}

/// The `MethodType` of a method descriptor, or the `Class` of a field descriptor.
fn type_object<'s>(thread: &mut Mutator<'s>, accessor: ClassRef, descriptor: &Mutf8) -> Throws<Option<Handle<'s>>> {
    if !descriptor.starts_with(b"(") {
        return resolve::field_type(thread, accessor, descriptor).map(|class| Some(thread.mirror_of(class)));
    }
    let resolve::Types { parameters, result } = resolve::types(thread, accessor, descriptor)?;
    let parameters = objects::class_array(thread, &parameters)?;
    call_up(thread, &FIND_TYPE, &[result.into(), parameters.into()])
}

fn method_handle<'s>(
    thread: &mut Mutator<'s>,
    pool: PoolRef,
    index: u16,
    kind: ReferenceKind,
    reference: u16,
) -> Throws<Option<Handle<'s>>> {
    let member = pool.constants().member(reference).expect("the format check found a member here");
    let (class, _) = resolve::handle_member(thread, pool, index)?;
    let type_object = type_object(thread, pool.holder(), member.descriptor)?;
    let name = strings::interned(thread, member.name)?;
    call_up(
        thread,
        &LINK_HANDLE,
        &[pool.holder().into(), (kind as i32).into(), class.into(), name.into(), type_object.into()],
    )
}

/// Runs the bootstrap method of a `Dynamic` entry or, given a box for the appendix, of an `InvokeDynamic` entry.
fn bootstrap<'s>(
    thread: &mut Mutator<'s>,
    pool: PoolRef,
    index: u16,
    appendix: Option<Handle>,
) -> Throws<Option<Handle<'s>>> {
    // A constant may be among its own arguments.
    if thread.native_stack_exhausted() {
        return Err(exception::stack_overflow(thread));
    }
    let (caller, (method, name, descriptor, indices)) = (pool.holder(), specifier(pool, index));
    let mut run = || {
        let upcalls = if appendix.is_some() { &LINK_CALL_SITE } else { &LINK_CONSTANT };
        let (upcall, mut arguments): (_, SmallVec<[Value; 8]>) = match vm().jdk.release.linkers_take_pool_index {
            true => (&upcalls[0], smallvec![caller.into(), i32::from(index).into()]),
            false => (&upcalls[1], smallvec![caller.into()]),
        };
        arguments.push(loadable(thread, pool, method)?.into());
        arguments.push(strings::interned(thread, name)?.into());
        arguments.push(type_object(thread, caller, descriptor)?.into());

        arguments.push(static_arguments(thread, pool, &indices)?.into());
        arguments.extend(appendix.map(Value::from));
        call_up(thread, upcall, &arguments)
    };
    run().map_err(|thrown| as_error(thread, thrown))
}

fn as_error(thread: &mut Mutator, thrown: Thrown) -> Thrown {
    match Exception::Error.is_pending(thread) {
        true => thrown,
        false => Exception::BootstrapMethodError.wrap(thread, thrown.catch(thread)),
    }
}

/// The bootstrap method, name, descriptor and static arguments of a dynamically-computed entry.
fn specifier(pool: PoolRef, index: u16) -> (u16, &'static Mutf8, &'static Mutf8, SmallVec<[u16; 8]>) {
    let file = pool.file();
    let Some(
        Constant::Dynamic { bootstrap, name, descriptor } | Constant::InvokeDynamic { bootstrap, name, descriptor },
    ) = file.pool.get(index)
    else {
        unreachable!("the entry is dynamically computed")
    };
    let specifier = file.attributes.bootstrap_methods(&file.pool).nth(bootstrap.into());
    let specifier = specifier.expect("the format check found this bootstrap method");
    (specifier.method, name, descriptor, specifier.arguments.iter().collect())
}

/// Null for none, the argument itself if that cannot be mistaken, or else an array.
fn static_arguments<'s>(thread: &mut Mutator<'s>, pool: PoolRef, indices: &[u16]) -> Throws<Option<Handle<'s>>> {
    if indices.is_empty() {
        return Ok(None);
    }
    let all = objects::collect_nullable(thread, OBJECT.get(), indices, |thread, &index| loadable(thread, pool, index))?;
    let only = all.element(thread, 0).filter(|only| indices.len() == 1 && !only.class().is_array());
    Ok(only.or(Some(all)))
}

/// The value of a loadable entry, boxed if it is a number.
fn loadable<'s>(thread: &mut Mutator<'s>, pool: PoolRef, index: u16) -> Throws<Option<Handle<'s>>> {
    let (basic_type, bits) = match pool.constants().get(index) {
        Some(Constant::Integer(value)) => (BasicType::Int, value as u64),
        Some(Constant::Long(value)) => (BasicType::Long, value as u64),
        Some(Constant::Float(value)) => (BasicType::Float, value.to_bits().into()),
        Some(Constant::Double(value)) => (BasicType::Double, value.to_bits()),
        Some(Constant::Class(_)) => {
            return linking::pool_class(thread, pool, index).map(|class| Some(thread.mirror_of(class)));
        }
        _ => return Ok(linking::pool_object(thread, pool, index)?.handle(thread)),
    };
    objects::boxed(thread, basic_type, bits).map(Some)
}
