//! The size of the memory and the live bytes, over time.

use crate::ModuleIndex;
use serde::{Deserialize, Serialize};

/// With more readings than this, a gauge keeps the lowest and the highest in each of [`BUCKETS`] equal times.
const MAX_LEVELS: usize = 4096;
const BUCKETS: u64 = 1024;

/// An amount of bytes that is read now and then. It has a module if it is of that one's instances alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gauge {
    /// The size of the memory.
    Memory(Option<ModuleIndex>),
    /// What has been allocated and not freed.
    Live(Option<ModuleIndex>),
}

/// One reading of a [`Gauge`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Level {
    /// When it was taken.
    pub time: u64,
    /// What it was.
    pub bytes: u64,
}

impl Gauge {
    pub(crate) fn map_module(self, renumber: impl Fn(ModuleIndex) -> ModuleIndex) -> Self {
        match self {
            Self::Memory(module) => Self::Memory(module.map(renumber)),
            Self::Live(module) => Self::Live(module.map(renumber)),
        }
    }
}

pub(super) fn add(all: &mut Vec<Level>, level: Level) {
    match &mut all[..] {
        [.., first, last] if first.bytes == level.bytes && last.bytes == level.bytes => {
            *last = level
        }
        _ => all.push(level),
    }
    bound(all);
}

pub(super) fn add_all(all: &mut Vec<Level>, more: &[Level]) {
    all.extend(more);
    all.sort();
    all.dedup();
    bound(all);
}

fn bound(all: &mut Vec<Level>) {
    let &[first, .., last] = &all[..] else { return };
    if all.len() <= MAX_LEVELS {
        return;
    }
    let width = last.time.saturating_sub(first.time) / BUCKETS + 1;
    let extremes = all.chunk_by(|a, b| a.time / width == b.time / width).flat_map(|bucket| {
        let bytes = |level: &&Level| level.bytes;
        [bucket.iter().min_by_key(bytes), bucket.iter().max_by_key(bytes)]
    });
    *all = extremes.flatten().copied().chain([first, last]).collect();
    all.sort();
    all.dedup();
}
