use crate::console;
use crate::files::{self, About, Output};
use crate::framing_args::FramingArgs;
use crate::original_args::{Need, OriginalArgs, warn_of_damage};
use crate::pairing::{Pairing, Stored, pair};
use crate::report::TEXT_ROWS;
use crate::sum::add_up_by_module;
use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use wasm_tally_module::Printable;
use wasm_tally_profile::Profile;
use wasm_tally_report::{Error, Gate, Gated, Original, Report, Terminal};

/// Show what costs more or less between two runs or two builds
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally diff before.tally after.tally
  wasm-tally diff main.tally branch.tally --fail-above 2
  wasm-tally diff main.tally branch.tally --fail-above 5 --function parse -o comment.md")]
pub struct Diff {
    /// The profile to compare with, or a folder of them
    old: PathBuf,

    /// The profile of the change, or a folder
    new: PathBuf,

    /// Fail if what --gate names grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = crate::numbers::parse_percent)]
    fail_above: Option<f64>,
    /// What --fail-above judges, each by itself: some of instructions,bytes, and with --function, inclusive
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[arg(default_value = "instructions", requires = "fail_above", value_parser = parse_gated)]
    gate: Vec<Gated>,
    /// Judge this function and not the whole program; may be repeated
    #[arg(long, value_name = "NAME", requires = "fail_above")]
    function: Vec<String>,
    /// Compare even if a run trapped, timed out or was ended by a signal, or the exit code changed
    #[arg(long, requires = "fail_above")]
    allow_any_ending: bool,

    /// What to write [default: text, or what -o's extension names: .json, .md]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,

    /// Write to a file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Show at most N rows in each list [default: 10, and all in JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// List only functions whose name contains TEXT, in any letter case
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,

    /// The old original, if it is neither where it was profiled nor beside its profile
    #[arg(long, value_name = "FILE")]
    old_module: Option<PathBuf>,
    /// The new original, likewise
    #[arg(long, value_name = "FILE")]
    new_module: Option<PathBuf>,

    #[command(flatten)]
    framing: FramingArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    /// A comment for a pull request
    #[value(alias = "md")]
    Markdown,
}

fn parse_gated(name: &str) -> Result<Gated, &'static str> {
    match name.trim().to_lowercase().as_str() {
        "instructions" => Ok(Gated::Instructions),
        "bytes" => Ok(Gated::Bytes),
        "inclusive" => Ok(Gated::Inclusive),
        _ => Err("list some of instructions, bytes and inclusive"),
    }
}

impl Diff {
    pub fn execute(self) -> Result<ExitCode> {
        ensure!(
            !(self.gate.contains(&Gated::Inclusive) && self.function.is_empty()),
            "--gate inclusive needs --function"
        );
        let [old, new] = [&self.old, &self.new]
            .map(|path| files::expand_folders(std::slice::from_ref(path), ".tally"));
        let (old, new) = (old?, new?);
        let inputs: Vec<_> = old.iter().chain(&new).map(PathBuf::as_path).collect();
        let output = Output::check_optional(self.output.as_deref(), &inputs)?;
        let Pairing { pairs, single } = pair(add_up_by_module(&old)?, add_up_by_module(&new)?);
        let is_one_module = pairs.len() == 1 && single.iter().all(Vec::is_empty);
        ensure!(
            is_one_module
                || (self.format() != Format::Json
                    && self.function.is_empty()
                    && self.old_module.is_none()
                    && self.new_module.is_none()),
            "JSON, --function, --old-module and --new-module are for one module; name a profile in each folder"
        );

        let mut verdict = Verdict {
            text: Vec::new(),
            failures: Vec::new(),
            terminal: files::terminal_of(output.as_ref()),
        };
        for pair in pairs {
            let (path, known) = (pair[1].0, verdict.failures.len());
            verdict.begin_part();
            self.compare_builds(pair, &mut verdict)?;
            if !is_one_module {
                let own = verdict.failures.split_off(known);
                verdict.failures.extend(
                    own.into_iter().map(|failure| failure.context(path.display().to_string())),
                );
            }
        }
        for (side, (path, _)) in ["old", "new"]
            .into_iter()
            .zip(&single)
            .flat_map(|(side, all)| all.iter().map(move |each| (side, each)))
        {
            let name = Printable(&path.to_string_lossy().replace('`', "'")).to_string();
            verdict.begin_part();
            writeln!(verdict.text, "Only in the {side} recording: `{name}`")?;
            if self.fail_above.is_some() {
                verdict
                    .failures
                    .push(anyhow!("{name}: it has no counterpart to be checked against"));
            }
        }
        let written = files::deliver(output.as_ref(), |out| Ok(out.write_all(&verdict.text)?));
        // The gates decide even if nobody read the report to its end.
        let last = verdict.failures.pop();
        verdict.failures.iter().for_each(|failure| console::say("error", &format!("{failure:#}")));
        last.map_or(written, Err).map(|()| ExitCode::SUCCESS)
    }

