//! The cache of compiled code: it is used, and whatever happens to it or to the classes, no result changes.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use fastrand::Rng;
use peaberry_harness::{Process, Program, Run, Vm, compile_all, copy_tree, setting};
use tempfile::TempDir;

/// Each `«a¦b»` is a choice.
const WORLD: &str = include_str!("cache/World.txt");

fn world(seed: u64) -> Program {
    let mut random = Rng::with_seed(seed);
    let choose = |part: &str| match part.split_once('»') {
        Some((choices, rest)) => random.choice(Vec::from_iter(choices.split('¦'))).unwrap().to_string() + rest,
        None => part.into(),
    };
    Program::from_source("World", &String::from_iter(WORLD.split('«').map(choose)))
}

/// A program's classes, and a folder `cache` beside them.
struct Desk(TempDir);

impl Desk {
    fn start(&self, vm: Vm, words: &str) -> Process {
        let mut command = vm.command();
        command.current_dir(&self.0).env("XDG_CACHE_HOME", self.path("cache")).env("CLASSPATH", "classes");
        Process::start(command.args(words.split_whitespace()), &[])
    }

    fn run(&self, words: &str) -> Run {
        self.start(Vm::Peaberry, words).finish().successful()
    }

    /// Runs `World`, checks its output, and gives the log of the cache.
    fn logged(&self, options: &str, expected: &Run) -> String {
        let run = self.run(&format!("-Xlog:cds:stderr:none {options} World"));
        assert_eq!(run.stdout, expected.stdout, "{options}");
        run.stderr
    }

    fn expected(&self, options: &str) -> Run {
        self.start(Vm::HotSpot, &format!("-XX:TieredStopAtLevel=1 -XX:+UseSerialGC {options} World"))
            .finish()
            .successful()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self) -> PathBuf {
        fs::read_dir(self.path("cache/peaberry/code")).unwrap().next().unwrap().unwrap().path()
    }
}

const WAITING: &str = "-Xbatch -Xshare:auto";
const VERIFYING: &str = "-Xbatch -Xshare:auto -XX:+VerifyCache";

