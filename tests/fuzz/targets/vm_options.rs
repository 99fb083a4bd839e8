//! Applies each line as a VM option, and asks of the result what the VM would.

#![no_main]

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;
use std::{env, fs};

use peaberry_jdk::Jdk;
use peaberry_options::VmOptions;
use tempfile::TempDir;

static JDK: LazyLock<Jdk> = LazyLock::new(|| Jdk::locate().unwrap());
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Some options create files. Without a slash those stay in the folder.
    if bytes.contains(&b'/') {
        return;
    }
    let (jdk, home) = (&*JDK, env::current_dir().unwrap());
    env::set_current_dir(FOLDER.path()).unwrap();
    let given: Vec<OsString> = bytes.split(|&byte| byte == b'\n').map(|line| OsStr::from_bytes(line).into()).collect();
    match VmOptions::parse(jdk, &given, false) {
        Ok(options) => {
            assert!(!options.flag_table().is_empty() && !options.decided_flags().is_empty());
            options.compile_commands.allows_compiling(["java/lang/String", "charAt", "(I)C"]);
            options.assertions.enabled_for("a.b.C", false);
            options.gc_threads();
        }
        Err(error) => assert!(!error.0.is_empty()),
    }
    fs::read_dir(".").unwrap().for_each(|file| fs::remove_file(file.unwrap().path()).unwrap());
    env::set_current_dir(home).unwrap();
});
