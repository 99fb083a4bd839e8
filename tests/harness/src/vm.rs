//! The two commands under comparison.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use peaberry_jdk::Jdk;

/// These would add options to either VM without showing on the command line.
const OPTION_VARIABLES: [&str; 4] = ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];

/// The root of this repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the harness lies two levels down")
}

/// The JDK that both VMs run on. It is never a made home, whose `java` is not HotSpot.
pub fn jdk() -> &'static Jdk {
    static JDK: LazyLock<Jdk> = LazyLock::new(|| {
        Jdk::locate().and_then(|named| Jdk::at(named.original_home())).unwrap_or_else(|error| panic!("{error}"))
    });
    &JDK
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vm {
    HotSpot,
    Peaberry,
}

impl Vm {
    pub fn executable(self) -> PathBuf {
        static PEABERRY: LazyLock<PathBuf> = LazyLock::new(|| {
            env::var_os("PEABERRY").map_or_else(|| build("--bin=peaberry", "peaberry"), PathBuf::from)
        });
        match self {
            Self::HotSpot => jdk().tool("java"),
            Self::Peaberry => PEABERRY.clone(),
        }
    }

    /// The name of the compiler for the libraries that it loads. `PEABERRY_CC` names a cross compiler.
    pub(crate) fn c_compiler(self) -> String {
        env::var("PEABERRY_CC").ok().filter(|_| self == Self::Peaberry).unwrap_or_else(|| "cc".into())
    }

    /// The command, with a fixed locale and time zone and no inherited options.
    pub fn command(self) -> Command {
        Self::command_at(&self.executable())
    }

    /// As [`Vm::command`], for any launcher.
    pub fn command_at(executable: &Path) -> Command {
        let mut command = Command::new(executable);
        command.env("JAVA_HOME", &jdk().home).env("LC_ALL", "C.UTF-8").env("TZ", "UTC");
        command.env("XDG_CACHE_HOME", repository().join("target/cache"));
        for variable in OPTION_VARIABLES {
            command.env_remove(variable);
        }
        command
    }
}

pub fn lab() -> PathBuf {
    let beside = |executable| Path::new(&executable).with_file_name("peaberry-lab");
    env::var_os("PEABERRY").map_or_else(|| build("--bin=peaberry-lab", "peaberry-lab"), beside)
}

/// Peaberry's `libjvm.so`. With `PEABERRY` set, it is the one beside that executable.
pub fn libjvm() -> &'static Path {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| match env::var_os("PEABERRY") {
        Some(executable) => Path::new(&executable).with_file_name("libjvm.so"),
        None => build("--lib", "libjvm.so"),
    });
    &LIBRARY
}

/// Builds in the profile of this executable, except that an unoptimised VM would be too slow: tests then take the one
/// that is rebuilt soonest, and the lab the fastest. Naming a package would change the features of shared dependencies,
/// and so build them again.
fn build(targets: &str, file: &str) -> PathBuf {
    let executable = env::current_exe().unwrap();
    let own = executable.ancestors().skip(1).find(|directory| !directory.ends_with("deps")).unwrap();
    // An installed lab is not in a directory of Cargo's, and has the VM beside it.
    if !own.join("deps").is_dir() {
        return own.join(file);
    }
    let optimised = if executable.parent() == Some(own) { "release" } else { "quick" };
    let output = if own.ends_with("debug") { own.with_file_name(optimised) } else { own.into() };
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository()).args(["build", targets, "--profile"]);
    assert!(cargo.arg(output.file_name().unwrap()).status().unwrap().success(), "{file} does not build");
    output.join(file)
}
