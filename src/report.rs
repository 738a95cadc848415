use crate::console;
use crate::coverage_args::CoverageArgs;
use crate::files::{self, About, Output};
use crate::framing_args::FramingArgs;
use crate::original_args::{Need, OriginalArgs};
use crate::sum::{add_up_by_module, drop_idle, list_idle};
use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use wasm_tally_profile::{Kind, Profile};
use wasm_tally_report::{Coverage, Gate, Gated, Original, Sort};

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
  wasm-tally report app.tally --budget 5,000,000")]
pub struct Report {
    /// Profiles, or folders of *.tally files, which are added up by module; text, html and coverage take several modules [default: the newest here]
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

    /// What to order functions by [default: instructions]
    #[arg(long, value_enum, ignore_case = true, value_name = "KEY")]
    sort: Option<SortArg>,

    /// Show only functions whose name contains TEXT, in any letter case
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,

    /// What folded stacks weigh: time, instructions, calls, copied, filled, grown, allocations, allocated, live, live_blocks, objects, waiting or an event [default: time, if sampled]
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,

    /// The function that --budget is for, by name; or that dot draws, also by a part or an index [default: the hottest]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// Fail if more than N instructions ran, in all modules together
    #[arg(long, value_name = "N", value_parser = crate::numbers::parse_count)]
    budget: Option<u64>,
    /// Check the budget even if a run trapped, timed out, was ended by a signal or exited with an error, or a request failed
    #[arg(long, requires = "budget")]
    allow_any_ending: bool,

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
    /// For KCachegrind and callgrind_annotate
    Callgrind,
    /// Stacks, for flame-graph tools and speedscope
    Folded,
    /// One function's flow graph, for Graphviz
    Dot,
}

#[derive(Clone, Copy, ValueEnum)]
enum SortArg {
    Instructions,
    Inclusive,
    Entries,
    Backedges,
    Bytes,
    Time,
    Name,
}

impl From<SortArg> for Sort {
    fn from(sort: SortArg) -> Self {
        match sort {
            SortArg::Instructions => Self::Instructions,
            SortArg::Inclusive => Self::Inclusive,
            SortArg::Entries => Self::Entries,
            SortArg::Backedges => Self::Backedges,
            SortArg::Bytes => Self::Bytes,
            SortArg::Time => Self::Time,
            SortArg::Name => Self::Name,
        }
    }
}

impl Report {
    pub fn execute(self) -> Result<ExitCode> {
        self.check_flags()?;
        let named = if self.profiles.is_empty() {
            vec![crate::open::newest()?]
        } else {
            self.profiles.clone()
        };
        let paths = files::expand_folders(&named, ".tally")?;
        let inputs: Vec<_> = paths.iter().map(PathBuf::as_path).collect();
        Output::check_optional(self.output.as_deref(), &inputs)?;
        let mut sums = add_up_by_module(&paths)?;
        let profiles = sums.iter().map(|(path, profile)| (*path, profile));
        let output = self.original.check_output(self.output.as_deref(), profiles)?;
        if matches!(self.format(), Format::Coverage | Format::Lcov) {
            self.cover(sums, output.as_ref())?;
            return Ok(ExitCode::SUCCESS);
        }
        let gate = Gate::new(Gated::Instructions).allow_any_ending(self.allow_any_ending);
        if self.budget.is_some() {
            drop_idle(&mut sums);
        }
        if sums.len() > 1 {
            self.report_on_all(sums, gate, output.as_ref())?;
            return Ok(ExitCode::SUCCESS);
        }

        let (path, profile) = sums.remove(0);
        let of_function = self.function.as_deref().filter(|_| self.format() != Format::Dot);
        let mut verdict = self
            .budget
            .filter(|_| of_function.is_none())
            .map(|budget| gate.check_budget(&profile, budget).about(path));
        let need = match self.format() {
            Format::KeepFuncs => Need::Absolute,
            Format::Text | Format::Json | Format::Folded | Format::Unused
                if of_function.is_none() =>
            {
                Need::Slight
            }
            _ => Need::Strong,
        };
        let written = self.original.with(path, profile, need, |profile, original| {
            let report =
                self.select(path, profile, original)?.terminal(files::terminal_of(output.as_ref()));
            if let Some((function, budget)) = of_function.zip(self.budget) {
                verdict = Some(gate.check_function_budget(&report, function, budget).about(path));
            }
            files::deliver(output.as_ref(), |out| self.write(&report, out).about(path))?;
            if matches!(self.format(), Format::Text | Format::Html) {
                console::hint_at_names(profile);
            } else if matches!(self.format(), Format::Folded | Format::KeepFuncs) {
                // The format has no place for them.
                report.warnings().iter().for_each(|each| console::say("warning", each));
            }
            if self.format() == Format::KeepFuncs && profile.phases().next().is_some() {
                console::say(
                    "warning",
                    "what ran only outside that phase is not listed, and would be split off",
                );
            }
            Ok(())
        });
        // The gate decides even if nobody read the report to its end.
        verdict.transpose()?;
        written.map(|()| ExitCode::SUCCESS)
    }

