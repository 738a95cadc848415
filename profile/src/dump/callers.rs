//! The JavaScript callers in a dump. `js/runtime/callers.mjs` writes them.

use super::Instance;
use crate::{Counts, FunctionIndex, JavaScriptCaller, ModuleIndex, Tally};
use serde::Deserialize;
use std::collections::BTreeMap;
use wasm_tally_plan::parts::paths::{CALLERS, Paths};

#[derive(Deserialize)]
pub(super) struct DumpedCaller {
    frames: Vec<String>,
    /// The id of the module that it called, and the function there.
    id: String,
    function: FunctionIndex,
    /// Whether only a share of that function's calls was looked at.
    sampled: bool,
}

impl Tally {
    /// Adds the bytes that each of the `callers` has left live in an `instance` of `module`.
    pub(super) fn add_callers(
        &mut self,
        module: ModuleIndex,
        instance: &Instance,
        callers: &[DumpedCaller],
    ) {
        let plan = self.plan().clone();
        let paths = plan.module(module).and_then(|module| module.parts.get::<Paths>());
        let Some(first) =
            paths.filter(|paths| paths.has_heap()).map(|paths| paths.first_caller() as usize)
        else {
            return;
        };
        let [now, before] = [&instance.cells, &instance.baseline].map(|cells| {
            let own =
                cells.iter().filter(|each| (first + 1..first + CALLERS as usize).contains(&each.0));
            BTreeMap::from_iter(own.map(|&(cell, live)| (cell - first - 1, live)))
        });
        for (position, live) in now {
            let live = live.saturating_sub(before.get(&position).copied().unwrap_or(0));
            let Some(dumped) = callers.get(position).filter(|_| live > 0) else { continue };
            let called =
                u64::from_str_radix(&dumped.id, 16).ok().and_then(|id| plan.find_module(id));
            let entry = called.map(|module| (module, dumped.function));
            let caller = JavaScriptCaller { frames: dumped.frames.clone(), entry };
            let sums = self.modules[module.as_usize()].paths.heap.callers.entry(caller);
            sums.or_default().accumulate(&[live, if dumped.sampled { live } else { 0 }]);
        }
    }
}
