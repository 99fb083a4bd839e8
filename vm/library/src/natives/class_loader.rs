//! `java.lang.ClassLoader`: defining classes, and finding those that the VM knows.

use std::cell::Cell;

use peaberry_classfile::BasicType;
use peaberry_runtime::class::{ClassBytes, Reference};
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{ClassRef, Handle, Loader, Mutator, Obj, Throws};
use peaberry_vm::known::{KnownClass, KnownField, STRING};
use peaberry_vm::loading::{
    Hidden, Request, {self},
};
use peaberry_vm::{linking, loaders, objects, strings, text, vm};

use super::class::is_class_name;

static BUFFER: KnownClass = KnownClass::new("java/nio/Buffer");
static ADDRESS: KnownField<i64> = BUFFER.field("address");

static DIRECTIVES: KnownClass = KnownClass::new("java/lang/AssertionStatusDirectives");
static CLASSES: [KnownField<Reference>; 2] = [DIRECTIVES.field("classes"), DIRECTIVES.field("classEnabled")];
static PACKAGES: [KnownField<Reference>; 2] = [DIRECTIVES.field("packages"), DIRECTIVES.field("packageEnabled")];
static DEFAULT: KnownField<u8> = DIRECTIVES.field("deflt");

// The flags of `defineClass0`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG_LOADER_LINK: i32 = 4;
const ACCESS_VM_ANNOTATIONS: i32 = 8;

builtins! {
    "java/lang/ClassLoader" {
        "registerNatives" => |_: &Mutator| (),
        "defineClass0" => define_for_lookup,
        "defineClass1" => |thread: &mut Mutator<'s>, loader: Option<Handle>, name: Option<Handle>, array: Handle, start: i32, length: i32,
                           domain: Option<Handle>, source: Option<Handle>| {
            let bytes = copy(thread, array, start, length)?;
            define(thread, loader, name, bytes.into(), domain, source)
        },
        "defineClass2" => |thread: &mut Mutator<'s>, loader: Option<Handle>, name: Option<Handle>, buffer: Handle, start: i32,
                           length: i32, domain: Option<Handle>, source: Option<Handle>| {
            let first = std::ptr::with_exposed_provenance((ADDRESS.get(buffer) + i64::from(start)) as usize);
            // SAFETY: the class library passes the remaining bytes of a direct buffer, which the frame keeps alive.
            let bytes = if length > 0 { unsafe { std::slice::from_raw_parts(first, length as usize) } } else { &[] };
            define(thread, loader, name, in_image(bytes).map_or_else(|| bytes.to_vec().into(), Into::into), domain, source)
        },
        "findBootstrapClass" => |thread: &mut Mutator, name: Option<Handle>| {
            let name = name.obj(thread).map(text::to_internal_name).filter(|name| is_class_name(name));
            name.map_or(Ok(None), |name| loading::find_boot_class(thread, &name))
        },
        "findLoadedClass0" => |_: &Mutator, this: Obj, name: Option<Obj>| {
            Loader::of(this)?.find(&text::to_internal_name(name?))
        },
        "retrieveDirectives" => assertion_directives,
    }
}

/// The same bytes, if they are part of the module image and so need no copy.
fn in_image(bytes: &[u8]) -> Option<&'static [u8]> {
    let image = vm().image.bytes();
    image.get(bytes.as_ptr().addr().checked_sub(image.as_ptr().addr())?..)?.get(..bytes.len())
}

pub(super) fn copy(thread: &mut Mutator, array: Handle, start: i32, length: i32) -> Throws<Vec<u8>> {
    let Ok(count) = usize::try_from(length) else { throw!(thread, ArrayIndexOutOfBoundsException) };
    let region = usize::try_from(start).ok().and_then(|start| array.obj(thread).elements().get(start..)?.get(..count));
    region.map(|bytes| bytes.iter().map(Cell::get).collect()).ok_or_else(|| {
        let (end, available) = (i64::from(start) + i64::from(length), array.length());
        raise!(
            thread,
            ArrayIndexOutOfBoundsException,
            "Array region {start}..{end} out of bounds for length {available}"
        )
    })
}

pub(super) fn define<'s>(
    thread: &mut Mutator<'s>,
    loader: Option<Handle>,
    name: Option<Handle>,
    bytes: ClassBytes,
    protection_domain: Option<Handle>,
    source: Option<Handle>,
) -> Throws<Handle<'s>> {
    let (name, source) = (name.obj(thread).map(text::to_internal_name), source.obj(thread).map(text::to_rust));
    let (loader, name, source) = (loaders::of(loader.obj(thread)), name.as_deref(), source.as_deref());
    loading::define(thread, Request { loader, name, bytes, protection_domain, source, hidden: None })
}

#[expect(clippy::too_many_arguments, reason = "the native method has them")]
fn define_for_lookup<'s>(
    thread: &mut Mutator<'s>,
    _loader: Option<Handle>,
    lookup: ClassRef,
    name: Option<Handle>,
    array: Handle,
    start: i32,
    length: i32,
    protection_domain: Option<Handle>,
    initialise: bool,
    flags: i32,
    class_data: Option<Handle>,
) -> Throws<Handle<'s>> {
    let (name, bytes) = (name.obj(thread).map(text::to_internal_name), copy(thread, array, start, length)?.into());
    let nest_host = (flags & NESTMATE != 0).then(|| linking::nest_host(thread, lookup)).transpose()?;
    let hidden = (flags & HIDDEN != 0).then_some(Hidden {
        nest_host,
        is_strong: flags & STRONG_LOADER_LINK != 0,
        trusts_annotations: flags & ACCESS_VM_ANNOTATIONS != 0,
        class_data,
        is_spun: false,
    });
    let source = nest_host.map_or_else(|| "__JVM_LookupDefineClass__".into(), ToString::to_string);
    let (loader, name, source) = (lookup.loader(), name.as_deref(), Some(source.as_str()));
    let mirror = loading::define(thread, Request { loader, name, bytes, protection_domain, source, hidden })?;
    let class = mirror.mirrored_class();
    if initialise { linking::initialise(thread, class) } else { linking::link(thread, class) }.map(|()| mirror)
}

fn assertion_directives<'s>(thread: &mut Mutator<'s>) -> Throws<Handle<'s>> {
    let assertions = &vm().options.assertions;
    let object = DIRECTIVES.instantiate(thread)?;
    for ([names, enabled], directives) in [(&CLASSES, &assertions.classes), (&PACKAGES, &assertions.packages)] {
        names.set(
            object,
            Some(objects::collect_array(thread, STRING.get(), directives, |thread, directive| {
                strings::new(thread, &directive.name)
            })?),
        );
        let flags: Vec<u8> = directives.iter().map(|directive| directive.enabled.into()).collect();
        enabled.set(object, Some(objects::primitive_array(thread, BasicType::Boolean, &flags)?));
    }
    DEFAULT.set(object, assertions.user_default.into());
    Ok(object)
}
