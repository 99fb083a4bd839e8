//! The files through which `jps` and `jstat` find and read a VM: `/tmp/hsperfdata_USER/PID`.
//!
//! A VM holds a lock on its file, so that processes of other containers with the same `/tmp` leave it alone.

use std::ffi::{CStr, OsStr};
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::mm::{self, MapFlags, ProtFlags};
use rustix::process::{Pid, geteuid, test_kill_process};

const PARENT: &str = "/tmp";
const PREFIX: &str = "hsperfdata_";

/// The user's name, or number if there is none.
fn user() -> PathBuf {
    let (mut entry, mut found, mut buffer) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut(), [0; 4096]);
    // SAFETY: the call fills in the entry from the buffer, and says whether it has.
    unsafe {
        libc::getpwuid_r(geteuid().as_raw(), entry.as_mut_ptr(), buffer.as_mut_ptr(), buffer.len(), &mut found);
        let name = found.as_ref().map(|entry| OsStr::from_bytes(CStr::from_ptr(entry.pw_name).to_bytes()));
        name.map_or_else(|| geteuid().as_raw().to_string().into(), Into::into)
    }
}

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

fn is_running(process: i32) -> bool {
    Pid::from_raw(process.max(0)).is_some_and(|process| test_kill_process(process) != Err(rustix::io::Errno::SRCH))
}

/// Makes this process's file, in a folder that only its user can write to, and removes those of VMs that were killed.
pub fn create() -> io::Result<(File, PathBuf)> {
    let folder = Path::new(PARENT).join(format!("{PREFIX}{}", user().display()));
    let _ = DirBuilder::new().mode(0o755).create(&folder);
    let found = folder.symlink_metadata()?;
    if !found.is_dir() || found.uid() != geteuid().as_raw() || found.mode() & 0o022 != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let own = std::process::id() as i32;
    for entry in fs::read_dir(&folder)?.flatten() {
        let process = entry.file_name().to_str().and_then(|name| name.parse().ok());
        if process.is_some_and(|process| process == own || !is_running(process))
            && open(&entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
    let path = folder.join(own.to_string());
    let file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
    file.try_lock()?;
    Ok((file, path))
}

/// Maps the file of a running VM for reading, and gives its address and size.
pub fn map(process: i32) -> io::Result<(usize, usize)> {
    let folders =
        fs::read_dir(PARENT)?.flatten().filter(|entry| entry.file_name().as_bytes().starts_with(PREFIX.as_bytes()));
    let files = folders.filter_map(|folder| open(&folder.path().join(process.to_string())).ok());
    let described =
        files.filter_map(|file| Some((file.metadata().ok().filter(|it| it.is_file() && it.len() > 0)?, file)));
    let newest = described.max_by_key(|(metadata, _)| metadata.ctime()).filter(|_| is_running(process));
    let (size, file) = newest.map(|(metadata, file)| (metadata.len() as usize, file)).ok_or(io::ErrorKind::NotFound)?;
    // SAFETY: the system chooses the address.
    Ok((unsafe { mm::mmap(std::ptr::null_mut(), size, ProtFlags::READ, MapFlags::SHARED, file, 0) }? as usize, size))
}
