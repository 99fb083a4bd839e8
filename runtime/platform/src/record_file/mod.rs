//! A file of records by key, which any number of processes read and add to at once, without locks.
//!
//! After the header comes a table of buckets, and then the records. Each names the one that was its bucket's newest
//! before it. A record is appended whole before its bucket names it, and is used only if its checksum holds, so a race,
//! a full disk or a writer's death can lose records but not change one. The file is read, not mapped, so that
//! truncating it raises no signal.

#[cfg(test)]
mod model;

use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, Seek, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use parking_lot::Mutex;
use twox_hash::XxHash3_64;

use crate::folders;

const MAGIC: &str = "peaberry records\n";
/// The magic and the description, padded with zeros.
const HEADER: usize = 4096;
const BUCKETS: u64 = 1 << 17;
const FIRST_RECORD: u64 = HEADER as u64 + 4 * BUCKETS;
/// The checksum, the key, the place of the record before, and the length of what follows.
const PREFIX: usize = 24;
const LARGEST_RECORD: usize = 4 << 20;
const LONGEST_WALK: usize = 64;
/// Nothing is added to a file of this size, and the next process starts a new one.
pub const CAPACITY: u64 = 128 << 20;

/// The three system calls that the protocol is made of.
pub trait Medium {
    /// Gives how many bytes there were.
    fn read_into(&self, bytes: &mut [u8], place: u64) -> Option<usize>;
    fn overwrite(&self, bytes: &[u8], place: u64) -> Option<()>;
    /// Gives where they end.
    fn add(&mut self, bytes: &[u8]) -> Option<u64>;
}

impl Medium for File {
    fn read_into(&self, bytes: &mut [u8], place: u64) -> Option<usize> {
        self.read_at(bytes, place).ok()
    }

    fn overwrite(&self, bytes: &[u8], place: u64) -> Option<()> {
        self.write_all_at(bytes, place).ok()
    }

    fn add(&mut self, bytes: &[u8]) -> Option<u64> {
        // Another process could get between two writes.
        (self.write(bytes).ok()? == bytes.len()).then_some(())?;
        self.stream_position().ok()
    }
}

pub struct RecordFile<M = File> {
    file: M,
    /// Linux appends every write of a descriptor that appends, so the buckets need another.
    end: Mutex<Option<M>>,
    /// A record of a file with another description fails its checksum.
    seed: u64,
}

fn header(description: &str) -> Vec<u8> {
    let mut bytes = [MAGIC, description].concat().into_bytes();
    bytes.resize(HEADER, 0);
    bytes
}

fn number<const N: usize>(bytes: &[u8], at: usize) -> u64 {
    bytes[at..at + N].iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Opening a pipe would wait for its other end.
fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let file = options.custom_flags(libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a file")) }
}

/// What a file says of itself, if it is one of these.
pub fn description(path: &Path) -> Option<String> {
    let mut bytes = vec![0; HEADER];
    open(path, OpenOptions::new().read(true)).ok()?.read_exact_at(&mut bytes, 0).ok()?;
    Some(String::from_utf8(bytes).ok()?.strip_prefix(MAGIC)?.trim_end_matches('\0').into())
}

impl RecordFile {
    /// Refuses a file that has another description, or that another user can change. One that cannot be written is read.
    pub fn open(path: &Path, description: &str, writes: bool) -> io::Result<Self> {
        let path = &path.canonicalize()?;
        folders::trusted(path.parent().unwrap_or(path))?;
        let writable = || open(path, OpenOptions::new().read(true).write(true)).ok();
        let writable = writes.then(writable).flatten();
        let end = writable.as_ref().and_then(|_| open(path, OpenOptions::new().append(true)).ok());
        let file = writable.map_or_else(|| open(path, OpenOptions::new().read(true)), Ok)?;
        let (facts, mut found) = (file.metadata()?, vec![0; HEADER]);
        if !folders::is_own(facts.uid()) || facts.mode() & 0o022 != 0 {
            return Err(io::Error::other("another user can change it"));
        } else if facts.len() < FIRST_RECORD || file.read_exact_at(&mut found, 0).is_err() {
            return Err(io::Error::other("it is cut off, or no cache of Peaberry's"));
        } else if found != header(description) {
            return Err(io::Error::other("it is for another VM, build, JDK, processor or set of options"));
        } else if end.is_some() && facts.len() >= CAPACITY {
            return Err(io::Error::other("it is full"));
        }
        // Another process may have replaced the file between the two opens.
        let end = end.filter(|end| end.metadata().is_ok_and(|other| other.ino() == facts.ino()));
        Ok(Self { file, end: Mutex::new(end), seed: XxHash3_64::oneshot(&found) })
    }

    /// Puts an empty file in the place of whatever is there. Processes that have the old one open go on with it.
    pub fn create(path: &Path, description: &str) -> io::Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if path.metadata().is_ok_and(|old| !old.is_file()) {
            return Err(io::Error::other("it is not a file"));
        }
        let mut new = tempfile::Builder::new().prefix(".unfinished").tempfile_in(folders::trusted(folder)?)?;
        new.write_all(&header(description))?;
        new.as_file().set_len(FIRST_RECORD)?;
        new.as_file().set_permissions(Permissions::from_mode(0o644))?;
        new.persist(path)?;
        Self::open(path, description, true)
    }

    pub fn is_writable(&self) -> bool {
        self.end.lock().is_some()
    }

    /// Marks it as used now.
    pub fn touch(&self) {
        let _ = self.file.set_modified(std::time::SystemTime::now());
    }
}

