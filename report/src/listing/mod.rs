//! A function's code, with its counts and samples in the margin.

mod heat;
mod inlined;
mod line;
mod margin;
mod native;
mod source;
mod wasm;

pub(crate) use wasm::{Text, print};

use crate::consumer::Consumer;
use crate::frames::{Frames, Framing};
use crate::go::GoCode;
use crate::metrics::{COUNTED, bytes};
use crate::numbers::{entered, grouped, percent};
use crate::report::abnormal_endings;
use crate::table::Table;
use crate::terminal::style;
use crate::timing::Timing;
use crate::{Error, Original, Terminal, lookup};
use heat::Heat;
pub(crate) use line::Line;
use margin::Margin;
pub(crate) use source::NOT_FOUND;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::io::Write;
use wasm_tally_module::Printable;
use wasm_tally_profile::{FunctionId, MethodProfile, PathMetric, Profile, SampleRow, Samples};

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
pub struct Annotator<'a> {
    profile: &'a Profile,
    original: Option<&'a Original<'a>>,
    frames: Frames<'a>,
    go: GoCode<'a>,
    /// By wasm function.
    timing: Timing<'a>,
    /// The metrics that have samples in wasm code.
    pub(crate) metrics: Vec<&'a str>,
    /// Each of these takes a pass over the profile, so it is made once and not for each function.
    totals: Vec<u64>,
    instructions: Option<u64>,
    endings: String,
    samples: HashMap<FunctionId, Vec<SampleRow<'a>>>,
    compilations: OnceCell<native::Compilations<'a>>,
    terminal: Terminal,
}

impl<'a> Annotator<'a> {
    /// Only [`View::Native`] works without the `original`.
    pub fn new(profile: &'a Profile, original: Option<&'a Original<'a>>) -> Self {
        let timing = Timing::new(&Frames::plain(profile));
        let metrics = profile
            .samples()
            .iter()
            .flat_map(|samples| samples.metrics())
            .map(String::as_str)
            .collect::<Vec<_>>();
        let is_in_wasm = |metric: &&str| {
            timing.sum(metric, |consumer| consumer.is_defined(profile), |cost| cost.own).samples > 0
        };
        let metrics: Vec<_> = metrics.into_iter().filter(is_in_wasm).collect();
        let total = |metric: &&str| timing.sum(metric, |_| true, |cost| cost.own).value;
        let mut samples = HashMap::<_, Vec<_>>::new();
        for row in profile.samples().into_iter().flat_map(Samples::rows) {
            row.stack.last().inspect(|&&function| samples.entry(function).or_default().push(row));
        }
        Self {
            totals: metrics.iter().map(total).collect(),
            instructions: profile.instructions(),
            endings: abnormal_endings(profile)
                .map(|endings| format!("; {endings}"))
                .unwrap_or_default(),
            samples,
            compilations: OnceCell::new(),
            metrics,
            profile,
            original,
            timing,
            frames: Frames::new(profile, original, Framing::default()),
            go: GoCode::new(profile, original),
            terminal: Terminal::default(),
        }
    }

    /// Sets what counts as a function. Calls of a standard library are never folded in a listing.
    #[must_use]
    pub fn framing(self, framing: Framing) -> Self {
        Self { frames: Frames::new(self.profile, self.original, framing), ..self }
    }

    /// Fits listings to a `terminal`.
    #[must_use]
    pub fn terminal(self, terminal: Terminal) -> Self {
        Self { terminal, ..self }
    }

