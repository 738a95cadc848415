//! What is known of allocations besides their counts.

use crate::{FunctionId, ModuleIndex};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Which allocators were watched, and how much was live at most. The counts are in [`CallPaths`](super::CallPaths).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Heap {
    pub(crate) allocators: BTreeSet<FunctionId>,
    pub(crate) deallocators: BTreeSet<FunctionId>,
    pub(crate) types: BTreeMap<(ModuleIndex, u32), String>,
    pub(crate) peak: Option<u64>,
    pub(crate) why_no_live: Option<String>,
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
    /// blocks were not followed, or if the counts were reset after the first allocation.
    pub fn peak(&self) -> Option<u64> {
        self.peak
    }

    /// Says why live blocks were not followed, if anything allocates and they were not.
    pub fn why_no_live(&self) -> Option<&str> {
        self.why_no_live.as_deref()
    }

    pub(crate) fn accumulate(&mut self, other: &Self) {
        self.allocators.extend(&other.allocators);
        self.deallocators.extend(&other.deallocators);
        self.types.extend(other.types.clone());
        self.peak = self.peak.zip(other.peak).map(|(a, b)| a.max(b));
        self.why_no_live = self.why_no_live.take().max(other.why_no_live.clone());
    }
}
