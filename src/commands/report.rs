use crate::args::{
    CoverageArgs, FramingArgs, GateArgs, Need, OriginalArgs, SpanArgs, StretchArgs, metric_help,
};
use crate::console::{self, say};
use crate::files::{self, About, Output};
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_module::Printable;
use wasm_tally_profile::{Metric, Profile, Recording};
use wasm_tally_report::{Coverage, Error, Original, Report as Selection, Sort};

/// The rows of each table, unless `--top` says otherwise.
pub const TEXT_ROWS: usize = 10;
/// Those of the summary after a run.
pub const SUMMARY_ROWS: usize = 5;

/// Show a profile as text, as a web page, as coverage, or for another tool
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally report app.tally --top 30 --sort entries
  wasm-tally report app.tally --format html -o app.html
  wasm-tally report profiles/ --format lcov -o lcov.info
  wasm-tally report profiles/ --format unused
  wasm-tally report app.tally --format dot --function parse | dot -Tsvg > parse.svg
  wasm-tally report app.tally --span handle_item --worst
  wasm-tally report app.tally --from 1.2s --to 1.5s
  wasm-tally report app.tally --budget 5,000,000")]
pub struct Report {
    /// Profiles, or folders of *.tally files, which are added up by module and shown as one program [default: the newest here]
    #[arg(value_name = "PROFILE")]
    profiles: Vec<PathBuf>,

    /// What to write [default: text, or what -o's extension names: .html, .json, .lcov…]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,

    /// Write to a file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Show at most N rows in each list [default: 10 in text, all in JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// What to order functions by: name, any metric, or inclusive_METRIC [default: instructions]
    #[arg(long, value_name = "KEY")]
    sort: Option<Sort>,

    /// Show only functions whose name contains TEXT, in any letter case
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,

    #[arg(long, value_name = "NAME", help = metric_help("What stacks are weighed by [default: all; for folded stacks, time if sampled]"))]
    metric: Option<Metric>,
    /// The function that --budget is for, by name; or that dot draws, also by a part or an index [default: the hottest]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    #[command(flatten)]
    spans: SpanArgs,
    #[command(flatten)]
    stretch: StretchArgs,
    /// List the spans, such as tests, that ran this line
    #[arg(long, value_name = "FILE:LINE", value_parser = parse_line, conflicts_with_all = ["format", "limit", "fail_under"])]
    covered_by: Option<(PathBuf, u32)>,

    /// Fail if there are more than N of what --gate names, in all modules together
    #[arg(id = "limit", long = "budget", value_name = "N", value_parser = crate::args::parse_count)]
    budget: Option<u64>,
    #[command(flatten)]
    gates: GateArgs,
    #[command(flatten)]
    framing: FramingArgs,

    #[command(flatten)]
    coverage: CoverageArgs,

    #[command(flatten)]
    original: OriginalArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// The hottest functions, loops, branches and calls
    Text,
    /// All counts, for scripts
    Json,
    /// One page that works offline
    Html,
    /// How much of each source file ran
    Coverage,
    /// Coverage, for genhtml and coverage services
    Lcov,
    /// The code that never ran, and what keeps it in the module
    Unused,
    /// The functions that ran, for wasm-split --keep-funcs=@FILE
    KeepFuncs,
    /// For go tool pprof, Pyroscope and Parca
    Pprof,
    /// For profiler.firefox.com
    Firefox,
    /// The timeline, for Perfetto and Chrome's DevTools
    Trace,
    /// For KCachegrind and callgrind_annotate
    Callgrind,
    /// Stacks, for flame-graph tools and speedscope
    Folded,
    /// One function's flow graph, for Graphviz
    Dot,
}

fn parse_line(text: &str) -> Result<(PathBuf, u32), String> {
    let parts = text
        .trim()
        .rsplit_once(':')
        .and_then(|(file, line)| Some((file.into(), line.trim().parse().ok()?)));
    parts.ok_or_else(|| "write it as FILE:LINE, such as src/lib.rs:12".to_owned())
}