    /// Returns the functions that have this name or symbol, or this `INDEX` or `MODULE:INDEX`, or
    /// else the one whose name contains it.
    ///
    /// # Errors
    ///
    /// Fails if there is none, or if several only contain it.
    pub fn find(&self, wanted: &str) -> Result<Vec<&'a MethodProfile>, Error> {
        lookup::find_methods(self.profile, wanted)
    }

    /// Returns the functions with some, and at least `percent`, of any counted or sampled
    /// metric, the largest share first.
    pub fn above(&self, percent: f64) -> Vec<&'a MethodProfile> {
        let total = |own| self.profile.methods().filter_map(own).fold(0, u64::saturating_add);
        // Calls say how often a function ran, not what it cost.
        let costs = COUNTED.iter().filter(|metric| metric.id != PathMetric::Calls);
        let counted: Vec<_> = costs
            .filter_map(|metric| metric.by_function.as_ref())
            .map(|metric| (metric.own, total(metric.own)))
            .collect();
        let share = |method: &MethodProfile| {
            let sampled = self
                .metrics
                .iter()
                .zip(&self.totals)
                .map(|(metric, &all)| (self.own(method, metric), all));
            let parts =
                sampled.chain(counted.iter().map(|&(own, all)| (own(method).unwrap_or(0), all)));
            parts.map(|(part, all)| 100.0 * part as f64 / all.max(1) as f64).fold(0.0, f64::max)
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
                self.metrics.iter().map(|metric| self.own(method, metric)).collect();
            self.write_title(out, &self.title(method), position == 0)?;
            if lines.is_empty() {
                writeln!(out, "  {}", why_empty(view))?;
            } else {
                self.table(&own, lines).write(out, self.terminal)?;
            }
        }
        Ok(())
    }

    fn write_title(&self, out: &mut dyn Write, title: &str, is_first: bool) -> std::io::Result<()> {
        let exactness = if self.profile.is_exact() { "" } else { "; NOT EXACT" };
        let title = Printable(&format!("{title}{exactness}{}", self.endings)).to_string();
        writeln!(
            out,
            "{}{}",
            if is_first { "" } else { "\n" },
            self.terminal.paint(style::TITLE, &title)
        )
    }

    /// Returns each function's lines, which are none if it cannot be shown in `view`.
    pub(crate) fn list(
        &self,
        methods: &[&MethodProfile],
        view: Option<View>,
    ) -> Result<Vec<Vec<Line>>, Error> {
        let texts = match self.original {
            Some(original) if view != Some(View::Source) => print(&original.binary, methods),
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
            self.original.ok_or_else(|| {
                Error::Missing(
                    "this view needs the original module; pass it with --module".to_owned(),
                )
            })
        };
        let margins: Vec<_> = methods.iter().map(|method| self.margin(method)).collect();
        let list = |(margin, text): (&Margin<'_>, &Vec<_>)| {
            let source = || {
                source::list(
                    &self.frames,
                    Consumer::Function(margin.method.id()),
                    std::slice::from_ref(margin),
                )
            };
            Ok(match view {
                Some(View::Native) => {
                    let compilations =
                        self.compilations.get_or_init(|| native::Compilations::of(self.profile));
                    native::list(margin, compilations, self.original, text)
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
        let samples = self.samples.get(&method.id()).map_or(&[][..], Vec::as_slice);
        Margin::new(self.profile, method, &self.metrics, samples, &self.go)
    }

    fn title(&self, method: &MethodProfile) -> String {
        let instructions = method.instructions().zip(self.instructions);
        let mut facts = Vec::from_iter(entered(method.entries(), method.resumptions()));
        facts
            .extend(instructions.map(|(own, all)| {
                format!("{} instructions ({})", grouped(own), percent(own, all))
            }));
        facts.extend(bytes::describe(method.bytes()));
        for (metric, &total) in self.metrics.iter().zip(&self.totals) {
            let cost =
                self.timing.cost(Consumer::Function((method.module(), method.index())), metric);
            let probes = if cost.probes.value > 0 {
                format!(" ({} of it in probes)", percent(cost.probes.value, cost.own.value))
            } else {
                String::new()
            };
            facts.push(format!("{} of {metric}{probes}", percent(cost.own.value, total)));
        }
        format!("{} (function {}): {}", method.name(), method.index(), facts.join(", "))
    }

    /// `own` has the whole of each metric, of which lines show their shares.
    fn table(&self, own: &[u64], lines: Vec<Line>) -> Table {
        let mut table =
            Table::new(["runs"].into_iter().chain(self.metrics.iter().copied()).chain(["at", ""]));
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

    fn own(&self, method: &MethodProfile, metric: &str) -> u64 {
        self.timing.cost(Consumer::Function((method.module(), method.index())), metric).own.value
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
