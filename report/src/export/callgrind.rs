//! Callgrind's format, for KCachegrind and `callgrind_annotate`.

use super::{Names, Numbering};
use crate::analysis::{
    Basis, amounts_by_operator, apportion, describe_cuts, file_name, own_totals,
};
use crate::{Error, Report};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use wasm_tally_module::Printable;
use wasm_tally_profile::{CallPaths, FrameId, Kind, Metric, Offset, Unit, add_up, total};

/// What the format calls a file that is not known.
const UNKNOWN_FILE: &str = "???";

/// An amount for each metric.
type Costs = Vec<u64>;

/// What one function spent.
#[derive(Default)]
struct Spending {
    own: BTreeMap<Offset, Costs>,
    /// For each callee, the sites that called it, and how often.
    sites: BTreeMap<FrameId, Vec<(Offset, u64)>>,
    below: BTreeMap<FrameId, Costs>,
}

impl Report<'_> {
    /// Writes counted and sampled metrics by wasm offset and source line, with exact call counts.
    ///
    /// # Errors
    ///
    /// Fails if the profile has neither samples nor edge counts, or if `out` fails.
    pub fn write_callgrind(&self, out: &mut dyn Write) -> Result<(), Error> {
        self.by_wasm_function().write_wasm_functions(out, self.exported_metrics()?)
    }

    fn write_wasm_functions(
        &self,
        out: &mut dyn Write,
        mut metrics: Vec<Metric>,
    ) -> Result<(), Error> {
        // Viewers sort by the first event.
        metrics.sort_by_key(|&metric| metric.is_sampled());
        let functions = self.spending(&metrics);
        let totals = total(functions.values().flat_map(|spending| spending.own.values().cloned()));
        self.write_header(out, &metrics, &totals)?;
        let (names, files) = (Numbering::new(), Numbering::new());
        let mut writer =
            Writer { report: self, out, labels: Names::new(&self.frames), names, files };
        for (&id, spending) in &functions {
            writer.write_function(id, spending)?;
        }
        Ok(())
    }

    fn write_header(
        &self,
        out: &mut dyn Write,
        metrics: &[Metric],
        totals: &Costs,
    ) -> io::Result<()> {
        writeln!(out, "# callgrind format\nversion: 1\ncreator: wasm-tally")?;
        writeln!(out, "cmd: {}", Printable(&file_name(self.profile)))?;
        let events: Vec<String> = metrics.iter().map(|&metric| event_name(metric)).collect();
        for (event, &metric) in events.iter().zip(metrics) {
            let how = match self.basis(metric) {
                Basis::Estimated => {
                    "self costs are exact, inclusive ones are estimated; --paths makes them exact"
                }
                Basis::Exact => {
                    "exact; a caller's sites of one callee share its cost by their calls"
                }
                Basis::Sampled => {
                    "sampled; a caller's sites of one callee share its cost by their calls"
                }
            };
            writeln!(out, "desc: {event}: {how}")?;
        }
        for caveat in self.profile.caveats() {
            writeln!(out, "desc: Caveat: {}", Printable(&caveat.to_string()))?;
        }
        if let Some(endings) = self.profile.endings() {
            writeln!(out, "desc: Ending: {}", Printable(&endings.to_string()))?;
        }
        if let Some(shortening) = self.frames.sampled().and_then(|stacks| stacks.shortening) {
            writeln!(out, "desc: Stacks: {shortening}")?;
        }
        if let Some(cuts) = describe_cuts(&self.frames) {
            writeln!(out, "desc: Paths: {cuts}")?;
        }
        writeln!(out, "positions: instr line\nevents: {}", events.join(" "))?;
        writeln!(out, "summary:{}", amounts(totals))
    }

    fn spending(&self, metrics: &[Metric]) -> BTreeMap<FrameId, Spending> {
        let mut functions = BTreeMap::<FrameId, Spending>::new();
        for method in self.profile.methods().filter(|method| method.ran()) {
            let spending = functions.entry(FrameId::Function(method.id())).or_default();
            for (offset, callee, count) in method.callees() {
                let callee = FrameId::Function((method.module(), callee));
                spending.sites.entry(callee).or_default().push((offset, count));
            }
            for (event, metric) in metrics.iter().enumerate() {
                for (offset, count) in amounts_by_operator(*metric, method, self.original) {
                    add(spending.own.entry(offset).or_default(), event, count);
                }
            }
        }
        // A callback has no site in its caller, nor has a tail callee in the caller that it is left with.
        let paths = self
            .profile
            .paths()
            .into_iter()
            .flat_map(CallPaths::iter)
            .filter(|path| !path.is_folded());
        let calls = paths.filter_map(|path| {
            let ends = [path.parent()?.step(), path.step()];
            Some((ends, path.count(Metric::Calls).filter(|&calls| calls > 0)?))
        });
        for ([caller, callee], count) in add_up(calls) {
            let sites = &mut functions.entry(caller).or_default().sites;
            sites.entry(callee).or_insert_with(|| vec![(self.start_of(caller), count)]);
        }
        for (event, &metric) in metrics.iter().enumerate() {
            for (&(caller, callee), &total) in &self.inclusive_totals(metric).calls {
                let below = &mut functions.entry(caller).or_default().below;
                add(below.entry(callee).or_default(), event, total);
            }
            if metric.kind() == Some(Kind::Allocations) {
                for (id, own) in
                    own_totals(self.stacks(metric)).into_iter().filter(|&(_, own)| own > 0)
                {
                    let costs = functions.entry(id).or_default().own.entry(self.start_of(id));
                    add(costs.or_default(), event, own);
                }
            }
            let Some(samples) = self.profile.samples() else { continue };
            for row in samples.rows().filter(|row| row.metric == metric) {
                let id = row.running();
                let operator =
                    self.profile.find_operator(&row).filter(|_| row.spot.activity.is_self());
                let own = &mut functions.entry(id).or_default().own;
                let offset = operator.unwrap_or_else(|| self.start_of(id));
                add(own.entry(offset).or_default(), event, row.amount.value);
            }
        }
        functions
    }

    fn start_of(&self, id: FrameId) -> Offset {
        id.method(self.profile).map(|method| method.body().start).unwrap_or_default()
    }
}

