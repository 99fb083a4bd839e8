//! Classes and their methods.

use std::ffi::c_void;

use peaberry_classfile::descriptor::java_method;
use peaberry_classfile::{Mutf8, access};
use peaberry_runtime::class::{ClassBytes, Signature};
use peaberry_runtime::frame::Stack;
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{ClassRef, Field, Handle, Loader, MethodRef, Mutator, Throws};
use peaberry_vm::known::{CLASS_LOADER, KnownClass, KnownMethod};
use peaberry_vm::loading::Request;
use peaberry_vm::{linking, loaders, loading, natives, vm};

use super::{Done, Env, Reference, Text};
use crate::reflection;

static NATIVE_LIBRARIES: KnownClass = KnownClass::new("jdk/internal/loader/NativeLibraries");
static LOADING_CLASS: KnownMethod = NATIVE_LIBRARIES.method("getFromClass", "()Ljava/lang/Class;");
static SYSTEM_LOADER: KnownMethod = CLASS_LOADER.method("getSystemClassLoader", "()Ljava/lang/ClassLoader;");

/// The loader in which `FindClass` searches: that of the native method, or in `JNI_OnLoad` that of the library.
fn calling_loader(thread: &mut Mutator) -> Throws<&'static Loader> {
    let caller = Stack::of(thread).java_frames().next().map(|frame| frame.method.holder());
    match caller {
        Some(class) if NATIVE_LIBRARIES.is(class) => {
            let mirror: Option<Handle> = LOADING_CLASS.call(thread, &[])?;
            Ok(mirror.map_or(Loader::boot(), |mirror| mirror.mirrored_class().loader()))
        }
        Some(class) => Ok(class.loader()),
        None if vm().can_throw() => Ok(loaders::of(SYSTEM_LOADER.call::<Option<Handle>>(thread, &[])?.obj(thread))),
        None => Ok(Loader::boot()),
    }
}

pub(super) extern "C" fn find(env: Env, name: Text) -> Reference {
    env.attempt(|thread| {
        let name = name.mutf8();
        if name.is_empty() || name.contains(&b'.') {
            throw!(thread, NoClassDefFoundError, "{name}");
        }
        // Libraries pass descriptors too, because HotSpot takes them.
        let inner = name.strip_prefix(b"L").and_then(|rest| rest.strip_suffix(b";"));
        let name = inner.map_or(name, Mutf8::new);
        let class = calling_loader(thread).and_then(|loader| loading::resolve_class(thread, loader, name))?;
        linking::initialise(thread, class).map(|()| class)
    })
}

pub(super) unsafe extern "C" fn define(
    env: Env,
    name: Text,
    loader: Reference,
    bytes: *const u8,
    length: i32,
) -> Reference {
    // SAFETY: C code lends that many bytes.
    let bytes = if length > 0 { unsafe { std::slice::from_raw_parts(bytes, length as usize) } } else { &[] };
    env.produce(|thread| {
        let request = Request {
            loader: loaders::of(loader.get(thread)),
            name: name.get().map(|_| name.mutf8()),
            bytes: ClassBytes::Owned(bytes.into()),
            protection_domain: None,
            source: None,
            hidden: None,
        };
        loading::define(thread, request).map(Some)
    })
}

pub(super) extern "C" fn superclass(env: Env, class: Reference) -> Reference {
    env.attempt(|thread| {
        let class = class.class(thread)?;
        Ok(class.superclass.filter(|_| !class.is_interface()))
    })
}

pub(super) extern "C" fn is_assignable(env: Env, from: Reference, to: Reference) -> bool {
    env.run(|thread| {
        from.mirrored_class(thread)
            .zip(to.mirrored_class(thread))
            .is_some_and(|(from, to)| from == to || from.is_subtype_of(to))
    })
}

pub(super) extern "C" fn module(env: Env, class: Reference) -> Reference {
    env.produce(|thread| match (class.get(thread), class.mirrored_class(thread)) {
        (None, _) => throw!(thread, NullPointerException, "class is null"),
        (_, None) => throw!(thread, IllegalArgumentException, "Invalid class"),
        (_, Some(class)) => Ok(class.module().object.handle(thread)),
    })
}

