//! The flags that `instrument` and `run` share.

use crate::console::with_progress;
use crate::files::About;
use crate::original_args::warn_of_damage;
use anyhow::Result;
use clap::{Args, ValueEnum};
use std::path::Path;
use wasm_tally_instrument::{Kinds, Options, Placement, instrument};
use wasm_tally_module::{DebugFiles, DebugInfo};

#[derive(Args)]
#[command(next_help_heading = "Counters")]
pub struct CounterArgs {
    /// What to count: some of entry,backedge,edge,value, or none [default: all four]
    #[arg(long, value_name = "LIST")]
    pub counters: Option<Kinds>,

    /// Which edges get a counter [default: tree]
    #[arg(long, value_enum, ignore_case = true)]
    placement: Option<PlacementArg>,
}

#[derive(Clone, Copy, ValueEnum)]
enum PlacementArg {
    /// Those off a spanning tree; the rest are solved for
    Tree,
    /// All of them: slower, for hosts that cannot tell where a trap happened
    Direct,
}

impl CounterArgs {
    pub fn options(&self) -> Options {
        let placement = match self.placement {
            None | Some(PlacementArg::Tree) => Placement::Tree,
            Some(PlacementArg::Direct) => Placement::Direct,
        };
        Options::new().kinds(self.counters.unwrap_or(Kinds::ALL)).placement(placement)
    }

    /// Tells whether any of the flags was given.
    pub fn any_given(&self) -> bool {
        self.counters.is_some() || self.placement.is_some()
    }
}

/// Instruments the file at `path`, with its functions named by all that `files` knows, and passes
/// on any warnings.
pub fn instrument_file(path: &Path, files: &DebugFiles, options: Options) -> Result<Vec<u8>> {
    let debug = DebugInfo::new(files).about(path)?;
    let rewrite = || instrument(files.wasm(), &options.symbols(debug.symbols()));
    let instrumented =
        with_progress("instrumenting", path, files.wasm().len(), rewrite).about(path)?;
    warn_of_damage(path, &debug);
    for warning in instrumented.warnings() {
        crate::say("warning", &format!("{}: {warning}", path.display()));
    }
    Ok(instrumented.into_wasm())
}
