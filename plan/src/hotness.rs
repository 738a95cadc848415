//! Reads entries and backedges straight from their cells, without solving.

use crate::error::Error;
use crate::instrumented::Plan;
use crate::kinds::Kind;
use crate::parts::edges::Edges;
use wasm_tally_module::{FunctionIndex, ModuleIndex};

/// The cells that tell how hot one function is.
#[derive(Clone, Debug)]
pub struct HotnessCells {
    /// The function's module.
    pub module: ModuleIndex,
    /// The function.
    pub function: FunctionIndex,
    entry: Option<u32>,
    /// For each loop, the cells of its header and of falling into it.
    loops: Vec<(u32, u32)>,
}

impl HotnessCells {
    /// Returns the cells of every function, or `None` if the plan has no direct counters for them.
    ///
    /// # Errors
    ///
    /// Fails if the plan is damaged.
    pub fn of(plan: &Plan) -> Result<Option<Vec<Self>>, Error> {
        let kinds = plan.kinds();
        if !(kinds.contains(Kind::Entry) || kinds.contains(Kind::Backedge)) {
            return Ok(None);
        }
        let mut all = Vec::new();
        for module in plan.modules() {
            let edges = module.parts.get::<Edges>();
            let Some(edges) =
                edges.filter(|edges| edges.has_direct_hotness || !kinds.contains(Kind::Edge))
            else {
                return Ok(None);
            };
            for (position, (index, function)) in module.indexed_functions().enumerate() {
                let graph = function.graph()?;
                let counters = edges.counter_map(position, &graph)?;
                let first_cell = edges.first_cell + edges.counters.of(position).start;
                let cell = |arc: usize, kind| {
                    counters[arc]
                        .filter(|_| kinds.contains(kind))
                        .map(|counter| first_cell + counter)
                };
                let loops = graph.loops().filter_map(|(fall_in, header)| {
                    cell(header, Kind::Backedge).zip(cell(graph.edge_arc(fall_in), Kind::Backedge))
                });
                all.push(Self {
                    module: module.position.0,
                    function: index,
                    entry: cell(0, Kind::Entry),
                    loops: loops.collect(),
                });
            }
        }
        Ok(Some(all))
    }

    /// Returns the function's entries, given a way to read a cell.
    pub fn entries(&self, read: impl Fn(u32) -> u64) -> u64 {
        self.entry.map_or(0, read)
    }

    /// Returns the function's backedges. While it runs, that may be too few but never too many,
    /// because a header is read before the entries that are taken off it.
    pub fn backedges(&self, read: impl Fn(u32) -> u64) -> u64 {
        self.loops
            .iter()
            .map(|&(header, fall_in)| read(header).saturating_sub(read(fall_in)))
            .fold(0, u64::saturating_add)
    }
}
