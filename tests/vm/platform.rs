//! The VM as a process and as a library: signals, agents, limits, crashes and the ways in which other tools start it.

use std::fs;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use peaberry_harness::{MadeHome, Process, Program, Run, Vm, jdk, libjvm, repository};

fn program(name: &str) -> Program {
    Program::named(&format!("tests/vm/platform/{name}"))
}

fn show() -> Program {
    let source = r#"public class Show { public static void main(String[] keys) {
        for (String key : keys) System.out.println(System.getProperty(key)); } }"#;
    Program::from_source("Show", source)
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in\n{text}")).1);
}

/// The disposition of SIGHUP is given because it is inherited, and the tests may themselves run under `nohup`.
fn start_deadlock(vm: Vm, directory: &Path, on_hangup: libc::sighandler_t) -> Process {
    let mut command = program("Deadlock").command(vm, &[], directory);
    // SAFETY: `signal` is async-signal-safe, and it is given no handler to run.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGHUP, on_hangup);
            Ok(())
        })
    };
    let process = Process::start(&mut command, &[]);
    process.await_output("ready");
    process
}

#[test]
fn an_ignored_hangup_stays_ignored() {
    let directory = program("Deadlock").working_directory();
    for vm in [Vm::HotSpot, Vm::Peaberry] {
        let process = start_deadlock(vm, directory.path(), libc::SIG_IGN);
        process.signal(libc::SIGHUP);
        process.signal(libc::SIGQUIT);
        process.await_output("Found 1 deadlock.");
        process.signal(libc::SIGTERM);
        let run = process.finish();
        assert!(run.code == 143 && run.stdout.contains("hook ran"), "{run}");
    }
}

#[test]
fn a_thread_dump_shows_locks_and_deadlocks() {
    let directory = program("Deadlock").working_directory();
    let process = start_deadlock(Vm::Peaberry, directory.path(), libc::SIG_DFL);
    process.signal(libc::SIGQUIT);
    process.await_output("Found 1 deadlock.");
    process.signal(libc::SIGHUP);
    let run = process.finish();
    let expected = [
        "Full thread dump Peaberry",
        "\"main\"",
        "WAITING (parking)",
        "- parking to wait for  <",
        "at Deadlock.main(Deadlock.java:",
        "\n\t- locked <",
        "(a java.lang.Class for Deadlock)",
        "\"other\"",
        "BLOCKED (on object monitor)",
        "- waiting to lock <",
        "Found one Java-level deadlock",
        "which is held by \"other\"",
        "hook ran",
    ];
    assert_in_order(&run.stdout, &expected);
    assert_eq!(run.code, 129);
}

fn make_jar(directory: &Path, name: &str, manifest: &str) {
    fs::write(directory.join("manifest"), manifest).unwrap();
    let mut jar = Vm::command_at(&jdk().tool("jar"));
    Run::of(jar.current_dir(directory).args(["cfm", name, "manifest", "-C", "classes", "."])).successful();
}

#[test]
fn agents_transform_classes_as_they_load() {
    let directory = program("Agent").working_directory();
    let common = "Can-Retransform-Classes: true\nMain-Class: Agent\n";
    make_jar(directory.path(), "agent.jar", &format!("{common}Premain-Class: Agent\n"));
    make_jar(directory.path(), "boot.jar", &format!("{common}Premain-Class: Agent\nBoot-Class-Path: agent.jar\n"));
    make_jar(directory.path(), "launcher.jar", &format!("{common}Launcher-Agent-Class: Agent\n"));
    let run = |vm: Vm, line: &str| Run::of(vm.command().current_dir(&directory).args(line.split(' ')));
    for line in ["-javaagent:agent.jar=a=b Agent", "-javaagent:boot.jar Agent", "-jar launcher.jar"] {
        let expected = run(Vm::HotSpot, &format!("-Xshare:off {line}")).successful();
        assert!(expected.stdout.contains("[after.]"), "{expected}");
        run(Vm::Peaberry, line).compare(&expected).unwrap_or_else(|difference| panic!("{line}\n{difference}"));
    }
    for (jar, cause) in [("absent.jar", "Error opening zip file"), ("launcher.jar", "Premain-Class")] {
        let refused = run(Vm::Peaberry, &format!("-javaagent:{jar} -cp classes Agent"));
        assert!(refused.code == 1 && refused.stderr.contains(jar) && refused.stderr.contains(cause), "{refused}");
    }
}

