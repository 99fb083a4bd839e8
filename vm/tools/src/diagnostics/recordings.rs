//! `jcmd JFR.*` and the options that stand for them. The class library carries them out.

use peaberry_classfile::{BasicType, Mutf8};
use peaberry_options::parse_size;
use peaberry_runtime::{Handle, Mutator, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::value::Value;
use peaberry_vm::{call, exception, loading, objects, strings, text, vm};

use super::arguments::Arguments;

static MODULES: KnownClass = KnownClass::new("jdk/internal/module/Modules");
static LOAD_MODULE: KnownMethod = MODULES.method("loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");
static COMMAND: KnownClass = KnownClass::new("jdk/jfr/internal/dcmd/AbstractDCmd");
static EXECUTE: KnownMethod = COMMAND.method("execute", "(Ljava/lang/String;Ljava/lang/String;C)[Ljava/lang/String;");

/// In the order of the parameters that they become.
pub const SETTINGS: &str = "repositorypath=path dumppath=path stackdepth=frames globalbuffercount=count \
    globalbuffersize=bytes thread_buffer_size=bytes memorysize=bytes maxchunksize=bytes preserve-repository=boolean \
    samplethreads=boolean";

/// Runs once the class library has started.
pub(crate) fn start(thread: &mut Mutator) -> Result<(), String> {
    let fail = |thread: &Mutator, thrown| {
        let summary = exception::caught(thread, thrown);
        format!("the flight recorder cannot start: {}", summary.split_once("Exception: ").map_or(&*summary, |it| it.1))
    };
    for options in &vm().options.flight_recorder_options {
        // The command line has other names for some.
        let names = [
            ("repository=", "repositorypath="),
            ("numglobalbuffers=", "globalbuffercount="),
            ("threadbuffersize=", "thread_buffer_size="),
        ];
        let rename =
            |option: &str| names.iter().find_map(|(old, new)| Some(format!("{new}\"{}\"", option.strip_prefix(old)?)));
        let is_inert =
            |option: &&str| option.starts_with("old-object-queue-size=") || option.starts_with("retransform=");
        let words = options.split(',').filter(|it| !is_inert(it)).map(|option| rename(option).unwrap_or(option.into()));
        let arguments = Arguments::parse(&Vec::from_iter(words).join(" "), SETTINGS);
        let arguments = arguments.map_err(|why| format!("-XX:FlightRecorderOptions: {why}"))?;
        configure(thread, &arguments, false).map_err(|thrown| fail(thread, thrown))?;
    }
    for options in &vm().options.flight_recordings {
        let answer = execute(thread, "Start", "internal", options, b',').map_err(|thrown| fail(thread, thrown))?;
        answer.lines().for_each(|line| vm().options.recorder_log.line(format_args!("{line}")));
    }
    Ok(())
}

fn instance<'s>(thread: &mut Mutator<'s>, name: &str) -> Throws<Handle<'s>> {
    let module = strings::new(thread, "jdk.jfr")?;
    LOAD_MODULE.call::<Option<Handle>>(thread, &[module.into()])?;
    let Some(class) =
        loading::find_boot_class(thread, Mutf8::new(format!("jdk/jfr/internal/dcmd/DCmd{name}").as_bytes()))?
    else {
        throw!(thread, UnsupportedOperationException, "this JDK has no command JFR.{}", name.to_lowercase());
    };
    call::construct(thread, class, "()V", &[])
}

fn lines(thread: &Mutator, array: Option<Handle>) -> String {
    let elements =
        array.into_iter().flat_map(|array| (0..array.length()).filter_map(move |nth| array.obj(thread).element(nth)));
    elements.map(|line| text::to_rust(line) + "\n").collect()
}

pub fn execute(thread: &mut Mutator, name: &str, source: &str, options: &str, separator: u8) -> Throws<String> {
    let (command, source, options) =
        (instance(thread, name)?, strings::new(thread, source)?, strings::new(thread, options)?);
    let answer = EXECUTE.call(thread, &[command.into(), source.into(), options.into(), i32::from(separator).into()])?;
    Ok(lines(thread, answer))
}

/// The class library's description of a command's options.
pub fn help(thread: &mut Mutator, name: &str) -> Throws<String> {
    let command = instance(thread, name)?;
    let Some(method) =
        command.class().methods.iter().find(|method| method.name() == "printHelp" || method.name() == "getHelp")
    else {
        return Ok(String::new());
    };
    let answer = call::directly(thread, method, &[command.into()])?;
    Ok(lines(thread, answer))
}

pub fn configure(thread: &mut Mutator, arguments: &Arguments, is_verbose: bool) -> Throws<String> {
    let command = instance(thread, "Configure")?;
    let mut values: Vec<Value> = vec![command.into(), is_verbose.into()];
    // The last parameter is one or the other, depending on the release.
    let unused = if vm().jdk.release.recorder_preserves_repository { "samplethreads" } else { "preserve-repository" };
    for (name, of) in SETTINGS.split_ascii_whitespace().filter_map(|it| it.split_once('=')).filter(|it| it.0 != unused)
    {
        let Ok(Some(given)) = arguments.get::<String>(name) else {
            values.push(Value::NULL);
            continue;
        };
        let boxed = match of {
            "path" => None,
            "boolean" => Some((BasicType::Boolean, given.parse::<bool>().ok().map(usize::from))),
            "frames" => Some((BasicType::Int, given.parse().ok().filter(|&frames| frames <= i32::MAX as usize))),
            _ => Some((BasicType::Long, parse_size(&given))),
        };
        values.push(Value::from(match boxed {
            None => strings::new(thread, &given)?,
            Some((of, Some(bits))) => objects::boxed(thread, of, bits as u64)?,
            Some((_, None)) => {
                throw!(thread, IllegalArgumentException, "Invalid value '{given}' of {name} in diagnostic command.")
            }
        }));
    }
    let is_it = |method: &&peaberry_runtime::Method| {
        method.name() == "execute" && usize::from(method.argument_slots) == values.len()
    };
    let Some(method) = command.class().methods.iter().find(is_it) else {
        throw!(thread, NoSuchMethodError, "DCmdConfigure.execute")
    };
    let answer = call::directly(thread, method, &values)?;
    Ok(lines(thread, answer))
}
