//! Compares two profiles, function by function.

mod change;
mod functions;
mod html;
mod lines;
mod markdown;
mod merged;
mod paths;
mod text;

pub use html::DiffPage;

use crate::frames::Frames;
use crate::inclusive::describe_cuts;
use crate::json::{Ended, endings};
use crate::matching::Matching;
use crate::report::{abnormal_endings, phases};
use crate::{Error, Report, Terminal};
use change::{Change, Changes, Measure};
use functions::Function;
use lines::LineChange;
use paths::PathChange;
use serde::Serialize;
use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use wasm_tally_module::short_name;
use wasm_tally_profile::{Kinds, PathMetric, Profile};

/// What costs more or less between two runs or two builds. Functions are matched by name, or
/// where they have none, by their code and their calls.
pub struct Diff<'a> {
    profiles: [&'a Profile; 2],
    measure: Measure,
    totals: Changes,
    /// The wasm functions that ran in either profile, the largest change first.
    functions: Vec<Function>,
    /// The same for the functions of the source, if those are any different.
    source_functions: Option<Vec<Function>>,
    has_full_names: bool,
    /// For each of [`ON_PATHS`] that both have, its totals and the paths that changed.
    paths: Vec<(PathMetric, Change, Vec<PathChange>)>,
    top: Option<usize>,
    filter: String,
    terminal: Terminal,
}

/// What call paths are compared by.
const ON_PATHS: [PathMetric; 5] = [
    PathMetric::Instructions,
    PathMetric::Copied,
    PathMetric::Allocations,
    PathMetric::Allocated,
    PathMetric::Live,
];

impl<'a> Diff<'a> {
    /// Compares instructions, or else entries, or else bytes if there are any, or else sampled time.
    ///
    /// # Errors
    ///
    /// Fails if the profiles have none of them in common.
    pub fn new(old: &'a Profile, new: &'a Profile) -> Result<Self, Error> {
        Self::of(&[old, new].map(Frames::plain), &Matching::new([old, new]))
    }

    /// Does what [`Self::new`] does. If both reports have their originals, it also compares inlined
    /// functions and lines. Their filters and orders play no part.
    ///
    /// # Errors
    ///
    /// As for [`Self::new`].
    pub fn of_reports(old: &Report<'a>, new: &Report<'a>) -> Result<Self, Error> {
        Self::of(
            &Frames::comparable([&old.frames, &new.frames]),
            &Matching::new([old.profile, new.profile]),
        )
    }

