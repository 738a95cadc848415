//! The flags of `run` that say what is called, and which part of that is counted.

use clap::Args;
use std::num::NonZeroU64;
use std::path::PathBuf;
use wasm_tally_host::{Invocations, Launch};
use wasm_tally_runtime::{PhaseEnd, PhaseMark};

#[derive(Args)]
#[command(next_help_heading = "Calls and phases")]
pub struct CallArgs {
    /// Call this export, and print its results; give several to call them in turn. The last takes the arguments after the module
    #[arg(long, value_name = "FUNCTION[(ARGS)]")]
    invoke: Vec<String>,

    /// Make the last call N times before counting starts
    #[arg(long, value_name = "N", requires = "invoke", conflicts_with_all = ["start_at", "start_after"])]
    warm_up: Option<u64>,
    /// Make the last call N times, after any warm-up
    #[arg(long, value_name = "N", requires = "invoke")]
    repeat: Option<NonZeroU64>,

    /// Count from the first entry of this function, that entry included
    #[arg(long, value_name = "FUNCTION", conflicts_with = "start_after")]
    start_at: Option<String>,
    /// Count from its first return
    #[arg(long, value_name = "FUNCTION")]
    start_after: Option<String>,
    /// Count until this function is next entered, that entry left out
    #[arg(long, value_name = "FUNCTION", conflicts_with = "stop_after")]
    stop_at: Option<String>,
    /// Count until it next returns
    #[arg(long, value_name = "FUNCTION")]
    stop_after: Option<String>,

    /// Link a module that provides the imports from NAME; it is counted too
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_preload, help_heading = "The guest")]
    preload: Vec<(String, PathBuf)>,
}

impl CallArgs {
    /// Returns the name and the file of each provider.
    pub fn preloads(&self) -> &[(String, PathBuf)] {
        &self.preload
    }

    /// `args` are those after the module.
    pub fn apply(&self, launch: Launch, args: Vec<String>) -> Launch {
        let marks = [
            (&self.start_at, PhaseEnd::Start, false),
            (&self.start_after, PhaseEnd::Start, true),
            (&self.stop_at, PhaseEnd::Stop, false),
            (&self.stop_after, PhaseEnd::Stop, true),
        ];
        Launch {
            invoke: Invocations {
                calls: self.invoke.clone(),
                args,
                warm_up: self.warm_up,
                repeat: self.repeat,
            },
            phase: marks
                .into_iter()
                .filter_map(|(function, end, is_at_return)| {
                    Some(PhaseMark { end, function: function.clone()?, is_at_return })
                })
                .collect(),
            ..launch
        }
    }
}

fn parse_preload(text: &str) -> Result<(String, PathBuf), String> {
    let (name, path) = text.split_once('=').ok_or("write it as NAME=FILE")?;
    Ok((name.to_owned(), path.into()))
}
