//! Runs every Java program in each execution mode and compares it with the JDK's own `java`.

use libtest_mimic::{Arguments, Trial};
use peaberry_harness::{Program, Vm, compile_all};

/// Where the programs are, and the prefix of their tests' names.
const DIRECTORIES: [(&str, &str); 3] =
    [("tests/programs", ""), ("bench/programs", "applications/"), ("bench/startup", "startup/")];

const MODES: [(&str, &[&str]); 4] =
    [("default", &[]), ("int", &["-Xint"]), ("batch", &["-Xbatch", "-XX:-TieredCompilation"]), ("comp", &["-Xcomp"])];

/// These also run twice with a cache of their own. The mode `default` has one that all programs fill.
const WARM_FOLDERS: [&str; 3] = ["agents/", "compiled/", "linking/"];

/// Each mode that the program runs in, with its options.
fn modes(program: &Program) -> Vec<(String, Vec<String>)> {
    let chosen = program.directive("modes");
    assert!(chosen.iter().all(|name| MODES.iter().any(|mode| mode.0 == *name)), "{}: unknown mode", program.name);
    let mut modes = Vec::new();
    for (name, options) in MODES.iter().filter(|mode| chosen.is_empty() || chosen.contains(&mode.0)) {
        modes.push((name.to_string(), options.iter().map(|option| option.to_string()).collect()));
    }
    if let Some(interval) = program.directive("gc-stress").first() {
        let stress = format!("-XX:GCStress={interval}");
        modes.push(("gc-stress".into(), vec!["-Xbatch".into(), stress.clone()]));
        let options = ["-XX:+GCContinuously", "-XX:ParallelGCThreads=3", "-XX:ObjectAlignmentInBytes=32", &stress];
        modes.push(("gc-continuous".into(), options.map(String::from).into()));
    }
    modes
}

fn main() {
    let arguments = Arguments::from_args();
    let (mut trials, mut needed) = (Vec::new(), Vec::new());
    for (directory, prefix) in DIRECTORIES {
        for (path, program) in Program::discover(directory).into_iter().filter(|found| found.1.suits_jdk()) {
            let first = trials.len();
            for (mode, options) in modes(&program) {
                let program = program.clone();
                trials.push(Trial::test(format!("{prefix}{path}::{mode}"), move || {
                    Ok(program.check(&options.iter().map(String::as_str).collect::<Vec<_>>())?)
                }));
            }
            if WARM_FOLDERS.iter().any(|folder| path.starts_with(folder))
                && modes(&program).iter().any(|mode| mode.0 == "batch")
            {
                let program = program.clone();
                trials.push(Trial::test(format!("{prefix}{path}::warm"), move || {
                    let folder = tempfile::tempdir()?;
                    let option = format!("-XX:CacheDirectory={}", folder.path().display());
                    Ok((0..2).try_for_each(|_| program.check(&["-Xbatch", "-XX:+VerifyCache", &option]))?)
                }));
            }
            if !arguments.list && trials[first..].iter().any(|trial| !arguments.is_filtered_out(trial)) {
                needed.push(program);
            }
        }
    }
    if !needed.is_empty() {
        Vm::Peaberry.executable();
        compile_all(&needed);
    }
    libtest_mimic::run(&arguments, trials).exit();
}
