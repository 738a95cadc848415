//! Compares two profiles, function by function.

mod change;
mod functions;
mod html;
mod lines;
mod markdown;
mod spans;
mod stacks;
mod text;

use crate::analysis::{
    Basis, Matching, abnormal_endings, describe_cuts, parts_counted, unpaired_binaries,
};
use crate::views::{Layout, endings, object};
use crate::{Error, Report};
use change::{Change, Changes};
use functions::Function;
use lines::LineChange;
use spans::SpanChange;
use stacks::PathChange;
use std::cmp::Ordering;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};
use wasm_tally_module::{is_shown_as, short_name};
use wasm_tally_profile::{Metric, Profile};

/// What is always compared, if both profiles have it.
const USUAL: [Metric; 4] = [Metric::Instructions, Metric::Entries, Metric::Time, Metric::Bytes];
/// What call paths are always compared by.
const ON_PATHS: [Metric; 6] = [
    Metric::Instructions,
    Metric::Copied,
    Metric::Allocations,
    Metric::Allocated,
    Metric::Live,
    Metric::Peak,
];

/// What costs more or less between two runs or two builds. Functions are matched by name, or
/// where they have none, by their code and their calls.
pub struct Diff<'a> {
    reports: [Report<'a>; 2],
    profiles: [&'a Profile; 2],
    matching: Matching<'a>,
    layout: Layout,
    measure: Metric,
    totals: Changes,
    spans: Vec<SpanChange<'a>>,
    /// The wasm functions that ran in either profile, the largest change first.
    functions: Vec<Function>,
    /// The same for the functions of the source, if those are any different.
    source_functions: Option<Vec<Function>>,
    /// For each metric that the paths of both have, its totals and the paths that changed.
    paths: Vec<(Metric, Change, Vec<PathChange>)>,
}

impl<'a> Diff<'a> {
    /// Compares by the [metric](Report::metric) of the `new` report, whose filter and limit on rows apply too.
    ///
    /// The default is instructions, or else entries, or else bytes if there are any, or else sampled time.
    /// If both reports have their originals, inlined functions and lines are compared as well.
    ///
    /// # Errors
    ///
    /// Fails if the profiles have none of those in common.
    pub fn new(old: &Report<'a>, new: &Report<'a>) -> Result<Self, Error> {
        let (reports, profiles) = (Report::comparable([old, new]), [old.profile, new.profile]);
        let compare = |metric| {
            Some(Change { old: old.profile.total(metric)?, new: new.profile.total(metric)? })
        };
        let metrics = USUAL.iter().chain(Metric::Bytes.parts()).chain(&new.metric);
        let totals =
            Changes(metrics.filter_map(|&metric| Some((metric, compare(metric)?))).collect());
        let has_bytes = totals.of(Metric::Bytes).is_some_and(|bytes| bytes.old.max(bytes.new) > 0);
        let measures =
            [new.metric, Some(USUAL[0]), Some(USUAL[1]), has_bytes.then_some(Metric::Bytes)];
        let measure =
            measures.into_iter().flatten().chain(USUAL).find(|&each| totals.of(each).is_some());
        let measure = measure.ok_or(Error::missing(
            "the profiles have no counts in common; record both with the same counters",
        ))?;

        let (matching, metrics) =
            (Matching::new(profiles), Vec::from_iter(totals.0.keys().copied()));
        let functions = functions::compare(
            reports.each_ref().map(Report::by_wasm_function),
            &matching,
            &metrics,
            measure,
            false,
        );
        let is_framed = reports[0].frames.source.is_some()
            || reports[0].frames.folds_calls()
            || reports.iter().all(|each| each.frames.shows_scripts());
        let source_functions = is_framed
            .then(|| functions::compare(reports.each_ref(), &matching, &metrics, measure, true));
        let mut diff = Self {
            reports,
            profiles,
            matching,
            layout: new.layout,
            measure,
            totals,
            spans: spans::compare(profiles),
            functions,
            source_functions,
            paths: Vec::new(),
        };
        for metric in BTreeSet::from_iter(ON_PATHS.into_iter().chain(new.metric)) {
            if let Some(total) = compare(metric)
                .filter(|_| [old, new].iter().all(|each| each.basis(metric) == Basis::Exact))
            {
                diff.paths.push((metric, total, diff.changed_paths(metric)));
            }
        }
        Ok(diff)
    }

    /// Returns how alike the work is spread, from 0 to 1: the sum, over all functions, of the
    /// smaller of the two shares. It is `None` if either profile is empty.
    pub fn overlap(&self) -> Option<f64> {
        let total = self.totals.of(self.measure).filter(|all| all.old > 0 && all.new > 0)?;
        let changes = self.functions.iter().filter_map(|each| each.changes.of(self.measure));
        let scale = |count: u64, by: u64| u128::from(count) * u128::from(by);
        let shared = changes.map(|each| scale(each.old, total.new).min(scale(each.new, total.old)));
        Some(
            (shared.fold(0, u128::saturating_add) as f64 / scale(total.old, total.new) as f64)
                .min(1.0),
        )
    }

    /// Writes the comparison as JSON.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let [old, new] = self.profiles.map(endings);
        let paths = self.paths.iter().map(|&(metric, total, ref rows)| {
            let cut = self
                .profiles
                .map(|profile| profile.paths().and_then(|paths| paths.cut(metric)).unwrap_or(0));
            let changes = self.layout.cut(&self.listed_paths(rows)).to_vec();
            (metric.name(), object! { total: total, cut: Change::from(cut), changes: changes })
        });
        let first_of = |functions| self.layout.cut(&self.passing(functions)).to_vec();
        let document = object! {
            exact: self.is_exact(),
            endings: object! { old: old, new: new },
            counters: self.profiles[0].kinds().intersection(self.profiles[1].kinds()),
            measure: self.measure,
            overlap: self.overlap(),
            totals: &self.totals,
            spans: Some(&self.spans).filter(|spans| !spans.is_empty()),
            functions: first_of(&self.functions),
            source_functions: self.source_functions.as_deref().map(first_of),
            paths: (!self.paths.is_empty()).then(|| BTreeMap::from_iter(paths)),
        };
        serde_json::to_writer_pretty(&mut *out, &document)?;
        writeln!(out)
    }

    fn is_exact(&self) -> bool {
        self.profiles.iter().all(|profile| profile.is_exact())
    }

    fn listed_paths<'p>(&self, rows: &'p [PathChange]) -> Vec<&'p PathChange> {
        rows.iter().filter(|row| row.path.iter().any(|name| self.reports[1].passes(name))).collect()
    }

    fn passing<'f>(&self, functions: &'f [Function]) -> Vec<&'f Function> {
        let is_shown = |name: &str| {
            self.reports[1]
                .filter
                .as_ref()
                .is_some_and(|typed| is_shown_as(typed, name, &[" (inlined)"]))
        };
        let has_text = |each: &&Function| {
            self.reports[1].passes(&each.name)
                || self.reports[1].passes(&short_name(&each.name))
                || is_shown(&each.name)
        };
        functions.iter().filter(has_text).collect()
    }

    /// Returns the functions whose `measure` moved in one `direction`, the most first, with their names in a table.
    fn movers(&self, measure: Metric, direction: Ordering) -> Vec<(String, Change, &Function)> {
        let all = self.source_functions.as_deref().unwrap_or(&self.functions);
        let mut namesakes = HashMap::<String, usize>::new();
        all.iter()
            .for_each(|each| *namesakes.entry(self.name_in_path(&each.name)).or_default() += 1);
        let moved = self.passing(all).into_iter().filter_map(|each| {
            let change =
                each.changes.of(measure).filter(|change| change.direction() == direction)?;
            let name = Some(self.name_in_path(&each.name)).filter(|short| namesakes[short] == 1);
            Some((name.unwrap_or_else(|| each.name.clone()), change, each))
        });
        let mut moved: Vec<_> = moved.collect();
        moved.sort_by_key(|(_, change, _)| Reverse(change.step()));
        moved
    }

    /// Returns what a reader must know, each with the profile that it is about, if it is about one.
    fn warnings(&self) -> Vec<(Option<&'static str>, String)> {
        let of_sides = ["old", "new"].into_iter().zip(&self.reports).flat_map(|(side, report)| {
            let profile = report.profile;
            let caveats = profile.caveats().iter().map(ToString::to_string);
            let warnings = caveats
                .chain(abnormal_endings(profile))
                .chain(parts_counted(profile))
                .chain(describe_cuts(&report.frames));
            warnings.map(move |warning| (Some(side), warning))
        });
        of_sides.chain(self.remarks().into_iter().map(|warning| (None, warning))).collect()
    }

    /// Returns the lines that changed in the functions that pass the filter, the largest change first.
    fn changed_lines(&self) -> Vec<(&Function, &LineChange)> {
        let functions = self.passing(self.source_functions.as_deref().unwrap_or_default());
        let mut lines: Vec<_> = functions
            .into_iter()
            .flat_map(|function| function.lines.iter().map(move |line| (function, line)))
            .collect();
        lines.sort_by_key(|(_, line)| Reverse(line.change.step()));
        lines
    }

    /// Says what cannot be compared.
    fn remarks(&self) -> Vec<String> {
        let single = unpaired_binaries(self.profiles)
            .into_iter()
            .map(|(side, file)| format!("Only in the {side} recording: {file}"));
        single.chain(self.describe_allocators().map(str::to_owned)).collect()
    }

    fn describe_allocators(&self) -> Option<&'static str> {
        let [old, new] = self.profiles.map(Profile::heap);
        let is_one_build = self.profiles[0].is_of_same_build(self.profiles[1]);
        // Another build may well link in more of the same allocator.
        (is_one_build && !old?.allocators().eq(new?.allocators()))
            .then_some("the runs watched different allocators")
    }

    fn name_in_path(&self, name: &str) -> String {
        if self.reports[1].frames.framing.has_full_names
            || self.matching.all_script_names.contains(name)
        {
            name.to_owned()
        } else {
            short_name(name)
        }
    }
}