impl<M: Medium> RecordFile<M> {
    fn bucket(key: u64) -> u64 {
        HEADER as u64 + key % BUCKETS * 4
    }

    fn bytes_at<const N: usize>(&self, place: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        (self.file.read_into(&mut bytes, place)? == N).then_some(bytes)
    }

    /// Where the records with this key are that came after the place `after`, the newest first.
    pub fn places(&self, key: u64, after: u32) -> impl Iterator<Item = u32> {
        let mut next = self.bytes_at(Self::bucket(key)).map_or(0, u32::from_le_bytes);
        let step = move || {
            let place = Some(next).filter(|&place| place > after && u64::from(place) >= FIRST_RECORD)?;
            let prefix = self.bytes_at::<PREFIX>(place.into())?;
            next = Some(number::<4>(&prefix, 16) as u32).filter(|&before| before < place).unwrap_or(0);
            Some((number::<8>(&prefix, 8) == key).then_some(place))
        };
        std::iter::from_fn(step).take(LONGEST_WALK).flatten()
    }

    /// `None` unless a whole record with this key is there.
    pub fn read(&self, key: u64, place: u32) -> Option<Vec<u8>> {
        let length = number::<4>(&self.bytes_at::<PREFIX>(place.into())?, 20) as usize;
        let mut bytes = vec![0; PREFIX + Some(length).filter(|&length| length <= LARGEST_RECORD)?];
        self.file.read_into(&mut bytes, place.into())?;
        self.is_whole(key, &bytes).then(|| bytes.split_off(PREFIX))
    }

    /// The newest whole record with this key. It mostly takes two reads.
    pub fn newest(&self, key: u64) -> Option<Vec<u8>> {
        let place = self.bytes_at(Self::bucket(key)).map(u32::from_le_bytes).filter(|&place| place != 0)?;
        let mut start = [0; 2048];
        let read = self.file.read_into(&mut start, place.into())?;
        let record = start[..read].get(..PREFIX + number::<4>(&start, 20) as usize);
        let first = record.filter(|record| self.is_whole(key, record)).map(|record| record[PREFIX..].to_vec());
        first.or_else(|| self.places(key, 0).find_map(|place| self.read(key, place)))
    }

    fn is_whole(&self, key: u64, record: &[u8]) -> bool {
        number::<8>(record, 8) == key
            && number::<8>(record, 0) == XxHash3_64::oneshot_with_seed(self.seed, &record[8..])
    }

