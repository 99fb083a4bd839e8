//! `java.lang.Module` and `BootLoader`: the class library tells the VM of its modules, for access checks (JVMS 5.3.6).

pub mod journal;

use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use peaberry_classfile::{Mutf8Buf, descriptor};
use peaberry_runtime::class::Reference;
use peaberry_runtime::module::{Export, Module, Package};
use peaberry_runtime::{Handle, Loader, Mutator, Obj, loader};
use peaberry_vm::exception::Failure;
use peaberry_vm::known::{KnownClass, KnownField, STRING};
use peaberry_vm::loading::{
    mirror, {self},
};
use peaberry_vm::{Exception, describe, loaders, objects, strings, text};

use self::journal::{Arguments, Call};

static MODULE: KnownClass = KnownClass::new("java/lang/Module");
pub(super) static NAME: KnownField<Reference> = MODULE.field("name");
static LOADER: KnownField<Reference> = MODULE.field("loader");
/// The address of a named module's [`Module`].
static ADDRESS: KnownField<u64> = MODULE.field("vm.module");

builtins! {
    "java/lang/Module" {
        "defineModule0" => |thread: &Mutator, module: Obj, is_open: bool, version: Option<Obj>, location: Option<Obj>,
                            packages: Option<Obj>| {
            carry_out(thread, Call::Define { is_open }, [Some(module), version, location, packages])
        },
        "addReads0" => |thread: &Mutator, from: Obj, to: Option<Obj>| carry_out(thread, Call::AddReads, [Some(from), to, None, None]),
        "addExports0" => |thread: &Mutator, from: Obj, package: Obj, to: Obj| {
            carry_out(thread, Call::AddExports, [Some(from), Some(package), Some(to), None])
        },
        "addExportsToAll0" => |thread: &Mutator, from: Obj, package: Obj| {
            carry_out(thread, Call::AddExportsToAll, [Some(from), Some(package), None, None])
        },
        "addExportsToAllUnnamed0" => |thread: &Mutator, from: Obj, package: Obj| {
            carry_out(thread, Call::AddExportsToAllUnnamed, [Some(from), Some(package), None, None])
        },
    }
    "jdk/internal/misc/CDS" {
        "defineArchivedModules" => |thread: &Mutator, _platform: Obj, _application: Obj| {
            journal::take_offer(thread).into_iter().try_for_each(|(call, arguments)| carry_out(thread, call, arguments))
        },
    }
    "jdk/internal/loader/BootLoader" {
        "setBootLoaderUnnamedModule0" => |_: &Mutator, module: Obj| {
            Loader::boot().unnamed_module().object.set(Some(module));
        },
        "getSystemPackageNames" => |thread: &mut Mutator<'s>| {
            let mut packages = Loader::boot().packages();
            packages.retain(|package| boot_location(package).is_some());
            objects::collect_array(thread, STRING.get(), packages, |thread, package| strings::from_mutf8(thread, &package.name))
        },
        "getSystemPackageLocation" => |thread: &mut Mutator<'s>, name: Handle| {
            let location = Loader::boot().find_package(&text::to_mutf8(name.obj(thread))).and_then(boot_location);
            location.map(|location| strings::new(thread, &location)).transpose()
        },
    }
}

fn carry_out(thread: &Mutator, call: Call, arguments: Arguments) -> Result<(), Failure> {
    journal::note(call, arguments);
    match (call, arguments) {
        (Call::Define { is_open }, [Some(module), version, location, packages]) => {
            define(thread, module, is_open, [version, location], packages)
        }
        (Call::AddReads, [Some(from), to, ..]) => {
            module_of(from).add_reads(to.map(module_of));
            Ok(())
        }
        (Call::AddExports, [Some(from), Some(package), Some(to), _]) => {
            export(from, package, Export::To(module_of(to)))
        }
        (Call::AddExportsToAll, [Some(from), Some(package), ..]) => export(from, package, Export::All),
        (Call::AddExportsToAllUnnamed, [Some(from), Some(package), ..]) => export(from, package, Export::AllUnnamed),
        _ => unreachable!("the builtins take no null there"),
    }
}

fn loader_of(module: Obj) -> &'static Loader {
    loaders::of(LOADER.get(module))
}