    fn compare_builds(
        &self,
        [(old_path, mut old), (new_path, mut new)]: [Stored<'_>; 2],
        verdict: &mut Verdict,
    ) -> Result<()> {
        let [of_old, of_new] =
            [&self.old_module, &self.new_module].map(|module| OriginalArgs::new(module.clone()));
        of_old.check_output(self.output.as_deref(), [(old_path, &old)])?;
        of_new.check_output(self.output.as_deref(), [(new_path, &new)])?;
        let found = [
            of_old.look_for(old_path, &old, Need::Slight)?,
            of_new.look_for(new_path, &new, Need::Slight)?,
        ];
        let originals = [of_old.open(&found[0], &mut old)?, of_new.open(&found[1], &mut new)?];
        let originals = originals.each_ref().map(Option::as_ref);
        let [old_report, new_report] =
            [(&old, originals[0]), (&new, originals[1])].map(|(profile, original)| {
                original
                    .into_iter()
                    .fold(Report::new(profile), Report::original)
                    .framing(self.framing.framing())
            });
        self.compare([(old_path, &old, &old_report), (new_path, &new, &new_report)], verdict)?;
        for ((module, _), original) in found.iter().flatten().zip(originals.into_iter().flatten()) {
            warn_of_damage(module, original.debug());
        }
        if self.format() != Format::Json {
            console::hint_at_names(&new);
            hint_at_originals(originals);
        }
        Ok(())
    }

    fn format(&self) -> Format {
        let by_extension =
            || Format::from_str(&files::extension(self.output.as_deref()?)?, false).ok();
        self.format.or_else(by_extension).unwrap_or(Format::Text)
    }

    fn compare(&self, sides: [Side<'_, '_>; 2], verdict: &mut Verdict) -> Result<()> {
        let rows =
            self.top.unwrap_or(if self.format() == Format::Json { usize::MAX } else { TEXT_ROWS });
        let diff = wasm_tally_report::Diff::of_reports(sides[0].2, sides[1].2)?
            .top(rows)
            .filter(self.filter.as_deref().unwrap_or_default())
            .terminal(verdict.terminal);
        let (subjects, gates): (Vec<_>, Vec<_>) = self.check_gates(sides).into_iter().unzip();
        match self.format() {
            Format::Text => diff.write_text(&mut verdict.text),
            Format::Json => diff.write_json(&mut verdict.text),
            Format::Markdown => diff.write_markdown(&mut verdict.text, &gates),
        }?;
        let failures =
            subjects.into_iter().zip(gates).filter_map(|(subject, (_, result))| match subject {
                Some(path) => result.about(path).err(),
                None => result.err().map(Into::into),
            });
        verdict.failures.extend(failures);
        Ok(())
    }

    /// Returns each check, after the profile that it is about, if it is about one.
    fn check_gates<'r>(
        &self,
        [(old_path, old, old_report), (new_path, new, new_report)]: [Side<'r, '_>; 2],
    ) -> Vec<(Option<&'r Path>, Check)> {
        let Some(percent) = self.fail_above else { return Vec::new() };
        let mut results = Vec::new();
        for &gated in &self.gate {
            let gate = Gate::new(gated).allow_any_ending(self.allow_any_ending);
            let limit =
                format!("{} grew by at most {percent}%", format!("{gated:?}").to_lowercase());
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
type Check = (String, Result<(), Error>);
type Side<'r, 'a> = (&'r Path, &'a Profile, &'r Report<'a>);

/// What is written of all modules, and the gates that they failed.
struct Verdict {
    text: Vec<u8>,
    failures: Vec<anyhow::Error>,
    terminal: Terminal,
}

impl Verdict {
    fn begin_part(&mut self) {
        self.text.extend((!self.text.is_empty()).then_some(b'\n'));
    }
}

/// A rebuild usually replaces the old module, and then the user may wonder where the lines went.
fn hint_at_originals(originals: [Option<&Original<'_>>; 2]) {
    let (side, other) = match originals {
        [None, Some(other)] => ("old", other),
        [Some(other), None] => ("new", other),
        _ => return,
    };
    if other.debug().has_lines() {
        console::hint(&format!(
            "to compare inlined functions and lines, keep the {side} module beside its profile, or pass --{side}-module"
        ));
    }
}
