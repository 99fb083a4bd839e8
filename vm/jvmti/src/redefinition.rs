//! Changing classes: as they load, afterwards, and by wrapping their native methods.

use std::ffi::{CStr, CString, c_char};
use std::sync::LazyLock;

use parking_lot::Mutex;
use peaberry_library::jni::Reference;
use peaberry_runtime::events::{Loading, Purpose, Transformed};
use peaberry_runtime::loader::{LoaderKind, all_loaders, package_name};
use peaberry_runtime::{ClassRef, Mutator, Thrown};
use peaberry_vm::known::KnownMethod;
use peaberry_vm::{natives, redefinition, vm};
use rustc_hash::FxHashSet;

use crate::error::{Error, Result, require};
use crate::event::Event;
use crate::function::{Agent, List, class_of};
use crate::memory::Out;
use crate::post::{self, Argument};
use crate::{capability, environment, phase};

static TRANSFORMED_BY_AGENT: KnownMethod =
    crate::modules::MODULES.method("transformedByAgent", "(Ljava/lang/Module;)V");

functions! {
    87 RedefineClasses, LIVE, REDEFINE_CLASSES => redefine;
    152 RetransformClasses, LIVE, RETRANSFORM_CLASSES => |_, thread: &mut Mutator, List(all): List<Reference>| {
        let requests: Vec<_> = all.iter().map(|&mirror| Ok((class_of(thread, mirror)?, None))).collect::<Result<_>>()?;
        redefinition::redefine(thread, &requests).map_err(|refusal| Error(refusal as u32))
    };
    45 IsModifiableClass, STARTED, NONE => |_, _: &mut Mutator, class: ClassRef, out: Out<bool>| out.give(redefinition::is_modifiable(class));
    73 SetNativeMethodPrefix, ANY, NATIVE_METHOD_PREFIX => |env, prefix: Option<&CStr>| set_prefixes(env, prefix);
    74 SetNativeMethodPrefixes, ANY, NATIVE_METHOD_PREFIX => |env, List(all): List<*const c_char>| {
        require(all.iter().all(|prefix| !prefix.is_null()), Error::NULL_POINTER)?;
        // SAFETY: each is a text that ends with a zero.
        set_prefixes(env, all.iter().map(|&prefix| unsafe { CStr::from_ptr(prefix) }))
    };
}

/// `jvmtiClassDefinition`
#[repr(C)]
struct Definition {
    class: Reference,
    length: i32,
    bytes: *const u8,
}

fn redefine(_: Agent, thread: &mut Mutator, List(all): List<Definition>) -> Result {
    let request = |&Definition { class, length, bytes }: &Definition| {
        let class = class_of(thread, class)?;
        require(!bytes.is_null(), Error::NULL_POINTER)?;
        // SAFETY: the agent lends so many bytes.
        Ok((class, Some(unsafe { std::slice::from_raw_parts(bytes, length.max(0) as usize) })))
    };
    let requests: Vec<_> = all.iter().map(request).collect::<Result<_>>()?;
    redefinition::redefine(thread, &requests).map_err(|refusal| Error(refusal as u32))
}

pub fn set_prefixes<'a>(env: Agent, prefixes: impl IntoIterator<Item = &'a CStr>) -> Result {
    *env.native_prefixes.lock() = prefixes.into_iter().map(|prefix| prefix.to_bytes().into()).collect();
    let mut all: Vec<_> = environment::all().collect();
    all.sort_by_key(|env| env.has(capability::RETRANSFORM_CLASSES));
    *natives::PREFIXES.write() = all.iter().flat_map(|env| env.native_prefixes.lock().clone()).collect();
    Ok(())
}

/// Sends `ClassFileLoadHook`: first to those that cannot retransform, unless this is a retransformation.
pub fn transform(thread: &mut Mutator, file: &Loading, Transformed { once, repeatably }: &mut Transformed) {
    let name = file.name.and_then(|name| CString::new(name.as_bytes()).ok());
    let subject = match file.purpose {
        Purpose::Definition => None,
        Purpose::Redefinition(class) | Purpose::Retransformation(class) => Some(thread.mirror_of(class)),
    };
    for is_repeatable in [false, true] {
        let takes_turn = |env: &Agent| {
            env.has(capability::RETRANSFORM_CLASSES) == is_repeatable
                && (is_repeatable || !matches!(file.purpose, Purpose::Retransformation(_)))
                && (env.phase() != phase::PRIMORDIAL || env.has(capability::EARLY_CLASS_HOOK_EVENTS))
        };
        for env in environment::all().filter(takes_turn) {
            let bytes = repeatably.as_deref().or(once.as_deref()).unwrap_or(file.bytes);
            let (mut length, mut made) = (0i32, std::ptr::null_mut::<u8>());
            let arguments = [
                Argument::Jni,
                Argument::object(subject),
                Argument::object(file.loader.object.handle(thread)),
                Argument::pointer(name.as_deref().map_or(std::ptr::null(), CStr::as_ptr)),
                Argument::object(file.protection_domain),
                Argument::Word(bytes.len()),
                Argument::pointer(bytes.as_ptr()),
                Argument::pointer(&raw mut length),
                Argument::pointer(&raw mut made),
            ];
            post::to(thread, env, Event::ClassFileLoadHook, &arguments);
            if !made.is_null() {
                // SAFETY: the agent has allocated so many bytes, and handed them over.
                unsafe {
                    *if is_repeatable { &mut *repeatably } else { &mut *once } =
                        Some(std::slice::from_raw_parts(made, length.max(0) as usize).into());
                    libc::free(made.cast());
                }
            }
        }
    }
    if once.is_some() || repeatably.is_some() {
        open_module_to_agents(thread, file);
    }
}

/// New code may call the agent's classes, which are in an unnamed module.
fn open_module_to_agents(thread: &mut Mutator, file: &Loading) {
    // Locked while the VM's own edges are added, so that no thread runs new code before them.
    static DONE: LazyLock<Mutex<FxHashSet<u32>>> = LazyLock::new(Mutex::default);
    let module =
        file.name.and_then(|name| file.loader.find_package(package_name(name))).map(|package| package.module());
    let Some(module) = module.filter(|module| module.is_named() && phase::current() == phase::LIVE && vm().can_throw())
    else {
        return;
    };
    let mut done = DONE.lock();
    if !done.insert(module.id) {
        return;
    }
    // The class library adds the same edges, but loads classes on the way, which the agent may change too.
    let holders = all_loaders().into_iter().filter(|it| matches!(it.kind, LoaderKind::Boot | LoaderKind::Application));
    holders.for_each(|loader| module.add_reads(Some(loader.unnamed_module())));
    drop(done);
    if let Err(Thrown) = TRANSFORMED_BY_AGENT.call::<()>(thread, &[module.object.handle(thread).into()]) {
        thread.pending_exception.set(None);
    }
}
