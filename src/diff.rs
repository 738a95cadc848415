use crate::console;
use crate::files::{self, About, Output};
use crate::framing_args::FramingArgs;
use crate::gate_args::{GateArgs, Side};
use crate::original_args::{Need, OriginalArgs, SourceArgs, warn_of_damage};
use crate::pairing::{Pairing, Stored, pair};
use crate::report::TEXT_ROWS;
use crate::sum::{add_up_by_module, drop_idle};
use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_module::Printable;
use wasm_tally_report::{DiffPage, Original, Terminal};

/// Show what costs more or less between two runs or two builds
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally diff before.tally after.tally
  wasm-tally diff before.tally after.tally -o diff.html
  wasm-tally diff main.tally branch.tally --fail-above 2
  wasm-tally diff main.tally branch.tally --fail-above 5 --function parse -o comment.md")]
pub struct Diff {
    /// The profile to compare with, or a folder of them
    old: PathBuf,

    /// The profile of the change, or a folder
    new: PathBuf,

    #[command(flatten)]
    gates: GateArgs,

    /// What to write [default: text, or what -o's extension names: .json, .md, .html]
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

    /// Take names and lines for both builds from this file, as `report` does
    #[arg(long, value_name = "FILE")]
    symbols: Vec<PathBuf>,
    /// The same for the old build only
    #[arg(long, value_name = "FILE")]
    old_symbols: Vec<PathBuf>,
    /// The same for the new build only
    #[arg(long, value_name = "FILE")]
    new_symbols: Vec<PathBuf>,

    #[command(flatten)]
    sources: SourceArgs,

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
    /// One page with a differential flame graph
    Html,
}

impl Diff {
    pub fn execute(self) -> Result<ExitCode> {
        self.gates.check_flags()?;
        let is_page = self.format() == Format::Html;
        ensure!(
            !is_page || (self.top.is_none() && self.filter.is_none()),
            "--top and --filter do not change the page, which has its own search"
        );
        ensure!(
            !is_page || !files::is_terminal(self.output.as_deref()),
            "this format is not for a terminal; name a file with -o"
        );
        let [old, new] = [&self.old, &self.new]
            .map(|path| files::expand_folders(std::slice::from_ref(path), ".tally"));
        let (old, new) = (old?, new?);
        let inputs: Vec<_> = old.iter().chain(&new).map(PathBuf::as_path).collect();
        let output = Output::check_optional(self.output.as_deref(), &inputs)?;
        let mut sides = [add_up_by_module(&old)?, add_up_by_module(&new)?];
        sides.iter_mut().for_each(|sums| drop(drop_idle(sums)));
        let Pairing { pairs, single } = pair(sides);
        let is_one_module = pairs.len() == 1 && single.iter().all(Vec::is_empty);
        ensure!(
            is_one_module
                || (self.format() != Format::Json
                    && self.gates.function.is_empty()
                    && self.old_module.is_none()
                    && self.new_module.is_none()
                    && [&self.symbols, &self.old_symbols, &self.new_symbols]
                        .iter()
                        .all(|each| each.is_empty())),
            "JSON, --function, and the flags for modules and symbols are for one module; name a profile in each folder"
        );

        ensure!(!is_page || !pairs.is_empty(), "the recordings have no module in common");

        let mut verdict = Verdict {
            text: Vec::new(),
            page: DiffPage::default(),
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
            if self.gates.fail_above.is_some() {
                verdict
                    .failures
                    .push(anyhow!("{name}: it has no counterpart to be checked against"));
            }
        }
        let written = files::deliver(output.as_ref(), |out| {
            if !is_page {
                return Ok(out.write_all(&verdict.text)?);
            }
            let text = String::from_utf8_lossy(&verdict.text);
            let notes: Vec<_> =
                text.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect();
            Ok(verdict.page.write(&notes, out)?)
        });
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
            [(&self.old_module, &self.old_symbols), (&self.new_module, &self.new_symbols)].map(
                |(module, own)| {
                    OriginalArgs::new(
                        module.clone(),
                        [&self.symbols[..], own].concat(),
                        self.sources.clone(),
                    )
                },
            );
        of_old.check_output(self.output.as_deref(), [(old_path, &old)])?;
        of_new.check_output(self.output.as_deref(), [(new_path, &new)])?;
        let found = [
            of_old.look_for(old_path, &old, Need::Slight)?,
            of_new.look_for(new_path, &new, Need::Slight)?,
        ];
        let originals = [of_old.open(&found[0], &mut old)?, of_new.open(&found[1], &mut new)?];
        let originals = originals.each_ref().map(Option::as_ref);
        let [old_report, new_report] = [(&old, originals[0]), (&new, originals[1])]
            .map(|(profile, original)| self.framing.report(profile, original));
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
        let [old, new] = sides.map(|side| side.2);
        let filter = self.filter.as_deref().unwrap_or_default();
        let terminal = verdict.terminal;
        let diff = || {
            wasm_tally_report::Diff::of_reports(old, new)
                .map(|diff| diff.top(rows).filter(filter).terminal(terminal))
        };
        let (subjects, gates): (Vec<_>, Vec<_>) = self.gates.check(sides).into_iter().unzip();
        match self.format() {
            Format::Text => diff()?.write_text(&mut verdict.text)?,
            Format::Json => diff()?.write_json(&mut verdict.text)?,
            Format::Markdown => diff()?.write_markdown(&mut verdict.text, &gates)?,
            Format::Html => verdict.page.add(old, new, &gates)?,
        }
        let failures =
            subjects.into_iter().zip(gates).filter_map(|(subject, (_, result))| match subject {
                Some(path) => result.about(path).err(),
                None => result.err().map(Into::into),
            });
        verdict.failures.extend(failures);
        Ok(())
    }
}

/// What is written of all modules, and the gates that they failed.
struct Verdict {
    text: Vec<u8>,
    page: DiffPage,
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
