//! The live bytes and the size of one instance's memory, over its run.

use crate::{StackFrame, StackId, StackTable};
use serde::{Deserialize, Serialize};

/// Time is told by the number of allocations so far, which is the same in every run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct History {
    /// The paths that the points and the growths refer to, each of which has the amount 1.
    pub stacks: StackTable<StackFrame, u64>,
    /// At most 64, evenly spaced but for the last, which is at the end.
    pub points: Vec<HeapPoint>,
    /// In their order.
    pub growths: Vec<MemoryGrowth>,
}

/// The moment after an allocation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeapPoint {
    /// The allocations so far.
    pub allocations: u64,
    /// The live bytes, or zero if they are not followed.
    pub live: u64,
    /// The most that were live since the point before.
    pub most: u64,
    /// The bytes of the memory.
    pub memory: u64,
    /// The paths with the most live bytes, at most six. Each ends in the allocator.
    pub heaviest: Vec<(StackId, u64)>,
}

/// The times in a row that one path made the memory grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MemoryGrowth {
    /// The allocations before the first.
    pub allocations: u64,
    /// How many there were.
    pub times: u64,
    /// The bytes that they added.
    pub bytes: u64,
    /// The bytes of the memory after them.
    pub memory: u64,
    /// It ends in the outermost allocator, if it has one. There is none if the host or another
    /// module grew the memory, nor for the last if there was no room for more.
    pub stack: Option<StackId>,
}

impl History {
    /// Returns the one with the higher peak, or else with the larger memory.
    pub(crate) fn higher(own: Option<Self>, other: Option<&Self>) -> Option<Self> {
        let rank = |history: Option<&Self>| {
            let points = history?.points.iter();
            Some((
                points.clone().map(|point| point.most).max(),
                points.map(|point| point.memory).max(),
            ))
        };
        // The rest decides a tie, so that the order makes no difference.
        let contents = |history| serde_json::to_vec(&history).unwrap_or_default();
        let order = rank(own.as_ref()).cmp(&rank(other));
        let is_lower = order.then_with(|| contents(own.as_ref()).cmp(&contents(other))).is_lt();
        if is_lower { other.cloned() } else { own }
    }

    /// Tells whether it has all the stacks that it refers to.
    pub(crate) fn is_whole(&self) -> bool {
        let of_points = self.points.iter().flat_map(|point| &point.heaviest).map(|each| each.0);
        let mut all = of_points.chain(self.growths.iter().filter_map(|growth| growth.stack));
        all.all(|stack| (stack.0 as usize) < self.stacks.iter().len())
    }
}
