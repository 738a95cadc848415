//! The flags that narrow a report down to spans.

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use wasm_tally_module::{Printable, is_tail_of};
use wasm_tally_profile::Recording;

const NAMES_SHOWN: usize = 8;

#[derive(Args, Default)]
pub struct SpanArgs {
    /// Show only what ran in the spans of this name: a function, a test or a route, such as 'GET /users'
    #[arg(long, value_name = "NAME")]
    span: Option<String>,

    /// Show only the one of those with the most instructions or, with --worst=duration, the longest
    #[arg(long, value_name = "BY", value_enum, ignore_case = true, num_args = 0..=1, require_equals = true, default_missing_value = "instructions", requires = "span")]
    worst: Option<Worst>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Worst {
    Instructions,
    Duration,
}

impl SpanArgs {
    pub fn is_given(&self) -> bool {
        self.span.is_some()
    }

    pub fn narrow(&self, recording: &mut Recording) -> Result<()> {
        let Some(typed) = self.span.as_deref().map(str::trim) else { return Ok(()) };
        let all = recording.spans();
        let name = find(&Vec::from_iter(all.keys().copied()), typed)?;
        let summary = &all[name];
        ensure!(
            summary.count > 0,
            "no span of `{}` had ended, so only the whole has its counts",
            Printable(name)
        );
        let single = self.worst.map(|worst| {
            let by_instructions = worst == Worst::Instructions && summary.instructions.is_some();
            let ranked = if by_instructions { summary.costliest() } else { summary.longest() };
            ranked.first().copied().with_context(|| {
                format!(
                    "the profile cannot rank the spans of `{}` that way, as after a repeatable run it has no durations; leave out --worst",
                    Printable(name)
                )
            })
        });
        let (name, single) = (name.to_owned(), single.transpose()?);
        recording.keep_span(&name, single);
        Ok(())
    }
}

/// Takes a whole name, or else the end of one, or else a part of one in any letter case.
fn find<'a>(names: &[&'a str], typed: &str) -> Result<&'a str> {
    let part = typed.to_lowercase();
    let tests: [&dyn Fn(&str) -> bool; 3] = [
        &|name| name == typed,
        &|name| {
            is_tail_of(name, typed)
                || name.strip_suffix(typed).is_some_and(|rest| rest.ends_with(' '))
        },
        &|name| name.to_lowercase().contains(&part),
    ];
    let mut matches = tests
        .into_iter()
        .map(|test| Vec::from_iter(names.iter().copied().filter(|name| test(name))));
    let list = |names: &[&str]| {
        let more = if names.len() > NAMES_SHOWN { ", …" } else { "" };
        Printable(&(names[..names.len().min(NAMES_SHOWN)].join(", ") + more)).to_string()
    };
    match matches.find(|found| !found.is_empty()).as_deref() {
        Some(&[name]) => Ok(name),
        Some(several) => {
            bail!("--span {typed} fits several names; give one in full: {}", list(several))
        }
        None if names.is_empty() => bail!(
            "the profile has no spans; make them with `run --span FUNCTION`, or `wasmTally.span`"
        ),
        None => bail!("no span is called {typed}; there are {}", list(names)),
    }
}
