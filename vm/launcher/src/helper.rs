//! The requests of a command line that the JDK's `LauncherHelper` answers.

use peaberry_library::jni::platform_string;
use peaberry_options::{CommandLine, Query, Stream};
use peaberry_platform::{complain, say};
use peaberry_runtime::{Mutator, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::value::Value;
use peaberry_vm::{strings, vm};

use crate::{java_home, program};

pub static HELPER: KnownClass = KnownClass::new("sun/launcher/LauncherHelper");
static SHOW_SETTINGS: KnownMethod = HELPER.method("showSettings", "(ZLjava/lang/String;JJJ)V");
static SHOW_RESOLVED_MODULES: KnownMethod = HELPER.method("showResolvedModules", "()V");
static LIST_MODULES: KnownMethod = HELPER.method("listModules", "()V");
static DESCRIBE_MODULE: KnownMethod = HELPER.method("describeModule", "(Ljava/lang/String;)V");
static START_HELP: KnownMethod = HELPER.method("initHelpMessage", "(Ljava/lang/String;)V");
static PRINT_HELP: KnownMethod = HELPER.method("printHelpMessage", "(Z)V");
static PRINT_EXTRA_HELP: KnownMethod = HELPER.method("printXUsageMessage", "(Z)V");
static VERSION_PROPS: KnownClass = KnownClass::new("java/lang/VersionProps");
static PRINT_VERSION: KnownMethod = VERSION_PROPS.method("print", "(Z)V");

fn to_stderr(stream: Stream) -> Value<'static> {
    (stream == Stream::Stderr).into()
}

/// Does what the command line asks for, and gives the exit code.
pub fn obey(thread: &mut Mutator, command: &str, line: &CommandLine) -> Throws<i32> {
    if let Some(option) = &line.show_settings {
        let options = &vm().options;
        let sizes = [options.initial_heap_size.unwrap_or(0), options.max_heap_size, options.stack_size];
        let [initial, max, stack] = sizes.map(|size| Value::from(size as i64));
        let option = platform_string(thread, option)?;
        SHOW_SETTINGS.call::<()>(thread, &[true.into(), option.into(), initial, max, stack])?;
    }
    if line.show_module_resolution {
        SHOW_RESOLVED_MODULES.call::<()>(thread, &[])?;
    }
    if let Some(stream) = line.show_version.filter(|_| !matches!(line.query, Some(Query::Version(_)))) {
        PRINT_VERSION.call::<()>(thread, &[to_stderr(stream)])?;
    }
    match (&line.query, &line.launch) {
        (Some(query), _) => answer(thread, command, query).map(|()| 0),
        (None, Some(launch)) => program::run(thread, launch, line.dry_run).map(|()| 0),
        (None, None) => answer(thread, command, &Query::Help(Stream::Stderr)).map(|()| 1),
    }
}

fn answer(thread: &mut Mutator, command: &str, query: &Query) -> Throws<()> {
    match query {
        Query::Help(stream) => {
            let command = strings::new(thread, command)?;
            START_HELP.call::<()>(thread, &[command.into()])?;
            PRINT_HELP.call::<()>(thread, &[to_stderr(*stream)])?;
            if *stream == Stream::Stdout {
                say!("{}", java_home::HELP)
            } else {
                complain!("{}", java_home::HELP)
            };
            Ok(())
        }
        Query::ExtraHelp(stream) => PRINT_EXTRA_HELP.call(thread, &[to_stderr(*stream)]),
        Query::Version(stream) => PRINT_VERSION.call(thread, &[to_stderr(*stream)]),
        Query::ListModules => LIST_MODULES.call(thread, &[]),
        Query::DescribeModule(name) => {
            platform_string(thread, name).and_then(|name| DESCRIBE_MODULE.call(thread, &[name.into()]))
        }
        // The boot has validated the modules, and the full version needs no VM.
        Query::ValidateModules | Query::FullVersion(_) => Ok(()),
    }
}
