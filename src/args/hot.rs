//! The flags of `run` that print hot methods as they become so.

use crate::console::say;
use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use std::num::NonZeroU64;
use std::time::Duration;
use wasm_tally_runtime::{Error, HotMethod, Kind, Options, Profiler, Scan};

const SCAN_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Args)]
#[command(next_help_heading = "Hot functions")]
pub struct HotArgs {
    /// Print each function once, when it becomes hot
    #[arg(long, value_enum, ignore_case = true, value_name = "HOW")]
    hot: Option<Watch>,

    /// The entries that make a function hot
    #[arg(long, value_name = "N", default_value = "10000", requires = "hot")]
    hot_entries: NonZeroU64,

    /// The backedges that make a function hot
    #[arg(long, value_name = "N", default_value = "100000", requires = "hot")]
    hot_backedges: NonZeroU64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Watch {
    /// The guest checks, and reports at the very count
    Sync,
    /// Another thread reads the counters every 10 ms
    Scan,
}

impl HotArgs {
    pub fn prepare(&self, options: Options) -> Options {
        match self.hot {
            None => options,
            Some(Watch::Sync) => options.thresholds(self.hot_entries, self.hot_backedges),
            Some(Watch::Scan) => options.direct_hotness(true),
        }
    }

    /// Starts printing. A scan goes on until what is returned is dropped.
    pub fn watch(&self, profiler: &Profiler) -> Result<Option<Scan>> {
        let print = |hot: HotMethod<'_>| {
            let unit = if hot.kind() == Kind::Entry { "entries" } else { "backedges" };
            say("hot", &format!("{} ({} {unit})", hot.name(), hot.count()));
        };
        let scan = match self.hot {
            None => Ok(None),
            Some(Watch::Sync) => profiler.on_hot(print).map(|()| None),
            Some(Watch::Scan) => {
                profiler.scan(self.hot_entries, self.hot_backedges, SCAN_INTERVAL, print).map(Some)
            }
        };
        scan.map_err(|error| match error {
            Error::NotPlanned(_) => {
                anyhow!("--hot needs the original module, and entry or backedge among --counters")
            }
            error => error.into(),
        })
    }
}