impl Report {
    pub fn execute(self) -> Result<ExitCode> {
        self.check_flags()?;
        let of_function = self
            .function
            .as_slice()
            .get(..usize::from(self.format() != Format::Dot))
            .unwrap_or_default();
        let gates = self.gates.gates(of_function)?;
        let paths = if self.profiles.is_empty() {
            vec![super::open::newest()?]
        } else {
            self.profiles.clone()
        };
        let mut recording = files::read_recording(&paths, self.output.as_deref())?;
        let output = self.original.check_output(self.output.as_deref(), &recording)?;
        self.spans.narrow(&mut recording)?;
        self.stretch.narrow(&mut recording)?;
        ensure!(
            self.covered_by.is_none() || !recording.spans().is_empty(),
            "the profile has no spans; run the tests with --span tests"
        );
        let need = match self.format() {
            Format::Coverage | Format::Lcov => return self.cover(recording, output.as_ref()),
            Format::KeepFuncs => {
                ensure!(
                    recording.profiles().len() == 1,
                    "wasm-split takes one module; name its profile"
                );
                Need::Absolute
            }
            Format::Text | Format::Json | Format::Folded | Format::Unused
                if of_function.is_empty() =>
            {
                Need::Slight
            }
            _ => Need::Strong,
        };
        // Code that never ran is the very subject of the others.
        let is_about_work = self.budget.is_some()
            || !matches!(self.format(), Format::Unused | Format::Html | Format::Json);
        let idle = if is_about_work { recording.remove_idle() } else { Vec::new() };
        let path = match recording.profiles() {
            [(path, _)] => path.clone(),
            _ => paths[0].clone(),
        };
        self.original.with(recording, need, |profile, original| {
            let report = self
                .select(profile, original)
                .about(&path)?
                .terminal(files::terminal_of(output.as_ref()));
            let written =
                files::deliver(output.as_ref(), |out| self.write(&report, &idle, out).about(&path));
            if written.is_ok() {
                self.remark(&report);
            }
            // The gates decide even if nobody read the report to its end.
            for (gate, budget) in gates.iter().filter_map(|gate| Some((gate, self.budget?))) {
                gate.check_budget(&report, budget).about(&path)?;
            }
            written.map(|()| ExitCode::SUCCESS)
        })
    }

    /// Says what the format has no place for.
    fn remark(&self, report: &Selection<'_>) {
        match self.format() {
            Format::Text | Format::Html => console::hint_at_names(report.profile()),
            Format::Folded | Format::KeepFuncs => {
                report.warnings().iter().for_each(|each| say("warning", each))
            }
            Format::Trace => {
                let all = report.warnings().into_iter().chain(report.whole_timeline_remarks());
                all.for_each(|each| say("warning", &each))
            }
            Format::Firefox => {
                report.timeline_remarks().iter().for_each(|each| say("warning", each))
            }
            _ => {}
        }
        if self.format() == Format::KeepFuncs && report.profile().phases().next().is_some() {
            say(
                "warning",
                "what ran only outside that phase is not listed, and would be split off",
            );
        }
    }

    fn format(&self) -> Format {
        let by_extension = || match files::extension(self.output.as_deref()?)?.as_str() {
            "info" => Some(Format::Lcov),
            "gz" => Some(Format::Pprof),
            "gv" => Some(Format::Dot),
            other => Format::from_str(other, false).ok(),
        };
        let for_line = self.covered_by.as_ref().map(|_| Format::Coverage);
        for_line.or(self.format).or_else(by_extension).unwrap_or(Format::Text)
    }

    /// A flag that would silently do nothing is refused.
    fn check_flags(&self) -> Result<()> {
        let is_list = matches!(self.format(), Format::Text | Format::Json);
        let is_coverage = matches!(self.format(), Format::Coverage | Format::Lcov);
        let has_stacks = matches!(
            self.format(),
            Format::Folded | Format::Pprof | Format::Firefox | Format::Callgrind | Format::Html
        );
        let picks_rows = self.top.is_some() || self.filter.is_some();
        let needs_counts = is_coverage
            || self.budget.is_some()
            || matches!(self.format(), Format::Unused | Format::KeepFuncs | Format::Dot);
        let picks_counts = self.metric.is_some_and(|metric| !metric.is_sampled())
            || matches!(self.sort, Some(Sort::By(key)) if !key.metric.is_sampled());
        let rules = [
            (
                self.stretch.is_given() && (needs_counts || picks_counts),
                "--from and --to pick samples, and counts have no time; for the counts of a part of a run, use --span",
            ),
            (
                self.spans.is_given() && self.format() == Format::Trace,
                "--format trace shows the timeline, which --span leaves out; for a part of that, use --from and --to",
            ),
            (self.sort.is_some() && !is_list, "--sort needs --format text or json"),
            (
                picks_rows && !is_list && self.format() != Format::Unused,
                "--top and --filter need --format text, json or unused",
            ),
            (
                self.metric.is_some() && !has_stacks,
                "--metric needs --format folded, pprof, firefox, callgrind or html; for text and json, use --sort",
            ),
            (
                self.function.is_some() && self.format() != Format::Dot && self.budget.is_none(),
                "--function needs --format dot or --budget; for text, use --filter",
            ),
            (
                self.framing.any_given()
                    && (is_coverage
                        || matches!(
                            self.format(),
                            Format::Dot | Format::Callgrind | Format::KeepFuncs
                        )),
                "--no-inlined, --library-frames and --full-names do not change this format",
            ),
            (
                self.coverage.picks_files() && !is_coverage && self.format() != Format::Html,
                "--include, --exclude and --all-files need --format coverage, lcov or html",
            ),
            (
                self.coverage.fail_under.is_some() && !is_coverage,
                "--fail-under needs --format coverage or lcov",
            ),
            (
                self.budget.is_some() && is_coverage,
                "--budget does not go with coverage; check it apart",
            ),
            (
                matches!(self.format(), Format::Pprof | Format::Html)
                    && files::is_terminal(self.output.as_deref()),
                "this format is not for a terminal; name a file with -o",
            ),
        ];
        rules.into_iter().try_for_each(|(is_broken, rule)| {
            ensure!(!is_broken, "{rule}");
            Ok(())
        })
    }

