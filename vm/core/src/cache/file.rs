//! Which file the cache is, when there is one, and what kinds of record it has.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use peaberry_backend::Target;
use peaberry_options::{ExecutionMode, VmOptions};
use peaberry_platform::record_file::{self, RecordFile};
use peaberry_platform::{folders, process};
use peaberry_runtime::abi;
use serde::Serialize;
use twox_hash::XxHash3_64;

use crate::vm;

/// Of all the files in a folder. Those that have been unused for longest make room for a new one.
const FOLDER_CAPACITY: u64 = 512 << 20;
const LONGEST_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);

/// The first byte of a record.
pub const QUICK: u8 = 0;
pub const OPTIMISED: u8 = 1;
pub const LOOP: u8 = 2;
pub const PROFILE: u8 = 3;
/// It has the key and the place of another.
pub const POINTER: u8 = 4;
pub const CHECKS: u8 = 5;
pub const BOOT_LAYER: u8 = 6;

pub fn encode(tag: u8, content: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(content, vec![tag]).expect("a vector has room")
}

static IS_WANTED: AtomicBool = AtomicBool::new(false);

/// Runs before the first class is loaded, and touches no file.
pub fn initialise() {
    let options = &vm().options;
    // Who watches the compiler wants to see it work, unless they say otherwise.
    let is_watched = options.batch_compilation || options.print_compilation || options.trace_file.is_some();
    let is_named = options.cache_folder.is_some() || options.cache_input.is_some() || options.cache_output.is_some();
    let is_possible = options.mode != ExecutionMode::Interpreted
        && options.dispatch_profile.is_none()
        && options.trace_methods.is_empty()
        && !options.deoptimize_a_lot
        && options.print_ir.is_none();
    IS_WANTED.store(is_possible && options.uses_cache.unwrap_or(is_named || !is_watched), Relaxed);
}

pub fn is_wanted() -> bool {
    IS_WANTED.load(Relaxed)
}

/// All that code depends on and does not ask about.
static DESCRIPTION: LazyLock<Result<String, String>> = LazyLock::new(|| {
    let build = process::build_id().ok_or("the linker has given this VM no build id")?;
    let build: String = build.iter().map(|byte| format!("{byte:02x}")).collect();
    let VmOptions { mode, tiered_compilation, inline, disabled_passes, compile_commands, intrinsics, .. } =
        &vm().options;
    let VmOptions { inline_caches, scan_itables, avoided_features, verifies_cache, .. } = &vm().options;
    let options = (
        mode,
        tiered_compilation,
        inline,
        disabled_passes,
        compile_commands,
        intrinsics,
        inline_caches,
        scan_itables,
        verifies_cache,
    );
    Ok(format!(
        "build: {} {build}\nJDK: {}\nprocessor: {}\nheap: references shifted by {}, objects aligned to {}\noptions: {:016x}",
        env!("CARGO_PKG_VERSION"),
        vm().jdk.runtime_version,
        Target::host(false, avoided_features)?.description(),
        abi::reference_shift(),
        abi::object_alignment(),
        XxHash3_64::oneshot(format!("{options:?}").as_bytes()),
    ))
});

pub fn default_folder() -> Option<PathBuf> {
    Some(folders::cache()?.join("code"))
}

/// The file that the user has asked to have written.
fn named_output() -> Option<&'static PathBuf> {
    let options = &vm().options;
    options.cache_output.as_ref().or(options.cache_input.as_ref().filter(|_| options.writes_cache_input))
}

fn own_file(description: &str) -> Option<PathBuf> {
    let name = format!("jdk-{}-{:016x}", vm().jdk.release.feature, XxHash3_64::oneshot(description.as_bytes()));
    named_output().cloned().or_else(|| Some(vm().options.cache_folder.clone().or_else(default_folder)?.join(name)))
}

fn report(path: &Path, done: &str, outcome: io::Result<RecordFile>) -> Option<RecordFile> {
    let (log, path) = (&vm().options.cache_log, path.display());
    match &outcome {
        Ok(_) => log.line(format_args!("{path} is {done}")),
        Err(error) => log.line(format_args!("{path} cannot be {done}: {error}")),
    }
    outcome.ok()
}

fn description() -> Option<&'static str> {
    let described = is_wanted().then(|| DESCRIPTION.as_deref())?;
    described.inspect_err(|why| vm().options.cache_log.line(format_args!("there is no cache: {why}"))).ok()
}

/// The file that earlier runs have left. The thread must be safe.
pub fn existing() -> Option<&'static RecordFile> {
    static FILE: OnceLock<Option<RecordFile>> = OnceLock::new();
    let open = || {
        let description = description()?;
        let open = |path: &Path, writes| report(path, "used", RecordFile::open(path, description, writes));
        let input = vm().options.cache_input.as_ref().filter(|_| named_output().is_none());
        input
            .and_then(|path| open(path, false))
            .or_else(|| open(&own_file(description)?, true).inspect(RecordFile::touch))
    };
    FILE.get_or_init(open).as_ref()
}

/// That one, or else a new one. The thread must be safe.
pub fn writable() -> Option<&'static RecordFile> {
    static NEW: OnceLock<Option<RecordFile>> = OnceLock::new();
    let make = || {
        let description = description()?;
        let path = own_file(description)?;
        let prepared = path.parent().filter(|_| named_output().is_none()).map_or(Ok(()), prepare_folder);
        // Another VM may have made one by now.
        let made = prepared.and_then(|()| {
            RecordFile::open(&path, description, true).or_else(|_| RecordFile::create(&path, description))
        });
        if let (Err(error), Some(_)) = (&made, named_output()) {
            complain!("peaberry: warning: {} cannot be written: {error}", path.display());
        }
        report(&path, "made", made)
    };
    existing().or_else(|| NEW.get_or_init(make).as_ref()).filter(|file| file.is_writable())
}

fn prepare_folder(folder: &Path) -> io::Result<()> {
    // Under `sudo`, the home may be another user's.
    folder.ancestors().find(|folder| folder.exists()).map(folders::trusted).transpose()?;
    let mode = if vm().options.cache_folder.is_some() { 0o755 } else { 0o700 };
    DirBuilder::new().recursive(true).mode(mode).create(folder)?;
    folders::trusted(folder)?;
    let facts = |(path, _): (PathBuf, _)| {
        let file = path.metadata().ok()?;
        Some((file.modified().ok()?.elapsed().unwrap_or_default(), file.blocks() * 512, path))
    };
    let (mut files, mut kept) = (Vec::from_iter(files_in(folder).into_iter().filter_map(facts)), record_file::CAPACITY);
    files.sort();
    for (unused, bytes, path) in files {
        kept += bytes;
        if kept > FOLDER_CAPACITY || unused > LONGEST_UNUSED {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

/// The caches in a folder, or the file itself if it is one, with their descriptions.
pub fn files_in(folder: &Path) -> Vec<(PathBuf, String)> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let described = |path: PathBuf| record_file::description(&path).map(|description| (path, description));
    let mut files: Vec<_> = entries.chain([folder.into()]).filter_map(described).collect();
    files.sort();
    files
}

/// How many records of each kind a file has, by their first byte.
pub fn census(path: &Path, description: &str) -> io::Result<[usize; 256]> {
    let (file, mut counts) = (RecordFile::open(path, description, false)?, [0; 256]);
    file.records().filter_map(|record| record.first().copied()).for_each(|tag| counts[usize::from(tag)] += 1);
    Ok(counts)
}
