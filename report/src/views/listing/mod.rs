//! A function's code, with its counts and samples in the margin.

mod heat;
mod inlined;
mod line;
mod margin;
mod native;
mod source;
mod wasm;

pub(crate) use wasm::{Text, print};

use super::table::Table;
use super::terminal::style;
use crate::analysis::{abnormal_endings, is_divisible, parts_counted};
use crate::numbers::{entered, grouped, moved, percent};
use crate::{Error, Report};
use heat::Heat;
pub(crate) use line::Line;
use margin::Margin;
pub(crate) use source::NOT_FOUND;
use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use wasm_tally_profile::{FrameId, MethodProfile, Metric, Profile, SampleRow, Samples};

/// The form in which a function is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum View {
    /// Its source lines, and those of what was inlined into it.
    Source,
    /// The WebAssembly text format.
    Wasm,
    /// The machine code that was sampled.
    Native,
}

/// Lists the functions of a profile.
pub struct Annotator<'r, 'a> {
    report: &'r Report<'a>,
    profile: &'a Profile,
    /// The metrics that have samples in wasm code.
    pub(crate) metrics: Vec<Metric>,
    /// Each of these takes a pass over the profile, so it is made once and not for each function.
    totals: Vec<u64>,
    instructions: Option<u64>,
    samples: HashMap<FrameId, Vec<SampleRow>>,
    compilations: OnceCell<native::Compilations<'a>>,
}

impl<'r, 'a> Annotator<'r, 'a> {
    /// Only [`View::Native`] works if `report` lacks the original. Calls of a standard library are never
    /// folded in a listing.
    pub fn new(report: &'r Report<'a>) -> Self {
        let (profile, mut samples) = (report.profile, HashMap::<_, Vec<_>>::new());
        for row in profile.samples().into_iter().flat_map(Samples::rows) {
            samples.entry(row.frame).or_default().push(row);
        }
        let in_wasm = samples.values().flatten().filter(|row| {
            row.running().is_defined(profile)
                && row.amount.samples > 0
                && row.metric != Metric::Probes
        });
        let metrics = Vec::from_iter(BTreeSet::from_iter(in_wasm.map(|row| row.metric)));
        let totals = metrics.iter().map(|&metric| report.whole(metric)).collect();
        Self {
            report,
            profile,
            metrics,
            totals,
            instructions: profile.instructions(),
            samples,
            compilations: OnceCell::new(),
        }
    }

