//! The file's protocol under `loom`. A reader may come at any step of a writer, which is also all that a killed one leaves.

use std::collections::BTreeMap;

use loom::sync::{Arc, Mutex};
use loom::thread;

use super::*;

/// A file whose writes show half at a time, and its length.
#[derive(Clone)]
struct Torn(Arc<Mutex<(BTreeMap<u64, u8>, u64)>>);

impl Medium for Torn {
    fn read_into(&self, bytes: &mut [u8], place: u64) -> Option<usize> {
        let (content, length) = &*self.0.lock().unwrap();
        let places = bytes.iter_mut().zip(place..*length);
        Some(places.map(|(byte, at)| *byte = content.get(&at).copied().unwrap_or(0)).count())
    }

    fn overwrite(&self, bytes: &[u8], place: u64) -> Option<()> {
        let (first, second) = bytes.split_at(bytes.len() / 2);
        self.0.lock().unwrap().0.extend((place..).zip(first.iter().copied()));
        self.0.lock().unwrap().0.extend((place + first.len() as u64..).zip(second.iter().copied()));
        Some(())
    }

    fn add(&mut self, bytes: &[u8]) -> Option<u64> {
        let place = {
            let length = &mut self.0.lock().unwrap().1;
            std::mem::replace(length, *length + bytes.len() as u64)
        };
        self.overwrite(bytes, place).map(|()| place + bytes.len() as u64)
    }
}

#[test]
fn a_reader_finds_a_whole_record_or_none_and_one_of_two_racing_writers_is_found() {
    const KEYS: [u64; 2] = [1, 1 + BUCKETS];
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(|| {
        let medium = Torn(Arc::new(Mutex::new((BTreeMap::new(), FIRST_RECORD))));
        let open = || RecordFile { file: medium.clone(), end: Some(medium.clone()).into(), seed: 0 };
        let writers = KEYS.map(|key| {
            let file = open();
            thread::spawn(move || file.append(key, &key.to_le_bytes()).unwrap())
        });
        let file = open();
        let is_found = |key: u64| file.newest(key).inspect(|found| assert_eq!(*found, key.to_le_bytes())).is_some();
        is_found(KEYS[0]);
        writers.into_iter().for_each(|writer| _ = writer.join().unwrap());
        assert!(KEYS.map(is_found).contains(&true));
    });
}
