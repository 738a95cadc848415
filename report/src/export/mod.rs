//! The formats of other tools, a file for each.

mod callgrind;
mod dot;
mod firefox;
mod folded;
mod pprof;

use crate::Report;
use crate::timing::Consumer;
use std::collections::HashMap;
use wasm_tally_module::Printable;
use wasm_tally_profile::{MethodProfile, Offset, Profile};

impl Report<'_> {
    /// Without the original, operators cannot be told apart, and each block stands for its own.
    fn instructions_by_offset(&self, method: &MethodProfile) -> Vec<(Offset, u64)> {
        let Some(edges) = method.edges() else { return Vec::new() };
        let mut counts: Vec<_> = match self.original {
            Some(original) => {
                let counted = original.operators(method).into_iter().filter(|operator| operator.1);
                counted.map(|(offset, _)| (offset, edges.count_at(offset))).collect()
            }
            None => edges.instructions_by_block().collect(),
        };
        counts.retain(|&(_, count)| count > 0);
        counts
    }
}

/// Names that are safe on one line, each worked out once.
struct Names<'a> {
    profile: &'a Profile,
    known: HashMap<Consumer, String>,
}

impl<'a> Names<'a> {
    fn new(profile: &'a Profile) -> Self {
        Self { profile, known: HashMap::new() }
    }

    fn of(&mut self, consumer: Consumer) -> &str {
        let name = || Printable(&consumer.label(self.profile)).to_string();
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
