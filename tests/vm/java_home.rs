//! `java.home`, which decides what the JVMs that a program forks run on.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use peaberry_harness::{MadeHome, Process, Program, Run, Vm, jdk};

fn forking() -> Program {
    let source = r#"public class Fork { public static void main(String[] depth) throws Exception {
        String home = System.getProperty("java.home");
        System.out.println(System.getProperty("java.vm.name").startsWith("Peaberry") + " " + home);
        new ProcessBuilder("true").start().waitFor();
        for (int i = 0; i < depth.length; i++) {
            var child = new ProcessBuilder(home + "/bin/java", "-cp", "classes", "Fork").inheritIO();
            child.environment().remove("JAVA_HOME");
            child.start().waitFor();
        } } }"#;
    Program::from_source("Fork", source)
}

fn start(cache: &Path, directory: &Path, forks: &[&str]) -> Process {
    Process::start(forking().command(Vm::Peaberry, &[], directory).env("XDG_CACHE_HOME", cache).args(forks), &[])
}

#[test]
fn forks_stay_on_peaberry_without_a_made_home() {
    let (temporary, directory) = (tempfile::tempdir().unwrap(), forking().working_directory());
    let cache = temporary.path().canonicalize().unwrap().join("my cache é");
    let racing: Vec<_> = (0..4).map(|_| start(&cache, directory.path(), &["1"])).collect();
    let runs: Vec<_> = racing.into_iter().map(|process| process.finish().successful()).collect();
    let homes: Vec<_> = cache.join("peaberry/homes").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let [home] = &homes[..] else { panic!("{homes:?}") };
    let expected = format!("true {}\n", home.display()).repeat(2);
    assert!(runs.iter().all(|run| run.stdout == expected && run.stderr.is_empty()), "{}", runs[0]);

    fs::remove_file(home.join("lib/modules")).unwrap();
    assert_eq!(start(&cache, directory.path(), &["1"]).finish().stdout, expected, "a damaged home is made again");
}

#[test]
fn without_a_safe_cache_the_first_fork_is_warned_of() {
    let (open, directory) = (tempfile::tempdir().unwrap(), forking().working_directory());
    fs::set_permissions(&open, fs::Permissions::from_mode(0o777)).unwrap();
    for cache in [open.path(), Path::new("/dev/null/cache")] {
        let quiet = start(cache, directory.path(), &[]).finish().successful();
        assert_eq!((quiet.stdout, &*quiet.stderr), (format!("true {}\n", jdk().home.display()), ""));
        let forked = start(cache, directory.path(), &["1", "2"]).finish().successful();
        assert_eq!(forked.lines_with(&["run on HotSpot", &cache.display().to_string()]).len(), 1, "{forked}");
    }
}

#[test]
fn jlink_works_in_a_made_home() {
    let (home, directory) = (MadeHome::make(), tempfile::tempdir().unwrap());
    let image = directory.path().join("image");
    Run::of(home.tool("jlink").args(["--add-modules", "java.base", "--output"]).arg(&image)).successful();
    let listed = Run::of(Vm::command_at(&image.join("bin/java")).arg("--list-modules")).successful();
    assert!(listed.stdout.starts_with("java.base@") && listed.stdout.lines().count() == 1, "{listed}");
}

#[test]
fn a_made_home_has_every_command_of_the_jdk() {
    let home = MadeHome::make();
    for command in jdk().tool("").read_dir().unwrap().map(|entry| entry.unwrap().file_name()) {
        assert!(home.path.join("bin").join(&command).is_file(), "{command:?}");
    }
}

/// Mapping it a second time would cost a third of a short run.
#[test]
fn the_class_library_shares_the_image_through_a_link() {
    let source = r#"public class Resource { public static void main(String[] args) {
        System.out.println(Object.class.getResource("Object.class")); } }"#;
    let program = Program::from_source("Resource", source);
    let directory = program.working_directory();
    let run = Process::start(&mut program.command(Vm::Peaberry, &["-verbose:class"], directory.path()), &[]).finish();
    assert!(run.stdout.contains("jrt:/java.base/java/lang/Object.class"), "{run}");
    assert!(run.stdout.contains("NativeImageBuffer") && !run.stdout.contains("FileChannelImpl$Unmapper"), "{run}");
}

/// A compressed image of one module, which has no tools and does not record the JDK's build.
#[test]
fn a_linked_runtime_serves_as_the_jdk() {
    let program = Program::named("tests/programs/linking/SpunClasses");
    let (directory, expected) = (program.working_directory(), program.reference());
    let image = directory.path().join("small runtime");
    let mut jlink = Vm::command_at(&jdk().tool("jlink"));
    let options = "--add-modules java.base --compress=2 --strip-java-debug-attributes --strip-native-commands --output";
    Run::of(jlink.args(options.split(' ')).arg(&image)).successful();
    for is_warm in [false, true] {
        let mut command =
            program.command(Vm::Peaberry, &["-XX:CacheDirectory=cache", "-Xlog:cds:stderr"], directory.path());
        let run = Run::of(command.env("JAVA_HOME", &image));
        run.compare(&expected).unwrap_or_else(|difference| panic!("{difference}"));
        assert_eq!(run.stderr.contains("loaded the boot layer"), is_warm, "{run}");
    }
}
