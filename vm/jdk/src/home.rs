//! The JDK whose class library and native libraries Peaberry runs.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use crate::ModuleImage;

const ADVICE: &str = "install JDK 17, 21 or 25 (on Debian or Ubuntu: apt install default-jdk-headless) \
                      or point JAVA_HOME at one";

/// An installed JDK or run-time image of a supported version.
#[derive(Clone, Debug)]
pub struct Jdk {
    /// Absolute, with symbolic links resolved: the value of `java.home`.
    pub home: PathBuf,
    pub release: &'static crate::Release,
    /// As in `java.version`: "21.0.2".
    pub version: String,
    /// As in `java.runtime.version`: "21.0.2+13-LTS". An image made by `jlink` records only `version`.
    pub runtime_version: String,
    /// Who built it, or empty.
    pub implementor: String,
}

/// Why there is no JDK to run on. Each message is one line that says what to do.
#[derive(Debug)]
pub enum JdkError {
    NotFound,
    NotAJdk { home: PathBuf, reason: String },
    Unsupported { home: PathBuf, version: String },
}

impl fmt::Display for JdkError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotFound => write!(f, "no JDK found: JAVA_HOME is not set and there is no java on PATH"),
            Self::NotAJdk { home, reason } => write!(f, "{} is not a usable JDK ({reason})", home.display()),
            Self::Unsupported { home, version } => {
                write!(f, "{} is Java {version}, which is not supported", home.display())
            }
        }?;
        write!(f, "; {ADVICE}")
    }
}

impl std::error::Error for JdkError {}

impl Jdk {
    /// The JDK named by `JAVA_HOME`, or else the first that has its `java` on `PATH`. A command in a JDK's `bin`
    /// directory always uses that JDK, whether it is a stock launcher that loaded Peaberry or Peaberry itself.
    pub fn locate() -> Result<Self, JdkError> {
        let mut commands = [invoked_path(), env::current_exe().ok()].into_iter().flatten();
        if let Some(home) = commands.find_map(|command| home_of(&command)) {
            return Self::at(home);
        }
        match env::var_os("JAVA_HOME").filter(|home| !home.is_empty()) {
            Some(home) => Self::at(home),
            None => Self::on_path(env::split_paths(&env::var_os("PATH").unwrap_or_default())),
        }
    }

    /// A `java` that lies in no JDK (a version manager's shim, or a link to Peaberry itself) is passed over.
    fn on_path(directories: impl Iterator<Item = PathBuf>) -> Result<Self, JdkError> {
        let mut first_error = None;
        for java in directories.map(|directory| directory.join("java")) {
            let executable = java.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
            let guess = || Some(java.canonicalize().ok()?.ancestors().nth(2)?.to_owned());
            let Some(home) = home_of(&java).or_else(guess).filter(|_| executable) else { continue };
            match Self::at(home) {
                Err(error @ JdkError::NotAJdk { .. }) => first_error = first_error.or(Some(error)),
                result => return result,
            }
        }
        Err(first_error.unwrap_or(JdkError::NotFound))
    }

    /// The JDK in the directory `home`.
    pub fn at(home: impl AsRef<Path>) -> Result<Self, JdkError> {
        let not_a_jdk = |reason: String| JdkError::NotAJdk { home: home.as_ref().into(), reason };
        let home = home.as_ref().canonicalize().map_err(|error| not_a_jdk(error.to_string()))?;
        let release = fs::read(home.join("release")).map_err(|error| not_a_jdk(format!("release: {error}")))?;
        let release = String::from_utf8_lossy(&release);
        let field = |key: &str| {
            let value = release.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?;
            Some(value.trim().trim_matches('"').to_owned())
        };
        let version = field("JAVA_VERSION").ok_or_else(|| not_a_jdk("release has no JAVA_VERSION".into()))?;
        let feature = version.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse().ok());
        let Some(supported) = feature.and_then(crate::Release::numbered) else {
            return Err(JdkError::Unsupported { home, version });
        };
        if !home.join("lib/modules").is_file() {
            return Err(not_a_jdk("it has no lib/modules".into()));
        }
        Ok(Self {
            home,
            release: supported,
            runtime_version: field("JAVA_RUNTIME_VERSION").unwrap_or_else(|| version.clone()),
            implementor: field("IMPLEMENTOR").unwrap_or_default(),
            version,
        })
    }

    /// The JDK that a made home has been made from; any other home itself.
    pub fn original_home(&self) -> PathBuf {
        let image = self.image_path().canonicalize().ok();
        image.and_then(|image| Some(image.ancestors().nth(2)?.to_owned())).unwrap_or_else(|| self.home.clone())
    }

    pub fn image_path(&self) -> PathBuf {
        self.library_directory().join("modules")
    }

    /// Maps `lib/modules`.
    pub fn open_image(&self) -> Result<ModuleImage, JdkError> {
        ModuleImage::open(self.image_path())
            .map_err(|error| JdkError::NotAJdk { home: self.home.clone(), reason: format!("lib/modules: {error}") })
    }

    /// Where the JDK's native libraries are: the value of `sun.boot.library.path`.
    pub fn library_directory(&self) -> PathBuf {
        self.home.join("lib")
    }

    /// The path of a command such as `javac`.
    pub fn tool(&self, name: &str) -> PathBuf {
        self.home.join("bin").join(name)
    }
}

