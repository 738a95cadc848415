//! What the JSON report says of inlined functions and source lines.

use super::{Sampled, sampled};
use crate::Report;
use crate::breakdown::Part;
use crate::consumer::Consumer;
use crate::figures::Figures;
use crate::heap::Allocated;
use serde::Serialize;
use std::collections::HashMap;
use wasm_tally_profile::{ByteCounts, FunctionId, Kind, Profile};

#[derive(Serialize)]
struct Cost {
    instructions: Option<u64>,
    bytes: Option<ByteCounts>,
    samples: u64,
}

impl Cost {
    fn new(profile: &Profile, part: Part) -> Self {
        let [has_instructions, has_bytes] =
            [Kind::Edge, Kind::Bytes].map(|kind| profile.kinds().contains(kind));
        Self {
            instructions: has_instructions.then_some(part.instructions),
            bytes: has_bytes.then_some(part.bytes),
            samples: part.time.samples,
        }
    }
}

/// How a wasm function's cost divides.
#[derive(Serialize)]
pub(super) struct Parts {
    own: Option<Cost>,
    inlined: Option<Vec<InlinedPart>>,
}

#[derive(Serialize)]
struct InlinedPart {
    name: String,
    #[serde(flatten)]
    cost: Cost,
}

pub(super) struct PartsByFunction<'r, 'a> {
    report: &'r Report<'a>,
    inlined: HashMap<FunctionId, Vec<(Consumer, Part)>>,
}

impl<'r, 'a> PartsByFunction<'r, 'a> {
    pub fn new(report: &'r Report<'a>) -> Self {
        Self {
            report,
            inlined: if report.frames.shows_inlined() {
                report.breakdown().inlined_by_host()
            } else {
                HashMap::new()
            },
        }
    }

    pub fn take(&mut self, function: FunctionId) -> Parts {
        let Report { profile, frames, .. } = self.report;
        let describe = |(consumer, part)| InlinedPart {
            name: frames.name(consumer),
            cost: Cost::new(profile, part),
        };
        let inlined = self.inlined.remove(&function).into_iter().flatten().map(describe);
        let own = || Cost::new(profile, self.report.breakdown().of(Consumer::Function(function)));
        let (own, inlined) = frames.shows_inlined().then(|| (own(), inlined.collect())).unzip();
        Parts { own, inlined }
    }
}

/// A function, over all the places that it was inlined at.
#[derive(Serialize)]
pub(super) struct Inlined<'a> {
    name: String,
    short_name: String,
    symbol: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    instructions: Option<u64>,
    inclusive_instructions: Option<u64>,
    bytes: Option<ByteCounts>,
    allocations: Option<Allocated>,
    #[serde(flatten)]
    sampled: Sampled<'a>,
}

impl<'a> Inlined<'a> {
    pub fn all(report: &Report<'a>) -> Vec<Self> {
        let (profile, mut rows) = (report.profile, report.rows());
        rows.retain(|(consumer, _)| consumer.is_inlined());
        let describe = |&(consumer, figures): &(Consumer, Figures)| {
            let (file, line) = report.home_of(consumer).unzip();
            Self {
                name: report.frames.name(consumer),
                short_name: report.short_name(consumer),
                symbol: report.frames.symbol(consumer),
                file,
                line,
                instructions: figures.instructions,
                inclusive_instructions: figures.inclusive,
                bytes: Cost::new(profile, report.breakdown().of(consumer)).bytes,
                allocations: report.allocators().map(|all| all.of(consumer)),
                sampled: sampled(profile, |metric| report.timing().cost(consumer, metric)),
            }
        };
        report.cut(&rows).iter().map(describe).collect()
    }
}

#[derive(Serialize)]
pub(super) struct Line {
    file: String,
    line: u32,
    function: String,
    #[serde(flatten)]
    cost: Cost,
}

impl Line {
    pub fn all(report: &Report<'_>) -> Vec<Self> {
        let describe = |&(line, owner, part): &(_, _, _)| {
            let (file, line) = report.exported(line)?;
            Some(Self {
                file,
                line,
                function: report.frames.name(owner),
                cost: Cost::new(report.profile, part),
            })
        };
        report.cut(&report.lines()).iter().filter_map(describe).collect()
    }
}
