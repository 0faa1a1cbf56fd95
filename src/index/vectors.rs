//! Passages' vectors, filed under a hash of their text, so that unchanged text is never encoded twice.
//!
//! On disk they are records of one size, appended to one file. A damaged record is passed over and made again.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use rayon::prelude::*;
use regex::Regex;

use super::hash;
use super::snapshot::{FileId, Snapshot, VectorSlot};
use crate::corpus::{Document, Passage};
use crate::files;
use crate::model::{DIMENSIONS, Vector};

/// Up to this many passages are all compared exactly. Among more, the signs of their numbers choose which are.
const EXACT_LIMIT: usize = 16_000;
const SHORTLIST: usize = 600;

pub fn key(document: &Document, passage: &Passage) -> u64 {
    let trail = document.sections[passage.section].trail.iter();
    hash([&document.title, &passage.text].into_iter().chain(trail).map(String::as_str))
}

/// What a model reads for a text in a section: its headings, then the text, without what only machines can read.
pub fn model_text(document: &Document, section: usize, text: &str) -> String {
    let trail = &document.sections[section].trail;
    let headings = std::iter::once(&document.title).chain(&trail[trail.len().saturating_sub(2)..]);
    without_noise(&format!("{}. {text}", headings.map(String::as_str).collect::<Vec<_>>().join(": ")))
}

/// Addresses, hashes, times and drawn lines cost the models many tokens and tell them nothing.
pub fn without_noise(text: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        let kinds = [
            r"https?://(?:www\.)?(?<host>[a-zA-Z0-9-]*)[!-~]*",
            r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.]+Z?)?|[0-9]{1,2}:[0-9]{2}:[0-9.]+|[0-9]+(?:\.[0-9]+){3}[:/0-9]*",
            r"(?-u:\b)[0-9a-f]{8}[0-9a-f-]*(?-u:\b)|[A-Za-z0-9+=]{48,}",
            r#"[-=+*#~_|.─━│]{3,}|[\[\]{}<>"`\\|_=/$]"#,
        ];
        Regex::new(&kinds.join("|")).unwrap()
    });
    // The models read lower case only, where `NodeNotReady` would be no words at all.
    static HUMP: LazyLock<Regex> = LazyLock::new(|| Regex::new("([a-z])([A-Z])|([A-Z])([A-Z][a-z]{2})").unwrap());
    HUMP.replace_all(&NOISE.replace_all(text, " $host "), "$1$3 $2$4").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Copy, bytemuck_derive::Pod, bytemuck_derive::Zeroable)]
#[repr(C)]
pub struct Record {
    key: u64,
    scale: f32,
    checksum: u32,
    values: [[i8; 64]; DIMENSIONS / 64],
}

type Signs = [u64; DIMENSIONS / 64];

impl Record {
    pub fn new(key: u64, vector: &Vector) -> Self {
        let scale = vector.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs())) / 127.0;
        let values = std::array::from_fn(|row| std::array::from_fn(|at| (vector[row * 64 + at] / scale).round() as i8));
        let record = Self { key, scale, checksum: 0, values };
        Self { checksum: record.right_checksum(), ..record }
    }

    fn right_checksum(mut self) -> u32 {
        self.checksum = 0;
        crc32fast::hash(bytemuck::bytes_of(&self))
    }

    fn signs(&self) -> Signs {
        let bits = |values: [i8; 64]| {
            values.iter().enumerate().fold(0, |bits, (at, &value)| bits | u64::from(value < 0) << at)
        };
        self.values.map(bits)
    }

    fn similarity(&self, other: &Self) -> f32 {
        let pairs = self.values.as_flattened().iter().zip(other.values.as_flattened());
        let products = pairs.map(|(&a, &b)| i32::from(a).wrapping_mul(i32::from(b)));
        products.fold(0, i32::wrapping_add) as f32 * self.scale * other.scale
    }
}

/// Only ever grows, so that a slot can remember a place in it.
#[derive(Default)]
pub struct Vectors {
    records: Vec<Record>,
    signs: Vec<Signs>,
    places: HashMap<u64, u32>,
}

