//! The diagnostic commands, for `jcmd` and for `DiagnosticCommandMBean`.

use std::cmp::Reverse;
use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use peaberry_classfile::Mutf8;
use peaberry_options::{Agent, Flag, FlagValue, VM_NAME};
use peaberry_platform::process::with_process_id;
use peaberry_runtime::collection::Cause;
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{Handle, Mutator, Obj, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::{loading, strings, threads, vm};
use rustc_hash::FxHashMap;

use super::arguments::Arguments;
use super::{heap_dump, recordings, thread_dump};
use crate::jmx_agent;
use crate::observe::time::Profiler;

static VM_SUPPORT: KnownClass = KnownClass::new("jdk/internal/vm/VMSupport");
pub(super) static SYSTEM_PROPERTIES: KnownMethod = VM_SUPPORT.method("serializePropertiesToByteArray", "()[B");
pub(super) static AGENT_PROPERTIES: KnownMethod = VM_SUPPORT.method("serializeAgentPropertiesToByteArray", "()[B");

pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    /// Whether JMX offers it. One that writes a file or opens a port is only for the process's owner, and the flight
    /// recorder has a bean of its own.
    pub is_remote: bool,
    /// See [`Arguments::parse`]. Where HotSpot's options only ask for more detail, threads or dead objects, they do nothing.
    syntax: &'static str,
    run: fn(&mut Mutator, &Arguments) -> Throws<String>,
}

macro_rules! commands {
    ($($name:literal $syntax:expr, $description:literal, $is_remote:literal, $run:expr;)*) => {
        &[$(Command { name: $name, description: $description, is_remote: $is_remote, syntax: $syntax, run: $run }),*]
    };
}

pub const COMMANDS: &[Command] = commands! {
    "GC.class_histogram" "-all -parallel=threads", "Counts the live objects of each class.", true, |thread, _| Ok(class_histogram(thread));
    "GC.heap_dump" "-all -gz=level -overwrite -parallel=threads <file>", "Writes the live objects to an HPROF file.", false, |thread, arguments| {
        let read = || Ok((arguments.operand(0, "filename")?, arguments.get("-gz")?, arguments.get("-overwrite")?));
        let (file, level, overwrites) = valid(thread, read())?;
        dump_heap(thread, file.trim_start_matches("filename="), level, overwrites == Some(true))
    };
    "GC.heap_info" "",  "Shows the size of each generation.", true, |_, _| Ok(thread_dump::heap_summary());
    "GC.run" "", "Runs a full collection.", true, |thread, _| {
        vm().heap.collect(thread, Cause::Requested);
        Ok(String::new())
    };
    "JFR.check" Arguments::UNPARSED, "Lists the flight recordings.", false, |thread, it| recording(thread, "Check", it);
    "JFR.configure" recordings::SETTINGS, "Sets up the flight recorder.", false, |thread, arguments| {
        threads::adopt_service(thread, super::attach::NAME)?;
        recordings::configure(thread, arguments, true)
    };
    "JFR.dump" Arguments::UNPARSED, "Writes a flight recording to a file.", false, |thread, it| recording(thread, "Dump", it);
    "JFR.start" Arguments::UNPARSED, "Starts a flight recording.", false, |thread, it| recording(thread, "Start", it);
    "JFR.stop" Arguments::UNPARSED, "Stops a flight recording.", false, |thread, it| recording(thread, "Stop", it);
    "JFR.view" Arguments::UNPARSED, "Shows a table of what has been recorded.", false, |thread, it| recording(thread, "View", it);
    "JVMTI.agent_load" "<library> <options>", "Loads a native or Java agent.", false, |thread, arguments| {
        match (valid(thread, arguments.operand(0, "library path"))?, arguments.operand(1, "").unwrap_or_default()) {
            (jar, "") if jar.ends_with(".jar") => load_agent(thread, "instrument", false, jar),
            (jar, options) if jar.ends_with(".jar") => load_agent(thread, "instrument", false, &format!("{jar}={options}")),
            (library, options) => load_agent(thread, library, true, options),
        }
    };
    "ManagementAgent.start_local" "", "Lets JConsole and the like connect.", false, |thread, _| {
        threads::adopt_service(thread, super::attach::NAME)?;
        jmx_agent::call_agent(thread, "startLocalManagementAgent").map(|()| String::new())
    };
    "Thread.dump_to_file" "-format=plain|json -overwrite <file>", "Writes all threads to a file, the virtual ones too.", false, dump_threads;
    "Thread.print" "-l -e", "Shows all platform threads, with their locks.", true, |thread, _| Ok(thread_dump::text(thread));
    "VM.command_line" "", "Shows how the VM was started.", true, |_, _| {
        let property = |key| vm().options.property(key).unwrap_or_default().display();
        let (command, class_path) = (property("sun.java.command"), property("java.class.path"));
        Ok(format!("VM Arguments:\njvm_args: {}\njava_command: {command}\njava_class_path (initial): {class_path}\n", options()))
    };
    "VM.flags" "-all", "Shows the VM's options, or all of its settings.", true, |thread, arguments| {
        let all = || vm().options.flags().iter().map(|flag| flag_as_option(flag) + "\n").collect();
        Ok(if valid(thread, arguments.get("-all"))? == Some(true) { all() } else { options() + "\n" })
    };
    "VM.profile" "-interval=microseconds <seconds>", "Samples for so long, and shows the profile as JSON for the lab.", false, profile;
    "VM.start_java_debugging" "",  "Lets a jdwp agent with onjcmd=y take a debugger.", false, |thread, _| {
        threads::adopt_service(thread, super::attach::NAME)?;
        peaberry_jvmti::start_debugging(thread)
    };
    "VM.system_properties" "", "Shows the system properties.", true, |thread, _| properties(thread, &SYSTEM_PROPERTIES);
    "VM.uptime" "", "Shows how long the VM has run.", true, |_, _| Ok(format!("{:.3} s\n", vm().started.elapsed().as_secs_f64()));
    "VM.version" "", "Shows the versions of the VM and the JDK.", true, |_, _| {
        Ok(format!("{VM_NAME} version {}\nJDK {}\n", env!("CARGO_PKG_VERSION"), vm().jdk.version))
    };
    "help" "-all <command>", "Lists the commands, or shows the options of one.", true, |thread, arguments| {
        let line = |command: &Command| format!("{:28} {}\n", command.name, command.description);
        let Some(name) = arguments.operands.first() else { return Ok(COMMANDS.iter().map(line).collect()) };
        let command = find(thread, name)?;
        let details = match name.strip_prefix("JFR.").filter(|_| command.syntax == Arguments::UNPARSED) {
            Some(verb) => {
                threads::adopt_service(thread, super::attach::NAME)?;
                recordings::help(thread, &(verb[..1].to_uppercase() + &verb[1..]))?
            }
            None => format!("Syntax: {name} {}\n", command.syntax),
        };
        Ok(format!("{}\n{details}", line(command)))
    };
};

