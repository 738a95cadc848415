use crate::args::{
    FramingArgs, GateArgs, Need, OriginalArgs, SourceArgs, SpanArgs, metric_help, parse_percent,
};
use crate::commands::report::TEXT_ROWS;
use crate::console;
use crate::files::{self, About, Output};
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_profile::{Metric, Profile, SpanKind};
use wasm_tally_report::{Gate, Original, Report};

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

    /// Fail if what --gate names grew by more than this
    #[arg(id = "limit", long = "fail-above", value_name = "PERCENT", value_parser = parse_percent, conflicts_with = "worst")]
    fail_above: Option<f64>,
    /// Judge this function and not the whole program; may be repeated
    #[arg(long, value_name = "NAME", requires = "limit")]
    function: Vec<String>,
    #[command(flatten)]
    gates: GateArgs,
    #[arg(long, value_name = "NAME", help = metric_help("What to compare functions by [default: instructions]"))]
    metric: Option<Metric>,

    #[command(flatten)]
    spans: SpanArgs,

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
        let gates = self.gates.gates(&self.function)?;
        let is_page = self.format() == Format::Html;
        ensure!(
            !is_page || (self.top.is_none() && self.filter.is_none()),
            "--top and --filter do not change the page, which has its own search"
        );
        ensure!(
            !is_page || !files::is_terminal(self.output.as_deref()),
            "this format is not for a terminal; name a file with -o"
        );
        let [mut old, mut new] =
            files::read_comparable([&self.old, &self.new], self.output.as_deref())?;
        self.spans.narrow(&mut old).about(&self.old)?;
        self.spans.narrow(&mut new).about(&self.new)?;
        _ = (old.remove_idle(), new.remove_idle());
        old.order_like(&new);
        let sides = [(&self.old_module, &self.old_symbols), (&self.new_module, &self.new_symbols)];
        let [of_old, of_new] = sides.map(|(module, own)| {
            OriginalArgs::new(
                module.clone(),
                [&self.symbols[..], own].concat(),
                self.sources.clone(),
            )
        });
        of_old.check_output(self.output.as_deref(), &old)?;
        let output = of_new.check_output(self.output.as_deref(), &new)?;
        let ((mut old, old_files), (mut new, new_files)) =
            (of_old.find(old, Need::Slight)?, of_new.find(new, Need::Slight)?);
        let originals = [of_old.open(&old_files, &mut old)?, of_new.open(&new_files, &mut new)?];
        let originals = originals.each_ref().map(Option::as_ref);
        let old_report = self.select(&old, originals[0], None).about(&self.old)?;
        let new_report = self.select(&new, originals[1], output.as_ref()).about(&self.new)?;

        let [old_name, new_name] = [&self.old, &self.new].map(|path| path.to_string_lossy());
        let check = |(gate, percent): (&Gate, f64)| {
            gate.check_growth([(&old_name, &old_report), (&new_name, &new_report)], percent)
        };
        let verdicts: Vec<_> = gates
            .iter()
            .filter_map(|gate| Some((gate, self.fail_above?)))
            .flat_map(check)
            .collect();
        let diff = wasm_tally_report::Diff::new(&old_report, &new_report)?;
        let written = files::deliver(output.as_ref(), |out| {
            Ok(match self.format() {
                Format::Text => diff.write_text(out),
                Format::Json => diff.write_json(out),
                Format::Markdown => diff.write_markdown(out, &verdicts),
                Format::Html => diff.write_html(out, [&old_name, &new_name], &verdicts),
            }?)
        });
        old_files.warn(originals[0]);
        new_files.warn(originals[1]);
        if self.format() != Format::Json {
            console::hint_at_names(&new);
            hint_at_originals(originals);
        }
        // The gates decide even if nobody read the report to its end.
        let mut failures: Vec<_> =
            verdicts.iter().filter_map(|verdict| verdict.failure.as_ref()).collect();
        failures.dedup();
        failures.iter().for_each(|failure| console::say("error", failure));
        if failures.is_empty() {
            let has_calls =
                |profile: &Profile| profile.spans().any(|each| each.1.kind == SpanKind::Call);
            if !verdicts.is_empty()
                && self.function.is_empty()
                && has_calls(&old)
                && has_calls(&new)
            {
                console::say(
                    "hint",
                    "the gate judged each span; their number, and the code outside them, were not judged",
                );
            }
            written.map(|()| ExitCode::SUCCESS)
        } else {
            Ok(ExitCode::FAILURE)
        }
    }

    fn select<'a>(
        &self,
        profile: &'a Profile,
        original: Option<&'a Original<'a>>,
        output: Option<&Output>,
    ) -> Result<Report<'a>> {
        let rows =
            self.top.unwrap_or(if self.format() == Format::Json { usize::MAX } else { TEXT_ROWS });
        let report =
            self.framing.report(profile, original).top(rows).terminal(files::terminal_of(output));
        let report = self.filter.as_deref().into_iter().fold(report, Report::filter);
        Ok(self.metric.into_iter().try_fold(report, Report::metric)?)
    }

    fn format(&self) -> Format {
        let by_extension =
            || Format::from_str(&files::extension(self.output.as_deref()?)?, false).ok();
        self.format.or_else(by_extension).unwrap_or(Format::Text)
    }
}

/// A rebuild usually replaces the old module, and then the user may wonder where the lines went.
fn hint_at_originals(originals: [Option<&Original<'_>>; 2]) {
    let (side, other) = match originals {
        [None, Some(other)] => ("old", other),
        [Some(other), None] => ("new", other),
        _ => return,
    };
    if other.has_lines() {
        console::hint(&format!(
            "to compare inlined functions and lines, keep the {side} module beside its profile, or pass --{side}-module"
        ));
    }
}