    fn report_on_all(
        &self,
        mut sums: Vec<(&Path, Profile)>,
        gate: Gate,
        output: Option<&Output>,
    ) -> Result<()> {
        ensure!(
            matches!(self.format(), Format::Text | Format::Html) && self.function.is_none(),
            "{} and {} are of different modules, which only text, html and coverage can show, without --function; report on one at a time",
            sums[0].0.display(),
            sums[1].0.display()
        );
        let need = if self.format() == Format::Text { Need::Slight } else { Need::Strong };
        let idle = if self.format() == Format::Text { drop_idle(&mut sums) } else { Vec::new() };
        let profiles: Vec<_> = sums.iter().map(|(_, profile)| profile).collect();
        let verdict = self.budget.map(|budget| gate.check_budget_of_all(&profiles, budget));
        let written = self.original.with_all(sums, need, |all| {
            let select = |&(path, profile, original)| {
                Ok(self.select(path, profile, original)?.terminal(files::terminal_of(output)))
            };
            let reports: Vec<_> = all.iter().map(select).collect::<Result<_>>()?;
            files::deliver(output, |out| {
                if self.format() == Format::Html {
                    return Ok(self.write_page(&reports, out)?);
                }
                for (position, report) in reports.iter().enumerate() {
                    write!(out, "{}", if position > 0 { "\n\n" } else { "" })?;
                    report.write_text(out)?;
                }
                if let Some(line) = list_idle(idle.iter().map(|(_, profile)| profile)) {
                    writeln!(out, "\n{line}")?;
                }
                Ok(())
            })
        });
        verdict.transpose()?;
        written
    }

    fn format(&self) -> Format {
        let by_extension = || match files::extension(self.output.as_deref()?)?.as_str() {
            "info" => Some(Format::Lcov),
            "gz" => Some(Format::Pprof),
            "gv" => Some(Format::Dot),
            other => Format::from_str(other, false).ok(),
        };
        self.format.or_else(by_extension).unwrap_or(Format::Text)
    }

    /// A flag that would silently do nothing is refused.
    fn check_flags(&self) -> Result<()> {
        let is_list = matches!(self.format(), Format::Text | Format::Json);
        let is_coverage = matches!(self.format(), Format::Coverage | Format::Lcov);
        let picks_rows = self.top.is_some() || self.filter.is_some();
        let rules = [
            (self.sort.is_some() && !is_list, "--sort needs --format text or json"),
            (
                picks_rows && !is_list && self.format() != Format::Unused,
                "--top and --filter need --format text, json or unused",
            ),
            (
                self.metric.is_some() && self.format() != Format::Folded,
                "--metric needs --format folded",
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
        report: &wasm_tally_report::Report<'_>,
        out: &mut dyn Write,
    ) -> Result<(), wasm_tally_report::Error> {
        match self.format() {
            Format::Text => Ok(report.write_text(out)?),
            Format::Json => Ok(report.write_json(out)?),
            Format::Html => self.write_page(std::slice::from_ref(report), out),
            Format::Pprof => report.write_pprof(out),
            Format::Unused => report.write_unused(out),
            Format::KeepFuncs => report.write_keep_funcs(out),
            Format::Firefox => report.write_firefox(out),
            Format::Callgrind => report.write_callgrind(out),
            Format::Folded => report.write_folded(out, self.metric.as_deref()),
            Format::Dot => report.write_dot(out, self.function.as_deref()),
            Format::Coverage | Format::Lcov => unreachable!("coverage is not of one profile"),
        }
    }

    fn write_page(
        &self,
        reports: &[wasm_tally_report::Report<'_>],
        out: &mut dyn Write,
    ) -> Result<(), wasm_tally_report::Error> {
        wasm_tally_report::Report::write_html_covering(reports, self.coverage.filter()?, out)
    }

    fn cover(&self, profiles: Vec<(&Path, Profile)>, output: Option<&Output>) -> Result<()> {
        let mut coverage = Coverage::new(self.coverage.filter()?);
        for (path, profile) in profiles {
            self.original.with(path, profile, Need::Absolute, |profile, original| {
                original.map_or(Ok(()), |original| coverage.add(profile, original)).about(path)
            })?;
        }
        let written = self.write_coverage(&coverage, output);
        // The gate decides even if nobody read the report to its end.
        self.coverage.fail_under.map(|percent| coverage.check_lines(percent)).transpose()?;
        written
    }

    fn write_coverage(&self, coverage: &Coverage, output: Option<&Output>) -> Result<()> {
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
        path: &Path,
        profile: &'a Profile,
        original: Option<&'a Original<'a>>,
    ) -> Result<wasm_tally_report::Report<'a>> {
        let mut report = self.framing.report(profile, original);
        if let Some(sort) = self.sort.map(Sort::from) {
            if let Some(kind) = sort.needs().filter(|&kind| !profile.kinds().contains(kind)) {
                let cure = if kind == Kind::Paths { "--paths" } else { "them" };
                bail!(
                    "{}: it has no {} counts to sort by; record it again with {cure}",
                    path.display(),
                    kind.name()
                );
            }
            if sort == Sort::Time && profile.samples().is_none() {
                bail!(
                    "{}: it has no samples to sort by; record it with `wasm-tally run`",
                    path.display()
                );
            }
            report = report.sort(sort);
        }
        if let Some(top) =
            self.top.or(matches!(self.format(), Format::Text | Format::Unused).then_some(TEXT_ROWS))
        {
            report = report.top(top);
        }
        if let Some(text) = &self.filter {
            report = report.filter(text);
        }
        Ok(report)
    }
}
