//! Decides which calls get a mark: those that their callee alone does not place in the inlined code.

use super::boundary::Boundary;
use crate::inlined_calls::InlinedCalls;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_module::{Callee, FunctionIndex, Offset};
use wasm_tally_plan::parts::paths::Mark;

#[derive(Default)]
pub(super) struct Marks {
    /// For the plan.
    pub listed: Vec<Mark>,
    bits: HashMap<Offset, u32>,
}

impl Marks {
    /// Marks the `calls` of one function. Those for which no bits are left stay without.
    pub fn add(
        &mut self,
        caller: FunctionIndex,
        calls: &[(Offset, Callee)],
        inlined: &InlinedCalls,
        boundary: &Boundary,
    ) {
        let mut by_callee = BTreeMap::<_, Vec<_>>::new();
        for &(site, callee) in calls {
            by_callee
                .entry(boundary.only_direct(callee))
                .or_default()
                .push((site, inlined.get(&site)));
        }
        for (callee, sites) in by_callee {
            if sites.iter().all(|(_, around)| *around == sites[0].1) {
                continue;
            }
            let (mut unused, mut given) = (Mark::all_bits(), HashMap::new());
            for (site, around) in sites {
                let bits = given.entry(around).or_insert_with(|| {
                    unused
                        .next()
                        .inspect(|&bits| self.listed.push(Mark { caller, callee, bits, site }))
                });
                self.bits.extend(bits.map(|bits| (site, bits)));
            }
        }
    }

    /// Returns what the call at `site` adds to the path.
    pub fn bits_of(&self, site: Offset) -> u32 {
        self.bits.get(&site).copied().unwrap_or(0)
    }
}