#[test]
fn a_made_home_runs_its_tools_on_peaberry() {
    let (home, directory) = (MadeHome::make(), show().working_directory());
    let run = Run::of(home.tool("java").current_dir(&directory).args([
        "-cp",
        "classes",
        "Show",
        "java.vm.name",
        "java.home",
    ]));
    assert_in_order(&run.successful().stdout, &["Peaberry", &format!("\n{}\n", home.path.display())]);
    let run = Run::of(home.tool("javap").current_dir(&directory).args(["-J--show-version", "classes/Show.class"]));
    assert_in_order(&run.successful().stdout, &["Peaberry", "public class Show"]);
    let again = Run::of(Vm::Peaberry.command().arg("--make-java-home").arg(&home.path));
    assert!(again.code == 1 && again.stderr.contains("not empty"), "{again}");
}

#[test]
fn the_stock_launcher_loads_libjvm() {
    let directory = show().working_directory();
    let mut java = Vm::HotSpot.command();
    java.current_dir(&directory).arg(format!("-XXaltjvm={}", libjvm().parent().unwrap().display()));
    assert!(Run::of(java.args(["-cp", "classes", "Show", "java.vm.name"])).successful().stdout.starts_with("Peaberry"));
}

pub fn embed(options: &[&str]) -> Run {
    let directory = tempfile::tempdir().unwrap();
    let (executable, mut cc) = (directory.path().join("embed"), Command::new("cc"));
    for include in ["include", "include/linux"] {
        cc.arg("-I").arg(jdk().home.join(include));
    }
    cc.args(["-Wall", "-Werror", "-pthread", "-o"])
        .arg(&executable)
        .arg(repository().join("tests/vm/platform/embed.c"));
    Run::of(cc.arg("-ldl")).successful();
    Run::of(Vm::command_at(&executable).arg(libjvm()).args(options)).successful()
}

#[test]
fn a_c_program_embeds_the_vm() {
    let expected = "before 0\ncreate 0\nafter 1 1\njava.vm.name=Peaberry 64-Bit VM for OpenJDK\nhandler replaced\n\
                    SIGPIPE arrived 1\nhook saw the log 1\nattach 0\ngiven=yes\ndetach 0\nagain -5\ndestroy 0\ndetach -1\n";
    assert_eq!(embed(&["-verbose:class"]).stdout, expected);
}

#[test]
fn a_fault_in_a_library_leaves_a_report() {
    let program = program("Crash");
    let directory = program.working_directory();
    let run = Run::of(&mut program.command(Vm::Peaberry, &["-XX:ErrorFile=report.log"], directory.path()));
    assert!(run.code == -libc::SIGABRT && run.stderr.contains("report.log"), "{run}");
    let report = fs::read_to_string(directory.path().join("report.log")).unwrap();
    let expected =
        ["SIGSEGV", "Java_Crash_fault", &jdk().version, "-XX:ErrorFile", "Native stack", "Crash.main(Crash.java:8)"];
    assert_in_order(&report, &expected);
}

#[test]
fn a_fault_in_compiled_code_reports_the_frames_of_both_tiers() {
    let source = r#"public class Wild {
        static int peek(sun.misc.Unsafe unsafe, long address) { return unsafe.getInt(address); }
        public static void main(String[] arguments) throws Exception {
            var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            var unsafe = (sun.misc.Unsafe) field.get(null);
            long address = unsafe.allocateMemory(4);
            for (int i = 0; i <= 50_000; i++) peek(unsafe, i < 50_000 ? address : 8);
        } }"#;
    let options = ["-Xbatch", "-XX:CompileCommand=exclude,Wild::main", "-XX:+ErrorFileToStdout"];
    let run = Program::from_source("Wild", source).run(Vm::Peaberry, &options);
    assert_in_order(&run.stdout, &["the compiled code of Wild.peek", "at Wild.peek(", "at Wild.main(Wild.java:8)"]);
}

