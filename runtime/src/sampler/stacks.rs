//! Keeps the distinct call stacks of a run in bounded memory.
//!
//! An irregular recursion has a new stack in nearly every sample. When there are too many, all are
//! shortened by one rule, so that early samples and late ones are treated alike.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use wasm_tally_profile::Shortening;

/// The most frames in all stacks, while recursion is kept and once it is folded.
const MAX_WHOLE_FRAMES: usize = 1 << 17;
const MAX_FOLDED_FRAMES: usize = 1 << 22;

pub(super) trait RawFrame: Copy + Hash + Eq {
    /// Tells whether it is a script's function, which the frames inside it work for.
    fn is_of_script(self) -> bool;
}

/// Samples by their frames, outermost first, and then by `Leaf`.
pub(super) struct Stacks<Frame, Leaf> {
    pub counts: HashMap<Vec<Frame>, HashMap<Leaf, u64>>,
    /// What has been done to some stack.
    pub shortening: Option<Shortening>,
    frames: usize,
    /// Once recursion is folded, the innermost frames that are kept.
    depth: Option<usize>,
}

impl<Frame, Leaf> Default for Stacks<Frame, Leaf> {
    fn default() -> Self {
        Self { counts: HashMap::new(), shortening: None, frames: 0, depth: None }
    }
}

impl<Frame: RawFrame, Leaf: Copy + Hash + Eq> Stacks<Frame, Leaf> {
    pub fn add_all(&mut self, other: &Self) {
        self.shortening = self.shortening.max(other.shortening);
        for (stack, leaves) in &other.counts {
            leaves.iter().for_each(|(&leaf, &samples)| self.add(stack.clone(), leaf, samples));
        }
    }

    pub fn add(&mut self, stack: Vec<Frame>, leaf: Leaf, samples: u64) {
        self.insert(stack, [(leaf, samples)]);
        while self.frames > self.depth.map_or(MAX_WHOLE_FRAMES, |_| MAX_FOLDED_FRAMES) {
            let deepest = self.counts.keys().map(Vec::len).max().unwrap_or(0);
            self.depth = Some(self.depth.map_or(usize::MAX, |_| deepest.div_ceil(2)));
            self.frames = 0;
            for (stack, leaves) in std::mem::take(&mut self.counts) {
                self.insert(stack, leaves);
            }
        }
    }

    fn insert(&mut self, stack: Vec<Frame>, leaves: impl IntoIterator<Item = (Leaf, u64)>) {
        let stack = self.shorten(stack);
        let known = self.counts.entry(stack).or_insert_with_key(|stack| {
            self.frames += stack.len();
            HashMap::new()
        });
        leaves.into_iter().for_each(|(leaf, samples)| *known.entry(leaf).or_default() += samples);
    }

    fn shorten(&mut self, stack: Vec<Frame>) -> Vec<Frame> {
        let Some(depth) = self.depth else { return stack };
        let folded = fold_recursion(&stack);
        let excess = folded.len().saturating_sub(depth);
        let done = match excess {
            0 => (folded.len() < stack.len()).then_some(Shortening::RecursionFolded),
            _ => Some(Shortening::OuterFramesDropped),
        };
        self.shortening = self.shortening.max(done);
        folded[excess..].to_vec()
    }
}

/// Keeps the outermost frame of each function and the innermost frames of all and of a script, each with its caller.
/// So self and total amounts stay as they are, and so does the call that led to each function.
fn fold_recursion<Frame: RawFrame>(stack: &[Frame]) -> Vec<Frame> {
    let mut seen = HashSet::new();
    let mut is_needed: Vec<bool> = stack.iter().map(|function| seen.insert(function)).collect();
    is_needed.last_mut().into_iter().for_each(|innermost| *innermost = true);
    let script = stack.iter().rposition(|frame| frame.is_of_script());
    script.into_iter().for_each(|innermost| is_needed[innermost] = true);
    let kept = (0..stack.len()).filter(|&frame| is_needed[frame] || is_needed[frame + 1]);
    kept.map(|frame| stack[frame]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    impl RawFrame for i32 {
        fn is_of_script(self) -> bool {
            self < 0
        }
    }

    #[test]
    fn folding_keeps_the_function_that_a_script_is_in() {
        assert_eq!(fold_recursion(&[-1, 5, -2, 5, -2, 5, -1, 5, 6]), [-1, 5, -2, 5, -1, 5, 6]);
    }

    #[test]
    fn folding_keeps_each_function_with_its_first_caller() {
        assert_eq!(fold_recursion(&[0, 1, 2, 1, 2, 2, 1, 3, 1, 2, 1]), [0, 1, 2, 1, 3, 2, 1]);
        assert_eq!(fold_recursion(&[0, 1, 2]), [0, 1, 2]);
        assert_eq!(fold_recursion(&[0; 0]), [0; 0]);
    }

    #[test]
    fn endless_distinct_stacks_take_bounded_room_and_lose_no_sample() {
        let mut stacks = Stacks::default();
        for sample in 0..20_000 {
            stacks.add((0..300).map(|frame| sample + frame).collect(), (), 2);
            assert!(stacks.frames <= MAX_FOLDED_FRAMES);
        }
        assert_eq!(stacks.frames, stacks.counts.keys().map(Vec::len).sum::<usize>());
        assert_eq!(stacks.counts.values().map(|leaves| leaves[&()]).sum::<u64>(), 40_000);
        assert_eq!(stacks.shortening, Some(Shortening::OuterFramesDropped));
    }
}
