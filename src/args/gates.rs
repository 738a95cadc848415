//! The flags that say what a gate judges.

use anyhow::Result;
use clap::Args;
use wasm_tally_report::{Gate, Measure};

// A command gives the id `limit` to the flag that these need.
#[derive(Args)]
pub struct GateArgs {
    /// What is judged, each by itself: any counted metrics, such as instructions,bytes,allocations. With --function, inclusive_METRIC adds its callees
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "instructions",
        requires = "limit"
    )]
    gate: Vec<Measure>,
    /// Judge even if a run trapped, timed out or was ended by a signal, a request failed, or the exit code is not as it should be
    #[arg(long, requires = "limit")]
    allow_any_ending: bool,
}

impl GateArgs {
    /// Returns the gates of each of `functions`, or else those of the whole program.
    pub fn gates(&self, functions: &[String]) -> Result<Vec<Gate>> {
        let subjects = functions
            .iter()
            .map(|name| Some(name.as_str()))
            .chain(functions.is_empty().then_some(None));
        let gates = self.gate.iter().flat_map(|&measure| {
            subjects.clone().map(move |function| Gate::new(measure, function))
        });
        gates.map(|gate| Ok(gate?.allow_any_ending(self.allow_any_ending))).collect()
    }
}
