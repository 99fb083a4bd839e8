//! Command lines as people type them, compared with the JDK's own launcher.

mod fixtures;

use std::process::Command;

use peaberry_harness::{Process, Run, Vm, jdk};

/// `line` is read by the shell, with wildcards off and `java` standing for the VM.
fn shell(vm: Vm, line: &str) -> Command {
    let (java, mut shell) = (vm.command(), Command::new("sh"));
    for (variable, value) in java.get_envs() {
        match value {
            Some(value) => shell.env(variable, value),
            None => shell.env_remove(variable),
        };
    }
    shell.current_dir(fixtures::directory()).env("VM", java.get_program());
    shell.args(["-fc", &line.replacen("java", r#"exec "$VM""#, 1)]);
    shell
}

/// Checks that both VMs print the same and exit with `code`, and returns Peaberry's run.
#[track_caller]
fn same(line: &str, code: i32) -> Run {
    let [expected, actual] = [Vm::HotSpot, Vm::Peaberry].map(|vm| Run::of(&mut shell(vm, line)));
    assert!(expected.code == code, "{line}\non HotSpot: {expected}");
    actual.compare(&expected).unwrap_or_else(|difference| panic!("{line}\n{difference}"));
    actual
}

#[track_caller]
fn all_succeed(lines: &[&str]) {
    for line in lines {
        same(line, 0);
    }
}

#[track_caller]
fn peaberry(line: &str) -> Run {
    Run::of(&mut shell(Vm::Peaberry, line))
}

#[test]
fn class_path() {
    all_succeed(&[
        "java -cp classes app.Show one '' 'two words' -Da=late '*' @literal",
        "java -classpath missing.jar:classes/:lib/dep.jar app/Show",
        "java --class-path missing --class-path=classes app.Show",
        "CLASSPATH=classes:lib/dep.jar java app.Show",
        "CLASSPATH=lib/dep.jar java -cp classes app.Show",
        "java Here",
        "java -cp classes:lib/* app.Show",
        "java -cp lib/dep.jar::classes Here",
        "java -cp 'my café 日本/classes' -Da=é app.Show",
        "java -Xbootclasspath/a:lib/dep.jar -cp classes app.Show",
        r#"java -cp classes app.Show "$(printf 'not \377 UTF-8')" 😀"#,
        "LC_ALL=C java -cp classes -Da=é app.Show é",
    ]);
}

#[test]
fn jars() {
    all_succeed(&[
        "java -cp multi.jar -jar app.jar -jar argument",
        "java -cp classes:multi.jar app.Show",
        "java -jar stored.jar",
        "java -jar zip64.jar",
        "java -jar prefixed.jar",
        "java -jar opens.jar",
        "java -jar 'my café 日本/app.jar' naïve 日本語",
        "java -jar app.jar < app.jar",
    ]);
}

#[test]
fn options_from_files_and_variables() {
    all_succeed(&[
        "java @options.txt @main.txt last",
        r#"JDK_JAVA_OPTIONS='-Da="x y" -Db=env --class-path classes' java -Db=line app.Show"#,
        "JAVA_TOOL_OPTIONS='-Da=tool -Db=tool -Xmx64m' java -Db=line -Dheap=64 -jar app.jar",
        "_JAVA_OPTIONS=-Da=last java -Da=line -jar app.jar",
    ]);
    same("java -Da -Db=first '-Db=x=y z' -Dexit=7 -jar app.jar", 7);
}

#[test]
fn vm_options() {
    all_succeed(&[
        "java -ea -jar app.jar",
        "java -enableassertions:app... -da:app.Show -esa -jar app.jar",
        "java -Xms16m -Xmx1G -Xmx96M -Xss512k -Dheap=96 -jar app.jar",
        "java -Xms8192K -Xmx67108864 -Xmn8m -Xss64m -Dheap=64 -Ddepth=100000 -jar app.jar",
        "java -server -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:+UseStringDeduplication -XX:+ExitOnOutOfMemoryError \
         -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=. -XX:MaxMetaspaceSize=256m -XX:MaxRAMPercentage=75.0 \
         -XX:MaxDirectMemorySize=64m -Xlog:gc*:file=gc.log:time,tags:filecount=2,filesize=1m -jar app.jar",
        "java -XX:+TieredCompilation -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xshare:auto -Xint -jar app.jar",
        "java -XX:CompileCommand=quiet -XX:CompileCommand=exclude,app.Show::* -jar app.jar",
        "java -XX:+IgnoreUnrecognizedVMOptions -XX:MaxPermSize=1g -XX:MaxHeapSize=80m -Dheap=80 -jar app.jar",
    ]);
}

#[test]
fn modules_and_source_files() {
    all_succeed(&[
        "java --add-opens java.base/java.lang=ALL-UNNAMED --add-modules=java.sql -jar app.jar",
        "java -p modules -m greeter/mod.Greet hello",
        "java --module-path=missing:lib --add-modules dep -cp classes app.Show",
        "java --patch-module java.logging=lib/dep.jar -cp classes app.Show",
        "java -cp lib/dep.jar -Da=source app/Show.java argument",
        "java --source 17 script argument",
    ]);
}

#[test]
fn questions() {
    all_succeed(&[
        "java --list-modules",
        "java -p modules --describe-module greeter",
        "java -p modules --validate-modules",
        "java --dry-run Here",
    ]);
    same("java -d absent", 1);
    let banner = peaberry("java -version").successful();
    assert!(banner.stdout.is_empty() && banner.stderr.contains(&format!("version \"{}", jdk().version)), "{banner}");
    assert_eq!(peaberry("java --show-version Here").lines_with(&["Peaberry", "mixed mode"]).len(), 1);
    assert!(peaberry("java --help").successful().stdout.contains("--class-path"));
    assert!(peaberry("java -XshowSettings:properties -version").stderr.contains("java.vm.name = Peaberry"));
    assert!(!peaberry("java -verbose:class Here").lines_with(&["[class,load]", "Here"]).is_empty());
}

#[test]
fn instance_main_methods() {
    // They came as a preview in 21.
    let (options, code) = match jdk().release.feature {
        17 => ("", 1),
        21 => ("--enable-preview", 0),
        _ => ("", 0),
    };
    for class in ["Instance", "InstanceWithoutArguments", "StaticWithoutArguments"] {
        same(&format!("java {options} -cp classes 'app.Mains${class}' argument"), code);
    }
}

#[test]
fn failures_of_the_main_class() {
    for class in ["Throws", "FailsToInitialise"] {
        let line = format!("java -cp classes 'app.Mains${class}'");
        assert_eq!(same(&line, 1).stderr, Run::of(&mut shell(Vm::HotSpot, &line)).stderr);
    }
}

#[test]
fn termination_runs_the_shutdown_hooks() {
    let process = Process::start(&mut shell(Vm::Peaberry, "java -cp classes app.Serve"), &[]);
    process.await_output("ready");
    process.signal(libc::SIGTERM);
    let run = process.finish();
    assert_eq!((run.code, run.stdout.as_str()), (143, "ready\nhook ran\n"));
}

#[test]
fn mistakes_name_their_cause() {
    for (line, cause) in [
        ("java", "Usage"),
        ("java -cp classes app.Shwo", "app.Shwo"),
        ("java Here.class", "Here.class"),
        ("java -cp lib/dep.jar dep.Dep", "Main method"),
        ("java -cp classes/app Show", "app/Show"),
        ("java -jar absent.jar", "Unable to access jarfile absent.jar"),
        ("java -jar corrupt.jar", "Invalid or corrupt jarfile"),
        ("java -jar lib/dep.jar", "manifest"),
        ("java -cp future Here", "version"),
        ("java -cp", "-cp"),
        ("java --frobnicate Here", "--frobnicate"),
        ("java -XX:+Frobnicate Here", "Frobnicate"),
        ("java -Xmx2GB Here", "-Xmx2GB"),
        ("java @absent.txt Here", "absent.txt"),
    ] {
        let run = same(line, 1);
        assert!(run.stderr.contains(cause), "{line}\n{run}");
    }
    same("java --add-modules absent Here", 1);
    let homeless = peaberry("JAVA_HOME=/nonexistent java Here");
    assert!(homeless.code == 1 && homeless.stderr.contains("install JDK"), "{homeless}");
}
