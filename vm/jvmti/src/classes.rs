//! Classes and objects.

use peaberry_classfile::BasicType;
use peaberry_library::jni::Reference;
use peaberry_runtime::class::{PoolRef, State};
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::space::Low;
use peaberry_runtime::{ClassRef, Handle, Mutator, loader};
use peaberry_vm::known::CLASS_LOADER;
use peaberry_vm::{loaders, loading, primitives, vm};

use crate::error::{Error, Result, require};
use crate::function::Agent;
use crate::ids;
use crate::memory::{self, Out, OutList, OutText, give_if_wanted};

functions! {
    78 GetLoadedClasses, LIVE, NONE => |_, thread: &mut Mutator, out: OutList<Reference>| {
        let is_published = |class: &ClassRef| class.is_array() || class.is_hidden || class.loader().find(class.name) == Some(class);
        give_classes(thread, out, loader::all_classes().into_iter().filter(is_published))
    };
    79 GetClassLoaderClasses, LIVE, NONE => initiated;
    48 GetClassSignature, STARTED, NONE => signature;
    49 GetClassStatus, STARTED, NONE => |_, _: &mut Mutator, class: ClassRef, out: Out<i32>| out.give(status(class));
    50 GetSourceFileName, STARTED, SOURCE_FILE_NAME => |_, _: &mut Mutator, class: ClassRef, out: OutText| {
        let file = pool_of(class)?.file();
        out.give_text(file.attributes.source_file(&file.pool).ok_or(Error::ABSENT_INFORMATION)?)
    };
    90 GetSourceDebugExtension, STARTED, SOURCE_DEBUG_EXTENSION => |_, _: &mut Mutator, class: ClassRef, out: OutText| {
        let file = pool_of(class)?.file();
        out.give_text(file.attributes.find(&file.pool, "SourceDebugExtension").ok_or(Error::ABSENT_INFORMATION)?)
    };
    51 GetClassModifiers, STARTED, NONE => |_, _: &mut Mutator, class: ClassRef, out: Out<i32>| {
        out.give(loading::mirror::modifiers(class) | i32::from(class.access & peaberry_classfile::access::SUPER))
    };
    52 GetClassMethods, STARTED, NONE => |_, _: &mut Mutator, class: ClassRef, out: OutList<usize>| {
        out.give(prepared(class)?.current_methods().into_iter().map(ids::of))
    };
    53 GetClassFields, STARTED, NONE => |_, _: &mut Mutator, class: ClassRef, out: OutList<usize>| {
        out.give(prepared(class)?.fields.iter().filter(|field| !field.is_injected).map(|field| field.address() as usize))
    };
    54 GetImplementedInterfaces, STARTED, NONE => |_, thread: &mut Mutator, class: ClassRef, out: OutList<Reference>| {
        give_classes(thread, out, prepared(class)?.interfaces.iter().copied().filter(|_| !class.is_array()))
    };
    145 GetClassVersionNumbers, STARTED, NONE => |_, _: &mut Mutator, class: ClassRef, minor: Out<i32>, major: Out<i32>| {
        let file = pool_of(class)?.file();
        minor.set(file.minor_version.into());
        major.give(file.major_version.into())
    };
    146 GetConstantPool, STARTED, CONSTANT_POOL => |_, _: &mut Mutator, class: ClassRef, count: Out<i32>, out: OutList<u8>| {
        let pool = pool_of(class)?.constants();
        count.set(pool.len() as i32);
        out.give(pool.bytes().iter().copied())
    };
    55 IsInterface, STARTED, NONE => |_, _: &mut Mutator, class: ClassRef, out: Out<bool>| out.give(class.is_interface());
    56 IsArrayClass, STARTED, NONE => |_, _: &mut Mutator, class: ClassRef, out: Out<bool>| out.give(class.is_array());
    57 GetClassLoader, STARTED, NONE => |_, thread: &mut Mutator, class: ClassRef, out: Out<Reference>| {
        out.give_object(class.loader().object.handle(thread))
    };
    154 GetObjectSize, STARTED, NONE => |_, thread: &mut Mutator, object: Handle, out: Out<i64>| out.give(object.obj(thread).size() as i64);
    58 GetObjectHashCode, STARTED, NONE => |_, thread: &mut Mutator, object: Handle, out: Out<i32>| {
        out.give(vm().monitors.identity_hash(thread, object.obj(thread)))
    };
}

fn give_classes(thread: &Mutator, out: OutList<Reference>, classes: impl Iterator<Item = ClassRef>) -> Result {
    out.give_objects(classes.filter_map(|class| class.mirror.handle(thread)))
}

pub fn loader_of(thread: &Mutator, object: Option<Handle>) -> Result<&'static loader::Loader> {
    require(object.is_none_or(|object| CLASS_LOADER.is_supertype_of(object.class())), Error::ILLEGAL_ARGUMENT)?;
    Ok(loaders::of(object.obj(thread)))
}

fn initiated(_: Agent, thread: &mut Mutator, loader: Option<Handle>, out: OutList<Reference>) -> Result {
    let elements =
        loader_of(thread, loader)?.classes().into_iter().chain(BasicType::PRIMITIVES.map(primitives::array_of));
    give_classes(
        thread,
        out,
        elements.flat_map(|class| std::iter::successors(Some(class), |class| class.array_class.get())),
    )
}

fn pool_of(class: ClassRef) -> Result<PoolRef> {
    class.file().map(|_| class.current_pool()).ok_or(Error::ABSENT_INFORMATION)
}

fn prepared(class: ClassRef) -> Result<ClassRef> {
    require(class.state() != State::Loaded, Error::CLASS_NOT_PREPARED).map(|()| class)
}

fn status(class: ClassRef) -> i32 {
    const VERIFIED_AND_PREPARED: i32 = 1 | 2;
    match class.state() {
        _ if class.is_primitive() => 32,
        _ if class.is_array() => 16,
        State::Loaded => 0,
        State::Linked | State::BeingInitialised => VERIFIED_AND_PREPARED,
        State::Initialised => VERIFIED_AND_PREPARED | 4,
        State::Erroneous => VERIFIED_AND_PREPARED | 8,
    }
}

fn signature(_: Agent, _: &mut Mutator, class: ClassRef, plain: Option<OutText>, generic: Option<OutText>) -> Result {
    let mut descriptor = class.descriptor().0;
    if let Some(plus) = descriptor.iter().rposition(|&byte| byte == b'+').filter(|_| class.element_class().is_hidden) {
        descriptor[plus] = b'.';
    }
    plain.map_or(Ok(()), |out| out.give(memory::text(&descriptor)?))?;
    let file = pool_of(class).ok().map(|pool| pool.file());
    give_if_wanted(generic, file.and_then(|file| file.attributes.signature(&file.pool)).map(|text| text.as_bytes()))
}