/// The path with which this process was started, before its links were followed.
fn invoked_path() -> Option<PathBuf> {
    // SAFETY: the entry is zero, or the address of a C string that lasts as long as the process.
    let path =
        unsafe { (libc::getauxval(libc::AT_EXECFN) as *const libc::c_char).as_ref().map(|at| CStr::from_ptr(at)) }?;
    let path = PathBuf::from(OsStr::from_bytes(path.to_bytes()));
    // A program that embeds the VM may have changed its directory since.
    (path.canonicalize().ok()? == env::current_exe().ok()?).then_some(path)
}

/// The home in whose `bin` directory a command lies, or else the first of the links that lead on from it.
fn home_of(command: &Path) -> Option<PathBuf> {
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(std::path::absolute(command).ok(), follow).take(MOST_LINKS).find_map(|command| {
        let directory = command.parent()?.canonicalize().ok().filter(|directory| directory.ends_with("bin"))?;
        Some(directory.parent()?.to_owned()).filter(|home| home.join("lib/modules").is_file())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn install(home: &Path, version: Option<&str>) -> PathBuf {
        for directory in ["bin", "lib"] {
            fs::create_dir_all(home.join(directory)).unwrap();
        }
        fs::write(home.join("lib/modules"), "").unwrap();
        fs::write(home.join("bin/java"), "").unwrap();
        fs::set_permissions(home.join("bin/java"), fs::Permissions::from_mode(0o755)).unwrap();
        if let Some(version) = version {
            let release = format!("JAVA_VERSION_DATE=\"2024-01-16\"\r\nJAVA_VERSION=\"{version}\"\r\n");
            fs::write(home.join("release"), release).unwrap();
        }
        home.join("bin")
    }

    #[test]
    fn reads_the_version() {
        for (version, feature) in [("17.0.9", 17), ("21", 21), ("25-ea", 25)] {
            let home = tempfile::tempdir().unwrap();
            install(home.path(), Some(version));
            let jdk = Jdk::at(home.path()).unwrap();
            assert_eq!((jdk.release.feature, jdk.version.as_str()), (feature, version));
        }
    }

    #[test]
    fn names_an_unsupported_version_and_what_to_install() {
        for version in ["1.8.0_392", "11.0.2", "24", "170"] {
            let home = tempfile::tempdir().unwrap();
            install(home.path(), Some(version));
            let message = Jdk::at(home.path()).unwrap_err().to_string();
            assert!(message.contains(version) && message.contains("install JDK 17, 21 or 25"), "{message}");
        }
    }

    #[test]
    fn follows_links_and_passes_over_shims_on_the_path() {
        let root = tempfile::tempdir().unwrap();
        let shim = install(&root.path().join("shims"), None);
        let real = install(&root.path().join("my jdk"), Some("21.0.1"));
        std::os::unix::fs::symlink(real.join("java"), root.path().join("java")).unwrap();
        let jdk = Jdk::on_path([shim.clone(), root.path().into()].into_iter()).unwrap();
        assert!(jdk.home.ends_with("my jdk"));
        assert!(matches!(Jdk::on_path([shim].into_iter()), Err(JdkError::NotAJdk { .. })));
        assert!(matches!(Jdk::on_path([root.path().join("absent")].into_iter()), Err(JdkError::NotFound)));
    }
}