#[test]
fn limits_are_honoured() {
    let source = r#"public class Limits { public static void main(String[] arguments) {
        System.out.println(Runtime.getRuntime().availableProcessors());
        try { java.nio.ByteBuffer.allocateDirect(2 << 20); } catch (OutOfMemoryError e) { System.out.println("direct"); }
        try { System.out.println(new long[1 << 24].length); } finally { System.out.println("went on"); } } }"#;
    let options =
        ["-XX:ActiveProcessorCount=7", "-XX:MaxDirectMemorySize=1m", "-Xmx32m", "-XX:+ExitOnOutOfMemoryError"];
    let [expected, actual] =
        [Vm::HotSpot, Vm::Peaberry].map(|vm| Program::from_source("Limits", source).run(vm, &options));
    assert_eq!(expected.code, 3, "{expected}");
    actual.compare(&expected).unwrap_or_else(|difference| panic!("{difference}"));
}

#[test]
fn the_first_out_of_memory_error_dumps_the_heap_and_runs_a_command() {
    let source = r#"public class Greedy { public static void main(String[] arguments) {
        for (int i = 0; i < 2; i++) try { System.out.println(new long[1 << 24]); }
        catch (OutOfMemoryError e) { System.out.println("caught"); } } }"#;
    let program = Program::from_source("Greedy", source);
    let directory = program.working_directory();
    let options = ["-Xmx32m", "-XX:+HeapDumpOnOutOfMemoryError", "-XX:OnOutOfMemoryError=head -c 18 java_pid%p.hprof"];
    let run = Run::of(&mut program.command(Vm::Peaberry, &options, directory.path())).successful();
    assert_in_order(&run.stdout, &["Heap dump file created", "Executing", "JAVA PROFILE 1.0.2caught\ncaught\n"]);
}

#[test]
fn the_jdks_tools_attach() {
    let program = program("Deadlock");
    let directory = program.working_directory();
    let process = Process::start(&mut program.command(Vm::Peaberry, &[], directory.path()), &[]);
    process.await_output("ready");
    let id = process.id().to_string();
    let tool = |name, arguments: &[&str]| Run::of(Vm::command_at(&jdk().tool(name)).args(arguments));
    let runs = [
        (tool("jstack", &["-l", &id]), "Found 1 deadlock"),
        (tool("jmap", &["-histo", &id]), "ReentrantLock$NonfairSync"),
        (tool("jcmd", &[&id, "VM.system_properties"]), "java.vm.name=Peaberry"),
        (tool("jcmd", &[&id, "VM.log"]), "no diagnostic command VM.log"),
        (tool("jcmd", &[&id, "Thread.print", "-x"]), "Unknown argument '-x'"),
        (tool("jcmd", &[&id, "GC.heap_dump", "my heap"]), "Unknown argument 'heap'"),
        (tool("jcmd", &[&id, "GC.heap_dump", "\"my heap\""]), "Heap dump file created"),
        (tool("jcmd", &[&id, "GC.heap_dump", "\"my heap\""]), "Unable to create"),
        (tool("jcmd", &[&id, "GC.heap_dump", "-gz=10", "other"]), "out of range"),
        (tool("jcmd", &[&id, "GC.heap_dump", "-gz=1", "-overwrite", "\"my heap\""]), "Heap dump file created"),
        (tool("jcmd", &[&id, "help", "GC.heap_dump"]), "-gz=level"),
        (tool("jinfo", &["-flag", "UsePerfData", &id]), "-XX:+UsePerfData"),
        (tool("jps", &[]), &format!("{id} Deadlock")),
        (tool("jstat", &["-gccause", &id]), "System.gc()"),
    ];
    assert!(fs::read(directory.path().join("my heap")).unwrap().starts_with(&[0x1f, 0x8b]));
    process.signal(libc::SIGTERM);
    assert_eq!(process.finish().stdout, "ready\nhook ran\n");
    assert!(!Path::new(&format!("/tmp/.java_pid{id}")).exists());
    assert!(
        fs::read_dir("/tmp").unwrap().flatten().all(|folder| !folder
            .file_name()
            .to_string_lossy()
            .starts_with("hsperfdata_")
            || !folder.path().join(&id).exists())
    );
    for (run, expected) in runs {
        assert!(!run.lines_with(&[expected]).is_empty(), "{run}");
    }
}

