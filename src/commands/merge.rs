use crate::console;
use crate::files::{self, About, Output};
use anyhow::{Context, Result, bail};
use clap::Args;
use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use wasm_tally_profile::{Error, Profile, Recording};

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
        let mut plain = files::expand_folders(&self.profiles, ".tally")?;
        let is_output = |path: &PathBuf| {
            path.canonicalize()
                .is_ok_and(|path| self.output.canonicalize().is_ok_and(|output| path == output))
        };
        let is_named = self.profiles.iter().any(is_output);
        let was_found = !is_named && plain.extract_if(.., |path| is_output(path)).count() > 0;
        let is_weighted = self.weighted.iter().any(|(_, path)| is_output(path));

        let plain = plain.into_iter().map(|path| (NonZeroU64::MIN, path));
        let inputs: Vec<_> = plain.chain(self.weighted.iter().cloned()).collect();
        let mut sum = Recording::default();
        for (weight, path) in &inputs {
            let mut profile = files::read_profile(path)?;
            profile.scale(*weight);
            add(&mut sum, profile, path)?;
        }
        if was_found && !is_weighted {
            let (earlier, others) =
                (files::read_profile(&self.output)?, sum.profiles().first().map(|each| &each.1));
            if is_further_input(&earlier, others, inputs.len()).about(&self.output)? {
                add(&mut sum, earlier, &self.output)?;
                console::hint(&format!(
                    "{} was in a folder of inputs, and is part of the sum",
                    self.output.display()
                ));
            }
        }
        sum.warnings().iter().for_each(|warning| console::say("warning", warning));
        output.write(&sum.into_profile().context("there is no profile to merge")?.to_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

fn add(sum: &mut Recording, profile: Profile, path: &Path) -> Result<()> {
    sum.add(path, profile)?;
    let other_build =
        Error::Unmergeable("it is of another module, or another build of it".to_owned());
    if sum.profiles().len() > 1 { Err(other_build).about(path) } else { Ok(()) }
}

/// Decides about an `output` that already lies in a folder of inputs, given the `sum` of the
/// `count` others. It is a profile like them, or else an earlier sum of them, to be replaced.
fn is_further_input(output: &Profile, sum: Option<&Profile>, count: usize) -> Result<bool> {
    let Some(sum) = sum else { return Ok(true) };
    let summed: BTreeSet<_> = sum.runs().map(|(run, _)| run).collect();
    // A run without times cannot be told from another.
    let timed = output.runs().filter(|(run, _)| !run.duration().is_zero());
    let (shared, own): (Vec<_>, Vec<_>) = timed.partition(|(run, _)| summed.contains(run));
    match (shared.len(), own.len()) {
        (0, 1) => Ok(true),
        (2.., 0) => Ok(false),
        (_, 0) if count > 1 && output == sum => Ok(false),
        _ => bail!(
            "the output is in a folder of inputs, and may be an earlier sum of them; name it as an input to add it, or delete it to replace it"
        ),
    }
}
