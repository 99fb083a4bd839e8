//! Java agents: `-javaagent`, `Launcher-Agent-Class`, and the natives of `java.lang.instrument`.
//!
//! The JDK does this in `libinstrument`, on top of JVMTI. Here the VM makes each agent's `InstrumentationImpl` itself.
//! A class can be transformed while it loads, and never afterwards, so no loaded class is modifiable.

mod start;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use peaberry_classfile::BasicType;
use peaberry_runtime::events::{Listener, Loading};
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::loader::{
    package_name, {self},
};
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Root, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::value::Value;
use peaberry_vm::{exception, loaders, loading, objects, strings, text};

pub(crate) use self::start::start_all;

static INSTRUMENTATION: KnownClass = KnownClass::new("sun/instrument/InstrumentationImpl");
static TRANSFORM: KnownMethod = INSTRUMENTATION.method(
    "transform",
    "(Ljava/lang/Module;Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/lang/Class;Ljava/security/ProtectionDomain;[BZ)[B",
);
static MODULES: KnownClass = KnownClass::new("jdk/internal/module/Modules");
static TRANSFORMED_BY_AGENT: KnownMethod = MODULES.method("transformedByAgent", "(Ljava/lang/Module;)V");
static UNMODIFIABLE: KnownClass = KnownClass::new("java/lang/instrument/UnmodifiableClassException");

builtins! {
    "sun/instrument/InstrumentationImpl" {
        "loadAgent0" => |thread: &mut Mutator, jar: Handle| start::start_from_launcher(thread, jar),
        "setHasTransformers" => |_: &Mutator, _: Obj, agent: i64, has: bool| set_transformers(agent, 0, has),
        "setHasRetransformableTransformers" => |_: &Mutator, _: Obj, agent: i64, has: bool| set_transformers(agent, 1, has),
        "isRetransformClassesSupported0" => |_: &Mutator, _: Obj, agent: i64| AGENTS.lock()[agent as usize].may_retransform,
        "isModifiableClass0" => |_: &Mutator, _: Obj, _agent: i64, _class: Obj| false,
        "retransformClasses0" => refuse_retransformation,
        "getObjectSize0" => |_: &Mutator, _: Obj, _agent: i64, object: Obj| object.size() as i64,
        "getAllLoadedClasses0" => |thread: &mut Mutator<'s>, _: Handle, _agent: i64| loaded_classes(thread, |_| true),
        "getInitiatedClasses0" => |thread: &mut Mutator<'s>, _: Handle, _agent: i64, loader: Option<Handle>| {
            let loader = loaders::of(loader.obj(thread));
            loaded_classes(thread, |class| loader.find(class.element_class().name) == Some(class.element_class()))
        },
        "appendToClassLoaderSearch0" => |thread: &mut Mutator, _: Handle, _agent: i64, jar: Handle, to_boot: bool| match to_boot {
            true => {
                loading::append_to_boot_path(text::to_rust(jar.obj(thread)).into());
                Ok(())
            }
            false => start::append_to_class_path(thread, jar),
        },
    }
}

/// Its position in [`AGENTS`] is what the class library calls its `nativeAgent`.
#[derive(Clone, Copy)]
struct Agent {
    instrumentation: Root,
    may_retransform: bool,
    /// Whether it has ordinary transformers, and ones added as able to retransform, which run after all the others.
    has_transformers: [bool; 2],
}

static AGENTS: Mutex<Vec<Agent>> = Mutex::new(Vec::new());
static ANY_TRANSFORMERS: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The classes that a transformer itself needs are loaded as they are. A virtual thread is pinned meanwhile.
    static IS_TRANSFORMING: Cell<bool> = const { Cell::new(false) };
}

fn set_transformers(agent: i64, kind: usize, has: bool) {
    let mut agents = AGENTS.lock();
    agents[agent as usize].has_transformers[kind] = has;
    ANY_TRANSFORMERS.store(agents.iter().any(|agent| agent.has_transformers.contains(&true)), Ordering::Relaxed);
}

fn refuse_retransformation(thread: &mut Mutator, _this: Handle, _agent: i64, _classes: Handle) -> Throws<()> {
    let message = "Peaberry does not redefine or retransform loaded classes";
    let made = UNMODIFIABLE.load(thread).and_then(|class| exception::new(thread, class, Some(message)));
    Err(exception::pend(thread, made))
}

fn loaded_classes<'s>(thread: &mut Mutator<'s>, wanted: impl Fn(ClassRef) -> bool) -> Throws<Handle<'s>> {
    let classes = loader::all_classes().into_iter().filter(|&class| !class.is_primitive() && wanted(class));
    let mirrors: Vec<Handle> = classes.filter_map(|class| class.mirror.handle(thread)).collect();
    objects::array_of(thread, peaberry_vm::known::CLASS.get(), &mirrors)
}

pub(crate) struct Transformers;

impl Listener for Transformers {
    fn class_loading(&self, thread: &mut Mutator, file: &Loading) -> Throws<Option<Vec<u8>>> {
        transform(thread, file)
    }
}

/// Shows a class file to the agents' transformers, and gives what they put in its place.
fn transform(
    thread: &mut Mutator,
    &Loading { loader, name, protection_domain, bytes }: &Loading,
) -> Throws<Option<Vec<u8>>> {
    if !ANY_TRANSFORMERS.load(Ordering::Relaxed) || IS_TRANSFORMING.replace(true) {
        return Ok(None);
    }
    let result = thread.scope(|thread| {
        let package = name.and_then(|name| loader.find_package(package_name(name)));
        let module = package.map(|package| package.module()).filter(|module| module.is_named());
        let module = module.and_then(|module| module.object.handle(thread));
        let name = name.map(|name| strings::from_mutf8(thread, name)).transpose()?;
        let (agents, mut replaced) = (AGENTS.lock().clone(), None::<Vec<u8>>);
        for (kind, agent) in (0..2).flat_map(|kind| agents.iter().map(move |agent| (kind, agent))) {
            if agent.has_transformers[kind] {
                let buffer = objects::primitive_array(thread, BasicType::Byte, replaced.as_deref().unwrap_or(bytes))?;
                let (this, loader) = (agent.instrumentation.handle(thread), loader.object.handle(thread));
                let references = [this, module, loader, name, None, protection_domain, Some(buffer)].map(Value::from);
                let changed: Option<Handle> =
                    TRANSFORM.call(thread, &[&references[..], &[(kind == 1).into()]].concat())?;
                replaced = changed.map(|array| array.obj(thread).to_vec::<u8>()).or(replaced);
            }
        }
        if module.is_some() && replaced.is_some() {
            // The new code may call the agent's classes.
            TRANSFORMED_BY_AGENT.call::<()>(thread, &[module.into()])?;
        }
        Ok(replaced)
    });
    IS_TRANSFORMING.set(false);
    result
}
