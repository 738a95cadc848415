//! A queue from a signal handler to one other thread, with no lock and no allocation.

use crate::registry::StoreKey;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// In words: half a second of stacks 100 deep, at 10 kHz.
const CAPACITY: usize = 1 << 19;
/// A deeper stack loses its outermost frames.
pub(super) const MAX_FRAMES: usize = 1024;

/// The words before an entry's addresses.
const HEADER: usize = 4;

/// Each entry is its metric, the samples that it stands for, its number of addresses, its store, and those addresses.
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

    /// Adds `samples` that share a stack, if there are any. Calls must not overlap.
    pub fn push(
        &self,
        store: StoreKey,
        metric: usize,
        samples: usize,
        addresses: impl Iterator<Item = usize>,
    ) {
        if samples == 0 {
            return;
        }
        let start = self.written.load(Relaxed);
        if start - self.read.load(Acquire) + HEADER + MAX_FRAMES > CAPACITY {
            return self.count_loss();
        }
        let mut end = start + HEADER;
        for address in addresses.take(MAX_FRAMES) {
            self.word(end).store(address, Relaxed);
            end += 1;
        }
        self.word(start).store(metric, Relaxed);
        self.word(start + 1).store(samples, Relaxed);
        self.word(start + 2).store(end - start - HEADER, Relaxed);
        self.word(start + 3).store(store.0, Relaxed);
        self.written.store(end, Release);
    }

    /// Removes each entry, and passes on its store, its metric, its samples and its addresses, innermost first.
    pub fn drain(&self, mut take: impl FnMut(StoreKey, usize, usize, &[usize])) {
        let (mut position, end) = (self.read.load(Relaxed), self.written.load(Acquire));
        while position < end {
            let [metric, samples, count, store] =
                [0, 1, 2, 3].map(|word| self.word(position + word).load(Relaxed));
            let addresses: Vec<_> = (0..count)
                .map(|frame| self.word(position + HEADER + frame).load(Relaxed))
                .collect();
            take(StoreKey(store), metric, samples, &addresses);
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
            (0..pushed).for_each(|sample| ring.push(StoreKey(9), 7, 1, [sample, 1, 2].into_iter()));
            let mut drained = 0;
            ring.drain(|store, metric, _, addresses| {
                assert_eq!((store, metric, addresses), (StoreKey(9), 7, &[drained, 1, 2][..]));
                drained += 1;
            });
            assert_eq!(ring.lost(), round * (pushed - drained));
            assert!(drained < pushed);
        }
    }
}