/// The module behind a `java.lang.Module`.
pub fn module_of(object: Obj) -> &'static Module {
    let named = std::ptr::with_exposed_provenance::<Module>(ADDRESS.get(object) as usize);
    // SAFETY: only `define` writes the field, and the object keeps the module's loader reachable.
    unsafe { named.as_ref() }.unwrap_or_else(|| loader_of(object).unnamed_module())
}

fn has_classes(package: &Package) -> bool {
    package.has_classes.load(Ordering::Relaxed)
}

/// Reaches no safepoint.
fn define(
    thread: &Mutator,
    object: Obj,
    is_open: bool,
    [version, location]: [Option<Obj>; 2],
    packages: Option<Obj>,
) -> Result<(), Failure> {
    static DEFINING: Mutex<()> = Mutex::new(());
    let Some(name) = NAME.get(object).map(text::to_rust) else {
        return Err(Failure(Exception::IllegalArgumentException, "Module name cannot be null".into()));
    };
    let names =
        packages.into_iter().flat_map(|array| (0..array.length()).filter_map(move |index| array.element(index)));
    let (loader, packages) = (loader_of(object), names.map(text::to_internal_name).collect::<Vec<_>>());

    let _guard = DEFINING.lock();
    let is_base = name == "java.base" && loader.is_boot() && loaders::java_base().object.is_null();
    let module = if is_base {
        loaders::java_base()
    } else {
        check_new(thread, loader, &name, &packages)?;
        loader.define_module(name, is_open, None)
    };
    module.object.set(Some(object));
    *module.version.lock() = version.map(text::to_rust);
    *module.location.lock() = location.map(text::to_rust);
    ADDRESS.set(object, std::ptr::from_ref(module).expose_provenance() as u64);
    packages.iter().for_each(|package| loader.package(package).set_module(module));
    if is_base {
        // Every class so far was loaded before there was an object for its module.
        loader::all_classes().into_iter().for_each(|class| mirror::set_module(thread, class));
    }
    Ok(())
}

fn check_new(thread: &Mutator, loader: &'static Loader, name: &str, packages: &[Mutf8Buf]) -> Result<(), Failure> {
    let is_reserved = |package: &&Mutf8Buf| package.split(|&byte| byte == b'/').next() == Some(b"java");
    if let Some(package) = packages.iter().find(is_reserved).filter(|_| !loader.is_privileged()) {
        let (loader, package) = (describe::loader(thread, loader), descriptor::external_name(package));
        let message =
            format!("Class loader (instance of): {loader} tried to define prohibited package name: {package}");
        return Err(Failure(Exception::IllegalArgumentException, message));
    }
    let mut existing = packages.iter().filter_map(|package| loader.find_package(package));
    let message = match existing.find(|package| has_classes(package) || package.module().is_named()) {
        _ if loader.find_module(name).is_some() => format!("Module {name} is already defined"),
        None => return Ok(()),
        Some(package) => {
            let owner = match &package.module().name {
                Some(other) => format!("another module, {other},"),
                None => "the unnamed module".into(),
            };
            format!("Package {} for module {name} is already in {owner} defined to the class loader", package.name)
        }
    };
    Err(Failure(Exception::IllegalStateException, message))
}

fn export(from: Obj, package: Obj, to: Export) -> Result<(), Failure> {
    let (module, name) = (module_of(from), text::to_internal_name(package));
    // An unnamed module exports everything.
    let Some(module_name) = &module.name else { return Ok(()) };
    match loader_of(from).find_package(&name).filter(|package| package.module() == module) {
        Some(package) => package.export(to),
        None => {
            let message = format!("Package {name} not found in from_module {module_name}");
            return Err(Failure(Exception::IllegalArgumentException, message));
        }
    }
    Ok(())
}

/// Where the boot loader found the classes of a package: a module's URL, or an entry of its class path. A package of
/// generated classes has no such place.
fn boot_location(package: &Package) -> Option<String> {
    match package.module() {
        _ if !has_classes(package) => None,
        module if module.is_named() => module.location.lock().clone(),
        _ => loading::boot_path_of_package(&package.name).map(|path| path.display().to_string()),
    }
}
