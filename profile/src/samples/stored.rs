//! Samples as a profile file holds them. See `docs/profile-format.md`.

use super::Samples;
use super::code::{Image, ImageId};
use super::javascript::JavaScriptTime;
use super::stacks::{Amount, SampleRow, SampleTable, SampledStacks, Shortening, Spot};
use crate::stacks::{Step, StoredStacks};
use crate::{FunctionId, Metric, Offset, StackFrame, StackId};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
struct StoredSamples {
    metrics: Vec<String>,
    images: BTreeMap<ImageId, Image>,
    javascript: Option<JavaScriptTime>,
    /// By site, and then by function if that differs.
    #[serde(default)]
    tables: Vec<StoredTable>,
    /// Up to version 2, these three stood for the tables.
    #[serde(default, skip_serializing)]
    stacks: BTreeMap<Vec<FunctionId>, OldSpots>,
    #[serde(skip_serializing)]
    shortening: Option<Shortening>,
    #[serde(skip_serializing)]
    sited: Option<OldSited>,
}

#[derive(Serialize, Deserialize)]
struct StoredTable {
    steps: Vec<Step>,
    sites: BTreeMap<StackId, Offset>,
    /// The stack, the spot, the metric, the samples and their value.
    rows: Vec<(StackId, Spot, String, u64, u64)>,
    shortening: Option<Shortening>,
}

type OldSpots = BTreeMap<Spot, BTreeMap<String, Amount>>;
/// The functions, outermost first, and the call site in each.
type OldStack = (Vec<FunctionId>, Vec<Option<Offset>>);

#[derive(Deserialize)]
struct OldSited {
    stacks: BTreeMap<OldStack, OldSpots>,
    shortening: Option<Shortening>,
}

impl Serialize for Samples {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let table = |stacks: &SampledStacks| {
            let StoredStacks(steps, sites) = StoredStacks::new(&stacks.table);
            let row = |SampleRow { stack, spot, metric, amount, .. }| {
                (stack, spot, metric.to_string(), amount.samples, amount.value)
            };
            StoredTable {
                steps,
                sites,
                rows: stacks.rows().map(row).collect(),
                shortening: stacks.shortening,
            }
        };
        let stored = StoredSamples {
            metrics: self.metrics.iter().map(Metric::to_string).collect(),
            images: self.images.clone(),
            javascript: self.javascript.clone(),
            tables: [&self.by_site].into_iter().chain(&self.by_function).map(table).collect(),
            stacks: BTreeMap::new(),
            shortening: None,
            sited: None,
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Samples {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredSamples::deserialize(deserializer)?;
        let tables: Option<Vec<_>> = stored.tables.into_iter().map(read).collect();
        let mut tables = tables.ok_or_else(|| D::Error::custom("the samples are malformed"))?;
        if tables.is_empty() {
            tables.extend(stored.sited.map(|sited| read_old(sited.stacks, sited.shortening)));
            let plain =
                stored.stacks.into_iter().map(|(stack, spots)| ((stack, Vec::new()), spots));
            tables.push(read_old(plain.collect(), stored.shortening));
        }
        let metrics = stored.metrics.iter().filter_map(|name| find_metric(name));
        let samples = Self::new(metrics, tables.remove(0), tables.pop());
        Ok(Self { images: stored.images, javascript: stored.javascript, ..samples })
    }
}

/// A metric of a later release is passed over.
fn find_metric(name: &str) -> Option<Metric> {
    name.parse().ok().filter(|metric: &Metric| metric.is_sampled())
}

fn read(StoredTable { steps, sites, rows, shortening }: StoredTable) -> Option<SampledStacks> {
    let mut table: SampleTable = StoredStacks(steps, sites).read()?;
    for (stack, spot, metric, samples, value) in rows {
        let row = find_metric(&metric).map(|metric| (spot.key(metric), Amount { samples, value }));
        table.stored_mut(stack)?.extend(row);
    }
    Some(SampledStacks { table, shortening })
}

fn read_old(stacks: BTreeMap<OldStack, OldSpots>, shortening: Option<Shortening>) -> SampledStacks {
    let mut new = SampledStacks { shortening, ..SampledStacks::default() };
    for ((functions, sites), spots) in stacks {
        let sites = [None].into_iter().chain(sites).chain(std::iter::repeat(None));
        let frames =
            functions.iter().zip(sites).map(|(&id, site)| StackFrame { id: id.into(), site });
        for (spot, amounts) in spots {
            let known = amounts.iter().filter_map(|(name, &each)| Some((find_metric(name)?, each)));
            known.for_each(|(metric, amount)| new.add(frames.clone(), spot, metric, amount));
        }
    }
    new
}
