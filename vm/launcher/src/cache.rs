//! `--list-cache` and `--clear-cache`. Each takes a folder or a file in place of the usual folder.

use std::ffi::OsString;
use std::path::PathBuf;

use peaberry_platform::say;
use peaberry_vm::cache::file::{self as cache, BOOT_LAYER, CHECKS, LOOP, OPTIMISED, PROFILE, QUICK};

use crate::Result;

/// With their descriptions.
fn files(arguments: &[OsString]) -> Result<Vec<(PathBuf, String)>> {
    match arguments {
        [] => Ok(cache::default_folder().map(|folder| cache::files_in(&folder)).unwrap_or_default()),
        [given] if PathBuf::from(given).exists() => Ok(cache::files_in(given.as_ref())),
        [given] => Err(format!("{} does not exist", given.display()).into()),
        _ => Err("name at most one folder or file".into()),
    }
}

pub fn list(arguments: &[OsString]) -> Result<()> {
    let files = files(arguments)?;
    for (path, description) in &files {
        say!("{}, {:.1} MB", path.display(), path.metadata()?.len() as f64 / 1e6);
        description.lines().for_each(|line| say!("  {line}"));
        match cache::census(path, description) {
            Ok(counts) => {
                let [quick, optimised, loops, profiles, classes, layers] =
                    [QUICK, OPTIMISED, LOOP, PROFILE, CHECKS, BOOT_LAYER].map(|tag| counts[usize::from(tag)]);
                say!("  holds: {quick} quick and {optimised} optimised methods, {loops} loops, {profiles} profiles");
                say!("  and: {classes} checks of classes, {layers} boot layers");
            }
            Err(error) => say!("  is not used: {error}"),
        }
    }
    if files.is_empty() {
        say!("The cache is empty.");
    }
    Ok(())
}

pub fn clear(arguments: &[OsString]) -> Result<()> {
    for (path, _) in files(arguments)? {
        std::fs::remove_file(&path).map_err(|error| format!("cannot remove {}: {error}", path.display()))?;
        say!("Removed {}", path.display());
    }
    Ok(())
}
