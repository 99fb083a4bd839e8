//! `DiagnosticCommandMBean`.

use peaberry_runtime::{Handle, Obj, Thread, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod, STRING};
use peaberry_vm::value::Value;
use peaberry_vm::{call, objects, strings, text, vm};

use crate::diagnostics::commands::{
    COMMANDS, Command, {self},
};

static INFO: KnownClass = KnownClass::new("com/sun/management/internal/DiagnosticCommandInfo");
static COLLECTIONS: KnownClass = KnownClass::new("java/util/Collections");
static EMPTY_LIST: KnownMethod = COLLECTIONS.method("emptyList", "()Ljava/util/List;");

builtins! {
    "com/sun/management/internal/DiagnosticCommandImpl" {
        // The list of commands never changes, so there is nothing to tell.
        "setNotificationEnabled" => |_: &Thread, _: Obj, _enabled: bool| (),
        "getDiagnosticCommands" => |thread: &Thread, _: Obj| {
            objects::collect_array(thread, STRING.get(), offered(), |command| strings::new(thread, command.name))
        },
        // The class library asks about all of them.
        "getDiagnosticCommandInfo" => |thread: &Thread, _: Obj, _names: Obj| {
            objects::collect_array(thread, INFO.load(thread)?, offered(), |command| describe(thread, command))
        },
        "executeDiagnosticCommand" => |thread: &Thread, _: Obj, line: Obj| {
            strings::new(thread, &commands::execute(thread, &text::to_rust(line))?)
        },
    }
}

fn offered() -> Vec<&'static Command> {
    COMMANDS.iter().filter(|command| command.is_remote).collect()
}

fn describe(thread: &Thread, command: &Command) -> Throws<Handle> {
    let mut texts = vec![command.name, command.description, "Unknown"];
    if vm().jdk.release.diagnostic_commands_have_permissions {
        texts.extend(["java.lang.management.ManagementPermission", "monitor"]);
    }
    let mut arguments =
        texts.iter().map(|text| Ok(strings::new(thread, text)?.into())).collect::<Throws<Vec<Value>>>()?;
    // The permission has no action.
    arguments.extend((vm().jdk.release.diagnostic_commands_have_permissions).then_some(Value::NULL));
    let descriptor = format!("({}ZLjava/util/List;)V", "Ljava/lang/String;".repeat(arguments.len()));
    arguments.extend([Value::from(true), EMPTY_LIST.call::<Option<Handle>>(thread, &[])?.into()]);
    call::construct(thread, INFO.get(), &descriptor, &arguments)
}