/// Runs a line such as `GC.heap_dump -all "my heap.hprof"`.
pub fn execute(thread: &mut Mutator, line: &str) -> Throws<String> {
    let (name, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
    let command = find(thread, name)?;
    let arguments = valid(thread, Arguments::parse(rest, command.syntax))?;
    (command.run)(thread, &arguments)
}

fn find(thread: &mut Mutator, name: &str) -> Throws<&'static Command> {
    let command = COMMANDS.iter().find(|command| command.name == name);
    valid(thread, command.ok_or_else(|| format!("Peaberry has no diagnostic command {name}")))
}

fn valid<T>(thread: &mut Mutator, result: Result<T, String>) -> Throws<T> {
    result.map_err(|message| raise!(thread, IllegalArgumentException, "{message}"))
}

pub(super) fn flag_as_option(Flag { name, value, .. }: &Flag) -> String {
    match value {
        FlagValue::Switch(is_on) => format!("-XX:{}{name}", if *is_on { '+' } else { '-' }),
        _ => format!("-XX:{name}={value}"),
    }
}

/// The class library writes the file, and gives a line that says how that went.
fn dump_threads(thread: &mut Mutator, arguments: &Arguments) -> Throws<String> {
    const DUMPER: &str = "jdk/internal/vm/ThreadDumper";
    static CLASS: KnownClass = KnownClass::new(DUMPER);
    static PLAIN: KnownMethod = CLASS.method("dumpThreads", "(Ljava/lang/String;Z)[B");
    static JSON: KnownMethod = CLASS.method("dumpThreadsToJson", "(Ljava/lang/String;Z)[B");
    let read = || {
        let method = match arguments.get::<String>("-format")?.as_deref() {
            None | Some("plain") => &PLAIN,
            Some("json") => &JSON,
            Some(other) => return Err(format!("Invalid value '{other}' of -format in diagnostic command.")),
        };
        Ok((method, arguments.operand(0, "filepath")?, arguments.get("-overwrite")? == Some(true)))
    };
    let (method, file, overwrites) = valid(thread, read())?;
    threads::adopt_service(thread, super::attach::NAME)?;
    if loading::find_boot_class(thread, Mutf8::new(DUMPER.as_bytes()))?.is_none() {
        throw!(thread, UnsupportedOperationException, "Thread.dump_to_file needs JDK 21 or later");
    }
    let file = strings::new(thread, &with_process_id(file))?;
    let bytes = method.call(thread, &[file.into(), overwrites.into()])?;
    Ok(text_of(thread, bytes))
}

