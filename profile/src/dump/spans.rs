//! The spans in a dump. `js/runtime/span-sums.mjs` writes them.

use super::{Dump, DumpedTrap, Instance};
use crate::{
    Distribution, Error, InstructionWeights, Kind, Kinds, LinkedInstances, Plan, Reading,
    SingleSpan, SpanKind, SpanSummary, Tally, Trap,
};
use serde::Deserialize;
use std::collections::HashMap;
use wasm_tally_plan::parts::spans::SpanMarks;

/// The spans that share a name, and the traps that each of them met.
#[derive(Deserialize)]
pub(super) struct DumpedSpans {
    #[serde(flatten)]
    label: Label,
    count: u64,
    failed: u64,
    shared: u64,
    unfinished: u64,
    /// Whether some instance could not be read for them.
    #[serde(default)]
    unread: bool,
    /// Each after the position of its instance.
    traps: Vec<(usize, DumpedTrap)>,
    /// Without the corrections for those traps.
    instructions: Option<DumpedDistribution>,
    duration: Option<DumpedDistribution>,
    changes: Vec<Change>,
    /// When each began and ended, in microseconds by the thread's clock, unless there were too many.
    times: Option<Vec<(f64, f64)>>,
    kept: Vec<DumpedSpan>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Label {
    Name {
        name: String,
        kind: SpanKind,
    },
    /// One of the marks in the plan of the module with this id.
    Mark {
        id: String,
        mark: usize,
    },
}

#[derive(Deserialize)]
struct DumpedDistribution {
    bits: u32,
    values: Vec<(i64, u64)>,
    total: i64,
    worst: i64,
}

#[derive(Deserialize)]
struct DumpedSpan {
    number: u64,
    /// In microseconds since 1970.
    started: u64,
    duration: u64,
    instructions: Option<i64>,
    failed: bool,
    time: (f64, f64),
    changes: Vec<Change>,
}

/// How the cells of the instance at this position changed.
#[derive(Deserialize)]
struct Change {
    instance: usize,
    cells: Vec<(u32, i64)>,
    /// The cell of a target's count, its key, and the change.
    rows: Vec<(u32, u64, i64)>,
    /// The changes of the heap records' live bytes, when their sum was highest.
    #[serde(default)]
    peak: Vec<(u32, i64)>,
}

/// When the spans of one name ran on a thread, for [`V8Samples`](crate::V8Samples).
#[derive(Clone, Debug)]
pub struct SpanTimes {
    pub(crate) thread: String,
    pub(crate) name: String,
    /// The one that it is of, unless it is of all.
    pub(crate) single: Option<SingleSpan>,
    /// `None` if they are not known.
    pub(crate) times: Option<Vec<(f64, f64)>>,
}

/// The instances of a dump that are of one plan.
struct Binary<'a> {
    dump: &'a Dump,
    plan: Plan,
    linked: Option<&'a LinkedInstances>,
    /// The last reading of each, by its position.
    readings: HashMap<usize, Reading>,
    /// They are only needed for traps.
    weights: Option<InstructionWeights>,
}

impl DumpedDistribution {
    fn read(&self, correction: i64) -> Distribution {
        let shift = |value: i64| value.saturating_add(correction).max(0).cast_unsigned();
        let count = self.values.iter().fold(0_i64, |sum, each| sum.saturating_add_unsigned(each.1));
        let total =
            self.total.saturating_add(correction.saturating_mul(count)).max(0).cast_unsigned();
        let values = self.values.iter().map(|&(value, count)| (shift(value), count));
        Distribution::of_rounded(self.bits, values, total, shift(self.worst))
    }
}

impl Label {
    pub fn read(&self, plans: &[Plan]) -> Option<(String, SpanKind)> {
        let (id, mark) = match self {
            // The runtime does not know the marks' names, so it cannot tell when these nest.
            Self::Name { name, kind } if plans.iter().any(|plan| has_mark(plan, name)) => {
                return Some((format!("{name} (JavaScript)"), *kind));
            }
            Self::Name { name, kind } => return Some((name.clone(), *kind)),
            Self::Mark { id, mark } => (u64::from_str_radix(id, 16).ok()?, *mark),
        };
        let module = plans.iter().find_map(|plan| plan.module(plan.find_module(id)?))?;
        let mark = module.parts.get::<SpanMarks>()?.marks.get(mark)?;
        Some((mark.name.clone(), if mark.is_test { SpanKind::Test } else { SpanKind::Call }))
    }
}

fn has_mark(plan: &Plan, name: &str) -> bool {
    let mut all = plan.modules().filter_map(|module| module.parts.get::<SpanMarks>());
    all.any(|all| all.marks.iter().any(|mark| mark.name == name))
}

impl<'a> Binary<'a> {
    fn new(
        dump: &'a Dump,
        plan: &Plan,
        linked: Option<&'a LinkedInstances>,
    ) -> Result<Self, Error> {
        let read =
            |(position, instance): (usize, &Instance)| Some((position, instance.read(plan)?));
        let has_traps = dump.spans.iter().any(|spans| !spans.traps.is_empty());
        Ok(Self {
            dump,
            plan: plan.clone(),
            linked,
            readings: dump.instances.iter().enumerate().filter_map(read).collect(),
            weights: if has_traps { InstructionWeights::new(plan)? } else { None },
        })
    }