struct Writer<'a, 'r> {
    report: &'r Report<'a>,
    out: &'r mut dyn Write,
    labels: Names<'r, 'a>,
    names: Numbering<String>,
    files: Numbering<String>,
}

impl Writer<'_, '_> {
    fn write_function(&mut self, id: FrameId, spending: &Spending) -> io::Result<()> {
        let home = self.report.frames.exported_home(id);
        let [file, name] = self.identify(id);
        writeln!(self.out, "\nfl={file}\nfn={name}")?;
        // Readers would take each file's part for a function, so a line of another file is left out.
        let report = self.report;
        let position = |offset: Offset| {
            let line = home.as_ref().map(|(home, first_line)| {
                id.method(report.profile)
                    .and_then(|method| {
                        report.frames.exported(report.frames.innermost(method.id(), offset).0.line?)
                    })
                    .filter(|(file, _)| file == home)
                    .map_or(*first_line, |(_, line)| line)
            });
            format!("{offset} {}", line.unwrap_or(0))
        };
        for (&offset, costs) in &spending.own {
            writeln!(self.out, "{}{}", position(offset), amounts(costs))?;
        }

        let callees: BTreeSet<_> = spending.sites.keys().chain(spending.below.keys()).collect();
        // A call that was only sampled happened at least once.
        let uncounted = vec![(self.report.start_of(id), 1)];
        for &callee in callees {
            let sites = spending.sites.get(&callee).unwrap_or(&uncounted);
            let weights: Vec<f64> = sites.iter().map(|&(_, count)| count as f64).collect();
            let below = spending.below.get(&callee).into_iter().flatten();
            let mut parts: Vec<_> = below.map(|&total| apportion(total, &weights)).collect();
            let line = self.report.frames.exported_home(callee).map_or(0, |home| home.1);
            let start = self.report.start_of(callee);
            for &(offset, count) in sites {
                let [file, name] = self.identify(callee);
                let costs = parts.iter_mut().filter_map(Iterator::next).collect();
                writeln!(self.out, "cfi={file}\ncfn={name}\ncalls={count} {start} {line}")?;
                writeln!(self.out, "{}{}", position(offset), amounts(&costs))?;
            }
        }
        Ok(())
    }

    /// Returns a function's file and name, each as its number, which is defined on first use.
    fn identify(&mut self, id: FrameId) -> [String; 2] {
        let file = self.report.frames.exported_home(id).map(|home| Printable(&home.0).to_string());
        let file = file.unwrap_or_else(|| UNKNOWN_FILE.to_owned());
        let name = self.labels.of(id).to_owned();
        [(&mut self.files, file), (&mut self.names, name)].map(|(numbering, text)| match numbering
            .of(text.clone())
        {
            (number, true) if text.trim().is_empty() => format!("({}) {text:?}", number + 1),
            (number, true) => format!("({}) {text}", number + 1),
            (number, false) => format!("({})", number + 1),
        })
    }
}

fn event_name(metric: Metric) -> String {
    if metric.is_sampled() && metric.unit() == Unit::Count {
        return metric.name().replace('-', "");
    }
    let words = metric.name().split('_').map(|word| word[..1].to_uppercase() + &word[1..]);
    words.chain((metric.unit() == Unit::Nanoseconds).then(|| "Ns".to_owned())).collect()
}

fn add(costs: &mut Costs, event: usize, amount: u64) {
    costs.resize(costs.len().max(event + 1), 0);
    costs[event] = costs[event].saturating_add(amount);
}

/// Amounts that are left off at the end are zero, but there must be one.
fn amounts(costs: &Costs) -> String {
    let listed = costs.iter().chain(costs.is_empty().then_some(&0));
    listed.map(|amount| format!(" {amount}")).collect()
}
