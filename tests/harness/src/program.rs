//! A Java program in this repository, and the directives at its top. `docs/testing.md` describes the format.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::{Cost, Process, Run, Vm, cache, class_path_of, compile, jdk, repository};

/// `Name.java`, or a directory `Name` with `Name.java` or `program.txt` and whatever else it needs.
#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    path: PathBuf,
    /// The leading comment, without the slashes.
    header: Vec<String>,
    /// Changes with the JDK, the program's files and the support classes.
    pub(crate) fingerprint: u64,
}

impl Program {
    /// The program at `path` in the repository, without `.java`: `tests/programs/linking/Nestmates`.
    pub fn named(path: &str) -> Self {
        let path = repository().join(path);
        let found = Self::at(&path).or_else(|| Self::at(&path.with_extension("java")));
        found.unwrap_or_else(|| panic!("there is no program {}", path.display()))
    }

    /// A program of one file, whose main class is `name`. It may have directives and use the support classes.
    pub fn from_source(name: &str, source: &str) -> Self {
        let directory = cache::entry("sources", source);
        fs::create_dir_all(&directory).unwrap();
        let path = directory.join(name).with_extension("java");
        cache::text(&path, || source.into());
        Self::at(&path).unwrap()
    }

    /// Every program below `directory` in the repository, each with its path from there.
    pub fn discover(directory: &str) -> Vec<(String, Self)> {
        let root = repository().join(directory);
        let (mut pending, mut found) = (vec![root.clone()], Vec::new());
        while let Some(path) = pending.pop() {
            match Self::at(&path) {
                Some(program) => {
                    found.push((path.strip_prefix(&root).unwrap().with_extension("").display().to_string(), program));
                }
                None => pending.extend(fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path())),
            }
        }
        found.sort_by(|a, b| a.0.cmp(&b.0));
        found
    }

    fn at(path: &Path) -> Option<Self> {
        let name = path.file_stem()?.to_str()?.to_owned();
        let header = match fs::read_to_string(path.join("program.txt")) {
            Ok(text) => text.lines().map(String::from).collect(),
            Err(_) => {
                let main = if path.is_dir() { path.join(&name).with_extension("java") } else { path.into() };
                let source = fs::read_to_string(&main).ok().filter(|_| main.extension() == Some("java".as_ref()))?;
                source.lines().map_while(|line| line.strip_prefix("//")).map(|line| line.trim().into()).collect()
            }
        };
        let mut program = Self { name, path: path.into(), header, fingerprint: 0 };
        let mut hasher = DefaultHasher::new();
        (&jdk().home, &jdk().runtime_version).hash(&mut hasher);
        for file in [cache::files(path), cache::files(&program.support())].concat() {
            (&file, fs::read(&file).unwrap()).hash(&mut hasher);
        }
        program.fingerprint = hasher.finish();
        Some(program)
    }

    /// The words after `key:` in the header, from every line that has it.
    pub fn directive(&self, key: &str) -> Vec<&str> {
        let values = self.header.iter().filter_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
        values.flat_map(str::split_whitespace).collect()
    }

    fn number(&self, key: &str) -> Option<i32> {
        self.directive(key).first().map(|word| word.parse().unwrap_or_else(|_| panic!("{}: bad {key}", self.name)))
    }

    /// Whether the JDK is within `jdk:` and `max-jdk:`.
    pub fn suits_jdk(&self) -> bool {
        (self.number("jdk").unwrap_or(0)..=self.number("max-jdk").unwrap_or(i32::MAX))
            .contains(&(jdk().release.feature as i32))
    }

    pub(crate) fn sources(&self, extension: &str) -> Vec<PathBuf> {
        let wanted = |file: &PathBuf| file.extension() == Some(extension.as_ref()) && !file.starts_with(self.input());
        cache::files(&self.path).into_iter().filter(wanted).collect()
    }

    /// Classes that are compiled with any program that mentions them.
    pub(crate) fn support(&self) -> PathBuf {
        let is_benchmark = self.path.starts_with(repository().join("bench"));
        repository().join(if is_benchmark { "bench/support" } else { "tests/support" })
    }

    /// The main class of the benchmark kernels, which they do not mention.
    pub(crate) fn harness(&self) -> Option<PathBuf> {
        Some(self.support().join("Harness.java")).filter(|harness| harness.exists())
    }

    fn input(&self) -> PathBuf {
        self.path.join("input")
    }

    pub(crate) fn libraries(&self) -> String {
        class_path_of(&self.directive("libraries"))
    }

    /// A fresh working directory with the program's input files, and its class files in `classes`.
    pub fn working_directory(&self) -> TempDir {
        let directory = tempfile::tempdir().unwrap();
        cache::copy_tree(&self.input(), directory.path());
        cache::copy_tree(&compile::classes(self), &directory.path().join("classes"));
        directory
    }

    /// The command that runs the program in a working directory. `options` come after its own, and so win.
    pub fn command(&self, vm: Vm, options: &[&str], directory: &Path) -> Command {
        let mut command = vm.command();
        let class_path = format!("classes:{}", self.libraries());
        command.current_dir(directory).args(["-cp", class_path.trim_end_matches(':')]);
        command
            .args((!self.sources("c").is_empty()).then(|| format!("-Djava.library.path=classes/{}", vm.c_compiler())));
        command.args(self.directive("options")).args(options);
        command.args(self.directive(if vm == Vm::Peaberry { "peaberry-options" } else { "hotspot-options" }));
        let words = self.directive("command");
        command.args(words.is_empty().then_some(&self.name)).args(words).args(self.directive("arguments"));
        command
    }

    /// Runs the program, whatever the outcome. This is the way to a log such as that of `-XX:+PrintCompilation`.
    pub fn run(&self, vm: Vm, options: &[&str]) -> Run {
        let directory = self.working_directory();
        let input = self.directive("stdin").first().map(|file| fs::read(self.input().join(file)).unwrap());
        let process = Process::start(&mut self.command(vm, options, directory.path()), &input.unwrap_or_default());
        match self.number("time-limit") {
            Some(seconds) => process.with_time_limit(Duration::from_secs(seconds as u64)).finish(),
            None => process.finish(),
        }
    }

    /// HotSpot's standard output and exit code. It must print something and exit as `exit:` says, so that a broken
    /// program cannot pass unnoticed.
    pub fn reference(&self) -> Run {
        let code = self.number("exit").unwrap_or(0);
        let stdout = cache::text(&cache::entry("reference", self.fingerprint), || {
            let run = self.run(Vm::HotSpot, &[]);
            assert!(run.code == code && !run.stdout.is_empty(), "{} fails or is silent on HotSpot: {run}", self.name);
            run.stdout
        });
        Run { code, stdout, stderr: String::new(), cost: Cost::default() }
    }

    /// Runs the program on Peaberry and compares it with HotSpot.
    pub fn check(&self, options: &[&str]) -> Result<(), String> {
        let expected = self.reference();
        self.run(Vm::Peaberry, options).compare(&expected)
    }
}