    fn write(
        &self,
        report: &Selection<'_>,
        idle: &[String],
        out: &mut dyn Write,
    ) -> Result<(), Error> {
        match self.format() {
            Format::Text => Ok(report
                .write_text(out)
                .and_then(|()| write!(out, "{}", console::list_idle(idle)))?),
            Format::Json => Ok(report.write_json(out)?),
            Format::Html => report.write_html(out, self.coverage.filter()?),
            Format::Pprof => report.write_pprof(out, false),
            Format::Unused => report.write_unused(out),
            Format::KeepFuncs => report.write_keep_funcs(out),
            Format::Firefox => report.write_firefox(out),
            Format::Trace => report.write_trace(out),
            Format::Callgrind => report.write_callgrind(out),
            Format::Folded => report.write_folded(out),
            Format::Dot => report.write_dot(out, self.function.as_deref()),
            Format::Coverage | Format::Lcov => unreachable!("coverage needs no report"),
        }
    }

    /// Takes the binaries in turn, since a suite of tests may have hundreds.
    fn cover(&self, recording: Recording, output: Option<&Output>) -> Result<ExitCode> {
        let mut coverage = Coverage::new(self.coverage.filter()?);
        for one in recording.split() {
            let path = one.profiles()[0].0.clone();
            self.original.with(one, Need::Absolute, |profile, original| {
                original.map_or(Ok(()), |original| coverage.add(profile, original)).about(&path)
            })?;
        }
        let written = self.write_coverage(&coverage, output);
        // The gate decides even if nobody read the report to its end.
        self.coverage.fail_under.map(|percent| coverage.check_lines(percent)).transpose()?;
        written.map(|()| ExitCode::SUCCESS)
    }

    fn write_coverage(&self, coverage: &Coverage, output: Option<&Output>) -> Result<()> {
        if let Some((file, line)) = &self.covered_by {
            let (runs, spans) = coverage.covered_by(file, *line)?;
            if spans.is_empty() {
                console::note(if runs == 0 {
                    "that line never ran"
                } else {
                    "that line ran only outside spans"
                });
            }
            return files::deliver(output, |out| {
                Ok(spans.iter().try_for_each(|(name, _)| writeln!(out, "{}", Printable(name)))?)
            });
        }
        if self.format() == Format::Coverage {
            let terminal = files::terminal_of(output);
            return files::deliver(output, |out| Ok(coverage.write_summary(out, terminal)?));
        }
        files::deliver(output, |out| Ok(coverage.write_lcov(out)?))?;
        // The format has no place for them.
        coverage
            .caveats()
            .chain(coverage.abnormal_endings())
            .chain(coverage.describe_withheld().as_deref())
            .for_each(|each| console::say("warning", each));
        console::hint(coverage.advice());
        Ok(())
    }

    fn select<'a>(
        &self,
        profile: &'a Profile,
        original: Option<&'a Original<'a>>,
    ) -> Result<Selection<'a>, Error> {
        let top = self
            .top
            .or(matches!(self.format(), Format::Text | Format::Unused).then_some(TEXT_ROWS));
        let report = top.into_iter().fold(self.framing.report(profile, original), Selection::top);
        let report = self.filter.as_deref().into_iter().fold(report, Selection::filter);
        let report = self.sort.into_iter().try_fold(report, Selection::sort)?;
        self.metric.into_iter().try_fold(report, Selection::metric)
    }
}
