//! Starting an agent from its jar's manifest.

use std::path::{Path, PathBuf};

use peaberry_library::jni::platform_string;
use peaberry_runtime::class::{Reference, Signature};
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::root::Strength;
use peaberry_runtime::{Handle, Mutator, Root, Thrown, Throws};
use peaberry_vm::known::{CLASS_LOADER, KnownClass, KnownField, KnownMethod};
use peaberry_vm::value::Value;
use peaberry_vm::{Exception, call, exception, loading, strings, text, vm};

use super::{AGENTS, Agent, INSTRUMENTATION};

const TWO_STRINGS: &str = "(Ljava/lang/String;Ljava/lang/String;)V";
static PREMAIN: KnownMethod = INSTRUMENTATION.method("loadClassAndCallPremain", TWO_STRINGS);
static AGENTMAIN: KnownMethod = INSTRUMENTATION.method("loadClassAndCallAgentmain", TWO_STRINGS);
static SYSTEM_LOADER: KnownMethod = CLASS_LOADER.method("getSystemClassLoader", "()Ljava/lang/ClassLoader;");
static JAR: KnownClass = KnownClass::new("java/util/jar/JarFile");
static READ_MANIFEST: KnownMethod = JAR.method("getManifest", "()Ljava/util/jar/Manifest;");
static CLOSE: KnownMethod = JAR.method("close", "()V");
static MANIFEST: KnownClass = KnownClass::new("java/util/jar/Manifest");
static MAIN_ATTRIBUTES: KnownMethod = MANIFEST.method("getMainAttributes", "()Ljava/util/jar/Attributes;");
static ATTRIBUTES: KnownClass = KnownClass::new("java/util/jar/Attributes");
static VALUE: KnownMethod = ATTRIBUTES.method("getValue", "(Ljava/lang/String;)Ljava/lang/String;");
static PARSE_UTIL: KnownClass = KnownClass::new("sun/net/www/ParseUtil");
static DECODE: KnownMethod = PARSE_UTIL.method("decode", "(Ljava/lang/String;)Ljava/lang/String;");

/// An agent that has its `Instrumentation` and has not run yet.
struct Prepared<'s> {
    instrumentation: Handle<'s>,
    class: Handle<'s>,
}

impl Prepared<'_> {
    fn run(&self, thread: &mut Mutator, entry: &KnownMethod, options: Option<Handle>) -> Throws<()> {
        entry.call(thread, &[self.instrumentation.into(), self.class.into(), options.into()])
    }
}

/// Runs each `-javaagent`'s `premain`. All are on the class path before the first runs.
pub(crate) fn start_all(thread: &mut Mutator) -> Result<(), String> {
    let mut prepared = Vec::new();
    for agent in &vm().options.agents {
        let made = prepare_for_premain(thread, &agent.jar);
        prepared.push(made.map_err(|thrown| failure(thread, &agent.jar, thrown))?);
    }
    prepared.iter().zip(&vm().options.agents).try_for_each(|(prepared, agent)| {
        let options = agent.options.as_ref().map(|options| platform_string(thread, options)).transpose();
        let outcome = options.and_then(|options| prepared.run(thread, &PREMAIN, options));
        outcome.map_err(|thrown| failure(thread, &agent.jar, thrown))
    })
}

fn prepare_for_premain<'s>(thread: &mut Mutator<'s>, jar: &Path) -> Throws<Prepared<'s>> {
    let jar = platform_string(thread, jar.as_os_str())?;
    let prepared = prepare(thread, jar, "Premain-Class")?;
    append_to_class_path(thread, jar).map(|()| prepared)
}

fn failure(thread: &mut Mutator, jar: &Path, thrown: Thrown) -> String {
    let exception = thrown.catch(thread);
    let is_wrapped = Exception::InvocationTargetException.is_instance(exception.obj(thread));
    let cause = exception::CAUSE.handle(thread, exception).filter(|_| is_wrapped);
    let summary = exception::summary(cause.unwrap_or(exception).obj(thread));
    if let Some(cause) = cause {
        peaberry_library::jni::print_stack_trace(thread, cause);
    }
    format!("the agent {} failed to start: {summary}", jar.display())
}

/// Runs the `agentmain` that an executable jar names.
pub(super) fn start_from_launcher(thread: &mut Mutator, jar: Handle) -> Throws<()> {
    let options = strings::new(thread, "")?;
    prepare(thread, jar, "Launcher-Agent-Class")?.run(thread, &AGENTMAIN, Some(options))
}

