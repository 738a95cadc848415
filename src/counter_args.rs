//! The flags that `instrument` and `run` share.

use crate::console::with_progress;
use crate::files::{self, About};
use crate::original_args::warn_of_damage;
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use std::path::{Path, PathBuf};
use wasm_tally_instrument::{Error, Kind, Kinds, Options, Placement, instrument};
use wasm_tally_module::{DebugFiles, DebugInfo};

#[derive(Args)]
#[command(next_help_heading = "Counters")]
pub struct CounterArgs {
    /// What to count: some of entry,backedge,edge,value,bytes, or none [default: all]
    #[arg(long, value_name = "LIST")]
    pub counters: Option<Kinds>,

    /// Which edges get a counter [default: tree]
    #[arg(long, value_enum, ignore_case = true)]
    placement: Option<PlacementArg>,

    /// Keep counters off the edges that were hot in this earlier profile
    #[arg(long, value_name = "PROFILE")]
    pub guide: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum PlacementArg {
    /// Those off a spanning tree; the rest are solved for
    Tree,
    /// All of them: slower, for hosts that cannot tell where a trap happened
    Direct,
}

impl CounterArgs {
    pub fn options(&self) -> Result<Options> {
        let placement = match self.placement {
            None | Some(PlacementArg::Tree) => Placement::Tree,
            Some(PlacementArg::Direct) => Placement::Direct,
        };
        let kinds = self.counters.unwrap_or(Kinds::AVAILABLE);
        let options = Options::new().kinds(kinds).placement(placement);
        let Some(guide) = &self.guide else { return Ok(options) };
        ensure!(
            kinds.contains(Kind::Edge) && placement == Placement::Tree,
            "--guide needs edge among --counters, and does not go with --placement direct"
        );
        Ok(options.guide(files::read_profile(guide)?))
    }

    /// Tells whether any of the flags was given.
    pub fn any_given(&self) -> bool {
        self.counters.is_some() || self.placement.is_some() || self.guide.is_some()
    }

    /// Instruments the file at `path`, with its functions named by all that `files` knows, and
    /// passes on any warnings.
    pub fn instrument(&self, path: &Path, files: &DebugFiles, options: Options) -> Result<Vec<u8>> {
        let debug = DebugInfo::new(files).about(path)?;
        let rewrite = || instrument(files.wasm(), &options.symbols(debug.symbols()));
        let result = with_progress("instrumenting", path, files.wasm().len(), rewrite);
        let guide = self.guide.as_deref().filter(|_| matches!(result, Err(Error::UnfitProfile(_))));
        let instrumented = result.about(guide.unwrap_or(path))?;
        warn_of_damage(path, &debug);
        for warning in instrumented.warnings() {
            crate::say("warning", &format!("{}: {warning}", path.display()));
        }
        Ok(instrumented.into_wasm())
    }
}
