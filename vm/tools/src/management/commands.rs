//! `DiagnosticCommandMBean`.

use peaberry_runtime::{Handle, Mutator, Obj, Throws};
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
        "setNotificationEnabled" => |_: &Mutator, _: Obj, _enabled: bool| (),
        "getDiagnosticCommands" => |thread: &mut Mutator<'s>, _: Handle| {
            objects::collect_array(thread, STRING.get(), offered(), |thread, command| strings::new(thread, command.name))
        },
        // The class library asks about all of them.
        "getDiagnosticCommandInfo" => |thread: &mut Mutator<'s>, _: Handle, _names: Handle| {
            INFO.load(thread).and_then(|class| objects::collect_array(thread, class, offered(), describe))
        },
        "executeDiagnosticCommand" => |thread: &mut Mutator<'s>, _: Handle, line: Handle| {
            commands::execute(thread, &text::to_rust(line.obj(thread))).and_then(|answer| strings::new(thread, &answer))
        },
    }
}

fn offered() -> Vec<&'static Command> {
    COMMANDS.iter().filter(|command| command.is_remote).collect()
}

fn describe<'s>(thread: &mut Mutator<'s>, command: &Command) -> Throws<Handle<'s>> {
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
