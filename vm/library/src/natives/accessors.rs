//! `Method.invoke` and `Constructor.newInstance`, where the class library leaves the call to the VM.

use peaberry_classfile::BasicType;
use peaberry_runtime::{Handle, MethodRef, Mutator, Thrown, Throws};
use peaberry_vm::value::Value;
use peaberry_vm::{Exception, call, exception, linking, objects, vm};
use smallvec::SmallVec;

use super::array;
use crate::reflection;

builtins! {
    "jdk/internal/reflect/NativeMethodAccessorImpl" { "invoke0" => invoke }
    "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" { "invoke0" => invoke }
    "jdk/internal/reflect/NativeConstructorAccessorImpl" { "newInstance0" => new_instance }
    "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" { "newInstance0" => new_instance }
}

/// The receiver, then `arguments` converted to the parameter types of a `Method` or `Constructor`.
fn convert<'s>(
    thread: &mut Mutator<'s>,
    executable: Handle,
    receiver: Option<Handle<'s>>,
    arguments: Option<Handle>,
) -> Throws<SmallVec<[Value<'s>; 8]>> {
    let types = thread.handle(reflection::parameter_types(executable.obj(thread)));
    let (given, expected) = (arguments.map_or(0, Handle::length), types.length());
    if given != expected && !vm().jdk.release.counts_wrong_arguments {
        throw!(thread, IllegalArgumentException, "wrong number of arguments");
    } else if given != expected {
        throw!(thread, IllegalArgumentException, "wrong number of arguments: {given} expected: {expected}");
    }
    let mut values: SmallVec<[Value; 8]> = receiver.map(Value::from).into_iter().collect();
    for index in 0..expected {
        let parameter = types.obj(thread).element(index).expect("a parameter has a type").mirrored_class();
        let argument = arguments.and_then(|arguments| arguments.element(thread, index));
        values.push(if parameter.is_primitive() {
            let bits = array::unbox(thread, argument, parameter.basic_type)?;
            Value::primitive(parameter.basic_type, bits)
        } else if argument.is_none_or(|argument| argument.class().is_subtype_of(parameter)) {
            argument.into()
        } else {
            throw!(thread, IllegalArgumentException, "argument type mismatch");
        });
    }
    Ok(values)
}

fn target_failed(thread: &mut Mutator, thrown: Thrown) -> Thrown {
    Exception::InvocationTargetException.wrap(thread, thrown.catch(thread))
}

fn checked_receiver<'s>(
    thread: &mut Mutator,
    method: MethodRef,
    receiver: Option<Handle<'s>>,
) -> Throws<Option<Handle<'s>>> {
    match receiver {
        _ if method.is_static() => Ok(None),
        None => Err(exception::null_pointer(thread)),
        Some(receiver) if receiver.class().is_subtype_of(method.holder()) => Ok(Some(receiver)),
        Some(_) => throw!(thread, IllegalArgumentException, "object is not an instance of declaring class"),
    }
}

fn invoke<'s>(
    thread: &mut Mutator<'s>,
    reflected: Handle,
    this: Option<Handle<'s>>,
    arguments: Option<Handle>,
) -> Throws<Option<Handle<'s>>> {
    let method = reflection::method_of(reflected.obj(thread));
    linking::initialise(thread, method.holder())?;
    let this = checked_receiver(thread, method, this)?;
    let arguments = convert(thread, reflected, this, arguments)?;
    if method.return_type == BasicType::Reference {
        return call::virtually(thread, method, &arguments).map_err(|thrown| target_failed(thread, thrown));
    }
    let bits = call::virtually::<u64>(thread, method, &arguments).map_err(|thrown| target_failed(thread, thrown))?;
    match method.return_type {
        BasicType::Void => Ok(None),
        primitive => objects::boxed(thread, primitive, bits).map(Some),
    }
}

fn new_instance<'s>(thread: &mut Mutator<'s>, reflected: Handle, arguments: Option<Handle>) -> Throws<Handle<'s>> {
    let constructor = reflection::method_of(reflected.obj(thread));
    let object = objects::instantiate(thread, constructor.holder())?;
    let arguments = convert(thread, reflected, Some(object), arguments)?;
    call::directly::<()>(thread, constructor, &arguments).map_err(|thrown| target_failed(thread, thrown))?;
    Ok(object)
}