    /// Returns the functions with some, and at least `percent`, of any counted or sampled metric, the
    /// largest share first.
    pub fn above(&self, percent: f64) -> Vec<&'a MethodProfile> {
        // Calls say how often a function ran, not what it cost.
        let costs = Metric::ALL
            .iter()
            .filter(|&&metric| is_divisible(metric) || self.metrics.contains(&metric));
        let wholes: Vec<_> =
            costs.map(|&metric| (metric, self.report.whole(metric).max(1))).collect();
        let share = |method: &MethodProfile| {
            let shares = wholes
                .iter()
                .map(|&(metric, whole)| 100.0 * self.own(method, metric) as f64 / whole as f64);
            shares.fold(0.0, f64::max)
        };
        let mut methods: Vec<_> =
            self.profile.methods().map(|method| (share(method), method)).collect();
        methods.retain(|&(share, _)| share > 0.0 && share >= percent);
        methods.sort_by(|a, b| b.0.total_cmp(&a.0));
        methods.into_iter().map(|(_, method)| method).collect()
    }

    /// Writes a listing of each of `methods`. Without a `view`, that is the source if it can be
    /// read, and otherwise wasm.
    ///
    /// # Errors
    ///
    /// Fails if the view needs the original and there is none, if none of the functions can be
    /// shown in it, or if `out` fails.
    pub fn write(
        &self,
        out: &mut dyn Write,
        methods: &[&MethodProfile],
        view: Option<View>,
    ) -> Result<(), Error> {
        let listings = self.list(methods, view)?;
        if !methods.is_empty() && listings.iter().all(Vec::is_empty) {
            return Err(Error::Missing(why_empty(view).to_owned()));
        }
        for (position, (method, lines)) in methods.iter().zip(listings).enumerate() {
            let own: Vec<u64> =
                self.metrics.iter().map(|&metric| self.own(method, metric)).collect();
            self.write_title(out, &self.title(method), position == 0)?;
            if lines.is_empty() {
                writeln!(out, "  {}", why_empty(view))?;
            } else {
                self.table(&own, lines).write(out, self.report.layout.terminal)?;
            }
        }
        Ok(())
    }

    fn write_title(&self, out: &mut dyn Write, title: &str, is_first: bool) -> std::io::Result<()> {
        let exactness = if self.profile.is_exact() { "" } else { "; NOT EXACT" };
        let remarks = abnormal_endings(self.profile).into_iter().chain(parts_counted(self.profile));
        let title = remarks
            .fold(format!("{title}{exactness}"), |title, remark| format!("{title}; {remark}"));
        writeln!(
            out,
            "{}{}",
            if is_first { "" } else { "\n" },
            self.report.layout.terminal.paint(style::TITLE, &title)
        )
    }

    /// Returns each function's lines, which are none if it cannot be shown in `view`.
    pub(crate) fn list(
        &self,
        methods: &[&MethodProfile],
        view: Option<View>,
    ) -> Result<Vec<Vec<Line>>, Error> {
        let texts = match self.report.original {
            Some(original) if view != Some(View::Source) => {
                print(&original.core_modules(), methods)
            }
            _ => vec![Vec::new(); methods.len()],
        };
        self.list_printed(methods, view, &texts)
    }

    /// Does the same with the `texts` that [`print`] gave.
    pub(crate) fn list_printed(
        &self,
        methods: &[&MethodProfile],
        view: Option<View>,
        texts: &[Text],
    ) -> Result<Vec<Vec<Line>>, Error> {
        let original = || {
            self.report.original.ok_or_else(|| {
                Error::Missing(
                    "this view needs the original module; pass it with --module".to_owned(),
                )
            })
        };
        let margins: Vec<_> = methods.iter().map(|method| self.margin(method)).collect();
        let list = |(margin, text): (&Margin<'_>, &Vec<_>)| {
            let source = || {
                source::list(
                    &self.report.frames,
                    FrameId::Function(margin.method.id()),
                    std::slice::from_ref(margin),
                )
            };
            Ok(match view {
                Some(View::Native) => {
                    let compilations =
                        self.compilations.get_or_init(|| native::Compilations::of(self.profile));
                    native::list(margin, compilations, self.report.original, text)
                }
                Some(View::Wasm) => wasm::list(margin, original()?, text),
                Some(View::Source) => original().map(|_| source().lines)?,
                None => match source() {
                    listing if listing.has_text => listing.lines,
                    _ => wasm::list(margin, original()?, text),
                },
            })
        };
        margins.iter().zip(texts).map(list).collect()
    }

    fn margin<'m>(&'m self, method: &'m MethodProfile) -> Margin<'m> {
        let samples = self.samples.get(&method.id().into()).map_or(&[][..], Vec::as_slice);
        Margin::new(self.profile, method, &self.metrics, samples, &self.report.go)
    }

    fn title(&self, method: &MethodProfile) -> String {
        let instructions = method.instructions().zip(self.instructions);
        let mut facts = Vec::from_iter(entered(method.entries(), method.resumptions()));
        facts
            .extend(instructions.map(|(own, all)| {
                format!("{} instructions ({})", grouped(own), percent(own, all))
            }));
        facts.extend(moved(method.bytes()));
        for (&metric, &total) in self.metrics.iter().zip(&self.totals) {
            let cost = self.report.by_wasm_function().timing().cost(method.id().into(), metric);
            facts.push(format!("{} of {metric}", percent(cost.own.value, total)));
        }
        format!("{} (function {}): {}", method.name(), method.index(), facts.join(", "))
    }

    /// `own` has the whole of each metric, of which lines show their shares.
    fn table(&self, own: &[u64], lines: Vec<Line>) -> Table {
        let mut table = Table::new(
            ["runs"]
                .into_iter()
                .chain(self.metrics.iter().map(|metric| metric.name()))
                .chain(["at", ""]),
        );
        let heat = Heat::of(&lines);
        for line in lines {
            let style = heat.style(&line);
            let share = |(metric, &whole): (usize, &u64)| {
                line.amounts.get(metric).filter(|&&part| part > 0).map(|&part| percent(part, whole))
            };
            let shares: Vec<_> =
                own.iter().enumerate().map(share).map(Option::unwrap_or_default).collect();
            let text = [line.text]
                .into_iter()
                .chain(line.notes.iter().map(|note| format!("[{note}]")))
                .collect::<Vec<_>>()
                .join("  ");
            table.add_styled(
                style,
                [line.count.map(grouped).unwrap_or_default()]
                    .into_iter()
                    .chain(shares)
                    .chain([line.label, text]),
            );
        }
        table
    }

    fn own(&self, method: &MethodProfile, metric: Metric) -> u64 {
        self.report.by_wasm_function().own(metric, method.id().into()).unwrap_or(0)
    }
}

fn why_empty(view: Option<View>) -> &'static str {
    match view {
        Some(View::Native) => {
            "no sample fell in this function, so its machine code was not kept; sample a longer `run`, or use --view wasm"
        }
        _ => {
            "this function has no source lines; build with -g (and wasm-bindgen --keep-debug), pass --symbols, or use --view wasm"
        }
    }
}
