//! The file of one chunk. Other processes may read it as it grows, and it is whole after each flush.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::constants::Pools;
use super::{encoding, schema};

const HEADER_SIZE: usize = 68;
/// Where the header says how often it has been rewritten: 0 once it is finished, and 255 while it changes.
const GENERATION: usize = 64;
const METADATA: u64 = 0;
const CHECKPOINT: u64 = 1;

/// The class library's description of all types, and a number that changes with it.
#[derive(Clone, Default)]
pub struct Metadata(pub u64, pub Arc<Vec<u8>>);

/// What has been recorded since the last one.
#[derive(Default)]
pub struct Batch {
    pub metadata: Metadata,
    pub constants: Pools,
    pub events: Vec<Vec<u8>>,
}

/// Nanoseconds since 1970, and since the VM's start.
#[derive(Clone, Copy)]
pub struct Moment {
    pub nanos: u64,
    pub ticks: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// More follows at once.
    None,
    /// Readers are to take what is there.
    Flush,
    Finished,
    /// No other chunk follows in this repository.
    Final,
}

pub struct Chunk {
    pub path: PathBuf,
    file: File,
    start: Moment,
    pub size: u64,
    last_checkpoint: u64,
    /// Its number and its offset.
    metadata: Option<(u64, u64)>,
    generation: u8,
}

impl Chunk {
    pub fn create(path: &Path, start: Moment) -> io::Result<Self> {
        let (file, size) = (File::create(path)?, HEADER_SIZE as u64);
        let chunk = Self { path: path.into(), file, start, size, last_checkpoint: 0, metadata: None, generation: 1 };
        chunk.file.write_all_at(&chunk.header(size, start, Ending::Flush), 0).map(|()| chunk)
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.size).map(|()| self.size += bytes.len() as u64)
    }

    fn header(&self, size: u64, now: Moment, ending: Ending) -> Vec<u8> {
        const COMPRESSED_INTEGERS: u8 = 1;
        let (metadata, duration) = (self.metadata.map_or(0, |it| it.1), now.nanos - self.start.nanos);
        let words = [size, self.last_checkpoint, metadata, self.start.nanos, duration, self.start.ticks, 1_000_000_000];
        let generation = if ending == Ending::Flush { self.generation } else { 0 };
        let flags = COMPRESSED_INTEGERS | u8::from(ending == Ending::Final) << 1;
        [b"FLR\0\0\x02\0\x01", words.map(u64::to_be_bytes).as_flattened(), &[generation, 0, 0, flags]].concat()
    }

    /// The start of one that is to be appended next.
    fn checkpoint(&mut self, now: Moment, purpose: u8, pools: usize) -> Vec<u8> {
        let (mut body, previous) = (Vec::new(), std::mem::replace(&mut self.last_checkpoint, self.size));
        let distance = if previous == 0 { 0 } else { previous.wrapping_sub(self.size) };
        encoding::numbers(&mut body, [CHECKPOINT, now.ticks, 0, distance, purpose.into(), pools as u64]);
        body
    }

    fn append_record(&mut self, body: &[u8]) -> io::Result<()> {
        let mut record = Vec::new();
        encoding::record(&mut record, body);
        self.append(&record)
    }

    pub fn write(&mut self, batch: &Batch, now: Moment, ending: Ending) -> io::Result<()> {
        let Metadata(number, description) = &batch.metadata;
        if self.metadata.is_none_or(|written| written.0 != *number) {
            self.metadata = Some((*number, self.size));
            let mut body = Vec::new();
            encoding::numbers(&mut body, [METADATA, now.ticks, 0, *number]);
            self.append_record(&[&body, &description[..]].concat())?;
        }
        if !batch.constants.is_empty() {
            let mut body = self.checkpoint(now, 0, batch.constants.len());
            for (&of, (count, bytes)) in &batch.constants {
                encoding::numbers(&mut body, [of, *count]);
                body.extend(bytes);
            }
            self.append_record(&body)?;
        }
        batch.events.iter().try_for_each(|events| self.append(events))?;
        if ending == Ending::None { Ok(()) } else { self.publish(now, ending) }
    }

    /// The last checkpoint has a copy of the header, for readers that get the file as a stream.
    fn publish(&mut self, now: Moment, ending: Ending) -> io::Result<()> {
        const FLUSH: u8 = 1;
        const HAS_HEADER: u8 = 2;
        self.generation = self.generation % 254 + 1;
        let mut body = self.checkpoint(now, HAS_HEADER | if ending == Ending::Flush { FLUSH } else { 0 }, 1);
        let of = schema::named("jdk.types.ChunkHeader").map_or(0, |of| of.id);
        encoding::numbers(&mut body, [of, 1, 1, HEADER_SIZE as u64]);
        // The record is short enough for its size to take one byte.
        let header = self.header(self.size + (1 + body.len() + HEADER_SIZE) as u64, now, ending);
        self.append_record(&[body, header.clone()].concat())?;
        let mut changing = header.clone();
        changing[GENERATION] = u8::MAX;
        self.file.write_all_at(&[u8::MAX], GENERATION as u64)?;
        self.file.write_all_at(&changing, 0)?;
        self.file.write_all_at(&header[GENERATION..][..1], GENERATION as u64)
    }
}