    /// Gives its place. After a failure nothing more is written.
    pub fn append(&self, key: u64, content: &[u8]) -> Option<u32> {
        let length = u32::try_from(content.len()).ok().filter(|_| content.len() <= LARGEST_RECORD)?;
        let mut end = self.end.lock();
        let mut file = end.take()?;
        let before = self.bytes_at::<4>(Self::bucket(key))?;
        let mut bytes = [&[0; 8][..], &key.to_le_bytes(), &before, &length.to_le_bytes(), content].concat();
        let checksum = XxHash3_64::oneshot_with_seed(self.seed, &bytes[8..]);
        bytes[..8].copy_from_slice(&checksum.to_le_bytes());
        let size = file.add(&bytes)?;
        let place = u32::try_from(size - bytes.len() as u64).ok().filter(|&place| u64::from(place) >= FIRST_RECORD)?;
        self.file.overwrite(&place.to_le_bytes(), Self::bucket(key))?;
        *end = (size < CAPACITY).then_some(file);
        Some(place)
    }

    /// The content of every whole record that a bucket leads to.
    pub fn records(&self) -> impl Iterator<Item = Vec<u8>> {
        let mut table = vec![0; 4 * BUCKETS as usize];
        self.file.read_into(&mut table, HEADER as u64);
        let heads = (0..BUCKETS as usize).map(move |nth| number::<4>(&table, 4 * nth));
        let chain = move |mut place: u64| {
            std::iter::from_fn(move || {
                let prefix = self.bytes_at::<PREFIX>(Some(place).filter(|&place| place >= FIRST_RECORD)?)?;
                let content = self.read(number::<8>(&prefix, 8), place as u32);
                place = Some(number::<4>(&prefix, 16)).filter(|&before| before < place).unwrap_or(0);
                content
            })
        };
        heads.flat_map(chain)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The keys crowd into eight buckets.
    fn key(nth: u64) -> u64 {
        nth % 8 + nth * BUCKETS
    }

    fn content(nth: u64) -> Vec<u8> {
        nth.to_le_bytes().repeat(nth as usize % 50)
    }

    /// Whatever is found must be right.
    fn found(file: &RecordFile, count: u64) -> usize {
        let newest = |nth| file.newest(key(nth));
        (0..count).filter(|&nth| newest(nth).inspect(|bytes| assert_eq!(*bytes, content(nth))).is_some()).count()
    }

    #[test]
    fn damage_loses_records_and_changes_none() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let file = RecordFile::create(&path, "test").unwrap();
        (0..40).for_each(|nth| _ = file.append(key(nth), &content(nth)).unwrap());
        assert_eq!((found(&file, 40), file.records().count()), (40, 40));
        let (whole, mut random, mut opened) = (std::fs::read(&path).unwrap(), fastrand::Rng::with_seed(1), 0);
        for round in 0..1000 {
            let mut bytes = whole.clone();
            let records = FIRST_RECORD as usize..whole.len();
            for _ in 0..random.usize(1..20) {
                let area = [0..40, HEADER..HEADER + 32, records.clone(), records.clone()][round % 4].clone();
                bytes[random.usize(area)] = random.u8(..);
            }
            bytes.truncate(if round % 5 == 0 { random.usize(records) } else { usize::MAX });
            std::fs::write(&path, bytes).unwrap();
            if let Ok(file) = RecordFile::open(&path, "test", true) {
                found(&file, 40);
                file.append(key(40), &content(40));
                opened += found(&file, 41).min(1);
            }
        }
        assert!((700..1000).contains(&opened), "{opened}");
    }

    #[test]
    fn writers_that_race_lose_at_most_records() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("file");
        let file = RecordFile::create(path, "test").unwrap();
        std::thread::scope(|scope| {
            for first in 0..8 {
                scope.spawn(move || {
                    let own = RecordFile::open(path, "test", true).unwrap();
                    (first * 30..first * 30 + 30).for_each(|nth| _ = own.append(key(nth), &content(nth)).unwrap());
                });
            }
        });
        assert!(found(&file, 240) >= 8);
    }

    #[test]
    fn foreign_and_open_files_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        RecordFile::create(&path, "one").unwrap();
        let refusal = |description| RecordFile::open(&path, description, true).err().unwrap().to_string();
        assert_eq!(description(&path).as_deref(), Some("one"));
        assert!(refusal("two").contains("another VM"));
        std::fs::set_permissions(&path, Permissions::from_mode(0o664)).unwrap();
        assert_eq!(refusal("one"), "another user can change it");
        std::fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
        std::fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        assert!(refusal("one").starts_with("another user can change /"));
    }
}
