//! The formats of other tools, a file for each.

mod callgrind;
mod dot;
mod firefox;
mod folded;
mod pprof;

use crate::consumer::Consumer;
use crate::frames::Frames;
use std::collections::HashMap;
use wasm_tally_module::Printable;

/// Names that are safe on one line, each worked out once.
struct Names<'r, 'a> {
    frames: &'r Frames<'a>,
    known: HashMap<Consumer, String>,
}

impl<'r, 'a> Names<'r, 'a> {
    fn new(frames: &'r Frames<'a>) -> Self {
        Self { frames, known: HashMap::new() }
    }

    fn of(&mut self, consumer: Consumer) -> &str {
        let name = || Printable(&self.frames.label(consumer)).to_string();
        self.known.entry(consumer).or_insert_with(name)
    }
}

/// Numbers things from 0 in the order in which they are first seen.
struct Numbering<T>(HashMap<T, usize>);

impl<T: std::hash::Hash + Eq> Numbering<T> {
    fn new() -> Self {
        Self(HashMap::new())
    }

    /// Returns the number of `item`, and whether it is new.
    fn of(&mut self, item: T) -> (usize, bool) {
        let next = self.0.len();
        let number = *self.0.entry(item).or_insert(next);
        (number, number == next)
    }
}
