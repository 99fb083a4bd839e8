//! Running out of a resource, and inputs of extreme size, under a cap on address space.

use std::path::Path;

use peaberry_harness::{Program, Run, Vm, jdk};

const FOUR_GIGABYTES: &str = "-v 4194304";

/// The script finds the command line in `$0` and `$@`.
#[track_caller]
fn in_shell(program: &Program, options: &[&str], script: &str) -> Run {
    let directory = program.working_directory();
    let java = program.command(Vm::Peaberry, options, directory.path());
    let mut shell = Vm::command_at(Path::new("sh"));
    shell.current_dir(&directory).args(["-c", script]);
    Run::of(shell.arg(java.get_program()).args(java.get_args())).successful()
}

/// Runs one case of a program under `ulimit`.
#[track_caller]
fn run(ulimit: &str, name: &str, options: &[&str], case: &str) -> Run {
    let program = Program::named(&format!("tests/vm/exhaustion/{name}"));
    in_shell(&program, options, &format!(r#"ulimit {ulimit} && exec "$0" "$@" {case}"#))
}

#[track_caller]
fn goes_on_after(error: &str, ulimit: &str, options: &[&str], case: &str) {
    let run = run(ulimit, "Resources", options, case);
    assert_eq!((run.lines_with(&[error]).len(), run.stdout.lines().last()), (2, Some("went on")), "{run}");
}

#[test]
fn heap() {
    goes_on_after("java.lang.OutOfMemoryError: Java heap space", FOUR_GIGABYTES, &["-Xmx32m"], "heap");
}

#[test]
fn stack() {
    goes_on_after("java.lang.StackOverflowError", FOUR_GIGABYTES, &[], "stack");
}

#[test]
fn direct_memory() {
    goes_on_after("OutOfMemoryError: Cannot reserve", FOUR_GIGABYTES, &["-XX:MaxDirectMemorySize=8m"], "direct");
}

#[test]
fn threads() {
    goes_on_after("OutOfMemoryError: unable to create native thread", FOUR_GIGABYTES, &["-Xss16m"], "threads");
}

#[test]
fn file_descriptors() {
    goes_on_after("Too many open files", "-n 64", &["-Xbatch"], "files");
}

#[test]
fn the_soft_limit_on_open_files_is_raised() {
    assert_eq!(run("-Sn 64", "Resources", &[], "some-files").stdout, "none\nnone\nwent on\n");
}

#[test]
fn address_space_is_reserved_without_being_committed() {
    for (ulimit, option) in [("-d 500000", "-Xmx4g"), ("-d 500000", "-Xmx30g"), ("-d unlimited", "-XX:MaxRAM=128g")] {
        assert_eq!(run(ulimit, "Resources", &[option], "some-files").stdout, "none\nnone\nwent on\n");
    }
}

#[test]
fn methods_are_compiled_where_no_file_may_grow() {
    let program = Program::named("tests/vm/exhaustion/Resources");
    let options = ["-Xcomp", "-XX:+PrintCompilation"];
    let run = in_shell(&program, &options, r#"(ulimit -f 0 && exec "$0" "$@" some-files) | cat"#);
    assert!(!run.lines_with(&["compiled", "Resources::main"]).is_empty(), "{run}");
}

#[test]
fn virtual_threads_run_in_a_limited_address_space() {
    let source = r#"public class Many { public static void main(String[] arguments) throws Exception {
        var done = new java.util.concurrent.atomic.AtomicInteger();
        try (var executor = java.util.concurrent.Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < 20_000; i++) executor.submit(() -> { Thread.sleep(200); return done.incrementAndGet(); });
        }
        System.out.println(done); } }"#;
    for ulimit in [FOUR_GIGABYTES, "-d 1000000"].into_iter().filter(|_| jdk().release.feature >= 21) {
        let script = format!(r#"ulimit {ulimit} && exec "$0" "$@""#);
        assert_eq!(in_shell(&Program::from_source("Many", source), &["-Xmx256m"], &script).stdout, "20000\n");
    }
}

#[test]
fn the_vm_goes_on_when_it_cannot_write() {
    let program = Program::named("tests/vm/exhaustion/Resources");
    let options =
        ["-Xbatch", "-verbose:class", "-XX:+PrintCompilation", "-Djdk.module.path=ignored", "-Xlog:gc:stderr"];
    in_shell(&program, &options, r#"exec "$0" "$@" some-files >/dev/full 2>&1"#);
    let piped = in_shell(&program, &options, r#"exec 3>&1; { "$0" "$@" some-files 2>&1; echo $? >&3; } | true"#);
    assert_eq!(piped.stdout, "0\n");
}

#[test]
fn methods_stay_interpreted_when_the_code_cache_is_full() {
    let options = ["-Xcomp", "-XX:ReservedCodeCacheSize=32k", "-XX:+PrintCompilation"];
    let run = run(FOUR_GIGABYTES, "Resources", &options, "some-files");
    assert!(!run.lines_with(&["refused", "the code cache is full"]).is_empty(), "{run}");
    assert_eq!(run.lines_with(&["went on"]).len(), 1);
}

#[test]
fn extreme_inputs_work_or_are_refused_by_name() {
    for (case, outcome) in [
        ("classes", "2000"),
        ("interfaces", "1000"),
        ("recursive-loading", "java.lang.StackOverflowError"),
        ("method", "366664"),
        ("annotations", "java.lang.StackOverflowError"),
        ("archive", "java.lang.OutOfMemoryError"),
    ] {
        let run = run(FOUR_GIGABYTES, "Extremes", &["-Xbatch", "-Xmx128m"], case);
        assert_eq!(run.stdout, format!("{outcome}\nwent on\n"), "{case}");
    }
}
