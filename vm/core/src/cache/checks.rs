//! Which class files have passed the format checks, and on what their verification rested.
//!
//! A file is known by its SHA-256, so that none can be made to pass for another. A record has that digest, and once the class
//! has been verified, a mark and the verifier's transcript.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use peaberry_runtime::Mutator;
use sha2::{Digest, Sha256};

use super::file::{self, CHECKS};
use crate::vm;

/// A smaller class is checked sooner than it is looked up.
const SMALLEST_CLASS: usize = 1024;
/// The tag and the digest.
const HEAD: usize = 33;
const VERIFIED: u8 = 1;
/// Most classes are verified within this of being loaded, and so need one record, not two.
const WRITING_PERIOD: Duration = Duration::from_millis(20);

/// A program that makes classes without end must not crowd all else out of the file.
const MOST_RECORDS: usize = 100_000;

/// With whether a thread is there to write them.
static UNWRITTEN: Mutex<(Vec<Box<[u8]>>, bool)> = Mutex::new((Vec::new(), false));

/// Empty for a class file that is not cached.
#[derive(Default)]
pub struct Record(pub Box<[u8]>);

fn key(record: &[u8]) -> u64 {
    u64::from_le_bytes(record[1..9].try_into().expect("a record has a digest"))
}

impl Record {
    /// With whether the file has passed the format checks. A safepoint.
    pub fn of(thread: &mut Mutator, class_file: &[u8]) -> (Self, bool) {
        if !file::is_wanted() || class_file.len() < SMALLEST_CLASS {
            return (Self::default(), false);
        }
        thread.blocked(|| {
            let Some(file) = file::existing().or_else(file::writable) else { return (Self::default(), false) };
            let digest =
                Sha256::new().chain_update(class_file).chain_update([vm().options.enable_preview.into()]).finalize();
            let head = [&[CHECKS], &digest[..]].concat();
            let found = file.newest(key(&head)).filter(|found| found.starts_with(&head));
            let is_found = found.is_some();
            (Self(found.unwrap_or(head).into()), is_found)
        })
    }

    pub fn is_kept(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn transcript(&self) -> Option<&[u8]> {
        self.0.get(HEAD..)?.strip_prefix(&[VERIFIED])
    }

    pub fn note_well_formed(&self) {
        if self.is_kept() {
            write_later(self.0.clone());
        }
    }

    pub fn note_verified(&self, transcript: &[u8]) {
        write_later([&self.0[..HEAD], &[VERIFIED], transcript].concat().into());
    }
}

fn write_later(record: Box<[u8]>) {
    static WRITTEN: AtomicUsize = AtomicUsize::new(0);
    if WRITTEN.fetch_add(1, Relaxed) >= MOST_RECORDS {
        return;
    }
    let (records, has_writer) = &mut *UNWRITTEN.lock();
    match records.iter_mut().rev().take(64).find(|earlier| earlier[..HEAD] == record[..HEAD]) {
        Some(earlier) if earlier.len() <= record.len() => *earlier = record,
        Some(_) => {}
        None => records.push(record),
    }
    *has_writer =
        *has_writer || std::thread::Builder::new().name("Cache".into()).stack_size(256 << 10).spawn(write).is_ok();
    if !*has_writer {
        records.clear();
    }
}

fn write() {
    loop {
        std::thread::sleep(WRITING_PERIOD);
        let mut unwritten = UNWRITTEN.lock();
        let records = std::mem::take(&mut unwritten.0);
        unwritten.1 = !records.is_empty();
        if !unwritten.1 {
            return;
        }
        drop(unwritten);
        file::writable().into_iter().for_each(|file| records.iter().for_each(|it| _ = file.append(key(it), it)));
    }
}