#[test]
fn tools_attach_without_signals() {
    let program = program("Deadlock");
    let directory = program.working_directory();
    let process = Process::start(&mut program.command(Vm::Peaberry, &["-Xrs"], directory.path()), &[]);
    process.await_output("ready");
    let run = Run::of(Vm::command_at(&jdk().tool("jcmd")).args([&process.id().to_string(), "Thread.print"]));
    process.signal(libc::SIGKILL);
    fs::remove_file(format!("/tmp/.java_pid{}", process.id())).unwrap();
    assert!(process.finish().code == -libc::SIGKILL && run.stdout.contains("Found 1 deadlock"), "{run}");
}

#[test]
fn threads_are_dumped_while_the_heap_is_full() {
    let source = r#"public class Full { static Object[] chain; public static void main(String[] arguments) throws Exception {
        byte[] ready = "ready\n".getBytes();
        java.io.FileOutputStream out = new java.io.FileOutputStream(java.io.FileDescriptor.out);
        for (int size : new int[] {1000, 1}) try { while (true) { Object[] link = new Object[size]; link[0] = chain; chain = link; } }
        catch (OutOfMemoryError e) { }
        out.write(ready);
        while (true) try { Thread.sleep(100); } catch (OutOfMemoryError e) { } } }"#;
    let program = Program::from_source("Full", source);
    let directory = program.working_directory();
    let process = Process::start(&mut program.command(Vm::Peaberry, &["-Xmx16m"], directory.path()), &[]);
    process.await_output("ready");
    process.signal(libc::SIGQUIT);
    process.await_output("at Full.main");
    let run = Run::of(Vm::command_at(&jdk().tool("jstack")).arg(process.id().to_string()));
    process.signal(libc::SIGKILL);
    fs::remove_file(format!("/tmp/.java_pid{}", process.id())).unwrap();
    assert!(process.finish().code == -libc::SIGKILL && run.stdout.contains("at Full.main"), "{run}");
}

#[test]
fn the_count_of_processors_follows_the_affinity() {
    let source = r#"public class Affinity { public static void main(String[] arguments) throws Exception {
        Runtime.getRuntime().availableProcessors();
        String narrow = "taskset -apc $(taskset -pc $PPID | sed 's/.*: //; s/[,-].*//') $PPID";
        new ProcessBuilder("sh", "-c", narrow).start().waitFor();
        Thread.sleep(100);
        System.out.println(Runtime.getRuntime().availableProcessors()); } }"#;
    assert_eq!(Program::from_source("Affinity", source).run(Vm::Peaberry, &[]).successful().stdout, "1\n");
}

#[test]
fn the_jmx_agent_serves_remote_clients() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let settings = [&format!("port={port}"), "host=127.0.0.1", "authenticate=false", "ssl=false"];
    let settings = settings.map(|setting| format!("-Dcom.sun.management.jmxremote.{setting}"));
    let options: Vec<&str> =
        settings.iter().map(String::as_str).chain(["-Djava.rmi.server.hostname=127.0.0.1"]).collect();
    let run = program("Remote").run(Vm::Peaberry, &options).successful();
    assert_in_order(&run.stdout, &["Peaberry", "Full thread dump", "at Remote.main"]);
}

/// HotSpot is no oracle here: it throws the error at a moment that it does not promise.
#[test]
fn touching_a_truncated_mapping_throws() {
    for options in [&["-Xint"][..], &["-Xbatch"], &["-Xbatch", "-XX:-TieredCompilation"]] {
        let run = program("TruncatedMapping").run(Vm::Peaberry, options).successful();
        assert_eq!(run.lines_with(&[": InternalError, then fine"]).len(), 28, "{options:?}: {run}");
    }
}

/// The flags that see to this take an unusual way: see `vm/core/build.rs`.
#[test]
#[cfg(target_arch = "x86_64")]
fn each_handler_of_the_interpreter_has_its_own_jump() {
    let mut objdump = std::process::Command::new("objdump");
    let code = Run::of(objdump.args(["-d", "-j", "peaberry_interpreter"]).arg(Vm::Peaberry.executable())).successful();
    assert!(code.lines_with(&["jmp ", "*%"]).len() > 100);
}
