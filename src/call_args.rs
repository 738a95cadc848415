//! The flags of `run` that say what is called, and which part of that is counted.

use crate::files;
use anyhow::{Context, Result};
use clap::Args;
use std::num::NonZeroU64;
use std::path::Path;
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

    /// Link a module that provides the imports from NAME; it is not counted
    #[arg(long, value_name = "NAME=FILE", help_heading = "The guest")]
    preload: Vec<String>,
}

impl CallArgs {
    /// Returns the files of the providers.
    pub fn preloaded_files(&self) -> Vec<&Path> {
        self.preload
            .iter()
            .filter_map(|preload| Some(Path::new(preload.split_once('=')?.1)))
            .collect()
    }

    /// `args` are those after the module.
    pub fn apply(&self, launch: Launch, args: Vec<String>) -> Result<Launch> {
        let marks = [
            (&self.start_at, PhaseEnd::Start, false),
            (&self.start_after, PhaseEnd::Start, true),
            (&self.stop_at, PhaseEnd::Stop, false),
            (&self.stop_after, PhaseEnd::Stop, true),
        ];
        Ok(Launch {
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
            preloads: self
                .preload
                .iter()
                .map(|preload| read_preload(preload))
                .collect::<Result<_>>()?,
            ..launch
        })
    }
}

fn read_preload(preload: &str) -> Result<(String, Vec<u8>)> {
    let (name, path) = preload
        .split_once('=')
        .with_context(|| format!("--preload {preload}: write it as NAME=FILE"))?;
    Ok((name.to_owned(), files::read_wasm(Path::new(path))?))
}
