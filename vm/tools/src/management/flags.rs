//! `HotSpotDiagnosticMXBean`: the settings that libraries ask for under HotSpot's names. None can be changed.

use peaberry_classfile::BasicType;
use peaberry_options::{Flag, FlagValue};
use peaberry_runtime::class::Reference;
use peaberry_runtime::{Handle, Mutator, Throws};
use peaberry_vm::known::{KnownClass, KnownField, STRING};
use peaberry_vm::{call, objects, strings, text, vm};

use crate::diagnostics::heap_dump;

static FLAG: KnownClass = KnownClass::new("com/sun/management/internal/Flag");
static ORIGIN: KnownClass = KnownClass::new("com/sun/management/VMOption$Origin");
/// In the order of [`peaberry_options::Origin`].
static ORIGINS: [KnownField<Reference>; 3] =
    [ORIGIN.field("DEFAULT"), ORIGIN.field("ERGONOMIC"), ORIGIN.field("VM_CREATION")];

builtins! {
    "com/sun/management/internal/Flag" {
        "initialize" => |_: &Mutator| (),
        "getInternalFlagCount" => |_: &Mutator| vm().options.flags().len() as i32,
        "getAllFlagNames" => |thread: &mut Mutator<'s>| {
            objects::collect_array(thread, STRING.get(), vm().options.flags(), |thread, flag| strings::new(thread, flag.name))
        },
        "getFlags" => describe_flags,
    }
    "com/sun/management/internal/HotSpotDiagnostic" { "dumpHeap0" => dump_heap }
}

fn describe<'s>(thread: &mut Mutator<'s>, flag: &Flag) -> Throws<Handle<'s>> {
    let origins = ORIGIN.initialised(thread)?;
    let origin = ORIGINS[flag.origin as usize].handle(thread, origins.mirror(thread));
    let name = strings::new(thread, flag.name)?;
    let value = match flag.value {
        FlagValue::Switch(on) => objects::boxed(thread, BasicType::Boolean, on.into()),
        FlagValue::Number(number) => objects::boxed(thread, BasicType::Long, number as u64),
        FlagValue::Size(size) => objects::boxed(thread, BasicType::Long, size as u64),
        FlagValue::Text(ref text) => strings::new(thread, text),
    }?;
    let descriptor = "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V";
    call::construct(
        thread,
        FLAG.get(),
        descriptor,
        &[name.into(), value.into(), false.into(), false.into(), origin.into()],
    )
}

/// Without names, all flags. An unknown name leaves its place empty.
fn describe_flags(thread: &mut Mutator, names: Option<Handle>, result: Handle, _count: i32) -> Throws<i32> {
    let (flags, mut found) = (vm().options.flags(), 0);
    for index in 0..result.length() {
        let flag = match names.map(|names| names.obj(thread).element(index).map(text::to_rust)) {
            Some(name) => flags.iter().find(|flag| name.as_deref() == Some(flag.name)),
            None => flags.get(index),
        };
        result.set_element(index, flag.map(|flag| describe(thread, flag)).transpose()?);
        found += i32::from(flag.is_some());
    }
    Ok(found)
}

fn dump_heap(thread: &mut Mutator, _this: Handle, file: Handle, _live: bool) -> Throws<()> {
    let written = heap_dump::write(thread, text::to_rust(file.obj(thread)).as_ref(), 0, false);
    written.map(drop).map_err(|failure| raise!(thread, IOException, "{failure}"))
}
