//! The words that a component has of its own, which are therefore no data of its clients.
//!
//! Only whole words count, or a name such as `ann` would be found in `cannot`.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use wasm_tally_module::{Binary, CoreModule, demangle};
use wasm_tally_profile::Plan;
use wasmparser::{DataKind, Operator};

pub(super) const MAX_WORD: usize = 24;

#[derive(Default)]
pub(super) struct Vocabulary {
    /// An interpreter's snapshot has too many words to keep their text.
    hashes: HashSet<u64>,
    hasher: RandomState,
}

impl Vocabulary {
    /// Gathers the words of the data, the constants and the functions' names.
    pub fn of(binary: &Binary<'_>, plan: &Plan) -> Self {
        let mut vocabulary = Self::default();
        binary.modules.iter().for_each(|module| vocabulary.add_module(module));
        let functions = plan.modules().flat_map(|module| &module.functions);
        for name in functions.filter_map(|function| function.name.as_deref()).map(demangle) {
            let words = name.split(|each: char| !each.is_ascii_alphanumeric());
            words.for_each(|word| vocabulary.add(word.as_bytes()));
        }
        vocabulary
    }

    pub fn contains(&self, word: &str) -> bool {
        self.hashes.contains(&self.hasher.hash_one(word.as_bytes()))
    }

    fn add(&mut self, word: &[u8]) {
        if (2..=MAX_WORD).contains(&word.len()) {
            self.hashes.insert(self.hasher.hash_one(word));
        }
    }

    fn add_module(&mut self, module: &CoreModule<'_>) {
        // Rust and Go put nothing between strings, so only an address shows where one begins.
        let mut addresses = HashSet::new();
        for position in 0..module.bodies.len() {
            let constants: Vec<_> = module.operators(position).filter_map(constant).collect();
            addresses.extend(constants.iter().map(|&constant| constant as u32));
            self.add_comparisons(&constants);
        }
        let segments: Vec<_> = module.data_segments().collect();
        for segment in &segments {
            let unaligned = start_of(&segment.kind).wrapping_neg() as usize % 4;
            let words = segment.data.get(unaligned..).unwrap_or_default().as_chunks().0;
            addresses.extend(words.iter().map(|&word| u32::from_le_bytes(word)));
        }
        for segment in &segments {
            let start = start_of(&segment.kind);
            let is_start = |at: usize| addresses.contains(&start.wrapping_add(at as u32));
            self.add_text(segment.data, is_start);
        }
    }

    /// Adds each word of `text`, and each part of one between two places where a string `is_start`ed.
    pub fn add_text(&mut self, text: &[u8], is_start: impl Fn(usize) -> bool) {
        let mut starts = Vec::new();
        for at in 0..=text.len() {
            let is_in_word = text.get(at).copied().is_some_and(is_word_byte);
            if !is_in_word || starts.is_empty() || is_start(at) {
                let near = starts.iter().rev().take_while(|&&start| at - start <= MAX_WORD);
                near.for_each(|&start| self.add(&text[start..at]));
                if is_in_word { starts.push(at) } else { starts.clear() }
            }
        }
    }

    /// Compilers compare with a short string as with a few numbers, of which the last may overlap.
    fn add_comparisons(&mut self, constants: &[u64]) {
        let pieces: Vec<_> = constants.iter().filter_map(|&constant| text_of(constant)).collect();
        for (first, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.len() > 1) {
            let mut text = piece.clone();
            self.add_text(&text, |_| false);
            for next in pieces[first + 1..].iter().take(3) {
                let overlap = (1..next.len()).rev().find(|&length| text.ends_with(&next[..length]));
                if let Some(overlap) = overlap {
                    self.add_text(&[&text, &next[overlap..]].concat(), |_| false);
                }
                text.extend(next);
                self.add_text(&text, |_| false);
            }
        }
    }
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
}

fn constant(operator: Operator<'_>) -> Option<u64> {
    match operator {
        Operator::I32Const { value } => Some(value.cast_unsigned().into()),
        Operator::I64Const { value } => Some(value.cast_unsigned()),
        _ => None,
    }
}

/// The code of a module that can be placed anywhere counts from the start of its data.
fn start_of(kind: &DataKind<'_>) -> u32 {
    let DataKind::Active { offset_expr, .. } = kind else { return 0 };
    offset_expr.get_operators_reader().read().ok().and_then(constant).unwrap_or(0) as u32
}

/// Returns the bytes of `constant`, if one load could have them from a path.
fn text_of(constant: u64) -> Option<Vec<u8>> {
    let length = 8 - constant.leading_zeros() as usize / 8;
    let bytes = &constant.to_le_bytes()[..length];
    let is_text = bytes.iter().all(|&byte| byte == b'/' || is_word_byte(byte));
    (length.is_power_of_two() && is_text).then(|| bytes.to_vec())
}