fn recording(thread: &mut Mutator, verb: &str, arguments: &Arguments) -> Throws<String> {
    threads::adopt_service(thread, super::attach::NAME)?;
    recordings::execute(thread, verb, "attach", &arguments.operands[0], b' ')
}

fn profile(thread: &mut Mutator, arguments: &Arguments) -> Throws<String> {
    let start = || {
        let seconds = arguments.operand(0, "seconds")?;
        let time = seconds.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let time = time.ok_or_else(|| format!("Invalid value '{seconds}' of seconds in diagnostic command."))?;
        let interval =
            arguments.get("-interval")?.map(|micros: u64| Duration::from_micros(micros.clamp(50, 1_000_000)));
        Ok((time, Profiler::start(interval.or(vm().options.sample_interval))?))
    };
    let (time, profiler) = valid(thread, start())?;
    let mut json = Vec::new();
    thread.blocked(|| {
        std::thread::sleep(time);
        let _ = peaberry_formats::write(&mut json, &profiler.finish());
    });
    Ok(String::from_utf8_lossy(&json).into())
}

fn text_of(thread: &Mutator, bytes: Option<Handle>) -> String {
    String::from_utf8_lossy(&bytes.obj(thread).map(Obj::to_vec).unwrap_or_default()).into()
}

fn options() -> String {
    vm().options.input_arguments.join(" ".as_ref()).display().to_string()
}

pub(super) fn properties(thread: &mut Mutator, serialise: &KnownMethod) -> Throws<String> {
    threads::adopt_service(thread, super::attach::NAME)?;
    let bytes = serialise.call(thread, &[])?;
    Ok(text_of(thread, bytes))
}

pub(super) fn load_agent(thread: &mut Mutator, library: &str, is_path: bool, options: &str) -> Throws<String> {
    threads::adopt_service(thread, super::attach::NAME)?;
    let agent = Agent { library: library.into(), is_path, options: Some(options.into()) };
    peaberry_jvmti::attach(thread, &agent).map(|code| format!("return code: {code}\n"))
}

pub(super) fn dump_heap(thread: &mut Mutator, file: &str, level: Option<u32>, overwrites: bool) -> Throws<String> {
    if let Some(level @ (0 | 10..)) = level {
        throw!(thread, IllegalArgumentException, "Compression level out of range (1-9): {level}");
    }
    heap_dump::write(thread, Path::new(&with_process_id(file)), level.unwrap_or(0), overwrites)
        .map(|line| line + "\n")
        .map_err(|failure| raise!(thread, IOException, "{failure}"))
}

pub(super) fn class_histogram(thread: &mut Mutator) -> String {
    let mut by_class = FxHashMap::<u32, (String, usize, usize)>::default();
    vm().heap.inspect(thread, |_, objects| {
        for object in objects.iter() {
            let (_, count, bytes) =
                by_class.entry(object.class().id).or_insert_with(|| (object.class().to_string(), 0, 0));
            (*count, *bytes) = (*count + 1, *bytes + object.size());
        }
    });
    let mut rows: Vec<_> = by_class.into_values().collect();
    rows.sort_by_key(|row| Reverse(row.2));
    let mut text = format!(" num     #instances         #bytes  class name\n{}\n", "-".repeat(55));
    for (rank, (name, count, bytes)) in (1..).zip(&rows) {
        let _ = writeln!(text, "{rank:4}: {count:13} {bytes:14}  {name}");
    }
    let (count, bytes) = rows.iter().fold((0, 0), |sum, row| (sum.0 + row.1, sum.1 + row.2));
    text + &format!("Total {count:13} {bytes:14}\n")
}