fn prepare<'s>(thread: &mut Mutator<'s>, jar: Handle, class_attribute: &str) -> Throws<Prepared<'s>> {
    let file = JAR.construct(thread, "(Ljava/lang/String;Z)V", &[jar.into(), false.into()])?;
    let manifest: Option<Handle> = READ_MANIFEST.call(thread, &[file.into()])?;
    CLOSE.call::<()>(thread, &[file.into()])?;
    let attribute = |thread: &mut Mutator, name: &str| -> Throws<Option<String>> {
        let Some(manifest) = manifest else { return Ok(None) };
        let attributes: Option<Handle> = MAIN_ATTRIBUTES.call(thread, &[manifest.into()])?;
        let name = strings::new(thread, name)?;
        let value: Option<Handle> = VALUE.call(thread, &[attributes.into(), name.into()])?;
        Ok(value.map(|value| text::to_rust(value.obj(thread)).trim().into()))
    };
    let Some(class) = attribute(thread, class_attribute)? else {
        throw!(thread, IllegalArgumentException, "its manifest has no {class_attribute} attribute");
    };
    let place = PathBuf::from(text::to_rust(jar.obj(thread)));
    let place = place.canonicalize().unwrap_or(place);
    for entry in attribute(thread, "Boot-Class-Path")?.unwrap_or_default().split_ascii_whitespace() {
        let entry = strings::new(thread, entry)?;
        let path: Option<Handle> = DECODE.call(thread, &[entry.into()])?;
        let entry = place.parent().unwrap_or(&place).join(path.obj(thread).map(text::to_rust).unwrap_or_default());
        if class_attribute == "Premain-Class" {
            append_boot_resources(thread, &entry)?;
        }
        loading::append_to_boot_path(entry);
    }
    let may_retransform =
        attribute(thread, "Can-Retransform-Classes")?.is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let root = Root::new(Strength::Strong, None);
    let position = {
        let mut agents = AGENTS.lock();
        agents.push(Agent { instrumentation: root, may_retransform, has_transformers: [false; 2] });
        agents.len() - 1
    };
    // It cannot redefine classes or prefix native methods, and from JDK 21 on it is told not to warn.
    let denials = vm().jdk.release.instrumentation_switches;
    let descriptor = &format!("(J{})V", "Z".repeat(denials));
    let arguments = [vec![Value::from(position as i64)], vec![false.into(); denials]].concat();
    let instrumentation = INSTRUMENTATION.construct(thread, descriptor, &arguments)?;
    root.set(Some(instrumentation.obj(thread)));
    Ok(Prepared { instrumentation, class: strings::new(thread, &class)? })
}

/// The class library has its own copy of the boot class path, which it made before any agent was read.
fn append_boot_resources(thread: &mut Mutator, entry: &Path) -> Throws<()> {
    static LOADERS: KnownClass = KnownClass::new("jdk/internal/loader/ClassLoaders");
    static BOOT_LOADER: KnownMethod = LOADERS.method("bootLoader", "()Ljdk/internal/loader/BuiltinClassLoader;");
    static BUILTIN_LOADER: KnownClass = KnownClass::new("jdk/internal/loader/BuiltinClassLoader");
    static SEARCH_PATH: KnownField<Reference> = BUILTIN_LOADER.field("ucp");
    static CLASS_PATH: KnownClass = KnownClass::new("jdk/internal/loader/URLClassPath");
    static ADD_FILE: KnownMethod = CLASS_PATH.method("addFile", "(Ljava/lang/String;)V");
    let loader: Option<Handle> = BOOT_LOADER.call(thread, &[])?;
    let loader = loader.expect("the library has an object for the boot loader");
    if SEARCH_PATH.get(loader.obj(thread)).is_none() {
        let arguments = [None::<Handle>.into(), true.into()];
        let empty = CLASS_PATH.construct(thread, "(Ljava/lang/String;Z)V", &arguments)?;
        SEARCH_PATH.set(loader, Some(empty.obj(thread)));
    }
    let entry = platform_string(thread, entry.as_os_str())?;
    ADD_FILE.call(thread, &[SEARCH_PATH.handle(thread, loader).into(), entry.into()])
}

pub(super) fn append_to_class_path(thread: &mut Mutator, jar: Handle) -> Throws<()> {
    const APPEND: &str = "appendToClassPathForInstrumentation";
    let loader: Option<Handle> = SYSTEM_LOADER.call(thread, &[])?;
    match loader.and_then(|loader| loader.class().inherited_method(Signature::of(APPEND, "(Ljava/lang/String;)V"))) {
        Some(append) => call::virtually(thread, append, &[loader.into(), jar.into()]),
        None => throw!(thread, UnsupportedOperationException, "the system class loader has no method {APPEND}"),
    }
}
