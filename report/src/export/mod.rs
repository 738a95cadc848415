//! The formats of other tools, a file for each.

mod callgrind;
mod dot;
mod firefox;
mod folded;
mod keep_funcs;
mod lcov;
mod pprof;
mod trace;

use crate::analysis::Frames;
use std::collections::HashMap;
use wasm_tally_module::Printable;
use wasm_tally_profile::FrameId;

/// Names that are safe on one line, each worked out once.
struct Names<'r, 'a> {
    frames: &'r Frames<'a>,
    known: HashMap<FrameId, String>,
}

impl<'r, 'a> Names<'r, 'a> {
    fn new(frames: &'r Frames<'a>) -> Self {
        Self { frames, known: HashMap::new() }
    }

    fn of(&mut self, id: FrameId) -> &str {
        let name = || Printable(&self.frames.label(id)).to_string();
        self.known.entry(id).or_insert_with(name)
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
