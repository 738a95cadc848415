//! Counters on the arcs of flow graphs. Entries, backedges and edges all follow from them.

use crate::error::Error;
use crate::layout::Numbering;
use crate::part::Part;
use serde::{Deserialize, Serialize};
use wasm_tally_module::FlowGraph;

/// Which edges get a counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Placement {
    /// Those off a spanning tree; the rest are solved for.
    #[default]
    Tree,
    /// All of them. It is slower, but branch counts stay exact if a trap goes unreported.
    Direct,
}

/// For each arc of a flow graph, the position of its counter among the function's.
pub type CounterMap = Vec<Option<u32>>;

/// A bit for each arc of a flow graph, lowest first: whether it has a counter.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CountedArcs(#[serde(with = "serde_bytes")] Vec<u8>);

impl CountedArcs {
    /// Packs a flag for each arc.
    pub fn new(counted: &[bool]) -> Self {
        let pack = |eight: &[bool]| eight.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit));
        Self(counted.chunks(8).map(pack).collect())
    }

    /// Tells whether `arc` has a counter.
    pub fn contains(&self, arc: usize) -> bool {
        self.0.get(arc / 8).is_some_and(|byte| byte >> (arc % 8) & 1 == 1)
    }

    fn count(&self) -> u32 {
        self.0.iter().map(|byte| byte.count_ones()).sum()
    }
}

/// A cell for each counted arc.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Edges {
    /// Which edges have counters.
    pub placement: Placement,
    /// Whether every function's entries and backedges can be read without solving.
    pub has_direct_hotness: bool,
    /// The counters.
    pub counters: Numbering,
    functions: Vec<CountedArcs>,
}

impl Edges {
    /// Numbers the counted arcs of each defined function.
    pub fn new(
        placement: Placement,
        has_direct_hotness: bool,
        functions: Vec<CountedArcs>,
    ) -> Self {
        let counters = functions.iter().map(CountedArcs::count).collect();
        Self { placement, has_direct_hotness, counters, functions }
    }

    /// Returns the arcs that have a counter in the `position`-th defined function.
    pub fn counted(&self, position: usize) -> &CountedArcs {
        &self.functions[position]
    }

    /// Returns which of all the counters is that of an `arc` of the `position`-th defined function, if it has one.
    pub fn counter_of(&self, position: usize, arc: usize) -> Option<usize> {
        let counted = self.counted(position);
        let earlier = (0..arc).filter(|&arc| counted.contains(arc)).count();
        let own = self.counters.of(position);
        (counted.contains(arc) && earlier < own.len()).then_some(own.start as usize + earlier)
    }

    /// Returns the counters of the `position`-th defined function, whose flow graph is `graph`.
    ///
    /// # Errors
    ///
    /// Fails if the plan is damaged.
    pub fn counter_map(&self, position: usize, graph: &FlowGraph) -> Result<CounterMap, Error> {
        let mut numbers = 0..;
        let number = |arc| self.functions[position].contains(arc).then(|| numbers.next()).flatten();
        let map = (0..graph.arc_count()).map(number).collect();
        (numbers.start as usize == self.counters.of(position).len())
            .then_some(map)
            .ok_or_else(|| Error::DamagedPlan("a flow graph is malformed".to_owned()))
    }
}

impl Part for Edges {
    const TAG: &str = "edges";

    fn counters(&self) -> Option<&Numbering> {
        Some(&self.counters)
    }

    fn fits(&self, functions: usize) -> bool {
        self.functions.len() == functions
    }
}
