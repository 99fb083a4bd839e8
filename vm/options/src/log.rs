//! `-Xlog` and `-verbose`: where the collector's and the class loader's lines go.

use std::fs::{
    File, {self},
};
use std::io::{
    Write, {self},
};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;
use std::{fmt, process};

use parking_lot::Mutex;

use crate::decorators::{Decorators, Line};
use crate::text::parse_size;
use crate::{Error, Result, Stream};

/// The outputs of one set of tags. It has none unless an option asked for it.
#[derive(Clone, Debug)]
pub struct Log {
    tags: &'static str,
    started: Instant,
    outputs: Vec<Arc<Output>>,
    stdout: Arc<Output>,
    /// Whether it also goes to standard output, which a running program can change.
    verbose: Arc<AtomicBool>,
}

impl Log {
    pub(crate) fn new(tags: &'static str) -> Self {
        let stdout = Arc::new(Output::new("stdout", None));
        Self { tags, started: Instant::now(), outputs: Vec::new(), stdout, verbose: Arc::default() }
    }

    /// One that goes to standard output unless an option says otherwise.
    pub(crate) fn by_default(tags: &'static str) -> Self {
        Self { verbose: Arc::new(true.into()), ..Self::new(tags) }
    }

    #[inline]
    pub fn is_enabled(&self) -> bool {
        !self.outputs.is_empty() || self.is_verbose()
    }

    #[inline]
    pub fn is_verbose(&self) -> bool {
        self.verbose.load(Ordering::Relaxed)
    }

    pub fn set_verbose(&self, verbose: bool) {
        self.verbose.store(verbose, Ordering::Relaxed);
    }

    /// Writes `[0.012s][info][gc] message` to each output. A log that cannot be written never stops the program.
    pub fn line(&self, message: fmt::Arguments) {
        let line = Line { uptime: self.started.elapsed(), tags: self.tags };
        for output in self.outputs.iter().chain(self.is_verbose().then_some(&self.stdout)) {
            let prefix = output.decorators.lock().prefix(&line);
            let _ = output.write(format!("{prefix}{message}\n").as_bytes());
        }
    }

    pub(crate) fn set(&mut self, output: &Arc<Output>, enabled: bool) {
        if output.name == "stdout" {
            self.stdout = output.clone();
            return self.set_verbose(enabled);
        }
        self.outputs.retain(|other| other.name != output.name);
        self.outputs.extend(enabled.then(|| output.clone()));
    }

    pub(crate) fn disable(&mut self) {
        self.outputs.clear();
        self.set_verbose(false);
    }

    /// What `selections` (`gc*=debug,class+load=off`) says of this log, whose lines are all at level `info`.
    pub(crate) fn selected_by(&self, selections: &str) -> Option<bool> {
        selections.rsplit(',').find_map(|selection| {
            let selection = selection.to_ascii_lowercase();
            let (tags, level) = selection.split_once('=').unwrap_or((&selection, "info"));
            let (tags, wildcard) = tags.strip_suffix('*').map_or((tags, false), |tags| (tags, true));
            let own = || self.tags.split(',');
            let subset = tags.split('+').all(|tag| own().any(|own| own == tag));
            let matches =
                matches!(tags, "" | "all") || subset && (wildcard || tags.split('+').count() == own().count());
            matches.then_some(matches!(level, "info" | "debug" | "trace"))
        })
    }
}

static CONSOLE_HOOK: OnceLock<fn(Stream, &str) -> bool> = OnceLock::new();

/// Offers the lines for standard output and error to `hook`, which says whether it has taken them.
pub fn offer_logs_to(hook: fn(Stream, &str) -> bool) {
    CONSOLE_HOOK.get_or_init(|| hook);
}

fn write_to_console(stream: Stream, line: &[u8]) -> io::Result<()> {
    match stream {
        _ if CONSOLE_HOOK.get().is_some_and(|hook| hook(stream, &String::from_utf8_lossy(line))) => Ok(()),
        Stream::Stdout => io::stdout().write_all(line),
        Stream::Stderr => io::stderr().write_all(line),
    }
}

#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) name: String,
    pub(crate) decorators: Mutex<Decorators>,
    /// None for `stdout` and `stderr`.
    file: Option<Mutex<RotatingFile>>,
}

