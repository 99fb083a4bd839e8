//! Sharing a process with C code: floating-point modes, signal handlers, stacks, the end of the process, and mistakes.

use std::process::Command;

use peaberry_harness::{Program, Run, Vm, jdk, libjvm};

fn run_with(vm: Vm, options: &[&str], case: &str, prepare: impl FnOnce(&mut Command)) -> Run {
    let program = Program::named("tests/vm/beside_c/BesideC");
    let directory = program.working_directory();
    let mut command = program.command(vm, options, directory.path());
    prepare(command.arg(case));
    Run::of(&mut command)
}

pub fn run(options: &[&str], case: &str) -> Run {
    run_with(Vm::Peaberry, options, case, |_| {})
}

#[test]
fn java_and_c_each_keep_their_floating_point_mode() {
    for mode in ["-Xint", "-Xcomp"] {
        let expected = "subnormal: true\n0.3333333333333333 0.3333333333333333 true 4.2E-322\n";
        assert_eq!(run(&[mode], "arithmetic").successful().stdout, expected);
    }
}

/// The library installs a handler for faults, and then meets one.
pub fn run_with_libjsig(options: &[&str]) -> Run {
    let library = jdk().library_directory().join("libjsig.so");
    run_with(Vm::Peaberry, options, "handler", |command| _ = command.env("LD_PRELOAD", library))
}

#[test]
fn with_libjsig_a_library_gets_only_its_own_faults() {
    assert_eq!(run_with_libjsig(&["-Xbatch"]).successful().stdout, "caught 4\nthe library's handler\n");
}

#[test]
fn no_java_code_runs_during_exit_handlers() {
    let alternative = format!("-XXaltjvm={}", libjvm().parent().unwrap().display());
    for case in ["return", "exit", "halt"] {
        for (launcher, options) in [(Vm::Peaberry, &[][..]), (Vm::HotSpot, &[&*alternative])] {
            let run = run_with(launcher, options, case, |_| {}).successful();
            assert_eq!(run.stdout, "torn down; attaching gives -1\n", "{case} {options:?}");
        }
    }
}

#[test]
fn global_references_take_no_class_space() {
    assert_eq!(run(&[], "globals").successful().stdout, "0\n");
}

#[test]
fn c_code_on_a_virtual_thread_has_a_guarded_stack() {
    if jdk().release.feature >= 21 {
        let run = run(&[], "stacks");
        assert_eq!((run.stdout.as_str(), run.code), ("true 100 0.3333333333333333\n", -libc::SIGSEGV), "{run}");
    }
}

#[test]
fn mistakes_in_jni_calls_are_reported_as_hotspot_reports_them() {
    let cases = "none pending unchecked descriptor deleted wrong-delete null-class not-a-class not-a-string not-an-array \
                 element-type not-throwable field-type static-field null-object wrong-class other-thread critical";
    let options = ["-Xcheck:jni", "-XX:-CreateCoredumpOnCrash"];
    let gist = |run: &Run| {
        let mut lines = run.stdout.lines().filter(|line| !line.contains("MXCSR"));
        // From JDK 22 on, HotSpot no longer warns of calls in a critical region.
        let first = lines.next().filter(|line| !line.starts_with("Warning: Calling other")).unwrap_or("went on");
        (first.to_owned(), run.code == 0)
    };
    let gists =
        |vm| cases.split(' ').map(|case| (case, gist(&run_with(vm, &options, case, |_| {})))).collect::<Vec<_>>();
    let differences: Vec<_> = gists(Vm::Peaberry).into_iter().zip(gists(Vm::HotSpot)).filter(|(a, b)| a != b).collect();
    assert!(differences.is_empty(), "{differences:#?}");
    assert!(run(&options, "critical").stdout.starts_with("Warning: Calling other JNI functions"));
    let overrun = run(&options, "overrun");
    assert!(overrun.stdout.contains("ReleaseIntArrayElements: failed bounds check\n\tat BesideC.misuse"), "{overrun}");
}

#[test]
fn correct_jni_code_passes_the_checks() {
    let program = Program::named("tests/programs/platform/NativeInterface");
    let run = program.run(Vm::Peaberry, &["-Xcheck:jni"]).successful();
    let is_warning = |line: &&str| line.starts_with("WARNING in native method") || line.starts_with("\tat ");
    let lines = |run: &Run| run.stdout.lines().filter(|line| !is_warning(line)).map(String::from).collect::<Vec<_>>();
    assert_eq!(lines(&run), lines(&program.reference()));
}
