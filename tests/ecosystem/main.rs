//! Build tools, frameworks and published test suites from Maven Central. Too slow for CI: `cargo test --test ecosystem`.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use peaberry_harness::{MadeHome, Process, Program, Run, class_path_of, copy_tree, jdk, repository};

fn run(command: &mut Command, input: &str) -> Run {
    Process::start(command, input.as_bytes()).with_time_limit(Duration::from_secs(900)).finish().successful()
}

macro_rules! programs {
    ($($test:ident: $name:literal,)*) => {$(
        #[test]
        fn $test() {
            Program::named(concat!("tests/ecosystem/programs/", $name)).check(&[]).unwrap_or_else(|difference| panic!("{difference}"));
        }
    )*};
}

programs! {
    async_profiler: "AsyncProfiles",
    block_hound: "BlockingCalls",
    mission_control: "MissionControl",
    spring_boot: "SpringBoot",
    netty: "NettyEcho",
    kotlin_compiler: "KotlinCompiler",
    commons_lang: "CommonsLang",
    commons_collections: "CommonsCollections",
}

/// Builds a project and runs its tests, so many, on a VM whose name starts with `vm`. Gives JaCoCo's figures.
fn coverage(name: &str, tests: u32, java_home: &Path, vm: &str) -> String {
    let project = tempfile::tempdir().unwrap();
    copy_tree(&repository().join("tests/ecosystem").join(name), project.path());
    let mut maven = Command::new("mvn");
    maven.current_dir(&project).env("JAVA_HOME", java_home).args(["--batch-mode", "verify", &format!("-Dvm={vm}")]);
    let run = run(&mut maven, "");
    assert!(run.stdout.contains(&format!("Tests run: {tests}, Failures: 0, Errors: 0")), "{run}");
    fs::read_to_string(project.path().join("target/site/jacoco/jacoco.csv")).unwrap()
}

#[test]
fn maven_with_surefire_and_jacoco() {
    let expected = coverage("maven", 4, &jdk().home, "OpenJDK");
    assert_eq!(coverage("maven", 4, &MadeHome::make().path, "Peaberry"), expected);
}

#[test]
fn spring_boot_tests_with_mocked_beans_and_jacoco() {
    let expected = coverage("spring", 2, &jdk().home, "OpenJDK");
    assert_eq!(coverage("spring", 2, &MadeHome::make().path, "Peaberry"), expected);
}

/// Needs `gradle` on the `PATH`.
#[test]
fn gradle_with_kotlin_and_mockk() {
    let (home, project) = (MadeHome::make(), tempfile::tempdir().unwrap());
    copy_tree(&repository().join("tests/ecosystem/gradle"), project.path());
    let mut gradle = Command::new("gradle");
    let run = run(gradle.current_dir(&project).env("JAVA_HOME", &home.path).args(["--no-daemon", "test"]), "");
    assert_eq!(run.lines_with(&["RatesTest", "PASSED"]).len(), 3, "{run}");
}

#[test]
fn jmh_forks_and_reports() {
    let (home, output) = (MadeHome::make(), tempfile::tempdir().unwrap());
    let class_path = class_path_of(&["org.openjdk.jmh:jmh-generator-annprocess:1.37"]) + ":.";
    let mut javac = home.tool("javac");
    javac.current_dir(&output).args(["-cp", &class_path, "-processorpath", &class_path, "-d", "."]);
    run(javac.arg(repository().join("tests/ecosystem/jmh/Sum.java")), "");
    let mut java = home.tool("java");
    java.current_dir(&output).args(["-cp", &class_path, "-Djmh.ignoreLock=true", "org.openjdk.jmh.Main"]);
    let run = run(java.args("-f 1 -wi 1 -w 1 -i 2 -r 1 -foe true -prof gc".split(' ')), "");
    assert_eq!(run.lines_with(&["Sum.sum ", "thrpt", "ops/s"]).len(), 1, "{run}");
}

#[test]
fn jshell_evaluates_a_script() {
    let script = "record Pair(int a, int b) {}
        System.out.println(System.getProperty(\"java.vm.name\") + new Pair(6, IntStream.range(0, 4).sum() + 1))
        /exit\n";
    for options in [&["-"][..], &["--execution", "local", "-"]] {
        let run = run(MadeHome::make().tool("jshell").args(options), script);
        assert_eq!(run.lines_with(&["Peaberry", "Pair[a=6, b=7]"]).len(), 1, "{run}");
    }
}
