//! Keeping the boot layer in the cache: the JDK's modules, resolved and defined, and its three class loaders.
//!
//! The class library takes these from two holders if it finds them filled, which is how it meets HotSpot's archive. It then
//! calls `CDS.defineArchivedModules`, and the VM repeats what it was told of modules while the layer was built.

mod graph;

use std::ffi::OsString;

use peaberry_runtime::class::Reference;
use peaberry_runtime::{Field, Handle, Mutator, Throws};
use peaberry_vm::cache::file::{self, BOOT_LAYER};
use peaberry_vm::known::{KnownClass, KnownField, KnownMethod, OBJECT, SYSTEM};
use peaberry_vm::{linking, objects, strings, vm};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use self::graph::{Limits, Restored};
use crate::natives::module::journal::{self, Call};
use crate::natives::properties::PROPERTIES;

static LAYER: KnownField<Reference> = SYSTEM.field("bootLayer");
static PROPERTY: KnownMethod = SYSTEM.method("getProperty", "(Ljava/lang/String;)Ljava/lang/String;");
static CLEAR_PROPERTY: KnownMethod = SYSTEM.method("clearProperty", "(Ljava/lang/String;)Ljava/lang/String;");
static LAYER_HOLDER: KnownClass = KnownClass::new("jdk/internal/module/ArchivedBootLayer");
static HELD_LAYER: KnownField<Reference> = LAYER_HOLDER.field("bootLayer");
static THE_LAYER_HOLDER: KnownField<Reference> = LAYER_HOLDER.field("archivedBootLayer");
static LOADERS: KnownClass = KnownClass::new("jdk/internal/loader/ClassLoaders");
static LOADER_HOLDER: KnownClass = KnownClass::new("jdk/internal/loader/ArchivedClassLoaders");
static THE_LOADER_HOLDER: KnownField<Reference> = LOADER_HOLDER.field("archivedClassLoaders");

/// What the library gives the loaders anew.
const OMITTED: [&str; 3] = ["ucp", "classLoaderValueMap", "resourceCache"];

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    /// Its roots are the layer, the holder of the loaders, and an array of the calls' arguments.
    graph: &'a [u8],
    calls: Vec<Call>,
    /// The library removes some of the properties that it has read.
    removed: Vec<&'a str>,
    /// So that the program's objects get the identity hashes that they would in a cold run.
    hash_seed: u32,
}

/// Those that shape the layer or the boot loader, whether an option or an agent has set them.
fn module_properties() -> Vec<(OsString, OsString)> {
    let prefixes = ["jdk.module.", "jdk.system.module.", "jdk.boot.class.path.append"];
    let is_of_modules = |key: &OsString| prefixes.iter().any(|it| key.as_encoded_bytes().starts_with(it.as_bytes()));
    PROPERTIES.lock().iter().filter(|it| is_of_modules(&it.0)).cloned().collect()
}

/// `None` if the layer depends on more than the image and its root modules.
fn key() -> Option<u64> {
    let (options, image) = (&vm().options, &vm().image);
    let is_root = |key: &[u8]| key == b"jdk.module.main" || key.starts_with(b"jdk.module.addmods.");
    let is_plain = module_properties().iter().all(|it| is_root(it.0.as_encoded_bytes()))
        && !options.assertions.enabled_for("jdk.internal.module.ModuleBootstrap", true);
    if !file::is_wanted() || !is_plain {
        return None;
    }
    let settings = format!("{:?}", (module_properties(), options.hash_code, image.bytes().len()));
    // `jlink` has written every module's descriptor into these.
    let descriptors =
        ["SystemModules$all", "SystemModulesMap"].map(|it| image.find_class(format!("jdk/internal/module/{it}")));
    let mix = |hash, found: Option<(_, std::borrow::Cow<[u8]>)>| Some(XxHash3_64::oneshot_with_seed(hash, &found?.1));
    descriptors.into_iter().try_fold(XxHash3_64::oneshot(settings.as_bytes()), mix)
}