    /// Returns those of each span, with how often it met them.
    fn traps(&self, spans: &DumpedSpans) -> impl Iterator<Item = (Trap, u64)> {
        spans.traps.iter().filter_map(|(position, trap)| {
            let (reading, cells) =
                (self.readings.get(position)?, &self.dump.instances[*position].cells);
            let cells: HashMap<_, _> =
                cells.iter().copied().filter(|_| trap.path.is_some()).collect();
            let cell = |cell: u32| cells.get(&(cell as usize)).copied().unwrap_or(0);
            Some((trap.read(&self.plan, reading.module, cell), trap.count.unwrap_or(1)))
        })
    }

    fn correction(&self, spans: &DumpedSpans) -> i64 {
        let of_traps = self.traps(spans).filter_map(|(trap, times)| {
            Some(self.weights.as_ref()?.of_trap(&trap).wrapping_mul(times))
        });
        of_traps.fold(0, u64::wrapping_add).cast_signed()
    }

    /// Returns its part of the `changes` that `count` of `spans` made.
    fn counts(&self, spans: &DumpedSpans, changes: &[Change], count: u64) -> Tally {
        let add = |tally: &mut Tally| {
            for (change, last) in
                changes.iter().filter_map(|each| Some((each, self.readings.get(&each.instance)?)))
            {
                let plan = self.plan.module(last.module).expect("it was read by this plan");
                let (end, cells) = (Reading::plain_cells(plan), change.cells.iter());
                let (mut plain, in_records): (Vec<_>, Vec<_>) = cells
                    .map(|&(cell, change)| (cell, change.cast_unsigned()))
                    .partition(|each| each.0 < end);
                plain.sort_unstable();
                plain.dedup_by_key(|each| each.0);
                let rows = change
                    .rows
                    .iter()
                    .map(|&(cell, key, change)| (cell, key, change.cast_unsigned()));
                let in_records =
                    in_records.into_iter().map(|(cell, change)| ((cell - end) as usize, change));
                let peak = change.peak.iter().filter_map(|&(cell, change)| {
                    Some((cell.checked_sub(end)? as usize, change.cast_unsigned()))
                });
                tally.add_reading(&Reading::of_changes(
                    plan,
                    plain,
                    rows.collect(),
                    (&last.records, in_records),
                    peak.collect(),
                ));
            }
            self.traps(spans)
                .for_each(|(trap, times)| tally.add_traps(&trap, count.saturating_mul(times)));
        };
        let mut tally = Tally::new(&self.plan);
        match self.linked {
            Some(linked) => tally.among(linked, add),
            None => add(&mut tally),
        }
        if spans.unread {
            tally.mark_inexact(
                Kinds::AVAILABLE,
                "a module that an earlier release instrumented cannot be read for spans",
            );
        }
        tally
    }
}

/// Adds the spans of `dump` to the `tallies` of the binaries that it has instances of.
pub(super) fn add(
    dump: &Dump,
    tallies: &mut [&mut Tally],
    linked: Option<&LinkedInstances>,
) -> Result<Vec<SpanTimes>, Error> {
    let binaries = tallies.iter().filter(|_| !dump.spans.is_empty());
    let binaries: Vec<_> =
        binaries.map(|tally| Binary::new(dump, tally.plan(), linked)).collect::<Result<_, _>>()?;
    let plans = Vec::from_iter(binaries.iter().map(|binary| binary.plan.clone()));
    let mut all_times = Vec::new();
    for spans in &dump.spans {
        let size_in = |binary: &Binary<'_>| {
            let own = spans
                .changes
                .iter()
                .filter(|change| binary.readings.contains_key(&change.instance));
            own.map(|change| change.cells.len()).sum::<usize>()
        };
        // A binary in which nothing ran is left out of reports.
        let busiest = (0..binaries.len()).max_by_key(|&position| size_in(&binaries[position]));
        let Some(((name, kind), busiest)) = spans.label.read(&plans).zip(busiest) else {
            continue;
        };
        let correction =
            binaries.iter().map(|binary| binary.correction(spans)).fold(0, i64::wrapping_add);
        let has_edges = binaries[busiest].plan.kinds().contains(Kind::Edge);
        let DumpedSpans { count, failed, shared, unfinished, .. } = *spans;
        let summary = SpanSummary {
            count,
            failed,
            shared,
            unfinished,
            instructions: spans
                .instructions
                .as_ref()
                .filter(|_| has_edges)
                .map(|all| all.read(correction)),
            duration: spans.duration.as_ref().map(|all| all.read(0)),
            ..SpanSummary::new(kind)
        };
        tallies[busiest].add_span_summary(&name, &summary);
        let singles = Vec::from_iter(spans.kept.iter().map(|span| {
            SingleSpan {
                started: span.started.saturating_mul(1000),
                number: span.number,
                duration: Some(span.duration),
                instructions: span
                    .instructions
                    .filter(|_| has_edges)
                    .map(|own| own.saturating_add(correction).max(0).cast_unsigned()),
                failed: span.failed,
            }
        }));
        for (tally, binary) in tallies.iter_mut().zip(&binaries).filter(|_| count > 0) {
            tally.add_span_sum(&name, kind, &binary.counts(spans, &spans.changes, count));
            for (&single, span) in singles.iter().zip(&spans.kept) {
                tally.offer_span(&name, kind, single, &binary.counts(spans, &span.changes, 1));
            }
        }
        let of_singles = singles
            .iter()
            .zip(&spans.kept)
            .map(|(&single, span)| (Some(single), Some(vec![span.time])));
        all_times.extend(of_singles.chain([(None, spans.times.clone())]).map(|(single, times)| {
            SpanTimes { thread: dump.thread.clone(), name: name.clone(), single, times }
        }));
    }
    Ok(all_times)
}
