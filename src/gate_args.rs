//! The flags that make `diff` fail.

use anyhow::{Result, ensure};
use clap::Args;
use std::path::Path;
use wasm_tally_profile::Profile;
use wasm_tally_report::{Error, Gate, Gated, Report};

#[derive(Args)]
pub struct GateArgs {
    /// Fail if what --gate names grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = crate::numbers::parse_percent)]
    pub fail_above: Option<f64>,
    /// What --fail-above judges, each by itself: some of instructions,bytes, and with --function, inclusive
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[arg(default_value = "instructions", requires = "fail_above", value_parser = parse_gated)]
    gate: Vec<Gated>,
    /// Judge this function and not the whole program; may be repeated
    #[arg(long, value_name = "NAME", requires = "fail_above")]
    pub function: Vec<String>,
    /// Compare even if a run trapped, timed out or was ended by a signal, a request failed, or the exit code changed
    #[arg(long, requires = "fail_above")]
    allow_any_ending: bool,
}

fn parse_gated(name: &str) -> Result<Gated, &'static str> {
    match name.trim().to_lowercase().as_str() {
        "instructions" => Ok(Gated::Instructions),
        "bytes" => Ok(Gated::Bytes),
        "inclusive" => Ok(Gated::Inclusive),
        _ => Err("list some of instructions, bytes and inclusive"),
    }
}

impl GateArgs {
    pub fn check_flags(&self) -> Result<()> {
        ensure!(
            !(self.gate.contains(&Gated::Inclusive) && self.function.is_empty()),
            "--gate inclusive needs --function"
        );
        Ok(())
    }

    /// Returns each check, after the profile that it is about, if it is about one.
    pub fn check<'r>(
        &self,
        [(old_path, old, old_report), (new_path, new, new_report)]: [Side<'r, '_>; 2],
    ) -> Vec<(Option<&'r Path>, Check)> {
        let Some(percent) = self.fail_above else { return Vec::new() };
        let mut results = Vec::new();
        for &gated in &self.gate {
            let gate = Gate::new(gated).allow_any_ending(self.allow_any_ending);
            let unit = if new.requests().is_some() { " for each request" } else { "" };
            let limit =
                format!("{}{unit} grew by at most {percent}%", format!("{gated:?}").to_lowercase());
            let unfit: Vec<_> = [(old_path, old), (new_path, new)]
                .into_iter()
                .filter_map(|(path, profile)| Some((path, gate.check_profile(profile).err()?)))
                .map(|(path, error)| (Some(path), (limit.clone(), Err(error))))
                .collect();
            if !unfit.is_empty() {
                results.extend(unfit);
            } else if self.function.is_empty() {
                results.push((None, (limit, gate.check_growth(old, new, percent))));
            } else {
                results.extend(self.function.iter().map(|name| {
                    let result = gate.check_function_growth(old_report, new_report, name, percent);
                    (None, (format!("{name}: {limit}"), result))
                }));
            }
        }
        results
    }
}

/// What a gate demands, and whether that holds.
pub type Check = (String, Result<(), Error>);
pub type Side<'r, 'a> = (&'r Path, &'a Profile, &'r Report<'a>);
