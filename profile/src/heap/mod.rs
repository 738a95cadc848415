//! What is known of allocations besides their counts.

mod history;

pub use history::{HeapPoint, History, MemoryGrowth};

use crate::arithmetic::impl_counts;
use crate::{Counts, FunctionId, Metric, ModuleIndex, StackFrame, StackTable};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use wasm_tally_plan::parts::paths::SIZE_CLASSES;

/// Which allocators were watched, and what the memory was used for. The counts are in [`CallPaths`](crate::CallPaths).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Heap {
    pub(crate) allocators: BTreeSet<FunctionId>,
    pub(crate) deallocators: BTreeSet<FunctionId>,
    pub(crate) types: BTreeMap<(ModuleIndex, u32), String>,
    pub(crate) peak: Option<u64>,
    pub(crate) why_no_live: Option<String>,
    #[serde(default)]
    pub(crate) has_handovers: bool,
    #[serde(default)]
    pub(crate) is_of_spans: bool,
    #[serde(default)]
    pub(crate) blocks: StackTable<StackFrame, BlockCounts>,
    #[serde(default)]
    pub(crate) history: Option<History>,
    #[serde(default)]
    pub(crate) layout: Option<HeapLayout>,
    /// The live bytes of each, and the part of those that is an estimate.
    #[serde(default)]
    pub(crate) callers: BTreeMap<JavaScriptCaller, [u64; 2]>,
}

/// What kind of blocks a path asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BlockCounts {
    /// How many were in each [size class](Self::largest_in_class).
    pub sizes: [u64; SIZE_CLASSES],
    /// The calls of `realloc` that resized a block.
    pub reallocations: u64,
    /// The blocks that it was the first to resize, each of which begins a chain. Zero unless live blocks are followed.
    pub chains: u64,
    /// The bytes that it moved to another address. Zero unless live blocks are followed.
    pub moved: u64,
}

impl_counts!(BlockCounts: sizes, reallocations, chains, moved);

impl BlockCounts {
    /// Returns the largest size in a `class`, unless that is the last.
    pub fn largest_in_class(class: usize) -> Option<u64> {
        (class + 1 < SIZE_CLASSES).then(|| 16 << (2 * class))
    }
}

/// What the bytes of one instance's memory were for, at the moment when its heap reached furthest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeapLayout {
    /// Of the holes, those that are charged to paths as [`Metric::Pinned`]: all or none.
    pub pinned: u64,
    /// The whole memory, at the end of the run.
    pub memory: u64,
    /// All below the first block, but for the stack.
    pub data: u64,
    /// The stack, if its size is known. Otherwise it is a part of the data.
    pub stack: Option<u64>,
    /// The blocks that were live.
    pub live: u64,
    /// The gaps of at most 32 bytes between them, if the blocks were looked at. Otherwise they are a part of the holes.
    pub overhead: Option<u64>,
    /// The other gaps.
    pub holes: u64,
    /// What the program grew the memory by outside any allocator, and no block lay in.
    pub taken: u64,
    /// The rest above the highest block that there ever was.
    pub unused: u64,
}

/// The JavaScript that a call into wasm came from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JavaScriptCaller {
    /// Its innermost frames, the outermost of them first.
    pub frames: Vec<String>,
    /// The function that it called, unless that is of another binary.
    pub entry: Option<FunctionId>,
}

impl Heap {
    /// Returns the functions whose calls were counted as allocations. None may have been found.
    pub fn allocators(&self) -> impl Iterator<Item = FunctionId> {
        self.allocators.iter().copied()
    }

    /// Returns the functions that were taken to free a block.
    pub fn deallocators(&self) -> impl Iterator<Item = FunctionId> {
        self.deallocators.iter().copied()
    }

    /// Returns the name of a type of struct or array that the code makes.
    pub fn type_name(&self, module: ModuleIndex, ty: u32) -> Option<&str> {
        self.types.get(&(module, ty)).map(String::as_str)
    }

    /// Returns the most bytes that were live at once in any one instance. That is not known if live
    /// blocks were not followed, if [threads handed them over](Self::has_handovers), or if the counts were reset after the first allocation.
    /// Of a span, it is the most that this added.
    pub fn peak(&self) -> Option<u64> {
        self.peak
    }

    /// Says why live blocks were not followed, if anything allocates and they were not.
    pub fn why_no_live(&self) -> Option<&str> {
        self.why_no_live.as_deref()
    }

    /// Tells whether blocks were freed on another thread than their own. What is live is then known only at the end.
    pub fn has_handovers(&self) -> bool {
        self.has_handovers
    }

    /// Tells whether it is that of [some spans](crate::Profile::of_span), whose live bytes are what they added.
    pub fn is_of_spans(&self) -> bool {
        self.is_of_spans
    }

    /// Returns the sizes and the reallocations of each path, which ends in the allocator.
    pub fn blocks(&self) -> &StackTable<StackFrame, BlockCounts> {
        &self.blocks
    }

    /// Returns the course of the instance that had the highest peak.
    pub fn history(&self) -> Option<&History> {
        self.history.as_ref()
    }

    /// Returns the layout of the instance with the most holes that paths pin, or else with the largest memory.
    pub fn layout(&self) -> Option<HeapLayout> {
        self.layout
    }

    /// Returns the bytes that each caller's calls left live, and whether they are estimated from a share of its calls.
    pub fn callers(&self) -> impl Iterator<Item = (&JavaScriptCaller, u64, bool)> {
        self.callers.iter().map(|(caller, &[live, estimated])| (caller, live, estimated > 0))
    }

    /// Tells whether what it says leaves room for amounts of `metric`.
    pub(crate) fn allows(&self, metric: Metric) -> bool {
        match metric {
            Metric::Live | Metric::LiveBlocks | Metric::Temporary | Metric::Rising => {
                self.why_no_live.is_none()
            }
            Metric::Peak => self.peak.is_some(),
            Metric::Pinned => self.layout.is_some(),
            _ => true,
        }
    }

    /// Returns what holds for a span that added at most `peak`.
    pub(crate) fn of_span(&self, peak: Option<u64>) -> Self {
        let why_no_live = self.has_handovers.then(|| HANDED_OVER.to_owned());
        Self {
            allocators: self.allocators.clone(),
            deallocators: self.deallocators.clone(),
            types: self.types.clone(),
            peak: peak.filter(|_| !self.has_handovers),
            why_no_live: self.why_no_live.clone().or(why_no_live),
            has_handovers: self.has_handovers,
            is_of_spans: true,
            ..Self::default()
        }
    }
}

/// Why live bytes are not known for a part of a run.
pub(crate) const HANDED_OVER: &str =
    "threads free each other's blocks, which can only be matched up for a whole run";

impl Counts for Heap {
    fn accumulate(&mut self, other: &Self) {
        self.allocators.extend(&other.allocators);
        self.deallocators.extend(&other.deallocators);
        self.types.extend(other.types.clone());
        self.peak = self.peak.zip(other.peak).map(|(a, b)| a.max(b));
        self.why_no_live = self.why_no_live.take().max(other.why_no_live.clone());
        self.has_handovers |= other.has_handovers;
        self.is_of_spans |= other.is_of_spans;
        self.blocks.accumulate(&other.blocks);
        self.blocks = self.blocks.sorted(|counts| *counts != BlockCounts::default());
        self.history = History::higher(self.history.take(), other.history.as_ref());
        self.layout = self.layout.max(other.layout);
        self.callers.accumulate(&other.callers);
    }

    fn scale(&mut self, weight: u64) {
        self.blocks.scale(weight);
        self.callers.scale(weight);
    }
}
