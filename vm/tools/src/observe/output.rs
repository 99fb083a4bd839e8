//! A file that an option names.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{
    BufWriter, Write, {self},
};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;

/// Created at start-up, so that a wrong name is known before the program has run for an hour.
pub struct Output(OnceLock<(PathBuf, Mutex<Option<BufWriter<File>>>)>);

impl Output {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// `%p` stands for the process id, as in HotSpot's options.
    pub fn open(&self, pattern: Option<&Path>) -> Result<(), String> {
        let Some(pattern) = pattern else { return Ok(()) };
        let mut name = pattern.as_os_str().as_bytes().to_vec();
        while let Some(at) = name.windows(2).position(|pair| pair == b"%p") {
            name.splice(at..at + 2, std::process::id().to_string().into_bytes());
        }
        let path = Path::new(OsStr::from_bytes(&name));
        let file = File::create(path).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        self.0.get_or_init(|| (path.into(), Mutex::new(Some(BufWriter::with_capacity(1 << 16, file)))));
        Ok(())
    }

    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.0.get().is_some()
    }

    /// Does nothing once the file is closed. A failure is reported and closes it, but the program runs on.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        self.with_file(|file| file.as_mut().map_or(Ok(()), |file| write(file)));
    }

    /// Writes the last of the file.
    pub fn close(&self, write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) {
        self.with_file(|file| file.take().map_or(Ok(()), |mut file| write(&mut file).and_then(|()| file.flush())));
    }

    fn with_file(&self, work: impl FnOnce(&mut Option<BufWriter<File>>) -> io::Result<()>) {
        let Some((path, file)) = self.0.get() else { return };
        let mut file = file.lock();
        if let Err(error) = work(&mut file) {
            complain!("peaberry: warning: cannot write {}: {error}", path.display());
            *file = None;
        }
    }
}
