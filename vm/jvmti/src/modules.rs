//! Modules. The class library makes each change, and tells the VM.

use std::ffi::CStr;

use peaberry_classfile::Mutf8;
use peaberry_library::jni::Reference;
use peaberry_library::natives::module::module_of;
use peaberry_runtime::{ClassRef, Handle, Mutator, loader};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::value::Value;
use peaberry_vm::{Exception, strings};

use crate::error::{Error, Result, require};
use crate::memory::{Out, OutList};

static MODULE: KnownClass = KnownClass::new("java/lang/Module");
pub static MODULES: KnownClass = KnownClass::new("jdk/internal/module/Modules");
const FOR_PACKAGE: &str = "(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V";
static ADD_READS: KnownMethod = MODULES.method("addReads", "(Ljava/lang/Module;Ljava/lang/Module;)V");
static ADD_EXPORTS: KnownMethod = MODULES.method("addExports", FOR_PACKAGE);
static ADD_OPENS: KnownMethod = MODULES.method("addOpens", FOR_PACKAGE);
static ADD_USES: KnownMethod = MODULES.method("addUses", "(Ljava/lang/Module;Ljava/lang/Class;)V");
static ADD_PROVIDES: KnownMethod =
    MODULES.method("addProvides", "(Ljava/lang/Module;Ljava/lang/Class;Ljava/lang/Class;)V");

type Given<'s> = Option<Handle<'s>>;

functions! {
    3 GetAllModules, LIVE, NONE => |_, thread: &mut Mutator, out: OutList<Reference>| {
        let modules = loader::all_loaders().into_iter().flat_map(|loader| loader.modules());
        out.give_objects(modules.filter_map(|module| module.object.handle(thread)))
    };
    40 GetNamedModule, LIVE, NONE => |_, thread: &mut Mutator, loader: Given, package: &CStr, out: Out<Reference>| {
        let package = crate::classes::loader_of(thread, loader)?.find_package(Mutf8::new(package.to_bytes()));
        out.give_object(package.map(|it| it.module()).filter(|it| it.is_named()).and_then(|it| it.object.handle(thread)))
    };
    94 AddModuleReads, LIVE, NONE => |_, thread: &mut Mutator, from: Given, to: Given| change(thread, &ADD_READS, from, &[module(to)?.into()]);
    95 AddModuleExports, LIVE, NONE => |_, thread: &mut Mutator, from: Given, package: &CStr, to: Given| {
        share(thread, &ADD_EXPORTS, from, package, to)
    };
    96 AddModuleOpens, LIVE, NONE => |_, thread: &mut Mutator, from: Given, package: &CStr, to: Given| {
        share(thread, &ADD_OPENS, from, package, to)
    };
    97 AddModuleUses, LIVE, NONE => |_, thread: &mut Mutator, from: Given, service: ClassRef| change(thread, &ADD_USES, from, &[service.into()]);
    98 AddModuleProvides, LIVE, NONE => |_, thread: &mut Mutator, from: Given, service: ClassRef, provider: ClassRef| {
        change(thread, &ADD_PROVIDES, from, &[service.into(), provider.into()])
    };
    99 IsModifiableModule, LIVE, NONE => |_, _: &mut Mutator, given: Given, out: Out<bool>| module(given).and_then(|_| out.give(true));
}

fn module(object: Given<'_>) -> Result<Handle<'_>> {
    let object = object.ok_or(Error::NULL_POINTER)?;
    require(MODULE.is(object.class()), Error::INVALID_MODULE).map(|()| object)
}

fn share(thread: &mut Mutator, method: &KnownMethod, from: Given, package: &CStr, to: Given) -> Result {
    let package = strings::from_mutf8(thread, Mutf8::new(package.to_bytes()))?;
    change(thread, method, from, &[package.into(), module(to)?.into()])
}

/// An unnamed module has everything already.
fn change(thread: &mut Mutator, method: &KnownMethod, subject: Given, others: &[Value]) -> Result {
    let subject = module(subject)?;
    if !module_of(subject.obj(thread)).is_named() {
        return Ok(());
    }
    method.call(thread, &[&[subject.into()], others].concat()).map_err(|thrown| {
        if Exception::IllegalArgumentException.is_pending(thread) { Error::ILLEGAL_ARGUMENT } else { thrown.into() }
    })
}
