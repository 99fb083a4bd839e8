//! The diagnostic commands, for `jcmd` and for `DiagnosticCommandMBean`.

use std::cmp::Reverse;
use std::fmt::Write;
use std::path::Path;

use peaberry_options::{Agent, VM_NAME};
use peaberry_platform::process::with_process_id;
use peaberry_runtime::collection::Cause;
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{Handle, Mutator, Obj, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::{threads, vm};
use rustc_hash::FxHashMap;

use super::{heap_dump, thread_dump};
use crate::jmx_agent;

static VM_SUPPORT: KnownClass = KnownClass::new("jdk/internal/vm/VMSupport");
pub(super) static SYSTEM_PROPERTIES: KnownMethod = VM_SUPPORT.method("serializePropertiesToByteArray", "()[B");
pub(super) static AGENT_PROPERTIES: KnownMethod = VM_SUPPORT.method("serializeAgentPropertiesToByteArray", "()[B");

pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    /// Whether JMX offers it. One that writes a file or opens a port is only for the process's owner.
    pub is_remote: bool,
    /// Takes the arguments that are not options. HotSpot's options only ask for more detail, or for dead objects.
    run: fn(&mut Mutator, &str) -> Throws<String>,
}

macro_rules! commands {
    ($($name:literal, $description:literal, $is_remote:literal, $run:expr;)*) => {
        &[$(Command { name: $name, description: $description, is_remote: $is_remote, run: $run }),*]
    };
}

pub const COMMANDS: &[Command] = commands! {
    "GC.class_histogram", "Counts the live objects of each class.", true, |thread, _| Ok(class_histogram(thread));
    "GC.heap_dump", "Writes the live objects to the HPROF file named.", false, dump_heap;
    "GC.heap_info", "Shows the size of each generation.", true, |_, _| Ok(thread_dump::heap_summary());
    "GC.run", "Runs a full collection.", true, |thread, _| {
        vm().heap.collect(thread, Cause::Requested);
        Ok(String::new())
    };
    "JVMTI.agent_load", "Loads the native or Java agent named, with any options.", false, |thread, arguments| {
        let (path, options) = first_word(arguments);
        match (path.trim_matches(['"', '\'']), options.trim_matches(['"', '\''])) {
            (jar, "") if jar.ends_with(".jar") => load_agent(thread, "instrument", false, jar),
            (jar, options) if jar.ends_with(".jar") => load_agent(thread, "instrument", false, &format!("{jar}={options}")),
            (library, options) => load_agent(thread, library, true, options),
        }
    };
    "ManagementAgent.start_local", "Lets JConsole and the like connect.", false, |thread, _| {
        threads::adopt_service(thread, super::attach::NAME)?;
        jmx_agent::call_agent(thread, "startLocalManagementAgent").map(|()| String::new())
    };
    "Thread.print", "Shows all platform threads, with their locks.", true, |thread, _| Ok(thread_dump::text(thread));
    "VM.command_line", "Shows how the VM was started.", true, |_, _| {
        let property = |key| vm().options.property(key).unwrap_or_default().display();
        let (command, class_path) = (property("sun.java.command"), property("java.class.path"));
        Ok(format!("VM Arguments:\njvm_args: {}\njava_command: {command}\njava_class_path (initial): {class_path}\n", options()))
    };
    "VM.flags", "Shows the VM's options.", true, |_, _| Ok(options() + "\n");
    "VM.start_java_debugging", "Lets a jdwp agent with onjcmd=y take a debugger.", false, |thread, _| {
        threads::adopt_service(thread, super::attach::NAME)?;
        peaberry_jvmti::start_debugging(thread)
    };
    "VM.system_properties", "Shows the system properties.", true, |thread, _| properties(thread, &SYSTEM_PROPERTIES);
    "VM.uptime", "Shows how long the VM has run.", true, |_, _| Ok(format!("{:.3} s\n", vm().started.elapsed().as_secs_f64()));
    "VM.version", "Shows the versions of the VM and the JDK.", true, |_, _| {
        Ok(format!("{VM_NAME} version {}\nJDK {}\n", env!("CARGO_PKG_VERSION"), vm().jdk.version))
    };
    "help", "Lists the commands.", true, |_, _| {
        Ok(COMMANDS.iter().map(|command| format!("{:28} {}\n", command.name, command.description)).collect())
    };
};

/// Runs a line such as `GC.heap_dump -all "my heap.hprof"`.
pub fn execute(thread: &mut Mutator, line: &str) -> Throws<String> {
    let (name, mut rest) = first_word(line);
    while rest.starts_with('-') {
        rest = first_word(rest).1;
    }
    match COMMANDS.iter().find(|command| command.name == name) {
        Some(command) => (command.run)(thread, rest.trim_matches(['"', '\''])),
        None => throw!(thread, IllegalArgumentException, "Peaberry has no diagnostic command {name}"),
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.trim().split_once(' ').map_or((text.trim(), ""), |(word, rest)| (word, rest.trim()))
}

fn options() -> String {
    vm().options.input_arguments.join(" ".as_ref()).display().to_string()
}

pub(super) fn properties(thread: &mut Mutator, serialise: &KnownMethod) -> Throws<String> {
    threads::adopt_service(thread, super::attach::NAME)?;
    let bytes: Option<Handle> = serialise.call(thread, &[])?;
    Ok(String::from_utf8_lossy(&bytes.obj(thread).map(Obj::to_vec).unwrap_or_default()).into())
}

pub(super) fn load_agent(thread: &mut Mutator, library: &str, is_path: bool, options: &str) -> Throws<String> {
    threads::adopt_service(thread, super::attach::NAME)?;
    let agent = Agent { library: library.into(), is_path, options: Some(options.into()) };
    peaberry_jvmti::attach(thread, &agent).map(|code| format!("return code: {code}\n"))
}

pub(super) fn dump_heap(thread: &mut Mutator, file: &str) -> Throws<String> {
    let file = with_process_id(file.trim_start_matches("filename="));
    heap_dump::write(thread, Path::new(&file), 0)
        .map(|line| line + "\n")
        .map_err(|failure| raise!(thread, IOException, "{failure}"))
}

pub(super) fn class_histogram(thread: &mut Mutator) -> String {
    let mut by_class = FxHashMap::<u32, (String, usize, usize)>::default();
    vm().heap.inspect(thread, |_, objects| {
        for object in objects {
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