fn count(log: &str, verb: &str) -> usize {
    log.lines().filter(|line| line.starts_with(verb) && line.contains("World")).count()
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_second_run_loads_what_the_first_has_compiled() {
    let desk = Desk(world(0).working_directory());
    let expected = desk.expected("");
    assert_eq!(desk.logged("-Xshare:off", &expected), "");
    assert_eq!(desk.run("--list-cache").stdout, "The cache is empty.\n");
    let [first, second] = [(); 2].map(|()| desk.logged(WAITING, &expected));
    assert!(count(&first, "loaded") == 0 && count(&first, "compiled") > 10, "{first}");
    assert!(count(&second, "loaded") > 10 && count(&second, "compiled") < count(&first, "compiled") / 3, "{second}");
    assert_eq!(desk.run("--list-cache").lines_with(&["holds:", "quick", "profiles"]).len(), 1);

    // Another program has none of its own, but shares the quick code.
    let other = desk.logged(&format!("{WAITING} -cp classes:other.jar"), &expected);
    assert!(count(&other, "loaded") > 5, "{other}");

    fs::write(desk.path("cache/peaberry/code/notes.txt"), "mine").unwrap();
    assert_eq!(desk.run("--clear-cache").lines_with(&["Removed"]).len(), 1);
    assert_eq!(desk.file().file_name().unwrap(), "notes.txt");
}

#[test]
fn a_named_file_is_written_only_on_request() {
    let desk = Desk(world(0).working_directory());
    let expected = desk.expected("");
    fs::write(desk.path("foreign.jsa"), "HotSpot's").unwrap();
    assert!(desk.logged("-Xbatch -XX:SharedArchiveFile=foreign.jsa", &expected).contains("foreign.jsa cannot be used"));
    assert_eq!(fs::read(desk.path("foreign.jsa")).unwrap(), b"HotSpot's");
    desk.run("--clear-cache");
    desk.logged("-Xbatch -XX:ArchiveClassesAtExit=app.jsa", &expected);
    let written = fs::read(desk.path("app.jsa")).unwrap();
    assert!(count(&desk.logged("-Xbatch -XX:AOTCache=app.jsa", &expected), "loaded") > 10);
    assert!(fs::read(desk.path("app.jsa")).unwrap() == written);
}

#[test]
fn a_cache_that_others_can_change_or_that_cannot_be_made_means_a_cold_run() {
    let desk = Desk(world(0).working_directory());
    let expected = desk.expected("");
    desk.logged(WAITING, &expected);
    for (path, mode) in [(desk.file(), 0o666), (desk.path("cache/peaberry/code"), 0o777)] {
        set_mode(&path, mode);
        let log = desk.logged(WAITING, &expected);
        assert!(log.contains("another user can change") && count(&log, "loaded") == 0, "{log}");
    }
    assert!(desk.logged("-Xbatch -XX:CacheDirectory=classes/World.class/x", &expected).contains("cannot be made"));
}

#[test]
fn a_programs_data_is_not_stored() {
    let source = "public class Secret { static final long KEY = Long.getLong(\"key\");
        static final String WORD = System.getProperty(\"word\");
        static long mix(long x) { return x ^ KEY ^ WORD.charAt(0); }
        public static void main(String[] args) { long x = 0; for (int i = 0; i < 300_000; i++) x += mix(i); System.out.println(x); } }";
    let desk = Desk(Program::from_source("Secret", source).working_directory());
    for key in [0x5EC2_E701_2345_6789_u64, 0x5EC2_E7AB_CDEF_1357] {
        let words = format!("-Dkey={key} -Dword={} Secret", key % 7);
        assert_eq!(desk.run(&format!("{WAITING} {words}")).stdout, desk.start(Vm::HotSpot, &words).finish().stdout);
        let bytes = fs::read(desk.file()).unwrap();
        assert!(bytes.len() > 1 << 19 && !bytes.windows(7).any(|part| part == &key.to_le_bytes()[1..]));
    }
}

/// Each round takes a class or two from another world, so that most of the cache fits and some must not.
#[test]
fn classes_change_between_runs() {
    let programs = Vec::from_iter((0..6).map(world));
    compile_all(&programs);
    let worlds = Vec::from_iter(programs.iter().map(Program::working_directory));
    let desk = Desk(programs[0].working_directory());
    copy_tree(&worlds[1].path().join("classes"), &desk.path("second"));
    let mut names = Vec::from_iter(fs::read_dir(desk.path("classes")).unwrap().map(|entry| entry.unwrap().file_name()));
    names.sort();
    let (mut random, mut loaded, mut missed) = (Rng::with_seed(setting("PEABERRY_SEED", 1)), 0, 0);
    for _ in 0..setting("PEABERRY_ROUNDS", 40) {
        for _ in 0..random.usize(1..=2) {
            let (name, from) = (random.choice(&names).unwrap(), random.choice(&worlds).unwrap());
            let to = desk.path(if random.usize(..4) == 0 { "second" } else { "classes" });
            fs::copy(from.path().join("classes").join(name), to.join(name)).unwrap();
        }
        // Folders are left out of a program's name, so the order does not make it another program.
        let path = if random.usize(..8) == 0 { "-cp second/.:classes/." } else { "-cp classes/.:second/." };
        let mode =
            random.choice([WAITING, WAITING, "-Xbatch -Xshare:auto -XX:-TieredCompilation", "", VERIFYING]).unwrap();
        let log = desk.logged(&format!("{mode} {path}"), &desk.expected(path));
        (loaded, missed) = (loaded + count(&log, "loaded"), missed + count(&log, "missed"));
    }
    assert!(loaded > 100 && missed > 20, "{loaded} loaded, {missed} missed");
}

#[test]
fn damage_changes_no_result() {
    let desk = Desk(world(0).working_directory());
    let expected = desk.expected("");
    desk.logged(WAITING, &expected);
    let (path, mut random) = (desk.file(), Rng::with_seed(setting("PEABERRY_SEED", 1)));
    let whole = fs::read(&path).unwrap();
    // Most of the file is empty buckets.
    let used = Vec::from_iter((0..whole.len()).filter(|&at| whole[at] != 0));
    for _ in 0..setting("PEABERRY_ROUNDS", 30) {
        fs::write(&path, &whole).unwrap();
        let file = fs::File::options().write(true).open(&path).unwrap();
        for _ in 0..1 << random.usize(..8) {
            let bytes = Vec::from_iter((0..1 << random.usize(..6)).map(|_| random.u8(..)));
            file.write_all_at(&bytes, *random.choice(&used).unwrap() as u64).unwrap();
        }
        if random.usize(..4) == 0 {
            file.set_len(*random.choice(&used).unwrap() as u64).unwrap();
        }
        desk.logged(WAITING, &expected);
    }
}

#[test]
fn many_vms_share_it_and_some_are_killed() {
    let desk = Desk(world(0).working_directory());
    let (expected, mut random) = (desk.expected(""), Rng::with_seed(1));
    let all = Vec::from_iter((0..50).map(|nth| desk.start(Vm::Peaberry, &format!("{} World", [WAITING, ""][nth % 2]))));
    for process in all.iter().step_by(3) {
        std::thread::sleep(Duration::from_millis(random.u64(..200)));
        process.signal(libc::SIGKILL);
    }
    for (nth, process) in all.into_iter().enumerate() {
        let run = process.finish();
        assert!(nth % 3 == 0 || run.compare(&expected).is_ok(), "{run}");
    }
    assert!(count(&desk.logged(WAITING, &expected), "loaded") > 10);
}

#[test]
fn the_boot_layer_is_the_same_cold_and_warm() {
    let desk = Desk(Program::from_source("Layer", include_str!("cache/Layer.java")).working_directory());
    for (options, is_stored) in
        [("", true), ("--add-modules=ALL-DEFAULT", true), ("--add-opens=java.base/java.io=ALL-UNNAMED", false)]
    {
        let expected = desk.start(Vm::HotSpot, &format!("-Xshare:off {options} Layer")).finish().successful();
        let [cold, warm] = [(); 2].map(|()| desk.run(&format!("-Xlog:cds:stderr:none {options} Layer hashes")));
        assert_eq!(
            [&cold, &warm].map(|run| run.stderr.contains("loaded the boot layer")),
            [false, is_stored],
            "{options}"
        );
        // The JDK's salted sets decide which module is hashed first, so two layers that are built differ in that.
        let compared =
            |run: &Run| run.stdout.split(if is_stored { "\0" } else { " of the layer " }).next().map(String::from);
        assert_eq!(compared(&cold), compared(&warm), "{options}");
        assert_eq!(warm.stdout.split_once("hashes").unwrap().0, expected.stdout, "{options}");
    }
}

/// `Caller` never changes, but whether it is sound depends on what `Child` extends.
#[test]
fn a_verified_class_is_refused_once_another_has_changed() {
    let program = |parent: &str| {
        let caller = if parent.is_empty() { "null" } else { "new Child()" };
        let padding = "x".repeat(2000);
        let source = format!(
            "class Parent {{}} class Child {parent} {{}}
            class Caller {{ static String padding() {{ return \"{padding}\"; }} static Parent make() {{ return {caller}; }} }}
            public class Main {{ public static void main(String[] args) throws Exception {{
                try {{ System.out.println(Caller.make() != null); }} catch (VerifyError e) {{ System.out.println(\"refused\"); }}
                System.in.read(); }} }}"
        );
        Program::from_source("Main", &source).working_directory()
    };
    let desk = Desk(program("extends Parent"));
    let loads = |options: &str| {
        let run = desk.run(&format!("{options} -verbose:class Main"));
        let is_own = |line: &&str| line.contains("source: file:") || !line.contains("source:");
        Vec::from_iter(run.stdout.lines().filter(is_own).map(|line| line.rsplit("] ").next().unwrap().to_string()))
    };
    let cold = loads("-Xshare:off");
    assert!(cold.iter().any(|line| line == "true") && cold.iter().any(|line| line.starts_with("Child ")));
    // Checks are written a little later, and exit does not wait for that.
    let mut first = Vm::Peaberry.command();
    first.current_dir(&desk.0).env("XDG_CACHE_HOME", desk.path("cache")).args(["-cp", "classes", "Main"]);
    let mut first = first.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let has_check = || !desk.run("--list-cache").lines_with(&["1 checks of classes"]).is_empty();
    assert!((0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        has_check()
    }));
    first.wait().unwrap();
    assert_eq!(loads(""), cold);
    fs::copy(program("").path().join("classes/Child.class"), desk.path("classes/Child.class")).unwrap();
    let refused = loads("");
    assert!(refused.iter().any(|line| line == "refused") && refused == loads("-Xshare:off"));
}
