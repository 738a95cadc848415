//! A queue from a signal handler to one other thread, with no lock and no allocation.

use crate::registry::StoreKey;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// In words: half a second of stacks 100 deep, at 10 kHz.
const CAPACITY: usize = 1 << 19;
/// A deeper stack loses its outermost frames.
pub(super) const MAX_FRAMES: usize = 1024;
/// The guest's own frames follow, with up to two words each.
const MAX_WORDS: usize = 3 * MAX_FRAMES + 1;

/// The words before an entry's addresses.
const HEADER: usize = 5;

/// Samples that share a stack.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Batch {
    pub store: StoreKey,
    pub metric: usize,
    pub samples: usize,
    /// When the last was taken, by the timeline's clock.
    pub end: u64,
}

/// Each entry is the fields of a [`Batch`], its number of addresses, and those addresses.
pub(super) struct Ring {
    words: Box<[AtomicUsize]>,
    written: AtomicUsize,
    read: AtomicUsize,
    lost: AtomicUsize,
}

impl Ring {
    pub fn new() -> Self {
        // Not zero, so that every page is touched now rather than by the handler.
        let words = std::iter::repeat_with(|| AtomicUsize::new(1)).take(CAPACITY).collect();
        Self { words, written: 0.into(), read: 0.into(), lost: 0.into() }
    }

    /// Adds a batch, if it has any samples. Calls must not overlap.
    pub fn push(&self, batch: Batch, addresses: impl Iterator<Item = usize>) {
        if batch.samples == 0 {
            return;
        }
        let start = self.written.load(Relaxed);
        if start - self.read.load(Acquire) + HEADER + MAX_WORDS > CAPACITY {
            return self.count_loss();
        }
        let mut end = start + HEADER;
        for address in addresses.take(MAX_WORDS) {
            self.word(end).store(address, Relaxed);
            end += 1;
        }
        let header =
            [batch.store.0, batch.metric, batch.samples, batch.end as usize, end - start - HEADER];
        (start..).zip(header).for_each(|(position, word)| self.word(position).store(word, Relaxed));
        self.written.store(end, Release);
    }

    /// Removes each entry, and passes it on with its addresses, innermost first.
    pub fn drain(&self, mut take: impl FnMut(Batch, &[usize])) {
        let (mut position, end) = (self.read.load(Relaxed), self.written.load(Acquire));
        while position < end {
            let [store, metric, samples, time, count] =
                [0, 1, 2, 3, 4].map(|word| self.word(position + word).load(Relaxed));
            let addresses: Vec<_> = (0..count)
                .map(|frame| self.word(position + HEADER + frame).load(Relaxed))
                .collect();
            take(Batch { store: StoreKey(store), metric, samples, end: time as u64 }, &addresses);
            position += HEADER + count;
            self.read.store(position, Release);
        }
    }

    pub fn count_loss(&self) {
        self.lost.fetch_add(1, Relaxed);
    }

    /// Returns the number of samples that found a queue full.
    pub fn lost(&self) -> usize {
        self.lost.load(Relaxed)
    }

    fn word(&self, position: usize) -> &AtomicUsize {
        &self.words[position % CAPACITY]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_ring_counts_its_losses_and_takes_more_once_drained() {
        let (ring, pushed) = (Ring::new(), CAPACITY / 4);
        for round in 1..=2 {
            let batch = Batch { store: StoreKey(9), metric: 7, samples: 1, end: 5 };
            (0..pushed).for_each(|sample| ring.push(batch, [sample, 1, 2].into_iter()));
            let mut drained = 0;
            ring.drain(|found, addresses| {
                assert_eq!((found, addresses), (batch, &[drained, 1, 2][..]));
                drained += 1;
            });
            assert_eq!(ring.lost(), round * (pushed - drained));
            assert!(drained < pushed);
        }
    }
}
