//! Lays bytes over the buckets and records of a cache's file. Whatever is then read must be what was written.

#![no_main]

use std::os::unix::fs::FileExt;

use peaberry_platform::record_file::RecordFile;

const KEYS: u64 = 12;
const BUCKETS: u64 = 1 << 17;
const HEADER: u64 = 4096;

/// They crowd into four buckets.
fn key(nth: u64) -> u64 {
    nth % 4 + nth * BUCKETS
}

fn content(nth: u64) -> Vec<u8> {
    nth.to_le_bytes().repeat(if nth == 5 { 300 } else { nth as usize })
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    let file = RecordFile::create(&path, "fuzz").unwrap();
    (0..KEYS).for_each(|nth| _ = file.append(key(nth), &content(nth)).unwrap());

    // Each edit is a kind, an offset and four bytes.
    let raw = std::fs::OpenOptions::new().write(true).open(&path).unwrap();
    for &[kind, low, high, ref patch @ ..] in bytes.as_chunks::<7>().0.iter().take(64) {
        let (offset, records) = (u64::from(u16::from_le_bytes([low, high]) % 4096), HEADER + 4 * BUCKETS);
        match kind % 8 {
            0 => raw.write_all_at(patch, HEADER + offset % 16).unwrap(),
            1 => raw
                .write_all_at(&((records + offset) as u32).to_le_bytes(), HEADER + u64::from(patch[0] % 4) * 4)
                .unwrap(),
            2 => raw.set_len(records + offset).unwrap(),
            3 if offset < 64 => raw.write_all_at(patch, offset).unwrap(),
            _ => raw.write_all_at(patch, records + offset).unwrap(),
        }
    }

    let Ok(file) = RecordFile::open(&path, "fuzz", true) else { return };
    file.append(key(KEYS), &content(KEYS));
    for nth in 0..=KEYS {
        let all = file.places(key(nth), 0).filter_map(|place| file.read(key(nth), place));
        assert!(all.chain(file.newest(key(nth))).all(|found| found == content(nth)));
    }
    if bytes.first() == Some(&0xFF) {
        assert!(file.records().all(|found| (0..=KEYS).any(|nth| found == content(nth))));
    }
});