/// Initialises the class and finds a method, as `GetMethodID` and `GetStaticMethodID` do.
pub fn find_method(thread: &mut Mutator, class: ClassRef, signature: Signature, is_static: bool) -> Throws<MethodRef> {
    linking::initialise(thread, class)?;
    let in_interfaces = || {
        let declared = class.all_interfaces.iter().rev().filter_map(|interface| interface.declared_method(signature));
        declared.filter(|method| method.is_virtual()).min_by_key(|method| method.is(access::ABSTRACT))
    };
    let found = match signature.name.first() {
        Some(b'<') => class.declared_method(signature),
        _ => class.inherited_method(signature).or_else(in_interfaces),
    };
    found.filter(|method| method.is_static() == is_static).ok_or_else(|| {
        let (modifier, Signature { name, descriptor, .. }) = (if is_static { "static " } else { "" }, signature);
        raise!(thread, NoSuchMethodError, "{modifier}{}.{name}{descriptor}", class.descriptor())
    })
}

pub(super) extern "C" fn method_id<const STATIC: bool>(
    env: Env,
    class: Reference,
    name: Text,
    descriptor: Text,
) -> Option<MethodRef> {
    let name = name.get().map_or(Mutf8::new(b"<init>"), |_| name.mutf8());
    let signature = Signature::new(name, descriptor.mutf8());
    env.attempt(|thread| class.class(thread).and_then(|class| find_method(thread, class, signature, STATIC)))
}

pub(super) extern "C" fn from_reflected_method(env: Env, executable: Reference) -> Option<MethodRef> {
    env.attempt(|thread| {
        let method = reflection::method_of(executable.non_null(thread)?.obj(thread));
        linking::initialise(thread, method.holder()).map(|()| method)
    })
}

pub(super) extern "C" fn from_reflected_field(env: Env, field: Reference) -> Option<&'static Field> {
    env.attempt(|thread| {
        let field = reflection::field_of(field.non_null(thread)?.obj(thread));
        linking::initialise(thread, field.holder()).map(|()| field)
    })
}

pub(super) extern "C" fn to_reflected_method(env: Env, _class: Reference, method: MethodRef) -> Reference {
    env.produce(|thread| reflection::reflect_method(thread, method).map(Some))
}

pub(super) extern "C" fn to_reflected_field(env: Env, _class: Reference, field: &'static Field) -> Reference {
    env.produce(|thread| reflection::reflect_field(thread, field).map(Some))
}

/// `JNINativeMethod`
#[repr(C)]
pub(super) struct Registration<'a> {
    name: Text<'a>,
    descriptor: Text<'a>,
    function: *const c_void,
}

pub(super) unsafe extern "C" fn register_natives(
    env: Env,
    class: Reference,
    entries: *const Registration,
    count: i32,
) -> i32 {
    env.attempt(|thread| {
        let class = class.class(thread)?;
        // SAFETY: C code lends that many entries.
        for entry in (0..count).map(|index| unsafe { &*entries.offset(index as isize) }) {
            let (name, descriptor) = (entry.name.mutf8(), entry.descriptor.mutf8());
            let found = class.inherited_method(Signature::new(name, descriptor));
            let is_wrapped = |it: &MethodRef| {
                it.is_native() && natives::unwrapped_name(it) == name && it.member.descriptor == descriptor
            };
            let wrapper = found.filter(|method| !method.is_native());
            match wrapper.and_then(|wrapper| wrapper.holder().current_methods().into_iter().find(is_wrapped)).or(found)
            {
                Some(method) if method.is_native() => match entry.function as usize {
                    0 => natives::register(method, 0),
                    function => natives::register(method, super::bind_function(thread, method, function)),
                },
                Some(method) => throw!(thread, NoSuchMethodError, "Method '{method}' is not declared as native"),
                None => {
                    let method = java_method(&class.external_name(), name, descriptor).to_string();
                    throw!(thread, NoSuchMethodError, "Method '{method}' name or signature does not match")
                }
            }
        }
        Ok(Done)
    })
}

pub(super) extern "C" fn unregister_natives(env: Env, class: Reference) -> i32 {
    env.attempt(|thread| {
        let methods = class.class(thread)?.current_methods().into_iter().filter(|method| method.is_native());
        methods.for_each(|method| natives::register(method, 0));
        Ok(Done)
    })
}