impl Output {
    fn new(name: &str, file: Option<RotatingFile>) -> Self {
        Self { name: name.into(), decorators: Mutex::default(), file: file.map(Mutex::new) }
    }

    /// `name` is `stdout`, `stderr` or a file; `options` may give `filecount` and `filesize`.
    pub(crate) fn open(name: &str, options: &str) -> Result<Self> {
        if matches!(name, "stdout" | "stderr") {
            return Ok(Self::new(name, None));
        }
        let option = |key: &str, default| match options.split(',').find_map(|option| option.strip_prefix(key)) {
            Some(value) => parse_size(value).ok_or_else(|| Error(format!("Invalid -Xlog option '{key}{value}'"))),
            None => Ok(default),
        };
        let (count, limit) = (option("filecount=", 5)?, option("filesize=", 20 << 20)?);
        let now = chrono::Local::now().format("%Y-%m-%d_%H-%M-%S");
        let path = name.replace("%p", &process::id().to_string()).replace("%t", &now.to_string());
        let file = RotatingFile::open(path.into(), count, limit)
            .map_err(|error| Error(format!("Error opening log file '{name}': {error}")))?;
        Ok(Self::new(name, Some(file)))
    }

    fn write(&self, line: &[u8]) -> io::Result<()> {
        match &self.file {
            Some(file) => file.lock().write(line),
            None => write_to_console(if self.name == "stdout" { Stream::Stdout } else { Stream::Stderr }, line),
        }
    }
}

/// A file that moves to `path.0`, `path.1` and so on, round and round, whenever it is full.
#[derive(Debug)]
struct RotatingFile {
    path: PathBuf,
    file: File,
    written: usize,
    /// Zero turns rotation off, as does a `limit` of zero.
    count: usize,
    limit: usize,
    next: usize,
}

impl RotatingFile {
    fn open(path: PathBuf, count: usize, limit: usize) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(&path)?;
        let regular = path.symlink_metadata()?.is_file();
        let count = if regular { count.min(1000) } else { 0 };
        let mut log = Self { path, file, written: 0, count, limit, next: 0 };
        // The log of an earlier run takes the place of the oldest.
        let age = |&index: &usize| log.archive(index).metadata().ok().map(|file| (file.mtime(), file.mtime_nsec()));
        log.next = (0..count).min_by_key(age).unwrap_or(0);
        if regular && log.file.metadata()?.len() > 0 {
            if count > 0 { log.rotate()? } else { log.file.set_len(0)? }
        }
        Ok(log)
    }

    fn archive(&self, index: usize) -> PathBuf {
        self.path.with_added_extension(index.to_string())
    }

    fn write(&mut self, line: &[u8]) -> io::Result<()> {
        self.file.write_all(line)?;
        self.written += line.len();
        if self.count > 0 && self.limit > 0 && self.written >= self.limit { self.rotate() } else { Ok(()) }
    }

    fn rotate(&mut self) -> io::Result<()> {
        fs::rename(&self.path, self.archive(self.next))?;
        (self.file, self.written, self.next) = (File::create(&self.path)?, 0, (self.next + 1) % self.count);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selections() {
        let log = Log::new("class,load");
        for selections in ["", "all", "class*", "load+class=debug", "gc,class+load", "all=off,class*=trace"] {
            assert_eq!(log.selected_by(selections), Some(true), "{selections}");
        }
        assert_eq!(log.selected_by("class*,class+load=warning"), Some(false));
        assert_eq!(log.selected_by("class,gc*,class+unload"), None);
    }

    #[test]
    fn a_file_rotates_within_its_count() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("gc.log");
        let mut log = Log::new("gc");
        log.set(&Arc::new(Output::open(path.to_str().unwrap(), "filecount=2,filesize=1k").unwrap()), true);
        (0..500).for_each(|number| log.line(format_args!("line {number}")));
        let files = fs::read_dir(&directory).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
        let files: Vec<_> = files.collect();
        assert_eq!(files.len(), 3);
        assert!(files.iter().all(|text| text.len() < 1100));
        assert!(files.iter().any(|text| text.ends_with("[info][gc] line 499\n")));
    }
}
