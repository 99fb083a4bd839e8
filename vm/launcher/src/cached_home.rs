//! The made home that `java.home` names when the user has made none, so that the JVMs which a program forks are Peaberry.
//!
//! There is one for each JDK and executable, in `$XDG_CACHE_HOME/peaberry/homes`. It is nothing but links.

use std::fs::DirBuilder;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use peaberry_jdk::Jdk;
use peaberry_platform::folders::{self, trusted};

use crate::java_home;

/// The error says why there can be none.
pub fn find(jdk: &Jdk) -> Result<PathBuf, String> {
    let executable = env::current_exe().map_err(|error| format!("this executable cannot be found: {error}"))?;
    if jdk.tool("java").canonicalize().is_ok_and(|java| java == executable) {
        return Ok(jdk.home.clone());
    }
    let advice = format!("set XDG_CACHE_HOME, or see {}", java_home::OPTION);

    let homes = folders::cache().ok_or_else(|| format!("there is no cache directory; {advice}"))?.join("homes");
    let home = homes.join(name(jdk, &executable));
    provide(&home, jdk).map_err(|error| format!("no Java home can be kept in {}: {error}; {advice}", homes.display()))
}

/// An upgrade in place may add files to the JDK, and one of Peaberry may add tools.
fn name(jdk: &Jdk, executable: &Path) -> String {
    let mut hasher = DefaultHasher::new();
    (&jdk.home, &jdk.runtime_version, executable, env!("CARGO_PKG_VERSION")).hash(&mut hasher);
    [&jdk.home, &jdk.library_directory()].map(|it| it.metadata().and_then(|it| it.modified()).ok()).hash(&mut hasher);
    format!("jdk-{}-{:016x}", jdk.release.feature, hasher.finish())
}

fn provide(home: &Path, jdk: &Jdk) -> io::Result<PathBuf> {
    if !is_whole(home) {
        let homes = home.parent().expect("a home has a directory");
        // Under `sudo`, the directory may be another user's.
        homes.ancestors().find(|directory| directory.exists()).map(trusted).transpose()?;
        DirBuilder::new().recursive(true).mode(0o700).create(homes)?;
        remove_broken(homes);
        // Other VMs may be doing the same. None sees a home before it is complete.
        let unfinished = tempfile::Builder::new().prefix(".").tempdir_in(homes)?;
        java_home::fill(unfinished.path(), jdk, |from, to| symlink(from, to))?;
        fs::rename(&unfinished, home).or_else(|error| if is_whole(home) { Ok(()) } else { Err(error) })?;
    }
    trusted(home)
}

fn is_whole(home: &Path) -> bool {
    ["bin/java", "release", "lib/modules"].iter().all(|file| home.join(file).is_file())
}

/// Those whose JDK or executable has gone.
fn remove_broken(homes: &Path) {
    let entries = homes.read_dir().into_iter().flatten().flatten();
    for home in entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"jdk-")) {
        if !is_whole(&home.path()) {
            let _ = fs::remove_dir_all(home.path());
        }
    }
}
