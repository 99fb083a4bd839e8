//! Making a `JAVA_HOME` whose commands run on Peaberry.
//!
//! Its `java` is this executable, which finds its home from the path by which it is started, and the tools are links to
//! that. All else is a link into the JDK, except that HotSpot is left out.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs, io};

use peaberry_jdk::Jdk;
use peaberry_options::TOOLS;
use peaberry_platform::say;

pub const OPTION: &str = "--make-java-home";
pub const HELP: &str = "To make a JAVA_HOME whose java, javac and other tools run on Peaberry:
    peaberry --make-java-home <new directory>";

const LIBRARY: &str = "lib/server/libjvm.so";

pub fn make(jdk: &Jdk, arguments: &[OsString]) -> crate::Result<()> {
    let [directory] = arguments else { return Err(format!("{OPTION} requires one directory").into()) };
    let home = std::path::absolute(directory)?;
    let fail = |reason: &dyn std::fmt::Display| format!("cannot make a Java home in {}: {reason}", home.display());
    let nearest = home.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
    if nearest.is_some_and(|nearest| nearest.starts_with(&jdk.home)) {
        return Err(fail(&"that is inside the JDK").into());
    } else if home.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(fail(&"the directory is not empty").into());
    }
    fill(&home, jdk, |from, to| fs::copy(from, to).map(drop)).map_err(|error| fail(&error))?;
    if !home.join(LIBRARY).exists() {
        say!("Programs that embed a JVM also need {LIBRARY}: cargo build --release -p peaberry-libjvm");
    }
    say!("Made {}, with the class library of {}. Set JAVA_HOME to it.", home.display(), jdk.home.display());
    Ok(())
}

/// `place` copies or links one of Peaberry's own files.
pub fn fill(home: &Path, jdk: &Jdk, place: fn(&Path, &Path) -> io::Result<()>) -> io::Result<()> {
    let (executable, bin, server) = (env::current_exe()?, home.join("bin"), home.join("lib/server"));
    fs::create_dir_all(&bin)?;
    fs::create_dir_all(&server)?;
    link_entries(&jdk.home, home)?;
    link_entries(&jdk.library_directory(), &home.join("lib"))?;
    place(&executable, &bin.join("java"))?;
    for tool in TOOLS.iter().filter(|tool| jdk.tool(tool.name).exists()) {
        symlink("java", bin.join(tool.name))?;
    }
    // For programs that embed a JVM. Where it is after `cargo build`, and in a release; `cargo install` leaves it out.
    let libraries = ["libjvm.so", "../lib/libjvm.so"].map(|path| executable.with_file_name(path));
    libraries.iter().find(|library| library.is_file()).map_or(Ok(()), |library| place(library, &home.join(LIBRARY)))
}

/// Links whatever `to` lacks, apart from the directories of other VMs.
fn link_entries(from: &Path, to: &Path) -> io::Result<()> {
    for entry in from.read_dir()? {
        let (target, link) = entry.map(|entry| (entry.path(), to.join(entry.file_name())))?;
        if !link.exists() && !target.join("libjvm.so").exists() {
            symlink(target, link)?;
        }
    }
    Ok(())
}