/// Runs `build`, the library's second phase, with the stored layer if there is one. Otherwise it stores what that has built.
pub fn with_cached(thread: &mut Mutator, build: impl FnOnce(&mut Mutator) -> Throws<()>) -> Throws<()> {
    let Some(key) = key().filter(|_| !LOADERS.loaded().is_some_and(|class| class.is_initialised())) else {
        return build(thread);
    };
    let (log, record) = (&vm().options.cache_log, thread.blocked(|| file::existing()?.newest(key)));
    let stored = record.as_deref().and_then(|it| postcard::from_bytes::<Stored>(it.strip_prefix(&[BOOT_LAYER])?).ok());
    if let Some(stored) = stored
        && thread.scope(|thread| restore(thread, &stored))?
    {
        log.line(format_args!("loaded the boot layer"));
        build(thread)?;
        thread.hash_seed.set(stored.hash_seed);
        return Ok(());
    }
    let Some(file) = thread.blocked(file::writable) else { return build(thread) };
    journal::begin();
    build(thread)?;
    match thread.scope(capture)? {
        Ok(record) => _ = thread.blocked(|| file.append(key, &record)),
        Err(why) => log.line(format_args!("the boot layer is not stored: {why}")),
    }
    Ok(())
}

fn capture(thread: &mut Mutator) -> Throws<Result<Vec<u8>, String>> {
    let (calls, arguments) = journal::end(thread);
    let (hash_seed, mut removed) = (thread.hash_seed.get(), Vec::new());
    let arguments =
        objects::collect_nullable(thread, OBJECT.get(), arguments, |thread, it| Ok(it.map(|it| thread.handle(it))))?;
    let properties = module_properties();
    for key in properties.iter().filter_map(|it| it.0.to_str()) {
        let name = strings::new(thread, key)?;
        removed.extend(PROPERTY.call::<Option<Handle>>(thread, &[name.into()])?.is_none().then_some(key));
    }
    // The library warns of these as it builds the layer.
    let loaders = peaberry_runtime::loader::all_loaders();
    let mut names = loaders.iter().flat_map(|loader| loader.modules()).filter_map(|module| module.name.as_ref());
    if let Some(name) = names.find(|name| name.contains("incubator")) {
        return Ok(Err(format!("it has {name}")));
    }
    let holder = LOADER_HOLDER.loaded().and_then(|class| THE_LOADER_HOLDER.get(class.mirror(thread)));
    let (Some(layer), Some(holder)) = (LAYER.get(SYSTEM.get().mirror(thread)), holder) else {
        return Ok(Err("the class library has not offered it".into()));
    };
    let own_fields = holder.class().fields.iter().filter(|field| !field.is_static());
    let owned = Vec::from_iter(own_fields.filter_map(|field| field.of_type::<Reference>()?.get(holder)));
    let omits = |field: &Field| {
        field.holder().name.ends_with(b"ClassLoader") && OMITTED.iter().any(|&name| field.name() == name)
    };
    let graph =
        graph::capture(thread, &[layer, holder, arguments.obj(thread)], &Limits { omits: &omits, owned: &owned });
    Ok(graph.map(|graph| file::encode(BOOT_LAYER, &Stored { graph: &graph, calls, removed, hash_seed })))
}

/// False if it has left the library to build the layer.
fn restore(thread: &mut Mutator, stored: &Stored) -> Throws<bool> {
    let Some(Restored { objects, classes }) = graph::restore(thread, stored.graph)? else { return Ok(false) };
    let ([layer, loaders, Some(arguments)], false) = (
        [0, 1, 2].map(|nth| objects.element(thread, nth)),
        LOADERS.loaded().is_some_and(|class| class.is_initialised()),
    ) else {
        return Ok(false);
    };
    let (holder, loader_holder) = (LAYER_HOLDER.instantiate(thread)?, LOADER_HOLDER.initialised(thread)?);
    HELD_LAYER.set(holder, layer);
    THE_LAYER_HOLDER.set(holder.class().mirror(thread), Some(holder));
    THE_LOADER_HOLDER.set(loader_holder.mirror(thread), loaders);
    journal::offer(thread, &stored.calls, arguments);
    // First, because it completes the loaders.
    LOADERS.initialised(thread)?;
    classes.into_iter().try_for_each(|class| linking::initialise(thread, class))?;
    for key in &stored.removed {
        let name = strings::new(thread, key)?;
        CLEAR_PROPERTY.call::<()>(thread, &[name.into()])?;
    }
    Ok(true)
}
