//! Where a user's cached files go, and who can change them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, io};

/// `$XDG_CACHE_HOME/peaberry`. It need not exist.
pub fn cache() -> Option<PathBuf> {
    let given = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(given.or_else(|| Some(env::home_dir().filter(|it| it.is_absolute())?.join(".cache")))?.join("peaberry"))
}

/// What decides which code runs must be where no other user can replace it. Gives the folder's real path.
pub fn trusted(folder: &Path) -> io::Result<PathBuf> {
    let real = folder.canonicalize()?;
    for ancestor in real.ancestors() {
        let file = ancestor.metadata()?;
        let is_open = file.mode() & libc::S_IWOTH != 0 && file.mode() & libc::S_ISVTX == 0;
        if is_open || !is_own(file.uid()) {
            return Err(io::Error::other(format!("another user can change {}", ancestor.display())));
        }
    }
    Ok(real)
}

/// Whether that is this user, or root.
pub fn is_own(user: u32) -> bool {
    [0, rustix::process::geteuid().as_raw()].contains(&user)
}
