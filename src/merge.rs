use crate::files::{self, About, Output};
use anyhow::{Context, Result};
use clap::Args;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_profile::Profile;

/// Add up profiles of one module
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally merge profiles/ -o all.tally
  wasm-tally merge rare.tally --weighted 10,common.tally -o all.tally")]
pub struct Merge {
    /// Profiles, or folders of *.tally files
    #[arg(value_name = "PROFILE", required_unless_present = "weighted")]
    profiles: Vec<PathBuf>,

    /// A profile to count N times
    #[arg(long, value_name = "N,PROFILE", value_parser = parse_weighted)]
    weighted: Vec<(NonZeroU64, PathBuf)>,

    /// Where to write the sum; it may be one of the inputs
    #[arg(short, long, value_name = "PROFILE")]
    output: PathBuf,
}

fn parse_weighted(text: &str) -> Result<(NonZeroU64, PathBuf)> {
    let (weight, path) = text.split_once(',').context("write it as N,PROFILE")?;
    Ok((weight.trim().parse().context("the weight must be a whole number from 1")?, path.into()))
}

impl Merge {
    pub fn execute(self) -> Result<ExitCode> {
        let output = Output::check(&self.output, &[])?;
        let plain = files::expand_folders(&self.profiles, ".tally", Some(&self.output))?
            .into_iter()
            .map(|path| (NonZeroU64::MIN, path));
        let mut sum: Option<Profile> = None;
        for (weight, path) in plain.chain(self.weighted) {
            let mut profile = files::read_profile(&path)?;
            profile.scale(weight);
            match &mut sum {
                Some(sum) => sum.merge(&profile).about(&path)?,
                None => sum = Some(profile),
            }
        }
        output.write(&sum.context("there is no profile to merge")?.to_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}
