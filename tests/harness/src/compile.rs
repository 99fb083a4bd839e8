//! From sources to class files and JNI libraries.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Program, Run, Vm, cache, jdk, repository};

/// The warnings that point to mistakes even in programs that probe a VM, which use internal and doomed APIs on purpose.
const LINT: [&str; 3] = ["-Xlint:empty,overrides,varargs,-removal", "-XDignore.symbol.file", "-Werror"];

/// Compiles those of `programs` that are not in the cache, in one run of javac. A program that does not compile is
/// reported when it is used.
pub fn compile_all<'a>(programs: impl IntoIterator<Item = &'a Program>) {
    let mut seen = HashSet::new();
    let is_wanted = |program: &&Program| seen.insert(program.fingerprint) && !output(program).exists();
    let programs: Vec<_> = programs.into_iter().filter(is_wanted).collect();
    let jobs = cache::entry("classes", "jobs");
    let _lock = cache::lock(&jobs);
    let lines: String = programs.into_iter().filter_map(job).collect();
    if !lines.is_empty() {
        fs::write(&jobs, lines).unwrap();
        let mut java = Vm::HotSpot.command();
        java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]);
        Run::of(java.arg(repository().join("tests/harness/CompileAll.java")).arg(jobs)).successful();
    }
}

fn output(program: &Program) -> PathBuf {
    cache::entry("classes", program.fingerprint)
}

fn job(program: &Program) -> Option<String> {
    let output = output(program);
    let sources: Vec<_> = program.sources("java").iter().map(|source| source.display().to_string()).collect();
    if sources.is_empty() {
        fs::create_dir_all(&output).unwrap();
    }
    if output.exists() {
        return None;
    }
    let mut job = vec![output.display().to_string()];
    job.extend(["-g", "-proc:none", "-encoding", "UTF-8"].map(String::from));
    job.extend(LINT.map(String::from));
    job.extend(["-sourcepath".into(), program.support().display().to_string()]);
    job.extend(["-cp".into(), format!("{}:{}", output.display(), program.libraries())]);
    job.extend(program.harness().map(|harness| harness.display().to_string()));
    job.extend(program.directive("javac").into_iter().map(String::from).chain(sources));
    Some(job.join("\t") + "\n")
}

/// The directory that holds the program's classes, and `COMPILER/libNAME.so` for each `NAME.c`.
pub(crate) fn classes(program: &Program) -> PathBuf {
    let output = output(program);
    if !output.exists() {
        compile_all([program]);
    }
    let log = || fs::read_to_string(output.with_extension("log")).unwrap_or_default();
    assert!(output.exists(), "{} does not compile:\n{}", program.name, log());
    let _lock = cache::lock(&output);
    for source in program.sources("c") {
        for compiler in [Vm::HotSpot, Vm::Peaberry].map(Vm::c_compiler) {
            let library = output.join(&compiler).join(format!("lib{}.so", source.file_stem().unwrap().display()));
            if !library.exists() {
                fs::create_dir_all(output.join(&compiler)).unwrap();
                compile_library(&compiler, &source, &library);
            }
        }
    }
    output
}

fn compile_library(compiler: &str, source: &Path, library: &Path) {
    let mut cc = Command::new(compiler);
    for directory in ["include", "include/linux"] {
        cc.arg("-I").arg(jdk().home.join(directory));
    }
    cc.args(["-shared", "-fPIC", "-O1", "-pthread", "-Wall", "-Werror", "-o"]).args([library, source]);
    Run::of(&mut cc).successful();
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_program_may_be_named_twice() {
        let program = Program::from_source("Twice", &format!("class Twice {{}} // {:?}", SystemTime::now()));
        compile_all([&program, &program]);
        assert!(output(&program).join("Twice.class").exists());
    }
}