impl Vectors {
    pub(super) fn insert(&mut self, record: Record) {
        self.places.entry(record.key).or_insert_with(|| {
            self.records.push(record);
            self.signs.push(record.signs());
            self.records.len() as u32 - 1
        });
    }

    pub(super) fn place(&self, slot: &VectorSlot) -> Option<usize> {
        let mut place = slot.place.load(Relaxed);
        if place == u32::MAX {
            place = *self.places.get(&slot.key)?;
            slot.place.store(place, Relaxed);
        }
        Some(place as usize)
    }

    /// The similarity of each of a file's passages, where it has a vector yet.
    pub fn similarities(&self, snapshot: &Snapshot, file: FileId, query: &Vector) -> Vec<Option<f32>> {
        let query = Record::new(0, query);
        snapshot
            .vector_slots(file)
            .iter()
            .map(|slot| Some(self.records[self.place(slot)?].similarity(&query)))
            .collect()
    }

    /// The files whose best passage is nearest, nearest first.
    pub fn nearest_files(&self, snapshot: &Snapshot, query: &Vector, count: usize) -> Vec<FileId> {
        let query = Record::new(0, query);
        let places = |file| snapshot.vector_slots(file).iter().filter_map(|slot| self.place(slot));
        let mut files: Vec<FileId> = snapshot.files().map(|(file, _)| file).collect();
        if snapshot.totals().passages > EXACT_LIMIT {
            let signs = query.signs();
            let distance =
                |place: usize| self.signs[place].iter().zip(signs).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>();
            files = best(
                files
                    .par_iter()
                    .filter_map(|&file| Some((-(places(file).map(distance).min()? as f32), file)))
                    .collect(),
                SHORTLIST,
            );
        }
        let nearest =
            |&file| Some((places(file).map(|place| self.records[place].similarity(&query)).reduce(f32::max)?, file));
        best(files.par_iter().filter_map(nearest).collect(), count)
    }

    /// Rewrites the file without the vectors of text that is gone, once they are most of it.
    pub(super) fn compact(&self, snapshot: &Snapshot, path: &Path) -> Result<()> {
        // Generous, so that switching to another branch and back encodes nothing.
        if self.records.len() < 3 * snapshot.totals().passages + 50_000 {
            return Ok(());
        }
        let used: HashSet<u64> =
            snapshot.files().flat_map(|(file, _)| snapshot.vector_slots(file)).map(|slot| slot.key).collect();
        let kept: Vec<Record> = self.records.iter().filter(|record| used.contains(&record.key)).copied().collect();
        files::write_atomically(path, bytemuck::cast_slice(&kept))
    }
}

/// The `count` items that score highest, best first.
pub fn best<T: Ord + Copy>(mut scored: Vec<(f32, T)>, count: usize) -> Vec<T> {
    let order = |a: &(f32, T), b: &(f32, T)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    if scored.len() > count {
        scored.select_nth_unstable_by(count, order);
        scored.truncate(count);
    }
    scored.sort_unstable_by(order);
    scored.into_iter().map(|(_, item)| item).collect()
}

const RECORD_BYTES: u64 = size_of::<Record>() as u64;

/// Hands over the sound records after `offset`, and returns where to go on from.
pub(super) fn read(path: &Path, offset: u64, mut take: impl FnMut(Record)) -> std::io::Result<u64> {
    let mut file = File::open(path)?;
    let end = file.metadata()?.len() / RECORD_BYTES * RECORD_BYTES;
    let start = file.seek(SeekFrom::Start(if offset <= end { offset } else { 0 }))?;
    let mut file = BufReader::with_capacity(1 << 18, file);
    let mut record: Record = bytemuck::Zeroable::zeroed();
    for _ in 0..(end - start) / RECORD_BYTES {
        file.read_exact(bytemuck::bytes_of_mut(&mut record))?;
        if record.checksum == record.right_checksum() {
            take(record);
        }
    }
    Ok(end)
}

/// The caller holds the lock. A record that a kill left half written is written over.
pub(super) fn append(path: &Path, records: &[Record]) -> std::io::Result<()> {
    let mut file = File::options().create(true).truncate(false).write(true).open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len() / RECORD_BYTES * RECORD_BYTES))?;
    file.write_all(bytemuck::cast_slice(records))
}
