//! Compares two profiles, function by function.

mod change;
mod matching;
mod paths;
mod text;

use crate::json::{Ended, endings};
use crate::timing::{Consumer, Timing};
use crate::{Error, Terminal};
use change::Change;
use paths::PathChange;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use wasm_tally_profile::{ByteCounts, Kinds, PathMetric, Profile, Samples};

/// What costs more or less between two runs or two builds. Functions are matched by name.
pub struct Diff<'a> {
    profiles: [&'a Profile; 2],
    measure: Measure,
    totals: Changes,
    /// Those that ran in either profile, the largest change first.
    functions: Vec<Function>,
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

/// What functions are compared by: the first of these that both profiles have.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Measure {
    Instructions,
    Entries,
    Time,
    Bytes,
}

/// A measure that either profile lacks is `None`.
#[derive(Clone, Copy, Default, Serialize)]
struct Changes {
    instructions: Option<Change>,
    entries: Option<Change>,
    time: Option<Change>,
    bytes: Option<ByteChanges>,
}

#[derive(Clone, Copy, Serialize)]
struct ByteChanges {
    #[serde(flatten)]
    total: Change,
    copied: Change,
    filled: Change,
    grown: Change,
}

#[derive(Serialize)]
struct Function {
    name: String,
    #[serde(flatten)]
    changes: Changes,
}

/// Instructions, entries, time, and the bytes in all, copied, filled and grown, where collected.
type Costs = [Option<u64>; 7];

fn costs(
    instructions: Option<u64>,
    entries: Option<u64>,
    time: Option<u64>,
    bytes: Option<ByteCounts>,
) -> Costs {
    let bytes =
        bytes.map(|bytes| [bytes.total(), bytes.copied, bytes.filled, bytes.grown].map(Some));
    let [all, copied, filled, grown] = bytes.unwrap_or_default();
    [instructions, entries, time, all, copied, filled, grown]
}

impl Changes {
    fn between(old: Costs, new: Costs) -> Self {
        let [instructions, entries, time, total, copied, filled, grown] =
            std::array::from_fn(|each| Some(Change { old: old[each]?, new: new[each]? }));
        let bytes =
            || Some(ByteChanges { total: total?, copied: copied?, filled: filled?, grown: grown? });
        Self { instructions, entries, time, bytes: bytes() }
    }

    fn of(&self, measure: Measure) -> Option<Change> {
        match measure {
            Measure::Instructions => self.instructions,
            Measure::Entries => self.entries,
            Measure::Time => self.time,
            Measure::Bytes => Some(self.bytes?.total),
        }
    }
}

impl<'a> Diff<'a> {
    /// Compares instructions, or else entries, or else bytes if there are any, or else sampled time.
    ///
    /// # Errors
    ///
    /// Fails if the profiles have none of them in common.
    pub fn new(old: &'a Profile, new: &'a Profile) -> Result<Self, Error> {
        let is_one_build = old.source().sha256 == new.source().sha256;
        let [(old_total, old_costs), (new_total, new_costs)] =
            [old, new].map(|profile| costs_by_name(profile, is_one_build));
        let totals = Changes::between(old_total, new_total);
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

        let only_new = new_costs.keys().filter(|name| !old_costs.contains_key(*name));
        let compare = |name: &String| {
            let [old, new] = [(&old_costs, old_total), (&new_costs, new_total)]
                .map(|(costs, total)| costs.get(name).copied().unwrap_or(zeroed(total)));
            Function { name: name.clone(), changes: Changes::between(old, new) }
        };
        let mut functions: Vec<_> = old_costs.keys().chain(only_new).map(compare).collect();
        functions.sort_by_key(|function| {
            Reverse(function.changes.of(measure).map(|change| change.old.abs_diff(change.new)))
        });
        let compare_paths = |metric| {
            let total =
                Change { old: old.paths()?.total(metric)?, new: new.paths()?.total(metric)? };
            Some((metric, total, paths::compare([old, new], metric, is_one_build)?))
        };
        let paths = ON_PATHS.into_iter().filter_map(compare_paths).collect();
        let (top, filter, terminal) = Default::default();
        Ok(Self { profiles: [old, new], measure, totals, functions, paths, top, filter, terminal })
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
            paths: Option<BTreeMap<&'static str, Paths<'a>>>,
        }
        #[derive(Serialize)]
        struct Paths<'a> {
            total: Change,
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
            (metric.name(), Paths { total: *total, changes })
        });
        let document = Document {
            endings: Sides { old, new },
            exact: self.profiles.iter().all(|profile| profile.is_exact()),
            counters: self.profiles[0].kinds().intersection(self.profiles[1].kinds()),
            measure: self.measure,
            overlap: self.overlap(),
            totals: self.totals,
            functions: self.listed().take(self.top.unwrap_or(usize::MAX)).collect(),
            paths: (!self.paths.is_empty()).then(|| paths.collect()),
        };
        serde_json::to_writer_pretty(&mut *out, &document)?;
        writeln!(out)
    }

    fn listed_paths<'p>(&self, rows: &'p [PathChange]) -> impl Iterator<Item = &'p PathChange> {
        rows.iter()
            .filter(|row| row.path.iter().any(|name| name.to_lowercase().contains(&self.filter)))
    }

    fn listed(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|each| each.name.to_lowercase().contains(&self.filter))
    }
}

/// Returns a profile's totals, and their parts. Functions that share a name are added up.
fn costs_by_name(profile: &Profile, is_one_build: bool) -> (Costs, BTreeMap<String, Costs>) {
    let timing = Timing::new(profile);
    let time = profile.samples().map(|samples| samples.total(Samples::TIME).value);
    let totals = costs(profile.instructions(), profile.entries(), time, profile.bytes());
    let ran = profile.methods().filter(|method| method.ran());
    let mut consumers: Vec<_> = ran.map(|method| Consumer::Function(method.id())).collect();
    consumers.extend(timing.consumers());
    consumers.sort_unstable();
    consumers.dedup();

    let mut by_name = BTreeMap::new();
    for consumer in consumers {
        let method = consumer.method(profile);
        let own = costs(
            method.and_then(|method| method.instructions()),
            method.and_then(|method| method.entries()),
            Some(timing.cost(consumer, Samples::TIME).own.value),
            method.and_then(|method| method.bytes()),
        );
        let name = matching::name_of(consumer, profile, is_one_build);
        let sums: &mut Costs = by_name.entry(name).or_insert(zeroed(totals));
        for (sum, part) in sums.iter_mut().zip(own) {
            *sum = sum.map(|sum| sum.saturating_add(part.unwrap_or(0)));
        }
    }
    (totals, by_name)
}

fn zeroed(costs: Costs) -> Costs {
    costs.map(|cost| cost.and(Some(0)))
}