    fn of(frames: &[Frames<'a>; 2], matching: &Matching<'a>) -> Result<Self, Error> {
        let profiles @ [old, new] = frames.each_ref().map(|frames| frames.profile);
        let totals = Changes::between(functions::totals(old), functions::totals(new));
        let has_bytes = totals.of(Measure::Bytes).is_some_and(|bytes| bytes.old.max(bytes.new) > 0);
        let last = if has_bytes {
            [Measure::Bytes, Measure::Time]
        } else {
            [Measure::Time, Measure::Bytes]
        };
        let mut measures = [Measure::Instructions, Measure::Entries].into_iter().chain(last);
        let measure = measures.find(|&measure| totals.of(measure).is_some()).ok_or_else(|| {
            let why = "the profiles have no counts in common; record both with the same counters";
            Error::Missing(why.to_owned())
        })?;

        let functions = functions::compare(&profiles.map(Frames::plain), matching, measure);
        let is_framed = frames[0].source.is_some() || frames[0].folds_calls();
        let source_functions = is_framed.then(|| functions::compare(frames, matching, measure));
        let compare_paths = |metric| {
            let total =
                Change { old: old.paths()?.total(metric)?, new: new.paths()?.total(metric)? };
            Some((metric, total, paths::compare(frames, metric, matching)?))
        };
        let paths = ON_PATHS.into_iter().filter_map(compare_paths).collect();
        let (top, filter, terminal) = Default::default();
        let has_full_names = frames[1].framing.has_full_names;
        Ok(Self {
            profiles,
            measure,
            totals,
            functions,
            source_functions,
            has_full_names,
            paths,
            top,
            filter,
            terminal,
        })
    }

    /// Shows at most `rows` rows in each list.
    #[must_use]
    pub fn top(self, rows: usize) -> Self {
        Self { top: Some(rows), ..self }
    }

    /// Lists the functions whose name contains `text`, in any letter case. Totals stay whole.
    #[must_use]
    pub fn filter(self, text: &str) -> Self {
        Self { filter: text.to_lowercase(), ..self }
    }

    /// Fits text to a `terminal`.
    #[must_use]
    pub fn terminal(self, terminal: Terminal) -> Self {
        Self { terminal, ..self }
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
        #[derive(Serialize)]
        struct Document<'a> {
            exact: bool,
            endings: Sides<Option<Vec<Ended<'a>>>>,
            counters: Kinds,
            measure: Measure,
            overlap: Option<f64>,
            totals: Changes,
            functions: Vec<&'a Function>,
            source_functions: Option<Vec<&'a Function>>,
            paths: Option<BTreeMap<&'static str, Paths<'a>>>,
        }
        #[derive(Serialize)]
        struct Paths<'a> {
            total: Change,
            cut: Change,
            changes: Vec<&'a PathChange>,
        }
        #[derive(Serialize)]
        struct Sides<T> {
            old: T,
            new: T,
        }
        let [old, new] = self.profiles.map(endings);
        let paths = self.paths.iter().map(|(metric, total, rows)| {
            let changes = self.listed_paths(rows).take(self.top.unwrap_or(usize::MAX)).collect();
            let [old, new] = self
                .profiles
                .map(|profile| profile.paths().and_then(|paths| paths.cut(*metric)).unwrap_or(0));
            (metric.name(), Paths { total: *total, cut: Change { old, new }, changes })
        });
        let document = Document {
            endings: Sides { old, new },
            exact: self.profiles.iter().all(|profile| profile.is_exact()),
            counters: self.profiles[0].kinds().intersection(self.profiles[1].kinds()),
            measure: self.measure,
            overlap: self.overlap(),
            totals: self.totals,
            functions: self.first_of(&self.functions),
            source_functions: self.source_functions.as_deref().map(|all| self.first_of(all)),
            paths: (!self.paths.is_empty()).then(|| paths.collect()),
        };
        serde_json::to_writer_pretty(&mut *out, &document)?;
        writeln!(out)
    }

    fn listed_paths<'p>(&self, rows: &'p [PathChange]) -> impl Iterator<Item = &'p PathChange> {
        rows.iter()
            .filter(|row| row.path.iter().any(|name| name.to_lowercase().contains(&self.filter)))
    }

    fn passing<'f>(&self, functions: &'f [Function]) -> impl Iterator<Item = &'f Function> {
        let text = self.filter.trim_end_matches(" (inlined)");
        let has_text = move |name: &str| name.to_lowercase().contains(text);
        functions
            .iter()
            .filter(move |each| has_text(&each.name) || has_text(&short_name(&each.name)))
    }

    fn first_of<'f>(&self, functions: &'f [Function]) -> Vec<&'f Function> {
        self.passing(functions).take(self.top.unwrap_or(usize::MAX)).collect()
    }

    /// Returns the functions whose `measure` moved in one `direction`, the most first, with their names in a table.
    fn movers(&self, measure: Measure, direction: Ordering) -> Vec<(String, Change, &Function)> {
        let all = self.source_functions.as_deref().unwrap_or(&self.functions);
        let mut namesakes = HashMap::<String, usize>::new();
        all.iter()
            .for_each(|each| *namesakes.entry(self.name_in_path(&each.name)).or_default() += 1);
        let moved = self.passing(all).filter_map(|each| {
            let change = each
                .changes
                .of(measure)
                .filter(|change| change.new.cmp(&change.old) == direction)?;
            let name = Some(self.name_in_path(&each.name)).filter(|short| namesakes[short] == 1);
            Some((name.unwrap_or_else(|| each.name.clone()), change, each))
        });
        let mut moved: Vec<_> = moved.collect();
        moved.sort_by_key(|(_, change, _)| Reverse(change.step()));
        moved
    }

    /// Returns what a reader must know, each with the profile that it is about, if it is about one.
    fn warnings(&self) -> Vec<(Option<&'static str>, String)> {
        let of_sides = ["old", "new"].into_iter().zip(self.profiles).flat_map(|(side, profile)| {
            let caveats = profile.caveats().iter().map(ToString::to_string);
            let warnings = caveats
                .chain(abnormal_endings(profile))
                .chain(phases(profile))
                .chain(describe_cuts(profile));
            warnings.map(move |warning| (Some(side), warning))
        });
        of_sides
            .chain(self.describe_allocators().map(|warning| (None, warning.to_owned())))
            .collect()
    }

    /// Returns the lines that changed in the functions that pass the filter, the largest change first.
    fn changed_lines(&self) -> Vec<(&Function, &LineChange)> {
        let functions = self.passing(self.source_functions.as_deref().unwrap_or_default());
        let mut lines: Vec<_> = functions
            .flat_map(|function| function.lines.iter().map(move |line| (function, line)))
            .collect();
        lines.sort_by_key(|(_, line)| Reverse(line.change.step()));
        lines
    }

    /// Says so if allocations cannot be compared.
    fn describe_allocators(&self) -> Option<&'static str> {
        let [old, new] = self.profiles.map(Profile::heap);
        let is_one_build = self.profiles[0].source().sha256 == self.profiles[1].source().sha256;
        // Another build may well link in more of the same allocator.
        (is_one_build && !old?.allocators().eq(new?.allocators()))
            .then_some("the runs watched different allocators")
    }

    fn name_in_path(&self, name: &str) -> String {
        if self.has_full_names { name.to_owned() } else { short_name(name) }
    }

    fn cut<'r, T>(&self, rows: &'r [T]) -> &'r [T] {
        &rows[..self.top.map_or(rows.len(), |top| top.min(rows.len()))]
    }
}
